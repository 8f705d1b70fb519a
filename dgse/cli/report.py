"""The `dgse report` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    import xarray as xr

    from dgse.model import Choice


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
    help="Also write the tables to DIR/tables in this format, and the figures to DIR/figures as PDF and SVG. "
    "Can be repeated.",
)
@click.option("--booktabs", is_flag=True, help="Export LaTeX with the rules of the booktabs package.")
@click.option("--merged", is_flag=True, help="Show every sweep that DIR has held, not only the latest.")
def command(directory: Path, metric: str, formats: tuple[str, ...], booktabs: bool, merged: bool) -> None:
    """Print the report of a sweep or a choice, and rewrite its page.

    DIR is the --out folder of `dgse sweep` or `dgse choose`. A sweep may be unfinished or still running.
    """
    from dgse.report import export_figures, export_tables
    from dgse.report.api import report_of
    from dgse.report.files import set_aside, write_files
    from dgse.report.text import render_text

    is_given = click.get_current_context().get_parameter_source("metric") is not ParameterSource.DEFAULT
    subject, metric, keep_report = _load(directory, metric if is_given else None, merged)
    text = render_text(report_of(subject, metric).blocks)
    try:
        for path, kept in set_aside(directory, keep_report=keep_report).items():
            click.echo(f"This does not replace {path}, which is kept as {kept}", err=True)
        written = list(map(str, write_files(subject, directory, metric)))
        for format in dict.fromkeys([*formats, "latex"] if booktabs else formats):
            paths = export_tables(subject, directory / "tables", format, metric=metric, booktabs=booktabs)
            written.append(f"{len(paths)} {format} tables to {directory / 'tables'}")
        if (formats or booktabs) and export_figures(subject, directory / "figures", metric=metric):
            written.append(f"the figures to {directory / 'figures'}")
    finally:
        # A closed pipe must not cost the files, nor a read-only folder the summary.
        click.echo(text)
    for what in written:
        click.echo(f"Wrote {what}", err=True)


def _load(directory: Path, metric: str | None, merged: bool) -> tuple[xr.Dataset | Choice, str, bool]:
    from dgse.report.statistics.grid import specification
    from dgse.sweep import load_results

    results = load_results(directory, merged=merged)
    return results, metric or specification(results).get("metric") or "accuracy", False
