"""Answers to queries: tables for discrete variables, Gaussian mixtures for continuous ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, Self

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import checked_level
from suffice.display import html_table, shown, text_table
from suffice.errors import DataError
from suffice.inference.gaussian import LOG_ROOT_TAU
from suffice.models.networks.variables import Variable

_MOST_ROWS_SHOWN = 80
HeaderAndRows = tuple[Sequence[str], Iterable[Sequence[object]]]


class Shown:
    """Shows itself as a table, in a terminal and in a notebook."""

    __slots__ = ()

    def rows(self) -> HeaderAndRows:
        """The table's header, and its rows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return text_table(*self._first_rows())

    def _repr_html_(self) -> str:
        return html_table(*self._first_rows())

    def _first_rows(self) -> HeaderAndRows:
        header, rows = self.rows()
        first = list(islice(rows, _MOST_ROWS_SHOWN + 1))
        if len(first) > _MOST_ROWS_SHOWN:
            first[-1] = ["..."] * len(header)
        return header, first


class Distribution(Shown, Mapping[Any, float]):
    """`{state: probability}`; for several variables, `{(state, state, ...): probability}`."""

    __slots__ = ("_variables", "probabilities")

    def __init__(self, variables: tuple[Variable, ...], probabilities: Floats) -> None:
        self._variables = variables
        self.probabilities = probabilities
        """One axis for each variable, in the order of its states."""

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables)

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def most_probable(self) -> Any:
        return next(islice(self, int(self.probabilities.argmax()), None))

    def __getitem__(self, states: Any) -> float:
        key = states if isinstance(states, tuple) else (states,)
        if len(key) != len(self._variables):
            raise KeyError(f"Give one state for each of {self.variables}, not {states!r}.")
        try:
            return self.probabilities.item(tuple(map(Variable.code, self._variables, key)))
        except DataError as error:
            raise UnknownState(*error.args) from None

    def __iter__(self) -> Iterator[Any]:
        states = [variable.states for variable in self._variables]
        return iter(states[0]) if len(states) == 1 else product(*states)

    def __len__(self) -> int:
        return self.probabilities.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.probabilities, dtype, copy=copy)

    def _columns(self) -> dict[str, Floats]:
        return {"probability": self.probabilities}

    def rows(self) -> HeaderAndRows:
        columns = self._columns()
        settings = product(*(map(str, variable.states) for variable in self._variables))
        numbers = zip(*(map(float, column.flat) for column in columns.values()), strict=True)
        rows = (states + row for states, row in zip(settings, numbers, strict=True))
        return [*map(str, self.variables), *columns], rows


class Estimate(Distribution):
    """An approximate distribution, with what its method can say of its quality."""

    __slots__ = ("converged", "effective_samples", "standard_errors")

    def __init__(
        self,
        variables: tuple[Variable, ...],
        probabilities: Floats,
        standard_errors: Floats | None = None,
        effective_samples: float | None = None,
        converged: bool | None = None,
    ) -> None:
        super().__init__(variables, probabilities)
        self.standard_errors, self.effective_samples = standard_errors, effective_samples
        self.converged = converged

    def _columns(self) -> dict[str, Floats]:
        if self.standard_errors is not None:
            return {"estimate": self.probabilities, "standard error": self.standard_errors}
        return {f"estimate ({'' if self.converged else 'not '}converged)": self.probabilities}


class Marginals(Shown, dict[str, Any]):
    """`{variable: answer}`"""

    def rows(self) -> HeaderAndRows:
        lines = ((name, _line(answer)) for name, answer in self.items())
        return ["variable", "distribution"], lines


class UnknownState(DataError, KeyError):
    __str__ = Exception.__str__


def _line(answer: Any) -> str:
    if not isinstance(answer, Distribution):
        return f"mean {shown(answer.mean)}, sd {shown(answer.sd)}"
    return ", ".join(f"{state} {shown(chance)}" for state, chance in answer.items())


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Shown):
    """Gaussians with these `weights`, `means` and `sds`; often only one. An sd of 0 is a point."""

    variable: str
    weights: Floats
    means: Floats
    sds: Floats

    @classmethod
    def of(cls, variable: str, weights: Floats, means: Floats, sds: Floats) -> Self:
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
        return _mixture_cdf(self.weights, self.means, self.sds, np.asarray(value, np.float64))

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
    """By the law of total variance. Here and below, components run along the last axis."""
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
    high = np.where(_mixture_cdf(weights, means, sds, low) >= probability, low, high)
    for _ in range(52):
        middle = (low + high) / 2
        reached = _mixture_cdf(weights, means, sds, middle) >= probability
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high


def _mixture_cdf(weights: Floats, means: Floats, sds: Floats, values: Floats) -> Floats:
    from scipy.special import ndtr

    gaps = values[..., None] - means
    steps = np.where(gaps < 0, -np.inf, np.inf)
    return np.vecdot(weights, ndtr(np.divide(gaps, sds, out=steps, where=sds > 0)))
