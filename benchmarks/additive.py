"""Additive regression's speed. A fit is timed up to its first intervals, since it may be lazy.

The models differ, so answers agree if ours are about as near the truth as the peer's, or nearer.
"""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import boosting, datasets, processes
from benchmarks.additive_quality import interval_score, rmse
from benchmarks.harness import Figures, Race, best_time
from suffice import AdditiveRegression, load

ROWS = 1_000_000
HELD_OUT = 10_000
FIT_SCRIPT = """
import pickle, sys, lightgbm, pandas as pd
table = pd.read_csv(sys.argv[1], dtype={"region": "category", "shop": "category"})
y = table.pop("price")
model = lightgbm.LGBMRegressor(verbose=-1, n_jobs=2).fit(table, y)
pickle.dump(model, open("peer.pickle", "wb"))
"""


def suite():
    for name, X, y in datasets.r_quantities(datasets.QUANTITIES):
        yield ready(name, X, y)
    X, y = datasets.curved(ROWS + HELD_OUT, 20)
    yield fitting(f"Fit, {ROWS:,} x 20", X, y)
    yield from predicting(f"{ROWS:,} x 20", X[:ROWS], y[:ROWS], one_row=True)
    rows = ROWS // 4
    X, y = with_categories(rows + HELD_OUT)
    yield fitting(f"Fit, pandas with categories, {rows:,} x 12", X, y)
    yield from predicting(f"pandas with categories, {rows:,} x 12", X[:rows], y[:rows])
    with tempfile.TemporaryDirectory() as name:
        yield from commands(Path(name))


def ready(name, X, y):
    out = np.arange(len(y)) % 4 == 0
    X, y, new, truth = X[~out], y[~out], X[out], y[out]
    threads = min((1, 2), key=lambda n: best_time(partial(boosting.lightgbm, X, y, n), 0.2)[0])
    peer = f"Conformal LightGBM, {threads} thread{'s' * (threads > 1)}"
    return Race(
        f"Ready to give intervals: {name}, {len(y):,} x {X.shape[1]}",
        lambda: AdditiveRegression().fit(X, y).predict_interval(new).T,
        {peer: lambda: boosting.conformal(X, y, new, threads)[1:]},
        partial(as_sharp, truth),
    )


def fitting(work, X, y):
    X, y, new, truth = X[:-HELD_OUT], y[:-HELD_OUT], X[-HELD_OUT:], y[-HELD_OUT:]

    def ours():
        model = AdditiveRegression().fit(X, y)
        model.predict_interval(new[:1])
        return model

    def agree(*models):
        return as_near(truth, *(model.predict(new) for model in models))

    return Race(work, ours, {"LightGBM": lambda: boosting.lightgbm(X, y, 2)}, agree)


def predicting(shape, X, y, one_row=False):
    """All are fitted on a tenth of the rows. LightGBM's boosters spare it scikit-learn's checks."""
    known = X[: len(y) // 10], y[: len(y) // 10]
    ours, trees = AdditiveRegression().fit(*known), boosting.lightgbm(*known, 2).booster_
    bounds = [model.booster_ for model in boosting.quantile_models(*known, 2)]

    def races(shape, new, threads, near, sharp, target):
        peers = {"LightGBM": lambda: trees.predict(new, num_threads=threads)}
        yield Race(f"Predict, {shape}", lambda: ours.predict(new), peers, near, target)
        peers = {
            "Two quantile models": lambda: [one.predict(new, num_threads=threads) for one in bounds]
        }
        yield Race(f"Intervals, {shape}", lambda: ours.predict_interval(new).T, peers, sharp)

    def close(ours, theirs):
        return np.allclose(ours, theirs, rtol=0, atol=y.std() / 2)

    yield from races(shape, X, 2, partial(as_near, y), partial(as_sharp, y), 10)
    if one_row:
        yield from races("one row", X[-1:], 1, close, close, 2)


def commands(folder):
    X, y = with_categories(ROWS + HELD_OUT)
    table = pl.from_pandas(X[:ROWS]).with_columns(price=y[:ROWS])
    table.write_csv(folder / "rows.csv", float_precision=5)
    pl.concat([table] * 4).write_csv(folder / "more.csv", float_precision=5)

    def fit(file):
        line = f"fit {file} --target price --model additive -o model.suffice"
        return processes.measure(folder, processes.ours(line))

    def megabytes(file):
        return round((folder / file).stat().st_size / 1e6)

    def agree(*_):
        models = load(folder / "model.suffice"), pickle.loads((folder / "peer.pickle").read_bytes())
        return as_near(y[ROWS:], *(model.predict(X[ROWS:]) for model in models))

    peers = {
        "pandas and LightGBM": lambda: processes.measure(folder, ["-c", FIT_SCRIPT, "rows.csv"])
    }
    work = f"`suffice fit`, {megabytes('rows.csv')} MB CSV"
    yield Race(work, partial(fit, "rows.csv"), peers, agree)
    sizes = {"rows.csv": ROWS, "more.csv": 4 * ROWS}
    rows = [[count, megabytes(file), *fit(file)] for file, count in sizes.items()]
    yield Figures("Memory of `suffice fit`", ["Rows", "MB of CSV", "Seconds", "Peak MB"], rows)


def with_categories(rows):
    """Ten numbers, and categories of 8 and 40 levels."""
    X, y = datasets.curved(rows, 10)
    random, table = np.random.default_rng(1), pd.DataFrame(X).add_prefix("x")
    for name, count in (("region", 8), ("shop", 40)):
        codes = random.integers(0, count, rows)
        table[name] = pd.Categorical.from_codes(codes, [f"{name}_{one}" for one in range(count)])
        y += random.standard_normal(count)[codes]
    return table, y


def as_near(y, ours, theirs):
    return rmse(y, ours) < 1.15 * rmse(y, theirs)


def as_sharp(y, ours, theirs):
    coverage = np.mean((ours[0] <= y) & (y <= ours[1]))
    return coverage > 0.8 and interval_score(y, *ours) < 1.15 * interval_score(y, *theirs)
