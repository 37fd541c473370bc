"""JSON Lines: an object on each line."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from suffice.data.files.chunks import Chunk, RawTable, Shortcut, table
from suffice.data.files.options import MOST_COLUMNS, ReadOptions, check_limit
from suffice.data.files.text import open_text
from suffice.data.names import tidy
from suffice.errors import DataError

# Numbers stay as written, so that they are read by the same rules as in any other text.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


class RecordFile(RawTable):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self._encoding = path, options.encoding
        keys: dict[str, None] = {}
        # A key may first appear on the last line.
        for data, first_line, _ in self._blocks():
            keys |= dict.fromkeys(_keys(data, first_line))
            check_limit("columns", len(keys), MOST_COLUMNS)
        if not keys:
            raise DataError("There is no table in it: no line holds anything.")
        self._keys = list(keys)
        self.names = [tidy(key) for key in keys]

    def chunks(self, wanted: dict[str, int], shortcut: Callable[[], Shortcut]) -> Iterator[Chunk]:
        keys = {self._keys[index]: name for name, index in wanted.items()}
        for data, first_line, share in self._blocks():
            frame, rows = _cells(data, first_line, list(keys))
            yield Chunk(frame.rename(keys), rows, share)

    def _blocks(self) -> Iterator[tuple[bytes, int, float]]:
        line = 1
        with open_text(self._path, self._encoding) as text:
            for block in text.blocks():
                yield text.utf8(block, line), line, text.share
                line += block.count("\n")


def _is_flat(data: bytes) -> bool:
    """Whether each line is one object with none inside. Deep nesting would crash Polars."""
    return b"[" not in data and data.count(b"{") == data.count(b"\n") == data.count(b"\n{") + 1


def _keys(data: bytes, first_line: int) -> list[str]:
    if _is_flat(data):
        with suppress(pl.exceptions.PolarsError):
            return pl.scan_ndjson(data, infer_schema_length=None).collect_schema().names()
    return list({key: None for record in _records(data, first_line).values() for key in record})


def _cells(data: bytes, first_line: int, keys: list[str]) -> tuple[pl.DataFrame, list[int]]:
    """The values as text, and the line of each row."""
    if keys and _is_flat(data):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_ndjson(data, schema=dict.fromkeys(keys, pl.String))
            return frame, list(range(first_line, first_line + frame.height))
    records = _records(data, first_line)
    cells = [
        pl.Series(key, [_text(record.get(key)) for record in records.values()], pl.String)
        for key in keys
    ]
    return table(cells, len(records)), list(records)


def _records(data: bytes, first_line: int) -> dict[int, dict[str, Any]]:
    records = {}
    for number, line in enumerate(data.decode().split("\n"), first_line):
        if line.strip():
            try:
                records[number] = _decode(line)
            except (ValueError, RecursionError):
                records[number] = None
            if not isinstance(records[number], dict):
                raise DataError(
                    f"Line {number:,} is not one whole JSON object: {line[:40]!r}. "
                    "JSON Lines has an object on each line, with no brackets around them all."
                )
    return records


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
