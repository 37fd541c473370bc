import numpy as np
import pytest
from samples import blobs, linear, mixed_table
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

from suffice import AdditiveRegression, BayesianLinearRegression, NaiveBayes


@parametrize_with_checks([AdditiveRegression(), BayesianLinearRegression(), NaiveBayes()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_finds_the_degree_of_a_curve():
    X, noise = linear(200, 1)
    pipeline = make_pipeline(PolynomialFeatures(), BayesianLinearRegression())
    search = GridSearchCV(pipeline, {"polynomialfeatures__degree": [1, 2]})
    assert search.fit(X, noise + 3 * X[:, 0] ** 2).best_params_["polynomialfeatures__degree"] == 2


def test_a_search_prefers_calibration_on_repeated_columns():
    X, y = blobs(300, 1)
    search = GridSearchCV(NaiveBayes(), {"calibrate": [False, True]}, scoring="neg_log_loss")
    assert search.fit(np.tile(X, 10), y).best_params_ == {"calibrate": True}


@pytest.mark.parametrize(
    ("model", "y"), [(NaiveBayes(), "grade"), (BayesianLinearRegression(), "price")]
)
def test_raw_tables_pass_through_cross_validation(model, y):
    table = mixed_table(400).to_pandas()
    assert cross_val_score(model, table.drop(columns=y), table[y]).mean() > 0.7
