"""Evidence and tables as people hold them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from suffice import BayesianNetwork, DataError, Gaussian, learn_structure

NET = BayesianNetwork(
    [("sd", "heat")],
    {"sd": {"old": 0.3, "new": 0.7}, "heat": {"old": Gaussian(70, 5), "new": Gaussian(60, 5)}},
)

PANDAS_ONLY = """
import sys
import numpy as np, pandas as pd, suffice
random = np.random.default_rng(0)
table = pd.DataFrame({"g": random.choice(["a", "b"], 500), "x": random.normal(size=500)})
table["x"] += 2 * (table["g"] == "a")
table = table.mask(random.random(table.shape) < 0.1)
net = suffice.BayesianNetwork(suffice.learn_structure(table)).fit(table)
assert net.query("g", {"x": 3})["a"] > 0.9
net.predict_proba(table, "g"), net.predict(table, "g"), net.score_samples(table)
assert "polars" not in sys.modules
"""


def test_pandas_data_never_loads_polars_which_hangs_after_a_fork():
    subprocess.run([sys.executable, "-c", PANDAS_ONLY], check=True)


@pytest.mark.parametrize("blank", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, ""])
def test_every_kind_of_blank_is_no_observation(blank):
    assert NET.log_probability({"sd": blank, "heat": blank}) == 0


def test_two_spellings_of_one_variable_are_refused():
    with pytest.raises(DataError, match="name the same variable"):
        NET.query("sd", {"heat": 60, "Heat": 70})


def test_a_parent_may_have_the_name_of_a_heading():
    assert NET.table("heat").row(0, named=True) == {"sd": "old", "intercept": 70, "sd_": 5}


@pytest.mark.parametrize("names", [(2, 0), ("x2", "x0")])
def test_an_arrays_columns_go_by_their_numbers(names):
    array = np.column_stack([np.arange(60) % 3, np.arange(60), np.arange(60) % 2])
    net = BayesianNetwork([names], prior=None).fit(array).partial_fit(array)
    assert list(net.states.values()) == [(0, 1), (0, 1, 2)]
    assert net.score_samples(array) == pytest.approx(np.log(1 / 6))
    assert BayesianNetwork(learn_structure(array)).fit(array).variables == ("x0", "x1", "x2")


def test_an_array_is_not_matched_to_named_variables_by_guess():
    with pytest.raises(DataError, match="columns have no names"):
        NET.score_samples(np.zeros((3, 2)))


def test_settings_may_be_numpy_numbers():
    net = BayesianNetwork([("h", "a")], hidden={"h": np.int64(2)}, prior=np.float32(0.5))
    assert net.fit({"a": ["x", "y"]}).states["h"] == (0, 1)


def test_a_state_called_na_leaves_na_a_blank_in_other_columns(tmp_path):
    net = BayesianNetwork(tables={"region": {"NA": 0.2, "EU": 0.8}, "size": {"S": 0.5, "L": 0.5}})
    (path := tmp_path / "rows.csv").write_text("region,size\nNA,NA\nEU,S\n")
    assert net.score_samples(path) == pytest.approx(np.log([0.2, 0.4]))
