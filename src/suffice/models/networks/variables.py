"""A variable's states, and how a user's spelling of it and of its values is read."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from suffice.arrays import Array, Floats, Integers, Series
from suffice.data.columns import as_numbers, holds
from suffice.data.levels import BLANK, UNSEEN, Levels
from suffice.data.names import match_names
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError, listed, unknown

States = tuple[Any, ...]


class Intervals(tuple[str, ...]):
    """States that cover the number line. A number picks the one that holds it."""

    edges: Floats


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    states: States = ()
    """Empty if the variable is continuous."""
    number: int = 0
    """Its place among the discrete variables of its model, or among the continuous ones."""

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.name, self.states)

    @cached_property
    def edges(self) -> Floats | None:
        """Between the states, if they are intervals. Those learned from rows come as labels."""
        return states.edges if isinstance(states := _recognised(self.states), Intervals) else None

    def is_blank(self, given: Any) -> bool:
        """Whether it is None, NaN, NaT, pandas's NA, or empty text that is not a state."""
        if isinstance(given, str):
            return not given and given not in self.states
        if given is None or type(given).__name__ == "NAType":
            return True
        return not isinstance(given, np.ndarray) and bool(given != given)

    def code(self, state: Any) -> int:
        """The position of the state with this name, or of the interval that holds this number."""
        if (code := self.levels.code(state)) != UNSEEN:
            return code
        if self.edges is not None:
            with suppress(DataError):
                return int(self.edges.searchsorted(self.value(state), "right"))
        raise unknown(f"state of {self.name!r} called", state, self.states)

    def encode(self, table: Table, name: str) -> Integers:
        """(rows,) codes of a table's column, or BLANK. A value that is no state is refused."""
        column = table.column(name)
        if self.edges is not None and holds(column) != "category":
            numbers = as_numbers(column)
            return np.where(np.isnan(numbers), BLANK, self.edges.searchsorted(numbers, "right"))
        codes = self.levels.encode(column, name)
        if len(codes) and codes.min() == UNSEEN:
            row = int(codes.argmin())
            raise DataError(
                f"Column {name!r}, {table.origin.describe(row)}, holds {table.cell(name, row)!r}, "
                f"which is not among its states: {listed(self.states, 20)}. Mend that cell, or "
                "leave it blank."
            )
        return codes

    def value(self, given: Any) -> float:
        """A number; a date counts days since 1970, as it does in a table."""
        number = math.nan
        try:
            number = float(given)
        except (TypeError, ValueError):
            with suppress(TypeError, ValueError):
                number = float(as_numbers(np.array([np.datetime64(given, "us")]))[0])
        if not math.isfinite(number):
            raise DataError(
                f"{self.name!r} is continuous and takes a finite number, not {given!r}."
            )
        return number

    def column(self, values: Array) -> Series:
        """Codes as a column of states, or numbers as they are."""
        import polars as pl

        if not self.states:
            return pl.Series(self.name, values)
        return self._states_column.gather(pl.Series(values.view(np.uint32)))

    @cached_property
    def enum(self) -> Any:
        """The states as a Polars type, or None unless all are text."""
        import polars as pl

        return pl.Enum(self.states) if all(isinstance(s, str) for s in self.states) else None

    @cached_property
    def _states_column(self) -> Series:
        import polars as pl

        return pl.Series(self.name, self.states, self.enum, strict=False)


def checked_states(name: str, states: Iterable[Any]) -> States:
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise DataError(f"Give the states of {name!r} as a list, not {states!r}.")
    found = tuple(state.item() if isinstance(state, np.generic) else state for state in states)
    if not found:
        raise DataError(f"{name!r} has no states.")
    for state in found:
        if not isinstance(state, str | int | float) or state != state:
            raise DataError(f"A state of {name!r} must be text, a number or a bool, not {state!r}.")
    if len(set(found)) < len(found):
        twice = [state for state, count in Counter(found).items() if count > 1]
        raise DataError(f"{name!r} has more than one state called {listed(twice)}.")
    return states if isinstance(states, Intervals) else _recognised(found)


def interval_states(edges: Iterable[float]) -> Intervals:
    """Edges are rounded as their labels are, so a saved network divides numbers as this does."""
    rounded = [float(f"{edge:.12g}") for edge in edges]
    bounds = pairwise([-np.inf, *rounded, np.inf])
    states = Intervals(f"[{low:.12g}, {high:.12g})" for low, high in bounds)
    states.edges = np.array(rounded)
    return states


def _recognised(states: States) -> States:
    """As `Intervals`, if they are the labels of some. Files and tables hold only the labels."""
    if not isinstance(states, Intervals) and states and str(states[0]).startswith("[-inf, "):
        with suppress(ValueError):
            found = interval_states(float(str(s)[1:].partition(",")[0]) for s in states[1:])
            return found if found == states else states
    return states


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
