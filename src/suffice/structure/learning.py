"""Learning a graph, scoring one, and asking how far to trust its edges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.arrays import Seed
from suffice.data.names import find_names
from suffice.errors import DataError, note
from suffice.graph.dag import Dag
from suffice.graph.equivalence import Edge
from suffice.structure.constraints import Constraints
from suffice.structure.observations import Observations, variable_types, whole_table
from suffice.structure.problem import Method, SearchProblem
from suffice.structure.progress import Progress, progress_bar
from suffice.structure.scores import Score, ScoreName, Scorer

if TYPE_CHECKING:
    import polars as pl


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
    with progress_bar("Learning the structure", "steps", progress) as bar:
        clock = Progress(time_budget, bar)
        problem = SearchProblem.of(
            data, required, forbidden, max_parents, score, method, target, columns
        )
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
) -> pl.DataFrame:
    """How often each edge is learned again from rows drawn with replacement, the surest first.

    `confidence` is the share of graphs that join `parent` and `child`. It is the sum of `forward`
    (parent -> child), `backward` and `undirected`. Other arguments are as for `learn_structure`.
    """
    import polars as pl

    if resamples < 1:
        raise DataError(f"resamples must be 1 or more, not {resamples!r}.")
    problem = SearchProblem.of(
        data, required, forbidden, max_parents, score, method, target, columns
    )
    chance, rows = np.random.default_rng(random_state), problem.data.rows
    arrows: Counter[Edge] = Counter()
    lines: Counter[Edge] = Counter()
    with progress_bar("Resampling", "graphs", progress, resamples) as bar:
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
