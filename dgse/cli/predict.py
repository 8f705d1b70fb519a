"""The `dgse predict` command."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.table_options import format_options, model_encoder_option, pop_read_options
from dgse.support.messages import counted

_FILE = click.Path(dir_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=_FILE)
@click.argument("data")
@click.option(
    "--out",
    required=True,
    metavar="PATH",
    help="File to write, in the format that its name says: .csv, .tsv, .json, .jsonl, .xlsx or .parquet. "
    "- is CSV on standard output. A folder or URL gets Parquet parts in DATA's order, and so does a name "
    "without an extension if DATA is large or is a folder.",
)
@click.option("--id", "ids", metavar="COL", multiple=True, help="Column to copy to the output. Repeatable.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="Write the N likeliest classes with their probabilities, instead of a column for every class.",
)
@click.option(
    "--precision", type=_SHARE, metavar="P", help="Answer only where this share of answers will be right."
)
@click.option(
    "--coverage", type=_SHARE, metavar="P", help="Add a set of classes that holds the true one this often."
)
@click.option(
    "--costs", type=_FILE, help="CSV of costs, by true (rows) and predicted class. Answer by least cost."
)
@click.option(
    "--explain",
    type=click.IntRange(min=1),
    metavar="N",
    help="Add the N columns or words that most favour each answer.",
)
@click.option("--allow-drift", is_flag=True, help="Accept a column that is wholly blank or grossly shifted.")
@click.option("--trust", is_flag=True, help="Allow a MODEL with pickled objects, which can run any code.")
@click.option("--force", is_flag=True, help="Replace an --out that dgse did not write.")
@model_encoder_option
@format_options
@cluster_options
def command(model_path: Path, data: str, out: str, trust: bool, force: bool, **params: Any) -> None:
    """Write each row's predicted label and class probabilities.

    DATA, a file, folder, glob or URL, holds the model's columns in any order. It is read in batches, so it
    may be of any length, and a large table is predicted on the workers. Columns that have drifted since
    training are reported.
    """
    from dgse.data.locations import without_secrets
    from dgse.model.model import load_model
    from dgse.model.parts_folder import check_folder, names_a_folder
    from dgse.model.predicting import Question, is_large, predict_here, predict_on_workers
    from dgse.model.predictions import check_format, is_predictions_file
    from dgse.support.files import check_destination

    def check_out(*, to_folder: bool) -> None:
        if to_folder:
            check_folder(out, data, force=force)
        elif out != "-":
            check_format(out)
            inputs = filter(None, [model_path, Path(data.removeprefix("file://")), question.costs])
            check_destination(out, "--out", *inputs, is_ours=is_predictions_file, force=force)

    question = Question(**{field.name: params.pop(field.name) for field in fields(Question)})
    check_out(to_folder=(to_folder := names_a_folder(out)))
    model = load_model(model_path, trust, text_encoder=params["text_encoder"])
    options = pop_read_options(params)
    is_shared = params["scheduler"] or params["read_on"] == "workers" or is_large(model, data, options)
    if not (to_folder or out == "-" or Path(out).suffix or Path(out).expanduser().exists()):
        to_folder = bool(is_shared) or names_a_folder(data) or "*" in data
        check_out(to_folder=to_folder)
    options |= {"to_folder": to_folder, "ids": params["ids"], "allow_drift": params["allow_drift"]}
    if is_shared or to_folder:
        from dgse.engine.session import Session

        with Session(**pop_cluster_options(params, starts_workers=bool(is_shared))) as session:
            done = predict_on_workers(session, model, data, out, question, **options)
    else:
        done = predict_here(model, data, out, question, **options)
    rows = counted(done.n_rows, "row")
    read = "; ".join([counted(len(model.required_features), "feature"), *done.notes])
    is_partial = done.n_answered < done.n_rows
    answered = f" Sure enough of {done.n_answered:,}; the rest are blank." if is_partial else ""
    wrote = "" if out == "-" else f" Wrote {without_secrets(out)}"
    click.echo(f"Predicted {rows} of {without_secrets(data)} ({read}).{answered}{wrote}", err=True)
    if done.drift:
        click.echo(f"Warning: {done.drift}", err=True)
