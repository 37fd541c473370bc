"""The distribution of a new observation at each row, given by its quantiles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import checked_level
from suffice.models.additive.noise import PROBITS, Noise

_NODES = np.linspace(-5, 5, 401)
_PLACES = np.arange(len(PROBITS)) * (1 - 1e-12)  # Just short, so that the last has a next.


@dataclass(frozen=True, eq=False)
class Predictive:
    """centre + width · u, cut off at `floor`. Between those kept, u is linear in the probit."""

    centres: Floats
    widths: Floats
    index: Floats
    noise: Noise
    floor: float
    is_count: bool
    rows: float
    """That the model learned from."""

    def mean(self) -> Floats:
        return self.centres

    def sd(self) -> Floats:
        """Before the cut at the floor."""
        density = np.exp(-np.square(_NODES) / 2)
        values = np.array([np.interp(_NODES, PROBITS, shape) for shape in self.noise.shapes])
        return self.widths * self._between(np.sqrt(np.square(values) @ density / density.sum()))

    def quantile(self, probability: float) -> Floats:
        probit = NormalDist().inv_cdf(checked_level(probability))
        at, share = divmod(np.interp(probit, PROBITS, _PLACES), 1)
        steps = (1 - share) * self._step(int(at)) + share * self._step(int(at) + 1)
        values = np.maximum(self.centres + self.widths * steps, self.floor)
        values[values < self.floor + 1e-9 * self.widths] = self.floor
        # A bound a hair over zero would shut out every zero.
        return np.where(values < 0.05, 0, values) if self.is_count else values

    def interval(self, level: float) -> Floats:
        """(rows, 2) with equal tails; but no row falls under the floor, so where the lower bound is
        at the floor, the upper tail takes its share: less of it, the fewer rows there were."""
        tail = (1 - checked_level(level)) / 2
        lower, upper = self.quantile(tail), self.quantile(1 - tail)
        if (at_floor := lower <= self.floor).any():
            upper = np.where(at_floor, self.quantile(1 - tail * (2 - 50 / (50 + self.rows))), upper)
        return np.column_stack([lower, upper])

    def below(self, values: Floats) -> Floats:
        """The probability of falling under each row's value. At the floor, which has a mass of its
        own, it is the part of that mass that is nearest to a half."""
        from scipy.special import ndtr

        shares = ndtr(self._probits(values)[0])
        return np.where(values <= self.floor, np.minimum(shares, 0.5), shares)

    def log_density(self, values: Floats) -> Floats:
        """For a count, and at the floor, the log of a probability."""
        from scipy.special import log_ndtr

        if self.is_count:
            low = np.where(values < 0.5, -np.inf, self._probits(values - 0.5)[0])
            high = self._probits(values + 0.5)[0]
            low, high = np.where(low > 0, [-high, -low], [low, high])  # The tail keeps its digits.
            logs = log_ndtr(high) + np.log(
                np.maximum(-np.expm1(log_ndtr(low) - log_ndtr(high)), 1e-300)
            )
        else:
            probits, slopes = self._probits(values)
            logs = -np.square(probits) / 2 - np.log(np.sqrt(2 * np.pi) * slopes * self.widths)
            logs = np.where(values == self.floor, log_ndtr(probits), logs)
        # No such target has been seen, which does not make one impossible.
        return np.where(values < self.floor, np.minimum(logs, -30.0), logs)

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """(rows, count)"""
        probits = random.standard_normal((len(self.centres), count))
        place = np.interp(probits, PROBITS, _PLACES)
        low, high = (
            np.take_along_axis(self._shapes, place.astype(int) + k, axis=1) for k in (0, 1)
        )
        steps = low + place % 1 * (high - low)
        values = np.maximum(self.centres[:, None] + self.widths[:, None] * steps, self.floor)
        return np.round(values) if self.is_count else values

    def _between(self, by_anchor: Floats) -> Floats:
        return np.interp(self.index, self.noise.anchors, by_anchor)

    @cached_property
    def _shapes(self) -> Floats:
        """(rows, PROBITS)"""
        return np.column_stack([self._step(at) for at in range(len(PROBITS))])

    def _step(self, at: int) -> Floats:
        """Each row's u at one of the probits. Within the share of zeros, one near zero is zero."""
        steps, level = self._between(self.noise.shapes[:, at]), NormalDist().cdf(PROBITS[at])
        if self.floor or self.noise.zeros.max() < level:
            return steps
        zero = -self.centres / self.widths
        is_zero = (self._between(self.noise.zeros) >= level) & (zero > steps - 1)
        return np.where(is_zero, np.minimum(steps, zero), steps)

    def _probits(self, values: Floats) -> tuple[Floats, Floats]:
        """Of the values, and the slope of u there."""
        standard, rows = (values - self.centres) / self.widths, np.arange(len(values))
        at = (self._shapes[:, 1:-1] <= standard[:, None]).sum(axis=1)
        low = self._shapes[rows, at]
        slopes = np.maximum(self._shapes[rows, at + 1] - low, 1e-12) / np.diff(PROBITS)[at]
        return PROBITS[at] + (standard - low) / slopes, slopes
