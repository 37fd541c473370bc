"""From one batch of rows to a classifier's statistics."""

from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.data.batches import Batch
from suffice.data.coded import categorize_all
from suffice.data.levels import Categories
from suffice.data.schema import Schema
from suffice.data.table import Table
from suffice.data.words import split_words
from suffice.errors import DataError
from suffice.models.naive_bayes.likelihoods.multinomial import bag_of
from suffice.models.naive_bayes.sample import CalibrationSample
from suffice.models.naive_bayes.settings import ColumnGroups
from suffice.models.naive_bayes.statistics import ClassStatistics, require_few
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.moments import too_large_to_square
from suffice.statistics.totals import levels_by_group, totals_by_group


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
    require_few(labels.levels)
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
