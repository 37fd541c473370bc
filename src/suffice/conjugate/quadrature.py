"""The trapezoid rule in one dimension, on a grid that zooms in on the mass."""

import math
from collections.abc import Callable

import numpy as np

from suffice.arrays import Floats

_MOST_ZOOMS = 12


def grid(
    log_density: Callable[[Floats], Floats], low: float, high: float, nodes: int
) -> tuple[Floats, Floats]:
    """Evenly spaced points that span the mass between `low` and `high`, and each one's log mass.

    On a smooth density the rule converges exponentially (Trefethen and Weideman, 2014).
    """
    steps = np.arange(float(nodes))
    negligible = 8 + nodes / 4  # Nats below the peak. More nodes can afford longer tails.
    for _ in range(_MOST_ZOOMS):
        step = (high - low) / (nodes - 1)
        points = low + step * steps
        heights = log_density(points)
        inside = (heights >= heights.max() - negligible).nonzero()[0].tolist()
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, nodes - 1)
        if last - first > 0.6 * nodes:
            break
        low, high = points[first], points[last]
    return points[first : last + 1], heights[first : last + 1] + math.log(step)


def log_sum(logs: Floats) -> Floats:
    """log Σ exp along the last axis."""
    top = logs.max(axis=-1, keepdims=True)
    return np.log(np.exp(logs - top).sum(axis=-1)) + top[..., 0]
