"""Every statistic and model obeys the same laws, on awkward columns too."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import awkward_table
from scipy import sparse

import suffice
from suffice import (
    AdditiveRegression,
    BayesianLinearRegression,
    BayesianNetwork,
    NaiveBayes,
    Normal,
)
from suffice.data.levels import categorize
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.moments import Moments

ROWS = 240
TABLE, PROBES = awkward_table(ROWS), awkward_table(30, seed=1)
NUMBERS = TABLE.select("area", "price").to_numpy() + np.array([1e6, 0])
DEPENDENT = TABLE.select("area", "feet", "year", "rooms", "baths", "all_rooms", "debt").to_numpy()
WORD_COUNTS = sparse.csr_array(np.random.default_rng(0).poisson(0.3, (ROWS, 12)))
GRADES = ("low", "mid", "top")
EDGES = [("grade", "city"), ("grade", "area"), ("grade", "garden"), ("district", "region")]
EDGES += [("area", "feet"), ("rooms", "all_rooms"), ("garden", "income"), ("garden", "member")]
EDGES += [(name, "price") for name in ("area", "feet", "garden", "year", "tenth", "debt", "built")]
EDGES += [("baths", "stamp"), ("area", "stamp")]


class Statistic:
    def __init__(self, of, read):
        self.of, self.read = of, read

    def without(self, whole, rows):
        return whole - self.of(rows)

    def scaled(self, whole, factor):
        return whole.scaled(factor)


class Model:
    """A network has no `y`."""

    def __init__(self, make, X, y, probes):
        self.make, self.X, self.y, self.probes = make, X, y, probes

    def rows(self, rows):
        return (self.X[rows],) if self.y is None else (self.X[rows], self.y[rows])

    def of(self, rows, weights=None):
        return self.make().partial_fit(*self.rows(rows), weights)

    def without(self, whole, rows):
        return whole.forget(*self.rows(rows))

    def scaled(self, whole, factor):
        return whole.decay(factor)

    def read(self, model):
        if isinstance(model, BayesianNetwork):
            return np.append(model.predict_interval(self.probes, "price"), numbers_of(model))
        if isinstance(model, NaiveBayes):
            # Calibration is fitted, and is held to looser laws below. Its statistics are exact.
            plain = replace(model.model_, calibration=None)
            return NaiveBayes.from_model(plain).predict_proba(self.probes)
        if isinstance(model, AdditiveRegression):
            return np.append(model.predict(self.probes), model.predict_interval(self.probes))
        return np.append(model.predict(self.probes, return_std=True), model.log_evidence_)


def numbers_of(net):
    """In no order that depends on the order of the rows."""
    parts = [net.table(name).select(pl.selectors.float()) for name in net.variables]
    return np.concatenate([part.to_numpy().ravel() for part in parts]).round(9)


def network(**settings):
    return Model(lambda: BayesianNetwork(EDGES, **settings), TABLE, None, PROBES["area", "feet"])


def regression(**settings):
    X = TABLE.drop("price", "note")
    return Model(lambda: BayesianLinearRegression(**settings), X, TABLE["price"], PROBES)


def classifier(**settings):
    X = TABLE.drop("grade")
    return Model(lambda: NaiveBayes(**settings), X, TABLE["grade"], PROBES)


def bag(kind):
    return Model(
        lambda: NaiveBayes(kind, calibrate=False), WORD_COUNTS, TABLE["grade"], WORD_COUNTS
    )


def by_grade(kind):
    return lambda rows, w=None: kind(("a", "b"), NUMBERS[rows], categorize(TABLE["grade"][rows]), w)


def numbers_in(moments):
    parts = moments.weight, moments.mean, moments.nonzero, moments.root.mT @ moments.root
    return np.concatenate([part.ravel() for part in parts]).round(6)


STATISTICS = {
    "counts": Statistic(
        lambda rows, w=None: Counts.of([categorize(TABLE[n][rows]) for n in ("city", "grade")], w),
        lambda counts: counts.over(("Lima", "Oslo", "Pune"), GRADES),
    ),
    "moments": Statistic(
        lambda rows, w=None: Moments.of(("a", "b"), [NUMBERS[rows]], w),
        lambda m: np.concatenate([[m.weight], m.mean, m.nonzero, (m.root.T @ m.root).ravel()]),
    ),
    "dependent moments": Statistic(
        lambda rows, w=None: Moments.of(tuple("abcdefg"), [DEPENDENT[rows]], w),
        lambda m: np.concatenate([m.mean, m.nonzero, (m.root.T @ m.root).ravel()]),
    ),
    "moments by group": Statistic(
        lambda rows, w=None: Moments.by_group(
            [categorize(TABLE[n][rows]) for n in ("city", "grade")],
            tuple("abcdefg"),
            DEPENDENT[rows],
            w,
        ),
        lambda m: numbers_in(m.over_groups(("Lima", "Oslo", "Pune"), GRADES)),
    ),
    "column moments": Statistic(
        by_grade(ColumnMoments.of), lambda m: m.over(("a", "b"), GRADES)[:3]
    ),
    "histograms": Statistic(
        by_grade(Histograms.of), lambda h: h.coarsened(32).over(("a", "b"), GRADES).counts
    ),
}
MODELS = {
    "regression": regression(),
    "flat regression": regression(prior="flat"),
    "relevance": regression(prior="ard"),
    "named prior": regression(prior={"area": Normal(3, 1)}, noise_variance=100),
    "sparse regression": Model(BayesianLinearRegression, WORD_COUNTS, TABLE["price"], WORD_COUNTS),
    "regression by kinds": regression(columns={"rooms": "categorical", "debt": "ignore"}),
    "additive": Model(AdditiveRegression, TABLE.drop("price", "note"), TABLE["price"], PROBES),
    "classifier": classifier(calibrate=False),
    "default classifier": classifier(),
    "network": network(),
    "network of frequencies": network(prior=None),
    "network by kinds": network(
        prior="k2", columns={"baths": "gaussian"}, states={"grade": GRADES}
    ),
    "textbook classifier": classifier(
        calibrate=False, prior=1, columns={"area": "binned", "income": "poisson"}
    ),
    **{kind: bag(kind) for kind in ("counts", "complement", "bernoulli")},
}
everything = pytest.mark.parametrize(
    "subject", (STATISTICS | MODELS).values(), ids=list(STATISTICS | MODELS)
)
models = pytest.mark.parametrize("subject", MODELS.values(), ids=list(MODELS))
# An additive model's weights are relative, so lighter rows are no less evidence. Decayed ones are.
COUNTED = {name: one for name, one in (STATISTICS | MODELS).items() if name != "additive"}
ALL = np.arange(ROWS)


def assert_same(subject, one, other):
    assert_allclose(subject.read(one), subject.read(other), rtol=1e-7, atol=1e-9)


@everything
@pytest.mark.parametrize("seed", range(3))
def test_any_split_and_order_equals_the_whole(subject, seed):
    random = np.random.default_rng(seed)
    cuts = np.sort([1, 2, *random.choice(np.arange(3, ROWS), 4, replace=False)])
    parts = [subject.of(rows) for rows in np.split(random.permutation(ROWS), cuts)]
    assert_same(subject, reduce(add, parts), subject.of(ALL))


@everything
def test_a_weight_is_that_many_copies_of_the_row(subject):
    weights = np.random.default_rng(0).integers(1, 4, ROWS)
    assert_same(subject, subject.of(ALL, weights.astype(float)), subject.of(ALL.repeat(weights)))


@everything
@pytest.mark.parametrize("kept", [40, 200])
def test_forgetting_equals_never_having_seen(subject, kept):
    assert_same(subject, subject.without(subject.of(ALL), ALL[kept:]), subject.of(ALL[:kept]))


@everything
def test_a_sliding_window_gathers_no_error(subject):
    window = subject.of(ALL[:80])
    for start in range(0, 160, 8):
        window = subject.without(window + subject.of(ALL[start + 80 :][:8]), ALL[start:][:8])
    assert_same(subject, window, subject.of(ALL[160:]))


@models
@pytest.mark.parametrize("order", ["district", "rooms", "debt", "member", "garden"])
@pytest.mark.parametrize("kept", [50, 110])
def test_forgetting_whole_levels_equals_a_refit_or_is_refused(subject, order, kept):
    rows = TABLE[order].arg_sort().to_numpy()
    whole = subject.of(ALL)
    try:
        subject.without(whole, rows[kept:])
    except suffice.DataError:
        rows, kept = ALL, ROWS
    assert_same(subject, whole, subject.of(rows[:kept]))


@models
def test_updates_from_several_threads_all_count(subject):
    model = subject.make()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda rows: model.partial_fit(*subject.rows(rows)), np.split(ALL, 24)))
    assert_same(subject, model, subject.of(ALL))


@models
@pytest.mark.parametrize("weight", [1e13, 1e300, 1e-300])
def test_absurd_weights_are_refused(subject, weight):
    with pytest.raises(suffice.DataError, match="A weight counts rows"):
        subject.of(ALL, np.full(ROWS, weight))


@models
def test_endless_decay_leaves_a_model_that_learns_as_new(subject):
    model = subject.of(ALL[:100])
    for _ in range(300):
        model.decay(0.5)
    assert_same(subject, model + subject.of(ALL), subject.of(ALL))


def test_calibration_survives_every_verb_nearly():
    table, new = (awkward_table(1200, seed).drop("note") for seed in (0, 1))

    def fitted(rows):
        return NaiveBayes().fit(rows, "grade")

    def loss(model):
        return suffice.evaluate(model, new, "grade", folds=None).scores["log loss"]

    one_fit, more = loss(fitted(table)), awkward_table(400, seed=2).drop("note")
    for model in (
        sum(map(fitted, table.iter_slices(400))),
        fitted(table[:400]).partial_fit(table[400:], "grade"),
        fitted(pl.concat([table, more])).forget(more, "grade"),
        fitted(more).decay(1e-3) + fitted(table),
    ):
        assert loss(model) == pytest.approx(one_fit, rel=0.03)


@pytest.mark.parametrize("subject", COUNTED.values(), ids=list(COUNTED))
def test_decay_equals_lighter_rows(subject):
    decayed = subject.scaled(subject.of(ALL[:150]), 0.5) + subject.of(ALL[150:])
    assert_same(subject, decayed, subject.of(ALL, np.where(ALL < 150, 0.5, 1.0)))


@everything
def test_rows_never_learned_cannot_be_forgotten(subject):
    with pytest.raises(suffice.DataError, match="cannot be forgotten"):
        subject.without(subject.of(ALL[:20]), ALL[20:])


@models
def test_rows_one_at_a_time_equal_one_fit(subject):
    model = subject.make()
    for row in range(60):
        model.partial_fit(*subject.rows(slice(row, row + 1)))
    assert_same(subject, model, subject.of(ALL[:60]))


@models
def test_weight_zero_is_no_row(subject):
    assert_same(subject, subject.of(ALL, ALL < 100), subject.of(ALL[:100]))


@models
def test_a_saved_model_equals_the_original_and_goes_on_learning(subject, tmp_path):
    model = subject.of(ALL[:150])
    suffice.save(model, tmp_path / "model.suffice")
    for copy in (suffice.load(tmp_path / "model.suffice"), pickle.loads(pickle.dumps(model))):
        assert copy.model_.settings == model.model_.settings
        assert_same(subject, copy, model)
        updated, whole = copy + subject.of(ALL[150:]), subject.of(ALL)
        if isinstance(model, AdditiveRegression):  # Without its rows it changes basis only roughly.
            assert_allclose(subject.read(updated), subject.read(whole), rtol=0.06)
        else:
            assert_same(subject, updated, whole)


@models
def test_adding_leaves_both_models_alone(subject):
    one, other = subject.of(ALL[:100]), subject.of(ALL[100:])
    assert sum([one, other]) is not one
    assert_same(subject, one, subject.of(ALL[:100]))
    assert_same(subject, other, subject.of(ALL[100:]))


@models
def test_a_call_that_raises_changes_nothing(subject):
    model = subject.of(ALL[:100])
    for call in (model.fit, model.partial_fit, model.forget):
        with pytest.raises(suffice.DataError, match="weight"):
            call(*subject.rows(ALL), np.where(ALL == 200, -1.0, 1.0))
    assert_same(subject, model, subject.of(ALL[:100]))


@pytest.mark.parametrize("model", [BayesianLinearRegression(), NaiveBayes(calibrate=False)])
def test_forgetting_an_outlier_is_refused_for_want_of_digits(model):
    X, y = np.vstack([NUMBERS[:, 1:], [[1e9]]]), np.arange(ROWS + 1) % 2
    with pytest.raises(suffice.DataError, match="too few correct digits in 'x0'"):
        model.fit(X, y).forget(X[-1:], y[-1:])


def test_histograms_past_their_capacity_still_merge_in_any_order():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=30_000), random.lognormal(0, 4, 30_000)])
    y = random.integers(0, 2, len(X))

    def of(rows):
        return Histograms.of(("a", "b"), X[rows], categorize(y[rows]), None)

    whole = of(np.arange(len(X)))
    merged = reduce(add, map(of, np.split(random.permutation(len(X)), [10, 9000, 12_000])))
    assert whole.keys.shape[1] <= whole.capacity
    assert np.array_equal(merged.keys, whole.keys)
    assert np.array_equal(merged.over(whole.columns, whole.groups).counts, whole.counts)
