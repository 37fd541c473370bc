"""A Gaussian copula of the inputs, from which rows can be made up when the real ones are gone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers
from suffice.data.levels import BLANK, Categories
from suffice.models.additive.axes import UNNAMED_LEVEL, Axis
from suffice.models.additive.basis import Located, Stacked
from suffice.models.additive.inputs import Inputs


class Copula(NamedTuple):
    correlation: Floats
    orders: Sequence[Integers]
    """Of each axis's nodes. A category's levels are ordered by their effect."""
    margins: Sequence[Floats]
    """For each node in that order: the share of rows at it, and then between it and the next."""

    @classmethod
    def of(cls, axes: Sequence[Axis], curves: Sequence[Floats], rows: Located) -> Copula:
        from scipy.special import ndtri

        orders, tables, margins = [], [], []
        for axis, curve, node, share in zip(axes, curves, *rows, strict=True):
            orders.append(np.argsort(curve) if axis.knots is None else np.arange(axis.size))
            mass = axis.mass[orders[-1]]
            cells = np.bincount(2 * node + (share > 0) + (share == 1), minlength=2 * axis.size)
            margins.append(cells.reshape(-1, 2)[orders[-1]].ravel() / rows.rows)
            tables.append(np.empty((axis.size, 1)))
            tables[-1][orders[-1], 0] = ndtri((mass.cumsum() - mass / 2).clip(1e-4, 1 - 1e-4))
        scores = Stacked.of(tables).at(rows).astype(np.float64)
        scores -= scores.mean(axis=1, keepdims=True)
        products = scores @ scores.T + 1e-3 * np.eye(len(axes))
        scales = np.sqrt(products.diagonal())
        return cls(products / np.outer(scales, scales), orders, margins)

    def draw(self, axes: Sequence[Axis], count: int, random: np.random.Generator) -> Inputs:
        """Stratified, so that each input keeps its margin."""
        scores = np.linalg.cholesky(self.correlation) @ random.standard_normal((len(axes), count))
        uniforms = (scores.argsort(axis=1).argsort(axis=1) + random.random(scores.shape)) / count
        inputs = Inputs()
        for axis, order, margin, uniform in zip(
            axes, self.orders, self.margins, uniforms, strict=True
        ):
            cells = margin.cumsum().searchsorted(uniform * (1 - 1e-9))
            nodes = order[cells // 2]
            if axis.knots is None:
                codes = np.where(nodes == axis.size - 1, BLANK, nodes)
                inputs[axis.source] = Categories(codes, (*axis.levels, UNNAMED_LEVEL))
            else:
                places = nodes + cells % 2 * random.random(count)
                knots = np.arange(len(axis.knots)), axis.knots
                inputs[axis.source] = np.interp(places, *knots, right=np.nan)
        return inputs
