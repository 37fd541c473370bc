"""Counts and moments for each class: how a batch of rows gives them, and how they combine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np

from suffice.arrays import Floats
from suffice.data.batches import Batch
from suffice.data.coded import categorize_all
from suffice.data.levels import Categories
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.data.words import split_words
from suffice.errors import DataError, TooLarge, listed
from suffice.models.naive_bayes.calibration import CalibrationSample
from suffice.models.naive_bayes.likelihoods.multinomial import bag_of
from suffice.models.naive_bayes.settings import ColumnGroups
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts, levels_by_group, totals_by_group
from suffice.statistics.histograms import Histograms
from suffice.statistics.labels import Keyed, Labels, never_seen
from suffice.statistics.moments import too_large_to_square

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
        _require_few(labels)
        return tuple(sorted(labels))

    def by_class(self, counts: Counts | None) -> Counts:
        """(what is counted, `labels`), without what has no weight."""
        return _over_classes((counts or _NO_COUNTS).occupied(), self.labels)

    def levels(self, column: str) -> Sequence[Any]:
        return sorted(self.level_counts.get(column, _NO_COUNTS).occupied().axes[0])

    def could_hold(self, rows: Self) -> bool:
        """Whether no count of `rows` exceeds this one's, as fresh rows' soon would."""
        try:
            replace(self, moments=None) - replace(rows, moments=None)
        except DataError:
            return False
        return True

    def under(self, schema: Schema) -> Self:
        texts, dropped = schema.columns("text"), schema.columns("ignored", "withheld")
        levels = {n: one for n, one in self.level_counts.items() if n not in (*texts, *dropped)}
        words = {name: one for name, one in self.word_counts.items() if name in texts}
        words |= {n: _words_of_levels(one) for n, one in self.level_counts.items() if n in texts}
        return replace(self, level_counts=Keyed(levels), word_counts=Keyed(words))

    def __add__(self, other: Self) -> Self:
        total = type(self)(*map(_sum, self._parts(), other._parts()))
        for name, counts in total.word_counts.items():
            if len(counts.axes[0]) > MOST_WORDS:
                raise TooLarge(f"Column {name!r} has more than {MOST_WORDS:,} distinct words.")
        sample = _sum(self.sample, other.sample)
        return total if sample is None else replace(total, sample=sample)

    def __sub__(self, other: Self) -> Self:
        """A class, level or word that only forgotten rows held must not stay behind by name."""
        left = type(self)(*map(_difference, self._parts(), other._parts()))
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
        return type(self)(sizes, blanks, moments, cells, levels, words, bags, bag_blanks)

    def scaled(self, factor: float) -> Self:
        return type(self)(*(part and part.scaled(factor) for part in self._parts()))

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


def _require_few(classes: Labels) -> None:
    if len(classes) > MOST_CLASSES:
        raise TooLarge(
            f"The target has {len(classes):,} classes or more, past the limit of {MOST_CLASSES:,}. "
            "If it is a quantity, use regression."
        )


def summarised(
    batch: Batch, schema: Schema, groups: ColumnGroups, sampled: bool
) -> ClassStatistics:
    assert batch.target is not None
    table, weights, labels = batch.table, batch.weights, _class_labels(batch.target)
    classes = Counts.of([labels], weights)
    found = ClassStatistics(classes)
    if not len(table):
        return found
    # For each column, each class's weight in cells that are not blank.
    filled: dict[str, Any] = dict.fromkeys(schema.columns("blank"), 0 * classes.values)
    if groups.numbers:
        moments, histograms = _number_parts(table, groups, labels, weights)
        found = ClassStatistics(classes, moments=moments, histograms=histograms)
        held = moments.over(groups.numbers, labels.levels)[0]
        lacking = (held < classes.values[:, None] * (1 - 1e-12)).any(axis=0)
        filled |= {groups.numbers[at]: held[:, at] for at in np.flatnonzero(lacking)}
    if groups.categories:
        textual = [schema.type_of[name] == "category" for name in groups.categories]
        codes, levels = categorize_all(table, groups.categories, textual)
        tables = levels_by_group(codes, levels, labels, weights)
        for name, counts in zip(groups.categories, tables, strict=True):
            found.level_counts[name], filled[name] = counts, counts.values.sum(axis=0)
    for name in groups.texts:
        texts = table.texts(name)
        words = split_words(texts)
        found.word_counts[name] = totals_by_group(words.vocabulary, words.matrix(), labels, weights)
        written = np.array(list(map(bool, texts))) * batch.row_weights()
        filled[name] = np.bincount(labels.codes, written, len(labels.levels))
    for kind, names in groups.bags.items():
        matrix, gaps = bag_of(table, names, kind)
        found.bags[kind] = totals_by_group(names, matrix, labels, weights)
        if gaps is not None:
            found.bag_blanks[kind] = totals_by_group(names, gaps, labels, weights)
    if filled:
        blanks = classes.values - np.array(list(filled.values()))
        blanks[blanks < 1e-12 * classes.values] = 0
        found = replace(found, blanks=Counts((tuple(filled), labels.levels), blanks).occupied())
    return replace(found, sample=CalibrationSample.of(table, labels, weights)) if sampled else found


def _class_labels(target: Table) -> Categories:
    [name] = target.names
    labels = target.categories(name, textual=target.types() == ("date",))
    if odd := [one for one in labels.levels if isinstance(one, float) and not one.is_integer()]:
        raise DataError(
            f"Unknown label type: the target {name!r} is continuous, with values such as "
            f"{odd[0]}. Classes are text or whole numbers; for quantities, use regression."
        )
    _require_few(labels.levels)
    return labels


def _number_parts(
    table: Table, groups: ColumnGroups, labels: Categories, weights: Floats | None
) -> tuple[ColumnMoments, Histograms | None]:
    moments, histograms = [], []
    for rows in table.pieces(len(groups.numbers) * table.is_sparse):
        piece, classes = table.take(rows), Categories(labels.codes[rows], labels.levels)
        numbers = piece.numbers(groups.numbers)
        amounts = None if weights is None else weights[rows]
        moments.append(ColumnMoments.of(groups.numbers, numbers, classes, amounts))
        if not (finite := np.isfinite(moments[-1].values[2])).all():
            piece.blanks(numbers, groups.numbers)
            raise too_large_to_square(groups.numbers[finite.all(axis=0).argmin()])
        if groups.binnable:
            if groups.binnable != groups.numbers:
                numbers = piece.numbers(groups.binnable)
            histograms.append(Histograms.of(groups.binnable, numbers, classes, amounts))
    return reduce(add, moments), reduce(add, histograms) if histograms else None
