"""The values under `sweep`, as the real commands read them."""

import re
import tomllib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from deploy.tests.chart import config_of, find, render
from deploy.tests.command_options import COMMAND_OPTIONS
from dgse.cli.main import cli

# The chart passes these as arguments, from sweep.out and sweep.wait.
ARGUMENTS = {"out", "wait"}
WITHOUT_A_VALUE = {
    "config": "the chart writes that file",
    "scheduler": "it is always the release's own",
    "workers": "it starts local processes in place of the cluster; see worker.replicas",
    "memory_limit": "it is for local processes; see worker.resources",
}
commands = pytest.mark.parametrize("name", ["sweep", "choose"])


def config_text(values):
    return config_of(find(render(values | {"tls.enabled": False}), "Secret", "sweep"))


def sweep_config(values):
    return tomllib.loads(config_text(values))


def values_for(*names):
    """The chart's name for each parameter of these commands."""
    parameters = {parameter.name for name in names for parameter in cli.commands[name].params}
    wanted = parameters - ARGUMENTS - WITHOUT_A_VALUE.keys()
    return {re.sub("_(.)", lambda match: match[1].upper(), parameter) for parameter in wanted}


def test_every_flag_has_a_value_and_every_value_a_flag():
    """A new flag needs a line in values.yaml, values.schema.json and command_options.py."""
    assert values_for("sweep", "choose") == COMMAND_OPTIONS.keys()


@commands
def test_each_value_means_what_its_flag_does(name, tmp_path):
    options = {key: COMMAND_OPTIONS[key] for key in values_for(name)}
    values = {f"sweep.{key}": value for key, (value, _) in options.items()}
    config = tmp_path / "sweep.toml"
    config.write_text(config_text(values | {"sweep.command": name}))
    flags = [flag for _, flags in options.values() for flag in flags]

    def parsed(*arguments):
        return cli.commands[name].make_context(name, ["--out=results", *arguments]).params

    assert parsed(f"--config={config}") == parsed(*flags)


def test_unset_options_are_left_to_the_command():
    assert sweep_config({}) == {}


def test_zero_false_and_large_numbers_keep_their_type():
    values = {
        "sweep.seed": 4_000_000_000,
        "sweep.target": 0,
        "sweep.k": [5],
        "sweep.extraConfig.header": False,
    }
    assert repr(sweep_config(values)) == repr({"header": False, "k": [5], "seed": 4_000_000_000, "target": 0})


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8"), min_size=1))
@example("--out $(HOME) {{ .Release.Name }} `id`; \"a\" 'b' \\n #c: <d>")
@example('x"\nworkers = 9\n---\nkind: Pod')
@example("null")
@example("007")
@example("Größe \x7f \x85 \u2028 🌱")
def test_users_text_stays_text(text):
    values = {"sweep.target": text, "sweep.datasets": [text], "sweep.extraConfig.sheet": text}
    assert sweep_config(values) == {"target": text, "datasets": [text], "sheet": text}


def test_a_sweep_takes_auto_among_its_counts():
    assert sweep_config({"sweep.k": [5, "auto"]}) == {"k": [5, "auto"]}
