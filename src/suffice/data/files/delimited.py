"""CSV and its kin. Polars parses each block that is regular; the rest go row by row."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl

from suffice.data.files.chunks import Chunk, RawTable, Shortcut
from suffice.data.files.dialect import find_dialect
from suffice.data.files.extent import find_extent, footer_kind
from suffice.data.files.options import ReadOptions
from suffice.data.files.text import HEAD, open_text

_HEAD_ROWS = 100


class DelimitedFile(RawTable):
    typed = False

    def __init__(self, path: Path, options: ReadOptions, known: Collection[str]) -> None:
        self._path, self._options = path, options
        wanted_rows = _HEAD_ROWS + (options.skip_top or 0) + options.skip_after_header
        with open_text(path, options.encoding) as text:
            head = text.read(HEAD)
            while head.count("\n") < wanted_rows - _HEAD_ROWS + 10 and not text.finished:
                head += text.read(len(head))
            text.utf8(head, 1)
            self._dialect = find_dialect(head, options)
            rows = list(islice(self._dialect.rows(head, 1, lambda: text.read(HEAD)), wanted_rows))
        self._layout = find_extent(rows, options, known)
        last = next(row for row in reversed(rows) if row.extent)
        self._cells = max(len(last.cells), self._layout.width)
        self._sample = [row.cells for row in rows if row.number >= self._layout.first_row]
        self.names = self._layout.names
        self.semicolons = self._dialect.separator == ";"

    def sample(self, position: int) -> Sequence[str]:
        position = self._layout.positions[position]
        return [cells[position] for cells in self._sample if position < len(cells)]

    def chunks(self, wanted: dict[str, int], shortcut: Callable[[], Shortcut]) -> Iterator[Chunk]:
        number = 1
        with open_text(self._path, self._options.encoding) as text:

            def more() -> str:
                block = text.read(HEAD)
                text.utf8(block, number)
                return block

            for block in text.blocks():
                above = max(self._layout.first_row - number, 0)
                body = self._body(text.utf8(block, number), above, text.finished)
                parsed = body and self._parse_quickly(body, number + above, wanted, shortcut())
                if parsed:
                    frame, numbers, number = parsed
                    yield Chunk(frame, numbers, text.share)
                else:
                    rows = list(self._dialect.rows(block, number, more))
                    number += len(rows)
                    yield self._layout.chunk(rows, wanted, text.share)

    def _body(self, data: bytes, above: int, is_last: bool) -> bytes | None:
        """The block without the rows above the table; None if its edges need a closer look."""
        *top, body = data.split(b"\n", above)
        if any(line.count(b'"') % 2 for line in top):
            return None
        if not is_last:
            return body
        body = body.rstrip(b"\n") + b"\n"
        [last] = self._dialect.rows(body[body.rfind(b"\n", 0, -1) + 1 :].decode(), 0)
        has_footer = self._options.skip_bottom or footer_kind(last, [], self._layout.width)
        return None if has_footer else body

    def _parse_quickly(
        self, body: bytes, start: int, wanted: dict[str, int], shortcut: Shortcut
    ) -> tuple[pl.DataFrame, Sequence[int], int] | None:
        """The rows, their numbers and the next row's, unless more is odd than blank lines."""
        if (frame := self._parse(body, wanted, shortcut)) is not None:
            return frame, range(start, start + frame.height), start + frame.height
        lines, padding = body.split(b"\n")[:-1], f" {self._dialect.separator}".encode()
        kept = {number: line for number, line in enumerate(lines, start) if line.strip(padding)}
        if 0 < len(kept) < len(lines):
            frame = self._parse(b"\n".join([*kept.values(), b""]), wanted, shortcut)
            if frame is not None and frame.height == len(kept):
                return frame, list(kept), start + len(lines)
        return None

    def _parse(
        self, body: bytes, wanted: dict[str, int], shortcut: Shortcut
    ) -> pl.DataFrame | None:
        """The wanted columns, or None unless each row is data and has the usual cells."""
        if not self._dialect.is_regular(body, self._cells):
            return None
        names = {str(self._layout.positions[index]): name for name, index in wanted.items()}
        numbers = {key: shortcut.numbers.get(name, pl.String()) for key, name in names.items()}
        # Separators at the ends of rows make spare cells, which must stay empty.
        spare = [str(position) for position in range(self._layout.width, self._cells)]
        frame = self._read(body, [*names, *spare], numbers, shortcut.blanks)
        if frame is None and shortcut.numbers:
            frame = self._read(body, [*names, *spare], {}, [])
        if frame is None or any(frame[key].null_count() < frame.height for key in spare):
            return None
        frame = frame.drop(spare)
        if self._may_repeat_header(frame) or self._has_blank_row(frame, body):
            return None
        return frame.rename(names)

    def _read(
        self, body: bytes, keys: list[str], types: dict[str, pl.DataType], blanks: list[str]
    ) -> pl.DataFrame | None:
        schema = {key: types.get(key, pl.String) for key in map(str, range(self._cells))}
        # A header of our own fixes the width, and keeps the bytes from passing for compressed.
        header = self._dialect.separator.join(schema).encode() + b"\n"
        with suppress(pl.exceptions.ComputeError):
            return pl.read_csv(
                header + body,
                columns=keys,
                schema=schema,
                separator=self._dialect.separator,
                quote_char=None if self._dialect.quotes is False else '"',
                null_values=blanks or None,
            )
        return None

    def _may_repeat_header(self, frame: pl.DataFrame) -> bool:
        header = dict(enumerate(self._layout.header))
        return all(
            column.dtype == pl.String and (column == header[int(column.name)]).any()
            for column in frame.iter_columns()
            if header.get(int(column.name))
        ) and bool(header)

    def _has_blank_row(self, frame: pl.DataFrame, body: bytes) -> bool:
        for column in sorted(frame.iter_columns(), key=lambda column: column.dtype == pl.String):
            if not column.has_nulls() and (
                column.dtype != pl.String or (column.str.strip_chars() != "").all()
            ):
                return False
        blank = rf'(?m)^[ \t"\x{{{ord(self._dialect.separator):x}}}]*\n'
        return pl.Series([body.decode()]).str.contains(blank).item()
