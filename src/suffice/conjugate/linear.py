"""From the scatter of inputs and target to a posterior. docs/regression.md derives the formulas.

Each coefficient is *stated*, with a Gaussian prior in the user's units, or *learned*, with prior
N(0, ratio·noise / scale²). Whatever is not conjugate is integrated on a grid, so the posterior is
a finite mixture.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.conjugate.coefficients import Coefficients, LearnedPrior
from suffice.conjugate.quadrature import grid, log_sum
from suffice.conjugate.ridge import Ridge
from suffice.errors import DataError

_LOG_ODDS_RANGE = (-36.0, 80.0)  # Of the explained share; the top is a fit to the last digit.
_NODES, _OUTER_NODES, _INNER_NODES = 64, 44, 28  # For one unknown; and for two, nested.


class Stated(NamedTuple):
    columns: Integers
    mean: Floats
    root: Floats
    """L of the prior covariance L Lᵀ."""


@dataclass(frozen=True, eq=False)
class LinearProblem:
    inputs: Floats
    """(k, columns) and, with `target` (k,), a square root of their joint scatter."""
    target: Floats
    dof: float
    """The rows, less one for an intercept."""
    inverse_scales: Floats
    """(columns,): one over each learned column's scale, and zero for any other."""
    noise: float | None
    least_rss: float
    """The rounding error of the target's scatter. No fit counts as better than this."""
    tolerance: float
    """A direction of the inputs that is fainter than this share is taken to be rounding."""

    def ridge(self, responses: Floats) -> Ridge:
        return Ridge.of(self.inputs * self.inverse_scales, responses, self.tolerance)


def flat_posterior(problem: LinearProblem) -> Coefficients:
    """Least squares; of collinear columns, the solution with the least scaled length."""
    ridge = problem.ridge(problem.target[:, None])
    rank = len(ridge.singular_values)
    dof = problem.dof - rank
    if dof < 1e-9 and (problem.noise is None or rank < np.count_nonzero(problem.inverse_scales)):
        raise too_few_rows(len(problem.inverse_scales))
    basis = problem.inverse_scales[:, None] * ridge.directions / ridge.singular_values
    rss = np.array([max(np.square(ridge.residual).sum(), problem.least_rss)])
    noise = rss / dof if problem.noise is None else np.array([problem.noise])
    # A flat prior has no evidence of its own. It borrows that of a prior worth one row.
    log_evidence = _log_marginal(problem, rss)[0] - rank / 2 * math.log(problem.dof + 1)
    means, spectrum = (basis @ ridge.projected).T, np.full((1, rank), noise[0])
    dof = dof if problem.noise is None else math.inf
    return Coefficients(np.ones(1), means, noise, dof, basis, spectrum, float(log_evidence))


def too_few_rows(columns: int) -> DataError:
    return DataError(
        f"The flat prior needs more rows than the model has coefficients ({columns:,} and any "
        "intercept). Add rows, or use prior='auto'."
    )


def learned_posterior(problem: LinearProblem) -> Coefficients:
    """Every coefficient learned: given the ratio, the noise integrates out exactly."""
    ridge = problem.ridge(problem.target[:, None])
    squares = np.square(ridge.projected[:, 0])
    floor = max(np.square(ridge.residual).sum(), problem.least_rss)
    count, halves = max(1, np.count_nonzero(problem.inverse_scales)), np.full(len(squares), 0.5)

    def log_density(log_odds: Floats) -> Floats:
        unfitted = ridge.unfitted(np.exp(log_odds) / count)
        fit = _log_marginal(problem, floor + unfitted @ squares)
        return _log_prior(log_odds) + np.log(unfitted) @ halves + fit

    log_odds, log_masses = grid(log_density, *_LOG_ODDS_RANGE, _NODES)
    ratios = np.exp(log_odds) / count
    unfitted = ridge.unfitted(ratios)
    if problem.noise is None:
        noise, dof = (floor + unfitted @ squares) / problem.dof, problem.dof
    else:
        noise, dof = np.full(len(ratios), problem.noise), math.inf
    basis = problem.inverse_scales[:, None] * ridge.directions
    shares = ratios[:, None] * unfitted
    weights, log_evidence = _normalised(log_masses)
    means = (shares * (ridge.singular_values * ridge.projected[:, 0])) @ basis.T
    spectrum = shares * noise[:, None]
    prior = LearnedPrior(ratios * noise, problem.inverse_scales, len(ridge.singular_values))
    return Coefficients(weights, means, noise, dof, basis, spectrum, log_evidence, prior)


def stated_posterior(problem: LinearProblem, stated: Stated) -> Coefficients:
    """Some coefficients stated: the noise, unless known, gets a grid inside that of the ratio."""
    inputs = problem.inputs[:, stated.columns]
    responses = np.column_stack([inputs @ stated.root, problem.target - inputs @ stated.mean])
    count = np.count_nonzero(problem.inverse_scales)
    ridge = problem.ridge(responses)

    def at(log_odds: Floats) -> list[_Slice]:
        return [_Slice.of(problem, ridge, ratio) for ratio in np.exp(log_odds) / max(1, count)]

    def log_density(log_odds: Floats) -> Floats:
        return _log_prior(log_odds) + np.array([log_sum(s.log_masses) for s in at(log_odds)])

    if count:
        log_odds, log_masses = grid(log_density, *_LOG_ODDS_RANGE, _OUTER_NODES)
        slices = at(log_odds)
    else:
        slices = at(np.zeros(1))
        log_masses = log_sum(slices[0].log_masses)[None]
    return _assembled(problem, stated, ridge, slices, log_masses)


class _Slice(NamedTuple):
    """The whitened stated coefficients at one ratio, for each noise variance on its grid."""

    ratio: float
    noise: Floats
    log_masses: Floats
    axes: Floats
    """(stated, stated) directions in which they are independent."""
    means: Floats
    """(noise, stated) along the axes, as are the variances."""
    variances: Floats

    @classmethod
    def of(cls, problem: LinearProblem, ridge: Ridge, ratio: float) -> Self:
        unfitted = ridge.unfitted(np.array([ratio]))[0]
        size = ridge.projected.shape[1] - 1
        rows = np.vstack([np.sqrt(unfitted)[:, None] * ridge.projected, ridge.residual])
        left, lengths, axes = np.linalg.svd(rows[:, :size], full_matrices=len(rows) < size)
        along = left.T @ rows[:, size]
        floor = max(np.square(rows[:, size] - left @ along).sum(), problem.least_rss)
        lengths, along = (np.pad(part, (0, size - len(part))) for part in (lengths, along))
        squares = np.square(lengths)
        # With no rows to spare, a scale-free prior would put all its mass on zero noise.
        spread = max(problem.target @ problem.target, floor) / problem.dof
        exact_fit = problem.noise is None and problem.dof < size + 1

        def log_density(log_noise: Floats) -> Floats:
            total = np.exp(log_noise)[:, None] + squares
            terms = (np.log(total) + np.square(along) / total).sum(axis=1)
            terms += (problem.dof - size) * log_noise + floor / np.exp(log_noise)
            prior = np.minimum(log_noise - math.log(spread), 0) if exact_fit else 0
            constant = np.log(unfitted).sum() - problem.dof * math.log(2 * math.pi)
            return prior + (constant - terms) / 2

        if problem.noise is None:
            bounds = np.log([floor / problem.dof, spread + along @ along]) + np.array([-8, 12])
            nodes = _INNER_NODES if len(unfitted) else _NODES
            log_noise, log_masses = grid(log_density, bounds[0], bounds[1], nodes)
        else:
            log_noise = np.log([problem.noise])
            log_masses = log_density(log_noise)
        noise = np.exp(log_noise)
        total = noise[:, None] + squares
        means, variances = lengths * along / total, noise[:, None] / total
        return cls(ratio, noise, log_masses, axes.T, means, variances)


def _assembled(
    problem: LinearProblem, stated: Stated, ridge: Ridge, slices: list[_Slice], log_masses: Floats
) -> Coefficients:
    learned = problem.inverse_scales[:, None] * ridge.directions
    rank, size = len(ridge.singular_values), len(stated.columns)
    slice_weights, log_evidence = _normalised(log_masses)
    bases, means, spectra, weights = [learned], [], [], []
    for at, (part, share) in enumerate(zip(slices, slice_weights, strict=True)):
        shares = part.ratio * ridge.unfitted(np.array([part.ratio]))[0]
        response = learned @ ((shares * ridge.singular_values)[:, None] * ridge.projected)
        # When a stated coefficient moves, the learned ones move to make up for it.
        moves, rest = -response[:, :size], response[:, size]
        moves[stated.columns], rest[stated.columns] = stated.root, stated.mean
        bases.append(moves @ part.axes)
        means.append(rest + part.means @ bases[-1].T)
        spectrum = np.zeros((len(part.noise), rank + size * len(slices)))
        spectrum[:, :rank] = np.outer(part.noise, shares)
        spectrum[:, rank + size * at : rank + size * (at + 1)] = part.variances
        spectra.append(spectrum)
        weights.append(_normalised(part.log_masses)[0] * share)
    prior_variances = np.concatenate([part.ratio * part.noise for part in slices])
    return Coefficients(
        weights=np.concatenate(weights),
        means=np.vstack(means),
        noise=np.concatenate([part.noise for part in slices]),
        dof=math.inf,
        basis=np.hstack(bases),
        spectrum=np.vstack(spectra),
        log_evidence=log_evidence,
        learned=LearnedPrior(prior_variances, problem.inverse_scales, rank),
    )


def _normalised(log_masses: Floats) -> tuple[Floats, float]:
    """Their shares, and the log of their sum."""
    top = log_masses.max()
    total = (masses := np.exp(log_masses - top)).sum()
    return masses / total, float(top) + math.log(total)


def _log_prior(log_odds: Floats) -> Floats:
    """The explained share of variance is Beta(½, ½). A uniform one doubts a close fit too much."""
    return -np.log(2 * math.pi * np.cosh(log_odds / 2))


def _log_marginal(problem: LinearProblem, rss: Floats) -> Floats:
    """The likelihood of a misfit, with an unknown noise integrated out under p(log noise) = 1."""
    half = problem.dof / 2
    if problem.noise is None:
        return math.lgamma(half) - half * np.log(math.pi * rss)
    return -half * math.log(2 * math.pi * problem.noise) - rss / (2 * problem.noise)
