"""The `dgse report` command."""

from pathlib import Path

import click


@click.command("report")
@click.argument("directory", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--metric",
    type=click.Choice(["accuracy", "balanced_accuracy", "f1_macro", "log_loss"]),
    default="accuracy",
    show_default=True,
    help="The score to compare.",
)
@click.option(
    "--export",
    "formats",
    type=click.Choice(["csv", "markdown", "latex"]),
    multiple=True,
    help="Also write the tables to DIR/tables in this format. Can be repeated.",
)
def command(directory: Path, metric: str, formats: tuple[str, ...]) -> None:
    """Print a sweep's scores and verdict, and rewrite its report.

    DIR is the sweep's --out folder. The sweep may be unfinished or still running.
    """
    from dgse.report import export_tables, summary, write_report
    from dgse.sweep import load_results

    results = load_results(directory)
    click.echo(summary(results, metric=metric))
    write_report(results, directory / "report.html", metric=metric)
    click.echo(f"Wrote {directory / 'report.html'}", err=True)
    for format in dict.fromkeys(formats):
        paths = export_tables(results, directory / "tables", format, metric=metric)
        click.echo(f"Wrote {len(paths)} {format} tables to {directory / 'tables'}", err=True)
