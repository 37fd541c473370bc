"""Choosing an order of elimination, and so a plan, by its cost and the memory limit."""

import os
from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import BLANK
from suffice.errors import DataError, TooLarge
from suffice.inference.factors import CONDITIONAL, FactorProblem, Factors
from suffice.inference.query import MARGINAL, MAXIMISED, OPTIONAL, SUMMED
from suffice.inference.schedule import Plan, schedule, select

ORDERING_WORK = 1500
"""Finding an order takes about as long as this many multiplications for each variable."""
_MOST_ORDERS = 24
_WORTH_DIVIDING = 2e7
_HOPELESS, _ANY_WORK = 1e16, 1e300
_FEW_VARIABLES = 64
_WIDEST = 40  # No table over more variables than this fits in any memory.

Pieces = list[tuple[FactorProblem, Plan]]
"""Problems of one row whose marginals, end to end, are those of a larger one."""
# A graph is a hash table of its edges, and a linked list of neighbours for each variable.
_Graph = tuple[Integers, Integers, Integers, Integers, Integers]


class Cost(NamedTuple):
    """What an exact answer takes."""

    multiplications: float
    bytes: float


def memory_limit() -> float:
    """The most bytes that one answer may take: `SUFFICE_MEMORY_GB`, or 2 GB."""
    chosen = os.environ.get("SUFFICE_MEMORY_GB") or "2"
    try:
        return min(float(chosen), 64) * 1e9  # Offsets into a table have 32 bits.
    except ValueError:
        raise DataError(f"SUFFICE_MEMORY_GB is {chosen!r}, which is not a number.") from None


def check_memory(needed: float) -> None:
    if needed > memory_limit():
        raise TooLarge(
            f"An exact answer needs {min(needed, 1e300) / 1e9:,.3g} GB or more, and the limit is "
            f"{memory_limit() / 1e9:g} GB. Observe more variables, ask about fewer, raise "
            "SUFFICE_MEMORY_GB, or ask for an estimate by the method 'weighting' or 'loopy'."
        )


def default_order(factors: Factors) -> Integers:
    """The min-fill order for all queries. For a small but dense model, the best of several."""
    active, free = np.ones(len(factors.kinds), np.bool_), factors.sizes > 1
    orders = (_order(factors, active, free, np.zeros_like(free), at) for at in range(_MOST_ORDERS))
    roles, blank = np.full(len(free), SUMMED, np.int8), np.full((1, len(free)), BLANK, np.int32)

    def expense(order: Integers) -> tuple[float, float]:
        return _expense(Plan(*schedule(factors, order, roles, blank, True, _ANY_WORK)))

    first = next(orders)
    if len(free) > _FEW_VARIABLES or expense(first)[0] < 2 * ORDERING_WORK * len(free):
        return first
    return min(first, *orders, key=expense)


def plan_along(problem: FactorProblem, order: Integers, budget: float) -> Plan:
    """In this order, except that whatever is maximised goes last."""
    factors, _, _, codes, roles, needs_total, _ = problem
    if MAXIMISED in roles.tobytes():  # Far quicker than NumPy on a short array.
        order = order[np.argsort(roles[order] == MAXIMISED, kind="stable")]
    return Plan(*schedule(factors, order, roles, codes, needs_total, budget))


def plan_carefully(problem: FactorProblem, order: Integers) -> Pieces:
    """The cheapest plans found for one row, starting from `order`."""
    return _divided(problem, _best_plan(problem, order), order)


def cost_of(pieces: Pieces) -> Cost:
    """Each cell is held twice: its value, and its posterior."""
    cells = max(plan.rows[0]["cells"] + problem.factors.cell_starts[-1] for problem, plan in pieces)
    return Cost(float(sum(plan.rows[0]["work"] for _, plan in pieces)), 16 * float(cells))


def relevant(problem: FactorProblem) -> tuple[Booleans, Booleans]:
    """Which factors and which unobserved variables matter to a problem of one row."""
    factors, roles = problem.factors, problem.roles
    active, free = np.empty(len(factors.kinds), np.bool_), np.empty(len(roles), np.bool_)
    states, groups = np.empty((2, len(roles)), np.int64)
    select(factors, roles, problem.codes[0], problem.needs_total, (states, free, active, groups))
    return active, free


def _divided(problem: FactorProblem, plan: Plan, order: Integers) -> Pieces:
    """Split the marginals asked for, recursively, while that saves work or needed memory."""
    whole = [(problem, plan)]
    work, needed = cost_of(whole)
    fits = needed <= memory_limit()
    if fits and work < _WORTH_DIVIDING:
        return whole
    halves = [(half, _best_plan(half, order)) for half in _halves(problem)]
    if not halves or (fits and cost_of(halves).multiplications > 1.5 * work):
        return whole
    pieces = []
    for half in halves:
        pieces += _divided(*half, order)
        if cost_of(pieces).bytes > memory_limit():
            break
    return whole if fits and cost_of(pieces).multiplications > work else pieces


def _best_plan(problem: FactorProblem, order: Integers) -> Plan:
    """Try orders for as long as that is cheap beside running the best so far."""
    best = plan_along(problem, order, _ANY_WORK)
    active, free = relevant(problem)
    effort = ORDERING_WORK * np.count_nonzero(free) + 20_000
    for attempt in range(_MOST_ORDERS):
        work, _ = _expense(best)
        if work < effort * (1 + 3 * attempt) or (work > _HOPELESS and attempt > 1):
            break
        order = _order(problem.factors, active, free, problem.roles == MAXIMISED, attempt)
        best = min(best, plan_along(problem, order, _ANY_WORK), key=_expense)
    return best


def _order(
    factors: Factors, active: Booleans, free: Booleans, last: Booleans, attempt: int
) -> Integers:
    """Min-fill, with weights and noise seeded by `attempt`, so that answers repeat."""
    fill_weight, handicaps = (100.0, 1.0, 10.0, 0.0)[attempt % 4], np.where(last, 1e6, 0.0)
    if attempt > 1:
        handicaps += np.random.default_rng(attempt).random(len(free)) * (1 + fill_weight / 4)
    return greedy_order(factors, active, free, handicaps, fill_weight)


def _expense(plan: Plan) -> tuple[float, float]:
    return plan.rows[0]["work"], plan.rows[0]["cells"]


def _halves(problem: FactorProblem) -> list[FactorProblem]:
    """Two problems that each ask for half of the marginals, and so leave out more of a network."""
    asked = np.flatnonzero(problem.roles == MARGINAL)
    if len(asked) < 2 or not (problem.factors.kinds & CONDITIONAL).any():
        return []
    halves = [problem._replace(roles=problem.roles.copy()) for _ in range(2)]
    for half, dropped in zip(halves, np.array_split(asked, 2)[::-1], strict=True):
        half.roles[dropped] = OPTIONAL
    return halves


@kernel(python_cost=lambda factors, *_: 100 * len(factors.scopes))
def greedy_order(
    factors: Factors, active: Booleans, free: Booleans, handicaps: Floats, fill_weight: float
) -> Integers:
    """Weighted min-fill (Koller and Friedman, 2009) of the `free` variables; the others follow.

    Only `active` factors count. A variable's score is the log of the cells that it would newly
    join, times `fill_weight`, plus the log of the size of its table, plus its handicap.
    """
    sizes, scope_starts, scopes = factors.sizes, factors.scope_starts, factors.scopes
    count = len(sizes)
    graph = _empty_graph(factors, free)
    edges, _, following, _, degrees = graph
    for factor in range(len(active)):
        for i in range(scope_starts[factor], scope_starts[factor + 1] if active[factor] else 0):
            for j in range(scope_starts[factor], i):
                if free[scopes[i]] and free[scopes[j]]:
                    _join(graph, scopes[i], scopes[j])

    waiting = free.copy()
    fills, bases = np.zeros(count), np.zeros(count)
    scores, winners = np.zeros(count + 1), np.empty(2 * count + 2, np.int64)
    scores[count] = np.inf
    winners[:] = count
    clique, near = np.empty(count, np.int64), np.empty(count, np.int64)
    stale, stale_count = np.empty(count, np.int64), 0
    for variable in range(count):
        if free[variable]:
            stale[stale_count] = variable
            stale_count += 1

    order, placed = np.empty(count, np.int64), 0
    while True:
        for variable in stale[:stale_count]:
            fills[variable], log_cells = _cost(graph, variable, sizes, waiting, near)
            bases[variable] = log_cells + handicaps[variable]
            scores[variable] = bases[variable] + fill_weight * np.log1p(fills[variable])
            _enter(winners, scores, variable, variable)
        best = winners[1]
        if best == count or degrees[best] > _WIDEST or following[0] + _WIDEST**2 >= len(following):
            break
        order[placed] = best
        placed += 1
        waiting[best] = False
        _enter(winners, scores, best, count)
        stale_count = _neighbours(graph, best, waiting, stale)
        for i in range(stale_count):
            degrees[stale[i]] -= 1
            for j in range(i):
                a, b = stale[i], stale[j]
                if not _join(graph, a, b):
                    continue
                if degrees[a] > degrees[b]:
                    a, b = b, a
                for shared in clique[: _neighbours(graph, a, waiting, clique)]:
                    if edges[_slot(graph, shared, b)]:
                        fills[shared] = max(0.0, fills[shared] - sizes[a] * sizes[b])
                        scores[shared] = bases[shared] + fill_weight * np.log1p(fills[shared])
                        _enter(winners, scores, shared, shared)

    for variable in range(count):
        if waiting[variable] or not free[variable]:
            order[placed] = variable
            placed += 1
    return order


@kernel
def _empty_graph(factors: Factors, free: Booleans) -> _Graph:
    links = 2 * _WIDEST**2
    for factor in range(len(factors.kinds)):
        links += (factors.scope_starts[factor + 1] - factors.scope_starts[factor]) ** 2
    for is_free in free:
        links += _WIDEST * is_free
    slots = 2
    while slots < links:
        slots *= 2
    following = np.empty(links, np.int64)
    following[0] = 0  # Link 0 ends every list, so its place holds the number of links in use.
    first, degrees = np.zeros(len(free), np.int64), np.zeros(len(free), np.int64)
    return np.zeros(slots, np.int64), first, following, np.empty(links, np.int64), degrees


@kernel
def _slot(graph: _Graph, a: int, b: int) -> int:
    """Where the hash table holds the edge, or else the empty place where it would go."""
    edges = graph[0]
    key = (max(a, b) << 32) + min(a, b) + 1
    slot = ((key * 0x2545F4914F6CDD1D) >> 34) & (len(edges) - 1)
    while edges[slot] and edges[slot] != key:
        slot = (slot + 1) & (len(edges) - 1)
    return slot


@kernel
def _join(graph: _Graph, a: int, b: int) -> bool:
    """Add an edge, and say whether it is new."""
    edges, first, following, targets, degrees = graph
    slot = _slot(graph, a, b)
    if edges[slot]:
        return False
    edges[slot] = (max(a, b) << 32) + min(a, b) + 1
    for source, target in ((a, b), (b, a)):
        link = following[0] = following[0] + 1
        following[link], targets[link], first[source] = first[source], target, link
        degrees[source] += 1
    return True


@kernel
def _neighbours(graph: _Graph, variable: int, waiting: Booleans, found: Integers) -> int:
    _, first, following, targets, _ = graph
    count, link = 0, first[variable]
    while link:
        if waiting[targets[link]]:
            found[count] = targets[link]
            count += 1
        link = following[link]
    return count


@kernel
def _cost(
    graph: _Graph, variable: int, sizes: Integers, waiting: Booleans, near: Integers
) -> tuple[float, float]:
    """The cells that eliminating a variable would newly join, and the log of its table's size."""
    edges, _, _, _, degrees = graph
    if degrees[variable] > _WIDEST:
        return 0.0, 1e4
    fill, cells = 0.0, float(sizes[variable])
    for i in range(_neighbours(graph, variable, waiting, near)):
        cells *= sizes[near[i]]
        for j in range(i):
            if not edges[_slot(graph, near[i], near[j])]:
                fill += sizes[near[i]] * sizes[near[j]]
    return fill, np.log(cells)


@kernel
def _enter(winners: Integers, scores: Floats, place: int, variable: int) -> None:
    """Put a variable in its place in a tournament, whose overall winner is `winners[1]`."""
    place += len(scores)
    winners[place] = variable
    while place > 1:
        place //= 2
        left, right = winners[2 * place], winners[2 * place + 1]
        winners[place] = left if scores[left] <= scores[right] else right
