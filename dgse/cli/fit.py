"""The `dgse fit` command."""

from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import click

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.options import Count, audit_options, class_weight_option, force_option, time_limit_option
from dgse.cli.table_options import pop_read_options, table_options
from dgse.support.files import check_destination, local_path

if TYPE_CHECKING:
    from dgse.model import Model


@click.command("fit")
@click.argument("data")
@click.option(
    "--method",
    "--methods",
    "method",
    metavar="NAME",
    help="As in `dgse sweep`, or your own as MODULE:NAME.  "
    "[default: subclass_auto; with --learner, subclass_equidistant]",
)
@click.option(
    "--model",
    "model_path",
    required=True,
    type=click.Path(dir_okay=False),
    help="File to write.",
)
@click.option("--learner", metavar="NAME", help="Base learner, as in `dgse sweep`.  [default: mlp]")
@click.option("--k", type=Count(), metavar="N|auto", help="Keep N columns, or as few as are enough.")
@click.option(
    "--selector",
    metavar="NAME",
    help="What chooses them: any method of `dgse sweep --k`, such as mrmr.  [default: pam_discriminant]",
)
@class_weight_option
@time_limit_option
@audit_options
@force_option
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
    began, destination = monotonic(), local_path(model_path, "--model")

    from dgse.model import fit_model
    from dgse.model.archive import is_model_file
    from dgse.model.budget import TimeLimit

    check_destination(destination, "--model", Path(data), is_ours=is_model_file, force=params.pop("force"))
    read_options, cluster = pop_read_options(params), pop_cluster_options(params, starts_workers=False)
    limit = TimeLimit.of(params.pop("time_limit"))
    model = fit_model(
        data,
        estimator=params.pop("learner"),
        time_limit=limit and replace(limit, began=began),
        random_state=params.pop("seed"),
        read_options=read_options,
        progress=True,
        **params,
        **cluster,
    )
    model.save(destination, force=True)
    if params["k"] is not None:
        click.echo(describe_selection(model))
    click.echo(f"Wrote {model_path}", err=True)


def describe_selection(model: "Model") -> str:
    """A heading and a line for each required column, with any that could stand in for it."""
    select, required = model.pipeline.named_steps.get("select"), model.required_features
    lines = [f"Kept {len(required):,} of {len(model.features):,} columns. Prediction needs only these:"]
    stand_ins = getattr(select, "stand_ins_", {})
    for name in required:
        others = ", ".join(f"{_shown(other)} ({r:.2f})" for other, r in stand_ins.get(name, {}).items())
        lines.append(f"  {_shown(name)}  (stand-ins: {others})" if others else f"  {_shown(name)}")
    if select is not None and (scores := select.scores_):
        lines.append(
            f"Within the training rows, k = {select.k_:,} had {scores[select.k_]:.1%} "
            f"{select.scoring.replace('_', ' ')} and all features {scores[max(scores)]:.1%}. "
            "k was picked by these scores, so they are no test of the model."
        )
    return "\n".join(lines)


def _shown(name: str) -> str:
    """A name must not break its line or steer the terminal."""
    return name if name.isprintable() else repr(name)
