"""The weight, means and scatter of several columns together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from suffice.arrays import Floats
from suffice.data.table import Sparse
from suffice.errors import DataError, TooLarge
from suffice.statistics.centred import CentredRows
from suffice.statistics.cross_product import centred, in_one_pass, nonzero_weights
from suffice.statistics.labels import (
    Labels,
    relabelled,
    remainder,
    require_shape,
    too_few_digits,
    union,
)
from suffice.statistics.square_root import downdated, square_root, through_cross_product

MOST_CELLS = 1 << 26
_WORTH_COMPILING = 150_000  # Cells.
LEAST_SHARE = 1e-9
"""With less than this share of its peak scatter left, a column has under six correct digits."""


class NotFinite(DataError):
    """A cell is blank or infinite, or its square is."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Centred, so that offsets cost no digits. A column that one side lacks is zero there."""

    labels: Labels
    rows: int
    weight: float
    mean: Floats
    root: Floats
    """R with RᵀR = Σ w (x - mean)(x - mean)ᵀ. It is short while there are few rows."""
    nonzero: Floats
    """The weight of each column's non-zero cells, by which a vanished column is told exactly."""
    peak: Floats
    """Each column's largest scatter before any subtraction: the scale of its rounding error."""

    def __post_init__(self) -> None:
        require_shape(self.root, len(self.root), len(self.labels))
        for values in (self.mean, self.nonzero, self.peak):
            require_shape(values, len(self.labels))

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
        require_room(rows, len(labels))
        each = np.ones(rows) if weights is None else weights
        with np.errstate(over="ignore", invalid="ignore"):
            mean, nonzero, root = _summed(blocks, each, sparse)
            if not (finite := np.isfinite(np.einsum("ij,ij->j", root, root))).all():
                raise NotFinite(
                    f"Column {labels[finite.argmin()]!r} holds numbers too large to square."
                )
        return cls(labels, rows, float(each.sum()), mean, root, nonzero, np.zeros(len(labels)))

    @classmethod
    def empty(cls, labels: Labels = ()) -> Moments:
        zeros = np.zeros(len(labels))
        return cls(labels, 0, 0.0, zeros, np.zeros((0, len(labels))), zeros, zeros)

    @property
    def scatter(self) -> Floats:
        """Each column's weighted sum of squared deviations."""
        return np.einsum("ij,ij->j", self.root, self.root)

    def over(self, labels: Labels) -> Moments:
        """These columns, in this order."""
        if labels is self.labels or labels == self.labels:
            return self
        stacked = np.vstack([self.mean, self.nonzero, self.peak, self.root])
        stacked = relabelled(stacked, self.labels, labels)
        mean, nonzero, peak = stacked[:3]
        return Moments(labels, self.rows, self.weight, mean, stacked[3:], nonzero, peak)

    def with_ones(self, label: object) -> Moments:
        """With a further column that is 1 in every row."""
        wider = self.over((*self.labels, label))
        mean, nonzero = np.append(self.mean, 1), np.append(self.nonzero, self.weight)
        return replace(wider, mean=mean, nonzero=nonzero)

    def __add__(self, other: Moments) -> Moments:
        labels = union(self.labels, other.labels)
        require_room(len(self.root) + len(other.root), len(labels))
        one, two = self.over(labels), other.over(labels)
        if not (one.weight and two.weight):
            return one if one.weight else two
        weight = one.weight + two.weight
        gap = two.mean - one.mean
        between = np.sqrt(one.weight / weight * two.weight) * gap
        root = square_root(CentredRows(np.vstack([one.root, two.root, between])))
        mean = one.mean + gap * (two.weight / weight)
        nonzero, peak = one.nonzero + two.nonzero, one.peak + two.peak
        return Moments(labels, one.rows + two.rows, weight, mean, root, nonzero, peak)

    def __sub__(self, other: Moments) -> Moments:
        """Call `require_digits` on the result, or on the pool that it belongs to."""
        labels = union(self.labels, other.labels)
        whole, part = self.over(labels), other.over(labels)
        if not part.weight:
            return whole
        weight = float(remainder(np.array(whole.weight), np.array(part.weight)))
        nonzero = remainder(whole.nonzero, part.nonzero)
        if not weight:
            return Moments.empty(labels)
        gap = whole.mean - part.mean
        between = np.sqrt(whole.weight / weight * part.weight) * gap
        root = downdated(whole.root, np.vstack([part.root, between]))
        mean = whole.mean + gap * (part.weight / weight)
        peak = np.maximum(whole.peak, whole.scatter)
        alive = nonzero > 0
        root *= alive & (np.square(root).sum(axis=0) > 1e-13 * peak)
        rows = max(1, whole.rows - part.rows)
        return Moments(labels, rows, weight, mean * alive, root, nonzero, peak * alive)

    def scaled(self, factor: float) -> Moments:
        return replace(
            self,
            weight=self.weight * factor,
            root=self.root * np.sqrt(factor),
            nonzero=self.nonzero * factor,
            peak=self.peak * factor,
        )

    def require_digits(self) -> None:
        """Refuse if cancellation has eaten a column. One row has no spread to lose."""
        lost = self.scatter < LEAST_SHARE * self.peak
        if self.rows == 1:
            lost &= np.square(self.mean) * self.weight < LEAST_SHARE * self.peak
        if lost.any():
            raise too_few_digits(self.labels[lost.argmax()])


def require_room(rows: int, columns: int) -> None:
    if min(rows, columns) * columns > MOST_CELLS:
        raise TooLarge(
            f"The scatter of {columns:,} columns and levels is past the limit of {MOST_CELLS:,} "
            "cells. Leave out the columns with the most levels, or group the levels."
        )


def _summed(
    blocks: Sequence[Floats], weights: Floats, sparse: Sparse | None
) -> tuple[Floats, Floats, Floats]:
    """The mean, the weight of non-zero cells, and the root."""
    rows, width = len(weights), sum(block.shape[1] for block in blocks)
    if sparse is None and rows > width and rows * width > _WORTH_COMPILING:
        mean, nonzero, product = in_one_pass(blocks, weights)
        root = through_cross_product(product, lambda: _centred_rows(blocks, weights, None)[1])
        return mean, nonzero, root
    mean, centred_rows = _centred_rows(blocks, weights, sparse)
    nonzero = nonzero_weights(blocks, weights)
    if sparse is not None:
        nonzero = np.append(nonzero, weights @ (sparse != 0))
    return mean, nonzero, square_root(centred_rows)


def _centred_rows(
    blocks: Sequence[Floats], weights: Floats, sparse: Sparse | None
) -> tuple[Floats, CentredRows]:
    mean, dense = centred(blocks, weights)
    scale = None if (weights == 1).all() else np.sqrt(weights)
    if scale is not None:
        dense *= scale[:, None]
    if sparse is None:
        return mean, CentredRows(dense)
    centre = weights @ sparse / weights.sum()
    sparse = sparse if scale is None else sparse.multiply(scale[:, None]).tocsr()
    return np.append(mean, centre), CentredRows(dense, sparse, centre, scale)
