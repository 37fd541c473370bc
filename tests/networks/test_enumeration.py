"""Every kind of discrete query against enumeration, down each of the engine's paths."""

import numpy as np
import polars as pl
import pytest
from networks.oracle import blanked, enumerated, random_network, random_values, some, summed_to

from suffice import BayesianNetwork, DataError, FactorGraph, ImpossibleEvidence, Note
from suffice.inference import engine, planning


@pytest.fixture(params=["plain", "narrowed and divided", "in logs"])
def path(request, monkeypatch):
    """Forces a path, and checks afterwards that it was taken. Gives what the engine did."""
    taken = set()

    def watch(name, describe, module=engine):
        function = getattr(module, name)

        def watched(*arguments):
            result = function(*arguments)
            taken.add(describe(arguments, result))
            return result

        monkeypatch.setattr(module, name, watched)

    for name in ("posteriors", "assignments"):
        watch(name, lambda arguments, _: "in logs" if arguments[-1] else "plain")
    watch(
        "plan_carefully", lambda _, pieces: "divided" if len(pieces) > 1 else "narrowed", planning
    )
    watch("in_lanes", lambda *_: "in lanes")
    if request.param == "narrowed and divided":
        monkeypatch.setattr(engine.Engine, "_cheap", -1.0)
        monkeypatch.setattr(planning, "ORDERING_WORK", -10_000)
        monkeypatch.setattr(planning, "_MOST_ORDERS", 3)
        monkeypatch.setattr(planning, "_WORTH_DIVIDING", 30)
    if request.param == "in logs":
        propagate = engine._propagate
        monkeypatch.setattr(engine, "_propagate", lambda *given, in_logs: propagate(*given, True))
    yield request.param, taken
    expected = {"plain", "narrowed"} if "narrowed" in request.param else {request.param}
    assert taken - {"divided", "in lanes"} == expected


def random_factor_graph(seed):
    random = np.random.default_rng(seed)
    states = {f"d{at}": "abc"[: random.integers(1, 4)] for at in range(7)}
    scopes = [some(random, states, 3) for _ in range(8)]
    tables = [np.exp(random.normal(0, 5, [len(states[n]) for n in scope])) for scope in scopes]
    tables = [table * (random.random(table.shape) > 0.05) for table in tables]
    return FactorGraph(zip(scopes, tables, strict=True), {n: list(s) for n, s in states.items()})


def random_question(seed):
    random = np.random.default_rng(seed)
    model = random_network(seed) if seed % 3 else random_factor_graph(seed)
    observed = some(random, model.variables, 3)
    imposed = some(random, sorted(set(model.variables) - set(observed)), 2 if seed % 3 else 0)
    weighed = some(random, model.variables, 2)
    given = {
        "evidence": random_values(random, model, observed),
        "do": random_values(random, model, imposed),
        "likelihood": {name: random.random(len(model.states[name])) for name in weighed},
    }
    return model, given, [str(name) for name in random.permutation(model.variables)[:3]]


def test_single_queries(path):
    outcomes = set()
    for seed in range(120):
        model, given, asked = random_question(seed)
        joint = enumerated(model, **given)
        outcomes.add(bool(total := joint.sum()))
        if not total:
            for question in (model.query, model.marginals, model.most_probable):
                with pytest.raises(ImpossibleEvidence):
                    question(variables=asked[0], **given)
            continue
        assert model.log_probability(**given) == pytest.approx(
            np.log(total / enumerated(model).sum())
        )
        for name, answer in model.marginals(**given).items():
            assert answer.probabilities == pytest.approx(summed_to(model, joint, [name]) / total)
        for names in (asked[:1], asked, model.variables):
            expected = summed_to(model, joint, names) / total
            assert model.query(names, **given).probabilities == pytest.approx(expected)
            best = model.most_probable(variables=names, **given)
            at = tuple(model.states[name].index(best[name]) for name in names)
            assert expected[at] == pytest.approx(expected.max())
    assert outcomes == {True, False}
    forced, taken = path
    assert ("divided" in taken) == ("divided" in forced)


@pytest.mark.usefixtures("path")
def test_samples_follow_the_posterior():
    for seed in range(24):
        model, given, _ = random_question(seed)
        if not (joint := enumerated(model, **given)).any():
            with pytest.raises(ImpossibleEvidence):
                model.sample(1, **given)
            continue
        cases, counts = model.sample(20_000, random_state=seed, **given), np.zeros(joint.shape)
        np.add.at(counts, tuple(column.to_physical().to_numpy() for column in cases), 1)
        expected = joint / joint.sum() * len(cases)
        assert not counts[joint == 0].any()
        assert (abs(counts - expected) < 5 * np.sqrt(expected) + 3).all()


def test_samples_repeat_whatever_the_threads(monkeypatch):
    net = random_network(0, continuous=2)
    cases = net.sample(70_000, random_state=1)
    monkeypatch.setenv("SUFFICE_THREADS", "1")
    assert cases.equals(net.sample(70_000, random_state=1))
    assert cases["c0"].n_unique() == 70_000
    assert net.sample(0).shape == (0, 9)


def test_a_named_conflict_is_impossible_and_needs_every_member():
    named = 0
    for seed in range(60):
        net = random_network(seed, zeros=0.4)
        evidence = random_values(np.random.default_rng(seed), net, net.variables)
        if not enumerated(net, evidence).any():
            with pytest.raises(ImpossibleEvidence) as caught:
                net.marginals(evidence)
            conflict = {n: state for n, state in evidence.items() if f"{n} = " in str(caught.value)}
            assert not enumerated(net, conflict).any()
            for name in conflict:
                assert enumerated(net, {n: s for n, s in conflict.items() if n != name}).any()
            named += 1
    assert named > 20


@pytest.mark.parametrize("rows", [20, 150])
def test_tables_of_queries(path, rows):
    for seed in range(6):
        model = random_network(seed, least_states=2) if seed else random_factor_graph(3)
        random, target = np.random.default_rng(seed), model.variables[seed]
        table = blanked(
            pl.DataFrame({n: random.choice(s, rows) for n, s in model.states.items()}), 0.6
        )
        chances = model.predict_proba(table, target, impossible="blank")
        scores, filled = model.score_samples(table), model.impute(table, impossible="blank")
        for at, row in enumerate(table.to_dicts()):
            seen = {name: state for name, state in row.items() if state}
            joint = enumerated(model, seen)
            assert np.exp(scores[at]) == pytest.approx(joint.sum() / enumerated(model).sum())
            if joint.any():
                assert enumerated(model, filled.row(at, named=True)).sum() == pytest.approx(
                    joint.max()
                )
            else:
                assert filled.row(at, named=True) == row
            seen.pop(target, None)
            expected = summed_to(model, enumerated(model, seen), [target])
            assert chances[at] == pytest.approx(expected / (expected.sum() or np.nan), nan_ok=True)
    _, taken = path
    assert ("in lanes" in taken) == (rows >= engine.LANES)


def test_rows_too_unlikely_for_lanes_are_answered_all_the_same():
    rare = {"x": [1e-100, 1], "y": [3e-100, 1]}
    tables = {"root": {"x": 0.5, "y": 0.5}} | dict.fromkeys("abcd", rare)
    net = BayesianNetwork([("root", name) for name in "abcd"], tables)
    chances = net.predict_proba({name: [0, 1] * 50 for name in "abcd"}, "root")
    assert chances[:, 0] == pytest.approx([1 / 82, 0.5] * 50)


@pytest.mark.parametrize("repeats", [1, 100])
def test_bad_rows_are_reported_by_number(repeats):
    tables = {"A": {"x": 0.5, "y": 0.5}, "B": {"x": {"x": 1}, "y": {"y": 1}}, "C": [0.5, 0.5]}
    net = BayesianNetwork([("A", "B")], tables)
    table = pl.DataFrame({"A": ["x", None, "x"] * repeats, "B": ["x", "y", "y"] * repeats})
    with pytest.raises(ImpossibleEvidence, match="row 2 is impossible: A = 'x' and B = 'y'"):
        net.predict_proba(table, "C")
    with pytest.warns(Note, match="-inf: 2"):
        net.score_samples(table)
    with pytest.raises(DataError, match="Column 'B', row 1, holds 'z'"):
        net.score_samples(table.with_columns(pl.col("B").replace("y", "z")))
    with pytest.raises(DataError, match="None of the columns"):
        net.score_samples({"other": [1]})


def test_every_kind_of_table_gives_the_same_answers(tmp_path):
    tables = {"A": {"NA": 0.3, "01": 0.7}, "B": {"NA": [0.2, 0.8], "01": [0.6, 0.4]}}
    net = BayesianNetwork([("A", "B")], tables)
    table = pl.DataFrame({"id": range(90), "b": [0, None, 1] * 30, "A": ["NA", "01", None] * 30})
    table.write_csv(tmp_path / "rows.csv")
    enums = table.with_columns(pl.col("A").cast(pl.Enum(["01", "NA"])))
    for data in (
        table,
        enums,
        table.to_pandas(),
        table.to_arrow(),
        table.lazy(),
        tmp_path / "rows.csv",
    ):
        assert np.exp(net.score_samples(data)) == pytest.approx([0.06, 0.7, 0.52] * 30)
    assert net.impute(table).row(2) == (2, 1, "01")
    assert net.predict(table, "A")[:3].tolist() == ["01"] * 3
    assert net.predict_proba(table.clear(), "A").shape == (0, 2)


def test_weighting_has_honest_standard_errors():
    gaps = []
    for seed in (seed for seed in range(90) if seed % 3):
        net, given, asked = random_question(seed)
        if enumerated(net, **given).sum() > 1e-3:
            exact = net.query(asked[:2], **given).probabilities
            estimate = net.query(
                asked[:2], **given, method="weighting", samples=20_000, random_state=seed
            )
            unsure = (exact > 0.01) & (exact < 0.99)
            gaps.extend((estimate.probabilities - exact)[unsure] / estimate.standard_errors[unsure])
    assert np.std(gaps) == pytest.approx(1, abs=0.2)


def test_loopy_is_exact_on_a_tree():
    random = np.random.default_rng(0)
    factors = [
        ((f"v{random.integers(at)}", f"v{at}"), random.random((3, 3))) for at in range(1, 30)
    ]
    graph, given = FactorGraph(factors), {"evidence": {"v7": 1}, "likelihood": {"v9": [0, 1, 2]}}
    exact = graph.marginals(**given)
    for name, estimate in graph.marginals(**given, method="loopy").items():
        assert estimate.converged
        assert estimate.probabilities == pytest.approx(exact[name].probabilities)
