"""A table as the search sees it: in one form, whatever its units and the order of its parts."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from suffice.arrays import Array, Booleans, Floats, Integers
from suffice.compute.threads import thread_map
from suffice.data import roles
from suffice.data.adapters import as_table, is_from, stacked
from suffice.data.batches import Batch
from suffice.data.columns import holds
from suffice.data.levels import BLANK
from suffice.data.profiles import Profile
from suffice.data.source import Source
from suffice.data.table import ColumnTable, Names, Table
from suffice.errors import DataError
from suffice.structure.counting import Cells, settings_of

_CONTINUOUS = ("gaussian", "number", "numbering")

VariableType = Literal["discrete", "continuous"]


@dataclass(frozen=True, eq=False)
class Observations:
    """Variables are numbered: first the discrete, then the continuous, each by name."""

    names: Names
    sizes: Integers
    """(discrete,) numbers of states."""
    codes: Integers
    """(discrete, rows) int32, `BLANK` for a blank."""
    numbers: Floats
    """(continuous, rows) with mean 0 and variance 1, NaN for a blank."""

    @classmethod
    def of(cls, table: Table, types: dict[str, VariableType]) -> Self:
        discrete = sorted(name for name in types if types[name] == "discrete")
        continuous = tuple(sorted(types.keys() - discrete))
        codes = np.empty((len(discrete), len(table)), dtype=np.int32)
        for at, column in enumerate(thread_map(partial(_sorted_codes, table), discrete)):
            codes[at] = column
        numbers = table.numbers(continuous)
        table.blanks(numbers, continuous)
        sizes = codes.max(axis=1).clip(min=0).astype(np.int64) + 1
        found = cls((*discrete, *continuous), sizes, codes, numbers.T)
        found = found.take(found._row_order())
        for column in found.numbers:
            _standardise(column)
        return found

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    @property
    def discrete(self) -> int:
        """How many variables are discrete, and so the number of the first continuous one."""
        return len(self.sizes)

    @cached_property
    def blank(self) -> Booleans:
        """(variables, rows)."""
        return np.concatenate([self.codes == BLANK, np.isnan(self.numbers)])

    @cached_property
    def varies(self) -> Booleans:
        """(variables,) whether each takes more than one value."""
        return np.concatenate([self.sizes > 1, (np.abs(self.numbers) > 0).any(axis=1)])

    def take(self, rows: Integers) -> Self:
        return replace(self, codes=self.codes.take(rows, 1), numbers=self.numbers.take(rows, 1))

    def select(self, variables: list[int]) -> Self:
        """These variables alone, which must be in increasing order."""
        discrete, continuous = self.split(variables)
        names = tuple(self.names[variable] for variable in variables)
        sizes, codes, numbers = self.sizes[discrete], self.codes[discrete], self.numbers[continuous]
        return type(self)(names, sizes, codes, numbers)

    def split(self, variables: list[int]) -> tuple[list[int], list[int]]:
        """The variables' positions in `codes`, and those in `numbers`."""
        first = self.discrete
        return [v for v in variables if v < first], [v - first for v in variables if v >= first]

    def cells(self, discrete: list[int]) -> Cells:
        return settings_of(self.codes, self.sizes, discrete)

    def _row_order(self) -> Integers:
        """The rows sorted by each column in turn. A row's key has a digit for each column."""
        keys: Array = np.zeros(self.rows, np.int64)
        span = 1
        discrete = zip(self.codes, self.sizes + 1, strict=True)
        for digits, base in chain(map(_ranks, self.numbers), discrete):
            if span * int(base) >= 2**62:
                keys, span = _ranks(keys)
                if span == self.rows:
                    break
            keys, span = keys * base + digits, span * int(base)
        return keys.argsort()


def whole_table(data: Any) -> Table:
    """All the rows of any data, or of a `Source`, in memory."""
    source = data if isinstance(data, Source) else Source(data)
    if source.weights is not None:
        raise DataError("A structure cannot be learned from weighted rows. Repeat them instead.")
    streamed = source.is_files or source.is_partitioned or is_from("polars", "LazyFrame", data)
    if streamed or data is source:
        tables = [batch.table for batch in source.batches()]
        table = tables[0] if len(tables) == 1 else stacked(tables)
    else:
        table = as_table(data)
    if not len(table):
        raise DataError("The data has no rows.")
    columns = {name: table.column(name) for name in table.names}
    return ColumnTable(columns, table.named, table.origin)


def variable_types(
    table: Table, wanted: Collection[str] = (), kinds: roles.Kinds = None
) -> tuple[dict[str, VariableType], list[str]]:
    """The type of each column that is a variable, and notes on the rest. `wanted` ones all are."""
    declared = roles.declared_kinds(roles.checked_kinds(kinds, roles.GRAPH_KINDS), table.names)
    held = dict(zip(table.names, table.types(), strict=True))
    # Strings are coded here, on all cores, and the table keeps the codes.
    texts = (name for name in held if held[name] == "category")
    list(thread_map(partial(table.categories, textual=True), texts))
    profile = Profile.of(Batch(table), held.keys() - declared)
    found = {name: roles.role_of(profile, name, held[name]) for name in profile.columns}
    left_out = {n: role for n, role in found.items() if roles.is_left_out(role) and n not in wanted}
    return {
        name: "continuous" if (declared.get(name) or found[name]) in _CONTINUOUS else "discrete"
        for name in table.names
        if name not in left_out and (declared.get(name) != "ignore" or name in wanted)
    }, roles.left_out_notes(left_out)


def _sorted_codes(table: Table, name: str) -> Integers:
    codes, levels = table.categories(name, textual=holds(table.column(name)) == "category")
    ranks = np.argsort(sorted(range(len(levels)), key=levels.__getitem__))
    return np.append(ranks, BLANK)[codes]


def _ranks(values: Array) -> tuple[Integers, int]:
    """Each value's place among the distinct ones, and how many those are."""
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks, len(distinct)


def _standardise(column: Floats) -> None:
    known = column[~np.isnan(column)]
    if not len(known):
        return
    # Scaling by the range first keeps squares from overflowing, and makes a constant exactly 0.
    low, span = known.min(), np.ptp(known) or 1.0
    known = (known - low) / span
    column[:] = ((column - low) / span - known.mean()) / (known.std() or 1.0)
