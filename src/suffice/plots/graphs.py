"""Networks and factor graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suffice.errors import DataError
from suffice.graph.dag import Dag, OneOrMany, as_names
from suffice.models.networks import BayesianNetwork, FactorGraph
from suffice.models.networks.queries.compiled import Values
from suffice.plots import layout
from suffice.plots.cards import Card, Role
from suffice.plots.diagram import Diagram, Ink
from suffice.plots.inputs import chosen, model_of
from suffice.plots.lettering import label

MOST_WITH_BARS = 120
_FACTOR = 8


def network(
    model: BayesianNetwork | Dag,
    evidence: Values = None,
    do: Values = None,
    likelihood: Values = None,
    *,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    ax: Axes | None = None,
    **method: Any,
) -> Axes:
    """A network with each node's marginal under the evidence, or a bare `Dag`.

    `variables` limits the picture to those. `bars` is on by default for up to 120 nodes. Arrows
    that the data could not direct are dashed, and those that `do` cuts are left out. `method`,
    `samples` and `random_state` go to `marginals`.
    """
    return network_diagram(model, evidence, do, likelihood, variables, bars, **method).draw(ax)


def factor_graph(
    model: FactorGraph | BayesianNetwork,
    evidence: Values = None,
    likelihood: Values = None,
    *,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    ax: Axes | None = None,
    **method: Any,
) -> Axes:
    """Variables, and a square for each factor. Takes what `network` does, except `do`.

    `bars` is on by default only under evidence. With `variables`, only their own factors appear.
    """
    return factor_diagram(model, evidence, likelihood, variables, bars, **method).draw(ax)


def network_diagram(
    model: BayesianNetwork | Dag,
    evidence: Values = None,
    do: Values = None,
    likelihood: Values = None,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    **method: Any,
) -> Diagram:
    dag = model if isinstance(model, Dag) else model_of(model, BayesianNetwork).dag
    names = _drawn(dag.order, variables)
    if isinstance(model, BayesianNetwork) and (model.state.tally or model.state.typed):
        bars = len(names) <= MOST_WITH_BARS if bars is None else bars
        cards = _cards(model, names, bars, evidence, do, likelihood, method)
    elif evidence or do or likelihood or bars:
        raise DataError("Evidence and bars need a network that has tables. Fit it first.")
    else:
        cards = [Card(name) for name in names]
    numbers = {name: at for at, name in enumerate(names)}
    edges = [
        (a, b)
        for a, b in dag.edges
        if a in numbers and b in numbers and cards[numbers[b]].role != "set"
    ]
    sizes = np.array([card.size for card in cards])
    placed = layout.layered(sizes, [(numbers[a], numbers[b]) for a, b in edges])

    diagram, guessed = _with_cards(cards, placed), set(dag.undirected)
    for edge, curve, tip in zip(edges, placed.curves, placed.tips, strict=True):
        diagram.edge(curve, tip, edge in guessed)
    diagram.title = _title(evidence, do, likelihood)
    if guessed.intersection(edges):
        diagram.key = "dashed: the data cannot tell which way the arrow points"
    return diagram


def factor_diagram(
    model: FactorGraph | BayesianNetwork,
    evidence: Values = None,
    likelihood: Values = None,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    **method: Any,
) -> Diagram:
    is_network = isinstance(model, BayesianNetwork)
    graph = model.to_factor_graph() if is_network else model_of(model, FactorGraph)  # type: ignore[union-attr]
    names = _drawn(graph.variables, variables)
    bars = bool(evidence or likelihood) and len(names) <= MOST_WITH_BARS if bars is None else bars
    cards = _cards(graph, names, bars, evidence, None, likelihood, method)
    numbers = {name: at for at, name in enumerate(names)}
    scopes = (one.variables for one in graph.factors if numbers.keys() >= set(one.variables))
    factors = [[numbers[name] for name in scope] for scope in scopes]
    edges = [(at, len(names) + factor) for factor, scope in enumerate(factors) for at in scope]
    sizes = np.array([card.size for card in cards] + [(_FACTOR, _FACTOR)] * len(factors))
    placed = layout.springy(sizes, edges)

    diagram = _with_cards(cards, placed)
    for x, y in placed.centres[len(cards) :] - _FACTOR / 2:
        diagram.box(x, y, _FACTOR, _FACTOR, Ink("#3e4c59"))
    for curve in placed.curves:
        diagram.edge(curve, None)
    diagram.title = _title(evidence, None, likelihood)
    return diagram


def _drawn(names: tuple[str, ...], wanted: OneOrMany | None) -> list[str]:
    spelled = list(map(str, names))
    kept = set(spelled)
    if wanted is not None:
        kept = {chosen("variable", str(name), spelled) for name in as_names(wanted)}
    if not kept:
        raise DataError("There are no variables to draw.")
    return [name for name in names if str(name) in kept]


def _cards(
    model: BayesianNetwork | FactorGraph,
    names: list[str],
    bars: bool,
    evidence: Values,
    do: Values,
    likelihood: Values,
    method: dict[str, Any],
) -> list[Card]:
    compiled = model.compiled
    answers = model.marginals(evidence, do, likelihood, variables=names, **method) if bars else {}
    if not bars:
        compiled.evidence(evidence, do, likelihood)  # Refuses a misspelt state all the same.
    given: list[tuple[Values, Role]] = [
        (likelihood, "observed"),
        (evidence, "observed"),
        (do, "set"),
    ]
    roles = {compiled.variable(name).name: role for own, role in given for name, _ in _entered(own)}
    return [Card(name, answers.get(name), roles.get(name, "free")) for name in names]


def _entered(values: Values) -> Iterable[tuple[str, Any]]:
    """None and NaN are no observation."""
    pairs = () if values is None else values.items()
    return [(k, v) for k, v in pairs if v is not None and not (isinstance(v, float) and v != v)]


def _with_cards(cards: list[Card], placed: layout.Placement) -> Diagram:
    diagram = Diagram()
    for card, (x, y) in zip(cards, placed.centres, strict=False):
        card.draw(diagram, x, y)
    return diagram


def conditions(evidence: Values, do: Values, likelihood: Values) -> list[str]:
    """What is observed and imposed, in words."""
    parts = [f"{label(name, 24)} = {label(value, 18)}" for name, value in _entered(evidence)]
    parts += [f"do({label(name, 24)} = {label(value, 18)})" for name, value in _entered(do)]
    return parts + [f"a likelihood on {label(name, 24)}" for name in likelihood or ()]


def _title(evidence: Values, do: Values, likelihood: Values) -> str:
    parts = conditions(evidence, do, likelihood)
    rest = f" and {len(parts) - 3:,} more" if len(parts) > 3 else ""
    return f"Given {', '.join(parts[:3])}{rest}" if parts else ""
