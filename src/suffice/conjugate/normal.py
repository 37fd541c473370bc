"""The normal-inverse-gamma model (Murphy, 2007), for each cell of (groups, columns) arrays."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import GAUSSIAN
from suffice.statistics.column_moments import pooled

_VARIANCE_ROWS = 3.0  # How many rows the prior on each group's variance is worth.


class Student(NamedTuple):
    centre: Floats
    squared_scale: Floats
    dof: Floats


@dataclass(frozen=True, eq=False)
class NormalPrior:
    """An empirical Bayes prior for each column, from its pooled moments, so that units cancel."""

    mean: Floats
    variance: Floats
    mean_rows: Floats
    """How many rows the prior on each group's mean is worth."""
    correction: int | None = None
    """For plug-in estimates instead: what to take from the weight in the variance's divisor."""

    @classmethod
    def of(cls, moments: Floats, correction: int | None) -> Self:
        """From (weight, mean, scatter), of columns that are not constant."""
        weight, mean, scatter = pooled(moments)
        overall = scatter / weight
        spare = (moments[0] - 1).clip(min=0).sum(axis=0)
        # The small share of the overall variance keeps this positive when no group varies.
        within = (moments[2].sum(axis=0) + 0.1 * overall) / (spare + 1)
        return cls(mean, within, np.minimum(within / overall, 1), correction)

    def predictive(self, weight: Floats, mean: Floats, scatter: Floats) -> Student:
        if self.correction is not None:
            spare = weight - self.correction
            variance = np.where(weight > 1, scatter / spare.clip(min=1e-300), self.variance)
            variance = np.maximum(variance, 1e-9 * self.variance)
            centre = np.where(weight > 0, mean, self.mean)
            return Student(centre, variance, np.full_like(variance, GAUSSIAN))
        rows, dof = self.mean_rows + weight, _VARIANCE_ROWS + weight
        gap, share = mean - self.mean, weight / rows
        rss = _VARIANCE_ROWS * self.variance + scatter + self.mean_rows * share * gap**2
        return Student(self.mean + share * gap, rss / dof * (1 + 1 / rows), dof)
