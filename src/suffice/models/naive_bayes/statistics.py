"""Counts and moments for each class, and how they combine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from suffice.data.schema import Schema
from suffice.data.words import split_words
from suffice.errors import DataError, TooLarge, listed
from suffice.models.naive_bayes.sample import CalibrationSample
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.labels import Keyed, Labels, never_seen

MOST_CLASSES = 10_000
MOST_WORDS = 5_000_000

_NO_COUNTS = Counts(((), ()), np.zeros((0, 0)))


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """Every part has an axis of classes."""

    classes: Counts
    blanks: Counts = field(default_factory=lambda: _NO_COUNTS)
    """Of the columns that have had any."""
    moments: ColumnMoments | None = None
    histograms: Histograms | None = None
    level_counts: Keyed = field(default_factory=Keyed)
    """`Counts` by column, as are `word_counts`."""
    word_counts: Keyed = field(default_factory=Keyed)
    bags: Keyed = field(default_factory=Keyed)
    """`Counts` by kind, of the columns that form one matrix; as are `bag_blanks`."""
    bag_blanks: Keyed = field(default_factory=Keyed)
    sample: CalibrationSample | None = None

    @property
    def weight(self) -> float:
        return float(self.classes.values.sum())

    @cached_property
    def labels(self) -> Labels:
        """The classes that have rows, sorted."""
        labels = self.classes.occupied().axes[0]
        if len({isinstance(label, str) for label in labels}) > 1:
            raise DataError(f"The classes mix text and numbers: {listed(labels)}.")
        require_few(labels)
        return tuple(sorted(labels))

    def by_class(self, counts: Counts | None) -> Counts:
        """(what is counted, `labels`), without what has no weight."""
        return _over_classes((counts or _NO_COUNTS).occupied(), self.labels)

    def levels(self, column: str) -> Sequence[Any]:
        return sorted(self.level_counts.get(column, _NO_COUNTS).occupied().axes[0])

    def could_hold(self, rows: ClassStatistics) -> bool:
        """Whether no count of `rows` exceeds this one's, as fresh rows' soon would."""
        try:
            replace(self, moments=None) - replace(rows, moments=None)
        except DataError:
            return False
        return True

    def under(self, schema: Schema) -> ClassStatistics:
        texts, dropped = schema.columns("text"), schema.columns("ignored", "withheld")
        levels = {n: one for n, one in self.level_counts.items() if n not in (*texts, *dropped)}
        words = {name: one for name, one in self.word_counts.items() if name in texts}
        words |= {n: _words_of_levels(one) for n, one in self.level_counts.items() if n in texts}
        return replace(self, level_counts=Keyed(levels), word_counts=Keyed(words))

    def __add__(self, other: ClassStatistics) -> ClassStatistics:
        total = ClassStatistics(*map(_sum, self._parts(), other._parts()))
        for name, counts in total.word_counts.items():
            if len(counts.axes[0]) > MOST_WORDS:
                raise TooLarge(f"Column {name!r} has more than {MOST_WORDS:,} distinct words.")
        sample = _sum(self.sample, other.sample)
        return total if sample is None else replace(total, sample=sample)

    def __sub__(self, other: ClassStatistics) -> ClassStatistics:
        """A class, level or word that only forgotten rows held must not stay behind by name."""
        left = ClassStatistics(*map(_difference, self._parts(), other._parts()))
        classes, moments, cells = left.labels, left.moments, left.histograms
        levels, words, bag_blanks = (
            Keyed({name: left.by_class(counts) for name, counts in part.items()})
            for part in (left.level_counts, left.word_counts, left.bag_blanks)
        )
        bags = Keyed({kind: _over_classes(counts, classes) for kind, counts in left.bags.items()})
        if moments:
            columns = moments.columns
            moments = ColumnMoments(columns, classes, moments.over(columns, classes))
        sizes, blanks = left.classes.occupied(), left.by_class(left.blanks)
        cells = cells and cells.over(cells.columns, classes)
        return ClassStatistics(sizes, blanks, moments, cells, levels, words, bags, bag_blanks)

    def scaled(self, factor: float) -> ClassStatistics:
        return ClassStatistics(*(part and part.scaled(factor) for part in self._parts()))

    def _parts(self) -> tuple[Any, ...]:
        counts = self.level_counts, self.word_counts, self.bags, self.bag_blanks
        return self.classes, self.blanks, self.moments, self.histograms, *counts


def _over_classes(counts: Counts, classes: Labels) -> Counts:
    return Counts((counts.axes[0], classes), counts.over(counts.axes[0], classes))


def _sum(one: Any, two: Any) -> Any:
    return one if not two or two is _NO_COUNTS else two if not one else one + two


def _difference(whole: Any, part: Any) -> Any:
    if whole is None and part is not None:
        raise never_seen()
    return whole if part is None else whole - part


def _words_of_levels(levels: Counts) -> Counts:
    words = split_words(levels.axes[0])
    return Counts((words.vocabulary, levels.axes[1]), words.matrix().T @ levels.values)


def require_few(classes: Labels) -> None:
    if len(classes) > MOST_CLASSES:
        raise TooLarge(
            f"The target has {len(classes):,} classes or more, past the limit of {MOST_CLASSES:,}. "
            "If it is a quantity, use regression."
        )
