"""From the header of an older format to the next one's. No model is built on the way."""

import math
import re
from typing import Any

import numpy as np

from suffice.data.hashing import mixed, sketch_of
from suffice.data.names import match_names
from suffice.statistics.column_moments import pooled
from suffice.statistics.square_root import root_of

Json = dict[str, Any]

_TYPES = {"Counts": "counts", "Moments": "moments", "ColumnMoments": "variances"}
_TYPES |= {"Histograms": "histograms", "Calibration": "loss", "DiscreteNode": "discrete"}
_TYPES |= {"GaussianNode": "gaussian", "Factor": "factor"}
_RENAMED = {"pull": "linear_term", "switches": "discrete_parents", "inputs": "continuous_parents"}
_MAPS = {"levels": "level_counts", "words": "word_counts"}
_MAPS |= {"bag": "bags", "bag blanks": "bag_blanks"}
_KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uid)$|^id[\W_]|^unnamed)|[a-z]I[dD]$|编号")


def from_format_1(header: Json) -> Json:
    """Format 1 held the fields of the library's classes, by name."""
    model = header["model"]
    supervised = {"Regression": _regression, "Classifier": _classifier}
    converters = supervised | {"BayesianNetwork": _network, "FactorGraph": _factor_graph}
    return converters[model["record"]](_plain(model))


def _plain(value: Any) -> Any:
    """Mappings as pairs, and statistics and tables as format 2 has them."""
    match value:
        case list(items) | {"list": items}:
            return list(map(_plain, items))
        case {"keys": keys, "values": values}:
            return list(map(list, zip(keys, _plain(values), strict=True)))
        case {"record": "GroupedMoments", "fields": fields}:
            weight, mean = fields["weights"], fields["means"]
            labels, root = fields["columns"], root_of(fields["scatter"])
            moments = {"type": "moments", "labels": labels, "root": root}
            nonzero = weight[..., None] * np.ones_like(mean)  # Not known, and at most this.
            return fields | moments | {"weight": weight, "mean": mean, "nonzero": nonzero}
        case {"record": "ClassifierSettings", "fields": {"class_prior": {"keys": _} as shares}}:
            by_class = {"by_class": _plain(shares)}
            return _plain({"fields": value["fields"]}) | {"class_prior": by_class}
        case {"fields": fields}:
            plain = {_RENAMED.get(key, key): _plain(item) for key, item in fields.items()}
            kind = _TYPES.get(value.get("record"))
            return {"type": kind, "axes": []} | plain if kind else plain
    return value


def _rows(schema: Json, count: float, skipped: int, types: Json, values: Json) -> Json:
    """`values` has the counts by value of each column whose role may still change."""
    rows, held = math.ceil(count), zip(schema["names"], schema["types"], strict=True)
    return {
        "count": count,
        "without_target": skipped,
        **{key: schema[key] for key in ("target", "named", "sparse")},
        "columns": schema["names"],
        "types": [types.get(name, own) for name, own in held],
        "blank_spellings": schema["blanks"],
        "late_columns": [],
        "profiles": [
            [name, {"rows": rows * bool(own), "fractions": 0, "values": [[v, rows] for v in own]}]
            for name, own in values.items()
        ],
        "copies": None,
    }


def _inputs(summary: Json, kinds: Any, levels: Json, types: Json) -> Json:
    """Identifiers left no sketch behind. Twenty made-up ones stand in, so that new rows decide."""
    schema, values = summary["schema"], {}
    named = schema["names"] if isinstance(kinds, str) else [name for name, _ in kinds or ()]
    declared = set(match_names(named, schema["names"]).values())
    for name, held in zip(schema["names"], schema["types"], strict=True):
        if name not in declared and held == "ignored":
            types[name] = "withheld"
        elif name not in declared and held in ("blank", "category"):
            values[name] = levels.get(name, [])
    rows = _rows(schema, summary["rows"], summary["skipped"], types, values)
    sketch = sketch_of(mixed(np.arange(20, dtype=np.uint64))).tobytes().hex()
    unknown = {"rows": 20, "fractions": 0, "sketch": sketch, "distinct": 20, "wording": [0, 0]}
    rows["profiles"] += [[name, unknown] for name in types if types[name] == "withheld"]
    return rows


def _regression(model: Json) -> Json:
    parts, levels = model["summary"]["statistics"], dict[str, set[str]]()
    for term in parts["complete"]["labels"] + parts["gappy"]["labels"]:
        if isinstance(term, list) and term[1]:
            levels.setdefault(term[0], set()).add(term[1])
    statistics = {"complete_rows": parts["complete"], "incomplete_rows": parts["gappy"]}
    return {
        "kind": "regression",
        "settings": model["settings"] | {"columns": None},
        "rows": _inputs(model["summary"], None, levels, {}),
        "statistics": statistics | {"least_scales": parts["least_scales"]},
    }


def _classifier(model: Json) -> Json:
    summary, kinds = model["summary"], model["settings"]["columns"]
    blanks = {"type": "counts", "axes": [[], []], "values": np.zeros((0, 0))}
    statistics: Json = {"classes": summary["statistics"]["classes"], "blanks": blanks}
    statistics |= {"moments": None, "histograms": None} | {key: [] for key in _MAPS.values()}
    for (role, name), part in summary["statistics"]["parts"]:
        if role in _MAPS:
            statistics[_MAPS[role]].append([name, part])
        else:
            statistics[role] = part
    levels = {name: part["axes"][0] for name, part in statistics["level_counts"]}
    left_out = dict.fromkeys(_row_numbers(summary, statistics, kinds), "ignored")
    return {
        "kind": "naive-bayes",
        "settings": model["settings"],
        "rows": _inputs(summary, kinds, levels, left_out),
        "statistics": statistics,
        "fitted": {"calibration": model["calibration"]},
    }


def _row_numbers(summary: Json, statistics: Json, kinds: Any) -> list[str]:
    """The columns that a classifier of format 1 passed over each time that it was read."""
    schema, rows, cells = summary["schema"], summary["rows"], statistics["histograms"]
    used = sum(held != "ignored" for held in schema["types"])
    if not cells or isinstance(kinds, str) or rows < 20 or used < 2:
        return []
    declared = match_names([name for name, _ in kinds or ()], schema["names"]).values()
    weight, _, scatter = pooled(statistics["moments"]["values"])
    spreads = 12 * scatter / weight.clip(min=1e-300) / (rows**2 - 1)  # 1 for consecutive numbers.
    spread = dict(zip(statistics["moments"]["columns"], spreads, strict=True))
    types, found = dict(zip(schema["names"], schema["types"], strict=True)), []
    columns = zip(cells["columns"], cells["dropped_bits"], cells["keys"], strict=True)
    for name, bits, keys in columns:
        values = np.where(keys < 0, keys ^ (1 << 63) - 1, keys).view(np.float64)
        values, named = values[~np.isnan(values)], bool(_KEY_NAME.search(name))
        if bits > 16:
            numbers = named or abs(spread[name] - 1) < 1e-6
        elif numbers := len(values) >= 20 and not (values % 1).any():
            numbers = len(values) > rows / 5 if named else len(values) == rows == np.ptp(values) + 1
        if numbers and spread[name] > 0.02 and types[name] == "number" and name not in declared:
            found.append(name)
    return found


def _network(model: Json) -> Json:
    state = model["state"]
    graph = {"nodes": state["names"], "edges": state["edges"], "undirected": state["undirected"]}
    settings, tally, em = state["settings"], state["tally"], state["completion"]
    json = {"kind": "network", "settings": settings, "graph": graph, "tables": state["typed"]}
    if tally:
        schema, margins = tally["layout"]["schema"], dict(tally["margins"])
        declared = dict(settings["states"] + settings["columns"])
        types, values = {}, {}
        for name, held in zip(schema["names"], schema["types"], strict=True):
            if name not in tally["layout"]["discrete"]:
                types[name] = held if held in ("date", "ignored") else "number"
            elif held == "date":
                types[name] = "category"
            elif held == "number":
                types[name] = "code"
                if name not in declared and len(codes := margins[name]["axes"][0]) <= 10:
                    values[name] = codes
        gaps = {"em_rows": tally["gappy_rows"], "em_variables": tally["gappy_variables"]}
        rows = _rows(schema, max(2, tally["weight"]), 0, types, values)
        json |= {"rows": rows, "statistics": tally | gaps}
    if em:
        guessed = [[name, one["guessed"]] for name, one in em["families"] if "guessed" in one]
        json["fitted"] = {"em": em | {"guessed": guessed}}
    return json


def _factor_graph(model: Json) -> Json:
    state = model["state"]
    tables = state["factors"] or state["nodes"]
    return {"kind": "factor-graph", "states": state["states"], "tables": tables}
