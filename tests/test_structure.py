"""The rules of docs/development.md on who imports what."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STRUCTURE = (ROOT / "docs" / "development.md").read_text(encoding="utf-8").split("\n## ")[1]
PACKAGES = re.findall(r"^\| `(\w+)` \|", STRUCTURE, re.MULTILINE)


def imports_in(package):
    for path in (ROOT / "dgse" / package).rglob("*.py"):
        # `python -m dgse.sweep` is a command.
        for node in () if path.name == "__main__.py" else ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_every_package_is_described():
    assert set(PACKAGES) == {path.parent.name for path in (ROOT / "dgse").glob("*/__init__.py")}


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_those_above_it_and_only_the_engine_knows_dask(package):
    barred = [f"dgse.{later}" for later in PACKAGES[PACKAGES.index(package) + 1 :]]
    barred += [] if package == "engine" else ["dask", "distributed"]
    assert not [name for name in imports_in(package) if any(f"{name}.".startswith(f"{b}.") for b in barred)]
