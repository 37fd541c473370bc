import io
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import suffice


def table(result):
    return pl.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    ("options", "chosen", "term"),
    [("", "additive", "smooth"), ("--prior auto", "regression", "city=Oslo")],
)
def test_a_quantity_gets_a_regression_and_intervals(run, options, chosen, term):
    fitted = run(f"fit all.csv --target price --ignore id {options} -o m.suffice")
    assert f"Chose {chosen}" in fitted.stderr
    assert term in fitted.stdout
    assert "Left out 'note'" in fitted.stdout
    rows = table(run("predict m.suffice all.csv --level 0.5 --keep id"))
    model = suffice.load("m.suffice")
    assert rows.columns == ["id", "prediction", "lower", "upper", "sd"]
    assert_allclose(rows["lower", "upper"], model.predict_interval("all.csv", 0.5))
    assert_allclose(rows["prediction", "sd"].to_numpy().T, model.predict("all.csv", True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("costs.csv", "action,low,mid,top\nbuy,5,1,0\nskip,0,1,3\n"),
        (
            "costs.json",
            '{"buy": {"low": 5, "mid": 1, "top": 0}, "skip": {"low": 0, "mid": 1, "top": 3}}',
        ),
        ("costs.toml", "buy = {low = 5, mid = 1, top = 0}\nskip = {low = 0, mid = 1, top = 3}"),
    ],
)
def test_labels_get_a_classifier_decisions_and_reasons(run, folder, name, text):
    (folder / name).write_text(text)
    assert "Chose naive-bayes" in run("fit all.csv --target grade -o m.suffice").stderr
    run(f"predict m.suffice all.csv --costs {name} --explain -o out.parquet")
    rows = pl.read_parquet("out.parquet")
    expected = suffice.load("m.suffice").predict_proba("all.csv") @ [[5, 0], [1, 1], [0, 3]]
    assert rows.columns[:4] == ["prediction", "p_low", "p_mid", "p_top"]
    assert_allclose(rows["cost_buy", "cost_skip"], expected)
    assert rows["decision"].to_list() == np.array(["buy", "skip"])[expected.argmin(axis=1)].tolist()
    assert rows["reasons"].str.contains(r"^\S+ \([+-]\d").all()


@pytest.mark.parametrize(
    "options", ["--target price --model regression", "--target grade --no-calibrate"]
)
def test_updating_merging_and_forgetting_give_the_model_of_the_rows(run, options):
    for name in ("all", "first", "second"):
        run(f"fit {name}.csv {options} --ignore id -o {name}.suffice")
    run("merge first.suffice second.suffice -o merged.suffice")
    run("update first.suffice second.csv -o updated.suffice")
    run("update all.suffice second.csv --forget -o forgot.suffice")

    def answers(name):
        return table(run(f"predict {name}.suffice all.csv"))[:, 1:]

    for one, other in (("merged", "all"), ("updated", "all"), ("forgot", "first")):
        assert_allclose(answers(one), answers(other), rtol=1e-7)
    run("update all.suffice --decay 0.5")
    assert json.loads(run("show all.suffice --json").stdout)["rows"] == 200


def test_priors_come_from_a_file(run, folder):
    (folder / "priors.csv").write_text("name,mean,sd\narea,-7,0.00001\n")
    shown = json.loads(
        run("fit all.csv --target price --prior priors.csv -o m.suffice --json").stdout
    )
    means = {row["term"]: row["mean"] for row in shown["coefficients"]}
    assert means["area"] == pytest.approx(-7, abs=1e-4)


def test_evaluate_reads_standard_input_twice_and_scores_saved_models(run, folder):
    piped = run("evaluate - --target grade --json", input=(folder / "all.csv").read_bytes())
    expected = suffice.evaluate(suffice.NaiveBayes(), "all.csv", "grade").scores["log loss"]
    assert json.loads(piped.stdout)["log_loss"] == pytest.approx(expected)
    run("fit first.csv --target price -o m.suffice")
    scores = json.loads(run("evaluate second.csv --with m.suffice --json").stdout)
    assert 0.8 < scores["coverage"] < 0.97


def test_a_network_is_learned_queried_and_used_to_predict(run, folder):
    run("fit - --model network -o n.suffice", input=(folder / "all.csv").read_bytes())
    assert {"area", "grade"} <= set(suffice.load("n.suffice").dag.nodes)
    answer = json.loads(run("query n.suffice grade --given area=160 --json").stdout)["grade"]
    assert answer["top"] > answer["low"]
    rows = table(run("predict n.suffice all.csv --target grade --keep id"))
    assert rows.columns == ["id", "prediction", "p_low", "p_mid", "p_top"]


def test_a_network_with_given_edges_updates(run, folder):
    (folder / "edges.txt").write_text("grade -> garden\ngrade -> area\n")
    for name in ("all", "first"):
        run(f"fit {name}.csv --model network --edges edges.txt -o {name}.suffice")
    run("update first.suffice second.csv")
    assert run("query first.suffice").stdout == run("query all.suffice").stdout


def test_a_label_that_is_a_formula_stays_text(run, folder):
    (folder / "odd.csv").write_text("x,y\n" + "1,=1+2\n9,+\n5,-1\n" * 5)
    run("fit odd.csv --target y -o m.suffice")
    lines = run("predict m.suffice odd.csv").stdout.splitlines()
    assert [line.split(",")[0] for line in lines[1:4]] == ["'=1+2", "+", "-1"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit all.csv --target prize -o m.suffice", "Did you mean 'price'"),
        ("fit all.csv -o m.suffice", "--target"),
        ("fit nowhere.csv --target price -o m.suffice", "no file nowhere.csv"),
        ("fit empty.csv --target price -o m.suffice", "empty"),
        ("fit header.csv --target price -o m.suffice", "no rows"),
        ("fit all.csv --target price -o all.csv", "must end in .suffice"),
        ("fit all.csv --target price --ignore aria -o m.suffice", "Did you mean 'area'"),
        ("fit all.csv --target grade --model regression -o m.suffice", "expects a number"),
        ("fit all.csv --target price --model naive-bayes -o m.suffice", "use regression"),
        ("fit all.csv --target grade --kind area=gauss -o m.suffice", "Did you mean 'gaussian'"),
        ("fit all.csv --target price -o missing/m.suffice", "no folder"),
        ("predict m.suffice narrow.csv -o first.csv", "needs the column"),
        ("predict m.suffice all.csv -o all.csv", "would replace an input"),
        ("predict all.csv m.suffice", "not a suffice model"),
        ("update m.suffice narrow.csv", "needs the column"),
        ("update m.suffice all.csv --forget", "cannot be forgotten"),
        ("update m.suffice first.csv --forget", "all the rows"),
        ("update m.suffice --decay 2", "at most 1"),
        ("show nowhere.suffice", "no model file"),
    ],
)
@pytest.mark.parametrize("model", ["additive", "regression"])
def test_a_mistake_gets_one_message_and_damages_nothing(run, folder, model, line, message):
    run(f"fit first.csv --target price --model {model} -o m.suffice")
    for name, text in (("empty", ""), ("header", "area,price\n"), ("narrow", "area,price\n1,2\n")):
        (folder / f"{name}.csv").write_text(text)

    def contents():
        return {path.name: path.read_bytes() for path in folder.glob("[a-z]*")}

    before = contents()
    result = run(line, fails=True)
    assert message in result.stderr
    assert result.stderr.count("Error:") == 1
    assert contents() == before


def test_the_demo_runs(run):
    assert "intervals held for" in run("demo").stdout


@pytest.mark.parametrize(
    ("name", "target", "rows"), [("titanic", "Survived", 891), ("concrete", "strength", 1030)]
)
def test_public_tables_go_from_file_to_predictions(run, reference, name, target, rows):
    path = str(reference / "tables" / f"{name}.csv")
    run(["fit", path, "--target", target, "-o", "m.suffice"])
    predicted = table(run(["predict", "m.suffice", path]))["prediction"]
    assert len(predicted) == rows
    assert np.corrcoef(predicted, suffice.read_table(path)[target])[0, 1] > 0.55


def test_blanks_are_read_as_in_training_and_kept_columns_as_written(run, folder):
    rows = "".join(
        f"{id},NA,{at},{at + 9}\nx,EU,{at},{at}\ny,EU,-999,10\n"
        for at, id in enumerate(["NA", "null"] * 10)
    )
    (folder / "odd.csv").write_text("id,region,size,y\n" + rows)
    run("fit odd.csv --target y --ignore id --not-blank NA --blank -999 -o m.suffice")
    lines = [
        line.split(",")
        for line in run("predict m.suffice odd.csv --keep id").stdout.splitlines()[1:5]
    ]
    assert [line[0] for line in lines] == ["NA", "x", "y", "null"]
    assert_allclose([float(line[1]) for line in lines], [9, 0, 10, 10], atol=0.5)


def test_a_category_is_not_lost_to_a_short_file(run):
    random = np.random.default_rng(0)
    shops = random.integers(0, 400, 6000)
    sales = pl.DataFrame(
        {
            "shop": [f"s{at}" for at in shops],
            "x": random.random(6000),
            "y": random.normal(shops % 9),
        }
    )
    sales[:400].write_csv("short.csv")
    sales[400:].write_csv("long.csv")
    for name in ("short", "long"):
        run(f"fit {name}.csv --target y -o {name}.suffice")
    run("fit short.csv long.csv --target y -o both.suffice")
    run("merge short.suffice long.suffice -o merged.suffice")
    for name in ("both", "merged"):
        assert suffice.load(f"{name}.suffice").score("long.csv", "y") > 0.8


def test_prediction_needs_no_row_numbers_and_notes_unseen_levels(run):
    assert "only numbers the rows" in run("fit all.csv --target grade -o m.suffice").stdout
    rows = pl.read_csv("first.csv").drop("id")
    respelled = pl.col("city").replace({"Oslo": "Olso", "Lima": "Ｌｉｍａ"})
    rows.with_columns(respelled).write_csv("new.csv")
    result = run("predict m.suffice new.csv")
    assert "never seen 'Olso'." in result.stderr
    assert len(table(result)) == 200


def test_a_network_remembers_what_stands_for_a_blank(run, folder):
    rows = "".join(f"{at / 2},{at + at % 3 / 4}\n" for at in range(40))
    (folder / "odd.csv").write_text(f"x,y\n{rows}7,-999\n")
    (folder / "edges.txt").write_text("x -> y")
    run("fit odd.csv --model network --edges edges.txt --blank -999 -o n.suffice")
    run("update n.suffice odd.csv")
    assert table(run("predict n.suffice odd.csv"))["y"][-1] == pytest.approx(14.25, abs=0.2)


@pytest.mark.parametrize("order", ["plain.suffice coded.suffice", "coded.suffice plain.suffice"])
def test_a_merge_remembers_either_models_blanks(run, folder, order):
    rows = "".join(f"{at / 2},{at + at % 3 / 4}\n" for at in range(40))
    (folder / "plain.csv").write_text(f"x,y\n{rows}")
    (folder / "coded.csv").write_text(f"x,y\n{rows}-999,20\n")
    run("fit plain.csv --target y -o plain.suffice")
    run("fit coded.csv --target y --blank -999 -o coded.suffice")
    run(f"merge {order} -o m.suffice")
    assert table(run("predict m.suffice coded.csv"))["prediction"][-1] == pytest.approx(20, abs=1)
