"""Linear regression whose prior variances are sums of components, each learned from the evidence.

The updates are MacKay's (1992), in the form that Wood and Fasiolo (2017) give for shared features.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Array, Floats, Integers
from suffice.compute.threads import thread_map

NEGLIGIBLE = 0.05
"""A feature is left out if its prior variance times its information is under this."""

_BAND = 96
_CONSTANT_VARIANCE = 1e6  # The target is on a scale of 1, so this is flat.
_POOLING = {"linear": 0.3, "smooth": 0.3, "rough": 0.3, "level": 0.3, "pair": 0.5, "weak": 0.0}
_SINGLE_PRECISION = 16 * float(np.finfo(np.float32).eps)


class Components(NamedTuple):
    kinds: tuple[str, ...]
    """The log variances of one kind are drawn towards their mean."""
    spectra: Floats
    """(components, features): the prior variances are `variances @ spectra`."""
    exact: int
    """The cross-products of features from this one on were summed in single precision."""


@dataclass(frozen=True, eq=False)
class SparsePosterior:
    variances: Floats
    noise: float
    active: Integers
    """The features that count. The first is the constant."""
    mean: Floats
    """Of every feature."""
    root: Floats
    """Lower triangular. The active features' covariance is noise · rootᵀ root."""
    determined: Floats
    """Of every feature: the share of a degree of freedom that it uses."""
    worth: Floats
    """That, plus its squared t statistic."""
    fitted_variances: float
    """A soft count of the components that the data have had a say in."""

    def leverage(self, design: Array) -> Floats:
        """zᵀ covariance z / noise for each column z of a single-precision design."""
        if design.size < 1 << 19:
            return self._leverage(design)
        return np.hstack(list(thread_map(self._leverage, np.array_split(design, 4, axis=1))))

    def _leverage(self, design: Array) -> Floats:
        """In bands, to skip the root's zeros. SciPy's triangular product would hold the GIL."""
        total = np.zeros(design.shape[1])
        for end in range(_BAND, len(design) + _BAND, _BAND):
            half = self._single_root[end - _BAND : end, :end] @ design[:end]
            total += np.einsum("ij,ij->j", half, half)
        return total

    @cached_property
    def _single_root(self) -> Array:
        return self.root.astype(np.float32)


def maximise_evidence(
    moments: Floats,
    rows: float,
    components: Components,
    variances: Floats,
    noise: float,
    updates: int,
    pooling: float | None = None,
) -> SparsePosterior:
    """From [Z y]ᵀ W [Z y], starting at these variances. With no `updates` they stay as they are."""
    kinds, spectra, exact = components
    information, total = moments.diagonal()[:-1].clip(min=0), float(moments[-1, -1])
    kind = np.array([list(_POOLING).index(one) for one in kinds], np.int64)
    pull = np.array(list(_POOLING.values()))[kind] if pooling is None else pooling
    bends = (
        spectra[np.array(kinds) == "smooth"].any(axis=0)
        if kinds
        else np.zeros(len(information), bool)
    )
    rounding = np.where(np.arange(len(information)) < exact, 1e-13, _SINGLE_PRECISION) * information
    least = (1e-7 if exact < len(information) else 1e-13) * total + 1e-14
    # A factorisation costs the cube of its features, so curves get more only as the rows grow.
    most_bends = int(np.clip(10 * rows ** (1 / 3), 220, 800))
    for update in range(20):
        prior = variances @ spectra
        prior[0] = _CONSTANT_VARIANCE
        strength = prior * information / noise
        strength[np.argsort(-strength * bends)[most_bends : bends.sum()]], strength[0] = 0, np.inf
        active = np.flatnonzero(strength > NEGLIGIBLE)
        own, linear = prior[active], moments[-1, active]
        ridge = noise / own + rounding[active]
        root = _inverse_root(moments.take(active, 0).take(active, 1), ridge)
        mean, spread = root.T @ (root @ linear), np.einsum("ij,ij->j", root, root)
        determined = (1 - spread * noise / own).clip(min=1e-9)
        rss = max(total - mean @ linear - ridge @ mean**2, least)
        estimate = float(rss / max(rows - determined.sum(), 1))
        falling = estimate < 0.7 * noise and determined.sum() < rows / 3
        if update >= updates and not (falling and updates and update < updates + 4):
            break
        # A feature that is left out asks for no change.
        expected = information / noise / (1 + prior * information / noise)
        observed = expected.copy()
        expected[active], observed[active] = determined / own, np.square(mean / own)
        logs = np.log(variances)
        gap = pull * ((np.bincount(kind, logs) / np.bincount(kind).clip(min=1))[kind] - logs)
        ratio = variances * (spectra @ observed) + gap.clip(min=0) + 0.02
        ratio /= variances * (spectra @ expected) + (-gap).clip(min=0) + 0.02
        # The power over-relaxes, which saves about a third of the updates.
        variances, noise = variances * (ratio**1.3).clip(0.05, 20), estimate
    full = np.zeros((3, len(information)))
    full[:, active] = mean, determined, mean**2 / (noise * spread) + determined
    used = variances * (spectra[:, active] @ (determined / own))
    return SparsePosterior(
        variances, noise, active, full[0], root, full[1], full[2], float(np.sum(used / (used + 1)))
    )


def _inverse_root(gram: Floats, ridge: Floats) -> Floats:
    """L⁻¹, where L Lᵀ = gram + diag(ridge). More is added if rounding has left that indefinite."""
    from scipy.linalg import lapack

    diagonal = gram.diagonal() + ridge
    for extra in (0, *np.logspace(-7, 1, 9)):
        np.fill_diagonal(gram, diagonal * (1 + extra))
        factor, failed = lapack.dpotrf(gram.T, lower=1)
        if not failed:
            break
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
