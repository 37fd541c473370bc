"""Generalised arc consistency (Mackworth, 1977): drop states ruled out by evidence and zeros.

Networks with many zeros often shrink a hundredfold, and the answers stay exact.
"""

from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.factors import CUT, HAS_ZERO, FactorProblem, Factors, Solution
from suffice.inference.query import MARGINAL

_SWEEPS = 4


class Narrowed(NamedTuple):
    problem: FactorProblem
    whole: FactorProblem
    possible: Booleans
    """For every state of every variable, end to end, whether it was kept."""
    origins: Integers
    """For each cell that was kept, its address in the whole problem."""

    def widened(self, solution: Solution) -> Solution:
        """A solution of the narrow problem, as one of the whole."""
        whole, split = self.whole, len(self.problem.values)
        marginals, extras, states, counts = solution[1:]
        if marginals.size:
            kept = self.possible[np.repeat(whole.roles == MARGINAL, whole.factors.sizes)]
            marginals = _spread(marginals, kept, len(kept))
        if extras.size:
            kept = self.origins[split:] - len(whole.values)
            extras = _spread(extras, kept, whole.extra_logs.shape[1])
        if counts.size:
            counts = _spread(counts, self.origins[:split], len(whole.values))
        if states.size:
            slots = _starts(self.problem.factors.sizes)[:, None] + states
            found = np.flatnonzero(self.possible)[slots] - _starts(whole.factors.sizes)[:, None]
            states = np.where(states < 0, states, found).astype(np.int32)
        return Solution(solution.log_totals, marginals, extras, states, counts)


def narrowed(problem: FactorProblem) -> Narrowed | None:
    """A problem of one row without its impossible states, or None if a variable has no other."""
    factors = problem.factors
    possible, sizes, cell_starts, origins = _narrow(factors, problem.values, problem.codes[0])
    if not sizes.all():
        return None
    split = np.searchsorted(origins, len(problem.values))
    narrow = problem._replace(
        factors=factors._replace(sizes=sizes, cell_starts=cell_starts),
        values=problem.values[origins[:split]],
        extra_logs=problem.extra_logs.take(origins[split:] - len(problem.values), axis=1),
        codes=np.minimum(problem.codes, 0),
    )
    return Narrowed(narrow, problem, possible, origins)


def _spread(values: Floats, places: Integers | Booleans, width: int) -> Floats:
    wide = np.zeros((*values.shape[:-1], width))
    wide[..., places] = values
    return wide


def _starts(sizes: Integers) -> Integers:
    return np.cumsum(sizes) - sizes


@kernel
def _narrow(
    factors: Factors, values: Floats, codes: Integers
) -> tuple[Booleans, Integers, Integers, Integers]:
    sizes, scope_starts, scopes, cell_starts, kinds = factors
    starts, most = np.zeros(len(sizes) + 1, np.int64), 1
    for variable in range(len(sizes)):
        starts[variable + 1] = starts[variable] + sizes[variable]
    for factor in range(len(kinds)):
        most = max(most, cell_starts[factor + 1] - cell_starts[factor])
    # Variable v keeps the states `kept[starts[v] : starts[v] + left[v]]`.
    kept, left = np.empty(starts[-1], np.int64), np.empty(len(sizes), np.int64)
    for variable in range(len(sizes)):
        left[variable] = sizes[variable] if codes[variable] < 0 else 1
        for state in range(left[variable]):
            kept[starts[variable] + state] = state + max(0, codes[variable])

    runs, supported = np.empty(most, np.int64), np.zeros(starts[-1], np.bool_)
    changed, checked = np.zeros(len(sizes), np.int64), np.zeros(len(kinds), np.int64)
    for turn in range(_SWEEPS * len(kinds)):
        sweep, factor = divmod(turn, len(kinds))
        factor = len(kinds) - 1 - factor if sweep % 2 else factor
        first, last = scope_starts[factor], scope_starts[factor + 1] - 1
        due = False
        for at in range(first, last + 1):
            due |= changed[scopes[at]] >= checked[factor]
        if not due or kinds[factor] & CUT or not kinds[factor] & HAS_ZERO:
            continue
        if cell_starts[factor] >= len(values):
            continue
        checked[factor] = turn + 1
        own = starts[scopes[last]]
        for run in range(_runs(factors, factor, starts, kept, left, runs)):
            any_left = False
            for place in range(own, own + left[scopes[last]]):
                positive = values[np.uint64(runs[run] + kept[np.uint64(place)])] > 0
                supported[np.uint64(place)] |= positive
                any_left |= positive
            rest = run
            for at in range(last - 1, first - 1 if any_left else last, -1):
                rest, place = divmod(rest, left[scopes[at]])
                supported[starts[scopes[at]] + place] = True
        for variable in scopes[first : last + 1]:
            count = 0
            for place in range(starts[variable], starts[variable] + left[variable]):
                kept[starts[variable] + count] = kept[place]
                count += supported[place]
                supported[place] = False
            if count < left[variable]:
                left[variable], changed[variable] = count, turn

    for variable in range(len(sizes)):
        for place in range(starts[variable], starts[variable] + left[variable]):
            supported[starts[variable] + kept[place]] = True
    narrow_starts, origins = _origins(factors, starts, kept, left, runs)
    return supported, left, narrow_starts, origins


@kernel
def _origins(
    factors: Factors, starts: Integers, kept: Integers, left: Integers, runs: Integers
) -> tuple[Integers, Integers]:
    _, scope_starts, scopes, cell_starts, kinds = factors
    narrow_starts = np.zeros(len(kinds) + 1, np.int64)
    for factor in range(len(kinds)):
        cells = 1
        for at in range(scope_starts[factor], scope_starts[factor + 1]):
            cells *= left[scopes[at]]
        narrow_starts[factor + 1] = narrow_starts[factor] + cells
    origins, filled = np.empty(narrow_starts[-1], np.int64), 0
    for factor in range(len(kinds)):
        if scope_starts[factor] == scope_starts[factor + 1]:
            origins[filled] = cell_starts[factor]
            filled += 1
            continue
        last = scopes[scope_starts[factor + 1] - 1]
        for run in range(_runs(factors, factor, starts, kept, left, runs)):
            for place in range(starts[last], starts[last] + left[last]):
                origins[np.uint64(filled)] = runs[run] + kept[np.uint64(place)]
                filled += 1
    return narrow_starts, origins


@kernel
def _runs(
    factors: Factors, factor: int, starts: Integers, kept: Integers, left: Integers, runs: Integers
) -> int:
    """List where the cells start for each kept combination of all but the last variable."""
    sizes, scope_starts, scopes, cell_starts, _ = factors
    runs[0], count, stride = cell_starts[factor], 1, cell_starts[factor + 1] - cell_starts[factor]
    for at in range(scope_starts[factor], scope_starts[factor + 1] - 1):
        variable = scopes[at]
        stride //= sizes[variable]
        for run in range(count - 1, -1, -1):
            start = runs[run]
            for place in range(left[variable]):
                runs[run * left[variable] + place] = start + stride * kept[starts[variable] + place]
        count *= left[variable]
    return count
