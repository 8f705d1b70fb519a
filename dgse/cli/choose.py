"""The `dgse choose` command."""

from dataclasses import replace
from time import monotonic
from typing import Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.messages import FAILED, leave
from dgse.cli.options import (
    Count,
    Names,
    audit_options,
    config_option,
    force_option,
    holdout_options,
    time_limit_option,
)
from dgse.cli.table_options import pop_read_options, table_options
from dgse.support.files import check_destination, local_path


@click.command("choose", context_settings={"show_default": True})
@click.argument("datasets", metavar="DATA", nargs=-1)
@click.option(
    "--methods",
    type=Names(),
    help="In place of the shortlist, any methods of `dgse sweep`, or your own as MODULE:NAME. Of near "
    "equals, the first is recommended.",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="The score to choose by, such as balanced_accuracy, f1_macro, log_loss or roc_auc_ovr.  "
    "[default: accuracy]",
)
@click.option(
    "--costs",
    metavar="FILE",
    help="In place of --metric, a CSV of each mistake's cost: true classes in rows, predicted in columns.",
)
@time_limit_option
@holdout_options(
    test="A table to score the model on. It takes no part in choosing or training.",
    split="A column that marks such rows 'test' and the others 'train', or that numbers the folds.",
    order_by="A column of dates or numbers: train on earlier rows, and score on the latest fifth.",
)
@click.option("--k", type=Count(), metavar="N|auto", help="Keep N columns, or as few as do nearly as well.")
@click.option(
    "--folds", type=click.IntRange(min=2), metavar="N", help="Folds.  [default: by the table's size]"
)
@click.option(
    "--repeats", type=click.IntRange(min=1), metavar="N", help="Reshuffles.  [default: by the table's size]"
)
@audit_options
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.")
@table_options
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@config_option
@cluster_options
@click.option(
    "--out",
    type=click.Path(file_okay=False),
    default="dgse-choice",
    help="Folder for model.dgse, report.html, and the results that a rerun resumes from.",
)
@force_option
def command(datasets: tuple[str, ...], **params: Any) -> None:
    """Find a good method for a table, train it, and say how good it is.

    DATA is a table's path or URL, or a catalog name.
    """
    if len(datasets) != 1:
        raise click.UsageError("Give one table as DATA. `dgse sweep` compares methods on several.")
    began, out = monotonic(), local_path(params.pop("out"), "--out")
    cluster, read_options = pop_cluster_options(params, starts_workers=True), pop_read_options(params)

    from dgse.model import choose_model
    from dgse.model.budget import TimeLimit
    from dgse.report import choice_summary
    from dgse.report.files import write_files
    from dgse.sweep.folder import REPORT_NAME, is_report

    check_destination(out / REPORT_NAME, "--out", is_ours=is_report, force=params["force"])
    limit = TimeLimit.of(params.pop("time_limit"))
    choice = choose_model(
        datasets[0],
        time_limit=limit and replace(limit, began=began),
        random_state=params.pop("seed"),
        out=out,
        extra_files=write_files,
        read_options=read_options,
        **params,
        **cluster,
    )
    click.echo(choice_summary(choice))
    click.echo(f"\nWrote {choice.model_path} and {out / REPORT_NAME}", err=True)
    if choice.procedure.failed:
        leave("Some methods failed, as said above. The same command will try only these again.", FAILED)
