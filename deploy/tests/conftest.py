"""These tests need the tools that .ci/deploy installs. Without them they fail; they never skip."""

import pytest

from deploy.tests.control_plane import ControlPlane, Namespace
from deploy.tests.network import Network


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with Network(tmp_path_factory.mktemp("control-plane")) as network:
        yield ControlPlane(network)


@pytest.fixture
def namespace(control_plane):
    return Namespace(control_plane)


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path) as network:
        yield network


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("numba")
