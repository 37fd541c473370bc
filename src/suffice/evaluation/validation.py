"""Cross-validation in two passes: summarise each fold, then score it with the merged others."""

import warnings
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

from suffice.data.batches import Batch
from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError, Note
from suffice.evaluation.classes import ClassScorer
from suffice.evaluation.folds import Folds
from suffice.evaluation.quantities import QuantityScorer
from suffice.evaluation.results import Evaluation, ScoreSums
from suffice.fitting.map_merge import summarise
from suffice.models.naive_bayes.model import Classifier
from suffice.models.quantities import QuantityModel
from suffice.models.regression.model import Regression
from suffice.models.supervised import Supervised


def cross_validate(
    model: Supervised[Any],
    source: Source,
    folds: Folds | int = 5,
    level: float = 0.9,
    costs: Costs | None = None,
) -> Evaluation:
    """Score the model's settings. Whatever it has already learned plays no part."""
    folds = folds if isinstance(folds, Folds) else Folds.of(source, folds)
    prior = model.emptied()
    source = prior.planned(source)
    if folds.is_partition:
        parts = prior.summaries(source, folds.scored)
        total = reduce(add, parts)
        learned = [reduce(add, parts[:fold] + parts[fold + 1 :]) for fold in range(folds.count)]
    else:
        [total] = prior.summaries(source)
        parts = learned = prior.summaries(source.under(total.schema), folds.learned, fixed=True)
    whole = prior.absorbed(total)
    if not all(part.rows for part in parts):
        raise DataError(f"There are too few rows to make {folds.count} folds.")
    with warnings.catch_warnings(action="ignore", category=Note):
        # Every fold gives its columns the roles that they have in the whole table.
        models = [
            prior.absorbed(
                prior.completed(
                    replace(rows, profile=total.profile), source, partial(folds.learned_by, at)
                )
            )
            for at, rows in enumerate(learned)
        ]
    evaluation = _scored(models, whole, source, level, costs, folds)
    return replace(evaluation, notes=evaluation.notes + whole.notes())


def score(
    model: Supervised[Any], source: Source, level: float = 0.9, costs: Costs | None = None
) -> Evaluation:
    """Score a fitted model on the rows of `source`."""
    return _scored([model], model, model.asked(source), level, costs, None)


def _scored(
    models: list[Any],
    whole: Supervised[Any],
    source: Source,
    level: float,
    costs: Costs | None,
    folds: Folds | None,
) -> Evaluation:
    scorer: ClassScorer | QuantityScorer
    if isinstance(whole, Classifier):
        scorer, name = ClassScorer(whole.posterior.classes, costs), "Naive Bayes"
    elif costs:
        raise DataError("Costs apply to classes, but this model is a regression.")
    else:
        assert isinstance(whole, QuantityModel)
        scorer = QuantityScorer(level, whole.target_moments)
        name = "Regression" if isinstance(whole, Regression) else whole.title
    sums = summarise(source, partial(_score_batch, scorer, models, folds))
    if not sums["weight"]:
        raise DataError("There are no rows with a target to score.")
    facts = {"target": whole.summary.schema.target or "y", "rows": round(sums["weight"])}
    method = folds.method if folds else "the given rows"
    evaluation = scorer.evaluation(f"{name}, scored on {method}", facts, sums)
    return replace(evaluation, method=method, folds=folds.count if folds else None)


def _score_batch(
    scorer: ClassScorer | QuantityScorer, models: list[Any], folds: Folds | None, batch: Batch
) -> ScoreSums:
    parts = []
    for model, rows in zip(models, folds.scored(batch) if folds else [batch], strict=True):
        rows, _ = model.usable(rows)
        parts.append(scorer.sums(model, rows, rows.row_weights()))
    return reduce(add, parts)
