"""Writing a table that arrives in pieces."""

import gzip
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from polars import selectors

from suffice.errors import DataError
from suffice.safe_write import replacing

Frames = Iterable[pl.DataFrame]

# A sign is harmless alone, repeated, or before a plain number.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = r"^(?:[=+\-@]+|[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"


def write_table(frames: Frames, path: str | os.PathLike[str] | None) -> None:
    """Writes the frames as one table, in the format of the extension; None or "-" prints CSV.

    A file is replaced only once it is whole. The first frame gives the header.
    """
    if path is None or os.fspath(path) == "-":
        sys.stdout.flush()
        _write_delimited(frames, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    extension = Path(re.sub(r"(\.(?:csv|tsv|txt|jsonl|ndjson))\.gz$", r"\1", name)).suffix
    if extension not in _WRITERS:
        raise DataError(
            f"Cannot write a table as {extension}. End the name in .csv, .tsv, .jsonl, .parquet "
            "or .arrow; spreadsheets open .csv."
        )
    with replacing(path) as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
                _WRITERS[extension](frames, packed)
        else:
            _WRITERS[extension](frames, file)


def _write_delimited(frames: Frames, file: Any, separator: str = ",") -> None:
    for index, frame in enumerate(frames):
        if index == 0:
            header = pl.DataFrame([_inert(pl.Series(frame.columns, dtype=pl.String))]).transpose()
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        labels = frame.select(selectors.string() | selectors.categorical() | selectors.enum())
        frame = frame.with_columns(_inert(column.cast(pl.String)) for column in labels)
        # In a table of one column, an empty line would pass for no row at all.
        blank = '""' if frame.width == 1 else ""
        text = frame.write_csv(include_header=False, separator=separator, null_value=blank)
        file.write(text.encode())


def _inert(texts: pl.Series) -> pl.Series:
    """The texts, with an apostrophe before each that a spreadsheet would run as a formula."""
    distinct = texts.unique()
    risky = distinct.filter(distinct.str.contains(_FORMULA))
    if len(risky):
        risky = risky.filter(~risky.str.contains(_HARMLESS))
    return texts.replace(risky, "'" + risky) if len(risky) else texts


def _write_records(frames: Frames, file: Any) -> None:
    for frame in frames:
        file.write(frame.write_ndjson().encode())


def _write_columnar(frames: Frames, file: Any, sink: Callable[[pl.LazyFrame, Any], Any]) -> None:
    """The frames wait on disk, since a late one may widen a type that must be written first."""
    with tempfile.TemporaryDirectory(prefix="suffice-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            part = Path(folder, f"{index}.arrow")
            frame.write_ipc(part, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        try:
            sink(pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed"), file)
        except pl.exceptions.ComputeError as error:  # How Polars reports a full disk.
            raise OSError(str(error).rpartition("IO error: ")[2]) from error


_WRITERS: dict[str, Callable[[Frames, Any], None]] = {
    **dict.fromkeys(["", ".csv", ".txt"], _write_delimited),
    ".tsv": partial(_write_delimited, separator="\t"),
    **dict.fromkeys([".jsonl", ".ndjson"], _write_records),
    **dict.fromkeys([".parquet", ".pq"], partial(_write_columnar, sink=pl.LazyFrame.sink_parquet)),
    **dict.fromkeys([".arrow", ".feather"], partial(_write_columnar, sink=pl.LazyFrame.sink_ipc)),
}
