"""Gibbs sampling of blanks (Geman and Geman, 1984): the E-step of a stochastic structural EM."""

from dataclasses import replace

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.errors import TooLarge
from suffice.structure.counting import Cells
from suffice.structure.observations import Observations
from suffice.structure.scatter import PRIOR_SCATTER, cell_moments
from suffice.structure.scores import Set, members

_MOST_CHOICES = 30_000_000
_Families = list[tuple[int, list[int]]]  # Each is a child and its parents.


class Filling:
    """The rows with a current guess in each blank. The draws are the same in every run."""

    def __init__(self, data: Observations) -> None:
        self._random = np.random.default_rng(0)
        self._blanks = [np.flatnonzero(blank) for blank in data.blank]
        for name, states, rows in zip(data.names, data.sizes, self._blanks, strict=False):
            if states * len(rows) > _MOST_CHOICES:
                raise TooLarge(
                    f"{name!r} has {states:,} states and {len(rows):,} blanks, whose product is "
                    f"past the limit of {_MOST_CHOICES:,}. Leave it out, or group its states."
                )
        self._data = replace(data, codes=data.codes.copy(), numbers=data.numbers.copy())
        for column, blank in zip([*self._data.codes, *self._data.numbers], data.blank, strict=True):
            known = column[~blank]
            column[blank] = self._random.choice(known, blank.sum()) if len(known) else 0

    def rows(self) -> Observations:
        return self._data.take(np.arange(self._data.rows))

    def redraw(self, parents: list[Set]) -> None:
        """Draw every blank once more, under this graph fitted to the rows as they stand."""
        for variable, rows in enumerate(self._blanks):
            if len(rows):
                children = [child for child, group in enumerate(parents) if group >> variable & 1]
                families = [(child, members(parents[child])) for child in (variable, *children)]
                if variable < self._data.discrete:
                    self._draw_states(variable, rows, families)
                else:
                    self._draw_numbers(variable, rows, families)

    def _draw_states(self, variable: int, rows: Integers, families: _Families) -> None:
        data = self._data
        states = int(data.sizes[variable])
        # Gumbel noise makes the largest entry a draw from the normalised exponentials.
        weights = self._random.gumbel(size=(len(rows), states))
        for child, parents in families:
            discrete, inputs = data.split(parents)
            others = [parent for parent in discrete if parent != variable]
            if child >= data.discrete:
                cells = self._cells(others)
                split = Cells(cells.of_row * states + data.codes[variable], cells.number * states)
                slopes, variances = self._regressions(child, inputs, split)
                at = cells.of_row[rows, None] * states + np.arange(states)
                means = np.einsum("rsi,ri->rs", slopes[at], self._design(inputs, rows))
                errors = data.numbers[child - data.discrete, rows, None] - means
                weights -= (errors**2 / variances[at] + np.log(variances[at])) / 2
                continue
            prior = 1 / np.sqrt(data.sizes[[*parents, child]].prod(dtype=np.float64))
            if child == variable:
                weights += np.log(self._counts(others, variable, rows) + prior)
            else:
                weights += np.log(self._counts([*others, child], variable, rows) + prior)
                weights -= np.log(self._counts(others, variable, rows) + prior * data.sizes[child])
        data.codes[variable, rows] = weights.argmax(axis=1)

    def _draw_numbers(self, variable: int, rows: Integers, families: _Families) -> None:
        data, column = self._data, variable - self._data.discrete
        precision, linear_term = np.zeros((2, len(rows)))
        for child, parents in families:
            discrete, inputs = data.split(parents)
            cells = self._cells(discrete)
            fitted = self._regressions(child, inputs, cells)
            slopes, variances = (part[cells.of_row[rows]] for part in fitted)
            means = (slopes * self._design(inputs, rows)).sum(axis=1)
            errors = data.numbers[child - data.discrete, rows] - means
            slope = -1.0 if child == variable else slopes[:, 1 + inputs.index(column)]
            precision += slope**2 / variances
            linear_term += slope * errors / variances
        noise = self._random.standard_normal(len(rows))
        data.numbers[column, rows] += linear_term / precision + noise / np.sqrt(precision)

    def _cells(self, variables: list[int]) -> Cells:
        """Numbered without gaps."""
        cells = self._data.cells(variables)
        places = (np.bincount(cells.of_row) > 0).cumsum() - 1
        return Cells(places[cells.of_row], int(places[-1]) + 1)

    def _counts(self, given: list[int], variable: int, rows: Integers) -> Integers:
        """(rows, states): the other rows that agree on `given`, by their state of the variable."""
        cells, states = self._cells(given), int(self._data.sizes[variable])
        codes = self._data.codes[variable]
        table = np.bincount(cells.of_row * states + codes, minlength=cells.number * states)
        counts = table.reshape(-1, states)[cells.of_row[rows]]
        counts[np.arange(len(rows)), codes[rows]] -= 1
        return counts

    def _design(self, inputs: list[int], rows: Integers) -> Floats:
        return np.column_stack([np.ones(len(rows)), self._data.numbers[inputs][:, rows].T])

    def _regressions(self, child: int, inputs: list[int], cells: Cells) -> tuple[Floats, Floats]:
        """(cells, 1 + inputs) coefficients, and (cells,) noise variances."""
        columns = self._data.numbers[[*inputs, child - self._data.discrete]].T
        moments = np.zeros((cells.number, len(inputs) + 2, len(inputs) + 2))
        occupied = np.bincount(cells.of_row, minlength=cells.number) > 0
        moments[occupied] = cell_moments(columns, cells._replace(of_row=cells.of_row.astype("u4")))
        moments = np.tril(moments) + np.tril(moments, -1).mT
        moments += PRIOR_SCATTER * np.eye(len(inputs) + 2)
        slopes = np.linalg.solve(moments[:, :-1, :-1], moments[:, :-1, -1:])[..., 0]
        residual = moments[:, -1, -1] - (slopes * moments[:, :-1, -1]).sum(axis=1)
        return slopes.astype(np.float64), residual / moments[:, 0, 0]
