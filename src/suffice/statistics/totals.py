"""Counts of many columns at once, for each group of rows. No row's group may be blank."""

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import Categories
from suffice.data.table import Sparse
from suffice.statistics.counts import Counts, require_room
from suffice.statistics.labels import Labels


def totals_by_group(
    labels: Labels, matrix: Floats | Sparse, groups: Categories, weights: Floats | None
) -> Counts:
    """(columns, groups): the sum of each column of a finite matrix."""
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
    """For each row of (columns, rows) codes, the (levels, groups) weights. Blanks are skipped."""
    starts = np.cumsum([0, *map(len, levels)])
    require_room((starts[-1], len(groups.levels)))
    totals = np.zeros((starts[-1], len(groups.levels)))
    weights = np.ones(codes.shape[1]) if weights is None else weights
    _add_codes(codes, starts, groups.codes.astype(np.int32), weights, totals)
    tables = zip(levels, np.split(totals, starts[1:-1]), strict=True)
    return [Counts((labels, groups.levels), table) for labels, table in tables]


@kernel
def _add_cells(
    values: Array,
    columns: Integers,
    starts: Integers,
    groups: Integers,
    weights: Floats,
    totals: Floats,
) -> None:
    for row in range(len(groups)):
        group, weight = np.uint64(groups[row]), weights[row]
        for cell in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            totals[np.uint64(columns[cell]), group] += weight * values[cell]


@kernel(python_cost=lambda codes, *_: 1.5 * codes.size)
def _add_codes(
    codes: Integers, starts: Integers, groups: Integers, weights: Floats, totals: Floats
) -> None:
    for column in range(len(codes)):
        own, start = codes[column], starts[column]
        for row in range(len(groups)):
            if own[row] >= 0:
                totals[np.uint64(start + own[row]), np.uint64(groups[row])] += weights[row]
