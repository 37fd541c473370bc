"""How a text file separates and quotes its cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from suffice.data.files.extent import Row, is_figure
from suffice.data.files.options import (
    MOST_ROW_CHARACTERS,
    ReadOptions,
    option,
)
from suffice.errors import DataError

_SEPARATORS = "\t;|,"  # A tie goes to the one less likely to be part of a value.
_SNIFFED_ROWS = 60
_QUOTE, _LINE_FEED = b'"\n'

Mask = NDArray[np.bool]


@dataclass(frozen=True)
class Dialect:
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

        labels: set[str] = set()
        while lines:
            is_quoted = self.quotes is not False and '"' in lines[0]
            if not is_quoted:
                cells = self._split(lines.popleft())
            else:
                taken.clear()
                try:
                    cells = next(self._reader(feed()))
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

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_CHARACTERS))
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)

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
        if self.separator == "\t" or all(
            cells[0] in labels or cells[0] == first[0] or is_figure(cells[0]) for cells in rest
        ):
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
            if inside is None:
                return False
            if self.quotes is None and (ends & inside).any():
                return False
            separators, ends = separators > inside, ends > inside
        starts = np.concatenate([[0], np.flatnonzero(ends)[:-1] + 1])
        # Counts in single bytes are quick, and the total shows any that wrapped round.
        counts = np.add.reduceat(separators.view(np.uint8), starts, dtype=np.uint8)
        total = np.count_nonzero(separators)
        return bool(total == len(starts) * (width - 1) and (counts == (width - 1) % 256).all())


def _inside_quotes(quotes: Mask, bounds: Mask) -> Mask | None:
    """The bytes within quoted cells; None unless each quote is at a cell's edge or doubled."""
    inside = _running_parity(quotes)
    # What touches a quote from outside must be a bound or another quote.
    bare = ~(inside | quotes | bounds)
    is_stray = inside[-1] or (quotes[1:] & bare[:-1]).any() or (quotes[:-1] & bare[1:]).any()
    return None if is_stray else inside


def _running_parity(flags: Mask) -> Mask:
    """`np.logical_xor.accumulate`, eight flags at a time."""
    bits = np.packbits(flags)
    for shift in (1, 2, 4):
        bits ^= bits >> shift
    bits[1:] ^= np.bitwise_xor.accumulate(bits[:-1] & 1) * 255
    return np.unpackbits(bits, count=len(flags)).view(np.bool)


def find_dialect(head: str, options: ReadOptions) -> Dialect:
    separator = options.separator or _separator(head, options.skip_top or 0)
    return Dialect(
        separator, _quotes(head, separator) if options.quotes is None else options.quotes
    )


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
