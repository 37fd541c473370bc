import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from suffice import DataError, Note, TooLarge, read_table
from suffice.data.files import columnar, sheets
from suffice.data.files.reader import TableFiles

TABLE = pl.DataFrame(
    {
        "名字": ["甲", None, "é"] * 10,
        "n": [1, 2, None] * 10,
        "x": [1 / 3, 1.5e-12, -2.0] * 10,
        "ok": [True, False, None] * 10,
        "on": [date(2024, 1, 2), None, date(1999, 12, 31)] * 10,
    }
)


@pytest.mark.parametrize("writer", ["csv", "parquet", "ipc", "ipc_stream", "ndjson", "excel"])
def test_every_format_gives_the_same_table(tmp_path, monkeypatch, small_blocks, writer):
    monkeypatch.setattr(columnar, "_MOST_ROWS", 7)
    monkeypatch.setattr(sheets, "_CELLS_A_CHUNK", 40)
    path = tmp_path / "table.data"
    getattr(TABLE, f"write_{writer}")(path)
    assert_frame_equal(read_table(path), TABLE, rel_tol=1e-15, abs_tol=0)
    assert_frame_equal(read_table(path, columns=["N", "ok"]), TABLE["n", "ok"])
    assert len(list(TableFiles(path).batches())) > 1
    assert read_table(path, columns=[]).height == 30


@pytest.mark.parametrize("writer", ["parquet", "ipc", "excel"])
def test_a_file_cut_short(tmp_path, writer):
    path = tmp_path / "table.data"
    getattr(TABLE, f"write_{writer}")(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DataError, match=r"damaged|not a workbook"):
        read_table(path)


def test_parquet_types_are_kept_and_standardised(tmp_path):
    path = tmp_path / "table.parquet"
    pl.DataFrame(
        {
            "code": ["12", " NA"],
            "level": pl.Series(["a ", "b"], dtype=pl.Categorical),
            "small": pl.Series([1, 2], dtype=pl.UInt8),
            "x": pl.Series([1, float("nan")], dtype=pl.Float32),
            "money": [Decimal("1.50"), None],
            "at": [datetime(2024, 1, 1, 12, tzinfo=UTC), None],
            "list": [[1], [2]],
        }
    ).write_parquet(path)
    with pytest.raises(DataError, match=r"'list' holds lists.*--ignore list"):
        read_table(path)
    rows = [("12", "a", 1, 1.0, 1.5, datetime(2024, 1, 1, 12)), (None, "b", 2, None, None, None)]
    assert repr(read_table(path, ignore="list").rows()) == repr(rows)
    files = TableFiles(path, types={"code": "number", "x": "category"}, columns=["code", "x"])
    assert next(files.batches()).frame.rows() == [(12, "1"), (None, None)]


def test_json_lines(read, small_blocks):
    table = read('{"a": 1}\n' * 200 + '\n{"b": {"c": [true]}, "a": "2.5"}\n')
    assert table == {"a": [1] * 200 + [2.5], "b": [None] * 200 + ['{"c": [true]}']}


@pytest.mark.parametrize(
    "line", ['{"a": 2', "[1]", '{"a": 1} x', '{"a":' + "[" * 10**5 + "]" * 10**5 + "}"], ids=len
)
def test_a_bad_json_line_is_placed(read, line):
    with pytest.raises(DataError, match="Line 2 is not one whole JSON object"):
        read('{"a": 1}\n' + line + "\n")


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write("A1", "About")
        for name, last in [("Good", 3), ("Bad", "oops")]:
            sheet = book.add_worksheet(name)
            sheet.write_column("C3", ["n", 1, 2, last])
            sheet.write_column("D3", ["level", "a", "b", "c"])
    with pytest.warns(Note, match="Read sheet 'Good'.*--sheet"):
        assert read_table(path).rows() == [(1, "a"), (2, "b"), (3, "c")]
    for choice in ["bad", 3]:
        with pytest.raises(DataError, match="Row 6 has 'oops'"):
            read_table(path, sheet=choice)
    with pytest.raises(DataError, match="no sheet 'Goood'"):
        read_table(path, sheet="Goood")


def test_a_sheet_with_a_far_cell_is_refused_before_it_is_laid_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", 1)
    with pytest.raises(TooLarge, match="cells in a sheet"):
        read_table(tmp_path / "book.xlsx")


def test_a_workbook_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("suffice.data.files.sheets.MOST_WORKBOOK_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(TooLarge, match="unpacked"):
        read_table(tmp_path / "book.xlsx")
