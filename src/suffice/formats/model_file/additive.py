"""Additive regressions to and from the header. Kernels trust shapes, so all are checked."""

from dataclasses import replace
from typing import Any

import numpy as np

from suffice.formats.model_file import header
from suffice.formats.model_file.header import Json
from suffice.models.additive.axes import Axis
from suffice.models.additive.basis import Basis
from suffice.models.additive.copula import Copula
from suffice.models.additive.inputs import Input
from suffice.models.additive.link import Link, Spread
from suffice.models.additive.model import Additive
from suffice.models.additive.noise import PROBITS, Noise
from suffice.models.additive.pilot import Pilot
from suffice.models.additive.posterior import Reduced, TargetRange
from suffice.models.additive.settings import AdditiveSettings
from suffice.models.additive.statistics import AdditiveStatistics
from suffice.statistics.labels import require_shape

_NOISE = ("coefficients", "knots", "curve", "bounds", "anchors", "shapes", "zeros")
_PILOT = ("zero", "unit", "coefficients", "variances", "noise_variance")
_REDUCED = ("weight", "rows", "chosen_from", "strangers")


def additive_json(model: Additive) -> Json:
    stored, settings = model.shareable(), model.settings
    [reduced] = stored.statistics.reduced
    pilot, basis = reduced.pilot, reduced.pilot.basis
    return {
        "kind": "additive-regression",
        "settings": {
            "columns": header.kinds_json(settings.columns),
            "interactions": settings.interactions,
        },
        "rows": header.rows_json(stored),
        "statistics": {
            "target": header.statistic_json(stored.statistics.target),
            "cross_products": reduced.moments,
            "extent": reduced.extent,
            **{key: getattr(reduced, key) for key in _REDUCED},
        },
        "fitted": {
            "axes": list(map(_axis_json, basis.axes)),
            "products": basis.products,
            "product_spectra": basis.product_spectra,
            "link": pilot.link,
            "spread": pilot.spread,
            "noise": {key: getattr(pilot.noise, key) for key in _NOISE},
            "copula": pilot.copula,
            **{key: getattr(pilot, key) for key in _PILOT},
        },
    }


def additive_from(json: Json) -> Additive:
    fitted, parts = json["fitted"], json["statistics"]
    spectra = tuple(map(tuple, fitted["product_spectra"]))
    basis = Basis(tuple(map(_axis_from, fitted["axes"])), fitted["products"], spectra)
    pilot = Pilot(
        basis=basis,
        link=Link(*fitted["link"]),
        spread=Spread(*fitted["spread"]),
        noise=Noise(**{key: fitted["noise"][key] for key in _NOISE}),
        copula=Copula(*fitted["copula"]),
        **{key: fitted[key] for key in _PILOT},
    )
    moments, extent = parts["cross_products"], TargetRange(*parts["extent"])
    require_shape(moments, basis.size + 1, basis.size + 1)
    _require_finite([fitted, moments, extent, [parts[key] for key in _REDUCED]])
    _check(pilot)
    reduced = Reduced(pilot, moments, extent=extent, **{key: parts[key] for key in _REDUCED})
    statistics = AdditiveStatistics(header.statistic_from(parts["target"]), None, (reduced,))
    settings = AdditiveSettings(
        header.kinds_from(json["settings"]), json["settings"]["interactions"]
    )
    return Additive(settings, header.summary_from(json["rows"], statistics))


def _require_finite(json: Any) -> None:
    if isinstance(json, dict | list | tuple):
        for part in json.values() if isinstance(json, dict) else json:
            _require_finite(part)
    elif isinstance(json, np.ndarray | float) and not np.isfinite(json).all():
        raise ValueError("some of its numbers are not finite")


def _check(pilot: Pilot) -> None:
    basis, noise, axes = pilot.basis, pilot.noise, pilot.basis.axes
    require_shape(basis.products, len(basis.products), 2)
    if not np.isin(basis.products, np.arange(len(basis.sides.owners))).all():
        raise ValueError("its pairs do not fit its columns")
    for _, shares in basis.product_spectra:  # Each ends at the last product there then was.
        require_shape(shares, min(shares.size, len(basis.products)))
    if max((len(one) for _, one in basis.product_spectra), default=0) < len(basis.products):
        raise ValueError("some of its pairs have no variance")
    require_shape(pilot.variances, len(basis.components.kinds))
    for coefficients in (pilot.coefficients, noise.coefficients):
        require_shape(coefficients, basis.size)
    for places, values in (pilot.spread, (noise.knots, noise.curve)):
        require_shape(places, values.size)
        require_shape(values, places.size)
    require_shape(noise.bounds, 2)
    require_shape(noise.anchors, noise.anchors.size)
    require_shape(noise.zeros, len(noise.anchors))
    require_shape(noise.shapes, len(noise.anchors), len(PROBITS))
    require_shape(pilot.copula.correlation, len(axes), len(axes))
    for axis, order, margin in zip(axes, pilot.copula.orders, pilot.copula.margins, strict=True):
        require_shape(margin, 2 * axis.size)
        if not np.array_equal(np.sort(order), np.arange(axis.size)):
            raise ValueError("its levels are out of order")


def _axis_json(axis: Axis) -> Json:
    json = {
        "column": axis.source.column,
        "cycle": axis.source.cycle,
        "mass": axis.mass,
        "sides": axis.sides,
    }
    if axis.knots is None:
        return json | {"levels": axis.levels, "has_effect": axis.has_effect}
    return json | {"knots": axis.knots, "functions": axis.functions, "spectra": axis.spectra}


def _axis_from(json: Any) -> Axis:
    axis = Axis(
        Input(json["column"], json["cycle"]),
        json.get("knots"),
        tuple(json.get("levels", ())),
        json["mass"],
    )
    if axis.knots is None:
        axis = axis.with_effects(json["has_effect"])
    elif len(axis.knots) < 4 or not (np.diff(axis.knots) > 0).all():
        raise ValueError("its knots are out of order")
    else:
        axis = replace(
            axis,
            functions=json["functions"],
            spectra=tuple(map(tuple, json["spectra"])),
            has_effect=axis.mass > 0,
        )
    require_shape(axis.mass, axis.size)
    for table in (axis.functions, json["sides"]):
        require_shape(table, axis.size if table.size else len(table), table.shape[1])
    for _, shares in axis.spectra:
        require_shape(shares, axis.functions.shape[1])
    return replace(axis, sides=json["sides"])
