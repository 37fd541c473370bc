"""From a table's columns to a model's codes and numbers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.arrays import Integers
from suffice.data.columns import Coded
from suffice.data.levels import BLANK
from suffice.data.names import match_names
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, listed
from suffice.inference.query import Evidence
from suffice.models.networks.queries.compiled import Compiled
from suffice.models.networks.variables import States, Variable

_FEW_ROWS = 64


def as_source(data: Any) -> Source:
    return data if isinstance(data, Source) else Source(data)


def read_for(source: Source, states: Mapping[str, States]) -> Source:
    """The source, set to read these states from a file as they are spelled, even "01" or "NA"."""
    textual = {name: own for name, own in states.items() if own and isinstance(own[0], str)}
    if not (source.is_files and textual):
        return source
    return replace(source, levels=textual, textual=(*source.textual, *textual), _opened=[])


def match_columns(names: Collection[str], table: Table) -> dict[str, str]:
    """`{variable: column}`. An array's column 3 holds the variable "x3" or "3"."""
    found = match_names(names, table.names)
    if table.named or found:
        return found
    numbered = {str(at): column for at, column in enumerate(table.names)}
    if numbered.keys().isdisjoint(names):
        raise DataError(
            f"The data's columns have no names, so nothing says which is {listed(names)}. Give a "
            "dataframe or {name: values}, or call the variables 0, 1, ... or x0, x1, ..."
        )
    return {name: numbered[name] for name in names if name in numbered}


def columns_of(model: Compiled, table: Table) -> dict[str, Variable]:
    """The variable that each of the table's columns holds, where it holds one."""
    variables = model.variables
    found = match_columns(variables, table)
    if not found:
        raise DataError(
            f"None of the columns {listed(table.names)} is a variable of the model, which has "
            f"{listed(variables)}."
        )
    return {column: variables[name] for name, column in found.items()}


def encoded(model: Compiled, table: Table, left_out: Variable | None = None) -> Evidence:
    codes = np.full((len(model.discrete), len(table)), BLANK, np.int32)
    numbers = np.full((len(table), len(model.continuous)), np.nan)
    columns = {name: v for name, v in columns_of(model, table).items() if v is not left_out}
    quick = _exactly_spelled(table, columns)
    for name, variable in columns.items():
        if variable.states:
            codes[variable.number] = quick[name] if name in quick else variable.encode(table, name)
    if names := tuple(name for name, variable in columns.items() if not variable.states):
        values = table.numbers(names)
        table.blanks(values, names)
        numbers[:, [columns[name].number for name in names]] = values
    return Evidence(np.ascontiguousarray(codes.T), numbers)


def state_codes(table: Table, name: str, states: States) -> Integers:
    """(rows,) positions among the states, or BLANK. Any other value is refused."""
    return Variable(name, states).encode(table, name)


def _exactly_spelled(table: Table, columns: Mapping[str, Variable]) -> dict[str, Integers]:
    """The codes of the text columns that hold nothing but states and nulls, all in one pass."""
    given = {name: table.column(name) for name, variable in columns.items() if variable.states}
    series = {name: one for name, one in given.items() if not isinstance(one, np.ndarray | Coded)}
    if len(table) < _FEW_ROWS or not series:
        return {}
    import polars as pl

    texts = {
        name: column
        for name, column in series.items()
        if isinstance(column.dtype, pl.String | pl.Enum | pl.Categorical)
        and columns[name].enum is not None
    }
    frame = pl.DataFrame(texts).select(
        pl.nth(at).cast(columns[name].enum, strict=False).to_physical().cast(pl.Int32)
        for at, name in enumerate(texts)
    )
    clean = [name for name, text in texts.items() if frame[name].null_count() == text.null_count()]
    frame = frame.fill_null(BLANK)
    return {name: frame[name].to_numpy() for name in clean}
