"""The `dgse fit` command."""

from pathlib import Path
from typing import Any

import click

from dgse.cli.table_options import pop_read_options, table_options


@click.command("fit")
@click.argument("data")
@click.option(
    "--method", metavar="NAME", default="subclass_equidistant", show_default=True, help="As in `dgse sweep`."
)
@click.option(
    "--model",
    "model_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="File to write.",
)
@click.option(
    "--learner", metavar="NAME", help="Base learner: mlp, svm, tree, nb, logistic or knn.  [default: mlp]"
)
@click.option("--k", type=click.IntRange(min=1), metavar="N", help="Keep N features, chosen by PAM.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.  [default: 0]"
)
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@click.option("--scheduler", metavar="ADDRESS", help="Train the members on this Dask cluster.")
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    default=60,
    help="How long to wait for the scheduler and a worker.  [default: 60]",
)
@table_options
def command(data: str, model_path: Path, **params: Any) -> None:
    """Train a method on all rows and save the model.

    DATA is a table's path or a catalog name.
    """
    from dgse.data.source import check_options_apply, open_table
    from dgse.ensembles.named import make_method
    from dgse.model import fit_model
    from dgse.support.files import check_destination

    check_destination(model_path, "--model", Path(data))
    make_method(params["method"], params["learner"])  # A mistyped name should not wait for a large table.
    options = pop_read_options(params)
    check_options_apply([data], options)
    table = open_table(data, data_dir=params["data_dir"], **options)
    if table.source:
        check_destination(model_path, "--model", table.source.path)
    click.echo(table.describe(), err=True)
    model = fit_model(
        table,
        params["method"],
        estimator=params["learner"],
        k=params["k"],
        random_state=params["seed"],
        client=params["scheduler"],
        wait=params["wait"],
    )
    model.save(model_path)
    click.echo(f"Wrote {model_path}", err=True)
