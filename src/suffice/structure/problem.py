"""One request to learn a graph: the rows, what is known of the edges, and how to search."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from suffice.data.names import find_names
from suffice.data.table import Names
from suffice.errors import DataError, TooLarge, note, unknown
from suffice.graph.dag import Dag, as_names
from suffice.graph.equivalence import Edge
from suffice.structure.blanks import Filling
from suffice.structure.constraints import Constraints
from suffice.structure.observations import Observations, variable_types, whole_table
from suffice.structure.orders import search_orders
from suffice.structure.progress import Progress
from suffice.structure.scores import Score, ScoreName, Scorer, Set, members, set_of
from suffice.structure.trees import best_tree

Method = Literal["orders", "chow-liu", "tan"]

MOST_VARIABLES = 2000
_FILLINGS = 8
_DRAWS_A_FILLING = 4


class SearchResult(NamedTuple):
    parents: list[Set]
    filled: Observations
    """The rows that gave this graph, with a draw in each blank."""


@dataclass(frozen=True, eq=False)
class SearchProblem:
    data: Observations
    nodes: Names
    """In the order of the table's columns."""
    constraints: Constraints
    known: list[Edge]
    """The edges whose direction does not rest on the data."""
    score: Score
    method: Method = "orders"
    target: int | None = None

    @classmethod
    def of(
        cls,
        data: Any,
        required: Iterable[Edge],
        forbidden: Iterable[Edge],
        max_parents: int | None,
        score: ScoreName,
        method: Method,
        target: str | None,
        columns: Mapping[str, str] | None,
    ) -> Self:
        if method not in get_args(Method):
            raise unknown("method", method, get_args(Method))
        if (method == "tan") != (target is not None):
            raise DataError("method='tan' and target, the class column, go together.")
        scoring, table = Score.named(score), whole_table(data)
        required, forbidden = (_edges(edges, table.names) for edges in (required, forbidden))
        targets = [] if target is None else find_names([target], table.names)
        types, notes = variable_types(table, {*Dag(required).nodes, *targets}, columns)
        for remark in notes:
            note(remark)
        if not types:
            raise DataError(" ".join(["No column can be a variable.", *notes]))
        if len(types) > MOST_VARIABLES:
            raise TooLarge(
                f"The data has {len(types):,} columns, past the limit of "
                f"{MOST_VARIABLES:,} for learning a structure. Leave some out."
            )
        for name in targets:
            if types[name] != "discrete":
                raise DataError(f"The target {name!r} is continuous, but a class must be discrete.")
            others = (other for other in types if other != name)
            required += [(name, other) for other in others]
        rows = Observations.of(table, types)
        constraints = Constraints.of(rows, Dag(required), forbidden, max_parents)
        known = [*required, *(edge[::-1] for edge in forbidden)]
        scoring = scoring.among(len(rows.names))
        position = rows.names.index(targets[0]) if targets else None
        return cls(rows, tuple(types), constraints, known, scoring, method, position)

    def solve(self, progress: Progress) -> SearchResult:
        """With blanks, take turns to search and to draw the blanks from the graph found."""
        if not self.data.blank.any():
            return SearchResult(
                self._search(self.data, self.constraints.order, progress)[0], self.data
            )
        filling, order = Filling(self.data), self.constraints.order
        best: SearchResult | None = None
        for turn in range(_FILLINGS):
            rows = filling.rows()
            parents, order = self._search(rows, order, progress)
            if best and progress.ran_out:
                break
            if self.method == "orders":
                parents = [self._supported(rows, *family) for family in enumerate(parents)]
            best = SearchResult(parents, rows)
            for _ in range(_DRAWS_A_FILLING):
                if turn + 1 < _FILLINGS and progress.proceed():
                    filling.redraw(parents)
        assert best
        return best

    def dag(self, parents: list[Set]) -> Dag:
        names = self.data.names
        edges = ((names[p], names[c]) for c, group in enumerate(parents) for p in members(group))
        return Dag(sorted(edges), self.nodes).with_undirected(self.known)

    def _search(
        self, rows: Observations, start: list[int], progress: Progress
    ) -> tuple[list[Set], list[int]]:
        if self.method != "orders":
            return best_tree(rows, self.constraints, self.target), start
        found = search_orders(Scorer(rows, self.score), self.constraints, start, progress)
        return [family.parents for family in found.chosen], found.order

    def _supported(self, rows: Observations, child: int, parents: Set) -> Set:
        """Draws echo the graph that made them, so an edge must hold where both ends are known."""
        for parent in members(parents & ~self.constraints.required[child]):
            family = members(parents | 1 << child)
            known = np.flatnonzero(~(self.data.blank[child] | self.data.blank[parent]))
            scorer, at = Scorer(rows.select(family).take(known), self.score), family.index(child)
            everyone = set_of(range(len(family))) ^ 1 << at
            without = everyone ^ 1 << family.index(parent)
            if not len(known) or scorer.family(at, everyone) <= scorer.family(at, without):
                parents ^= 1 << parent
        return parents


def _edges(edges: Iterable[Edge], columns: Names) -> list[Edge]:
    """The edges, spelled as the table spells its columns."""
    found = []
    for edge in edges.edges if isinstance(edges, Dag) else edges:
        if len(ends := as_names(edge)) != 2:
            raise DataError(f"Give a list of pairs (parent, child), not one that holds {edge!r}.")
        parent, child = (find_names([str(end)], columns)[0] for end in ends)
        found.append((parent, child))
    return found
