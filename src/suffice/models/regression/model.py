"""The regression model."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from suffice.arrays import Floats
from suffice.compute.threads import one_blas_thread
from suffice.conjugate.ridge import require_forgettable
from suffice.data.batches import Batch
from suffice.data.names import match_names
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.errors import DataError, listed, unknown
from suffice.models.quantities import TARGET, QuantityModel
from suffice.models.regression.posterior import RegressionPosterior
from suffice.models.regression.settings import INTERCEPT, RegressionSettings
from suffice.models.regression.solving import solve
from suffice.models.regression.statistics import RegressionStatistics
from suffice.models.regression.terms import BLANK_LEVEL, Terms, name_of, with_target
from suffice.models.summary import Summary
from suffice.statistics.moments import Moments


@dataclass(frozen=True, eq=False)
class Regression(QuantityModel[RegressionStatistics]):
    settings: RegressionSettings = field(default_factory=RegressionSettings)

    most_levels = 5_000
    title = "Bayesian linear regression"
    batch_cells = 1 << 21

    @cached_property
    def terms(self) -> Terms:
        return self.summary.statistics.terms(self.summary.schema)

    @cached_property
    def posterior(self) -> RegressionPosterior:
        with one_blas_thread() if 16 <= len(self.terms.labels) < 300 else nullcontext():
            return solve(self.terms, self.summary.statistics, self.settings)

    def statistics_of(self, batch: Batch, schema: Schema) -> RegressionStatistics:
        for name in schema.columns("category", "code"):
            self.require_few_levels(name, len(batch.table.categories(name, textual=True).levels))
        return RegressionStatistics.of(batch, schema)

    @property
    def target_moments(self) -> Moments:
        return self.summary.statistics.pooled.over((TARGET,))

    def explanation(self, table: Table) -> dict[str, Floats]:
        return self.posterior.explanation(table)

    def absorbed(self, new: Summary[RegressionStatistics]) -> Self:
        model = super().absorbed(new)
        if self.stored is None and not isinstance(self.settings.prior, str):
            model._check_prior()
        return model

    def without(self, gone: Summary[RegressionStatistics]) -> Self:
        moments = self.summary.statistics.pooled.over(with_target(self.terms.labels))
        require_forgettable(moments, self.settings.prior == "flat")
        model = super().without(gone)
        if model.stored:
            model._require_like_refit()
        return model

    def notes(self) -> list[str]:
        notes, prior = super().notes(), self.settings.prior
        if isinstance(prior, Mapping):
            names = {INTERCEPT, *self.summary.schema.names, *map(name_of, self.terms.labels)}
            if unused := prior.keys() - match_names(map(str, prior), names):
                notes.append(
                    f"No row has had {listed(sorted(map(str, unused)))}, so its prior waits."
                )
        return notes

    def _require_like_refit(self) -> None:
        """Refuse what is left after forgetting, if a fit of those rows would differ from it."""
        terms, statistics = self.terms, self.summary.statistics
        moments = statistics.pooled.over(with_target(terms.labels))
        blanks = zip(
            terms.missing.columns, moments.nonzero[terms.spans[terms.missing]], strict=True
        )
        if emptied := [name for name, weight in blanks if weight > (1 - 1e-11) * moments.weight]:
            raise DataError(
                f"Without these rows {listed(emptied)} would be blank in every row, and the rows "
                "that lack nothing else were not kept apart. Fit the remaining rows afresh instead."
            )
        require_forgettable(moments, self.settings.prior == "flat")

    def _check_prior(self) -> None:
        """A misspelt name fails at once. A level may be named before it has been seen."""
        prior, columns = self.settings.prior, self.require_rows().schema.read
        if not isinstance(prior, Mapping):
            self.settings.stated(self.terms.labels)
            return
        choices = [*columns, *[INTERCEPT] * self.settings.fit_intercept]
        blanks = [name_of((column, BLANK_LEVEL)) for column in columns]
        for name in map(str, prior):
            if not match_names((name, name.partition("=")[0]), choices + blanks):
                raise unknown("column, for the prior on", name, choices)
