import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data; tests that need it skip without it, but not in CI."""
    folder = os.environ.get("SUFFICE_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("SUFFICE_REFERENCE_DATA does not name the reference data")
    return Path(folder)
