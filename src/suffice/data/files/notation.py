"""Values as people write them: 1.234,5 and 1 234.5, $12, 7%, (3) and −3, dates and times."""

import re

import polars as pl

MARKS = (".", ",")
_SPACES = r" '’\x{a0}\x{202f}"
_STAND_INS = dict(zip("−－．％０１２３４５６７８９", "--.%0123456789", strict=True))
_PLAIN_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)++")
_SURE_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0\.")
_WITH_UNIT = re.compile(r"[-+]?[0-9][0-9.,]* ?((?:[^\W\d]|[°℃㎡])[^\s\d]{0,7}[23]?)")

_TIME = r"(?:[ T,]+([0-9]{1,2}:[0-9]{2}.*))?$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DATE = (
    r"(?i)^([0-9]{4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,2}日?"
    r"|[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}"
    r"|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}"
    rf"|[0-9]{{1,2}}[- ]{_MONTH}[-, ]+[0-9]{{2,4}}|{_MONTH}[- ][0-9]{{1,2}}[-, ]+[0-9]{{4}})"
) + _TIME
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f%#z", "%H:%M%#z")


def plain_numbers(texts: pl.Series) -> pl.Series:
    """Int64 if all are integers, else Float64, with null where a text is not a plain number."""
    if "." not in "".join(texts.head(10).drop_nulls()):
        integers = texts.cast(pl.Int64, strict=False)
        if integers.null_count() == texts.null_count():
            return integers
    return texts.cast(pl.Float64, strict=False)


def plain_dtype(texts: list[str]) -> pl.DataType | None:
    """The type of a few numbers that are beyond doubt; None for any other texts."""
    lines = "".join(f"{text}\n" for text in texts)
    if not _PLAIN_LINES.fullmatch(lines):
        return None
    if lines.replace("-", "").replace("\n", "").isdigit():
        return pl.Int64()
    return pl.Float64() if _SURE_POINT.search(lines) else None


def written_numbers(texts: pl.Series, mark: str) -> pl.Series:
    """Like `plain_numbers`, for a decimal `mark`, digits in groups, currencies and percentages."""
    other = MARKS[mark == "."]
    if not texts.str.contains(other, literal=True).any():
        numbers = plain_numbers(texts.str.replace(mark, ".", literal=True))
        if numbers.null_count() == texts.null_count():
            return numbers
    group = rf"[{other}{_SPACES}]"
    whole = rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    number = rf"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$"
    bare = texts.str.replace_many(_STAND_INS).str.replace(r"\s?[$€£¥￥₹]\s?", "")
    bare = bare.str.replace(r"^\((.*)\)$|^(.*)-$", "-$1$2")
    are_percentages = bare.str.ends_with("%").all()
    if are_percentages:
        bare = bare.str.replace(r"\s?%$", "")
    bare = bare.set(~bare.str.contains(number).fill_null(True), None)
    numbers = plain_numbers(bare.str.replace_all(group, "").str.replace(mark, ".", literal=True))
    return numbers / 100 if are_percentages else numbers


def shown_mark(texts: pl.Series) -> str | None:
    """The decimal mark that most of the texts allow alone. 1,234 and 1.234 allow either."""
    digits = texts.str.extract(rf"^[^\w.,]*([0-9.,{_SPACES}]*[0-9])(?:[eE][-+]?[0-9]+)?[^\w.,]*$")
    digits = digits.filter(~digits.str.contains(r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"))
    point, comma = (
        digits.str.contains(rf"^[^{mark}]*[{mark}][0-9]+$|^[0-9]+([{other}][0-9]{{3}}){{2}}$").sum()
        for mark, other in (MARKS, MARKS[::-1])
    )
    return None if point == comma == 0 else MARKS[comma > point]


def unit_of(text: str) -> str | None:
    """The "kg" of "12 kg"."""
    found = _WITH_UNIT.fullmatch(text)
    return found[1] if found else None


def would_lose_digits(texts: list[str]) -> bool:
    """Whether these are digits that a number would lose some of: 00501, or 20 in a row."""
    lossy = any((text[0] == "0" and len(text) > 2) or len(text) > 19 for text in texts)
    return lossy and all(map(str.isdigit, texts))


def written_dates(texts: pl.Series, day_first: bool) -> pl.Series:
    """Datetimes, in UTC where a zone is given, with null where a text is not a date."""
    distinct = texts.drop_nulls().unique()
    parts = distinct.str.extract_groups(DATE).struct.unnest()
    day = pl.col("1").str.replace_all(r"[-/., 年月]+", "-").str.strip_suffix("日")
    day = day.str.replace("([A-Za-z]{3})[A-Za-z]*", "$1")
    order = "%d-%m" if day_first else "%m-%d"
    short_year = pl.col("1").str.contains(r"^[0-9]{1,2}[^0-9].*[^0-9][0-9]{2}$")
    date = (
        pl.when(pl.col("1").str.contains("^[0-9]{4}"))
        .then(day.str.to_date("%Y-%m-%d", strict=False))
        .when(short_year)
        .then(_first_date(day, [f"{order}-%y", "%d-%b-%y"]))
        .otherwise(_first_date(day, [f"{order}-%Y", "%d-%b-%Y", "%b-%d-%Y"]))
    )
    clock = pl.col("2").str.strip_suffix(" UTC").fill_null("00:00")
    stamps = parts.select(date.cast(pl.String) + " " + clock).to_series()
    return texts.replace_strict(distinct, _moments(stamps), default=None)


def _first_date(texts: pl.Expr, formats: list[str]) -> pl.Expr:
    return pl.coalesce(texts.str.to_date(spelling, strict=False) for spelling in formats)


def _moments(stamps: pl.Series) -> pl.Series:
    moments = pl.Series(dtype=pl.Datetime("us")).extend_constant(None, len(stamps))
    for clock in _CLOCKS:
        if moments.null_count() == stamps.null_count():
            break
        parsed = stamps.str.to_datetime(f"%Y-%m-%d {clock}", time_unit="us", strict=False)
        moments = moments.fill_null(parsed.dt.replace_time_zone(None))
    return moments


def shown_order(texts: pl.Series) -> bool | None:
    """Whether the day comes first, if any text tells: 31/1/2024 does, and so do dots."""
    large = "(?:1[3-9]|2[0-9]|3[01])"
    day_first = rf"{large}[-/][0-9]{{1,2}}[-/]|[0-9]{{1,2}}\.(?:0?[1-9]|1[012])\."
    month_first, year = rf"[0-9]{{1,2}}[-/.]{large}[-/.]", r"[0-9]{2,4}(?:[ T,]|$)"
    day, month = (texts.str.contains(f"^(?:{one}){year}").sum() for one in (day_first, month_first))
    return None if day == month == 0 else day >= month
