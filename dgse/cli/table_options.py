"""The options of every command that reads a table."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

_COLUMN_OPTIONS: dict[str, dict[str, Any]] = {
    "--target": {"metavar": "COL", "help": "Class column, by name or 0-based position.  [default: the last]"},
    "--groups": {"metavar": "COL", "help": "Column whose equal values stay in one fold; not a feature."},
    "--no-groups": {"is_flag": True, "default": None, "help": "Do not group the rows by their subjects."},
    "--keep": {
        "metavar": "COL",
        "multiple": True,
        "help": "Column to use whatever the audit finds. Repeatable.",
    },
    "--drop": {"metavar": "COL", "multiple": True, "help": "Column to leave out. Repeatable."},
    "--categorical": {"metavar": "COL", "multiple": True, "help": "Column of categories. Repeatable."},
    "--text": {"metavar": "COL", "multiple": True, "help": "Column of free text. Repeatable."},
    "--keep-index": {"is_flag": True, "default": None, "help": "Keep a saved row index as a feature."},
    "--skip-unlabelled": {"is_flag": True, "default": None, "help": "Leave out the rows without a label."},
}
_FORMAT_OPTIONS: dict[str, dict[str, Any]] = {
    "--sep": {"metavar": "CHAR", "help": "Field separator: a character, 'tab' or 'space'."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "Decimal mark."},
    "--header/--no-header": {"default": None, "help": "Whether the first row names the columns."},
    "--skip-rows": {"type": click.IntRange(min=0), "metavar": "N", "help": "Lines above the table."},
    "--missing": {
        "metavar": "TEXT",
        "multiple": True,
        "help": "Another mark of a missing value. Repeatable.",
    },
    "--encoding": {"metavar": "NAME", "help": "Text encoding, such as cp1252.  [default: utf-8]"},
    "--sheet": {"metavar": "NAME", "help": "Sheet of a workbook, by name or 0-based position."},
    "--day-first/--month-first": {"default": None, "help": "How to read dates such as 01/02/2024."},
    "--year-first": {"is_flag": True, "default": None, "help": "Read 24/02/01 as a date in 2024."},
}


def format_options(command: _Command) -> _Command:
    """Add the options that say how a file is written."""
    return _with_options(command, _FORMAT_OPTIONS)


def table_options(command: _Command) -> _Command:
    """Add the options for the columns' roles, the text encoder, and how a file is written."""
    encoder = {
        "metavar": "NAME_OR_FOLDER",
        "help": "Also embed the text columns with this pretrained model: a name on the Hugging Face hub, "
        "such as Xenova/all-MiniLM-L6-v2, or a folder. Needs dgse[text].",
    }
    return _with_options(command, _COLUMN_OPTIONS | {"--text-encoder": encoder} | _FORMAT_OPTIONS)


model_encoder_option = click.option(
    "--text-encoder",
    metavar="NAME_OR_FOLDER",
    help="Where the model's text encoder is, if this machine lacks it: a folder, or its name to download it.",
)


def pop_read_options(params: dict[str, Any]) -> dict[str, Any]:
    """Remove the table options from a command's parameters; return those given, for `read_table`.

    ``text_encoder`` stays, since it is no matter of reading.
    """
    names = [flag.split("/")[0][2:].replace("-", "_") for flag in _COLUMN_OPTIONS | _FORMAT_OPTIONS]
    values = {name: params.pop(name, None) for name in names}
    if values.pop("no_groups"):
        if values["groups"] is not None:
            raise click.UsageError("Give --groups or --no-groups, not both.")
        values["groups"] = False
    return {name: value for name, value in values.items() if value not in (None, ())}


def _with_options(command: _Command, options: dict[str, dict[str, Any]]) -> _Command:
    for flag, settings in reversed(options.items()):
        command = click.option(flag, **settings)(command)
    return command
