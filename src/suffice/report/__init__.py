"""One self-contained HTML page on any model: what was fitted, how well it does, and pictures."""

import os
from typing import Any

from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError
from suffice.models.networks.queries.compiled import Values
from suffice.models.networks.queries.model import GraphicalModel
from suffice.models.supervised import Supervised
from suffice.plots.graphs import Conditions
from suffice.plots.inputs import model_of, source_of
from suffice.report.graphical import graphical_page
from suffice.report.supervised import supervised_page
from suffice.safe_write import replacing


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    level: float = 0.9,
    costs: Costs | None = None,
    evidence: Values = None,
    do: Values = None,
    likelihood: Values = None,
) -> None:
    """With rows `X`, the page also scores the model. They are streamed, never held."""
    # Insisting on the extension keeps a slip of the hand from replacing a table with a page.
    if not os.fspath(path).lower().endswith((".html", ".htm")):
        raise DataError(f"Cannot write the report as {path}: the name must end in .html.")
    with replacing(path) as file:
        if isinstance(model, GraphicalModel):
            if costs or y is not None:
                raise DataError("A network's report takes no target and no costs.")
            source = X if isinstance(X, Source | None) else Source(X)
            page = graphical_page(model, source, Conditions(evidence, do, likelihood))
        else:
            if evidence or do or likelihood:
                raise DataError("Evidence applies to networks and factor graphs.")
            fitted = model_of(model, Supervised)  # type: ignore[type-abstract]
            source = None if X is None else source_of(fitted, X, y)
            page = supervised_page(fitted, source, level, costs)
        file.write(page.html().encode(errors="replace"))
