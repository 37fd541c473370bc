"""A fitted model in words and one table, for a terminal, a notebook or a program."""

from typing import Any

import numpy as np

from suffice.display import Description, row_count, spelled
from suffice.errors import DataError
from suffice.models.additive import terms
from suffice.models.additive.model import Additive
from suffice.models.naive_bayes.model import Classifier
from suffice.models.regression.model import Regression
from suffice.models.supervised import Supervised


def describe(model: Any, level: float = 0.9) -> Description:
    if isinstance(model, Regression):
        return _regression(model, level)
    if isinstance(model, Additive):
        return _additive(model)
    return _classifier(model) if isinstance(model, Classifier) else model.describe()


def _regression(model: Regression, level: float) -> Description:
    prior = model.settings.prior
    facts = _common_facts(model) | {"prior": prior if isinstance(prior, str) else "stated"}
    facts, title = facts | _columns_by_type(model), model.title
    try:
        posterior = model.posterior
    except DataError as error:  # A flat prior may still be waiting for rows.
        return Description(title, facts, {}, [*model.notes(), str(error)])
    facts |= {"noise sd": posterior.noise_variance**0.5, "log evidence": posterior.log_evidence}
    table = {name: np.asarray(values).tolist() for name, values in posterior.summary(level).items()}
    table["P(> 0)"] = [round(value, 4) for value in table["P(> 0)"]]
    return Description(
        title, facts | {"interval level": level}, {"coefficients": table}, model.notes()
    )


def _additive(model: Additive) -> Description:
    facts, table = _common_facts(model) | _columns_by_type(model), terms.summary(model.posterior)
    if model.summary.statistics.weight > model.summary.rows:  # Its weights are relative.
        facts["rows"] = model.summary.rows
    notes = ["Importance is the sd of a term's contribution to the prediction.", *model.notes()]
    return Description(model.title, facts, {"terms": table}, notes)


def _columns_by_type(model: Supervised[Any]) -> dict[str, Any]:
    schema = model.summary.schema
    schema = schema.retyped(dict.fromkeys(schema.columns("code"), "category"))
    return {f"{held} columns": list(schema.columns(held)) for held in sorted(schema.distinct_types)}


def _classifier(model: Classifier) -> Description:
    posterior, kinds = model.posterior, model.conditionals.kinds
    sizes = model.summary.statistics.classes.over(posterior.classes)
    shares = dict(zip(map(spelled, posterior.classes), (sizes / sizes.sum()).tolist(), strict=True))
    facts = _common_facts(model) | {"classes": shares, "calibrated": model.settings.calibrate}
    flat = np.concatenate([[], *posterior.weights]).round(2).tolist()
    weights = dict(zip(posterior.terms, flat, strict=True))
    table: dict[str, list[Any]] = {
        "column": list(kinds),
        "kind": list(kinds.values()),
        "weight": [weights.get((n, "value"), weights.get((k, "bag"))) for n, k in kinds.items()],
    }
    if any(aspect == "blank" for _, aspect in weights):
        table["weight of blanks"] = [weights.get((name, "blank")) for name in kinds]
    return Description("Naive Bayes classifier", facts, {"columns": table}, model.notes())


def _common_facts(model: Supervised[Any]) -> dict[str, Any]:
    summary = model.summary
    rows = row_count(summary.statistics.weight)
    facts = {"target": summary.schema.target or "y", "rows": rows}
    return facts | ({"rows without a target": summary.skipped} if summary.skipped else {})
