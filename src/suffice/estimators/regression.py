"""Bayesian linear regression as a scikit-learn estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from sklearn.base import RegressorMixin

from suffice.arrays import Floats, Seed
from suffice.data.batches import Batch
from suffice.data.roles import Kinds
from suffice.data.source import Source
from suffice.errors import unknown
from suffice.estimators.base import Estimator
from suffice.models.quantities import QuantityModel, target_values
from suffice.models.regression.model import Regression
from suffice.models.regression.settings import Prior, RegressionSettings

if TYPE_CHECKING:
    import polars as pl

Quantities = TypeVar("Quantities", bound=QuantityModel[Any])


class Regressor(RegressorMixin, Estimator[Quantities]):
    """What the linear and the additive regression both answer."""

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean and, if asked, the sd of a new observation, noise included."""
        posterior = self.model_.posterior
        if not return_std:
            return self._answers(X, posterior.mean)
        both = self._answers(X, posterior.mean_and_sd)
        return both[:, 0], both[:, 1]

    def predict_log_density(self, X: Any, y: Any) -> Floats:
        posterior = self.model_.posterior

        def logs(batch: Batch) -> Floats:
            targets = _targets(batch)
            return posterior.each_piece(batch.table, lambda one, at: one.log_density(targets[at]))

        return self._labelled_answers(X, y, logs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn. `suffice.evaluate` scores the uncertainty too."""
        return super().score(X, self._target_values(X, y), sample_weight)

    def explain(self, X: Any) -> pl.DataFrame:
        """For each row, a baseline and each term's contribution, which add up to the prediction."""
        import polars as pl

        model = self.model_
        return pl.concat(
            model.mapped(Source(X), lambda b: pl.DataFrame(model.explanation(b.table)))
        )


class BayesianLinearRegression(Regressor[Regression]):
    """Linear regression with an exact posterior, on numbers, categories, dates and blanks.

    Parameters
    ----------
    prior
        "auto" learns the shrinkage from the data, independently of units. "flat" is least squares
        with Student-t intervals. "ard" learns one relevance for each column. A `Normal` states
        a belief about all coefficients, and `{name: Normal}` about some, the rest being "auto".
    noise_variance
        The variance of the noise if it is known; None integrates it out.
    fit_intercept
        Whether there is an intercept. Its prior is flat unless one is named "intercept".
    columns
        `{name: kind}`, of linear (or number), categorical and ignore. The rest are inferred.
    """

    _model_type, _settings_type = Regression, RegressionSettings

    def __init__(
        self,
        prior: Prior = "auto",
        noise_variance: float | None = None,
        fit_intercept: bool = True,
        columns: Kinds = None,
    ) -> None:
        self.prior = prior
        self.noise_variance = noise_variance
        self.fit_intercept = fit_intercept
        self.columns = columns

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient: numbers first, then their blanks, then levels."""
        return self.model_.posterior.term_names

    @property
    def coef_(self) -> Floats:
        return self.model_.posterior.slopes.copy()

    @property
    def intercept_(self) -> float:
        return self.model_.posterior.intercept

    @property
    def coef_covariance_(self) -> Floats:
        count = len(self.model_.posterior.slopes)
        return self.model_.posterior.coefficients.covariance()[:count, :count]

    @property
    def noise_variance_(self) -> float:
        return self.model_.posterior.noise_variance

    @property
    def log_evidence_(self) -> float:
        """log p(y | X). The difference between two models of one y is their log Bayes factor."""
        return self.model_.posterior.log_evidence

    def predict_interval(
        self, X: Any, level: float = 0.9, of: Literal["observation", "mean"] = "observation"
    ) -> Floats:
        """(rows, 2): the central interval for a new observation, or for the mean at each row."""
        if of not in ("observation", "mean"):
            raise unknown("interval of", of, ("observation", "mean"))
        posterior = self.model_.posterior
        return self._answers(X, lambda table: posterior.interval(table, level, of == "observation"))

    def summary(self, level: float = 0.9) -> pl.DataFrame:
        """The coefficient table: term, mean, sd, lower, upper and P(> 0)."""
        import polars as pl

        return pl.DataFrame(self.model_.posterior.summary(level))

    def sample_coefficients(
        self, n: int, random_state: Seed = None, with_intercept: bool = False
    ) -> Floats:
        """(n, terms) posterior draws; `with_intercept` puts that in a first column."""
        slopes, intercepts, _ = self.model_.posterior.draws(n, np.random.default_rng(random_state))
        return np.column_stack([intercepts, slopes]) if with_intercept else slopes

    def sample(self, X: Any, n: int, random_state: Seed = None) -> Floats:
        """(rows, n) new observations. Those in one column share a draw of the coefficients."""
        posterior, random = self.model_.posterior, np.random.default_rng(random_state)
        draws = posterior.draws(n, random)
        tables = self.model_.mapped(Source(X), lambda batch: batch.table)
        return np.vstack([posterior.observations(table, draws, random) for table in tables])

    def leave_one_out(self, X: Any, y: Any, level: float = 0.9) -> pl.DataFrame:
        """For rows that the model holds, what it would predict without each, in closed form.

        Columns: prediction, lower, upper, sd, log_density, leverage and influence.
        """
        import polars as pl

        posterior = self.model_.posterior
        rows = self._labelled_answers(
            X, y, lambda b: posterior.left_out(b.table, _targets(b), level)
        )
        names = ["prediction", "lower", "upper", "sd", "log_density", "leverage", "influence"]
        return pl.DataFrame(rows, schema=names, orient="row", nan_to_null=True)


def _targets(batch: Batch) -> Floats:
    assert batch.target is not None
    return target_values(batch.target)[:, 0]
