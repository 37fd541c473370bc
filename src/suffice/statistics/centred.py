"""Rows less their centre, of which a sparse part stays sparse."""

from dataclasses import dataclass

import numpy as np

from suffice.arrays import Floats
from suffice.data.table import Sparse


@dataclass(frozen=True, eq=False)
class CentredRows:
    """The matrix `[dense, sparse - outer(scale, centre)]`, never formed."""

    dense: Floats
    """(rows, dense columns), already centred."""
    sparse: Sparse | None = None
    centre: Floats | None = None
    """Of the sparse columns."""
    scale: Floats | None = None
    """The root of each row's weight, by which both parts are already multiplied; None for ones."""

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = self.dense.shape
        return rows, columns + (0 if self.sparse is None else self.sparse.shape[1])

    def times(self, matrix: Floats) -> Floats:
        if self.sparse is None or self.centre is None:
            return self.dense @ matrix
        first, second = np.split(matrix, [self.dense.shape[1]])
        shift = self.centre @ second
        product = self.sparse @ second
        product += self.dense @ first
        product -= shift if self.scale is None else np.multiply.outer(self.scale, shift)
        return product

    def transposed_times(self, matrix: Floats) -> Floats:
        product = self.dense.T @ matrix
        if self.sparse is None or self.centre is None:
            return product
        totals = (np.ones(len(matrix)) if self.scale is None else self.scale) @ matrix
        return np.vstack([product, self.sparse.T @ matrix - np.outer(self.centre, totals)])

    def cross_product(self) -> Floats:
        """Where the centre is the rows' own weighted mean."""
        left = self.transposed_times(self.dense)
        if self.sparse is None or self.centre is None:
            return left
        weight = len(self.dense) if self.scale is None else self.scale @ self.scale
        corner = (self.sparse.T @ self.sparse).toarray()
        corner -= weight * np.outer(self.centre, self.centre)
        return np.hstack([left, np.vstack([left[self.dense.shape[1] :].T, corner])])

    def squared_norms(self, weights: Floats) -> Floats:
        """Each unweighted row's sum of squares, with a weight for each column."""
        first, second = np.split(weights, [self.dense.shape[1]])
        norms = np.square(self.dense) @ first
        if self.sparse is None or self.centre is None:
            return norms
        norms += self.sparse.power(2) @ second - 2 * (self.sparse @ (self.centre * second))
        return norms + np.square(self.centre) @ second

    def to_array(self) -> Floats:
        if self.sparse is None or self.centre is None:
            return self.dense
        shift = self.centre if self.scale is None else np.outer(self.scale, self.centre)
        return np.hstack([self.dense, self.sparse.toarray() - shift])
