"""Rows as an additive model sees them: numbers, categories, and the cycles of dates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Array, Booleans, Floats, Integers
from suffice.data.batches import Batch
from suffice.data.hashing import mixed, stable_hashes
from suffice.data.levels import BLANK, Categories
from suffice.data.schema import NUMERIC, Schema
from suffice.data.table import Table

DAY, WEEK, YEAR = "time of day", "day of week", "time of year"
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DAYS_A_YEAR = 365.2425
DAYS_NEEDED = {DAY: 2, WEEK: 14, YEAR: 550}
"""How long a stretch of dates can tell each cycle from the trend."""


class Input(NamedTuple):
    column: str
    cycle: str | None = None

    def __str__(self) -> str:
        return f"{self.column} ({self.cycle})" if self.cycle else self.column


Inputs = dict[Input, Any]
"""Each holds floats, NaN for a blank, or `Categories`."""


def inputs_of(table: Table, schema: Schema) -> Inputs:
    """A column that the table lacks, as it was once left out, is blank."""
    names = tuple(name for name in schema.columns(*NUMERIC) if name in table.names)
    table.blanks(numbers := table.numbers(names), names)
    by_name, inputs = dict(zip(names, np.ascontiguousarray(numbers.T), strict=True)), Inputs()
    for name in schema.columns(*NUMERIC, "category", "code"):
        if name not in table.names:
            continue
        inputs[Input(name)] = by_name[name] if name in by_name else table.categories(name, True)
        if schema.type_of[name] == "date":
            days = by_name[name]
            weekday = np.nan_to_num((np.floor(days) + 3) % 7, nan=BLANK)  # 1970 began on Thursday.
            inputs[Input(name, DAY)] = np.round(days % 1, 6)
            inputs[Input(name, WEEK)] = Categories(weekday.astype(np.int64), WEEKDAYS)
            inputs[Input(name, YEAR)] = days / DAYS_A_YEAR % 1
    return inputs


def taken(inputs: Inputs, rows: Integers | slice) -> Inputs:
    return {
        key: x._replace(codes=x.codes[rows]) if isinstance(x, Categories) else x[rows]
        for key, x in inputs.items()
    }


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with their targets."""

    inputs: Inputs
    target: Floats
    weights: Floats

    @classmethod
    def of(cls, batch: Batch, schema: Schema) -> Examples:
        assert batch.target is not None
        target = batch.target.numbers(batch.target.names)[:, 0]
        return cls(inputs_of(batch.table, schema), target, batch.row_weights())

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        """An input that a part lacks is blank there."""
        inputs = Inputs()
        for key, first in {key: x for part in parts for key, x in part.inputs.items()}.items():
            pieces = [part.inputs.get(key, blank_like(first, len(part))) for part in parts]
            inputs[key] = _stacked(pieces) if isinstance(first, Categories) else np.hstack(pieces)
        return cls(
            inputs, *(np.hstack([vars(p)[key] for p in parts]) for key in ("target", "weights"))
        )

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Integers | slice) -> Examples:
        return Examples(taken(self.inputs, rows), self.target[rows], self.weights[rows])

    def without_blank_inputs(self) -> Examples:
        return replace(self, inputs={k: x for k, x in self.inputs.items() if is_filled(x).any()})

    def hashes(self) -> Array:
        hashes = stable_hashes(self.target)
        for key in sorted(self.inputs, key=str):
            hashes = mixed(hashes) + _cell_hashes(self.inputs[key])
        return hashes

    def distinct(self) -> Examples:
        """Each distinct row once with the weight of all its copies, in an order of their own."""
        _, first, groups = np.unique(self.hashes(), return_index=True, return_inverse=True)
        weights = np.bincount(groups, self.weights).astype(np.float64, copy=False)
        return replace(self.take(first), weights=weights)

    def could_coincide(self) -> bool:
        """Whether the columns have so few values that distinct rows may be alike by chance."""
        room = np.log(len(np.unique(self.target)))
        for x in self.inputs.values():
            room += np.log(len(np.unique(x.codes if isinstance(x, Categories) else x)))
            if room > 1.8 * np.log(len(self)) + 3:
                return False
        return True


def is_filled(x: Any) -> Booleans:
    return x.codes != BLANK if isinstance(x, Categories) else ~np.isnan(x)


def blank_like(x: Any, rows: int) -> Any:
    return (
        Categories(np.full(rows, BLANK), ()) if isinstance(x, Categories) else np.full(rows, np.nan)
    )


def _cell_hashes(x: Any) -> Array:
    if isinstance(x, Categories):
        return np.append(stable_hashes(x.levels), np.uint64(0))[x.codes]
    return stable_hashes(x)


def _stacked(pieces: Sequence[Categories]) -> Categories:
    code_of: dict[Any, int] = {}
    codes = [
        np.array([*(code_of.setdefault(level, len(code_of)) for level in levels), BLANK])[own]
        for own, levels in pieces
    ]
    return Categories(np.hstack(codes), tuple(code_of))
