"""The columns that `suffice predict` writes, for each kind of model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from suffice import decisions
from suffice.arrays import Floats
from suffice.data.batches import Batch
from suffice.data.names import folded
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.display import spelled
from suffice.errors import DataError, listed, note
from suffice.models.naive_bayes.explanation import explain, reasons
from suffice.models.naive_bayes.model import Classifier
from suffice.models.quantities import QuantityModel
from suffice.models.supervised import Supervised

if TYPE_CHECKING:
    from suffice.models.networks.queries.rows import Rows
    from suffice.models.networks.variables import Variable


@dataclass(frozen=True)
class Predictions:
    level: float
    costs: decisions.Costs | None
    explained: bool
    target: str | None

    def tables(self, model: Any, source: Source) -> Iterator[pl.DataFrame]:
        if isinstance(model, Supervised):
            if self.target is not None:
                raise DataError("This model has its own target. --target is for a network.")
            return model.mapped(source, partial(self._of_model, model, _UnseenLevels(model)))
        if self.explained:
            raise DataError("--explain needs a regression or a classifier.")
        from suffice.models.networks.queries.rows import Rows, over_rows

        if self.target is not None:
            variable = model.compiled.variable(self.target)
            return over_rows(model.compiled, source, partial(self._of_network, variable), variable)
        if self.costs is not None or source.keep:
            raise DataError("With a network, --costs and --keep need a --target.")
        return over_rows(model.compiled, source, Rows.completed)

    def _of_model(
        self, model: Supervised[Any], unseen: _UnseenLevels, batch: Batch
    ) -> pl.DataFrame:
        unseen.look_at(batch.table)
        if isinstance(model, QuantityModel):
            columns = self._quantities(model.posterior.each_piece(batch.table, self._summaries))
            if self.explained:
                parts = pl.DataFrame(model.explanation(batch.table))
                columns |= {"baseline": parts[:, 0], "reasons": reasons(parts, in_units=True)}
            return _beside(batch, columns)
        assert isinstance(model, Classifier)
        columns = self._classes(model.posterior.classes, model.posterior.probabilities(batch.table))
        if self.explained:
            columns["reasons"] = reasons(explain(model.posterior, batch.table))
        return _beside(batch, columns)

    def _summaries(self, predictive: Any, _: slice) -> Floats:
        bounds = predictive.interval(self.level)
        return np.column_stack([predictive.mean(), predictive.sd(), bounds])

    def _of_network(self, variable: Variable, rows: Rows) -> pl.DataFrame:
        if variable.states:
            return _beside(rows.batch, self._classes(variable.states, rows.probabilities(variable)))
        return _beside(rows.batch, self._quantities(rows.summaries(variable, self.level)))

    def _quantities(self, summaries: Floats) -> dict[str, Any]:
        if self.costs is not None:
            raise DataError("--costs apply to classes, but this predicts a quantity.")
        mean, sd, lower, upper = summaries.T
        return {"prediction": mean, "lower": lower, "upper": upper, "sd": sd}

    def _classes(self, classes: Sequence[Any], probabilities: Floats) -> dict[str, Any]:
        whole = [int(c) if isinstance(c, float) and c.is_integer() else c for c in classes]
        columns = {
            "prediction": pl.Series(whole, strict=False).gather(probabilities.argmax(axis=1))
        }
        columns |= {f"p_{spelled(c)}": p for c, p in zip(classes, probabilities.T, strict=True)}
        if self.costs is not None:
            expected = decisions.expected_costs(probabilities, classes, self.costs)
            columns["decision"] = pl.Series(list(self.costs)).gather(expected.argmin(axis=1))
            columns |= {f"cost_{a}": cost for a, cost in zip(self.costs, expected.T, strict=True)}
        return columns


class _UnseenLevels:
    """Notes the first unseen level of each column, since it may be a slip of the hand."""

    def __init__(self, model: Supervised[Any]) -> None:
        known, columns = model.known_levels(), model.inputs.columns("category")
        self._known = {name: set(map(folded, known[name])) for name in columns}

    def look_at(self, table: Table) -> None:
        for name, known in list(self._known.items()):
            levels = table.categories(name, textual=True).levels
            if unseen := [level for level in levels if folded(level) not in known]:
                self._known.pop(name, None)
                note(f"In {name!r}, the model has never seen {listed(unseen, 3)}.")


def _beside(batch: Batch, answers: dict[str, Any]) -> pl.DataFrame:
    """The answers, after the columns that the user asked to keep."""
    kept = {} if batch.kept is None else {n: batch.kept.column(n) for n in batch.kept.names}
    return pl.DataFrame({f"{n} (input)" if n in answers else n: kept[n] for n in kept} | answers)
