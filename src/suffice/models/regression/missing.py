"""Blank numbers: what filling them with means does to the moments, and imputing new ones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.conjugate.ridge import DOWNDATED_TOLERANCE, Ridge
from suffice.models.regression.terms import WITHHELD_LEVEL, Terms, with_target
from suffice.statistics.centred import CentredRows
from suffice.statistics.moments import Moments


def mean_filled(terms: Terms, pooled: Moments, *parts: Moments) -> list[Moments]:
    """The moments of the terms and then the target, with blank numbers at their pooled mean."""
    found = [moments.over(with_target(terms.labels)) for moments in (pooled, *parts)]
    if not terms.missing.columns:
        return found
    columns, flags = terms.blank_numbers, terms.spans[terms.missing]
    shares = 1 - found[0].mean[flags]
    means = found[0].mean[columns] / np.where(shares > 1e-12, shares, np.inf)
    for at, moments in enumerate(found):
        rows = np.vstack([moments.mean, moments.root])
        rows[:, columns] += rows[:, flags] * means
        # A column that is constant but for its blanks must come out as exactly constant.
        rounding = 1e-20 * np.maximum(moments.scatter, moments.peak)
        rows[1:] *= np.square(rows[1:]).sum(axis=0) > rounding
        found[at] = replace(moments, mean=rows[0], root=rows[1:])
    return found


def variance_of_blanks(
    terms: Terms, complete: Moments, incomplete: Moments, slopes: Floats
) -> float:
    """The mean squared error that the values they lack bring to the incomplete rows."""
    effects = complete.root[:, terms.blank_numbers] * slopes[terms.blank_numbers]
    total = (_both_blank(terms, incomplete) * (effects.T @ effects)).sum()
    for block in terms.categorical.values():
        if WITHHELD_LEVEL in block.levels:
            at = terms.spans[block]
            share = incomplete.mean[at][block.levels.index(WITHHELD_LEVEL)]
            total += share * np.square(complete.root[:, at] @ slopes[at]).sum()
    return float(total / complete.weight)


def unfilled(terms: Terms, moments: Moments, noise: float) -> Moments:
    """The moments without blanks, estimated by pairwise deletion.

    Filling weakens the correlations between inputs, which would inflate their slopes. `noise` is
    the variance that the fit to the filled rows leaves.
    """
    columns, rows = terms.blank_numbers, moments.weight
    blank = _both_blank(terms, moments)
    shares = (1 - blank.diagonal()).clip(min=1e-3)
    both_known = (shares[:, None] + shares - 1 + blank).clip(min=np.outer(shares, shares) / 2)

    # The columns with blanks and the target, along the other terms and then beyond them.
    others = np.delete(moments.root[:, :-1], columns, axis=1)
    lengths = np.linalg.norm(others, axis=0)
    scaled = others / np.where(lengths > 0, lengths, 1)
    parts = Ridge.of(scaled, moments.root[:, [*columns, -1]], DOWNDATED_TOLERANCE)
    along = parts.projected / np.append(shares, 1)
    own = moments.root[:, columns]
    scatter = own.T @ own / both_known
    with_target = own.T @ moments.root[:, -1] / shares - along[:, :-1].T @ along[:, -1]
    sizes = np.sqrt(scatter.diagonal())
    scales = np.where(sizes > 0, sizes, 1)
    beyond = (scatter - along[:, :-1].T @ along[:, :-1]) / np.outer(scales, scales)

    # Directions fainter than the error of those estimates are raised to it.
    spreads, axes = np.linalg.eigh(beyond)
    variances = np.square(axes.T) @ (1 / both_known - 1).sum(axis=1) / rows
    # Rounding chooses the axes among equal spreads, so those share one error.
    tied = np.abs(spreads[:, None] - spreads) < 1e-9
    errors = np.sqrt(tied @ variances / tied.sum(axis=1))
    roots = np.sqrt(np.maximum(spreads, 2 * errors + 1e-12))
    fitted = axes.T @ (with_target / scales) / roots

    # Part of the filled fit's noise came from the blanks, which predictions add for themselves.
    slopes = axes @ (fitted / roots)
    from_blanks = (1 - shares) @ (np.square(slopes) / (np.square(axes) @ roots**-2))
    root = np.zeros((len(along) + len(columns) + 1, len(moments.labels)))
    first, second = root[: len(along)], root[len(along) : -1]
    other_columns = np.delete(np.arange(root.shape[1] - 1), columns)
    first[:, other_columns] = parts.singular_values[:, None] * parts.directions.T * lengths
    first[:, [*columns, -1]] = along
    second[:, columns], second[:, -1] = roots[:, None] * axes.T * sizes, fitted
    rss = noise * max(1.0, rows - len(root))
    root[-1, -1] = np.sqrt(max(rss - from_blanks, rss / 2))
    return replace(moments, root=root)


def _both_blank(terms: Terms, moments: Moments) -> Floats:
    """For each pair of numbers with blanks, the share of the rows in which both are blank."""
    flags = terms.spans[terms.missing]
    spread, shares = moments.root[:, flags], moments.mean[flags]
    return spread.T @ spread / moments.weight + np.outer(shares, shares)


@dataclass(frozen=True, eq=False)
class InputModel:
    """The terms as jointly Gaussian, with the correlation V diag(e) Vᵀ + ridge."""

    mean: Floats
    sd: Floats
    unfilled_sd: Floats
    """Filling the blanks in training with the mean made `sd` too small."""
    directions: Floats
    explained: Floats
    """e / (e + ridge)"""
    ridge: float

    @classmethod
    def of(cls, terms: Terms, moments: Moments, is_filled: bool) -> Self:
        lengths = np.sqrt(moments.scatter[:-1])
        scaled = moments.root[:, :-1] / np.where(lengths > 0, lengths, 1)
        parts = Ridge.of(scaled, np.empty((len(scaled), 0)))
        # The ridge keeps chance correlations among few rows from passing as knowledge.
        ridge = float(np.clip(len(lengths) / moments.weight / 4, 1e-8, 1))
        explained = 1 - parts.unfitted(np.array([1 / ridge]))[0]
        sd, shares = lengths / np.sqrt(moments.weight), np.ones(len(lengths))
        shares[terms.blank_numbers] -= is_filled * moments.mean[terms.spans[terms.missing]]
        unfilled_sd = sd / np.sqrt(shares.clip(min=1e-6))
        return cls(moments.mean[:-1], sd, unfilled_sd, parts.directions, explained, ridge)

    def impute(
        self, rows: CentredRows, centre: Floats, blanks: Booleans, slopes: Floats, variances: Floats
    ) -> Floats:
        """Move blank numbers to their conditional mean given the row's other terms, in place.

        Returns the variance that they leave in each prediction.
        """
        columns, sd = np.flatnonzero(blanks.any(axis=0)), self.sd
        # Rows of the standardised inputs' precision, (I - V diag(explained) Vᵀ) / ridge.
        precision = -(self.directions[columns] * self.explained) @ self.directions.T
        precision[np.arange(len(columns)), columns] += 1
        precision /= self.ridge
        to_gradient = precision.T / np.where(sd > 0, sd, np.inf)[:, None]
        gradient = rows.times(to_gradient) - (self.mean - centre) @ to_gradient
        precision, blanks = precision[:, columns], blanks[:, columns]
        spread = self.unfilled_sd[columns]
        effects, effect_variances = slopes[columns] * spread, variances[columns] * spread**2
        left, counts = np.zeros(len(blanks)), blanks.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for some in np.array_split(alike, 1 + len(alike) * count**2 // (1 << 20)):
                missing = blanks[some].nonzero()[1].reshape(-1, count)
                covariance = np.linalg.inv(precision[missing[:, :, None], missing[:, None, :]])
                shift = np.einsum("rij,rj->ri", covariance, gradient[some[:, None], missing])
                rows.dense[some[:, None], columns[missing]] -= shift * sd[columns[missing]]
                own = effects[missing]
                left[some] = np.einsum("ri,rij,rj->r", own, covariance, own)
                left[some] += np.einsum("rii,ri->r", covariance, effect_variances[missing])
        return left
