"""Every statistic and model obeys the same laws."""

import pickle
from functools import reduce
from operator import add

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import mixed_table
from scipy import sparse

import suffice
from suffice import BayesianLinearRegression, NaiveBayes, Normal
from suffice.data.levels import categorize
from suffice.statistics.column_moments import ColumnMoments
from suffice.statistics.counts import Counts
from suffice.statistics.histograms import Histograms
from suffice.statistics.moments import Moments

ROWS = 240
TABLE, PROBES = mixed_table(ROWS), mixed_table(30, seed=1)
NUMBERS = TABLE.select("area", "price").to_numpy() + np.array([1e6, 0])
WORD_COUNTS = sparse.csr_array(np.random.default_rng(0).poisson(0.3, (ROWS, 12)))
GRADES = ("low", "mid", "top")


class Statistic:
    def __init__(self, of, read):
        self.of, self.read = of, read

    def without(self, whole, rows):
        return whole - self.of(rows)

    def scaled(self, whole, factor):
        return whole.scaled(factor)


class Model:
    def __init__(self, make, X, y, probes):
        self.make, self.X, self.y, self.probes = make, X, y, probes

    def of(self, rows, weights=None):
        return self.make().fit(self.X[rows], self.y[rows], weights)

    def without(self, whole, rows):
        return whole.forget(self.X[rows], self.y[rows])

    def scaled(self, whole, factor):
        return whole.decay(factor)

    def read(self, model):
        if isinstance(model, NaiveBayes):
            return model.predict_proba(self.probes)
        return np.append(model.predict(self.probes, return_std=True), model.log_evidence_)


def regression(**settings):
    X = TABLE.drop("price", "note")
    return Model(lambda: BayesianLinearRegression(**settings), X, TABLE["price"], PROBES)


def classifier(**settings):
    X = TABLE.drop("grade")
    return Model(lambda: NaiveBayes(calibrate=False, **settings), X, TABLE["grade"], PROBES)


def bag(kind):
    return Model(
        lambda: NaiveBayes(kind, calibrate=False), WORD_COUNTS, TABLE["grade"], WORD_COUNTS
    )


def by_grade(kind):
    return lambda rows, w=None: kind(("a", "b"), NUMBERS[rows], categorize(TABLE["grade"][rows]), w)


STATISTICS = {
    "counts": Statistic(
        lambda rows, w=None: Counts.of([categorize(TABLE[n][rows]) for n in ("city", "grade")], w),
        lambda counts: counts.over(("Lima", "Oslo", "Pune"), GRADES),
    ),
    "moments": Statistic(
        lambda rows, w=None: Moments.of(("a", "b"), [NUMBERS[rows]], w),
        lambda m: np.concatenate([[m.weight], m.mean, m.nonzero, (m.root.T @ m.root).ravel()]),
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
    "classifier": classifier(),
    "textbook classifier": classifier(prior=1, columns={"area": "binned", "income": "poisson"}),
    **{kind: bag(kind) for kind in ("counts", "complement", "bernoulli")},
}
everything = pytest.mark.parametrize(
    "subject", (STATISTICS | MODELS).values(), ids=list(STATISTICS | MODELS)
)
models = pytest.mark.parametrize("subject", MODELS.values(), ids=list(MODELS))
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
        model.partial_fit(subject.X[row : row + 1], subject.y[row : row + 1])
    assert_same(subject, model, subject.of(ALL[:60]))


@models
def test_weight_zero_is_no_row(subject):
    assert_same(subject, subject.of(ALL, ALL < 100), subject.of(ALL[:100]))


@models
def test_a_saved_model_equals_the_original_and_goes_on_learning(subject, tmp_path):
    model = subject.of(ALL[:150])
    suffice.save(model, tmp_path / "model.suffice")
    for copy in (suffice.load(tmp_path / "model.suffice"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert_same(subject, copy, model)
        assert_same(subject, copy + subject.of(ALL[150:]), subject.of(ALL))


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
            call(subject.X, subject.y, np.where(ALL == 200, -1.0, 1.0))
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
