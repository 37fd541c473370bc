import io
import json

import polars as pl
import pytest
from click.testing import CliRunner

import suffice
from suffice import BayesianNetwork, Gaussian
from suffice.cli import networks
from suffice.cli.prediction_tables import Predictions
from suffice.cli.side_files import read_edges
from suffice.data.source import Source

NET = BayesianNetwork(
    [("age", "heat"), ("age", "a=b")],
    {
        "age": {"old": 0.5, "new": 0.5},
        "heat": {"old": Gaussian(70, 5), "new": Gaussian(60, 5)},
        "a=b": {"old": {"<=1": 0.9, ">1": 0.1}, "new": {"<=1": 0.2, ">1": 0.8}},
    },
)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suffice.save(NET, "n.net")


def run(line):
    command, *arguments = line.split()
    result = CliRunner().invoke(getattr(networks, command), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def test_query_prints_tables():
    assert run("query n.net age heat --given a=b=<=1") == (
        "variable  state  probability\n"
        "age       old         0.8182\n"
        "age       new         0.1818\n\n"
        "variable   mean     sd  lower  upper\n"
        "heat      68.18  6.315  56.74  77.73\n"
    )


def test_each_kind_of_answer(tmp_path):
    assert run("query n.net --given heat=68 --json")["age"]["old"] == pytest.approx(0.768525)
    assert run("query n.net age --do heat=68 --likelihood age=1,3 --json")["age"][
        "old"
    ] == pytest.approx(0.25)
    assert run("query n.net age a=b --joint --json")[1] == {
        "age": "old",
        "a=b": ">1",
        "probability": pytest.approx(0.05),
    }
    assert run("query n.net --most-probable --json") == {"age": "old", "a=b": "<=1"}
    assert run("query n.net --given age=old --log-probability") == "-0.6931471806\n"
    estimate = run("query n.net age --method weighting --seed 0 --json")["age"]["old"]
    assert estimate == pytest.approx({"estimate": 0.5, "standard error": 0.0016}, abs=0.005)
    (tmp_path / "costs.json").write_text(
        '{"keep": {"old": 9, "new": 0}, "swap": {"old": 1, "new": 1}}'
    )
    assert run("query n.net age --costs costs.json").startswith("Decision: swap")
    suffice.save(BayesianNetwork(NET.dag).fit(NET.sample(100, random_state=0)), "n.suffice")
    [row] = run("query n.suffice heat --credible --json")["heat"]
    assert row["lower"] < row["mean"] < row["upper"] < row["lower"] + 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query n.net --given age", "VARIABLE=VALUE"),
        ("query n.net --given age=old --given AGE=new", "two values"),
        ("query n.net aeg", "no variable 'aeg'"),
        ("query n.net age --credible", "not the rows behind them"),
        ("convert n.net n.net", "would replace an input"),
    ],
)
def test_mistakes(line, message):
    with pytest.raises(suffice.DataError, match=message):
        run(line)


def test_independent():
    assert (
        run("independent n.net heat a=b")
        == "No: heat and a=b are connected, by heat <- age -> a=b\n"
    )
    assert run("independent n.net heat a=b --given age --json") == {
        "independent": True,
        "path": None,
    }


def test_sample_and_convert():
    run("convert n.net n.suffice")
    cases = pl.read_csv(io.StringIO(run("sample n.suffice -n 500 --given age=old --seed 1")))
    assert cases["heat"].to_list() == pytest.approx(
        NET.sample(500, {"age": "old"}, 1)["heat"].to_list()
    )


def test_predictions(tmp_path):
    (tmp_path / "rows.csv").write_text("id,age,heat\n007,,68\n008,new,\n")

    def predicted(target, costs=None, **options):
        return pl.concat(
            Predictions(0.9, costs, False, target).tables(NET, Source(["rows.csv"], **options))
        )

    first = predicted("age", {"wait": {"old": 1, "new": 0}}, keep=("id",)).row(0)
    assert first == (
        "007",
        "old",
        pytest.approx(0.768525),
        pytest.approx(0.231475, abs=1e-6),
        "wait",
        pytest.approx(0.768525),
    )
    assert predicted("heat").row(1) == pytest.approx((60, 51.775732, 68.224268, 5))
    assert predicted(None).row(1)[1:] == ("new", 60, ">1")


@pytest.mark.parametrize(
    "text",
    [
        "age -> heat # a remark\n\nage->a=b\n",
        "To,From,why\nheat,age,x\na=b,age,y\n",
        "age;heat\r\nage;a=b\r\n",
    ],
)
def test_edges(text, tmp_path):
    (tmp_path / "edges.txt").write_text(text)
    assert read_edges("edges.txt") == read_edges("n.net") == NET.dag


@pytest.mark.parametrize(
    ("option", "message"),
    [("--given age=", "no value after"), ("--likelihood age=1", "each of 'old', 'new'")],
)
def test_a_value_left_out_is_refused(option, message):
    with pytest.raises(suffice.DataError, match=message):
        run(f"query n.net {option}")
