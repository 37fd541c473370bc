"""Learning a graph, scoring one, and asking how far to trust its edges."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from suffice.arrays import Frame, Seed
from suffice.data.names import find_names
from suffice.data.table import Names
from suffice.errors import DataError, TooLarge, note, unknown
from suffice.graph.dag import Dag, Edge, as_names
from suffice.structure.blanks import Filling
from suffice.structure.observations import Observations, variable_types, whole_table
from suffice.structure.scores import Score, ScoreName, Scorer, Set, members, set_of
from suffice.structure.search import Constraints, Progress, best_tree, search_orders

Method = Literal["orders", "chow-liu", "tan"]

MOST_VARIABLES = 2000
_FILLINGS = 8
_DRAWS_A_FILLING = 4


def learn_structure(
    data: Any,
    required: Iterable[Edge] = (),
    forbidden: Iterable[Edge] = (),
    max_parents: int | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    score: ScoreName = "bayes",
    method: Method = "orders",
    target: str | None = None,
    time_budget: float | None = None,
    progress: bool | None = None,
) -> Dag:
    """The graph that best explains a table of categories, numbers and blanks.

    `required` and `forbidden` hold `(parent, child)` pairs. `method` is "orders", the search for
    the best `score`; "chow-liu", the most likely tree; or "tan", such a tree beneath the class
    `target`. After `time_budget` seconds the search returns its best graph so far. `progress`
    shows or hides the bar, which by default appears on a terminal. `columns` says whether a column
    is "categorical" or "gaussian", or to "ignore" it.

    The result's `undirected` lists the edges that the data cannot direct.
    """
    with _progress_bar("Learning the structure", "steps", progress) as bar:
        clock = Progress(time_budget, bar)
        problem = _problem(data, required, forbidden, max_parents, score, method, target, columns)
        parents = problem.solve(clock).parents
    if clock.ran_out:
        note(f"The search used its {time_budget:g} s. This is the best graph that it had found.")
    return problem.dag(parents)


def score_structure(dag: Dag | Iterable[Edge], data: Any, score: ScoreName = "bayes") -> float:
    """The graph's score, in natural logs: higher is better, and equivalent graphs are equal.

    A usable column that the graph lacks counts as a node with no edges, and blanks are filled in
    one way whatever the graph, so all graphs on the same data can be compared.
    """
    dag, scoring = dag if isinstance(dag, Dag) else Dag(dag), Score.named(score)
    table = whole_table(data)
    spelling = dict(zip(dag.nodes, find_names(dag.nodes, table.names), strict=True))
    rows = Observations.of(table, variable_types(table, spelling.values())[0])
    if not rows.names:
        raise DataError("No column can be a variable.")
    scoring = scoring.among(len(rows.names))
    given = Dag((spelling[parent], spelling[child]) for parent, child in dag.edges)
    parents = Constraints.of(rows, given, (), None).required
    if rows.blank.any():
        free = Constraints.of(rows, Dag(), (), None)
        rows = SearchProblem(rows, rows.names, free, [], scoring).solve(Progress()).filled
    scorer = Scorer(rows, scoring)
    return float(sum(scorer.family(*family) for family in enumerate(parents)))


def edge_confidence(
    data: Any,
    required: Iterable[Edge] = (),
    forbidden: Iterable[Edge] = (),
    max_parents: int | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    resamples: int = 100,
    random_state: Seed = 0,
    score: ScoreName = "bayes",
    method: Method = "orders",
    target: str | None = None,
    progress: bool | None = None,
) -> Frame:
    """How often each edge is learned again from rows drawn with replacement, the surest first.

    `confidence` is the share of graphs that join `parent` and `child`. It is the sum of `forward`
    (parent -> child), `backward` and `undirected`. Other arguments are as for `learn_structure`.
    """
    import polars as pl

    if resamples < 1:
        raise DataError(f"resamples must be 1 or more, not {resamples!r}.")
    problem = _problem(data, required, forbidden, max_parents, score, method, target, columns)
    chance, rows = np.random.default_rng(random_state), problem.data.rows
    arrows: Counter[Edge] = Counter()
    lines: Counter[Edge] = Counter()
    with _progress_bar("Resampling", "graphs", progress, resamples) as bar:
        for _ in range(resamples):
            drawn = problem.data.take(np.sort(chance.integers(rows, size=rows)))
            dag = problem.dag(replace(problem, data=drawn).solve(Progress()).parents)
            arrows.update(set(dag.edges).difference(dag.undirected))
            lines.update((min(edge), max(edge)) for edge in dag.undirected)
            bar.update()
    found = []
    for pair in {(min(edge), max(edge)) for edge in arrows + lines}:
        a, b = pair if arrows[pair] >= arrows[pair[::-1]] else pair[::-1]
        counts = arrows[a, b], arrows[b, a], lines[pair]
        found.append((a, b, *(count / resamples for count in (sum(counts), *counts))))
    shares = dict.fromkeys(["confidence", "forward", "backward", "undirected"], float)
    table = pl.DataFrame(found, {"parent": str, "child": str} | shares, orient="row")
    return table.sort(-pl.col("confidence"), "parent", "child")


def _progress_bar(title: str, unit: str, shown: bool | None, total: int | None = None) -> Any:
    """On standard error. By default it appears only on a terminal, after half a second."""
    from tqdm import tqdm

    hidden, delay = (None, 0.5) if shown is None else (not shown, 0)
    return tqdm(desc=title, unit=f" {unit}", total=total, disable=hidden, delay=delay, leave=False)


class SearchResult(NamedTuple):
    parents: list[Set]
    filled: Observations
    """The rows that gave this graph, with a draw in each blank."""


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """One request to learn a graph: the rows, what is known of the edges, and how to search."""

    data: Observations
    nodes: Names
    """In the order of the table's columns."""
    constraints: Constraints
    known: list[Edge]
    """The edges whose direction does not rest on the data."""
    score: Score
    method: Method = "orders"
    target: int | None = None

    def solve(self, progress: Progress) -> SearchResult:
        """With blanks, take turns to search and to draw the blanks from the graph found."""
        if not self.data.blank.any():
            parents, _ = self._search(self.data, self.constraints.order, progress)
            return SearchResult(parents, self.data)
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


def _problem(
    data: Any,
    required: Iterable[Edge],
    forbidden: Iterable[Edge],
    max_parents: int | None,
    score: ScoreName,
    method: Method,
    target: str | None,
    columns: Mapping[str, str] | None,
) -> SearchProblem:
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
        required += [(name, other) for other in types if other != name]
    rows = Observations.of(table, types)
    constraints = Constraints.of(rows, Dag(required), forbidden, max_parents)
    known = [*required, *(edge[::-1] for edge in forbidden)]
    scoring = scoring.among(len(rows.names))
    position = rows.names.index(targets[0]) if targets else None
    return SearchProblem(rows, tuple(types), constraints, known, scoring, method, position)


def _edges(edges: Iterable[Edge], columns: Names) -> list[Edge]:
    """The edges, spelled as the table spells its columns."""
    found = []
    for edge in edges.edges if isinstance(edges, Dag) else edges:
        if len(ends := as_names(edge)) != 2:
            raise DataError(f"Give a list of pairs (parent, child), not one that holds {edge!r}.")
        parent, child = (find_names([str(end)], columns)[0] for end in ends)
        found.append((parent, child))
    return found
