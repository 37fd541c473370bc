"""Discrete factors, and the problems posed over them, as flat arrays that kernels can read."""

from collections.abc import Sequence
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers

# A factor's kind is a sum of these.
CONDITIONAL = 1  # It sums to one over its last variable, and follows the factors of the others.
HAS_ZERO = 2  # It can make evidence impossible.
REPORTED = 4  # The posterior over its cells is wanted.
CUT = 8  # An intervention has taken it out.

Scope = tuple[int, ...]


class Factors(NamedTuple):
    """Which variables each factor joins. Its cells lie end to end, the last variable fastest."""

    sizes: Integers
    scope_starts: Integers
    scopes: Integers
    cell_starts: Integers
    kinds: Integers

    def extended(self, scopes: Sequence[Scope], kinds: Sequence[int]) -> "Factors":
        sizes = self.sizes.tolist()
        lengths = [len(scope) for scope in scopes]
        cells = [prod(sizes[variable] for variable in scope) for scope in scopes]
        return Factors(
            self.sizes,
            np.append(self.scope_starts, self.scope_starts[-1] + np.cumsum(lengths, dtype=int)),
            np.append(self.scopes, np.fromiter(chain.from_iterable(scopes), np.int64)),
            np.append(self.cell_starts, self.cell_starts[-1] + np.cumsum(cells, dtype=int)),
            np.append(self.kinds, np.array(kinds, np.int8)),
        )


class FactorProblem(NamedTuple):
    """A model and a question, joined. The extra factors come last."""

    factors: Factors
    values: Floats
    extra_logs: Floats
    codes: Integers
    """(rows, variables) int32: each row's observed states, and BLANK elsewhere."""
    roles: Integers
    """(variables,) int8"""
    needs_total: bool
    """If not, parts are skipped that neither touch the answer nor can be impossible."""
    weights: Floats
    """(rows,) to ask for the expected counts of the model's cells, summed over rows; or empty."""

    def rows(self, chosen: Integers) -> "FactorProblem":
        extra_logs, codes = self.extra_logs[chosen], self.codes[chosen]
        weights = self.weights[chosen] if self.weights.size else self.weights
        return self._replace(extra_logs=extra_logs, codes=codes, weights=weights)


class Solution(NamedTuple):
    """What elimination found. A part that was not asked for is empty."""

    log_totals: Floats
    """(rows,): the log of the sum (or maximum) of the product; -inf where it is zero."""
    marginals: Floats
    """(rows, states): the posteriors of the MARGINAL variables, end to end."""
    extras: Floats
    """(rows, cells): the posteriors over the cells of the extra factors, end to end."""
    states: Integers
    """(rows, variables, draws): the states chosen, and BLANK for variables that were left out."""
    counts: Floats
    """(cells,)"""
