"""Histograms that merge exactly.

A value's cell is its floating-point pattern less the last few bits, so cells are even on a narrow
range and logarithmic on a wide one. Each column drops the fewest bits that leave a bounded number
of cells occupied, which depends on the rows but not on their order.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import Categories
from suffice.data.table import row_major
from suffice.statistics.counts import require_room
from suffice.statistics.labels import Labels, positions, relabelled, remainder, require_shape, union

# The last bits of a key carry a tag through the sort, and so are always dropped.
FINEST = 16
_TAG_BITS = (1 << FINEST) - 1
_MAGNITUDE = (1 << 63) - 1
EMPTY = _MAGNITUDE - _TAG_BITS


@dataclass(frozen=True, eq=False)
class Histograms:
    columns: Labels
    groups: Labels
    dropped_bits: Integers
    """(columns,)"""
    keys: Integers
    """(columns, cells) ascending, then `EMPTY`."""
    counts: Floats
    """(columns, cells, groups)"""

    def __post_init__(self) -> None:
        require_shape(self.counts, len(self.columns), self.keys.shape[-1], len(self.groups))
        require_shape(self.keys, *self.counts.shape[:2])
        require_shape(self.dropped_bits, len(self.columns))

    @classmethod
    def of(
        cls, columns: Labels, numbers: Floats, groups: Categories, weights: Floats | None
    ) -> Self:
        """Of at most 65,536 rows. NaN is a blank."""
        codes = groups.codes.astype(np.int64)
        if weights is None:  # Rows of one group are then alike, and can share a tag.
            tags, codes, weights = codes, np.arange(len(groups.levels)), np.ones(len(groups.levels))
        else:
            tags = np.arange(len(numbers))
        keys = np.empty(numbers.shape[::-1], np.int64)
        _to_keys(row_major(numbers).view(np.int64), tags, keys)
        bits, capacity = np.full(len(columns), FINEST), _capacity(columns, groups.levels)
        amounts = weights.reshape(1, -1, 1)
        cells = _collected(bits, keys, amounts, codes, len(groups.levels), capacity)
        return cls(columns, groups.levels, bits, *cells)

    @property
    def capacity(self) -> int:
        return _capacity(self.columns, self.groups)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """(columns, cells): the least and greatest value of each cell, NaN where it is empty."""
        keys = np.stack([self.keys, self.keys | ((1 << self.dropped_bits[:, None]) - 1)])
        values = np.where(keys < 0, keys ^ _MAGNITUDE, keys).view(np.float64)
        low, high = np.where(self.keys == EMPTY, np.nan, values)
        return low, high

    def coarsened(self, cells: int) -> Self:
        return self._with_cells(self.dropped_bits.copy(), self.keys, self.counts, cells)

    def regrouped(self, bins: Integers) -> Floats:
        """(columns, bins, groups) for ascending (columns, cells) bin numbers."""
        keys = np.where(self.keys == EMPTY, EMPTY, bins << FINEST)
        return self._with_cells(np.full(len(bins), FINEST), keys, self.counts, bins.shape[1]).counts

    def over(self, columns: Labels, groups: Labels) -> Self:
        counts = relabelled(self.counts, self.groups, groups, axis=2)
        counts = relabelled(counts, self.columns, columns, axis=0)
        keys = relabelled(self.keys, self.columns, columns, axis=0)
        if columns != self.columns:
            keys = np.where(positions(self.columns, columns)[:, None] < 0, EMPTY, keys)
        bits = relabelled(self.dropped_bits, self.columns, columns).clip(min=FINEST)
        return type(self)(columns, groups, bits, keys, counts)

    def __add__(self, other: Self) -> Self:
        one, two = self._aligned(other)
        return one._joined(two, one.capacity)

    def __sub__(self, other: Self) -> Self:
        """Bits once dropped stay dropped."""
        whole, part = self._aligned(other)
        # Each is joined with the other's empty cells, so that the two line up.
        held = whole._joined(part.scaled(0), _TAG_BITS)
        counts = remainder(held.counts, whole.scaled(0)._joined(part, _TAG_BITS).counts)
        keys = np.where(counts.any(axis=2), held.keys, EMPTY)
        return held._with_cells(held.dropped_bits, keys, counts, _TAG_BITS)

    def scaled(self, factor: float) -> Self:
        return replace(self, counts=self.counts * factor)

    def _aligned(self, other: Self) -> tuple[Self, Self]:
        columns, groups = union(self.columns, other.columns), union(self.groups, other.groups)
        return self.over(columns, groups), other.over(columns, groups)

    def _joined(self, other: Self, cells: int) -> Self:
        keys, counts = np.hstack([self.keys, other.keys]), np.hstack([self.counts, other.counts])
        bits = np.maximum(self.dropped_bits, other.dropped_bits)
        return self._with_cells(bits, keys, counts, cells)

    def _with_cells(self, bits: Integers, keys: Integers, counts: Floats, most: int) -> Self:
        """Of these cells, in any order, merged until no column has more than `most`."""
        tags = np.arange(keys.shape[1])
        cells = _collected(bits, keys | tags, counts, 0 * tags, len(self.groups), most)
        return type(self)(self.columns, self.groups, bits, *cells)


def _collected(
    bits: Integers, keys: Integers, amounts: Floats, first_groups: Integers, groups: int, most: int
) -> tuple[Integers, Floats]:
    """The cells' keys and counts, with `bits` raised in place to leave at `most` so many a column.

    A key tagged i adds `amounts[column, i]` to its cell, from `first_groups[i]` on.
    """
    keys = np.ascontiguousarray(keys)
    keys.sort(axis=1)
    shape = len(keys), _drop_bits(keys, bits, most), groups
    require_room(shape)
    cell_keys, counts = np.full(shape[:2], EMPTY), np.zeros(shape)
    _sum_cells(keys, bits, np.ascontiguousarray(amounts), first_groups, cell_keys, counts)
    return cell_keys, counts


def _capacity(columns: Labels, groups: Labels) -> int:
    """About a million counts in all, within 512 to 4,096 cells a column."""
    return min(4096, max(512, (1 << 20) >> (len(columns) * len(groups)).bit_length()))


@kernel(python_cost=lambda patterns, *_: patterns.size)
def _to_keys(patterns: Integers, tags: Integers, keys: Integers) -> None:
    """Integers in the order of the floats whose bit patterns these are, ending in a tag."""
    rows, columns = patterns.shape
    for start in range(0, rows, 128):
        block, own_tags = patterns[start : start + 128], tags[start : start + 128]
        for column in range(columns):
            own = keys[column, start : start + 128]
            for row in range(len(own)):
                own[row] = block[row, column]
            for row in range(len(own)):
                size = own[row] & _MAGNITUDE
                key = size ^ ((own[row] & -size) >> 63)  # Inverted if negative, but not for -0.
                own[row] = (EMPTY if size >= 0x7FF << 52 else key & ~_TAG_BITS) | own_tags[row]


@kernel(python_cost=lambda keys, *_: keys.size)
def _drop_bits(keys: Integers, bits: Integers, capacity: int) -> int:
    """Raise `bits` until each column's sorted keys fit. Returns the most cells in a column."""
    widest = 1
    for column in range(len(keys)):
        filled = keys.shape[1]
        while filled and keys[column, filled - 1] >= EMPTY:
            filled -= 1
        own, low, high, fitting = keys[column], bits[column], 63, 2
        trial = low
        while low < high:
            cells = 1
            for at in range(np.uint64(1), np.uint64(filled)):
                cells += (own[at] ^ own[at - np.uint64(1)]) >> trial != 0
            if cells <= capacity:
                high, fitting = trial, cells
            else:
                low = trial + 1
            trial = (low + high) // 2
        bits[column], widest = high, max(widest, fitting)
    return widest


@kernel(python_cost=lambda keys, _, amounts, *__: keys.size * (1 + amounts.shape[2]))
def _sum_cells(
    keys: Integers,
    bits: Integers,
    amounts: Floats,
    first_groups: Integers,
    cell_keys: Integers,
    counts: Floats,
) -> None:
    for column in range(len(keys)):
        own, totals = amounts[column % len(amounts)], counts[column]
        mask, cell, previous = -1 << bits[column], -1, EMPTY
        for at in range(keys.shape[1]):
            key = keys[column, at]
            if key >= EMPTY:
                break
            if key & mask != previous:
                cell += 1
                previous = cell_keys[column, cell] = key & mask
            tag = np.uint64(key & _TAG_BITS)
            if own.shape[1] == 1:
                totals[np.uint64(cell), np.uint64(first_groups[tag])] += own[tag, 0]
            else:
                for group in range(own.shape[1]):
                    totals[np.uint64(cell), group] += own[tag, group]
