"""Weighted min-fill (Koller and Friedman, 2009): a greedy order of elimination."""

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.factors import Factors

WIDEST = 40
"""No table over more variables than this fits in any memory."""

# A graph is a hash table of its edges, and a linked list of neighbours for each variable.
_Graph = tuple[Integers, Integers, Integers, Integers, Integers]


@kernel(python_cost=lambda factors, *_: 100 * len(factors.scopes))
def greedy_order(
    factors: Factors, active: Booleans, free: Booleans, handicaps: Floats, fill_weight: float
) -> Integers:
    """All variables; the `free` ones in a good order for the `active` factors.

    A variable's score is the log of the cells that it would newly join, times `fill_weight`, plus
    the log of the size of its table, plus its handicap.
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
        if best == count or degrees[best] > WIDEST or following[0] + WIDEST**2 >= len(following):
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
    links = 2 * WIDEST**2
    for factor in range(len(factors.kinds)):
        links += (factors.scope_starts[factor + 1] - factors.scope_starts[factor]) ** 2
    for is_free in free:
        links += WIDEST * is_free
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
    if degrees[variable] > WIDEST:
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
