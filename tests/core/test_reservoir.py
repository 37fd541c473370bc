from functools import reduce
from operator import add

import numpy as np

from suffice.data.adapters import as_table
from suffice.data.batches import Batch
from suffice.data.levels import categorize
from suffice.data.reservoir import Reservoir

X = np.arange(5_000.0)
ROWS = Batch(as_table({"x": X}), as_table({"y": 2 * X}), 3 * X)
CUTS = [slice(0, 0), slice(0, 30), slice(30, 4_000), slice(4_000, 4_000), slice(4_000, 5_000)]


def test_a_sum_of_samples_is_the_sample_of_all_rows_with_their_targets_and_weights():
    random = np.random.default_rng(0)
    parts = [Reservoir.drawn(ROWS.take(cut), 100, random=random) for cut in CUTS]
    lowest = np.sort(np.argsort(np.random.default_rng(0).random(len(X)))[:100])
    for sample in (reduce(add, parts), reduce(lambda a, b: b + a, parts[::-1])):
        assert sample.total == len(X)
        assert sample.table.column("x").tolist() == lowest.tolist()
        assert sample.target.column("y").tolist() == (2 * lowest).tolist()
        assert sample.weights.tolist() == (3 * lowest).tolist()


def test_strata_share_the_capacity_and_a_rare_one_is_kept_whole():
    labels = np.where(X >= 4_990, 0, 1 + X % 2)
    sample = reduce(add, (Reservoir.drawn(ROWS.take(c), 100, categorize(labels[c])) for c in CUTS))
    kept = np.array(sample.strata.levels)[sample.strata.codes]
    assert (kept == labels[sample.table.column("x").astype(int)]).all()
    assert np.unique(kept, return_counts=True)[1].tolist() == [10, 45, 45]
