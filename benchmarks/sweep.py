"""Every model, with default settings, on real tables that nothing was tuned to.

SWEEP_TABLES and SWEEP_SEED in the environment choose how many tables are drawn, and which.
SWEEP_MODELS keeps only the models it names, with commas between: `additive regression,network`.
"""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.harness import Figures
from suffice import (
    AdditiveRegression,
    BayesianLinearRegression,
    BayesianNetwork,
    NaiveBayes,
    SufficeError,
    learn_structure,
)

MODELS = ["regression", "additive regression", "naive Bayes", "network"]
FINDINGS = ["crash", "refusal", "not finite", "over baseline", "low coverage", "law refused", "law"]
SMALL_ROWS = 1000
TOLERANCE = 1e-5  # Of a probability, or of the target's sd.


@dataclass(frozen=True)
class Subject:
    name: str
    target: str | None
    make: Callable[[], Any]
    exact: Callable[[], Any] | None = None
    """Where something is fitted and so cannot add exactly: the same model without it."""


def suite():
    count, seed = int(os.environ.get("SWEEP_TABLES", 250)), int(os.environ.get("SWEEP_SEED", 0))
    models, found, tried = chosen_models(), [], Counter()
    for name, table in datasets.r_tables(count, seed):
        for subject in (one for one in subjects(table) if one.name in models):
            tried[subject.name] += 1
            for finding, detail in findings(subject, table):
                found.append([finding, subject.name, name, subject.target, detail[:110]])
    totals = Counter((row[1], row[0]) for row in found)
    rows = [[name, tried[name], *(totals[name, one] for one in FINDINGS)] for name in tried]
    yield Figures(f"Findings on {count} tables", ["Model", "Tables", *FINDINGS], rows)
    found.sort(key=lambda row: (FINDINGS.index(row[0]), row[1]))
    yield Figures("Each finding", ["Finding", "Model", "Table", "Target", "Detail"], found)


def chosen_models():
    named = [name.strip() for name in os.environ.get("SWEEP_MODELS", "").split(",") if name.strip()]
    if not set(named) <= set(MODELS):
        raise SystemExit(f"SWEEP_MODELS takes any of: {', '.join(MODELS)}.")
    return named or MODELS


def subjects(table):
    """The targets are the last column that is a quantity, and the last that holds a few labels."""
    full = table.loc[:, table.notna().mean() > 0.5]
    distinct, numeric = full.nunique(), full.select_dtypes("number").columns
    quantities = [name for name in numeric if distinct[name] > 10]
    labels = [name for name in full if 2 <= distinct[name] <= 10]
    labels = [n for n in labels if n not in numeric or not (full[n].dropna() % 1).any()]
    for target in quantities[-1:]:
        yield Subject("regression", target, BayesianLinearRegression)
        yield Subject("additive regression", target, AdditiveRegression)
    for target in labels[-1:]:
        yield Subject("naive Bayes", target, NaiveBayes, lambda: NaiveBayes(calibrate=False))
    dags = []

    def network():
        dags[:] = dags or [learn_structure(table[table.index % 4 > 0])]
        return BayesianNetwork(dags[0])

    yield Subject(
        "network", [*quantities, *labels, None][-2] if quantities or labels else None, network
    )


def findings(subject, table):
    if subject.target:
        table = table[table[subject.target].notna()]
    known, new = table[table.index % 4 > 0], table[table.index % 4 == 0]
    for check in (held_out, laws):
        try:
            yield from check(subject, known, new)
        except SufficeError as error:
            yield "refusal", str(error)
        except Exception as error:
            yield "crash", repr(error)


def held_out(subject, known, new):
    """A quarter of a small table is too few rows to judge by, so each is held out in turn.

    Not for a network, whose graph was learned from the other three.
    """
    table = pd.concat([known, new])
    quarters = range(4 if len(table) < SMALL_ROWS and subject.name != "network" else 1)
    parts = [
        scored(subject, table[table.index % 4 != at], table[table.index % 4 == at])
        for at in quarters
    ]
    if parts[0] is None:
        return
    rows = pd.concat(parts)
    if "inside" in rows and (coverage := rows["inside"].mean()) < 0.8:
        yield "low coverage", f"{coverage:.2f} of {len(rows)} rows"
    ratio = (rows["ours"].mean() / rows["baseline"].mean()) ** (0.5 if "inside" in rows else 1)
    if not rows["finite"].all():
        yield "not finite", f"{(~rows['finite']).sum()} answers"
    elif ratio > 1.1:
        yield "over baseline", f"{ratio:.3g} times, from {len(known)} rows"


def scored(subject, known, new):
    """Each new row's squared error or log loss, and the baseline's."""
    model = subject.make().fit(*rows_for(subject, known))
    if subject.target not in getattr(model, "variables", [subject.target]):
        return None
    given = [subject.target] if isinstance(model, BayesianNetwork) else []
    past, truth = known[subject.target], new[subject.target].to_numpy()
    classes = model.states.get(subject.target) if given else getattr(model, "classes_", None)
    if classes is None:
        answer, (lower, upper) = model.predict(new, *given), model.predict_interval(new, *given).T
        ours, baseline = ((truth - one) ** 2 for one in (answer, past.mean()))
        columns = {"finite": np.isfinite(answer), "inside": (lower <= truth) & (truth <= upper)}
    else:
        answer = model.predict_proba(new, *given)
        own = truth[:, None] == np.array(classes, object)
        shares = np.array([np.mean(past == label) for label in classes])
        ours, baseline = (
            -np.log(np.where(own.any(axis=1), (p * own).sum(axis=1), 1)) for p in (answer, shares)
        )
        columns = {"finite": np.isfinite(answer).all(axis=1)}
    return pd.DataFrame(columns | {"ours": ours, "baseline": baseline})


def laws(subject, known, new):
    """Rows are sorted by the first column, so that the parts differ in their levels."""

    def fitted(rows):
        return make().fit(*rows_for(subject, rows))

    make = subject.exact or subject.make
    if subject.name == "network":  # EM does not add, so blanks that would need it stay out.
        known = known.dropna(subset=list(make().dag.nodes))
    if len(known) < 12:
        return
    known = known.sort_values(known.columns[0], kind="stable")
    first, third = known[: len(known) // 3], known[len(known) // 3 :]
    parts = known[:1], known[1 : len(known) // 3], third

    def updated():
        model = make()
        for part in parts:
            model.partial_fit(*rows_for(subject, part))
        return model

    for law, made, refit in (
        ("merge", lambda: sum(make().partial_fit(*rows_for(subject, p)) for p in parts), known),
        ("update", updated, known),
        ("forget", lambda: fitted(known).forget(*rows_for(subject, first)), third),
        ("forget a row", lambda: fitted(known).forget(*rows_for(subject, known[:1])), known[1:]),
    ):
        probes = third if subject.name == "network" else new
        try:
            expected = answers(fitted(refit), probes)
        except SufficeError:
            continue  # There is no refit to be equal to.
        try:
            gap = np.abs(answers(made(), probes) - expected).max()
        except SufficeError as error:
            yield "law refused", f"{law}: {error}"
            continue
        unit = known[subject.target].std() if subject.name.endswith("regression") else 1
        if not gap <= TOLERANCE * unit:
            yield "law", f"{law} is off by {gap / unit:.2g}"


def rows_for(subject, rows):
    return (rows,) if subject.name == "network" else (rows, subject.target)


def answers(model, rows):
    if isinstance(model, BayesianNetwork):
        return np.arcsinh(model.score_samples(rows[:50]).clip(min=-1e300))
    if isinstance(model, NaiveBayes):
        return model.predict_proba(rows)
    return np.array(model.predict(rows, return_std=True))
