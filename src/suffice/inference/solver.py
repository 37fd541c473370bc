"""Exact inference over discrete and Gaussian variables together, each known by its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.inference.engine import Engine
from suffice.inference.factors import CUT, REPORTED, FactorProblem, Solution
from suffice.inference.gaussian import Cluster, Gaussians, LinearGaussian, clusters, condition
from suffice.inference.planning import Cost, check_memory
from suffice.inference.query import OPTIONAL, SUMMED, Evidence, Targets, VirtualEvidence

# A point mass is infinitely likelier than a density. This is how much, in logarithms.
_POINT_MASS = 1e6
_WORTH_PARTING = 1 << 17  # Rows that hold more numbers together are parted by their blanks.
_MOST_NUMBERS = 1 << 21
_NO_WEIGHTS = np.zeros(0)


class Mixtures(NamedTuple):
    """The posterior of a cluster: for each row, one Gaussian for each setting of its scope."""

    cluster: Cluster
    weights: Floats
    """(rows, settings)"""
    means: Floats
    """(rows, settings, wanted)"""
    roots: Floats
    """(rows, settings, wanted, ...): of the covariance, or only the standard deviations."""


class _Conditioned(NamedTuple):
    """A cluster given the evidence, before the discrete variables are weighed."""

    cluster: Cluster
    logs: Floats
    """(rows, settings): the log density of what is observed in it."""
    penalties: Floats | float
    """Log penalty on settings that put fewer observations on point masses than the best does."""
    means: Floats
    roots: Floats


@dataclass(frozen=True, eq=False)
class Solver:
    engine: Engine
    regressions: Sequence[LinearGaussian] = ()
    directed: bool = True

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians.of(self.regressions, self.sizes)

    @property
    def sizes(self) -> Integers:
        return self.engine.factors.sizes

    def roles(self, role: int = OPTIONAL, variables: Sequence[int] = ()) -> Integers:
        """`role` for these variables. Others are OPTIONAL in a network, and otherwise SUMMED."""
        roles = np.full(len(self.sizes), OPTIONAL if self.directed else SUMMED, np.int8)
        roles[list(variables)] = role
        return roles

    def problem(
        self, evidence: Evidence, targets: Targets, extras: Sequence[VirtualEvidence] = ()
    ) -> FactorProblem:
        """The discrete part of a query. `extras` are the factors left by continuous variables."""
        factors, logs = self.engine.factors, np.empty((len(evidence.codes), 0))
        weights = evidence.weights
        if evidence.do_discrete or weights is not None:
            kinds = factors.kinds | np.int8(REPORTED * (weights is not None))
            kinds[list(evidence.do_discrete)] |= CUT
            factors = factors._replace(kinds=kinds)
        if extras := [*extras, *evidence.likelihoods]:
            factors = factors.extended([extra.scope for extra in extras], [REPORTED] * len(extras))
            logs = np.concatenate([extra.logs for extra in extras], axis=1)
        weights = _NO_WEIGHTS if weights is None else np.array(weights, np.float64)
        values, codes, roles = self.engine.values, evidence.codes, targets.roles
        return FactorProblem(factors, values, logs, codes, roles, targets.needs_total, weights)

    def solve(self, evidence: Evidence, targets: Targets) -> tuple[Solution, list[Mixtures]]:
        """Posteriors; or, if draws are asked for, states, and mixtures that have no weights."""
        found, draws, weights = self.clusters(evidence, targets), targets.draws, evidence.weights
        if not found:
            return self.engine.solve(self.problem(evidence, targets), draws), []
        check_memory(8 * len(evidence.codes) * self._numbers_held(found, targets))
        parts = [self._conditioned(cluster, evidence, targets) for cluster in found]
        extras = [VirtualEvidence(part.cluster.scope, part.logs - part.penalties) for part in parts]
        solution = self.engine.solve(self.problem(evidence, targets, extras), draws)
        mixtures, start = [], 0
        for cluster, logs, penalties, means, roots in parts:
            shares = np.zeros(0)
            if draws is None:
                shares = solution.extras[:, start : start + logs.shape[1]]
                start += logs.shape[1]
                if np.ndim(penalties):  # They only chose among settings, so the total is repaid.
                    repaid = (shares * penalties).sum(axis=1)
                    solution.log_totals[:] += repaid if weights is None else repaid / weights
            mixtures.append(Mixtures(cluster, shares, means, roots))
        return solution, mixtures

    def cost(self, evidence: Evidence, targets: Targets) -> Cost:
        """Of one row."""
        found = self.clusters(evidence, targets)
        held = self._numbers_held(found, targets)
        work = sum(self._settings(c) * len(c.members) * (1 + c.most_open) ** 2 for c in found)
        if held > 1 << 27:  # Too large even to plan around.
            return Cost(float(work), 8.0 * held)
        extras = [VirtualEvidence(c.scope, np.zeros((1, self._settings(c)))) for c in found]
        cost = self.engine.cost(self.problem(evidence, targets, extras))
        return Cost(cost.multiplications + work, cost.bytes + 8 * held)

    def clusters(self, evidence: Evidence, targets: Targets) -> list[Cluster]:
        if not self.regressions and targets.joint is None:
            return []
        return clusters(self.regressions, evidence, targets)

    def numbers_held(self, evidence: Evidence, targets: Targets) -> int:
        """How many floats the Gaussian clusters need for each row."""
        return self._numbers_held(self.clusters(evidence, targets), targets)

    def parts(self, evidence: Evidence, targets: Targets, longest: int) -> Iterator[Integers]:
        """The rows in groups to solve together, since one row's blank costs all rows of a group."""
        waiting = [np.arange(len(evidence.codes))]
        while waiting:
            rows = waiting.pop()
            part = evidence.rows(rows) if self.regressions else evidence
            found = self.clusters(part, targets)
            held = self._numbers_held(found, targets)
            blank = self._split_mask(part, found) if held * len(rows) > _WORTH_PARTING else None
            if blank is not None:
                waiting += [rows[blank], rows[~blank]]
            else:
                length = min(longest, 1 + _MOST_NUMBERS // (1 + held))
                yield from np.array_split(rows, max(1, -(-len(rows) // length)))

    def _split_mask(self, evidence: Evidence, found: list[Cluster]) -> Booleans | None:
        """Row mask to split on: the blanks of the largest cluster's most rarely missing column."""
        largest = max(found, key=self._settings)
        if self._settings(largest) <= 16:
            return None
        blank = evidence.codes[:, largest.scope] < 0
        if blank.all():
            blank = np.isnan(evidence.numbers[:, largest.members])
        counts = blank.sum(axis=0)
        mixed = np.flatnonzero((counts > 0) & (counts < len(blank)))
        return blank[:, mixed[counts[mixed].argmin()]] if len(mixed) else None

    def _settings(self, cluster: Cluster) -> int:
        return prod(int(self.sizes[variable]) for variable in cluster.scope)

    def _numbers_held(self, found: list[Cluster], targets: Targets) -> int:
        each = (6 + len(c.wanted) * (2 + targets.with_roots * c.most_open) for c in found)
        return sum(self._settings(c) * held for c, held in zip(found, each, strict=True))

    def _conditioned(self, cluster: Cluster, evidence: Evidence, targets: Targets) -> _Conditioned:
        if not cluster.members + cluster.wanted:
            shape = len(evidence.codes), self._settings(cluster)
            means = np.zeros((*shape, 0))
            return _Conditioned(cluster, np.zeros(shape), 0.0, means, means[..., None])
        check_memory(8 * cluster.most_open**2)
        members, scope, wanted = (np.array(numbers, np.int64) for numbers in cluster[:3])
        arrays = members, scope, wanted, cluster.most_open
        given = evidence.codes, evidence.numbers, targets.with_roots
        logs, atoms, means, roots = condition(self.gaussians, arrays, *given)
        if not atoms.any():
            return _Conditioned(cluster, logs, 0.0, means, roots)
        most = (atoms * (logs > -np.inf)).max(axis=1, keepdims=True)
        return _Conditioned(cluster, logs, _POINT_MASS * (most - atoms), means, roots)
