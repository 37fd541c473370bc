"""One table saved in many ways gives one result, or a message that settles the doubt."""

import bz2
import gzip
import lzma
import unicodedata

import pytest

from suffice import DataError, Note, TooLarge
from suffice.data.files.options import (
    MOST_COLUMNS,
    MOST_ROW_CHARACTERS,
)

CLEAN = "city,rooms,area\nZürich,3,71.5\n北京,2,48.25\nSão Paulo,4,\nZürich,1,30.0\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
TABLE = {
    "city": ["Zürich", "北京", "São Paulo", "Zürich"],
    "rooms": [3, 2, 4, 1],
    "area": [71.5, 48.25, None, 30.0],
}
QUOTED = '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": "\ufeff" + QUOTED,
    "UTF-16 with its mark": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "mixed ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 2),
    "doubled ends": CLEAN.replace("\n", "\r\r\n"),
    "no last end": CLEAN.rstrip(),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n  \n"),
    "bare separators": CLEAN.replace("\n", "\n,,\n , , \n"),
    "title": "Flats for sale\n" + CLEAN,
    "padded title": "Flats for sale,,\n,,\n" + CLEAN,
    "title with commas": "Flats, 2024\nby A, B, C and D, Ltd\n\n" + CLEAN,
    "comments": "# exported today\n# by us\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": QUOTED.replace(",", " , "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "12.0": CLEAN.replace(",3,", ",3.0,"),
    "joined files": HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    **{
        f"blank as {blank}": CLEAN.replace("4,\n", f"4,{blank}\n")
        for blank in ["NA", "n/a", "?", "#N/A", "NaN", "null", "-", "None"]
    },
}


@pytest.mark.parametrize("way", SAME)
def test_same_result_as_the_clean_file(read, way):
    assert repr(read(SAME[way])) == repr(TABLE)


DOUBTFUL = {
    "no header": (BODY, "no header: row 1 .*--no-header", {"names": list(TABLE)}),
    "units": (
        HEADER + ",count,m²\n" + BODY,
        "Row 2 has 'count' in column 'rooms'.*--skip-after-header 1",
        {"skip_after_header": 1},
    ),
    "totals": (CLEAN + "Total,10,149.75\n", "Row 6.*totals.*--skip-bottom 1", {"skip_bottom": 1}),
    "footnote": (CLEAN + "\nFrom the town hall,,\n", "Row 7.*footnote", {"skip_bottom": 1}),
    "stray word": (
        CLEAN.replace("4,\n", "4,ask\n"),
        r"Row 4 has 'ask' in column 'area'.*--blank ask \(read_table: blank='ask'\)",
        {"blank": "ask"},
    ),
    "short row": (CLEAN.replace("4,\n", "4\n"), "Row 4 has 2 of", {"fill_short_rows": True}),
    "GBK": (
        CLEAN.encode("gb18030"),
        "Line 2 .* not UTF-8.*--encoding",
        {"encoding": "gb18030"},
    ),
    "UTF-16 with no mark": (CLEAN.encode("utf-16-le"), "utf-16-le", {"encoding": "utf-16-le"}),
}


@pytest.mark.parametrize("way", DOUBTFUL)
def test_a_doubt_is_named_and_an_option_settles_it(read, way):
    content, message, options = DOUBTFUL[way]
    with pytest.raises(DataError, match=f"table.csv: .*{message}"):
        read(content)
    assert read(content, **options) == TABLE


@pytest.mark.parametrize(("encoding", "word"), [("gbk", "男"), ("windows-1252", "café €")])
def test_encodings(read, encoding, word):
    content = f"{word},n\n{word}!,1\n".encode(encoding)
    with pytest.raises(DataError, match=f"Line 1 .*{encoding}"):
        read(content)
    assert read(content, encoding=encoding) == {word: [f"{word}!"], "n": [1]}


def test_a_skipped_title_is_remarked_on(read):
    with pytest.warns(Note, match="row 2, below 'Flats for sale'"):
        read(SAME["title"])


def test_skip_top_overrides_the_search_for_a_header(read):
    assert read("a,b,c\n1,2,3\n" + CLEAN, skip_top=2) == TABLE


def test_columns_without_a_header_are_numbered(read):
    assert list(read(BODY, header=False)) == ["column_1", "column_2", "column_3"]


def test_a_header_of_numbers_must_be_vouched_for(read):
    with pytest.raises(DataError, match="--header"):
        read("2023,2024\n1,2\n")
    assert read("2023,2024\n1,2\n", header=True) == {"2023": [1], "2024": [2]}
    assert read("town,2023,n\nA,1,2\n") == {"town": ["A"], "2023": [1], "n": [2]}


def test_an_unnamed_index_is_a_column(read):
    assert read(",a\n0,x\n1,y\n") == {"column_1": [0, 1], "a": ["x", "y"]}


def test_duplicate_names(read):
    content = "a,b,a\n1,2,3\n"
    with pytest.raises(DataError, match=r"Columns 1, 3 .* 'a'.*--rename-duplicates"):
        read(content)
    assert read(content, rename_duplicates=True) == {"a": [1], "b": [2], "a_2": [3]}
    assert read(content, ignore="a") == read(content, columns=["b"]) == {"b": [2]}


def test_unlabelled_totals(read):
    content = "a,b\n" + "".join(f"{n},{n * n}\n" for n in range(1, 8)) + "28,140\n"
    with pytest.raises(DataError, match="Row 9, the last, holds the sums"):
        read(content)
    assert read(content, skip_bottom=0)["a"][-1] == 28
    assert read(content, skip_bottom=1)["a"][-1] == 7


def test_a_row_of_averages(read):
    with pytest.raises(DataError, match="Row 4, the last"):
        read("grade,n\ngood,1\nbad,2\nAverage,1.5\n")
    assert read("grade,n\ngood,1\nbad,2\nAverage,7\n")["n"] == [1, 2, 7]


def test_a_last_row_with_blanks_is_data(read):
    assert read("town,n\nBern,1\nSan José,\n")["n"] == [1, None]


def test_numbers_with_spaces_between(read):
    assert read("  a    b\n  1  2.5\n 10 -3.5\n") == {"a": [1, 10], "b": [2.5, -3.5]}


def test_a_level_called_total_is_data(read):
    assert read("firm,n\nTotal,1\nShell,2\nTotal,4\n")["n"] == [1, 2, 4]


@pytest.mark.parametrize("columns", [None, ["a"]])
def test_a_long_row_is_not_hidden_by_a_short_one(read, columns):
    with pytest.raises(DataError, match="Row 3 has 4 cells"):
        read("a,b,c\nx,y,z\np,q,r,s\nt,u\nv,w,k\n", columns=columns)


def test_one_column(read):
    assert read('x\n1\n\n""\nNA\n2\n') == {"x": [1, None, None, 2]}
    assert read("x\n1,5\n2,25\n3\n", separator=";") == {"x": [1.5, 2.25, 3]}


def test_quoted_cells(read):
    content = 'n,text\n1,"a, b"\n2,"two\r\nlines, here"\n3,"say ""hi"""\n'
    assert read(content)["text"] == ["a, b", "two\nlines, here", 'say "hi"']


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotes_swallow_no_rows(read, separator):
    texts = ['"open', "plain", '5" nail', '"Hi" she said', 'shut"', '"open again']
    content = "".join(f"{n}{separator}{text}\n" for n, text in [("n", "text"), *enumerate(texts)])
    assert read(content)["text"] == texts


def test_stray_quotes_among_real_ones(read):
    content = '"n","text"\n1,"a, b"\n2,5" nail\n3,"open\n4,"c, d"\n'
    assert read(content)["text"] == ["a, b", '5" nail', '"open', "c, d"]


def test_stray_quotes_that_pair_up_are_a_doubt(read):
    content = 'n,text\n1,"open\n2,plain\n3,shut"\n'
    with pytest.raises(DataError, match=r"row 2 .*--no-quotes"):
        read(content)
    assert read(content, quotes=False)["n"] == [1, 2, 3]
    assert read(content, quotes=True)["n"] == [1]


def test_text_that_starts_like_compressed_data(read):
    assert read("x^2,y\nx^3,1\n") == {"x^2": ["x^3"], "y": [1]}


@pytest.mark.parametrize("content", ["", "\n\n", ",,\n"])
def test_nothing_at_all(read, content):
    with pytest.raises(DataError, match="no table"):
        read(content)


def test_limits(read):
    with pytest.raises(TooLarge, match="columns is 100,000"):
        read("a," * MOST_COLUMNS + "a\n")
    with pytest.raises(TooLarge, match="characters in a row"):
        read(gzip.compress(b"a" * 2 * MOST_ROW_CHARACTERS, 1))


@pytest.mark.parametrize(
    "options", [{"separator": "::"}, {"decimal": ";"}, {"encoding": "elvish"}, {"skip_top": -1}]
)
def test_bad_options(read, options):
    with pytest.raises(DataError, match=r"must be|no encoding|negative"):
        read(CLEAN, **options)
