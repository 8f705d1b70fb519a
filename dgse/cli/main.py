"""The `dgse` command."""

from typing import Any

import click

from dgse import __version__
from dgse.cli import fit, predict, report, sweep
from dgse.cli.messages import plain_messages


class PlainGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with plain_messages():
            return super().invoke(ctx)


@click.group(cls=PlainGroup, commands=[sweep.command, report.command, fit.command, predict.command])
@click.version_option(__version__, prog_name="dgse")
def cli() -> None:
    """Compare classifier ensembles and feature selections on Dask, then train and use the best."""
