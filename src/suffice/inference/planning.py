"""Choosing an elimination plan, its cost, and the memory limit."""

import os
from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Integers
from suffice.data.levels import BLANK
from suffice.errors import DataError, TooLarge
from suffice.inference.factors import (
    CONDITIONAL,
    MARGINAL,
    MAXIMISED,
    OPTIONAL,
    SUMMED,
    FactorProblem,
    Factors,
)
from suffice.inference.ordering import greedy_order
from suffice.inference.schedule import Plan, schedule, select

ORDERING_WORK = 1500
"""Finding an order takes about as long as this many multiplications for each variable."""
_MOST_ORDERS = 24
_WORTH_DIVIDING = 2e7
_HOPELESS, _ANY_WORK = 1e16, 1e300
_FEW_VARIABLES = 64

Pieces = list[tuple[FactorProblem, Plan]]
"""Problems of one row whose marginals, end to end, are those of a larger one."""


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
    select(factors, roles, problem.codes[0], problem.needs_total, states, free, active, groups)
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
