"""Why a row got its class: contributions that add up to the log-odds."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from suffice.arrays import Floats, Integers
from suffice.data.table import Table
from suffice.errors import DataError, unknown
from suffice.models.naive_bayes.likelihoods.multinomial import (
    BernoulliLikelihood,
    MultinomialLikelihood,
    canonical,
)
from suffice.models.naive_bayes.posterior import ClassPosterior

HEADINGS = ("class", "against", "log_odds", "prior")


def explain(posterior: ClassPosterior, table: Table, label: Any = None) -> pl.DataFrame:
    """One row for each row: `label`, or else the likeliest class, against its strongest rival."""
    classes = posterior.classes
    if len(classes) < 2:
        raise DataError("The model knows only one class, so there is nothing to explain.")
    if label is not None and label not in classes:
        raise unknown("class", label, classes)
    pieces = table.pieces(len(posterior.terms) * len(classes))
    return pl.concat(_explain(posterior, table.take(rows), label) for rows in pieces)


def reasons(explanation: pl.DataFrame, most: int = 3) -> pl.Series:
    """Each row's largest contributions as text, with words in place of the text they are in."""
    rows = explanation.drop(HEADINGS).with_row_index("(row)")
    lists = [name for name, dtype in rows.schema.items() if dtype == pl.List]
    whole = rows.drop(*lists, *(name.removesuffix(" words") for name in lists))
    parts = [whole.unpivot(index="(row)", variable_name="word", value_name="contribution")]
    parts += [rows.select("(row)", name).explode(name).unnest(name) for name in lists]
    size = pl.col("contribution")
    sign = pl.when(size > 0).then(pl.lit("+")).otherwise(pl.lit(""))
    text = pl.format("{} ({}{})", "word", sign, size.round(2))
    found = (
        pl.concat([part for part in parts if part.height] or parts, how="vertical_relaxed")
        .filter(size.cast(pl.Float64).abs() >= 0.005)
        .group_by("(row)")
        .agg(text.sort_by(size.abs(), descending=True).head(most).str.join("; ").alias("reasons"))
    )
    return rows.join(found, on="(row)", how="left", maintain_order="left")["reasons"]


def _explain(posterior: ClassPosterior, table: Table, label: Any) -> pl.DataFrame:
    rows, classes = np.arange(len(table)), posterior.classes
    logs = posterior.log_probabilities(table)
    chosen = logs.argmax(axis=1) if label is None else np.full(len(rows), classes.index(label))
    others = logs.clip(min=-1e300)
    others[rows, chosen] = -np.inf
    rival = others.argmax(axis=1)

    sums: dict[str, Floats] = {}
    words: dict[str, pl.Series] = {}
    with np.errstate(invalid="ignore"):
        for likelihood, weights in zip(
            posterior.conditionals.likelihoods, posterior.weights, strict=True
        ):
            each = likelihood.each(table)
            gaps = weights[:, None] * (each[:, rows, chosen] - each[:, rows, rival])
            for (name, _), gap in zip(likelihood.terms, gaps, strict=True):
                sums[name] = sums.get(name, 0) + gap
            if isinstance(likelihood, MultinomialLikelihood | BernoulliLikelihood):
                words[likelihood.name] = _words(likelihood, table, weights[0], chosen, rival)

    names = pl.Series(classes, strict=False)
    log_odds = logs[rows, chosen] - logs[rows, rival]
    prior = posterior.log_prior[chosen] - posterior.log_prior[rival]
    columns: dict[str, Any] = dict(
        zip(HEADINGS, (names.gather(chosen), names.gather(rival), log_odds, prior), strict=True)
    )
    schema = posterior.conditionals.schema
    for name in dict.fromkeys([*(name for name in schema.names if name in sums), *sums]):
        heading = f"{name} (column)" if name in columns else name
        columns[heading] = sums[name]
        if name in words:
            columns[f"{heading} words"] = words[name]
    return pl.DataFrame(columns)


def _words(
    bag: MultinomialLikelihood | BernoulliLikelihood,
    table: Table,
    weight: float,
    chosen: Integers,
    rival: Integers,
) -> pl.Series:
    """For each row, a list of {word, contribution} with the largest first."""
    matrix = canonical(bag.matrix(table))
    owners, logs = np.repeat(np.arange(len(table)), np.diff(matrix.indptr)), bag.logs
    gaps = logs[matrix.indices, chosen[owners]] - logs[matrix.indices, rival[owners]]
    gaps *= weight * matrix.data * bag.damping(matrix)[owners, 0]
    order = np.lexsort((-np.abs(gaps), owners))
    words = pl.Series([bag.items[item] for item in matrix.indices[order].tolist()], dtype=pl.String)
    cells = pl.DataFrame({"word": words, "contribution": gaps[order]}).to_struct().implode()
    bounds = pl.DataFrame({"start": matrix.indptr[:-1], "length": np.diff(matrix.indptr)})
    return bounds.select(pl.lit(cells).first().list.slice("start", "length")).to_series()
