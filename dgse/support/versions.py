"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import sklearn

import dgse

RECORDED_LIBRARIES = ("dask", "distributed", "numba", "numpy", "pandas", "scikit-learn", "scipy", "xarray")
# These only present results, so a change in them leaves stored cells valid.
PRESENTATION_PACKAGES = ("cli", "model", "report")


def critical_versions() -> dict[str, str]:
    """The versions that the client and the workers must share."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"Python": python, "dgse": dgse.__version__, "scikit-learn": sklearn.__version__}


def recorded_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in RECORDED_LIBRARIES}
    return {"dgse": dgse.__version__, "python": platform.python_version(), **libraries}


@cache
def code_version() -> str:
    """Changes with any edit to the code that computes a cell, released or not."""
    root = Path(dgse.__file__).parent
    digest = hashlib.sha256(sklearn.__version__.encode())
    for path in sorted(root.rglob("*.py")):
        if path.relative_to(root).parts[0] not in PRESENTATION_PACKAGES:
            digest.update(path.read_bytes())
    return digest.hexdigest()
