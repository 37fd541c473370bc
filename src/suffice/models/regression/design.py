"""New rows as a design matrix, with the variance that their blanks and unseen levels add."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.data.table import Table
from suffice.models.regression.missing import InputModel
from suffice.models.regression.terms import Categorical, Terms
from suffice.statistics.centred import CentredRows
from suffice.statistics.moments import Moments

_DENSE_CELLS = 1 << 15

_Codes = dict[Categorical, Integers]


class Encoded(NamedTuple):
    rows: CentredRows
    extra_variance: Floats | float
    """What unknown inputs add to each row's prediction."""


@dataclass(frozen=True, eq=False)
class Design:
    """Encodes tables. Rows come out less `centre`: the training mean, or zero with no intercept."""

    terms: Terms
    moments: Moments
    """Of the terms and the target, as the posterior weighed them."""
    centre: Floats
    is_filled: bool = True
    """Whether the moments are of rows whose blanks were filled with means."""
    excess_variance: float = 0.0
    """The variance of training rows with blanks, beyond what those blanks account for."""

    def as_trained(self, table: Table) -> tuple[CentredRows, Booleans | None]:
        """The rows as fitting saw them, and where their numbers were blank."""
        return self._encoded(table)[:2]

    def encode(self, table: Table, coefficients: Floats, variances: Floats | None) -> Encoded:
        """Unknown inputs take their expected values. Only their spread needs `variances`."""
        rows, blanks, unknown = self._encoded(table)
        if blanks is None and not unknown:
            return Encoded(rows, 0.0)
        extra = np.zeros(len(table))
        variances = np.zeros(len(coefficients)) if variances is None else variances
        if blanks is not None:
            extra += self._inputs.impute(rows, self.centre, blanks, coefficients, variances)
            extra += self.excess_variance * blanks[:, self.terms.blank_numbers].any(axis=1)
        for block, codes in unknown.items():
            at = self.terms.spans[block]
            shares = self.moments.mean[at]
            extra += block.when_missing(codes, shares, coefficients[at], variances[at])
        return Encoded(rows, extra)

    def _encoded(self, table: Table) -> tuple[CentredRows, Booleans | None, _Codes]:
        sparse = table.finite_sparse()
        if sparse is not None and self._is_near_zero and table.names == self.terms.labels:
            return CentredRows(np.empty((len(table), 0)), sparse, self.centre), None, {}
        values, columns = self.terms.encode(table)
        dense = values[0] if len(values) == 1 else np.hstack(values)
        dense = dense - self.centre[: dense.shape[1]]
        if (blanks := table.blanks(values[0], self.terms.linear.labels)) is not None:
            dense = np.where(np.isnan(dense), self._typical[: dense.shape[1]], dense)
        if not columns:
            return CentredRows(dense), blanks, {}
        codes = dict(zip(self.terms.categorical.values(), columns, strict=True))
        unknown = {block: column for block, column in codes.items() if column.min(initial=0) < 0}
        return self._with_levels(dense, codes, unknown), blanks, unknown

    def _with_levels(self, dense: Floats, codes: _Codes, unknown: _Codes) -> CentredRows:
        """A row whose level is unknown holds every level in proportion to its frequency."""
        (rows, first), width, spans = dense.shape, len(self.centre), self.terms.spans
        if rows * width <= _DENSE_CELLS:
            full = np.zeros((rows, width))
            for block, column in codes.items():
                full[:, spans[block]][np.arange(rows), column.clip(min=0)] = 1
            for block, column in unknown.items():
                full[column < 0, spans[block]] = self.moments.mean[spans[block]]
            full -= self.centre
            full[:, :first] = dense
            return CentredRows(full)
        from scipy.sparse import csr_array

        sparse = self.terms.one_hot(list(codes.values()))
        for block, column in unknown.items():
            shares = np.zeros((1, width))
            shares[0, spans[block]] = self.moments.mean[spans[block]]
            sparse += csr_array(column[:, None] < 0) @ csr_array(shares[:, first:])
        return CentredRows(dense, sparse, self.centre[first:])

    @cached_property
    def _is_near_zero(self) -> bool:
        """Whether no column lies so far from zero that centring it late would cost digits."""
        variances = self.moments.scatter[:-1] / self.moments.weight
        return not ((np.square(self.centre) > 1e6 * variances) & (variances > 0)).any()

    @cached_property
    def _typical(self) -> Floats:
        return self.moments.mean[:-1] - self.centre

    @cached_property
    def _inputs(self) -> InputModel:
        return InputModel.of(self.terms, self.moments, self.is_filled)
