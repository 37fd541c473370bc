import os
import subprocess
import sys
from itertools import combinations, permutations, product

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

from suffice import Dag, DataError, Note, TooLarge, learn_structure, score_structure
from suffice.data.source import Source
from suffice.structure.search import _heaviest_branching

TRUTH = Dag([("a", "c"), ("b", "c"), ("c", "d")], "e")


@pytest.mark.parametrize("score", ["bayes", "bdeu", "bic"])
@pytest.mark.parametrize("share", [0, 0.25])
def test_recovers_a_collider(make, blanked, kind, score, share):
    dag = learn_structure(blanked(make(kind), share), score=score)
    assert dag == TRUTH
    assert not dag.undirected


def test_finds_the_best_of_all_graphs(make, kind):
    data = make(kind, rows=150, seed=3)[["a", "b", "c", "d"]]
    scores = []
    for order in permutations("abcd"):
        if kind != "mixed" or set(order[:2]) == {"a", "b"}:
            pairs = list(combinations(order, 2))
            scores += [frozenset(some) for n in range(7) for some in combinations(pairs, n)]
    best = max(score_structure(edges, data) for edges in set(scores))
    assert score_structure(learn_structure(data), data) == pytest.approx(best)


def test_marks_what_the_data_cannot_direct(make):
    chain = make("gaussian")[["a", "c", "d"]]
    assert len(learn_structure(chain).undirected) == 2
    for knowledge in ({"required": [("a", "c")]}, {"forbidden": [("c", "a")]}):
        dag = learn_structure(chain, **knowledge)
        assert (dag.edges, dag.undirected) == ((("a", "c"), ("c", "d")), ())


@pytest.mark.parametrize("share", [0, 0.3])
def test_order_and_units_do_not_matter(make, blanked, kind, share):
    data = blanked(make(kind, rows=80), share)
    other = data.sample(fraction=1, shuffle=True, seed=0)[data.columns[::-1]]
    other = other.with_columns(pl.col(pl.Float64) * 1e-7 + 3)
    one, two = learn_structure(data), learn_structure(other)
    assert one.edges
    assert (one.edges, one.undirected) == (two.edges, two.undirected)


def test_the_hash_seed_does_not_matter(make, blanked, tmp_path):
    blanked(make("discrete", rows=200)).write_csv(path := tmp_path / "rows.csv")
    script = "import suffice, sys; print(suffice.learn_structure(sys.argv[1]))"
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
        assert printed.decode().strip() == repr(learn_structure(Source(path)))


@pytest.mark.parametrize("method", ["orders", "chow-liu"])
@pytest.mark.parametrize("seed", range(8))
def test_constraints_hold(make, blanked, kind, method, seed):
    chance = np.random.default_rng(seed)
    order = [*chance.permutation(["a", "b"]).tolist(), *chance.permutation(list("cde")).tolist()]
    required = [(order[chance.integers(at)], order[at]) for at in range(1, 5) if seed >> at - 1 & 1]
    forbidden = [e for e in permutations("abcde", 2) if e not in required and chance.random() < 0.3]
    data, limit = blanked(make(kind, rows=300), seed % 2 / 10), 1 + seed % 3
    dag = learn_structure(data, required, forbidden, limit, method=method)
    assert set(required) <= set(dag.edges)
    assert not set(forbidden) & set(dag.edges)
    assert max(len(dag.parents(node)) for node in dag.nodes) <= limit
    assert kind != "mixed" or {*dag.parents("a"), *dag.parents("b")} <= {"a", "b"}


def test_chow_liu_is_the_tree_of_most_information(make):
    data = make("discrete", rows=200)
    weight = {pair: mutual_info_score(*data[list(pair)]) for pair in permutations("abcde", 2)}
    parents = product(*([(p, c) for p in "abcde" if p != c] for c in "bcde"))
    best = max(sum(map(weight.get, edges)) for edges in parents if is_acyclic(edges))
    dag = learn_structure(data, method="chow-liu")
    assert sum(map(weight.get, dag.edges)) == pytest.approx(best)
    assert len(dag.undirected) == 4


def is_acyclic(edges):
    try:
        Dag(edges)
    except DataError:
        return False
    return True


@pytest.mark.parametrize("seed", range(20))
def test_heaviest_branching_against_brute_force(seed):
    weights = np.random.default_rng(seed).random((5, 5))
    weights[:, 4] -= 0.7
    weights[4] = weights[range(5), range(5)] = -np.inf
    choices = [c for c in product(range(5), repeat=4) if is_acyclic(zip(c, range(4), strict=True))]
    best = max(choices, key=lambda choice: weights[range(4), choice].sum())
    assert tuple(_heaviest_branching(weights.copy())[:4]) == best


@pytest.mark.parametrize("kind", ["discrete", "mixed"])
def test_tree_augmented_naive_bayes(make, kind):
    dag = learn_structure(make(kind), method="tan", target="a")
    assert set(dag.children("a")) == set("bcde")
    assert sorted(len(dag.parents(node)) for node in dag.nodes) == [0, 1, 2, 2, 2]
    assert {frozenset("bc"), frozenset("cd")} <= set(map(frozenset, dag.edges))


def test_a_mostly_blank_column_gains_no_false_edges(make):
    data = make("gaussian").with_columns(pl.when(pl.int_range(pl.len()) < 150).then("e").alias("e"))
    assert learn_structure(data) == TRUTH


def test_a_spent_budget_gives_a_graph_and_a_note(make, blanked):
    with pytest.warns(Note, match="best graph that it had found"):
        dag = learn_structure(blanked(make("mixed")), [("d", "e")], time_budget=1e-9)
    assert ("d", "e") in dag.edges
    assert learn_structure(make("mixed"), time_budget=1e6) == TRUTH


def test_the_bar_shows_only_on_a_terminal_or_when_asked(make, capsys):
    learn_structure(make("gaussian"))
    assert capsys.readouterr().err == ""
    learn_structure(make("gaussian"), progress=True)
    assert "Learning the structure" in capsys.readouterr().err


@pytest.mark.parametrize("score", ["bayes", "bic"])
def test_constant_and_copied_columns(make, score):
    data = make("gaussian").with_columns(flat=0.1, word=pl.lit("x"), twin=pl.col("e") * 1.8 + 32)
    dag = learn_structure(data, score=score)
    assert set(map(frozenset, set(dag.edges) - set(TRUTH.edges))) == {frozenset(["e", "twin"])}
    assert not learn_structure(data.head(1), score=score).edges


def test_raw_titanic(reference):
    with pytest.warns(Note) as notes:
        dag = learn_structure(reference / "tables/titanic.csv")
    said = " ".join(str(note.message) for note in notes)
    assert all(name in said and name not in dag for name in ("PassengerId", "Name", "Ticket"))
    assert {"Sex", "Pclass"} <= set(dag.markov_blanket("Survived"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "both required and forbidden"),
        ({"required": [("c", "a")]}, "cannot be continuous"),
        ({"required": ("a", "b")}, "list of pairs"),
        ({"forbidden": [("a", "z")]}, "no column 'z'"),
        ({"required": [("a", "c"), ("b", "c")], "max_parents": 1}, "2 required parents"),
        ({"required": [("a", "c"), ("b", "c")], "method": "chow-liu"}, "than a tree"),
        ({"max_parents": -1}, "max_parents"),
        ({"score": "aic"}, "no score"),
        ({"method": "tan"}, "target"),
        ({"method": "tan", "target": "c"}, "must be discrete"),
        ({"time_budget": 0}, "time_budget"),
    ],
)
def test_bad_arguments(make, arguments, message):
    with pytest.raises(DataError, match=message):
        learn_structure(make("mixed", rows=50), **arguments)


def test_bad_tables(make):
    with pytest.raises(DataError, match="no rows"):
        learn_structure(make("mixed").clear())
    with pytest.raises(DataError, match="infinite"):
        learn_structure({"x": [0.5, np.inf], "y": [0.1, 0.2]})
    with pytest.raises(DataError, match="only numbers the rows"):
        learn_structure({"row": range(50)})
    with pytest.raises(TooLarge, match="2,001 columns"):
        learn_structure(np.zeros((3, 2001)))


def test_a_columns_kind_can_be_chosen():
    random = np.random.default_rng(0)
    grade = random.integers(1, 6, 500)
    data = {"grade": grade, "passed": grade + random.normal(size=500) > 3}
    assert learn_structure(data).undirected
    assert learn_structure(data, columns={"grade": "gaussian"}).edges == (("passed", "grade"),)
    with pytest.raises(DataError, match="no kind of column 'normal'"):
        learn_structure(data, columns={"grade": "normal"})
