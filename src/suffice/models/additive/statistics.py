"""What an additive regression holds: its latest rows while they are few, and sums of the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.data.batches import Batch, joined
from suffice.data.hashing import stable_hashes
from suffice.data.reservoir import Reservoir
from suffice.data.schema import Schema
from suffice.data.table import Names
from suffice.models.additive.inputs import Examples, Input, inputs_of
from suffice.models.additive.pilot import SAMPLE_ROWS
from suffice.models.additive.posterior import Reduced, TargetRange
from suffice.models.quantities import TARGET, target_values
from suffice.statistics.labels import never_seen, remainder
from suffice.statistics.moments import Moments


@dataclass(frozen=True, eq=False)
class Pending:
    """Rows that no basis has been chosen for. Past `SAMPLE_ROWS`, only a sample of them."""

    reservoir: Reservoir
    weight: float
    undecayed: float
    extent: TargetRange

    @property
    def is_whole(self) -> bool:
        return len(self.reservoir.table) == self.reservoir.total

    @property
    def batch(self) -> Batch:
        return Batch(self.reservoir.table, self.reservoir.target, self.reservoir.weights)

    def dominant_target(self) -> float | None:
        """One of many that is over twenty times as far from the middle as any other."""
        assert self.reservoir.target is not None
        values = target_values(self.reservoir.target)[:, 0]
        distances = np.abs(values - np.median(values))
        if len(values) < 20 or not 0 < 20 * np.partition(distances, -2)[-2] < distances.max():
            return None
        return float(values[distances.argmax()])

    def __add__(self, other: Pending) -> Pending:
        one, two = self.reservoir, other.reservoir
        if (one.table.names, one.target and one.target.names) != (
            two.table.names,
            two.target and two.target.names,
        ):
            names = tuple(dict.fromkeys(one.table.names + two.table.names))
            one, two = self._with_columns(names), other._with_columns(names)
        weight, undecayed = self.weight + other.weight, self.undecayed + other.undecayed
        return Pending(one + two, weight, undecayed, self.extent.joined(other.extent))

    def without(self, gone: Pending, schema: Schema) -> Pending | None:
        """Rows are known by their values."""
        held, taken = (Examples.of(one.batch, schema) for one in (self, gone))
        ours, theirs = held.hashes(), taken.hashes()
        keys, groups = np.unique(np.append(ours, theirs), return_inverse=True)
        own = groups[: len(held)]
        before = np.bincount(own, held.weights, len(keys))
        left = remainder(before, np.bincount(groups[len(held) :], taken.weights, len(keys)))
        # Copies go whole, and those of the very weight given go first.
        alike = np.isin(ours + stable_hashes(held.weights), theirs + stable_hashes(taken.weights))
        order, weights = np.lexsort((alike, own)), held.weights.copy()
        earlier = weights[order].cumsum() - weights[order] - (before.cumsum() - before)[own[order]]
        weights[order] = (left[own[order]] - earlier).clip(0, weights[order])
        weights = np.where(np.isclose(weights, held.weights, 1e-6, 0), held.weights, weights)
        weights[weights < 1e-6 * held.weights] = 0
        weights = np.where(left[own] == before[own], held.weights, weights)
        if not len(kept := np.flatnonzero(weights)):
            return None
        rows = replace(self.reservoir, weights=weights, total=len(kept)).take(kept)
        weight = float(weights.sum())
        return Pending(
            rows, weight, self.undecayed * weight / self.weight, TargetRange.of(held.target[kept])
        )

    def scaled(self, factor: float) -> Pending:
        reservoir = replace(self.reservoir, weights=self.reservoir.weights * factor)
        return replace(self, reservoir=reservoir, weight=self.weight * factor)

    def _with_columns(self, names: Names) -> Reservoir:
        batch = joined([self.batch], names)
        return replace(self.reservoir, table=batch.table, target=batch.target)


@dataclass(frozen=True, eq=False)
class AdditiveStatistics:
    target: Moments
    pending: Pending | None = None
    reduced: tuple[Reduced, ...] = ()

    @classmethod
    def of(cls, batch: Batch, schema: Schema) -> AdditiveStatistics:
        assert batch.target is not None
        values = target_values(batch.target)
        target = Moments.of((TARGET,), [values], batch.weights)
        if not len(values):
            return cls(target)
        reservoir = Reservoir.drawn(batch, SAMPLE_ROWS)
        if len(reservoir.table) == len(values):  # A copy, safe from changes to the user's arrays.
            inputs_of(batch.table, schema)  # Refuses a bad cell now, not at the first answer.
            reservoir = reservoir.take(np.arange(len(values)))
        weight = float(target.weight)
        return cls(target, Pending(reservoir, weight, weight, TargetRange.of(values[:, 0])))

    @property
    def weight(self) -> float:
        return float(self.target.weight)

    def levels(self, column: str) -> Sequence[Any]:
        axes = (axis for part in self.reduced for axis in part.pilot.basis.axes)
        found = {level for axis in axes if axis.source == Input(column) for level in axis.levels}
        if self.pending and column in self.pending.reservoir.table.names:
            found.update(self.pending.reservoir.table.categories(column, textual=True).levels)
        return sorted(found)

    def under(self, schema: Schema) -> AdditiveStatistics:
        return self  # Rows are read under the schema when a basis is chosen.

    def __add__(self, other: AdditiveStatistics) -> AdditiveStatistics:
        one, two = self.pending, other.pending
        pending = one + two if one and two else one or two
        return AdditiveStatistics(self.target + other.target, pending, self.reduced + other.reduced)

    def __sub__(self, other: AdditiveStatistics) -> AdditiveStatistics:
        raise never_seen()  # Only the model can, since it takes the basis or the schema.

    def scaled(self, factor: float) -> AdditiveStatistics:
        reduced = tuple(part.scaled(factor) for part in self.reduced)
        return AdditiveStatistics(
            self.target.scaled(factor), self.pending and self.pending.scaled(factor), reduced
        )
