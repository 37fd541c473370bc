import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from samples import blobs
from scipy import sparse, stats

from suffice import DataError, NaiveBayes, evaluate, plots
from suffice.plots.style import PALETTE


def bars(ax):
    names = [text.get_text() for text in ax.get_yticklabels()]
    return dict(
        zip(names, np.array([[b.get_width() for b in own] for own in ax.containers]).T, strict=True)
    )


def test_gaussian_curves_are_the_textbook_densities(ax):
    X, y = blobs(90)
    plots.distributions(NaiveBayes("gaussian", None, calibrate=False).fit(X, y), 1, ax=ax)
    assert len(ax.lines) == 3
    for label, line in enumerate(ax.lines):
        own = X[y == label, 1]
        expected = stats.norm(own.mean(), own.std(ddof=1)).pdf(line.get_xdata())
        assert line.get_ydata() == pytest.approx(expected)


def test_poisson_steps_are_the_probabilities(ax):
    model = NaiveBayes("poisson", None, calibrate=False).fit([[1], [3], [6], [8]], [0, 0, 1, 1])
    for rate, line in zip((2, 7), plots.distributions(model, ax=ax).lines, strict=True):
        x, y = line.get_data()
        assert y[::2] == pytest.approx(stats.poisson(rate).pmf(x[::2] + 0.5))


@pytest.mark.parametrize(
    ("kind", "values"), [("categorical", "ab"), (None, [0, 1]), ("binned", [2, 9])]
)
def test_bars_are_the_frequencies(kind, values, ax):
    data = {"x": [values[at] for at in (0, 0, 0, 1, 1, 1)]}
    plots.distributions(NaiveBayes(kind, None, calibrate=False).fit(data, list("uuuuvv")), ax=ax)
    assert bars(ax)[str(values[0])] == pytest.approx([0.75, 0])
    assert bars(ax)[str(values[1])] == pytest.approx([0.25, 1])


@pytest.mark.parametrize("whole", [True, False])
def test_bins_are_redrawn_as_the_histogram_of_the_rows(whole, ax):
    x = np.random.default_rng(0).gamma(3, 5, 40_000)
    x = x.round() if whole else x
    plots.distributions(NaiveBayes("binned").fit(x[:, None], np.arange(len(x)) % 2), ax=ax)
    edges, heights = ax.lines[0].get_data()
    assert heights[::2] == pytest.approx(np.histogram(x, np.unique(edges))[0] / len(x), abs=0.01)


@pytest.mark.parametrize("kind", ["counts", "complement", "bernoulli"])
def test_a_bag_shows_its_most_telling_items(kind, ax):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    X = random.poisson(0.2, (200, 300))
    X[:, 17], X[:, 230] = 2 * y, 2 - 2 * y
    model = NaiveBayes(kind).fit(sparse.csr_array(X), y)
    assert {"x17", "x230"} <= bars(plots.distributions(model, ax=ax)).keys()
    assert list(bars(plots.distributions(model, "x17", ax=ax.figure.add_subplot()))) == ["x17"]


@pytest.mark.parametrize("column", ["area", "income", "city", "garden", "built", "note"])
def test_every_sort_of_column_has_a_distribution(classifier, column, ax):
    plots.distributions(classifier, column, classes=["top", "low"], ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["top", "low"]
    assert ax.get_title("left") == f"{column} by grade (2 of 3 classes)"


@pytest.mark.parametrize("costs", [None, {"go": {0: 0, 1: 4, 2: 1}, "stop": {0: 1, 1: 0, 2: 1}}])
def test_regions_are_the_models_choices_with_other_columns_blank(costs, ax):
    X, y = blobs(300)
    model = NaiveBayes().fit(X, y)
    [image] = plots.decision_regions(model, X, y, [3, 1], costs=costs, ax=ax).images
    left, right, bottom, top = image.get_extent()
    pixels = np.asarray(image.get_array())
    up, across = np.random.default_rng(0).integers(0, len(pixels), (2, 500))
    rows = np.full((500, 4), np.nan)
    rows[:, 3] = left + (across + 0.5) / len(pixels) * (right - left)
    rows[:, 1] = bottom + (up + 0.5) / len(pixels) * (top - bottom)
    chosen = 3 + (model.decide(rows, costs) == "stop") if costs else model.predict(rows)
    assert len(set(chosen)) > 1
    assert pixels[up, across, :3] == pytest.approx(np.array([to_rgb(PALETTE[at]) for at in chosen]))


@pytest.mark.parametrize("columns", [("city", "income"), ("garden", "built")])
@pytest.mark.parametrize("with_rows", [True, False])
def test_regions_take_categories_dates_and_blanks(classifier, table, columns, with_rows, ax):
    plots.decision_regions(classifier, table if with_rows else None, columns=columns, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == columns
    assert np.isfinite(ax.images[0].get_array()).all()


def test_reliability_is_the_evaluations(classifier, table, ax):
    evaluation = evaluate(classifier, table, "grade")
    dots = plots.reliability(evaluation, ax=ax).collections[-1].get_offsets()
    assert dots.T.tolist() == [evaluation.curve["stated"], evaluation.curve["observed"]]
    assert "5-fold" in ax.get_title("left")
    with pytest.raises(DataError, match="coverage is for a regression"):
        plots.coverage(evaluation, ax=ax)


@pytest.mark.parametrize("options", [{}, {"most": 6}, {"cells": False}, {"label": "top"}])
def test_reasons_add_up_to_the_log_odds(classifier, table, options, ax):
    found = bars(plots.reasons(classifier, table, 5, **options, ax=ax))
    explanation = classifier.explain(table[5], options.get("label"))
    assert sum(found.values()) == pytest.approx(explanation["log_odds"][0])
    assert any(name.startswith("“") for name in found) == options.get("cells", True)


def test_a_row_comes_in_many_forms(classifier, table, ax):
    forms = [table[3], table.row(3, named=True), table.to_pandas().iloc[3], table[3].to_pandas()]
    found = [
        list(bars(plots.reasons(classifier, row, ax=ax.figure.add_subplot()))) for row in forms
    ]
    assert found == [found[0]] * 4
    with pytest.raises(DataError, match="no row 300"):
        plots.reasons(classifier, table, 300, ax=ax)


def test_certain_reasons_are_drawn_finite(ax):
    data = pl.DataFrame({"prior": list("aabb"), "y": list("uuvv")})
    plots.reasons(NaiveBayes(prior=None, calibrate=False).fit(data, "y"), data, ax=ax)
    assert 0 < bars(ax)["prior = a"][0] < np.inf
    assert ax.texts[0].get_text() == "+inf"


def test_unused_columns_are_refused(table, ax):
    model = NaiveBayes({"area": "ignore"}).fit(table, "grade")
    with pytest.raises(DataError, match="no use of 'area'"):
        plots.distributions(model, "area", ax=ax)
    with pytest.raises(DataError, match="two different columns"):
        plots.decision_regions(model, columns=["city"], ax=ax)


@pytest.mark.parametrize("weight", [1, 50])
def test_a_weight_on_all_rows_leaves_the_ranking_of_columns(weight, ax):
    random, y = np.random.default_rng(0), np.arange(400) % 2
    words = np.where(random.random(400) < 0.95, y, 1 - y)
    notes = [f"{('dull', 'fine')[word]} item{random.integers(9)}" for word in words]
    data = {"size": random.normal(0.6 * y), "noise": random.normal(size=400), "note": notes}
    model = NaiveBayes({"note": "text"}).fit(data, y, sample_weight=np.full(400, weight))
    assert plots.distributions(model, ax=ax).get_title("left").startswith("note by")


def test_text_with_telling_blanks_shows_its_words(ax):
    notes = ["fine work", "fine", None, None] * 20 + ["dull work"] * 80
    model = NaiveBayes({"note": "text"}).fit({"note": notes}, [0] * 80 + [1] * 80)
    assert ("note", "blank") in model.model_.posterior.terms
    assert bars(plots.distributions(model, "note", ax=ax)).keys() == {"fine", "dull", "work"}
