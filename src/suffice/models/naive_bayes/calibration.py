"""Attribute-weighted naive Bayes (Zaidi et al., 2013), fitted on leave-one-out scores.

Each term has a non-negative weight. In place of the rows, the quadratic (Laplace) approximation
of their log loss around the best weights is kept, and quadratics add. The scores come from a
bounded sample of the rows being learned, which is then dropped.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.batches import Batch
from suffice.data.hashing import row_hashes
from suffice.data.levels import Categories
from suffice.data.profiles import Wording
from suffice.data.reservoir import Reservoir
from suffice.data.table import Table
from suffice.statistics.labels import Labels, relabelled, union

# Precisions of the Gaussian prior: of each weight around their mean, and of that mean around 1.
_ALIKE, _NEAR_ONE = 6.0, 2.0
_ROWS_A_WEIGHT = 12
_LEAST = 1e-9  # Not zero, so that what is impossible stays impossible.
_SCORES = 3_000_000  # Rows times columns times classes: 24 MB of leave-one-out scores.
_FEWEST_ROWS, _MOST_ROWS = 1_000, 12_000
_FEWEST_DISTINCT = 10  # Fewer distinct rows than this are cases that recur, not copies.


class LabelledScores(NamedTuple):
    terms: Labels
    evidence: Floats
    """(terms, classes, rows) finite log-likelihoods."""
    log_prior: Floats
    """(classes, rows)"""
    classes: Integers
    weights: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """The loss ½ wᵀ curvature w - linear_termᵀ w."""

    terms: Labels = ()
    curvature: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    linear_term: Floats = field(default_factory=lambda: np.zeros(0))
    rows: float = 0.0
    """How many rows this is the loss of."""
    weight: float = 0.0
    """Of all rows learned, as is `distinct`, in which the copies of a row count once."""
    distinct: float = 0.0

    @property
    def copies(self) -> float:
        """The weight of an average row. The statistics are read in this unit."""
        return round(self.weight / self.distinct, 9) if self.distinct else 1.0

    @cached_property
    def weights(self) -> Floats:
        return _non_negative_minimum(*self._with_prior())

    def over(self, terms: Labels) -> Self:
        """On these terms. Those left out are fixed at zero, and new ones have only the prior."""
        curvature = relabelled(relabelled(self.curvature, self.terms, terms), self.terms, terms, 0)
        linear_term = relabelled(self.linear_term, self.terms, terms)
        return replace(self, terms=terms, curvature=curvature, linear_term=linear_term)

    def including(self, scores: LabelledScores) -> Self:
        """With the loss of these rows added, by Newton's method."""
        past, rows = self.over(scores.terms), scores.weights.sum()
        curvature, linear_term = replace(past, rows=past.rows + rows)._with_prior()
        loss = _LogLoss(scores)

        def objective(weights: Floats) -> float:
            return loss.at(weights) + float(weights @ (curvature @ weights / 2 - linear_term))

        # Start from small weights: the Hessian vanishes where the softmax saturates.
        count = len(scores.terms)
        weights = past.weights if past.linear_term.any() else np.full(count, 0.5 / count**0.5)
        value = objective(weights)
        # Stop early on a large sample of far more rows: sampling error exceeds any further gain.
        tolerance = rows * (1e-4 if rows > 10 * len(scores.weights) > 9_000 else 1e-12)
        for _ in range(50):
            total = past + loss.quadratic(weights)
            step = total.weights - weights
            gain = step @ (total.curvature + curvature - past.curvature) @ step
            if gain < tolerance:
                break
            for halvings in range(30):  # Backtrack until the loss falls.
                trial = weights + step / 2**halvings
                if (reached := objective(trial)) <= value:
                    break
            weights, value = trial, reached
        return total

    def __add__(self, other: "Calibration") -> Self:
        terms = union(self.terms, other.terms)
        one, two = self.over(terms), other.over(terms)
        return type(self)(terms, *map(add, one._sums, two._sums))

    def scaled(self, factor: float) -> Self:
        return type(self)(self.terms, *(part * factor for part in self._sums))

    @property
    def _sums(self) -> tuple[Any, ...]:
        return self.curvature, self.linear_term, self.rows, self.weight, self.distinct

    def _with_prior(self) -> tuple[Floats, Floats]:
        count = max(1, len(self.terms))
        # With few rows for each weight, shrink harder towards equal weights, against overfitting.
        alike = _ALIKE * max(1.0, _ROWS_A_WEIGHT * count / max(1.0, self.rows)) ** 2
        prior = alike * (np.eye(len(self.terms)) - 1 / count) + _NEAR_ONE / count**2
        return self.curvature + prior, self.linear_term + _NEAR_ONE / count


class _LogLoss:
    def __init__(self, scores: LabelledScores) -> None:
        self._scores, self._rows = scores, np.arange(len(scores.classes))
        self._flat = scores.evidence.reshape(len(scores.terms), -1)
        self._own = scores.evidence[:, scores.classes, self._rows]

    def at(self, weights: Floats) -> float:
        """Also sets the probabilities that `quadratic` uses."""
        scores = self._scores
        logits = (weights @ self._flat).reshape(scores.log_prior.shape) + scores.log_prior
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        self._probabilities = odds / totals
        return float(scores.weights @ (np.log(totals) - logits[scores.classes, self._rows]))

    def quadratic(self, weights: Floats) -> Calibration:
        """Around the weights last given to `at`."""
        scores = self._scores
        expected = np.einsum("tcr,cr->tr", scores.evidence, self._probabilities)
        roots = np.sqrt(self._probabilities * scores.weights)
        curvature = np.zeros((len(weights), len(weights)))
        for evidence, root in zip(scores.evidence.swapaxes(0, 1), roots, strict=True):
            spread = evidence - expected  # A class at a time, to stay in the cache.
            spread *= root
            curvature += spread @ spread.T
        gradient = (expected - self._own) @ scores.weights
        linear_term = curvature @ weights - gradient
        return Calibration(scores.terms, curvature, linear_term, float(scores.weights.sum()))


def _non_negative_minimum(curvature: Floats, linear_term: Floats) -> Floats:
    """Block principal pivoting (Kim and Park, 2011) for the quadratic's non-negative minimum."""
    free = np.ones(len(linear_term), dtype=np.bool_)
    for turn in range(10 + 10 * len(linear_term)):
        weights = np.zeros(len(linear_term))
        weights[free] = np.linalg.solve(curvature[free][:, free], linear_term[free])
        would_rise = curvature @ weights < linear_term - 1e-9
        wrong = np.flatnonzero(np.where(free, weights < 0, would_rise))
        if not len(wrong):
            break
        # Swapping them all at once can cycle; swapping only the last cannot.
        free[wrong if turn < 10 else wrong[-1]] ^= True
    return weights.clip(min=_LEAST)


class CalibrationSample(Reservoir):
    """Stratified by class, so that rare classes are kept whole."""

    @classmethod
    def of(cls, table: Table, labels: Categories, weights: Floats | None) -> Self:
        return cls.drawn(Batch(table, None, weights), _MOST_ROWS, labels)

    @property
    def capacity(self) -> int:
        columns = 1 if self.table.is_sparse else min(len(self.table.names), 256)
        affordable = _SCORES // max(1, columns * len(self.strata.levels))
        return min(self.size, max(_FEWEST_ROWS, affordable))


def copies_of(sample: CalibrationSample, weights: Floats) -> Floats:
    """For each sampled row, the weight of all its copies. `weights` scale the sample up to all.

    A repeated or weighted row must be left out whole, or its copies would vouch for it. Rows of a
    few categories, though, coincide by chance, and are not copies.
    """
    alone, codes = np.minimum(sample.weights, 1), sample.strata.codes
    hashes = row_hashes(sample.table)
    labelled = hashes + codes.astype(np.uint64)
    _, groups, sizes = np.unique(labelled, return_inverse=True, return_counts=True)
    if sizes.max() == 1 and sample.weights.max() <= 1:
        return alone
    distinct = len(np.unique(hashes))
    if distinct < _FEWEST_DISTINCT or not _collisions_are_rare(sample.table, distinct):
        return alone
    copies = np.where(sizes[groups] > 1, np.bincount(groups, weights)[groups], sample.weights)
    # A group over four times its class's median weight is a common case, not a copied one.
    first = np.unique(groups, return_index=True)[1]
    for code in np.unique(codes):
        usual = np.median(copies[first][codes[first] == code])
        copies[codes == code] = copies[codes == code].clip(max=max(1, 4 * usual))
    return copies


def _collisions_are_rare(table: Table, distinct: int) -> bool:
    """Whether the columns allow so many more rows than occur that a coincidence is unlikely."""
    if table.is_sparse:
        return True
    log_possible = 0.0
    for name in table.names:
        levels = table.categories(name).levels
        fractional = any(isinstance(one, float) and not one.is_integer() for one in levels[:20])
        if levels and isinstance(levels[0], str) and Wording.of(levels).is_prose:
            return True
        # A category that alone tells the rows apart may be all that the others repeat.
        if fractional or 0 < len(levels) < distinct:
            log_possible += np.log(len(levels))
        # The birthday bound: n rows seldom collide among about n² possible ones.
        if log_possible > 1.8 * np.log(distinct):
            return True
    return False
