"""What pictures are drawn from: a model of the right kind, and a bounded sample of rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from suffice.arrays import Integers
from suffice.data.frames import stacked
from suffice.data.names import match_names
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, unknown
from suffice.models.supervised import Supervised

MOST_DOTS = 2_000

Model = TypeVar("Model")


class ShownRows(NamedTuple):
    table: Table
    target: Table
    positions: Integers
    """Of these rows among all that were read."""
    total: int
    """How many rows they stand for."""
    read: int = 0
    """With those that lack a target."""

    @property
    def caption(self) -> str:
        return "rows" if self.total <= MOST_DOTS else f"sample of {self.total:,} rows"

    def take(self, rows: Integers) -> "ShownRows":
        return ShownRows(
            self.table.take(rows), self.target.take(rows), self.positions[rows], self.total
        )


def model_of(given: Any, kind: type[Model]) -> Model:
    """The immutable model, which an estimator holds as `model_`."""
    model = given.model_ if hasattr(type(given), "model_") else given
    if not isinstance(model, kind):
        raise DataError(f"This picture is of a {kind.__name__}, not a {type(given).__name__}.")
    return model


def chosen(what: str, name: object, choices: Sequence[str]) -> str:
    """The choice that the name spells. A whole number is the column of an array."""
    spelling = f"x{name}" if isinstance(name, int) and str(name) not in choices else str(name)
    for found in match_names([spelling], choices).values():
        return found
    raise unknown(what, name, choices)


def source_of(model: Supervised[Any], X: Any, y: Any) -> Source:
    """Without `y`, the target is the column of `X` that has the name it had in fitting."""
    if isinstance(X, Source):
        return X
    if y is None and model.held.schema.target is None:
        raise DataError("Give y: the model does not know its target's name.")
    return model.labelled(Source(X), y) if isinstance(y, str | None) else Source(X, y)


def sample_of(model: Supervised[Any], X: Any, y: Any) -> ShownRows:
    """At most `MOST_DOTS` of the rows that have a target: those with the lowest random tickets."""
    if isinstance(X, ShownRows):
        return X
    random, sample, tickets, read = np.random.default_rng(0), None, np.empty(0), 0
    for batch in model.matched(source_of(model, X, y)).batches():
        assert batch.target is not None
        blanks, count = model.blank_targets(batch.target), len(batch.table)
        rows = np.arange(count) if blanks is None else np.flatnonzero(~blanks)
        tickets = np.append(tickets, random.random(len(rows)))
        kept = np.sort(np.argsort(tickets)[:MOST_DOTS])
        held = len(tickets) - len(rows)
        new = ShownRows(batch.table, batch.target, read + np.arange(count), len(rows))
        new = new.take(rows[kept[kept >= held] - held])
        sample = _joined(sample.take(kept[kept < held]), new) if sample and held else new
        tickets, read = tickets[kept], read + count
    if sample is None or not sample.total:
        raise DataError("There are no rows with a target to draw.")
    return sample._replace(read=read)


def _joined(one: ShownRows, other: ShownRows) -> ShownRows:
    return ShownRows(
        stacked([one.table, other.table]),
        stacked([one.target, other.target]),
        np.append(one.positions, other.positions),
        one.total + other.total,
    )
