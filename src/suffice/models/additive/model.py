"""The additive regression model."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from suffice.arrays import Floats
from suffice.compute.threads import one_blas_thread
from suffice.data.batches import Batch
from suffice.data.schema import Schema
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import TooLarge, listed, note
from suffice.fitting.map_merge import summarise
from suffice.models.additive import combining, terms
from suffice.models.additive.combining import Fresh
from suffice.models.additive.inputs import Examples
from suffice.models.additive.pilot import MOST_LEVELS, SAMPLE_ROWS, Pilot, fit_pilot
from suffice.models.additive.posterior import AdditivePosterior, Reduced
from suffice.models.additive.settings import MOST_COLUMNS, AdditiveSettings
from suffice.models.additive.statistics import AdditiveStatistics, Pending
from suffice.models.base import Chosen
from suffice.models.quantities import QuantityModel
from suffice.models.summary import Summary
from suffice.statistics.labels import remainder
from suffice.statistics.moments import Moments

_NEGLIGIBLE_SHARE = 1e-12  # Of the weight: such rows have decayed away.
_HEAVY = 20  # Rows of this mean weight would swamp new ones of weight 1.
_MOST_PARTS = 16  # Bases that wait to be combined, which is best done all at once.


@dataclass(frozen=True, eq=False)
class Additive(QuantityModel[AdditiveStatistics]):
    settings: AdditiveSettings = field(default_factory=AdditiveSettings)

    most_levels = 1_000_000
    title = "Additive regression"

    @cached_property
    def posterior(self) -> AdditivePosterior:
        schema, held = self.summary.schema, self.summary.statistics
        fresh = _fresh(held.pending, schema) if held.pending else None
        with _one_blas_thread():
            choose = partial(self._pilot, self.summary)
            reduced = combining.combined(held.reduced, fresh, schema, choose)
            posterior = AdditivePosterior(reduced, self.inputs)
            posterior.tables  # noqa: B018 (solved here, where BLAS is held to one thread)
        return posterior

    def explanation(self, table: Table) -> dict[str, Floats]:
        return terms.explanation(self.posterior, table)

    @property
    def target_moments(self) -> Moments:
        return self.summary.statistics.target

    def first_schema(self, source: Source) -> Schema:
        schema = super().first_schema(source)
        if len(schema.used) > MOST_COLUMNS:
            raise TooLarge(
                f"The table has {len(schema.used):,} columns, past the limit of {MOST_COLUMNS} for "
                "an additive model. Use BayesianLinearRegression, or --model regression."
            )
        self.settings.pairs(schema.names)
        return schema

    def statistics_of(self, batch: Batch, schema: Schema) -> AdditiveStatistics:
        return AdditiveStatistics.of(batch, schema)

    def completed(
        self, new: Summary[AdditiveStatistics], source: Source, chosen: Chosen | None = None
    ) -> Summary[AdditiveStatistics]:
        """Of more rows than a sample holds, a second pass adds up the cross-products."""
        pending = new.statistics.pending
        if pending is None or pending.is_whole:
            return new
        everything = replace(self, stored=super()._merged([*filter(None, [self.stored]), new]))
        schema, past = everything.summary.schema, self.stored and self.posterior.reduced
        fresh = _fresh(pending, schema)
        with _one_blas_thread():
            choose = partial(self._pilot, everything.summary)
            pilot, chosen_from, *_ = combining.choose_pilot(
                [past] if past else [], fresh, schema, choose
            )
        moments = self._cross_products(pilot, source, schema, chosen)
        part = Reduced(
            pilot, moments, fresh.weight, fresh.rows, fresh.extent, chosen_from, 0, fresh.sample
        )
        return replace(
            new, statistics=replace(new.statistics, pending=None, reduced=(part,)), backlog=None
        )

    def forgotten(self, source: Source) -> Self:
        stored, source = self.require_forgettable(), self.planned(source)
        [gone] = self.summaries(source, fixed=True)
        held, taken = stored.statistics, gone.statistics.pending
        if taken is None:
            return self
        if not remainder(held.target.weight, gone.statistics.target.weight):
            return self.emptied()
        left = AdditiveStatistics(held.target - gone.statistics.target)
        if held.pending and taken.is_whole and not held.reduced:
            left = replace(left, pending=held.pending.without(taken, self.summary.schema))
        else:
            whole = self.posterior.reduced
            moments = self._cross_products(whole.pilot, source, self.summary.schema)
            left = replace(left, reduced=(combining.without(whole, moments, taken.weight),))
        rows, skipped = max(0, stored.rows - gone.rows), max(0, stored.skipped - gone.skipped)
        rest = replace(
            stored,
            statistics=left,
            rows=rows,
            skipped=skipped,
            profile=stored.profile - gone.profile,
        )
        return replace(self, stored=self._merged([rest]))

    def notes(self) -> list[str]:
        schema, notes = self.summary.schema, super().notes()
        sizes = {
            n: len(self.summary.statistics.levels(n)) for n in schema.columns("category", "code")
        }
        if sum(sizes.values()) > MOST_LEVELS:
            notes.append(
                f"Only the commonest {MOST_LEVELS:,} levels get effects of their own, so the "
                f"rarest of {listed([max(sizes, key=sizes.__getitem__)])} share one."
            )
        if (pending := self.summary.statistics.pending) and (wild := pending.dominant_target()):
            notes.append(
                f"One value of {schema.target or 'y'!r}, {wild:.6g}, is so far from all others "
                "that it dominates the fit. Check that it is not a slip."
            )
        return notes

    def absorbed(self, new: Summary[AdditiveStatistics]) -> Self:
        if self.stored and self.stored.rows and new.rows:
            old, fresh = (one.statistics.weight / one.rows for one in (self.stored, new))
            if fresh == 1 and old > _HEAVY:
                note(
                    f"The model's rows weigh {old:,.0f} on average and the new ones 1, so these "
                    "hardly count. Give them weights too."
                )
        return super().absorbed(new)

    def shareable(self) -> Summary[AdditiveStatistics]:
        reduced = (replace(self.posterior.reduced, sample=None),)
        summary = super().shareable()
        statistics = AdditiveStatistics(self.target_moments, None, reduced)
        return replace(summary, statistics=statistics, profile=summary.profile.without_singletons())

    def _merged(self, summaries: list[Summary[AdditiveStatistics]]) -> Summary[AdditiveStatistics]:
        """Rows stay as they are while a sample can hold them all, and are otherwise reduced."""
        least = _NEGLIGIBLE_SHARE * max(one.statistics.weight for one in summaries)
        summaries = [one for one in summaries if not 0 < one.statistics.weight < least]
        pending = [one.statistics.pending for one in summaries]
        if len(pending) > 1 and sum(one.reservoir.total for one in pending if one) > SAMPLE_ROWS:
            return self._merged([self._reduced(summaries)])
        total = super()._merged(summaries)
        return self._reduced([total]) if len(total.statistics.reduced) > _MOST_PARTS else total

    def _reduced(self, summaries: list[Summary[AdditiveStatistics]]) -> Summary[AdditiveStatistics]:
        """Their sum on one basis, with no rows pending."""
        total = super()._merged(summaries)
        schema = (summary := replace(self, stored=total).summary).schema
        pending = [one for part in summaries if (one := part.statistics.pending)]
        fresh = None
        if sum_ := total.statistics.pending:
            rows = Examples.joined([Examples.of(one.batch, schema) for one in pending])
            fresh = Fresh.of(rows, sum_.weight, sum_.undecayed, sum_.extent)
        with _one_blas_thread():
            whole = combining.combined(
                total.statistics.reduced, fresh, schema, partial(self._pilot, summary)
            )
        return replace(
            total, statistics=AdditiveStatistics(total.statistics.target, None, (whole,))
        )

    def _remade(
        self, summary: Summary[AdditiveStatistics], schema: Schema
    ) -> Summary[AdditiveStatistics]:
        """Pending rows have kept every column."""
        summary = replace(summary, backlog=None)
        return (
            summary.under(schema) if summary.statistics.reduced else replace(summary, schema=schema)
        )

    def _has_rows(self, summary: Summary[AdditiveStatistics]) -> bool:
        return not summary.statistics.reduced

    def _pilot(self, summary: Summary[Any], sample: Examples, rows: float, positive: bool) -> Pilot:
        kinds, pairs = self.declared(summary.schema), self.settings.pairs(summary.schema.names)
        return fit_pilot(sample, rows, positive, summary.profile, kinds, pairs)

    def _cross_products(
        self, pilot: Pilot, source: Source, schema: Schema, chosen: Chosen | None = None
    ) -> Floats:
        work = partial(self.emptied()._sums_of, pilot, schema, chosen)
        return pilot.basis.from_sums(summarise(source, work))

    def _sums_of(self, pilot: Pilot, schema: Schema, chosen: Chosen | None, batch: Batch) -> Any:
        examples = Examples.of(self.usable(chosen(batch) if chosen else batch)[0], schema)
        rows = pilot.basis.locate(examples.inputs, len(examples))
        return pilot.basis.sums(rows, *pilot.working(rows, examples))


def _one_blas_thread() -> AbstractContextManager[None]:
    import scipy.linalg  # noqa: F401 (its BLAS can be held only once it is loaded)

    return one_blas_thread()


def _fresh(pending: Pending, schema: Schema) -> Fresh:
    return Fresh.of(
        Examples.of(pending.batch, schema), pending.weight, pending.undecayed, pending.extent
    )
