"""Scores of a regression, against one Gaussian for every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import StudentMixture
from suffice.data.batches import Batch
from suffice.evaluation.results import Evaluation, ScoreSums, measures
from suffice.models.regression.model import Regression
from suffice.models.regression.statistics import target_values
from suffice.models.regression.terms import TARGET

_LEVELS = np.append(np.arange(1, 20) / 20, 0.99)


@dataclass(frozen=True)
class QuantityScorer:
    level: float = 0.9

    def sums(self, model: Regression, batch: Batch, weights: Floats) -> ScoreSums:
        assert batch.target is not None
        truth = target_values(batch.target)[:, 0]
        seen = model.summary.statistics.pooled.over((TARGET,))
        ones = np.ones((len(truth), 1))
        spread = max(seen.scatter[0] / seen.weight, 1e-300)
        baseline = StudentMixture(np.ones(1), seen.mean * ones, spread * ones, np.inf)
        ours = model.posterior.each_piece(
            batch.table, lambda predictive, rows: self._scores(predictive, truth[rows])
        )
        both = np.array([weights @ ours, weights @ self._scores(baseline, truth)])
        return ScoreSums(weight=weights.sum(), sums=both)

    def evaluation(self, title: str, facts: dict[str, Any], sums: ScoreSums) -> Evaluation:
        squared, absolute, log_density, coverage, width, *curve = sums["sums"].T / sums["weight"]
        rows = {
            "RMSE": np.sqrt(squared),
            "MAE": absolute,
            "log density": log_density,
            "coverage": coverage,
            "interval width": width,
        }
        return Evaluation(
            title,
            facts | {"interval level": self.level},
            {"measures": measures(rows)},
            ["The baseline always predicts the mean and spread of the training rows."],
            {"stated": _LEVELS.tolist(), "observed": [float(ours) for ours, _ in curve]},
        )

    def _scores(self, predictive: StudentMixture, truth: Floats) -> Floats:
        errors = truth - predictive.mean()
        lower, upper = predictive.interval(self.level).T
        covered = (lower <= truth) & (truth <= upper)
        narrowest = np.abs(2 * predictive.below(truth) - 1)
        each = [errors**2, np.abs(errors), predictive.log_density(truth), covered, upper - lower]
        return np.column_stack([*each, narrowest[:, None] <= _LEVELS])
