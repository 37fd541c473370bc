"""Ridge regression (Hoerl and Kennard, 1970) by one SVD, for all priors N(0, ratio·noise)."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from suffice.arrays import Floats
from suffice.errors import DataError
from suffice.statistics.moments import Moments

RANK_TOLERANCE = 1e-13
DOWNDATED_TOLERANCE = 1e-5
"""Forgetting subtracts squares, so it blurs directions that are fainter than this share."""


@dataclass(frozen=True, eq=False)
class Ridge:
    """The thin SVD U diag(singular_values) Vᵀ of the inputs, and the responses projected on U."""

    singular_values: Floats
    """(rank,)"""
    directions: Floats
    """V: (columns, rank)."""
    projected: Floats
    """Uᵀ responses: (rank, responses)."""
    residual: Floats
    """The part of the responses that no coefficients can fit: (rows, responses)."""

    @classmethod
    def of(cls, inputs: Floats, responses: Floats, tolerance: float = RANK_TOLERANCE) -> Self:
        rows, columns = inputs.shape
        if 64 < rows < columns:
            axes, singular_values, directions = _wide_decomposition(inputs)
        else:
            axes, singular_values, transposed = np.linalg.svd(inputs, full_matrices=False)
            directions = transposed.T
        if len(singular_values) and singular_values[-1] <= tolerance * singular_values[0]:
            real = singular_values > tolerance * singular_values[0]
            axes, directions = axes[:, real], directions[:, real]
            singular_values = singular_values[real]
        projected = axes.T @ responses
        return cls(singular_values, directions, projected, responses - axes @ projected)

    def unfitted(self, ratios: Floats) -> Floats:
        """(ratios, rank): the share of each direction that is left to the residual."""
        return np.reciprocal(ratios[:, None] * np.square(self.singular_values) + 1)


def rank_tolerance(moments: Moments) -> float:
    return DOWNDATED_TOLERANCE if moments.peak.any() else RANK_TOLERANCE


def require_forgettable(moments: Moments, flat: bool) -> None:
    """Refuse if the fit of the last column rests on a direction that forgetting would blur."""
    if len(moments.labels) < 3:
        return
    lengths = np.sqrt(moments.scatter[:-1])
    inputs = moments.root[:, :-1] / np.where(lengths > 0, lengths, 1)
    if len(inputs) >= len(lengths):
        with suppress(np.linalg.LinAlgError):  # Rules out a faint one, for far less than an SVD.
            margin = 4 * len(lengths) * DOWNDATED_TOLERANCE**2
            np.linalg.cholesky(inputs.T @ inputs - margin * np.eye(len(lengths)))
            return
    # Rows have been forgotten already if there is a peak. What is fainter still is then rounding.
    ridge = Ridge.of(inputs, moments.root[:, -1:], 1e-7 if moments.peak.any() else RANK_TOLERANCE)
    faint = ridge.singular_values < DOWNDATED_TOLERANCE * ridge.singular_values.max(initial=0)
    # Shrinkage keeps such a direction only if it explains far more than chance.
    explained, rest = np.square(ridge.projected[faint]).sum(), np.square(ridge.residual).sum()
    # Or if the fit is so close that the rows say more of it than the prior does.
    told = np.square(ridge.singular_values[faint]).sum() * moments.scatter[-1] / len(lengths)
    if faint.any() and (flat or max(explained / 25, told) * moments.weight > rest):
        raise DataError(
            "Forgetting would leave too few correct digits: the fit rests on differences between "
            "columns that are nearly collinear. Fit the remaining rows afresh instead."
        )


def relevances(inputs: Floats, target: Floats, dof: float, noise: float | None) -> Floats:
    """Automatic relevance determination by MacKay's (1992) evidence updates: relative prior sds."""
    columns = inputs.shape[1]
    # With about as many columns as rows, the plain updates fit the noise. A column must then
    # beat the largest squared z-score of that many useless ones, about 2 log(columns).
    bar = max(1.0, 2 * np.log(columns) * min(1.0, columns / dof))
    least = 1e-3 / dof  # A prior sd of 3% of a standard error.
    ratios = np.full(columns, 1 / columns)
    fitted = np.zeros(len(target))
    for _ in range(100):
        ridge = Ridge.of(inputs * np.sqrt(ratios), target[:, None])
        unfitted = ridge.unfitted(np.ones(1))[0]
        projected = ridge.projected[:, 0]
        shrunk = ridge.singular_values * unfitted * projected
        coefficients = np.sqrt(ratios) * (ridge.directions @ shrunk)
        determined = np.square(ridge.directions) @ (1 - unfitted)
        rss = unfitted @ np.square(projected) + np.square(ridge.residual).sum()
        variance = noise or max(rss / dof, 1e-20 * (target @ target), 1e-300)
        ratios = np.square(coefficients) / (bar * variance * determined.clip(min=1e-12))
        ratios = ratios.clip(min=least)
        previous, fitted = fitted, inputs @ coefficients
        if np.square(fitted - previous).sum() < 1e-4 * variance:
            break
    return np.sqrt(ratios / ratios.mean())


def _wide_decomposition(inputs: Floats) -> tuple[Floats, Floats, Floats]:
    """The SVD from the Gram matrix's eigenpairs: five times quicker, but drops faint directions."""
    squares, axes = np.linalg.eigh(inputs @ inputs.T)
    real = np.flatnonzero(squares > 1e-11 * squares[-1])[::-1]
    axes, singular_values = axes[:, real], np.sqrt(squares[real])
    return axes, singular_values, ((axes / singular_values).T @ inputs).T
