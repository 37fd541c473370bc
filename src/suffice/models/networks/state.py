"""All that a network holds, as one immutable value, and the verbs that give a new one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from suffice.data.levels import near_twins
from suffice.data.source import Source
from suffice.errors import DataError, listed, note
from suffice.fitting.map_merge import summarise
from suffice.graph.dag import Dag
from suffice.graph.equivalence import Edge
from suffice.models.networks.encoding import read_for
from suffice.models.networks.learning.em import Completion, complete
from suffice.models.networks.learning.families import weight_of
from suffice.models.networks.learning.layout import Layout, layout_of
from suffice.models.networks.learning.posteriors import posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.tally import Tally, check_statistics, tally_of
from suffice.models.networks.nodes import Node, checked_node, states_of
from suffice.models.networks.queries.compiled import Compiled


@dataclass(frozen=True, eq=False)
class NetworkState:
    names: tuple[str, ...]
    edges: tuple[Edge, ...]
    undirected: tuple[Edge, ...]
    settings: NetworkSettings
    typed: tuple[Node, ...] = ()
    """Nodes that were typed in or loaded. They answer until rows have been learned."""
    tally: Tally | None = None
    completion: Completion | None = None
    """Set where the rows needed EM."""

    @cached_property
    def dag(self) -> Dag:
        return Dag(self.edges, self.names, undirected=self.undirected)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        if self.tally is None and self.typed:
            return {node.name: node for node in self.typed}
        expected = self.completion.families if self.completion else None
        found = posteriors(self.dag, self._held(), self.settings, expected)
        return {name: posterior.node() for name, posterior in found.items()}

    @cached_property
    def compiled(self) -> Compiled:
        blanks = self.tally.layout.schema.blanks if self.tally else ()
        return replace(Compiled.of_nodes(self.nodes, self.dag), blanks=blanks)

    def plausible(self, count: int, random: np.random.Generator) -> Iterator[Compiled]:
        """Networks drawn from the posterior.

        After EM, a family is credited only with the weight of the rows that show all of it.
        """
        tally = self._held()
        families = tally.families
        if self.completion:
            if unseen := [name for name, family in families.items() if not weight_of(family)]:
                raise DataError(
                    f"Credible intervals need rows that show {listed(unseen)} with all parents. "
                    "With hidden variables, fit resampled rows and compare the answers instead."
                )
            families = {
                name: expected.scaled(weight_of(families[name]) / weight_of(expected))
                for name, expected in self.completion.families.items()
            }
        found = posteriors(self.dag, tally, self.settings, families)
        for _ in range(count):
            nodes = {name: posterior.draw(random) for name, posterior in found.items()}
            yield Compiled.of_nodes(nodes, self.dag)

    def fitted(self, source: Source) -> NetworkState:
        source = read_for(source, self.settings.states)
        layout = layout_of(source, self.dag, self.settings)
        source = replace(source, schema=layout.schema)
        tally = self._tally(source, layout)
        if not tally.weight:
            raise DataError(
                "There are no rows to learn from: the table is empty, or every weight is zero."
            )
        completion = None
        if tally.gappy_rows:
            typed = {node.name: node for node in self.typed}
            completion = complete(source, self.dag, self.settings, tally, typed)
        return self._holding(tally, completion)

    def learned(self, source: Source) -> NetworkState:
        if self.tally is None and not self.typed:
            return self.fitted(source)
        return self._holding(self._exact("add rows to") + self._further(source, "added"))

    def forgotten(self, source: Source) -> NetworkState:
        tally = self._exact("forget rows of") - self._further(source, "forgotten")
        return replace(self, tally=tally if tally.weight else None)

    def decayed(self, factor: float) -> NetworkState:
        if not (isinstance(factor, Real) and 0 < factor <= 1):
            raise DataError(f"The decay must be above 0 and at most 1, such as 0.9, not {factor}.")
        return replace(self, tally=self._exact("decay").scaled(factor))

    def __add__(self, other: NetworkState) -> NetworkState:
        if other.dag != self.dag:
            raise DataError("Only networks with the same nodes and edges can be merged.")
        if other.settings != self.settings:
            raise DataError(f"The networks' settings differ: {self.settings} and {other.settings}.")
        for empty, rest in ((self, other), (other, self)):
            if empty.tally is None and not empty.typed:
                return rest
        theirs = other._exact("merge").reordered(other.dag, self.dag)
        return self._holding(self._exact("merge") + theirs)

    def checked(self) -> NetworkState:
        """For a state from a file, which may hold anything: kernels trust the shapes of arrays."""
        states = states_of(self.typed)
        typed = tuple(checked_node(node, states) for node in self.typed)
        families = {node.name: set(node.parents) for node in typed}
        if typed and families != {name: set(self.dag.parents(name)) for name in self.names}:
            raise DataError("its tables do not fit its graph")
        if self.tally:
            check_statistics(self.dag, self.tally.layout, self.tally.families)
            check_statistics(Dag(nodes=self.names), self.tally.layout, self.tally.margins)
            if self.completion:
                check_statistics(self.dag, self.tally.layout, self.completion.families)
        return replace(self, typed=typed)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _holding(self, tally: Tally, completion: Completion | None = None) -> NetworkState:
        for name, states in tally.states(self.settings).items():
            if name not in self.settings.states and (twins := near_twins(states)):
                note(
                    f"In {name!r}, {twins[0]!r} and {twins[1]!r} count as two states. They differ "
                    "only in letter case, spaces or accents: respell one if they are the same."
                )
        return replace(self, tally=tally, completion=completion)

    def _held(self) -> Tally:
        if self.tally is not None:
            return self.tally
        if self.typed:
            raise DataError(
                "This network has tables but not the rows behind them. Use fit to learn new "
                "tables, and save as .suffice to keep what was learned from rows."
            )
        raise DataError("The network has no tables yet. Fit it to data, or give it tables.")

    def _exact(self, verb: str) -> Tally:
        tally = self._held()
        if self.completion:
            raise DataError(
                f"Cannot {verb} a network that was fitted by EM: its guesses at "
                f"{_gaps(tally)} depend on all rows together. Fit all the rows at once, or fit "
                "without those rows to get a network that can be updated."
            )
        return tally

    def _further(self, source: Source, done: str) -> Tally:
        tally = self._held()
        source = source.with_blanks(tally.layout.schema.blanks)
        source = replace(read_for(source, tally.states(self.settings)), schema=tally.layout.schema)
        further = self._tally(source, tally.layout)
        if further.gappy_rows:
            raise DataError(
                f"These rows cannot be {done}: {_gaps(further)} have observed children, so only EM "
                "over all rows together can use them. Fit all the rows at once instead."
            )
        return further

    def _tally(self, source: Source, layout: Layout) -> Tally:
        return summarise(source, partial(tally_of, self.dag, self.settings, layout))


def _gaps(tally: Tally) -> str:
    rows = f"{tally.gappy_rows:,} row{'s' * (tally.gappy_rows != 1)}"
    return f"the blanks of {listed(tally.gappy_variables)} in {rows}"
