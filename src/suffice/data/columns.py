"""One column of a table: what it holds, and its values as numbers, text or a series."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from suffice.arrays import Array, Integers, Series
from suffice.display import spelled


@dataclass(frozen=True, eq=False)
class Coded:
    """Cells as positions among Python values of one type."""

    codes: Integers
    values: Array
    """Of objects. The last is None, so that the code -1 is a blank."""

    @classmethod
    def of(cls, codes: Integers, values: list[Any]) -> Self:
        return cls(codes, np.array([*values, None], dtype=object))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Integers) -> Self:
        return type(self)(self.codes[rows], self.values)

    def tolist(self) -> list[Any]:
        return self.values[self.codes].tolist()


Column: TypeAlias = "Array | Coded | Series"
"""An array holds booleans, numbers or dates, with NaN or NaT for a blank.

Only data that came as Polars or Arrow, or from a file, is a series. NumPy and pandas data never
touches Polars, which does not survive a fork.
"""

Holds = Literal["blank", "boolean", "number", "date", "category"]

_MICROSECONDS_A_DAY = 86_400e6


def holds(column: Column) -> Holds:
    if isinstance(column, Coded):
        if column.codes[:1].max(initial=-1) < 0 and column.codes.max(initial=-1) < 0:
            return "blank"
        return "boolean" if isinstance(column.values[0], bool) else "category"
    if isinstance(column, np.ndarray):
        kind = column.dtype.kind
        if kind in "fMm" and np.isnan(column[:1]).all() and np.isnan(column).all():
            return "blank"
        return "boolean" if kind == "b" else "date" if kind in "Mm" else "number"
    if column.null_count() == len(column):
        return "blank"
    if column.dtype.is_float():
        return "blank" if column[0] != column[0] and column.is_nan().all() else "number"
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return "number" if column.dtype.is_numeric() else "date"
    return "boolean" if column.dtype.to_python() is bool else "category"


def cells_of(column: Column) -> list[Any]:
    """Python values."""
    return column.tolist() if isinstance(column, np.ndarray | Coded) else column.to_list()


def as_numbers(column: Column) -> Array:
    """Numbers, NaN for a blank or a word. Dates count days since 1970, and durations days."""
    if isinstance(column, Coded):
        used, codes = np.unique(column.codes, return_inverse=True)
        return np.array([_number(value) for value in column.values[used]], dtype=np.float64)[codes]
    if isinstance(column, np.ndarray):
        if column.dtype.kind not in "Mm":
            return column
        return np.where(np.isnat(column), np.nan, column.view(np.int64) / _MICROSECONDS_A_DAY)
    import polars as pl

    if column.dtype.is_temporal():
        unit = pl.Duration("us") if column.dtype in (pl.Duration, pl.Time) else pl.Datetime("us")
        return as_numbers(column.cast(unit).to_numpy())
    if column.dtype.is_numeric():
        return column.to_numpy()
    if column.dtype != pl.Boolean:
        column = column.cast(pl.String).str.strip_chars()
    return column.cast(pl.Float64, strict=False).to_numpy()


def as_text(value: Any) -> str:
    """A cell as text. 12.0 is spelled as 12 is, midnight as its date, and a blank is empty."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    return spelled(value).removesuffix(" 00:00:00")


def as_series(column: Column) -> Series:
    import polars as pl

    if isinstance(column, Coded):
        return pl.Series(column.tolist())
    return pl.Series(column, nan_to_null=True) if isinstance(column, np.ndarray) else column


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan
