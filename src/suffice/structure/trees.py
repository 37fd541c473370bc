"""Chow-Liu trees (1968) and tree-augmented naive Bayes (Friedman and others, 1997)."""

import numpy as np

from suffice.arrays import Floats
from suffice.errors import DataError
from suffice.structure.constraints import Constraints
from suffice.structure.observations import Observations
from suffice.structure.scores import LIKELIHOOD, TIE, Scorer, Set, members


def best_tree(data: Observations, constraints: Constraints, target: int | None) -> list[Set]:
    """Each variable's parents: the target, if any, and at most one other."""
    scorer = Scorer(data, LIKELIHOOD)
    common = 0 if target is None else 1 << target
    parents = list(constraints.required)
    for name, required in zip(data.names, parents, strict=True):
        if (required & ~common).bit_count() > 1:
            raise DataError(f"{name!r} has more required parents than a tree can give it.")
    # The last variable stands for no parent, which is a last resort: a tree joins all it can.
    root = len(parents)
    weights = np.full((root + 1, root + 1), -np.inf)
    for child, required in enumerate(parents):
        if required & ~common:
            weights[child, members(required & ~common)] = 0
            continue
        weights[child, root] = -1e15
        if child != target and required.bit_count() < constraints.most_parents:
            gains = np.rint(scorer.gains(child, common) / TIE)
            weights[child, :root] = np.where(constraints.allowed[child], gains, -np.inf)
    chosen = _heaviest_branching(weights)
    return [p | (0 if one == root else 1 << one) for p, one in zip(parents, chosen, strict=False)]


def _heaviest_branching(weights: Floats) -> list[int]:
    """Maximum spanning arborescence (Edmonds, 1967), as an edge may be allowed one way only.

    Gives each node's parent, from (children, parents) weights whose last node is the root. A cycle
    of best parents is contracted into its first node, and expanded once the rest is settled.
    """
    merges = []
    while cycle := _cycle(parents := weights.argmax(axis=1).tolist(), weights):
        entering = weights[cycle] - weights[cycle].max(axis=1, keepdims=True)
        leaving = weights[:, cycle]
        inside = {node: parents[node] for node in cycle}
        merges.append((inside, entering.argmax(axis=0), leaving.argmax(axis=1)))
        weights[cycle], weights[:, cycle] = -np.inf, -np.inf
        weights[cycle[0]], weights[:, cycle[0]] = entering.max(axis=0), leaving.max(axis=1)
        weights[np.ix_(cycle, cycle)] = -np.inf
    for inside, entries, exits in reversed(merges):
        cycle = list(inside)
        outer = parents[cycle[0]]
        parents = [cycle[exits[c]] if p == cycle[0] else p for c, p in enumerate(parents)]
        for node, parent in (inside | {cycle[entries[outer]]: outer}).items():
            parents[node] = parent
    return parents


def _cycle(parents: list[int], weights: Floats) -> list[int]:
    done = {node for node, parent in enumerate(parents) if weights[node, parent] == -np.inf}
    for node in range(len(parents)):
        path = []
        while node not in done:
            done.add(node)
            path.append(node)
            node = parents[node]
        if node in path:
            return sorted(path[path.index(node) :])
    return []
