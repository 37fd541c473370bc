"""What a regression predicts beside the rows, and what it believes of its coefficients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suffice.arrays import Floats, Integers
from suffice.conjugate.student import StudentMixture
from suffice.data.adapters import as_column
from suffice.data.columns import Column, as_numbers, holds
from suffice.data.levels import Levels
from suffice.data.table import ColumnTable, Origin, Table
from suffice.errors import DataError
from suffice.graph.dag import as_names
from suffice.models.quantities import QuantityModel, target_values
from suffice.models.regression.model import Regression
from suffice.models.regression.posterior import RegressionPosterior
from suffice.models.regression.settings import INTERCEPT
from suffice.models.regression.terms import WITHHELD_LEVEL, column_of
from suffice.plots import style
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
    regression: QuantityModel[Any] = model_of(model, Regression if leave_one_out else QuantityModel)
    posterior, sample = regression.posterior, sample_of(regression, X, y)
    truth = target_values(sample.target)[:, 0]
    if leave_one_out:
        mean, lower, upper = posterior.left_out(sample.table, truth, level).T[:3]
    else:
        mean = posterior.mean(sample.table)
        lower, upper = posterior.each_piece(sample.table, lambda one, _: one.interval(level)).T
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


def coefficients(
    model: Any,
    terms: Sequence[str] | None = None,
    *,
    level: float = 0.9,
    most: int = 25,
    standardized: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Coefficients with their intervals: the `terms`, or the `most` that move predictions most.

    `standardized` gives each number's effect for one standard deviation, so that units cancel.
    """
    regression = model_of(model, Regression)
    posterior = regression.posterior
    names = posterior.term_names
    if terms is None:
        drawn = _by_influence(posterior)[: max(most, 1)]
    else:
        drawn = np.array([names.index(chosen("term", one, names)) for one in as_names(terms)], int)
    units = np.ones(len(names))
    if standardized:
        numbers = slice(len(posterior.design.terms.linear.labels))
        units[numbers] = _spreads(posterior)[numbers]
    each = _marginals(posterior, drawn)
    mean, (lower, upper) = each.mean() * units[drawn], each.interval(level).T * units[drawn]

    ax, rows = style.axes(ax, (6.4, style.height_for(len(drawn)))), np.arange(len(drawn))
    tones = np.select([lower > 0, upper < 0], [style.BLUE, style.ORANGE], style.GREY).tolist()
    ax.axvline(0, color=style.GREY, linewidth=0.9)
    ax.hlines(rows, lower, upper, tones, linewidth=3, alpha=0.5, capstyle="round")
    ax.scatter(mean, rows, 26, tones, zorder=3)
    style.name_rows(ax, [names[at] for at in drawn])
    which = "Coefficients"
    if terms is None and len(drawn) < len(names):
        which = f"The {len(drawn)} strongest of {len(names):,}"
    step = "one sd, or one level" if standardized else "one unit"
    target = label(regression.summary.schema.target or "y", 24)
    title = f"{which}, with {level * 100:g}% intervals"
    return style.finish(ax, title, f"change in {target} for {step}")


def prior_and_posterior(model: Any, term: str | None = None, *, ax: Axes | None = None) -> Axes:
    """One coefficient before and after the rows: by default one with a stated prior, if any has.

    A learned prior is drawn with the width that the model settled on.
    """
    regression = model_of(model, Regression)
    posterior = regression.posterior
    names = [*posterior.term_names, *[INTERCEPT] * regression.settings.states_intercept]
    if not names:
        raise DataError("The model has no coefficients to draw.")
    position = (
        stated_first(regression)[0] if term is None else names.index(chosen("term", term, names))
    )
    kind, before = prior_of(regression, position)
    after = _marginals(posterior, np.array([position]))

    ax = style.axes(ax, (6.4, 3.4))
    values = _grid(after, before)
    heights = _density(after, values)
    entries = []
    if before is None:
        flat = ax.axhline(heights.max() / 20, color=style.ORANGE, linestyle="--")
        entries.append((flat, "flat prior"))
    else:
        # A prior far wider than the posterior would lie unseen along the axis.
        own = _density(before, values)
        zoom = float(f"{heights.max() / own.max() / 4:.1g}") if own.any() else 1
        name = f"{kind} prior" + (f" (height × {zoom:,.0f})" if zoom > 2 else "")
        entries.append((_hill(ax, before, values, own * (zoom if zoom > 2 else 1), True), name))
    entries.append((_hill(ax, after, values, heights, False), "posterior"))
    style.legend(ax, entries)
    ax.set_ylim(0, 1.25 * ax.get_ylim()[1])
    ax.set_yticks([])
    ax.margins(x=0)
    title = f"Prior and posterior: {label(names[position])}"
    return style.finish(ax, title, "coefficient", "density")


def _spreads(posterior: RegressionPosterior) -> Floats:
    """The standard deviation of each term in the training rows."""
    moments = posterior.design.moments
    return np.sqrt(moments.scatter[:-1] / moments.weight)


def _by_influence(posterior: RegressionPosterior) -> Integers:
    """The terms' positions, those that move predictions most first."""
    return np.argsort(-np.abs(posterior.slopes) * _spreads(posterior), kind="stable")


def stated_first(model: Regression) -> list[int]:
    """Like `_by_influence`, but the terms with a stated prior lead."""
    stated = model.settings.stated(model.posterior.design.terms.labels)
    led = set(stated.columns.tolist()) if stated else set()
    return sorted(_by_influence(model.posterior).tolist(), key=lambda at: at not in led) or [0]


def prior_of(model: Regression, position: int) -> tuple[str, StudentMixture | None]:
    """Whether it is "stated", "learned" or "flat", and its distribution unless it is flat.

    The intercept's position is one past the last term's.
    """
    posterior, settings = model.posterior, model.settings
    labels = [*posterior.design.terms.labels, *[INTERCEPT] * settings.states_intercept]
    stated = settings.stated(labels)
    if stated and position in stated.columns:
        own = stated.columns == position
        variance = np.square(stated.root[own]).sum(axis=1, keepdims=True)
        return "stated", StudentMixture(np.ones(1), stated.mean[own, None], variance, math.inf)
    coefficients, learned = posterior.coefficients, posterior.coefficients.learned
    if learned is None or position == len(posterior.slopes):
        return "flat", None
    scales = learned.variance[None] * learned.inverse_scales[position] ** 2
    return "learned", StudentMixture(coefficients.weights, 0 * scales, scales, coefficients.dof)


def influential_columns(posterior: RegressionPosterior) -> list[str]:
    """The columns, by their strongest term."""
    labels = posterior.design.terms.labels
    return list(dict.fromkeys(column_of(labels[at]) for at in _by_influence(posterior)))


def _along_numbers(
    ax: Axes, posterior: RegressionPosterior, name: str, sample: ShownRows | None, level: float
) -> list[Any]:
    at = posterior.design.terms.linear.labels.index(name)
    reach = 2 * _spreads(posterior)[at] or 1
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
    levels = [own for own in levels if own != WITHHELD_LEVEL]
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


def _marginals(posterior: RegressionPosterior, positions: Integers) -> StudentMixture:
    each = posterior.coefficients.marginals()
    centres, squared_scales = each.centres[positions], each.squared_scales[positions]
    return StudentMixture(each.weights, centres, squared_scales, each.dof)


def _is_point(belief: StudentMixture) -> bool:
    return not belief.squared_scales.all()


def _grid(after: StudentMixture, before: StudentMixture | None) -> Floats:
    """Fine over each of the two, however far apart or unequal they are."""
    beliefs = [(after, 0.999), *([] if before is None else [(before, 0.99)])]
    ends = [[it.mean()[0]] * 2 if _is_point(it) else it.interval(level)[0] for it, level in beliefs]
    low, high = np.min(ends), np.max(ends)
    margin = (high - low) / 12 or 1
    spans = [(a - (b - a) / 3, b + (b - a) / 3) for a, b in ends] + [(low - margin, high + margin)]
    return np.unique(np.array([np.linspace(*span, 200) for span in spans]).clip(*spans[-1]))


def _density(belief: StudentMixture, values: Floats) -> Floats:
    return 0 * values if _is_point(belief) else np.exp(belief.log_density(values))


def _hill(ax: Axes, belief: StudentMixture, values: Floats, heights: Floats, prior: bool) -> Any:
    colour, dashes = (style.ORANGE, "--") if prior else (style.BLUE, "-")
    if _is_point(belief):
        return ax.axvline(belief.mean()[0], color=colour, linestyle=dashes)
    ax.fill_between(values, heights, color=colour, alpha=0.1 if prior else 0.25, linewidth=0)
    return ax.plot(values, heights, color=colour, linestyle=dashes, linewidth=1.7)[0]
