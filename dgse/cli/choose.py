"""The `dgse choose` command."""

import atexit
import gc
from typing import Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.messages import FAILED, leave
from dgse.cli.options import Count, config_option, holdout_options
from dgse.cli.table_options import pop_read_options, table_options
from dgse.support.files import local_path


@click.command("choose", context_settings={"show_default": True})
@click.argument("datasets", metavar="DATA", nargs=-1)
@click.option(
    "--metric",
    metavar="NAME",
    default="accuracy",
    help="The score to choose by, such as balanced_accuracy, f1_macro, log_loss or roc_auc_ovr.",
)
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
@click.option("--group-copies", is_flag=True, help="Keep rows with equal features in one fold.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.")
@table_options
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@config_option
@cluster_options
@click.option(
    "--out",
    type=click.Path(file_okay=False),
    default="dgse-choice",
    help="Folder for model.dgse, report.html, results.nc and the store that a rerun resumes from.",
)
def command(datasets: tuple[str, ...], **params: Any) -> None:
    """Find a good method for a table, train it, and say how good it is.

    DATA is a table's path or URL, or a catalog name.
    """
    if len(datasets) != 1:
        raise click.UsageError("Give one table as DATA. `dgse sweep` compares methods on several.")
    atexit.register(gc.freeze)  # Collecting the imported libraries would add a second to the exit.
    out = local_path(params.pop("out"), "--out")
    cluster, read_options = pop_cluster_options(params, starts_workers=True), pop_read_options(params)

    from dgse.data.source import check_options_apply
    from dgse.model import choose_model
    from dgse.report import check_replaceable, choice_summary, write_choice

    check_options_apply(list(datasets), read_options)
    check_replaceable(out / "report.html")
    seed = params.pop("seed")
    choice = choose_model(
        datasets[0], out=out, read_options=read_options, random_state=seed, **params, **cluster
    )
    try:
        write_choice(choice, out / "report.html")
    finally:  # a closed pipe must not cost the report, nor a full disk the summary
        click.echo(choice_summary(choice))
    click.echo(f"\nWrote {choice.model_path} and {out / 'report.html'}", err=True)
    if (choice.results["status"] == "failed").any():
        leave("Some methods failed, as said above. The same command will try only these again.", FAILED)
