"""How a classifier tells its classes apart: along one column, over two, and in one row."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from suffice.arrays import Floats, Integers
from suffice.data.adapters import as_column, is_from
from suffice.data.columns import Column, cells_of
from suffice.data.levels import Levels
from suffice.data.schema import NUMERIC
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.decisions import Costs, expected_costs
from suffice.display import shown, spelled
from suffice.errors import DataError
from suffice.graph.dag import as_names
from suffice.models.naive_bayes.explanation import Contributions, contributions
from suffice.models.naive_bayes.marginals import Bars, Curves
from suffice.models.naive_bayes.model import Classifier
from suffice.plots import lettering, style
from suffice.plots.inputs import ShownRows, chosen, model_of, sample_of
from suffice.plots.lettering import label

_MOST_CLASSES, _MOST_BARS, _MOST_LEVELS, _MOST_NAMED, _PIXELS = 6, 40, 12, 12, 240


def distributions(
    model: Any, column: Any = None, *, classes: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """What each class expects of a column of any kind, the most telling one by default.

    Of many classes the commonest are drawn, and of many levels or words the most telling.
    """
    classifier = model_of(model, Classifier)
    telling = telling_columns(classifier)
    if column is None and not telling:
        raise DataError("The model makes no use of any column.")
    choices = list(dict.fromkeys([*telling, *classifier.conditionals.kinds]))
    name = telling[0] if column is None else chosen("column", column, choices)
    names, drawn = classifier.posterior.classes, _drawn_classes(classifier, classes)
    found = classifier.posterior.marginal(name, drawn)
    tones = style.colours(len(names) if len(names) <= len(style.PALETTE) else len(drawn))
    tones = [tones[at] for at in drawn] if len(tones) == len(names) else tones
    title = f"{label(name)} by {label(classifier.summary.schema.target or 'class', 20)}"
    if len(drawn) < len(names):
        title += f" ({len(drawn)} of {len(names):,} classes)"

    if isinstance(found, Bars):
        bars = found.most_telling(min(16, max(6, _MOST_BARS // len(drawn))))
        ax = style.axes(ax, (6.4, style.height_for(len(bars.values) * max(1, len(drawn) / 2.5))))
        _draw_bars(ax, bars, tones)
        cut = len(bars.values) < len(found.values)
        which = f"the {len(bars.values)} most telling of {len(found.values):,}" if cut else ""
        style.finish(ax, title, found.unit, which)
    else:
        ax = style.axes(ax, (6.4, 3.6))
        _draw_curves(ax, found, tones)
        if classifier.summary.schema.type_of[name] == "date":
            style.date_ticks(ax.xaxis)
        style.finish(ax, title, label(name, 60), found.unit)
    entries = [(Patch(color=tone), names[at]) for tone, at in zip(tones, drawn, strict=True)]
    style.legend(ax, entries)
    return ax


def decision_regions(
    model: Any,
    X: Any = None,
    y: Any = None,
    columns: Sequence[Any] | None = None,
    *,
    costs: Costs | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The likeliest class, or with `costs` the cheapest action, knowing only two columns.

    They are the two most telling by default, and may hold numbers or categories. The colour is
    deeper where the choice is clearer.
    """
    classifier = model_of(model, Classifier)
    choices = plane_columns(classifier)
    names = choices[:2]
    if columns is not None:
        names = [chosen("number or category in use called", c, choices) for c in as_names(columns)]
    if len(names) != 2 or names[0] == names[1]:
        raise DataError("Decision regions need two different columns, of numbers or categories.")
    sample = None if X is None else sample_of(classifier, X, y)
    across, up = (_Side.of(classifier, name, sample) for name in names)
    classes = classifier.posterior.classes
    merits = classifier.posterior.on_grid(up.pixels, across.pixels).reshape(-1, len(classes))
    if costs is not None:
        merits = -expected_costs(merits, classes, costs)
    options = classes if costs is None else list(costs)
    # Actions take the colours after the classes', so that no dot seems to belong to a region.
    tones = style.colours(len(classes) + len(costs or ()))

    ax = style.axes(ax, (6.4, 4.6))
    own = tones[-len(options) :]
    won = _draw_regions(ax, across, up, merits.reshape(_PIXELS, _PIXELS, -1), own)
    entries: list[Any] = [(Patch(color=own[at], alpha=0.5), options[at]) for at in won]
    if sample is not None:
        truth = Levels("", classes).encode(sample.target.column(sample.target.names[0]))
        for at in np.unique(truth[truth >= 0]):
            rows = truth == at
            marks = style.dots(ax, across.places[rows], up.places[rows], tones[at], len(truth))
            if costs is not None or at not in won:
                entries.append((marks, classes[at]))
    if len(entries) <= _MOST_NAMED:
        style.legend(ax, entries, markerscale=1.6, loc="upper left", bbox_to_anchor=(1, 1))
    across.name_ticks(ax.xaxis)
    up.name_ticks(ax.yaxis)
    ax.set(xlim=across.ends, ylim=up.ends)
    title = "Likeliest class" if costs is None else "Cheapest action"
    title += " from these two columns alone" * (len(classifier.posterior.terms) > 2)
    return style.finish(ax, title, label(names[0], 60), label(names[1], 40))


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


def telling_columns(model: Classifier) -> list[str]:
    """The columns in use, those that say most of the class first."""
    nats = model.posterior.information()
    return sorted(nats, key=lambda name: -nats[name])


def plane_columns(model: Classifier) -> list[str]:
    """The columns that can be a side of the decision regions, the most telling first."""
    valued = {name for name, aspect in model.posterior.terms if aspect == "value"}
    kinds = model.conditionals.kinds
    return [name for name in telling_columns(model) if name in valued and kinds[name] != "text"]


class _Side(NamedTuple):
    """One column as a side of the plane."""

    ends: tuple[float, float]
    pixels: tuple[str, Column]
    """The column's name, and its value at each pixel."""
    places: Floats
    """Of the sample's rows."""
    levels: Sequence[Any]
    is_date: bool

    @classmethod
    def of(cls, model: Classifier, name: str, sample: ShownRows | None) -> "_Side":
        found = model.posterior.marginal(name, np.arange(len(model.posterior.classes)))
        middles, kind = (np.arange(_PIXELS) + 0.5) / _PIXELS, model.conditionals.kinds[name]
        held, places = model.summary.schema.type_of[name], np.empty(0)
        if isinstance(found, Bars) and (kind == "categorical" or held not in NUMERIC):
            common = np.sort(np.argsort(-found.heights.sum(axis=1))[:_MOST_LEVELS])
            levels = [found.values[at] for at in common]
            values = as_column([levels[at] for at in (middles * len(levels)).astype(int)], name)
            if sample is not None:
                codes = Levels(name, found.values).encode(sample.table.column(name))
                places = np.where(np.isin(codes, common), np.searchsorted(common, codes), np.nan)
                places += np.random.default_rng(list(map(ord, name))).uniform(-0.3, 0.3, len(codes))
            return cls((-0.5, len(levels) - 0.5), (name, values), places, levels, False)
        if sample is not None:
            places = sample.table.numbers((name,))[:, 0]
        known = places[np.isfinite(places)]
        low, high = found.span if len(set(known)) < 2 else (min(known), max(known))
        margin = (high - low) / 20 or 1
        low, high = low - margin, high + margin
        values = low + middles * (high - low)
        values = values.round().clip(min=0) if kind == "poisson" else values
        return cls((low, high), (name, values), places, (), held == "date")

    def name_ticks(self, axis: Axis) -> None:
        if self.is_date:
            style.date_ticks(axis)
        elif self.levels:
            crowded = axis is axis.axes.xaxis and sum(len(str(one)) for one in self.levels) > 40
            slanted = {"rotation": 30, "ha": "right"} if crowded else {}
            style.name_ticks(axis, self.levels, 20, **slanted)


def _drawn_classes(model: Classifier, wanted: Sequence[Any] | None) -> Integers:
    classes = model.posterior.classes
    if wanted is None:
        sizes = model.summary.statistics.classes.over(classes)
        return np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    names = list(map(spelled, classes))
    return np.array([names.index(chosen("class", spelled(one), names)) for one in as_names(wanted)])


def _draw_bars(ax: Axes, bars: Bars, tones: Sequence[str]) -> None:
    thickness = 0.78 / len(tones)
    for at, (heights, tone) in enumerate(zip(bars.heights.T, tones, strict=True)):
        rows = np.arange(len(heights)) + (at - (len(tones) - 1) / 2) * thickness
        ax.barh(rows, heights, thickness * 0.92, color=tone)
    style.name_rows(ax, bars.values)
    ax.margins(x=0.2)
    ax.set_xlim(0, min(1, ax.get_xlim()[1]))
    _percent_ticks(ax.xaxis)


def _draw_curves(ax: Axes, curves: Curves, tones: Sequence[str]) -> None:
    for heights, tone in zip(curves.heights.T, tones, strict=True):
        stepped = len(heights) < len(curves.values)
        x = curves.values.repeat(2)[1:-1] if stepped else curves.values
        y = heights.repeat(2) if stepped else heights
        ax.fill_between(x, y, color=tone, alpha=0.16, linewidth=0)
        ax.plot(x, y, color=tone, linewidth=1.6)
    ax.margins(x=0, y=0.15)
    ax.set_ylim(bottom=0)
    if curves.unit == "density":
        ax.set_yticks([])
    else:
        _percent_ticks(ax.yaxis)


def _percent_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{share * 100:.3g}%")


def _draw_regions(
    ax: Axes, across: _Side, up: _Side, merits: Floats, tones: Sequence[str]
) -> list[int]:
    """Paint each pixel's best option, from (up, across, options). Returns those that won any."""
    best = merits.argmax(axis=2)
    lead = np.ptp(np.sort(merits, axis=2)[:, :, -2:], axis=2)
    image = to_rgba_array(tones)[best]
    image[:, :, 3] = 0.1 + 0.22 * lead / (lead.max() or 1)
    placed: dict[str, Any] = {"origin": "lower", "extent": (*across.ends, *up.ends)}
    ax.imshow(image, **placed, aspect="auto", interpolation="nearest")
    won = np.unique(best).tolist()
    for at in won if 1 < len(won) <= _MOST_NAMED else ():
        margin = merits[:, :, at] - np.delete(merits, at, axis=2).max(axis=2)
        ax.contour(margin, [0], **placed, colors="white", linewidths=1.5, zorder=0.5)
    return won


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
            yield f"{label(name, 20)} = {_cell(table, name)}", size


def _cell(table: Table, name: str) -> str:
    [cell] = cells_of(table.column(name))
    if cell is None or cell == "" or cell != cell:
        return "(blank)"
    return label(shown(cell).removesuffix(" 00:00:00"), 14)
