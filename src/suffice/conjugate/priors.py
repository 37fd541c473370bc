"""Beliefs about coefficients, as users state them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.errors import DataError


@dataclass(frozen=True)
class Normal:
    """A Gaussian belief, in the user's own units. Give `sd` or `cov`, not both.

    `mean` and `sd` are a number or one number for each coefficient. `cov` is a matrix, its
    diagonal, or one variance for all.
    """

    mean: Any = 0.0
    sd: Any = None
    cov: Any = None

    def __post_init__(self) -> None:
        if (self.sd is None) == (self.cov is None):
            raise DataError("A Normal needs either sd or cov, as in Normal(mean=120, sd=30).")
        for name, most_axes in (("mean", 1), ("sd", 1) if self.cov is None else ("cov", 2)):
            try:
                values = np.array(getattr(self, name), dtype=np.float64)
            except (TypeError, ValueError):
                values = np.array(np.nan)
            if values.ndim > most_axes or not np.isfinite(values).all():
                raise DataError(f"A Normal's {name} must be finite numbers, one a coefficient.")
            # Plain lists compare by value and cannot be changed through the caller's array.
            object.__setattr__(self, name, values.tolist())
        self.over(self.size or 1)

    @property
    def size(self) -> int | None:
        """How many coefficients it speaks of; None if it fits any number."""
        sizes = {size for part in (self.mean, self.sd, self.cov) for size in np.shape(part)}
        if len(sizes) > 1:
            raise DataError(f"The sizes in this Normal disagree: {sorted(sizes)}.")
        return sizes.pop() if sizes else None

    def over(self, size: int) -> tuple[Floats, Floats]:
        """The mean (size,) and a square root L (size, size) of the covariance L Lᵀ."""
        mean = np.broadcast_to(self.mean, size).astype(np.float64)
        spread = np.array(self.sd if self.cov is None else self.cov)
        if spread.ndim == 2:
            return mean, _root_of(spread)
        if (spread < 0).any():
            raise DataError("A Normal's sd or variance cannot be negative.")
        return mean, np.eye(size) * (spread if self.cov is None else np.sqrt(spread))


def _root_of(covariance: Floats) -> Floats:
    # On the correlation scale, coefficients in very different units keep their digits.
    sd = np.sqrt(np.abs(covariance.diagonal()))
    divisor = np.where(sd > 0, sd, 1)
    correlation = covariance / np.outer(divisor, divisor)
    variances, axes = np.linalg.eigh(correlation)
    if not np.allclose(correlation, correlation.T, atol=1e-8) or variances[0] < -1e-8:
        raise DataError("A Normal's cov must be symmetric and positive semi-definite.")
    return sd[:, None] * axes * np.sqrt(variances.clip(min=0))
