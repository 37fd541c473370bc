"""Additive regression as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.arrays import Floats, Seed
from suffice.data.roles import Kinds
from suffice.data.source import Source
from suffice.estimators.regression import Regressor
from suffice.models.additive import terms
from suffice.models.additive.model import Additive
from suffice.models.additive.settings import AdditiveSettings

if TYPE_CHECKING:
    import polars as pl


class AdditiveRegression(Regressor[Additive]):
    """A curve for each column and a surface for some pairs, with intervals that follow the row.

    Parameters
    ----------
    columns
        `{name: kind}`, of smooth, linear, categorical, group and ignore. The rest are inferred.
    interactions
        "auto" keeps the pairs that the evidence supports. None has no pairs, and a list of pairs
        of columns has just those.
    """

    _model_type, _settings_type = Additive, AdditiveSettings

    def __init__(self, columns: Kinds = None, interactions: Any = "auto") -> None:
        self.columns = columns
        self.interactions = interactions

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """(rows, 2): the interval for a new observation."""
        return self._predicted(X, lambda predictive: predictive.interval(level))

    def predict_quantiles(self, X: Any, quantiles: Sequence[float]) -> Floats:
        """(rows, quantiles) of a new observation."""
        wanted = np.ravel(quantiles).tolist()
        return self._predicted(X, lambda one: np.column_stack(list(map(one.quantile, wanted))))

    def sample(self, X: Any, n: int, random_state: Seed = None) -> Floats:
        """(rows, n) new observations, drawn independently for each row."""
        posterior, random = self.model_.posterior, np.random.default_rng(random_state)
        tables = self.model_.mapped(Source(X), lambda batch: batch.table)
        return np.vstack(
            [posterior.each_piece(t, lambda one, _: one.sample(n, random)) for t in tables]
        )

    def summary(self) -> pl.DataFrame:
        """A row for each column and pair, the most important first.

        `importance` is the sd of the term's contribution, in the target's units.
        """
        import polars as pl

        return pl.DataFrame(terms.summary(self.model_.posterior))

    def curve(self, column: str | int, level: float = 0.9) -> pl.DataFrame:
        """A column's contribution across its values: value, mean, lower and upper.

        A date's cycles go by their names in `summary`.
        """
        import polars as pl

        return pl.DataFrame(terms.curve(self.model_.posterior, column, level))

    def _predicted(self, X: Any, answer: Any) -> Floats:
        posterior = self.model_.posterior
        return self._answers(
            X, lambda table: posterior.each_piece(table, lambda one, _: answer(one))
        )
