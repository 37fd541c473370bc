"""What a query gives and what it asks for, with each variable known by its number."""

from typing import NamedTuple, Self

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.inference.factors import Scope

# A variable's role in a question is one of these.
OPTIONAL = 0  # Left out, unless something that matters depends on it.
SUMMED = 1
MARGINAL = 2
MAXIMISED = 3


class VirtualEvidence(NamedTuple):
    """Virtual evidence (Pearl, 1988): a factor of one query, which may differ between rows."""

    scope: Scope
    logs: Floats
    """(rows, cells)"""


class Evidence(NamedTuple):
    codes: Integers
    """(rows, discrete variables) int32, BLANK where unobserved."""
    numbers: Floats
    """(rows, continuous variables), NaN where unobserved."""
    likelihoods: tuple[VirtualEvidence, ...] = ()
    do_discrete: Scope = ()
    """The discrete variables that were set by intervention rather than observed."""
    do_continuous: Scope = ()
    """Likewise, the continuous ones."""
    weights: Floats | None = None
    """(rows,) to ask for the expected counts of the model's cells, summed over rows."""

    def rows(self, chosen: Integers | Booleans | slice) -> Self:
        codes, numbers = self.codes[chosen], self.numbers[chosen]
        weights = None if self.weights is None else self.weights[chosen]
        return self._replace(codes=codes, numbers=numbers, weights=weights)


class Draws(NamedTuple):
    count: int  # type: ignore[assignment]
    random: np.random.Generator


class Targets(NamedTuple):
    roles: Integers
    """Of the discrete variables."""
    wanted: Scope = ()
    """Continuous variables."""
    joint: Scope | None = None
    """Discrete variables. The first mixture is then over these and all of `wanted`."""
    with_roots: bool = False
    needs_total: bool = False
    draws: Draws | None = None
    """To ask for states, sampled or maximising, in place of posteriors."""
