"""The naive Bayes model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from suffice.arrays import Booleans
from suffice.compute.threads import one_blas_thread
from suffice.data.batches import Batch
from suffice.data.columns import as_numbers
from suffice.data.schema import Schema
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, unknown
from suffice.models.naive_bayes.calibration import Calibration, copies_of
from suffice.models.naive_bayes.conditionals import ClassConditionals
from suffice.models.naive_bayes.likelihoods.poisson import checked_events
from suffice.models.naive_bayes.posterior import ClassPosterior
from suffice.models.naive_bayes.settings import ClassifierSettings
from suffice.models.naive_bayes.statistics import ClassStatistics, summarised
from suffice.models.summary import Summary
from suffice.models.supervised import Supervised
from suffice.statistics.labels import positions


@dataclass(frozen=True, eq=False)
class Classifier(Supervised[ClassStatistics]):
    settings: ClassifierSettings = field(default_factory=ClassifierSettings)
    calibration: Calibration | None = None

    most_levels = 1_000_000
    reads_text = True
    batch_cells = 1 << 22

    @cached_property
    def conditionals(self) -> ClassConditionals:
        summary = self.summary
        copies = self.calibration.copies if self.calibration else 1
        statistics = summary.statistics if copies == 1 else summary.statistics.scaled(1 / copies)
        return ClassConditionals(summary.schema, statistics, self.settings)

    @cached_property
    def posterior(self) -> ClassPosterior:
        return ClassPosterior(self.conditionals, self.calibration)

    def statistics_of(self, batch: Batch, schema: Schema) -> ClassStatistics:
        groups = self.settings.column_groups(schema)
        if groups.numbers and "poisson" in (kinds := self.settings.declared(schema)).values():
            events = tuple(name for name in groups.numbers if kinds.get(name) == "poisson")
            checked_events(batch.table, events)
        return summarised(batch, schema, groups, sampled=self.settings.calibrate)

    def blank_targets(self, target: Table) -> Booleans | None:
        [name] = target.names
        column = target.column(name)
        if target.types() == ("category",):
            blanks = target.categories(name).codes < 0
            return blanks if blanks.any() else None
        numbers = as_numbers(column)
        found = target.blanks(numbers[:, None], target.names) if numbers.dtype.kind == "f" else None
        return None if found is None else found[:, 0]

    @property
    def has_textual_target(self) -> bool:
        return isinstance(self.summary.statistics.labels[0], str)

    def known_levels(self) -> dict[str, Sequence[Any]]:
        target = self.summary.schema.target or "y"
        return super().known_levels() | {target: self.summary.statistics.labels}

    def absorbed(self, new: Summary[ClassStatistics]) -> Self:
        """The new rows' sample refines the calibration, and is then dropped."""
        model = super().absorbed(new)
        self.settings.check_classes(model.summary.statistics.labels)
        if new.statistics.sample is None:
            return model
        with one_blas_thread():
            return model._calibrated(new.statistics, self.calibration, learned=True)

    def recalibrated(self, source: Source, learned: bool | None) -> Self:
        """With weights from these rows alone. `learned` says whether the model holds them."""
        model = replace(self, settings=replace(self.settings, calibrate=True))
        rows = model.summaries(model.planned(source), fixed=True)[0].statistics
        if not rows.weight:
            raise DataError("There are no rows with a label to calibrate on.")
        if strangers := set(rows.labels) - set(self.posterior.classes):
            raise unknown("class", min(strangers), self.posterior.classes)
        learned = self.summary.statistics.could_hold(rows) if learned is None else learned
        return model._calibrated(rows, None, learned)

    def forgotten(self, source: Source) -> Self:
        plain = replace(self, settings=replace(self.settings, calibrate=False))
        model = replace(super(Classifier, plain).forgotten(source), settings=self.settings)
        return model._faded(model.summary.rows / self.summary.rows) if model.stored else model

    def decayed(self, factor: float) -> Self:
        return super().decayed(factor)._faded(factor)

    def __add__(self, other: Self) -> Self:
        model = super().__add__(other)
        if self.stored and other.stored:
            own, its = (self.settings.column_groups(one.summary.schema) for one in (self, other))
            if own.bags.keys() != its.bags.keys():
                raise DataError("One model read a sparse matrix as counts, and the other did not.")
        if self.calibration and other.calibration:
            return replace(model, calibration=self.calibration + other.calibration)
        return replace(model, calibration=self.calibration or other.calibration)

    def notes(self) -> list[str]:
        notes, calibration = super().notes(), self.calibration
        has_few_rows = calibration and calibration.rows < calibration.distinct / 3 - 10
        if has_few_rows and len(self.posterior.classes) > 1:
            notes.append(
                "Most rows were learned in parts that held a single class, which say nothing on "
                "calibration. Fit all the parts in one call, or use recalibrate."
            )
        return notes

    def _sum_under(
        self, schema: Schema, summaries: list[Summary[ClassStatistics]]
    ) -> Summary[ClassStatistics]:
        return _without_sample(super()._sum_under(schema, list(map(_without_sample, summaries))))

    def _faded(self, factor: float) -> Self:
        return replace(self, calibration=self.calibration and self.calibration.scaled(factor))

    def _calibrated(self, rows: ClassStatistics, past: Calibration | None, learned: bool) -> Self:
        assert rows.sample is not None
        sample, classes = rows.sample, self.summary.statistics.labels
        codes = positions(classes, sample.strata.levels)[sample.strata.codes]
        # Each class's sampled rows stand for all of its rows.
        sampled = np.bincount(codes, sample.weights, len(classes))
        weights = sample.weights * rows.classes.over(classes)[codes] / sampled[codes]
        copies = copies_of(sample, weights)
        distinct = float(weights @ (1 / copies.clip(min=1)))
        calibration = (past or Calibration()) + Calibration(weight=rows.weight, distinct=distinct)
        model = replace(self, calibration=calibration)
        posterior = ClassPosterior(model.conditionals, None)
        # A row that is its class's only one cannot be predicted from the rest.
        own = copies * learned
        weights *= self.summary.statistics.classes.over(classes)[codes] > own + 1e-9
        if posterior.terms and len(classes) > 1 and weights.any():
            unit = calibration.copies
            scores = posterior.scores(sample.table, codes, weights / unit, own / unit)
            model = replace(model, calibration=calibration.including(scores))
            vars(model)["conditionals"] = posterior.conditionals  # Spares reading it again.
        return model


def _without_sample(summary: Summary[ClassStatistics]) -> Summary[ClassStatistics]:
    if summary.statistics.sample is None:
        return summary
    return replace(summary, statistics=replace(summary.statistics, sample=None))
