"""The CPDAG of a Markov equivalence class, by Meek's rules (Meek, 1995)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

Edge = tuple[str, str]


@dataclass(frozen=True, eq=False)
class EquivalenceClass:
    """A graph's edges in two groups. Equivalent graphs have equal classes."""

    directed: tuple[Edge, ...]
    undirected: tuple[Edge, ...]
    """Edges that point the other way in some equivalent graph."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EquivalenceClass) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[frozenset[Edge], frozenset[frozenset[str]]]:
        return frozenset(self.directed), frozenset(map(frozenset, self.undirected))


def equivalence_class(
    edges: Sequence[Edge], parents: Mapping[str, Sequence[str]], known: Iterable[Edge]
) -> EquivalenceClass:
    """Direct the colliders and the `known` edges, then all that follows by Meek's four rules."""
    near = {node: set(group) for node, group in parents.items()}
    for parent, child in edges:
        near[parent].add(child)
    into: dict[str, set[str]] = {node: set() for node in parents}
    colliders = (
        (parent, child)
        for child, group in parents.items()
        for a, b in combinations(group, 2)
        if b not in near[a]
        for parent in (a, b)
    )
    for parent, child in (*colliders, *set(known).intersection(edges)):
        into[child].add(parent)

    waiting = dict.fromkeys(edges)
    while waiting:
        (parent, child), _ = waiting.popitem()
        if parent not in into[child] and _must_point(parent, child, near, into):
            into[child].add(parent)
            nearby = (child, *near[child])
            waiting |= {(other, node): None for node in nearby for other in parents[node]}
    return EquivalenceClass(
        tuple((a, b) for a, b in edges if a in into[b]),
        tuple((a, b) for a, b in edges if a not in into[b]),
    )


def _must_point(a: str, b: str, near: dict[str, set[str]], into: dict[str, set[str]]) -> bool:
    """Whether b -> a would make a new collider or a cycle, given the arrows `into` each node."""
    if into[a] - near[b] or any(a in into[c] for c in into[b]):
        return True
    beside = (into[b] & near[a]) - into[a]
    return any(d not in near[c] for c, d in combinations(beside, 2)) or any(
        (into[c] & near[a]) - near[b] for c in beside
    )
