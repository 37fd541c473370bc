"""Parquet and Arrow, which hold their own names and types."""

from collections.abc import Callable, Iterator

import polars as pl

from suffice.data.files.chunks import Chunk, RawTable, Shortcut
from suffice.data.files.options import MOST_COLUMNS, check_limit
from suffice.data.names import tidy

_CELLS_A_CHUNK = 2_000_000
_MOST_ROWS = 100_000


class ColumnarFile(RawTable):
    typed = True

    def __init__(self, table: pl.LazyFrame) -> None:
        self._table = table
        self.names = [tidy(name) for name in table.collect_schema()]
        check_limit("columns", len(self.names), MOST_COLUMNS)

    def chunks(self, wanted: dict[str, int], shortcut: Callable[[], Shortcut]) -> Iterator[Chunk]:
        height = self._table.select(pl.len()).collect().item()
        table = self._table.select(pl.nth(index).alias(name) for name, index in wanted.items())
        step = min(_CELLS_A_CHUNK // (len(wanted) + 1), _MOST_ROWS)
        for start in range(0, max(height, 1), step):
            stop = min(start + step, height)
            frame = table.slice(start, step).collect()
            yield Chunk(frame, range(start + 1, stop + 1), stop / height if height else 1)
