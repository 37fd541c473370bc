"""What models that predict one column from the others share: a target, and inputs left out."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import ClassVar, Self, TypeVar

import numpy as np

from suffice.arrays import Booleans
from suffice.data import roles
from suffice.data.batches import Batch, cut, joined
from suffice.data.profiles import Profile
from suffice.data.schema import ColumnType, Schema
from suffice.data.source import Source
from suffice.data.table import Names, Table
from suffice.errors import DataError, TooLarge, listed
from suffice.fitting.map_merge import map_batches
from suffice.models.base import Model, Types
from suffice.models.summary import Statistics, Summary

Result = TypeVar("Result")

_STRINGS: tuple[ColumnType, ...] = ("category", "text", "withheld")
_SETTLED_ROWS_A_LEVEL = 8


@dataclass(frozen=True, eq=False)
class Supervised(Model[Statistics]):
    most_levels: ClassVar[int]
    reads_text: ClassVar[bool]

    @abstractmethod
    def blank_targets(self, target: Table) -> Booleans | None:
        """Which rows lack a target, or None if all have one."""

    def declared(self, schema: Schema) -> dict[str, str]:
        return roles.declared_kinds(self.settings.columns, schema.names)

    def first_schema(self, source: Source) -> Schema:
        head = source.head()
        if not head.table.names:
            raise DataError(
                f"The table has no column to predict from: found 0 feature(s) (shape="
                f"({len(head.table)}, 0)) while a minimum of 1 is required."
            )
        target = head.target.names[0] if head.target is not None and head.target.named else None
        if isinstance(self.settings.columns, Mapping) and target in self.settings.columns:
            raise DataError(f"{target!r} is the target, so it cannot be given a kind.")
        return self._as_declared(Schema.of(head.table, target, tuple(source.reading.blank)))

    def open_columns(self, schema: Schema) -> Collection[str]:
        if isinstance(self.settings.columns, str):
            return ()
        named = roles.named_like_identifiers(schema.columns("number")) if schema.named else ()
        found = {*schema.columns("blank", *_STRINGS), *named}.difference(self.declared(schema))
        return sorted(found, key=schema.names.index)

    def stored_types(self, schema: Schema, profile: Profile) -> Types:
        """Numbers are always kept. Of strings, only what their role needs."""
        types: Types = {}
        for name in profile.columns.keys() & schema.columns(*_STRINGS):
            role = roles.role_of(profile, name, "category", self.reads_text)
            usable = role == "category" or (role == "text" and self.reads_text)
            types[name] = "withheld" if not usable else "text" if role == "text" else "category"
        return {name: new for name, new in types.items() if new != schema.type_of[name]}

    def used_types(self, schema: Schema, profile: Profile) -> Types:
        return dict.fromkeys(self._left_out, "ignored")

    def absorbed(self, new: Summary[Statistics]) -> Self:
        if new.backlog:
            new = replace(new, backlog=new.backlog.copied() if _may_change(new) else None)
        return super().absorbed(new)

    def usable(self, batch: Batch) -> tuple[Batch, int]:
        assert batch.target is not None
        if (blank := self.blank_targets(batch.target)) is None:
            return batch.weighted(), 0
        return batch.take(np.flatnonzero(~blank)).weighted(), int(blank.sum())

    def labelled(self, source: Source, target: str | None = None) -> Source:
        """The source, with its target found under `target` or else under the name it had."""
        target = target or self.summary.schema.target
        if target is None:
            raise DataError("The model does not know its target's name. Give --target COLUMN.")
        textual = (target,) if self.has_textual_target else ()
        return replace(source, target=target, textual=source.textual + textual)

    @property
    def has_textual_target(self) -> bool:
        return False

    @cached_property
    def inputs(self) -> Schema:
        """The schema that questions are matched to, which asks for no column that is not used."""
        schema = self.summary.schema
        return schema.retyped(dict.fromkeys(schema.columns("blank"), "ignored"))

    def asked(self, source: Source) -> Source:
        """The source of rows to predict."""
        return self.matched(source, self.inputs)

    def mapped(self, source: Source, function: Callable[[Batch], Result]) -> Iterator[Result]:
        """The function of each batch, matched to the model's columns."""
        return map_batches(self.asked(source), function)

    def notes(self) -> list[str]:
        notes = roles.left_out_notes(self._left_out) if self._left_out else []
        if late := sorted(self.summary.late_columns):
            notes.append(
                f"Some rows were learned without {listed(late)}, which then looked like "
                "identifiers. To use it in all rows, fit afresh."
            )
        return notes + super().notes()

    def require_few_levels(self, name: str, count: int) -> None:
        if count > self.most_levels:
            raise TooLarge(
                f"Column {name!r} has {count:,} levels or more, past the limit of "
                f"{self.most_levels:,}. Give it the kind 'ignore', or group its levels."
            )

    @cached_property
    def _left_out(self) -> dict[str, roles.Role]:
        schema, profile = self.require_rows().schema, self.require_rows().profile
        found: dict[str, roles.Role] = dict.fromkeys(schema.columns("withheld"), "identifier")
        for name in profile.columns:
            if (held := schema.type_of[name]) in ("number", "withheld"):
                role = roles.role_of(profile, name, held)
                found[name] = "lost" if role == "category" else role
        return {name: role for name, role in found.items() if role not in ("number", "code")}

    def _as_declared(self, schema: Schema, names: Names = ()) -> Schema:
        if (kind := self.settings.columns) is None:
            return schema
        numeric = isinstance(kind, str) and kind not in ("categorical", "group", "text", "ignore")
        if numeric and schema.distinct_types == {"number"}:
            return schema  # Spares a look at each of what may be a million columns.
        return schema.retyped(roles.declared_types(self.declared(schema), schema))

    def _sum_under(
        self, schema: Schema, summaries: list[Summary[Statistics]]
    ) -> Summary[Statistics]:
        # Without the rows, words cannot be put back together into levels.
        for summary in summaries:
            if summary.backlog is None and summary.schema is not schema:
                split = set(summary.schema.columns("text")).intersection(schema.columns("category"))
                schema = schema.retyped(dict.fromkeys(split, "text"))
        for name in set(schema.columns("category", "text")).intersection(
            *(() if self._has_rows(one) else one.schema.columns("withheld") for one in summaries)
        ):
            schema = schema.retyped({name: "withheld"})  # No row of it is left to learn from.
        total = reduce(add, (self._remade(summary, schema) for summary in summaries))
        for name in schema.columns("category", "code"):
            self.require_few_levels(name, len(total.statistics.levels(name)))
        return total if not total.backlog or _may_change(total) else replace(total, backlog=None)

    def _has_rows(self, summary: Summary[Statistics]) -> bool:
        return summary.backlog is not None

    def _remade(self, summary: Summary[Statistics], schema: Schema) -> Summary[Statistics]:
        """From its backlog, if the schema wants more of a column than its statistics kept."""
        reduced = summary.schema.columns("withheld", "text") if summary.backlog else ()
        wanted = [n for n in reduced if schema.type_of[n] in ("category", "text")]
        wanted = [n for n in wanted if schema.type_of[n] != summary.schema.type_of[n]]
        if not (wanted and summary.backlog):
            return summary.under(schema)

        def statistics(batches: tuple[Batch, ...]) -> Statistics:
            pieces = cut(joined(batches, schema.used), self.batch_cells)
            return reduce(add, (self.statistics_of(piece, schema) for piece in pieces))

        learned, forgotten, _ = summary.backlog
        remade = statistics(learned) - statistics(forgotten) if forgotten else statistics(learned)
        return replace(summary, schema=schema, statistics=remade)


def _may_change(summary: Summary[Statistics]) -> bool:
    """Whether more rows, or fewer, could well change the role of a column of strings."""
    columns, type_of = summary.profile.columns, summary.schema.type_of
    return (bool(columns) and summary.rows < _SETTLED_ROWS_A_LEVEL) or any(
        summary.profile.distinct_rows(name) < _SETTLED_ROWS_A_LEVEL * column.distinct
        for name, column in columns.items()
        if type_of[name] in _STRINGS and not (type_of[name] == "text" and column.wording.is_prose)
    )
