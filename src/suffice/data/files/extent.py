"""Finding the table among the rows of a sheet or a text file: titles, header and footer."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from suffice.data.files.chunks import Chunk, table
from suffice.data.files.notation import plain_numbers
from suffice.data.files.options import BLANKS, MOST_COLUMNS, ReadOptions, check_limit, option
from suffice.data.names import folded, tidy
from suffice.errors import DataError, TooLarge, listed, note

HEAD_ROWS = 100
"""How many rows, after those skipped on request, show where the table is."""

_FIGURE = re.compile(r"[-+−($€£¥]*[.,]?\d[-+\d.,:/eET %)]*")
_MOST_TITLES = 50
_TOTAL = re.compile(r"(?i)((grand |sub)?total[se]?|totaal|sum|summe|gesamt|[合总總小][计計])\W*")
_AVERAGE = re.compile(r"(?i)(average|mean|平均值?)\W*")
_REMARK = re.compile(r"[*#].*|.*[:：].*\w.*|(\S+\s+){3}.*")
_FEWEST_SUMMED = 5


class Row(NamedTuple):
    number: int
    """Counted as a spreadsheet shows it: from 1, titles and blank rows included."""
    cells: list[str]
    is_quoted: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def shown(self) -> str:
        return listed((cell[:30] for cell in self.filled), 4)

    @property
    def extent(self) -> int:
        """The number of cells up to the last that holds something."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1].strip():
            extent -= 1
        return extent


def is_figure(cell: str) -> bool:
    """Whether the cell looks like a number or a date, and so unlike a name."""
    return _FIGURE.fullmatch(cell.strip()) is not None


@dataclass(frozen=True)
class Extent:
    """Where the table is. Columns with neither name nor values are not part of it."""

    names: list[str]
    positions: list[int]
    header: list[str]
    first_row: int
    options: ReadOptions

    @property
    def width(self) -> int:
        return self.positions[-1] + 1

    def chunk(self, rows: list[Row], wanted: dict[str, int], share: float) -> Chunk:
        """The rows that hold data, as text. A share of 1 marks the end of the table."""
        body = [row for row in rows if row.number >= self.first_row and self._holds_data(row)]
        if share == 1:
            body = self._without_footer(body, is_all=rows[0].number <= self.first_row)
        width = self.width
        for row in body:
            if len(row.cells) > width and row.extent > width:
                raise DataError(
                    f"Row {row.number:,} has {row.extent} cells, but the table has {width}. Put "
                    "double quotes around a value that holds the separator, or name the "
                    f"separator, as in {option('separator', ';')}, or the number of rows above "
                    f"the header, as in {option('skip_top', 1)}."
                )
            if len(row.cells) < width and not self.options.fill_short_rows:
                raise DataError(
                    f"Row {row.number:,} has {len(row.cells)} of the table's {width} cells: "
                    f"{row.shown}. Mend the row, or give {option('fill_short_rows', True)} if the "
                    "missing cells are blanks at its end, or --skip-bottom ROWS if it starts a "
                    "footer."
                )
        columns = list(zip_longest(*(row.cells for row in body), fillvalue=""))
        columns += [("",) * len(body)] * (width - len(columns))
        places = {name: self.positions[index] for name, index in wanted.items()}
        cells = [pl.Series(name, columns[place], pl.String) for name, place in places.items()]
        return Chunk(table(cells, len(body)), [row.number for row in body], share)

    def _holds_data(self, row: Row) -> bool:
        is_filled = bool("".join(row.cells).strip())
        if self.width == 1:
            return is_filled or row.is_quoted  # "" is how a lone blank cell is written.
        return is_filled and row.cells != self.header  # Joined files repeat their header.

    def _without_footer(self, body: list[Row], is_all: bool) -> list[Row]:
        if (count := self.options.skip_bottom) is not None:
            if count > len(body) and not is_all:
                raise TooLarge(f"At most {len(body):,} rows can be skipped at its end.")
            return body[: max(len(body) - count, 0)]
        if len(body) > 1 and (kind := footer_kind(body[-1], body[:-1], self.width)):
            raise footer_error(body[-1].number, f"{kind}: {body[-1].shown}")
        return body


def find_extent(head: Iterable[Row], options: ReadOptions, known: Collection[str]) -> Extent:
    """The extent that a file's first rows show. `known` are names that the header may hold."""
    rows = [row for row in head if row.number > (options.skip_top or 0) and row.extent]
    if not rows:
        raise DataError("There is no table in it: no row holds anything.")
    check_limit("columns", max(row.extent for row in rows), MOST_COLUMNS)
    expected = {folded(name) for name in [*known, *options.names]}
    start = _start(rows, expected) if options.skip_top is None else 0
    titles, (first, *body) = rows[:start], rows[start:]
    header = list(first.cells)
    if not _has_header(first, body, options, expected):
        header, body = [], [first, *body]
    if titles:
        note(f"The table starts at row {first.number}, below {titles[0].filled[0][:60]!r}.")
    skipped, body = body[: options.skip_after_header], body[options.skip_after_header :]
    first_row = skipped[-1].number + 1 if skipped else first.number + bool(header)
    names = _names(options.names or header, first, body)
    if options.names and not first.extent <= len(options.names) <= len(first.cells):
        raise DataError(f"{len(options.names)} names were given for {first.extent} columns.")
    return Extent(list(names.values()), list(names), header, first_row, options)


def _start(rows: list[Row], expected: set[str]) -> int:
    """The index of the first row that is not a title."""
    top = rows[:_MOST_TITLES]
    matches = [_matches(row, expected) for row in top] if expected else [0]
    if max(matches) > 1:
        return matches.index(max(matches))
    lengths = Counter(len(row.cells) for row in reversed(rows))
    usual = max(lengths, key=lambda length: (length > 1 and lengths[length] > 1, lengths[length]))
    width = max(row.extent for row in rows if len(row.cells) == usual)
    for index, row in enumerate(top):
        if row.extent == width and 2 * len(row.filled) >= width:
            return index if index and _are_titles(rows[:index], row, rows[index + 1 :]) else 0
    return 0


def _are_titles(above: list[Row], row: Row, below: list[Row]) -> bool:
    if all(2 * len(title.filled) <= row.extent for title in above):
        return True
    set_apart = row.number > above[-1].number + 1 or above[-1].filled[0].startswith("#")
    return _names_figures(row, below) or (set_apart and not any(map(is_figure, row.cells)))


def _matches(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(map(folded, row.cells)))


def _names_figures(row: Row, below: list[Row]) -> bool:
    """Whether some word in the row stands over a column of numbers."""
    for cell, *column in zip_longest(row.cells, *(row.cells for row in below), fillvalue=""):
        if cell.strip() not in BLANKS and not is_figure(cell):
            values = [value for value in column if value.strip() not in BLANKS]
            if 10 * sum(map(is_figure, values)) > 9 * len(values):
                return True
    return False


def _has_header(first: Row, body: list[Row], options: ReadOptions, expected: set[str]) -> bool:
    if options.header is not None:
        return options.header
    if _matches(first, expected) or (not options.names and _names_figures(first, body)):
        return True
    if options.names or (expected and all(re.fullmatch(r"column_\d+", name) for name in expected)):
        return False
    if first.filled == list(map(str, range(len(first.filled)))):
        return True
    others = [row.cells for row in body if row.cells != first.cells]
    for cell, *column in zip_longest(first.cells, *others, fillvalue=""):
        if is_figure(cell) or (cell.strip() and cell in column):
            raise DataError(
                f"There seems to be no header: row {first.number} looks like data ({first.shown}). "
                f"Give {option('header', False)} to call the columns column_1, column_2 and so "
                "on, --names to name them, --header if that row does hold the names, or "
                "--skip-top ROWS if they are further down."
            )
    return True


def _names(header: Sequence[str], first: Row, body: list[Row]) -> dict[int, str]:
    """The name at each position that has a name or a value."""
    names = {}
    for position in range(max(len(header), len(first.cells))):
        values = ("".join(row.cells[position : position + 1]).strip() for row in body)
        if position < len(header) and (name := tidy(header[position])):
            names[position] = name
        elif (not header and position < first.extent) or any(values):
            names[position] = f"column_{position + 1}"
    return names


def footer_kind(last: Row, above: Sequence[Row], width: int) -> str | None:
    """What the last row's words show it to be, if it is unlike all those above it."""
    label = next(iter(last.filled), "")
    if _TOTAL.fullmatch(label) or (_AVERAGE.fullmatch(label) and _holds_a_mean(last, above)):
        is_level = any(label in row.filled for row in above)
        return None if is_level else "looks like a row of totals"
    if last.extent == 1 < width and _is_remark(label):
        is_usual = any(row.extent == 1 or _is_remark(row.cells[0]) for row in above)
        return None if is_usual else "looks like a footnote"
    return None


def _is_remark(cell: str) -> bool:
    return not is_figure(cell) and _REMARK.match(cell[:200]) is not None


def _holds_a_mean(last: Row, above: Sequence[Row]) -> bool:
    """Tells a row of averages from one whose level is "average"."""
    for cells in zip(last.cells, *(row.cells for row in above), strict=False):
        numbers = plain_numbers(pl.Series(cells).str.replace(",", ".", literal=True))
        rest = numbers[1:].drop_nulls().to_list()
        if numbers[0] and rest and math.isclose(numbers[0], sum(rest) / len(rest), rel_tol=0.01):
            return True
    return not above


def ends_in_sums(frame: pl.DataFrame, sums: dict[str, float]) -> bool:
    """Whether the last row adds up the others. `sums` are of whole columns, that row included."""
    if frame.height <= _FEWEST_SUMMED:
        return False
    last = frame.row(-1, named=True)
    filled = [name for name in sums if last[name]]
    summed = [
        name
        for name in filled
        if math.isclose(2 * last[name], sums[name], rel_tol=1e-6)
        and (frame[name][:-1].abs() < abs(last[name])).all()
    ]
    return 2 * len(summed) >= len(filled) and len(summed) >= (1 if None in last.values() else 2)


def footer_error(number: int, fault: str) -> DataError:
    return DataError(
        f"Row {number:,}, the last, {fault}. "
        f"Leave it out with {option('skip_bottom', 1)}, or keep it with --skip-bottom 0."
    )
