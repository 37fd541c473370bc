"""Bottom-k reservoir sampling (Cohen and Kaplan, 2007): a bounded sample of rows that adds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.adapters import stacked
from suffice.data.batches import Batch
from suffice.data.levels import Categories
from suffice.data.table import Table

_SALT = 0x5AFF1CE  # Simulated data with a plain seed would otherwise be their own tickets.


@dataclass(frozen=True, eq=False)
class Reservoir:
    """Each row draws a uniform ticket, and those with the lowest are kept, in their order.

    Strata share the capacity equally, except that a small one is kept whole.
    """

    table: Table
    target: Table | None
    weights: Floats
    strata: Categories
    tickets: Floats
    positions: Integers
    """Each row's number in the batch that it was drawn from."""
    total: int
    """How many rows the sample stands for."""
    size: int

    @classmethod
    def drawn(
        cls,
        batch: Batch,
        size: int,
        strata: Categories | None = None,
        random: np.random.Generator | None = None,
    ) -> Self:
        """By default the batch's first row number is the seed, so any order of work draws alike."""
        table, count = batch.table, len(batch.table)
        random = random or np.random.default_rng([_SALT, table.origin.rows[0] if count else 0])
        weights = np.ones(count) if batch.weights is None else batch.weights
        strata = strata or Categories(np.zeros(count, np.int64), (None,))
        tickets, positions = random.random(count), np.arange(count)
        return cls(table, batch.target, weights, strata, tickets, positions, count, size)._thinned()

    @property
    def capacity(self) -> int:
        """How many rows to keep. A subclass may lower it as strata arrive."""
        return self.size

    def take(self, rows: Integers) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            target=None if self.target is None else self.target.take(rows),
            weights=self.weights[rows],
            strata=self.strata._replace(codes=self.strata.codes[rows]),
            tickets=self.tickets[rows],
            positions=self.positions[rows],
        )

    def __add__(self, other: Self) -> Self:
        if not (self.total and other.total):
            return self if self.total else other
        targets = [one.target for one in (self, other) if one.target is not None]
        levels = tuple(dict.fromkeys(self.strata.levels + other.strata.levels))
        code_of = {level: code for code, level in enumerate(levels)}
        codes = np.array([code_of[level] for level in other.strata.levels])[other.strata.codes]
        return replace(
            self,
            table=stacked([self.table, other.table]),
            target=stacked(targets) if targets else None,
            weights=np.append(self.weights, other.weights),
            strata=Categories(np.append(self.strata.codes, codes), levels),
            tickets=np.append(self.tickets, other.tickets),
            positions=np.append(self.positions, other.positions),
            total=self.total + other.total,
        )._thinned()

    def _thinned(self) -> Self:
        if len(self.table) <= self.capacity:
            return self
        codes = self.strata.codes
        sizes = np.bincount(codes)
        ordered = np.sort(sizes)
        # The quota at which the strata, each cut to it, fill the capacity.
        quota = ((self.capacity - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1)).max()
        keys = codes + self.tickets
        last = sizes.cumsum() - sizes + np.minimum(sizes, max(1, int(quota))) - 1
        return self.take(np.flatnonzero(keys <= np.sort(keys)[last][codes]))
