"""The models that the files in this folder hold, and the questions that answers.json answers.

Run as a script under the first release, this writes the files that are not there yet.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

import suffice
from suffice import BayesianLinearRegression as Regression
from suffice import BayesianNetwork, FactorGraph, Gaussian, NaiveBayes, NoisyOr, Normal

FOLDER = Path(__file__).parent
ROWS = suffice.read_table(FOLDER / "rows.csv")
_AT = pl.int_range(pl.len())
KEYED = ROWS.with_columns(
    row_id=_AT, ticket=pl.format("T-{}", _AT), rooms=_AT * 7 % 4 + 1, empty=None
)
FULL = KEYED.with_columns(pl.col("city").fill_null("Rome"), pl.col("income").fill_null(1.5))
SIZES = ROWS.select("area", "price").to_numpy()
EVENTS = sparse.csr_array((ROWS["area"].to_numpy()[:, None] * np.arange(1, 7) % 7 // 3).round())
GRADES, PRICES = ROWS["grade"].to_numpy(), ROWS["price"].to_numpy()
EDGES = [("grade", "city"), ("grade", "area"), ("city", "price"), ("area", "price")]
EDGES += [("garden", "rooms"), ("rooms", "price"), ("built", "price")]


def _typed():
    return BayesianNetwork(
        [("garden", "wet"), ("garden", "area"), ("area", "price")],
        {
            "garden": {True: 0.4, False: 0.6},
            "wet": NoisyOr({"garden": 0.7}, leak=0.1),
            "area": {True: Gaussian(115, 20), False: Gaussian(105, 25)},
            "price": Gaussian(30, 25, {"area": 3}),
        },
    )


def _fitted(model, *rows, decay=None):
    """How to make the model, and the arguments of `fit`."""
    return lambda: model().fit(*rows).decay(decay) if decay else model().fit(*rows), rows


def _forgetful(model, table, *target):
    return lambda: model().fit(table, *target).forget(table[60:], *target), (table[:60], *target)


_BELIEFS = {"area": Normal(3, 0.5), "city=Oslo": Normal(-20, 10), "intercept": Normal(0, 100)}
_KINDS = {"area": "binned", "income": "poisson", "rooms": "categorical", "built": "ignore"}
_KINDS |= {"price": "gaussian", "garden": "bernoulli", "city": "text"}
_SHARES = {"low": 0.5, "mid": 0.3, "top": 0.2}
_BAGS = ("counts", "complement", "bernoulli")
_WIDE = np.sin(np.outer(ROWS["area"], np.arange(1, 261)))

MODELS = {
    "regression_auto": _fitted(Regression, KEYED, "price"),
    "regression_flat": _fitted(lambda: Regression("flat"), ROWS, "price"),
    "regression_ard": _fitted(lambda: Regression("ard"), ROWS, "price"),
    "regression_named": _fitted(lambda: Regression(_BELIEFS), ROWS, "price"),
    "regression_normal": _fitted(
        lambda: Regression(Normal([1, 0], cov=[[2, 0.5], [0.5, 1]]), 0.25, False), SIZES, PRICES
    ),
    "regression_decayed": _fitted(Regression, ROWS, "price", decay=0.3),
    "regression_forgetful": _forgetful(Regression, ROWS, "price"),
    "regression_sparse": _fitted(Regression, EVENTS, PRICES),
    "regression_weighted": _fitted(Regression, FULL, "price", "rooms"),
    "classifier_auto": _fitted(NaiveBayes, KEYED, "grade"),
    "classifier_textbook": _fitted(
        lambda: NaiveBayes("gaussian", None, [0.2, 0.3, 0.5], False), SIZES, GRADES
    ),
    "classifier_kinds": _fitted(lambda: NaiveBayes(_KINDS, 1.0, _SHARES), KEYED, "grade"),
    "classifier_booleans": _fitted(NaiveBayes, ROWS, "garden"),
    "classifier_numbered": _fitted(NaiveBayes, KEYED, "rooms"),
    "classifier_counter": (lambda: NaiveBayes().fit(FULL.rename({"row_id": "n"}), "grade"), None),
    "classifier_decayed": _fitted(NaiveBayes, ROWS, "grade", decay=0.3),
    "classifier_forgetful": _forgetful(NaiveBayes, ROWS, "grade"),
    "classifier_wide": _fitted(lambda: NaiveBayes("gaussian"), _WIDE, GRADES),
    **{f"classifier_{k}": _fitted(lambda k=k: NaiveBayes(k), EVENTS, GRADES) for k in _BAGS},
    "network_bdeu": _fitted(lambda: BayesianNetwork(EDGES, equivalent_sample_size=5), FULL),
    "network_k2": _fitted(
        lambda: BayesianNetwork(
            EDGES[:4], prior="k2", states={"grade": ["top", "mid", "low", "none"]}
        ),
        FULL,
    ),
    "network_frequencies": _fitted(lambda: BayesianNetwork(EDGES[:4], prior=None), FULL),
    "network_kinds": _fitted(
        lambda: BayesianNetwork(EDGES, prior=0.5, columns={"rooms": "gaussian"}), FULL
    ),
    "network_decayed": _fitted(lambda: BayesianNetwork(EDGES[:4]), FULL, decay=0.3),
    "network_forgetful": _forgetful(lambda: BayesianNetwork(EDGES[:4]), FULL),
    "network_learned": _fitted(lambda: BayesianNetwork(suffice.learn_structure(FULL)), FULL),
    "network_typed_and_fitted": _fitted(
        _typed,
        FULL.with_columns(wet=pl.when(_AT % 3 == 0).then(pl.lit("yes")).otherwise(pl.lit("no"))),
    ),
    "network_em": (lambda: BayesianNetwork([*EDGES[:4], ("income", "price")]).fit(ROWS), None),
    "network_hidden": (
        lambda: BayesianNetwork([("h", "grade"), ("h", "area")], hidden={"h": 2}).fit(ROWS),
        None,
    ),
    "network_typed": (_typed, None),
    "network_unfitted": (lambda: BayesianNetwork(EDGES[:4], prior="k2"), (FULL,)),
    "network_of_classifier": (
        lambda: NaiveBayes({"area": "binned"}).fit(ROWS.drop("note"), "grade").to_network(),
        None,
    ),
    "factors_plain": (
        lambda: FactorGraph(
            [("garden", [1, 4]), (("garden", "grade"), [[3, 1, 2], [1, 3, 0.5]])],
            states={"garden": [False, True], "grade": ["low", "mid", "top"]},
        ),
        None,
    ),
    "factors_of_network": (lambda: _typed().to_factor_graph(), None),
}


def answers(name, model):
    """As saved, and then after learning its rows once more where it can."""
    rows = MODELS[name][1]

    def asked():
        if isinstance(model, Regression):
            return [*model.predict_interval(rows[0][:4]).ravel(), model.log_evidence_]
        if isinstance(model, NaiveBayes):
            return model.predict_proba((rows or [FULL])[0][:4]).ravel().tolist()
        scores = model.score_samples(FULL.filter(city="Lima")[:4])
        return [*scores, *getattr(model, "em_objective", ())[-1:]]

    first = [] if name == "network_unfitted" else asked()
    if name == "network_em":
        first += model.credible_interval("grade", {"price": 400}, draws=20)["probability"].to_list()
    if rows:
        model.partial_fit(*rows)
    return {"saved": first, "updated": asked()}


if __name__ == "__main__":
    known = json.loads((FOLDER / "answers.json").read_text())
    for name, (make, _) in MODELS.items():
        if name not in known:
            suffice.save(make(), FOLDER / f"{name}.suffice")
            known[name] = answers(name, suffice.load(FOLDER / f"{name}.suffice"))
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in known.items())
    (FOLDER / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
