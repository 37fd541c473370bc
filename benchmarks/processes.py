"""Whole commands, from start-up to exit, beside the scripts that they replace."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import suffice
from benchmarks import datasets
from benchmarks.harness import Figures

FIT_SCRIPT = """
import pickle, sys, pandas as pd
from sklearn.linear_model import BayesianRidge
from sklearn.naive_bayes import GaussianNB
table = pd.read_csv(sys.argv[1])
y = table.pop(sys.argv[2])
model = BayesianRidge() if y.dtype.kind == "f" else GaussianNB()
pickle.dump(model.fit(pd.get_dummies(table), y), open("peer.pickle", "wb"))
"""
PREDICT_SCRIPT = """
import pickle, sys, pandas as pd
model = pickle.load(open("peer.pickle", "rb"))
X = pd.get_dummies(pd.read_csv(sys.argv[1]))[model.feature_names_in_]
answer = model.predict_proba(X) if hasattr(model, "classes_") else zip(*model.predict(X, True))
pd.DataFrame(answer).to_csv(sys.stdout)
"""
# A child's peak memory starts from its parent's, so a small process stands in between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
MODELS = {
    "regression": ("price", "--target price --model regression"),
    "naive Bayes": ("grade", "--target grade"),
}
HEADER = ["Command", "Seconds", "Peak MB", "pandas and scikit-learn", "Its peak MB", "Ratio"]


def suite():
    compileall.compile_dir(Path(suffice.__file__).parent, quiet=2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Figures("Small files, best of three", HEADER, list(small(folder)))
        yield Figures("Large files", HEADER, list(large(folder)))


def small(folder):
    write(folder / "small.csv", 1000)
    yield compared("--help", measure(folder, ours("--help"), 3))
    for model, (target, options) in MODELS.items():
        fit = ours(f"fit small.csv {options} -o model.suffice")
        cold = {"NUMBA_CACHE_DIR": str(folder / f"cache {target}")}
        yield compared(f"first fit after installing, {model}", measure(folder, fit, 1, cold))
        peer = measure(folder, ["-c", FIT_SCRIPT, "small.csv", target], 3)
        yield compared(f"fit, {model}, 1,000 rows", measure(folder, fit, 3, cold), peer)
        peer = measure(folder, ["-c", PREDICT_SCRIPT, "small.csv"], 3)
        predict = ours("predict model.suffice small.csv")
        yield compared(f"predict, {model}, 1,000 rows", measure(folder, predict, 3), peer)


def large(folder):
    write(folder / "large.csv", 1_650_000)
    size = f"{(folder / 'large.csv').stat().st_size / 1e6:.0f} MB CSV"
    for model, (target, options) in MODELS.items():
        fit = ours(f"fit large.csv {options} -o model.suffice")
        peer = measure(folder, ["-c", FIT_SCRIPT, "large.csv", target])
        yield compared(f"fit, {model}, {size}", measure(folder, fit, 2), peer)
        for line in ("predict model.suffice large.csv", f"evaluate large.csv {options}"):
            yield compared(f"{line.split()[0]}, the same", measure(folder, ours(line)))
        tenfold = ours(f"fit {'large.csv ' * 10} {options} -o model.suffice")
        yield compared("fit, ten such files", measure(folder, tenfold))


def write(path, rows):
    """Twelve numbers, four categories of 5 to 40 levels, and two targets."""
    X, y = datasets.linear(rows, 12)
    random, table = np.random.default_rng(1), pl.DataFrame(X)
    for name, count in (("region", 5), ("channel", 12), ("product", 25), ("shop", 40)):
        codes = random.integers(0, count, rows)
        table = table.with_columns((f"{name[:3]}_" + pl.Series(codes).cast(pl.String)).alias(name))
        y += random.standard_normal(count)[codes]
    grades = pl.Series(["low", "mid", "top"]).gather(
        np.digitize(y + random.normal(0, 3, rows), [-2, 2])
    )
    table.with_columns(price=y, grade=grades).write_csv(path, float_precision=5)


def ours(line):
    return ["-m", "suffice", *line.split()]


def measure(folder, arguments, runs=1, variables=None):
    """Seconds and peak megabytes of the quickest run."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    options = {"cwd": folder, "env": os.environ | (variables or {}), "capture_output": True}
    results = (subprocess.run(command, check=True, **options).stdout.split() for _ in range(runs))
    seconds, peak = min((float(seconds), int(peak)) for seconds, peak in results)
    return round(seconds, 2), peak // (1 << 20 if sys.platform == "darwin" else 1 << 10)


def compared(command, own, peer=None):
    return [command, *own, *((*peer, f"{peer[0] / own[0]:.1f}x") if peer else [None] * 3)]
