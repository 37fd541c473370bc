"""Grouped folds, folds by time, splitters, and coverage by size of prediction."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import curved
from sklearn.base import clone
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

import suffice
from suffice import AdditiveRegression, BayesianLinearRegression, DataError, NaiveBayes
from suffice.data.source import Source
from suffice.evaluation.folds import Folds
from suffice.fitting.map_merge import map_batches

RANDOM = np.random.default_rng(0)
TABLE = curved(300).with_columns(shop=RANDOM.geometric(0.1, 300), day=RANDOM.integers(0, 40, 300))


def splits(data, folds, **options):
    """For each fold, the values of `a` in the rows learned and in the rows scored."""
    source = Source(data, "y")
    parts = Folds.of(source, folds, **options)

    def rows(pick):
        by_batch = map_batches(source, lambda b: [p.table.numbers(("a",))[:, 0] for p in pick(b)])
        return [
            TABLE.filter(pl.col("a").is_in(np.hstack(own).tolist()))
            for own in zip(*by_batch, strict=True)
        ]

    return list(zip(rows(parts.learned), rows(parts.scored), strict=True))


@pytest.fixture(params=["frame", "files", "dask"])
def data(request, tmp_path):
    if request.param == "dask":
        import dask.dataframe as dd

        return dd.from_pandas(TABLE.to_pandas(), npartitions=3)
    for at, part in enumerate(TABLE.iter_slices(110)):
        part.write_csv(tmp_path / f"{at}.csv")
    return TABLE if request.param == "frame" else str(tmp_path / "*.csv")


@pytest.mark.parametrize(
    "groups", ["shop", TABLE["shop"].to_numpy(), TABLE["shop"].cast(str).to_list()]
)
def test_groups_stay_whole_and_folds_even(data, groups):
    found = splits(data, 4, groups=groups)
    assert sorted(pl.concat(scored for _, scored in found)["a"]) == sorted(TABLE["a"])
    for learned, scored in found:
        assert not set(learned["shop"]) & set(scored["shop"])
        assert len(learned) + len(scored) == 300
        assert 60 < len(scored) < 90


DATES = np.datetime64("2020-01-01") + TABLE["day"].to_numpy()


@pytest.mark.parametrize("time", ["day", DATES, DATES.astype(str)])
def test_folds_by_time_learn_all_of_the_past_and_none_of_the_future(data, time):
    found = splits(data, 4, time=time)
    for learned, scored in found:
        assert learned.equals(TABLE.filter(pl.col("day") < scored["day"].min()))
        assert 45 < len(scored) < 75
    assert len(found[0][0]) + sum(len(scored) for _, scored in found) == 300


def test_a_time_that_holds_most_rows_leaves_no_fold_empty():
    for learned, scored in splits(TABLE, 3, time=np.maximum(np.arange(300), 295)):
        assert len(learned) >= 296
        assert len(scored)


@pytest.mark.parametrize("model", [AdditiveRegression(), BayesianLinearRegression()], ids=type)
@pytest.mark.parametrize(
    "splitter",
    [
        KFold(3, shuffle=True, random_state=0),
        TimeSeriesSplit(3),
        TimeSeriesSplit(2, gap=20, max_train_size=80),
        ShuffleSplit(2, test_size=0.4, random_state=0),
        GroupKFold(3),
    ],
    ids=["shuffled", "time", "window", "overlapping", "groups"],
)
def test_a_splitter_scores_as_refitting_does(model, splitter):
    table, errors = TABLE.drop("shop", "day"), []
    groups = TABLE["shop"].to_numpy() if isinstance(splitter, GroupKFold) else None
    for learned, scored in splitter.split(table, groups=groups):
        refitted = clone(model).fit(table[learned], "y")
        errors.extend(refitted.predict(table[scored]) - table["y"].to_numpy()[scored])
    result = suffice.evaluate(model, table, "y", folds=splitter, groups=groups)
    assert result.scores["RMSE"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-5)
    assert result.facts["rows"] == len(errors)


def test_a_classifier_takes_stratified_and_time_folds():
    table = TABLE.with_columns(pl.col("y") > 2)
    for options in ({"folds": StratifiedKFold(3)}, {"time": "day"}, {"groups": "shop"}):
        assert suffice.evaluate(NaiveBayes(), table, "y", **options).scores["accuracy"] > 0.7


def test_grouped_folds_show_what_a_new_group_costs():
    shop = np.arange(600) % 30
    y = np.random.default_rng(0).normal(0, 5, 30)[shop] + np.random.default_rng(1).normal(size=600)
    X, model = {"shop": [f"s{at}" for at in shop]}, AdditiveRegression()
    assert suffice.evaluate(model, X, y).scores["RMSE"] < 1.15
    apart = suffice.evaluate(model, X, y, groups="shop").scores
    assert apart["RMSE"] > 3.5
    assert apart["coverage"] > 0.8


@pytest.mark.parametrize("options", [{}, {"time": "idle"}], ids=["plain", "time"])
def test_past_the_sample_each_fold_learns_only_its_own_rows(options):
    random = np.random.default_rng(0)
    X = {"idle": random.random(24_000), "shop": random.integers(0, 600, 24_000)}
    y = random.normal(size=24_000) + 5 * (X["idle"] > 0.67) * (X["shop"] % 2)
    result = suffice.evaluate(AdditiveRegression({"shop": "ignore"}), X, y, folds=2, **options)
    # The change in the last third is news to a model of the past.
    assert result.scores["RMSE"] == pytest.approx(2.7 if options else 1.75, abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "between 2 and 100"),
        ({"folds": "five"}, "a number or a scikit-learn splitter"),
        ({"folds": 2.5}, "a number or a scikit-learn splitter"),
        ({"folds": None, "groups": "shop"}, "need a number of folds"),
        ({"groups": "shop", "time": "day"}, "neither groups nor a splitter"),
        ({"folds": KFold(3), "time": "day"}, "neither groups nor a splitter"),
        ({"folds": GroupKFold(3)}, "groups"),
        ({"folds": StratifiedKFold(3)}, "n_splits"),
        ({"groups": "shpo"}, "Did you mean 'shop'"),
        ({"groups": "town", "folds": 6}, "only 5 groups for 6 folds"),
        ({"groups": [1, 2, 3]}, "3 values for the folds, but 300 rows"),
        ({"time": "town"}, "numbers or dates"),
        ({"time": np.arange(300) % 3}, "only 3 different times"),
        ({"time": np.append(np.arange(299), np.nan)}, "a time in every row"),
    ],
)
def test_bad_folds_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        suffice.evaluate(BayesianLinearRegression(), TABLE, "y", **options)


@pytest.mark.parametrize("kind", [AdditiveRegression, BayesianLinearRegression])
@pytest.mark.parametrize("heaviest", [1, 3])
def test_the_thirds_equal_a_direct_computation(kind, heaviest):
    table = curved(3600).with_columns((pl.col("y") / 3).exp())
    model, rows = kind().fit(table[:600], "y"), table[600:]
    weights = 1 + np.arange(3000) % heaviest
    mean, y, (lower, upper) = (
        model.predict(rows),
        rows["y"].to_numpy(),
        model.predict_interval(rows, 0.8).T,
    )
    thirds = suffice.evaluate(model, rows, "y", None, 0.8, sample_weight=weights).tables["thirds"]
    assert thirds["predictions"] == ["lowest third", "middle third", "highest third"]
    direct = {
        "mean prediction": mean,
        "coverage": (lower <= y) & (y <= upper),
        "interval width": upper - lower,
    }
    order = mean.argsort().repeat(weights[mean.argsort()])
    for heading, values in direct.items():
        assert_allclose(
            thirds[heading], values[order].reshape(3, -1).mean(axis=1), rtol=0.01, atol=0.003
        )


def test_equal_predictions_are_not_parted_into_thirds():
    X, y = np.ones((60, 1)), np.arange(60.0)
    model = BayesianLinearRegression().fit(X, y)
    thirds = suffice.evaluate(model, X, y, folds=None).tables["thirds"]
    assert thirds["mean prediction"] == pytest.approx([29.5])
