"""A column has one role, whatever the model and however its rows arrive."""

import datetime
import pickle
import warnings
from functools import reduce

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from core.format_1.models import FOLDER, KEYED
from numpy.testing import assert_allclose

import suffice
from suffice import (
    AdditiveRegression,
    BayesianLinearRegression,
    BayesianNetwork,
    Dag,
    DataError,
    NaiveBayes,
    Note,
    learn_structure,
)
from suffice.cli.main import main
from suffice.data.hashing import distinct_in, sketch_of, stable_hashes

each = pytest.mark.parametrize(
    ("kind", "target"),
    [(BayesianLinearRegression, "sales"), (AdditiveRegression, "sales"), (NaiveBayes, "busy")],
)


def shops(count, weeks, target, seed=0):
    """A row for each shop in each week. The shop matters ten times as much as the noise."""
    level, random = np.random.default_rng(0).normal(0, 50, count), np.random.default_rng(seed + 1)
    shop, x = np.tile(np.arange(count), weeks), random.normal(size=count * weeks)
    sales = level[shop] + 3 * x + random.normal(0, 5, len(shop))
    table = {"shop": [f"S{at}" for at in shop], "x": x, "sales": sales, "busy": sales > 0}
    return pl.DataFrame(table).select("shop", "x", target)


def loss(model, rows, target):
    scores = suffice.evaluate(model, rows, target, folds=None).scores
    return scores.get("RMSE") or scores["log loss"]


def answers(model, rows):
    return model.predict_proba(rows) if isinstance(model, NaiveBayes) else model.predict(rows)


def exact(kind):
    return kind(calibrate=False) if kind is NaiveBayes else kind()


def reloaded(model, folder):
    suffice.save(model, folder / "m.suffice")
    return suffice.load(folder / "m.suffice")


def notes_of(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
    return [str(one.message) for one in caught if one.category is Note]


@each
@pytest.mark.parametrize("count", [40, 300])
def test_shops_with_one_row_a_week_become_a_category(kind, target, count):
    table = shops(count, 6, target)
    weeks, expected = list(table.iter_slices(count)), answers(exact(kind).fit(table, target), table)
    updated = reduce(lambda model, week: model.partial_fit(week, target), weeks, exact(kind))
    for model in (updated, sum(exact(kind).fit(week, target) for week in weeks)):
        assert model.notes_ == []
        assert_allclose(answers(model, table), expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize(
    ("kind", "target"), [(BayesianLinearRegression, "sales"), (NaiveBayes, "busy")]
)
def test_rows_that_wait_for_a_verdict_are_forgotten_and_decayed_too(kind, target):
    table = shops(100, 5, target)
    model = exact(kind).fit(table[:100], target).forget(table[:30], target).decay(0.5)
    weights = np.where(np.arange(30, 500) < 100, 0.5, 1)
    expected = answers(exact(kind).fit(table[30:], target, weights), table)
    assert_allclose(answers(model.partial_fit(table[100:], target), table), expected, atol=1e-7)


def test_rows_that_wait_for_a_verdict_are_a_copy():
    table = shops(100, 4, "sales")
    week = {name: np.array(values) for name, values in table[:100].to_dict().items()}
    model = BayesianLinearRegression().fit(week, "sales")
    week["x"][:] = week["sales"][:] = 0
    expected = BayesianLinearRegression().fit(table, "sales").coef_
    assert_allclose(model.partial_fit(table[100:], "sales").coef_, expected, atol=1e-7)


@each
def test_a_column_that_was_left_out_of_a_saved_model_comes_back(kind, target, tmp_path):
    table, new = shops(50, 40, target), shops(50, 20, target, seed=1)
    model = reloaded(kind().fit(table[:30], target), tmp_path)
    assert "Left out 'shop'" in model.notes_[0]
    with pytest.warns(Note, match="Some rows were learned without 'shop'"):
        model = reloaded(model.partial_fit(table[30:], target), tmp_path)
    whole = kind().fit(table, target)
    assert loss(model, new, target) == pytest.approx(loss(whole, new, target), rel=0.05)
    if kind is BayesianLinearRegression:
        assert_allclose(*(one.predict(new, True)[1] for one in (model, whole)), rtol=0.05)
    with pytest.raises(DataError, match="'shop' was left out of some"):
        model.forget(table[:5], target)


@each
def test_a_merge_of_files_that_all_left_a_column_out_says_so(kind, target, tmp_path):
    weeks = list(shops(100, 4, target).iter_slices(100))
    model = sum(reloaded(kind().fit(week, target), tmp_path) for week in weeks[:3])
    assert "Left out 'shop': it repeats like a category" in model.notes_[0]
    assert len(answers(model, weeks[0].drop("shop"))) == 100
    assert "Some rows were learned without" in model.partial_fit(weeks[3], target).notes_[0]


def test_a_column_that_format_1_left_out_comes_back_if_it_repeats():
    model = suffice.load(FOLDER / "regression_auto.suffice")
    for at in range(5):
        model.partial_fit(KEYED.with_columns(pl.col("price") + at), "price")
    assert "ticket=T-7" in model.terms_


def test_a_weekly_update_through_a_file_loses_only_the_first_week(tmp_path):
    table, new = shops(300, 8, "sales"), shops(300, 2, "sales", seed=1)
    model = BayesianLinearRegression()
    for week in table.iter_slices(300):
        model = reloaded(model.partial_fit(week, "sales"), tmp_path)
    rest = BayesianLinearRegression().fit(table[300:], "sales")
    assert loss(model, new, "sales") == pytest.approx(loss(rest, new, "sales"), rel=0.01)


@pytest.mark.parametrize("as_file", [False, True])
def test_many_postcodes_in_one_fit_are_a_category(as_file, tmp_path):
    random = np.random.default_rng(0)
    code = np.append(np.arange(70_000) % 60_000, random.integers(0, 60_000, 330_000))
    table = pl.DataFrame({"postcode": code, "y": random.random(len(code)) < 0.1 + 0.8 * (code % 2)})
    table = table.with_columns(pl.format("P{}", "postcode").alias("postcode"))
    table.write_csv(tmp_path / "rows.csv")
    model = NaiveBayes().fit(tmp_path / "rows.csv" if as_file else table, "y")
    declared = NaiveBayes({"postcode": "categorical"}).fit(table, "y")
    assert model.columns_ == {"postcode": "categorical"}
    assert_allclose(answers(model, table[:99]), answers(declared, table[:99]), atol=0.01)


@each
@pytest.mark.parametrize("way", ["stacked", "updated", "merged", "saved", "epochs"])
def test_the_same_rows_twice_keep_their_identifier(kind, target, way, tmp_path):
    table = shops(40, 1, target).with_columns(shop=pl.format("{}@example.org", "shop"))
    once = kind().fit(table, target)
    model = {
        "stacked": lambda: kind().fit(pl.concat([table, table]), target),
        "updated": lambda: once.partial_fit(table, target),
        "epochs": lambda: sum([once] * 12),
        "merged": lambda: once + once,
        "saved": lambda: reloaded(once, tmp_path).partial_fit(table, target),
    }[way]()
    assert "Left out 'shop'" in model.notes_[0]
    assert b"example" not in pickle.dumps(model) + pickle.dumps(reloaded(model, tmp_path))
    assert "example" not in str(np.load(tmp_path / "m.suffice")["header.json"])


@each
def test_a_column_that_is_left_out_need_not_be_given_again(kind, target):
    table = shops(200, 1, target)
    model = exact(kind).fit(table[:100], target).partial_fit(table[100:].drop("shop"), target)
    assert_allclose(answers(model, table), answers(exact(kind).fit(table[:, 1:], target), table))


def keyed(rows=300):
    random, row = np.random.default_rng(0), np.arange(rows)
    x = random.normal(size=rows)
    table = {"row": row, "customer_id": random.permutation(rows) * 7, "user_id": 900 + row // 3}
    table |= {"day": row, "store_id": row % 25, "x": x, "y": x + row / 100, "z": x + row / 100 > 1}
    return pl.DataFrame(table)


def test_numeric_identifiers_get_one_verdict_and_one_note():
    table = keyed()
    regression, classifier = BayesianLinearRegression(), NaiveBayes()
    [note] = notes_of(lambda: regression.fit(table.drop("z"), "y"))
    assert note.startswith("Left out 'row', 'customer_id', 'user_id': such a column only numbers")
    assert notes_of(lambda: classifier.fit(table.drop("y"), "z")) == [note]
    assert notes_of(lambda: learn_structure(table)) == [note]
    assert regression.terms_ == ["day", "store_id", "x"]
    assert [n for n, kind in classifier.columns_.items() if kind != "ignore"] == regression.terms_
    assert regression.predict(table.select(regression.terms_)) == pytest.approx(
        table["y"], abs=1e-6
    )


def test_one_setting_overrules_the_verdict_in_every_model():
    table, kinds = keyed(), {"row": "number", "day": "ignore", "store_id": "categorical"}
    terms = BayesianLinearRegression(columns=kinds).fit(table.drop("z"), "y").terms_
    assert terms[:3] == ["row", "x", "store_id=0"]
    assert len(terms) == 27
    found = NaiveBayes(kinds).fit(table.drop("y"), "z").columns_
    assert [found[name] for name in kinds] == ["gaussian", "ignore", "categorical"]
    net = BayesianNetwork(learn_structure(table, columns=kinds), columns=kinds).fit(table)
    assert set(net.variables) == {"row", "store_id", "x", "y", "z"}
    assert set(net.states) == {"store_id", "z"}


@pytest.mark.parametrize("options", ["--target y", "--target z", "--model network"])
def test_kind_overrules_the_verdict_on_the_command_line(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keyed().write_csv("rows.csv")
    kinds = "--kind row=number --kind customer_id=ignore --kind user_id=ignore --kind day=ignore"
    result = CliRunner().invoke(main, f"fit rows.csv {options} {kinds} -o m.suffice".split())
    assert result.exit_code == 0, result.output
    assert "Left out" not in result.output
    used = suffice.load("m.suffice").model_.summary.schema.used
    assert set(used) - {"y", "z"} == {"row", "store_id", "x"}


def test_numbers_taken_as_categories_are_read_alike_from_a_file(tmp_path):
    table = pl.DataFrame({"dose": [0.5, 1.5, 10.0] * 9, "y": [1.0, 5.0, 2.0] * 9})
    (tmp_path / "new.csv").write_text("dose\n0.50\n1.5\n10\n")
    model = BayesianLinearRegression(columns={"dose": "categorical"}).fit(table, "y")
    assert reloaded(model, tmp_path).predict(tmp_path / "new.csv") == pytest.approx([1, 5, 2])


def raw_table(rows):
    chance, row = np.random.default_rng(0), np.arange(rows)
    return pl.DataFrame(
        {
            "number": chance.permutation(rows) + 1,
            "customer_id": row * 7,
            "code": [f"K{n:04}" for n in row],
            "remark": [f"the parcel {n} came late and was wet" for n in row],
            "nothing": [None] * rows,
            "colour": chance.choice(["red", "blue"], rows),
            "flag": row % 3 == 0,
            "grade": row % 10,
            "year": np.where(row % 4, 2020.0 + row % 5, np.nan),
            "count": row % 11,
            "half": row % 2 / 2,
            "day": [datetime.date(2020, 1, 1 + n % 28) for n in row],
        }
    )


def test_the_search_and_the_fit_judge_each_column():
    net = BayesianNetwork(learn_structure(raw_table(100))).fit(raw_table(100))
    assert net.variables == tuple(raw_table(1).columns[5:])
    assert list(net.states) == ["colour", "flag", "grade", "year"]
    assert "number" in learn_structure(raw_table(100), [("colour", "number")]).nodes


@pytest.mark.parametrize("rows", [8, 19, 60])
@pytest.mark.parametrize("saved", [False, True])
def test_a_network_fitted_a_row_at_a_time_has_the_kinds_of_one_fit(rows, saved, tmp_path):
    table = raw_table(rows).with_columns(y=np.random.default_rng(1).normal(size=rows))
    edges = [(name, "y") for name in ("grade", "count", "half")] + [("number", "flag")]
    dag, net = Dag(edges, ["year", "day"]), None
    for row in table.iter_slices(1):
        net = (net or BayesianNetwork(dag)).partial_fit(row)
        net = reloaded(net, tmp_path) if saved else net
    whole = BayesianNetwork(dag).fit(table)
    assert net.states == whole.states
    assert_allclose(net.score_samples(table), whole.score_samples(table), rtol=1e-6)


def test_many_undecided_parents_do_not_fill_the_memory():
    random, names = np.random.default_rng(0), list("abcdefghijklmn")
    table = pl.DataFrame(random.integers(10, 1000, (9, len(names))), names)
    net = BayesianNetwork([(name, "n") for name in names[:-1]]).fit(table)
    assert net.states == {}


def test_a_network_refuses_to_forget_its_way_to_another_kind():
    table = pl.DataFrame({"x": np.append(np.arange(40) % 4, 0.5)})
    with pytest.raises(DataError, match="'x' would be discrete"):
        BayesianNetwork(Dag(nodes=["x"])).fit(table).forget(table[-1:])


@pytest.mark.parametrize("count", [0, 20, 300, 5_000, 200_000])
def test_a_sketch_counts_distinct_values_however_they_are_split(count):
    hashes = stable_hashes([f"C-{at}" for at in range(count)])
    merged = np.maximum(sketch_of(hashes[: count // 2]), sketch_of(hashes[count // 3 :]))
    assert np.array_equal(merged, sketch_of(hashes))
    assert distinct_in(merged) == pytest.approx(count, rel=0.2)
