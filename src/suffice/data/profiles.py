"""What is known of some columns' values. Profiles add, so the order of the rows never matters."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Array, Floats
from suffice.data.batches import Batch
from suffice.data.columns import as_numbers, holds
from suffice.data.hashing import distinct_in, mixed, sketch_of, stable_hashes, stable_row_hashes
from suffice.data.table import Table
from suffice.data.words import UNSPACED

MOST_VALUES = 5_000
"""Past this many distinct values, a profile keeps only a sketch of them."""

_MOST_COPIES = 20  # Rows that recur more often than this are common cases, not copies.
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(rf"(?<!\S)\W*([^\W\d_{UNSPACED}])\S*")
_EMPTY = sketch_of(np.zeros(0, np.uint64))


class Wording(NamedTuple):
    """How many words an average string has, and how many of those start with a capital."""

    words: float = 0.0
    capitals: float = 0.0

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        sample = strings[:: 1 + len(strings) // 500]
        joined, count = " ".join(string[:200] for string in sample), max(1, len(sample))
        initials = _WORD.findall(joined)
        # Two Chinese characters make about one word.
        words = len(initials) + len(_UNSPACED_LETTER.findall(joined)) / 2
        return cls(words / count, sum(map(str.isupper, initials)) / count)

    @property
    def is_names(self) -> bool:
        return self.capitals > 0.85 * self.words and self.words < 5.5

    @property
    def is_prose(self) -> bool:
        return self.words >= 5 and not self.is_names


class Sketch(NamedTuple):
    """What stands in for values that are too many to keep, or that are not to be saved."""

    registers: Array
    distinct: float
    wording: Wording


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    rows: int = 0
    """That are not blank, whatever their weight."""
    values: dict[Any, int] | Sketch = field(default_factory=dict)
    """Each string or whole number, with its rows. A weighted row counts as that many."""
    fractions: int = 0
    """The rows that hold any other number."""

    @classmethod
    def of(cls, table: Table, name: str, weights: Floats | None = None) -> Self:
        copies, column = None if weights is None else np.ceil(weights), table.column(name)
        if holds(column) == "category":
            codes, levels = table.categories(name, textual=True)
            rows = int(np.count_nonzero(codes >= 0))
            if len(levels) > MOST_VALUES:
                return cls(rows, _sketch(levels))
            counts = np.bincount(codes + 1, copies, len(levels) + 1)[1:].astype(np.int64)
            return cls(rows, dict(zip(levels, counts.tolist(), strict=True)))
        numbers = as_numbers(column).astype(np.float64, copy=False)
        whole = (numbers == np.rint(numbers)) & np.isfinite(numbers)
        rows, count = int(np.count_nonzero(numbers == numbers)), int(np.count_nonzero(whole))
        if not count:
            return cls(rows, {}, rows)
        distinct, counts = np.unique(numbers[whole], return_counts=True)
        if len(distinct) > MOST_VALUES:
            return cls(rows, _sketch(distinct), rows - count)
        if copies is not None:
            counts = np.bincount(distinct.searchsorted(numbers[whole]), copies[whole]).astype(int)
        return cls(rows, dict(zip(distinct.tolist(), counts.tolist(), strict=True)), rows - count)

    @property
    def distinct(self) -> float:
        return len(self.values) if isinstance(self.values, dict) else self.values.distinct

    @cached_property
    def wording(self) -> Wording:
        if isinstance(self.values, Sketch):
            return self.values.wording
        return Wording.of(sorted(map(str, self.values)))

    def sketched(self) -> Self:
        """Without its values."""
        if not (isinstance(self.values, dict) and self.values):
            return self
        return replace(self, values=_sketch(sorted(self.values, key=str)))

    def __add__(self, other: Self) -> Self:
        if not (self.distinct and other.distinct):
            values = self.values if self.distinct else other.values
        elif isinstance(self.values, dict) and isinstance(other.values, dict):
            values = self.values | {v: n + self.values.get(v, 0) for v, n in other.values.items()}
        else:
            one, two = self.sketched().values, other.sketched().values
            assert isinstance(one, Sketch)
            assert isinstance(two, Sketch)
            registers = np.maximum(one.registers, two.registers)
            distinct = max(distinct_in(registers), one.distinct, two.distinct)
            wording = np.average([one.wording, two.wording], 0, [one.distinct, two.distinct])
            values = Sketch(registers, distinct, Wording(*wording.tolist()))
        total = type(self)(self.rows + other.rows, values, self.fractions + other.fractions)
        return total.sketched() if total.distinct > MOST_VALUES else total

    def __sub__(self, other: Self) -> Self:
        """A sketch cannot forget, and stays as it is."""
        values, gone = self.values, other.values
        if isinstance(values, dict) and isinstance(gone, dict):
            values = {v: n - gone.get(v, 0) for v, n in values.items() if n > gone.get(v, 0)}
        fractions = max(0, self.fractions - other.fractions)
        return type(self)(max(0, self.rows - other.rows), values, fractions)


@dataclass(frozen=True, eq=False)
class Profile:
    """Of the columns whose role is open, and of how often whole rows are repeated."""

    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    rows: int = 0
    unhashed: int = 0
    """Rows of batches whose columns plainly repeat. They are not checked for copies."""
    row_sketch: Array = field(default_factory=lambda: _EMPTY)
    rest_sketch: Array = field(default_factory=lambda: _EMPTY)
    """Of the rows without their strings."""

    @classmethod
    def of(cls, batch: Batch, names: Collection[str], copies_matter: bool = True) -> Self:
        """Of those of `names` that the batch has."""
        table = batch.table
        present = [name for name in table.names if name in names]
        prose = {name: found for name in present if (found := _of_prose(table, name))}
        columns = {n: ColumnProfile.of(table, n, batch.weights) for n in present if n not in prose}
        repeat = (2 * _MOST_COPIES * one.distinct <= one.rows for one in columns.values())
        if not copies_matter or table.is_sparse or all(repeat):
            return cls(columns | prose, len(table), len(table))
        whole, rest = np.zeros((2, len(table)), np.uint64)
        for part in (table, batch.target) if batch.target else (table,):
            held = dict(zip(part.names, part.types(), strict=True))
            strings = tuple(name for name in held if held[name] == "category")
            numbers = tuple(name for name in held if held[name] not in ("category", "blank"))
            rest += stable_row_hashes(part, () if part is table else strings, numbers)
            whole += stable_row_hashes(part, strings if part is table else (), ())
        sketches = sketch_of(mixed(whole + rest)), sketch_of(mixed(rest))
        return cls(columns | prose, len(table), 0, *sketches)

    def distinct_rows(self, name: str) -> float:
        """How many rows fill the column, where copies of a whole row count as one."""
        column = self.columns[name]
        copies = self.rows / max(1.0, distinct_in(self.row_sketch) + self.unhashed)
        if copies < 1.25:  # Within the sketch's error.
            return column.rows
        others = (max(1, one.distinct) for own, one in self.columns.items() if own != name)
        if distinct_in(self.rest_sketch) * math.prod(map(float, others)) < column.distinct / 2:
            return column.rows  # The other columns vary too little to show a copy.
        return column.rows / min(copies, _MOST_COPIES)

    def without_singletons(self) -> Self:
        """Without the values that only one row has."""
        columns = {
            name: replace(one, values={v: n for v, n in one.values.items() if n > 1})
            for name, one in self.columns.items()
            if isinstance(one.values, dict)
        }
        return replace(self, columns=self.columns | columns)

    def __add__(self, other: Self) -> Self:
        if not other.columns:
            return self
        both = self.columns.keys() & other.columns.keys()
        added = {name: self.columns[name] + other.columns[name] for name in both}
        rows, unhashed = self.rows + other.rows, self.unhashed + other.unhashed
        whole = np.maximum(self.row_sketch, other.row_sketch)
        rest = np.maximum(self.rest_sketch, other.rest_sketch)
        return type(self)(self.columns | other.columns | added, rows, unhashed, whole, rest)

    def __sub__(self, other: Self) -> Self:
        both = self.columns.keys() & other.columns.keys()
        columns = self.columns | {n: self.columns[n] - other.columns[n] for n in both}
        rows, unhashed = max(0, self.rows - other.rows), max(0, self.unhashed - other.unhashed)
        return replace(self, columns=columns, rows=rows, unhashed=unhashed)


def _sketch(values: Any) -> Sketch:
    """Of distinct strings or numbers. Up to `MOST_VALUES`, their count stays exact."""
    textual = isinstance(values[0], str)
    registers = sketch_of(stable_hashes(values if textual else np.array(values, np.float64)))
    count = len(values) if len(values) <= MOST_VALUES else max(distinct_in(registers), MOST_VALUES)
    return Sketch(registers, count, Wording.of(values) if textual else Wording())


def _of_prose(table: Table, name: str) -> ColumnProfile | None:
    """Long texts that do not repeat are plain from a sample, and costly to compare in full."""
    if len(table) <= MOST_VALUES or holds(table.column(name)) != "category":
        return None
    sample = table.select({name: name}).take(np.arange(0, len(table), len(table) // 256))
    found = ColumnProfile.of(sample, name)
    if found.distinct < found.rows or found.wording.words < 8:
        return None
    rows = found.rows * len(table) // len(sample)
    return ColumnProfile(rows, Sketch(_EMPTY, rows, found.wording))
