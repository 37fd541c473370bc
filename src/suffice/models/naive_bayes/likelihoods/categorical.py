"""Columns whose cell picks a row of a table: categories, bins, and whether a cell is blank."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.interpreting import interpretable
from suffice.compute.kernel import kernel
from suffice.conjugate.dirichlet import predictive
from suffice.data.table import Table
from suffice.models.naive_bayes.likelihoods.protocol import (
    Bars,
    ColumnNode,
    Curves,
    EvidenceTerm,
    LeaveOneOut,
    Likelihood,
    discrete_information,
)


class Outcomes(NamedTuple):
    """One term's Dirichlet posterior. Both arrays are (outcomes, classes)."""

    mass: Floats
    """In rows. Each class's probabilities are its share of this."""
    support: Floats
    """The rows and pseudo-rows behind each entry, of which a left-out row was one."""


@dataclass(frozen=True, eq=False)
class CategoricalLikelihood(Likelihood):
    terms: tuple[EvidenceTerm, ...]
    encode: Callable[[Table], Integers]
    """(terms, rows) int32 outcomes; a negative one says nothing."""
    outcomes: Sequence[Outcomes]
    levels: Sequence[Iterable[Any]] = ()
    """Of each term. Terms on whether a cell is blank have none."""

    def total(self, table: Table, weights: Floats) -> Floats:
        totals = np.zeros((len(self._logs), len(table)))
        _add_rows(self.encode(table), self._starts, self._logs, weights, totals)
        return totals.T

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        codes = self.encode(table)
        entries = (codes + 1).clip(min=0) + self._starts[:, None]
        scores = self._logs.take(entries, axis=1).transpose(1, 2, 0)
        if own is not None:
            support = _stacked([one.support for one in self.outcomes])
            totals = np.array([one.mass.sum(axis=0) for one in self.outcomes])
            change = log_left(own.weights, support[own.classes, entries])
            change -= log_left(own.weights, totals[:, own.classes])
            scores[:, np.arange(len(table)), own.classes] += change * (codes >= 0)
        return scores

    def marginal(self, name: str, classes: Integers) -> Curves | Bars:
        at = [own for own, _ in self.terms].index(name)
        values = list(self.levels[at]) if self.levels else ["filled", "blank"]
        return Bars(values, self._chances[at][:, classes])

    def information(self, sizes: Floats) -> Floats:
        return np.array([discrete_information(chances, sizes) for chances in self._chances])

    def nodes(self) -> Iterator[ColumnNode]:
        for at, (name, aspect) in enumerate(self.terms):
            if aspect == "value":
                yield ColumnNode(name, tuple(self.levels[at]), self._chances[at].T)
            else:
                yield ColumnNode(f"{name} is blank", (False, True), self._chances[at].T)

    @cached_property
    def _chances(self) -> list[Floats]:
        """For each term, (outcomes, classes) probabilities."""
        return [predictive(one.mass, 0.0, axis=0) for one in self.outcomes]

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum([0, *(len(one.mass) + 1 for one in self.outcomes[:-1])])

    @cached_property
    def _logs(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(_stacked(self._chances))


def _stacked(tables: list[Floats]) -> Floats:
    """(classes, entries): each table after an entry of ones, for the cells that say nothing."""
    ones = np.ones(tables[0].shape[1])
    return np.ascontiguousarray(np.vstack([part for table in tables for part in (ones, table)]).T)


def log_left(taken: Floats, held: Floats) -> Floats:
    """The log of the share that is left, kept finite."""
    return np.log((1 - taken / held.clip(min=1e-100)).clip(min=1e-9))


@interpretable(lambda codes, _, logs, *__: codes.size * len(logs))
@kernel
def _add_rows(
    codes: Integers, starts: Integers, logs: Floats, weights: Floats, totals: Floats
) -> None:
    """Add to (classes, rows) totals from (classes, entries) logs. Each term's zero comes first."""
    terms, rows = codes.shape
    for first in range(0, rows, 512):
        for term in range(terms):
            own, weight = codes[term, first : first + 512], weights[term]
            for group in range(len(totals)):
                sums, table = totals[group, first : first + 512], logs[group, starts[term] :]
                for row in range(len(own)):
                    sums[row] += weight * table[np.uint64(max(own[row] + 1, 0))]
