"""Student-t distributions, and the mixtures of them that predictions are."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.quadrature import log_sum
from suffice.errors import DataError

GAUSSIAN = 1e30
"""Degrees of freedom at which a Student-t is a Gaussian to the last digit."""


def log_height(dof: Floats | float) -> Floats:
    """The log density at the centre of a Student-t with scale 1."""
    capped = np.minimum(dof, GAUSSIAN)
    if capped.min() > 100:  # The series is exact to rounding here, and twenty times quicker.
        step = 1 / capped
        return step * (step**2 * (1 / 24 - step**2 / 20) - 1 / 4) - np.log(2 * np.pi) / 2
    from scipy.special import betaln

    return -betaln(capped / 2, 0.5) - np.log(capped) / 2


def log_density(deviation: Floats, squared_scale: Floats, dof: Floats | float) -> Floats:
    """Infinite degrees of freedom give the Gaussian."""
    capped = np.minimum(dof, GAUSSIAN)
    fall = (capped + 1) * np.log1p(np.square(deviation) / squared_scale / capped)
    return log_height(dof) - (np.log(squared_scale) + fall) / 2


def variance_factor(dof: float) -> float:
    """Variance over squared scale.

    At two degrees of freedom or fewer the variance is infinite, and that of the Gaussian with the
    same 95% interval stands in for it.
    """
    if dof > 2:
        return 1 / (1 - 2 / dof)
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(dof, 0.975) / ndtri(0.975)) ** 2


def checked_level(level: float) -> float:
    if not 0 < level < 1:
        raise DataError(f"The level must be between 0 and 1, such as 0.9, not {level}.")
    return level


@dataclass(frozen=True, eq=False)
class StudentMixture:
    """For each row, a mixture of Student-t distributions. Arrays are (rows, components)."""

    weights: Floats
    """May be (components,) where all rows share them."""
    centres: Floats
    squared_scales: Floats
    dof: float

    @classmethod
    def with_moments(cls, mean: Floats, variance: Floats, dof: float) -> Self:
        scales = variance / variance_factor(dof)
        return cls(np.ones(1), mean[:, None], scales[:, None], dof)

    def mean(self) -> Floats:
        return np.vecdot(self.centres, self.weights)

    def sd(self) -> Floats:
        between = np.square(self.centres - self.mean()[:, None])
        within = self.squared_scales * variance_factor(self.dof)
        return np.sqrt(np.vecdot(within + between, self.weights))

    def matched(self, dof: float) -> Self:
        """Moment matching: one Student-t for each row, with the same mean and variance."""
        return self.with_moments(self.mean(), np.square(self.sd()), dof)

    def log_density(self, values: Floats) -> Floats:
        each = log_density(values[:, None] - self.centres, self.squared_scales, self.dof)
        with np.errstate(divide="ignore"):
            return log_sum(each + np.log(self.weights))

    def below(self, values: Floats) -> Floats:
        """The probability of falling under each row's value."""
        from scipy.special import ndtr, stdtr

        scales = np.sqrt(self.squared_scales).clip(min=1e-150)
        standard = (values[:, None] - self.centres) / scales
        each = ndtr(standard) if math.isinf(self.dof) else stdtr(self.dof, standard)
        return np.vecdot(each, self.weights)

    def interval(self, level: float) -> Floats:
        """(rows, 2): the central interval."""
        tail = (1 - checked_level(level)) / 2
        return np.column_stack([self.quantile(tail), self.quantile(1 - tail)])

    def quantile(self, probability: float) -> Floats:
        from scipy.special import stdtrit

        scales = np.sqrt(self.squared_scales)
        each = self.centres + stdtrit(self.dof, probability) * scales
        if each.shape[1] == 1:
            return each[:, 0]
        # Newton's method, kept between the components' own quantiles, on the rows not yet settled.
        weights = np.broadcast_to(self.weights, each.shape)
        values, low, high = np.vecdot(each, weights), each.min(axis=1), each.max(axis=1)
        tolerance = 1e-4 * scales[np.arange(len(each)), weights.argmax(axis=1)]
        rows = np.flatnonzero(high - low > 1e-4 * tolerance)
        for _ in range(60):
            if not len(rows):
                break
            value, squares = values[rows], self.squared_scales[rows]
            part = StudentMixture(weights[rows], self.centres[rows], squares, self.dof)
            excess = part.below(value) - probability
            low[rows] = np.where(excess < 0, value, low[rows])
            high[rows] = np.where(excess < 0, high[rows], value)
            stepped = value - excess / np.exp(part.log_density(value)).clip(min=1e-200)
            inside = (low[rows] <= stepped) & (stepped <= high[rows])
            values[rows] = np.where(inside, stepped, (low[rows] + high[rows]) / 2)
            rows = rows[np.abs(values[rows] - value) > tolerance[rows]]
        return values
