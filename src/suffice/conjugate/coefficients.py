"""The posterior of a regression's coefficients and noise, and what it predicts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.conjugate.student import StudentMixture, variance_factor
from suffice.statistics.centred import CentredRows
from suffice.statistics.square_root import triangle_of


class LearnedPrior(NamedTuple):
    """Each component's prior scale matrix on the learned coefficients: variance · D.

    D is diag(inverse_scales²). The rows inform B, the first `rank` directions of the basis. Any
    others keep their prior, and so add variance · (D - B Bᵀ) to the posterior's.
    """

    variance: Floats
    inverse_scales: Floats
    rank: int


@dataclass(frozen=True, eq=False)
class Coefficients:
    """A mixture of Student-t components, whose scale matrices are basis diag(spectrum) basisᵀ."""

    weights: Floats
    """(components,)"""
    means: Floats
    """(components, columns)"""
    noise: Floats
    """(components,) squared scale of the noise."""
    dof: float
    basis: Floats
    """(columns, directions)"""
    spectrum: Floats
    """(components, directions)"""
    log_evidence: float
    learned: LearnedPrior | None = None

    @cached_property
    def null_space_prior(self) -> LearnedPrior | None:
        """The learned prior, if the rows leave some direction uninformed."""
        prior = self.learned
        return prior if prior and prior.rank < np.count_nonzero(prior.inverse_scales) else None

    def sum_to_zero(self, groups: list[Integers]) -> Self:
        """Impose a sum-to-zero constraint on each group's coefficients.

        For the levels of a category the intercept absorbs a common shift, so no prediction changes,
        and each coefficient becomes a plain difference from the average level.
        """
        if not self.null_space_prior:
            return self
        variance, inverse_scales, rank = self.null_space_prior
        shifts = np.zeros((len(inverse_scales), len(groups)))
        for shift, group in zip(shifts.T, groups, strict=True):
            shift[group] = 1 / np.linalg.norm(1 / inverse_scales[group])
        spectrum = np.pad(self.spectrum, ((0, 0), (len(groups), 0)))
        learned = LearnedPrior(variance, inverse_scales, rank + len(groups))
        basis = np.hstack([shifts, self.basis])
        return replace(self, basis=basis, spectrum=spectrum, learned=learned)

    @cached_property
    def mean(self) -> Floats:
        return self.weights @ self.means

    @cached_property
    def mean_noise(self) -> float:
        """The variance that noise adds to a new observation."""
        return float(self.weights @ self.noise) * variance_factor(self.dof)

    def covariance(self) -> Floats:
        covariance = self.spread @ self.spread.T
        if prior := self.null_space_prior:
            known, whole = self.basis[:, : prior.rank], np.diag(prior.inverse_scales**2)
            covariance += self._null_space_variance * (whole - known @ known.T)
        return covariance

    def variance_at(self, rows: CentredRows) -> Floats:
        """The variance of each row times the coefficients, over the whole mixture."""
        spread = rows.times(self.spread)
        variance = np.vecdot(spread, spread)
        if prior := self.null_space_prior:
            known = rows.times(self.basis[:, : prior.rank])
            norms = rows.squared_norms(np.square(prior.inverse_scales))
            variance += self._null_space_variance * (norms - np.vecdot(known, known)).clip(min=0)
        return variance

    def at(self, rows: CentredRows) -> StudentMixture:
        """The distribution of each row times the coefficients."""
        prior = self.null_space_prior
        norms = rows.squared_norms(np.square(prior.inverse_scales)) if prior else None
        return self._mixture(rows.times(self.means.T), rows.times(self.basis), norms)

    def marginals(self) -> StudentMixture:
        """The distribution of each coefficient."""
        norms = np.square(self.null_space_prior.inverse_scales) if self.null_space_prior else None
        return self._mixture(self.means.T, self.basis, norms)

    def sample(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Joint draws of the coefficients (count, columns) and of the noise variance (count,)."""
        chosen = random.choice(len(self.weights), count, p=self.weights)
        stretch = np.ones(count)
        if not math.isinf(self.dof):
            stretch = self.dof / random.chisquare(self.dof, count)
        steps = random.standard_normal((count, self.basis.shape[1]))
        deviations = (steps * np.sqrt(self.spectrum[chosen])) @ self.basis.T
        if self.null_space_prior:
            variance, inverse_scales, rank = self.null_space_prior
            known = self.basis[:, :rank]
            steps = random.standard_normal((count, len(inverse_scales)))
            informed = (steps / np.where(inverse_scales > 0, inverse_scales, 1)) @ known @ known.T
            deviations += np.sqrt(variance[chosen, None]) * (steps * inverse_scales - informed)
        draws = self.means[chosen] + deviations * np.sqrt(stretch[:, None])
        return draws, self.noise[chosen] * stretch

    def _mixture(self, centres: Floats, along: Floats, norms: Floats | None) -> StudentMixture:
        squares = np.square(along)
        scales = squares @ self.spectrum.T
        if self.null_space_prior and norms is not None:
            outside = (norms - squares[:, : self.null_space_prior.rank].sum(axis=1)).clip(min=0)
            scales += np.outer(outside, self.null_space_prior.variance)
        return StudentMixture(self.weights, centres, scales, self.dof)

    @cached_property
    def spread(self) -> Floats:
        """S with S Sᵀ the covariance, less the null space's part; not much wider than tall."""
        within = np.sqrt(self.weights @ self.spectrum * variance_factor(self.dof))
        between = (self.means - self.mean).T * np.sqrt(self.weights)
        spread = np.hstack([self.basis * within, between])
        if spread.shape[1] > 1.2 * spread.shape[0]:
            spread = triangle_of(spread.T).T
        return np.ascontiguousarray(spread)

    @cached_property
    def _null_space_variance(self) -> float:
        assert self.null_space_prior
        return float(self.weights @ self.null_space_prior.variance) * variance_factor(self.dof)
