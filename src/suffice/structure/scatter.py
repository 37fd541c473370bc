"""The BGe score (Geiger and Heckerman, 2002), with one Gaussian for each discrete cell."""

import math

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.structure.counting import Cells

# The Normal-Wishart prior of BGe on standardised columns (Kuipers, Moffa and Heckerman, 2014).
MEAN_ROWS = 1.0
SPARE_FREEDOM = 2.0
PRIOR_SCATTER = 0.5
# Without a prior, this much variance keeps the likelihood of an exact fit finite.
LEAST_VARIANCE = 1e-10


def cell_moments(numbers: Floats, cells: Cells) -> Floats:
    """(occupied cells, 1 + columns, 1 + columns): sums of products of 1 and the columns.

    `numbers` is (rows, columns). Only the lower triangles are to be read.
    """
    occupied = np.bincount(cells.of_row) > 0
    moments = np.zeros((np.count_nonzero(occupied), *[1 + numbers.shape[1]] * 2))
    if len(moments) == 1:
        moments[0, 0, 0], moments[0, 1:, 0] = len(numbers), numbers.sum(axis=0)
        moments[0, 1:, 1:] = numbers.T @ numbers
    else:
        _accumulate(np.ascontiguousarray(numbers), cells.of_row, occupied.cumsum() - 1, moments)
    return moments


def gaussian_scores(moments: Floats, members: list[int], bayesian: bool) -> tuple[float, Floats]:
    """The score of the member columns, and (columns,) that with each column added.

    It is the log marginal likelihood if `bayesian`, and else the greatest log likelihood.
    """
    width = moments.shape[1]
    pivots, factor = np.array([-1, *members]) + 1, np.empty((len(members) + 2, width))
    scores = np.zeros(width)
    _add_scores(moments, pivots, bayesian, factor, scores)
    return scores[0], scores[0] + scores[1:]


@kernel
def _accumulate(numbers: Floats, of_row: Array, places: Integers, moments: Floats) -> None:
    for row in range(len(numbers)):
        values, sums = numbers[row], moments[places[of_row[row]]]
        sums[0, 0] += 1
        for i in range(len(values)):
            sums[i + 1, 0] += values[i]
            line = sums[i + 1, 1:]
            for j in range(i + 1):
                line[j] += values[i] * values[j]


@kernel
def _add_scores(
    moments: Floats, pivots: Integers, bayesian: bool, factor: Floats, scores: Floats
) -> None:
    """A partial Cholesky factor leaves each column's residual scatter given the pivots.

    `scores[0]` gets the pivots' score, and the others what their column would add to it.
    """
    width, residual = len(scores), factor[len(pivots)]
    for cell in range(len(moments)):
        sums = moments[cell]
        rows = sums[0, 0]
        ridge = PRIOR_SCATTER if bayesian else LEAST_VARIANCE * rows
        residual[0] = rows + MEAN_ROWS * bayesian
        for column in range(1, width):
            residual[column] = sums[column, column] + ridge
        volume = 0.0
        for step in range(len(pivots)):
            pivot = pivots[step]
            scatter = residual[pivot]
            if step:
                constant, power = _step(rows, step, volume, bayesian)
                scores[0] += constant - power * math.log(scatter)
                volume += math.log(scatter)
            for column in range(width):
                product = sums[pivot, column] if pivot > column else sums[column, pivot]
                for earlier in range(step):
                    product -= factor[earlier, pivot] * factor[earlier, column]
                factor[step, column] = product / math.sqrt(scatter)
                left = residual[column] - factor[step, column] ** 2
                residual[column] = left if left > ridge else ridge
        constant, power = _step(rows, len(pivots), volume, bayesian)
        for column in range(1, width):
            scores[column] += constant - power * math.log(residual[column])


@kernel
def _step(rows: float, position: int, volume: float, bayesian: bool) -> tuple[float, float]:
    """The set's column number `position` adds `constant - power * log(residual scatter)`.

    `volume` is the log determinant of the scatter of those before it.
    """
    if not bayesian:
        return -rows / 2 * (math.log(2 * math.pi / rows) + 1), rows / 2
    dof = SPARE_FREEDOM + position
    constant = (
        math.lgamma((rows + dof) / 2)
        - math.lgamma(dof / 2)
        + math.log(MEAN_ROWS / (rows + MEAN_ROWS)) / 2
        - rows / 2 * math.log(math.pi)
        + (dof + position - 1) / 2 * math.log(PRIOR_SCATTER)
    )
    return constant - volume / 2, (rows + dof) / 2
