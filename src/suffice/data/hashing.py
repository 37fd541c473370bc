"""Telling rows apart by a 64-bit hash, and counting distinct hashes in constant space."""

import math
import zlib
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from suffice.arrays import Array
from suffice.data.table import MatrixTable, Names, Table, row_major

_REGISTERS = 256
"""They count to within 7%. More would let a saved sketch confirm a guess at one of its values."""


def hashes_of(integers: Array) -> Array:
    """One for each row of unsigned integers."""
    return np.einsum("ij,j->i", integers, _multipliers(integers.shape[1]))


def row_hashes(table: Table) -> Array:
    """Quick, but comparable only within one table."""
    if not isinstance(table, MatrixTable):
        codes = [table.categories(name).codes for name in table.names]
        return hashes_of(np.reshape(codes, (len(codes), len(table))).astype(np.uint64).T)
    if table.is_sparse:
        return (table.matrix @ _multipliers(len(table.names)).astype(np.float64)).view(np.uint64)
    patterns = row_major(table.matrix).view(np.uint64)
    return hashes_of(patterns ^ (patterns >> np.uint64(32)))


def stable_hashes(values: Collection[str] | Array) -> Array:
    """Of strings or floats, and the same in every process. A blank's is 0."""
    if isinstance(values, np.ndarray):
        return mixed((values + 0.0).view(np.uint64)) * ~np.isnan(values)
    encoded = (value.encode(errors="replace") for value in values)
    return mixed(np.fromiter(map(zlib.crc32, encoded), np.uint64, len(values)))


def stable_row_hashes(table: Table, strings: Names, numbers: Names) -> Array:
    """Of these columns, whatever their order. Hashes of two sets of columns add."""
    hashes: Array = stable_hashes(table.numbers(numbers)) @ (stable_hashes(numbers) | 1)
    for name, factor in zip(strings, stable_hashes(strings) | 1, strict=True):
        codes, levels = table.categories(name, textual=True)
        hashes += np.append(stable_hashes(levels), np.uint64(0))[codes] * factor
    return hashes


def mixed(bits: Array) -> Array:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def sketch_of(hashes: Array) -> Array:
    """HyperLogLog (Flajolet et al., 2007). Sketches merge by their maximum."""
    sketch = np.zeros(_REGISTERS, np.uint8)
    ranks = 33 - np.frexp((hashes >> np.uint64(32)).astype(np.float64))[1]
    np.maximum.at(sketch, (hashes & np.uint64(_REGISTERS - 1)).view(np.int64), ranks.astype("u1"))
    return sketch


def distinct_in(sketch: Array) -> float:
    estimate = 0.7183 * _REGISTERS**2 / float(np.exp2(-sketch.astype(np.float64)).sum())
    empty = _REGISTERS - np.count_nonzero(sketch)
    if empty and estimate < 2.5 * _REGISTERS:  # Linear counting is better here.
        return _REGISTERS * math.log(_REGISTERS / empty)
    return estimate


@lru_cache(maxsize=16)
def _multipliers(count: int) -> Array:
    return np.random.default_rng(0).integers(0, 1 << 63, count, dtype=np.uint64) * 2 + 1
