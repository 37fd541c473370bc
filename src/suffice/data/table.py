"""Rows in memory, behind one interface whatever they came in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Array, Booleans, Floats, Integers
from suffice.data.columns import Column, Holds, as_numbers, as_text, cells_of, holds
from suffice.data.levels import Categories, categorize
from suffice.errors import DataError, unknown

Names = tuple[str, ...]
Sparse = Any  # A SciPy CSR array.

MOST_BATCH_ROWS = 1 << 16


class Origin(NamedTuple):
    """Where a table's rows came from, for messages."""

    rows: range | Integers
    place: str | None = None

    def take(self, rows: slice | Integers) -> Origin:
        if isinstance(self.rows, range) and not isinstance(rows, slice):
            return Origin(rows + self.rows.start, self.place)
        return Origin(self.rows[rows], self.place)  # type: ignore[arg-type]

    def describe(self, row: int) -> str:
        """Rows in memory count from 0, as Python does; rows of a file from 1, as people do."""
        if self.place is None:
            return f"row {self.rows[row]}"
        return f"data row {self.rows[row] + 1:,} of {self.place}"


class Table(ABC):
    """Named columns of one length. Tables are views: none is ever written to."""

    names: Names
    named: bool
    """False where the names are only positions: x0, x1, ..."""
    origin: Origin
    is_sparse = False

    def __len__(self) -> int:
        return len(self.origin.rows)

    @abstractmethod
    def types(self) -> tuple[Holds, ...]: ...

    @abstractmethod
    def column(self, name: str) -> Column: ...

    @abstractmethod
    def numbers(self, names: Names) -> Floats:
        """(rows, names) in any memory order, NaN for a blank; see also `blanks`."""

    @abstractmethod
    def take(self, rows: slice | Integers) -> Table: ...

    @abstractmethod
    def select(self, names: Mapping[str, str]) -> Table:
        """The columns `{new name: old name}`."""

    def width(self) -> float:
        """The work of one row, counted in numbers. Long text counts for more than one."""
        return len(self.names)

    def categories(self, name: str, textual: bool = False) -> Categories:
        """The column's levels and codes; with `textual`, numbers are taken as their spelling."""
        return categorize(self.column(name), textual)

    def pieces(self, width: int, cells: int = 1 << 22) -> list[slice]:
        """Runs of rows, short enough that an array this wide for each takes little memory."""
        step = min(MOST_BATCH_ROWS, max(1, cells // max(1, width)))
        return [slice(start, start + step) for start in range(0, max(1, len(self)), step)]

    def in_pieces(self, answer: Callable[[Table, slice], Floats], width: int, cells: int) -> Floats:
        """The answers for each of the `pieces`, joined."""
        pieces = self.pieces(width, cells)
        if len(pieces) == 1:
            return answer(self, slice(None))
        return np.concatenate([answer(self.take(piece), piece) for piece in pieces])

    def finite_sparse(self) -> Sparse | None:
        """The whole table as a float matrix, if it is sparse and has no blank or infinite cell."""
        return None

    def texts(self, name: str) -> list[str]:
        """The cells as text, empty for a blank."""
        return list(map(as_text, cells_of(self.column(name))))

    def cell(self, name: str, row: int) -> Any:
        return cells_of(self.column(name)[row : row + 1])[0]

    def blanks(self, numbers: Floats, names: Names) -> Booleans | None:
        """Where `numbers` is blank, or None if nowhere. Infinity is refused."""
        if np.isfinite(numbers).all():
            return None
        self.refuse(np.isinf(numbers), names, "is infinite. Mend that cell, or leave it blank")
        return np.isnan(numbers)

    def refuse(self, wrong: Booleans | Sparse, names: Names, why: str) -> None:
        """Raise for the first cell at which the (rows, names) mask is true."""
        rows, columns = wrong.nonzero()
        if len(rows):
            raise DataError(
                f"Column {names[columns[0]]!r}, {self.origin.describe(rows[0])}, {why}."
            )


class MatrixTable(Table):
    """A two-dimensional array of numbers, dense or sparse."""

    def __init__(self, matrix: Any, names: Names, named: bool, origin: Origin) -> None:
        self.matrix, self.names, self.named, self.origin = matrix, names, named, origin
        self.is_sparse = not isinstance(matrix, np.ndarray)

    def types(self) -> tuple[Holds, ...]:
        if self.named and not self.is_sparse and np.isnan(self.matrix[:1]).any():
            return tuple(holds(column) for column in self.matrix.T)
        boolean = self.matrix.dtype.kind == "b" and not self.is_sparse
        return ("boolean" if boolean else "number",) * len(self.names)

    def column(self, name: str) -> Column:
        if self.is_sparse:
            return self.columns((name,)).toarray()[:, 0]
        if (position := _positions(self.names).get(name)) is None:
            raise unknown("column", name, self.names)
        return self.matrix[:, position]

    def numbers(self, names: Names) -> Floats:
        matrix = self.columns(names)
        return (matrix.toarray() if self.is_sparse else matrix).astype(np.float64, copy=False)

    def finite_sparse(self) -> Sparse | None:
        usable = self.is_sparse and np.isfinite(self.matrix.data).all()
        return self.matrix.astype(np.float64) if usable else None

    def width(self) -> float:
        return self.matrix.nnz / max(1, len(self)) if self.is_sparse else len(self.names)

    def take(self, rows: slice | Integers) -> Table:
        if self.is_sparse and isinstance(rows, slice):
            matrix = _sparse_rows(self.matrix, rows)
        else:
            matrix = self.matrix[rows]
        return MatrixTable(matrix, self.names, self.named, self.origin.take(rows))

    def select(self, names: Mapping[str, str]) -> Table:
        old = tuple(names.values())
        if self.is_sparse or old == self.names:
            return MatrixTable(self.columns(old), tuple(names), self.named, self.origin)
        # Views of single columns spare a copy of the whole matrix.
        columns = {new: self.column(name) for new, name in names.items()}
        return ColumnTable(columns, self.named, self.origin)

    def columns(self, names: Names) -> Any:
        """(rows, names) in the matrix's own type, sparse if it is."""
        if names is self.names or names == self.names:
            return self.matrix
        positions = _positions(self.names)
        return self.matrix[:, [positions[name] for name in names]]


class ColumnTable(Table):
    """Separate columns, each of its own type."""

    def __init__(self, columns: dict[str, Column], named: bool, origin: Origin) -> None:
        self._columns, self.names, self.named, self.origin = columns, tuple(columns), named, origin
        self._categories: dict[tuple[str, bool], Categories] = {}

    def categories(self, name: str, textual: bool = False) -> Categories:
        """Kept, since a column is first profiled and then counted."""
        if (name, textual) not in self._categories:
            self._categories[name, textual] = super().categories(name, textual)
        return self._categories[name, textual]

    def types(self) -> tuple[Holds, ...]:
        return tuple(map(holds, self._columns.values()))

    def column(self, name: str) -> Column:
        if name not in self._columns:
            raise unknown("column", name, self.names)
        return self._columns[name]

    def numbers(self, names: Names) -> Floats:
        by_column = np.empty((len(names), len(self)))
        for values, name in zip(by_column, names, strict=True):
            column = self._columns[name]
            values[:] = as_numbers(column)
            if not isinstance(column, np.ndarray) and holds(column) == "category":
                self._refuse_words(name, values)
        return by_column.T

    def take(self, rows: slice | Integers) -> Table:
        columns = {name: column[rows] for name, column in self._columns.items()}
        return ColumnTable(columns, self.named, self.origin.take(rows))

    def select(self, names: Mapping[str, str]) -> Table:
        columns = {new: self.column(old) for new, old in names.items()}
        return ColumnTable(columns, self.named, self.origin)

    def width(self) -> float:
        texts = [name for name, column in self._columns.items() if holds(column) == "category"]
        few = self.select({name: name for name in texts}).take(slice(32))
        lengths = (sum(map(len, few.texts(name))) / len(few) for name in texts)
        return len(self.names) + sum(max(0, length - 16) / 2 for length in lengths)

    def _refuse_words(self, name: str, numbers: Floats) -> None:
        lost = np.flatnonzero(np.isnan(numbers))
        for row, text in zip(lost.tolist(), self.take(lost).texts(name), strict=True):
            if text.strip():
                raise DataError(
                    f"Column {name!r}, {self.origin.describe(row)}, holds {text!r}, where the "
                    "model expects a number or a date."
                )


@lru_cache(maxsize=8)
def positional_names(count: int) -> Names:
    return tuple(f"x{position}" for position in range(count))


def row_major(numbers: Array, dtype: type = np.float64) -> Array:
    """The one dtype, order and writability for which kernels over rows are compiled."""
    view: Array = np.ascontiguousarray(numbers, dtype).view()
    view.flags.writeable = False
    return view


@lru_cache(maxsize=8)
def _positions(names: Sequence[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def _sparse_rows(matrix: Sparse, rows: slice) -> Sparse:
    """A view of consecutive rows. SciPy's own slicing, and its constructor, would copy."""
    start, stop, _ = rows.indices(matrix.shape[0])
    starts = matrix.indptr[start : stop + 1]
    cells = slice(starts[0], starts[-1])
    view = type(matrix)((stop - start, matrix.shape[1]), dtype=matrix.dtype)
    view.data, view.indices = matrix.data[cells], matrix.indices[cells]
    view.indptr = starts - starts[0]
    return view
