"""Model files stay readable, hold no rows, and are refused when they cannot be trusted."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from core.format_1.models import MODELS, answers
from numpy.testing import assert_allclose
from samples import mixed_table

import suffice
from suffice import BayesianLinearRegression, DataError, NaiveBayes, SufficeError

RELEASED = Path(__file__).parent / "format_1"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes):
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def saved(tmp_path):
    suffice.save(BayesianLinearRegression().fit(mixed_table(50), "price"), tmp_path / "m.suffice")
    return tmp_path / "m.suffice"


@pytest.mark.parametrize("name", ["regression", "classifier", "network", "factor_graph"])
def test_files_of_format_1_open_whole(name):
    model, rows = (
        suffice.load(RELEASED / f"{name}.suffice"),
        suffice.read_table(RELEASED / "rows.csv"),
    )
    answer = {
        "regression": lambda: model.partial_fit(rows, "price").predict_interval(rows[:3]),
        "classifier": lambda: (model + model).predict_proba(rows[:3]),
        "network": lambda: model.partial_fit(rows).score_samples(rows[:3]),
        "factor_graph": lambda: model.log_partition({"garden": True}),
    }[name]()
    assert_allclose(answer, json.loads((RELEASED / "answers.json").read_text())[name], rtol=1e-6)


@pytest.mark.parametrize("resaved", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_every_sort_of_model_in_format_1_answers_and_learns_as_it_did(name, resaved, tmp_path):
    model = suffice.load(RELEASED / f"{name}.suffice")
    if resaved:
        suffice.save(model, tmp_path / "m.suffice")
        model = suffice.load(tmp_path / "m.suffice")
    expected = json.loads((RELEASED / "answers.json").read_text())[name]
    for stage, found in answers(name, model).items():
        assert_allclose(found, expected[stage], rtol=1e-6, err_msg=stage)


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize(
    ("model", "target"), [(NaiveBayes(), "grade"), (BayesianLinearRegression(), "price")]
)
def test_names_and_texts_are_not_saved_or_pickled(model, target, rows, tmp_path):
    table = mixed_table(rows).with_columns(person=pl.format("Secret{} Person", pl.int_range(rows)))
    suffice.save(model.fit(table, target, np.full(rows, 3)), tmp_path / "m.suffice")
    for content in (b"".join(members(tmp_path / "m.suffice").values()), pickle.dumps(model)):
        assert b"Secret" not in content
        assert not any(note.encode() in content for note in table["note"][:40])


def test_forgotten_levels_leave_no_name_behind(tmp_path):
    table = mixed_table(100)
    extra = table[:1].with_columns(
        city=pl.lit("Atlantis"), note=pl.lit("atlantis"), grade=pl.lit("Atlantean")
    )
    for model, target in ((NaiveBayes(), "grade"), (BayesianLinearRegression(), "price")):
        model.fit(pl.concat([table, extra]), target).forget(extra, target)
        suffice.save(model, tmp_path / "m.suffice")
        assert b"tlant" not in members(tmp_path / "m.suffice")["header.json"]


def test_damage_is_refused_or_harmless(saved):
    intact, expected = saved.read_bytes(), suffice.load(saved).coef_
    random, refusals = np.random.default_rng(0), 0
    for at in random.integers(0, len(intact), 400):
        flipped = intact[:at] + bytes([intact[at] ^ 1 << random.integers(8)]) + intact[at + 1 :]
        saved.write_bytes(intact[:at] if at % 5 == 0 else flipped)
        try:
            assert np.array_equal(suffice.load(saved).coef_, expected)
        except SufficeError:
            refusals += 1
    assert refusals > 250


def test_a_newer_format_says_to_upgrade(saved):
    header = json.loads(members(saved)["header.json"]) | {"version": 3}
    with pytest.raises(DataError, match=r"version 3.*Upgrade"):
        suffice.load(rewritten(saved, {"header.json": json.dumps(header)}))


def array_header(descr, shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def with_model(model):
    return {"header.json": '{"format": "suffice", "version": 1, "model": ' + model + "}"}


@pytest.mark.parametrize(
    "changes",
    [
        {"0.npy": array_header("<f8", (10**13,))},
        {"0.npy": array_header("|O", (1,)) + pickle.dumps([1])},
        {"0.npy": array_header("<f8", (1,)) + bytes(8)},
        with_model('{"record": "Path", "fields": {}}'),
        with_model('{"record": "Regression", "fields": {}}'),
        with_model("[" * 100_000 + "]" * 100_000),
        with_model("3"),
    ],
    ids=["huge array", "pickle", "wrong shape", "foreign class", "no rows", "deep", "no model"],
)
def test_what_is_not_a_model_is_refused(saved, changes):
    with pytest.raises(DataError, match="damaged"):
        suffice.load(rewritten(saved, changes))
