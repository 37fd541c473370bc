"""Adding and removing rows from centred moments, and how many digits a removal leaves."""

from typing import Any

import numpy as np

from suffice.arrays import Booleans, Floats
from suffice.errors import DataError
from suffice.statistics.labels import Labels, never_seen

_LEAST_SHARE = 1e-9
"""With less than this share of its peak scatter left, a column has under six correct digits."""


def combined(
    first: Floats, second: Floats, first_weight: Any, second_weight: Any, weight: Any
) -> tuple[Floats, Floats]:
    """The pairwise update of Chan, Golub and LeVeque (1979), from two means and their weights.

    Returns the joint mean, and the root of the scatter that lies between the two. A negative
    `second_weight` takes those rows out. `weight` is the sum of the two.
    """
    gap, share = second - first, second_weight / (weight + (weight == 0))
    return first + gap * share, gap * np.sqrt(first_weight * np.abs(share))


def settled(
    mean: Floats, scatter: Floats, peak: Floats, size: Floats, weight: Any
) -> tuple[Floats, Booleans, Floats]:
    """After a removal: the mean, whether the scatter is more than rounding, and the peak.

    `size` is the root of the sum of squares before. A column that is left at a whole number, as a
    year or a flag is, has become constant, and so has no digits to lose. A scatter well below
    zero is refused.
    """
    if ((scatter < -1e-5 * peak) & (weight > 0)).any():
        raise never_seen()
    varies, whole = (scatter > 1e-13 * peak) & (peak > 0), np.rint(mean)
    at_whole = np.abs(mean - whole) * np.sqrt(weight) <= 1e-12 * size
    constant = ~varies & at_whole & (peak > 0) & (peak < 1e8 * weight)
    return np.where(constant, whole, mean), varies, peak * ~constant


def require_digits(
    labels: Labels, weight: Any, mean: Floats, scatter: Floats, peak: Floats
) -> None:
    """Refuse if cancellation has eaten a column. One row has no spread to lose."""
    size = scatter + (weight <= 1) * weight * np.square(mean)
    if (lost := size < _LEAST_SHARE * peak).any():
        raise DataError(
            "Forgetting these rows would leave too few correct digits in "
            f"{labels[lost.argmax()]!r}, since they hold nearly all of its spread. Fit the "
            "remaining rows afresh instead."
        )
