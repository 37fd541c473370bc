"""Cross-validation in two passes: summarise each fold, then score it with the merged others."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from suffice.data.batches import Batch
from suffice.data.source import Source
from suffice.decisions import Costs
from suffice.errors import DataError, Note
from suffice.evaluation.classes import ClassScorer
from suffice.evaluation.quantities import QuantityScorer
from suffice.evaluation.results import Evaluation, ScoreSums
from suffice.fitting.map_merge import summarise
from suffice.models.naive_bayes.model import Classifier
from suffice.models.supervised import Supervised


def cross_validate(
    model: Supervised[Any],
    source: Source,
    folds: int = 5,
    level: float = 0.9,
    costs: Costs | None = None,
) -> Evaluation:
    """Score the model's settings. Whatever it has already learned plays no part."""
    if not 2 <= folds <= 100:
        raise DataError(f"There must be between 2 and 100 folds, not {folds}.")
    prior = model.emptied()
    source = prior.planned(source)
    summaries = prior.summaries(source, partial(_split, folds=folds))
    total = reduce(add, summaries)
    whole = prior.absorbed(total)
    # Every fold gives its columns the roles that they have in the whole table.
    rests = (reduce(add, summaries[:fold] + summaries[fold + 1 :]) for fold in range(folds))
    if sum(summary.rows > 0 for summary in summaries) < folds:
        raise DataError(f"There are too few rows to make {folds} folds.")
    with warnings.catch_warnings(action="ignore", category=Note):
        models = [prior.absorbed(replace(rest, profile=total.profile)) for rest in rests]
    evaluation = _scored(models, whole, source, level, costs)
    return replace(evaluation, notes=evaluation.notes + whole.notes())


def score(
    model: Supervised[Any], source: Source, level: float = 0.9, costs: Costs | None = None
) -> Evaluation:
    """Score a fitted model on the rows of `source`."""
    source = model.asked(source)
    return _scored([model], model, source, level, costs)


def fold_of(rows: Sequence[int], folds: int) -> Any:
    """Each run of `folds` rows is dealt out from a scrambled start, so no cycle lines up."""
    runs, places = np.divmod(np.asarray(rows, dtype=np.uint64), np.uint64(folds))
    mixed = runs * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return (places + (mixed >> np.uint64(33))) % np.uint64(folds)


def _split(batch: Batch, folds: int) -> list[Batch]:
    if folds == 1:
        return [batch]
    fold = fold_of(batch.table.origin.rows, folds)  # type: ignore[arg-type]
    return [batch.take(np.flatnonzero(fold == at)) for at in range(folds)]


def _scored(
    models: list[Any],
    whole: Supervised[Any],
    source: Source,
    level: float,
    costs: Costs | None,
) -> Evaluation:
    scorer: ClassScorer | QuantityScorer
    if isinstance(whole, Classifier):
        scorer, name = ClassScorer(whole.posterior.classes, costs), "Naive Bayes"
    elif costs:
        raise DataError("Costs apply to classes, but this model is a regression.")
    else:
        scorer, name = QuantityScorer(level), "Regression"
    sums = summarise(source, partial(_score_batch, scorer, models))
    if not sums["weight"]:
        raise DataError("There are no rows with a target to score.")
    facts = {"target": whole.summary.schema.target or "y", "rows": round(sums["weight"])}
    folds = len(models) if len(models) > 1 else None
    method = f"{folds}-fold cross-validation" if folds else "the given rows"
    evaluation = scorer.evaluation(f"{name}, scored on {method}", facts, sums)
    return replace(evaluation, method=method, folds=folds)


def _score_batch(
    scorer: ClassScorer | QuantityScorer, models: list[Any], batch: Batch
) -> ScoreSums:
    parts = []
    for model, part in zip(models, _split(batch, len(models)), strict=True):
        part, _ = model.usable(part)
        weights = np.ones(len(part.table)) if part.weights is None else part.weights
        parts.append(scorer.sums(model, part, weights))
    return reduce(add, parts)
