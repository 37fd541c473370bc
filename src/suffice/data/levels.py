"""Where labels become integers."""

from collections.abc import Iterable, Iterator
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
    codes, values = _from_numbers(
        as_numbers(column) if isinstance(column, np.ndarray) else _physical(column)
    )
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
    return Categories(
        np.append(renumbered, BLANK)[codes] if len(levels) < len(values) else codes, levels
    )


class Levels:
    """The levels that a model knows for one column, ready to encode new rows."""

    def __init__(self, name: str, levels: Iterable[Any]) -> None:
        self.name = name
        self._positions = {level: at for at, level in enumerate(levels)}
        self._textual = isinstance(next(iter(self._positions), None), str)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._positions)

    def encode(self, column: Column) -> Integers:
        """(rows,) positions among the levels, or `BLANK`, or `UNSEEN`."""
        if len(column) == 1 and (known := self._positions.get(cells_of(column)[0])) is not None:
            return np.array([known])
        codes, levels = categorize(column, self._textual)
        positions = [self._positions.get(level, UNSEEN) for level in levels]
        if UNSEEN in positions and isinstance(levels[0], str):
            self._match_respellings(levels, positions)
        return np.array([*positions, BLANK]).take(codes, mode="wrap")

    def _match_respellings(self, levels: tuple[str, ...], positions: list[int]) -> None:
        spellings: dict[str, list[Any]] = {}
        for known in self._positions:
            spellings.setdefault(folded(as_text(known)), []).append(known)
        for at, level in enumerate(levels):
            if positions[at] == UNSEEN and len(same := spellings.get(folded(level), [])) == 1:
                positions[at] = self._positions[same[0]]
                if self._textual:
                    note(f"In {self.name!r}, {level!r} was read as the known level {same[0]!r}.")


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
