"""`suffice.evaluate`."""

from typing import Any

from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.estimators.base import Estimator
from suffice.evaluation.results import Evaluation
from suffice.evaluation.validation import cross_validate, score


def evaluate(
    model: Estimator[Any],
    X: Any,
    y: Any,
    folds: int | None = 5,
    level: float = 0.9,
    costs: Costs | None = None,
    sample_weight: Any = None,
) -> Evaluation:
    """Cross-validate the model's settings; or, with `folds=None`, score it as it is fitted.

    The result prints as a table, and `.scores` holds the numbers by name.
    """
    source = Source(X, y, sample_weight)
    if folds is None:
        return score(model.model_, source, level, costs)
    return cross_validate(model.unfitted_model(), source, folds, level, costs)
