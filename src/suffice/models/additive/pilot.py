"""All that an additive regression fits on a bounded sample: its basis, link, weights and noise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.variance_components import NEGLIGIBLE, SparsePosterior, maximise_evidence
from suffice.data.levels import Categories
from suffice.data.profiles import Profile
from suffice.models.additive.axes import Axis
from suffice.models.additive.basis import Basis, Located, Tables
from suffice.models.additive.copula import Copula
from suffice.models.additive.inputs import DAY, DAYS_NEEDED, WEEK, YEAR, Examples, Input, is_filled
from suffice.models.additive.link import Link, Spread, best_link, linearised
from suffice.models.additive.noise import Noise
from suffice.models.additive.pairs import Sides, best_pairs, weak_products

SAMPLE_ROWS = 10_000
MOST_LEVELS = 2_500
"""With effects of their own, in all columns together."""

_MOST_KNOTS, _MOST_NODES = 64, 2_500
_MOST_BENT, _KNOTS_IF_BENT = 30, 20  # On a table too wide to give every number that many.
_MOST_PAIRED_AXES, _MOST_PRODUCTS = 40, 200
_WEEKS_FOR_A_CHANGING_CYCLE = 80
_MANY_ROWS = 200_000  # From here on, a product must be worth its time in every row.
_FIRST_VARIANCES = {"linear": 0.5, "smooth": 0.07, "rough": 0.015, "level": 0.3}


@dataclass(frozen=True, eq=False)
class Pilot:
    """The target is zero + unit · link(index) + noise, and the index is a sum of terms."""

    basis: Basis
    zero: float
    unit: float
    link: Link
    spread: Spread
    coefficients: Floats
    """The fit about which all rows are linearised, so that their statistics add."""
    variances: Floats
    noise_variance: float
    noise: Noise
    copula: Copula

    @cached_property
    def tables(self) -> Tables:
        return self.basis.tables(self.coefficients)

    def working(self, rows: Located, examples: Examples) -> tuple[Floats, Floats]:
        """The working response and weights of these rows."""
        index, target = self.tables.at(rows), (examples.target - self.zero) / self.unit
        response, weights = linearised(self.link, self.spread, target, index, index)
        return response, weights * examples.weights

    def response(self, index: Floats) -> Floats:
        return self.link(index)[0] * self.unit + self.zero


def fit_pilot(
    sample: Examples,
    total_rows: float,
    is_positive: bool,
    profile: Profile,
    kinds: Mapping[str, str],
    pairs: set[frozenset[str]] | None,
) -> Pilot:
    """Four rounds of reweighted least squares: plain, with the link, with pairs, and with more.

    The sample's weights count rows. It stands for `total_rows`, none negative if `is_positive`.
    """
    sample = sample.without_blank_inputs()
    mean = float(np.average(sample.target, weights=sample.weights))
    sd = float(np.sqrt(np.average(np.square(sample.target - mean), weights=sample.weights)))
    # A target that stays far from zero needs no link to keep it there.
    is_positive &= sd > 0.05 * mean
    zero, unit = (
        (0.0, mean) if is_positive else (mean, sd if sd > 1e-14 * abs(mean) else abs(mean) or 1.0)
    )
    basis = Basis(_axes(sample, profile if total_rows > SAMPLE_ROWS else Profile(), kinds))
    search = _Search(basis, sample, (sample.target - zero) / unit)
    search.solve(updates=2)
    search.find_leverage(choose_link=is_positive)
    search.reweigh(first=True)
    search.solve(updates=2)
    for updates in (1, 2):
        search.reweigh()
        search.add_pairs(pairs)
        search.solve(updates)
    search.find_leverage()
    noise, fit, basis = search.noise(), search.fit, search.basis
    copula = Copula.of(basis.axes, search.tables.curves, search.rows)
    coefficients, first = fit.mean, basis.offsets[-1]
    if total_rows > _MANY_ROWS:
        kept = np.append(np.ones(first, np.bool_), fit.worth[first:] > 2)
        basis, coefficients = basis.with_only(kept[first:]), coefficients[kept]
        noise = replace(noise, coefficients=noise.coefficients[kept])
    return Pilot(
        basis,
        zero,
        unit,
        search.link,
        search.spread,
        coefficients,
        fit.variances,
        fit.noise,
        noise,
        copula,
    )


def _axes(sample: Examples, profile: Profile, kinds: Mapping[str, str]) -> tuple[Axis, ...]:
    sizes = [
        np.count_nonzero(np.bincount(x.codes + 1))
        for x in sample.inputs.values()
        if isinstance(x, Categories)
    ]
    most_knots = int(
        np.clip(_MOST_NODES // max(1, len(sample.inputs) - len(sizes)) - 3, 2, _MOST_KNOTS)
    )
    bent = _most_bent(sample) if most_knots < _KNOTS_IF_BENT else []
    # Small categories keep all their levels, and large ones share what is left.
    shares = (MOST_LEVELS - np.cumsum([0, *sorted(sizes)])[:-1]) // np.arange(len(sizes), 0, -1)
    most_levels = int(shares.max(initial=2))
    totals = {n: one.values for n, one in profile.columns.items() if isinstance(one.values, dict)}
    columns = len({source.column for source in sample.inputs})
    least_knots, axes = max(6, len(sample) // (8 * max(1, columns))), []
    for source, x in sample.inputs.items():
        straight = kinds.get(source.column) == "linear"
        if source.cycle:
            dates = sample.inputs[Input(source.column)]
            if straight or np.nanmax(dates) - np.nanmin(dates) < DAYS_NEEDED[source.cycle]:
                continue
            # Monthly dates have no weekday to speak of, and twelve times of year.
            if np.diff(np.unique(dates[is_filled(x)])).min(initial=28) >= 28:
                if source.cycle != YEAR:
                    continue
                x = np.round(x * 12) / 12
        if isinstance(x, Categories):
            axes.append(Axis.of_levels(source, x, most_levels, totals.get(source.column, {})))
        else:
            is_date = not source.cycle and Input(source.column, DAY) in sample.inputs
            most = 2 if straight else _KNOTS_IF_BENT if source in bent else most_knots
            axes.append(Axis.of_numbers(source, x, least_knots, most, 1.0 if is_date else np.inf))
    # A cycle that never varies has nothing to add to its date, whose blanks it shares.
    return tuple(
        axis for axis in axes if not axis.source.cycle or dict(axis.spectra).keys() - {"linear"}
    )


def _most_bent(sample: Examples) -> list[Input]:
    """The numbers along whose eighths the target's mean strays most from a line."""
    target, bends = sample.target - sample.target.mean(), {}
    for source, x in sample.inputs.items():
        if not isinstance(x, Categories) and len(rows := np.flatnonzero(is_filled(x))) >= 16:
            eighths = np.array_split(rows[np.argsort(x[rows], kind="stable")], 8)
            places, means = (np.array([one[at].mean() for at in eighths]) for one in (x, target))
            places, means = places - places.mean(), means - means.mean()
            along_line = (places @ means) ** 2 / (places @ places or 1)
            bends[source] = len(rows) * (means @ means - along_line)
    return sorted(bends, key=bends.__getitem__, reverse=True)[:_MOST_BENT]


def _mimics_trend(trend: Axis, cycle: Axis) -> bool:
    """Over few weeks, a changing weekly cycle can fit any one day, and would then repeat it."""
    if trend.source != Input(cycle.source.column) or cycle.source.cycle != WEEK:
        return False
    assert trend.knots is not None
    return bool(trend.knots[-2] - trend.knots[1] < 7 * _WEEKS_FOR_A_CHANGING_CYCLE)


class _Search:
    """The state of the rounds."""

    fit: SparsePosterior
    tables: Tables
    spread: Spread

    def __init__(self, basis: Basis, sample: Examples, target: Floats) -> None:
        self.basis, self.target, self.counts, self.link = basis, target, sample.weights, Link()
        self.rows, self.is_zero = basis.locate(sample.inputs, len(sample)), sample.target == 0
        self.response, self.weights = target, sample.weights
        spread = float(target.var()) + 1e-12
        self.noise_variance = 0.3 * spread
        self.variances = np.array([_FIRST_VARIANCES[kind] for kind in basis.components.kinds])
        self.variances *= spread / max(1, len(basis.axes))
        self.leverage = np.zeros(len(sample))
        self.sides: Sides | None = None

    def solve(self, updates: int) -> None:
        moments = self.basis.cross_products(self.rows, self.response, self.weights)
        start = self.variances, self.noise_variance
        self.fit = maximise_evidence(
            moments, self.counts.sum(), self.basis.components, *start, updates
        )
        self.variances, self.noise_variance = self.fit.variances, self.fit.noise
        self.tables = self.basis.tables(self.fit.mean)
        self.index = self.tables.at(self.rows)
        self._leave_out()

    def find_leverage(self, choose_link: bool = False) -> None:
        design = self.basis.design(self.rows, self.fit.active)
        self.leverage = (self.weights * self.fit.leverage(design)).clip(0, 0.98)
        self._leave_out()
        if choose_link:
            self.link, self.response, self.index = best_link(
                self.target, self.counts, design, self.fit.root, self.leverage
            )
            self._leave_out()

    def reweigh(self, first: bool = False) -> None:
        residuals = self.target - self.link(self.left_out)[0]
        place = self._place()
        self.spread = Spread.of(place, residuals).tempered(place)
        self.response, weights = linearised(
            self.link, self.spread, self.target, place if first else self.index, place
        )
        self.weights = weights * self.counts
        if first:
            self.noise_variance = float(np.mean(np.square(residuals / self.spread(place)))) + 1e-12

    def add_pairs(self, stated: set[frozenset[str]] | None) -> None:
        if self.sides is None:
            self._choose_sides(stated)
        elif stated is None:
            worth = self.fit.worth[self.basis.offsets[-1] :]
            ranks = np.argsort(np.argsort(-worth))
            self.basis = self.basis.with_only((worth > NEGLIGIBLE) & (ranks < _MOST_PRODUCTS))
        assert self.sides is not None
        columns, known = [axis.source.column for axis in self.basis.axes], self.basis.pairs

        def allowed(a: int, b: int) -> bool:
            if (a, b) in known or _mimics_trend(self.basis.axes[a], self.basis.axes[b]):
                return False
            return stated is None or {columns[a], columns[b]} in stated

        if len(set(self.sides.owners.tolist())) > 1:
            residuals, noise = self.response - self.index, self.noise_variance
            for products, variance in best_pairs(
                self.sides, self.weights, residuals, noise, allowed, stated is not None
            ):
                self._add("pair", products, self.sides.shares[products].prod(axis=1), variance)

    def noise(self) -> Noise:
        mean, slope = self.link(self.left_out)
        variance = (
            self.noise_variance * slope**2 * self.leverage / self.weights / (1 - self.leverage)
        )
        choices = len(self.basis.pairs) + 0.6 * self.fit.fitted_variances
        index = np.round(self._place(), 3)
        return Noise.of(
            self.basis,
            self.rows,
            index,
            self.target - mean,
            self.is_zero,
            variance,
            self.leverage,
            self.counts,
            choices,
        )

    def _place(self) -> Floats:
        """Each row's index, for learning how the noise varies with it.

        The fitted index leans towards a row's own target if it has leverage. The left-out one leans
        away, which among many like rows gives the target away exactly. So each serves where safe.
        """
        own = (self.leverage - self.weights / self.weights.sum()).clip(min=0)
        return self.index - own**3 / (own**2 + 0.05**2) * (self.response - self.left_out)

    def _leave_out(self) -> None:
        self.left_out = (self.index - self.leverage * self.response) / (1 - self.leverage)

    def _choose_sides(self, stated: set[frozenset[str]] | None) -> None:
        axes, curves = list(self.basis.axes), self.tables.curves
        importance = np.array(
            [axis.variance(curve) for axis, curve in zip(axes, curves, strict=True)]
        )
        paired = np.argsort(-importance, kind="stable")[:_MOST_PAIRED_AXES].tolist()
        if stated is not None:
            paired = [
                at for at, one in enumerate(axes) if any(one.source.column in p for p in stated)
            ]
        shares = [np.zeros(0)]
        for at in sorted(paired):
            axes[at], own = axes[at].with_sides(curves[at])
            shares.append(own)
        self.basis = Basis(tuple(axes))
        self.sides = Sides(
            self.basis.sides.at(self.rows), self.basis.sides.owners, np.hstack(shares)
        )
        if stated is None and len(set(self.sides.owners.tolist())) > 1:
            variance = 0.05 * self.noise_variance * self.counts.sum() / self.weights.sum()
            self._add("weak", *weak_products(self.sides, importance), variance)

    def _add(self, kind: str, products: np.ndarray, shares: Floats, variance: float) -> None:
        self.basis = self.basis.with_component(kind, products, shares)
        self.variances = np.append(self.variances, variance)
