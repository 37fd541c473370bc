"""Gaussian columns: each class's Student-t predictive under a normal-inverse-gamma prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.kernel import kernel
from suffice.conjugate.normal import NormalPrior, Student
from suffice.conjugate.student import log_density, log_height
from suffice.data.table import Names, Table, row_major
from suffice.models.naive_bayes.likelihoods import ColumnNode, EvidenceTerm, LeaveOneOut, Likelihood
from suffice.models.naive_bayes.marginals import Curves, gaussian_information

_TILE = 256
_ROOT_HALF = 0x3FE6A09E667F3BCD  # The bit pattern of √½.


@dataclass(frozen=True, eq=False)
class GaussianLikelihood(Likelihood):
    columns: Names
    moments: Floats
    """(3, classes, columns): weight, mean and scatter."""
    prior: NormalPrior

    @cached_property
    def terms(self) -> tuple[EvidenceTerm, ...]:
        return tuple((name, "value") for name in self.columns)

    @cached_property
    def predictive(self) -> Student:
        return self.prior.predictive(*self.moments)

    def total(self, table: Table, weights: Floats) -> Floats:
        numbers = row_major(table.numbers(self.columns))
        totals = np.zeros((self.moments.shape[1], len(numbers)))
        if _add_densities(numbers, self._shapes, weights, totals):
            table.blanks(numbers, self.columns)
        return totals.T

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        numbers = table.numbers(self.columns)
        blanks = table.blanks(numbers, self.columns)
        by_class = np.zeros((len(self.columns), self.moments.shape[1], len(table)))
        for at, scores in enumerate(by_class):
            shapes = np.ascontiguousarray(self._shapes[:, :, at : at + 1])
            _add_densities(row_major(numbers[:, at : at + 1]), shapes, np.ones(1), scores)
        if own is not None:
            without = self._without_own(numbers, own)
            without = without if blanks is None else np.where(blanks, 0, without)
            by_class[:, own.classes, np.arange(len(table))] = without.T
        return by_class.transpose(0, 2, 1)

    def marginal(self, name: str, classes: Integers) -> Curves:
        at = self.columns.index(name)
        centre, squared, dof = (part[classes, at] for part in self.predictive)
        values = np.unique(centre + np.linspace(-3.6, 3.6, 73)[:, None] * np.sqrt(squared))
        heights = np.exp(log_density(values[:, None] - centre, squared, dof))
        return Curves(values, heights, "density")

    def information(self, sizes: Floats) -> Floats:
        return gaussian_information(self.predictive.centre, self.predictive.squared_scale, sizes)

    def nodes(self) -> Iterator[ColumnNode]:
        """A Student-t becomes the Gaussian of the same centre and scale."""
        parameters = np.array([self.predictive.centre, np.sqrt(self.predictive.squared_scale)]).T
        return (ColumnNode(name, (), parameters[at]) for at, name in enumerate(self.columns))

    def _without_own(self, numbers: Floats, own: LeaveOneOut) -> Floats:
        """Leave-one-out log densities in each row's class, by reversing Welford's (1962) update."""
        weight, mean, scatter = self.moments[:, own.classes]
        taken = own.weights[:, None]
        left, gap = (weight - taken).clip(min=0), np.nan_to_num(numbers - mean)
        ratio = np.divide(taken, left, out=np.zeros_like(left), where=left > 1e-9)
        scatter = (scatter - weight * ratio * gap**2).clip(min=0)
        centre, squared_scale, dof = self.prior.predictive(left, mean - gap * ratio, scatter)
        return log_density(numbers - centre, squared_scale, dof)

    @cached_property
    def _shapes(self) -> Floats:
        """(4, classes, columns), for the log density height - power·log(1 + steepness·gap²)."""
        centre, squared_scale, dof = self.predictive
        height = log_height(dof) - np.log(squared_scale) / 2
        return np.ascontiguousarray([centre, 1 / (dof * squared_scale), (dof + 1) / 2, height])


@kernel(python_cost=lambda numbers, _, __, totals: numbers.size * (2 + 4 * len(totals)))
def _add_densities(numbers: Floats, shapes: Floats, weights: Floats, totals: Floats) -> bool:
    """Add to (classes, rows) totals, rows innermost. Returns whether any cell is infinite."""
    rows, columns = numbers.shape
    cells, infinite = np.empty(_TILE), False
    for start in range(0, rows, _TILE):
        size = min(_TILE, rows - start)
        for column in range(columns):
            largest = 0
            for row in range(size):
                cells[row] = numbers[start + row, column]
            for row in range(size):  # As integers, because that maximum vectorises.
                magnitude = 0.0 if np.isnan(cells[row]) else abs(cells[row] - shapes[0, 0, column])
                largest = max(largest, int(np.float64(magnitude).view(np.int64)))
            reach = np.int64(largest).view(np.float64)
            infinite |= reach == np.inf
            for group in range(len(totals)):
                centre, steepness = shapes[0, group, column], shapes[1, group, column]
                power = shapes[2, group, column] * weights[column]
                height = shapes[3, group, column] * weights[column]
                sums = totals[group, start : start + size]
                if steepness * (reach + abs(centre - shapes[0, 0, column])) ** 2 < 4e-3:
                    for row in range(size):
                        fall = _log1p_small(steepness * (cells[row] - centre) ** 2)
                        sums[row] += 0.0 if np.isnan(cells[row]) else height - power * fall
                else:
                    for row in range(size):
                        fall = _log1p(steepness * (cells[row] - centre) ** 2)
                        sums[row] += 0.0 if np.isnan(cells[row]) else height - power * fall
    return infinite


@kernel
def _log1p_small(u: float) -> float:
    """The Taylor series, with an error below 1e-15 for u < 4e-3."""
    return u * (1 - u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u * (1 / 5)))))


@kernel
def _log1p(u: float) -> float:
    """Unlike the library's logarithm this one vectorises: e·log 2 + 2·atanh((m - 1) / (m + 1))."""
    pattern = np.float64(1 + u).view(np.int64)
    exponent = (pattern - _ROOT_HALF) >> 52
    mantissa = np.int64(pattern - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1 if exponent else u) / (mantissa + 1)
    s = ratio * ratio
    tail = 2 / 9 + s * (2 / 11 + s * (2 / 13 + s * (2 / 15 + s * (2 / 17))))
    series = 2 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * tail)))
    return np.int32(exponent) * 0.6931471805599453 + ratio * series
