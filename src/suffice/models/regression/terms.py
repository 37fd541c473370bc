"""A regression's terms, in blocks. Fitting and predicting both encode rows through them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.data.levels import BLANK, UNSEEN, Levels
from suffice.data.table import Names, Sparse, Table
from suffice.models.quantities import TARGET

Term = str | tuple[str, str]
"""A column's name, or (column, level) for a 0/1 term."""

BLANK_LEVEL, WITHHELD_LEVEL = "", "\0"
"""The levels of blank cells, and of rows that were learned while their column was left out."""

_LEVEL_SCALE = 0.5  # The sd of a 0/1 term at its widest; rare levels get no wider a prior.


class Block(Protocol):
    """Terms that are encoded together and share one sort of prior."""

    @property
    def labels(self) -> tuple[Term, ...]: ...

    def encode(self, table: Table) -> Array:
        """(rows, terms) values, NaN where unknown; or, where just one term of a row is 1, (rows,)
        positions of that term, negative where unknown."""

    def scales(self, sds: Floats) -> Floats | float:
        """From the terms' own sds: how much of each term the prior takes for one unit."""


@dataclass(frozen=True, eq=False)
class Linear:
    """A slope for each number."""

    labels: Names

    def encode(self, table: Table) -> Floats:
        return table.numbers(self.labels)

    def scales(self, sds: Floats) -> Floats:
        return sds


@dataclass(frozen=True, eq=False)
class Missing:
    """A missing-value indicator for each of some numbers."""

    columns: Names

    @property
    def labels(self) -> tuple[Term, ...]:
        return tuple((name, BLANK_LEVEL) for name in self.columns)

    def encode(self, table: Table) -> Floats:
        return np.isnan(table.numbers(self.columns)).astype(np.float64)

    def scales(self, sds: Floats) -> float:
        return _LEVEL_SCALE


@dataclass(frozen=True, eq=False)
class Categorical:
    """An effect for each level of one column. Blanks, where they are a level, come first."""

    column: str
    levels: Sequence[str]

    @classmethod
    def of(cls, table: Table, column: str) -> Categorical:
        codes, levels = table.categories(column, textual=True)
        return cls(column, (BLANK_LEVEL, *levels) if codes.min() < 0 else levels)

    @property
    def labels(self) -> tuple[Term, ...]:
        return tuple((self.column, level) for level in self.levels)

    def encode(self, table: Table) -> Integers:
        if len(table) == 1:
            codes = self._known.encode(table.column(self.column))
        else:
            codes = self._known.recode(table.categories(self.column, textual=True))
        return np.where(codes == BLANK, 0, codes) if self.levels[0] == BLANK_LEVEL else codes

    def scales(self, sds: Floats) -> float:
        return _LEVEL_SCALE

    def when_missing(
        self, codes: Integers, shares: Floats, effects: Floats, variances: Floats
    ) -> Floats:
        """The variance that each row's unknown level adds to its prediction."""
        squares, count = np.square(effects - shares @ effects), len(effects)
        # A new level is one more draw from the effects, of which only a few were seen.
        new = squares.sum() / max(1, count - 1) * (1 + 1 / count) + variances.mean()
        return (codes == BLANK) * (shares @ (squares + variances)) + (codes == UNSEEN) * new

    @cached_property
    def _known(self) -> Levels:
        return Levels(self.column, self.levels)


class EncodedRows(NamedTuple):
    values: list[Floats]
    """Of the blocks that give values, in order."""
    codes: list[Integers]

    def take(self, rows: Integers) -> EncodedRows:
        return EncodedRows([one[rows] for one in self.values], [one[rows] for one in self.codes])


class Terms:
    """The blocks, in the order of the coefficients."""

    def __init__(
        self, linear: Linear, missing: Missing, categorical: Mapping[str, Categorical]
    ) -> None:
        self.linear, self.missing, self.categorical = linear, missing, categorical
        self.labels: tuple[Term, ...] = ()
        self.spans: dict[Block, slice] = {}
        """Where each block stands among the terms."""
        blocks: tuple[Block, ...] = (linear, missing, *categorical.values())
        for block in blocks:
            start, self.labels = len(self.labels), self.labels + block.labels
            self.spans[block] = slice(start, len(self.labels))

    @cached_property
    def blank_numbers(self) -> list[int]:
        """The positions of the numbers that `missing` indicates."""
        return [self.linear.labels.index(name) for name in self.missing.columns]

    def encode(self, table: Table) -> EncodedRows:
        values = [self.linear.encode(table)]
        values += [self.missing.encode(table)] if self.missing.columns else []
        return EncodedRows(values, [block.encode(table) for block in self.categorical.values()])

    def one_hot(self, codes: Sequence[Integers]) -> Sparse:
        """(rows, levels of all categories). A negative code gives no one."""
        from scipy.sparse import csr_array

        sizes = [len(block.levels) for block in self.categorical.values()]
        stacked = np.column_stack(codes)
        ones = (stacked >= 0).astype(np.float64)
        positions = stacked.clip(min=0) + np.cumsum([0, *sizes[:-1]])
        starts = np.arange(0, stacked.size + 1, len(codes))
        return csr_array((ones.ravel(), positions.ravel(), starts), (len(stacked), sum(sizes)))


def name_of(term: Term) -> str:
    if isinstance(term, str):
        return term
    column, level = term
    special = {BLANK_LEVEL: "is blank", WITHHELD_LEVEL: "was left out"}
    return f"{column} {special[level]}" if level in special else f"{column}={level}"


def column_of(term: Term) -> str:
    return term if isinstance(term, str) else term[0]


def is_indicator(term: Term) -> bool:
    """Whether the term marks the lack of a value."""
    return not isinstance(term, str) and term[1] in (BLANK_LEVEL, WITHHELD_LEVEL)


@lru_cache(maxsize=8)
def with_target(names: tuple[Term, ...]) -> tuple[Term, ...]:
    return (*names, TARGET)
