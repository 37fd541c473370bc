import numpy as np
import pytest
from samples import blobs, linear
from sklearn import metrics

import suffice
from suffice import BayesianLinearRegression, NaiveBayes
from suffice.data.source import Source
from suffice.evaluation.folds import Folds


def fold_of(rows, count):
    source, folds = Source(np.zeros((rows, 1)), np.zeros(rows)), np.full(rows, -1)
    for batch in source.batches():
        for fold, scored in enumerate(Folds.of(source, count).scored(batch)):
            folds[np.asarray(scored.table.origin.rows)] = fold
    return folds


def by_refitting(model, X, y, answer):
    folds = fold_of(len(y), 5)
    parts = [answer(model.fit(X[folds != at], y[folds != at]), folds == at) for at in range(5)]
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


@pytest.mark.parametrize("classes", [2, 4])
def test_merged_folds_score_a_classifier_as_refitting_does(classes):
    X, y = blobs(500, classes=classes)
    costs = {"act": dict(enumerate(range(classes))), "wait": dict.fromkeys(range(classes), 0.6)}
    result = suffice.evaluate(NaiveBayes(), X, y, costs=costs)
    p = by_refitting(NaiveBayes(), X, y, lambda m, rows: m.predict_proba(X[rows]))
    area = np.mean([metrics.roc_auc_score(y == at, p[:, at]) for at in range(classes)])
    assert result.scores["log loss"] == pytest.approx(metrics.log_loss(y, p), rel=1e-5)
    assert result.scores["accuracy"] == pytest.approx(np.mean(p.argmax(axis=1) == y))
    assert result.scores["AUC"] == pytest.approx(area, abs=1e-4)
    assert result.scores["cost"] == pytest.approx(
        np.where(p @ range(classes) <= 0.6, y, 0.6).mean()
    )
    confusion = np.array(list(result.tables["confusion"].values())[1:]).T
    assert np.array_equal(confusion, metrics.confusion_matrix(y, p.argmax(axis=1)))


def test_merged_folds_score_a_regression_as_refitting_does():
    X, y = linear(200, 4)

    def answer(model, rows):
        parts = (model.predict(X[rows]), model.predict_log_density(X[rows], y[rows]))
        return np.column_stack([*parts, model.predict_interval(X[rows], 0.8)])

    mean, density, lower, upper = by_refitting(BayesianLinearRegression(), X, y, answer).T
    scores = suffice.evaluate(BayesianLinearRegression(), X, y, level=0.8).scores
    assert scores["RMSE"] == pytest.approx(metrics.root_mean_squared_error(y, mean))
    assert scores["log density"] == pytest.approx(density.mean())
    assert scores["coverage"] == pytest.approx(np.mean((lower <= y) & (y <= upper)))


def test_random_labels_cannot_be_predicted():
    random = np.random.default_rng(0)
    X = {f"c{at}": random.integers(0, 100, 400).astype(str) for at in range(30)}
    y = random.integers(0, 2, 400)
    fitted = NaiveBayes(calibrate=False).fit(X, y)
    assert suffice.evaluate(fitted, X, y, folds=None).scores["accuracy"] > 0.9
    assert suffice.evaluate(fitted, X, y).scores["accuracy"] < 0.58


def test_folds_are_even_and_do_not_follow_a_cycle_in_the_rows():
    folds = fold_of(5000, 5)
    assert np.bincount(folds).tolist() == [1000] * 5
    assert np.bincount(folds[::5]).min() > 160


def test_a_class_of_one_row_does_not_break_a_fold():
    X, y = blobs(60, classes=2)
    y[7] = 9
    assert np.isfinite(suffice.evaluate(NaiveBayes(), X, y).scores["log loss"])
