import pytest
from click.testing import CliRunner
from samples import curved, hourly

import suffice
from suffice import AdditiveRegression
from suffice.cli.main import main


@pytest.fixture(scope="session")
def model():
    """Shared, so no test may update it."""
    return AdditiveRegression().fit(curved(1500), "y")


@pytest.fixture(scope="session")
def seasonal():
    return AdditiveRegression().fit(hourly(2000), "y")


@pytest.fixture
def reloaded(tmp_path):
    def reloaded(model):
        suffice.save(model, tmp_path / "m.suffice")
        return suffice.load(tmp_path / "m.suffice")

    return reloaded


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In a folder that has rows.csv."""
    monkeypatch.chdir(tmp_path)
    curved(400).write_csv("rows.csv")

    def run(line, fails=False, **options):
        result = CliRunner().invoke(main, line, catch_exceptions=False, **options)
        assert bool(result.exit_code) == fails, result.output
        return result

    return run
