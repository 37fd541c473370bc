import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import PEOPLE, mixed_table

from suffice import DataError, NaiveBayes, load, save


def test_the_textbook_classifier_is_a_network_and_a_factor_graph():
    model = NaiveBayes("gaussian", prior=None, calibrate=False).fit(PEOPLE, "sex")
    network, person = model.to_network(), {"height": 6, "weight": 130, "foot": 8}
    assert network.dag.factorization() == "p(sex) p(height | sex) p(weight | sex) p(foot | sex)"
    assert network.dag.is_d_separated("height", "weight", given=["sex"])
    assert not network.dag.is_d_separated("height", "weight")
    male_height = network.query("height", {"sex": "male"})
    assert_allclose([male_height.mean, male_height.sd**2], [5.855, 0.035033], atol=1e-6)
    assert len(network.to_factor_graph().factors) == 4
    for asked in (network, network.to_factor_graph()):
        assert asked.query("sex", person)["male"] == pytest.approx(
            model.predict_proba([person])[0, 1]
        )


# Under "auto" the network has Gaussians where the classifier has Student-t distributions.
@pytest.mark.parametrize(("prior", "tolerance"), [(None, 1e-9), (1, 1e-9), ("auto", 0.06)])
def test_queries_on_a_mixed_table_equal_the_uncalibrated_classifier(prior, tolerance):
    table = mixed_table(600).drop("note").fill_nan(None).drop_nulls()
    model = NaiveBayes(prior=prior, calibrate=False).fit(table, "grade")
    assert {"binned", "gaussian", "categorical", "bernoulli"} <= set(model.columns_.values())
    network = NaiveBayes(prior=prior).fit(table, "grade").to_network()
    new = mixed_table(200, seed=1)
    assert_allclose(network.predict_proba(new, "grade"), model.predict_proba(new), atol=tolerance)
    row = new.drop("note", "grade").fill_nan(None).drop_nulls().row(0, named=True)
    expected = model.predict_proba([row])[0]
    assert_allclose(np.array(network.query("grade", row).probabilities), expected, atol=tolerance)


def test_text_is_refused_by_name():
    with pytest.raises(DataError, match="'note' is neither"):
        NaiveBayes().fit(mixed_table(100), "grade").to_network()


@pytest.mark.parametrize("extension", ["suffice", "bif", "net", "xdsl", "xmlbif"])
def test_intervals_take_numbers_after_saving_and_refitting(tmp_path, extension):
    rows = {"x": [at / 7 for at in range(300)], "y": ["a"] * 100 + ["b"] * 200}
    network = NaiveBayes({"x": "binned"}).fit(rows, "y").to_network()
    edges = network.states["x"].edges
    numbers = {"x": [-1.0, *edges, *np.nextafter(edges, -np.inf)]}
    for _ in range(2):
        expected = network.predict_proba(numbers, "y")
        save(network, tmp_path / f"network.{extension}")
        for copy in (pickle.loads(pickle.dumps(network)), load(tmp_path / f"network.{extension}")):
            assert_allclose(copy.predict_proba(numbers, "y"), expected)
            assert_allclose(copy.query("y", {"x": edges[0]}).probabilities, expected[1])
        network = copy.fit(rows)
