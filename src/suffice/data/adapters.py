"""Lists, arrays, series and dataframes of every library, as tables and columns."""

import datetime
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from suffice.arrays import Array
from suffice.data.columns import Coded, Column, cells_of
from suffice.data.hashing import hashes_of
from suffice.data.levels import a_row_of_each
from suffice.data.table import ColumnTable, MatrixTable, Names, Origin, Table, positional_names
from suffice.errors import DataError, listed

# A frame this short is copied into one matrix, which is quicker than visiting each column.
_SHORT_FRAME = 4096

Wanted = Callable[[str], bool] | None
_SORTS: tuple[tuple[Any, str], ...] = (
    (str, "O"),
    (bool, "?"),
    (int | float, "f8"),
    (datetime.date, "M8[us]"),
    (datetime.timedelta, "m8[us]"),
)


class NotAValue(DataError, TypeError):
    """A cell holds an object that is neither a number, text nor a date."""


def is_from(library: str, kind: str, value: object) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def as_table(data: Any, wanted: Wanted = None) -> Table:
    """A view of the data. Named columns that are not `wanted` are never looked at."""
    if type(data) is np.ndarray:
        return _from_array(data)
    if isinstance(data, Table):
        return data
    if is_from("pandas", "DataFrame", data):
        return _pandas_table(data, wanted)
    if is_from("polars", "DataFrame", data):
        return _polars_table(data, wanted)
    if hasattr(data, "tocsr"):
        return _from_array(data, is_sparse=True)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        import polars as pl

        return _polars_table(pl.DataFrame(data), wanted)
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if isinstance(data, Mapping):
        return _from_columns(_names(data), data.values(), wanted)
    return _from_array(_as_array(data))


def stacked(tables: Sequence[Table]) -> Table:
    """A copy of these tables' rows, one table under the other."""
    first, origin = tables[0], Origin(range(sum(map(len, tables))))
    matrices = [table.matrix for table in tables if isinstance(table, MatrixTable)]
    if first.is_sparse:
        from scipy.sparse import vstack

        return MatrixTable(vstack(matrices, format="csr"), first.names, first.named, origin)
    if len(matrices) == len(tables):
        return MatrixTable(np.vstack(matrices), first.names, first.named, origin)
    columns = {
        name: joined_column([table.column(name) for table in tables], name) for name in first.names
    }
    return ColumnTable(columns, first.named, origin)


def _from_array(array: Any, is_sparse: bool = False) -> Table:
    if array.ndim != 2:
        raise DataError(
            f"Expected a table with rows and columns, but got shape {array.shape}. Reshape your "
            "data: array.reshape(-1, 1) is one column, and array.reshape(1, -1) is one row."
        )
    names, origin = positional_names(array.shape[1]), Origin(range(array.shape[0]))
    if is_sparse and array.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    if is_sparse or array.dtype.kind in "biuf":
        return MatrixTable(array.tocsr() if is_sparse else array, names, False, origin)
    return _from_columns(names, array.T, None, named=False)


def _pandas_table(frame: Any, wanted: Wanted) -> Table:
    names = _names(frame.columns.tolist())
    if len(frame) <= _SHORT_FRAME and len(dtypes := set(frame.dtypes.tolist())) == 1:
        [dtype] = dtypes
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return MatrixTable(frame.to_numpy(), names, True, Origin(range(len(frame))))
    return _from_columns(names, (column for _, column in frame.items()), wanted)


def _polars_table(frame: Any, wanted: Wanted) -> Table:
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


def as_column(values: Any, name: str) -> Column:
    if is_from("polars", "Series", values):
        return _polars_column(values, name)
    if is_from("pandas", "Series", values):
        return _pandas_column(values, name)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        import polars as pl

        return _polars_column(pl.Series(values=values), name)
    if isinstance(values, list) and values and isinstance(values[0], str):
        return _from_objects(values, name)
    array = _as_array(values)
    if array.ndim != 1:
        raise DataError(f"{name!r} should be a 1d array, but its shape is {array.shape}.")
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "Mm":
        return array.astype(f"{array.dtype.kind}8[us]", copy=False)
    if array.dtype.kind in "SU" and array.itemsize:
        return _from_strings(np.ascontiguousarray(array, str))
    return _from_objects(array.tolist(), name)


def _as_array(values: Any) -> Array:
    """Like `np.asarray`, but a masked cell is a blank and a number beside text stays a number."""
    if is_from("numpy.ma", "MaskedArray", values):
        blank: Any = np.nan if values.dtype.kind in "biuf" else None
        return np.where(values.mask, blank, values.data)
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError("The rows are not all of one length.") from None
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported.")
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.array(values, dtype=object)
    return array


def joined_column(columns: list[Column], name: str) -> Column:
    """Pieces of one column, end to end, in a type that holds them all."""
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    if len(arrays) == len(columns) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    series: list[Any] = [column for column in columns if is_from("polars", "Series", column)]
    if len(series) == len(columns) and len({one.dtype for one in series}) == 1:
        return sys.modules["polars"].concat(series)
    return _from_objects([cell for column in columns for cell in cells_of(column)], name)


def _polars_column(series: Any, name: str) -> Column:
    if series.dtype.is_object():
        return _from_objects(series.to_list(), name)
    if series.dtype.is_nested():
        raise NotAValue(f"Column {name!r} holds {series.dtype}. Each cell must be one value.")
    return series.cast(float) if series.dtype.is_decimal() else series


def _pandas_column(series: Any, name: str) -> Column:
    dtype, cells = series.dtype, series.array
    if isinstance(dtype, np.dtype):
        return as_column(series.to_numpy(), name)
    if dtype.name == "category":
        return Coded.of(cells.codes, dtype.categories.tolist())
    if dtype.kind in "Mm":
        unit = f"{dtype.kind}8[us]"
        return cells.to_numpy(unit, na_value=np.array("NaT", unit)[()])
    if dtype.kind in "iuf":
        return cells.to_numpy(np.float64, na_value=np.nan) if series.hasnans else cells.to_numpy()
    if dtype.type is str and len(cells) > 64:
        codes, values = cells.factorize()
        return Coded.of(codes, values.to_numpy(object).tolist())
    return _from_objects(cells.to_numpy(object, na_value=None).tolist(), name)


def _from_strings(array: Array) -> Coded:
    """Told apart by a 64-bit hash, as making a Python string of each is five times slower."""
    letters = array.view(np.uint32).reshape(len(array), array.itemsize // 4)
    hashes = hashes_of(letters)
    ordered = np.sort(hashes)
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    codes = distinct.searchsorted(hashes)
    return Coded.of(codes, array[a_row_of_each(codes, len(distinct))].tolist())


def _from_objects(cells: list[Any], name: str) -> Column:
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:
        distinct = {type: None}
    if not set(map(type, distinct)) <= {str, type(None)}:
        cells = [_plain(cell) for cell in cells]
        if (array := _as_one_type(cells, name)) is not None:
            return array
        distinct = dict.fromkeys(cells)
    values = [value for value in distinct if value is not None]
    code_of = dict(zip(values, range(len(values)), strict=True)) | {None: -1}
    return Coded.of(np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)), values)


def _as_one_type(cells: list[Any], name: str) -> Array | None:
    """An array if the cells are numbers or dates; None if they are text or booleans."""
    examples = {_sort_of(cell, name): cell for cell in reversed(cells) if cell is not None}
    if len(examples) > 1:
        sorts = [None if cell is None else _sort_of(cell, name) for cell in cells]
        rare, other, *_ = sorted(examples, key=sorts.count)
        raise DataError(
            f"Column {name!r} holds {examples[rare]!r} in row {sorts.index(rare)}, among values "
            f"such as {examples[other]!r}. Mend that cell, or convert the whole column to text."
        )
    if (dtype := next(iter(examples), "O")) == "O" or dtype == "?":
        return None
    whole = all(type(cell) is int and abs(cell) < 2**63 for cell in cells)
    return np.array(cells, dtype=np.int64 if whole else dtype)


def _sort_of(cell: Any, name: str) -> str:
    """As a NumPy type."""
    for kinds, dtype in _SORTS:
        if isinstance(cell, kinds):
            return dtype
    raise NotAValue(
        f"Column {name!r} holds {cell!r}, but each cell of the argument must be a string, a "
        "number or a date."
    )


def _plain(cell: Any) -> Any:
    """A Python value; None for each library's own blank."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]")
    if isinstance(cell, np.generic):
        cell = cell.item()
    if type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell):
        return None
    if isinstance(cell, datetime.time):
        return datetime.datetime.combine(datetime.date.min, cell, None) - datetime.datetime.min
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        return cell.astimezone(datetime.UTC).replace(tzinfo=None)
    return float(cell) if isinstance(cell, Decimal) else cell
