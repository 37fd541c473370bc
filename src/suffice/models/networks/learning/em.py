"""Expectation-maximisation (Dempster, Laird and Rubin, 1977), for blanks and hidden variables."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from suffice.compute.kernel import interpreting
from suffice.data.source import Source
from suffice.errors import note
from suffice.graph.dag import Dag
from suffice.models.networks.learning.e_step import expectation
from suffice.models.networks.learning.posteriors import ExpectedFamilies, posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import NetworkStatistics, weight_of
from suffice.models.networks.nodes import DiscreteNode, GaussianNode, Node
from suffice.models.networks.queries.compiled import Compiled

_STARTS, _TRIAL_ITERATIONS = 6, 12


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
    dag, typed = observed.dag, {node.name: node for node in start}
    random = np.random.default_rng(settings.random_state)
    unseen = [name for name, family in observed.families.items() if not weight_of(family)]
    count = _STARTS if unseen and not typed else 1
    starts = [_start(dag, settings, observed, unseen, typed, random) for _ in range(count)]
    expect = expectation(source, Compiled.of_nodes(starts[0], dag), observed.em_rows)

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


def _start(
    dag: Dag,
    settings: NetworkSettings,
    observed: NetworkStatistics,
    unseen: list[str],
    typed: Mapping[str, Node],
    random: np.random.Generator,
) -> dict[str, Node]:
    """Independent variables; but a family that no row shows whole is random, or as typed."""
    states = observed.states(settings.states)
    margins = replace(observed, dag=Dag(nodes=dag.nodes), families=observed.margins)
    alone = posteriors(margins, replace(settings, prior="k2"))
    nodes: dict[str, Node] = {}
    for name in dag.nodes:
        node = alone[name].node()
        discrete_parents = tuple(parent for parent in dag.parents(name) if parent in states)
        shape = tuple(len(states[parent]) for parent in discrete_parents)
        if isinstance(node, DiscreteNode):
            table = np.broadcast_to(node.table, (*shape, len(node.states)))
            if isinstance(given := typed.get(name), DiscreteNode) and name in unseen:
                table = 0.01 * table + 0.99 * given.table
            elif name in unseen and discrete_parents:
                table = (table + random.dirichlet(np.ones(len(node.states)), shape)) / 2
            nodes[name] = DiscreteNode(name, node.states, discrete_parents, table)
        else:
            inputs = tuple(parent for parent in dag.parents(name) if parent not in states)
            means = node.intercepts + node.sds * random.standard_normal(shape) * (name in unseen)
            sds = np.full(shape, node.sds or 1.0)
            slopes = np.zeros((*shape, len(inputs)))
            fresh = GaussianNode(name, discrete_parents, inputs, np.asarray(means), slopes, sds)
            nodes[name] = typed.get(name, fresh) if name in unseen else fresh
    return nodes


def _log_prior(nodes: Mapping[str, Node], settings: NetworkSettings) -> float:
    tables = [node.table for node in nodes.values() if isinstance(node, DiscreteNode)]
    weighed = ((settings.pseudo_count(table.shape), table) for table in tables)
    return float(sum(count * np.log(table).sum() for count, table in weighed if count))
