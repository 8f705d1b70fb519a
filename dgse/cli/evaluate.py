"""The `dgse evaluate` command."""

from pathlib import Path
from typing import Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.options import Names
from dgse.cli.table_options import format_options, model_encoder_option, pop_read_options


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("data")
@click.option("--metric", type=Names(), help="More scores to show, such as roc_auc_ovr.")
@click.option(
    "--against",
    metavar="OLD_MODEL",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A model to compare with, on the same rows.",
)
@click.option("--costs", metavar="FILE", help="What each mistake costs.  [default: the model's, if any]")
@click.option("--trust", is_flag=True, help="Allow models that hold pickled objects, which can run any code.")
@click.option("--target", metavar="COL", help="Class column.  [default: as in training]")
@click.option("--groups", metavar="COL", help="Column of rows that are alike.  [default: as in training]")
@click.option("--no-groups", is_flag=True, default=None, help="Score new rows of known groups too.")
@click.option("--skip-unlabelled", is_flag=True, default=None, help="Leave out the rows without a label.")
@model_encoder_option
@format_options
@cluster_options
def command(model_path: Path, data: str, **params: Any) -> None:
    """Score a model on labelled rows, and warn of columns that have drifted.

    DATA, a file, folder, glob or URL, holds the model's columns and the labels. Rows that the model was
    trained on, and other rows of their groups, are left out. A large table is scored on the workers.
    """
    from dgse.model import evaluate_model
    from dgse.report import evaluation_summary

    reading = pop_read_options(params) | pop_cluster_options(params, starts_workers=False)
    click.echo(evaluation_summary(evaluate_model(model_path, data, **params, **reading)))
