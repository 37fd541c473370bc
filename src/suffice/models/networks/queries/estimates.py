"""Approximate answers, for when an exact one is too large and the user asks for them."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from suffice.arrays import Array, Floats, Seed
from suffice.errors import DataError, SufficeError, TooLarge, note, unknown
from suffice.inference.loopy import propagate_loopy
from suffice.inference.planning import check_memory
from suffice.inference.query import MARGINAL, Draws, Evidence, Targets
from suffice.inference.sampling import draw_weighted
from suffice.models.networks.answers import Estimate, MixtureEstimate
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.queries.exact import impossible, log_total
from suffice.models.networks.variables import Variable

Groups = Sequence[Sequence[Variable]]
"""One answer is wanted for each group: the joint of its variables."""

_CELLS_AT_ONCE = 1 << 22
_FEW_SAMPLES = 100


def estimated(
    model: Compiled, groups: Groups, evidence: Evidence, method: str, samples: int, seed: Seed
) -> list[Any]:
    if method == "weighting":
        return _by_weighting(model, groups, evidence, int(samples), seed)
    if method == "loopy":
        return _by_loopy(model, groups, evidence)
    raise unknown("method", method, ["exact", "weighting", "loopy"])


def _by_weighting(
    model: Compiled, groups: Groups, evidence: Evidence, samples: int, seed: Seed
) -> list[Any]:
    if not model.solver.directed:
        raise DataError(
            "Likelihood weighting needs a network. A factor graph has the method 'loopy'."
        )
    if any(len(group) > 1 and not variable.states for group in groups for variable in group):
        raise DataError("Likelihood weighting answers for continuous variables one at a time.")
    if samples < 2:
        raise DataError(f"Likelihood weighting needs at least 2 samples, not {samples}.")
    cells = sum(prod(_shape(group)) for group in groups)
    check_memory(8 * samples * (len(groups) + 2) + 32 * cells)
    random, length = np.random.default_rng(seed), 1 + _CELLS_AT_ONCE // len(model.variables)
    logs, outcomes = np.empty(samples), np.empty((len(groups), samples))
    for start in range(0, samples, length):
        part = slice(start, start + length)
        draws = Draws(len(logs[part]), random)
        (states, numbers), logs[part] = draw_weighted(model.solver, evidence, draws)
        for outcome, group in zip(outcomes, groups, strict=True):
            places = [variable.number for variable in group]
            if group[0].states:
                outcome[part] = np.ravel_multi_index(tuple(states[places]), _shape(group))
            else:
                outcome[part] = numbers[places[0]]
    if logs.max() == -np.inf:
        raise _no_sample_fits(model, evidence, samples)
    weights = np.exp(logs - np.logaddexp.reduce(logs))
    effective = float(1 / (weights @ weights))
    if effective < _FEW_SAMPLES:
        note(
            f"The {samples:,} weighted samples count for only {effective:.0f}, so the estimates "
            "and their standard errors are unreliable. Ask for more samples."
        )
    return [_weighted(*pair, weights, effective) for pair in zip(groups, outcomes, strict=True)]


def _by_loopy(model: Compiled, groups: Groups, evidence: Evidence) -> list[Estimate]:
    if model.continuous or any(len(group) > 1 for group in groups):
        raise DataError("Loopy propagation answers for single variables of discrete models only.")
    roles = model.solver.roles(MARGINAL, [variable.number for [variable] in groups])
    if (beliefs := propagate_loopy(model.solver.problem(evidence, Targets(roles)))) is None:
        raise impossible(model, evidence)
    marginals, converged = beliefs
    if not converged:
        note("Loopy propagation did not converge, so its estimates may be far off.")
    return [Estimate((v,), marginals[v.number], converged=converged) for [v] in groups]


def _weighted(group: Sequence[Variable], outcomes: Array, weights: Floats, effective: float) -> Any:
    """Standard errors are those of a ratio of two means, by the delta method."""
    if not group[0].states:
        error = float(np.linalg.norm(weights * (outcomes - weights @ outcomes)))
        sds = np.zeros(len(weights))
        return MixtureEstimate(group[0].name, weights, outcomes, sds, error, effective)
    shape, cells = _shape(group), outcomes.astype(np.int64)
    chances: Array = np.bincount(cells, weights, prod(shape)).reshape(shape)
    squares = np.bincount(cells, np.square(weights), prod(shape)).reshape(shape)
    variances = squares * np.square(1 - chances) + (squares.sum() - squares) * np.square(chances)
    return Estimate(tuple(group), chances, np.sqrt(variances), effective)


def _shape(group: Sequence[Variable]) -> tuple[int, ...]:
    return tuple(len(variable.states) for variable in group)


def _no_sample_fits(model: Compiled, evidence: Evidence, samples: int) -> SufficeError:
    with suppress(TooLarge):
        if log_total(model, evidence) == -np.inf:
            return impossible(model, evidence)
    return SufficeError(
        f"None of {samples:,} samples fits the evidence. Ask for more, or for another method."
    )
