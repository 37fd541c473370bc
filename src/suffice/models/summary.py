"""What a model keeps of its rows: a schema, statistics under it, and the profile behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from suffice.data.batches import Batch
from suffice.data.profiles import Profile
from suffice.data.schema import Schema

_MOST_BACKLOG_CELLS = 1 << 22
_LEAST_BATCH_CELLS = 1 << 10  # What it costs to hold a batch, however short.


class TableStatistics(Protocol):
    """Any split and order of the rows adds up to the whole."""

    def __add__(self, other: Self) -> Self: ...
    def __sub__(self, other: Self) -> Self: ...
    def scaled(self, factor: float) -> Self: ...

    @property
    def weight(self) -> float:
        """Of all rows."""

    def levels(self, column: str) -> Sequence[Any]:
        """Those of a category that have any weight, sorted."""

    def under(self, schema: Schema) -> Self:
        """After columns have changed their type, or have been left out."""


Statistics = TypeVar("Statistics", bound=TableStatistics)


class Backlog(NamedTuple):
    """A small summary's own rows, from which it is made again if a column's role changes.

    It stays in memory: it is never saved, pickled or sent between machines.
    """

    learned: tuple[Batch, ...]
    forgotten: tuple[Batch, ...]
    cells: int

    @classmethod
    def of(cls, batch: Batch) -> Self | None:
        cells = max(_LEAST_BATCH_CELLS, len(batch.table) * (len(batch.table.names) + 16))
        return cls((batch,), (), cells) if cells <= _MOST_BACKLOG_CELLS else None

    def copied(self) -> Self:
        """Safe from later changes to the user's arrays."""
        return self._replace(learned=tuple(b.take(np.arange(len(b.table))) for b in self.learned))

    def scaled(self, factor: float) -> Self:
        learned, forgotten = (
            tuple(one._replace(weights=one.row_weights() * factor) for one in batches)
            for batches in self[:2]
        )
        return type(self)(learned, forgotten, self.cells)


def _joined(one: Backlog | None, two: Backlog | None) -> Backlog | None:
    if one is None or two is None or one.cells + two.cells > _MOST_BACKLOG_CELLS:
        return None
    return Backlog(one.learned + two.learned, one.forgotten + two.forgotten, one.cells + two.cells)


@dataclass(frozen=True, eq=False)
class Summary(Generic[Statistics]):
    schema: Schema
    statistics: Statistics
    rows: float
    """How many rows were learned, whatever their weight or decay."""
    skipped: int = 0
    """Rows whose target was blank."""
    profile: Profile = field(default_factory=Profile)
    late_columns: frozenset[str] = frozenset()
    """In use, but withheld from some rows, when they still looked like identifiers."""
    backlog: Backlog | None = None

    def under(self, schema: Schema) -> Self:
        if schema is self.schema:
            return self
        late = self.late_columns.union(self.schema.columns("withheld")).intersection(schema.used)
        statistics = self.statistics.under(schema)
        return replace(self, schema=schema, statistics=statistics, late_columns=late)

    def __add__(self, other: Self) -> Self:
        """Where the types of a column differ, the one that keeps less of it holds."""
        schema = self.schema + other.schema
        one, two = self.under(schema), other.under(schema)
        return type(self)(
            schema,
            one.statistics + two.statistics,
            one.rows + two.rows,
            one.skipped + two.skipped,
            one.profile + two.profile,
            one.late_columns | two.late_columns,
            _joined(one.backlog, two.backlog),
        )

    def __sub__(self, other: Self) -> Self:
        gone = other.backlog and other.backlog.copied() if self.backlog else None
        return replace(
            self,
            statistics=self.statistics - other.statistics,
            rows=max(0.0, self.rows - other.rows),
            skipped=max(0, self.skipped - other.skipped),
            profile=self.profile - other.profile,
            backlog=_joined(self.backlog, gone and Backlog((), gone.learned, gone.cells)),
        )

    def scaled(self, factor: float) -> Self:
        backlog = self.backlog and self.backlog.scaled(factor)
        return replace(self, statistics=self.statistics.scaled(factor), backlog=backlog)

    def shareable(self) -> Self:
        """Without the rows, and without the values of any column that is not a category."""
        labelled = set(self.schema.columns("category", "code"))
        columns = self.profile.columns
        columns = {n: one if n in labelled else one.sketched() for n, one in columns.items()}
        return replace(self, profile=replace(self.profile, columns=columns), backlog=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"backlog": None}
