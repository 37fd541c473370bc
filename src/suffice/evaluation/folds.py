"""Ways to part rows into those that a model learns from and those that it is scored on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from suffice.arrays import Array, Integers
from suffice.data.adapters import as_column, joined_column
from suffice.data.batches import Batch
from suffice.data.columns import Column, as_numbers, cells_of, holds
from suffice.data.levels import categorize
from suffice.data.names import find_names
from suffice.data.source import Source
from suffice.errors import DataError
from suffice.fitting.map_merge import map_batches

_MOST_FOLDS = 100
_LEARNED, _SCORED = 1, 2


@dataclass(frozen=True)
class Folds:
    count: int
    method: str
    uses: Callable[[Batch], Array]
    """(folds, rows): whether each fold learns from the row, scores it, or neither."""
    is_partition: bool = True
    """Whether each row is scored by one fold and learned by all the others."""

    @classmethod
    def of(cls, source: Source, folds: Any, groups: Any = None, time: Any = None) -> Folds:
        """`folds` is a count or a scikit-learn splitter; the others, a column's name or values."""
        if time is not None and (groups is not None or not isinstance(folds, Integral)):
            raise DataError("Folds by time take neither groups nor a splitter.")
        if not isinstance(folds, Integral):
            return _of_splitter(source, folds, groups)
        count = _checked(int(folds))
        if groups is not None:
            places, [labels] = _columns(source, groups)
            uses = _partition(_fold_of_groups(labels, count), count)
            return cls(count, f"{count} folds of whole groups", partial(_looked_up, places, uses))
        if time is not None:
            places, [times] = _columns(source, time)
            steps = _period_of(times, count + 1) - np.arange(1, count + 1)[:, None]
            uses = (_LEARNED * (steps < 0) + _SCORED * (steps == 0)).astype(np.int8)
            method = f"{count} periods, each predicted from the past"
            return cls(count, method, partial(_looked_up, places, uses), is_partition=False)
        return cls(count, f"{count}-fold cross-validation", partial(_dealt, count))

    def learned(self, batch: Batch) -> list[Batch]:
        return [batch.take(np.flatnonzero(use & _LEARNED)) for use in self.uses(batch)]

    def learned_by(self, fold: int, batch: Batch) -> Batch:
        return batch.take(np.flatnonzero(self.uses(batch)[fold] & _LEARNED))

    def scored(self, batch: Batch) -> list[Batch]:
        return [batch.take(np.flatnonzero(use & _SCORED)) for use in self.uses(batch)]


def _checked(count: int, least: int = 2) -> int:
    if not least <= count <= _MOST_FOLDS:
        raise DataError(f"There must be between {least} and {_MOST_FOLDS} folds, not {count}.")
    return count


def _partition(folds: Integers, count: int) -> Array:
    return np.where(folds == np.arange(count)[:, None], np.int8(_SCORED), np.int8(_LEARNED))


def _dealt(count: int, batch: Batch) -> Array:
    """Each run of `count` rows is dealt out from a scrambled start, so no cycle lines up."""
    runs, places = np.divmod(np.asarray(batch.table.origin.rows, np.uint64), np.uint64(count))
    mixed = runs * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return _partition(((places + (mixed >> np.uint64(33))) % np.uint64(count)).astype(int), count)


def _looked_up(places: dict[str | None, int], uses: Array, batch: Batch) -> Array:
    rows, place = batch.table.origin
    return uses[:, places[place] + np.asarray(rows, np.int64)] if len(rows) else uses[:, :0]


def _columns(source: Source, *wanted: Any) -> tuple[dict[str | None, int], list[Column]]:
    """Where each file or partition starts, and these columns whole. None is the target."""
    names = [one if isinstance(one, str | None) else None for one in wanted]
    places, pieces, rows = dict[str | None, int](), [], 0
    for place, count, columns in map_batches(source, partial(_of_batch, names)):
        places.setdefault(place, rows)
        pieces.append(columns)
        rows += count
    found = [
        joined_column([piece[at] for piece in pieces], "folds")
        if isinstance(one, str | None)
        else as_column(one, "folds")
        for at, one in enumerate(wanted)
    ]
    if lengths := {len(column) for column in found} - {rows}:
        raise DataError(f"There are {lengths.pop():,} values for the folds, but {rows:,} rows.")
    return places, found


def _of_batch(names: list[str | None], batch: Batch) -> tuple[str | None, int, list[Column]]:
    table, target = batch.table, batch.target
    assert target is not None
    columns = [
        target.column(target.names[0])
        if name is None
        else table.column(*find_names([name], table.names))
        for name in names
    ]
    return table.origin.place, len(table), columns


def _fold_of_groups(labels: Column, count: int) -> Integers:
    """The largest groups first, dealt back and forth. Blanks are one group."""
    codes = categorize(labels).codes + 1
    sizes = np.bincount(codes)
    if np.count_nonzero(sizes) < count:
        raise DataError(f"There are only {np.count_nonzero(sizes)} groups for {count} folds.")
    turns = np.argsort(np.argsort(-sizes, kind="stable")) % (2 * count)
    return np.minimum(turns, 2 * count - 1 - turns)[codes]


def _period_of(times: Column, count: int) -> Integers:
    """Runs of about equal length, which never part equal times."""
    if holds(times) == "category":
        try:
            times = np.array(cells_of(times), "M8[us]")
        except ValueError:
            raise DataError(
                "Folds by time need a column of numbers or dates, not of text."
            ) from None
    values = as_numbers(times).astype(np.float64)
    if np.isnan(values).any():
        raise DataError(
            f"Folds by time need a time in every row, and row {np.isnan(values).argmax()} has none."
        )
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < count:
        raise DataError(
            f"There are only {len(distinct)} different times, and {count - 1} folds need {count}."
        )
    periods = (sizes.cumsum() - sizes / 2) * count // len(values)
    if len(np.unique(periods)) < count:  # One time holds much of the table.
        periods = np.arange(len(distinct)) * count // len(distinct)
    return periods.astype(np.int64)[codes]


def _of_splitter(source: Source, splitter: Any, groups: Any) -> Folds:
    if not hasattr(splitter, "get_n_splits"):
        raise DataError(f"folds must be a number or a scikit-learn splitter, not {splitter!r}.")
    places, columns = _columns(source, None, *([] if groups is None else [groups]))
    target, *labels = (categorize(column).codes for column in columns)
    arguments = np.zeros((len(target), 1)), target, *labels
    try:
        count = _checked(splitter.get_n_splits(*arguments), least=1)
        splits = list(splitter.split(*arguments))
    except ValueError as error:
        raise DataError(str(error)) from None
    uses = np.zeros((count, len(target)), np.int8)
    for use, (learned, scored) in zip(uses, splits, strict=True):
        use[learned] |= _LEARNED
        use[scored] |= _SCORED
    folds = Folds(
        count, f"{count} folds from {type(splitter).__name__}", partial(_looked_up, places, uses)
    )
    return replace(
        folds, is_partition=bool(uses.all() and (uses.sum(axis=0) == count + 1).all() and count > 1)
    )
