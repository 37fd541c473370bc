"""From the sum of the terms to the target's mean, and the weights of quasi-likelihood."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Floats

_SOFTNESSES = (0.02, 0.3, 1, 4)


class Link(NamedTuple):
    """A softplus h with h(1) = h'(1) = 1, exponential well under `softness` and straight over it.

    It is also straight over `top`, so that it cannot explode. A softness of 0 is the identity.
    """

    softness: float = 0.0
    top: float = 0.0

    def __call__(self, index: Floats) -> tuple[Floats, Floats]:
        """The mean, and its slope."""
        if not (softness := self.softness):
            return index, np.ones_like(index)
        bent, gain = np.minimum(index, self.top), -1 / np.expm1(-1 / softness)
        inner = (bent - 1) * (gain / softness) + np.log(np.expm1(1 / softness))
        softplus = np.maximum(inner, 0) + np.log1p(np.exp(-np.abs(inner)))
        slope = gain * np.exp(inner - softplus)
        return softness * softplus + slope * (index - bent), slope

    def inverse(self, mean: Floats) -> Floats:
        if not (softness := self.softness):
            return mean
        mean = np.maximum(mean, 1e-3)
        both = np.append(mean, 1.0)
        inner = both + softness * np.log(-np.expm1(-both / softness))
        bent = np.minimum(1 - (inner[:-1] - inner[-1]) * np.expm1(-1 / softness), self.top)
        value, slope = self(bent)
        return bent + (mean - value) / slope


class Spread(NamedTuple):
    """The typical size of a residual, as a function of the index."""

    indices: Floats
    sizes: Floats

    @classmethod
    def of(cls, index: Floats, residuals: Floats) -> Spread:
        """The mean absolute residual in up to twelve equal groups, the last perhaps divided."""
        order, rows = np.argsort(index), len(index)
        groups = min(int(np.clip(np.sqrt(rows) / 5, 2, 12)), max(1, rows // 3))
        edges, sizes = np.linspace(0, rows, groups + 1).astype(int), np.abs(residuals[order])
        # Where the largest rows have nearly all of much noise, it differs greatly among them too.
        if sizes[edges[-2] :].sum() > max(0.8 * sizes.sum(), 0.5 * rows):
            while rows - edges[-2] >= 40:
                edges = np.insert(edges, -1, (edges[-2] + rows) // 2)
        indices, totals = (np.add.reduceat(part, edges[:-1]) for part in (index[order], sizes))
        return cls(
            indices / np.diff(edges), (totals + 3 * sizes.mean()) / (np.diff(edges) + 3) + 1e-9
        )

    def __call__(self, index: Floats) -> Floats:
        return np.interp(index, self.indices, self.sizes)

    def tempered(self, index: Floats) -> Spread:
        """With a floor, so that no rows outweigh the rest, and giving weights that average 1."""
        floored = self._replace(sizes=np.hypot(self.sizes, 0.15 * self.sizes.mean()))
        return floored._replace(sizes=floored.sizes * np.sqrt(np.mean(floored(index) ** -2.0)))


def linearised(
    link: Link, spread: Spread, target: Floats, index: Floats, left_out: Floats
) -> tuple[Floats, Floats]:
    """The working response and weights of quasi-likelihood (Wedderburn, 1974)."""
    mean, slope = link(index)
    slope = slope.clip(min=0.02)
    return index + (target - mean) / slope, np.square(slope / spread(left_out))


def best_link(
    target: Floats, weights: Floats, design: Array, root: Floats, leverage: Floats
) -> tuple[Link, Floats, Floats]:
    """The link that predicts a positive target best when rows are left out; its response and fit.

    Each candidate smooths the inverse link of the target, all with one factorisation.
    """
    top = np.array([float(f"{np.quantile(target, 0.99) + 0.1:.2g}")])
    links = [Link(one, float(Link(one, np.inf).inverse(top)[0])) for one in _SOFTNESSES]
    lifted = target + 0.1 * (target.min() < 0.1)
    responses = np.array([*(link.inverse(lifted) for link in links), target])
    # The identity can go under zero, so it must halve the error.
    penalties = [0, *[4] * (len(links) - 1), 4 + len(target) * np.log(4)]
    coefficients = ((responses * weights).astype(np.float32) @ design.T) @ root.T @ root
    fitted = coefficients.astype(np.float32) @ design
    left_out = (fitted - leverage * responses) / (1 - leverage)
    weights = weights * Spread.of(fitted[0], target - left_out[0])(fitted[0]) ** -1.5
    roots, trials = np.sqrt(weights / weights.mean()), []
    for at, (link, index) in enumerate(zip([*links, Link()], left_out, strict=True)):
        line, shape = np.array([np.ones_like(index), index]), np.array([0.0, 1.0])
        for _ in range(3):  # Gauss-Newton, for target ≈ link(a + b · index).
            mean, slope = link(shape @ line)
            jacobian = line * (slope * roots)
            shape += np.linalg.solve(
                jacobian @ jacobian.T + 1e-3 * np.eye(2), jacobian @ (roots * (target - mean))
            )
        loss = len(target) * np.log(weights @ np.square(target - link(shape @ line)[0]) + 1e-300)
        response, fit = (shape[0] + shape[1] * one[at] for one in (responses, fitted))
        trials.append((loss + penalties[at], link, response, fit))
    return min(trials, key=lambda trial: trial[0])[1:]
