"""The `dgse fit` command."""

from pathlib import Path
from typing import Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.options import Count, class_weight_option, whole_columns_option
from dgse.cli.table_options import pop_read_options, table_options

# Rows times classes. A smaller fit is over before worker processes would have started.
SMALL_FIT = 30_000


@click.command("fit")
@click.argument("data")
@click.option(
    "--method", metavar="NAME", default="subclass_equidistant", show_default=True, help="As in `dgse sweep`."
)
@click.option(
    "--model",
    "model_path",
    required=True,
    type=click.Path(dir_okay=False),
    help="File to write.",
)
@click.option("--learner", metavar="NAME", help="Base learner, as in `dgse sweep`.  [default: mlp]")
@click.option("--k", type=Count(), metavar="N|auto", help="Keep N features, or as few as are enough.")
@click.option(
    "--selector",
    metavar="NAME",
    help="What chooses them: any method of `dgse sweep --k`, such as pam_discriminant.  [default: pam]",
)
@whole_columns_option
@class_weight_option
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.  [default: 0]"
)
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@cluster_options
@table_options
def command(data: str, model_path: str, **params: Any) -> None:
    """Train a method on all rows and save the model.

    DATA is a table's path or URL, or a catalog name.
    """
    from dgse.data.source import check_options_apply
    from dgse.ensembles.named import make_method
    from dgse.model import fit_model
    from dgse.model.selection import describe_selection
    from dgse.selection.named import make_selector
    from dgse.support.files import check_destination, local_path
    from dgse.sweep.spec.sources import Source

    destination, workers_asked = local_path(model_path, "--model"), params["workers"]
    check_destination(destination, "--model", Path(data))
    make_method(params["method"], params["learner"])  # A mistyped name should not wait for a large table.
    make_selector(params["selector"] or "pam")
    selection = {
        name: params[name] for name in ("k", "selector", "whole_columns") if params[name] is not None
    }
    if selection and "k" not in selection:
        raise click.UsageError("Selecting features needs their number: give --k N or --k auto.")
    options, cluster = pop_read_options(params), pop_cluster_options(params, starts_workers=False)
    check_options_apply([data], options)
    source, table = Source(data, params["data_dir"], options), None
    if not source.placed(cluster["read_on"], on_a_cluster=cluster["client"] is not None).is_for_workers:
        table = source.open()
        if table.source:
            check_destination(destination, "--model", Path(table.source.path))
        click.echo(table.describe(), err=True)
        if cluster["workers"] and workers_asked is None and len(table.y) * len(table.classes) < SMALL_FIT:
            cluster["workers"] = 0
    model = fit_model(
        table or data,
        params["method"],
        estimator=params["learner"],
        class_weight=params["class_weight"],
        random_state=params["seed"],
        data_dir=params["data_dir"],
        read_options=options,
        progress=True,
        **selection,
        **cluster,
    )
    model.save(destination)
    if selection:
        click.echo(describe_selection(model))
    click.echo(f"Wrote {model_path}", err=True)
