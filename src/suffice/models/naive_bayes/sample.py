"""A bounded sample of the rows being learned. It serves calibration, and is then dropped."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.batches import Batch
from suffice.data.hashing import row_hashes
from suffice.data.levels import Categories
from suffice.data.profiles import Wording
from suffice.data.reservoir import Reservoir
from suffice.data.table import Table
from suffice.statistics.labels import Labels

_SCORES = 3_000_000  # Rows times columns times classes: 24 MB of leave-one-out scores.
_FEWEST_ROWS, _MOST_ROWS = 1_000, 12_000
_FEWEST_DISTINCT = 10  # Fewer distinct rows than this are cases that recur, not copies.


class CalibrationSample(Reservoir):
    """Stratified by class, so that rare classes are kept whole."""

    @classmethod
    def of(cls, table: Table, labels: Categories, weights: Floats | None) -> CalibrationSample:
        return cls.drawn(Batch(table, None, weights), _MOST_ROWS, labels)

    @property
    def classes(self) -> Labels:
        return self.strata.levels

    @property
    def codes(self) -> Integers:
        return self.strata.codes

    @property
    def capacity(self) -> int:
        columns = 1 if self.table.is_sparse else min(len(self.table.names), 256)
        return min(self.size, max(_FEWEST_ROWS, _SCORES // max(1, columns * len(self.classes))))


def copies_of(sample: CalibrationSample, weights: Floats) -> Floats:
    """For each sampled row, the weight of all its copies. `weights` scale the sample up to all.

    A repeated or weighted row must be left out whole, or its copies would vouch for it. Rows of a
    few categories, though, coincide by chance, and are not copies.
    """
    alone = np.minimum(sample.weights, 1)
    hashes = row_hashes(sample.table)
    labelled = hashes + sample.codes.astype(np.uint64)
    _, groups, sizes = np.unique(labelled, return_inverse=True, return_counts=True)
    if sizes.max() == 1 and sample.weights.max() <= 1:
        return alone
    distinct = len(np.unique(hashes))
    if distinct < _FEWEST_DISTINCT or not _collisions_are_rare(sample.table, distinct):
        return alone
    copies = np.where(sizes[groups] > 1, np.bincount(groups, weights)[groups], sample.weights)
    # A group over four times its class's median weight is a common case, not a copied one.
    first = np.unique(groups, return_index=True)[1]
    for code in np.unique(sample.codes):
        usual = np.median(copies[first][sample.codes[first] == code])
        copies[sample.codes == code] = copies[sample.codes == code].clip(max=max(1, 4 * usual))
    return copies


def _collisions_are_rare(table: Table, distinct: int) -> bool:
    """Whether the columns allow so many more rows than occur that a coincidence is unlikely."""
    if table.is_sparse:
        return True
    log_possible = 0.0
    for name in table.names:
        levels = table.categories(name).levels
        fractional = any(isinstance(one, float) and not one.is_integer() for one in levels[:20])
        if levels and isinstance(levels[0], str) and Wording.of(levels).is_prose:
            return True
        # A category that alone tells the rows apart may be all that the others repeat.
        if fractional or 0 < len(levels) < distinct:
            log_possible += np.log(len(levels))
        # The birthday bound: n rows seldom collide among about n² possible ones.
        if log_possible > 1.8 * np.log(distinct):
            return True
    return False
