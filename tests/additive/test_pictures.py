import io

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from samples import awkward_table, curved

from suffice import AdditiveRegression, BayesianLinearRegression, DataError, NaiveBayes, plots
from suffice.report import write_report


def drawn(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().add_subplot(), **options)
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def names(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def test_a_number_is_drawn_as_its_curve_and_band(model):
    ax, curve = drawn(plots.curve, model, level=0.5), model.curve("a", 0.5)
    assert ax.get_title("left") == "Effect of a, with 50% bands"
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "change in y")
    assert_allclose(ax.lines[-1].get_xydata(), curve["value", "mean"])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (curve["lower"].min(), curve["upper"].max())


def test_levels_are_drawn_in_the_order_of_their_effects(model):
    ax = drawn(plots.curve, model, "town")
    assert names(ax.yaxis) == ["York", "Rye", "Hull", "Ely", "Ayr"]
    assert_allclose(ax.collections[-1].get_offsets()[:, 0], [1, 0.5, 0, -0.5, -1], atol=0.1)


def test_of_many_levels_the_commonest_are_drawn_with_the_blank():
    shops = [f"s{at}" for at in range(30) for _ in range(5 + 10 * (at < 19))] + [None] * 40
    model = AdditiveRegression().fit({"shop": shops}, np.arange(len(shops)) / 7)
    ax = drawn(plots.curve, model)
    assert set(names(ax.yaxis)) == {"(blank)", *(f"s{at}" for at in range(19))}
    assert "19 commonest of 30" in ax.get_title("left")


def test_a_few_extreme_rows_do_not_squeeze_the_rest():
    table = curved(1500)
    model = AdditiveRegression().fit(table.with_columns(table["a"].scatter([0, 1], 90.0)), "y")
    for ax in (drawn(plots.curve, model, "a"), drawn(plots.pair, model, "a", "c")):
        assert ax.get_xlabel() == "a (rare extremes left out)"
        assert_allclose(ax.get_xlim(), [-2, 2], atol=0.35)


@pytest.mark.parametrize(
    ("name", "side", "tick"),
    [
        ("when", "xaxis", "2019"),
        ("when (time of day)", "xaxis", "6:00"),
        ("when (time of year)", "xaxis", "Jul"),
        ("when (day of week)", "yaxis", "Monday"),
    ],
)
def test_dates_and_cycles_have_ticks_in_their_own_words(seasonal, name, side, tick):
    ticks = names(getattr(drawn(plots.curve, seasonal, name), side))
    assert tick in (ticks[:1] if tick == "Monday" else ticks)


def test_a_pair_is_drawn_with_both_its_curves(model):
    ax = drawn(plots.pair, model)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "c")
    mesh = ax.collections[0]
    corners = mesh.get_coordinates()
    a, c = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, -1, 0)
    assert np.std(mesh.get_array() - 3 * np.sin(2 * a) - 0.7 * a * c) < 0.25
    assert mesh.norm(0) == 0.5
    assert np.array_equal(
        drawn(plots.pair, model, "c", "a").collections[0].get_array(), mesh.get_array()
    )


@pytest.mark.parametrize(
    ("first", "second", "down"),
    [
        ("city", "area", "city"),
        ("city", "district", "district"),
        ("built", "area", None),
        ("garden", "rooms", None),
    ],
)
def test_pairs_of_every_sort_of_column_are_drawn(first, second, down):
    table = awkward_table(400)
    ranks = table.select(pl.col(first, second).rank("dense").fill_null(0)).to_numpy()
    together = ((ranks - ranks.mean(axis=0)) / ranks.std(axis=0)).prod(axis=1)
    table = table.select(first, second, pl.col("price") + 100 * together)
    model = AdditiveRegression(interactions=[(first, second)]).fit(table, "price")
    ax = drawn(plots.pair, model, first, second)
    assert {ax.get_xlabel().split()[0], ax.get_ylabel().split()[0]} == {first, second}
    assert np.ptp(ax.collections[0].get_array()) > 0
    if down:
        assert set(names(ax.yaxis)) - {"(blank)"} == set(table[down].drop_nulls())


@pytest.mark.parametrize("rows", [1, 60])
def test_every_curve_of_an_awkward_table_can_be_drawn(rows):
    model = AdditiveRegression(interactions=None).fit(awkward_table(rows), "price")
    for term in model.summary()["term"]:
        assert term in plots.curve(model, term, ax=Figure().add_subplot()).get_title("left")


def test_the_wrong_model_or_term_is_refused_in_public_words(model):
    table = curved(60)
    line, classifier = BayesianLinearRegression().fit(table, "y"), NaiveBayes().fit(table, "town")
    plain = AdditiveRegression(interactions=None).fit(table, "y")
    for call, message in (
        (lambda: plots.curve(line), "of an additive regression, not a linear regression"),
        (lambda: plots.pair("m.suffice"), "of an additive regression, not an object of type str"),
        (lambda: plots.coefficients(model), "of a linear regression, not an additive regression"),
        (
            lambda: plots.residuals(classifier, table),
            "of a regression, not a naive Bayes classifier",
        ),
        (lambda: plots.pair(plain), "no pair to draw"),
        (lambda: plots.curve(model, "twon"), "Did you mean 'town'"),
        (lambda: plots.pair(model, "b", "idle"), "a × c"),
    ):
        with pytest.raises(DataError, match=message):
            call()


def test_the_report_has_scores_thirds_curves_and_pairs(run, tmp_path):
    run("fit rows.csv --target y -o m.suffice")
    run("report m.suffice rows.csv -o page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    for words in (
        "Additive regression",
        "highest third",
        "What town adds",
        "a × c",
        "depends on the other",
    ):
        assert words in page


def test_a_report_without_rows_shows_the_cycles(seasonal, tmp_path):
    write_report(seasonal, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "What when (time of day) adds" in page
    assert "highest third" not in page
