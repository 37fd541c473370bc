"""Small inputs with known right answers."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import linear
from scipy import sparse

from suffice import BayesianLinearRegression, DataError, Normal, Note

X = np.arange(6.0)[:, None]
Y = np.array([1.1, 2.9, 5.2, 6.8, 9.1, 10.9])


def width(model, rows):
    return np.diff(model.predict_interval(rows))[:, 0]


def test_gaussian_prior_with_known_noise():
    prior = Normal(0, cov=[[2, 0.5], [0.5, 1]])
    model = BayesianLinearRegression(prior, 0.25, False).fit([[1, 0], [1, 1], [1, 2]], [1, 3, 4])
    mean, sd = model.predict([[1, 3]], return_std=True)
    assert_allclose(model.coef_, [1.253333, 1.386667], atol=1e-6)
    assert_allclose(
        model.coef_covariance_, [[0.164444, -0.091111], [-0.091111, 0.097778]], atol=1e-6
    )
    assert_allclose(
        [model.log_evidence_, *mean, *sd**2], [-4.825424, 5.413333, 0.747778], atol=1e-6
    )


def test_flat_prior():
    model = BayesianLinearRegression("flat").fit(X, Y)
    assert_allclose([*model.coef_, *model.predict([[6]])], [1.977143, 12.92], atol=1e-6)
    assert_allclose(model.predict_interval([[6]]), [[12.43511, 13.40489]], atol=1e-5)


def test_one_row_updates_a_stated_prior():
    model = BayesianLinearRegression({"x0": Normal(2, 1)}, 1, False).fit([[1]], [4])
    found = [*model.coef_, model.coef_covariance_[0, 0], model.log_evidence_]
    assert_allclose(found, [3, 0.5, -2.265512], atol=1e-6)


@pytest.mark.parametrize("prior", ["auto", "flat", "ard"])
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [
        (1, 0, 1e6, 0),
        (1, 0, 1e-6, 0),
        (1e-8, 0, 1, 0),
        (1, 1e9, 1, 0),
        (1, 0, 1, 1e9),
        (86400, 1.7e9, 1, 0),
    ],
)
def test_units_and_offsets_do_not_matter(prior, x_scale, x_shift, y_scale, y_shift):
    expected = BayesianLinearRegression(prior).fit(X, Y).predict_interval([[6]])
    model = BayesianLinearRegression(prior).fit(X * x_scale + x_shift, Y * y_scale + y_shift)
    found = model.predict_interval([[6 * x_scale + x_shift]])
    assert_allclose((found - y_shift) / y_scale, expected, rtol=1e-6)


def test_float32_is_worked_in_float64():
    model = BayesianLinearRegression().fit(np.float32(X + 1e6), np.float32(Y))
    expected = BayesianLinearRegression().fit(X, Y).predict_interval([[6]])
    assert_allclose(model.predict_interval(np.float32([[6 + 1e6]])), expected, rtol=1e-6)


@pytest.mark.parametrize("prior", ["auto", "ard", Normal(0, 1), {"x0": Normal(0, 1)}])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 1), (2, 5), (8, 30), (70, 200)])
def test_too_few_rows_give_a_wide_interval(prior, rows, columns):
    inputs, target = linear(rows + 200, columns)
    model = BayesianLinearRegression(prior).fit(inputs[:rows], target[:rows])
    lower, upper = model.predict_interval(inputs[rows:]).T
    assert np.mean((lower < target[rows:]) & (target[rows:] < upper)) > 0.6
    assert np.isfinite(model.predict(inputs, return_std=True)).all()


@pytest.mark.parametrize("prior", ["auto", "flat", "ard", Normal(0, 10)])
@pytest.mark.parametrize("target", [Y, 2 * X[:, 0] + 1, np.full(6, 3.0), np.zeros(6)])
def test_degenerate_columns_and_perfect_fits_stay_finite(prior, target):
    inputs = np.column_stack([X, X, np.full(6, 0.1)])
    model = BayesianLinearRegression(prior).fit(inputs, target)
    assert_allclose(model.predict(inputs), target, atol=0.3)
    assert np.isfinite(model.predict_interval(inputs)).all()
    assert np.isfinite(model.summary().drop("term").to_numpy()).all()
    assert np.isfinite(model.log_evidence_)


def test_a_flat_prior_waits_for_enough_rows():
    inputs, target = linear(12, 6)
    first, second = (
        BayesianLinearRegression("flat").fit(inputs[at::4], target[at::4]) for at in (0, 1)
    )
    with pytest.raises(DataError, match="needs more rows"):
        (first + second).predict(inputs)
    merged = (
        (first + second)
        .partial_fit(inputs[2::4], target[2::4])
        .partial_fit(inputs[3::4], target[3::4])
    )
    assert_allclose(merged.coef_, BayesianLinearRegression("flat").fit(inputs, target).coef_)


@pytest.mark.parametrize("blank_in_training", [0, 0.2])
def test_a_blank_input_widens_the_interval_and_still_covers(blank_in_training):
    random = np.random.default_rng(0)
    inputs = random.standard_normal((6000, 3)) @ [[1, 0.7, 0], [0, 0.7, 0], [0, 0, 1]]
    target = inputs @ [5, 1, 1] + random.normal(0, 0.5, 6000)
    known = inputs[:3000].copy()
    known[random.random(3000) < blank_in_training, 0] = np.nan
    model = BayesianLinearRegression().fit(known, target[:3000])
    blanked = inputs[3000:] * [np.nan, 1, 1]
    assert (width(model, blanked) > 4 * width(model, inputs[3000:])).all()
    for rows in (blanked, inputs[3000:]):
        lower, upper = model.predict_interval(rows).T
        assert 0.87 < np.mean((lower < target[3000:]) & (target[3000:] < upper)) < 0.93


@pytest.mark.parametrize("unknown", ["elsewhere", None])
def test_an_unknown_level_widens_the_interval_and_still_covers(unknown):
    random = np.random.default_rng(0)
    effects, shops = random.normal(0, 5, 40), random.integers(0, 40, 2000)
    table = pl.DataFrame({"shop": shops.astype(str), "y": random.normal(effects[shops])})
    model = BayesianLinearRegression().fit(table, "y")
    new = pl.DataFrame({"shop": [unknown, "3"] * 1000})
    assert_allclose(model.predict_interval(new)[:2], model.predict_interval(new[:2]))
    lower, upper = model.predict_interval(new)[0]
    assert upper - lower > 3 * width(model, new)[1]
    assert 0.85 < np.mean((lower < table["y"].to_numpy()) & (table["y"].to_numpy() < upper)) < 0.95


@pytest.mark.parametrize("prior", ["auto", Normal(0, 2)])
def test_a_column_gone_quiet_returns_to_its_prior_and_no_further(prior):
    inputs, target = linear(501, 2)
    inputs[1:, 1] = 0
    model, sds = BayesianLinearRegression(prior, noise_variance=1), []
    for row in range(501):
        model.partial_fit(inputs[row : row + 1], target[row : row + 1]).decay(0.9)
        sds += [model.coef_covariance_[1, 1] ** 0.5] if row in (100, 500) else []
    assert sds[1] < 3 * sds[0]
    assert prior == "auto" or sds[1] == pytest.approx(2)


@pytest.mark.parametrize(("rows", "columns"), [(40, 300), (3000, 60)])
@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_input_equals_dense(rows, columns, intercept):
    inputs, target = linear(rows, columns)
    inputs[inputs < 1] = 0
    inputs[:, 0] += 1e7 * intercept
    weights = np.random.default_rng(0).uniform(0.5, 2, rows)
    found, expected = (
        BayesianLinearRegression(fit_intercept=intercept)
        .fit(form(inputs), target, weights)
        .predict(form(inputs[:, ::-1] + inputs), True)
        for form in (sparse.csc_array, np.asarray)
    )
    assert_allclose(found, expected, rtol=1e-6, atol=1e-7)


def test_relevance_prunes_useless_columns():
    inputs, noise = np.random.default_rng(0).standard_normal((80, 30)), linear(80, 0)[1]
    target = 3 * inputs[:, 0] + noise
    useless = [BayesianLinearRegression(p).fit(inputs, target).coef_[1:] for p in ("ard", "auto")]
    assert np.linalg.norm(useless[0]) < 0.6 * np.linalg.norm(useless[1])


def test_priors_by_name_reach_levels_and_the_intercept():
    table = pl.DataFrame({"area": [1.0, 2, 3, 4, 5, 6], "city": list("ababab"), "y": Y})
    prior = {"Area": Normal(5, 1e-6), "city=b": Normal(-1, 1e-6), "intercept": Normal(7, 1e-6)}
    means = dict(BayesianLinearRegression(prior).fit(table, "y").summary()["term", "mean"].rows())
    assert_allclose([means["area"], means["city=b"], means["intercept"]], [5, -1, 7], atol=1e-5)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda: {"x1": Normal(0, 1)}, "Did you mean 'x0'|choices"),
        (lambda: Normal([0, 0], 1), "prior is on 2 coefficients"),
        (lambda: Normal(0, cov=[[1, 2], [2, 1]]), "positive semi-definite"),
        (lambda: Normal(0), "either sd or cov"),
        (lambda: "ridge", "must be 'auto'"),
    ],
)
def test_a_bad_prior_is_refused_at_once(prior, message):
    with pytest.raises(DataError, match=message):
        BayesianLinearRegression(prior()).fit(X, Y)


@pytest.mark.parametrize("share", [0.2, 0.4])
def test_blanks_in_nearly_every_row_do_not_inflate_the_slopes(share):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3000, 30)) + random.normal(size=(3000, 1))
    target = inputs.sum(axis=1) + random.normal(0, 0.5, 3000)
    gappy = np.where(random.random(inputs.shape) < share, np.nan, inputs)
    model = BayesianLinearRegression().fit(gappy[:2000], target[:2000])
    assert model.coef_[:30].mean() == pytest.approx(1, abs=0.03)
    lower, upper = model.predict_interval(gappy[2000:]).T
    assert 0.88 < np.mean((lower < target[2000:]) & (target[2000:] < upper)) < 0.985


def test_gappy_rows_that_are_noisier_get_wider_intervals():
    inputs, target = linear(4000, 3, noise=np.where(np.arange(4000) % 10, 3, 0.3))
    inputs = np.column_stack(
        [inputs, np.where(np.arange(4000) % 10, np.nan, linear(4000, 1, 1)[0][:, 0])]
    )
    lower, upper = BayesianLinearRegression().fit(inputs, target).predict_interval(inputs).T
    assert 0.87 < np.mean((lower < target) & (target < upper)) < 0.94


def test_a_prior_on_a_level_fixes_its_gap_to_the_others():
    table = pl.DataFrame({"town": list("abc") * 100, "y": linear(300, 0)[1]})
    model = BayesianLinearRegression({"town=b": Normal(5, 1e-3)}).fit(table, "y")
    a, b, c = model.predict({"town": list("abc")})
    assert b - (a + c) / 2 == pytest.approx(5, abs=0.01)
    with pytest.warns(Note, match="No row has had 'town=d'"):
        BayesianLinearRegression({"town=d": Normal(5, 1)}).fit(table, "y")


def _is_unmoved_by_row_order(inputs, target, new):
    forward, backward = (
        BayesianLinearRegression().fit(inputs[::step], target[::step]).predict(new, return_std=True)
        for step in (1, -1)
    )
    return np.allclose(forward, backward, rtol=0, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_rounding_does_not_weigh_the_rows_of_an_exact_fit(seed):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(200, 4))
    target = inputs[:, 0] + inputs[:, 1]
    inputs[::2, 3] = np.nan
    assert _is_unmoved_by_row_order(inputs, target, [[np.nan, 1, 2, 0]])


@pytest.mark.parametrize("seed", range(10))
def test_columns_that_are_nearly_all_blank_do_not_make_the_order_of_rows_matter(seed):
    random = np.random.default_rng(seed)
    inputs = random.integers(2, size=(60, 9)).astype(float)
    target = inputs[:, 0] + random.normal(size=60)
    inputs[3:, 3:6] = inputs[9:, 6:] = np.nan
    assert _is_unmoved_by_row_order(inputs, target, inputs)
