"""The page of a network or a factor graph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.data.source import Source
from suffice.errors import DataError, TooLarge
from suffice.evaluation.results import ScoreSums
from suffice.models.networks import BayesianNetwork
from suffice.models.networks.answers import Distribution, Marginals, Mixture
from suffice.models.networks.queries.rows import Rows, over_rows
from suffice.plots import graphs
from suffice.plots.diagram import main_states, moments, percent
from suffice.report import scores
from suffice.report.page import Listing, Page, Picture, Section, graph_picture

_MOST_NEIGHBOURS = 12
_ARROWS = "An arrow runs from a parent to its child."


def graphical_page(model: Any, source: Source | None, given: graphs.Conditions) -> Page:
    description = model.describe()
    listings = [Listing(name.capitalize(), table) for name, table in description.tables.items()]
    is_network = isinstance(model, BayesianNetwork)
    if is_network:
        facts = {"variables": len(model.dag.nodes), **description.facts}
    else:
        facts = {**description.facts, "factors": len(model.factors)}
    description = replace(description, facts=facts)
    has_tables = not is_network or model.model_.has_tables
    if not (has_tables or source or given.evidence or given.do):
        bare = graph_picture(_ARROWS, graphs.network_diagram(model))
        return Page(description, [Section("The graph", (), [bare, *listings])])

    remarks, answers = [], None
    if phrases := given.phrases():
        remarks.append(f"All probabilities here are given {', '.join(phrases)}.")
    try:
        answers = model.marginals(*given)
    except TooLarge as error:
        remarks.append(f"The probabilities are left out. {error}")
    else:
        marginals = {"variable": list(answers), "distribution": list(map(_cell, answers.values()))}
        listings.insert(0, Listing("Each variable's distribution", marginals))
    pictures = []
    try:
        for one in _pictures(model, given, answers is not None):
            pictures.append(one)
    except TooLarge:
        remarks.append("The whole graph is too large to draw.")
    scored = scores.UNSCORED if source is None else _scored(model, source)
    return Page(description, [Section("The graph", remarks, [*pictures, *listings]), scored])


def _pictures(model: Any, given: graphs.Conditions, answerable: bool) -> Iterator[Picture]:
    is_network = isinstance(model, BayesianNetwork)
    diagram = partial(graphs.network_diagram if is_network else graphs.factor_diagram, model, given)
    legend = _ARROWS if is_network else "Squares are factors."
    if len(model.variables) <= (graphs.MOST_WITH_BARS if is_network else 2 * _MOST_NEIGHBOURS):
        yield graph_picture(legend, diagram(None, answerable))
        return
    scopes = [one.variables for one in (model.to_factor_graph() if is_network else model).factors]
    [(hub, _)] = Counter(name for scope in scopes for name in scope).most_common(1)
    near = list(dict.fromkeys([hub, *(name for scope in scopes if hub in scope for name in scope)]))
    caption = f"A part of the graph: {hub}, which is in the most tables, and variables next to it."
    yield graph_picture(caption, diagram(near[: _MOST_NEIGHBOURS + 1], answerable))
    caption = f"The whole graph. {legend} Scroll to see more, or search the page for a name."
    yield graph_picture(caption, diagram(None, False))


def _cell(answer: Any) -> Any:
    if not isinstance(answer, Distribution):
        return moments(answer)
    states = main_states(answer)
    return tuple((str(state), share, percent(share)) for state, share in states)


def _scored(model: Any, source: Source) -> Section:
    try:
        of_rows = partial(_sums, model.marginals())
        sums = reduce(add, over_rows(model.compiled, source, of_rows, None, "blank"))
    except TooLarge as error:
        return Section(scores.HEADING, [f"It was not scored. {error}"])
    rows, possible = sums["rows"], sums["possible"]
    if not rows:
        raise DataError("There are no rows to score.")
    learned = rows == model.describe().facts.get("rows")
    remarks = [
        scores.on_given_rows(rows, source, learned),
        "The baseline keeps each variable's own distribution, but takes them as independent.",
    ]
    if possible < rows:
        count = rows - possible
        remarks.append(f"The model finds {count:,} of the rows impossible. They are left out.")
    if not possible:
        return Section(scores.HEADING, remarks)
    whole = 0.0 if isinstance(model, BayesianNetwork) else model.log_partition()
    columns: dict[str, list[Any]] = {
        "measure": ["log probability"],
        "on the given rows": [float(sums["joint"] / possible - whole)],
        "baseline": [float(sums["apart"] / possible)],
        "": ["of an average row; higher is better"],
    }
    return Section(scores.HEADING, remarks, [Listing("Scores", columns)])


def _sums(marginals: Marginals, rows: Rows) -> ScoreSums:
    """Sums over the possible rows of their log probability: jointly, and variable by variable."""
    joint = rows.log_totals() if len(rows.batch.table) else np.empty(0)
    possible = joint > -np.inf
    codes, numbers, apart = rows.evidence.codes[possible], rows.evidence.numbers[possible], 0.0
    for name, variable in rows.model.variables.items():
        if variable.states:
            own = codes[:, variable.number]
            chances = marginals[name].probabilities[own[own >= 0]]
        else:
            chances = _densities(marginals[name], numbers[:, variable.number])
        apart += np.log(chances.clip(min=1e-300)).sum()
    count, total = int(possible.sum()), joint[possible].sum()
    return ScoreSums(rows=len(joint), possible=count, joint=total, apart=apart)


def _densities(marginal: Mixture, values: Floats) -> Floats:
    """Of the values that are not blank, a few at a time: a mixture may have many components."""
    count = 1 + len(values) * len(marginal.weights) // 1_000_000
    pieces = np.array_split(values[~np.isnan(values)], count)
    return np.concatenate(list(map(marginal.density, pieces)))
