"""Loopy belief propagation (Pearl, 1988): exact on trees, and otherwise with no guarantee."""

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.inference.factors import FactorProblem, Factors
from suffice.inference.planning import relevant

_MOST_SWEEPS, _TOLERANCE = 1000, 1e-10
_UNDAMPED_SWEEPS = 30  # After these, each message moves only halfway, which calms oscillation.


def propagate_loopy(problem: FactorProblem) -> tuple[list[Floats], bool] | None:
    """One row's marginals and whether they converged; None if its evidence proves impossible."""
    factors, codes = problem.factors, problem.codes[0]
    starts = np.append(0, np.cumsum(factors.sizes))
    states = np.arange(starts[-1]) - np.repeat(starts[:-1], factors.sizes)
    observed = np.repeat(codes, factors.sizes)
    vetoed = (observed >= 0) & (observed != states)
    with np.errstate(divide="ignore"):
        cells = np.append(np.log(problem.values), problem.extra_logs[0])
    active, _ = relevant(problem._replace(needs_total=True))
    message_starts = np.append(0, np.cumsum(factors.sizes[factors.scopes]))
    logs = np.zeros(starts[-1])
    change = _sweep(factors, active, cells, starts, message_starts, logs, vetoed)
    marginals = []
    for log in np.split(np.where(vetoed, -np.inf, logs), starts[1:-1]):
        if np.isnan(change) or log.max() == -np.inf:
            return None
        marginals.append(np.exp(log - np.logaddexp.reduce(log)))
    return marginals, bool(change < _TOLERANCE)


@kernel
def _sweep(
    factors: Factors,
    active: Booleans,
    cells: Floats,
    starts: Integers,
    message_starts: Integers,
    logs: Floats,
    vetoed: Booleans,
) -> float:
    """Send messages until they settle, and give the last change: NaN if one is all zero.

    A state's belief is the sum of its messages' `logs`, unless evidence or a zero has `vetoed` it.
    """
    sizes, scope_starts, scopes, cell_starts, _ = factors
    messages, fresh = np.zeros(message_starts[-1]), np.empty(message_starts[-1])
    change = 0.0
    for sweep in range(_MOST_SWEEPS):
        change = 0.0
        for turn in range(2 * len(active)):
            factor = turn if turn < len(active) else 2 * len(active) - 1 - turn
            first, stop = scope_starts[factor], scope_starts[factor + 1]
            if not active[factor]:
                continue
            if first == stop and cells[cell_starts[factor]] == -np.inf:
                return np.nan
            fresh[message_starts[first] : message_starts[stop]] = -np.inf
            for cell in range(cell_starts[factor], cell_starts[factor + 1]):
                log, rest = cells[cell], cell - cell_starts[factor]
                for at in range(stop - 1, first - 1, -1):
                    rest, state = divmod(rest, sizes[scopes[at]])
                    slot = starts[scopes[at]] + state
                    others = logs[slot] - messages[message_starts[at] + state]
                    log += -np.inf if vetoed[slot] else others
                rest = cell - cell_starts[factor]
                for at in range(stop - 1, first - 1 if log > -np.inf else stop - 1, -1):
                    rest, state = divmod(rest, sizes[scopes[at]])
                    link = message_starts[at] + state
                    own = logs[starts[scopes[at]] + state] - messages[link]
                    fresh[link] = np.logaddexp(fresh[link], log - own)
            for at in range(first, stop):
                total = -np.inf
                for link in range(message_starts[at], message_starts[at + 1]):
                    total = np.logaddexp(total, fresh[link])
                if total == -np.inf:
                    return np.nan
                for link in range(message_starts[at], message_starts[at + 1]):
                    slot = starts[scopes[at]] + link - message_starts[at]
                    old, new = messages[link], fresh[link] - total
                    if new == -np.inf:
                        change = max(change, 0.0 if vetoed[slot] else 1.0)
                        vetoed[slot] = True
                        continue
                    change = max(change, abs(np.exp(new) - np.exp(old)))
                    messages[link] = new if sweep < _UNDAMPED_SWEEPS else (old + new) / 2
                    logs[slot] += messages[link] - old
        if change < _TOLERANCE:
            break
    return change
