import numpy as np
import polars as pl
import pytest
from samples import linear
from scipy import stats

from suffice import BayesianLinearRegression, DataError, Normal, evaluate, plots
from suffice.plots.inputs import MOST_DOTS, sample_of
from suffice.plots.regression import prior_of


def names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_coefficients_are_those_of_the_summary(regression, ax):
    assert plots.coefficients(regression, level=0.8, ax=ax) is ax
    summary = {row[0]: row for row in regression.summary(0.8).iter_rows()}
    bars, dots = ax.collections
    assert sorted(names(ax)) == sorted(regression.terms_)
    for name, bar, dot in zip(names(ax), bars.get_segments(), dots.get_offsets(), strict=True):
        _, mean, _, lower, upper, _ = summary[name]
        assert [*bar[:, 0], dot[0]] == pytest.approx([lower, upper, mean], rel=1e-6)


def test_the_strongest_coefficients_are_chosen_whatever_their_units(ax):
    X = np.random.default_rng(0).normal(size=(200, 60))
    y = 5 * X[:, 7] + 3 * X[:, 40] + X[:, 0]
    X[:, 7] *= 1e6
    plots.coefficients(
        BayesianLinearRegression().fit(X, y).model_, most=2, standardized=True, ax=ax
    )
    assert names(ax) == ["x7", "x40"]
    assert "2 strongest of 60" in ax.get_title("left")
    assert ax.collections[1].get_offsets()[:, 0].tolist() == pytest.approx([5, 3], rel=0.15)


def test_the_fit_of_one_column_is_the_models_own_band(ax):
    X, y = linear(30, 1)
    model = BayesianLinearRegression().fit(X, y)
    plots.fit(model, X, y, ax=ax)
    x, line = ax.lines[0].get_data()
    assert line == pytest.approx(model.predict(x[:, None]))
    dots, _, band = ax.collections
    assert np.asarray(dots.get_offsets()) == pytest.approx(np.column_stack([X, y]))
    assert np.isin(model.predict_interval(x[:, None]), band.get_paths()[0].vertices[:, 1]).all()


def test_moved_rows_keep_their_residuals(ax):
    X, y = linear(50, 4)
    model = BayesianLinearRegression().fit(X, y)
    plots.fit(model, X, y, column=2, ax=ax)
    x, moved = np.asarray(ax.collections[0].get_offsets()).T
    assert moved - np.interp(x, *ax.lines[0].get_data()) == pytest.approx(y - model.predict(X))


@pytest.mark.parametrize("column", ["area", "income", "city", "garden", "built"])
@pytest.mark.parametrize("with_rows", [True, False])
def test_a_fit_runs_along_every_sort_of_column(regression, table, column, with_rows, ax):
    plots.fit(regression, table if with_rows else None, column=column, ax=ax)
    assert ax.get_xlabel() == column
    assert ("rows" in legend(ax)) == with_rows


def test_a_fit_runs_along_given_values(ax):
    x = np.random.default_rng(0).uniform(-2, 2, 40)
    X = np.column_stack([x, x**2])
    plots.fit(BayesianLinearRegression().fit(X, x**2), X, x**2, column=x, ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx(np.sort(x) ** 2, abs=1e-6)


def test_a_stated_prior_and_its_posterior_are_the_textbook_ones(ax):
    model = BayesianLinearRegression(Normal(2, 1), 1.0, fit_intercept=False).fit([[1]], [4])
    prior, posterior = plots.prior_and_posterior(model, ax=ax).lines
    assert prior.get_ydata() == pytest.approx(stats.norm(2, 1).pdf(prior.get_xdata()))
    assert posterior.get_ydata() == pytest.approx(stats.norm(3, 0.5**0.5).pdf(prior.get_xdata()))
    assert legend(ax) == ["stated prior", "posterior"]


@pytest.mark.parametrize("prior", ["auto", "ard", {"a1": Normal(0, 3)}])
@pytest.mark.parametrize(
    ("rows", "intercept", "levels"), [(40, True, 0), (40, False, 0), (40, True, 3), (5, True, 3)]
)
def test_a_learned_prior_gives_back_the_posterior(prior, rows, intercept, levels):
    X, y = linear(rows, 5)
    X = X * [1, 10, 0.1, 3, 1] + 1
    data = pl.DataFrame(X, schema=[f"a{at}" for at in range(5)])
    if levels:
        data = data.with_columns(kind=pl.Series([f"k{at % levels}" for at in range(rows)]))
        X = np.hstack([X, np.eye(levels)[np.arange(rows) % levels]])
    model = BayesianLinearRegression(prior, fit_intercept=intercept).fit(data, y).model_
    coefficients = model.posterior.coefficients
    at = coefficients.weights.argmax()
    priors = [prior_of(model, position)[1].squared_scales[0] for position in range(X.shape[1])]
    variances = np.array([one[at if len(one) > 1 else 0] for one in priors])
    X, y = (X - X.mean(axis=0), y - y.mean()) if intercept else (X, y)
    total = (X * variances) @ X.T + coefficients.noise[at] * np.eye(rows)
    expected = variances * (X.T @ np.linalg.solve(total, y))
    assert coefficients.means[at] == pytest.approx(expected, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize(
    ("prior", "term", "name"),
    [
        ("flat", None, "flat prior"),
        ("auto", "x2", "learned prior"),
        ({"x0": Normal(1, 0)}, None, "stated prior"),
        ({"intercept": Normal(0, 1)}, "intercept", "stated prior"),
    ],
)
def test_priors_that_are_flat_certain_or_of_a_constant(prior, term, name, ax):
    X, y = linear(20, 3)
    X[:, 2] = 4
    plots.prior_and_posterior(BayesianLinearRegression(prior).fit(X, y), term, ax=ax)
    assert legend(ax)[0].startswith(name)


@pytest.mark.parametrize("left_out", [False, True])
def test_residuals_mark_the_rows_outside_their_interval(left_out, ax):
    X, y = linear(100, 3)
    model = BayesianLinearRegression().fit(X, y)
    ends = (
        model.leave_one_out(X, y)["lower", "upper"].to_numpy()
        if left_out
        else model.predict_interval(X)
    )
    _, outside = plots.residuals(model, X, y, leave_one_out=left_out, ax=ax).collections
    assert outside.get_offsets().sum(axis=1).tolist() == pytest.approx(
        y[(y < ends[:, 0]) | (y > ends[:, 1])]
    )


@pytest.mark.parametrize(("folds", "said"), [(None, "given rows"), (4, "4-fold")])
def test_coverage_is_the_evaluations_and_says_which(regression, table, folds, said, ax):
    rows = table.drop("note")
    plots.coverage(regression, rows, folds=folds, ax=ax)
    curve = evaluate(regression, rows, "price", folds).curve
    assert ax.lines[-1].get_ydata() == pytest.approx(curve["observed"])
    assert said in ax.get_title("left")


def test_a_sample_is_bounded_and_spread_over_all_batches():
    x = np.arange(300_000.0)
    y = np.where(x % 3 == 0, np.nan, 2 * x)
    sample = sample_of(BayesianLinearRegression().fit(x[:, None], y).model_, x[:, None], y)
    assert (len(sample.table), sample.total) == (MOST_DOTS, 200_000)
    assert (sample.table.column("x0") == sample.positions).all()
    assert (sample.target.column("y") == 2 * sample.positions).all()
    assert stats.kstest(sample.positions / len(x), "uniform").pvalue > 0.01


def test_mistakes_are_named(regression, classifier, table, ax):
    with pytest.raises(DataError, match="Did you mean 'area'"):
        plots.fit(regression, column="aera", ax=ax)
    with pytest.raises(DataError, match="of a linear regression, not a naive Bayes classifier"):
        plots.coefficients(classifier, ax=ax)
    with pytest.raises(DataError, match="Give the rows"):
        plots.coverage(regression, ax=ax)
    with pytest.raises(DataError, match="one value for each"):
        plots.fit(regression, table, column=np.arange(400), ax=ax)
    with pytest.raises(ValueError, match="not fitted"):
        plots.coefficients(BayesianLinearRegression(), ax=ax)
