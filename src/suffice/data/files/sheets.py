"""One sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import fastexcel
import polars as pl

from suffice.data.files.chunks import Chunk, RawTable, Shortcut
from suffice.data.files.extent import HEAD_ROWS, Row, find_extent
from suffice.data.files.options import ReadOptions, check_limit, option
from suffice.data.names import match_names
from suffice.errors import DataError, listed, note, unknown

# A sheet cannot be streamed.
MOST_WORKBOOK_BYTES = 2**30
MOST_SHEET_CELLS = 50_000_000

_CELLS_A_CHUNK = 500_000
_FILLED_CELL = r' r="[A-Z]{1,7}[0-9]{1,18}"(?:[^>]*[^/>])?>'


class SheetFile(RawTable):
    def __init__(self, path: Path, options: ReadOptions, known: Collection[str]) -> None:
        if zipfile.is_zipfile(path):
            _check_size(path)
        try:
            self._cells = _read_sheet(fastexcel.read_excel(path.read_bytes()), options.sheet)
        except BaseException as error:
            # A panic in its Rust core has a class that cannot be imported.
            if not (isinstance(error, fastexcel.FastExcelError) or "Panic" in type(error).__name__):
                raise
            reason = str(error).partition("\n")[0]
            raise DataError(f"It is not a workbook that can be read ({reason}).") from None
        head = HEAD_ROWS + (options.skip_top or 0) + options.skip_after_header
        self._layout = find_extent(self._rows(0, head), options, known)
        self.names = self._layout.names

    def chunks(self, wanted: dict[str, int], shortcut: Callable[[], Shortcut]) -> Iterator[Chunk]:
        height, step = self._cells.height, max(_CELLS_A_CHUNK // self._cells.width, 1)
        # The last chunk takes the remainder, so that a footer has rows above it.
        starts = range(0, max(height - step, 0) + 1, step)
        for start, stop in zip(starts, [*starts[1:], height], strict=True):
            yield self._layout.chunk(self._rows(start, stop), wanted, stop / height)

    def _rows(self, start: int, stop: int) -> list[Row]:
        rows = enumerate(self._cells[start:stop].iter_rows(), start + 1)
        return [Row(number, list(cells)) for number, cells in rows]


def _read_sheet(book: fastexcel.ExcelReader, choice: str | int | None) -> pl.DataFrame:
    """Every cell as text."""
    name = _first_table(book) if choice is None else _named(book.sheet_names, str(choice))
    texts, numbers = (_load(book, name, dtype).to_polars() for dtype in ("string", "float"))
    return pl.DataFrame([_with_all_digits(text, numbers[text.name]) for text in texts])


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    check_limit("cells in a sheet", sheet.height * sheet.width, MOST_SHEET_CELLS)
    return sheet


def _with_all_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it gives it as text."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts).fill_null("")


def _first_table(book: fastexcel.ExcelReader) -> str:
    """The first visible sheet that holds more than notes."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (_load(book, name, "string") for name in book.sheet_names)
    visible = (sheet for sheet in sheets if sheet.height and sheet.visible == "visible")
    is_table = {sheet.name: min(sheet.height, sheet.width) > 1 for sheet in visible}
    if not is_table:
        raise DataError("There is no table in it: no visible sheet holds anything.")
    name = max(is_table, key=is_table.__getitem__)
    if len(is_table) > 1:
        note(f"Read sheet {name!r} of {listed(is_table)}. {option('sheet', 2)} picks the second.")
    return name


def _named(names: list[str], choice: str) -> str:
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    if name := (by_position | match_names([choice], names)).get(choice):
        return name
    raise unknown("sheet", choice, names)


def _check_size(path: Path) -> None:
    """A sheet is unpacked whole, into a grid that reaches to its farthest cell."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_limit("bytes in an unpacked workbook", unpacked, MOST_WORKBOOK_BYTES)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                check_limit("cells in a sheet", _grid(archive, name), MOST_SHEET_CELLS)


def _grid(archive: zipfile.ZipFile, name: str) -> int:
    """Rows times columns up to the farthest cells that hold a value."""
    height = width = 0
    with archive.open(name) as sheet:
        while xml := sheet.read(2**22):
            found = pl.Series([xml.decode(errors="replace")]).str.extract_all(_FILLED_CELL)
            places = found[0].str.extract_groups(r'r="([A-Z]+)(\d+)').struct.unnest()
            height = max(height, *places["2"].cast(pl.Int64).top_k(1), 0)
            width = max(width, *map(_column_number, places["1"].unique()), 0)
    return height * width


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))
