"""Scores of a regression, against one Gaussian for every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.student import StudentMixture
from suffice.data.batches import Batch
from suffice.evaluation.results import Evaluation, ScoreSums, measures
from suffice.models.quantities import QuantityModel, target_values
from suffice.statistics.moments import Moments

_LEVELS = np.append(np.arange(1, 20) / 20, 0.99)
_SIZES = 4096


@dataclass(frozen=True)
class QuantityScorer:
    level: float
    targets: Moments
    """Of all rows. They set the grid on which predictions are told apart by size."""

    def sums(self, model: QuantityModel[Any], batch: Batch, weights: Floats) -> ScoreSums:
        assert batch.target is not None
        truth, seen = target_values(batch.target)[:, 0], model.target_moments
        ones = np.ones((len(truth), 1))
        baseline = StudentMixture(np.ones(1), seen.mean * ones, _variance(seen) * ones, np.inf)
        ours = model.posterior.each_piece(
            batch.table, lambda predictive, rows: self._scores(predictive, truth[rows])
        )
        both = np.array([weights @ ours, weights @ self._scores(baseline, truth)])
        predictions, _, _, _, covered, widths = ours.T[:6]
        steps = np.arcsinh((predictions - self.targets.mean) / np.sqrt(_variance(self.targets)))
        cells = ((steps.clip(-3.99, 3.99) / 8 + 0.5) * _SIZES).astype(int)
        by_size = [
            np.bincount(cells, weights * one, _SIZES) for one in (1, predictions, covered, widths)
        ]
        return ScoreSums(weight=weights.sum(), sums=both[:, 1:], by_size=np.array(by_size))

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
            {"measures": measures(rows), "thirds": _thirds(sums["by_size"])},
            ["The baseline always predicts the mean and spread of the training rows."],
            {"stated": _LEVELS.tolist(), "observed": [float(ours) for ours, _ in curve]},
        )

    def _scores(self, predictive: Any, truth: Floats) -> Floats:
        errors = truth - predictive.mean()
        lower, upper = predictive.interval(self.level).T
        covered = (lower <= truth) & (truth <= upper)
        narrowest = np.abs(2 * predictive.below(truth) - 1)
        each = [
            predictive.mean(),
            errors**2,
            np.abs(errors),
            predictive.log_density(truth),
            covered,
            upper - lower,
        ]
        return np.column_stack([*each, narrowest[:, None] <= _LEVELS])


def _variance(moments: Moments) -> float:
    return max(float(moments.scatter[0] / moments.weight), 1e-300)


def _thirds(by_size: Floats) -> dict[str, list[Any]]:
    """An average can hide intervals that are too wide at one end and too narrow at the other."""
    weights = by_size[0]
    thirds = ((weights.cumsum() - weights / 2) * 3 / weights.sum()).astype(int).clip(max=2)
    weight, *totals = (np.bincount(thirds, part, 3) for part in by_size)
    held = np.flatnonzero(weight)
    headings = ("mean prediction", "coverage", "interval width")
    names = [("lowest third", "middle third", "highest third")[at] for at in held]
    columns = {
        key: (total[held] / weight[held]).tolist()
        for key, total in zip(headings, totals, strict=True)
    }
    return {"predictions": names, **columns}
