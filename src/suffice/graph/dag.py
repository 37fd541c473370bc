"""The directed acyclic graph, and what it implies."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from typing import Any

from suffice.display import html_picture, html_table, shown
from suffice.errors import DataError, listed, shortened, unknown

OneOrMany = str | Iterable[str]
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


class Dag:
    """An immutable graph of `(parent, child)` edges with no cycle.

    `nodes` adds nodes without edges, and comes first in the order of `dag.nodes`. A node's parents
    keep the order of `edges`.

    `undirected` marks those of the edges whose direction is a guess. A graph that someone drew has
    none. A search over graphs should return `found.with_undirected(known=...)`, where `known` holds
    the edges that something other than the data directs (required, or forbidden in reverse). A
    network notes any intervention whose answer rests on a marked edge.
    """

    def __init__(
        self, edges: Iterable[Edge] = (), nodes: OneOrMany = (), *, undirected: Iterable[Edge] = ()
    ) -> None:
        self._edges = tuple(dict.fromkeys(map(_edge, edges)))
        ends = (node for edge in self._edges for node in edge)
        self._nodes = tuple(dict.fromkeys([*as_names(nodes), *ends]))
        parents: dict[str, list[str]] = {node: [] for node in self._nodes}
        children: dict[str, list[str]] = {node: [] for node in self._nodes}
        for parent, child in self._edges:
            parents[child].append(parent)
            children[parent].append(child)
        self._parents = {node: tuple(found) for node, found in parents.items()}
        self._children = {node: tuple(found) for node, found in children.items()}
        self._order = self._sorted()
        self._undirected = tuple(dict.fromkeys(map(_edge, undirected)))
        if strays := set(self._undirected).difference(self._edges):
            raise DataError(f"Only edges of the graph can be undirected, not {listed(strays)}.")

    @property
    def nodes(self) -> tuple[str, ...]:
        return self._nodes

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self._edges

    @property
    def order(self) -> tuple[str, ...]:
        """The nodes, each after its parents."""
        return self._order

    @property
    def undirected(self) -> tuple[Edge, ...]:
        """The edges of a learned graph that the data could not direct."""
        return self._undirected

    def parents(self, node: str) -> tuple[str, ...]:
        return self._parents[self._known(node)]

    def children(self, node: str) -> tuple[str, ...]:
        return self._children[self._known(node)]

    def ancestors(self, nodes: OneOrMany) -> tuple[str, ...]:
        """Every node with a directed path to one of `nodes`."""
        return self._reached(nodes, self._parents)

    def descendants(self, nodes: OneOrMany) -> tuple[str, ...]:
        """Every node with a directed path from one of `nodes`."""
        return self._reached(nodes, self._children)

    def markov_blanket(self, node: str) -> tuple[str, ...]:
        """Parents, children and their other parents: given these, no other node matters."""
        children = self.children(node)
        spouses = (parent for child in children for parent in self._parents[child])
        blanket = dict.fromkeys([*self._parents[node], *children, *spouses])
        return tuple(other for other in blanket if other != node)

    def is_d_separated(self, a: OneOrMany, b: OneOrMany, given: OneOrMany = ()) -> bool:
        """d-separation (Pearl, 1988): whether the graph makes `a` and `b` independent."""
        return self.open_path(a, b, given) is None

    def open_path(self, a: OneOrMany, b: OneOrMany, given: OneOrMany = ()) -> list[str] | None:
        """A shortest d-connecting path from `a` to `b`, or None: Bayes-ball (Shachter, 1998)."""
        starts, ends, observed = self._all_known(a), self._all_known(b), self._all_known(given)
        if both := [node for node in (*starts, *ends) if node in observed]:
            raise DataError(f"{listed(both)} cannot be both asked about and given.")
        opens_collider = {*observed, *self.ancestors(observed)}
        # A step is a node, and whether the path came into it along an arrow.
        before: dict[tuple[str, bool], Any] = {(node, False): None for node in starts}
        waiting = deque(before)
        while waiting:
            step = node, along_arrow = waiting.popleft()
            if node in ends:
                path = [node]
                while step := before[step]:
                    path.append(step[0])
                return path[::-1]
            onward = [] if node in observed else [(child, True) for child in self._children[node]]
            may_go_up = node in opens_collider if along_arrow else node not in observed
            if may_go_up:
                onward += [(parent, False) for parent in self._parents[node]]
            for following in onward:
                if following not in before:
                    before[following] = step
                    waiting.append(following)
        return None

    def format_path(self, path: list[str]) -> str:
        """A path with its arrows: `A -> C <- B`."""
        steps = (
            f" {'->' if previous in self.parents(node) else '<-'} {shown(node)}"
            for previous, node in pairwise(path)
        )
        return shown(path[0]) + "".join(steps)

    def factorization(self) -> str:
        """The joint distribution as a product: `p(smoke) p(lung | smoke)`."""
        terms = []
        for node in self._order:
            parents = ", ".join(map(str, self._parents[node]))
            terms.append(f"p({node} | {parents})" if self._parents[node] else f"p({node})")
        return " ".join(terms)

    def moral_graph(self) -> tuple[Edge, ...]:
        """Undirected edges, each once: the graph's, then those that join a node's parents."""
        marriages = (pair for group in self._parents.values() for pair in combinations(group, 2))
        found: dict[frozenset[str], Edge] = {}
        for edge in (*self._edges, *marriages):
            found.setdefault(frozenset(edge), edge)
        return tuple(found.values())

    def equivalence_class(self, known: Iterable[Edge] = ()) -> EquivalenceClass:
        """The CPDAG: the arrows shared by all Markov equivalent graphs with the `known` edges."""
        # Direct the colliders and `known` edges, then all that follows by Meek's four rules (1995).
        edges, parents = self._edges, self._parents
        near = {node: {*parents[node], *self._children[node]} for node in parents}
        into: dict[str, set[str]] = {node: set() for node in parents}
        for child, group in parents.items():
            into[child].update(*((a, b) for a, b in combinations(group, 2) if b not in near[a]))
        for parent, child in set(map(_edge, known)).intersection(edges):
            into[child].add(parent)
        waiting = dict.fromkeys(edges)
        while waiting:
            (parent, child), _ = waiting.popitem()
            if parent not in into[child] and _must_point(parent, child, near, into):
                into[child].add(parent)
                nearby = (child, *near[child])
                waiting |= {(other, node): None for node in nearby for other in parents[node]}
        directed = tuple((a, b) for a, b in edges if a in into[b])
        return EquivalenceClass(directed, tuple((a, b) for a, b in edges if a not in into[b]))

    def with_undirected(self, known: Iterable[Edge] = ()) -> "Dag":
        """This graph, with the edges marked that neither observation nor `known` can direct."""
        return Dag(self._edges, self._nodes, undirected=self.equivalence_class(known).undirected)

    def __contains__(self, node: object) -> bool:
        return node in self._parents

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dag) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        rows, more = shortened(self._rows(), 50, slack=10)
        lines = [f"  {shown(a)} {arrow} {shown(b)}".rstrip() for a, arrow, b in rows]
        return "\n".join([self._title(), *lines, *(f"  {text}" for text in more)])

    def _repr_html_(self) -> str:
        table = html_table(["from", "", "to"], self._rows())
        return f"<p>{self._title()}</p>{html_picture(self)}{table}"

    def _title(self) -> str:
        title = f"Dag of {len(self._nodes):,} nodes and {len(self._edges):,} edges"
        return title + (" (the data cannot direct those marked --)" if self._undirected else "")

    def _rows(self) -> list[tuple[str, str, str]]:
        guessed = set(self._undirected)
        rows = [(a, "--" if (a, b) in guessed else "->", b) for a, b in self._edges]
        lone = (node for node in self._nodes if not self._parents[node] + self._children[node])
        return rows + [(node, "", "") for node in lone]

    def _identity(self) -> tuple[frozenset[str], frozenset[Edge]]:
        return frozenset(self._nodes), frozenset(self._edges)

    def _known(self, node: str) -> str:
        if node not in self._parents:
            raise unknown("variable", node, self._nodes)
        return node

    def _all_known(self, nodes: OneOrMany) -> dict[str, None]:
        return dict.fromkeys(map(self._known, as_names(nodes)))

    def _reached(self, nodes: OneOrMany, onward: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
        reached: dict[str, None] = {}
        waiting = list(self._all_known(nodes))
        while waiting:
            new = [node for node in onward[waiting.pop()] if node not in reached]
            reached.update(dict.fromkeys(new))
            waiting += new
        return tuple(reached)

    def _sorted(self) -> tuple[str, ...]:
        """Ties follow the order of the nodes and edges, on which seeded samples depend."""
        sorter = TopologicalSorter[str](dict.fromkeys(self._nodes, ()))
        for parent, child in self._edges:
            sorter.add(child, parent)
        try:
            return tuple(sorter.static_order())
        except CycleError as error:
            cycle = " -> ".join(map(shown, error.args[1]))
            raise DataError(f"The edges make a cycle: {cycle}.") from None


def as_names(names: OneOrMany) -> list[str]:
    """One name or several, as a list."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def _edge(pair: Any) -> Edge:
    ends = as_names(pair)
    if len(ends) != 2:
        raise DataError(f"An edge is a pair (parent, child), not {pair!r}.")
    return ends[0], ends[1]


def _must_point(a: str, b: str, near: dict[str, set[str]], into: dict[str, set[str]]) -> bool:
    """Whether b -> a would make a new collider or a cycle, given the arrows `into` each node."""
    if into[a] - near[b] or any(a in into[c] for c in into[b]):
        return True
    beside = (into[b] & near[a]) - into[a]
    unlinked = any(d not in near[c] for c, d in combinations(beside, 2))
    return unlinked or any((into[c] & near[a]) - near[b] for c in beside)
