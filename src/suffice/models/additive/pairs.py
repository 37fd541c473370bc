"""Choosing the products of two axes' sides that make an additive model's pairs."""

from collections.abc import Callable
from operator import call
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.threads import thread_map
from suffice.conjugate.variance_components import NEGLIGIBLE

_LEAST_GAIN = 3.0  # In log evidence.
_PAIRS_A_ROUND, _PRODUCTS_A_PAIR, _PRODUCTS_A_ROUND, _WEAK_PRODUCTS = 6, 120, 120, 100


class Sides(NamedTuple):
    values: Array
    """(sides, rows)"""
    owners: Integers
    shares: Floats
    """Of each side in its axis's variance. A product's prior variance is in proportion to both."""


def best_pairs(
    sides: Sides,
    weights: Floats,
    residuals: Floats,
    noise: float,
    allowed: Callable[[int, int], bool],
    forced: bool,
) -> list[tuple[Integers, float]]:
    """(products, variance) of the pairs that most raise the evidence of the residuals.

    A score test of all pairs at once, which takes their products as orthogonal. With `forced`,
    every allowed pair is returned.
    """
    values, owners, shares = sides
    pulls = (weights * residuals / noise).astype(np.float32)

    def score() -> Array:
        return np.square(((values * pulls) @ values.T).astype(np.float64))

    def variance_of_score() -> Array:
        """Mostly the sandwich estimate, so that no single row makes a pair."""
        squares = np.square(values)
        squares *= np.sqrt(0.3 * weights / noise + 0.7 * pulls**2).astype(np.float32)
        return (squares @ squares.T).astype(np.float64) + 1e-9

    scores, information = (thread_map if values.size > 1 << 18 else map)(
        call, (score, variance_of_score)
    )
    explained, exposure = scores / information, np.outer(shares, shares) * information
    axes, firsts = np.unique(owners, return_index=True)

    def gains(variance: float) -> Floats:
        strength = variance * exposure
        each = explained * strength / (1 + strength) - np.log1p(strength)
        return np.add.reduceat(np.add.reduceat(each, firsts, 1), firsts, 0) / 2

    variances = noise / weights.sum() * 4.0 ** np.arange(1, 7)
    by_variance = np.array([gains(variance) for variance in variances])
    best = by_variance.max(axis=0)
    ranked = sorted(
        zip(*np.nonzero(np.triu(forced | (best > _LEAST_GAIN), 1)), strict=True),
        key=lambda ab: -best[ab],
    )
    ranked = [(a, b) for a, b in ranked if allowed(axes[a], axes[b])]
    found = []
    for a, b in ranked if forced else ranked[:_PAIRS_A_ROUND]:
        cells = np.ix_(owners == axes[a], owners == axes[b])
        variance = variances[by_variance[:, a, b].argmax()]
        strength = variance * exposure[cells]
        worth = strength / (1 + strength) * (1 + explained[cells])
        count = np.clip(np.sum(strength > NEGLIGIBLE), 1, _PRODUCTS_A_PAIR)
        chosen = np.argsort(-worth, axis=None)[:count]
        products = np.column_stack(np.divmod(chosen, worth.shape[1])) + firsts[[a, b]]
        found.append((products, worth.flat[chosen], variance / 2))
    least = (
        0 if forced else np.sort(np.hstack([0, *(one[1] for one in found)]))[-_PRODUCTS_A_ROUND:][0]
    )
    return [
        (products[worth >= least], variance)
        for products, worth, variance in found
        if worth[0] >= least
    ]


def weak_products(sides: Sides, importance: Floats) -> tuple[Integers, Floats]:
    """Many pairs matter a little. These products of the leading axes share one variance."""
    size = sides.shares * np.sqrt(importance[sides.owners] + 1e-12)
    spectrum = np.outer(size, size) * (sides.owners[:, None] < sides.owners)
    count = min(_WEAK_PRODUCTS, int(np.count_nonzero(spectrum)))
    chosen = np.argpartition(-spectrum, count, axis=None)[:count]
    shares = spectrum.flat[chosen]
    return np.column_stack(np.divmod(chosen, len(size))), shares / shares.sum()
