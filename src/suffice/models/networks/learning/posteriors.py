"""From a family's statistics to its node: the estimate, and draws that show how sure it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.conjugate import dirichlet, linear
from suffice.conjugate.student import variance_factor
from suffice.errors import DataError
from suffice.graph.dag import Dag
from suffice.models.networks.learning.families import Statistics
from suffice.models.networks.learning.grouped import GroupedMoments
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.tally import Tally
from suffice.models.networks.nodes import DiscreteNode, GaussianNode, table_shape
from suffice.models.networks.variables import States

_FEW_ROWS = 10


def posteriors(
    dag: Dag, tally: Tally, settings: NetworkSettings, expected: Statistics | None = None
) -> dict[str, TablePosterior | RegressionsPosterior]:
    """From the tally's statistics, or from those that EM `expected` in their place."""
    states, families = tally.states(settings), expected or tally.families
    found: dict[str, TablePosterior | RegressionsPosterior] = {}
    for name in dag.nodes:
        switches = tuple(parent for parent in dag.parents(name) if parent in states)
        axes = [states[variable] for variable in (*switches, name) if variable in states]
        shape = table_shape(name, list(map(len, axes)))
        statistic = families[name].over(*axes)
        if 0 in shape or not (name in states or statistic.weights.any()):
            raise DataError(f"No row so far holds a value of {name!r} and of each of its parents.")
        if name in states:
            counts = statistic + settings.pseudo_count(shape)
            found[name] = TablePosterior(name, states[name], switches, counts)
        else:
            varies = tally.families[name].over(*axes).scatter[..., -1, -1] > 0
            found[name] = RegressionsPosterior.of(
                switches, statistic, varies, settings.prior is None
            )
    return found


@dataclass(frozen=True, eq=False)
class TablePosterior:
    name: str
    states: States
    parents: tuple[str, ...]
    counts: Floats
    """With the prior's pseudo-counts added."""

    def node(self) -> DiscreteNode:
        return self._with(dirichlet.predictive(self.counts, 0))

    def draw(self, random: np.random.Generator) -> DiscreteNode:
        counts = self.counts + ~self.counts.any(axis=-1, keepdims=True)
        # A gamma variate of small shape underflows. Its logarithm does not.
        with np.errstate(divide="ignore"):
            logs = np.log(random.gamma(counts + 1)) - random.exponential(size=counts.shape) / counts
        shares = np.exp((logs - logs.max(axis=-1, keepdims=True)).clip(min=-600)) * (counts > 0)
        return self._with(dirichlet.predictive(shares, 0))

    def _with(self, table: Floats) -> DiscreteNode:
        table.flags.writeable = False
        return DiscreteNode(self.name, self.states, self.parents, table)


class _Fit(NamedTuple):
    """One regression about its means. In `RegressionsPosterior`, one for each setting."""

    slopes: Floats
    covariance: Floats
    """Of the slopes, given the noise."""
    noise: Any
    dof: Any


@dataclass(frozen=True, eq=False)
class RegressionsPosterior:
    """A setting with too few rows for its own regression takes the slopes and noise that all
    settings share, and one with no rows takes the regression that ignores the settings."""

    switches: tuple[str, ...]
    columns: tuple[str, ...]
    weights: Floats
    means: Floats
    fits: _Fit

    @classmethod
    def of(
        cls, switches: tuple[str, ...], moments: GroupedMoments, varies: Booleans, flat: bool
    ) -> RegressionsPosterior:
        """`varies` marks the settings in which more than one value has been observed."""
        weights, pool = moments.weights, moments.pooled()
        shown, count = weights - moments.guessed, len(moments.columns) - 1
        # A setting's mean uses up one row, if it has one to use.
        dof, least_dof = weights - shown.clip(0, 1), count + (1 if flat else 2)
        overall = shared = _fit(pool.scatter, float(pool.weights) - 1, pool.means[-1], flat)
        if switches and (shown - 1).clip(min=0).sum() >= least_dof:
            within = moments.scatter.reshape(-1, count + 1, count + 1).sum(axis=0)
            shared = _fit(within, float(dof.sum()), pool.means[-1], flat)

        seen, own = shown > 1e-9, (shown - 1 >= least_dof - 1e-9) & bool(switches)
        choices = map(np.array, zip(overall, shared, strict=True))
        fits = _Fit(*(np.array(choice[seen.astype(int)]) for choice in choices))
        fits.dof[own] = dof[own]
        if not count:
            fits.noise[own] = moments.scatter[own][:, 0, 0].clip(min=0) / dof[own]
        for at in map(tuple, np.argwhere(own) if count else ()):
            fit = _fit(moments.scatter[at], dof[at], moments.means[at][-1], flat)
            for array, value in zip(fits, fit, strict=True):
                array[at] = value
        if not flat:
            # Equal values do not prove that there is no noise, nor a few close ones that there
            # is little. Many that differ speak for themselves.
            proof = varies * (weights - _FEW_ROWS).clip(min=0)
            least = shared.noise / np.square(weights + 1) * 0.5**proof
            np.maximum(fits.noise, least, out=fits.noise)
        means = np.where(seen[..., None], moments.means, pool.means)
        return cls(switches, moments.columns, np.where(seen, shown.clip(min=1), 1.0), means, fits)

    def node(self) -> GaussianNode:
        return self._with(self.means[..., -1], self.fits.slopes, self.fits.noise)

    def draw(self, random: np.random.Generator) -> GaussianNode:
        slopes, covariance, noise, dof = self.fits
        stretch = np.asarray(dof / random.chisquare(dof))
        steps = _root(covariance).mT @ random.standard_normal((*slopes.shape, 1))
        level = random.normal(self.means[..., -1], np.sqrt(noise * stretch / self.weights))
        slopes = slopes + np.sqrt(stretch)[..., None] * steps[..., 0]
        return self._with(level, slopes, noise * stretch)

    def _with(self, level: Any, slopes: Floats, noise: Floats) -> GaussianNode:
        intercepts = np.asarray(level - np.vecdot(slopes, self.means[..., :-1]))
        name, inputs = self.columns[-1], self.columns[:-1]
        sds = np.asarray(np.sqrt(noise))
        return GaussianNode(name, self.switches, inputs, intercepts, slopes, sds)


def _fit(scatter: Floats, dof: float, level: float, flat: bool) -> _Fit:
    """The last column on the others, as `BayesianLinearRegression` would fit it."""
    count, spread = len(scatter) - 1, max(float(scatter[-1, -1]), 0.0)
    if dof < 1:
        # Under two rows' weight, the spread, or else the size, stands in for the noise.
        noise = 2 * spread / (dof + 1) or level**2 or 1.0
        return _Fit(np.zeros(count), np.zeros((count, count)), noise, 1.0)
    if not (count and spread):
        return _Fit(np.zeros(count), np.zeros((count, count)), spread / dof, dof)
    scales = np.sqrt(scatter.diagonal()[:-1].clip(min=0) / (dof + 1))
    precision = np.divide(1, scales, out=np.zeros(count), where=scales > 0)
    # The inputs' root alone: with the target's, near twins among them could pass for an exact fit.
    inputs = _root(scatter[:-1, :-1])
    along = np.linalg.lstsq((inputs * precision).T, scatter[-1, :-1] * precision)[0]
    inputs = np.vstack([inputs, np.zeros(count)])
    target = np.append(along, np.sqrt(max(spread - along @ along, 0.0)))
    problem = linear.LinearProblem(inputs, target, dof, precision, None, 1e-16 * spread)
    posterior = linear.flat_posterior if flat and dof > count else linear.learned_posterior
    fit = posterior(problem)
    covariance = fit.covariance() / variance_factor(fit.dof)
    return _Fit(fit.mean, covariance, fit.weights @ fit.noise, fit.dof)


def _root(matrices: Floats) -> Floats:
    """R with RᵀR equal to each matrix, found on a common scale so that units cost no digits."""
    scales = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1).clip(min=0))[..., None, :]
    divisors = np.where(scales > 0, scales, 1)
    lengths, directions = np.linalg.eigh(matrices / divisors / divisors.mT)
    return np.sqrt(lengths * (lengths > 1e-13))[..., None] * directions.mT * scales
