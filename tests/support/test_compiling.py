import os
import subprocess
import sys

import pytest

KERNELS = """
from dgse.support.compiling import cached_kernel
from toy.helpers import (
    scaled,
)

@cached_kernel()
def outer(x):
    return scaled(x)
"""
HELPERS = """
from dgse.support.compiling import cached_kernel
from .constants import FACTOR

@cached_kernel()
def scaled(x):
    return FACTOR * x
"""
CALL = "from toy.kernels import outer; print(outer(1), outer.stats.cache_hits.total())"
# A file may hold numba's index, but not its machine code.
NEARLY_FULL = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000));"


@pytest.fixture
def call(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/kernels.py").write_text(KERNELS)
    (tmp_path / "toy/helpers.py").write_text(HELPERS)

    def call(factor, prelude="", cache="cache"):
        (tmp_path / "toy/constants.py").write_text(f"FACTOR = {factor}")
        environment = os.environ | dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(tmp_path / cache))
        command = [sys.executable, "-B", "-c", prelude + CALL]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return tuple(map(int, ran.stdout.split()))

    return call


@pytest.mark.slow
def test_the_cache_serves_only_the_current_source_and_survives_a_full_disk(call):
    assert call(2) == (2, 0)
    assert call(2) == (2, 1)
    assert call(3, NEARLY_FULL) == (3, 0)
    assert call(3) == (3, 0)


def test_kernels_run_when_no_cache_folder_is_writable(call, tmp_path):
    (tmp_path / "toy/__pycache__").touch()  # A file in a folder's place stops even root.
    assert call(2, cache="toy/__pycache__") == (2, 0)
    assert not list(tmp_path.rglob("*.nbc"))
