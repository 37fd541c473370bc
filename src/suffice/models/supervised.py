"""The verbs that regression and naive Bayes share. Each returns a new model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from suffice.arrays import Booleans
from suffice.data.batches import Batch
from suffice.data.levels import near_twins
from suffice.data.schema import ColumnType, Schema
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, listed, note
from suffice.fitting.map_merge import map_batches, summarise
from suffice.models.summary import Statistics, Summary
from suffice.models.verdicts import LEVELS_HELD, Judge

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Supervised(ABC, Generic[Statistics]):
    """A model that predicts one column from the others."""

    settings: Any
    summary: Summary[Statistics] | None = None

    most_levels: ClassVar[int]
    reads_text: ClassVar[bool]
    batch_cells: ClassVar[int]

    @abstractmethod
    def statistics_of(self, batch: Batch, schema: Schema) -> Statistics:
        """Of rows that all have a target and a positive weight."""

    @abstractmethod
    def blank_targets(self, target: Table) -> Booleans | None:
        """Which rows lack a target, or None if all have one."""

    def declared_types(self, schema: Schema) -> dict[str, ColumnType]:
        """The types that the settings fix, which are then never inferred."""
        return {}

    def learned(self, source: Source) -> Self:
        """With the rows of `source` added."""
        source = self.planned(source)
        return self.absorbed(summarise(source, self.summariser(source)))

    def planned(self, source: Source) -> Source:
        """The source, with the schema that all its batches are to be read under."""
        if self.summary is not None:
            return self.matched(replace(source, batch_cells=self.batch_cells), self.summary.schema)
        head = source.head()
        if not head.table.names:
            raise DataError(
                f"The table has no column to predict from: found 0 feature(s) (shape="
                f"({len(head.table)}, 0)) while a minimum of 1 is required."
            )
        target = head.target.names[0] if head.target is not None and head.target.named else None
        schema = Schema.of(head.table, target, tuple(source.reading.blank))
        schema = schema.retyped(self.declared_types(schema))
        if schema.columns("category"):
            schema = self._judge(schema).of_rows(schema, source.opening())
        return replace(source, schema=schema, batch_cells=self.batch_cells)

    def labelled(self, source: Source, target: str | None = None) -> Source:
        """The source, with its target found under `target` or else under the name it had."""
        target = target or self.held.schema.target
        if target is None:
            raise DataError("The model does not know its target's name. Give --target COLUMN.")
        textual = (target,) if self.has_textual_target else ()
        return replace(source, target=target, textual=source.textual + textual)

    @property
    def has_textual_target(self) -> bool:
        return False

    def summariser(self, source: Source) -> Callable[[Batch], Summary[Statistics]]:
        """What workers run. It carries the settings but none of what was learned."""
        assert source.schema
        return partial(type(self)(self.settings)._summary_of, source.schema)

    def absorbed(self, new: Summary[Statistics]) -> Self:
        """With a summary of further rows added."""
        if new.skipped:
            note(f"Skipped {_rows(new.skipped)} where the target is blank.")
        summary = new if self.summary is None else self.summary + new
        if not summary.statistics.weight:
            raise DataError(_why_empty(new))
        return replace(self, summary=self._settled(summary, LEVELS_HELD))

    def forgotten(self, source: Source) -> Self:
        source = self.planned(source)
        summary = self.held - summarise(source, self.summariser(source))
        return replace(self, summary=summary) if summary.statistics.weight else self.emptied()

    def emptied(self) -> Self:
        return type(self)(self.settings)

    def decayed(self, factor: float) -> Self:
        if not 0 < factor <= 1:
            raise DataError(f"The decay must be above 0 and at most 1, such as 0.9, not {factor}.")
        # By this weight only the prior is left, and going on would underflow.
        factor = min(1.0, max(factor, 1e-60 / self.held.statistics.weight))
        return replace(self, summary=self.held.scaled(factor))

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            raise DataError("Only models of one kind can be merged.")
        if other.settings != self.settings:
            raise DataError(f"The models' settings differ: {self.settings} and {other.settings}.")
        if self.summary is None or other.summary is None:
            return other if self.summary is None else self
        return replace(self, summary=self._settled(self.summary + other.summary, LEVELS_HELD))

    @property
    def held(self) -> Summary[Statistics]:
        if self.summary is None:
            raise DataError("The model holds no rows. Fit it first.")
        return self.summary

    @cached_property
    def settled(self) -> Summary[Statistics]:
        """The summary that answers come from and that is saved: no identifiers, no whole texts."""
        return self._settled(self.held, 0)

    @cached_property
    def inputs(self) -> Schema:
        """The schema that questions are matched to, which asks for no column that is not used."""
        schema = self.settled.schema
        return schema.retyped(dict.fromkeys(self._idle_columns(), "ignored"))

    def _idle_columns(self) -> tuple[str, ...]:
        return self.settled.schema.columns("blank")

    def matched(self, source: Source, schema: Schema | None = None) -> Source:
        """The source, to be read as the training rows were."""
        schema = schema or self.inputs
        if not source.is_files:
            return replace(source, schema=schema)
        return replace(source.with_blanks(schema.blanks), schema=schema, levels=self.known_levels())

    def known_levels(self) -> dict[str, Sequence[Any]]:
        categories = self.held.schema.columns("category")
        return {name: self.held.statistics.levels(name)[0] for name in categories}

    def mapped(self, source: Source, function: Callable[[Batch], Result]) -> Iterator[Result]:
        """The function of each batch, matched to the model's columns."""
        return map_batches(self.matched(source), function)

    def notes(self) -> list[str]:
        """What a user should know of how the columns were read."""
        schema = self.settled.schema
        notes = []
        if "ignored" in schema.distinct_types:
            declared = self.declared_types(schema)
            if left_out := [name for name in schema.columns("ignored") if name not in declared]:
                notes.append(f"Left out {listed(left_out)}: most rows have a value of their own.")
        for name, levels in self.known_levels().items():
            if name not in schema.columns("text", "ignored") and (twins := near_twins(levels)):
                notes.append(
                    f"In {name!r}, {twins[0]!r} and {twins[1]!r} count as two levels. They differ "
                    "only in letter case, spaces or accents: respell one if they are the same."
                )
        return notes

    def noted(self, since: Self | None = None) -> Self:
        """This model, after raising those of its notes that an earlier one did not have."""
        if self.summary and (notes := self.notes()):
            known = since.notes() if since and since.summary else []
            for message in notes:
                if message not in known:
                    note(message)
        return self

    def to_record(self) -> dict[str, Any]:
        """What is saved or pickled."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        return record | {"summary": self.summary and self.settled}

    __getstate__ = to_record

    def usable(self, batch: Batch) -> tuple[Batch, int]:
        """The rows that have a target and a weight, and how many lacked a target."""
        assert batch.target is not None
        unusable = self.blank_targets(batch.target)
        skipped = 0 if unusable is None else int(unusable.sum())
        if batch.weights is not None and not batch.weights.all():
            unusable = (batch.weights == 0) | (False if unusable is None else unusable)
        return (batch if unusable is None else batch.take(np.flatnonzero(~unusable))), skipped

    def _summary_of(self, schema: Schema, batch: Batch) -> Summary[Statistics]:
        batch, skipped = self.usable(batch)
        schema = schema.widened(batch.table)
        return Summary(schema, self.statistics_of(batch, schema), len(batch.table), skipped)

    def _settled(self, summary: Summary[Statistics], patience: int) -> Summary[Statistics]:
        def levels(name: str) -> tuple[Sequence[str], float]:
            levels, weight = summary.statistics.levels(name)
            return levels, weight / summary.statistics.weight * summary.rows

        if not summary.schema.columns("category"):
            return summary
        return summary.under(
            self._judge(summary.schema).of_levels(summary.schema, levels, patience)
        )

    def _judge(self, schema: Schema) -> Judge:
        return Judge(self.declared_types(schema), self.reads_text, self.most_levels)


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _why_empty(summary: Summary[Any]) -> str:
    if summary.skipped:
        return "There are no rows to learn from: the target is blank (NaN) in all of them."
    return "There are no rows to learn from: the table is empty, or every sample weight is zero."
