import pytest
from distributed import Client
from sklearn.datasets import load_iris, load_wine

from tests.clusters import PATIENCE, Processes


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A client of `dask scheduler` and two `dask worker` processes, for tests that break nothing."""
    with Processes(tmp_path_factory.mktemp("cluster")) as started:
        address = started.scheduler().address
        for _ in range(2):
            started.worker(address, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE)
            yield client


@pytest.fixture(params=["threads", "cluster"])
def client(request):
    return None if request.param == "threads" else request.getfixturevalue("cluster")


@pytest.fixture
def iris():
    return {"iris": load_iris(return_X_y=True)}


@pytest.fixture
def wine():
    return {"wine": load_wine(return_X_y=True)}
