"""What pictures are drawn from: a model of the right kind, and a bounded sample of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from suffice.data.names import match_names
from suffice.data.reservoir import Reservoir
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, unknown
from suffice.models.mutable import unwrapped
from suffice.models.supervised import Supervised

MOST_DOTS = 2_000

_SEED = 0x5EED_D075  # Not a small one, whose draws may be the very values of a made-up column.
_PUBLIC_WORDS = {
    "Additive": "an additive regression",
    "Regression": "a linear regression",
    "QuantityModel": "a regression",
    "Classifier": "a naive Bayes classifier",
    "Supervised": "a regression or a classifier",
    "BayesianNetwork": "a Bayesian network",
    "FactorGraph": "a factor graph",
}

Model = TypeVar("Model")


@dataclass(frozen=True, eq=False)
class ShownRows(Reservoir):
    target: Table
    read: int = 0
    """With those that lack a target. Here `positions` count all the rows that were read."""

    @property
    def caption(self) -> str:
        return "rows" if self.total <= MOST_DOTS else f"sample of {self.total:,} rows"


def model_of(given: Any, kind: type[Model]) -> Model:
    if not isinstance(model := given if isinstance(given, kind) else unwrapped(given), kind):
        raise DataError(f"This picture is of {_in_words(kind)}, not {_in_words(type(model))}.")
    return model


def _in_words(kind: type) -> str:
    return _PUBLIC_WORDS.get(kind.__name__, f"an object of type {kind.__name__}")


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
    if y is None and model.summary.schema.target is None:
        raise DataError("Give y: the model does not know its target's name.")
    return model.labelled(Source(X), y) if isinstance(y, str | None) else Source(X, y)


def sample_of(model: Supervised[Any], X: Any, y: Any) -> ShownRows:
    """At most `MOST_DOTS` of the rows that have a target, drawn uniformly."""
    if isinstance(X, ShownRows):
        return X
    random, sample, read = np.random.default_rng(_SEED), None, 0
    for batch in model.asked(source_of(model, X, y)).batches():
        assert batch.target is not None
        blanks, count = model.blank_targets(batch.target), len(batch.table)
        rows = np.arange(count) if blanks is None else np.flatnonzero(~blanks)
        labelled = batch if blanks is None else batch.take(rows)
        new = ShownRows.drawn(labelled, MOST_DOTS, None, random)
        new = replace(new, positions=read + rows[new.positions])
        sample, read = sample + new if sample else new, read + count
    if sample is None or not sample.total:
        raise DataError("There are no rows with a target to draw.")
    return replace(sample, read=read)
