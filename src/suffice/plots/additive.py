"""An additive regression's curves and pairs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as PlotAxis
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from suffice.arrays import Floats, Integers
from suffice.errors import DataError
from suffice.models.additive import terms
from suffice.models.additive.axes import Axis
from suffice.models.additive.inputs import DAY, YEAR
from suffice.models.additive.model import Additive
from suffice.plots import style
from suffice.plots.inputs import model_of
from suffice.plots.lettering import label, literal

_MOST_LEVELS = 20
_SPARSE, _LONG = 0.005, 0.25  # A tail is cut if it has that share of the rows, and of the range.
_MONTHS = {"Jan": 0, "Mar": 59, "May": 120, "Jul": 181, "Sep": 243, "Nov": 304}
_SHADES = LinearSegmentedColormap.from_list("effect", [style.ORANGE, "white", style.BLUE])


def curve(model: Any, column: Any = None, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """What one column adds to the prediction, with its band: the most important by default."""
    additive = model_of(model, Additive)
    term = _chosen(additive, column, 1)
    axis = additive.posterior.reduced.pilot.basis.axes[term.axes[0]]
    found = terms.curve(additive.posterior, term.name, level)
    kept = _shown(additive, axis, found["mean"])
    mean, lower, upper = (found[key][kept] for key in ("mean", "lower", "upper"))
    change = f"change in {label(additive.summary.schema.target or 'y', 24)}"
    title = f"Effect of {label(term.name, 40)}, with {level * 100:g}% "
    if axis.knots is None:
        ax, rows = style.axes(ax, (6.4, style.height_for(len(kept)))), np.arange(len(kept))
        ax.axvline(0, color=style.GREY, linewidth=0.9)
        ax.hlines(rows, lower, upper, style.BLUE, linewidth=3, alpha=0.4, capstyle="round")
        ax.scatter(mean, rows, 26, style.BLUE, zorder=3)
        style.name_rows(ax, _names(found["value"], kept))
        return style.finish(ax, f"{title}intervals{_cut(axis, kept, len(found['mean']))}", change)
    ax = style.axes(ax)
    values = _places(ax.xaxis, axis, found["value"], kept)
    ax.axhline(0, color=style.GREY, linewidth=0.9)
    ax.fill_between(values, lower, upper, color=style.BLUE, alpha=0.18, linewidth=0)
    ax.plot(values, mean, color=style.BLUE, linewidth=2, marker="o" if len(values) <= 12 else "")
    across = label(term.name, 40) + _cut(axis, kept, len(found["mean"]))
    return style.finish(ax, f"{title}bands", across, change)


def pair(model: Any, first: Any = None, second: Any = None, *, ax: Axes | None = None) -> Axes:
    """What two columns add together, their curves included: the most important pair by default."""
    additive = model_of(model, Additive)
    term = _chosen(additive, first if second is None else (first, second), 2)
    across, down = (additive.posterior.reduced.pilot.basis.axes[at] for at in term.axes)
    xs, ys, effects = terms.surface(additive.posterior, term)
    if across.knots is None and (down.knots is not None or across.size > down.size):
        across, down, xs, ys, effects = down, across, ys, xs, effects.T  # Names read best in rows.
    columns = _shown(additive, across, effects.mean(axis=1))
    rows = _shown(additive, down, effects[columns].mean(axis=0))
    ax = style.axes(ax, (6.4, 4.4))
    places = _places(ax.xaxis, across, xs, columns), _places(ax.yaxis, down, ys, rows)
    shades = effects[np.ix_(columns, rows)].T
    mesh = ax.pcolormesh(*places, shades, cmap=_SHADES, norm=CenteredNorm(), rasterized=True)
    if down.knots is None:
        ax.invert_yaxis()
    change = f"change in {label(additive.summary.schema.target or 'y', 24)}"
    ax.figure.colorbar(mesh, ax=ax).set_label(change, fontsize=9.5, **literal([change]))
    names = (
        label(str(one.source), 36) + _cut(one, kept, len(values))
        for one, kept, values in ((across, columns, xs), (down, rows, ys))
    )
    return style.finish(ax, "Effect of the two together", *names)


def _chosen(model: Additive, name: Any, count: int) -> terms.NamedTerm:
    if name is None:
        names = terms.ranked(model.posterior, count)
        if not names:
            raise DataError(f"The model has no {'curve' if count == 1 else 'pair'} to draw.")
        name = names[0]
    return terms.term_named(model.posterior, name, count)


def _shown(model: Additive, axis: Axis, effects: Floats) -> Integers:
    """Of a category, its commonest levels in the order of their effect. Weekdays keep theirs."""
    if axis.source.cycle:
        return np.arange(len(effects))
    if axis.knots is not None:
        values, (low, high) = terms.grid_of(model.posterior, axis)[0], _bulk(axis)
        return np.flatnonzero((low <= values) & (values <= high))
    mass = np.delete(axis.mass, -2)[: len(effects)]
    common = np.argsort(-mass, kind="stable")[:_MOST_LEVELS]
    return common[np.argsort(-effects[common], kind="stable")]


def _bulk(axis: Axis) -> tuple[float, float]:
    """A number's range, less any long tail of a few rows, which would squeeze all the others."""
    assert axis.knots is not None
    knots, mass = axis.knots[1:-1], axis.mass[1:-2]
    shares = mass.cumsum() / (mass.sum() or 1)
    low, high = knots[shares.searchsorted([_SPARSE, 1 - _SPARSE]).clip(max=len(knots) - 1)]
    long = _LONG * (high - low) or np.inf
    return (low if low - knots[0] > long else knots[0]), (
        high if knots[-1] - high > long else knots[-1]
    )


def _cut(axis: Axis, kept: Integers, count: int) -> str:
    if axis.knots is not None:
        return " (rare extremes left out)" * (len(kept) < count)
    named = int(np.sum(kept < len(axis.levels)))
    return f" ({named} commonest of {len(axis.levels):,})" * (len(axis.levels) > named)


def _names(levels: Any, kept: Integers) -> list[str]:
    return ["(blank)" if levels[at] is None else levels[at] for at in kept]


def _places(ticks: PlotAxis, axis: Axis, values: Any, kept: Integers) -> Floats:
    """Where the values stand along a plot's axis, whose ticks this sets."""
    if axis.knots is None:
        slanted = {"rotation": 35, "ha": "right"} if ticks.axis_name == "x" else {}  # type: ignore[attr-defined]
        style.name_ticks(ticks, _names(values, kept), 20, **slanted)
        return np.arange(len(kept), dtype=np.float64)
    if values.dtype.kind == "M":
        style.date_ticks(ticks)
        return values[kept].astype(np.int64) / 86_400e6
    values = values[kept]
    if axis.source.cycle == YEAR:
        ticks.set_ticks(list(_MONTHS.values()), list(_MONTHS))
    elif axis.source.cycle == DAY:
        hours = [hour for hour in range(0, 25, 3) if values[0] <= hour <= values[-1]]
        ticks.set_ticks(hours, [f"{hour}:00" for hour in hours])
    elif len(values) <= 12:
        ticks.set_ticks(values)
    return values
