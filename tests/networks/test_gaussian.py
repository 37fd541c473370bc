import gzip
import json
from itertools import pairwise

import numpy as np
import pytest
from networks.oracle import (
    assert_same_numbers,
    blanked,
    gaussian_given,
    mixed_posterior,
    random_network,
    random_values,
    some,
    summed_to,
)
from scipy.stats import norm

import suffice
from suffice import BayesianNetwork, DataError, Gaussian, ImpossibleEvidence, TooLarge
from suffice.inference import solver
from suffice.models.networks import DiscreteNode, GaussianNode

MACHINE = BayesianNetwork(
    [("machine", "heat")],
    {"machine": {"old": 0.5, "new": 0.5}, "heat": {"old": Gaussian(70, 5), "new": Gaussian(60, 5)}},
)


def published(reference, name):
    """A network of the bnlearn repository, whose arrays have their first axis fastest."""
    [path] = reference.glob(f"networks/*gaussian/{name}.json*")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    nodes = []
    for one in json.loads(content)["cpds"]:
        if one["type"] == "discrete":
            table = np.moveaxis(np.reshape(one["prob"], one["prob_dim"], order="F"), 0, -1)
            nodes.append(
                DiscreteNode(one["name"], tuple(one["states"]), tuple(one["parents"]), table)
            )
            continue
        discrete_parents, slopes = tuple(one.get("discrete_parents", ())), one["coefficients"] or {}
        shape = [len(one["dlevels"][switch]) for switch in discrete_parents]
        parts = [one.get("intercepts", one.get("intercept")), one.get("sds", one.get("sd"))]
        terms = np.stack([np.reshape(p, shape, order="F") for p in (*parts, *slopes.values())], -1)
        terms = terms[..., 0], terms[..., 2:], terms[..., 1]
        nodes.append(GaussianNode(one["name"], discrete_parents, tuple(slopes), *terms))
    return BayesianNetwork.from_nodes(nodes)


def test_a_reading_tells_the_machine_and_the_machine_a_mixture():
    assert MACHINE.query("machine", {"heat": 68})["old"] == pytest.approx(0.768525, abs=1e-6)
    assert MACHINE.query("machine", {"heat": 1e6})["old"] == 1
    heat = MACHINE.query("heat")
    assert (heat.mean, heat.variance) == pytest.approx((65, 50))
    lower, upper = heat.interval(0.8)
    assert norm.cdf([[lower], [upper]], [60, 70], 5).mean(axis=1) == pytest.approx([0.1, 0.9])
    assert heat.cdf([lower, 65]) == pytest.approx([0.1, 0.5])
    assert heat.density(60) == pytest.approx(norm.pdf(60, [60, 70], 5).mean())
    assert MACHINE.query(["heat", "machine"]).states == {"machine": ["old", "new"]}


@pytest.mark.parametrize("seed", range(40))
def test_queries_agree_with_enumeration(seed):
    net, random = random_network(seed, seed % 4, 5, zeros=0), np.random.default_rng(seed)
    evidence = random_values(random, net, some(random, net.variables, 4))
    do = random_values(random, net, some(random, sorted(set(net.variables) - set(evidence)), 2))
    joint, mean, covariance = mixed_posterior(net, evidence, do)
    continuous = [name for name in net.variables if name not in net.states]

    assert net.log_probability(evidence, do) == pytest.approx(np.log(joint.sum()))
    answers, together = net.marginals(evidence, do), net.query(continuous, evidence, do)
    assert [answers[name].mean for name in continuous] == pytest.approx(mean)
    assert [answers[name].variance for name in continuous] == pytest.approx(
        covariance.diagonal(), abs=1e-9
    )
    assert together.mean == pytest.approx(mean)
    assert together.covariance == pytest.approx(covariance, abs=1e-9)
    for name in net.states:
        assert answers[name].probabilities == pytest.approx(
            summed_to(net, joint, [name]) / joint.sum()
        )
    best = net.most_probable(evidence, do=do)
    assert joint[tuple(own.index(best[name]) for name, own in net.states.items())] == pytest.approx(
        joint.max()
    )

    drawn = net.sample(20_000, evidence, seed, do=do).select(continuous).to_numpy()
    sds = np.sqrt(covariance.diagonal().clip(min=1e-9))
    assert (abs(drawn.mean(axis=0) - mean) < 0.04 * sds).all()
    assert (abs(np.cov(drawn.T) - covariance) < 0.1 * np.outer(sds, sds)).all()


@pytest.mark.parametrize("seed", range(4))
def test_tables_of_queries_agree_with_single_ones(seed, monkeypatch):
    monkeypatch.setattr(solver, "_WORTH_PARTING", 1 << (20 if seed % 2 else 0))
    net = random_network(seed, 5, 6, least_states=2)
    table = blanked(net.sample(40, random_state=seed), 0.4)
    scores, filled, chances = (
        net.score_samples(table),
        net.impute(table),
        net.predict_proba(table, "d0"),
    )
    means, intervals = net.predict(table, "c2"), net.predict_interval(table, "c2", 0.8)
    for at, row in enumerate(table.to_dicts()):
        assert scores[at] == pytest.approx(net.log_probability(row))
        assert chances[at] == pytest.approx(net.query("d0", row | {"d0": None}).probabilities)
        assert filled["c4"][at] == pytest.approx(net.query("c4", row).mean)
        assert filled.select(list(net.states)).row(at, named=True) == net.most_probable(row)
        answer = net.query("c2", row | {"c2": None})
        assert (means[at], *intervals[at]) == pytest.approx((answer.mean, *answer.interval(0.8)))


def test_weighting_estimates_continuous_variables():
    net, evidence = random_network(3, 3, 4, zeros=0), {"c3": 1.0, "c1": -0.5}
    estimate = net.query("c0", evidence, method="weighting", random_state=0)
    assert estimate.mean == pytest.approx(
        net.query("c0", evidence).mean, abs=4 * estimate.standard_error
    )


def test_a_point_mass_outweighs_any_density():
    days = {"no": Gaussian(0, 0), "yes": Gaussian(1, 2)}
    tables = {"ill": {"no": 0.1, "yes": 0.9}, "days": days, "bill": Gaussian(5, 0, {"days": 3})}
    net = BayesianNetwork([("ill", "days"), ("days", "bill")], tables)
    assert net.query("ill", {"days": 0})["no"] == 1
    assert net.query("ill", {"days": 1e-3})["no"] == 0
    assert net.log_probability({"days": 0}) == pytest.approx(np.log(0.1))
    assert net.log_probability({"days": 0}, likelihood={"ill": [0, 1]}) == pytest.approx(
        np.log(0.9 * norm.pdf(0, 1, 2))
    )
    assert net.query("days", {"bill": 11}).interval() == pytest.approx((2, 2))
    with pytest.raises(ImpossibleEvidence, match="days = 2 and bill = 12 cannot"):
        net.query("ill", {"days": 2, "bill": 12})


def test_a_vague_prior_and_precise_readings_keep_their_digits():
    tables = {"x": Gaussian(0, 1e6)} | dict.fromkeys("ab", Gaussian(0, 1e-4, {"x": 1}))
    answer = BayesianNetwork([("x", "a"), ("x", "b")], tables).query("x", {"a": 5, "b": 5.0002})
    assert (answer.mean, answer.sd) == pytest.approx((5.0001, 1e-4 / 2**0.5), rel=1e-5)


def test_too_many_components_are_refused():
    steps = [f"x{at}" for at in range(40)]
    tables = {f"s{name}": [0.5, 0.5] for name in steps}
    for at, name in enumerate(steps):
        tables[name] = {s: Gaussian(s, 1, dict.fromkeys(steps[at - 1 : at], 1)) for s in (0, 1)}
    net = BayesianNetwork([*pairwise(steps), *((f"s{name}", name) for name in steps)], tables)
    with pytest.raises(TooLarge):
        net.query("x39")
    assert net.query("x39", do={"x37": 0}).mean == pytest.approx(1)


def test_mistakes_are_named():
    with pytest.raises(DataError, match="cannot be continuous"):
        BayesianNetwork([("x", "A")], {"x": Gaussian(), "A": [0.5, 0.5]})
    with pytest.raises(DataError, match="finite number, not 'hot'"):
        MACHINE.query("machine", {"heat": "hot"})
    with pytest.raises(DataError, match="row 1, is infinite"):
        MACHINE.score_samples({"heat": [1, np.inf]})


@pytest.mark.parametrize("name", ["ecoli70", "magic-niab", "magic-irri", "arth150"])
def test_published_gaussian_networks(reference, name, tmp_path):
    net = published(reference, name)
    cases = net.sample(20_000, random_state=0)
    evidence = dict(list(cases.row(0, named=True).items())[::5])
    density, mean, covariance = gaussian_given(net, {}, evidence)
    answers = net.marginals(evidence).values()
    assert [answer.mean for answer in answers] == pytest.approx(mean)
    assert [answer.variance for answer in answers] == pytest.approx(covariance.diagonal(), abs=1e-8)
    assert net.log_probability(evidence) == pytest.approx(np.log(density))
    for variable, node in BayesianNetwork(net.dag).fit(cases).nodes.items():
        assert node.sds == pytest.approx(net.nodes[variable].sds, rel=0.03)
        scale = cases[variable].std() / np.array(
            [cases[parent].std() for parent in node.continuous_parents]
        )
        assert (abs(node.slopes - net.nodes[variable].slopes) < 0.1 * scale).all()
    for extension in ("net", "xdsl"):
        suffice.save(net, tmp_path / f"saved.{extension}")
        assert_same_numbers(net, suffice.load(tmp_path / f"saved.{extension}"))


@pytest.mark.parametrize(
    ("name", "seen"), [("healthcare", ["T"]), ("sangiovese", ["Brix", "SPAD06"])]
)
def test_published_mixed_networks(reference, name, seen):
    net = published(reference, name)
    cases = net.sample(200_000, random_state=0)
    evidence = cases.select(seen).row(0, named=True)
    joint, mean, covariance = mixed_posterior(net, evidence)
    answer = net.query([name for name in net.variables if name not in net.states], evidence)
    assert answer.mean == pytest.approx(mean)
    assert answer.covariance == pytest.approx(covariance, abs=1e-6)
    assert net.log_probability(evidence) == pytest.approx(np.log(joint.sum()))
    for variable, node in BayesianNetwork(net.dag, states=net.states).fit(cases).nodes.items():
        for part in ["table"] if variable in net.states else ["slopes", "sds"]:
            assert getattr(node, part) == pytest.approx(
                getattr(net.nodes[variable], part), rel=0.1, abs=0.06
            )


def test_mehra_with_its_place_and_date_known(reference):
    net = published(reference, "mehra")
    row = net.sample(1, random_state=0).row(0, named=True)
    evidence = {name: row[name] for name in (*net.states, "no2", "ssr") if name != "Hour"}
    joint = [gaussian_given(net, row | {"Hour": hour}, evidence) for hour in net.states["Hour"]]
    weights = net.nodes["Hour"].table * [density for density, _, _ in joint]
    answers = net.marginals(evidence)
    assert answers["Hour"].probabilities == pytest.approx(weights / weights.sum(), abs=1e-6)
    means = [answers[name].mean for name in net.variables if name not in net.states]
    assert means == pytest.approx(
        weights @ [mean for _, mean, _ in joint] / weights.sum(), rel=1e-5
    )


def test_mehras_noise_is_recovered_where_a_setting_has_rows(reference):
    net = published(reference, "mehra")
    place_and_date = {name: net.states[name][0] for name in ("Region", "Year", "Month", "Day")}
    cases = net.sample(20_000, do=place_and_date, random_state=0)
    fitted = BayesianNetwork(net.dag, states=net.states).fit(cases)
    for name in set(net.variables) - set(net.states):
        truth, node = net.nodes[name], fitted.nodes[name]
        rows = fitted.model_.summary.statistics.families[name].weight
        ratios = node.sds[rows >= 100] / truth.sds[rows >= 100]
        assert np.median(ratios) == pytest.approx(1, abs=0.05), name
        assert ratios.min() > 0.05, name


def test_a_joint_with_discrete_variables_shows_each_setting():
    assert repr(MACHINE.query(["machine", "heat"])).split("\n")[1].split() == [
        "old",
        "0.5",
        "70",
        "5",
    ]
