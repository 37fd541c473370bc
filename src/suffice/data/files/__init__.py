"""Table files, in and out. Importing this package loads neither Polars nor NumPy."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from suffice.data.files.options import ReadOptions
from suffice.data.names import find_names

if TYPE_CHECKING:
    import polars as pl

    from suffice.data.files.reader import Paths


def read_table(
    path: Paths,
    *,
    columns: Collection[str] | None = None,
    ignore: Collection[str] = (),
    **options: Any,
) -> pl.DataFrame:
    """The whole table in a file, a glob, a list of files or "-" (standard input).

    Reads CSV, TSV, JSON Lines, Parquet, Arrow and Excel. Only `columns` are read (None: all),
    less those in `ignore`. `options` are the fields of `ReadOptions`; where a file can be read
    in two ways, the error names the one to give.
    """
    import polars as pl

    from suffice.data.files.reader import TableFiles

    columns = [columns] if isinstance(columns, str) else columns
    ignore = [ignore] if isinstance(ignore, str) else ignore
    files = TableFiles(path, ReadOptions(**options), columns=columns, ignore=ignore)
    find_names([*(columns or ()), *ignore], files.names)
    return pl.concat([batch.frame for batch in files.batches()], how="vertical_relaxed")
