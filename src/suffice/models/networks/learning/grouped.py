"""Weights, means and scatter for every setting of some categories, held in whole arrays.

A continuous node may have a hundred thousand settings, too many to keep one `Moments` for each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import prod
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Booleans, Floats
from suffice.data.levels import Categories
from suffice.errors import DataError
from suffice.statistics.counts import require_room
from suffice.statistics.labels import (
    Labels,
    never_seen,
    relabelled,
    remainder,
    too_few_digits,
    union,
)
from suffice.statistics.moments import LEAST_SHARE


class Guesses(NamedTuple):
    """How values that EM filled in differ from observed ones."""

    last: Booleans
    """(rows,): whether the last column is a guess."""
    roots: Floats
    """(rows, columns, ...): square roots of the values' covariance."""


@dataclass(frozen=True, eq=False)
class GroupedMoments:
    axes: tuple[Labels, ...]
    columns: Labels
    weights: Floats
    """(*axes)"""
    guessed: Floats
    """(*axes): the part of the weight in which the last column is a guess."""
    means: Floats
    """(*axes, columns)"""
    scatter: Floats
    """(*axes, columns, columns), about the means."""
    peak: Floats
    """(*axes, columns): the largest scatter before any subtraction, which sets its rounding."""

    @classmethod
    def of(
        cls,
        groups: Sequence[Categories],
        columns: Labels,
        values: Floats,
        weights: Floats | None,
        guesses: Guesses | None = None,
    ) -> GroupedMoments:
        """Over the rows of (rows, columns) `values` that have no blank; with `guesses`, all do."""
        shape, width = tuple(len(group.levels) for group in groups), len(columns)
        require_room((*shape, width, width + 2))
        cells, whole = np.zeros(len(values), np.int64), ~np.isnan(values).any(axis=1)
        for group in groups:
            cells, whole = cells * len(group.levels) + group.codes, whole & (group.codes >= 0)
        cells, by_column = cells[whole], values.T[:, whole]
        each = np.ones(len(cells)) if weights is None else weights[whole]

        def summed(terms: Array | float) -> Floats:
            return np.bincount(cells, each * terms, prod(shape)).astype(np.float64).reshape(shape)

        totals, means = summed(1), np.zeros((prod(shape), width))
        means[cells] = by_column.T  # Going by way of one of its rows leaves a constant exact.
        deviations = by_column - means[cells].T
        for column, deviation in enumerate(deviations):
            shift = _ratio(summed(deviation), totals).ravel()
            means[:, column] += shift
            deviation -= shift[cells]
        scatter = np.zeros((*shape, width, width))
        with np.errstate(over="ignore", invalid="ignore"):
            for i, j in combinations_with_replacement(range(width), 2):
                doubt = np.vecdot(guesses.roots[:, i], guesses.roots[:, j]) if guesses else 0
                products = deviations[i] * deviations[j] + doubt
                scatter[..., i, j] = scatter[..., j, i] = summed(products)
        if len(huge := np.argwhere(~np.isfinite(_diagonal(scatter)))):
            raise DataError(f"Column {columns[huge[0, -1]]!r} holds numbers too large to square.")
        axes, means = tuple(group.levels for group in groups), means.reshape(*shape, width)
        guessed = summed(guesses.last) if guesses else np.zeros(shape)
        return cls(axes, columns, totals, guessed, means, scatter, np.zeros_like(means))

    @property
    def arrays(self) -> list[Floats]:
        return [self.weights, self.guessed, self.means, self.scatter, self.peak]

    def over(self, *axes: Labels) -> GroupedMoments:
        """With the settings in the order of these labels, empty where they were never seen."""
        arrays = self.arrays
        for axis, (own, wanted) in enumerate(zip(self.axes, axes, strict=True)):
            arrays = [relabelled(array, own, wanted, axis) for array in arrays]
        return GroupedMoments(axes, self.columns, *arrays)

    def transposed(self, axes: list[int], columns: list[int]) -> GroupedMoments:
        """With the axes and the columns in these orders."""
        moved = (np.moveaxis(array, axes, range(len(axes))) for array in self.arrays)
        weights, guessed, means, scatter, peak = moved
        labels, names = tuple(self.axes[a] for a in axes), tuple(self.columns[c] for c in columns)
        means, peak = means[..., columns], peak[..., columns]
        scatter = scatter[..., columns, :][..., columns]
        return GroupedMoments(labels, names, weights, guessed, means, scatter, peak)

    def pooled(self) -> GroupedMoments:
        """All settings as one."""
        settings = tuple(range(len(self.axes)))
        total, guessed, _, within, peak = (np.asarray(a.sum(settings)) for a in self.arrays)
        weights, means = self.weights.ravel(), self.means.reshape(-1, len(self.columns))
        mean = _ratio(weights @ means, total)
        between = ((means - mean).T * weights) @ (means - mean)
        return GroupedMoments((), self.columns, total, guessed, mean, within + between, peak)

    def __add__(self, other: GroupedMoments) -> GroupedMoments:
        one, two = self._aligned(other)
        weights, guessed, _, within, peak = map(np.asarray, map(np.add, one.arrays, two.arrays))
        means, between = _moved(one, two, _ratio(two.weights, weights))
        scatter = within + between
        return GroupedMoments(one.axes, one.columns, weights, guessed, means, scatter, peak)

    def __sub__(self, other: GroupedMoments) -> GroupedMoments:
        whole, part = self._aligned(other)
        weights = remainder(whole.weights, part.weights)
        means, between = _moved(whole, part, -_ratio(part.weights, weights))
        alive = (weights > 0)[..., None]
        scatter = (whole.scatter - part.scatter + between) * alive[..., None]
        peak = np.maximum(whole.peak, _diagonal(whole.scatter)) * alive
        if (_diagonal(scatter) < -1e-6 * peak - 1e-12 * np.square(means)).any():
            raise never_seen()
        varies = _diagonal(scatter) > 1e-13 * peak  # Any less is what rounding left of zero.
        scatter *= varies[..., :, None] & varies[..., None, :]
        left = replace(whole, weights=weights, means=means * alive, scatter=scatter, peak=peak)
        pool = left.pooled()
        spread = _diagonal(pool.scatter) + np.square(pool.means) * (pool.weights <= 1)
        if (lost := spread < LEAST_SHARE * pool.peak).any():
            raise too_few_digits(self.columns[lost.argmax()])
        return left

    def scaled(self, factor: float) -> GroupedMoments:
        weights, guessed, _, scatter, peak = (np.asarray(array * factor) for array in self.arrays)
        return GroupedMoments(self.axes, self.columns, weights, guessed, self.means, scatter, peak)

    def _aligned(self, other: GroupedMoments) -> tuple[GroupedMoments, GroupedMoments]:
        axes = [union(*pair) for pair in zip(self.axes, other.axes, strict=True)]
        require_room([*map(len, axes), len(self.columns), len(self.columns) + 2])
        return self.over(*axes), other.over(*axes)


def _moved(one: GroupedMoments, two: GroupedMoments, share: Floats) -> tuple[Floats, Floats]:
    """The means moved `share` of the way from one to two, and the scatter that the gap adds."""
    gaps = two.means - one.means
    between = (one.weights * share)[..., None, None] * gaps[..., :, None] * gaps[..., None, :]
    return one.means + share[..., None] * gaps, between


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    zeros = np.zeros(np.shape(numerator))
    return np.divide(numerator, denominator, out=zeros, where=denominator > 0)


def _diagonal(scatter: Floats) -> Floats:
    return np.diagonal(scatter, axis1=-2, axis2=-1)
