"""The weight, means and scatter of several columns together, for all rows or for each group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.data.levels import Categories
from suffice.data.table import Sparse
from suffice.errors import DataError, TooLarge
from suffice.statistics.counts import aligned_axes, occupied_axes, require_room
from suffice.statistics.labels import Labels, relabelled, remainder, require_shape, union
from suffice.statistics.square_root import centred_root, downdated, roots_by_group, stacked_root
from suffice.statistics.updates import combined, require_digits, settled

MOST_CELLS = 1 << 26


class NotFinite(DataError):
    """A cell is blank or infinite, or its square is."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Centred, so that offsets cost no digits. A column that one side lacks is zero there.

    Every array has a leading axis for each of `axes`, the categories that group the rows.
    """

    labels: Labels
    weight: Any
    mean: Floats
    root: Floats
    """R with RᵀR = Σ w (x - mean)(x - mean)ᵀ. With no axes, it is short while rows are few."""
    nonzero: Floats
    """The weight of each column's non-zero cells, by which a vanished column is told exactly."""
    peak: Floats
    """Each column's largest scatter before any subtraction: the scale of its rounding error."""
    axes: tuple[Labels, ...] = ()

    def __post_init__(self) -> None:
        shape, width = tuple(map(len, self.axes)), len(self.labels)
        require_shape(self.weight, *shape)
        require_shape(self.root, *shape, width if shape else len(self.root), width)
        for values in (self.mean, self.nonzero, self.peak):
            require_shape(values, *shape, width)

    @classmethod
    def of(
        cls,
        labels: Labels,
        blocks: Sequence[Floats],
        weights: Floats | None = None,
        sparse: Sparse | None = None,
    ) -> Moments:
        """Of finite columns laid side by side: the dense `blocks`, then `sparse`.

        Weights are positive. Sparse columns should be mostly zero, or their offset costs digits.
        """
        rows = len(blocks[0])
        if not rows:
            return cls.empty(labels)
        _require_room(rows, len(labels))
        each = np.ones(rows) if weights is None else weights
        with np.errstate(over="ignore", invalid="ignore"):
            mean, nonzero, root = centred_root(blocks, each, sparse)
            return cls(labels, each.sum(), mean, root, nonzero, np.zeros(len(labels)))._finite()

    @classmethod
    def by_group(
        cls,
        groups: Sequence[Categories],
        labels: Labels,
        values: Floats,
        weights: Floats | None = None,
        spread: Floats | None = None,
    ) -> Moments:
        """Of the rows of (rows, labels) `values` that have no blank, there or in `groups`.

        `spread` is (rows, labels, k): for values that are uncertain, a root of their covariance.
        """
        shape, width = tuple(len(group.levels) for group in groups), len(labels)
        require_room((*shape, width, width + 3))
        cells, whole = np.zeros(len(values), np.int64), ~np.isnan(values).any(axis=1)
        for group in groups:
            cells, whole = cells * len(group.levels) + group.codes, whole & (group.codes >= 0)
        rows = slice(None) if whole.all() else whole
        each = np.ones(len(values)) if weights is None else weights
        spread = None if spread is None else spread[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            parts = roots_by_group(cells[rows], math.prod(shape), values[rows], each[rows], spread)
            weight, mean, root, nonzero = (one.reshape(shape + one.shape[1:]) for one in parts)
            axes = tuple(group.levels for group in groups)
            return cls(labels, weight[()], mean, root, nonzero, 0 * mean, axes)._finite()

    @classmethod
    def empty(cls, labels: Labels = ()) -> Moments:
        zeros = np.zeros(len(labels))
        return cls(labels, np.float64(0), zeros, np.zeros((0, len(labels))), zeros, zeros)

    @property
    def scatter(self) -> Floats:
        """Each column's weighted sum of squared deviations."""
        return np.einsum("...ij,...ij->...j", self.root, self.root)

    def residual_sum_of_squares(self, slopes: Floats, intercept: Any) -> Any:
        """Of the last column, about a line in the others."""
        signs = np.concatenate([-slopes, np.ones((*slopes.shape[:-1], 1))], axis=-1)
        about_mean = np.square(np.vecdot(self.root, signs[..., None, :])).sum(axis=-1)
        return about_mean + self.weight * np.square(np.vecdot(self.mean, signs) - intercept)

    def over(self, labels: Labels) -> Moments:
        """These columns, in this order. With axes, it can only reorder them."""
        if labels is self.labels or labels == self.labels:
            return self
        rows = [values[..., None, :] for values in (self.mean, self.nonzero, self.peak)]
        stacked = relabelled(np.concatenate([*rows, self.root], axis=-2), self.labels, labels)
        mean, nonzero, peak = (stacked[..., at, :] for at in range(3))
        return Moments(labels, self.weight, mean, stacked[..., 3:, :], nonzero, peak, self.axes)

    def over_groups(self, *axes: Labels) -> Moments:
        """With the groups in the order of these labels, empty where they were never seen."""
        if axes == self.axes:
            return self
        arrays = [self.weight, self.mean, self.root, self.nonzero, self.peak]
        for axis, (own, wanted) in enumerate(zip(self.axes, axes, strict=True)):
            arrays = [relabelled(values, own, wanted, axis) for values in arrays]
        weight, mean, root, nonzero, peak = arrays
        return Moments(self.labels, weight, mean, root, nonzero, peak, axes)

    def pruned(self) -> Moments:
        """Without any label of an axis that has no weight."""
        return self.over_groups(*occupied_axes(self.axes, self.weight))

    def with_constants(self, labels: Labels, values: Floats) -> Moments:
        """With further columns, each constant within a group. `values` is (*axes, labels)."""
        weight, zeros = self.weight[..., None], np.zeros(values.shape)
        mean = np.concatenate([self.mean, values * (weight > 0)], axis=-1)
        nonzero = np.concatenate([self.nonzero, weight * (values != 0)], axis=-1)
        peak = np.concatenate([self.peak, zeros], axis=-1)
        root = np.pad(self.root, [(0, 0)] * len(self.axes) + [(0, len(labels))] * 2)
        return Moments(self.labels + labels, self.weight, mean, root, nonzero, peak, self.axes)

    def pooled(self, kept: Sequence[int] = ()) -> Moments:
        """Over the groups of all axes but those `kept`, which take that order."""
        if list(kept) == list(range(len(self.axes))):
            return self
        axes, width = tuple(self.axes[at] for at in kept), len(self.labels)
        indices = np.nonzero(self.weight)
        groups = [Categories(indices[at], self.axes[at]) for at in kept]
        weights, means = self.weight[indices], self.mean[indices]
        spread = self.root[indices].mT / np.sqrt(weights)[:, None, None]
        pool = Moments.by_group(groups, self.labels, means, weights, spread)
        shape = (*map(len, axes), -1, width)
        nonzero, peak = (
            np.moveaxis(values, kept, range(len(kept))).reshape(shape).sum(axis=-2)
            if values.size
            else pool.peak
            for values in (self.nonzero, self.peak)
        )
        return replace(pool, nonzero=nonzero, peak=peak)

    def __add__(self, other: Moments) -> Moments:
        one, two = self._aligned(other)
        if not (one.axes or (one.weight and two.weight)):
            return one if one.weight else two
        weight = one.weight + two.weight
        each = (values[..., None] for values in (one.weight, two.weight, weight))
        mean, between = combined(one.mean, two.mean, *each)
        root = stacked_root(one.root, two.root, between)
        nonzero, peak = one.nonzero + two.nonzero, one.peak + two.peak
        return Moments(one.labels, weight, mean, root, nonzero, peak, one.axes)

    def __sub__(self, other: Moments) -> Moments:
        """Call `require_digits` on the result, or on the pool that it belongs to."""
        whole, part = self._aligned(other)
        if not part.weight.any():
            return whole
        weight = remainder(whole.weight, part.weight)[()]
        nonzero = remainder(whole.nonzero, part.nonzero)
        if not (whole.axes or weight):
            return Moments.empty(whole.labels)
        before, taken, left = (values[..., None] for values in (whole.weight, part.weight, weight))
        mean, between = combined(whole.mean, part.mean, before, -taken, left)
        peak = np.maximum(whole.peak, whole.scatter)
        size = np.sqrt(peak + before * np.square(whole.mean))
        removed = np.concatenate([part.root, between[..., None, :]], axis=-2)
        if whole.axes:
            root, changed = whole.root.copy(), (part.weight > 0) & (weight > 0)
            root[changed] = downdated(root[changed], removed[changed], size[changed])
        else:
            root = downdated(whole.root, removed, size)
            root = root[root.any(axis=1)]
        alive = (nonzero > 0) & (left > 0)
        mean, varies, peak = settled(mean, np.square(root).sum(axis=-2), peak, size, left)
        root *= (alive & varies)[..., None, :]
        return Moments(whole.labels, weight, mean * alive, root, nonzero, peak * alive, whole.axes)

    def scaled(self, factor: float) -> Moments:
        weight, nonzero, peak = self.weight * factor, self.nonzero * factor, self.peak * factor
        root = self.root * math.sqrt(factor)
        return Moments(self.labels, weight, self.mean, root, nonzero, peak, self.axes)

    def require_digits(self) -> None:
        pool = self.pooled()
        require_digits(self.labels, pool.weight, pool.mean, pool.scatter, pool.peak)

    def _aligned(self, other: Moments) -> tuple[Moments, Moments]:
        labels, axes = union(self.labels, other.labels), aligned_axes(self.axes, other.axes)
        if axes:
            require_room((*map(len, axes), len(labels), len(labels) + 3))
        else:
            _require_room(len(self.root) + len(other.root), len(labels))
        return self.over(labels).over_groups(*axes), other.over(labels).over_groups(*axes)

    def _finite(self) -> Moments:
        if not math.isfinite(np.vdot(self.root, self.root)):
            raise too_large_to_square(self.labels[np.argmax(self.scatter) % len(self.labels)])
        return self


def too_large_to_square(column: object) -> NotFinite:
    return NotFinite(f"Column {column!r} holds numbers too large to square.")


def _require_room(rows: int, columns: int) -> None:
    if min(rows, columns) * columns > MOST_CELLS:
        raise TooLarge(
            f"The scatter of {columns:,} columns and levels is past the limit of {MOST_CELLS:,} "
            "cells. Leave out the columns with the most levels, or group the levels."
        )
