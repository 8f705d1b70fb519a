"""The `dgse report` command."""

from pathlib import Path

import click
from click.core import ParameterSource


@click.command("report")
@click.argument("directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--metric",
    metavar="NAME",
    default="accuracy",
    show_default="the sweep's own --metric, or else accuracy",
    help="The score to compare: accuracy, balanced_accuracy, f1_macro, log_loss, calibration_error, "
    "or one that the sweep added with --scoring.",
)
@click.option(
    "--export",
    "formats",
    type=click.Choice(["csv", "markdown", "latex"]),
    multiple=True,
    help="Also write the tables to DIR/tables in this format. Can be repeated.",
)
@click.option("--booktabs", is_flag=True, help="Export LaTeX with the rules of the booktabs package.")
@click.option("--merged", is_flag=True, help="Show every sweep that DIR has held, not only the latest.")
def command(directory: Path, metric: str, formats: tuple[str, ...], booktabs: bool, merged: bool) -> None:
    """Print a sweep's scores and verdict, and rewrite its report.

    DIR is the sweep's --out folder. The sweep may be unfinished or still running.
    """
    from dgse.report import export_tables, summary, write_report
    from dgse.report.overwriting import set_aside
    from dgse.report.statistics.grid import specification
    from dgse.sweep import load_results

    results = load_results(directory, merged=merged)
    if click.get_current_context().get_parameter_source("metric") is ParameterSource.DEFAULT:
        metric = specification(results).get("metric") or metric
    text, page = summary(results, metric=metric), directory / "report.html"
    try:
        if kept := set_aside(page):
            click.echo(f"dgse did not write {page}, so it is kept as {kept}", err=True)
        write_report(results, page, metric=metric)
        written = [str(page)]
        for format in dict.fromkeys([*formats, *["latex"] * booktabs]):
            paths = export_tables(results, directory / "tables", format, metric=metric, booktabs=booktabs)
            written.append(f"{len(paths)} {format} tables to {directory / 'tables'}")
    finally:
        # A closed pipe must not cost the files, nor a read-only folder the summary.
        click.echo(text)
    for what in written:
        click.echo(f"Wrote {what}", err=True)
