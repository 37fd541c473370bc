"""From a regression's statistics and settings to its posterior."""

import math
from dataclasses import replace

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.conjugate import linear
from suffice.conjugate.coefficients import Coefficients
from suffice.conjugate.ridge import rank_tolerance, relevances
from suffice.models.regression.design import Design
from suffice.models.regression.missing import mean_filled, unfilled, variance_of_blanks
from suffice.models.regression.posterior import RegressionPosterior
from suffice.models.regression.settings import INTERCEPT, RegressionSettings
from suffice.models.regression.statistics import RegressionStatistics
from suffice.models.regression.terms import Terms
from suffice.statistics.moments import Moments

_LOG_NOISE_SPAN = 10  # The flat prior on log noise is given the height of one this wide.


def solve(
    terms: Terms, statistics: RegressionStatistics, settings: RegressionSettings
) -> RegressionPosterior:
    [pooled] = mean_filled(terms, statistics.pooled)
    rows = statistics.weight
    scales = _scales(terms, pooled, statistics.least_scales, settings.fit_intercept)
    posterior = _posterior(terms, pooled, rows, scales, settings)
    if not statistics.incomplete.weight or rows < len(scales) + 10:
        return posterior
    if statistics.complete.weight < 2 * len(scales) + 10:
        if not terms.missing.columns:
            return posterior
        moments = unfilled(terms, pooled, posterior.noise_variance)
        restored = _posterior(terms, moments, rows, scales, settings)
        design = replace(restored.design, is_filled=False)
        evidence = posterior.log_evidence
        return replace(restored, design=design, log_evidence=evidence, filled=posterior)
    # Feasible weighted least squares: incomplete rows count for less, as they scatter more.
    parts = statistics.complete, statistics.incomplete
    _, complete, incomplete = mean_filled(terms, statistics.pooled, *parts)
    least = max(1e-20 * pooled.scatter[-1] / rows, 1e-300)  # An exact fit leaves only rounding.
    for _ in range(4):
        noise = max(_rss(complete, posterior) / (complete.weight - len(scales) - 1), least)
        observed = _rss(incomplete, posterior) / incomplete.weight
        expected = noise + variance_of_blanks(terms, complete, incomplete, posterior.slopes)
        if (ratio := min(observed, expected, 1e8 * noise) / noise) <= 1:
            break
        weighed = complete + incomplete.scaled(1 / ratio)
        posterior = _posterior(terms, weighed, rows, scales, settings)
        posterior = replace(posterior, incomplete_noise=ratio)
    # They may also be rows of another sort, which scatter more than their blanks explain.
    expected = variance_of_blanks(terms, complete, incomplete, posterior.slopes)
    excess = _rss(incomplete, posterior) / incomplete.weight - posterior.noise_variance - expected
    jacobian = float(incomplete.weight) / 2 * math.log(posterior.incomplete_noise)
    design = replace(posterior.design, excess_variance=max(0.0, excess))
    return replace(posterior, design=design, log_evidence=posterior.log_evidence - jacobian)


def _scales(terms: Terms, moments: Moments, floors: dict[str, float], centred: bool) -> Floats:
    variances = moments.scatter[:-1] / moments.weight
    sds = np.sqrt(variances if centred else variances + np.square(moments.mean[:-1]))
    if floors:
        sds = np.maximum(sds, [floors.get(term, 0.0) for term in terms.labels])  # type: ignore[arg-type]
    for block, at in terms.spans.items():
        sds[at] = block.scales(sds[at])
    return sds


def _rss(moments: Moments, posterior: RegressionPosterior) -> float:
    return float(moments.residual_sum_of_squares(posterior.slopes, posterior.intercept))


def _posterior(
    terms: Terms, moments: Moments, rows: float, scales: Floats, settings: RegressionSettings
) -> RegressionPosterior:
    # A flat intercept integrates out by centring. A stated one is a column of ones, put last.
    centred = settings.fit_intercept and not settings.states_intercept
    labels, root = terms.labels, moments.root
    if not centred:
        root = np.vstack([root, math.sqrt(moments.weight) * moments.mean])
    if settings.states_intercept:
        ones = np.append(np.zeros(len(root) - 1), math.sqrt(moments.weight))
        root = np.insert(root, -1, ones, axis=1)
        labels, scales = (*labels, INTERCEPT), np.append(scales, 0)
    stated = settings.stated(labels)
    groups = _free_levels(terms, stated) if centred else []
    if groups:
        # This only clears rounding, unless a level is stated: the intercept and the free levels
        # could then undo that belief.
        root = root.copy()
        for group in groups:
            root[:, group] -= root[:, group].mean(axis=1, keepdims=True)
    problem = _problem(root, rows, centred, scales, moments, settings)
    coefficients = _coefficients(problem, settings, stated)
    if groups:
        coefficients = coefficients.sum_to_zero(groups)

    log_evidence = coefficients.log_evidence
    if settings.noise_variance is None:
        log_evidence -= math.log(_LOG_NOISE_SPAN)
    if centred:
        # The flat prior on the intercept is given the height of a Gaussian as wide as the target.
        spread = max(float(problem.target @ problem.target), problem.least_rss)
        log_evidence -= math.log(2 * math.pi * spread) / 2
    return RegressionPosterior(
        Design(terms, moments, moments.mean[:-1] * centred),
        coefficients,
        offset=float(moments.mean[-1]) * centred,
        offset_share=centred / float(moments.weight),
        has_intercept=settings.fit_intercept,
        incomplete_noise=1.0,
        log_evidence=log_evidence,
    )


def _free_levels(terms: Terms, stated: linear.Stated | None) -> list[Integers]:
    """For each category, the levels whose coefficients are learned. They sum to zero."""
    taken = stated.columns if stated else np.empty(0, int)
    spans = (terms.spans[block] for block in terms.categorical.values())
    groups = (np.setdiff1d(range(at.start, at.stop), taken) for at in spans)
    return [group for group in groups if len(group)]


def _problem(
    root: Floats,
    rows: float,
    centred: bool,
    scales: Floats,
    moments: Moments,
    settings: RegressionSettings,
) -> linear.LinearProblem:
    target, level = root[:, -1], float(moments.mean[-1])
    dof, scatter = rows - centred, float(target @ target)
    least_rss = max(1e-32 * (scatter + rows * level**2), 1e-200)
    if dof <= 1 and settings.noise_variance is None:
        if settings.prior == "flat" and len(scales):
            raise linear.too_few_rows(len(scales))
        # Under two rows' weight, the target's spread, or else its size, stands in for the noise.
        if dof < 1 or not scatter:
            least_rss = 2 * scatter / rows or level**2 or 1.0
        dof = 1.0
    inverse_scales = (scales > 0) / (scales + (scales == 0))
    noise = None if settings.noise_variance is None else float(settings.noise_variance)
    dof = max(dof, 1e-12)
    inputs, tolerance = root[:, :-1], rank_tolerance(moments)
    return linear.LinearProblem(inputs, target, dof, inverse_scales, noise, least_rss, tolerance)


def _coefficients(
    problem: linear.LinearProblem, settings: RegressionSettings, stated: linear.Stated | None
) -> Coefficients:
    if stated:
        problem.inverse_scales[stated.columns] = 0
        return linear.stated_posterior(problem, stated)
    if settings.prior == "flat":
        return linear.flat_posterior(problem)
    if settings.prior == "ard" and problem.inverse_scales.any():
        scaled = problem.inputs * problem.inverse_scales
        relevance = relevances(scaled, problem.target, max(problem.dof, 1), problem.noise)
        problem = replace(problem, inverse_scales=problem.inverse_scales * relevance)
    return linear.learned_posterior(problem)
