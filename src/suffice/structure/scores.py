"""Decomposable scores: BDeu (Buntine, 1991), BIC (Schwarz, 1978), and BGe for Gaussians.

Each is defined on a set of variables, as the score of a complete graph over them. A family scores
the set with the child less the set without it, so Markov equivalent graphs score equally.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.errors import unknown
from suffice.structure.counting import MOST_PACKED_STATES, Indicators, cell_score
from suffice.structure.observations import Observations
from suffice.structure.scatter import cell_moments, gaussian_scores

ScoreName = Literal["bayes", "bdeu", "bic"]

TIE = 1e-4
"""Scores this close count as equal, so that rounding errors never choose a graph."""
_CACHED_NUMBERS = 1 << 23
_EXPECTED_NEIGHBOURS = 10
_MOST_JOINT_STATES = 1e150

Set = int
"""Variables as the bits of an integer, which are quick to combine and to look up."""


def set_of(variables: Iterable[int]) -> Set:
    return sum(1 << variable for variable in variables)


def members(variables: Set) -> list[int]:
    """In increasing order."""
    found = []
    while variables:
        lowest = variables & -variables
        found.append(lowest.bit_length() - 1)
        variables ^= lowest
    return found


class Score(NamedTuple):
    """A set with q joint states has pseudo-counts that sum to `prior_rows * q ** growth`."""

    prior_rows: float
    growth: float
    edge_cost: float
    """Minus the log of the prior odds on each edge."""
    charges_parameters: bool = False

    @staticmethod
    def named(name: ScoreName) -> "Score":
        if name not in _SCORES:
            raise unknown("score", name, _SCORES)
        return _SCORES[name]

    def among(self, variables: int) -> "Score":
        """A wide table has many pairs that agree by chance, so there an edge must cost more."""
        cost = max(self.edge_cost, math.log(variables / _EXPECTED_NEIGHBOURS))
        return self._replace(edge_cost=cost) if self.edge_cost else self


# BDeu spreads one prior ever thinner over larger tables, so it misses weak edges, and yet rewards
# needless ones wherever a state is nearly certain. A prior that grows with the table does neither.
_SCORES = {
    "bayes": Score(prior_rows=2.0, growth=0.5, edge_cost=2.0),
    "bdeu": Score(prior_rows=1.0, growth=0.0, edge_cost=0.0),
    "bic": Score(prior_rows=0.0, growth=0.0, edge_cost=0.0, charges_parameters=True),
}
LIKELIHOOD = Score(prior_rows=0.0, growth=0.0, edge_cost=0.0)


class Scorer:
    """A score on rows with no blanks, cached by set of variables."""

    def __init__(self, data: Observations, score: Score) -> None:
        self.data, self.score, self._bayesian = data, score, score.prior_rows > 0
        self._sizes = data.sizes.tolist()
        self._growths = np.arange(min(max(self._sizes, default=0), MOST_PACKED_STATES) + 1.0)
        self._growths = self._growths.clip(min=1) ** score.growth
        self._all_discrete = (1 << data.discrete) - 1
        self._singles: dict[Set, float] = {}
        self._extensions, self._moments = _Cache(), _Cache()

    def family(self, child: int, parents: Set) -> float:
        fit = self._single(parents | 1 << child) - self._single(parents)
        return fit - self.score.edge_cost * parents.bit_count()

    def gains(self, child: int, parents: Set) -> Floats:
        """(variables,) what each would add to the family's score as one more parent.

        Entries for the family itself, and for continuous parents of a discrete child, mean nothing.
        """
        cost = self.score.edge_cost
        extended = self._extended(parents | 1 << child) - self._extended(parents)
        return extended - (self._single(parents | 1 << child) - self._single(parents) + cost)

    def _single(self, variables: Set) -> float:
        if variables not in self._singles:
            self._singles[variables] = self._score(variables)
        return self._singles[variables]

    def _score(self, variables: Set) -> float:
        for variable in (listed := members(variables)):
            if (known := self._extensions.get(variables ^ 1 << variable)) is not None:
                return float(known[variable])
        discrete, continuous = self.data.split(listed)
        states = self._states(discrete)
        if continuous:
            part = variables & self._all_discrete
            fit = self._gaussian(part, continuous) - self._cost(states, len(continuous))
            return self._single(part) + fit
        fit = cell_score(self.data.cells(discrete), states, self._prior(states))
        return fit - self._cost(states - 1)

    def _extended(self, variables: Set) -> Floats:
        """(variables,) the score of the set with each one added."""
        if (scores := self._extensions.get(variables)) is None:
            scores = np.zeros(len(self.data.names))
            discrete, continuous = self.data.split(members(variables))
            if continuous:
                singly = members(self._all_discrete & ~variables)
            else:
                singly = self._split_by_each(discrete, scores[: self.data.discrete])
            if len(self.data.numbers):
                part = variables & self._all_discrete
                fits = self._gaussians(part, continuous) + self._single(part)
                cost = self._cost(self._states(discrete), len(continuous) + 1)
                scores[self.data.discrete :] = fits - cost
            for variable in singly:
                scores[variable] = self._single(variables | 1 << variable)
            self._extensions.keep(variables, scores)
        return scores

    def _split_by_each(self, discrete: list[int], scores: Floats) -> list[int]:
        """Fill in the scores of the packed variables, and return the others."""
        if not len(scores):
            return []
        states = self._states(discrete)
        priors = self._prior(states) * self._growths
        scores[:] = self._indicators.scores(self.data.cells(discrete), states, priors)
        if self.score.charges_parameters:
            scores -= self._cost(1) * (states * self.data.sizes - 1)
        return self._unpacked

    def _gaussian(self, discrete: Set, columns: list[int]) -> float:
        if (moments := self._shared_moments(discrete)) is None:
            moments = cell_moments(self.data.numbers[columns].T, self.data.cells(members(discrete)))
            columns = list(range(len(columns)))
        return gaussian_scores(moments, columns, self._bayesian)[0]

    def _gaussians(self, discrete: Set, columns: list[int]) -> Floats:
        if (moments := self._shared_moments(discrete)) is not None:
            return gaussian_scores(moments, columns, self._bayesian)[1]
        others = range(len(self.data.numbers))
        return np.array([self._gaussian(discrete, sorted({*columns, other})) for other in others])

    def _shared_moments(self, discrete: Set) -> Floats | None:
        """The moments of all continuous variables in each cell, unless they would be too many."""
        if (moments := self._moments.get(discrete)) is None:
            cells = min(self._states(members(discrete)), self.data.rows)
            if discrete and cells * (1 + len(self.data.numbers)) ** 2 > _CACHED_NUMBERS / 16:
                return None
            moments = cell_moments(self._numbers_by_row, self.data.cells(members(discrete)))
            self._moments.keep(discrete, moments)
        return moments

    def _states(self, discrete: list[int]) -> float:
        return float(min(math.prod([self._sizes[v] for v in discrete]), _MOST_JOINT_STATES))

    def _cost(self, count: float, columns: int = 0) -> float:
        """BIC's charge for `count` parameters, or for as many Gaussians over `columns`."""
        each = columns * (columns + 3) / 2 if columns else 1
        return count * each * math.log(self.data.rows) / 2 * self.score.charges_parameters

    def _prior(self, states: float) -> float:
        return self.score.prior_rows * states**self.score.growth

    @cached_property
    def _indicators(self) -> Indicators:
        return Indicators.of(self.data.codes, self.data.sizes)

    @cached_property
    def _unpacked(self) -> list[int]:
        return np.flatnonzero(self._indicators.sizes == 0).tolist()

    @cached_property
    def _numbers_by_row(self) -> Floats:
        return np.ascontiguousarray(self.data.numbers.T)


class _Cache(dict[Set, Floats]):
    """Arrays, all forgotten when together they outgrow their share of memory."""

    _held = 0

    def keep(self, key: Set, array: Floats) -> None:
        if self._held > _CACHED_NUMBERS:
            self.clear()
            self._held = 0
        self[key] = array
        self._held += array.size
