"""Equal-frequency bins for numbers that no Gaussian fits, grouped from the stored histograms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.table import Names, Table, row_major
from suffice.display import shown
from suffice.models.naive_bayes.likelihoods import ColumnNode
from suffice.models.naive_bayes.likelihoods.categorical import CategoricalLikelihood
from suffice.models.naive_bayes.marginals import Bars, Curves
from suffice.statistics.column_moments import pooled
from suffice.statistics.histograms import EMPTY, FINEST, Histograms

_MOST_BINS = 64
_ROWS_A_BIN = 8
_FEW_VALUES, _STEPS = 12, 24  # Of a marginal: the most bars, and the steps of a histogram.


@dataclass(frozen=True, eq=False)
class Bins:
    columns: Names
    edges: Floats
    """(columns, bins - 1), padded with infinity. A value on an edge is in the upper bin."""
    counts: Floats
    """(columns, bins, classes)"""
    few_values: Booleans
    """Whether the column keeps repeating a handful of values."""
    histograms: Histograms

    @classmethod
    def of(cls, histograms: Histograms) -> Self:
        # Coarser than stored, so that the bins do not depend on rows that were later forgotten.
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
        few = few[:, 0] & (cells.dropped_bits == FINEST)
        return cls(cells.columns, edges, counts, few, histograms)

    def only(self, kept: Booleans) -> Self:
        parts = self.edges[kept], self.counts[kept], self.few_values[kept]
        return type(self)(tuple(compress(self.columns, kept)), *parts, self.histograms)

    def rejects_gaussian(self, moments: Floats) -> Booleans:
        """G-test (Sokal and Rohlf, 1981) of the classes' Gaussians against the bins' counts."""
        from scipy.special import ndtr, xlogy

        weight, mean, scatter = (part.T[:, None, :] for part in moments[:3])
        sd = np.sqrt(scatter / weight.clip(min=1e-300)).clip(min=1e-150)
        below = ndtr((self.edges[:, :, None] - mean) / sd)
        expected = weight * np.diff(below, axis=1, prepend=0, append=1).clip(min=1e-12)
        deviance = 2 * xlogy(self.counts, self.counts / expected.clip(min=1e-300)).sum(axis=(1, 2))
        # A Poisson cell's expected deviance: 2e·log(1 + 1/e) for a small mean e, at most near 1.15.
        by_cell = np.minimum(1.15, 2 * expected * np.log1p(1 / expected.clip(min=1e-300)))
        chance, rows = by_cell.sum(axis=(1, 2)), weight.sum(axis=(1, 2))
        # Three standard deviations of a chi-square, and a divergence of 0.01 nats a row besides.
        missed = self.few_values | (deviance > chance + 3 * np.sqrt(2 * chance) + 0.02 * rows)
        # Histogram keys hold eleven digits, too few to test a spread under 1e-9 of the mean.
        total, centre, spread = pooled(moments)
        return missed & (spread > total * np.square(1e-9 * centre))

    def __call__(self, table: Table) -> Integers:
        """(columns, rows): the bin of each cell."""
        numbers = row_major(table.numbers(self.columns))
        codes = np.empty(numbers.shape[::-1], np.int32)
        if _find_bins(numbers, self.edges, codes):
            table.blanks(numbers, self.columns)
        return codes


@dataclass(frozen=True, eq=False, kw_only=True)
class BinnedLikelihood(CategoricalLikelihood):
    encode: Bins = field(kw_only=False)
    types: Mapping[str, str]
    kinds: Mapping[str, str]

    def marginal(self, name: str, classes: Integers) -> Curves | Bars:
        """The bins hold equal shares of the rows. They are regrouped into equal widths."""
        at, held, cells = self.encode.columns.index(name), self.types[name], self.encode.histograms
        chances = self._chances[at][:, classes]
        bounds = np.array([side[cells.columns.index(name)] for side in cells.bounds])
        low, high = bounds[:, ~np.isnan(bounds[0])]
        if len(low) == len(chances) <= _FEW_VALUES and held != "date":
            values = [str(bool(one)) if held == "boolean" else shown(one) for one in low.tolist()]
            return Bars(values, chances, span=(low[0], high[-1]))
        edges = np.array([low[0], *self.encode.edges[at, : len(chances) - 1], high[-1]])
        below = np.vstack([0 * chances[:1], chances.cumsum(axis=0)])
        start, stop = np.interp([0.05, 0.95], below.mean(axis=1), edges)
        margin = (stop - start) / 2
        start, stop = max(edges[0], start - margin), min(edges[-1], stop + margin)
        steps = np.linspace(start, stop, _STEPS + 1)
        if not (low % 1).any() and stop - start < 4 * _STEPS:  # Equally many integers a step.
            width = np.ceil((stop - start + 1) / _STEPS)
            steps = np.arange(np.floor(start), stop + width + 0.5, width) - 0.5
            edges[[0, -1]] += [-0.5, 0.5]
        heights = np.diff([np.interp(steps, edges, own) for own in below.T]).T
        return Curves(steps, heights, "share of the class")

    def nodes(self) -> Iterator[ColumnNode]:
        bins = self.encode
        for name, edges, chances in zip(bins.columns, bins.edges, self._chances, strict=True):
            if self.types[name] == "boolean":
                yield ColumnNode(name, (False, True), chances.T)
            elif self.kinds[name] == "bernoulli":
                yield ColumnNode(name, (0, 1), chances.T)
            else:
                yield ColumnNode(name, (), chances.T, edges[np.isfinite(edges)])


@kernel(python_cost=lambda numbers, edges, _: numbers.size * (2 + edges.shape[1] / 8))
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
