"""The distribution of a new observation."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import curved, linear

from suffice import AdditiveRegression, BayesianLinearRegression, DataError

TARGETS = {
    "plain": lambda x, r: np.sin(6 * x) + r.normal(0, 0.3, len(x)),
    "funnel": lambda x, r: 4 * x + r.normal(0, 0.1 + x),
    "waist": lambda x, r: r.normal(0, 0.2 + 2 * np.abs(x - 0.5)),
    "skewed": lambda x, r: 3 * x - 5 + r.exponential(1, len(x)),
    "heavy": lambda x, r: 3 * x + r.standard_t(2.5, len(x)),
    "positive": lambda x, r: r.lognormal(4 * x, 0.6),
    "counts": lambda x, r: r.poisson(np.exp(4 * x - 1)).astype(float),
    "zeros": lambda x, r: np.maximum(r.normal(3 * x - 1), 0),
}
PROBES = np.array([[0.1], [0.5], [0.9]])
every_target = pytest.mark.parametrize("name", TARGETS)


def drawn(name, rows, seed):
    random = np.random.default_rng(seed)
    x = random.random(rows)
    return x[:, None], TARGETS[name](x, random)


@cache
def fitted(name):
    return AdditiveRegression().fit(*drawn(name, 3000, 0))


def widths(model, X):
    return np.diff(model.predict_interval(X))[:, 0]


@every_target
def test_quantiles_are_ordered_and_intervals_nest(name):
    model, X = fitted(name), np.linspace(-1, 2, 50)[:, None]
    quantiles = model.predict_quantiles(X, [1e-6, *np.arange(1, 50) / 50, 1 - 1e-6])
    assert (np.diff(quantiles) >= 0).all()
    inner, outer = (model.predict_interval(X, level) for level in (0.5, 0.95))
    assert (np.diff(np.column_stack([outer[:, 0], inner, outer[:, 1]])) >= 0).all()


@every_target
def test_each_third_is_covered(name):
    X, y = drawn(name, 6000, 1)
    lower, upper = fitted(name).predict_interval(X).T
    thirds = ((lower <= y) & (y <= upper))[X[:, 0].argsort()].reshape(3, -1).mean(axis=1)
    assert thirds.min() > 0.86
    assert thirds.max() < (0.98 if name in ("counts", "zeros") else 0.94)


@every_target
def test_samples_agree_with_the_quantiles_and_the_mean(name):
    model, levels = fitted(name), [0.05, 0.3, 0.5, 0.8, 0.95]
    draws, quantiles = model.sample(PROBES, 20_000, 0), model.predict_quantiles(PROBES, levels)
    slack = 0.5 * (name == "counts")
    assert (
        (draws[:, :, None] < quantiles[:, None] - slack).mean(axis=1) < np.add(levels, 0.015)
    ).all()
    assert (
        (draws[:, :, None] <= quantiles[:, None] + slack).mean(axis=1) > np.add(levels, -0.015)
    ).all()
    mean, sd = model.predict(PROBES, return_std=True)
    assert (np.abs(draws.mean(axis=1) - mean) < 0.1 * sd).all()
    assert_allclose(draws.std(axis=1), sd, rtol=0.2)
    assert np.array_equal(model.sample(PROBES, 5, 1), model.sample(PROBES, 5, 1))


@pytest.mark.parametrize("name", [name for name in TARGETS if name != "counts"])
def test_the_density_integrates_to_one(name):
    model = fitted(name)
    for x, ends in zip(PROBES, model.predict_quantiles(PROBES, [1e-4, 1 - 1e-4]), strict=True):
        edges = np.linspace(*ends, 8001)
        density = np.exp(
            model.predict_log_density(np.full((8000, 1), x), (edges[1:] + edges[:-1]) / 2)
        )
        at_zero = np.exp(model.predict_log_density([x], [0.0])[0]) if ends[0] == 0 else 0
        assert density @ np.diff(edges) + at_zero == pytest.approx(1, abs=0.005)


def test_counts_get_whole_draws_and_probabilities_near_the_true_ones():
    from scipy.stats import poisson

    model, counts = fitted("counts"), np.arange(200.0)
    assert not (model.sample(PROBES, 100, 0) % 1).any()
    for x in PROBES:
        probabilities = np.exp(model.predict_log_density(np.full((200, 1), x), counts))
        assert probabilities.sum() == pytest.approx(1, abs=1e-6)
        assert np.abs(probabilities - poisson.pmf(counts, np.exp(4 * x - 1))).sum() / 2 < 0.12


@pytest.mark.parametrize(
    ("name", "sds"), [("funnel", [0.2, 0.6, 1]), ("waist", [1, 0.25, 1]), ("plain", [0.3] * 3)]
)
def test_the_width_follows_the_noise(name, sds):
    assert_allclose(widths(fitted(name), PROBES), 3.29 * np.array(sds), rtol=0.25)


def test_skewed_noise_gives_lopsided_intervals():
    levels = np.array([0.05, 0.5, 0.95])
    expected = 3 * PROBES - 5 - np.log(1 - levels)
    assert_allclose(fitted("skewed").predict_quantiles(PROBES, levels), expected, atol=0.3)


def test_heavy_tails_are_told_from_light_ones():
    def reach(name):
        far_low, low, high, far_high = (
            fitted(name).predict_quantiles(PROBES, [0.005, 0.25, 0.75, 0.995]).T
        )
        return np.median((far_high - far_low) / (high - low))

    assert reach("plain") == pytest.approx(3.8, rel=0.15)
    assert reach("heavy") == pytest.approx(9.1, rel=0.3)


@pytest.mark.parametrize("name", ["positive", "counts", "zeros"])
def test_a_target_that_is_never_negative_gets_nothing_negative(name):
    model, X = fitted(name), np.linspace(-5, 5, 101)[:, None]
    for answer in (model.predict(X), model.predict_interval(X, 0.999), model.sample(X, 50, 0)):
        assert answer.min() >= 0
    assert -np.inf < model.predict_log_density([[0.5]], [-1.0])[0] < -20


@pytest.mark.parametrize("name", ["plain", "heavy", "positive"])
def test_intervals_widen_away_from_the_data_and_nothing_explodes(name):
    model, y = fitted(name), drawn(name, 3000, 0)[1]
    edge, near, far = widths(model, [[0.99], [1.5], [3.0]])
    assert edge < near < far
    assert far > 1.5 * edge
    absurd = [[-1e300], [-1e6], [1e6], [1e300]]
    assert np.abs(model.predict(absurd)).max() < 5 * np.ptp(y)
    assert np.abs(model.predict_interval(absurd)).max() < 1000 * np.ptp(y)


@pytest.mark.parametrize(("rows", "most"), [(30, 1.12), (200, 1.04), (2000, 1.01)])
def test_a_true_line_is_learned_about_as_well_as_by_the_linear_model(rows, most):
    ratios, covered = [], []
    for seed in range(5):
        X, y = linear(rows + 1000, 5, seed)
        ours, line = (
            kind().fit(X[:rows], y[:rows])
            for kind in (AdditiveRegression, BayesianLinearRegression)
        )
        X, y = X[rows:], y[rows:]
        ratios.append(np.linalg.norm(ours.predict(X) - y) / np.linalg.norm(line.predict(X) - y))
        lower, upper = ours.predict_interval(X).T
        covered.append(np.mean((lower <= y) & (y <= upper)))
    assert np.mean(ratios) < most
    assert 0.85 < np.mean(covered) < 0.96


def test_an_unseen_level_or_a_first_blank_gets_a_middling_answer_and_a_wider_interval(model):
    rows = curved(1, 1).select(a=0.5, b=1.0, c=0.0, idle=0.0, town=pl.lit("Hull"))
    for change in ({"town": pl.lit("Oz")}, {"town": pl.lit(None, pl.String)}, {"b": np.nan}):
        strange = rows.with_columns(**change)
        assert model.predict(strange) == pytest.approx(model.predict(rows), abs=0.6)
        assert widths(model, strange) > 1.3 * widths(model, rows)


@pytest.mark.parametrize("level", [0, 1, 90, -0.1, np.nan])
def test_a_level_outside_zero_and_one_is_refused(level):
    model = fitted("plain")
    for call in (
        lambda: model.predict_interval(PROBES, level),
        lambda: model.predict_quantiles(PROBES, [0.5, level]),
        lambda: model.curve(0, level),
    ):
        with pytest.raises(DataError, match="between 0 and 1"):
            call()
