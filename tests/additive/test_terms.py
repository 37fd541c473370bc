"""What the model finds in each sort of column, and how it tells of it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import awkward_table, curved, hourly, mixed_table

from suffice import AdditiveRegression, BayesianLinearRegression, DataError

NEW = curved(1000, 1)


def error(model, rows=NEW):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2))


def kinds(model):
    return dict(model.summary()["term", "kind"].rows())


def pairs(model):
    return [term for term, kind in kinds(model).items() if kind.startswith("pair")]


def test_the_one_true_pair_is_found(model):
    assert error(model) < 0.55
    assert pairs(model)[0] == "a × c"
    others = model.summary().filter(pl.col("term").is_in(pairs(model)[1:]))
    assert (others["importance"] < 0.1).all()


def test_pairs_can_be_forbidden_or_stated():
    none, right, wrong = (
        AdditiveRegression(interactions=given).fit(curved(800), "y")
        for given in (None, [("c", "a")], [("b", "town")])
    )
    assert [pairs(one) for one in (none, right, wrong)] == [[], ["a × c"], ["b × town"]]
    assert error(right) < 0.57
    assert min(error(none), error(wrong)) > 1


def test_a_pair_with_no_effects_of_its_own_is_found_in_an_array():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 8))
    y = np.sign(X[:, 2] * X[:, 5]) + random.normal(0, 0.3, 2000)
    for given in ("auto", [(2, 5)]):
        model = AdditiveRegression(interactions=given).fit(X[:1500], y[:1500])
        assert model.summary()["term"][0] == "x2 × x5"
        assert model.score(X[1500:], y[1500:]) > 0.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interactions": "all"}, "interactions must be"),
        ({"interactions": ("a", "b")}, "list of pairs"),
        ({"interactions": [("a", "a")]}, "different columns"),
        ({"interactions": [("a", "twon")]}, "Did you mean 'town'"),
        ({"columns": {"a": "smoth"}}, "Did you mean 'smooth'"),
        ({"columns": {"twon": "group"}}, "Did you mean 'town'"),
        ({"columns": {"town": "smooth"}}, "town"),
    ],
)
def test_bad_settings_are_refused_by_fit(settings, message):
    with pytest.raises(DataError, match=message):
        AdditiveRegression(**settings).fit(curved(50), "y")


@pytest.mark.parametrize("kind", ["smooth", "linear", "categorical", "group", "ignore"])
def test_each_kind_of_column_is_obeyed(kind):
    random = np.random.default_rng(0)
    dose, other = random.integers(0, 9, 600), random.normal(size=600)
    table = pl.DataFrame({"dose": dose, "other": other, "y": (dose - 3.0) ** 2 + other})
    model = AdditiveRegression({"dose": kind}).fit(table, "y")
    assert kinds(model).get("dose", "ignore") == kind.replace("group", "categorical")
    found = model.predict({"dose": np.arange(9), "other": np.zeros(9)})
    if kind == "ignore":
        assert np.ptp(found) == 0
    elif kind == "linear":
        assert_allclose(np.diff(found), 2, atol=0.4)
        assert_allclose(np.diff(found, 2), 0, atol=1e-4)
    else:
        assert_allclose(found, (np.arange(9) - 3) ** 2, atol=0.1)


def test_small_groups_are_pooled():
    random = np.random.default_rng(0)
    truth, shop = random.normal(0, 0.5, 200), np.arange(600) % 200
    y = truth[shop] + random.normal(size=600)
    model = AdditiveRegression({"shop": "group"}).fit({"shop": shop}, y)
    pooled, alone = model.predict({"shop": np.arange(200)}), np.bincount(shop, y) / 3
    assert np.std(pooled - truth) < 0.75 * np.std(alone - truth)


def test_a_blank_has_an_effect_of_its_own():
    random = np.random.default_rng(0)
    x, (no_x, no_town) = random.normal(size=800), random.random((2, 800)) < 0.2
    town = [None if blank else "AB"[at % 2] for at, blank in enumerate(no_town)]
    y = np.where(no_x, 5, x) - 3 * no_town + random.normal(0, 0.2, 800)
    model = AdditiveRegression().fit({"x": np.where(no_x, np.nan, x), "town": town}, y)
    probes = {"x": [1, np.nan, 1, np.nan], "town": ["A", "A", None, None]}
    assert_allclose(model.predict(probes), [1, 5, -2, 2], atol=0.15)
    assert model.curve("town")["value"].to_list() == ["A", "B", None]


def test_a_date_gives_a_trend_and_three_cycles(seasonal):
    assert error(seasonal, hourly(1000, 1)) < 0.56
    day, week, year, trend = (
        seasonal.curve(f"when{cycle}")
        for cycle in (" (time of day)", " (day of week)", " (time of year)", "")
    )
    assert_allclose(day["mean"], 3 * np.sin(day["value"] / 24 * 2 * np.pi), atol=0.3)
    assert_allclose(year["mean"], 2 * np.cos(year["value"] / 365.25 * 2 * np.pi), atol=0.3)
    assert week["value"][5] == "Saturday"
    assert_allclose(week["mean"], 4 * (np.arange(7) == 5) - 4 / 7, atol=0.15)
    assert trend["value"].dt.year().median() == 2019
    assert trend["mean"][-1] - trend["mean"][0] == pytest.approx(3, abs=0.4)


def test_cycles_go_on_into_the_future():
    table = hourly(3000).sort("when")
    assert error(AdditiveRegression().fit(table[:2500], "y"), table[2500:]) < 0.65


def test_a_cycle_needs_dates_that_can_show_it():
    table = hourly(2000).sort("when")[:300].with_columns(pl.col("when").dt.date())
    found = kinds(AdditiveRegression(interactions=None).fit(table, "y"))
    assert set(found) == {"when", "when (day of week)"}


def test_the_summary_ranks_terms_by_their_true_sd(model):
    summary = model.summary()
    assert summary["term"][:4].to_list() == ["a", "b", "a × c", "town"]
    assert_allclose(summary["importance"][:4], [1.99, 1.19, 0.93, 0.71], rtol=0.1)
    freedom = dict(summary["term", "degrees of freedom"].rows())
    assert freedom["town"] == pytest.approx(4, abs=0.2)
    assert freedom["idle"] < 5 < 10 < freedom["a"]


def test_bands_cover_a_known_curve():
    covered = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.uniform(-2, 2, (400, 2))
        y = np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(0, 0.5, 400)
        model = AdditiveRegression().fit(X, y)
        value, _, lower, upper = model.curve(0).to_numpy().T
        truth = np.sin(2 * value) - np.sin(2 * X[:, 0]).mean()
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
        assert np.mean(upper - lower) < 0.4
    assert 0.85 < np.mean(covered) < 0.99
    narrow = model.curve(0, level=0.5)
    assert_allclose(narrow["upper"] - narrow["lower"], (upper - lower) * 0.6745 / 1.6449, rtol=1e-3)


def test_an_unknown_curve_gets_a_suggestion(model):
    with pytest.raises(DataError, match="Did you mean 'town'"):
        model.curve("twon")


@pytest.mark.parametrize("kind", [AdditiveRegression, BayesianLinearRegression])
@pytest.mark.parametrize("target", ["price", "debt", "stamp"])
def test_an_explanation_adds_up_to_the_prediction(kind, target):
    model = kind().fit(awkward_table(300).rename({"rooms": "baseline"}), target)
    rows = awkward_table(40, 1).rename({"rooms": "baseline"})
    strange = rows.with_columns(pl.col("area") * 50, city=pl.lit("Oz"), baths=None)
    for X in (rows, strange):
        parts = model.explain(X)
        assert parts.columns[0] == "baseline"
        assert parts["baseline"].n_unique() == 1
        assert {"area", "city", "baseline (column)"} <= set(parts.columns)
        assert_allclose(parts.to_numpy().sum(axis=1), model.predict(X), rtol=1e-7, atol=1e-6)


def test_each_contribution_is_its_terms_own(model):
    parts = model.explain(NEW)
    assert np.std(parts["b"].to_numpy() - NEW["b"].to_numpy() ** 2) < 0.1
    assert np.std((parts["a × c"] - 0.7 * NEW["a"] * NEW["c"]).to_numpy()) < 0.15
    line = BayesianLinearRegression().fit(mixed_table(200), "price")
    slope = np.polyfit(mixed_table(50, 1)["area"], line.explain(mixed_table(50, 1))["area"], 1)[0]
    assert slope == pytest.approx(line.coef_[line.terms_.index("area")])


AWKWARD_TARGETS = {
    "plain": pl.col("price"),
    "constant": pl.lit(7.5),
    "zero": pl.lit(0.0),
    "mostly zero": pl.col("debt") ** 2,
    "exact": 2 * pl.col("area") - 200,
    "two values": pl.col("garden").cast(pl.Float64),
    "offset": pl.col("price") + 1e12,
    "tiny": pl.col("price") * -1e-30,
    "huge": pl.col("price") * 1e30,
}


@pytest.mark.parametrize("rows", [1, 2, 5, 80])
@pytest.mark.parametrize("target", AWKWARD_TARGETS)
def test_awkward_tables_get_finite_answers(rows, target, reloaded):
    table, new = (
        awkward_table(count, seed).with_columns(price=AWKWARD_TARGETS[target])
        for count, seed in ((rows, rows), (20, 0))
    )
    model = reloaded(AdditiveRegression().fit(table, "price"))
    (mean, sd), bounds = model.predict(new, return_std=True), model.predict_interval(new)
    curve = model.curve("area").to_numpy()
    importance, parts = model.summary()["importance"].to_numpy(), model.explain(new).to_numpy()
    logs, draws = model.predict_log_density(new, "price"), model.sample(new, 3, 0)
    for answer in (mean, sd, bounds, logs, draws, parts, importance, curve):
        assert np.isfinite(answer).all()
    assert (sd > 0).all()
    assert (bounds[:, 0] <= bounds[:, 1]).all()
    if target in ("constant", "zero"):
        assert_allclose(mean, new["price"], atol=1e-3)
    elif rows == 80 and target != "mostly zero":
        assert model.score(new, "price") > 0.6


def test_with_no_useful_column_the_answer_is_the_targets_own_distribution(reloaded):
    y = np.random.default_rng(0).normal(3, 2, 1000)
    model = AdditiveRegression().fit({"same": np.ones(1000), "blank": np.full(1000, np.nan)}, y)
    blind = reloaded(AdditiveRegression({"x": "ignore"}).fit({"x": y}, y))
    assert blind.predict({"x": [9.0]}) == pytest.approx(y.mean(), abs=0.02)
    probe = {"same": [1.0], "blank": [np.nan]}
    assert model.predict(probe) == pytest.approx(y.mean(), abs=0.02)
    assert_allclose(model.predict_interval(probe)[0], np.quantile(y, [0.05, 0.95]), atol=0.25)


def test_the_units_of_a_column_or_of_the_target_do_not_matter(model):
    def rescaled(table):
        return table.with_columns(pl.col("a") * 1e9, pl.col("b") * 1e-9, pl.col("y") * 1000)

    other = AdditiveRegression().fit(rescaled(curved(1500)), "y")
    assert np.std(other.predict(rescaled(NEW)) / 1000 - model.predict(NEW)) < 0.02
