"""The `dgse evaluate` command."""

from pathlib import Path
from typing import Any

import click

from dgse.cli.options import Names
from dgse.cli.table_options import format_options, pop_read_options


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@click.option("--metric", type=Names(), help="More scores to show, such as roc_auc_ovr.")
@click.option("--target", metavar="COL", help="Class column.  [default: as in training]")
@click.option("--groups", metavar="COL", help="Column of rows that are alike.  [default: as in training]")
@click.option("--skip-unlabelled", is_flag=True, default=None, help="Leave out the rows without a label.")
@format_options
def command(model_path: Path, data: str, metric: list[str] | None, **params: Any) -> None:
    """Score a model on labelled rows, and warn of columns that have drifted.

    DATA, a path or URL, holds the model's columns and the labels.
    Loading MODEL can run code: use only files that you trust.
    """
    from dgse.model import evaluate_model
    from dgse.report import evaluation_summary

    click.echo(
        evaluation_summary(evaluate_model(model_path, data, metric=metric, **pop_read_options(params)))
    )
