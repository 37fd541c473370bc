"""Arrays and dataframes of every library, as tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from suffice.data.adapters import as_array, as_column, is_from, joined
from suffice.data.table import ColumnTable, MatrixTable, Names, Origin, Table, positional_names
from suffice.errors import DataError, listed

# A frame this short is copied into one matrix, which is quicker than visiting each column.
_SHORT_FRAME = 4096

Wanted = Callable[[str], bool] | None


def as_table(data: Any, wanted: Wanted = None) -> Table:
    """A view of the data. Named columns that are not `wanted` are never looked at."""
    if type(data) is np.ndarray:
        return _from_array(data)
    if isinstance(data, Table):
        return data
    if is_from("pandas", "DataFrame", data):
        return _from_pandas(data, wanted)
    if is_from("polars", "DataFrame", data):
        return _from_polars(data, wanted)
    if hasattr(data, "tocsr"):
        return _from_sparse(data)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        import polars as pl

        return _from_polars(pl.DataFrame(data), wanted)
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, Mapping):
        return _from_columns(_names(data), data.values(), wanted)
    return _from_array(as_array(data))


def stacked(tables: Sequence[Table]) -> Table:
    """A copy of these tables' rows, one table under the other."""
    first, origin = tables[0], Origin(range(sum(map(len, tables))))
    matrices = [table.matrix for table in tables if isinstance(table, MatrixTable)]
    if first.is_sparse:
        from scipy.sparse import vstack

        return MatrixTable(vstack(matrices, format="csr"), first.names, first.named, origin)
    if len(matrices) == len(tables):
        return MatrixTable(np.vstack(matrices), first.names, first.named, origin)
    columns = {name: joined([table.column(name) for table in tables], name) for name in first.names}
    return ColumnTable(columns, first.named, origin)


def _from_array(array: Any) -> Table:
    _require_two_dimensions(array)
    names = positional_names(array.shape[1])
    if array.dtype.kind in "biuf":
        return MatrixTable(array, names, False, Origin(range(len(array))))
    return _from_columns(names, array.T, None, named=False)


def _from_sparse(matrix: Any) -> Table:
    _require_two_dimensions(matrix)
    if matrix.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    rows, columns = matrix.shape
    return MatrixTable(matrix.tocsr(), positional_names(columns), False, Origin(range(rows)))


def _from_pandas(frame: Any, wanted: Wanted) -> Table:
    names = _names(frame.columns.tolist())
    if len(frame) <= _SHORT_FRAME and len(dtypes := set(frame.dtypes.tolist())) == 1:
        [dtype] = dtypes
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return MatrixTable(frame.to_numpy(), names, True, Origin(range(len(frame))))
    return _from_columns(names, (column for _, column in frame.items()), wanted)


def _from_polars(frame: Any, wanted: Wanted) -> Table:
    names = tuple(frame.columns)
    if len(frame) <= _SHORT_FRAME and len(dtypes := set(frame.dtypes)) == 1:
        [dtype] = dtypes
        if dtype.is_float():
            return MatrixTable(frame.to_numpy(), names, True, Origin(range(len(frame))))
    return _from_columns(names, frame.get_columns(), wanted)


def _from_columns(names: Names, values: Iterable[Any], wanted: Wanted, named: bool = True) -> Table:
    given = dict(zip(names, values, strict=True))
    if any(isinstance(cells, str) or not hasattr(cells, "__len__") for cells in given.values()):
        raise DataError("Give each column as a list of values, or one row as [{name: value}].")
    if len(lengths := set(map(len, given.values()))) > 1:
        raise DataError(f"The columns differ in length: {listed(sorted(lengths))}.")
    rows = max(lengths, default=0)
    columns = {
        name: np.broadcast_to(np.nan, rows)
        if wanted and not wanted(name)
        else as_column(cells, name)
        for name, cells in given.items()
    }
    return ColumnTable(columns, named, Origin(range(rows)))


def _names(labels: Iterable[Any]) -> Names:
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"More than one column is named {listed(twice)}. Rename or drop one.")
    return names


def _require_two_dimensions(array: Any) -> None:
    if array.ndim != 2:
        raise DataError(
            f"Expected a table with rows and columns, but got shape {array.shape}. Reshape your "
            "data: array.reshape(-1, 1) is one column, and array.reshape(1, -1) is one row."
        )
