"""Bins for numbers that no Gaussian fits, grouped from histograms when the model is read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.interpreting import interpretable
from suffice.compute.kernel import kernel
from suffice.data.table import Names, Table, row_major
from suffice.statistics.column_moments import pooled
from suffice.statistics.histograms import EMPTY, FINEST, Histograms

_MOST_BINS = 64
_ROWS_A_BIN = 8


@dataclass(frozen=True, eq=False)
class Bins:
    columns: Names
    edges: Floats
    """(columns, bins - 1), padded with infinity. A value on an edge is in the upper bin."""
    counts: Floats
    """(columns, bins, classes)"""
    few_values: Booleans
    """Whether the column keeps repeating a handful of values."""

    @classmethod
    def of(cls, histograms: Histograms) -> Bins:
        # Reading coarser than is stored leaves room to forget rows without a trace.
        cells = histograms.coarsened(max(256, histograms.capacity // 4))
        sizes = cells.counts.sum(axis=2)
        rows = sizes.sum(axis=1, keepdims=True)
        occupied = (cells.keys != EMPTY).sum(axis=1, keepdims=True)
        wanted = np.floor(rows / _ROWS_A_BIN + 1e-6).clip(4, _MOST_BINS)
        # Equal shares of the rows, except that one common value never takes more than one bin.
        for _ in range(4):
            sizes = np.minimum(sizes, sizes.sum(axis=1, keepdims=True) / wanted)
        ranks = (sizes.cumsum(axis=1) - sizes / 2) / sizes.sum(axis=1, keepdims=True).clip(1e-300)
        bins = np.where(occupied <= wanted, np.arange(sizes.shape[1]), ranks * wanted + 1e-7)
        bins = bins.astype(np.int64)
        counts = cells.regrouped(bins)

        low, high = cells.bounds
        opens = (np.diff(bins, axis=1) > 0) & (cells.keys[:, 1:] != EMPTY)
        columns, before = opens.nonzero()
        edges = np.full((len(bins), counts.shape[1] - 1), np.inf)
        # Just short of halfway, so that no round number sits on an edge.
        between = 0.5001 * high[columns, before] + 0.4999 * low[columns, before + 1]
        edges[columns, opens.cumsum(axis=1)[opens] - 1] = between
        few = (occupied >= 2) & (occupied <= 8) & (rows >= 5 * occupied)
        return cls(cells.columns, edges, counts, few[:, 0] & (cells.dropped_bits == FINEST))

    def only(self, kept: Booleans) -> Bins:
        columns = tuple(name for name, keep in zip(self.columns, kept, strict=True) if keep)
        return Bins(columns, self.edges[kept], self.counts[kept], self.few_values[kept])

    def rejects_gaussian(self, moments: Floats) -> Booleans:
        """Whether the classes' Gaussians miss the bins beyond chance, and enough to matter."""
        from scipy.special import ndtr, xlogy

        weight, mean, scatter = (part.T[:, None, :] for part in moments[:3])
        sd = np.sqrt(scatter / weight.clip(min=1e-300)).clip(min=1e-150)
        below = ndtr((self.edges[:, :, None] - mean) / sd)
        expected = weight * np.diff(below, axis=1, prepend=0, append=1).clip(min=1e-12)
        deviance = 2 * xlogy(self.counts, self.counts / expected.clip(min=1e-300)).sum(axis=(1, 2))
        # The deviance that chance gives a cell levels off at about one as its expectation grows.
        chance = np.minimum(1.15, 2 * expected * np.log1p(1 / expected.clip(min=1e-300))).sum(
            (1, 2)
        )
        rows = weight.sum(axis=(1, 2))
        missed = self.few_values | (deviance > chance + 3 * np.sqrt(2 * chance) + 0.02 * rows)
        # Cells hold eleven digits, too few for a column whose spread lies in the later ones.
        total, centre, spread = pooled(moments)
        return missed & (spread > total * np.square(1e-9 * centre))

    def __call__(self, table: Table) -> Integers:
        """(columns, rows): the bin of each cell."""
        numbers = row_major(table.numbers(self.columns))
        codes = np.empty(numbers.shape[::-1], np.int32)
        if _find_bins(numbers, self.edges, codes):
            table.blanks(numbers, self.columns)
        return codes


@interpretable(lambda numbers, edges, _: numbers.size * (2 + edges.shape[1] / 8))
@kernel
def _find_bins(numbers: Floats, edges: Floats, codes: Integers) -> bool:
    """-1 for a blank. Returns whether any cell is infinite."""
    rows, columns = numbers.shape
    cells, bins, infinite = np.empty(256), np.empty(256, np.int64), False
    for start in range(0, rows, 256):
        size = min(256, rows - start)
        for column in range(columns):
            for row in range(size):
                cells[row] = numbers[start + row, column]
                bins[row] = -np.int64(np.isnan(cells[row]))
                infinite |= np.isinf(cells[row])
            # Comparing with every edge vectorises, and so beats a binary search.
            for edge in edges[column]:
                if edge == np.inf:
                    break
                for row in range(size):
                    bins[row] += cells[row] >= edge
            for row in range(size):
                codes[column, start + row] = bins[row]
    return infinite
