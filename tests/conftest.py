import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("dgse", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("dgse")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real datasets, which is not part of the repository."""
    folder = Path(os.environ.get("DGSE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real datasets are not here; set DGSE_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DGSE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def no_ambient_data_dir(monkeypatch):
    monkeypatch.delenv("DGSE_DATA_DIR", raising=False)


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored, which Python and its children would inherit."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
