"""Each JSON file here lists what a release offered. Never edit one: later releases may only add to it."""

import json
from pathlib import Path

import pytest

from tests.release import surface

releases = pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.json")), ids=lambda p: p.stem)


def pinned(path, section):
    return json.loads(path.read_text())[section]


def by_position(parameters):
    return [parameter for parameter in parameters if parameter.startswith("POSITIONAL")]


@releases
def test_calls_that_worked_still_do(path):
    today = surface.python_names()
    for name, old in pinned(path, "python").items():
        assert name in today
        new = today[name]
        assert by_position(new)[: len(by_position(old))] == by_position(old), name
        assert set(old) <= set(new), name
        assert all("=" in added or added.startswith("VAR") for added in set(new) - set(old)), name


@releases
def test_flags_keep_their_meaning(path):
    today, old_flags = surface.flags(), pinned(path, "flags")
    for flag, old in old_flags.items():
        new = today[flag]
        assert [new[key] for key in ("key", "default", "takes")] == [old["key"], old["default"], old["takes"]]
        assert new["required"] <= old["required"], flag
        assert not new["choices"] or set(old["choices"]) <= set(new["choices"]), flag
    commands = {flag.split()[0] for flag in old_flags}
    added = [flag for flag in today.keys() - old_flags.keys() if flag.split()[0] in commands]
    assert not [flag for flag in added if today[flag]["required"]]


@releases
def test_the_chart_keeps_its_values(path):
    today = surface.chart_values()
    for name, default in pinned(path, "chart").items():
        assert today[name] == default, name
