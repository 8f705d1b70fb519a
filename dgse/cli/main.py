"""The `dgse` command."""

from typing import Any

import click

from dgse import __version__
from dgse.cli import choose, evaluate, fit, predict, report, sweep
from dgse.cli.messages import plain_messages
from dgse.cli.process import run
from dgse.support.modules import search_working_folder


class PlainGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if "--trust" in ctx.args:  # The model's classes may be in a file beside the user.
            search_working_folder()
        with plain_messages():
            return super().invoke(ctx)


@click.group(
    cls=PlainGroup, commands=[each.command for each in (choose, sweep, report, fit, evaluate, predict)]
)
@click.version_option(__version__, prog_name="dgse")
def cli() -> None:
    """Choose a classifier for a table, or compare ensembles and feature selections on Dask."""


def main() -> None:
    run(cli, "dgse")
