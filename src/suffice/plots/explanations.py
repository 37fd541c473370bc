"""Why one row got its class."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suffice.data.adapters import is_from
from suffice.data.columns import cells_of
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.display import shown
from suffice.errors import DataError
from suffice.models.naive_bayes.explanation import Contributions, contributions
from suffice.models.naive_bayes.model import Classifier
from suffice.plots import lettering, style
from suffice.plots.inputs import model_of


def reasons(
    model: Any,
    X: Any,
    row: int = 0,
    *,
    label: Any = None,
    most: int = 12,
    cells: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Bars that add up to the log-odds of a row's class, or `label`, against its strongest rival.

    `X` is a table, or one row as `{column: value}`. Text is broken down by word. With
    `cells=False` the bars name only columns, and show none of the row's values or words.
    """
    classifier = model_of(model, Classifier)
    table = _one_row(classifier, X, row)
    found, classes = contributions(classifier.posterior, table, label), classifier.posterior.classes
    winner, rival = (lettering.label(classes[at[0]], 14) for at in (found.chosen, found.rival))
    parts = [part for part in _parts(found, table, cells) if abs(part[1]) > 1e-9]
    parts.sort(key=lambda part: -abs(part[1]))
    if len(rest := parts[max(most, 0) :]) > 1:
        parts[-len(rest) :] = [(f"{len(rest):,} others", sum(size for _, size in rest))]
    names, sizes = zip(*parts, ("class prior", found.prior[0]), strict=True)

    ax = style.axes(ax, (6.4, style.height_for(len(names))))
    reach = 1.3 * max((abs(size) for size in sizes if np.isfinite(size)), default=1) or 1
    tones = [style.BLUE if size > 0 else style.ORANGE for size in sizes[:-1]] + [style.GREY]
    lengths = np.nan_to_num(sizes).clip(-reach, reach)
    bars = ax.barh(range(len(names)), lengths, 0.66, color=tones)
    figures = [f"{size:+.2f}".replace("-", "−") for size in sizes]
    ax.bar_label(bars, figures, padding=3, fontsize=8.5)
    ax.axvline(0, color=style.GREY, linewidth=0.9)
    margin = np.ptp([0, *lengths]) / 6 or 1
    ax.set_xlim(min(0, *lengths) - margin, max(0, *lengths) + margin)
    style.name_rows(ax, names)
    chance = classifier.posterior.probabilities(table)[0, found.chosen[0]]
    stated = "over 99.9%" if chance > 0.999 else f"{chance:.1%}"
    x = f"← {rival}     log-odds {found.log_odds[0]:+.2f}     {winner} →"
    target = lettering.label(classifier.summary.schema.target or "class", 16)
    return style.finish(ax, f"Why {target} = {winner} ({stated})", x)


def _one_row(model: Classifier, X: Any, row: int) -> Table:
    is_row = isinstance(X, Mapping) and not any(map(np.ndim, X.values()))
    source = Source([dict(X)] if is_row or is_from("pandas", "Series", X) else X)
    passed = 0
    for batch in model.asked(source).batches():
        if 0 <= (at := row - passed) < len(batch.table):
            return batch.table.take(slice(at, at + 1))
        passed += len(batch.table)
    raise DataError(f"There is no row {row}: the table has {passed:,}, counted from 0.")


def _parts(found: Contributions, table: Table, cells: bool) -> Iterator[tuple[str, float]]:
    for name, [size] in found.columns.items():
        if not cells:
            yield name, size
        elif name in found.words:
            [words] = found.words[name].to_list()
            quoted = "“{}”" if name in table.names else "{}"
            yield from ((quoted.format(one["word"]), one["contribution"]) for one in words)
            yield f"{name}: what is absent", size - sum(one["contribution"] for one in words)
        else:
            yield f"{lettering.label(name, 20)} = {_cell(table, name)}", size


def _cell(table: Table, name: str) -> str:
    [cell] = cells_of(table.column(name))
    if cell is None or cell == "" or cell != cell:
        return "(blank)"
    return lettering.label(shown(cell).removesuffix(" 00:00:00"), 14)
