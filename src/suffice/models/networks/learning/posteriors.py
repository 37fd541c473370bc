"""From a family's statistics to its node: the estimate, and draws that show how sure it is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.conjugate import dirichlet, linear
from suffice.conjugate.ridge import rank_tolerance
from suffice.conjugate.student import variance_factor
from suffice.data.table import Names
from suffice.errors import DataError
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import NetworkStatistics, weight_of
from suffice.models.networks.nodes import DiscreteNode, GaussianNode, table_shape
from suffice.models.networks.variables import States
from suffice.statistics.labels import Keyed
from suffice.statistics.moments import Moments
from suffice.statistics.square_root import root_of, triangle_of

_FEW_ROWS = 10


class ExpectedFamilies(NamedTuple):
    """The statistics that EM puts in place of the observed ones."""

    families: Keyed
    guessed: Keyed
    """For a continuous variable: the part of each setting's weight in which it is a guess."""

    def with_weights(self, weights: Mapping[str, float]) -> "ExpectedFamilies":
        factors = {name: weights[name] / weight_of(one) for name, one in self.families.items()}
        families = {name: one.scaled(factors[name]) for name, one in self.families.items()}
        guessed = {name: one * factors[name] for name, one in self.guessed.items()}
        return ExpectedFamilies(Keyed(families), Keyed(guessed))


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

    discrete_parents: tuple[str, ...]
    columns: tuple[str, ...]
    weights: Floats
    means: Floats
    fits: _Fit

    @classmethod
    def of(cls, parents: Names, moments: Moments, shown: Any, varies: Booleans, flat: bool) -> Self:
        """`shown` is the weight in which the variable is observed, and `varies` marks the
        settings in which it has been observed at more than one value."""
        weights, pool, count = moments.weight, moments.pooled(), len(moments.labels) - 1
        # A setting's mean uses up one row, if it has one to use.
        dof, least_dof = weights - shown.clip(0, 1), count + (1 if flat else 2)
        fit = partial(_fit, flat=flat, tolerance=rank_tolerance(pool))
        overall = shared = fit(pool.root, float(pool.weight), pool.mean[-1])
        if parents and (shown - 1).clip(min=0).sum() >= least_dof:
            within = triangle_of(moments.root[weights > 0].reshape(-1, count + 1))
            shared = fit(within, float(dof.sum()) + 1, pool.mean[-1])
        seen, own = shown > 1e-9, (shown - 1 >= least_dof - 1e-9) & bool(parents)
        choices = map(np.array, zip(overall, shared, strict=True))
        fits = _Fit(*(np.array(choice[seen.astype(int)]) for choice in choices))
        fits.dof[own] = dof[own]
        if not count:
            fits.noise[own] = moments.scatter[own][:, 0] / dof[own]
        for at in map(tuple, np.argwhere(own) if count else ()):
            found = fit(moments.root[at], dof[at] + 1, moments.mean[at][-1])
            for array, value in zip(fits, found, strict=True):
                array[at] = value
        if not flat:
            # Equal values do not prove that there is no noise, nor a few close ones that there
            # is little. Many that differ speak for themselves.
            proof = varies * (weights - _FEW_ROWS).clip(min=0)
            least = shared.noise / np.square(weights + 1) * 0.5**proof
            np.maximum(fits.noise, least, out=fits.noise)
        means = np.where(seen[..., None], moments.mean, pool.mean)
        return cls(parents, moments.labels, np.where(seen, shown.clip(min=1), 1.0), means, fits)

    def node(self) -> GaussianNode:
        return self._with(self.means[..., -1], self.fits.slopes, self.fits.noise)

    def draw(self, random: np.random.Generator) -> GaussianNode:
        slopes, covariance, noise, dof = self.fits
        stretch = np.asarray(dof / random.chisquare(dof))
        steps = root_of(covariance).mT @ random.standard_normal((*slopes.shape, 1))
        level = random.normal(self.means[..., -1], np.sqrt(noise * stretch / self.weights))
        slopes = slopes + np.sqrt(stretch)[..., None] * steps[..., 0]
        return self._with(level, slopes, noise * stretch)

    def _with(self, level: Any, slopes: Floats, noise: Floats) -> GaussianNode:
        intercepts = np.asarray(level - np.vecdot(slopes, self.means[..., :-1]))
        name, continuous, sds = self.columns[-1], self.columns[:-1], np.asarray(np.sqrt(noise))
        return GaussianNode(name, self.discrete_parents, continuous, intercepts, slopes, sds)


def posteriors(
    observed: NetworkStatistics, settings: NetworkSettings, expected: ExpectedFamilies | None = None
) -> dict[str, TablePosterior | RegressionsPosterior]:
    dag, states = observed.dag, observed.states(settings.states)
    families, guessed = expected or (observed.families, Keyed())
    found: dict[str, TablePosterior | RegressionsPosterior] = {}
    for name in dag.nodes:
        discrete_parents = tuple(parent for parent in dag.parents(name) if parent in states)
        axes = [states[variable] for variable in (*discrete_parents, name) if variable in states]
        shape = table_shape(name, list(map(len, axes)))
        if 0 in shape or not (name in states or weight_of(families[name])):
            raise DataError(f"No row so far holds a value of {name!r} and of each of its parents.")
        if name in states:
            counts = families[name].over(*axes) + settings.pseudo_count(shape)
            found[name] = TablePosterior(name, states[name], discrete_parents, counts)
        else:
            moments = families[name].over_groups(*axes)
            varies = observed.families[name].over_groups(*axes).scatter[..., -1] > 0
            shown, flat = moments.weight - guessed.get(name, 0), settings.prior is None
            found[name] = RegressionsPosterior.of(discrete_parents, moments, shown, varies, flat)
    return found


def _fit(root: Floats, rows: float, level: float, flat: bool, tolerance: float) -> _Fit:
    """The last column on the others, as `BayesianLinearRegression` would fit it."""
    inputs, target, dof = root[:, :-1], root[:, -1], rows - 1
    count, spread = inputs.shape[1], float(target @ target)
    if dof < 1 or not (count and spread):
        # Under two rows' weight, the spread, or else the size, stands in for the noise.
        noise = spread / dof if dof >= 1 else 2 * spread / rows or level**2 or 1.0
        return _Fit(np.zeros(count), np.zeros((count, count)), noise, max(dof, 1.0))
    scales = np.linalg.norm(inputs, axis=0) / np.sqrt(rows)
    precision = 1 / np.where(scales > 0, scales, np.inf)
    # A floor above rounding keeps EM from chasing the noise of a column that copies another.
    problem = linear.LinearProblem(inputs, target, dof, precision, None, 1e-16 * spread, tolerance)
    posterior = linear.flat_posterior if flat and dof > count else linear.learned_posterior
    fit = posterior(problem)
    covariance = fit.covariance() / variance_factor(fit.dof)
    return _Fit(fit.mean, covariance, fit.weights @ fit.noise, fit.dof)
