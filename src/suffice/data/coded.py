"""Many category columns at once. A matrix of small whole numbers takes one compiled pass."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np

from suffice.arrays import Array, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import BLANK, Levels
from suffice.data.table import MatrixTable, Names, Table, row_major

_SMALL = 256
_WORTH_COMPILING = 50_000  # Cells.


def categorize_all(
    table: Table, names: Names, textual: Sequence[bool]
) -> tuple[Integers, list[tuple[Any, ...]]]:
    """(columns, rows) codes, and each column's levels, not all of which need occur."""
    codes = np.empty((len(names), len(table)), np.int32)
    identity = np.tile(np.arange(_SMALL, dtype=np.int32), (len(names), 1))
    if not any(textual) and _is_large_matrix(table) and _recoded(table, names, identity, codes):
        return codes, [tuple(range(most + 1)) for most in codes.max(axis=1).tolist()]
    levels = []
    for row, name, as_text in zip(codes, names, textual, strict=True):
        row[:], found = table.categories(name, as_text)
        levels.append(found)
    return codes, levels


class Encoder:
    """The known levels of several columns."""

    def __init__(self, columns: Sequence[Levels]) -> None:
        self.columns = columns
        self._names = tuple(levels.name for levels in columns)

    def __call__(self, table: Table) -> Integers:
        """(columns, rows) positions among the levels; negative for a blank or an unseen one."""
        codes = np.empty((len(self.columns), len(table)), np.int32)
        if not (_is_large_matrix(table) and _recoded(table, self._names, self._small, codes)):
            for row, levels in zip(codes, self.columns, strict=True):
                row[:] = levels.encode(table.column(levels.name))
        return codes

    @cached_property
    def _small(self) -> Integers:
        return np.array([levels.encode(np.arange(_SMALL)) for levels in self.columns], np.int32)


def _is_large_matrix(table: Table) -> TypeGuard[MatrixTable]:
    dense = isinstance(table, MatrixTable) and not table.is_sparse
    return dense and len(table) * len(table.names) >= _WORTH_COMPILING


def _recoded(table: MatrixTable, names: Names, mapping: Integers, codes: Integers) -> bool:
    matrix = table.columns(names)
    dtype = np.int64 if matrix.dtype.kind == "i" else np.float64
    return _recode(row_major(matrix, dtype), mapping, codes)


@kernel
def _recode(matrix: Array, mapping: Integers, codes: Integers) -> bool:
    """False, with `codes` unfinished, unless every cell is blank or a position in `mapping`."""
    rows, columns = matrix.shape
    for start in range(0, rows, 64):
        for column in range(columns):
            for row in range(np.uint64(start), np.uint64(min(start + 64, rows))):
                cell = matrix[row, column]
                if 0 <= cell < _SMALL and cell == int(cell):
                    codes[column, row] = mapping[column, np.uint64(cell)]
                elif np.isnan(cell):
                    codes[column, row] = BLANK
                else:
                    return False
    return True
