from functools import reduce

import numpy as np
import polars as pl
import pytest
from networks.oracle import assert_same_numbers, blanked, enumerated, random_network, summed_to

import suffice
from suffice import BayesianLinearRegression, BayesianNetwork, Dag, DataError, Gaussian, Note
from suffice.models.networks.learning import em

SMALL = {"A": ["x", "x", "x", "y"], "B": ["u", "u", "v", "v"]}


@pytest.fixture(params=range(3))
def mixed(request):
    net = random_network(request.param, 4, 3, least_states=2)
    return net.dag, net.sample(600, random_state=0).sort("d0")


@pytest.mark.parametrize(
    ("settings", "chance"),
    [
        ({}, 2.25 / 3.5),
        ({"equivalent_sample_size": 8}, 4 / 7),
        ({"prior": "k2"}, 3 / 5),
        ({"prior": 0.5}, 2.5 / 4),
        ({"prior": None}, 2 / 3),
    ],
)
def test_priors(settings, chance):
    net = BayesianNetwork([("A", "B")], **settings).fit(SMALL)
    assert net.query("B", {"A": "x"})["u"] == pytest.approx(chance)


def test_the_verbs_agree_with_one_fit(mixed, tmp_path):
    dag, cases = mixed
    whole, parts = BayesianNetwork(dag).fit(cases), [cases[:1], cases[1:250], cases[250:]]
    fitted = [BayesianNetwork(dag).fit(part) for part in parts]
    assert_same_numbers(whole, reduce(BayesianNetwork.partial_fit, parts, BayesianNetwork(dag)))
    assert_same_numbers(whole, fitted[0] + fitted[1] + fitted[2])
    reordered = BayesianNetwork(Dag(dag.edges[::-1], dag.nodes)).fit(cases[:250])
    assert_same_numbers(whole, fitted[2] + reordered)

    suffice.save(whole, tmp_path / "net.suffice")
    assert_same_numbers(
        suffice.load(tmp_path / "net.suffice").forget(cases[:250]), fitted[2], atol=1e-6
    )
    assert_same_numbers(whole.decay(0.25), BayesianNetwork(dag).fit(cases, np.full(600, 0.25)))


def test_a_weight_is_a_number_of_rows(mixed):
    dag, cases = mixed
    weights = np.arange(600) % 3
    repeated = cases[np.repeat(np.arange(600), weights)]
    assert_same_numbers(
        BayesianNetwork(dag).fit(cases, weights), BayesianNetwork(dag).fit(repeated)
    )


def test_a_call_that_raises_changes_nothing():
    net = BayesianNetwork([("A", "B")]).fit(SMALL)
    before = net.model_
    for change, message in [
        (lambda: net.forget({"A": ["y"], "B": ["u"]}), "cannot be forgotten"),
        (lambda: net.partial_fit({"A": ["y"]}), "needs the column 'B'"),
        (lambda: net.partial_fit({"A": [None, "x"], "B": ["u", "u"]}), "only EM"),
        (lambda: net.fit({"A": [0.5, 1.5], "B": ["u", "v"]}), "cannot be continuous"),
        (lambda: net.fit(SMALL, [0, 0, 0, 0]), "no rows"),
        (lambda: net.decay(2), "at most 1"),
        (lambda: net + BayesianNetwork([("B", "A")]).fit(SMALL), "same nodes and edges"),
    ]:
        with pytest.raises(DataError, match=message):
            change()
        assert net.model_ is before
    with pytest.raises(DataError, match="no tables yet"):
        net.forget(SMALL).query("A")


def test_forgetting_an_outlier_refuses_rather_than_lose_digits():
    net = BayesianNetwork(Dag(nodes=["x"])).fit({"x": [0.5, 1.5, 2.25, 1e9]})
    with pytest.raises(DataError, match="too few correct digits"):
        net.forget({"x": [1e9]})


def test_which_numbers_are_states():
    rows = np.arange(70_000)
    table = {
        "flag": rows % 2,
        "late": (rows > 69_000) * rows,
        "code": rows % 40,
        "word": ["a", "b"] * 35_000,
    }
    dag = Dag([("flag", "late"), ("code", "word")])
    assert list(BayesianNetwork(dag).fit(table).states) == ["flag", "code", "word"]
    assert "flag" not in BayesianNetwork(dag, columns={"flag": "gaussian"}).fit(table).states


@pytest.mark.parametrize(("prior", "theirs"), [("bdeu", "auto"), (None, "flat")])
def test_a_continuous_node_is_the_regression(prior, theirs):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 25))
    table = pl.DataFrame({"a": a * 1e-6, "b": b + 1e6, "y": 2 * a - b + noise})
    node = BayesianNetwork([("a", "y"), ("b", "y")], prior=prior).fit(table).nodes["y"]
    regression = BayesianLinearRegression(prior=theirs).fit(table, "y")
    assert node.slopes == pytest.approx(regression.coef_)
    assert node.intercepts == pytest.approx(regression.intercept_)


def test_settings_with_few_rows_or_none_stay_usable():
    table = {"g": list("aaaaaabcccc"), "y": [1.0, 2.5, 3.0, 2.0, 1.5, 2.0, 9.0, 4.0, 4.0, 4.0, 4.0]}
    net = BayesianNetwork([("g", "y")], states={"g": list("abcd")}).fit(table)
    assert net.nodes["y"].intercepts == pytest.approx([2, 9, 4, np.mean(table["y"])])
    assert (net.nodes["y"].sds > 0.1).all()


def test_blanks_that_hide_nothing_need_no_em():
    net = BayesianNetwork([("A", "B")], prior=None).fit(
        {"A": ["x", "y", None], "B": ["u", None, None]}
    )
    assert not net.em_objective
    assert net.partial_fit(SMALL).query("A")["y"] == pytest.approx(2 / 6)


def test_an_em_step_is_that_of_enumeration():
    truth = random_network(5, 5, zeros=0, least_states=2)
    cases = blanked(truth.sample(150, random_state=0), 0.3)
    net = BayesianNetwork(truth.dag, prior="k2", tolerance=1e-13).fit(cases)
    joints = [enumerated(net, {n: s for n, s in row.items() if s}) for row in cases.to_dicts()]
    expected = sum(joint / joint.sum() for joint in joints)
    prior = sum(np.log(node.table).sum() for node in net.nodes.values())
    assert net.em_objective[-1] == pytest.approx(
        sum(np.log(joint.sum()) for joint in joints) + prior
    )
    for node in net.nodes.values():
        counts = summed_to(net, expected, node.variables) + 1
        assert node.table == pytest.approx(counts / counts.sum(-1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("prior", ["bdeu", None])
def test_em_with_a_blank_in_every_row(prior):
    truth = random_network(2, 6, least_states=2)
    cases = truth.sample(12_000, random_state=0)
    cases = cases.with_columns(
        pl.when(pl.int_range(pl.len()) % 6 != at).then(pl.nth(at)) for at in range(6)
    )
    net = BayesianNetwork(truth.dag, states=truth.states, prior=prior).fit(cases)
    assert len(net.em_objective) > 3
    assert (np.diff(net.em_objective) > -1e-8).all()
    assert abs(enumerated(net) - enumerated(truth)).sum() < 0.06
    for verb in (net.partial_fit, net.forget, lambda _: net + net, lambda _: net.decay(0.5)):
        with pytest.raises(DataError, match="fitted by EM"):
            verb(cases)


def test_em_undoes_blanks_that_depend_on_other_columns(monkeypatch, tmp_path):
    tables = {"g": {"a": 0.3, "b": 0.7}, "x": {"a": Gaussian(0, 1), "b": Gaussian(3, 2)}}
    truth = BayesianNetwork([("g", "x"), ("x", "y")], tables | {"y": Gaussian(1, 1, {"x": 2})})
    cases = truth.sample(8000, random_state=0)
    hide = (pl.col("y") > 4) & (pl.int_range(pl.len()) % 4 > 0)
    cases = cases.with_columns(pl.when(~hide).then("x"), blanked(cases, 0.3)["g"])
    net = BayesianNetwork(truth.dag).fit(cases)
    assert_same_numbers(net, truth, atol=0.08)

    suffice.save(net, tmp_path / "net.suffice")
    assert_same_numbers(net, suffice.load(tmp_path / "net.suffice"))
    monkeypatch.setattr(em, "_MOST_CELLS_HELD", 0)
    cases.write_parquet(tmp_path / "cases.parquet")
    assert_same_numbers(net, BayesianNetwork(truth.dag).fit(tmp_path / "cases.parquet"))


def test_em_stays_finite_for_a_setting_whose_values_are_all_blank():
    x, noise = np.random.default_rng(0).normal(size=(2, 100))
    table = {"g": ["a"] * 93 + ["b"] * 7, "x": np.where(np.arange(100) < 93, x, np.nan), "y": noise}
    net = BayesianNetwork([("g", "x"), ("x", "y")]).fit(table)
    assert net.nodes["x"].sds == pytest.approx([x[:93].std(ddof=1)] * 2, rel=0.05)
    assert len(net.em_objective) < 30


def test_a_respelled_state_is_noted():
    with pytest.warns(Note, match="'X' and 'x' count as two states"):
        BayesianNetwork([("A", "B")]).fit(SMALL).partial_fit({"A": ["X"], "B": ["u"]})


def test_em_finds_a_hidden_class():
    signs = {"a": {"u": 0.9, "v": 0.1}, "b": {"u": 0.2, "v": 0.8}}
    tables = {"h": {"a": 0.3, "b": 0.7}, "x": {"a": Gaussian(0, 1), "b": Gaussian(3, 1)}}
    truth = BayesianNetwork([("h", name) for name in "xst"], tables | {"s": signs, "t": signs})
    cases = truth.sample(4000, random_state=0).drop("h")
    net = BayesianNetwork(truth.dag, hidden={"h": 2}).fit(cases)
    assert sorted(net.query("h").values()) == pytest.approx([0.3, 0.7], abs=0.03)
    assert net.score_samples(cases).sum() > truth.score_samples(cases).sum()
    with pytest.raises(DataError, match="Credible intervals need rows"):
        net.credible_interval("s")
    with pytest.raises(DataError, match="hidden="):
        BayesianNetwork(truth.dag).fit(cases)
    with pytest.warns(Note, match="learned as a hidden variable"):
        assert truth.fit(cases).query("h")["a"] == pytest.approx(0.3, abs=0.03)


def test_credible_intervals_are_those_of_the_beta_and_of_student():
    from scipy.stats import beta, t

    values = np.random.default_rng(0).normal(size=12)
    table = {"A": ["x"] * 3 + ["y"] * 9, "z": values}
    net = BayesianNetwork(Dag(nodes=["A", "z"]), prior="k2").fit(table)
    assert net.credible_interval("A", draws=2000).row(0)[2:] == pytest.approx(
        beta(4, 10).interval(0.9), abs=0.015
    )
    expected = t(11, values.mean(), values.std(ddof=1) / 12**0.5).interval(0.9)
    assert net.credible_interval("z", draws=2000).row(0)[1:] == pytest.approx(expected, abs=0.04)


def test_credible_intervals_cover():
    tables = {"g": {"a": 0.4, "b": 0.6}, "x": Gaussian(0, 1)}
    tables["y"] = {"a": Gaussian(0, 1, {"x": 1}), "b": Gaussian(1, 2, {"x": -2})}
    truth, covered = BayesianNetwork([("g", "y"), ("x", "y")], tables), []
    for seed in range(30):
        net = BayesianNetwork(truth.dag).fit(truth.sample(80, random_state=seed))
        [(_, lower, upper)] = net.credible_interval("y", {"x": 1.5}, level=0.8, draws=60).rows()
        covered.append(lower < truth.query("y", {"x": 1.5}).mean < upper)
    assert 0.6 < np.mean(covered) < 0.95


def test_dask_partitions_with_different_levels(mixed):
    import dask.dataframe as dd

    dag, cases = mixed
    cases = cases.with_columns(pl.col(pl.Enum).cast(pl.String))
    parts = dd.from_pandas(cases.to_pandas(), npartitions=4)
    net = BayesianNetwork(dag).fit(parts)
    assert_same_numbers(net, BayesianNetwork(dag).fit(cases))
    assert net.score_samples(parts) == pytest.approx(net.score_samples(cases))


def test_a_quiet_setting_keeps_its_own_noise_beside_a_loud_one():
    groups = np.repeat(["quiet", "loud"], 50)
    y = np.random.default_rng(0).normal(size=100) * np.repeat([1e-3, 1e3], 50)
    net = BayesianNetwork([("g", "y")]).fit({"g": groups, "y": y})
    assert net.query("y", {"g": "quiet"}).sd == pytest.approx(y[:50].std(ddof=1))


@pytest.mark.parametrize("prior", ["bdeu", None])
@pytest.mark.parametrize("gap", [0, 1e-10, 1e-8, 1e-7, 1e-6])
def test_nearly_equal_parents_do_not_pass_for_an_exact_fit(gap, prior):
    a, wobble, noise = np.random.default_rng(0).normal(size=(3, 200))
    table = {"a": a, "b": a + gap * wobble, "y": a + noise}
    node = BayesianNetwork([("a", "y"), ("b", "y")], prior=prior).fit(table).nodes["y"]
    assert node.sds == pytest.approx(noise.std(), rel=0.03)


def test_forgetting_down_to_one_row_gives_that_rows_network():
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=300)})
    left = BayesianNetwork(Dag(nodes=["x"])).fit(table).forget(table[:-1])
    assert_same_numbers(left, BayesianNetwork(Dag(nodes=["x"])).fit(table[-1:]))


@pytest.mark.parametrize("seed", range(3))
def test_ems_objective_counts_the_rows_with_no_gaps_too(seed):
    truth = random_network(seed, 3, 3, least_states=2)
    cases, weights = blanked(truth.sample(300, random_state=0), 0.05), 1 + np.arange(300) % 3
    net = BayesianNetwork(truth.dag, prior=None, tolerance=1e-12).fit(cases, weights)
    assert net.em_objective[-1] == pytest.approx(weights @ net.score_samples(cases))


def test_em_settles_beside_an_exact_copy():
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    table = {"g": ["a", "b"] * 249 + [None] * 2, "x": x, "copy": 1.8 * x + 32, "y": x + noise}
    net = BayesianNetwork([("x", "copy"), ("g", "y"), ("x", "y")]).fit(table)
    assert len(net.em_objective) < 20


def test_a_refusal_names_the_blanks_that_needed_em():
    net = BayesianNetwork([("A", "B")]).fit({"A": ["x", None, "y"], "B": ["u", "v", None]})
    with pytest.raises(DataError, match="blanks of 'A' in 1 row depend"):
        net.partial_fit(SMALL)


def test_a_few_close_values_do_not_make_a_setting_sure():
    y = np.append([7.75, 7.8, 7.75, 7.85, 7.75, 7.9], np.random.default_rng(0).normal(50, 30, 200))
    net = BayesianNetwork([("g", "y")]).fit({"g": ["a"] * 6 + ["b"] * 200, "y": y})
    assert net.query("y", {"g": "a"}).sd > 3
