"""The features of an additive model: their cross-products, and the tables that they add up to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Booleans, Floats, Integers
from suffice.compute.threads import thread_map
from suffice.conjugate.variance_components import Components
from suffice.models.additive import kernels
from suffice.models.additive.axes import Axis
from suffice.models.additive.inputs import Inputs

_RUN_ROWS = 4096  # Rows whose products stay in the cache.


class Located(NamedTuple):
    """(axes, rows): each cell is `1 - share` of its node, and `share` of the next."""

    nodes: Integers
    shares: Array

    @property
    def rows(self) -> int:
        return self.nodes.shape[1]

    def take(self, rows: slice) -> Located:
        return Located(*(np.ascontiguousarray(part[:, rows]) for part in self))


class Stacked(NamedTuple):
    """Functions of several axes, in single precision."""

    values: Array
    """(functions, nodes), padded."""
    owners: Integers

    @classmethod
    def of(cls, tables: Sequence[Floats]) -> Stacked:
        """From one (nodes, functions) table for each axis."""
        owners = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
        values = np.zeros((len(owners), max(map(len, tables), default=0)), np.float32)
        for at, table in enumerate(tables):
            values[owners == at, : len(table)] = table.T
        return cls(values, owners)

    def at(
        self, rows: Located, chosen: Integers | slice = slice(None), out: Array | None = None
    ) -> Array:
        """(functions, rows)"""
        owners = self.owners[chosen]
        out = np.empty((len(owners), rows.rows), np.float32) if out is None else out
        kernels.interpolate(self.values[chosen], owners, *rows, out)
        return out


@dataclass(frozen=True, eq=False)
class Tables:
    """An additive function, by its values at the nodes."""

    baseline: float
    curves: list[Floats]
    surfaces: dict[tuple[int, int], Floats]

    def at(self, rows: Located) -> Floats:
        total = np.full(rows.rows, self.baseline)
        kernels.add_tables(*self._packed, *rows, total)
        return total

    @cached_property
    def _packed(self) -> tuple[Floats, Integers]:
        tables = {(at, -1): one for at, one in enumerate(self.curves) if one.any()} | self.surfaces
        starts = np.cumsum([0, *(table.size for table in tables.values())])
        terms = [
            (*axes, at, one.shape[-1])
            for at, (axes, one) in zip(starts, tables.items(), strict=False)
        ]
        values = np.concatenate([np.zeros(0), *(table.ravel() for table in tables.values())])
        return values, np.array(terms, np.int64).reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class Basis:
    """The features, in order: the constant, each axis's functions, and products of two sides."""

    axes: tuple[Axis, ...]
    products: Integers = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """(products, 2): positions among the sides of all axes."""
    product_spectra: tuple[tuple[str, Floats], ...] = ()
    """As an axis's `spectra`, over the products."""

    @cached_property
    def offsets(self) -> Integers:
        """Where each axis's features start, and then where the products do."""
        return np.cumsum([1, *(axis.functions.shape[1] for axis in self.axes)])

    @property
    def size(self) -> int:
        return int(self.offsets[-1]) + len(self.products)

    @cached_property
    def components(self) -> Components:
        owned = (*(axis.spectra for axis in self.axes), self.product_spectra)
        parts = [(at, *one) for at, own in zip(self.offsets, owned, strict=True) for one in own]
        spectra = np.zeros((len(parts), self.size))
        for row, (start, _, shares) in zip(spectra, parts, strict=True):
            row[start : start + len(shares)] = shares
        return Components(tuple(kind for _, kind, _ in parts), spectra, int(self.offsets[-1]))

    @cached_property
    def sides(self) -> Stacked:
        return Stacked.of([axis.sides for axis in self.axes])

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of axes that have a variance of their own."""
        own = (shares for kind, shares in self.product_spectra if kind == "pair" and shares.any())
        return [tuple(self.sides.owners[self.products[one.argmax()]].tolist()) for one in own]

    def with_component(self, kind: str, products: Integers, shares: Floats) -> Basis:
        place = {pair: at for at, pair in enumerate(map(tuple, self.products.tolist()))}
        found = [place.setdefault(pair, len(place)) for pair in map(tuple, products.tolist())]
        own = np.bincount(found, shares, len(place)).astype(np.float64)
        spectra = (*self.product_spectra, (kind, own))
        return self._with_products(np.array(list(place), np.int64).reshape(-1, 2), spectra)

    def with_only(self, kept: Booleans) -> Basis:
        """Of the products."""
        spectra = tuple(
            (kind, shares[kept[: len(shares)]]) for kind, shares in self.product_spectra
        )
        return self._with_products(self.products[kept], spectra)

    def locate(self, inputs: Inputs, count: int) -> Located:
        shape = len(self.axes), count
        rows = Located(np.empty(shape, np.int32), np.empty(shape, np.float32))
        for axis, nodes, shares in zip(self.axes, *rows, strict=True):
            axis.locate(inputs.get(axis.source), nodes, shares)
        return rows

    def strayed(self, inputs: Inputs, rows: Located) -> Iterator[tuple[int, Floats]]:
        """Each axis on which some rows are unlike the data, with their distances from it."""
        for at in np.flatnonzero(self._outskirts.at(rows).any(axis=1)).tolist():
            axis = self.axes[at]
            yield (
                at,
                axis.distance_from_data(inputs.get(axis.source), rows.nodes[at], rows.shares[at]),
            )

    def design(self, rows: Located, features: Integers) -> Array:
        """(features, rows), dense and in single precision. The first feature is the constant."""
        own = features[1 : features.searchsorted(self.offsets[-1])] - 1
        out = np.empty((len(features), rows.rows), np.float32)
        out[0] = 1
        self._functions.at(rows, own, out[1 : 1 + len(own)])
        self._multiply(
            rows, self.products[features[1 + len(own) :] - self.offsets[-1]], out[1 + len(own) :]
        )
        return out

    def cross_products(self, rows: Located, target: Floats, weights: Floats) -> Floats:
        """[Z target]ᵀ W [Z target] for the features Z, which are never all formed."""
        runs = [(rows.take(at), target[at], weights[at]) for at in runs_of(rows.rows)]
        return self.from_sums(reduce(add, thread_map(lambda run: self.sums(*run), runs)))

    def sums(self, rows: Located, target: Floats, weights: Floats) -> Floats:
        """The same for hats in place of functions, then 1, the target and the products.

        A row has two non-zero hats an axis. These sums add, and only their upper triangle counts.
        """
        starts = self._starts
        hats, size = starts[-1], starts[-1] + 2 + len(self.products)
        total, weighted = np.zeros((size, size)), weights * target
        kernels.add_hat_products(*rows, starts, weights, target, total)
        total[hats, hats : hats + 2] = weights.sum(), weighted.sum()
        total[hats + 1, hats + 1] = weighted @ target
        for at in runs_of(rows.rows, _RUN_ROWS) if len(self.products) else ():
            run, roots = rows.take(at), np.sqrt(weights[at]).astype(np.float32)
            dense = np.empty((size - hats, run.rows), np.float32)
            dense[0], dense[1] = 1, target[at]
            self._multiply(run, self.products, dense[2:])
            dense *= roots
            by_row = np.ascontiguousarray(dense[2:].T)
            by_hat = np.zeros((hats, size - hats - 2), np.float32)
            kernels.add_hats_by_dense(*run, starts, roots, by_row, by_hat)
            total[:hats, hats + 2 :] += by_hat
            total[hats:, hats + 2 :] += (dense @ dense.T)[:, 2:]
        return total

    def from_sums(self, sums: Floats) -> Floats:
        hats, count = self._starts[-1], self.offsets[-1] - 1

        def projected(by_node: Floats) -> Floats:
            spans = zip(self.axes, self._starts, strict=False)
            parts = [axis.functions.T @ by_node[at : at + axis.size] for axis, at in spans]
            return np.vstack([*parts, by_node[hats:]])

        upper = np.triu(projected(projected(sums.T).T))
        order = np.r_[count, :count, count + 2 : len(upper), count + 1]
        return (upper + np.triu(upper, 1).T)[np.ix_(order, order)]

    def tables(self, coefficients: Floats) -> Tables:
        spans = zip(self.axes, np.split(coefficients, self.offsets)[1:], strict=False)
        curves = [axis.functions @ own for axis, own in spans]
        weights, surfaces = coefficients[self.offsets[-1] :], {}
        values, owners = self.sides.values, self.sides.owners[self.products]
        for a, b in dict.fromkeys(map(tuple, owners[weights != 0].tolist())):
            own = np.flatnonzero((owners[:, 0] == a) & (owners[:, 1] == b))
            left, right = (
                values[self.products[own, at], : self.axes[one].size]
                for at, one in enumerate((a, b))
            )
            surfaces[a, b] = (left.T * weights[own]) @ right
        return Tables(float(coefficients[0]), curves, surfaces)

    @cached_property
    def _functions(self) -> Stacked:
        return Stacked.of([axis.functions for axis in self.axes])

    @cached_property
    def _outskirts(self) -> Stacked:
        return Stacked.of([np.c_[~axis.has_effect] * 1.0 for axis in self.axes])

    @cached_property
    def _starts(self) -> Integers:
        return np.cumsum([0, *(axis.size for axis in self.axes)])

    def _with_products(self, products: Integers, spectra: tuple[tuple[str, Floats], ...]) -> Basis:
        basis = replace(self, products=products, product_spectra=spectra)
        vars(basis).update(
            {key: vars(self)[key] for key in ("sides", "_functions") if key in vars(self)}
        )
        return basis

    def _multiply(self, rows: Located, products: Integers, out: Array) -> None:
        used, positions = np.unique(products, return_inverse=True)
        sides = self.sides.at(rows, used)
        for row, (a, b) in zip(out, positions.reshape(-1, 2).tolist(), strict=True):
            np.multiply(sides[a], sides[b], out=row)


def runs_of(rows: int, longest: int | None = None) -> Iterator[slice]:
    """Equal runs of at most `longest` rows; by default two, if that is worth a second thread."""
    count = -(-rows // longest) if longest else 1 + (rows > 2000)
    return (slice(rows * at // count, rows * (at + 1) // count) for at in range(count))
