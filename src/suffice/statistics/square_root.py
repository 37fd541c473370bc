"""Square roots of cross-products: as accurate as QR, and nearly as quick as one product."""

from collections.abc import Callable, Sequence

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel
from suffice.data.table import Sparse, row_major
from suffice.errors import DataError
from suffice.statistics.centred import CentredRows
from suffice.statistics.labels import never_seen, remainder

# Householder QR costs under a millisecond up to here, and is the most accurate.
_SMALL_WORK = 2_000_000
# A column with less of its variance left unexplained would lose over five digits in a product.
_WELL_CONDITIONED = 1e-5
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
        root = _through_cross_product(product, lambda: _centred_rows(blocks, weights, None)[1])
        return mean, nonzero, root
    mean, centred_rows = _centred_rows(blocks, weights, sparse)
    filled = [np.dot(weights, block != 0) for block in blocks]
    filled += [] if sparse is None else [weights @ (sparse != 0)]
    return mean, np.concatenate(filled), _square_root(centred_rows)


def _square_root(rows: CentredRows) -> Floats:
    """R with RᵀR = AᵀA for the rows A, and no more rows than A has rows or columns."""
    height, width = rows.shape
    # Few rows would serve as their own root, but a model must not hold them.
    if height <= width or height * width * width <= _SMALL_WORK:
        return triangle_of(rows.to_array())
    return _through_cross_product(rows.cross_product(), lambda: rows)


def triangle_of(rows: Floats) -> Floats:
    """The R of Householder's QR."""
    height, width = min(rows.shape[-2:]), rows.shape[-1]
    packed = np.linalg.qr(rows, mode="raw")[0].mT[..., :height, :]  # Quicker than mode="r".
    return packed * (np.arange(height)[:, None] <= np.arange(width))


def root_of(matrices: Floats) -> Floats:
    """R with RᵀR equal to each matrix, found on a common scale so that units cost no digits."""
    scales = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1).clip(min=0))[..., None, :]
    divisors = np.where(scales > 0, scales, 1)
    lengths, directions = np.linalg.eigh(matrices / divisors / divisors.mT)
    return np.sqrt(lengths * (lengths > 1e-14))[..., None] * directions.mT * scales


def stacked_root(one: Floats, two: Floats, row: Floats) -> Floats:
    """The root of two roots and one further row. Leading axes are groups."""
    if one.ndim == 2:
        return _square_root(CentredRows(np.vstack([one, two, row])))
    root, both = one + two, row.any(axis=-1) | (one.any(axis=(-2, -1)) & two.any(axis=(-2, -1)))
    root[both] = triangle_of(np.concatenate([one[both], two[both], row[both, None]], axis=1))
    return root


def roots_by_group(
    groups: Integers, count: int, values: Floats, weights: Floats, spread: Floats | None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each group's weight, mean, root and weight of non-zero cells.

    Modified Gram-Schmidt on all groups at once. Its R is as accurate as Householder's (Björck,
    1967). `spread` is (rows, columns, k), and adds k deviations to each row.
    """

    def summed(terms: Array) -> Array:
        return np.bincount(groups, terms, count) if count != 1 else terms.sum(keepdims=True)

    def by_row(amounts: Floats) -> Floats:
        return amounts[groups] if count != 1 else amounts

    width, totals = values.shape[1], summed(weights).astype(np.float64)
    mean, nonzero = np.zeros((2, width, count))
    deviations = np.empty((width, 1 + (0 if spread is None else spread.shape[2]), len(groups)))
    some_row = np.full(count, -1)
    some_row[groups] = np.arange(len(groups))
    for at, column in enumerate(values.T if len(groups) else ()):
        # Going by way of one of the group's rows leaves a constant exact.
        origin = column[some_row] * (some_row >= 0)
        gaps = column - by_row(origin)
        shift = summed(weights * gaps) / np.where(totals > 0, totals, 1)
        mean[at], deviations[at, 0] = origin + shift, gaps - by_row(shift)
        nonzero[at] = totals if column.all() else summed(weights * (column != 0))
    if spread is not None:
        deviations[:, 1:] = spread.transpose(1, 2, 0)
    root = np.zeros((count, width, width))
    for i, pivot in enumerate(deviations):
        weighted = pivot * weights
        squares = summed(np.einsum("kr,kr->r", weighted, pivot))
        root[:, i, i] = length = np.sqrt(squares)
        for j in range(i + 1, width):
            slope = summed(np.einsum("kr,kr->r", weighted, deviations[j]))
            slope = slope / np.where(squares > 0, squares, np.inf)
            root[:, i, j] = slope * length
            deviations[j] -= by_row(slope) * pivot
    return totals, mean.T, root, nonzero.T


def downdated(whole: Floats, part: Floats, size: Floats) -> Floats:
    """R with RᵀR = wholeᵀwhole - partᵀpart, found in the basis where `whole` is the identity.

    Each column's rounding error is about 10⁻¹⁶ of its `size`. Leading axes are groups. Where the
    columns are dependent, some directions of `whole` are only rounding. Dividing by those would
    spoil the rest, so faint ones are given up until what is left is consistent.
    """
    size = np.where(size > 0, size, 1)[..., None, :]
    whole, part = whole / size, part / size
    norms = np.linalg.norm(whole, axis=-2, keepdims=True)
    norms[norms == 0] = 1
    # As shares of a column's scatter: the error of this step, and the most of all earlier ones.
    least = norms.min(axis=-1, initial=1)
    rounding = 1e-13 / least
    gathered = np.maximum(1e-11 / least, (1e-12 / least**2).clip(1e-9, 1e-7))
    _, lengths, directions = np.linalg.svd(whole, full_matrices=False)
    along, faintest = part @ directions.mT, np.full((*lengths.shape[:-1], 1), 1e-12)
    while faintest.max(initial=0) < 1e-7:
        inverse = 1 / np.where(lengths > faintest, lengths, np.inf)
        if np.abs(part - (along * (inverse > 0)[..., None, :]) @ directions).max(initial=0) > 1e-7:
            break
        whitened = along * inverse[..., None, :]
        left, axes = np.linalg.eigh(np.eye(lengths.shape[-1]) - whitened.mT @ whitened)
        basis = axes.mT @ ((lengths * (inverse > 0))[..., None] * directions)
        share = left * np.square(basis / norms).max(axis=-1, initial=0)
        inconsistent = (share < -gathered).any(axis=-1, keepdims=True)
        if not inconsistent.any():
            # A direction that only the part had is left with the error of a QR or of a product.
            gain = np.linalg.norm(axes * inverse[..., None], axis=-2)
            error = 1e-13 + 4e-15 * (gain + np.square(gain).clip(max=1e5))
            kept = (left > error) | (share > rounding)
            return np.sqrt(left * kept + 0.0)[..., None] * basis * size
        faintest[inconsistent] *= 30
    raise DataError(
        f"{never_seen()} If it does hold them, too few digits are left: fit the rest afresh."
    )


def _through_cross_product(product: Floats, rows_of: Callable[[], CentredRows]) -> Floats:
    """Pivoted Cholesky for the well-conditioned columns, and Gram-Schmidt twice for the rest."""
    from scipy.linalg import lapack, solve_triangular

    if not np.isfinite(product.diagonal()).all():
        return product
    scale = np.sqrt(product.diagonal().clip(min=0))
    divisor = np.where(scale > 0, scale, 1)
    correlation = product / np.outer(divisor, divisor)
    factor, pivots, rank, _ = lapack.dpstrf(correlation, tol=_WELL_CONDITIONED)
    order = pivots - 1
    root = np.zeros((rank, len(order)))
    root[:, order] = np.triu(factor[:rank]) * scale[order]
    good, bad = order[:rank], order[rank:][scale[order[rank:]] > 0]
    if not len(bad):
        return root

    rows, triangle = rows_of(), root[:, good]
    to_residuals = np.zeros((len(order), len(bad)))
    to_residuals[bad, np.arange(len(bad))] = 1
    to_residuals[good] = -solve_triangular(triangle, root[:, bad])
    # A second projection removes what the rounding of the first left behind.
    overlap = rows.transposed_times(rows.times(to_residuals))[good]
    correction = solve_triangular(triangle, overlap, trans="T")
    root[:, bad] += correction
    to_residuals[good] -= solve_triangular(triangle, correction)
    residuals = rows.times(to_residuals)
    # Columns that are exact sums of others, as the levels of a category are, leave only rounding.
    real = np.einsum("ij,ij->j", residuals, residuals) > (1e-14 * scale[bad]) ** 2
    corner = _square_root(CentredRows(residuals[:, real]))
    below = np.zeros((len(corner), len(order)))
    below[:, bad[real]] = corner
    return np.vstack([root, below])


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
    return row_major(block.T if by_column else block), by_column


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
