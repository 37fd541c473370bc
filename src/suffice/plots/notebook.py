"""The picture that a notebook shows for a graph."""

import base64
import io
from typing import Any

from matplotlib.figure import Figure

from suffice.errors import SufficeError
from suffice.graph.dag import Dag
from suffice.models.networks import FactorGraph
from suffice.plots.graphs import factor_diagram, network_diagram

# Showing a model must stay quick, and a larger picture could not be read in a cell anyway.
_MOST_VARIABLES, _MOST_WITH_BARS, _MOST_MULTIPLICATIONS, _MOST_INCHES = 120, 40, 1e7, 16


def markup(model: Any) -> str:
    """An <img> element, or nothing where the graph is empty or too large."""
    dag = getattr(model, "dag", model)
    count = len(dag.nodes if isinstance(dag, Dag) else model.variables)
    if not 0 < count <= _MOST_VARIABLES or len(getattr(model, "factors", ())) > 4 * _MOST_VARIABLES:
        return ""
    if isinstance(model, FactorGraph):
        diagram = factor_diagram(model)
    else:
        with_bars = model is not dag and count <= _MOST_WITH_BARS and _is_quick(model)
        diagram = network_diagram(model if with_bars else dag)
    figure, image = Figure(diagram.inches(), layout="constrained"), io.BytesIO()
    diagram.draw(figure.add_subplot())
    shrunk = min(1, _MOST_INCHES / max(diagram.inches()))
    figure.savefig(image, format="png", dpi=192 * shrunk, facecolor="white")
    return (
        f'<img alt="The graph" width="{figure.get_figwidth() * 96 * shrunk:.0f}" '
        f'src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )


def _is_quick(model: Any) -> bool:
    try:
        return model.query_cost().multiplications < _MOST_MULTIPLICATIONS
    except SufficeError:
        return False
