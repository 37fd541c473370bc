"""Multinomial and Bernoulli naive Bayes (McCallum and Nigam, 1998), on counts and words.

Complement naive Bayes (Rennie et al., 2003) scores each class by the counts of all the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.conjugate.dirichlet import predictive
from suffice.data.table import MatrixTable, Names, Sparse, Table
from suffice.data.words import split_words
from suffice.models.naive_bayes.likelihoods import ColumnNode, EvidenceTerm, LeaveOneOut, Likelihood
from suffice.models.naive_bayes.likelihoods.categorical import log_left
from suffice.models.naive_bayes.marginals import Bars, discrete_information
from suffice.statistics.labels import Labels

_PSEUDO_COUNT = 0.7  # For an average class, under the learned prior.
_NEVER = -1e4  # Stands for log 0 where logs are subtracted. Its exponential is exactly zero.
Matrix = Any  # Dense or sparse.


@dataclass(frozen=True, eq=False)
class MultinomialLikelihood(Likelihood):
    """A multinomial over the items for each class."""

    kind: str
    """Counts, complement or text."""
    name: str
    items: Labels
    counts: Floats
    """(items, classes)"""
    pseudo_count: float | None
    damped: bool
    """Whether evidence grows with only the root of a row's length, as words come in bursts."""

    @property
    def terms(self) -> tuple[EvidenceTerm, ...]:
        return ((self.name, "value" if self.kind == "text" else "bag"),)

    def total(self, table: Table, weights: Floats) -> Floats:
        matrix = self._matrix(table)
        scores = self._times_logs(matrix)
        if self.damped or weights[0] != 1:
            scores *= weights[0] * self._damping(matrix)
        return scores

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        matrix = self._matrix(table)
        scores = self._times_logs(matrix)
        if own is not None:
            scores += self._own_part(_canonical(matrix), own)
        return (scores * self._damping(matrix))[None]

    def marginal(self, name: str, classes: Integers) -> Bars:
        rates = self.counts / self.counts.sum(axis=0).clip(min=1e-300)
        unit = f"share of the class's {'words' if self.kind == 'text' else 'counts'}"
        bars = Bars(self.items, rates[:, classes], unit)
        return bars if name == self.name else bars.take([self.items.index(name)])

    def information(self, sizes: Floats) -> Floats:
        return np.array([discrete_information(self.counts / sizes, sizes)])

    def by_item(self, table: Table, weight: float) -> tuple[Labels, Sparse, Floats]:
        matrix = _canonical(self._matrix(table))
        damping = self._damping(matrix)[:, 0].repeat(np.diff(matrix.indptr))
        matrix.data = weight * matrix.data * damping
        return self.items, matrix, self._logs

    def _matrix(self, table: Table) -> Matrix:
        """(rows, items). A word never seen says nothing."""
        if self.kind != "text":
            return bag_of(table, self.items, self.kind)[0]
        from scipy.sparse import csr_array

        vocabulary, codes, starts = split_words(table.texts(self.name))
        known = [self._positions.get(word, -1) for word in vocabulary]
        positions = np.array(known, np.int32)[codes]
        cells = ((positions >= 0).astype(np.float64), positions.clip(min=0), starts)
        return csr_array(cells, shape=(len(table), len(self.items)))

    def _damping(self, matrix: Matrix) -> Floats:
        """(rows, 1) factors on the evidence: 1 for one item, and then falling as 1 / √length."""
        if not self.damped:
            return np.ones((matrix.shape[0], 1))
        return np.sqrt(16 / (15 + np.asarray(matrix.sum(axis=1)).reshape(-1, 1)))

    @cached_property
    def _logs(self) -> Floats:
        """(items, classes): what one occurrence adds to each class's log-likelihood."""
        logs = np.add(self._counted, self._pseudo_counts, order="C")
        with np.errstate(divide="ignore"):
            np.log(logs, out=logs)
        logs -= np.log(self._totals.clip(min=1e-300))
        if self.pseudo_count == 0:
            logs[np.isinf(logs).all(axis=1)] = 0
        return -logs.clip(min=_NEVER) if self.kind == "complement" else logs

    def _times_logs(self, matrix: Matrix) -> Floats:
        if self.pseudo_count == 0:  # A zero count of an impossible item must not give 0 · -inf.
            matrix = _canonical(matrix)
        return matrix @ self._logs

    def _own_part(self, matrix: Sparse, own: LeaveOneOut) -> Floats:
        """(rows, classes): how each row's scores change when it is taken out of the counts."""
        rows, classes = matrix.shape[0], self.counts.shape[1]
        owners = np.repeat(np.arange(rows), np.diff(matrix.indptr))
        lengths = np.bincount(owners, matrix.data, rows)

        def change(groups: Integers) -> Floats:
            of_cells = groups[owners]
            held = self._counted[matrix.indices, of_cells] + self._pseudo_counts[of_cells]
            items = matrix.data * log_left(own.weights[owners] * matrix.data, held)
            whole = lengths * log_left(own.weights * lengths, self._totals[groups])
            return np.bincount(owners, items, rows) - whole

        is_own = own.classes[:, None] == np.arange(classes)
        if self.kind != "complement":
            return is_own * change(own.classes)[:, None]
        return ~is_own * -np.column_stack([change(np.full(rows, at)) for at in range(classes)])

    @cached_property
    def _counted(self) -> Floats:
        if self.kind == "complement":
            return self.counts.sum(axis=1, keepdims=True) - self.counts
        return self.counts

    @cached_property
    def _sizes(self) -> Floats:
        return np.einsum("ij->j", self._counted)

    @cached_property
    def _pseudo_counts(self) -> Floats:
        if self.pseudo_count is not None:
            return np.full(len(self._sizes), self.pseudo_count)
        # In proportion to each class's size, so that an item seen nowhere favours none.
        return _PSEUDO_COUNT * (self._sizes + 1e-9) / (self._sizes.mean() + 1e-9)

    @property
    def _totals(self) -> Floats:
        return self._sizes + len(self.items) * self._pseudo_counts

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {item: at for at, item in enumerate(self.items)}


@dataclass(frozen=True, eq=False)
class BernoulliLikelihood(Likelihood):
    """A beta-Bernoulli for each item and class. An item is present where its cell is positive."""

    items: Labels
    present: Floats
    """(items, classes) counts with their pseudo-counts, as is `absent`."""
    absent: Floats

    terms = (("bernoulli", "bag"),)

    def total(self, table: Table, weights: Floats) -> Floats:
        return self.each(table)[0] * weights[0]

    def each(self, table: Table, own: LeaveOneOut | None = None) -> Floats:
        matrix, gaps = bag_of(table, self.items, "bernoulli")

        def scores(heads: Floats, tails: Floats) -> Floats:
            filled = tails.sum(axis=0) - (0 if gaps is None else gaps @ tails)
            return matrix @ (heads - tails) + filled

        result = scores(*self._logs)
        if own is not None:
            whole = log_left(np.ones(1), self.present + self.absent)
            heads, tails = log_left(np.ones(1), np.array([self.present, self.absent])) - whole
            cells = np.arange(len(table)), own.classes
            result[cells] += own.weights * scores(heads, tails)[cells]
        return result[None]

    def marginal(self, name: str, classes: Integers) -> Bars:
        unit = "share of the class in which it is present"
        bars = Bars(self.items, self._rates[:, classes], unit)
        return bars if name == "bernoulli" else bars.take([self.items.index(name)])

    def information(self, sizes: Floats) -> Floats:
        return np.array([discrete_information(self._rates, sizes)])

    def nodes(self) -> Iterator[ColumnNode]:
        tables = predictive(np.stack([self.absent, self.present], axis=2), 0.0)
        return (ColumnNode(name, (0, 1), tables[at]) for at, name in enumerate(self.items))

    def by_item(self, table: Table, weight: float) -> tuple[Labels, Sparse, Floats]:
        heads, tails = self._logs
        present = _canonical(bag_of(table, self.items, "bernoulli")[0])
        return self.items, weight * present, heads - tails

    @property
    def _rates(self) -> Floats:
        return self.present / (self.present + self.absent).clip(min=1e-300)

    @cached_property
    def _logs(self) -> tuple[Floats, Floats]:
        totals = (self.present + self.absent).clip(min=1e-300)
        with np.errstate(divide="ignore"):
            heads, tails = np.log([self.present / totals, self.absent / totals]).clip(min=_NEVER)
        return heads, tails


def _canonical(matrix: Matrix) -> Sparse:
    """A sparse copy with one entry for each non-zero cell."""
    from scipy.sparse import csr_array

    copy = csr_array(matrix, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy


def bag_of(table: Table, names: Names, kind: str) -> tuple[Matrix, Matrix | None]:
    """The columns with blanks as zeros, and a 0/1 matrix of the blanks if there are any."""
    sparse = table.is_sparse
    read = table.columns if sparse and isinstance(table, MatrixTable) else table.numbers
    matrix: Matrix = read(names)
    if sparse and kind == "bernoulli" and not matrix.has_canonical_format:
        matrix = matrix.tocoo().tocsr()  # This sums a cell that is stored twice.
    cells = matrix.data if sparse else matrix

    def like(values: Array) -> Matrix:
        values = values.astype(np.float64)
        if not sparse:
            return values
        return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)

    gaps = None
    if not _are_counts(cells):
        table.refuse(like(np.isinf(cells)), names, "is infinite. Mend that cell")
        if kind != "bernoulli":
            why = "is negative. Negative values in data cannot be counts: try columns='gaussian'"
            table.refuse(like(cells < 0), names, why)
        if (blank := np.isnan(cells)).any():
            gaps, cells = like(blank), np.where(blank, 0, cells)
            matrix = like(cells)
    return like(cells > 0) if kind == "bernoulli" else matrix, gaps


def _are_counts(cells: Array) -> bool:
    """In one pass: as unsigned integers, negatives, infinity and NaN all lie past the rest."""
    if cells.dtype.kind != "f":
        return bool(cells.min(initial=0) >= 0)
    unsigned = f"u{cells.dtype.itemsize}"
    return bool(cells.view(unsigned).max(initial=0) < np.array(np.inf, cells.dtype).view(unsigned))
