import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("thorough", deadline=None, max_examples=400, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data, which belong to their authors and are not part of the project."""
    folder = Path(os.environ.get("TIEWAVE_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("needs the public data: set TIEWAVE_SHARED")
    return folder


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A background job starts with Ctrl-C ignored, and the tests that interrupt a fit would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
