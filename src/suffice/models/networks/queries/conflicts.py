"""Explaining impossible evidence by a minimal set of conflicting observations."""

from bisect import bisect_left
from itertools import compress
from typing import NamedTuple

import numpy as np

from suffice.data.levels import BLANK
from suffice.errors import ImpossibleEvidence, TooLarge, listed
from suffice.inference.query import Evidence, Targets, VirtualEvidence
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.variables import Variable

_MOST_NAMED = 30


class _Finding(NamedTuple):
    variable: Variable
    likelihood: VirtualEvidence | None = None


def impossible(
    model: Compiled, evidence: Evidence, subject: str = "The evidence"
) -> ImpossibleEvidence:
    """The error for one row of impossible evidence."""
    conflict = [_spelled(finding, evidence) for finding in _conflict(model, evidence)]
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
        text += " after setting " + ", ".join(_spelled(_Finding(v), evidence) for v in imposed)
    return ImpossibleEvidence(f"{subject} is impossible: {text}.")


def _imposed(model: Compiled, evidence: Evidence) -> list[Variable]:
    discrete = [model.discrete[number] for number in evidence.do_discrete]
    return discrete + [model.continuous[number] for number in evidence.do_continuous]


def _conflict(model: Compiled, evidence: Evidence) -> list[_Finding]:
    """A minimal conflicting subset of the findings, each member found by bisection."""
    known = [*(evidence.codes[0] != BLANK), *~np.isnan(evidence.numbers[0])]
    imposed = _imposed(model, evidence)
    observed = compress(model.discrete + model.continuous, known)
    candidates = [_Finding(variable) for variable in observed if variable not in imposed]
    candidates += [_Finding(model.discrete[one.scope[0]], one) for one in evidence.likelihoods]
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
    observed = [finding.variable for finding in findings if finding.likelihood is None]
    discrete = [*evidence.do_discrete, *(v.number for v in observed if v.states)]
    continuous = [*evidence.do_continuous, *(v.number for v in observed if not v.states)]
    codes, numbers = np.full_like(evidence.codes, BLANK), np.full_like(evidence.numbers, np.nan)
    codes[:, discrete] = evidence.codes[:, discrete]
    numbers[:, continuous] = evidence.numbers[:, continuous]
    likelihoods = tuple(finding.likelihood for finding in findings if finding.likelihood)
    return evidence._replace(codes=codes, numbers=numbers, likelihoods=likelihoods)


def _spelled(finding: _Finding, evidence: Evidence) -> str:
    variable = finding.variable
    if finding.likelihood:
        return f"the likelihood of {variable.name}"
    if variable.states:
        return f"{variable.name} = {variable.states[evidence.codes[0, variable.number]]!r}"
    return f"{variable.name} = {evidence.numbers[0, variable.number]:g}"
