"""From rows to their means and the root of their centred cross-product."""

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Floats
from suffice.compute.kernel import kernel
from suffice.data.table import Sparse
from suffice.statistics.centred import CentredRows
from suffice.statistics.labels import remainder
from suffice.statistics.square_root import square_root, through_cross_product

_WORTH_COMPILING = 150_000  # Cells.
_TILE_ROWS = 1024
_WIDEST_FOR_KERNEL = 128  # BLAS wins beyond this.


def centred_root(
    blocks: Sequence[Floats], weights: Floats, sparse: Sparse | None
) -> tuple[Floats, Floats, Floats]:
    """The mean, the weight of non-zero cells and the root, of dense `blocks` and then `sparse`."""
    rows, width = len(weights), sum(block.shape[1] for block in blocks)
    if sparse is None and rows > width and rows * width > _WORTH_COMPILING:
        mean, nonzero, product = _in_one_pass(blocks, weights)
        root = through_cross_product(product, lambda: _centred_rows(blocks, weights, None)[1])
        return mean, nonzero, root
    mean, centred_rows = _centred_rows(blocks, weights, sparse)
    filled = [np.dot(weights, block != 0) for block in blocks]
    filled += [] if sparse is None else [weights @ (sparse != 0)]
    return mean, np.concatenate(filled), square_root(centred_rows)


def _centred_rows(
    blocks: Sequence[Floats], weights: Floats, sparse: Sparse | None
) -> tuple[Floats, CentredRows]:
    mean, dense = _centred(blocks, weights)
    scale = None if (weights == 1).all() else np.sqrt(weights)
    if scale is not None:
        dense *= scale[:, None]
    if sparse is None:
        return mean, CentredRows(dense)
    centre = weights @ sparse / weights.sum()
    sparse = sparse if scale is None else sparse.multiply(scale[:, None]).tocsr()
    return np.append(mean, centre), CentredRows(dense, sparse, centre, scale)


def _centred(blocks: Sequence[Floats], weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean, and one copy of the blocks less it."""
    # Going by way of the first row leaves a constant column at exactly zero.
    copy = np.concatenate(blocks, axis=1)
    first = copy[0].copy()
    copy -= first
    shift = np.dot(weights, copy) / weights.sum()
    copy -= shift
    return first + shift, copy


def _in_one_pass(blocks: Sequence[Floats], weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the weight of non-zero cells and the centred cross-product, with no full copy.

    Rows are taken around the mean of a few of them, and the result is then corrected.
    """
    few = slice(None, None, 1 + len(weights) // 128)
    origin = _centred([block[few] for block in blocks], weights[few])[0]
    width, scale = len(origin), np.sqrt(weights)
    # After the columns comes the root of each row's weight, which gives the sums, and then padding.
    tile = _aligned_zeros(4 * (width // 4 + 1), _TILE_ROWS + 8)
    product, zeros = np.zeros((len(tile), len(tile))), np.zeros(width)
    views = [_readable(block) for block in blocks if block.shape[1]]
    for start in range(0, len(weights), _TILE_ROWS):
        scales, first = scale[start : start + _TILE_ROWS], 0
        for cells, by_column in views:
            at = slice(first, first := first + cells.shape[not by_column])
            _fill(cells, by_column, start, scales, origin[at], tile[at], zeros[at])
        tile[width, : len(scales)] = scales
        if width <= _WIDEST_FOR_KERNEL:
            _add_products(tile, len(scales), product)
        else:
            product += tile[:, : len(scales)] @ tile[:, : len(scales)].T
    product = np.triu(product) + np.triu(product, 1).T
    sums, weight = product[width, :width], product[width, width]
    nonzero = remainder(np.full(width, weight), zeros)
    return origin + sums / weight, nonzero, product[:width, :width] - np.outer(sums, sums / weight)


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Starting on a cache line, so that no vector load straddles two."""
    spare = np.zeros(rows * columns + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


def _readable(block: Floats) -> tuple[Floats, bool]:
    """The block or its transpose, whichever is quicker to get in the kernel's one layout."""
    by_column = block.shape[1] < 8 or block.strides[0] < block.strides[1]
    cells = np.ascontiguousarray(block.T if by_column else block).view()
    cells.flags.writeable = False
    return cells, by_column


@kernel
def _fill(
    cells: Floats,
    by_column: bool,
    start: int,
    scales: Floats,
    origin: Floats,
    tile: Floats,
    zeros: Floats,
) -> None:
    if by_column:
        for column in range(len(origin)):
            own, weight = cells[column, start:], 0.0
            for row in range(len(scales)):
                tile[column, row] = (own[row] - origin[column]) * scales[row]
                weight += scales[row] ** 2 if own[row] == 0 else 0.0
            zeros[column] += weight
        return
    block, found = cells[start : start + len(scales)], 0
    flat = block.ravel()
    for at in range(len(flat)):
        found += flat[at] == 0
    for row in range(len(scales)):
        own, scale = block[row], scales[row]
        for column in range(len(own)):
            tile[column, row] = (own[column] - origin[column]) * scale
        if found:
            for column in range(len(own)):
                zeros[column] += scale**2 if own[column] == 0 else 0.0


@kernel
def _add_products(tile: Floats, rows: int, product: Floats) -> None:
    """The upper triangle of tile · tileᵀ, four by four so that the sums stay in registers."""
    for i in range(0, len(tile), 4):
        for j in range(i, len(tile), 4):
            aw = ax = ay = az = bw = bx = by = bz = cw = cx = cy = cz = dw = dx = dy = dz = 0.0
            for row in range(rows):
                a, b, c, d = tile[i, row], tile[i + 1, row], tile[i + 2, row], tile[i + 3, row]
                w, x, y, z = tile[j, row], tile[j + 1, row], tile[j + 2, row], tile[j + 3, row]
                aw, ax, ay, az = aw + a * w, ax + a * x, ay + a * y, az + a * z
                bw, bx, by, bz = bw + b * w, bx + b * x, by + b * y, bz + b * z
                cw, cx, cy, cz = cw + c * w, cx + c * x, cy + c * y, cz + c * z
                dw, dx, dy, dz = dw + d * w, dx + d * x, dy + d * y, dz + d * z
            sums = (aw, ax, ay, az, bw, bx, by, bz, cw, cx, cy, cz, dw, dx, dy, dz)
            for at in range(16):
                product[i + at // 4, j + at % 4] += sums[at]
