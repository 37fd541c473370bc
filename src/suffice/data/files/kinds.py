"""Which kind of value a column of text holds."""

from typing import Literal

import polars as pl

from suffice.data.files.dates import look_like_dates
from suffice.data.files.numbers import (
    plain_numbers,
    shown_mark,
    unit_of,
    would_lose_digits,
    written_numbers,
)

Kind = Literal["number", "category", "boolean", "date"]

_FEW_WORDS = 3
_HEAD = 100


def kind_of_texts(texts: pl.Series) -> Kind:
    """The kind that these texts, none blank, are meant to be: a few strays do not change it."""
    if not plain_numbers(texts).has_nulls():
        return "category" if would_lose_digits(texts.head(_HEAD).to_list()) else "number"
    if not texts.str.contains("[0-9]").any():
        truths = texts.str.to_lowercase().is_in(["true", "false"])
        return "boolean" if truths.all() else "category"
    dates = look_like_dates(texts)
    # A spreadsheet shows a date that has lost its format as a count of days.
    if dates.any() and _are_the_rule(texts, dates | texts.str.contains("^[0-9]{5}$")):
        return "date"
    if _are_measurements(texts.head(_HEAD).to_list()):
        return "number"
    short = texts.set(texts.str.contains("[a-df-zA-DF-Z]"), None)
    if short.null_count() == len(short):
        return "category"
    numbers = written_numbers(short, shown_mark(short) or ".")
    return "number" if _are_the_rule(texts, numbers.is_not_null()) else "category"


def _are_measurements(texts: list[str]) -> bool:
    """Whether these are many different numbers, all with the same unit after them."""
    unit = unit_of(texts[0])
    varied = unit is not None and len(set(texts)) > max(len(texts) / 4, 5)
    return varied and all(unit_of(text) == unit for text in texts)


def _are_the_rule(texts: pl.Series, fit: pl.Series) -> bool:
    """Whether the texts that do not fit are rare, or are words among many that do fit."""
    share = fit.sum() / len(fit)
    if share == 0 or share >= 0.9:
        return share > 0
    strays = texts.filter(~fit).unique()
    if len(strays) <= _FEW_WORDS:
        return share >= 0.5 or texts.filter(fit).n_unique() > 2 * len(strays)
    return share >= 0.5 and not strays.str.contains("[0-9]").any()


def kind_of_dtype(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "boolean" if dtype == pl.Boolean else "category"
