"""What a fitted regression answers, one table at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate import student
from suffice.conjugate.coefficients import Coefficients
from suffice.conjugate.quadrature import log_sum
from suffice.conjugate.student import StudentMixture
from suffice.data.table import MatrixTable, Table
from suffice.errors import DataError
from suffice.models.quantities import BASELINE, heading_of
from suffice.models.regression.design import Design, Encoded
from suffice.models.regression.settings import INTERCEPT
from suffice.models.regression.terms import column_of, name_of
from suffice.statistics.centred import CentredRows
from suffice.statistics.labels import positions

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class RegressionPosterior:
    """The target is offset + coefficients · (terms - centre) + noise."""

    design: Design
    coefficients: Coefficients
    offset: float
    offset_share: float
    """The offset's variance over the noise's."""
    has_intercept: bool
    incomplete_noise: float
    """How many times noisier the training rows with a blank number are."""
    log_evidence: float
    filled: RegressionPosterior | None = None
    """The fit to the rows with their blanks filled, where this one is corrected for that."""

    @cached_property
    def slopes(self) -> Floats:
        return self.coefficients.mean[: len(self.design.centre)]

    @cached_property
    def intercept(self) -> float:
        return float(self._level - self.design.centre @ self.slopes)

    @property
    def noise_variance(self) -> float:
        """The components' mean squared scale: under the flat prior, the usual s²."""
        return float(self.coefficients.weights @ self.coefficients.noise)

    @property
    def term_names(self) -> list[str]:
        return [name_of(term) for term in self.design.terms.labels]

    def mean(self, table: Table) -> Floats:
        terms = self.design.terms
        if isinstance(table, MatrixTable) and len(self.slopes) == len(terms.linear.labels):
            with np.errstate(invalid="ignore"):
                names = terms.linear.labels
                means = table.columns(names) if table.is_sparse else table.numbers(names)
                means = means @ self.slopes + self.intercept
            if np.isfinite(means).all():  # So no cell is blank or infinite.
                return means
        return self.design.encode(table, self.slopes, None).rows.times(self.slopes) + self._level

    def mean_and_sd(self, table: Table) -> Floats:
        """(rows, 2), of a new observation."""

        def of(rows: Table, _: slice) -> Floats:
            mean, variance = self._plain_moments(rows) or self._moments(self._encoded(rows), True)
            return np.array([mean, np.sqrt(variance)]).T

        return self._in_pieces(table, of)

    def each_piece(
        self, table: Table, answer: Callable[[StudentMixture, slice], Floats], noise: bool = True
    ) -> Floats:
        """Join the answers drawn from each run of rows' predictive distribution.

        That is of a new observation or, without `noise`, of its mean.
        """
        return self._in_pieces(table, lambda rows, at: answer(self._predictive(rows, noise), at))

    def interval(self, table: Table, level: float, noise: bool = True) -> Floats:
        return self.each_piece(table, lambda predictive, _: predictive.interval(level), noise)

    def explanation(self, table: Table) -> dict[str, Floats]:
        """The prediction for an average row, and what each column adds to that."""
        design = self.design
        rows, typical = (
            design.encode(table, self.slopes, None).rows,
            design.moments.mean[:-1] - design.centre,
        )
        owners = list(map(column_of, design.terms.labels))
        columns = list(dict.fromkeys(owners))
        slopes = np.zeros((len(owners), len(columns)))
        slopes[np.arange(len(owners)), positions(tuple(columns), owners)] = self.slopes
        parts = (rows.times(slopes) - typical @ slopes).T
        baseline = np.full(len(table), self._level + typical @ self.slopes)
        return {BASELINE: baseline, **dict(zip(map(heading_of, columns), parts, strict=True))}

    def summary(self, level: float) -> dict[str, list[str] | Floats]:
        count = len(self.slopes)
        each = self.coefficients.marginals()
        each = replace(
            each, centres=each.centres[:count], squared_scales=each.squared_scales[:count]
        )
        names = self.term_names
        if self.has_intercept:
            origin = self._mixture(Encoded(CentredRows(-self.design.centre[None]), 0.0), 0.0)
            centres = np.vstack([origin.centres, each.centres])
            scales = np.vstack([origin.squared_scales, each.squared_scales])
            each, names = replace(each, centres=centres, squared_scales=scales), [INTERCEPT, *names]
        lower, upper = each.interval(level).T
        positive = replace(each, centres=-each.centres).below(np.zeros(len(names)))
        return {
            "term": names,
            "mean": each.mean(),
            "sd": each.sd(),
            "lower": lower,
            "upper": upper,
            "P(> 0)": positive,
        }

    def draws(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Joint draws of the slopes (count, terms), the intercept and the noise variance."""
        draws, noise = self.coefficients.sample(count, random)
        slopes, stated = np.split(draws, [len(self.slopes)], axis=1)
        offsets = random.normal(self.offset, np.sqrt(noise * self.offset_share))
        return slopes, offsets + stated.sum(axis=1) - slopes @ self.design.centre, noise

    def observations(
        self, table: Table, draws: tuple[Floats, Floats, Floats], random: np.random.Generator
    ) -> Floats:
        """(rows, draws): new observations, which share each draw of the coefficients."""
        slopes, intercepts, noise = draws
        rows, extra_variance = self._encoded(table)
        means = rows.times(slopes.T) + (intercepts + slopes @ self.design.centre)
        return random.normal(means, np.sqrt(np.reshape(extra_variance, (-1, 1)) + noise))

    def left_out(self, table: Table, targets: Floats, level: float) -> Floats:
        """For training rows: prediction, lower, upper, sd, log density, leverage and influence."""
        fit = self.filled or self
        return fit._in_pieces(table, lambda rows, at: fit._left_out(rows, targets[at], level))

    def _left_out(self, table: Table, targets: Floats, level: float) -> Floats:
        """Each component forgets the row by a rank-one downdate, and the weights follow."""
        rows, blanks = self.design.as_trained(table)
        fitted = self._mixture(Encoded(rows, 0.0), 0.0)
        ratio = (
            np.ones(len(table)) if blanks is None else self.incomplete_noise ** blanks.any(axis=1)
        )
        noise = np.outer(ratio, self.coefficients.noise)
        leverage = fitted.squared_scales / noise
        known = np.isfinite(targets)
        residuals = np.where(known[:, None], targets[:, None] - fitted.centres, 0)
        remaining = (1 - leverage).clip(min=1e-12)
        dof = fitted.dof - 1
        if dof <= 0:
            raise DataError("There are too few rows to leave one out.")
        if not math.isinf(dof):
            rss = fitted.dof * noise - np.square(residuals) / remaining
            noise = np.maximum(rss / dof, 1e-16 * noise)
        errors, scales = residuals / remaining, noise / remaining
        log_weights = np.log(fitted.weights + 1e-300) - student.log_density(errors, scales, dof)
        log_density = -log_sum(log_weights)
        weights = np.exp(log_weights + log_density[:, None])
        without = StudentMixture(weights, fitted.centres + residuals - errors, scales, dof)
        if self._is_one_student[True]:
            without = without.matched(self._matched_dof - 1)
        # How far the row pulls the fit, in posterior sds for each coefficient.
        cooks_distance = np.square(fitted.mean() - without.mean()) / (
            fitted.squared_scales @ fitted.weights + 1e-300
        )
        parts = [without.mean(), without.interval(level), without.sd(), log_density]
        parts += [
            leverage @ fitted.weights,
            cooks_distance / (len(self.slopes) + self.has_intercept),
        ]
        return np.where(known[:, None], np.column_stack(parts), np.nan)

    def _in_pieces(self, table: Table, answer: Callable[[Table, slice], Floats]) -> Floats:
        """Rows spread over components and directions, so long tables go a piece at a time."""
        return table.in_pieces(answer, sum(self.coefficients.spectrum.shape), _CELLS_AT_ONCE)

    def _encoded(self, table: Table) -> Encoded:
        return self.design.encode(table, self.slopes, self._slope_variances)

    def _predictive(self, table: Table, noise: bool) -> StudentMixture:
        encoded = self._encoded(table)
        if self._is_one_student[noise]:
            return self._matched(encoded, noise)
        return self._mixture(encoded, noise)

    def _mixture(self, encoded: Encoded, noise: float) -> StudentMixture:
        line = self.coefficients.at(self._with_ones(encoded.rows))
        extra_variance = np.reshape(encoded.extra_variance, (-1, 1)) / student.variance_factor(
            line.dof
        )
        scales = (
            line.squared_scales
            + self.coefficients.noise * (noise + self.offset_share)
            + extra_variance
        )
        return replace(line, centres=line.centres + self.offset, squared_scales=scales)

    def _matched(self, encoded: Encoded, noise: bool) -> StudentMixture:
        """The one Student-t with the mixture's mean and variance."""
        return StudentMixture.with_moments(*self._moments(encoded, noise), self._matched_dof)

    def _moments(self, encoded: Encoded, noise: bool) -> tuple[Floats, Floats]:
        variance = self.coefficients.variance_at(self._with_ones(encoded.rows))
        variance += encoded.extra_variance + self.coefficients.mean_noise * (
            noise + self.offset_share
        )
        return encoded.rows.times(self.slopes) + self._level, variance

    def _plain_moments(self, table: Table) -> tuple[Floats, Floats] | None:
        """`_moments` in one product, with no pass to centre the rows; None if a cell is unusual."""
        if self._uncentred is None or table.is_sparse:
            return None
        matrix, at_zero = self._uncentred
        with np.errstate(invalid="ignore", over="ignore"):
            product = table.numbers(self.design.terms.linear.labels) @ matrix
            variance = np.vecdot(product[:, 2:], product[:, 2:]) + product[:, 1] + at_zero
        return (product[:, 0] + self.intercept, variance) if np.isfinite(variance).all() else None

    @cached_property
    def _uncentred(self) -> tuple[Floats, float] | None:
        """|(x - c)S|² expanded in x, where all terms are numbers and it costs few digits."""
        posterior = self.coefficients
        if posterior.null_space_prior or len(posterior.mean) != len(
            self.design.terms.linear.labels
        ):
            return None
        shift = self.design.centre @ posterior.spread
        noise = posterior.mean_noise * (1 + self.offset_share)
        if shift @ shift > 1e4 * noise:
            return None
        matrix = np.column_stack([self.slopes, -2 * posterior.spread @ shift, posterior.spread])
        return matrix, float(shift @ shift + noise)

    def _with_ones(self, rows: CentredRows) -> CentredRows:
        """With the column of a stated intercept, if there is one."""
        if len(self.coefficients.mean) == len(self.slopes):
            return rows
        return CentredRows(np.column_stack([rows.to_array(), np.ones(rows.shape[0])]))

    @cached_property
    def _level(self) -> float:
        """The prediction at the centre."""
        return float(self.offset + self.coefficients.mean[len(self.slopes) :].sum())

    @cached_property
    def _slope_variances(self) -> Floats:
        return np.square(self.coefficients.marginals().sd()[: len(self.slopes)])

    @cached_property
    def _matched_dof(self) -> float:
        """Gaussian components on a grid of noises have the kurtosis of this Student-t."""
        posterior = self.coefficients
        if not math.isinf(posterior.dof):
            return posterior.dof
        excess = float(posterior.weights @ np.square(posterior.noise / posterior.mean_noise - 1))
        return 4 + 2 / excess if excess > 1e-12 else math.inf

    @cached_property
    def _is_one_student(self) -> dict[bool, bool]:
        """Whether, with and without noise, the mixture's intervals are the matched Student-t's.

        They are once there are a few hundred rows, and cost a hundredth as much.
        """
        moments = self.design.moments
        sd = np.sqrt(moments.scatter[:-1] / moments.weight)
        mean = moments.mean[:-1] - self.design.centre
        steps = [0 * sd, 2 * sd * np.sign(self.slopes), 2 * sd * (-1) ** np.arange(len(sd))]
        probes = Encoded(CentredRows(mean + np.array(steps)), 0.0)

        def agree(noise: bool) -> bool:
            exact = self._mixture(probes, noise).interval(0.99)
            error = np.abs(self._matched(probes, noise).interval(0.99) - exact)
            return bool((error <= 1e-4 * np.diff(exact)).all())

        return {noise: agree(noise) for noise in (False, True)}
