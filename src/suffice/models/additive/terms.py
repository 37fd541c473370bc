"""An additive regression's terms as people read them: in the target's units, and by name."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import checked_level
from suffice.data.levels import Categories
from suffice.data.names import match_names
from suffice.data.table import Table
from suffice.errors import DataError, listed, unknown
from suffice.models.additive.axes import Axis
from suffice.models.additive.basis import Located, Tables
from suffice.models.additive.inputs import DAY, DAYS_A_YEAR, YEAR
from suffice.models.additive.posterior import AdditivePosterior
from suffice.models.quantities import BASELINE, heading_of

OTHER_PAIRS = "other pairs"

_POINTS, _TIMES = 100, " × "
_CYCLE_UNITS = {DAY: 24.0, YEAR: DAYS_A_YEAR}


class NamedTerm(NamedTuple):
    name: str
    kind: str
    axes: tuple[int, ...]
    tables: Tables
    """Of this term alone."""


def terms_of(posterior: AdditivePosterior) -> Iterator[NamedTerm]:
    basis = posterior.reduced.pilot.basis
    curves, surfaces = posterior.tables.curves, posterior.tables.surfaces
    for at, axis in enumerate(basis.axes):
        alone = [
            curve if other == at else np.zeros_like(curve)
            for other, curve in enumerate(curves[: at + 1])
        ]
        kind = "cycle" if axis.source.cycle else "categorical" if axis.knots is None else "linear"
        kind = "smooth" if kind == "linear" and "smooth" in dict(axis.spectra) else kind
        yield NamedTerm(heading_of(str(axis.source)), kind, (at,), Tables(0.0, alone, {}))
    are_stated = "weak" not in basis.components.kinds
    for pair in (pair for pair in basis.pairs if pair in surfaces or are_stated):
        surface = surfaces.get(pair, np.zeros([basis.axes[at].size for at in pair]))
        name = _TIMES.join(str(basis.axes[at].source) for at in pair)
        yield NamedTerm(name, "pair", pair, Tables(0.0, [], {pair: surface}))
    if rest := {pair: surface for pair, surface in surfaces.items() if pair not in basis.pairs}:
        yield NamedTerm(OTHER_PAIRS, "pairs", (), Tables(0.0, [], rest))


def explanation(posterior: AdditivePosterior, table: Table) -> dict[str, Floats]:
    """The baseline and each term's contribution, which add up to the prediction.

    Terms add up to the index, so under a link each is stretched by the link's secant.
    """
    rows, start = posterior.located(table)[1], posterior.tables.baseline
    parts = {term.name: term.tables.at(rows) for term in terms_of(posterior)}
    total = sum(parts.values(), np.zeros(len(table)))
    total[np.abs(total) < 1e-9] = 1e-9
    baseline = posterior.response(np.full(len(table), start))
    secant = (posterior.response(start + total) - baseline) / total
    return {BASELINE: baseline} | {name: secant * part for name, part in parts.items()}


def summary(posterior: AdditivePosterior) -> dict[str, list[Any]]:
    """Each term's kind, the sd of its contribution over the rows, and its degrees of freedom."""
    pilot, found = posterior.reduced.pilot, []
    basis, determined = pilot.basis, posterior.fit.determined
    inputs = pilot.copula.draw(basis.axes, 2000, np.random.default_rng(0))
    rows = basis.locate(inputs, 2000)
    index = posterior.tables.at(rows)
    by_axis = np.split(determined, basis.offsets)[1:]
    owners = list(map(tuple, basis.sides.owners[basis.products].tolist()))
    for term in terms_of(posterior):
        part = term.tables.at(rows)
        effect = posterior.response(index) - posterior.response(index - part)
        own = [pair in term.tables.surfaces for pair in owners]
        dof = by_axis[term.axes[0]].sum() if len(term.axes) == 1 else by_axis[-1][own].sum()
        found.append((term.name, term.kind, float(effect.std()), round(float(dof), 1)))
    found.sort(key=lambda row: -row[2])
    headings = ("term", "kind", "importance", "degrees of freedom")
    return {heading: [row[at] for row in found] for at, heading in enumerate(headings)}


def ranked(posterior: AdditivePosterior, count: int) -> list[str]:
    """The names of the terms on `count` axes, the most important first."""
    names = {term.name for term in terms_of(posterior) if len(term.axes) == count}
    return [name for name in summary(posterior)["term"] if name in names]


def term_named(posterior: AdditivePosterior, name: Any, count: int) -> NamedTerm:
    """Among the terms on `count` axes. A pair may go by its two columns, in either order."""
    terms = {term.name: term for term in terms_of(posterior) if len(term.axes) == count}
    parts = name if isinstance(name, tuple) else (name,)
    parts = tuple(f"x{part}" if isinstance(part, int) else str(part) for part in parts)
    spellings = [_TIMES.join(parts), _TIMES.join(parts[::-1])]
    for found in match_names(spellings, terms).values():
        return terms[found]
    if count == 2:
        known = f"Its pairs are {listed(list(terms))}" if terms else "It has no pairs"
        raise DataError(
            f"The model has no pair {spellings[0]!r}. {known}. State one with interactions=."
        )
    raise unknown("curve", spellings[0], terms)


def grid_of(posterior: AdditivePosterior, axis: Axis) -> tuple[Any, Any]:
    """Values across the data: as the axis takes them, and as people read them."""
    if axis.knots is None:
        codes = np.arange(len(axis.levels) + bool(axis.mass[-1]))
        codes[len(axis.levels) :] = -1
        return Categories(codes, axis.levels), [*axis.levels, None][: len(codes)]
    knots, held = axis.knots[1:-1], posterior.schema.type_of[axis.source.column]
    few = len(knots) <= 12 and not (knots % 1).any() and np.diff(knots).max() == 1
    values = knots if few else np.union1d(knots, np.linspace(knots[0], knots[-1], _POINTS))
    if axis.source.cycle:
        return values, values * _CYCLE_UNITS[axis.source.cycle]
    return values, (values * 86_400e6).astype("M8[us]") if held == "date" else values


def effect_of(posterior: AdditivePosterior, part: Floats) -> Floats:
    """What adding this to the index does to the prediction at the baseline."""
    start = posterior.tables.baseline
    return posterior.response(start + part) - posterior.response(np.full(1, start))


def curve(posterior: AdditivePosterior, name: object, level: float) -> dict[str, Any]:
    """One column's contribution where all others contribute nothing, with a pointwise band."""
    [at] = term_named(posterior, name, 1).axes
    basis, fit = posterior.reduced.pilot.basis, posterior.fit
    axis, span = basis.axes[at], slice(*basis.offsets[at : at + 2])
    values, shown = grid_of(posterior, axis)
    functions = axis.interpolated(axis.functions, values)
    own = (span.start <= fit.active) & (fit.active < span.stop)
    active = fit.active[own] - span.start
    variance = fit.noise * np.square(fit.root[:, own] @ functions[:, active].T).sum(axis=0)
    prior = (fit.variances @ basis.components.spectra)[span]
    variance += np.square(functions) @ np.where(np.isin(np.arange(len(prior)), active), 0, prior)
    mean = functions @ fit.mean[span]
    reach = NormalDist().inv_cdf((1 + checked_level(level)) / 2) * np.sqrt(variance)
    bands = {"mean": mean, "lower": mean - reach, "upper": mean + reach}
    return {"value": shown} | {key: effect_of(posterior, part) for key, part in bands.items()}


def surface(posterior: AdditivePosterior, term: NamedTerm) -> tuple[Any, Any, Floats]:
    """A pair's two grids, and the (first, second) contribution of the pair and of both columns."""
    basis, (a, b) = posterior.reduced.pilot.basis, term.axes
    (first, first_shown), (second, second_shown) = (
        grid_of(posterior, basis.axes[at]) for at in (a, b)
    )
    one, two = basis.axes[a].located(first), basis.axes[b].located(second)
    rows = Located(
        *(
            np.array(np.meshgrid(x, y, indexing="ij")).reshape(2, -1)
            for x, y in zip(one, two, strict=True)
        )
    )
    curves = posterior.tables.curves
    part = Tables(0.0, [curves[a], curves[b]], {(0, 1): term.tables.surfaces[a, b]}).at(rows)
    return first_shown, second_shown, effect_of(posterior, part).reshape(len(one[0]), -1)
