"""Scores of a classifier, against one that always gives the base rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice import decisions
from suffice.arrays import Floats, Integers
from suffice.data.batches import Batch
from suffice.data.levels import Levels
from suffice.display import spelled
from suffice.errors import DataError, unknown
from suffice.evaluation.results import Evaluation, ScoreSums, measures
from suffice.models.naive_bayes.model import Classifier
from suffice.statistics.labels import Labels, relabelled

_LEAST = 1e-15  # A class that a fold never saw costs this probability's log, not infinity.
_RELIABILITY_BINS = 10
_MOST_CONFUSED = 20


@dataclass(frozen=True)
class ClassScorer:
    classes: Labels
    costs: decisions.Costs | None = None

    def __post_init__(self) -> None:
        rows = self.costs.values() if isinstance(self.costs, Mapping) else ()
        if any(np.ndim(cost) for row in rows if isinstance(row, Mapping) for cost in row.values()):
            raise DataError("To evaluate, give each cost as one number, not one for each row.")

    def sums(self, model: Classifier, batch: Batch, weights: Floats) -> ScoreSums:
        assert batch.target is not None
        [name] = batch.target.names
        truth = Levels(name, self.classes).encode(batch.target.column(name))
        if truth.min(initial=0) < 0:
            stranger = batch.target.cell(name, int(truth.argmin()))
            raise unknown("class", spelled(stranger), map(spelled, self.classes))
        known = model.posterior.classes
        predicted = relabelled(model.posterior.probabilities(batch.table), known, self.classes)
        sizes = model.summary.statistics.classes.over(self.classes)
        base_rates = np.broadcast_to(sizes / sizes.sum(), predicted.shape)
        count = len(self.classes)
        confusion = np.bincount(truth * count + predicted.argmax(axis=1), weights, count**2)
        return ScoreSums(
            weight=weights.sum(),
            sums=np.array([self._totals(one, truth, weights) for one in (predicted, base_rates)]),
            confusion=confusion.reshape(count, count),
            reliability=_reliability(predicted, truth, weights),
            ranks=_ranks(predicted, truth, weights),
        )

    def evaluation(self, title: str, facts: dict[str, Any], sums: ScoreSums) -> Evaluation:
        log_loss, accuracy, cost = sums["sums"].T / sums["weight"]
        weight, stated, observed = sums["reliability"][:, sums["reliability"][0] > 0]
        rows: dict[str, Any] = {
            "log loss": log_loss,
            "accuracy": accuracy,
            "AUC": (_area_under_curve(sums["ranks"]), 0.5),
            "calibration error": (np.abs(stated - observed).sum() / weight.sum(), None),
        }
        tables = {"measures": measures(rows | ({"cost": cost} if self.costs else {}))}
        if len(names := list(map(spelled, self.classes))) <= _MOST_CONFUSED:
            counts = sums["confusion"].T.round().astype(int).tolist()
            predicted = {f"predicted {name}": row for name, row in zip(names, counts, strict=True)}
            tables["confusion"] = {"true class": names, **predicted}
        curve = {"stated": stated / weight, "observed": observed / weight, "rows": weight}
        notes = ["The baseline always predicts each class's share of the training rows."]
        return Evaluation(title, facts, tables, notes, {k: v.tolist() for k, v in curve.items()})

    def _totals(self, probabilities: Floats, truth: Integers, weights: Floats) -> list[float]:
        own = probabilities[np.arange(len(truth)), truth]
        cost = 0.0
        if self.costs:
            expected = decisions.expected_costs(probabilities, self.classes, self.costs)
            by_class = decisions.expected_costs(np.eye(len(self.classes)), self.classes, self.costs)
            cost = weights @ by_class[truth, expected.argmin(axis=1)]
        right = probabilities.argmax(axis=1) == truth
        return [-weights @ np.log(own.clip(min=_LEAST)), weights @ right, cost]


def _reliability(probabilities: Floats, truth: Integers, weights: Floats) -> Floats:
    """(3, bins) weight, probability and outcome, of the second of two classes or the top one."""
    judged = np.ones_like(truth) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(truth)), judged]
    bins = (stated * _RELIABILITY_BINS).astype(int).clip(max=_RELIABILITY_BINS - 1)
    amounts = (weights, weights * stated, weights * (judged == truth))
    return np.array([np.bincount(bins, amount, _RELIABILITY_BINS) for amount in amounts])


def _ranks(probabilities: Floats, truth: Integers, weights: Floats) -> Floats:
    """(classes, 2, bins): each class's log-odds on a fine grid, for other rows and for its own."""
    count = probabilities.shape[1]
    bins = max(256, min(1 << 14, (1 << 19) // count))
    clipped = probabilities.clip(_LEAST, 1 - _LEAST)
    # Clipped log-odds lie within ±34.6, whose arcsinh is just under 4.3.
    position = (np.arcsinh(np.log(clipped / (1 - clipped))) / 8.6 + 0.5) * bins
    own = truth[:, None] == np.arange(count)
    cells = (2 * np.arange(count) + own) * bins + position.astype(int)
    counts = np.bincount(cells.ravel(), np.repeat(weights, count), 2 * count * bins)
    return np.asarray(counts, np.float64).reshape(count, 2, bins)


def _area_under_curve(ranks: Floats) -> float | None:
    """One-against-rest AUC as the Mann-Whitney statistic (Hanley and McNeil, 1982), averaged."""
    others, own = ranks[:, 0], ranks[:, 1]
    pairs = others.sum(axis=1) * own.sum(axis=1)
    wins = (own * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
    return float(np.mean(wins[pairs > 0] / pairs[pairs > 0])) if pairs.any() else None
