"""Answers about discrete variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.display import html_table, shown, text_table
from suffice.errors import DataError
from suffice.models.networks.variables import Variable

_MOST_ROWS_SHOWN = 80
HeaderAndRows = tuple[Sequence[str], Iterable[Sequence[object]]]


class Shown:
    """Shows itself as a table, in a terminal and in a notebook."""

    __slots__ = ()

    def rows(self) -> HeaderAndRows:
        """The table's header, and its rows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return text_table(*self._first_rows())

    def _repr_html_(self) -> str:
        return html_table(*self._first_rows())

    def _first_rows(self) -> HeaderAndRows:
        header, rows = self.rows()
        first = list(islice(rows, _MOST_ROWS_SHOWN + 1))
        if len(first) > _MOST_ROWS_SHOWN:
            first[-1] = ["..."] * len(header)
        return header, first


class Distribution(Shown, Mapping[Any, float]):
    """`{state: probability}`; for several variables, `{(state, state, ...): probability}`."""

    __slots__ = ("_variables", "probabilities")

    def __init__(self, variables: tuple[Variable, ...], probabilities: Floats) -> None:
        self._variables = variables
        self.probabilities = probabilities
        """One axis for each variable, in the order of its states."""

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables)

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def most_probable(self) -> Any:
        return next(islice(self, int(self.probabilities.argmax()), None))

    def __getitem__(self, states: Any) -> float:
        key = states if isinstance(states, tuple) else (states,)
        if len(key) != len(self._variables):
            raise KeyError(f"Give one state for each of {self.variables}, not {states!r}.")
        try:
            return self.probabilities.item(tuple(map(Variable.code, self._variables, key)))
        except DataError as error:
            raise UnknownState(*error.args) from None

    def __iter__(self) -> Iterator[Any]:
        states = [variable.states for variable in self._variables]
        return iter(states[0]) if len(states) == 1 else product(*states)

    def __len__(self) -> int:
        return self.probabilities.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.probabilities, dtype, copy=copy)

    def _columns(self) -> dict[str, Floats]:
        return {"probability": self.probabilities}

    def rows(self) -> HeaderAndRows:
        columns = self._columns()
        settings = product(*(map(str, variable.states) for variable in self._variables))
        numbers = zip(*(map(float, column.flat) for column in columns.values()), strict=True)
        rows = (states + row for states, row in zip(settings, numbers, strict=True))
        return [*map(str, self.variables), *columns], rows


class Estimate(Distribution):
    """An approximate distribution, with what its method can say of its quality."""

    __slots__ = ("converged", "effective_samples", "standard_errors")

    def __init__(
        self,
        variables: tuple[Variable, ...],
        probabilities: Floats,
        standard_errors: Floats | None = None,
        effective_samples: float | None = None,
        converged: bool | None = None,
    ) -> None:
        super().__init__(variables, probabilities)
        self.standard_errors, self.effective_samples = standard_errors, effective_samples
        self.converged = converged

    def _columns(self) -> dict[str, Floats]:
        if self.standard_errors is not None:
            return {"estimate": self.probabilities, "standard error": self.standard_errors}
        return {f"estimate ({'' if self.converged else 'not '}converged)": self.probabilities}


class Marginals(Shown, dict[str, Any]):
    """`{variable: answer}`"""

    def rows(self) -> HeaderAndRows:
        lines = ((name, _line(answer)) for name, answer in self.items())
        return ["variable", "distribution"], lines


class UnknownState(DataError, KeyError):
    __str__ = Exception.__str__


def _line(answer: Any) -> str:
    if not isinstance(answer, Distribution):
        return f"mean {shown(answer.mean)}, sd {shown(answer.sd)}"
    return ", ".join(f"{state} {shown(chance)}" for state, chance in answer.items())
