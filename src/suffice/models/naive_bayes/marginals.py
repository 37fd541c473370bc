"""One column's distribution in each class, and how much it tells of the class."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from suffice.arrays import Floats


class Curves(NamedTuple):
    """A distribution over numbers, for each class."""

    values: Floats
    heights: Floats
    """(values, classes); with one row fewer where `values` are the edges of steps."""
    unit: str

    @property
    def span(self) -> tuple[float, float]:
        return self.values[0], self.values[-1]


class Bars(NamedTuple):
    """A distribution over named values, for each class."""

    values: Sequence[Any]
    heights: Floats
    """(values, classes)"""
    unit: str = "share of the class"
    span: tuple[float, float] = (np.nan, np.nan)
    """The least and the greatest value, if they name numbers."""

    def take(self, kept: list[int]) -> Self:
        return self._replace(values=[self.values[at] for at in kept], heights=self.heights[kept])

    def most_telling(self, most: int) -> Self:
        """Each class in turn gives the value that adds most to its divergence from the average."""
        if len(self.values) <= most:
            return self
        heights = self.heights + 1e-300
        marks = heights * (np.log(heights / heights.mean(axis=1, keepdims=True)) + 1e-6)
        best = list(dict.fromkeys(np.argsort(-marks, axis=0)[:most].ravel().tolist()))[:most]
        return self.take(sorted(best, key=lambda at: marks[at].argmax()))


def discrete_information(chances: Floats, sizes: Floats) -> float:
    """I(X; C) = Σ p(c) p(x | c) log(p(x | c) / p(x)), from (outcomes, classes) p(x | c)."""
    shares, chances = sizes / sizes.sum(), chances + 1e-300
    return (chances * np.log(chances / (chances @ shares)[:, None])).sum(axis=0) @ shares


def gaussian_information(means: Floats, variances: Floats, sizes: Floats) -> Floats:
    """I(X; C) from (classes, columns) moments, as if the mixture of the classes were Gaussian."""
    shares = sizes / sizes.sum()
    overall = shares @ (variances + np.square(means - shares @ means))
    return (np.log(overall) - shares @ np.log(variances)) / 2
