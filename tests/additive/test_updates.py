"""The verbs once rows are no longer held, and every route that rows can take."""

import io
import json
import pickle
import zipfile

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from samples import curved, mixed_table

import suffice
from suffice import AdditiveRegression, BayesianLinearRegression, DataError, SufficeError

NEW = curved(2000, 1)


def fitted(rows, weights=None):
    return AdditiveRegression().fit(rows, "y", weights)


def error(model, rows=NEW):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"].to_numpy()) ** 2))


def coverage(model, rows=NEW):
    lower, upper = model.predict_interval(rows).T
    return np.mean((lower <= rows["y"].to_numpy()) & (rows["y"].to_numpy() <= upper))


def answers(model, rows=NEW[:100]):
    return np.column_stack([*model.predict(rows, return_std=True), model.predict_interval(rows)])


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


@pytest.fixture(scope="module")
def many():
    """More rows than stay in memory, and their model."""
    table = curved(24_000)
    return table, fitted(table)


@pytest.fixture(params=["curved", "priced"])
def split(request):
    """Rows to learn and rows to score: of a signed target, and of a skewed positive one."""
    table = curved(4400)
    if request.param == "priced":
        table = table.with_columns((pl.col("y") / 4).exp())
    return table[:2400], table[2400:]


def test_thirty_rows_in_a_file_and_then_the_rest(split, reloaded):
    table, new = split
    model = reloaded(fitted(table[:30])).partial_fit(table[30:], "y")
    assert error(model, new) < 1.05 * error(fitted(table), new)
    assert 0.86 < coverage(model, new) < 0.94


def test_twelve_updates_through_a_file(split, reloaded):
    (table, new), model = split, AdditiveRegression()
    for rows in table.iter_slices(200):
        model = reloaded(model.partial_fit(rows, "y"))
    assert error(model, new) < 1.15 * error(fitted(table), new)
    assert 0.86 < coverage(model, new) < 0.95


def test_five_shards_fitted_apart(split, reloaded):
    table, new = split
    shards = [reloaded(fitted(rows)) for rows in table.iter_slices(480)]
    model = sum(shards)
    assert error(model, new) < 1.15 * error(fitted(table), new)
    assert error(model, new) < min(error(shard, new) for shard in shards)
    assert 0.86 < coverage(model, new) < 0.95


def test_later_rows_bring_a_new_range_and_new_levels(reloaded):
    table = curved(2000)
    early = (pl.col("a") < 0) & (pl.col("town") != "York")
    model = reloaded(fitted(table.filter(early))).partial_fit(table.filter(~early), "y")
    assert error(model) < 1.15 * error(fitted(table))


def test_rows_past_the_sample_all_count(many):
    table, model = many
    assert error(model) < 0.52
    assert 0.88 < coverage(model) < 0.92
    assert model.model_.summary.statistics.pending is None

    def band(one):
        return (one.curve("town")["upper"] - one.curve("town")["lower"]).mean()

    assert band(model) / band(fitted(table[:6000])) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("order", ["idle", "a", "town", "y"])
def test_a_long_stream_is_near_one_fit_in_any_order(many, order):
    table, whole = many
    model = AdditiveRegression()
    for rows in table.sort(order).iter_slices(6000):
        model.partial_fit(rows, "y")
    assert error(model) < 1.15 * error(whole)
    assert 0.85 < coverage(model) < 0.95


def test_on_a_kept_basis_updates_add_and_subtract_exactly(many, reloaded):
    start, more = reloaded(many[1]), curved(600, 2).with_columns(pl.col("y") + 1)
    at_once = reloaded(reloaded(start).partial_fit(more, "y"))
    in_two = reloaded(reloaded(start).partial_fit(more[:200], "y")).partial_fit(more[200:], "y")
    assert_allclose(answers(in_two), answers(at_once), atol=1e-4)
    assert np.mean(at_once.predict(NEW) - start.predict(NEW)) == pytest.approx(
        600 / 24_600, rel=0.2
    )
    assert_allclose(answers(at_once.forget(more, "y")), answers(start), atol=1e-4)


def test_a_saved_model_forgets_bad_rows(reloaded):
    good, bad = curved(1500), curved(100, 2).with_columns(pl.col("y") + 3)
    model = reloaded(fitted(pl.concat([good, bad])))
    before = error(model)
    assert error(model.forget(bad, "y")) < min(before, 1.05 * error(fitted(good)))


@pytest.mark.parametrize("saved", [False, True])
def test_rows_never_seen_cannot_be_forgotten(saved, reloaded):
    model = reloaded(fitted(curved(300))) if saved else fitted(curved(300))
    before = answers(model)
    for rows in (curved(100, 5), curved(5).with_columns(pl.col("y") + 30), curved(400)):
        with pytest.raises(DataError, match="cannot be forgotten"):
            model.forget(rows, "y")
    assert np.array_equal(answers(model), before)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("factor", [1, 0.25, 0.01])
def test_decay_lets_new_rows_outweigh_old_ones(saved, factor, reloaded):
    old, new = fitted(curved(800)), curved(800, 2).with_columns(pl.col("y") + 1)
    model = (reloaded(old) if saved else fitted(curved(800))).decay(factor).partial_fit(new, "y")
    shift = np.mean(model.predict(NEW) - old.predict(NEW))
    assert shift == pytest.approx(1 / (1 + factor), abs=0.08)


@pytest.mark.parametrize("rows", [1000, 14_000])
def test_weights_tilt_the_fit(rows):
    raised = np.arange(rows) % 2
    table = curved(rows).with_columns(pl.col("y") + raised)
    model = fitted(table, 0.5 + raised)
    assert np.mean(model.predict(NEW) - NEW["y"].to_numpy()) == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize("rows", [400, 12_000])
def test_every_route_gives_the_same_model(rows, run, tmp_path):
    table = curved(rows)
    table.write_csv("rows.csv")
    table.write_parquet("rows.parquet")
    run("fit - --target y -o piped.suffice", input=(tmp_path / "rows.csv").read_bytes())
    arrays = {name: column.to_numpy() for name, column in table.to_dict().items()}
    routes = {"arrays": arrays, "pandas": table.to_pandas(), "lazy": table.lazy()}
    routes |= {name: name for name in ("rows.csv", "rows.parquet")}
    routes["dask"] = dd.from_pandas(table.to_pandas(), npartitions=3)
    models = {name: fitted(route) for name, route in routes.items()}
    expected = answers(fitted(table))
    for name, model in (models | {"piped": suffice.load("piped.suffice")}).items():
        # Past the sample's size, files and partitions choose the basis from other rows.
        exact = rows == 400 or name in ("arrays", "pandas")
        assert np.abs(answers(model) - expected).mean() < (1e-5 if exact else 0.04), name


def test_a_matrix_gives_the_model_of_its_frame():
    table = curved(400).drop("town")
    X, y = table.drop("y").to_numpy().copy(), table["y"].to_numpy()
    model, expected = AdditiveRegression().fit(X, y), answers(fitted(table), table)
    rows = X.copy()
    X[:] = 0  # The model holds a copy.
    assert_allclose(answers(model, rows), expected, atol=1e-4)


@pytest.mark.parametrize("target", ["price", "income"])
def test_saved_and_pickled_models_answer_alike(target, reloaded):
    model = AdditiveRegression({"area": "linear"}, [("area", "city")]).fit(mixed_table(300), target)
    rows = mixed_table(50, 1)
    for copy in (reloaded(model), reloaded(reloaded(model)), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert_allclose(answers(copy, rows), answers(model, rows), rtol=1e-9)
        assert_allclose(copy.sample(rows, 3, 0), model.sample(rows, 3, 0), rtol=1e-9)
        assert copy.summary().equals(model.summary())
        assert copy.curve("built").equals(model.curve("built"))


@pytest.mark.parametrize("rows", [40, 400, 11_000])
def test_no_value_of_one_row_is_saved_or_pickled(rows, tmp_path):
    random = np.random.default_rng(0)
    salary, age = random.lognormal(10, 1, rows), random.uniform(20, 70, rows)
    table = pl.DataFrame(
        {
            "email": [f"secret{at}@example.org" for at in range(rows)],
            "team": random.choice(["red", "blue"], rows),
            "salary": salary,
            "age": age,
            "y": salary / 7 + age * random.uniform(50, 90, rows),
        }
    )
    model = fitted(table)
    suffice.save(model, tmp_path / "m.suffice")
    contents, numbers = members(tmp_path / "m.suffice"), []
    json.loads(contents["header.json"], parse_float=lambda text: numbers.append([float(text)]))
    numbers += [
        np.load(io.BytesIO(c)).ravel() for name, c in contents.items() if name.endswith("npy")
    ]
    saved, private = (
        np.sort(np.concatenate(numbers)),
        table["salary", "age", "y"].to_numpy().ravel(),
    )
    assert np.array_equal(*(saved.searchsorted(private * (1 + step)) for step in (-1e-11, 1e-11)))
    for content in (b"".join(contents.values()), pickle.dumps(model)):
        assert b"secret" not in content
        assert not any(value.tobytes() in content for value in private[:30])


@pytest.mark.parametrize("rows", [12, 400])
def test_a_name_that_only_one_row_has_is_not_saved(rows, tmp_path):
    table = curved(rows)
    suffice.save(
        fitted(table.with_columns(table["town"].scatter(0, "Loner"))), tmp_path / "m.suffice"
    )
    assert b"Loner" not in members(tmp_path / "m.suffice")["header.json"]


def test_flipped_bits_are_refused_or_harmless(model, tmp_path):
    suffice.save(model, path := tmp_path / "m.suffice")
    intact, random, refusals = path.read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(0, len(intact), 40):
        flipped = intact[:at] + bytes([intact[at] ^ 1 << random.integers(8)]) + intact[at + 1 :]
        path.write_bytes(intact[:at] if at % 5 == 0 else flipped)
        try:
            assert np.array_equal(answers(suffice.load(path)), answers(model))
        except SufficeError:
            refusals += 1
    assert refusals > 30


@pytest.mark.parametrize(
    "spoil",
    [lambda a: a[:-1], lambda a: np.concatenate([a, a]), lambda a: a[None], lambda a: a * np.nan],
    ids=["short", "long", "deeper", "blank"],
)
def test_a_fitted_array_that_does_not_fit_is_refused_on_loading(spoil, tmp_path):
    model = fitted(curved(300).select("a", "c", "town", pl.col("y").exp()))
    suffice.save(model, path := tmp_path / "m.suffice")
    intact, names, accepted = members(path), [], []
    header = json.loads(intact["header.json"])
    del header["fitted"]["product_spectra"]  # Those of all but the last pair are short by design.
    parts = json.dumps([header["fitted"], header["statistics"]["cross_products"]])
    json.loads(parts, object_hook=lambda entry: names.append(entry.get("array")))
    for name in (f"{name}.npy" for name in names if name is not None):
        array, spoiled = np.load(io.BytesIO(intact[name])), io.BytesIO()
        if not array.size:
            continue
        np.save(spoiled, spoil(array))
        write_members(path, intact | {name: spoiled.getvalue()})
        try:
            suffice.load(path)
            accepted.append((name, array.shape))
        except DataError as refusal:
            assert "damaged" in str(refusal)  # noqa: PT017
    assert len(names) > 20
    assert accepted == []


def test_models_that_differ_do_not_add(model):
    table = curved(50)
    for other in (AdditiveRegression(interactions=None), BayesianLinearRegression()):
        with pytest.raises(DataError):
            model + other.fit(table, "y")
