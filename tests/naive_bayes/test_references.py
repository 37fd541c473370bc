"""Against scikit-learn, SciPy's densities and refitting."""

import re
import unicodedata

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import blobs, mixed_table
from scipy import sparse, stats
from sklearn import naive_bayes
from sklearn.metrics import log_loss

from suffice import NaiveBayes, Note
from suffice.compute import kernel
from suffice.data.adapters import as_table
from suffice.data.words import split_words
from suffice.models.naive_bayes.likelihoods import LeaveOneOut

PEERS = {
    "counts": naive_bayes.MultinomialNB,
    "complement": naive_bayes.ComplementNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "categorical": naive_bayes.CategoricalNB,
}


def counted(rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    return random.binomial(3, random.uniform(0.2, 0.7, (3, 8))[y]), y


@pytest.mark.parametrize("kind", PEERS)
@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array, pl.DataFrame])
@pytest.mark.parametrize(("rows", "alpha"), [(300, 1), (9000, 0.3)])
def test_equal_settings_match_scikit_learn(kind, container, rows, alpha):
    X, y = counted(rows)
    weights = np.random.default_rng(0).uniform(0.1, 2, rows)
    model = NaiveBayes(kind, alpha, calibrate=False).fit(container(X), y, weights)
    expected = PEERS[kind](alpha=alpha).fit(X, y, weights).predict_joint_log_proba(X)
    assert_allclose(model.predict_joint_log_proba(container(X)), expected, rtol=1e-9)


def test_a_numeric_prior_matches_gaussian_nb():
    X, y = blobs(2000)
    expected = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(30 * X)
    model = NaiveBayes("gaussian", 1, calibrate=False).fit(X, y)
    assert_allclose(model.predict_joint_log_proba(30 * X), expected, rtol=1e-10)


@pytest.mark.parametrize("rows", [12, 1000, 60_000])
def test_the_compiled_student_t_matches_scipy(rows):
    X, y = blobs(rows)
    posterior = NaiveBayes("gaussian", calibrate=False).fit(X, y).model_.posterior
    [bells] = posterior.conditionals.likelihoods
    centre, squared_scale, dof = bells.predictive
    new = np.vstack([X[:600], X[:12] * np.logspace(0, 12, 12)[:, None]])
    expected = stats.t.logpdf(new[:, None], dof, centre, np.sqrt(squared_scale)).sum(axis=2)
    assert_allclose(posterior.joint(as_table(new)), expected + posterior.log_prior, rtol=1e-10)


def test_poisson_columns_match_scipy():
    X, y = counted(300)
    model = NaiveBayes("poisson", None, calibrate=False).fit(X, y)
    rates = np.array([X[y == label].mean(axis=0) for label in range(3)])
    expected = stats.poisson.logpmf(X[:, None], rates).sum(axis=2) + np.log(np.bincount(y) / 300)
    assert_allclose(model.predict_joint_log_proba(X), expected)


@pytest.mark.parametrize("kind", [*PEERS, "gaussian", "poisson"])
def test_leave_one_out_scores_equal_refitting(kind):
    X, y = counted(80)

    def scores(rows, own):
        model = NaiveBayes(kind, 1, calibrate=False).fit(X[rows], y[rows])
        return model.model_.conditionals.likelihoods[0].each(as_table(X[:1]), own)

    assert_allclose(
        scores(slice(None), LeaveOneOut(y[:1], np.ones(1))), scores(slice(1, None), None)
    )


def test_batches_and_shards_are_calibrated_nearly_as_one_fit():
    table, new = (
        mixed_table(3000, seed).with_columns(twin="area", again="note") for seed in (0, 1)
    )
    one_fit, batches = NaiveBayes().fit(table, "grade"), NaiveBayes()
    for part in table.iter_slices(100):
        batches.partial_fit(part, "grade")
    shards = sum(NaiveBayes().fit(part, "grade") for part in table.iter_slices(500))
    plain = NaiveBayes(calibrate=False).fit(table, "grade")
    losses = [
        log_loss(new["grade"], m.predict_proba(new)) for m in (one_fit, batches, shards, plain)
    ]
    assert max(losses[1:3]) < 1.03 * losses[0] < losses[3]
    for rows, tolerance in (
        (table, 1e-6),
        (mixed_table(3000, 2).with_columns(twin="area", again="note"), 0.02),
    ):
        recalibrated = plain.recalibrate(rows, "grade").predict_proba(new)
        assert log_loss(new["grade"], recalibrated) == pytest.approx(losses[0], rel=tolerance)


def test_a_rare_class_in_sorted_data_stays_calibrated():
    random = np.random.default_rng(0)
    y = np.repeat([0, 1], [199_000, 1000])
    X = np.tile(random.normal(2 * y)[:, None], 5)
    assert NaiveBayes().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.005, rel=0.05)


def plain_words(text):
    text = unicodedata.normalize("NFKC", text).lower()
    words = []
    for run in re.findall(r"[一-鿿぀-ヿ]+|[^\W_一-鿿぀-ヿ]+|[€$😀]", text):
        if not re.match(r"[一-鿿぀-ヿ]", run):
            words.append(run)
            continue
        words += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return sorted(words)


@pytest.mark.parametrize("seed", range(5))
def test_the_compiled_splitter_matches_a_plain_one(seed):
    random = np.random.default_rng(seed)
    pieces = [*"abAB1 ,_\n好吃不がÉЖ€$😀，Ａ", "e\u0301", "か\u3099"]
    texts = ["".join(random.choice(pieces, random.integers(0, 30))) for _ in range(200)]
    vocabulary, codes, starts = split_words(texts)
    for text, own in zip(texts, np.split(codes, starts[1:-1]), strict=True):
        assert sorted(vocabulary[code] for code in own) == plain_words(text)


def test_a_large_vocabulary_outgrows_the_first_hash_table():
    words = [f"w{number}" for number in range(200_000)]
    assert split_words([" ".join(words)]).vocabulary == tuple(words)


@pytest.mark.parametrize("copies", [2, 50])
def test_copies_of_a_row_do_not_vouch_for_each_other(copies):
    table, new = mixed_table(200).drop("note"), mixed_table(50, seed=1)
    once = NaiveBayes().fit(table, "grade").predict_proba(new)
    weighted = NaiveBayes().fit(table, "grade", np.full(200, copies))
    repeated = NaiveBayes().fit(pl.concat([table] * copies), "grade")
    assert_allclose(weighted.predict_proba(new), once, atol=1e-5)
    assert_allclose(repeated.predict_proba(new), once, atol=1e-5)


@pytest.mark.parametrize("levels", [2, 30])
def test_rows_alike_by_chance_are_not_copies(levels):
    random = np.random.default_rng(0)
    codes = random.integers(0, levels, 3000)
    y = (codes + (random.random(3000) < 0.1)) % 2
    X = {f"again {at}": codes.astype(str) for at in range(20)}
    assert NaiveBayes().fit(X, y).predict_proba(X).max(axis=1).mean() == pytest.approx(
        0.9, abs=0.02
    )


def test_wide_noise_is_not_trusted():
    random = np.random.default_rng(0)
    X, y = random.standard_normal((1100, 200)), random.integers(0, 2, 1100)
    assert log_loss(y[100:], NaiveBayes().fit(X[:100], y[:100]).predict_proba(X[100:])) < 0.74


def test_shards_of_one_class_each_are_said_to_be_uncalibrated():
    X, y = blobs(300)
    shards = [NaiveBayes().fit(X[y == label], y[y == label]) for label in range(3)]
    with pytest.warns(Note, match="single class"):
        sum(shards)


def test_interpreted_kernels_give_the_compiled_answers(monkeypatch):
    table = mixed_table(300).drop("note").with_columns(debt=-pl.col("income").round())
    expected = NaiveBayes().fit(table, "grade").predict_log_proba(table)
    monkeypatch.setattr(kernel, "_microseconds_left", 1e9)
    with kernel.interpreting():
        assert_allclose(NaiveBayes().fit(table, "grade").predict_log_proba(table), expected)
    assert 0 < kernel._microseconds_left < 1e9
