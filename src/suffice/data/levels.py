"""Where labels become integers."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Array, Integers
from suffice.data.columns import Coded, Column, as_numbers, as_text, cells_of
from suffice.data.names import folded
from suffice.errors import note

BLANK, UNSEEN = -1, -2

_FEW_CELLS = 64  # Below this, plain Python beats the set-up of a vectorised pass.
_DENSE_SPAN = 1 << 16


class Categories(NamedTuple):
    """A column as positions in its own `levels`, which are Python values that all occur."""

    codes: Integers
    """(rows,), `BLANK` for a null, a NaN or an empty string."""
    levels: tuple[Any, ...]


def categorize(column: Column, textual: bool = False) -> Categories:
    """With `textual`, numbers and dates are taken as their spelling."""
    codes, levels = _categorize(column)
    if textual and levels and not isinstance(levels[0], str):
        levels = tuple(map(as_text, levels))
    return Categories(codes, levels)


def _categorize(column: Column) -> Categories:
    if len(column) <= _FEW_CELLS:
        return _from_cells(cells_of(column))
    if isinstance(column, Coded):
        codes, used = _from_numbers(column.codes)
        return _renumbered(codes, column.values[list(used)].tolist())
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return _from_numbers(column)
    numbers = as_numbers(column) if isinstance(column, np.ndarray) else _physical(column)
    codes, values = _from_numbers(numbers)
    return _renumbered(codes, cells_of(column[a_row_of_each(codes, len(values))]))


def a_row_of_each(codes: Integers, count: int) -> Integers:
    """For each of `count` codes, a row that holds it. Blanks are passed over."""
    rows = np.empty(count + 1, dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    return rows[:-1]


def _physical(series: Any) -> Array:
    """Numbers that are equal where the series's values are, and NaN for a null."""
    import polars as pl

    if series.dtype == pl.String:
        series = series.cast(pl.Enum(series.unique().drop_nulls().sort()))
    physical = series.to_physical()
    return (physical.cast(pl.Float64) if series.has_nulls() else physical).to_numpy()


def _renumbered(codes: Integers, values: list[Any]) -> Categories:
    """Some of the values may turn out to be blanks."""
    renumbered, levels = _from_cells(values)
    if len(levels) < len(values):
        codes = np.append(renumbered, BLANK)[codes]
    return Categories(codes, levels)


class Levels:
    """The labels that a model knows for one column or variable, and their integer codes.

    A value matches the level that it equals, or else the only one with the same spelling: 1, 1.0
    and "1" are alike, and letter case, surrounding spaces and accent form are ignored.
    """

    def __init__(self, name: str, levels: Iterable[Any]) -> None:
        self.name, self._levels = name, tuple(levels)
        self._codes = {level: code for code, level in enumerate(self._levels)}
        self._textual = bool(self._levels) and isinstance(self._levels[0], str)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._levels)

    def code(self, value: Any) -> int:
        """The position of the matching level, or `UNSEEN`."""
        try:
            return self._codes[value]
        except (KeyError, TypeError):
            return self._by_spelling.get(folded(as_text(value)), UNSEEN)

    def encode(self, column: Column, heading: str | None = None) -> Integers:
        """(rows,) codes, or `BLANK`, or `UNSEEN`. Notes call the column `heading`, if given."""
        if len(column) == 1 and (known := self._codes.get(cells_of(column)[0])) is not None:
            return np.array([known])
        return self.recode(categorize(column, self._textual), heading)

    def recode(self, categories: Categories, heading: str | None = None) -> Integers:
        """`encode`, for a column that has been categorized already."""
        rows, found = categories
        codes = [self._codes.get(level, UNSEEN) for level in found]
        if UNSEEN in codes and isinstance(found[0], str):
            codes = list(map(self.code, found))
            pairs = zip(found, codes, strict=True)
            near = [(v, code) for v, code in pairs if code != UNSEEN and v not in self._codes]
            if self._textual and near:
                others = f", and {len(near) - 1:,} more likewise" * (len(near) > 1)
                note(
                    f"In {heading or self.name!r}, {near[0][0]!r} was read as the known level "
                    f"{self._levels[near[0][1]]!r}{others}."
                )
        return np.array([*codes, BLANK]).take(rows, mode="wrap")

    @cached_property
    def _by_spelling(self) -> dict[str, int]:
        """A spelling that several levels share matches none."""
        codes: dict[str, int] = {}
        for level, code in self._codes.items():
            spelling = folded(as_text(level))
            codes[spelling] = UNSEEN if spelling in codes else code
        return codes


def near_twins(levels: Iterable[Any]) -> tuple[str, str] | None:
    """Two levels that differ only in letter case, spaces or accent form, if there are any."""
    seen: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and seen.setdefault(folded(level), level) != level:
            return seen[folded(level)], level
    return None


def _from_cells(cells: list[Any]) -> Categories:
    positions: dict[Any, int] = {}
    codes = [
        BLANK
        if cell is None or cell == "" or cell != cell
        else positions.setdefault(cell, len(positions))
        for cell in cells
    ]
    return Categories(np.array(codes, dtype=np.int64), tuple(positions))


def _from_numbers(values: Array) -> Categories:
    values = np.ascontiguousarray(values)
    if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
        codes = np.full(len(values), BLANK)
        if blank.all():
            return Categories(codes, ())
        codes[~blank], levels = _from_numbers(values[~blank])
        return Categories(codes, levels)
    low, high = values.min().item(), values.max().item()
    if high - low < _DENSE_SPAN and max(-low, high) < 2**53:
        whole = values.astype(np.int64, copy=False)
        if values.dtype.kind != "f" or (whole == values).all():
            return _from_small_integers(whole, int(low), int(high), values.dtype)
    distinct, codes = np.unique(values, return_inverse=True)
    return Categories(codes, tuple(distinct.tolist()))


def _from_small_integers(values: Integers, low: int, high: int, dtype: np.dtype[Any]) -> Categories:
    codes = values - low if low else values
    occurs = np.zeros(high - low + 1, dtype=np.bool_)
    occurs[codes] = True
    if not occurs.all():
        codes = (occurs.cumsum() - 1)[codes]
    return Categories(codes, tuple((np.flatnonzero(occurs) + low).astype(dtype).tolist()))
