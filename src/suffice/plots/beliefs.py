"""What a regression believes of its coefficients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suffice.arrays import Floats, Integers
from suffice.conjugate.student import StudentMixture
from suffice.errors import DataError
from suffice.graph.dag import as_names
from suffice.models.regression.model import Regression
from suffice.models.regression.posterior import RegressionPosterior
from suffice.models.regression.settings import INTERCEPT
from suffice.plots import style
from suffice.plots.inputs import chosen, model_of
from suffice.plots.lettering import label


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
        drawn = by_influence(posterior)[: max(most, 1)]
    else:
        drawn = np.array([names.index(chosen("term", one, names)) for one in as_names(terms)], int)
    units = np.ones(len(names))
    if standardized:
        numbers = slice(len(posterior.design.terms.linear.labels))
        units[numbers] = spreads(posterior)[numbers]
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


def spreads(posterior: RegressionPosterior) -> Floats:
    """The standard deviation of each term in the training rows."""
    moments = posterior.design.moments
    return np.sqrt(moments.scatter[:-1] / moments.weight)


def by_influence(posterior: RegressionPosterior) -> Integers:
    """The terms' positions, those that move predictions most first."""
    return np.argsort(-np.abs(posterior.slopes) * spreads(posterior), kind="stable")


def stated_first(model: Regression) -> list[int]:
    """Like `by_influence`, but the terms with a stated prior lead."""
    stated = model.settings.stated(model.posterior.design.terms.labels)
    led = set(stated.columns.tolist()) if stated else set()
    return sorted(by_influence(model.posterior).tolist(), key=lambda at: at not in led) or [0]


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
