"""A regression's predictions beside the rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suffice.arrays import Floats
from suffice.data.adapters import as_column
from suffice.data.columns import Column, as_numbers, holds
from suffice.data.levels import Levels
from suffice.data.table import ColumnTable, Origin, Table
from suffice.errors import DataError
from suffice.models.regression.model import Regression
from suffice.models.regression.posterior import RegressionPosterior
from suffice.models.regression.statistics import target_values
from suffice.models.regression.terms import column_of
from suffice.plots import style
from suffice.plots.beliefs import by_influence, spreads
from suffice.plots.inputs import ShownRows, chosen, model_of, sample_of
from suffice.plots.lettering import label

_MOST_LEVELS = 12


def fit(
    model: Any,
    X: Any = None,
    y: Any = None,
    column: Any = None,
    *,
    level: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The prediction along one column, the most influential by default, with its bands.

    Other columns are held at their mean or commonest level, and each row is moved by what that
    does to its prediction. `column` may instead hold a value for each row, such as the x that
    polynomial columns were made from: each row's own prediction is then drawn against it.
    """
    regression = model_of(model, Regression)
    posterior, schema = regression.posterior, regression.summary.schema
    sample = None if X is None else sample_of(regression, X, y)
    target = label(schema.target or "y")
    if np.ndim(column):
        ax = _along_values(ax, regression, as_column(column, "column"), sample, level)
        return style.finish(ax, "Fit", "", target)
    columns = influential_columns(posterior)
    if not columns:
        raise DataError("The model has no column to draw the fit along.")
    name = columns[0] if column is None else chosen("column", column, columns)

    ax = style.axes(ax)
    draw = _along_levels if name in posterior.design.terms.categorical else _along_numbers
    entries = draw(ax, posterior, name, sample, level)
    if schema.type_of[name] == "date":
        style.date_ticks(ax.xaxis)
    style.legend(ax, entries)
    title = "Fit" if len(columns) == 1 else "Fit, with the other columns held at typical values"
    count = sum(column_of(term) == name for term in regression.terms.labels)
    cut = f" (the {_MOST_LEVELS} commonest of {count:,})" * (count > _MOST_LEVELS)
    return style.finish(ax, title, label(name, 40) + cut, target)


def residuals(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    level: float = 0.9,
    leave_one_out: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Each row's error against its prediction, with the rows outside their interval marked.

    For rows that the model holds, `leave_one_out` predicts each from the others.
    """
    regression = model_of(model, Regression)
    posterior, sample = regression.posterior, sample_of(regression, X, y)
    truth = target_values(sample.target)[:, 0]
    if leave_one_out:
        mean, lower, upper = posterior.left_out(sample.table, truth, level).T[:3]
    else:
        mean = posterior.mean(sample.table)
        lower, upper = posterior.interval(sample.table, level).T
    inside = (lower <= truth) & (truth <= upper)

    ax = style.axes(ax)
    ax.axhline(0, color=style.GREY, linewidth=0.9)
    hits = style.dots(ax, mean[inside], (truth - mean)[inside], style.BLUE, len(mean))
    misses = style.dots(ax, mean[~inside], (truth - mean)[~inside], style.ORANGE, len(mean))
    within = f"inside the {level * 100:g}% interval: {inside.mean():.0%}"
    outside = f"outside: {1 - inside.mean():.0%}"
    style.legend(ax, [(hits, within), (misses, outside)], markerscale=1.5)
    which = "the given rows" if sample.total == len(mean) else f"{len(mean):,} of the given rows"
    target = label(regression.summary.schema.target or "y")
    title = f"{'Leave-one-out residuals' if leave_one_out else 'Residuals'} on {which}"
    return style.finish(ax, title, f"predicted {target}", "actual − predicted")


def influential_columns(posterior: RegressionPosterior) -> list[str]:
    """The columns, by their strongest term."""
    labels = posterior.design.terms.labels
    return list(dict.fromkeys(column_of(labels[at]) for at in by_influence(posterior)))


def _along_numbers(
    ax: Axes, posterior: RegressionPosterior, name: str, sample: ShownRows | None, level: float
) -> list[Any]:
    at = posterior.design.terms.linear.labels.index(name)
    reach = 2 * spreads(posterior)[at] or 1
    ends = posterior.design.moments.mean[at] + np.array([-reach, reach])
    entries = []
    if sample is not None:
        sample = sample.take(np.flatnonzero(np.isfinite(sample.table.numbers((name,)))))
    if sample is not None and len(sample.table):
        values = sample.table.numbers((name,))[:, 0]
        moved = _errors(posterior, sample) + posterior.mean(_typical(posterior, name, values))
        entries.append((style.dots(ax, values, moved, style.GREY, len(values)), sample.caption))
        ends = np.array([values.min(), values.max()]) + np.ptp(values) * np.array([-0.04, 0.04])
    grid = np.linspace(ends[0], ends[1], 100)
    return _bands(ax, posterior, grid, _typical(posterior, name, grid), level) + entries


def _along_levels(
    ax: Axes, posterior: RegressionPosterior, name: str, sample: ShownRows | None, level: float
) -> list[Any]:
    block = posterior.design.terms.categorical[name]
    shares = posterior.design.moments.mean[posterior.design.terms.spans[block]]
    levels = [block.levels[at] for at in np.sort(np.argsort(-shares)[:_MOST_LEVELS])]
    table, places = _typical(posterior, name, as_column(levels, name)), np.arange(len(levels))
    mean, (lower, upper) = posterior.mean(table), posterior.interval(table, level).T
    ax.use_sticky_edges = False
    band = ax.bar(places, upper - lower, 0.6, lower, color=style.BLUE, alpha=0.15)
    line = ax.hlines(mean, places - 0.3, places + 0.3, style.BLUE, linewidth=2, zorder=3)
    entries = [(line, "prediction"), (band[0], f"{level * 100:g}% of new rows")]
    if sample is not None:
        codes = Levels(name, block.levels).encode(sample.table.column(name))
        place_of = [levels.index(one) if one in levels else -1 for one in block.levels]
        # The two codes below zero, unseen and blank, count from the end.
        found = np.array([*place_of, -1, 0 if levels[0] == "" else -1])[codes]
        sample, found = sample.take(np.flatnonzero(found >= 0)), found[found >= 0]
        moved = _errors(posterior, sample) + mean[found]
        spread = found + np.random.default_rng(0).uniform(-0.22, 0.22, len(found))
        entries.append((style.dots(ax, spread, moved, style.GREY, len(found)), sample.caption))
    slanted = {"rotation": 30, "ha": "right"} if sum(map(len, levels)) > 40 else {}
    style.name_ticks(ax.xaxis, [one or "(blank)" for one in levels], 18, **slanted)
    return entries


def _along_values(
    ax: Axes | None, model: Regression, column: Column, sample: ShownRows | None, level: float
) -> Axes:
    if sample is None or len(column) != sample.read:
        raise DataError(
            "To draw the fit against values, give X and one value for each of its rows."
        )
    values = as_numbers(column)[sample.positions]
    sample, values = sample.take(np.argsort(values)), np.sort(values)
    ax = style.axes(ax)
    rows = style.dots(ax, values, target_values(sample.target)[:, 0], style.GREY, len(values))
    bands = _bands(ax, model.posterior, values, sample.table, level)
    style.legend(ax, [*bands, (rows, sample.caption)])
    if holds(column) == "date":
        style.date_ticks(ax.xaxis)
    return ax


def _bands(
    ax: Axes, posterior: RegressionPosterior, x: Floats, table: Table, level: float
) -> list[Any]:
    [line] = ax.plot(x, posterior.mean(table), color=style.BLUE, linewidth=1.8)
    entries: list[Any] = [(line, "prediction")]
    for noise, alpha, name in ((False, 0.35, "for the mean"), (True, 0.13, "of new rows")):
        lower, upper = posterior.interval(table, level, noise).T
        band = ax.fill_between(x, lower, upper, color=style.BLUE, alpha=alpha, linewidth=0)
        entries.append((band, f"{level * 100:g}% {name}"))
    ax.margins(x=0)
    return entries


def _typical(posterior: RegressionPosterior, name: str, values: Column) -> Table:
    """Rows with these values in one column, and the mean or the commonest level in the others."""
    terms, means, rows = posterior.design.terms, posterior.design.moments.mean, len(values)
    numbers = zip(terms.linear.labels, means, strict=False)
    columns: dict[str, Column] = {own: np.broadcast_to(mean, rows) for own, mean in numbers}
    for own, block in terms.categorical.items():
        commonest = block.levels[int(means[terms.spans[block]].argmax())]
        columns[own] = as_column([commonest] * rows, own)
    return ColumnTable(columns | {name: values}, True, Origin(range(rows)))


def _errors(posterior: RegressionPosterior, sample: ShownRows) -> Floats:
    return target_values(sample.target)[:, 0] - posterior.mean(sample.table)
