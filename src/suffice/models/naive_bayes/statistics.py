"""Counts and moments for each class, and how they combine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add, sub
from typing import Any

import numpy as np

from suffice.data.schema import Schema
from suffice.data.words import split_words
from suffice.errors import DataError, TooLarge, listed
from suffice.models.naive_bayes.sample import CalibrationSample
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.labels import Labels, never_seen

MOST_CLASSES = 10_000
MOST_WORDS = 5_000_000

Parts = dict[tuple[str, str], Any]


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    classes: Counts
    parts: Parts
    """Statistics by (role, name), each with an axis of classes:

    - ("moments", ""), ("histograms", ""): of numbers
    - ("levels", column), ("words", column): `Counts` of a category or a text
    - ("bag", kind): `Counts` of the columns that form one matrix
    - ("blanks", ""), ("bag blanks", kind): `Counts` of the columns that have had any
    """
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

    def counts(self, role: str, name: str = "") -> Counts:
        """(what is counted, `labels`), without what has no weight."""
        counts = self.parts.get((role, name)) or Counts(((), ()), np.zeros((0, 0)))
        counts = counts.occupied()
        return Counts((counts.axes[0], self.labels), counts.over(counts.axes[0], self.labels))

    def levels(self, column: str) -> tuple[Sequence[Any], float]:
        counts = self.counts("levels", column)
        return sorted(counts.axes[0]), float(counts.values.sum())

    def could_hold(self, rows: ClassStatistics) -> bool:
        """Whether no count of `rows` exceeds this one's, as fresh rows' soon would."""
        try:
            for key, part in rows.parts.items():
                if not isinstance(part, ColumnMoments):
                    self.parts[key] - part
            self.classes - rows.classes
        except (DataError, KeyError):
            return False
        return True

    def under(self, schema: Schema) -> ClassStatistics:
        parts = {}
        for (role, name), part in self.parts.items():
            held = schema.type_of[name] if role in ("levels", "words") else None
            if role == "levels" and held == "text":
                parts["words", name] = _words_of_levels(part)
            elif held != "ignored":
                parts[role, name] = part
        return replace(self, parts=parts)

    def __add__(self, other: ClassStatistics) -> ClassStatistics:
        samples = [sample for sample in (self.sample, other.sample) if sample]
        parts = other.parts | self._combined(other, add)
        for (role, name), part in parts.items():
            if role == "words" and len(part.axes[0]) > MOST_WORDS:
                raise TooLarge(f"Column {name!r} has more than {MOST_WORDS:,} distinct words.")
        sample = reduce(add, samples) if samples else None
        return ClassStatistics(self.classes + other.classes, parts, sample)

    def __sub__(self, other: ClassStatistics) -> ClassStatistics:
        if any(other.counts(*key).axes[0] for key in other.parts.keys() - self.parts.keys()):
            raise never_seen()
        classes = (self.classes - other.classes).occupied()
        parts = self._combined(other, sub)
        return ClassStatistics(
            classes, {key: _pruned(key[0], parts[key], *classes.axes) for key in parts}
        )

    def scaled(self, factor: float) -> ClassStatistics:
        parts = {key: part.scaled(factor) for key, part in self.parts.items()}
        return ClassStatistics(self.classes.scaled(factor), parts)

    def _combined(self, other: ClassStatistics, verb: Callable[[Any, Any], Any]) -> Parts:
        return {
            key: verb(part, other.parts[key]) if key in other.parts else part
            for key, part in self.parts.items()
        }


def _pruned(role: str, part: Any, classes: Labels) -> Any:
    """A class, level or word that only forgotten rows held must not stay behind by name."""
    if isinstance(part, Histograms):
        return part.over(part.columns, classes)
    if isinstance(part, ColumnMoments):
        return ColumnMoments(part.columns, classes, part.over(part.columns, classes))
    counts = Counts((part.axes[0], classes), part.over(part.axes[0], classes))
    return counts if role == "bag" else counts.occupied()


def _words_of_levels(levels: Counts) -> Counts:
    words = split_words(levels.axes[0])
    return Counts((words.vocabulary, levels.axes[1]), words.matrix().T @ levels.values)


def require_few(classes: Labels) -> None:
    if len(classes) > MOST_CLASSES:
        raise TooLarge(
            f"The target has {len(classes):,} classes or more, past the limit of {MOST_CLASSES:,}. "
            "If it is a quantity, use regression."
        )
