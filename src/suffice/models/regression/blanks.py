"""What blank numbers in training do to the moments, once they are filled with means."""

from dataclasses import replace

import numpy as np

from suffice.arrays import Floats
from suffice.conjugate.ridge import Ridge
from suffice.models.regression.design import Terms
from suffice.statistics.moments import Moments


def variance_of_blanks(terms: Terms, complete: Moments, gappy: Moments, slopes: Floats) -> float:
    """The mean squared error that the filling brings to the gappy rows."""
    columns = list(terms.gappy)
    effects = complete.root[:, columns] * slopes[columns]
    return float((_both_blank(terms, gappy) * (effects.T @ effects)).sum() / complete.weight)


def unfilled(terms: Terms, moments: Moments, noise: float) -> Moments:
    """An estimate of the moments without blanks, from each pair of columns' shared rows.

    Filling weakens the correlations between inputs, which would inflate their slopes. `noise` is
    the variance that the fit to the filled rows leaves.
    """
    columns, rows = list(terms.gappy), moments.weight
    blank = _both_blank(terms, moments)
    shares = (1 - blank.diagonal()).clip(min=1e-3)
    both_known = (shares[:, None] + shares - 1 + blank).clip(min=np.outer(shares, shares) / 2)

    # The gappy columns and the target, along the other terms and then beyond them.
    others = np.delete(moments.root[:, :-1], columns, axis=1)
    lengths = np.linalg.norm(others, axis=0)
    parts = Ridge.of(others / np.where(lengths > 0, lengths, 1), moments.root[:, [*columns, -1]])
    along = parts.projected / np.append(shares, 1)
    own = moments.root[:, columns]
    scatter = own.T @ own / both_known
    with_target = own.T @ moments.root[:, -1] / shares - along[:, :-1].T @ along[:, -1]
    scales = np.sqrt(scatter.diagonal()).clip(min=1e-150)
    beyond = (scatter - along[:, :-1].T @ along[:, :-1]) / np.outer(scales, scales)

    # Directions fainter than the error of those estimates are raised to it.
    spreads, axes = np.linalg.eigh(beyond)
    errors = np.sqrt(np.square(axes.T) @ (1 / both_known - 1).sum(axis=1) / rows)
    roots = np.sqrt(np.maximum(spreads, 2 * errors + 1e-12))
    fitted = axes.T @ (with_target / scales) / roots

    # Part of the filled fit's noise came from the blanks, which predictions add for themselves.
    slopes = axes @ (fitted / roots)
    from_blanks = (1 - shares) @ (np.square(slopes) / (np.square(axes) @ roots**-2))
    root = np.zeros((len(along) + len(columns) + 1, len(moments.labels)))
    first, second = root[: len(along)], root[len(along) : -1]
    first[:, np.delete(np.arange(root.shape[1] - 1), columns)] = (
        parts.singular_values[:, None] * parts.directions.T * lengths
    )
    first[:, [*columns, -1]] = along
    second[:, columns], second[:, -1] = roots[:, None] * axes.T * scales, fitted
    rss = noise * max(1.0, rows - len(root))
    root[-1, -1] = np.sqrt(max(rss - from_blanks, rss / 2))
    return replace(moments, root=root)


def _both_blank(terms: Terms, moments: Moments) -> Floats:
    """For each pair of gappy columns, the share of the rows in which both are blank."""
    flags = len(terms.numbers) + np.arange(len(terms.gappy))
    spread, shares = moments.root[:, flags], moments.mean[flags]
    return spread.T @ spread / moments.weight + np.outer(shares, shares)
