"""The verbs of every model: learn, merge, forget and decay. Each returns a new model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce
from numbers import Real
from operator import add
from typing import Any, ClassVar, Generic, Self

from suffice.data.batches import Batch
from suffice.data.levels import near_twins
from suffice.data.profiles import ColumnProfile, Profile
from suffice.data.schema import ColumnType, Schema
from suffice.data.source import Source
from suffice.data.table import Names
from suffice.errors import DataError, counted, listed, note
from suffice.fitting.map_merge import summarise
from suffice.models.summary import Backlog, Statistics, Summary
from suffice.statistics.labels import Keyed

Types = dict[str, ColumnType]
Chosen = Callable[[Batch], Batch]
Split = Callable[[Batch], Sequence[Batch]]

_LEAST_WEIGHT = 1e-60  # By this weight only the prior is left, and going on would underflow.


@dataclass(frozen=True, eq=False)
class Model(ABC, Generic[Statistics]):
    """Settings and a summary of rows. A subclass says how rows become statistics."""

    settings: Any
    stored: Summary[Statistics] | None = None
    """In the most detail that later rows could call for. Answers come from `summary`."""

    batch_cells: ClassVar[int] = 1 << 20
    leaves_out_identifiers: ClassVar[bool] = True
    word_for_levels: ClassVar[str] = "levels"

    @abstractmethod
    def first_schema(self, source: Source) -> Schema: ...

    @abstractmethod
    def open_columns(self, schema: Schema) -> Collection[str]:
        """Those whose role the rows decide, and which therefore get a profile."""

    @abstractmethod
    def stored_types(self, schema: Schema, profile: Profile) -> Types:
        """The types under which statistics are kept, where they differ from the schema's."""

    @abstractmethod
    def used_types(self, schema: Schema, profile: Profile) -> Types:
        """The types under which they are read, where those differ again."""

    @abstractmethod
    def statistics_of(self, batch: Batch, schema: Schema) -> Statistics:
        """Of rows that are all usable."""

    @abstractmethod
    def _as_declared(self, schema: Schema, names: Names) -> Schema:
        """With the types that the settings give these columns, whose own types are new."""

    def learned(self, source: Source) -> Self:
        """With the rows of `source` added."""
        source = self.planned(source)
        return self.absorbed(self.completed(self.summaries(source)[0], source))

    def completed(
        self, new: Summary[Statistics], source: Source, chosen: Chosen | None = None
    ) -> Summary[Statistics]:
        """For a model that may need a second pass over the rows behind `new`: those `chosen`."""
        return new

    def absorbed(self, new: Summary[Statistics]) -> Self:
        """With a summary of further rows added."""
        if new.skipped:
            note(f"Skipped {counted(new.skipped, 'row')} where the target is blank.")
        stored = self._merged([new] if self.stored is None else [self.stored, new])
        if stored.statistics.weight < _LEAST_WEIGHT / 2:
            raise DataError(f"There are no rows to learn from: {_why_empty(new)}.")
        return replace(self, stored=stored)

    def forgotten(self, source: Source) -> Self:
        self.require_rows()
        return self.without(self.summaries(self.planned(source), fixed=True)[0])

    def without(self, gone: Summary[Statistics]) -> Self:
        """With a summary of some of its rows taken out."""
        stored = self.require_forgettable()
        left = stored - gone
        if not left.statistics.weight:
            return self.emptied()
        return replace(self, stored=self._merged([left]))

    def decayed(self, factor: float) -> Self:
        if not (isinstance(factor, Real) and 0 < factor <= 1):
            raise DataError(f"The decay must be above 0 and at most 1, such as 0.9, not {factor}.")
        stored = self.require_rows()
        factor = min(1.0, max(factor, _LEAST_WEIGHT / stored.statistics.weight))
        return replace(self, stored=stored.scaled(factor))

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            raise DataError("Only models of one kind can be merged.")
        if other.settings != self.settings:
            ours, theirs = vars(self.settings), vars(other.settings)
            key = next(key for key in ours if ours[key] != theirs[key])
            raise DataError(
                f"The models' settings differ: {key} is {ours[key]!r} and {theirs[key]!r}."
            )
        if self.stored is None or other.stored is None:
            return other if self.stored is None else self
        return replace(self, stored=self._merged([self.stored, other.stored]))

    def emptied(self) -> Self:
        """Before any rows."""
        return type(self)(self.settings)

    @cached_property
    def summary(self) -> Summary[Statistics]:
        """The statistics, with each column in the role that all rows so far give it."""
        stored = self.require_rows()
        return stored.under(stored.schema.retyped(self.used_types(stored.schema, stored.profile)))

    def planned(self, source: Source) -> Source:
        """The source, with the schema that its batches are matched to."""
        if self.stored is not None:
            return self.matched(source, self.stored.schema, self.batch_cells)
        return source.under(self.first_schema(source), self.batch_cells)

    def matched(self, source: Source, schema: Schema, batch_cells: int | None = None) -> Source:
        """The source, to be read as the training rows were."""
        if source.is_files:
            source = replace(source.with_blanks(schema.blanks), levels=self.known_levels())
        return source.under(schema, batch_cells)

    def summaries(
        self, source: Source, split: Split | None = None, fixed: bool = False
    ) -> list[Summary[Statistics]]:
        """Of a planned source: one summary, or one for each part that `split` makes of a batch.

        Unless the schema is `fixed`, each batch gives its columns the roles that it suggests. If
        all rows together then want more of a column than was kept, they are read again.
        """
        assert source.schema
        schema, past = source.schema, self.stored and self.stored.profile
        past = past or Profile(dict.fromkeys(self.open_columns(schema), ColumnProfile()))
        # Workers get the settings and the profile, but none of what was learned.
        work = partial(self.emptied()._summaries_of, schema, past, fixed, split)
        parts: list[Summary[Statistics]] = list(summarise(source, work).values())
        if fixed or not past.columns:
            return parts
        kept = reduce(add, (part.schema for part in parts))
        if not (reduced := kept.columns("withheld", "text")):
            return parts
        types = self.stored_types(kept, reduce(add, (part.profile for part in parts), past))
        if all(types.get(name, "withheld") == "withheld" for name in reduced):
            return parts
        return self.summaries(source.under(kept.retyped(types)), split, fixed=True)

    def usable(self, batch: Batch) -> tuple[Batch, int]:
        """The rows to learn from, and how many others to tell the user of."""
        return batch.weighted(), 0

    def known_levels(self) -> dict[str, Sequence[Any]]:
        categories = self.summary.schema.columns("category")
        return {name: self.summary.statistics.levels(name) for name in categories}

    def notes(self) -> list[str]:
        """What a user should know of how the columns were read."""
        return [
            f"In {name!r}, {twins[0]!r} and {twins[1]!r} count as two {self.word_for_levels}. They "
            "differ only in letter case, spaces or accents: respell one if they are the same."
            for name, levels in self.known_levels().items()
            if name not in getattr(self.settings, "states", ()) and (twins := near_twins(levels))
        ]

    def noted(self, since: Self | None = None) -> Self:
        """This model, after raising those of its notes that an earlier one did not have."""
        if self.stored and (notes := self.notes()):
            known = since.notes() if since and since.stored else []
            for message in notes:
                if message not in known:
                    note(message)
        return self

    def shareable(self) -> Summary[Statistics]:
        """What is saved or pickled: no rows, and no identifiers."""
        return self.require_rows().shareable()

    def require_forgettable(self) -> Summary[Statistics]:
        if late := (stored := self.require_rows()).late_columns:
            raise DataError(
                f"No rows can be forgotten: {listed(sorted(late))} was left out of some, and the "
                "model cannot tell which. Fit the remaining rows afresh instead."
            )
        return stored

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"stored": self.stored and self.shareable()}

    def require_rows(self) -> Summary[Statistics]:
        if self.stored is None:
            raise DataError("The model holds no rows. Fit it first.")
        return self.stored

    def _summaries_of(
        self, schema: Schema, past: Profile, fixed: bool, split: Split | None, batch: Batch
    ) -> Keyed:
        usable = [self.usable(part) for part in (split(batch) if split else [batch])]
        if (widened := schema.widened((batch if split else usable[0][0]).table)) is not schema:
            new = tuple(n for n in schema.names if widened.type_of[n] != schema.type_of[n])
            schema = self._as_declared(widened, new)
        profiles = [past] * len(usable)
        if past.columns:
            profiles = [Profile.of(b, past.columns, self.leaves_out_identifiers) for b, _ in usable]
            if not fixed:
                schema = schema.retyped(self.stored_types(schema, reduce(add, profiles, past)))
        summaries = Keyed()
        for at, ((part, skipped), profile) in enumerate(zip(usable, profiles, strict=True)):
            statistics = self.statistics_of(part, schema)
            may_be_remade = past.columns and self.leaves_out_identifiers and not split
            backlog = Backlog.of(part) if may_be_remade else None
            summaries[at] = Summary(
                schema, statistics, len(part.table), skipped, profile, backlog=backlog
            )
        return summaries

    def _merged(self, summaries: list[Summary[Statistics]]) -> Summary[Statistics]:
        """Their sum, under the types that all their rows together call for."""
        schema = reduce(add, [summary.schema for summary in summaries])
        if any(summary.profile.columns for summary in summaries):
            profile = reduce(add, (summary.profile for summary in summaries))
            schema = schema.retyped(self.stored_types(schema, profile))
        return self._sum_under(schema, summaries)

    def _sum_under(
        self, schema: Schema, summaries: list[Summary[Statistics]]
    ) -> Summary[Statistics]:
        return reduce(add, (one.under(schema) for one in summaries))


def _why_empty(summary: Summary[Any]) -> str:
    if summary.statistics.weight:
        return f"the weights sum to under {_LEAST_WEIGHT:g}. A weight counts rows, so scale them up"
    if summary.skipped:
        return "the target is blank (NaN) in all of them"
    return "the table is empty, or every sample weight is zero"
