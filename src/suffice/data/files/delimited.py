"""CSV and its kin. Polars parses each block that is regular; the rest go row by row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from suffice.arrays import Booleans
from suffice.data.files.chunks import Chunk, RawTable, Shortcut
from suffice.data.files.extent import HEAD_ROWS, Row, find_extent, footer_kind, is_figure
from suffice.data.files.options import MOST_ROW_CHARACTERS, ReadOptions, option
from suffice.data.files.text import HEAD, open_text
from suffice.errors import DataError

_SEPARATORS = "\t;|,"  # A tie goes to the one less likely to be part of a value.
_SNIFFED_ROWS = 60
_QUOTE, _LINE_FEED = b'"\n'


class DelimitedFile(RawTable):
    def __init__(self, path: Path, options: ReadOptions, known: Collection[str]) -> None:
        self._path, self._options = path, options
        skipped = (options.skip_top or 0) + options.skip_after_header
        with open_text(path, options.encoding) as text:
            head = text.read(HEAD)
            while head.count("\n") < skipped + 10 and not text.finished:
                head += text.read(len(head))
            text.utf8(head, 1)
            separator = options.separator or _separator(head, options.skip_top or 0)
            quotes = _quotes(head, separator) if options.quotes is None else options.quotes
            self._dialect = Dialect(separator, quotes)
            all_rows = self._dialect.rows(head, 1, lambda: text.read(HEAD))
            rows = list(islice(all_rows, skipped + HEAD_ROWS))
        self._layout = find_extent(rows, options, known)
        last = next(row for row in reversed(rows) if row.extent)
        self._cells = max(len(last.cells), self._layout.width)
        self._sample = [row.cells for row in rows if row.number >= self._layout.first_row]
        self.names = self._layout.names
        self.semicolons = separator == ";"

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
        return bool(header) and all(
            column.dtype == pl.String and (column == header[int(column.name)]).any()
            for column in frame.iter_columns()
            if header.get(int(column.name))
        )

    def _has_blank_row(self, frame: pl.DataFrame, body: bytes) -> bool:
        for column in sorted(frame.iter_columns(), key=lambda column: column.dtype == pl.String):
            is_text = column.dtype == pl.String
            if not (column.has_nulls() or (is_text and (column.str.strip_chars() == "").any())):
                return False
        blank = rf'(?m)^[ \t"\x{{{ord(self._dialect.separator):x}}}]*\n'
        return pl.Series([body.decode()]).str.contains(blank).item()


@dataclass(frozen=True)
class Dialect:
    """How a text file separates and quotes its cells."""

    separator: str
    quotes: bool | None
    """None where nothing has shown whether quotes enclose cells or merely stand in them."""

    def rows(self, block: str, number: int, more: Callable[[], str] = str) -> Iterator[Row]:
        """The rows of a block, numbered from `number`. `more` continues an open quote."""
        lines = deque(block.split("\n")[:-1])
        taken: list[str] = []

        def feed() -> Iterator[str]:
            while lines:
                taken.append(lines.popleft())
                yield taken[-1] + "\n"
                if not lines:
                    lines.extend(more().split("\n")[:-1])

        reader = partial(csv.reader, delimiter=self.separator, skipinitialspace=True, strict=True)
        labels: set[str] = set()
        while lines:
            is_quoted = self.quotes is not False and '"' in lines[0]
            if not is_quoted:
                cells = self._split(lines.popleft())
            else:
                taken.clear()
                csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_CHARACTERS))
                try:
                    cells = next(reader(feed()))
                except csv.Error:
                    lines.extendleft(reversed(taken[1:]))
                    cells = self._split_around_strays(taken[0])
                else:
                    if len(taken) > 1 and self.quotes is None:
                        self._check_lines_are_one_row(taken, len(cells), labels, number)
            labels.add(cells[0])
            yield Row(number, cells, is_quoted)
            number += 1

    def _split(self, line: str) -> list[str]:
        return (line.split() or [""]) if self.separator == " " else line.split(self.separator)

    def _split_around_strays(self, line: str) -> list[str]:
        """One line's cells, where a quote that does not enclose a whole cell is a character."""
        separator = re.escape(self.separator)
        cell = rf'(?: *"((?:[^"]|"")*+)" *|([^{separator}]*)){separator}'
        found = re.findall(cell, line + self.separator)
        return [quoted.replace('""', '"') or bare for quoted, bare in found]

    def _check_lines_are_one_row(
        self, lines: list[str], width: int, labels: set[str], number: int
    ) -> None:
        """Two stray quotes can pair up and swallow the rows between them."""
        first, *rest = split = [self._split(line) for line in lines if line]
        if width == 1 or not rest or any(len(cells) != width for cells in split):
            return
        fit = (cells[0] in labels or cells[0] == first[0] or is_figure(cells[0]) for cells in rest)
        if self.separator == "\t" or all(fit):
            raise DataError(
                f"A quote in row {number:,} closes {len(lines) - 1:,} line(s) further down, but "
                f"each of those lines looks like a row. If they are rows, give "
                f"{option('quotes', False)}; if they are one cell, give --quotes."
            )

    def is_regular(self, data: bytes, width: int) -> bool:
        """Whether the block has no doubtful quotes, and `width` cells in each row."""
        codes = np.frombuffer(data, np.uint8)
        separators, ends = codes == ord(self.separator), codes == _LINE_FEED
        if self.quotes is not False and b'"' in data:
            quotes = codes == _QUOTE
            inside = _inside_quotes(quotes, separators | ends)
            if inside is None or (self.quotes is None and (ends & inside).any()):
                return False
            separators, ends = separators > inside, ends > inside
        starts = np.concatenate([[0], np.flatnonzero(ends)[:-1] + 1])
        # Counts in single bytes are quick, and the total shows any that wrapped round.
        counts = np.add.reduceat(separators.view(np.uint8), starts, dtype=np.uint8)
        total = np.count_nonzero(separators)
        return bool(total == len(starts) * (width - 1) and (counts == (width - 1) % 256).all())


def _inside_quotes(quotes: Booleans, bounds: Booleans) -> Booleans | None:
    """The bytes within quoted cells; None unless each quote is at a cell's edge or doubled."""
    inside = _running_parity(quotes)
    # What touches a quote from outside must be a bound or another quote.
    bare = ~(inside | quotes | bounds)
    is_stray = inside[-1] or (quotes[1:] & bare[:-1]).any() or (quotes[:-1] & bare[1:]).any()
    return None if is_stray else inside


def _running_parity(flags: Booleans) -> Booleans:
    """`np.logical_xor.accumulate`, eight flags at a time."""
    bits = np.packbits(flags)
    for shift in (1, 2, 4):
        bits ^= bits >> shift
    bits[1:] ^= np.bitwise_xor.accumulate(bits[:-1] & 1) * 255
    return np.unpackbits(bits, count=len(flags)).view(np.bool)


def _separator(head: str, skip: int) -> str:
    """The separator that splits the most rows, and splits them most evenly."""
    if declared := re.match(r'"?sep=([^\n"])"?\n', head):
        return declared[1]
    scores = {",": 0}
    for separator in filter(head.__contains__, _SEPARATORS):
        rows = islice(Dialect(separator, True).rows(head, 1), skip, skip + _SNIFFED_ROWS)
        widths = [len(row.cells) for row in rows if row.extent]
        split = Counter(width for width in widths if width > 1)
        if split and (2 * split.total() > len(widths) or min(widths[-2:]) > 1):
            scores[separator] = split.total() + max(split.values())
    if not any(scores.values()) and _is_spaced(head.split("\n")[skip : skip + _SNIFFED_ROWS]):
        return " "
    return max(_SEPARATORS, key=lambda separator: scores.get(separator, -1))


def _is_spaced(lines: list[str]) -> bool:
    """Whether these are columns of numbers with spaces between, rather than sentences."""
    rows = [cells for cells in map(str.split, lines) if cells]
    return len(set(map(len, rows))) == 1 and sum(map(is_figure, rows[-1])) > 1


def _quotes(head: str, separator: str) -> bool | None:
    if '"' not in head:
        return None
    lines = [line.split(separator) for line in head.split("\n") if line]
    codes = np.frombuffer(head.encode(), np.uint8)
    bounds = (codes == ord(separator)) | (codes == _LINE_FEED)
    if _inside_quotes(codes == _QUOTE, bounds) is not None:
        # Quotes that pair up within a line are no accident.
        paired = any(line.count('"') % 2 == 0 for line in head.split("\n") if '"' in line)
        return True if paired else None
    cells = [cell.strip() for line in lines for cell in line if '"' in cell]
    enclosed = sum(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    even = len({len(line) for line in lines}) == 1
    quoted_header = all(cell.startswith('"') for cell in lines[0])
    return False if even and 2 * enclosed < len(cells) and not quoted_header else None
