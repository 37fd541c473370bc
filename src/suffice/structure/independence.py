"""A test of whether two columns are independent given others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.names import find_names
from suffice.errors import DataError, TooLarge, note
from suffice.graph.dag import OneOrMany, as_names
from suffice.structure.observations import Observations, variable_types, whole_table

_MOST_STATES = 200
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class IndependenceTest:
    """A small `p_value` is evidence of dependence. A large one does not prove independence."""

    p_value: float
    statistic: float
    """Chi-squared with `degrees_of_freedom`, if the columns are independent."""
    degrees_of_freedom: int
    rows: int
    """Those with no blank in any of the columns."""


def independence_test(data: Any, a: str, b: str, given: OneOrMany = ()) -> IndependenceTest:
    """Test whether column `a` says anything about `b` once the columns `given` are known.

    Within each setting of the discrete `given`, both are regressed on the continuous `given` (a
    discrete column through an indicator for each state), and what is left is correlated. That is
    Pearson's chi-squared test for two discrete columns, and partial correlation for two continuous.
    """
    from scipy.special import chdtrc

    table = whole_table(data)
    names = [find_names([name], table.names)[0] for name in (a, b, *as_names(given))]
    if len(set(names)) < len(names):
        raise DataError("A column can appear only once among a, b and given.")
    table = table.select({name: name for name in names})
    rows = Observations.of(table, variable_types(table, names)[0])
    rows = rows.take(np.flatnonzero(~rows.blank.any(axis=0)))
    if not rows.rows:
        raise DataError("Every row has a blank in one of these columns.")
    first, second, *others = map(rows.names.index, names)
    discrete, continuous = rows.split(others)
    cells = rows.cells(discrete).of_row
    design = np.column_stack([np.ones(rows.rows), rows.numbers[continuous].T])
    order = cells.argsort(kind="stable")
    statistic, dof = 0.0, 0
    for group in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        known = _basis(design[group])
        if (spare := len(group) - known.shape[1]) > 1:
            left, right = (_unexplained(rows, v, group, known) for v in (first, second))
            statistic += spare * float(((left.T @ right) ** 2).sum())
            dof += left.shape[1] * right.shape[1]
    if not dof:
        note(f"{a!r} and {b!r} never both vary while the given columns stay the same.")
    p_value = float(chdtrc(dof, statistic)) if dof else 1.0
    return IndependenceTest(p_value, statistic, dof, rows.rows)


def _unexplained(rows: Observations, variable: int, group: Integers, known: Floats) -> Floats:
    """An orthonormal basis of the part of the variable that the `known` basis does not span."""
    if variable < rows.discrete:
        codes = rows.codes[variable, group]
        states = np.unique(codes)
        if len(states) > _MOST_STATES:
            raise TooLarge(
                f"{rows.names[variable]!r} has {len(states):,} states, past the test's limit of "
                f"{_MOST_STATES}. Group its states."
            )
        columns = (codes[:, None] == states).astype(np.float64)
    else:
        columns = rows.numbers[variable - rows.discrete, group, None]
    return _basis(columns - known @ (known.T @ columns))


def _basis(columns: Floats) -> Floats:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, lengths > _NEGLIGIBLE * np.sqrt(len(columns))]
