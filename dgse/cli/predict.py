"""The `dgse predict` command."""

from pathlib import Path
from typing import Any

import click

from dgse.cli.table_options import format_options, pop_read_options

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=_FILE)
@click.argument("data")
@click.option("--out", required=True, type=click.Path(dir_okay=False), help="CSV file to write.")
@click.option("--id", "ids", metavar="COL", multiple=True, help="Column to copy to the output. Repeatable.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Write the N likeliest classes with their probabilities, instead of a column for every class.",
)
@click.option(
    "--trust", is_flag=True, help="Allow a MODEL that holds pickled objects, which can run any code."
)
@format_options
def command(
    model_path: Path, data: str, out: str, ids: tuple[str, ...], top: int | None, trust: bool, **params: Any
) -> None:
    """Write each row's predicted label and class probabilities.

    DATA, a path or URL, holds the model's columns in any order.
    """
    from dgse.data.locations import without_secrets
    from dgse.model import load_model
    from dgse.model.model import predict_file
    from dgse.model.predictions import write_predictions
    from dgse.support.files import check_destination, local_path

    destination = local_path(out, "--out")
    check_destination(destination, "--out", model_path, Path(data.removeprefix("file://")))
    model = load_model(model_path, trust)
    predictions, notes = predict_file(model, data, ids, pop_read_options(params), top)
    write_predictions(predictions, destination)
    read = "; ".join([f"{len(model.features)} features", *notes])
    rows = f"{len(predictions)} row{'s' * (len(predictions) > 1)}"
    click.echo(f"Predicted {rows} of {without_secrets(data)} ({read}). Wrote {out}", err=True)
