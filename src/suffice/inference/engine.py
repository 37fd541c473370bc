"""Variable elimination (Zhang and Poole, 1994) over a product of discrete factors.

Every row is first planned along one default order, which is nearly free. Where that plan is costly,
the row is reduced by arc consistency and several orders are tried for it.
"""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.levels import BLANK
from suffice.inference import planning
from suffice.inference.arc_consistency import narrowed
from suffice.inference.factors import CONDITIONAL, HAS_ZERO, FactorProblem, Factors, Scope, Solution
from suffice.inference.propagation import LANES, TINY, assignments, in_lanes, posteriors
from suffice.inference.query import MAXIMISED, OPTIONAL, SUMMED, Draws
from suffice.inference.schedule import Plan

_ROW_WORK = 40  # Planning a row takes as long as this many multiplications for each variable.
_LANES_GAIN = 16  # A multiplication is this much cheaper in lanes.
_LARGE = 2**28  # Threads take turns at plans of more bytes than this.
_ONE_LARGE_PLAN = threading.Lock()
_NOTHING, _NO_STATES = np.zeros(0), np.zeros((0, 0, 0), np.int32)


@dataclass(frozen=True, eq=False)
class Engine:
    factors: Factors
    values: Floats

    @classmethod
    def of(
        cls, sizes: Sequence[int], scopes: Sequence[Scope], tables: Sequence[Floats], directed: bool
    ) -> "Engine":
        """If `directed`, table i is the distribution of variable i given earlier variables."""
        kinds = [CONDITIONAL * directed + HAS_ZERO * (not table.all()) for table in tables]
        values = np.concatenate([_NOTHING, *(table.ravel() for table in tables)])
        start, empty = np.zeros(1, np.int64), np.zeros(0, np.int64)
        factors = Factors(np.array(sizes, np.int64), start, empty, start, np.zeros(0, np.int8))
        return cls(factors.extended(scopes, kinds), values)

    def solve(self, problem: FactorProblem, draws: Draws | None = None) -> Solution:
        """Posterior marginals; or, with `draws`, sampled or maximising states."""
        many = len(problem.codes) >= LANES and draws is None
        if many and (solution := self._solve_in_lanes(problem)):
            if len(doubtful := np.flatnonzero(np.isnan(solution.log_totals))):
                _insert(solution, doubtful, self._solve_each(problem.rows(doubtful), None))
            return solution
        return self._solve_each(problem, draws)

    def cost(self, problem: FactorProblem) -> planning.Cost:
        """The cost of a problem of one row, without solving it."""
        plan = self._quick_plan(problem)
        if plan.rows[0]["affordable"]:
            return planning.cost_of([(problem, plan)])
        if (narrow := narrowed(problem)) is None:
            return planning.Cost(0, 0)
        return planning.cost_of(planning.plan_carefully(narrow.problem, self._order))

    @cached_property
    def cumulative(self) -> Floats:
        """For a network: running sums along each row of each table, which end at exactly 1."""
        tables = np.split(self.values, self.factors.cell_starts[1:-1])
        pairs = zip(tables, self.factors.sizes, strict=False)
        sums = (table.reshape(-1, size).cumsum(axis=1) for table, size in pairs)
        return np.concatenate([_NOTHING, *((table / table[:, -1:]).ravel() for table in sums)])

    @cached_property
    def _order(self) -> Integers:
        return planning.default_order(self.factors)

    @cached_property
    def _cheap(self) -> float:
        """The work below which arc consistency and reordering cost more than they save."""
        return 60_000.0 + len(self.values) + planning.ORDERING_WORK / 3 * len(self.factors.sizes)

    def _quick_plan(self, problem: FactorProblem) -> Plan:
        return planning.plan_along(problem, self._order, self._cheap)

    def _solve_in_lanes(self, problem: FactorProblem) -> Solution | None:
        """Batched elimination, for totals and at most one marginal; None unless it is cheaper."""
        factors, codes, targets = problem.factors, problem.codes, np.flatnonzero(problem.roles)
        plain = ((factors.kinds | HAS_ZERO) == CONDITIONAL + HAS_ZERO).all()
        if not plain or len(targets) > 1 or factors.sizes.min() < 2:
            return None
        roles = np.where(codes.max(axis=0) >= 0, SUMMED, OPTIONAL).astype(np.int8)
        roles[targets] = MAXIMISED  # Only so that it is eliminated last.
        blank = np.full_like(codes[:1], BLANK)
        whole = problem._replace(codes=blank, roles=roles, needs_total=True)
        apart = self._quick_plan(problem.rows(np.arange(8))).rows["work"]
        budget = _LANES_GAIN * (apart.mean() + _ROW_WORK * len(roles))
        rows, steps, program = planning.plan_along(whole, self._order, budget)
        if not (rows[0]["affordable"] and rows[0]["stop"]) or 8 * LANES * rows[0]["cells"] > _LARGE:
            return None
        given = factors.sizes, problem.values, codes, int(targets[0]) if len(targets) else -1
        log_totals, marginals = in_lanes(steps[: rows[0]["stop"]], program, *given)
        return Solution(log_totals, marginals, _NOTHING, _NO_STATES, _NOTHING)

    def _solve_each(self, problem: FactorProblem, draws: Draws | None) -> Solution:
        solution, pending = _run(problem, self._quick_plan(problem), draws)
        if len(pending) == len(problem.codes) == 1:
            solution.log_totals[0] = -np.inf
            return self._solve_costly(problem, draws) or solution
        for row in pending[:, None]:
            solution.log_totals[row] = -np.inf
            if part := self._solve_costly(problem.rows(row), draws):
                _insert(solution, row, part)
        return solution

    def _solve_costly(self, problem: FactorProblem, draws: Draws | None) -> Solution | None:
        if (narrow := narrowed(problem)) is None:
            return None
        pieces = planning.plan_carefully(narrow.problem, self._order)
        needed = planning.cost_of(pieces).bytes
        planning.check_memory(needed)
        with _ONE_LARGE_PLAN if needed > _LARGE else nullcontext():
            first, *others = (_run(*piece, draws)[0] for piece in pieces)
        if others:
            first = first._replace(marginals=np.hstack([s.marginals for s in (first, *others)]))
        return narrow.widened(first)


def _run(problem: FactorProblem, plan: Plan, draws: Draws | None) -> tuple[Solution, Integers]:
    """Solve the affordable rows, in logarithms where need be. Also gives the rows left over."""
    solution = _propagate(problem, plan, draws, in_logs=False)
    pending = np.isnan(solution.log_totals).nonzero()[0]
    if len(pending):
        affordable = plan.rows["affordable"][pending] > 0
        if len(again := pending[affordable]):
            plan = plan._replace(rows=plan.rows[again])
            _insert(solution, again, _propagate(problem.rows(again), plan, draws, in_logs=True))
        pending = pending[~affordable]
    return solution, pending


def _propagate(problem: FactorProblem, plan: Plan, draws: Draws | None, in_logs: bool) -> Solution:
    factors, values, extras, codes, roles, _, weights = problem
    log_scales: Floats | float = 0.0
    if extras.size:
        starts = factors.cell_starts[factors.cell_starts >= len(values)] - len(values)
        peaks = np.nan_to_num(np.maximum.reduceat(extras, starts[:-1], axis=1), neginf=0)
        extras, log_scales = extras - np.repeat(peaks, np.diff(starts), axis=1), peaks.sum(axis=1)
        if not in_logs:  # What would underflow is left just small enough to be noticed.
            extras = np.maximum(np.exp(extras), TINY / 2 * (extras > -np.inf))
    if in_logs:
        with np.errstate(divide="ignore"):
            values = np.log(values)
    job = *plan, factors.sizes, roles, codes, values, extras
    if draws is None:
        log_totals, marginals, extras, counts = posteriors(job, weights, in_logs)
        return Solution(log_totals + log_scales, marginals, extras, _NO_STATES, counts)
    log_totals, states = assignments(job, *draws, in_logs)
    return Solution(log_totals + log_scales, _NOTHING, _NOTHING, states, _NOTHING)


def _insert(solution: Solution, rows: Integers, part: Solution) -> None:
    for whole, found in zip(solution[:-1], part[:-1], strict=True):
        if whole.size:
            whole[rows] = found
    solution.counts[:] += part.counts
