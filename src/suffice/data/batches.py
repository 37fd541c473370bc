"""Rows with their target and weights, in runs of a size that suits a thread."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.adapters import stacked
from suffice.data.table import MOST_BATCH_ROWS, ColumnTable, Names, Table


class Batch(NamedTuple):
    table: Table
    target: Table | None = None
    """One column, beside the table's rows."""
    weights: Floats | None = None
    kept: Table | None = None
    """Columns that are only passed through to the output."""

    def row_weights(self) -> Floats:
        return np.ones(len(self.table)) if self.weights is None else self.weights

    def weighted(self) -> Self:
        """Without the rows of weight zero."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def take(self, rows: slice | Integers) -> Self:
        table, target, weights, kept = self
        return type(self)(
            table.take(rows),
            None if target is None else target.take(rows),
            None if weights is None else weights[rows],
            None if kept is None else kept.take(rows),
        )


def joined(batches: Sequence[Batch], names: Names) -> Batch:
    """These columns of batches that all have a target. A column that one lacks is blank there."""

    def columns(table: Table) -> Table:
        blank = np.full(len(table), np.nan)
        found = {name: table.column(name) if name in table.names else blank for name in names}
        return ColumnTable(found, table.named, table.origin)

    given = (batch.target for batch in batches if batch.target is not None)
    targets = [target.select({"y": target.names[0]}) for target in given]
    weights = np.concatenate([batch.row_weights() for batch in batches])
    return Batch(stacked([columns(batch.table) for batch in batches]), stacked(targets), weights)


def is_one_batch(data: Any) -> bool:
    """Whether the data is small and in memory, and so may skip the machinery of a stream."""
    if type(data) is np.ndarray:
        return data.size <= MOST_BATCH_ROWS
    return not hasattr(type(data), "compute") and getattr(data, "shape", (65,))[:1] <= (64,)


def cut(piece: Batch, cells: int) -> Iterator[Batch]:
    """Sizes never depend on the number of threads, so results repeat on any machine."""
    table = piece.table
    if len(table) <= 256:
        yield piece
        return
    columns, width = len(table.names), max(1.0, table.width())
    # A summary grows with the columns, so a batch needs many cells for each.
    if table.is_sparse:
        most = max(1, int(cells * max(1, columns / 65_536) / width))
    else:
        most = min(MOST_BATCH_ROWS, max(int(cells / width), min(8 * columns, 4096), 1))
    count = -(-len(table) // most)
    if count <= 1:
        yield piece
        return
    count += count % 2  # Equal batches, in pairs, leave fewer cores idle at the end.
    for at in range(count):
        yield piece.take(slice(len(table) * at // count, len(table) * (at + 1) // count))
