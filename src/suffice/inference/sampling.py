"""Ancestral sampling, exact posterior sampling and likelihood weighting."""

from typing import Any

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.levels import BLANK
from suffice.inference.factors import Factors
from suffice.inference.gaussian import LOG_ROOT_TAU, LinearGaussian
from suffice.inference.query import Draws, Evidence, Targets
from suffice.inference.solver import Solver

Cases = tuple[Integers, Floats]
"""(discrete variables, cases) int32 states and (continuous variables, cases) numbers."""


def is_unconditional(solver: Solver, evidence: Evidence) -> bool:
    """Whether each variable can simply be drawn given its parents."""
    known = np.count_nonzero(evidence.codes >= 0) + np.count_nonzero(~np.isnan(evidence.numbers))
    imposed = len(evidence.do_discrete + evidence.do_continuous)
    return solver.directed and bool(known == imposed) and not evidence.likelihoods


def draw_exact(solver: Solver, evidence: Evidence, draws: Draws) -> Cases | None:
    """Cases from the posterior of one row of evidence, or None if it is impossible.

    Backward sampling draws the variables that the evidence affects; ancestral sampling, the rest.
    """
    states, numbers = _repeated(evidence, draws.count)
    if not is_unconditional(solver, evidence):
        targets = Targets(solver.roles(), with_roots=True, needs_total=True, draws=draws)
        members = (member for c in solver.clusters(evidence, targets) for member in c.members)
        wanted = tuple(member for member in members if np.isnan(evidence.numbers[0, member]))
        solution, mixtures = solver.solve(evidence, targets._replace(wanted=wanted))
        if solution.log_totals[0] == -np.inf:
            return None
        states = solution.states[0]
        for cluster, _, means, roots in mixtures:
            settings = _settings(solver, states, cluster.scope)
            noise = draws.random.standard_normal((draws.count, roots.shape[-1]))
            for i, member in enumerate(cluster.wanted):
                spread = np.einsum("ij,ij->i", roots[0, settings, i], noise)
                numbers[member] = means[0, settings, i] + spread
    _complete(solver, states, numbers, draws.random)
    return states, numbers


def draw_weighted(solver: Solver, evidence: Evidence, draws: Draws) -> tuple[Cases, Floats]:
    """Likelihood weighting (Fung and Chang, 1989): forward samples, and their log weights."""
    states, numbers = _repeated(evidence, draws.count)
    _complete(solver, states, numbers, draws.random)
    factors, logs = solver.engine.factors, np.zeros(draws.count)
    observed = np.flatnonzero(evidence.codes[0] >= 0)
    for variable in np.setdiff1d(observed, evidence.do_discrete).astype(int):
        scope = factors.scopes[factors.scope_starts[variable] : factors.scope_starts[variable + 1]]
        cells = factors.cell_starts[variable] + _settings(solver, states, tuple(scope))
        with np.errstate(divide="ignore"):
            logs += np.log(solver.engine.values[cells])
    for likelihood in evidence.likelihoods:
        logs += likelihood.logs[0, _settings(solver, states, likelihood.scope)]
    atoms = np.zeros(draws.count)
    for member, regression in enumerate(solver.regressions):
        if not np.isnan(evidence.numbers[0, member]) and member not in evidence.do_continuous:
            centre, sd = _predicted(solver, regression, states, numbers)
            logs[(sd == 0) & ~np.isclose(centre, numbers[member], 1e-9, 0)] = -np.inf
            atoms += sd == 0
            sd = np.where(sd == 0, 1, sd)
            logs -= np.square((numbers[member] - centre) / sd) / 2 + np.log(sd) + LOG_ROOT_TAU
    logs[atoms < atoms[logs > -np.inf].max(initial=0)] = -np.inf
    return (states, numbers), logs


def _repeated(evidence: Evidence, count: int) -> Cases:
    return evidence.codes.T.repeat(count, axis=1), evidence.numbers.T.repeat(count, axis=1)


def _complete(
    solver: Solver, states: Integers, numbers: Floats, random: np.random.Generator
) -> None:
    """Draw each variable that is still blank, given its parents."""
    if solver.directed:
        seeds = random.integers(2**64, size=len(states), dtype=np.uint64)
        _draw_states(solver.engine.factors, solver.engine.cumulative, states, seeds)
    for column, regression in zip(numbers, solver.regressions, strict=True):
        if np.isnan(column[:1]).any():
            centre, sd = _predicted(solver, regression, states, numbers)
            column[:] = centre + sd * random.standard_normal(len(column))


def _settings(solver: Solver, states: Integers, scope: tuple[int, ...]) -> Integers:
    settings = np.zeros(states.shape[1], np.int64)
    for variable in scope:
        settings = settings * solver.sizes[variable] + states[variable]
    return settings


def _predicted(
    solver: Solver, regression: LinearGaussian, states: Integers, numbers: Floats
) -> tuple[Floats, Floats]:
    discrete, continuous, terms = regression
    settings = _settings(solver, states, discrete) if discrete else 0
    *slopes, centre, sd = terms.reshape(-1, len(continuous) + 2).T[:, settings]
    for slope, variable in zip(slopes, continuous, strict=True):
        centre = centre + slope * numbers[variable]
    return centre, sd


@kernel
def _draw_states(factors: Factors, cumulative: Floats, states: Integers, seeds: Integers) -> None:
    """One variable at a time, in passes over all cases that have no branch and so vectorise."""
    sizes, scope_starts, scopes, cell_starts, _ = factors
    count = states.shape[1]
    starts, found, luck = np.empty(count, np.uint32), np.empty(count, np.uint32), np.empty(count)
    for variable in range(len(sizes) if count else 0):
        if states[variable, 0] != BLANK:
            continue
        starts[:] = 0
        for at in range(scope_starts[variable], scope_starts[variable + 1] - 1):
            parent, size = scopes[at], np.uint32(sizes[scopes[at + 1]])
            for case in range(count):
                starts[case] = (starts[case] + np.uint32(states[parent, case])) * size
        for case in range(count):
            found[case], luck[case] = starts[case], _uniform(seeds[variable], case)
        left = sizes[variable]
        while left > 1:  # Bisection.
            half = left // 2
            probe = np.uint64(cell_starts[variable] + half - 1)
            for case in range(count):
                found[case] += np.uint32(half) * (cumulative[probe + found[case]] <= luck[case])
            left -= half
        for case in range(count):
            states[variable, case] = found[case] - starts[case]


@kernel
def _uniform(seed: Any, position: int) -> float:
    """SplitMix64 (Steele, Lea and Flood), any position of which can be found on its own."""
    bits = seed + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
