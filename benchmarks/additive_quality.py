"""Additive regression on real tables: beside LightGBM, from 20 rows, and updated or merged.

Rows 0, 4, 8, ... are held out; under 1,000 rows, each quarter is in turn. Intervals are at 90%,
and their score is Winkler's. The suite `additive_peers` adds the slow peers.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks import boosting, datasets
from benchmarks.harness import Figures
from suffice import AdditiveRegression, load, save

SETS = {"Ten tables": datasets.QUANTITIES, "Ten further tables": datasets.FURTHER_QUANTITIES}
TARGETS = "targets 0.94 with no table over 1.1; 0.76; 0.86 to 0.94; 0.035; none"
SUMMARY = ["RMSE", "Worst table", "Interval score", "Coverage", "Worst third's gap", "Negative"]


def suite():
    yield from comparisons({"LightGBM": boosting.conformal})
    tables = list(datasets.r_quantities(datasets.QUANTITIES))
    rows = [[name, few_rows(X, y)] for name, X, y in tables]
    rows.append(["mean", np.mean([row[1] for row in rows]).round(3)])
    yield Figures("From 20 rows, 100 draws (target 0.86 to 0.94)", ["Table", "Coverage"], rows)
    with tempfile.TemporaryDirectory() as folder:
        yield updating("in memory", tables, lambda model: model)
        yield updating("saved and loaded at every step", tables, partial(reloaded, Path(folder)))


def comparisons(peers):
    methods = {"suffice": additive} | peers
    for title, listing in SETS.items():
        scores = {
            name: {label: scored(*held_out(method, X, y)) for label, method in methods.items()}
            for name, X, y in datasets.r_quantities(listing)
        }
        rows = {name: table_row(one) for name, one in scores.items()}
        header = ["Table", *next(iter(rows.values()))]
        yield Figures(title, header, [[name, *row.values()] for name, row in rows.items()])
        title += f", over LightGBM with conformal residuals, as geometric means ({TARGETS})"
        rows = [[label, *summary(scores.values(), label)] for label in methods]
        yield Figures(title, ["Model", *SUMMARY], rows)


def additive(X, y, new):
    model = AdditiveRegression().fit(X, y)
    return model.predict(new), *model.predict_interval(new).T


def held_out(method, X, y):
    """The held-out targets, and then each of the method's answers for them."""
    quarters = [np.arange(len(y)) % 4 == one for one in range(4 if len(y) < 1000 else 1)]
    answers = [(y[out], *method(X[~out], y[~out], X[out])) for out in quarters]
    return [np.concatenate(one) for one in zip(*answers, strict=True)]


def rmse(y, mean):
    return np.sqrt(np.mean((y - mean) ** 2))


def interval_score(y, lower, upper):
    return np.mean(upper - lower + 20 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def scored(y, mean, lower=None, upper=None):
    if lower is None:
        return {"RMSE": rmse(y, mean)}
    inside = (lower <= y) & (y <= upper)
    thirds = np.array_split(inside[np.argsort(mean, kind="stable")], 3)
    return {
        "RMSE": rmse(y, mean),
        "Interval score": interval_score(y, lower, upper),
        "Coverage": inside.mean(),
        "Worst third's gap": max(abs(third.mean() - 0.9) for third in thirds),
        "Negative": int((lower < 0).sum()) if y.min() >= 0 else 0,
    }


def table_row(scores):
    """CQR has no mean, and so no RMSE: its midpoints serve only to sort rows into thirds."""
    row = {
        f"{measure}: {label}": one[measure]
        for measure in ("RMSE", "Interval score")
        for label, one in scores.items()
        if measure in one and (measure, label) != ("RMSE", "CQR")
    }
    return row | {measure: round(scores["suffice"][measure], 3) for measure in SUMMARY[3:]}


def summary(tables, label):
    def over_lightgbm(measure):
        return [table[label][measure] / table["LightGBM"][measure] for table in tables]

    own, errors = [table[label] for table in tables], over_lightgbm("RMSE")
    row = [None, None] if label == "CQR" else [round(gmean(errors), 3), round(max(errors), 3)]
    if "Coverage" not in own[0]:
        return row + [None] * 4
    coverages, gaps, negative = ([one[measure] for one in own] for measure in SUMMARY[3:])
    return [
        *row,
        round(gmean(over_lightgbm("Interval score")), 3),
        f"{min(coverages):.3f} to {max(coverages):.3f}",
        round(np.mean(gaps), 3),
        sum(negative),
    ]


def few_rows(X, y):
    coverages = []
    for seed in range(100):
        known, new = np.split(np.random.default_rng(seed).permutation(len(y))[:320], [20])
        model = AdditiveRegression().fit(X.iloc[known], y[known])
        lower, upper = model.predict_interval(X.iloc[new]).T
        coverages.append(np.mean((lower <= y[new]) & (y[new] <= upper)))
    return np.mean(coverages).round(3)


def updating(how, tables, kept):
    ratios = {}
    for name, X, y in tables:
        truth, *answers = held_out(partial(in_steps, kept), X, y)
        whole, rest, twelve, merged, *shards = (rmse(truth, one) for one in answers)
        ratios[name] = [rest / whole, twelve / whole, merged / whole, merged / min(shards)]
    ratios["geometric mean"] = gmean(list(ratios.values()))
    header = ["Table", "30 rows, then the rest", "Twelve updates", "Five shards", "Over the best"]
    rows = [[name, *np.round(row, 3)] for name, row in ratios.items()]
    return Figures(f"RMSE over one fit's, {how} (targets 1.05; 1.15; 1.15; 1)", header, rows)


def in_steps(kept, X, y, new):
    """Predictions of one fit, of the three ways to come by it in steps, and of each shard."""

    def updated(parts):
        model = AdditiveRegression()
        for part in parts:
            model = kept(model.partial_fit(X.iloc[part], y[part]))
        return model

    rows = np.arange(len(y))
    shards = [updated([rows[first::5]]) for first in range(5)]
    stepped = updated(np.split(rows, [30])), updated(np.array_split(rows, 12)), kept(sum(shards))
    return [model.predict(new) for model in (AdditiveRegression().fit(X, y), *stepped, *shards)]


def reloaded(folder, model):
    """A file holds no rows, so what is added to this model cannot be fitted along with them."""
    save(model, folder / "model.suffice")
    return load(folder / "model.suffice")
