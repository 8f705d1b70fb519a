"""What can be checked of the image without building it."""

import os
import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from deploy.image import shipped_kernels
from deploy.image.shipped_kernels import LEVELS, settings_for
from deploy.tests.chart import DEPLOY, run

UNREACHED = """
from pathlib import Path
from compile_kernels import exercise, kernels
exercise()
for (module, name), kernel in kernels().items():
    stored = any(Path(kernel.stats.cache_path).glob(f"{module.rpartition('.')[2]}.{name}_*.nbi"))
    if not stored and kernel.targetoptions.get("inline") != "always":
        print("unreached", module, name)
print(len(kernels()))
"""


def test_the_image_pins_every_requirement():
    lines = (DEPLOY / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())["project"]
    names = " ".join(re.findall("--extras (.*)", (DEPLOY / "Dockerfile").read_text())).split()
    assert sorted(names) == sorted(re.findall(r"--extra (\w+)", (DEPLOY / "deploy.mk").read_text()))
    extras = [line for name in names for line in project["optional-dependencies"][name]]
    for requirement in map(Requirement, project["dependencies"] + extras):
        if not requirement.marker or requirement.marker.evaluate({"python_version": "3.11"}):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_the_build_compiles_every_kernel(kernel_cache):
    env = {"NUMBA_CACHE_DIR": str(kernel_cache), "PYTHONPATH": f"{DEPLOY / 'image'}:{DEPLOY.parent}"}
    sources = (path.read_text() for path in (DEPLOY.parent / "dgse").rglob("*.py"))
    declared = sum(text.count("\n@cached_kernel") for text in sources)
    assert run(sys.executable, "-c", UNREACHED, env=env, timeout=600).splitlines() == [str(declared)]


@pytest.mark.parametrize(
    ("lacking", "level"),
    [(None, "x86-64-v4"), ("avx512vl", "x86-64-v3"), ("fma", None), ("avx2", None), ("popcnt", None)],
)
def test_a_cpu_gets_only_kernels_that_it_can_run(lacking, level):
    assert settings_for(LEVELS["x86-64-v4"] - {lacking}).get("NUMBA_CPU_NAME") == level


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    (tmp_path / "shipped").mkdir()
    (tmp_path / "shipped" / "kernel.nbc").write_text("code")
    monkeypatch.setattr(os, "environ", {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    return tmp_path / "shipped"


def test_a_container_starts_with_a_copy_of_the_shipped_kernels(shipped, tmp_path):
    shipped_kernels.adopt(shipped)
    assert (tmp_path / "cache" / "kernel.nbc").read_text() == "code"
    assert sorted(os.listdir(tmp_path)) == ["cache", "shipped"]
    assert settings_for(shipped_kernels.cpu_flags()).items() <= os.environ.items()


def test_python_starts_though_the_kernels_cannot_be_copied(shipped, tmp_path):
    os.environ["NUMBA_CACHE_DIR"] = str(shipped / "kernel.nbc" / "cache")
    shipped_kernels.adopt(shipped)
    assert os.listdir(tmp_path) == ["shipped"]


def test_a_users_own_target_is_left_alone(shipped):
    os.environ["NUMBA_CPU_NAME"] = "znver3"
    shipped_kernels.adopt(shipped)
    assert os.environ["NUMBA_CPU_NAME"] == "znver3"
    assert "NUMBA_CPU_FEATURES" not in os.environ
