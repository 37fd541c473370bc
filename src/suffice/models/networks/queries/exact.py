"""Exact answers under one row of evidence or, if it is impossible, the findings that conflict."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from suffice.arrays import Frame, Seed
from suffice.compute.threads import thread_map
from suffice.data.levels import BLANK
from suffice.errors import DataError, ImpossibleEvidence, TooLarge, listed
from suffice.inference.factors import Solution
from suffice.inference.query import MARGINAL, MAXIMISED, Draws, Evidence, Targets, VirtualEvidence
from suffice.inference.sampling import draw_exact, is_unconditional
from suffice.inference.solver import Mixtures
from suffice.models.networks.answers import Distribution, JointMixture, Marginals, Mixture
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.variables import Variable

BEST = Draws(1, np.random.default_rng(0))
"""Asks for one maximising assignment. The random draws of summed variables are discarded."""
_MOST_NUMBERS_TOGETHER = 1 << 16
_MOST_NAMED = 30

_Finding = Variable | VirtualEvidence  # An observation, or a likelihood.


def marginal_targets(model: Compiled, variables: Sequence[Variable]) -> Targets:
    roles = model.solver.roles(MARGINAL, [v.number for v in variables if v.states])
    return Targets(roles, tuple([v.number for v in variables if not v.states]))


def joint_targets(model: Compiled, variables: Sequence[Variable]) -> Targets:
    if len(variables) == 1:
        return marginal_targets(model, variables)
    wanted = tuple(v.number for v in variables if not v.states)
    discrete = tuple(v.number for v in variables if v.states)
    return Targets(model.solver.roles(), wanted, discrete, with_roots=True)


def marginals(model: Compiled, variables: Sequence[Variable], evidence: Evidence) -> Marginals:
    targets = marginal_targets(model, variables)
    answers = Marginals.fromkeys([variable.name for variable in variables])
    # Many continuous variables together may depend on far more settings than any one of them.
    held = model.solver.numbers_held(evidence, targets) if len(targets.wanted) > 1 else 0
    if held > _MOST_NUMBERS_TOGETHER:
        continuous = [model.continuous[number] for number in sorted(targets.wanted)]
        half = len(continuous) // 2
        discrete = [variable for variable in variables if variable.states]
        answers.update(marginals(model, discrete + continuous[:half], evidence))
        answers.update(marginals(model, continuous[half:], evidence))
        return answers  # type: ignore[return-value]

    solution, mixtures = _solved(model, evidence, targets)
    chances, start = solution.marginals[0], 0
    for number in (targets.roles == MARGINAL).nonzero()[0].tolist():
        variable = model.discrete[number]
        stop = start + len(variable.states)
        answers[variable.name] = Distribution((variable,), chances[start:stop])
        start = stop
    for cluster, weights, means, sds in mixtures:
        for at, number in enumerate(cluster.wanted):
            name = model.continuous[number].name
            answers[name] = Mixture.of(name, weights[0], means[0, :, at], sds[0, :, at, 0])
    return answers  # type: ignore[return-value]


def joint(model: Compiled, variables: Sequence[Variable], evidence: Evidence) -> Any:
    if len(variables) == 1:
        return marginals(model, variables, evidence)[variables[0].name]
    _, mixtures = _solved(model, evidence, joint_targets(model, variables))
    cluster, [weights], [means], [roots] = mixtures[0]
    shape = model.solver.sizes[list(cluster.scope)]
    if not cluster.wanted:
        return Distribution(tuple(variables), weights.reshape(shape))
    kept = np.flatnonzero(weights)
    codes = np.unravel_index(kept, shape) if len(shape) else ()
    discrete = (variable for variable in variables if variable.states)
    return JointMixture(
        tuple(variable.name for variable in variables if not variable.states),
        weights[kept] / weights.sum(),
        means[kept],
        roots[kept] @ roots[kept].mT,
        {v.name: [v.states[code] for code in own] for v, own in zip(discrete, codes, strict=False)},
    )


def log_total(model: Compiled, evidence: Evidence) -> float:
    solution, _ = model.solver.solve(evidence, Targets(model.solver.roles(), needs_total=True))
    return float(solution.log_totals[0])


def most_probable(
    model: Compiled, variables: Sequence[Variable], evidence: Evidence
) -> dict[str, Any]:
    for variable in variables:
        if not variable.states:
            raise DataError(f"{variable.name!r} is continuous and has no states. Query its mean.")
    roles = model.solver.roles(MAXIMISED, [variable.number for variable in variables])
    codes = _solved(model, evidence, Targets(roles, draws=BEST))[0].states[0, :, 0].tolist()
    return {variable.name: variable.states[codes[variable.number]] for variable in variables}


def samples(model: Compiled, count: int, evidence: Evidence, seed: Seed) -> Iterator[Frame]:
    """Frames of `count` cases in all. Each has its own seed, so threads change nothing."""
    import polars as pl

    if not isinstance(count, int | np.integer) or count < 0:
        raise DataError(f"The number of rows must be a whole number, 0 or more, not {count!r}.")
    # Elimination is done again for each frame, so frames that need it are longer.
    cells, longest = (2**22, 2**15) if is_unconditional(model.solver, evidence) else (2**24, 2**19)
    length = min(max(cells // max(1, len(model.variables)), 1024), longest)
    entropy = np.random.default_rng(seed).integers(2**63, size=2).tolist()

    def frame(start: int) -> Frame:
        draws = Draws(min(length, int(count) - start), np.random.default_rng([*entropy, start]))
        if (cases := draw_exact(model.solver, evidence, draws)) is None:
            raise impossible(model, evidence)
        states, numbers = cases
        drawn = ((v, states if v.states else numbers) for v in model.variables.values())
        return pl.DataFrame([variable.column(part[variable.number]) for variable, part in drawn])

    return thread_map(frame, range(0, max(count, 1), length))


def _solved(
    model: Compiled, evidence: Evidence, targets: Targets
) -> tuple[Solution, list[Mixtures]]:
    solution, mixtures = model.solver.solve(evidence, targets)
    if solution.log_totals[0] == -np.inf:
        raise impossible(model, evidence)
    return solution, mixtures


def impossible(
    model: Compiled, evidence: Evidence, subject: str = "The evidence"
) -> ImpossibleEvidence:
    """The error for one row of impossible evidence."""
    conflict = [_spelled(model, finding, evidence) for finding in _conflict(model, evidence)]
    if not conflict:
        return ImpossibleEvidence("The factors give every assignment a weight of zero.")
    *others, last = conflict
    if len(conflict) > _MOST_NAMED:
        text = f"{listed(conflict, _MOST_NAMED, str)} cannot hold together"
    elif others:
        text = f"{', '.join(others)} and {last} cannot hold together"
    else:
        text = f"{last} cannot happen"
    if imposed := _imposed(model, evidence):
        text += " after setting " + ", ".join(_spelled(model, v, evidence) for v in imposed)
    return ImpossibleEvidence(f"{subject} is impossible: {text}.")


def _imposed(model: Compiled, evidence: Evidence) -> list[Variable]:
    discrete = [model.discrete[number] for number in evidence.do_discrete]
    return discrete + [model.continuous[number] for number in evidence.do_continuous]


def _conflict(model: Compiled, evidence: Evidence) -> list[_Finding]:
    """A minimal conflicting subset of the findings, each member found by bisection."""
    known = [*(evidence.codes[0] != BLANK), *~np.isnan(evidence.numbers[0])]
    imposed = _imposed(model, evidence)
    observed = compress(model.discrete + model.continuous, known)
    candidates: list[_Finding] = [*(v for v in observed if v not in imposed), *evidence.likelihoods]
    conflict: list[_Finding] = []

    def conflicts(count: int) -> bool:
        try:
            kept = _only(evidence, candidates[:count] + conflict)
            solution, _ = model.solver.solve(kept, Targets(model.solver.roles()))
        except TooLarge:
            return False
        return bool(solution.log_totals[0] == -np.inf)

    while count := bisect_left(range(len(candidates)), True, key=conflicts):
        if len(conflict) == _MOST_NAMED:
            return candidates[:count] + conflict
        conflict.insert(0, candidates[count - 1])
        del candidates[count - 1 :]
    return conflict


def _only(evidence: Evidence, findings: list[_Finding]) -> Evidence:
    observed = [finding for finding in findings if isinstance(finding, Variable)]
    discrete = [*evidence.do_discrete, *(v.number for v in observed if v.states)]
    continuous = [*evidence.do_continuous, *(v.number for v in observed if not v.states)]
    codes, numbers = np.full_like(evidence.codes, BLANK), np.full_like(evidence.numbers, np.nan)
    codes[:, discrete] = evidence.codes[:, discrete]
    numbers[:, continuous] = evidence.numbers[:, continuous]
    likelihoods = tuple(finding for finding in findings if isinstance(finding, VirtualEvidence))
    return evidence._replace(codes=codes, numbers=numbers, likelihoods=likelihoods)


def _spelled(model: Compiled, finding: _Finding, evidence: Evidence) -> str:
    if isinstance(finding, VirtualEvidence):
        return f"the likelihood of {model.discrete[finding.scope[0]].name}"
    if finding.states:
        return f"{finding.name} = {finding.states[evidence.codes[0, finding.number]]!r}"
    return f"{finding.name} = {evidence.numbers[0, finding.number]:g}"
