"""Models to and from the header of a model file, with arrays standing in it as they are.

These keys are the format. A mapping whose keys are the user's is written as a list of pairs.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.conjugate.priors import Normal
from suffice.data.profiles import ColumnProfile, Profile, Sketch, Wording
from suffice.data.schema import Schema
from suffice.models.naive_bayes.calibration import Calibration
from suffice.models.naive_bayes.model import Classifier
from suffice.models.naive_bayes.settings import ClassifierSettings
from suffice.models.naive_bayes.statistics import ClassStatistics
from suffice.models.regression.model import Regression
from suffice.models.regression.settings import RegressionSettings
from suffice.models.regression.statistics import RegressionStatistics
from suffice.models.summary import Summary
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.labels import Keyed, require_shape
from suffice.statistics.moments import Moments

Json = dict[str, Any]

# For each type of statistic: its class, and the keys of its constructor's arguments in order.
_STATISTICS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "counts": (Counts, ("axes", "values")),
    "moments": (Moments, ("labels", "weight", "mean", "root", "nonzero", "peak", "axes")),
    "variances": (ColumnMoments, ("columns", "groups", "values")),
    "histograms": (Histograms, ("columns", "groups", "dropped_bits", "keys", "counts")),
    "loss": (Calibration, ("terms", "curvature", "linear_term", "rows", "weight", "distinct")),
}
_CLASS_PARTS = ("classes", "blanks", "moments", "histograms")
_CLASS_MAPS = ("level_counts", "word_counts", "bags", "bag_blanks")


def statistic_json(statistic: Any) -> Json | None:
    for name, (kind, keys) in _STATISTICS.items():
        if isinstance(statistic, kind):
            return {"type": name} | {key: getattr(statistic, key) for key in keys}
    return None


def statistic_from(json: Json | None) -> Any:
    if json is None:
        return None
    kind, keys = _STATISTICS[json["type"]]
    given = {key: tuples(json[key]) for key in keys}
    if kind is Moments:
        given["weight"] = np.asarray(given["weight"], np.float64)[()]
    return kind(**given)


def pairs(mapping: Mapping[Any, Any], convert: Callable[[Any], Any] = lambda same: same) -> Any:
    return [[key, convert(value)] for key, value in mapping.items()]


def keyed(json: Any, convert: Callable[[Any], Any] = statistic_from) -> Keyed:
    return Keyed({key: convert(value) for key, value in json})


def tuples(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple([tuples(item) if type(item) is list else item for item in value])


def rows_json(stored: Summary[Any]) -> Json:
    """All of a summary but its statistics."""
    schema, profile = stored.schema, stored.shareable().profile
    return {
        "count": stored.rows,
        "without_target": stored.skipped,
        "target": schema.target,
        "columns": schema.names,
        "types": schema.types,
        "named": schema.named,
        "sparse": schema.sparse,
        "blank_spellings": schema.blanks,
        "late_columns": sorted(stored.late_columns),
        "profiles": pairs(profile.columns, _profile_json),
        "copies": {
            "rows": profile.rows,
            "unchecked": profile.unhashed,
            "sketches": [one.tobytes().hex() for one in (profile.row_sketch, profile.rest_sketch)],
        },
    }


def summary_from(json: Json, statistics: Any) -> Summary[Any]:
    names, types, blanks = (tuple(json[key]) for key in ("columns", "types", "blank_spellings"))
    schema = Schema(names, types, json["named"], json["target"], json["sparse"], blanks)
    profile = Profile(dict(keyed(json["profiles"], _profile_from)))
    if copies := json["copies"]:
        sketches = map(_registers, copies["sketches"])
        profile = Profile(profile.columns, copies["rows"], copies["unchecked"], *sketches)
    if not profile.columns.keys() <= schema.type_of.keys():
        raise ValueError("it profiles a column that it lacks")
    late = frozenset(json["late_columns"])
    return Summary(schema, statistics, json["count"], json["without_target"], profile, late)


def regression_json(model: Regression) -> Json:
    settings, stored = model.settings, model.require_rows()
    prior: Any = settings.prior
    statistics = stored.statistics
    if not isinstance(prior, str):
        prior = _normal_json(prior) if isinstance(prior, Normal) else pairs(prior, _normal_json)
    return {
        "kind": "regression",
        "settings": {
            "prior": prior,
            "noise_variance": settings.noise_variance,
            "fit_intercept": settings.fit_intercept,
            "columns": kinds_json(settings.columns),
        },
        "rows": rows_json(stored),
        "statistics": {
            "complete_rows": statistic_json(statistics.complete),
            "incomplete_rows": statistic_json(statistics.incomplete),
            "least_scales": pairs(statistics.least_scales),
        },
    }


def regression_from(json: Json) -> Regression:
    given, parts = json["settings"], json["statistics"]
    if not isinstance(prior := given["prior"], str):
        prior = Normal(**prior) if isinstance(prior, dict) else {k: Normal(**v) for k, v in prior}
    settings = RegressionSettings(**given | {"prior": prior, "columns": kinds_from(given)})
    moments = (statistic_from(parts[key]) for key in ("complete_rows", "incomplete_rows"))
    statistics = RegressionStatistics(next(moments), next(moments), dict(parts["least_scales"]))
    return Regression(settings, summary_from(json["rows"], statistics))


def classifier_json(model: Classifier) -> Json:
    settings, stored = model.settings, model.require_rows()
    shares, statistics = settings.class_prior, stored.statistics
    return {
        "kind": "naive-bayes",
        "settings": {
            "columns": kinds_json(settings.columns),
            "prior": settings.prior,
            "class_prior": {"by_class": pairs(shares)} if isinstance(shares, Mapping) else shares,
            "calibrate": settings.calibrate,
        },
        "rows": rows_json(stored),
        "statistics": {key: statistic_json(getattr(statistics, key)) for key in _CLASS_PARTS}
        | {key: pairs(getattr(statistics, key), statistic_json) for key in _CLASS_MAPS},
        "fitted": {"calibration": statistic_json(model.calibration)},
    }


def classifier_from(json: Json) -> Classifier:
    given, parts = json["settings"], json["statistics"]
    settings = ClassifierSettings(**given | {"columns": kinds_from(given), "class_prior": None})
    shares = given["class_prior"]
    shares = dict(shares["by_class"]) if isinstance(shares, dict) else shares
    single = {key: statistic_from(parts[key]) for key in _CLASS_PARTS}
    statistics = ClassStatistics(**single | {key: keyed(parts[key]) for key in _CLASS_MAPS})  # type: ignore[arg-type]
    stored, calibration = summary_from(json["rows"], statistics), json["fitted"]["calibration"]
    return Classifier(replace(settings, class_prior=shares), stored, statistic_from(calibration))


def _normal_json(belief: Normal) -> Json:
    return {"mean": belief.mean, "sd": belief.sd, "cov": belief.cov}


def kinds_json(kinds: Any) -> Any:
    return pairs(kinds) if isinstance(kinds, Mapping) else kinds


def kinds_from(settings: Json) -> Any:
    return dict(kinds) if isinstance(kinds := settings["columns"], list) else kinds


def _profile_json(column: ColumnProfile) -> Json:
    counts = {"rows": column.rows, "fractions": column.fractions}
    if not isinstance(column.values, Sketch):
        return counts | {"values": pairs(column.values)}
    registers, distinct, wording = column.values
    return counts | {"sketch": registers.tobytes().hex(), "distinct": distinct, "wording": wording}


def _profile_from(json: Json) -> ColumnProfile:
    if "values" in json:
        return ColumnProfile(json["rows"], dict(json["values"]), json["fractions"])
    sketch = Sketch(_registers(json["sketch"]), json["distinct"], Wording(*json["wording"]))
    return ColumnProfile(json["rows"], sketch, json["fractions"])


def _registers(digits: str) -> Any:
    require_shape(registers := np.frombuffer(bytes.fromhex(digits), np.uint8), 256)
    return registers
