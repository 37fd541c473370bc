import io
import json
import re

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import curved

import suffice
from suffice import AdditiveRegression, BayesianLinearRegression


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", AdditiveRegression()),
        ("--no-interactions", AdditiveRegression(interactions=None)),
        (
            "--interaction a c --interaction b town",
            AdditiveRegression(interactions=[("a", "c"), ("b", "town")]),
        ),
        ("--kind a=linear --kind town=group", AdditiveRegression({"a": "linear", "town": "group"})),
        ("--model regression", BayesianLinearRegression()),
        ("--prior flat", BayesianLinearRegression("flat")),
        ("--noise-variance 2", BayesianLinearRegression(noise_variance=2)),
        ("--no-intercept", BayesianLinearRegression(fit_intercept=False)),
    ],
)
def test_options_choose_the_model_and_its_settings(run, options, expected):
    run(f"fit rows.csv --target y {options} -o m.suffice")
    model = suffice.load("m.suffice")
    assert (type(model), model.get_params()) == (type(expected), expected.get_params())
    assert_allclose(model.predict("rows.csv"), expected.fit("rows.csv", "y").predict("rows.csv"))


@pytest.mark.parametrize("model", ["additive", "regression"])
def test_explain_gives_each_rows_largest_contributions(run, model):
    run(f"fit rows.csv --target y --model {model} -o m.suffice")
    rows = pl.read_csv(io.StringIO(run("predict m.suffice rows.csv --explain").stdout))
    parts = suffice.load("m.suffice").explain("rows.csv")
    assert rows.columns == ["prediction", "lower", "upper", "sd", "baseline", "reasons"]
    assert_allclose(rows["baseline"], parts["baseline"])
    for text, own in zip(rows["reasons"], parts.drop("baseline").to_dicts(), strict=True):
        told = {
            name: float(size) for name, size in re.findall(r"([^;]+?) \(([+-].+?)\)(?:; |$)", text)
        }
        largest = sorted(own, key=lambda name: -abs(own[name]))[:3]
        assert list(told) == largest
        assert_allclose(list(told.values()), [own[name] for name in largest], rtol=0.006)


@pytest.mark.parametrize(
    ("flags", "options", "method"),
    [
        ("--group town", {"groups": "town"}, "3 folds of whole groups"),
        ("--time idle", {"time": "idle"}, "3 periods, each predicted from the past"),
    ],
)
@pytest.mark.parametrize("ignored", [False, True])
def test_evaluate_takes_groups_and_times(run, tmp_path, flags, options, method, ignored):
    [column] = options.values()
    line = f"evaluate - --target y --folds 3 {flags} --json" + f" --ignore {column}" * ignored
    scores = json.loads(run(line, input=(tmp_path / "rows.csv").read_bytes()).stdout)
    model = AdditiveRegression({column: "ignore"} if ignored else None)
    expected = suffice.evaluate(model, "rows.csv", "y", folds=3, **options)
    assert expected.method == method
    assert scores["rmse"] == pytest.approx(expected.scores["RMSE"])
    assert [row["coverage"] for row in scores["thirds"]] == expected.tables["thirds"]["coverage"]


def test_files_are_updated_merged_and_shown(run):
    curved(400, 1).write_csv("more.csv")
    for name in ("rows", "more"):
        run(f"fit {name}.csv --target y -o {name}.suffice")
    run("merge rows.suffice more.suffice -o merged.suffice")
    run("update rows.suffice more.csv -o updated.suffice")
    new = curved(1000, 2)
    for name in ("merged", "updated"):
        assert json.loads(run(f"show {name}.suffice --json").stdout)["rows"] == 800
        assert suffice.load(f"{name}.suffice").score(new, "y") > suffice.load("rows.suffice").score(
            new, "y"
        )
    assert "a × c" in run("show merged.suffice").stdout
    assert "highest third" in run("evaluate more.csv --with rows.suffice").stdout


def test_a_very_wide_table_gets_the_linear_model(run):
    pl.DataFrame(np.random.default_rng(0).normal(size=(20, 503))).write_csv("wide.csv")
    assert "Chose regression" in run("fit wide.csv --target column_0 -o m.suffice").stderr
    assert (
        "--model regression"
        in run("fit wide.csv --target column_0 --model additive -o m.suffice", True).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--interaction a c --no-interactions", "not both"),
        ("--interaction a twon", "Did you mean 'town'"),
        ("--interaction a a", "different columns"),
        ("--interaction a c --model regression", "--interaction needs --model additive"),
        ("--no-interactions --prior flat", "--no-interactions needs --model additive"),
        ("--model additive --prior flat", "--prior needs --model regression"),
        ("--group twon", "Did you mean 'town'"),
        ("--group town --folds 6", "only 5 groups"),
        ("--group town --time idle", "neither groups"),
        ("--time town", "numbers or dates"),
        ("--with m.suffice --group town", "--with has none"),
    ],
)
def test_a_mistake_gets_one_message(run, options, message):
    result = run(f"evaluate rows.csv --target y {options}", fails=True)
    assert message in result.stderr
    assert result.stderr.count("Error:") == 1
