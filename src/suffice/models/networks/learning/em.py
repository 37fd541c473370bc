"""Expectation-maximisation (Dempster, Laird and Rubin, 1977), for blanks and hidden variables."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, islice
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.compute.kernel import interpreting
from suffice.compute.threads import thread_map
from suffice.data.batches import Batch
from suffice.data.levels import Categories
from suffice.data.source import Source
from suffice.errors import DataError, note
from suffice.fitting.map_merge import summarise
from suffice.graph.dag import Dag
from suffice.inference.gaussian import LOG_ROOT_TAU
from suffice.inference.query import Evidence, Targets
from suffice.inference.solver import Mixtures
from suffice.models.networks.learning.posteriors import ExpectedFamilies, posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import Columns, NetworkStatistics, weight_of
from suffice.models.networks.nodes import DiscreteNode, GaussianNode, Node
from suffice.models.networks.queries.compiled import Compiled
from suffice.statistics.counts import Counts
from suffice.statistics.labels import Keyed
from suffice.statistics.moments import Moments

_STARTS, _TRIAL_ITERATIONS = 6, 12
_MOST_CELLS_HELD = 1 << 25  # Larger data is read again for each iteration.
_CELLS_A_TASK = 1 << 15


@dataclass(frozen=True, eq=False)
class EMResult:
    """What EM made of the rows."""

    expected: ExpectedFamilies
    objective: tuple[float, ...]
    """At each iteration: the log likelihood, plus pseudo-counts times log probabilities."""


def run_em(
    source: Source, observed: NetworkStatistics, settings: NetworkSettings, start: Sequence[Node]
) -> EMResult:
    """Climb from one start or, where there are hidden variables, from the best of a few."""
    dag, starts = observed.dag, _starts(observed, settings, {node.name: node for node in start})
    expect = _expectation(source, Compiled.of_nodes(starts[0], dag), observed.em_rows)

    def climb(nodes: Mapping[str, Node]) -> Iterator[EMResult]:
        objective: tuple[float, ...] = ()
        while True:
            model = Compiled.of_nodes(nodes, dag)
            expected = expect(model)
            objective += (expected.log_likelihood + _log_prior(nodes, settings),)
            families = expected.families(model)
            yield EMResult(families, objective)
            gain = abs(objective[-1] - objective[-2]) if len(objective) > 1 else np.inf
            converged = gain <= settings.tolerance * observed.weight
            if converged or len(objective) >= settings.max_iterations:
                return
            found = posteriors(observed, settings, families)
            nodes = {name: posterior.node() for name, posterior in found.items()}

    with interpreting():
        trials = [(_last(islice(run, _TRIAL_ITERATIONS)), run) for run in map(climb, starts)]
        best, run = max(trials, key=lambda trial: trial[0].objective[-1])
        best = _last(chain([best], run))
    if len(best.objective) >= settings.max_iterations:
        note(f"EM stopped at max_iterations, {len(best.objective)}, and may not have converged.")
    return best


def _last(run: Iterable[EMResult]) -> EMResult:
    return deque(run, maxlen=1).pop()


def _starts(
    observed: NetworkStatistics, settings: NetworkSettings, typed: Mapping[str, Node]
) -> list[dict[str, Node]]:
    """Independent variables; but a family that no row shows whole is random, or as typed."""
    dag, states = observed.dag, observed.states(settings.states)
    random = np.random.default_rng(settings.random_state)
    unseen = [name for name, family in observed.families.items() if not weight_of(family)]
    margins = replace(observed, dag=Dag(nodes=dag.nodes), families=observed.margins)
    alone = posteriors(margins, replace(settings, prior="k2"))

    def start(name: str) -> Node:
        node = alone[name].node()
        discrete = tuple(parent for parent in dag.parents(name) if parent in states)
        shape = tuple(len(states[parent]) for parent in discrete)
        if isinstance(node, DiscreteNode):
            table = np.broadcast_to(node.table, (*shape, len(node.states)))
            if isinstance(given := typed.get(name), DiscreteNode) and name in unseen:
                table = 0.01 * table + 0.99 * given.table
            elif name in unseen and discrete:
                table = (table + random.dirichlet(np.ones(len(node.states)), shape)) / 2
            return DiscreteNode(name, node.states, discrete, table)
        continuous = tuple(parent for parent in dag.parents(name) if parent not in states)
        means = node.intercepts + node.sds * random.standard_normal(shape) * (name in unseen)
        slopes, sds = np.zeros((*shape, len(continuous))), np.full(shape, node.sds or 1.0)
        fresh = GaussianNode(name, discrete, continuous, np.asarray(means), slopes, sds)
        return typed.get(name, fresh) if name in unseen else fresh

    count = _STARTS if unseen and not typed else 1
    return [{name: start(name) for name in dag.nodes} for _ in range(count)]


def _log_prior(nodes: Mapping[str, Node], settings: NetworkSettings) -> float:
    tables = [node.table for node in nodes.values() if isinstance(node, DiscreteNode)]
    weighed = ((settings.pseudo_count(table.shape), table) for table in tables)
    return float(sum(count * np.log(table).sum() for count, table in weighed if count))


@dataclass(frozen=True, eq=False)
class Expected:
    """The statistics that rows are expected to have under a network."""

    log_likelihood: float
    counts: Floats
    """Of all tables, end to end."""
    moments: Keyed
    """Of the continuous variables that these rows tell of."""
    guessed: Keyed

    def __add__(self, other: Self) -> "Expected":
        counts, moments = self.counts + other.counts, self.moments + other.moments
        log_likelihood = self.log_likelihood + other.log_likelihood
        return Expected(log_likelihood, counts, moments, self.guessed + other.guessed)

    def families(self, model: Compiled) -> ExpectedFamilies:
        assert model.dag
        families = Keyed(self.moments)
        tables = np.split(self.counts, model.solver.engine.factors.cell_starts[1:-1])
        for variable, table in zip(model.discrete, tables, strict=False):
            names = (*model.dag.parents(variable.name), variable.name)
            axes = tuple(model.variables[name].states for name in names)
            families[variable.name] = Counts(axes, table.reshape([len(axis) for axis in axes]))
        return ExpectedFamilies(families, self.guessed)


def _expectation(source: Source, start: Compiled, em_rows: int) -> Callable[[Compiled], Expected]:
    """The E-step, for any network that has the graph and states of `start`.

    Only rows with gaps are put to the network. The others are summarised once.
    """
    if source.is_partitioned or em_rows * len(start.variables) > _MOST_CELLS_HELD:
        return lambda model: summarise(source, partial(_expected_of_batch, model))
    return summarise(source, partial(_Rows.of, start)).expected


class _Part(NamedTuple):
    evidence: Evidence
    targets: Targets
    telling: Booleans
    """(rows, continuous variables): whether it or a descendant is observed. If not, a row says
    nothing of it, and counting a guess would only slow EM down."""


@dataclass(frozen=True, eq=False)
class _Rows:
    incomplete: list[_Part]
    complete: Expected
    """The statistics of the other rows, which no network changes."""

    @classmethod
    def of(cls, model: Compiled, batch: Batch) -> Self:
        assert model.dag
        batch = batch.weighted()
        evidence = model.encoded(batch.table)._replace(weights=batch.row_weights())
        gaps = _columns(model, evidence).gaps(model.dag)
        incomplete = np.any(list(gaps.values()), axis=0)
        rest = _columns(model, evidence.rows(~incomplete)).families(model.dag)
        tables = [rest.pop(variable.name).values.ravel() for variable in model.discrete]
        parts = _parts(model, evidence.rows(incomplete)) if incomplete.any() else []
        return cls(parts, Expected(0.0, np.concatenate([np.zeros(0), *tables]), rest, Keyed()))

    def __add__(self, other: Self) -> "_Rows":
        return _Rows(self.incomplete + other.incomplete, self.complete + other.complete)

    def expected(self, model: Compiled) -> Expected:
        counts, moments = self.complete.counts, self.complete.moments
        log_likelihood = float(counts[counts > 0] @ np.log(model.solver.engine.values[counts > 0]))
        for variable, regression in zip(model.continuous, model.solver.regressions, strict=True):
            log_likelihood += _log_density(moments[variable.name], regression.terms)
        rest = replace(self.complete, log_likelihood=log_likelihood)
        return reduce(add, thread_map(partial(_expected, model), self.incomplete), rest)


def _expected_of_batch(model: Compiled, batch: Batch) -> Expected:
    return _Rows.of(model, batch).expected(model)


def _columns(model: Compiled, evidence: Evidence) -> Columns:
    codes = evidence.codes.T.astype(np.int64, order="C")
    categories = {v.name: Categories(codes[v.number], v.states) for v in model.discrete}
    numbers = {v.name: evidence.numbers[:, v.number] for v in model.continuous}
    return Columns(categories, numbers, evidence.weights)


def _log_density(moments: Moments, terms: Floats) -> float:
    """Of the rows behind the moments, under `LinearGaussian.terms`. A point mass adds nothing."""
    squares = moments.residual_sum_of_squares(terms[..., :-2], terms[..., -2])
    used = (moments.weight > 0) & (terms[..., -1] > 0)
    weights, sds = moments.weight[used], terms[used][:, -1]
    return -float(weights @ (np.log(sds) + LOG_ROOT_TAU) + (squares[used] / sds**2).sum() / 2)


def _parts(model: Compiled, evidence: Evidence) -> list[_Part]:
    blank = np.isnan(evidence.numbers)
    telling = ~blank
    for member, regression in reversed(list(enumerate(model.solver.regressions))):
        telling[:, regression.continuous_parents] |= telling[:, [member]]

    def targets(rows: Integers | slice) -> Targets:
        guessed = np.flatnonzero((blank[rows] & telling[rows]).any(axis=0)).tolist()
        return Targets(model.solver.roles(), tuple(guessed), with_roots=True, needs_total=True)

    longest = max(256, _CELLS_A_TASK // len(model.variables)) * (8 if model.continuous else 1)
    groups = model.solver.parts(evidence, targets(slice(None)), longest)
    return [_Part(evidence.rows(rows), targets(rows), telling[rows]) for rows in groups]


def _expected(model: Compiled, part: _Part) -> Expected:
    assert part.evidence.weights is not None
    solution, mixtures = model.solver.solve(part.evidence, part.targets)
    if (solution.log_totals == -np.inf).any():
        raise DataError("EM met a row that the network makes impossible. Fit with a prior.")
    moments, guessed = Keyed(), Keyed()
    for mixture in mixtures:
        for member in mixture.cluster.members:
            name = model.continuous[member].name
            moments[name], guessed[name] = _moments(model, member, mixture, part)
    log_likelihood = float(part.evidence.weights @ solution.log_totals)
    return Expected(log_likelihood, solution.counts, moments, guessed)


def _moments(model: Compiled, member: int, mixture: Mixtures, part: _Part) -> tuple[Moments, Any]:
    """Each row counts once for each setting of its blanks, by that setting's probability."""
    (_, scope, wanted, _), weights, means, roots = mixture
    discrete, continuous, _ = model.solver.regressions[member]
    rows, settings = np.nonzero(weights * part.telling[:, [member]])
    codes = {parent: part.evidence.codes[rows, parent] for parent in discrete}
    if scope:
        sizes = model.solver.sizes[list(scope)]
        codes.update(zip(scope, np.unravel_index(settings, sizes), strict=True))
    groups = [Categories(codes[parent], model.discrete[parent].states) for parent in discrete]

    family = (*continuous, member)
    values = part.evidence.numbers[rows[:, None], family]
    is_guess, spread = np.isnan(values[:, -1]), np.zeros((*values.shape, roots.shape[-1]))
    for column, variable in enumerate(family):
        if variable in wanted:
            values[:, column] = means[rows, settings, wanted.index(variable)]
            spread[:, column] = roots[rows, settings, wanted.index(variable)]
    names = tuple(model.continuous[variable].name for variable in family)
    each = weights[rows, settings]
    guessed = Counts.of(groups, each * is_guess).values if groups else each @ is_guess
    return Moments.by_group(groups, names, values, each, spread), guessed
