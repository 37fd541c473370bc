"""Answers about continuous variables: Gaussians, and mixtures of them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import checked_level
from suffice.inference.gaussian import LOG_ROOT_TAU
from suffice.models.networks.answers import HeaderAndRows, Shown


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Shown):
    """Gaussians with these `weights`, `means` and `sds`; often only one. An sd of 0 is a point."""

    variable: str
    weights: Floats
    means: Floats
    sds: Floats

    @classmethod
    def of(cls, variable: str, weights: Floats, means: Floats, sds: Floats) -> Mixture:
        """Without the components that have no weight, and with equal ones merged."""
        if len(weights) > 1:
            kept = weights > 0
            distinct, which = np.unique(means[kept] + 1j * sds[kept], return_inverse=True)
            weights = np.asarray(np.bincount(which, weights[kept]), np.float64)
            means, sds = distinct.real, distinct.imag
        return cls(variable, weights / weights.sum(), means, sds)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    @property
    def sd(self) -> float:
        return float(mixture_sd(self.weights, self.means, self.sds))

    @property
    def variance(self) -> float:
        return self.sd**2

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The central interval that holds `level` of the probability."""
        tail = (1 - checked_level(level)) / 2
        return self.quantile(tail), self.quantile(1 - tail)

    def quantile(self, probability: float) -> float:
        probability = checked_level(probability)
        return float(mixture_quantile(self.weights, self.means, self.sds, probability))

    def cdf(self, value: Any) -> Any:
        """The probability of `value` or less."""
        return _below(self.weights, self.means, self.sds, np.asarray(value, np.float64))

    def density(self, value: Any) -> Any:
        """Of the components that are not points."""
        wide = self.sds > 0
        deviations = (np.asarray(value)[..., None] - self.means[wide]) / self.sds[wide]
        densities = np.exp(-np.square(deviations) / 2 - LOG_ROOT_TAU) / self.sds[wide]
        return densities @ self.weights[wide]

    def rows(self) -> HeaderAndRows:
        row = (str(self.variable), self.mean, self.sd, *self.interval(0.9))
        return ["variable", "mean", "sd", "5%", "95%"], [row]


@dataclass(frozen=True, eq=False, repr=False)
class MixtureEstimate(Mixture):
    """Weighted samples, each a point."""

    standard_error: float
    """Of the mean."""
    effective_samples: float

    def rows(self) -> HeaderAndRows:
        header, [row] = super().rows()
        return [*header, "standard error"], [(*row, self.standard_error)]


@dataclass(frozen=True, eq=False, repr=False)
class JointMixture(Shown):
    """Several continuous `variables` together, and any discrete ones that were asked with them."""

    variables: tuple[str, ...]
    weights: Floats
    """(components,)"""
    means: Floats
    """(components, variables)"""
    covariances: Floats
    """(components, variables, variables)"""
    states: dict[str, list[Any]]
    """For each discrete variable, its state in each component."""

    @property
    def mean(self) -> Floats:
        return self.weights @ self.means

    @property
    def covariance(self) -> Floats:
        gaps = self.means - self.mean
        return np.tensordot(self.weights, self.covariances, 1) + (gaps.T * self.weights) @ gaps

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def rows(self) -> HeaderAndRows:
        if self.states:
            return self._rows_by_state()
        names = list(map(str, self.variables))
        numbers = np.column_stack([self.mean, self.sd, self.covariance]).tolist()
        header = ["variable", "mean", "sd", *(f"cov({name})" for name in names)]
        return header, [(name, *row) for name, row in zip(names, numbers, strict=True)]

    def _rows_by_state(self) -> HeaderAndRows:
        """Each setting of the discrete variables, with the continuous ones given it."""
        components = defaultdict(list)
        for at, setting in enumerate(zip(*self.states.values(), strict=True)):
            components[setting].append(at)
        rows = []
        for setting, own in components.items():
            total = self.weights[own].sum()
            parts = self.weights[own] / total, self.means[own], self.covariances[own]
            given = JointMixture(self.variables, *parts, states={})
            numbers = np.concatenate([[total], given.mean, given.sd])
            rows.append((*map(str, setting), *numbers.tolist()))
        moments = [f"{kind}({name})" for kind in ("mean", "sd") for name in self.variables]
        return [*self.states, "probability", *moments], rows


def mixture_sd(weights: Floats, means: Floats, sds: Floats) -> Floats:
    """Here and below, components run along the last axis."""
    gaps = means - np.vecdot(weights, means)[..., None]
    return np.sqrt(np.vecdot(weights, np.square(sds) + np.square(gaps)))


def mixture_quantile(weights: Floats, means: Floats, sds: Floats, probability: float) -> Floats:
    """By bisection between the least and the greatest of the components' own quantiles."""
    from scipy.special import ndtri

    own = means + sds * ndtri(probability)
    low = own.min(axis=-1, where=weights > 0, initial=np.inf)
    high = own.max(axis=-1, where=weights > 0, initial=-np.inf)
    if (low >= high).all():
        return low
    high = np.where(_below(weights, means, sds, low) >= probability, low, high)
    for _ in range(52):
        middle = (low + high) / 2
        reached = _below(weights, means, sds, middle) >= probability
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high


def _below(weights: Floats, means: Floats, sds: Floats, values: Floats) -> Floats:
    from scipy.special import ndtr

    gaps = values[..., None] - means
    steps = np.where(gaps < 0, -np.inf, np.inf)
    return np.vecdot(weights, ndtr(np.divide(gaps, sds, out=steps, where=sds > 0)))
