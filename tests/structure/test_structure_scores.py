import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import multigammaln

from suffice import Dag, DataError, score_structure
from suffice.conjugate.dirichlet import log_evidence
from suffice.data.adapters import as_table
from suffice.structure.observations import Observations, variable_types
from suffice.structure.scores import Score, Scorer, set_of

SCORES = ["bayes", "bdeu", "bic"]


def counts(data, *names):
    return stats.contingency.crosstab(*(data[name].to_numpy() for name in names)).count


def test_bdeu_is_the_dirichlet_evidence(make):
    data = make("discrete")[["a", "b", "c"]]
    tables = [counts(data, "a"), counts(data, "b"), counts(data, "a", "b", "c")]
    expected = sum(log_evidence(table, 1 / table.size).sum() for table in tables)
    assert score_structure([("a", "c"), ("b", "c")], data, "bdeu") == pytest.approx(expected, 1e-12)


def test_the_default_prior_grows_with_the_table(make):
    data = make("discrete")[["a", "c"]]
    table = counts(data, "a", "c").ravel()
    expected = log_evidence(table, 2 / math.sqrt(table.size)) - 2
    assert score_structure([("a", "c")], data) == pytest.approx(expected, 1e-12)


def test_discrete_bic(make):
    data = make("discrete")[["a", "c"]]
    table = counts(data, "a", "c").ravel()
    expected = table @ np.log(table / len(data)) - 5 / 2 * math.log(len(data))
    assert score_structure([("a", "c")], data, "bic") == pytest.approx(expected, 1e-12)


def test_bge_is_the_normal_wishart_evidence(make):
    data = make("gaussian", rows=40)[["a", "c", "d"]]
    z, (n, p) = stats.zscore(data.to_numpy()), data.shape
    dof = p + 2
    expected = (
        -p / 2 * math.log(n + 1)
        - n * p / 2 * math.log(math.pi)
        + multigammaln((n + dof) / 2, p)
        - multigammaln(dof / 2, p)
        + dof * p / 2 * math.log(0.5)
        - (n + dof) / 2 * np.linalg.slogdet(z.T @ z + 0.5 * np.eye(p))[1]
    )
    complete = [("a", "c"), ("a", "d"), ("c", "d")]
    assert score_structure(complete, data, "bdeu") == pytest.approx(expected, 1e-10)


def test_mixed_bic_fits_a_gaussian_in_each_cell(make):
    data = make("mixed")[["a", "c"]]
    a, z = data["a"].to_numpy(), stats.zscore(data["c"].to_numpy())
    expected = -5 / 2 * math.log(len(data))
    for part in (z[a == 0], z[a == 1]):
        expected += stats.norm.logpdf(part, part.mean(), part.std()).sum()
        expected += len(part) * math.log(len(part) / len(data))
    assert score_structure([("a", "c")], data, "bic") == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("share", [0, 0.2])
def test_equivalent_graphs_score_equally(make, blanked, kind, score, share):
    data = blanked(make(kind, rows=400), share)
    shared = [("a", "c"), ("a", "d")]
    one = score_structure([*shared, ("a", "b"), ("c", "d")], data, score)
    other = score_structure([*shared, ("b", "a"), ("d", "c")], data, score)
    assert one == pytest.approx(other, 1e-12)
    assert one > score_structure(Dag(), data, score)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("rows", [30, 2500])
def test_scoring_all_candidates_at_once_agrees_with_one_at_a_time(score, rows):
    chance = np.random.default_rng(0)
    sizes = [1, 2, 3, 5, 40, 64, 90, 2]
    columns = {f"d{i}": chance.integers(n, size=rows).astype(str) for i, n in enumerate(sizes)}
    table = as_table(pl.DataFrame(columns | {f"x{i}": chance.random(rows) for i in range(14)}))
    data = Observations.of(table, variable_types(table, table.names)[0])
    for child, parents in [(1, []), (2, [1, 7]), (3, [4, 5, 6]), (9, [2, 8]), (8, [5, 6, 10])]:
        gains = Scorer(data, Score.named(score)).gains(child, set_of(parents))
        plain = Scorer(data, Score.named(score))
        for other in set(range(8 if child < 8 else 12)) - {child, *parents}:
            gain = plain.family(child, set_of([*parents, other]))
            gain -= plain.family(child, set_of(parents))
            assert gains[other] == pytest.approx(gain, rel=1e-5, abs=1e-4)


def test_a_graph_that_cannot_be_scored(make):
    with pytest.raises(DataError, match="cannot be continuous"):
        score_structure([("c", "a")], make("mixed"))
    with pytest.raises(DataError, match="no column 'z'"):
        score_structure([("z", "a")], make("mixed"))


def test_edges_cost_more_in_a_wide_table():
    wide = np.random.default_rng(0).normal(size=(30, 200))
    gains = [
        score_structure([("x0", "x1")], data) - score_structure([], data)
        for data in (wide[:, :2], wide)
    ]
    assert gains[0] - gains[1] == pytest.approx(math.log(20) - 2)
