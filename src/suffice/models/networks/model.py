"""All that a network holds, as one immutable model."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from suffice.conjugate.ridge import require_forgettable
from suffice.data.batches import Batch
from suffice.data.profiles import Profile
from suffice.data.schema import Schema
from suffice.data.source import Source
from suffice.errors import DataError, counted, listed
from suffice.graph.dag import Dag
from suffice.models.base import Model, Types
from suffice.models.networks.encoding import read_for
from suffice.models.networks.learning import columns
from suffice.models.networks.learning.em import EMResult, run_em
from suffice.models.networks.learning.posteriors import posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import CONTINUOUS, NetworkStatistics, weight_of
from suffice.models.networks.nodes import Node, continuous_parent
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.variables import States
from suffice.models.summary import Summary


@dataclass(frozen=True, eq=False)
class Network(Model[NetworkStatistics]):
    settings: NetworkSettings
    dag: Dag = field(default_factory=Dag)
    given_nodes: tuple[Node, ...] = ()
    """Nodes that were typed in or loaded. They answer until rows have been learned."""
    em: EMResult | None = None
    """Set where the rows needed EM."""

    leaves_out_identifiers = False
    word_for_levels = "states"

    @property
    def has_tables(self) -> bool:
        return bool(self.stored or self.given_nodes)

    @cached_property
    def states(self) -> dict[str, States]:
        declared = self.settings.states
        return self.summary.statistics.states(declared) if self.stored else declared

    @cached_property
    def nodes(self) -> dict[str, Node]:
        if self.stored is None and self.given_nodes:
            return {node.name: node for node in self.given_nodes}
        self._require_usable(self.dag.nodes)
        found = posteriors(
            self.summary.statistics, self.settings, self.em.expected if self.em else None
        )
        return {name: posterior.node() for name, posterior in found.items()}

    @cached_property
    def compiled(self) -> Compiled:
        blanks = self.stored.schema.blanks if self.stored else ()
        return replace(Compiled.of_nodes(self.nodes, self.dag), blanks=blanks)

    def plausible(self, count: int, random: np.random.Generator) -> Iterator[Compiled]:
        """Networks drawn from the posterior.

        After EM, a family is credited only with the weight of the rows that show all of it.
        """
        statistics, expected = self.summary.statistics, self.em.expected if self.em else None
        if expected:
            shown = {name: weight_of(family) for name, family in statistics.families.items()}
            if unseen := [name for name in shown if not shown[name]]:
                raise DataError(
                    f"Credible intervals need rows that show {listed(unseen)} with all parents. "
                    "With hidden variables, fit resampled rows and compare the answers instead."
                )
            expected = expected.with_weights(shown)
        found = posteriors(statistics, self.settings, expected)
        for _ in range(count):
            nodes = {name: posterior.draw(random) for name, posterior in found.items()}
            yield Compiled.of_nodes(nodes, self.dag)

    def fitted(self, source: Source) -> Self:
        """From these rows alone, which must be enough to answer from."""
        model = replace(self.emptied(), given_nodes=()).learned(source, self.given_nodes)
        model._require_usable(self.dag.nodes)
        return replace(model, given_nodes=self.given_nodes) if self.given_nodes else model

    def learned(self, source: Source, start: Sequence[Node] = ()) -> Self:
        """The first rows may need EM, which starts from the nodes `start` if there are any."""
        if self.has_tables:
            self._require_no_em("add rows to")
            return super().learned(source)
        source = self.planned(source)
        model = self.absorbed(self.summaries(source)[0])
        if not (statistics := model.summary.statistics).em_rows:
            return model
        model._require_usable(self.dag.nodes)
        source = replace(source, schema=model.summary.schema)
        return replace(model, em=run_em(source, statistics, self.settings, start))

    def absorbed(self, new: Summary[NetworkStatistics]) -> Self:
        model = super().absorbed(new if self.stored is None else _without_gaps(new, "added"))
        # Whole numbers and blanks may yet turn out otherwise, so those wait for a question.
        schema = model.summary.schema
        model._require_usable(
            set(schema.columns("category", "boolean")) | set(self.settings.states)
        )
        return model

    def without(self, gone: Summary[NetworkStatistics]) -> Self:
        self._require_no_em("forget rows of")
        statistics = self.summary.statistics
        for name in filter(self.dag.parents, statistics.continuous):
            require_forgettable(statistics.families[name].pooled(), self.settings.prior is None)
        model = super().without(_without_gaps(gone, "forgotten"))
        if model.stored and (lost := sorted(model._hidden_codes() - self._hidden_codes())):
            raise DataError(
                f"Without these rows {listed(lost)} would be discrete, and its counts were not "
                "kept. Fit the remaining rows afresh, or first give it the kind 'gaussian'."
            )
        return model

    def decayed(self, factor: float) -> Self:
        self._require_no_em("decay")
        return super().decayed(factor)

    def __add__(self, other: Self) -> Self:
        if isinstance(other, Network):
            if other.dag != self.dag:
                raise DataError("Only networks with the same nodes and edges can be merged.")
            if not (self.has_tables and other.has_tables) and self.settings == other.settings:
                return self if self.has_tables else other
            for one in (self, other) if self.settings == other.settings else ():
                one._require_no_em("merge")
        return super().__add__(other)

    def emptied(self) -> Self:
        return replace(self, stored=None, em=None)

    def planned(self, source: Source) -> Source:
        return super().planned(read_for(source, self.states))

    def first_schema(self, source: Source) -> Schema:
        schema = columns.schema_of(source.head().table, self.dag, self.settings)
        return replace(schema, blanks=tuple(source.reading.blank))

    def open_columns(self, schema: Schema) -> Collection[str]:
        declared = {*self.settings.states, *self.settings.columns}
        return set(schema.columns("code", "boolean", "blank")) - declared

    def stored_types(self, schema: Schema, profile: Profile) -> Types:
        return columns.continuous_for_good(self.dag, schema, profile)

    def used_types(self, schema: Schema, profile: Profile) -> Types:
        return columns.continuous_now(self.dag, schema, profile)

    def statistics_of(self, batch: Batch, schema: Schema) -> NetworkStatistics:
        return NetworkStatistics.of(self.dag, self.settings.states, batch, schema)

    def known_levels(self) -> dict[str, Sequence[Any]]:
        return dict(self.states)

    def _as_declared(self, schema: Schema, names: tuple[str, ...]) -> Schema:
        return columns.as_declared(schema, names, self.settings)

    def _hidden_codes(self) -> set[str]:
        """The columns that are kept as numbers, though the rule would make them discrete."""
        schema, profile = self.require_rows().schema, self.require_rows().profile
        numbers = profile.columns.keys() & schema.columns("number")
        return (
            numbers
            - self.used_types(schema.retyped(dict.fromkeys(numbers, "code")), profile).keys()
        )

    def _require_usable(self, names: Collection[str]) -> None:
        type_of = self.summary.schema.type_of
        for name in filter(names.__contains__, self.dag.nodes):
            if type_of.get(name) == "blank" and name not in self.settings.states:
                raise DataError(
                    f"There are no values of {name!r} to learn from. If it is never observed, give "
                    f"its number of states: hidden={{{name!r}: 2}}."
                )
            for parent in self.dag.parents(name) if type_of.get(name) not in CONTINUOUS else ():
                if type_of.get(parent) in CONTINUOUS:
                    raise continuous_parent(name, parent)

    def require_rows(self) -> Summary[NetworkStatistics]:
        if self.stored is not None:
            return self.stored
        if self.given_nodes:
            raise DataError(
                "This network has tables but not the rows behind them. Use fit to learn new "
                "tables, and save as .suffice to keep what was learned from rows."
            )
        raise DataError("The network has no tables yet. Fit it to data, or give it tables.")

    def _require_no_em(self, verb: str) -> None:
        statistics = self.require_rows().statistics
        if self.em:
            raise DataError(
                f"Cannot {verb} a network that was fitted by EM: its guesses at "
                f"{_gaps(statistics)} depend on all rows together. Fit all the rows at once, or "
                "fit without those rows to get a network that can be updated."
            )


def _without_gaps(rows: Summary[NetworkStatistics], done: str) -> Summary[NetworkStatistics]:
    if rows.statistics.em_rows:
        raise DataError(
            f"These rows cannot be {done}: {_gaps(rows.statistics)} have observed children, so "
            "only EM over all rows together can use them. Fit all the rows at once instead."
        )
    return rows


def _gaps(statistics: NetworkStatistics) -> str:
    return (
        f"the blanks of {listed(statistics.em_variables)} in {counted(statistics.em_rows, 'row')}"
    )
