"""From statistics to likelihoods. Here the kinds of numeric columns are inferred."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress

import numpy as np

from suffice.arrays import Booleans, Floats, Integers
from suffice.conjugate.dirichlet import log_evidence
from suffice.conjugate.normal import NormalPrior
from suffice.data.coded import Encoder
from suffice.data.levels import Levels
from suffice.data.schema import NUMERIC, Schema
from suffice.data.table import Names, Table
from suffice.models.naive_bayes.likelihoods import Likelihood
from suffice.models.naive_bayes.likelihoods.bins import BinnedLikelihood, Bins
from suffice.models.naive_bayes.likelihoods.categorical import (
    CategoricalLikelihood,
    bin_outcomes,
    level_outcomes,
)
from suffice.models.naive_bayes.likelihoods.gaussian import GaussianLikelihood
from suffice.models.naive_bayes.likelihoods.multinomial import (
    BernoulliLikelihood,
    MultinomialLikelihood,
)
from suffice.models.naive_bayes.likelihoods.poisson import PoissonLikelihood
from suffice.models.naive_bayes.settings import ClassifierSettings, ColumnGroups
from suffice.models.naive_bayes.statistics import ClassStatistics
from suffice.statistics.column_moments import pooled

_BLANK_BAYES_FACTOR = 10


@dataclass(frozen=True, eq=False)
class ClassConditionals:
    schema: Schema
    statistics: ClassStatistics
    settings: ClassifierSettings

    @cached_property
    def likelihoods(self) -> list[Likelihood]:
        return [*self._numbers(), *self._categories(), *self._blanks(), *self._bags()]

    @cached_property
    def kinds(self) -> dict[str, str]:
        """{column: kind} as fitted."""
        kinds = dict.fromkeys(self.schema.names, "ignore") | self._number_kinds
        groups = self._groups
        named = {"categorical": groups.categories, "text": groups.texts, **groups.bags}
        for kind, names in named.items():
            kinds |= dict.fromkeys(names, kind)
        return kinds

    @cached_property
    def _groups(self) -> ColumnGroups:
        return self.settings.column_groups(self.schema)

    @cached_property
    def _bins(self) -> Bins:
        histograms = self.statistics.histograms
        assert histograms
        return Bins.of(histograms.over(self._groups.binnable, self.statistics.labels))

    def _moments(self, names: Names) -> Floats:
        assert self.statistics.moments
        return self.statistics.moments.over(names, self.statistics.labels)[:3]

    @cached_property
    def _number_kinds(self) -> dict[str, str]:
        declared = self.settings.declared(self.schema) if self._groups.numbers else {}
        inferred = {}
        if names := self._groups.binnable:
            binned = self._bins.rejects_gaussian(self._moments(names))
            low = self._bins.histograms.bounds[0]
            coin = ((low == 0) | (low == 1) | np.isnan(low)).all(axis=1)
            kinds = np.where(coin, "bernoulli", np.where(binned, "binned", "gaussian"))
            inferred = dict(zip(names, kinds.tolist(), strict=True))
        return {name: declared.get(name) or inferred[name] for name in self._groups.numbers}

    def _numbers(self) -> Iterator[Likelihood]:
        if not self._groups.numbers:
            return
        names, pseudo_count = self._groups.numbers, self.settings.pseudo_count
        moments = self._moments(names)
        overall = np.array(pooled(moments))
        varies = overall[2] > 0  # A constant column says nothing.
        # A class that has never had a value is taken to be like the others.
        moments = np.where(moments[0] > 0, moments, overall[:, None])
        kinds = self._number_kinds.values()

        def chosen(*wanted: str) -> tuple[Names, Booleans]:
            mask = varies & [kind in wanted for kind in kinds]
            return tuple(compress(names, mask)), mask

        columns, mask = chosen("gaussian")
        if columns:
            correction = None if pseudo_count is None else int(self.settings.prior is None)
            own = moments[:, :, mask]
            yield GaussianLikelihood(columns, own, NormalPrior.of(own, correction))
        columns, mask = chosen("poisson")
        if columns:
            rows, means, _ = moments[:, :, mask]
            yield PoissonLikelihood(columns, rows, rows * means, pseudo_count)
        if columns := chosen("binned", "bernoulli")[0]:
            bins = self._bins.only(np.isin(self._bins.columns, columns))
            terms = tuple((name, "value") for name in bins.columns)
            outcomes, types = bin_outcomes(bins.counts, pseudo_count), self.schema.type_of
            yield BinnedLikelihood(terms, bins, outcomes, types=types, kinds=self._number_kinds)

    def _categories(self) -> Iterator[Likelihood]:
        encoders, outcomes = [], []
        for name in self._groups.categories:
            if levels := tuple(self.statistics.levels(name)):
                counts = self.statistics.level_counts[name].over(levels, self.statistics.labels)
                encoders.append(Levels(name, levels))
                outcomes.append(level_outcomes(counts, self.settings.pseudo_count))
        if encoders:
            terms = tuple((encoder.name, "value") for encoder in encoders)
            yield CategoricalLikelihood(terms, Encoder(encoders), outcomes, encoders)

    def _blanks(self) -> Iterator[Likelihood]:
        """A blank is evidence only where its share differs between classes beyond chance."""
        if self.settings.pseudo_count is not None or not self.statistics.blanks.axes[0]:
            return
        blanks = self.statistics.by_class(self.statistics.blanks)
        sizes = self.statistics.classes.over(self.statistics.labels)
        counts = np.stack([(sizes - blanks.values).clip(min=0), blanks.values], axis=1)
        apart = log_evidence(counts, 0.5, axis=1).sum(axis=1)
        together = log_evidence(counts.sum(axis=2), 0.5)
        tables = dict(zip(blanks.axes[0], counts, strict=True))
        telling = compress(tables, apart - together > np.log(_BLANK_BAYES_FACTOR))
        if names := sorted(name for name in telling if self.schema.type_of[name] != "ignored"):
            outcomes = [level_outcomes(tables[name], None) for name in names]
            terms = tuple((name, "blank") for name in names)
            yield CategoricalLikelihood(terms, partial(_blank_codes, self.schema, names), outcomes)

    def _bags(self) -> Iterator[Likelihood]:
        pseudo_count, labels = self.settings.pseudo_count, self.statistics.labels
        damped = self.settings.calibrate
        for name in self._groups.texts:
            words = self.statistics.by_class(self.statistics.word_counts.get(name))
            if items := words.axes[0]:
                yield MultinomialLikelihood("text", name, items, words.values, pseudo_count, damped)
        for kind, names in self._groups.bags.items():
            counts = self.statistics.bags[kind].over(names, labels)
            if kind != "bernoulli":
                yield MultinomialLikelihood(kind, kind, names, counts, pseudo_count, damped)
                continue
            sizes = self.statistics.classes.over(labels)
            blanks = self.statistics.by_class(self.statistics.bag_blanks.get(kind))
            filled = sizes - blanks.over(names, labels)
            prior = 0.5 * sizes / sizes.mean() if pseudo_count is None else pseudo_count
            yield BernoulliLikelihood(names, counts + prior, (filled - counts).clip(min=0) + prior)


def _blank_codes(schema: Schema, names: list[str], table: Table) -> Integers:
    codes = np.empty((len(names), len(table)), np.int32)
    for row, name in zip(codes, names, strict=True):
        if schema.type_of[name] in NUMERIC:
            row[:] = np.isnan(table.numbers((name,))[:, 0])
        else:
            row[:] = table.categories(name).codes < 0
    return codes
