"""The choices that settle what a table file leaves open, its blanks and its limits."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from suffice.errors import DataError, TooLarge

BLANKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", r"\N"}
)

# These can be real levels, so they are blank only among numbers, dates and truth values.
BLANKS_AMONG_VALUES = BLANKS | {
    *("-", "--", "–", "—", ".", "..", "None", "na", "n.a.", "N.A.", "N/a", "Null", "NAN", "NaT")
}

_LISTS = ("names", "blank", "not_blank", "as_text", "as_number")
_NEGATIONS = {"day_first": "month-first"}

# Sizes that streaming does not help with.
MOST_COLUMNS = 100_000
MOST_ROW_CHARACTERS = 2**24


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table file. `None` leaves a choice to the evidence in the file."""

    encoding: str | None = None
    separator: str | None = None
    quotes: bool | None = None
    """Whether double quotes enclose cells, or are ordinary characters."""
    decimal: str | None = None
    header: bool | None = None
    names: Sequence[str] = ()
    """Names for the columns, in order, where there is no header or in place of it."""
    rename_duplicates: bool = False
    fill_short_rows: bool = False
    skip_top: int | None = None
    skip_after_header: int = 0
    skip_bottom: int | None = None
    day_first: bool | None = None
    sheet: str | int | None = None
    """A name, or a position counted from 1."""
    blank: Sequence[str] = ()
    not_blank: Sequence[str] = ()
    as_text: Sequence[str] = ()
    as_number: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field in _LISTS:
            given = getattr(self, field)
            values = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, field, tuple(map(str, values)))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise DataError(f"The separator must be one ASCII character or tab, not {separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if min(self.skip_top or 0, self.skip_after_header, self.skip_bottom or 0) < 0:
            raise DataError("A number of rows to skip cannot be negative.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise DataError(
                f"There is no encoding {self.encoding!r}. Common ones are windows-1252 and gbk."
            ) from None


def option(field: str, value: str | int) -> str:
    """An option for a message, as the command line and as `read_table` take it."""
    flag = field.replace("_", "-")
    if isinstance(value, bool):
        typed = flag if value else _NEGATIONS.get(field, f"no-{flag}")
    else:
        typed = f"{flag} {value if str(value).replace('-', '').isalnum() else repr(value)}"
    return f"--{typed} (read_table: {field}={value!r})"


def check_limit(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The limit on {what} is {limit:,}, and this file has at least {size:,}.")
