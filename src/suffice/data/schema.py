"""The columns that a model knows, and how a table is matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from suffice.data.columns import Holds, holds
from suffice.data.names import folded, match_names
from suffice.data.table import MatrixTable, Names, Table
from suffice.errors import DataError, listed

ColumnType = Holds | Literal["code", "text", "withheld", "ignored"]
"""Codes are numbers that are kept as labels. Of strings that are withheld only a profile is kept,
and a table may lack them. An ignored column is not read at all."""

NUMERIC: tuple[ColumnType, ...] = ("boolean", "number", "date")

READ_AS = {"code": "number", "text": "category", "withheld": "category"}

# Where two sets of rows differ on a column's type within one line, the later type holds.
_WIDENINGS = (
    ("blank", "boolean", "code", "number"),
    ("blank", "date"),
    ("blank", "category", "text", "withheld"),
)


@dataclass(frozen=True)
class Schema:
    names: Names
    types: tuple[ColumnType, ...]
    named: bool = True
    target: str | None = None
    """The name of the column that is predicted, which is not among `names`."""
    sparse: bool = False
    blanks: tuple[str, ...] = ()
    """What the user said stands for a blank in files, such as -999."""

    distinct_types: frozenset[ColumnType] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "distinct_types", frozenset(self.types))

    @classmethod
    def of(cls, table: Table, target: str | None = None, blanks: tuple[str, ...] = ()) -> Self:
        return cls(table.names, table.types(), table.named, target, table.is_sparse, blanks)

    @cached_property
    def type_of(self) -> dict[str, ColumnType]:
        return dict(zip(self.names, self.types, strict=True))

    def columns(self, *types: ColumnType) -> Names:
        """The names of the columns of these types."""
        if self.distinct_types.isdisjoint(types):
            return ()
        if self.distinct_types.issubset(types):
            return self.names
        return tuple(name for name, held in self.type_of.items() if held in types)

    @cached_property
    def used(self) -> Names:
        return self.columns(*self.distinct_types - {"ignored", "withheld"})

    @cached_property
    def read(self) -> Names:
        return self.used + self.columns("withheld")

    def wants(self, name: str) -> bool:
        """Whether a column of this name could be one that is read."""
        is_known = self.type_of.get(name, "ignored") != "ignored"
        return not self.named or is_known or folded(name) in self._spellings

    @cached_property
    def _spellings(self) -> frozenset[str]:
        return frozenset(map(folded, self.read))

    def retyped(self, types: Mapping[str, ColumnType]) -> Self:
        if not types or all(self.type_of[name] == new for name, new in types.items()):
            return self
        return replace(self, types=tuple({**self.type_of, **types}.values()))

    def widened(self, table: Table) -> Self:
        """This schema, with a type for each column that was blank until this matched table."""
        if self.distinct_types.isdisjoint(("blank", "boolean")):
            return self
        held = dict(zip(table.names, table.types(), strict=True))
        open_ended = self.columns("blank", "boolean")
        return self.retyped({n: _wider(n, self.type_of[n], held[n]) for n in open_ended})

    def __add__(self, other: Self) -> Self:
        if other is self:
            return self
        if None not in (self.target, other.target) and self.target != other.target:
            raise DataError(f"One model predicts {self.target!r} and the other {other.target!r}.")
        if new_blanks := tuple(blank for blank in other.blanks if blank not in self.blanks):
            return replace(self, blanks=self.blanks + new_blanks) + other
        if (self.names, self.types) == (other.names, other.types):
            return self
        if differing := set(self.names) ^ set(other.names):
            raise DataError(f"Only one of the two models has {listed(sorted(differing))}.")
        return self.retyped({n: _wider(n, t, other.type_of[n]) for n, t in self.type_of.items()})

    def match(self, table: Table) -> Table:
        """The table's columns under this schema's names. Others may be left out."""
        table = self._by_name(table)
        for name in self.columns("date"):
            if holds(table.column(name)) == "number":
                raise DataError(f"Column {name!r} holds numbers, where the model expects dates.")
        return table

    def _by_name(self, table: Table) -> Table:
        if table.names is self.names or table.names == self.names:
            return table
        if not (self.named and table.named):
            return self._match_positions(table)
        found = match_names(self.read, table.names)
        if missing := [name for name in self.used if name not in found]:
            raise DataError(
                f"The model needs the column{'s' * (len(missing) > 1)} {listed(missing)}, which "
                f"{table.origin.place or 'the data'} lacks."
            )
        return table.select(found)

    def _match_positions(self, table: Table) -> Table:
        if len(table.names) != len(self.names):
            raise DataError(
                f"X has {len(table.names)} features, but suffice is expecting "
                f"{len(self.names)} features as input."
            )
        if set(table.names) == set(self.names):
            return table.select({name: name for name in self.names})
        if isinstance(table, MatrixTable):
            return MatrixTable(table.matrix, self.names, table.named, table.origin)
        return table.select(dict(zip(self.names, table.names, strict=True)))


def _wider(name: str, one: ColumnType, other: ColumnType) -> ColumnType:
    if "ignored" in (one, other):
        return "ignored"
    for line in _WIDENINGS:
        if one in line and other in line:
            return max(one, other, key=line.index)
    first, second = (READ_AS.get(held, held) for held in (one, other))
    raise DataError(f"Column {name!r} is of type {first} in some rows and {second} in others.")
