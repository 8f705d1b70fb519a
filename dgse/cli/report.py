"""The `dgse report` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import xarray as xr

    from dgse.model import Choice


@click.command("report")
@click.argument("directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--metric",
    metavar="NAME",
    show_default="the one that the folder was made with, or else accuracy",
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
def command(
    directory: Path, metric: str | None, formats: tuple[str, ...], booktabs: bool, merged: bool
) -> None:
    """Print the report of a sweep or a choice, and rewrite its page.

    DIR is the --out folder of `dgse sweep` or `dgse choose`. A sweep may be unfinished or still running.
    """
    from dgse.report import export_figures, export_tables
    from dgse.report.api import report_of
    from dgse.report.files import set_aside, write_files
    from dgse.report.text import render_text

    subject, metric, keeps_page = _load(directory, metric, merged)
    text, written = render_text(report_of(subject, metric).blocks), list[str]()
    try:
        if keeps_page:
            click.echo(
                "This compares the folder's methods as a sweep. The choice's page stays as it is.", err=True
            )
        else:
            for path, kept in set_aside(directory).items():
                click.echo(f"dgse did not write {path}, so it is kept as {kept}", err=True)
            written += map(str, write_files(subject, directory, metric))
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
    """What to report on, by which score, and whether that would replace the page of a choice."""
    from dgse.model import load_choice
    from dgse.report.statistics.grid import specification
    from dgse.sweep import load_results
    from dgse.sweep.folder import REPORT_NAME

    try:
        choice = load_choice(directory)
    except FileNotFoundError:
        # In a folder of an older format, the page is the only record of the choice.
        page = directory / REPORT_NAME
        keeps_page = page.is_file() and b"<title>A model for " in page.read_bytes()
    else:
        if metric in (None, choice.metric) and not merged:
            return choice, choice.metric, False
        keeps_page = True
    results = load_results(directory, merged=merged)
    return results, metric or specification(results).get("metric") or "accuracy", keeps_page
