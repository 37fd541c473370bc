"""The weight, mean and scatter of each column on its own, for each group of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import Categories
from suffice.data.table import row_major
from suffice.statistics.labels import Labels, relabelled, remainder, require_shape, union
from suffice.statistics.updates import combined, require_digits, settled


@dataclass(frozen=True, eq=False)
class ColumnMoments:
    """The diagonal of `Moments`, where each column skips its own blanks."""

    columns: Labels
    groups: Labels
    values: Floats
    """(4, groups, columns): weight, mean, scatter, and the peak scatter before any subtraction."""

    def __post_init__(self) -> None:
        require_shape(self.values, 4, len(self.groups), len(self.columns))

    @classmethod
    def of(
        cls, columns: Labels, numbers: Floats, groups: Categories, weights: Floats | None
    ) -> Self:
        """NaN is a blank. An infinite cell leaves a scatter that is not finite."""
        values = np.zeros((4, len(groups.levels), len(columns)))
        weights = np.ones(len(numbers)) if weights is None else weights
        _accumulate(row_major(numbers), groups.codes.astype(np.int32), weights, values)
        return cls(columns, groups.levels, values)

    def over(self, columns: Labels, groups: Labels) -> Floats:
        by_group = relabelled(self.values, self.groups, groups, axis=1)
        return relabelled(by_group, self.columns, columns, axis=2)

    def __add__(self, other: Self) -> Self:
        columns, groups = union(self.columns, other.columns), union(self.groups, other.groups)
        one, two = self.over(columns, groups), other.over(columns, groups)
        values = one + two
        values[1], between = combined(one[1], two[1], one[0], two[0], values[0])
        values[2] += np.square(between)
        return type(self)(columns, groups, values)

    def __sub__(self, other: Self) -> Self:
        columns, groups = union(self.columns, other.columns), union(self.groups, other.groups)
        whole, part = self.over(columns, groups), other.over(columns, groups)
        weight = remainder(whole[0], part[0])
        mean, between = combined(whole[1], part[1], whole[0], -part[0], weight)
        scatter, peak = whole[2] - part[2] - np.square(between), np.maximum(whole[3], whole[2])
        size = np.sqrt(peak + whole[0] * np.square(whole[1]))
        mean, varies, peak = settled(mean, scatter, peak, size, weight)
        values = np.stack([weight, mean, scatter * varies, peak]) * (weight > 0)
        require_digits(columns, *pooled(values), values[3].sum(axis=0))
        return type(self)(columns, groups, values)

    def scaled(self, factor: float) -> Self:
        factors = np.array([factor, 1, factor, factor])[:, None, None]
        return type(self)(self.columns, self.groups, self.values * factors)


def pooled(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Each column's weight, mean and scatter over all groups."""
    weights, means, scatters = values[:3]
    weight = weights.sum(axis=0)
    # Going by way of one group's mean leaves a constant column with exactly no scatter.
    origin = np.take_along_axis(means, weights.argmax(axis=0)[None], axis=0)[0]
    mean = origin + (weights * (means - origin)).sum(axis=0) / weight.clip(min=1e-300)
    return weight, mean, (scatters + weights * np.square(means - mean)).sum(axis=0)


@kernel(python_cost=lambda numbers, *_: 2 * numbers.size)
def _accumulate(numbers: Floats, groups: Integers, weights: Floats, values: Floats) -> None:
    """The shifted-data algorithm: one pass, about the first value of each group in each column."""
    rows, columns = numbers.shape
    weight, origin, squares, sums = values[0], values[1], values[2], values[3]
    found = np.zeros(len(weight), np.int64)
    for row in range(rows):
        group, amount = groups[row], weights[row]
        if found[group] < columns:
            for column in range(columns):
                if weight[group, column] == 0 and not np.isnan(numbers[row, column]):
                    origin[group, column] = numbers[row, column]
                    found[group] += 1
        cells, its_origin = numbers[row], origin[group]
        its_weight, its_sums, its_squares = weight[group], sums[group], squares[group]
        for column in range(columns):
            filled = not np.isnan(cells[column])
            deviation = cells[column] - its_origin[column] if filled else 0.0
            its_weight[column] += amount if filled else 0.0
            its_sums[column] += amount * deviation
            its_squares[column] += amount * deviation * deviation
    for group in range(len(weight)):
        for column in range(columns):
            if weight[group, column] > 0:
                shift = sums[group, column] / weight[group, column]
                origin[group, column] += shift
                squares[group, column] = abs(squares[group, column] - shift * sums[group, column])
            sums[group, column] = 0
