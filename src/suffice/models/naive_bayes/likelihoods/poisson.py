"""Poisson columns: each class's gamma-Poisson (negative binomial) predictive."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.table import Names, Table
from suffice.models.naive_bayes.likelihoods import EvidenceTerm, LeaveOneOut, Likelihood
from suffice.models.naive_bayes.marginals import Curves, gaussian_information


@dataclass(frozen=True, eq=False)
class PoissonLikelihood(Likelihood):
    columns: Names
    rows: Floats
    """(classes, columns), as is the sum of the `events`."""
    events: Floats
    pseudo_count: float | None
    """Events added to a plug-in rate; None for a gamma prior centred on the average rate."""

    @cached_property
    def terms(self) -> tuple[EvidenceTerm, ...]:
        return tuple((name, "value") for name in self.columns)

    def total(self, table: Table, weights: Floats) -> Floats:
        terms = (weight * self._column(table, at, None) for at, weight in enumerate(weights))
        return sum(terms, start=np.zeros(()))

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        return np.array([self._column(table, at, own) for at in range(len(self.columns))])

    def marginal(self, name: str, classes: Integers) -> Curves:
        at = self.columns.index(name)
        rows, events = self.rows[:, at], self.events[:, at]
        means = (events / rows.clip(min=1e-9))[classes]
        reach = 4 * np.sqrt(means + 0.5)
        counts = np.unique(np.linspace(means - reach, means + reach, 100).round().clip(min=0))
        logs = self._log_mass(counts[:, None], rows, events, events.sum() / rows.sum())
        edges = np.append(counts, counts[-1] + 1) - 0.5
        return Curves(edges, np.exp(logs[:, classes]), "probability")

    def information(self, sizes: Floats) -> Floats:
        rates = (self.events + 0.5) / (self.rows + 0.5)
        return gaussian_information(rates, rates, sizes)

    def _column(self, table: Table, at: int, own: LeaveOneOut | None) -> Floats:
        names = self.columns[at : at + 1]
        numbers = checked_events(table, names)
        filled = ~np.isnan(numbers[:, 0])
        distinct, codes = np.unique(np.nan_to_num(numbers[:, 0]), return_inverse=True)
        rows, events = self.rows[:, at], self.events[:, at]
        average = events.sum() / rows.sum()
        scores = self._log_mass(distinct[:, None], rows, events, average)[codes]
        if own is not None:
            taken, values = own.weights * filled, distinct[codes]
            left = rows[own.classes] - taken, events[own.classes] - taken * values
            without = self._log_mass(values, left[0].clip(min=0), left[1].clip(min=0), average)
            scores[np.arange(len(table)), own.classes] = without
        return np.where(filled[:, None], scores, 0)

    def _log_mass(self, values: Floats, rows: Floats, events: Floats, average: float) -> Floats:
        from scipy.special import gammaln, xlogy

        if self.pseudo_count is not None:
            rate = np.where(rows > 0, (events + self.pseudo_count) / rows.clip(min=1e-300), average)
            return xlogy(values, rate) - rate - gammaln(values + 1)
        # A prior of one event shrinks the rate little, however large the counts are.
        shape, exposure = events + min(average, 1), rows + min(1, 1 / average)
        ways = gammaln(values + shape) - gammaln(shape) - gammaln(values + 1)
        return ways - shape * np.log1p(1 / exposure) - values * np.log1p(exposure)


def checked_events(table: Table, names: Names) -> Floats:
    numbers = table.numbers(names)
    table.blanks(numbers, names)
    table.refuse(numbers < 0, names, "is negative, so it cannot be a Poisson count")
    return numbers
