"""Loops over rows. A located row is `1 - share` of one node of an axis and `share` of the next."""

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.kernel import kernel


@kernel
def locate(knots: Floats, values: Floats, nodes: Integers, shares: Array) -> None:
    """A blank is the whole of the node after the last knot."""
    last = len(knots) - 1
    inverse_gaps = 1 / (knots[1:] - knots[:-1])
    for start in range(0, len(values), 512):
        own, found = values[start : start + 512], nodes[start : start + 512]
        found[:] = 0
        for knot in knots[1:last]:  # Counting vectorises, and so beats a binary search.
            for row in range(len(own)):
                found[row] += np.int32(own[row] >= knot)
        for row in range(len(own)):
            node = np.uint32(found[row])
            shares[start + row] = min(max((own[row] - knots[node]) * inverse_gaps[node], 0.0), 1.0)
            if np.isnan(own[row]):
                found[row], shares[start + row] = last, 1.0


@kernel
def interpolate(
    functions: Array, owners: Integers, nodes: Integers, shares: Array, out: Array
) -> None:
    """Fill (functions, rows) `out`. Function k is given on the nodes of the axis `owners[k]`."""
    for at in range(len(owners)):
        function = functions[at]
        node = nodes[owners[at]]
        share = shares[owners[at]]
        values = out[at]
        for row in range(len(values)):
            low = function[np.uint32(node[row])]
            values[row] = low + share[row] * (function[np.uint32(node[row] + 1)] - low)


@kernel
def add_tables(
    values: Floats, terms: Integers, nodes: Integers, shares: Array, out: Floats
) -> None:
    """Interpolate each term: (axis, second axis or -1, start in `values`, length of a row)."""
    one = np.uint32(1)
    for at in range(len(terms)):
        a = terms[at, 0]
        b = terms[at, 1]
        table = values[terms[at, 2] :]
        width = np.uint32(terms[at, 3])
        node, share, other, other_share = nodes[a], shares[a], nodes[b], shares[b]
        if b < 0:
            for row in range(len(out)):
                i = np.uint32(node[row])
                out[row] += table[i] + share[row] * (table[i + one] - table[i])
            continue
        for row in range(len(out)):
            i, t = np.uint32(node[row]) * width + np.uint32(other[row]), other_share[row]
            low = table[i] + t * (table[i + one] - table[i])
            high = table[i + width] + t * (table[i + width + one] - table[i + width])
            out[row] += low + share[row] * (high - low)


@kernel
def add_hat_products(
    nodes: Integers, shares: Array, starts: Integers, weights: Floats, target: Floats, total: Floats
) -> None:
    """Add HᵀWH for the hats H, in blocks on and above the diagonal; then HᵀW1 and HᵀW target."""
    one, end = np.uint32(1), starts[-1]
    high, low = np.empty(len(weights)), np.empty(len(weights))
    for a in range(len(nodes)):
        own, band = nodes[a], total[starts[a] : starts[a + 1]]
        for row in range(len(weights)):
            high[row] = weights[row] * shares[a, row]
            low[row] = weights[row] - high[row]
            for i, amount in ((own[row] + 0, low[row]), (own[row] + 1, high[row])):
                band[np.uint32(i), end] += amount
                band[np.uint32(i), end + 1] += amount * target[row]
        for b in range(a, len(nodes)):
            other, share, block = nodes[b], shares[b], band[:, starts[b] : starts[b + 1]]
            for row in range(len(weights)):
                p, q, t = np.uint32(own[row]), np.uint32(other[row]), share[row]
                block[p, q] += low[row] - low[row] * t
                block[p, q + one] += low[row] * t
                block[p + one, q] += high[row] - high[row] * t
                block[p + one, q + one] += high[row] * t


@kernel
def add_hats_by_dense(
    nodes: Integers, shares: Array, starts: Integers, roots: Array, dense: Array, total: Array
) -> None:
    """Add Hᵀ diag(roots) D for the hats H and (rows, columns) D."""
    for row in range(len(roots)):
        values = dense[row]
        for axis in range(len(nodes)):
            high, node = roots[row] * shares[axis, row], starts[axis] + nodes[axis, row]
            for sums, amount in ((total[node], roots[row] - high), (total[node + 1], high)):
                if amount != 0:
                    for column in range(len(values)):
                        sums[column] += amount * values[column]
