"""Naive Bayes as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from suffice import decisions
from suffice.arrays import Array, Floats
from suffice.data.source import Source
from suffice.estimators.base import Estimator
from suffice.models.naive_bayes.model import Classifier
from suffice.models.naive_bayes.settings import ClassifierSettings

if TYPE_CHECKING:
    import polars as pl

    from suffice.models.networks import BayesianNetwork


class NaiveBayes(ClassifierMixin, Estimator[Classifier]):
    """Naive Bayes on numbers, categories, counts, text and blanks, with calibrated probabilities.

    Parameters
    ----------
    columns
        One kind for all columns, or `{name: kind}`; what is not named is inferred. The kinds are
        gaussian, binned, categorical, bernoulli, poisson, counts, complement, text and ignore;
        and number, which keeps a column and infers its kind.
    prior
        "auto" integrates the parameters out under conjugate priors that do not depend on units.
        A number is that pseudo-count. None is the textbook: frequencies, mean and sample variance.
    class_prior
        `{class: probability}`, or probabilities in the order of `classes_`; None learns them.
    calibrate
        Whether to weigh each column's evidence so that probabilities are not overconfident.
    """

    _model_type, _settings_type = Classifier, ClassifierSettings

    def __init__(
        self,
        columns: str | Mapping[str | int, str] | None = None,
        prior: str | float | None = "auto",
        class_prior: Any = None,
        calibrate: bool = True,
    ) -> None:
        self.columns = columns
        self.prior = prior
        self.class_prior = class_prior
        self.calibrate = calibrate

    @property
    def classes_(self) -> Array:
        return np.array(self.model_.posterior.classes)

    @property
    def columns_(self) -> dict[str, str]:
        """{column: kind} as fitted."""
        return dict(self.model_.conditionals.kinds)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Add rows. `classes` is accepted as in scikit-learn, but none need be announced."""
        return super().partial_fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        return self.classes_[self._answers(X, self.model_.posterior.likeliest)]

    def predict_proba(self, X: Any) -> Floats:
        return self._answers(X, self.model_.posterior.probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        return self._answers(X, self.model_.posterior.log_probabilities)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """log p(class) + Σ weight · log p(cell | class); every weight is 1 without calibration."""
        return self._answers(X, self.model_.posterior.joint)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as in scikit-learn. `suffice.evaluate` scores the uncertainty too."""
        return super().score(X, self._target_values(X, y), sample_weight)

    def decide(self, X: Any, costs: decisions.Costs) -> Array:
        """The cheapest action for each row, from `{action: {true class: cost}}`.

        A cost is a number, or an array with one number for each row.
        """
        return decisions.decide(self.predict_proba(X), self.model_.posterior.classes, costs)

    def expected_costs(self, X: Any, costs: decisions.Costs) -> Floats:
        """(rows, actions), with the actions in the order of `costs`."""
        return decisions.expected_costs(self.predict_proba(X), self.model_.posterior.classes, costs)

    def explain(self, X: Any, label: Any = None) -> pl.DataFrame:
        """For each row, the log-odds of its likeliest class, or `label`, against the best other.

        `prior` and one column for each input add up to `log_odds`. A text column is followed by
        the contribution of each of its words.
        """
        import polars as pl

        from suffice.models.naive_bayes.explanation import explain

        posterior = self.model_.posterior
        return pl.concat(
            self.model_.mapped(Source(X), lambda b: explain(posterior, b.table, label))
        )

    def recalibrate(
        self, X: Any, y: Any, sample_weight: Any = None, learned: bool | None = None
    ) -> Self:
        """Fit the columns' weights on these rows alone, leaving the statistics as they are.

        `learned` says whether the model holds these rows, which are then scored leave-one-out.
        By default it is judged by whether the statistics could contain them.
        """
        source = self._source(X, y, sample_weight)
        self._change(lambda: self._current().recalibrated(source, learned))
        self.calibrate = True
        return self

    def to_network(self) -> BayesianNetwork:
        """The uncalibrated classifier as a network: the class, with an arrow to each column."""
        from suffice.models.naive_bayes.network import to_network

        return to_network(replace(self.model_, calibration=None).posterior)
