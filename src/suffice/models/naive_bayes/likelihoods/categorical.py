"""The Dirichlet-categorical likelihood: of categories, bins, and whether a cell is blank."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.kernel import kernel
from suffice.conjugate.dirichlet import predictive
from suffice.data.table import Table
from suffice.models.naive_bayes.likelihoods import ColumnNode, EvidenceTerm, LeaveOneOut, Likelihood
from suffice.models.naive_bayes.marginals import Bars, Curves, discrete_information

_STRENGTHS = np.array([0.1, 0.3, 1, 3, 10, 30])  # Pseudo-rows for an average class.
_BIN_STRENGTHS = np.array([0.15, 1.0])
_WIDTHS = np.array([0, 0.6, 1.2, 2.4, 4.8, 9.6])  # Of the blur between bins, counted in bins.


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
    """log(1 - taken / held), kept finite: the leave-one-out change in a log count."""
    return np.log((1 - taken / held.clip(min=1e-100)).clip(min=1e-9))


@kernel(python_cost=lambda codes, _, logs, *__: codes.size * len(logs))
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


def level_outcomes(counts: Floats, pseudo_count: float | None) -> Outcomes:
    """Additive smoothing of (levels, classes) counts, its strength chosen by leave-one-out.

    The learned prior is in proportion to each class's size, so a rare level favours none.
    """
    if pseudo_count is None:
        shares = _class_shares(counts)
        supports = counts + _STRENGTHS[:, None, None] * shares
        # A log-normal prior on the strength, around 0.9.
        log_prior_penalty = np.square(np.log(_STRENGTHS / 0.9)) / 4
        support = supports[(_left_out_score(counts, supports) - log_prior_penalty).argmax()]
    else:
        support = counts + pseudo_count
    return Outcomes(support, support)


def bin_outcomes(counts: Floats, pseudo_count: float | None) -> list[Outcomes]:
    """Gaussian kernel smoothing across bins, its width and strength chosen by leave-one-out.

    `counts` is (columns, bins, classes), padded with empty bins. A stated prior blurs nothing.
    """
    sizes = counts.sum(axis=2, keepdims=True)
    lengths = np.count_nonzero(sizes[:, :, 0], axis=1)
    if pseudo_count is not None:
        return [level_outcomes(counts[at, :n], pseudo_count) for at, n in enumerate(lengths)]

    # A bin that holds one very common value lends no more than an average bin.
    average = sizes.sum(axis=1, keepdims=True) / lengths[:, None, None]
    lent = counts * np.minimum(1, average / sizes.clip(min=1e-300))
    steps = np.arange(counts.shape[1])
    shares, best, support = _class_shares(counts), np.full(len(counts), -np.inf), counts
    for width in _WIDTHS:
        blur = np.exp(-np.square(np.subtract.outer(steps, steps) / (width + 1e-9)) / 2)
        blurred = counts + (blur - np.eye(len(steps))) @ lent
        for strength in _BIN_STRENGTHS:
            trial = blurred + strength * shares
            score = _left_out_score(counts, trial)
            better = score > best + 1e-6
            best = np.where(better, score, best)
            support = np.where(better[:, None, None], trial, support)
    mass = support / support.sum(axis=2, keepdims=True) * (sizes + 1)
    return [Outcomes(mass[at, :n], support[at, :n]) for at, n in enumerate(lengths)]


def _class_shares(counts: Floats) -> Floats:
    """Each class's size over the average size."""
    totals = counts.sum(axis=-2, keepdims=True) + 1e-3
    return totals / totals.mean(axis=-1, keepdims=True)


def _left_out_score(counts: Floats, support: Floats) -> Floats:
    """The leave-one-out log probability of the rows' classes, given their outcomes."""
    taken = np.minimum(counts, 1)
    odds = (support - taken) / (support.sum(axis=-1, keepdims=True) - taken)
    return (counts * np.log(odds)).sum(axis=(-2, -1))
