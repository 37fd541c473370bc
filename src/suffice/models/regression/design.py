"""New rows as terms, with the doubt that their blanks and unseen levels bring."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.conjugate.ridge import Ridge
from suffice.data.levels import BLANK, UNSEEN, Levels
from suffice.data.schema import NUMERIC, Schema
from suffice.data.table import Names, Table
from suffice.models.regression.statistics import RegressionStatistics
from suffice.models.regression.terms import Term, one_hot, with_target
from suffice.statistics.centred import CentredRows
from suffice.statistics.moments import Moments

_DENSE_CELLS = 1 << 15


@dataclass(frozen=True, eq=False)
class Terms:
    """In the order of the coefficients: numbers, blanks of numbers, then levels by column."""

    numbers: Names
    gappy: dict[int, float]
    """{position of a number that training saw blank: the mean of its other cells}"""
    levels: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, schema: Schema, statistics: RegressionStatistics) -> Terms:
        numbers = schema.columns(*NUMERIC)
        if not (statistics.gappy.weight or schema.columns("category")):
            return cls(numbers, {}, {})
        weights, pooled = statistics.level_weights, statistics.pooled.over(numbers)
        gappy = {}
        for at, name in enumerate(numbers):
            if name in weights:
                filled = 1 - weights[name][""] / pooled.weight
                gappy[at] = pooled.mean[at] / filled if filled > 1e-12 else 0.0
        levels = {name: tuple(weights[name]) for name in schema.columns("category")}
        return cls(numbers, gappy, levels)

    @cached_property
    def labels(self) -> tuple[Term, ...]:
        blanks = ((self.numbers[at], "") for at in self.gappy)
        levels = ((name, level) for name, levels in self.levels.items() for level in levels)
        return (*self.numbers, *blanks, *levels)

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each category's levels stand among the terms."""
        blocks, start = {}, len(self.numbers) + len(self.gappy)
        for name, levels in self.levels.items():
            blocks[name] = slice(start, start := start + len(levels))
        return blocks

    def filled(self, moments: Moments) -> Moments:
        """The moments of the terms and then the target, with blank numbers at their mean."""
        moments = moments.over(with_target(self.labels))
        if not self.gappy:
            return moments
        rows = np.vstack([moments.mean, moments.root])
        columns, flags = list(self.gappy), len(self.numbers) + np.arange(len(self.gappy))
        rows[:, columns] += rows[:, flags] * list(self.gappy.values())
        # A column that is constant but for its blanks must come out as exactly constant.
        rows[1:] *= np.square(rows[1:]).sum(axis=0) > 1e-26 * moments.scatter
        return replace(moments, mean=rows[0], root=rows[1:])


class Encoded(NamedTuple):
    rows: CentredRows
    extra_variance: Floats | float
    """The variance that unknown inputs add to each row's prediction."""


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
        """Unknown inputs take their expected values. Without `variances`, doubt is not needed."""
        rows, blanks, unknown = self._encoded(table)
        if blanks is None and not unknown:
            return Encoded(rows, 0.0)
        extra_variance = np.zeros(len(table))
        variances = np.zeros(len(coefficients)) if variances is None else variances
        if blanks is not None:
            extra_variance += self._impute(rows, blanks, coefficients, variances)
            extra_variance += self.excess_variance * blanks[:, list(self.terms.gappy)].any(axis=1)
        for name, codes in unknown.items():
            block = self.terms.blocks[name]
            shares, effects = self.moments.mean[block], coefficients[block]
            squares = np.square(effects - shares @ effects)
            extra_variance[codes == BLANK] += shares @ (squares + variances[block])
            # A new level is one more draw from the effects, of which only a few were seen.
            count = len(effects)
            new = squares.sum() / max(1, count - 1) * (1 + 1 / count) + variances[block].mean()
            extra_variance[codes == UNSEEN] += new
        return Encoded(rows, extra_variance)

    def _encoded(self, table: Table) -> tuple[CentredRows, Booleans | None, dict[str, Integers]]:
        terms = self.terms
        if (sparse := table.finite_sparse()) is not None and self._can_stay_sparse:
            return CentredRows(np.empty((len(table), 0)), sparse, self.centre), None, {}
        count = len(terms.numbers)
        dense = table.numbers(terms.numbers) - self.centre[:count]
        blanks = table.blanks(dense, terms.numbers)
        if blanks is not None:
            dense = np.where(blanks, self.moments.mean[:count] - self.centre[:count], dense)
        if terms.gappy:
            shape = (len(table), len(terms.gappy))
            flags = np.zeros(shape) if blanks is None else blanks[:, list(terms.gappy)]
            dense = np.hstack([dense, flags - self.centre[count : count + len(terms.gappy)]])
        if not terms.levels:
            return CentredRows(dense), blanks, {}
        codes = {name: self._codes(table, name) for name in terms.levels}
        unknown = {name: column for name, column in codes.items() if column.min(initial=0) < 0}
        return self._with_levels(dense, codes, unknown), blanks, unknown

    def _codes(self, table: Table, name: str) -> Integers:
        codes = self._encoders[name].encode(table.column(name))
        if self.terms.levels[name][0] == "":  # Blanks are a level of their own, sorted first.
            return np.where(codes == BLANK, 0, codes)
        return codes

    def _with_levels(
        self, dense: Floats, codes: dict[str, Integers], unknown: dict[str, Integers]
    ) -> CentredRows:
        """A row whose level is unknown holds every level in proportion to its frequency."""
        (rows, first), width = dense.shape, len(self.centre)
        if rows * width <= _DENSE_CELLS:
            full = np.zeros((rows, width))
            for name, column in codes.items():
                full[:, self.terms.blocks[name]][np.arange(rows), column.clip(min=0)] = 1
            for name, column in unknown.items():
                full[column < 0, self.terms.blocks[name]] = self.moments.mean[
                    self.terms.blocks[name]
                ]
            full -= self.centre
            full[:, :first] = dense
            return CentredRows(full)
        from scipy.sparse import csr_array

        sparse = one_hot(list(codes.values()), list(map(len, self.terms.levels.values())))
        for name, column in unknown.items():
            shares = np.zeros((1, width))
            shares[0, self.terms.blocks[name]] = self.moments.mean[self.terms.blocks[name]]
            sparse += csr_array(column[:, None] < 0) @ csr_array(shares[:, first:])
        return CentredRows(dense, sparse, self.centre[first:])

    def _impute(
        self, rows: CentredRows, blanks: Booleans, coefficients: Floats, variances: Floats
    ) -> Floats:
        """Move blank numbers to their mean given the row's other terms, in place.

        The inputs are taken as jointly Gaussian. Returns the variance left in each prediction.
        """
        columns = np.flatnonzero(blanks.any(axis=0))
        sd, directions, explained, ridge = self._input_model
        inverse_sd = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
        # Rows of the standardised inputs' precision, (I - V diag(explained) Vᵀ) / ridge.
        precision = -(directions[columns] * explained) @ directions.T
        precision[np.arange(len(columns)), columns] += 1
        precision /= ridge
        to_pull = precision.T * inverse_sd[:, None]
        pull = rows.times(to_pull) - (self.moments.mean[:-1] - self.centre) @ to_pull
        precision, blanks = precision[:, columns], blanks[:, columns]
        # Blanks in training were filled with the mean, which understates the column's spread.
        spread = sd[columns] / np.sqrt(self._filled_shares[columns])
        effects, effect_variances = coefficients[columns] * spread, variances[columns] * spread**2

        extra_variance, counts = np.zeros(len(blanks)), blanks.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for some in np.array_split(alike, 1 + len(alike) * count**2 // (1 << 20)):
                missing = blanks[some].nonzero()[1].reshape(-1, count)
                covariance = np.linalg.inv(precision[missing[:, :, None], missing[:, None, :]])
                shift = np.einsum("rij,rj->ri", covariance, pull[some[:, None], missing])
                rows.dense[some[:, None], columns[missing]] -= shift * sd[columns[missing]]
                extra_variance[some] = np.einsum(
                    "ri,rij,rj->r", effects[missing], covariance, effects[missing]
                )
                extra_variance[some] += np.einsum(
                    "rii,ri->r", covariance, effect_variances[missing]
                )
        return extra_variance

    @cached_property
    def _can_stay_sparse(self) -> bool:
        """Not if a column lies so far from zero that centring it late would cost digits."""
        variances = self.moments.scatter[:-1] / self.moments.weight
        far = (np.square(self.centre) > 1e6 * variances) & (variances > 0)
        return not (self.terms.gappy or self.terms.levels or far.any())

    @cached_property
    def _input_model(self) -> tuple[Floats, Floats, Floats, float]:
        """The inputs' sds, and their correlation V diag(e) Vᵀ + ridge as V and e / (e + ridge)."""
        moments = self.moments
        lengths = np.sqrt(moments.scatter[:-1])
        scaled = moments.root[:, :-1] / np.where(lengths > 0, lengths, 1)
        parts = Ridge.of(scaled, np.empty((len(scaled), 0)))
        # The ridge keeps chance correlations among few rows from passing as knowledge.
        ridge = float(np.clip(len(lengths) / moments.weight / 4, 1e-8, 1))
        explained = 1 - parts.unfitted(np.array([1 / ridge]))[0]
        return lengths / np.sqrt(moments.weight), parts.directions, explained, ridge

    @cached_property
    def _filled_shares(self) -> Floats:
        count, gappy = len(self.terms.numbers), list(self.terms.gappy)
        shares = np.ones(count)
        shares[gappy] -= self.is_filled * self.moments.mean[count : count + len(gappy)]
        return shares.clip(min=1e-6)

    @cached_property
    def _encoders(self) -> dict[str, Levels]:
        return {name: Levels(name, levels) for name, levels in self.terms.levels.items()}
