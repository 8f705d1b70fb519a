"""Describe what programs can rely on. To pin a release: python -m tests.release.surface > VERSION.json"""

import inspect
import json
from importlib import import_module
from pathlib import Path

import click
import yaml

from dgse.cli.main import cli

MODULES = ("dgse", "dgse.codes", "dgse.data", "dgse.ensembles", "dgse.model", "dgse.report", "dgse.sweep")
CHART = Path(__file__).parents[2] / "deploy" / "helm" / "dgse"


def parameters(function):
    """Each as "KIND name" or "KIND name=default"."""
    return [
        f"{p.kind.name} {p.name}" + ("" if p.default is p.empty else f"={p.default!r}")
        for p in inspect.signature(function).parameters.values()
    ]


def python_names():
    names = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_error = isinstance(value, type) and issubclass(value, BaseException)
            names[path] = parameters(value) if callable(value) and not is_error else []
            if isinstance(value, type):
                names |= {f"{path}.{key}": entry for key, entry in _members(value).items()}
    return names


def _members(cls):
    return {
        name: parameters(value) if inspect.isfunction(value) else []
        for base in reversed(cls.__mro__)
        if base.__module__.startswith("dgse")
        for name, value in vars(base).items()
        if not name.startswith("_") and (inspect.isfunction(value) or isinstance(value, property))
    }


def flags():
    found = {}
    for name, command in cli.commands.items():
        for position, param in enumerate(command.params):
            info = param.to_info_dict()
            spellings = [f"#{position}"] if isinstance(param, click.Argument) else param.opts
            for spelling in [*spellings, *param.secondary_opts]:
                found[f"{name} {spelling}"] = {
                    "key": param.name,  # as in a TOML file
                    "default": info["default"],
                    "required": param.required,
                    "takes": "nothing" if info.get("is_flag") else "many" if param.multiple else param.nargs,
                    "choices": list(info["type"].get("choices", ())),
                }
    return found


def chart_values(values=None, prefix=""):
    values = yaml.safe_load((CHART / "values.yaml").read_text()) if values is None else values
    found = {}
    for key, value in values.items():
        is_section = isinstance(value, dict) and value
        found |= chart_values(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return found


if __name__ == "__main__":
    sections = {"python": python_names(), "flags": flags(), "chart": chart_values()}
    blocks = [
        f'"{title}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in rows.items())
        + "\n}"
        for title, rows in sections.items()
    ]
    print("{\n" + ",\n".join(blocks) + "\n}")
