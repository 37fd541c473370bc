"""Weighted counts over labelled axes: of rows, and of many columns for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import Categories
from suffice.data.table import Sparse
from suffice.errors import TooLarge
from suffice.statistics.labels import Labels, relabelled, remainder, require_shape, union

MOST_CELLS = 1 << 28


@dataclass(frozen=True, eq=False)
class Counts:
    axes: tuple[Labels, ...]
    values: Floats
    """One axis for each of `axes`."""

    def __post_init__(self) -> None:
        require_shape(self.values, *map(len, self.axes))

    @classmethod
    def of(cls, columns: Sequence[Categories], weights: Floats | None = None) -> Counts:
        """The weight of each combination of levels, over the rows that have no blank."""
        shape = tuple(len(column.levels) + 1 for column in columns)
        require_room(shape)
        # A blank's code is -1, so after the shift blanks collect at 0, where they are cut off.
        cells, shift = columns[0].codes, 1
        for column, size in zip(columns[1:], shape[1:], strict=True):
            cells, shift = cells * size + column.codes, shift * size + 1
        counts = np.bincount(cells + shift, weights, math.prod(shape)).reshape(shape)
        values = counts[(slice(1, None),) * len(shape)].astype(np.float64)
        return cls(tuple(column.levels for column in columns), values)

    def over(self, *axes: Labels) -> Floats:
        """The values in the order of these labels, zero for labels never counted."""
        values = self.values
        for axis, (own, wanted) in enumerate(zip(self.axes, axes, strict=True)):
            values = relabelled(values, own, wanted, axis)
        return values

    def occupied(self) -> Counts:
        """Without the labels of the first axis that have no weight."""
        kept = np.asarray(self.values.any(axis=tuple(range(1, self.values.ndim))))
        if kept.all():
            return self
        labels = tuple(label for label, keep in zip(self.axes[0], kept, strict=True) if keep)
        return Counts((labels, *self.axes[1:]), self.values[kept])

    def pruned(self) -> Counts:
        """Without any label that has no weight."""
        axes = occupied_axes(self.axes, self.values)
        return Counts(axes, self.over(*axes))

    def __add__(self, other: Counts) -> Counts:
        axes = self._axes_with(other)
        return Counts(axes, self.over(*axes) + other.over(*axes))

    def __sub__(self, other: Counts) -> Counts:
        axes = self._axes_with(other)
        return Counts(axes, remainder(self.over(*axes), other.over(*axes)))

    def scaled(self, factor: float) -> Counts:
        return Counts(self.axes, self.values * factor)

    def _axes_with(self, other: Counts) -> tuple[Labels, ...]:
        axes = aligned_axes(self.axes, other.axes)
        require_room([len(axis) for axis in axes])
        return axes


def occupied_axes(axes: Sequence[Labels], weights: Floats) -> tuple[Labels, ...]:
    used = (np.unique(codes).tolist() for codes in np.nonzero(weights)) if axes else ()
    return tuple(tuple(axis[at] for at in own) for axis, own in zip(axes, used, strict=True))


def aligned_axes(one: Sequence[Labels], two: Sequence[Labels]) -> tuple[Labels, ...]:
    return tuple(union(*pair) for pair in zip(one, two, strict=True))


def require_room(shape: Sequence[int]) -> None:
    if math.prod(shape) > MOST_CELLS:
        raise TooLarge(
            f"A table of {' x '.join(f'{size:,}' for size in shape)} counts is past the limit of "
            f"{MOST_CELLS:,} cells. Leave out the column with the most levels, or group them."
        )


def totals_by_group(
    labels: Labels, matrix: Floats | Sparse, groups: Categories, weights: Floats | None
) -> Counts:
    """(columns, groups): the sum of each column of a finite matrix. No group may be blank."""
    rows, shape = matrix.shape[0], (len(labels), len(groups.levels))
    require_room(shape)
    weights = np.ones(rows) if weights is None else weights
    if isinstance(matrix, np.ndarray):
        from scipy.sparse import csc_array

        members = csc_array((weights, groups.codes, np.arange(rows + 1)), shape=(shape[1], rows))
        totals = (members @ matrix).T
    else:
        totals, codes = np.zeros(shape), groups.codes.astype(np.int32)
        _add_cells(matrix.data, matrix.indices, matrix.indptr, codes, weights, totals)
    return Counts((labels, groups.levels), totals)


def levels_by_group(
    codes: Integers, levels: Sequence[Labels], groups: Categories, weights: Floats | None
) -> list[Counts]:
    """For each row of (columns, rows) codes, the (levels, groups) weights of the filled cells."""
    starts = np.cumsum([0, *map(len, levels)])
    require_room((starts[-1], len(groups.levels)))
    totals = np.zeros((starts[-1], len(groups.levels)))
    weights = np.ones(codes.shape[1]) if weights is None else weights
    _add_codes(codes, starts, groups.codes.astype(np.int32), weights, totals)
    tables = zip(levels, np.split(totals, starts[1:-1]), strict=True)
    return [Counts((labels, groups.levels), table) for labels, table in tables]


@kernel
def _add_cells(
    data: Array, columns: Integers, starts: Integers, codes: Integers, weights: Floats, sums: Floats
) -> None:
    for row in range(len(codes)):
        group, weight = np.uint64(codes[row]), weights[row]
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums[np.uint64(columns[cell]), group] += weight * data[cell]


@kernel(python_cost=lambda codes, *_: 1.5 * codes.size)
def _add_codes(
    codes: Integers, starts: Integers, groups: Integers, weights: Floats, totals: Floats
) -> None:
    for column in range(len(codes)):
        own, start = codes[column], starts[column]
        for row in range(len(groups)):
            if own[row] >= 0:
                totals[np.uint64(start + own[row]), np.uint64(groups[row])] += weights[row]
