"""Any data, in memory or not, as a repeatable stream of batches."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np

from suffice.arrays import Floats
from suffice.data.adapters import as_column, as_table, is_from
from suffice.data.batches import Batch, cut
from suffice.data.columns import Column, as_numbers, cells_of
from suffice.data.files.options import BLANKS, ReadOptions
from suffice.data.names import folded, match_names, require_names
from suffice.data.schema import READ_AS, Schema
from suffice.data.table import MOST_BATCH_ROWS, ColumnTable, Origin, Table
from suffice.errors import DataError

_HEAVIEST_ROW = 1e12
_PLAIN_READING = ReadOptions()


@dataclass(frozen=True)
class Source:
    """Data and what to take from it. Nothing is read until `batches` is called."""

    data: Any
    target: Any = None
    """The name of a column of `data`, or the values."""
    weights: Any = None
    """Likewise."""
    schema: Schema | None = None
    """The columns to match by name; None takes those that the data has."""
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    textual: tuple[str, ...] = ()
    """Columns of a file to read as text even if they look like numbers."""
    levels: Mapping[str, Sequence[Any]] | None = None
    """Known levels by column. In a file, they are never taken for a spelling of a blank."""
    reading: ReadOptions = _PLAIN_READING
    progress: Callable[[float], None] | None = None
    """Told the share of a file's bytes that has been read."""
    scheduler: str | None = None
    """The address of a Dask scheduler whose workers read the files."""
    batch_cells: int = 1 << 20
    _opened: list[Any] = field(default_factory=list, repr=False, compare=False)
    _reader: list[Any] = field(default_factory=list, repr=False, compare=False)

    @property
    def is_files(self) -> bool:
        paths = self.data if isinstance(self.data, list | tuple) and self.data else [self.data]
        return isinstance(paths[0], str | os.PathLike)

    @property
    def is_partitioned(self) -> bool:
        return self.scheduler is not None or hasattr(type(self.data), "to_delayed")

    def head(self) -> Batch:
        """The first batch. It is not read again when the batches follow."""
        if not self._opened:
            rest = self._pieces()
            self._opened.extend([[next(rest)], rest])
        return next(cut(self._opened[0][0], self.batch_cells))

    def batches(self) -> Iterator[Batch]:
        """At least one batch, which is empty only if the data is."""
        pieces = chain(*self._opened) if self._opened else self._pieces()
        self._opened.clear()
        for piece in pieces:
            for batch in cut(piece, self.batch_cells):
                yield batch._replace(table=self.schema.match(batch.table)) if self.schema else batch

    def under(self, schema: Schema, batch_cells: int | None = None) -> Self:
        """With its batches matched to a schema. It is `replace`, in a third of the time."""
        source, cells = object.__new__(type(self)), batch_cells or self.batch_cells
        vars(source).update(vars(self), schema=schema, batch_cells=cells)
        return source

    def with_blanks(self, spellings: tuple[str, ...]) -> Self:
        """Also taking these for blanks in files, as a model's training rows did."""
        if not spellings:
            return self
        blank = tuple(dict.fromkeys((*spellings, *self.reading.blank)))
        return replace(self, reading=replace(self.reading, blank=blank))

    def part(self, data: Any) -> Self:
        """The same request, put to one partition or file on a worker."""
        return replace(self, data=data, progress=None, scheduler=None, _opened=[], _reader=[])

    def files(self) -> Any:
        """The reader. It is kept, because standard input can be opened only once."""
        if self._reader:
            return self._reader[0]
        from suffice.data.files.reader import TableFiles

        types: dict[str, Any] = dict.fromkeys(self.textual, "category")
        wanted = None
        if self.schema and self.schema.named:
            wanted = [*self.schema.read, *self._named_columns(), *self.keep]
            known = {name: self.schema.type_of[name] for name in self.schema.read}
            types |= {n: READ_AS.get(t, t) for n, t in known.items() if t != "blank"}
        real = {name: BLANKS.intersection(own) for name, own in (self.levels or {}).items()}
        real |= {name: BLANKS - {""} for name in self.keep if name not in types}
        types = dict.fromkeys(self.keep, "category") | types
        self._reader.append(TableFiles(self.data, self.reading, types, wanted, self.ignore, real))
        return self._reader[0]

    def _pieces(self) -> Iterator[Batch]:
        roles = (("target", "y", self.target), ("weights", "sample_weight", self.weights))
        separate = (role for role in roles if not isinstance(role[2], str | None))
        given = {role: _values(values, name) for role, name, values in separate}
        rows = 0
        for table in self._tables():
            beside = {role: values[rows : rows + len(table)] for role, values in given.items()}
            rows += len(table)
            if any(len(values) < len(table) for values in beside.values()):
                break
            yield self._split(table, beside)
        for role, values in given.items():
            if len(values) != rows:
                raise DataError(
                    f"There are {len(values):,} values for the {role}, but the table has "
                    f"{rows:,} rows. Found inconsistent numbers of samples."
                )

    def _tables(self) -> Iterator[Table]:
        if self.is_files:
            yield from self._file_tables()
        elif is_from("polars", "LazyFrame", self.data):
            frames = self.data.collect_batches(chunk_size=4 * MOST_BATCH_ROWS)
            yield from self._numbered(chain(frames, [self.data.clear().collect()]))
        elif hasattr(type(self.data), "to_delayed"):
            yield from self._numbered(part.compute() for part in self.data.to_delayed())
        else:
            yield as_table(self.data, self._wants)

    def _file_tables(self) -> Iterator[Table]:
        files = self.files()
        require_names(self._named_columns() + self.keep + self.ignore, files.names)
        for frame, path, first_row, share in files.batches():
            table = as_table(frame)
            place = "standard input" if str(path) == "-" else str(path)
            table.origin = Origin(range(first_row, first_row + len(table)), place)
            yield table
            if self.progress:
                self.progress(share)

    def _numbered(self, frames: Iterator[Any]) -> Iterator[Table]:
        rows = 0
        for frame in frames:
            table = as_table(frame, self._wants)
            table.origin = Origin(range(rows, rows + len(table)))
            rows += len(table)
            if len(table):
                yield table
        if not rows:
            yield table

    def _wants(self, name: str) -> bool:
        if self.schema is None or self.schema.wants(name):
            return name not in self.ignore
        return folded(name) in map(folded, self._named_columns() + self.keep)

    def _named_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.target, self.weights) if isinstance(name, str))

    def _split(self, table: Table, beside: dict[str, Column]) -> Batch:
        """Part the inputs from the target, the weights and the columns passed through."""
        found = require_names(self._named_columns(), table.names)
        target = weights = None
        if isinstance(self.target, str):
            target = table.select({found[self.target]: found[self.target]})
        elif "target" in beside:
            name = getattr(self.target, "name", None)
            name = name if name and isinstance(name, str) else "y"
            target = ColumnTable({name: beside["target"]}, name != "y", table.origin)
        if isinstance(self.weights, str):
            weights = _checked_weights(table.column(found[self.weights]), table.origin)
        elif "weights" in beside:
            weights = _checked_weights(beside["weights"], table.origin)
        kept = table.select(require_names(self.keep, table.names)) if self.keep else None
        if dropped := {*found.values(), *match_names(self.ignore, table.names).values()}:
            table = table.select({name: name for name in table.names if name not in dropped})
        return Batch(table, target, weights, kept)


def _values(values: Any, name: str) -> Column:
    if hasattr(values, "compute"):
        values = values.compute()
    if tuple(getattr(values, "shape", ()))[1:] == (1,):
        values = np.asarray(values)[:, 0]
    return as_column(values, name)


def _checked_weights(column: Column, origin: Origin) -> Floats:
    weights = as_numbers(column).astype(np.float64)
    if not (usable := (weights >= 0) & (weights <= _HEAVIEST_ROW)).all():
        row = int(usable.argmin())
        [weight] = cells_of(column[row : row + 1])
        raise DataError(
            f"The weight of {origin.describe(row)} is {weight!r}, but weights must be numbers, "
            f"not negative and at most {_HEAVIEST_ROW:g}. A weight counts rows."
        )
    return weights
