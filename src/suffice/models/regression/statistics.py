"""A table's rows as the moments of its terms and target."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from suffice.arrays import Floats
from suffice.data.batches import Batch
from suffice.data.schema import NUMERIC, Schema
from suffice.data.table import Sparse
from suffice.models.quantities import TARGET, target_values
from suffice.models.regression.terms import (
    BLANK_LEVEL,
    WITHHELD_LEVEL,
    Categorical,
    EncodedRows,
    Linear,
    Missing,
    Term,
    Terms,
    column_of,
    with_target,
)
from suffice.statistics.moments import Moments, NotFinite

# A decaying column's scale may fall to this share of what it was, and no further. Without a
# floor the prior of a column that has gone quiet would widen without limit.
_SCALE_FLOOR = 0.25
_NONE_MISSING = Missing(())


@dataclass(frozen=True, eq=False)
class RegressionStatistics:
    """Rows that lack a number are kept apart, as they scatter more widely about the fit.

    A blank number is held as zero beside a 0/1 term, from which any other filling follows.
    """

    complete: Moments
    incomplete: Moments = field(default_factory=Moments.empty)
    least_scales: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch, schema: Schema) -> RegressionStatistics:
        table, weights = batch.table, batch.weights
        assert batch.target is not None
        if not len(table):
            return cls(Moments.empty())
        target, numbers = target_values(batch.target), schema.columns(*NUMERIC)
        if (sparse := table.finite_sparse()) is not None and numbers == table.names:
            return cls(_with_sparse((TARGET, *numbers), [target], weights, sparse))
        # A column that has only been blank so far may yet turn out to be of either sort.
        categories = schema.columns("category", "code", "blank")
        blocks = {name: Categorical.of(table, name) for name in categories}
        terms = Terms(Linear(numbers), _NONE_MISSING, blocks)
        rows = terms.encode(table)
        # Most tables have no blank, and it is quicker to find one in the sums than to look first.
        if np.isfinite(rows.values[0][:256]).all():
            with suppress(NotFinite):
                return cls(_moments(terms, rows, target, weights))
        if (blanks := table.blanks(rows.values[0], numbers)) is None:
            return cls(_moments(terms, rows, target, weights))
        missing = Missing(tuple(numbers[at] for at in np.flatnonzero(blanks.any(axis=0))))
        lacking = blanks.any(axis=1)
        filled = EncodedRows([np.nan_to_num(rows.values[0]), missing.encode(table)], rows.codes)
        complete, incomplete = (
            _moments(own, cells.take(at), target[at], None if weights is None else weights[at])
            for own, cells, at in (
                (terms, rows, np.flatnonzero(~lacking)),
                (Terms(terms.linear, missing, blocks), filled, np.flatnonzero(lacking)),
            )
        )
        return cls(_pruned(complete), _pruned(incomplete))

    @property
    def weight(self) -> float:
        return float(self.complete.weight + self.incomplete.weight)

    @cached_property
    def pooled(self) -> Moments:
        return self.complete + self.incomplete if self.incomplete.weight else self.complete

    def terms(self, schema: Schema) -> Terms:
        """Those that these rows have had."""
        numbers, categories = schema.columns(*NUMERIC), schema.columns("category", "code")
        if not (self.incomplete.weight or categories):
            return Terms(Linear(numbers), _NONE_MISSING, {})
        missing = Missing(tuple(name for name in numbers if name in self._levels))
        blocks = {name: Categorical(name, self._levels[name]) for name in categories}
        return Terms(Linear(numbers), missing, blocks)

    def levels(self, column: str) -> Sequence[str]:
        return [
            one for one in self._levels.get(column, ()) if one not in (BLANK_LEVEL, WITHHELD_LEVEL)
        ]

    def under(self, schema: Schema) -> RegressionStatistics:
        complete, incomplete = self.complete, self.incomplete
        if dropped := set(schema.columns("ignored", "withheld")):
            complete, incomplete = (
                one.over(tuple(term for term in one.labels if column_of(term) not in dropped))
                for one in (complete, incomplete)
            )
        late = [name for name in schema.columns("category") if name not in self._levels]
        # A column that was blank in every row may have turned out to be a number.
        if late or any(
            type(t) is tuple and schema.type_of[t[0]] in NUMERIC for t in complete.labels
        ):
            labels = tuple((name, WITHHELD_LEVEL) for name in late)
            incomplete = (complete + incomplete).with_constants(labels, np.ones(len(late)))
            complete = Moments.empty()
        return RegressionStatistics(complete, incomplete, self.least_scales)

    def __add__(self, other: RegressionStatistics) -> RegressionStatistics:
        floors = {
            name: max(self.least_scales.get(name, 0.0), other.least_scales.get(name, 0.0))
            for name in self.least_scales | other.least_scales
        }
        complete, incomplete = self.complete + other.complete, self.incomplete + other.incomplete
        return RegressionStatistics(complete, incomplete, floors)

    def __sub__(self, other: RegressionStatistics) -> RegressionStatistics:
        complete, incomplete = self.complete - other.complete, self.incomplete - other.incomplete
        left = replace(self, complete=_pruned(complete), incomplete=_pruned(incomplete))
        left.pooled.require_digits()
        return left

    def scaled(self, factor: float) -> RegressionStatistics:
        scales = _SCALE_FLOOR * np.sqrt(self.pooled.scatter / self.weight)
        floors = {
            term: max(scale, self.least_scales.get(term, 0.0))
            for term, scale in zip(self.pooled.labels, scales.tolist(), strict=True)
            if isinstance(term, str) and term not in self._levels
        }
        parts = self.complete.scaled(factor), self.incomplete.scaled(factor)
        return RegressionStatistics(*parts, floors)

    @cached_property
    def _levels(self) -> dict[str, list[str]]:
        """Of each column that has 0/1 terms, sorted."""
        found: dict[str, list[str]] = {}
        parts = self.complete, self.incomplete
        held = {t for one in parts for t in compress(one.labels, one.nonzero) if type(t) is tuple}
        for column, level in sorted(held):
            found.setdefault(column, []).append(level)
        return found


def _pruned(moments: Moments) -> Moments:
    """A level that only forgotten rows held must not stay behind by name."""
    terms = zip(moments.labels, moments.nonzero, strict=True)
    return moments.over(tuple(term for term, weight in terms if weight or isinstance(term, str)))


def _moments(terms: Terms, rows: EncodedRows, target: Floats, weights: Floats | None) -> Moments:
    if not (rows.codes and len(target)):
        labels = with_target(terms.labels[: terms.spans[terms.missing].stop])
        return Moments.of(labels, [*rows.values, target], weights)
    sparse = terms.one_hot(rows.codes)
    return _with_sparse((TARGET, *terms.labels), [target, *rows.values], weights, sparse)


def _with_sparse(
    labels: tuple[Term, ...], blocks: list[Floats], weights: Floats | None, sparse: Sparse
) -> Moments:
    """Sparse columns that are mostly filled join the dense ones, where they are centred exactly."""
    each = np.ones(sparse.shape[0]) if weights is None else weights
    filled = each @ (sparse != 0) > each.sum() / 2
    if filled.any():
        first = len(labels) - len(filled)
        order = np.argsort(~filled, kind="stable")
        labels = labels[:first] + tuple(labels[first + at] for at in order)
        blocks, sparse = [*blocks, sparse[:, filled].toarray()], sparse[:, ~filled]
    return Moments.of(labels, blocks, weights, sparse)
