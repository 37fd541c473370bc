"""A bounded sample of the rows being learned. It serves calibration, and is then dropped."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.data.frames import stacked
from suffice.data.levels import Categories
from suffice.data.table import Table
from suffice.statistics.labels import Labels, positions, union

_SCORES = 3_000_000  # Rows times columns times classes.
_FEWEST_ROWS, _MOST_ROWS = 1_000, 12_000


@dataclass(frozen=True, eq=False)
class CalibrationSample:
    """Of each class, the rows with the lowest tickets: rare classes are kept whole."""

    table: Table
    classes: Labels
    codes: Integers
    weights: Floats
    tickets: Array

    @classmethod
    def of(cls, table: Table, labels: Categories, weights: Floats | None) -> CalibrationSample:
        weights = np.ones(len(table)) if weights is None else weights
        rows = table.origin.rows
        # Seeded by the place in the data, so the same rows are drawn on every run.
        tickets = np.random.default_rng(rows[0] if len(rows) else 0).random(len(table))
        return cls(table, labels.levels, labels.codes, weights, tickets)._thinned()

    def __add__(self, other: CalibrationSample) -> CalibrationSample:
        if not (len(self.table) and len(other.table)):
            return self if len(self.table) else other
        classes = union(self.classes, other.classes)
        return CalibrationSample(
            stacked([self.table, other.table]),
            classes,
            np.append(self.codes, positions(classes, other.classes)[other.codes]),
            np.append(self.weights, other.weights),
            np.append(self.tickets, other.tickets),
        )._thinned()

    def _thinned(self) -> CalibrationSample:
        columns = 1 if self.table.is_sparse else min(len(self.table.names), 256)
        size = min(_MOST_ROWS, max(_FEWEST_ROWS, _SCORES // max(1, columns * len(self.classes))))
        if len(self.table) <= size:
            return self
        sizes = np.bincount(self.codes)
        ordered = np.sort(sizes)
        # The quota at which the classes, each cut to it, fill the sample.
        quota = ((size - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1)).max()
        keys = self.codes + self.tickets
        last = sizes.cumsum() - sizes + np.minimum(sizes, max(1, int(quota))) - 1
        kept = np.flatnonzero(keys <= np.sort(keys)[last][self.codes])
        parts = (self.codes[kept], self.weights[kept], self.tickets[kept])
        return CalibrationSample(self.table.take(kept), self.classes, *parts)
