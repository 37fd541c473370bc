"""Expectation-maximisation, for rows whose blanks hide something and for hidden variables."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from suffice.compute.kernel import interpreting
from suffice.data.source import Source
from suffice.errors import note
from suffice.graph.dag import Dag
from suffice.models.networks.learning.e_step import expectation
from suffice.models.networks.learning.families import Statistics, weight_of
from suffice.models.networks.learning.posteriors import posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.tally import Tally
from suffice.models.networks.nodes import DiscreteNode, GaussianNode, Node
from suffice.models.networks.queries.compiled import Compiled

_STARTS, _TRIAL_ITERATIONS = 6, 12


@dataclass(frozen=True, eq=False)
class Completion:
    """What EM made of the rows."""

    families: Statistics
    """Expected statistics."""
    objective: tuple[float, ...]
    """At each iteration: the log likelihood, plus pseudo-counts times log probabilities."""


def complete(
    source: Source, dag: Dag, settings: NetworkSettings, tally: Tally, typed: Mapping[str, Node]
) -> Completion:
    """Climb from one start or, where there are hidden variables, from the best of a few."""
    random = np.random.default_rng(settings.random_state)
    unseen = [name for name, family in tally.families.items() if not weight_of(family)]
    count = _STARTS if unseen and not typed else 1
    starts = [_start(dag, settings, tally, unseen, typed, random) for _ in range(count)]
    expect = expectation(source, Compiled.of_nodes(starts[0], dag), tally.gappy_rows)

    def climb(nodes: Mapping[str, Node]) -> Iterator[Completion]:
        objective: tuple[float, ...] = ()
        while True:
            model = Compiled.of_nodes(nodes, dag)
            expected = expect(model)
            objective += (expected.log_likelihood + _log_prior(nodes, settings),)
            families = expected.families(model)
            yield Completion(families, objective)
            gain = abs(objective[-1] - objective[-2]) if len(objective) > 1 else np.inf
            converged = gain <= settings.tolerance * tally.weight
            if converged or len(objective) >= settings.max_iterations:
                return
            found = posteriors(dag, tally, settings, families)
            nodes = {name: posterior.node() for name, posterior in found.items()}

    with interpreting():
        trials = [(_last(islice(run, _TRIAL_ITERATIONS)), run) for run in map(climb, starts)]
        best, run = max(trials, key=lambda trial: trial[0].objective[-1])
        best = _last(chain([best], run))
    if len(best.objective) >= settings.max_iterations:
        note(f"EM stopped at max_iterations, {len(best.objective)}, and may not have converged.")
    return best


def _last(run: Iterable[Completion]) -> Completion:
    return deque(run, maxlen=1).pop()


def _start(
    dag: Dag,
    settings: NetworkSettings,
    tally: Tally,
    unseen: list[str],
    typed: Mapping[str, Node],
    random: np.random.Generator,
) -> dict[str, Node]:
    """Independent variables; but a family that no row shows whole is random, or as typed."""
    states = tally.states(settings)
    margins = replace(tally, families=tally.margins)
    alone = posteriors(Dag(nodes=dag.nodes), margins, replace(settings, prior="k2"))
    nodes: dict[str, Node] = {}
    for name in dag.nodes:
        node = alone[name].node()
        switches = tuple(parent for parent in dag.parents(name) if parent in states)
        shape = tuple(len(states[parent]) for parent in switches)
        if isinstance(node, DiscreteNode):
            table = np.broadcast_to(node.table, (*shape, len(node.states)))
            if isinstance(given := typed.get(name), DiscreteNode) and name in unseen:
                table = 0.01 * table + 0.99 * given.table
            elif name in unseen and switches:
                table = (table + random.dirichlet(np.ones(len(node.states)), shape)) / 2
            nodes[name] = DiscreteNode(name, node.states, switches, table)
        else:
            inputs = tuple(parent for parent in dag.parents(name) if parent not in states)
            means = node.intercepts + node.sds * random.standard_normal(shape) * (name in unseen)
            sds = np.full(shape, node.sds or 1.0)
            slopes = np.zeros((*shape, len(inputs)))
            fresh = GaussianNode(name, switches, inputs, np.asarray(means), slopes, sds)
            nodes[name] = typed.get(name, fresh) if name in unseen else fresh
    return nodes


def _log_prior(nodes: Mapping[str, Node], settings: NetworkSettings) -> float:
    tables = [node.table for node in nodes.values() if isinstance(node, DiscreteNode)]
    weighed = ((settings.pseudo_count(table.shape), table) for table in tables)
    return float(sum(count * np.log(table).sum() for count, table in weighed if count))
