"""One input's nodes, the functions on them, and those functions' prior variances."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Array, Booleans, Floats, Integers
from suffice.data.levels import BLANK, Categories, Levels
from suffice.models.additive import kernels
from suffice.models.additive.inputs import WEEK, Input

UNNAMED_LEVEL = "\0"
"""In made-up rows, it stands for the levels that were too rare to have an effect of their own."""

_FEW_ROWS = 5  # No fewer may share a knot that is not rounded.
_LEAST_IN_TAIL = 4
_LEAST_OTHERS = 10  # Fewer rows of rare levels say nothing of the next rare level.
_RANK_SHARE = 0.3  # Of rank, against value, in the distance between two knots.
_SIDES, _MOST_NODES_FOR_SIDES = 20, 250

Spectra = tuple[tuple[str, Floats], ...]
"""For each variance component: its kind, and its share in each function's prior variance."""


@dataclass(frozen=True, eq=False)
class Axis:
    """A number's nodes are its knots and then blank. A category's are levels, other and blank.

    The first and last knots lie a whole range beyond the data. Only the line goes on that far.
    """

    source: Input
    knots: Floats | None
    levels: tuple[str, ...]
    mass: Floats
    """Each node's share of the rows."""
    functions: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """(nodes, functions), each with mean zero."""
    spectra: Spectra = ()
    sides: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """(nodes, sides): the functions whose products make pairs."""
    has_effect: Booleans = field(default_factory=lambda: np.zeros(0, np.bool_))
    """Of each node: whether rows have said what it does."""

    @classmethod
    def of_numbers(
        cls, source: Input, x: Floats, least: int, most: int, end_step: float = np.inf
    ) -> Axis:
        """With `least` to `most` knots. The two at the ends are rounded by `end_step` at most."""
        bare = cls(source, _knots(x, least, most, end_step), (), np.zeros(0))._weighed(x)
        assert bare.knots is not None
        blank, parts = bare.mass[-1], []
        if np.count_nonzero(bare.mass[:-1]) > 1 and np.nanmax(x) > np.nanmin(x):
            mass, line = bare.mass[:-1] / (1 - blank), bare._standardised()
            if not source.cycle:
                parts.append((line[:, None] / np.sqrt(mass @ line**2), {"linear": np.ones(1)}))
            functions, shares = eigenfunctions(bare._covariance(), mass)
            if len(shares) > 1 or source.cycle:
                # Squared, the spectrum of Brownian motion is that of a cubic spline.
                smooth, rough = shares**2, np.sqrt(shares)
                parts.append(
                    (functions, {"smooth": smooth / smooth.sum(), "rough": rough / rough.sum()})
                )
        parts = [(np.pad(functions, ((0, 1), (0, 0))), spectra) for functions, spectra in parts]
        if 0 < blank < 1:
            parts.append((2 * (np.eye(bare.size)[:, -1:] - blank), {"linear": np.ones(1)}))
        return bare._with(parts)

    @classmethod
    def of_levels(cls, source: Input, x: Categories, most: int, totals: Mapping[Any, int]) -> Axis:
        """A level needs two rows, here or in all rows' `totals`. One row's sum is its target."""
        counts = np.bincount(x.codes + 1, minlength=len(x.levels) + 1)[1:].tolist()
        sizes = ((max(n, totals.get(v, 0)), v) for n, v in zip(counts, x.levels, strict=True) if n)
        common = sorted((-n, level) for n, level in sizes if n > 1)
        levels = sorted(level for _, level in common[:most] if level != UNNAMED_LEVEL)
        bare = cls(
            source, None, x.levels if source.cycle == WEEK else tuple(levels), np.zeros(0)
        )._weighed(x)
        own = bare.mass > 0
        own[-2] &= bare.mass[-2] * len(x.codes) > _LEAST_OTHERS - 0.5
        return bare.with_effects(own)

    def with_effects(self, nodes: Booleans) -> Axis:
        """For a category: with an effect for each of these nodes. Two make one contrast."""
        mass, functions = self.mass[nodes], np.eye(self.size)[:, nodes] - self.mass[nodes]
        parts = [(functions, {"level": np.ones(len(mass))})]
        if len(mass) == 2 and mass.sum() > 0.999:
            contrast = functions @ (mass[::-1] * [1, -1]) / np.sqrt(mass.prod())
            parts = [(contrast[:, None], {"linear": np.ones(1)})]
        return replace(self._with(parts if len(mass) and mass.max() < 1 else []), has_effect=nodes)

    @property
    def size(self) -> int:
        return len(self.levels) + 2 if self.knots is None else len(self.knots) + 1

    def locate(self, x: Any, nodes: Integers, shares: Array) -> None:
        """`x` is None where the rows lack this input."""
        if x is None:
            nodes[:], shares[:] = self.size - 2, 1
        elif self.knots is not None:
            kernels.locate(self.knots, x, nodes, shares)
        else:
            codes = self._known.recode(x)
            nodes[:], shares[:] = np.where(codes < 0, self.size - 2, codes), codes == BLANK

    def located(self, x: Any) -> tuple[Integers, Array]:
        rows = len(x.codes if isinstance(x, Categories) else x)
        self.locate(x, nodes := np.empty(rows, np.int32), shares := np.empty(rows, np.float32))
        return nodes, shares

    def interpolated(self, table: Floats, x: Any) -> Floats:
        """(rows, columns) of a (nodes, columns) table."""
        nodes, shares = self.located(x)
        return table[nodes] + shares[:, None] * (table[nodes + 1] - table[nodes])

    def variance(self, curve: Floats) -> float:
        return float(np.sum(self.mass @ np.square(curve - self.mass @ curve)))

    def with_sides(self, curve: Floats) -> tuple[Axis, Floats]:
        """And each side's share of the prior variance. Half of their kernel is the axis's fitted
        curve, since columns mostly interact through the shapes that they have alone."""
        if not self.spectra:
            return self, np.zeros(0)
        if self.knots is not None:  # Pairs are level beyond the data.
            curve = np.concatenate([curve[1:2], curve[1:-2], curve[-3:-2], curve[-1:]])
        curve = (curve - self.mass @ curve) / np.sqrt(self.variance(curve) + 1e-30)
        if self.size > _MOST_NODES_FOR_SIDES:
            return replace(self, sides=curve[:, None]), np.full(1, 0.5)
        kernel = np.diag(1.0 * self.functions.any(axis=1))
        if self.knots is not None:
            kernel[-1, -1], kernel[:-1, :-1] = 0 < self.mass[-1] < 1, 0
            if self.functions[:-1].std(axis=0).any():
                bends, shares = eigenfunctions(
                    self._covariance(), self.mass[:-1] / self.mass[:-1].sum()
                )
                kernel[:-1, :-1] = (bends * shares) @ bends.T
        kernel /= np.maximum(self.mass @ kernel.diagonal() - self.mass @ kernel @ self.mass, 1e-12)
        sides, shares = eigenfunctions(kernel + np.outer(curve, curve), self.mass)
        count = _SIDES * (1 + (self.knots is None))
        return replace(self, sides=sides[:, :count]), shares[:count]

    def distance_from_data(self, x: Any, node: Integers, share: Array) -> Floats:
        """In ranges of the data; infinite at a level or a blank that has no effect of its own."""
        unknown = ~self.has_effect[node + (share > 0.5)]
        if self.knots is None or x is None:
            return np.where(unknown, np.inf, 0.0)
        low, high = self.knots[[1, -2]]
        beyond = (np.maximum(low - x, x - high) / (high - low)).clip(0, 10) * (
            not self.source.cycle
        )
        return np.where(np.isnan(x), np.where(unknown, np.inf, 0.0), beyond)

    def extra_variance(self, distance: Floats, effects: Floats, noise: float) -> Floats:
        """What the axis may do away from the data. Its bends wander on by their own variogram.

        `effects` is (nodes, parts), whose squares add: its curve, and its part in each pair.
        """
        if not self.spectra:  # It never varied.
            return np.where(distance > 0, noise, 0.0)
        size = self.variance(effects) / max(float(1 - self.mass @ self.mass), 0.5) + noise / 4
        far = np.where(np.isinf(distance), 0, distance)
        variance = size * (np.isinf(distance) + far + far**2)
        if not far.any():
            return variance
        assert self.knots is not None
        line, bends = self.functions[:, 0], effects.copy()
        bends[:, 0] -= line * (self.mass @ (line * effects[:, 0])) / (self.mass @ line**2)
        # The line stops after one range, where the truth may go on.
        variance += np.square((effects[0, 0] - effects[1, 0]) * (far - 1).clip(min=0))
        inner, lags = self.knots[1:-1], 2 ** np.arange(6)
        even = self.interpolated(bends, np.linspace(inner[0], inner[-1], 2 * lags[-1] + 1))
        steps = [np.square(even[lag:] - even[:-lag]).sum(axis=1).mean() for lag in lags]
        wander = np.interp(far, [0, *lags / (2 * lags[-1])], np.maximum.accumulate([0, *steps]))
        return variance + wander * np.maximum(1, 2 * far)

    @cached_property
    def _known(self) -> Levels:
        return Levels(self.source.column, self.levels)

    def _weighed(self, x: Any) -> Axis:
        nodes, shares = self.located(x)
        mass = np.bincount(nodes, 1 - shares, self.size) + np.bincount(nodes + 1, shares, self.size)
        return replace(self, mass=mass / mass.sum(), has_effect=mass > 0)

    def _with(self, parts: list[tuple[Floats, dict[str, Floats]]]) -> Axis:
        functions = np.hstack([np.zeros((self.size, 0)), *(p[0] for p in parts)])
        spectra = []
        start = 0
        for own, shares_by_kind in parts:
            for kind, shares in shares_by_kind.items():
                spectra.append((kind, np.zeros(functions.shape[1])))
                spectra[-1][1][start : start + len(shares)] = shares
            start += own.shape[1]
        return replace(self, functions=functions, spectra=tuple(spectra))

    def _standardised(self) -> Floats:
        assert self.knots is not None
        scaled = (self.knots - self.knots[1]) / (self.knots[-2] - self.knots[1])
        return scaled - self.mass[:-1] @ scaled / self.mass[:-1].sum()

    def _covariance(self) -> Floats:
        """Of Brownian motion over the knots, or round the circle of a cycle; up to centring."""
        assert self.knots is not None
        if self.source.cycle:
            return -np.abs(np.sin(np.pi * np.subtract.outer(self.knots, self.knots)))
        mass = self.mass[:-1] / self.mass[:-1].sum()
        place = _RANK_SHARE * (mass.cumsum() - mass / 2) + (1 - _RANK_SHARE) * self._standardised()
        place = place.clip(place[1], place[-2])
        return -np.abs(np.subtract.outer(place, place))


def eigenfunctions(kernel: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """The Karhunen-Loève expansion of a kernel, centred: functions that are orthonormal under
    `mass`, and their shares of the variance, the largest first."""
    centred = kernel - mass @ kernel
    centred -= (centred @ mass)[:, None]
    root = np.sqrt(mass)[:, None]
    values, vectors = np.linalg.eigh(root * centred * root.T)
    kept = np.flatnonzero(values > max(1e-9 * values[-1], 1e-14))[::-1]
    return centred @ (root * vectors[:, kept]) / values[kept], values[kept] / values[kept].sum()


def _knots(x: Floats, least: int, most: int, end_step: float) -> Floats:
    """Evenly spaced in a blend of rank and value, and rounded unless several rows share them."""
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    rows = counts.sum()
    if len(values) < 2:  # Any other value is far from the data.
        centre, reach = (values[0], 0.01) if rows >= _FEW_ROWS else (float(f"{values[0]:.1g}"), 1)
        return centre + (abs(centre) or 1) * reach * np.array([-3, -1, 1, 3])
    size, ranks = min(most, max(least, int(0.64 * np.sqrt(rows)))), counts.cumsum()
    if len(values) > size:
        place = 2 * np.linspace(0, 1, len(values)) + 2 * (ranks - counts / 2) / rows
        place += (values - values[0]) / (values[-1] - values[0])
        chosen = place.searchsorted(np.linspace(place[0], place[-1], size)).clip(
            max=len(values) - 1
        )
        chosen = np.unique(chosen)
        values, counts, ranks = values[chosen], counts[chosen], ranks[chosen]
    # An end knot shares its rows with no inner knot so near that its sums would be one row's.
    inner = (ranks >= _LEAST_IN_TAIL) & (rows - ranks + counts >= _LEAST_IN_TAIL)
    inner[[0, -1]] = True
    values, counts = values[inner], counts[inner]
    gaps = np.diff(values)
    step = 10 ** np.floor(np.log10(np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))))
    step[[0, -1]] = np.minimum(10 ** np.floor(np.log10(gaps[[0, -1]] / 3)), end_step)
    rounded = np.round(values / step)
    rounded[[0, -1]] = np.floor(values[0] / step[0]), np.ceil(values[-1] / step[-1])
    knots = np.unique(np.where(counts >= _FEW_ROWS, values, rounded * step))
    span = knots[-1] - knots[0]
    return np.concatenate([knots[:1] - span, knots, knots[-1:] + span])
