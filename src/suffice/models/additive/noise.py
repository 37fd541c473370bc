"""The width and shape of the noise at each row, fitted to leave-one-out residuals."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from suffice.arrays import Array, Booleans, Floats
from suffice.conjugate.variance_components import Components, maximise_evidence
from suffice.models.additive.axes import Axis
from suffice.models.additive.basis import Basis, Located, Stacked
from suffice.models.additive.inputs import Input
from suffice.models.additive.link import Spread

_TAIL = [0.001, 0.005, 0.01, 0.025, 0.05, 0.075]
_LEVELS = np.array([*_TAIL, *np.arange(1, 10) / 10, *(1 - np.array(_TAIL[::-1]))])
# Past the last level the tails grow ever faster, by these multiples of their length so far.
_FAR_PROBITS, _FAR_GROWTH = np.array([4.0, 5.0, 6.5, 8.3]), np.array([0.6, 2.0, 8.0, 40.0])

PROBITS = np.hstack([-_FAR_PROBITS[::-1], list(map(NormalDist().inv_cdf, _LEVELS)), _FAR_PROBITS])
"""Where the noise's quantiles are kept, as quantiles of a standard Gaussian."""

# How many functions of each kind the width may use.
_BENDS, _LEVEL_EFFECTS, _INDEX_BENDS = 5, 30, 8
_ROWS_A_SHAPE = 100


@dataclass(frozen=True, eq=False)
class Noise:
    """A residual is √(scale² + the variance of the mean) times u, whose shape follows the index."""

    coefficients: Floats
    """Of log scale, on the model's own features."""
    knots: Floats
    curve: Floats
    """Of log scale, along the index."""
    bounds: Floats
    """On log scale."""
    anchors: Floats
    shapes: Floats
    """(anchors, PROBITS): the quantiles of u where the index is at each anchor."""
    zeros: Floats
    """The share of targets there that are exactly zero."""

    @classmethod
    def of(
        cls,
        basis: Basis,
        rows: Located,
        index: Floats,
        residuals: Floats,
        is_zero: Booleans,
        mean_variance: Floats,
        leverage: Floats,
        weights: Floats,
        choices: float,
    ) -> Noise:
        """`choices` counts what was picked by looking at these rows, which flatters residuals."""
        count, own = len(index), residuals * np.sqrt((1 - leverage).clip(min=0.05))
        along = Axis.of_numbers(Input("index"), index, 6, 64)
        assert along.knots is not None
        coefficients, curve, fitted, left_out = _log_scale(basis, along, rows, index, own)
        bounds = np.array([np.floor(fitted.min() * 10) / 10, np.round(fitted.max() + 0.5, 1)])
        scales = np.exp(left_out.clip(*bounds))
        log_factor = np.log(np.average(np.square(own / scales), weights=weights) + 1e-12) / 2
        coefficients[0] += log_factor
        widths = np.sqrt(np.exp(2 * log_factor) * scales**2 + mean_variance)
        doubt = float(np.median(np.sqrt(mean_variance) / widths))
        groups = np.array_split(
            np.argsort(index, kind="stable"), np.clip(count // _ROWS_A_SHAPE, 1, 6)
        )
        anchors, zeros = (
            np.array([one[group].mean() for group in groups]) for one in (index, is_zero)
        )
        shapes = _shapes(groups, residuals / widths, min(0.25, doubt / 2))
        inflation = 1 + (choices + 2.2) / count + (0.3 + leverage.mean()) * leverage.mean() ** 2
        return cls(
            coefficients,
            along.knots,
            curve[:-1],
            bounds + log_factor,
            anchors,
            shapes * inflation,
            zeros,
        )

    def scales(self, by_columns: Floats, index: Floats) -> Floats:
        """`by_columns` is the function with these `coefficients`, at the rows."""
        return np.exp((by_columns + np.interp(index, self.knots, self.curve)).clip(*self.bounds))


def _log_scale(
    basis: Basis, along: Axis, rows: Located, index: Floats, residuals: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """A gamma regression of |residual| on each axis's first functions, and on the index.

    Returns its coefficients on the basis, its curve along the index, and its values at the rows:
    as fitted, and with each left out.
    """
    kinds, spectra, _ = basis.components
    most = {"linear": 1, "smooth": _BENDS, "level": _LEVEL_EFFECTS}
    own = [at for at, kind in enumerate(kinds) if kind in most]
    # A curve's first functions are its smoothest. Of levels, the commonest are wanted.
    spectra = spectra[own]
    sizes = np.hstack([0, *(one.mass @ one.functions**2 for one in basis.axes)])
    for spectrum, at in zip(spectra, own, strict=True):
        used = np.flatnonzero(spectrum)
        if kinds[at] == "level":
            used = used[np.argsort(-sizes[used], kind="stable")]
        spectrum[used[most[kinds[at]] :]] = 0
    features = np.append(0, np.flatnonzero(spectra.any(axis=0)))
    functions = along.functions[:, : 1 + _INDEX_BENDS]
    node, share = along.located(index)
    design = np.vstack(
        [basis.design(rows, features), Stacked.of([functions]).at(Located(node[None], share[None]))]
    )
    spectra = np.pad(spectra[:, features], ((0, 1), (0, functions.shape[1])))
    spectra[-1, len(features) :] = dict(along.spectra).get("smooth", np.zeros(9))[
        : functions.shape[1]
    ]
    components = Components((*(kinds[at] for at in own), "weak"), spectra, 0)
    variances, dispersion = np.append(np.full(len(own), 0.002), 0.1), 0.7
    moments = np.pad(design @ design.T, (0, 1)).astype(np.float64)
    fitted = np.log(Spread.of(index, residuals)(index))
    for updates in (2, 2, 0):  # Its weights are constant, so the cross-products are made once.
        working = fitted + np.minimum(np.abs(residuals) / np.exp(fitted), 8) - 1
        centred = working - working.mean()
        moments[-1] = np.append(design @ centred.astype(np.float32), centred @ centred)
        found = maximise_evidence(
            moments, len(index), components, variances, dispersion, updates, 1.0
        )
        variances, dispersion, mean = found.variances, max(found.noise, 1e-3), found.mean
        mean[0] += working.mean()
        fitted = (mean.astype(np.float32) @ design).astype(np.float64)
    leverage = found.leverage(design[found.active]).clip(0, 0.9)
    coefficients = np.bincount(features, mean[: len(features)], basis.size).astype(np.float64)
    return (
        coefficients,
        functions @ mean[len(features) :],
        fitted,
        (fitted - leverage * working) / (1 - leverage),
    )


def _shapes(groups: list[Array], standard: Floats, least_sd: float) -> Floats:
    """Quantiles in each group, drawn towards those of all rows, and those to a Student-t."""
    from scipy.special import stdtrit

    def quantiles(values: Floats) -> Floats:
        return np.quantile(values, _LEVELS, method="weibull")

    count, size = len(standard), max(1.25 * np.abs(standard).mean(), 1e-3)
    pooled = (count * quantiles(standard) + 40 * size * stdtrit(max(count - 2, 2), _LEVELS)) / (
        count + 40
    )
    shapes = np.array(
        [np.average([quantiles(standard[g]), pooled], 0, [len(g), _ROWS_A_SHAPE]) for g in groups]
    )
    # Like rows can have like residuals, but the mean that they share is still in doubt.
    middle = shapes[:, len(_LEVELS) // 2, None]
    least = least_sd * PROBITS[len(_FAR_PROBITS) : -len(_FAR_PROBITS)]
    shapes = middle + np.sign(least) * np.maximum(np.abs(shapes - middle), np.abs(least))
    low, high = (end + (end - middle) * _FAR_GROWTH for end in (shapes[:, :1], shapes[:, -1:]))
    return np.hstack([low[:, ::-1], shapes, high])
