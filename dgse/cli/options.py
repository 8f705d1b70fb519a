"""Option types that several commands share, and the TOML file of options."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any

import click

# Far more than any sweep can use; it stops a typo such as 1-5000000000 from filling the memory.
MAX_NUMBERS = 100_000


class Names(click.ParamType):
    name = "a,b"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        parts, depth = [""], 0
        for character in _text(value):  # a comma between brackets belongs to a method's parameters
            depth += (character in "([{") - (character in ")]}")
            if character == "," and depth <= 0:
                parts.append("")
            else:
                parts[-1] += character
        return [part.strip() for part in parts if part.strip()]


class ClassWeight(click.ParamType):
    name = "balanced|a=2,b=1"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "balanced":
            return value
        pairs = [part.rpartition("=") for part in _text(value).split(",")]
        try:
            weights = {label.strip(): float(weight) for label, _, weight in pairs}
        except ValueError:
            weights = {}
        if len(weights) < len(pairs) or "" in weights:
            self.fail(
                f"{value!r} is neither 'balanced' nor a weight for each class, as in a=2,b=1.", param, ctx
            )
        return weights


class Numbers(click.ParamType):
    """Numbers and inclusive ranges, which may have a step: 1-10,25 or 5-50:5."""

    name = "numbers"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[int]:
        numbers: list[int] = []
        for part in _text(value).replace(" ", "").split(","):
            match = re.fullmatch(r"([0-9]{1,15})(?:-([0-9]{1,15})(?::([1-9][0-9]{0,14}))?)?", part)
            span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
            if not span or span[0] < 1:
                self.fail(
                    f"{part!r} is not a number from 1 up, or a range such as 1-50 or 5-50:5.", param, ctx
                )
            if len(numbers) + len(span) > MAX_NUMBERS:
                self.fail(f"that is more than the limit of {MAX_NUMBERS:,} values.", param, ctx)
            numbers.extend(span)
        return numbers


class Counts(Numbers):
    """Numbers of features, among which may be "auto"."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        parts = _text(value).replace(" ", "").split(",")
        numbers = [part for part in parts if part != "auto"]
        counts = super().convert(numbers, param, ctx) if numbers else []
        return [*counts, "auto"] if "auto" in parts else counts


class Count(click.ParamType):
    name = "count"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | str:
        if value != "auto" and not re.fullmatch(r"0*[1-9][0-9]{0,14}", str(value).strip()):
            self.fail(f"{value!r} is neither a number from 1 up nor 'auto'.", param, ctx)
        return value if value == "auto" else int(value)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def config_option(command: Any) -> Any:
    return click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        expose_value=False,
        callback=_read_config,
        help="TOML file of these options, with `datasets` for DATA. Flags override it.",
    )(command)


def audit_options(command: Any) -> Any:
    """The ways to overrule the audit that are not about one column."""
    command = click.option(
        "--shuffle", is_flag=True, help="Do not test forward in time, even if the class lasts along a date."
    )(command)
    return click.option(
        "--group-copies/--no-group-copies",
        default=None,
        help="Keep rows with equal features in one fold.  [default: if chance would give fewer]",
    )(command)


def time_limit_option(command: Any) -> Any:
    return click.option(
        "--time-limit",
        metavar="90s|10m|1h",
        help="How long the whole command may take. What is left out is said.",
    )(command)


def force_option(command: Any) -> Any:
    return click.option("--force", is_flag=True, help="Replace files that dgse did not write.")(command)


def holdout_options(test: str, split: str, order_by: str) -> Any:
    """The three ways in which the data can dictate the split, with a command's own help for each."""

    def add(command: Any) -> Any:
        command = click.option("--order-by", metavar="COL", help=order_by)(command)
        command = click.option("--split", metavar="COL", help=split)(command)
        return click.option("--test", metavar="FILE", help=test)(command)

    return add


def class_weight_option(command: Any) -> Any:
    return click.option(
        "--class-weight",
        type=ClassWeight(),
        help="Weight the classes, in every method that can: 'balanced' or by label.",
    )(command)


def _read_config(ctx: click.Context, config: click.Parameter, path: Path | None) -> None:
    """Make the file's settings the defaults, so that click checks them and flags override them."""
    if path is None:
        return
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise click.BadParameter(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise click.BadParameter(f"{path} is not valid TOML: {error}") from None
    known = {str(param.name): param for param in ctx.command.params if param is not config}
    defaults: dict[str, Any] = {}
    for key, value in settings.items():
        name = key.replace("-", "_")
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}."
            raise click.BadParameter(f"{path} has an unknown key, {key!r}. {hint}")
        if name in defaults:
            raise click.BadParameter(f"{path} sets {name!r} twice.")
        defaults[name] = _as_typed(known[name], value, f"In {path}, {key!r}")
    ctx.default_map = defaults


def _as_typed(param: click.Parameter, value: Any, place: str) -> Any:
    """The value as it would be typed, so that 2.5 or true is not taken for a whole number."""
    takes_many = param.multiple or param.nargs == -1
    items = value if isinstance(value, list) else [value]
    if (
        isinstance(value, list)
        and not takes_many
        and not isinstance(param.type, Names | Numbers | ClassWeight)
    ):
        raise click.BadParameter(f"{place} takes one value, not a list.")
    if any(isinstance(item, list | dict) for item in items):
        raise click.BadParameter(f"{place} must not hold a table or a nested list.")
    return [str(item) for item in items] if takes_many else _text(value)
