"""An additive regression's statistics on one basis, and what they predict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.variance_components import SparsePosterior, maximise_evidence
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.models.additive.basis import Located, Tables
from suffice.models.additive.inputs import Examples, Inputs, inputs_of
from suffice.models.additive.pilot import Pilot
from suffice.models.additive.predictive import Predictive

_PIECE_ROWS = 16_384
_PRECISION = 2e-5  # Of a mean, since features are in single precision.


class TargetRange(NamedTuple):
    low: float
    high: float
    is_whole: bool

    @classmethod
    def of(cls, target: Floats) -> TargetRange:
        return cls(
            float(target.min()), float(target.max()), bool((target == np.rint(target)).all())
        )

    def rounded(self) -> TargetRange:
        """Outwards, so that it is nobody's value."""
        step = 10 ** np.floor(np.log10((self.high - self.low) or abs(self.high) or 1.0))
        low, high = np.floor(self.low / step) * step, np.ceil(self.high / step) * step
        return TargetRange(float(low), float(high), self.is_whole)

    def joined(self, other: TargetRange) -> TargetRange:
        return TargetRange(
            min(self.low, other.low), max(self.high, other.high), self.is_whole and other.is_whole
        )

    @property
    def floor(self) -> float:
        return 0.0 if self.low >= 0 else -np.inf


@dataclass(frozen=True, eq=False)
class Reduced:
    """Rows that have been reduced to their cross-products on a pilot's basis."""

    pilot: Pilot
    moments: Floats
    """[Z z]ᵀ W [Z z] of the features and the working response, under the rows' own weights."""
    weight: float
    rows: float
    """How many rows that weight is worth."""
    extent: TargetRange
    chosen_from: float
    """The weight of the rows that the pilot's sample stood for."""
    strangers: float = 0.0
    """The weight of rows since then that lay beyond its knots or levels."""
    sample: Examples | None = None
    """Some of the real rows. It stays in memory."""

    def scaled(self, factor: float) -> Reduced:
        names = ("moments", "weight", "rows", "chosen_from", "strangers")
        return replace(self, **{name: factor * getattr(self, name) for name in names})


@dataclass(frozen=True, eq=False)
class AdditivePosterior:
    reduced: Reduced
    schema: Schema

    @cached_property
    def fit(self) -> SparsePosterior:
        reduced, pilot = self.reduced, self.reduced.pilot
        rows = max(reduced.rows, 1.0)
        moments = reduced.moments * (rows / reduced.weight)
        start = (pilot.variances, pilot.noise_variance)
        return maximise_evidence(moments, rows, pilot.basis.components, *start, updates=2)

    @cached_property
    def tables(self) -> Tables:
        return self.reduced.pilot.basis.tables(self.fit.mean)

    def response(self, index: Floats) -> Floats:
        """The target's mean, which stays within two ranges of the targets seen."""
        low, high, _ = extent = self.reduced.extent
        reach = 2 * (high - low)
        return self.reduced.pilot.response(index).clip(max(low - reach, extent.floor), high + reach)

    def located(self, table: Table) -> tuple[Inputs, Located]:
        inputs = inputs_of(table, self.schema)
        return inputs, self.reduced.pilot.basis.locate(inputs, len(table))

    def mean(self, table: Table) -> Floats:
        return table.in_pieces(
            lambda rows, _: self.response(self.tables.at(self.located(rows)[1])), 1, _PIECE_ROWS
        )

    def mean_and_sd(self, table: Table) -> Floats:
        return self.each_piece(table, lambda one, _: np.column_stack([one.mean(), one.sd()]))

    def each_piece(self, table: Table, answer: Callable[[Predictive, slice], Floats]) -> Floats:
        """Join the answers drawn from each run of rows' predictive distribution."""
        return table.in_pieces(
            lambda rows, at: answer(self.predictive(*self.located(rows)), at), 1, _PIECE_ROWS
        )

    def predictive(self, inputs: Inputs, rows: Located, of_noise_alone: bool = False) -> Predictive:
        pilot, extent, index = self.reduced.pilot, self.reduced.extent, self.tables.at(rows)
        variance = self._noise_factor * np.square(
            pilot.noise.scales(self._scale_tables.at(rows), index)
        )
        if not of_noise_alone:
            variance += np.square(pilot.link(index)[1]) * self._index_variance(inputs, rows)
        # A handful of rows can agree by chance.
        widths = pilot.unit * np.sqrt(variance + np.exp(-self.reduced.rows) + 1e-24)
        widths += _PRECISION * min(pilot.unit, extent.high - extent.low)
        is_count = extent.is_whole and extent.low >= 0
        return Predictive(
            self.response(index),
            widths,
            index,
            pilot.noise,
            extent.floor,
            is_count,
            self.reduced.rows,
        )

    def _index_variance(self, inputs: Inputs, rows: Located) -> Floats:
        fit, basis = self.fit, self.reduced.pilot.basis
        if self.reduced.rows < 100 * len(fit.active):
            variance = fit.noise * fit.leverage(basis.design(rows, fit.active))
        else:  # It is then under a hundredth of the noise, except at rare nodes.
            variance = fit.noise * self._rarity.at(rows)
        for at, distance in basis.strayed(inputs, rows):
            if distance.any():
                variance += basis.axes[at].extra_variance(distance, self._effects(at), fit.noise)
        return variance

    def _effects(self, at: int) -> Floats:
        axes, parts = self.reduced.pilot.basis.axes, [self.tables.curves[at]]
        for (a, b), surface in self.tables.surfaces.items():
            if at in (a, b):
                parts.append((surface if at == a else surface.T) * np.sqrt(axes[a + b - at].mass))
        return np.column_stack(parts)

    @cached_property
    def _rarity(self) -> Tables:
        masses = (axis.mass for axis in self.reduced.pilot.basis.axes)
        return Tables(0.0, [(mass > 0) / (self.reduced.rows * mass + 1) for mass in masses], {})

    @cached_property
    def _scale_tables(self) -> Tables:
        return self.reduced.pilot.basis.tables(self.reduced.pilot.noise.coefficients)

    @cached_property
    def _noise_factor(self) -> float:
        """All rows may fit better than the sample did. Only half of such a gain is trusted."""
        ratio = self.fit.noise / self.reduced.pilot.noise_variance
        return max(ratio, ratio**0.5)
