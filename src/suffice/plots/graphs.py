"""Networks and factor graphs, on axes or in a notebook's cell."""

import base64
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from suffice.errors import DataError, SufficeError, listed
from suffice.graph.dag import Dag, OneOrMany, as_names
from suffice.models.networks import BayesianNetwork, FactorGraph
from suffice.models.networks.queries.compiled import Values
from suffice.models.networks.queries.model import GraphicalModel
from suffice.plots import layout
from suffice.plots.diagram import Card, Diagram, Ink, Role
from suffice.plots.inputs import chosen, model_of
from suffice.plots.lettering import label

MOST_WITH_BARS = 120
_FACTOR = 8
# The most for a notebook's cell: showing must stay quick, and more could not be read there anyway.
_CELL_VARIABLES, _CELL_WITH_BARS, _CELL_MULTIPLICATIONS, _CELL_INCHES = 120, 40, 1e7, 16


class Conditions(NamedTuple):
    """What is observed and imposed, in the order that queries take it."""

    evidence: Values = None
    do: Values = None
    likelihood: Values = None

    def phrases(self) -> list[str]:
        parts = [f"{label(name, 24)} = {label(v, 18)}" for name, v in _entered(self.evidence)]
        parts += [f"do({label(name, 24)} = {label(v, 18)})" for name, v in _entered(self.do)]
        return parts + [f"a likelihood on {label(name, 24)}" for name in self.likelihood or ()]


_NOTHING = Conditions()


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
    given = Conditions(evidence, do, likelihood)
    return network_diagram(model, given, variables, bars, **method).draw(ax)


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
    given = Conditions(evidence, None, likelihood)
    return factor_diagram(model, given, variables, bars, **method).draw(ax)


def network_diagram(
    model: BayesianNetwork | Dag,
    given: Conditions = _NOTHING,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    **method: Any,
) -> Diagram:
    dag = model if isinstance(model, Dag) else model_of(model, BayesianNetwork).dag
    names = _drawn(dag.order, variables)
    if isinstance(model, BayesianNetwork) and model.model_.has_tables:
        bars = len(names) <= MOST_WITH_BARS if bars is None else bars
        cards = _cards(model, names, bars, given, method)
    elif any(given) or bars:
        raise DataError("Evidence and bars need a network that has tables. Fit it first.")
    else:
        cards = [Card(name) for name in names]
    numbers = {name: at for at, name in enumerate(names)}
    uncut = {card.name for card in cards if card.role != "set"}
    edges = [(a, b) for a, b in dag.edges if a in numbers and b in uncut]
    sizes = np.array([card.size for card in cards])
    placed = layout.layered(sizes, [(numbers[a], numbers[b]) for a, b in edges])

    diagram, guessed = _with_cards(cards, placed, given), set(dag.undirected)
    for edge, curve, tip in zip(edges, placed.curves, placed.tips, strict=True):
        diagram.edge(curve, tip, edge in guessed)
    if guessed.intersection(edges):
        diagram.key = "dashed: the data cannot tell which way the arrow points"
    return diagram


def factor_diagram(
    model: FactorGraph | BayesianNetwork,
    given: Conditions = _NOTHING,
    variables: OneOrMany | None = None,
    bars: bool | None = None,
    **method: Any,
) -> Diagram:
    model = model.to_factor_graph() if isinstance(model, BayesianNetwork) else model
    graph = model_of(model, FactorGraph)
    names = _drawn(graph.variables, variables)
    bars = any(given) and len(names) <= MOST_WITH_BARS if bars is None else bars
    cards = _cards(graph, names, bars, given, method)
    numbers = {name: at for at, name in enumerate(names)}
    scopes = (one.variables for one in graph.factors if numbers.keys() >= set(one.variables))
    factors = [[numbers[name] for name in scope] for scope in scopes]
    edges = [(at, len(names) + factor) for factor, scope in enumerate(factors) for at in scope]
    sizes = np.array([card.size for card in cards] + [(_FACTOR, _FACTOR)] * len(factors))
    placed = layout.springy(sizes, edges)

    diagram = _with_cards(cards, placed, given)
    for x, y in placed.centres[len(cards) :] - _FACTOR / 2:
        diagram.box(x, y, _FACTOR, _FACTOR, Ink("#3e4c59"))
    for curve in placed.curves:
        diagram.edge(curve, None)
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
    model: GraphicalModel, names: list[str], bars: bool, given: Conditions, method: dict[str, Any]
) -> list[Card]:
    answers = model.marginals(*given, variables=names, **method) if bars else {}
    if not bars:
        model.compiled.evidence(*given)  # Refuses a misspelt state all the same.
    roles: dict[str, Role] = {}
    for values in (given.likelihood, given.evidence):
        roles |= {model.compiled.variable(name).name: "observed" for name, _ in _entered(values)}
    roles |= {model.compiled.variable(name).name: "set" for name, _ in _entered(given.do)}
    return [Card(name, answers.get(name), roles.get(name, "free")) for name in names]


def _entered(values: Values) -> Iterable[tuple[str, Any]]:
    """None and NaN are no observation."""
    pairs = () if values is None else values.items()
    return [(k, v) for k, v in pairs if v is not None and not (isinstance(v, float) and v != v)]


def _with_cards(cards: list[Card], placed: layout.Placement, given: Conditions) -> Diagram:
    diagram = Diagram()
    for card, (x, y) in zip(cards, placed.centres, strict=False):
        card.draw(diagram, x, y)
    if parts := given.phrases():
        diagram.title = f"Given {listed(parts, 3, str)}"
    return diagram


def cell_markup(model: Any) -> str:
    """An <img> element, or nothing where the graph is empty or too large."""
    dag = getattr(model, "dag", model)
    count = len(dag.nodes if isinstance(dag, Dag) else model.variables)
    if not 0 < count <= _CELL_VARIABLES or len(getattr(model, "factors", ())) > 4 * _CELL_VARIABLES:
        return ""
    if isinstance(model, FactorGraph):
        diagram = factor_diagram(model)
    else:
        with_bars = model is not dag and count <= _CELL_WITH_BARS and _is_quick(model)
        diagram = network_diagram(model if with_bars else dag)
    figure, image = Figure(diagram.inches(), layout="constrained"), io.BytesIO()
    diagram.draw(figure.add_subplot())
    shrunk = min(1, _CELL_INCHES / max(diagram.inches()))
    figure.savefig(image, format="png", dpi=192 * shrunk, facecolor="white")
    width, png = figure.get_figwidth() * 96 * shrunk, base64.b64encode(image.getvalue()).decode()
    return f'<img alt="The graph" width="{width:.0f}" src="data:image/png;base64,{png}">'


def _is_quick(model: Any) -> bool:
    try:
        return model.query_cost().multiplications < _CELL_MULTIPLICATIONS
    except SufficeError:
        return False
