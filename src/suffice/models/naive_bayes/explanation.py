"""Why a row got its class: contributions that add up to the log-odds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from suffice.arrays import Floats, Integers
from suffice.data.table import Table
from suffice.errors import DataError, unknown
from suffice.models.naive_bayes.likelihoods import Items
from suffice.models.naive_bayes.posterior import ClassPosterior

_HEADINGS = ("class", "against", "log_odds", "prior")


class Contributions(NamedTuple):
    """For each row, the log-odds of one class against its strongest rival, and its summands."""

    chosen: Integers
    rival: Integers
    log_odds: Floats
    prior: Floats
    columns: dict[str, Floats]
    words: dict[str, pl.Series]
    """For the columns that are bags: lists of {word, contribution}, with the largest first."""


def explain(posterior: ClassPosterior, table: Table, label: Any = None) -> pl.DataFrame:
    """One row for each row: `label`, or else the likeliest class, against its strongest rival."""
    pieces = table.pieces(len(posterior.terms) * len(posterior.classes))
    found = (contributions(posterior, table.take(rows), label) for rows in pieces)
    return pl.concat(_frame(one, posterior.classes) for one in found)


def reasons(explanation: pl.DataFrame, most: int = 3, in_units: bool = False) -> pl.Series:
    """Each row's largest contributions as text, with words in place of the text they are in.

    They are log-odds; or, `in_units`, those of a regression's target, after its baseline.
    """
    rows = explanation.with_row_index("(row)").drop(
        explanation.columns[:1] if in_units else _HEADINGS
    )
    lists = [name for name, dtype in rows.schema.items() if dtype == pl.List]
    whole = rows.drop(*lists, *(name.removesuffix(" words") for name in lists))
    parts = [whole.unpivot(index="(row)", variable_name="word", value_name="contribution")]
    parts += [rows.select("(row)", name).explode(name).unnest(name) for name in lists]
    size = pl.col("contribution")
    sign = pl.when(size > 0).then(pl.lit("+")).otherwise(pl.lit(""))
    text = pl.format(
        "{} ({}{})", "word", sign, size.round_sig_figs(3) if in_units else size.round(2)
    )
    text = text.str.replace(r"\.0\)$", ")") if in_units else text
    found = (
        pl.concat([part for part in parts if part.height] or parts, how="vertical_relaxed")
        .filter(size.cast(pl.Float64).abs() >= (1e-12 if in_units else 0.005))
        .group_by("(row)")
        .agg(text.sort_by(size.abs(), descending=True).head(most).str.join("; ").alias("reasons"))
    )
    return rows.join(found, on="(row)", how="left", maintain_order="left")["reasons"]


def contributions(posterior: ClassPosterior, table: Table, label: Any = None) -> Contributions:
    rows, classes = np.arange(len(table)), posterior.classes
    if len(classes) < 2:
        raise DataError("The model knows only one class, so there is nothing to explain.")
    if label is not None and label not in classes:
        raise unknown("class", label, classes)
    logs = posterior.log_probabilities(table)
    chosen = logs.argmax(axis=1) if label is None else np.full(len(rows), classes.index(label))
    others = logs.clip(min=-1e300)
    others[rows, chosen] = -np.inf
    rival = others.argmax(axis=1)

    sums: dict[str, Floats] = {}
    words: dict[str, pl.Series] = {}
    with np.errstate(invalid="ignore"):
        for likelihood, weights in posterior.weighted:
            each = likelihood.each(table)
            gaps = weights[:, None] * (each[:, rows, chosen] - each[:, rows, rival])
            for (name, _), gap in zip(likelihood.terms, gaps, strict=True):
                sums[name] = sums.get(name, 0) + gap
            if bag := likelihood.by_item(table, weights[0]):
                words[name] = _words(bag, chosen, rival)
    sums = {name: sums[name] for name in posterior.conditionals.schema.names if name in sums} | sums
    prior = posterior.log_prior[chosen] - posterior.log_prior[rival]
    return Contributions(chosen, rival, logs[rows, chosen] - logs[rows, rival], prior, sums, words)


def _frame(found: Contributions, classes: Sequence[Any]) -> pl.DataFrame:
    names = pl.Series(classes, strict=False)
    first = names.gather(found.chosen), names.gather(found.rival), found.log_odds, found.prior
    columns: dict[str, Any] = dict(zip(_HEADINGS, first, strict=True))
    for name, sizes in found.columns.items():
        heading = f"{name} (column)" if name in columns else name
        columns[heading] = sizes
        if name in found.words:
            columns[f"{heading} words"] = found.words[name]
    return pl.DataFrame(columns)


def _words(bag: Items, chosen: Integers, rival: Integers) -> pl.Series:
    items, matrix, logs = bag
    owners = np.repeat(np.arange(len(chosen)), np.diff(matrix.indptr))
    gaps = logs[matrix.indices, chosen[owners]] - logs[matrix.indices, rival[owners]]
    gaps *= matrix.data
    order = np.lexsort((-np.abs(gaps), owners))
    words = pl.Series([items[item] for item in matrix.indices[order].tolist()], dtype=pl.String)
    cells = pl.DataFrame({"word": words, "contribution": gaps[order]}).to_struct().implode()
    bounds = pl.DataFrame({"start": matrix.indptr[:-1], "length": np.diff(matrix.indptr)})
    return bounds.select(pl.lit(cells).first().list.slice("start", "length")).to_series()
