"""All that a network holds, as one immutable model, and how it reads a table's columns.

Whole numbers are counted by state for as long as they might be discrete, since such counts turn
into moments exactly, and moments never turn back.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from suffice.conjugate.ridge import require_forgettable
from suffice.data.batches import Batch
from suffice.data.profiles import Profile
from suffice.data.roles import MOST_CODES, are_codes, are_whole, declared_types
from suffice.data.schema import Schema
from suffice.data.source import Source
from suffice.errors import DataError, counted, listed, note
from suffice.graph.dag import Dag
from suffice.models.base import Model, Types
from suffice.models.networks.learning.em import EMResult, run_em
from suffice.models.networks.learning.posteriors import posteriors
from suffice.models.networks.learning.settings import NetworkSettings
from suffice.models.networks.learning.statistics import CONTINUOUS, NetworkStatistics, weight_of
from suffice.models.networks.nodes import Node, continuous_parent
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.variables import States, match_columns, read_for
from suffice.models.summary import Summary

_MOST_FORCED_CODES = 100  # Whole numbers are states up to here, if they have a discrete child.
_MOST_UNDECIDED_CELLS, _MOST_DOUBTFUL_CELLS = 1 << 16, 1 << 22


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
        expected = self.em.expected if self.em else None
        found = posteriors(self.summary.statistics, self.settings, expected)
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
        discrete = model.summary.schema.columns("category", "boolean")
        model._require_usable({*discrete, *self.settings.states})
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
        table = source.head().table
        visible = [name for name in self.dag.nodes if name not in self.settings.hidden]
        found = match_columns(visible, table)
        missing = [name for name in visible if name not in found]
        if lacking := [name for name in missing if name not in self.settings.states or not found]:
            raise DataError(
                f"The data has no column {listed(lacking)}; it has {listed(table.names, 20)}. A "
                "variable that is never observed needs its number of states: hidden={name: 2}."
            )
        if missing:
            names = listed(missing)
            note(f"The data has no column {names}, so it is learned as a hidden variable.")
        # In the table's order; an array keeps its other columns, since it is read by position.
        variables = {column: name for name, column in found.items()}
        kept = [column for column in table.names if column in variables or not table.named]
        schema = Schema.of(table.select({variables.get(one, one): one for one in kept}))
        schema = schema.retyped({name: "ignored" for name in schema.names if name not in found})
        schema = self._as_declared(schema, schema.used)
        return replace(schema, named=True, blanks=tuple(source.reading.blank))

    def open_columns(self, schema: Schema) -> Collection[str]:
        declared = {*self.settings.states, *self.settings.columns}
        return set(schema.columns("code", "boolean", "blank")) - declared

    def stored_types(self, schema: Schema, profile: Profile) -> Types:
        """Columns that no further rows can make discrete, or too costly to leave undecided."""
        found, now = self._continuous(schema, profile, True), self.used_types(schema, profile)
        known = profile.columns
        sizes = {name: known[name].distinct for name in schema.columns("code") if name in known}
        for name in self.dag.nodes if sizes else ():
            family = [one for one in (*self.dag.parents(name), name) if one in sizes]
            for one in sorted(family, key=lambda n: (n not in now, -sizes[n])):
                cells = math.prod(sizes[n] for n in family if n not in found)
                # A parent may be discrete only because its child looks so for now.
                doubtful = name in sizes and sizes[one] > MOST_CODES
                costly = one in now and cells > _MOST_UNDECIDED_CELLS
                if costly or (doubtful and cells > _MOST_DOUBTFUL_CELLS):
                    found[one] = "number"
        return found

    def used_types(self, schema: Schema, profile: Profile) -> Types:
        """The columns that are kept as codes, but that the rows so far make continuous."""
        return self._continuous(schema, profile, for_good=False)

    def statistics_of(self, batch: Batch, schema: Schema) -> NetworkStatistics:
        return NetworkStatistics.of(self.dag, self.settings.states, batch, schema)

    def known_levels(self) -> dict[str, Sequence[Any]]:
        return dict(self.states)

    def _as_declared(self, schema: Schema, names: tuple[str, ...]) -> Schema:
        """For columns whose type is new. Numbers of no stated kind start as codes."""
        states, columns = self.settings.states, self.settings.columns
        kinds = {n: "categorical" for n in names if n in states or schema.type_of[n] == "number"}
        types = declared_types(kinds | {n: k for n, k in columns.items() if n in names}, schema)
        textual = (name for name in names if isinstance(states.get(name, [0])[0], str))
        return schema.retyped(types | dict.fromkeys(textual, "category"))

    def _continuous(self, schema: Schema, profile: Profile, for_good: bool) -> Types:
        found: Types = {}
        for name in reversed(self.dag.order):
            if schema.type_of.get(name) == "code" and (column := profile.columns.get(name)):
                others = CONTINUOUS if for_good else (*CONTINUOUS, "blank")
                children = (child for child in self.dag.children(name) if child not in found)
                forced = any(schema.type_of.get(child) not in others for child in children)
                possible = are_whole(column, _MOST_FORCED_CODES if forced else MOST_CODES)
                if not (possible and (forced or for_good or are_codes(column))):
                    found[name] = "number"
        return found

    def _hidden_codes(self) -> set[str]:
        """The columns that are kept as numbers, though the rule would make them discrete."""
        schema, profile = self.require_rows().schema, self.require_rows().profile
        numbers = profile.columns.keys() & schema.columns("number")
        as_codes = schema.retyped(dict.fromkeys(numbers, "code"))
        return numbers - self.used_types(as_codes, profile).keys()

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
    rows = counted(statistics.em_rows, "row")
    return f"the blanks of {listed(statistics.em_variables)} in {rows}"
