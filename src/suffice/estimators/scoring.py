"""`suffice.evaluate`."""

from typing import Any

from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError
from suffice.estimators.base import Estimator
from suffice.evaluation.folds import Folds
from suffice.evaluation.results import Evaluation
from suffice.evaluation.validation import cross_validate, score


def evaluate(
    model: Estimator[Any],
    X: Any,
    y: Any,
    folds: Any = 5,
    level: float = 0.9,
    costs: Costs | None = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
) -> Evaluation:
    """Cross-validate the model's settings; or, with `folds=None`, score it as it is fitted.

    `folds` is a number or a scikit-learn splitter. With `groups`, no group is split between folds.
    With `time`, each period is predicted from those before it. Each is a column's name, or values.

    The result prints as a table, and `.scores` holds the numbers by name.
    """
    source = Source(X, y, sample_weight)
    if folds is None:
        if groups is not None or time is not None:
            raise DataError("groups and time choose folds, so they need a number of folds.")
        return score(model.model_, source, level, costs)
    return cross_validate(
        model.unfitted_model(), source, Folds.of(source, folds, groups, time), level, costs
    )
