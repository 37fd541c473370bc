"""From one batch of rows to a classifier's statistics."""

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
from suffice.models.naive_bayes.statistics import ClassStatistics, Parts, require_few
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.totals import levels_by_group, totals_by_group


def summarised(
    batch: Batch, schema: Schema, column_groups: ColumnGroups, sampled: bool
) -> ClassStatistics:
    assert batch.target is not None
    table, weights, labels = batch.table, batch.weights, _class_labels(batch.target)
    classes = Counts.of([labels], weights)
    if not len(table):
        return ClassStatistics(classes, {})
    parts: Parts = {}
    # For each column, each class's weight in cells that are not blank.
    filled: dict[str, Any] = dict.fromkeys(schema.columns("blank"), 0 * classes.values)
    if column_groups.numbers:
        parts |= _number_parts(table, column_groups, labels, weights)
        held = parts["moments", ""].over(column_groups.numbers, labels.levels)[0]
        gappy = (held < classes.values[:, None] * (1 - 1e-12)).any(axis=0)
        filled |= {column_groups.numbers[at]: held[:, at] for at in np.flatnonzero(gappy)}
    if column_groups.categories:
        textual = [schema.type_of[name] == "category" for name in column_groups.categories]
        codes, levels = categorize_all(table, column_groups.categories, textual)
        tables = levels_by_group(codes, levels, labels, weights)
        for name, counts in zip(column_groups.categories, tables, strict=True):
            parts["levels", name], filled[name] = counts, counts.values.sum(axis=0)
    for name in column_groups.texts:
        texts = table.texts(name)
        words = split_words(texts)
        parts["words", name] = totals_by_group(words.vocabulary, words.matrix(), labels, weights)
        written = np.array(list(map(bool, texts))) * (1.0 if weights is None else weights)
        filled[name] = np.bincount(labels.codes, written, len(labels.levels))
    for kind, names in column_groups.bags.items():
        matrix, gaps = bag_of(table, names, kind)
        parts["bag", kind] = totals_by_group(names, matrix, labels, weights)
        if gaps is not None:
            parts["bag blanks", kind] = totals_by_group(names, gaps, labels, weights)
    if filled:
        blanks = classes.values - np.array(list(filled.values()))
        blanks[blanks < 1e-12 * classes.values] = 0
        parts["blanks", ""] = Counts((tuple(filled), labels.levels), blanks).occupied()
    return ClassStatistics(
        classes, parts, CalibrationSample.of(table, labels, weights) if sampled else None
    )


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
    table: Table, column_groups: ColumnGroups, labels: Categories, weights: Floats | None
) -> Parts:
    moments, histograms = [], []
    for rows in table.pieces(len(column_groups.numbers) * table.is_sparse):
        piece, groups = table.take(rows), Categories(labels.codes[rows], labels.levels)
        numbers = piece.numbers(column_groups.numbers)
        amounts = None if weights is None else weights[rows]
        moments.append(ColumnMoments.of(column_groups.numbers, numbers, groups, amounts))
        if not (finite := np.isfinite(moments[-1].values[2])).all():
            piece.blanks(numbers, column_groups.numbers)
            name = column_groups.numbers[finite.all(axis=0).argmin()]
            raise DataError(f"Column {name!r} holds numbers too large to square.")
        if column_groups.binnable:
            numbers = (
                numbers
                if column_groups.binnable == column_groups.numbers
                else piece.numbers(column_groups.binnable)
            )
            histograms.append(Histograms.of(column_groups.binnable, numbers, groups, amounts))
    parts: Parts = {("moments", ""): moments, ("histograms", ""): histograms}
    return {key: reduce(add, pieces) for key, pieces in parts.items() if pieces}
