import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from networks.oracle import random_network, random_values

import suffice
from suffice import BayesianNetwork
from suffice.compute import kernel

FIRST_QUERY = """
import sys
from suffice.cli.main import main
main(["query", sys.argv[1], "--given", "c0=1"], standalone_mode=False)
assert "numba" not in sys.modules
"""


def numbers(net, evidence, likelihood):
    found = [net.log_probability(evidence, likelihood=likelihood)]
    for name, answer in net.marginals(evidence, likelihood=likelihood).items():
        found += list(answer.probabilities if name in net.states else (answer.mean, answer.sd))
    best = net.most_probable(evidence, likelihood=likelihood)
    cases = net.sample(5, evidence, random_state=0).select(pl.all().to_physical())
    return [*found, *map(ord, best.values()), *cases.to_numpy().ravel()]


@pytest.mark.parametrize("seed", range(12))
def test_interpreted_kernels_give_the_compiled_answers(seed, monkeypatch):
    net = random_network(seed, 7, seed % 4, zeros=0, least_states=2)
    evidence = random_values(np.random.default_rng(seed), net, net.variables[:3])
    likelihood = {"d0": np.geomspace(1, 1e-250 if seed % 2 else 0.1, len(net.states["d0"]))}
    compiled = numbers(net, evidence, likelihood)
    monkeypatch.setattr(kernel, "_microseconds_left", 1e9)
    with kernel.interpreting():
        fresh = BayesianNetwork.from_nodes(list(net.nodes.values()))
        assert numbers(fresh, evidence, likelihood) == pytest.approx(compiled)
    assert 0 < kernel._microseconds_left < 1e9


def test_a_small_query_command_compiles_nothing(tmp_path):
    suffice.save(random_network(0, 6, 2), path := tmp_path / "n.net")
    subprocess.run([sys.executable, "-c", FIRST_QUERY, path], check=True, capture_output=True)
