"""Statistics line up by label, never by position."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from suffice.arrays import Array, Integers
from suffice.errors import DataError

Labels = tuple[Any, ...]

ROUNDING = 1e-11
"""A difference smaller than this share of what was subtracted from is taken to be zero."""


class Keyed(dict[Any, Any]):
    """Statistics by key. One that only one side has is empty on the other."""

    def __add__(self, other: "Keyed") -> "Keyed":
        return Keyed(self | other | {key: self[key] + other[key] for key in self if key in other})

    def __sub__(self, other: "Keyed") -> "Keyed":
        for key in other.keys() - self.keys():
            other[key].scaled(0) - other[key]  # Refuses, unless it is empty.
        return Keyed(self | {key: self[key] - other[key] for key in self if key in other})

    def scaled(self, factor: float) -> "Keyed":
        return Keyed({key: part.scaled(factor) for key, part in self.items()})


def union(first: Labels, second: Labels) -> Labels:
    """`first`, followed by what is new in `second`."""
    if first is second or first == second:
        return first
    merged = tuple(dict.fromkeys(first + second))
    return first if len(merged) == len(first) else merged


def positions(labels: Labels, wanted: Iterable[Any]) -> Integers:
    """Where each wanted label stands among `labels`, or -1."""
    position_of = dict(zip(labels, range(len(labels)), strict=True))
    return np.array([position_of.get(label, -1) for label in wanted], dtype=np.int64)


def relabelled(values: Array, labels: Labels, wanted: Labels, axis: int = -1) -> Array:
    """`values` with one axis in the order of `wanted`, and zeros under labels that are new."""
    if labels is wanted or labels == wanted:
        return values
    if wanted[: len(labels)] == labels:
        return _padded(values, len(wanted) - len(labels), axis)
    found = positions(labels, wanted)
    return (_padded(values, 1, axis) if (found < 0).any() else values).take(found, axis=axis)


def _padded(values: Array, count: int, axis: int) -> Array:
    shape = list(values.shape)
    shape[axis] = count
    return np.concatenate([values, np.zeros(shape, values.dtype)], axis=axis)


def remainder(whole: Array, part: Array) -> Array:
    """`whole - part` for weights, which cannot go below zero."""
    left = np.asarray(whole - part)
    if (left < -ROUNDING * whole).any():
        raise never_seen()
    return np.where(left <= ROUNDING * whole, 0.0, left)


def require_shape(values: Array, *shape: int) -> None:
    """Kernels check no bounds, so a statistic from a damaged file must not get past its making."""
    if values.shape != shape:
        raise ValueError(f"an array has the shape {values.shape} in place of {shape}")


def never_seen() -> DataError:
    return DataError(
        "These rows cannot be forgotten, because the model does not hold them: they were never "
        "learned, were forgotten already, or have decayed and need their present weight."
    )
