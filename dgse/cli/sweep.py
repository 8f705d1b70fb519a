"""The `dgse sweep` command, which is also `python -m dgse.sweep`."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from dgse.cli.cluster_options import cluster_options, pop_cluster_options
from dgse.cli.messages import FAILED, leave, plain_messages
from dgse.cli.options import (
    Counts,
    Names,
    Numbers,
    audit_options,
    class_weight_option,
    config_option,
    force_option,
    holdout_options,
)
from dgse.cli.table_options import pop_read_options, table_options
from dgse.support.files import check_destination, local_path
from dgse.sweep.presets import PRESETS

if TYPE_CHECKING:
    import xarray as xr

DEMO_DATASETS = ("iris", "wine")
POSITIVE = click.IntRange(min=1)


@click.command("sweep", context_settings={"show_default": True})
@click.argument("datasets", metavar="[DATA]...", nargs=-1)
@click.option(
    "--methods",
    type=Names(),
    help="single, bagging, rsm, adaboost, subclass_equidistant, subclass_distance, subclass_mi (the default "
    "seven), subclass_auto, subclass_plus, ovo, ova, ecoc, sparse_ecoc, decoc, random_forest, extra_trees, "
    "largest_class, any learner, or MODULE:NAME of your own classifier or code. Each may have parameters: "
    "'ovo(learner=tree, decoding=mine:decode)', 'tuned=logistic(C=tune(0.1,1,10))'. With --k: "
    "pam, pam_relevance, anova, random, all (the default five), pam_discriminant, mrmr, pam_raw, "
    "pam_correlation, hierarchical, clarans, dbscan.",
)
@click.option(
    "--learner",
    metavar="NAME",
    help="Base learner: mlp (the default), svm, tree, nb, logistic, knn, gradient_boosting or MODULE:NAME, "
    "with any parameters. With --k, the classifier: any method, by default nb.",
)
@click.option("--sizes", type=Numbers(), help="Ensemble sizes to score, such as 1-50 or 5-50:5.")
@click.option("--k", type=Counts(), help="Compare feature selectors that keep this many, such as 20,50,auto.")
@click.option(
    "--metric", metavar="NAME", help="The score of the verdict, and of tuning.  [default: accuracy]"
)
@click.option(
    "--scoring",
    type=Names(),
    help="More scores: scikit-learn's names, such as roc_auc_ovr, or a scorer as [LABEL=]MODULE:NAME.",
)
@class_weight_option
@click.option("--folds", type=click.IntRange(min=2), metavar="N", default=10, help="Stratified folds.")
@click.option("--repeats", type=POSITIVE, metavar="N", default=1, help="Times to reshuffle the folds.")
@audit_options
@holdout_options(
    test="In place of folds, train on DATA and test on this table.",
    split="In place of folds, a column that marks rows 'train' or 'test', or numbers their folds.",
    order_by="A column of dates or numbers. Each fold then tests a period on the rows before it.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.")
@table_options
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), help="Run a paper's experiment beside its figures."
)
@config_option
@cluster_options
@click.option("--batch", type=POSITIVE, metavar="N", help="Members per submission.  [default: by timing]")
@click.option(
    "--out",
    type=click.Path(file_okay=False),
    default="dgse-results",
    help="Folder for results.nc, report.html and the store that a rerun resumes from.",
)
@force_option
@click.option("--dry-run", is_flag=True, help="Check the input and count the fits; train nothing.")
@plain_messages()
def command(**params: Any) -> None:
    """Cross-validate methods on datasets, and print which is best.

    Each DATA is a table's path or a catalog name. With none, a demo runs on the bundled iris and wine.
    """
    out, dry_run = local_path(params["out"], "--out"), params["dry_run"]
    cluster = pop_cluster_options(params, starts_workers=not dry_run)
    options = _what_to_sweep(params) | cluster

    from dgse.report import summary
    from dgse.report.files import write_files
    from dgse.sweep import sweep_ensembles, sweep_features
    from dgse.sweep.folder import REPORT_NAME, is_report

    check_destination(out / REPORT_NAME, "--out", is_ours=is_report, force=params["force"])
    results = (sweep_features if "k" in options else sweep_ensembles)(**options, out=out)
    if dry_run:
        _print_fits(results)
        return
    metric = params["metric"] or "accuracy"
    try:
        write_files(results, out, metric=metric)
    finally:  # a closed pipe must not cost the report, nor a full disk the summary
        click.echo(summary(results, metric=metric))
    if params["preset"]:
        _print_beside_paper(results, PRESETS[params["preset"]].note)
    click.echo(f"\nWrote {out / 'report.html'} and {out / 'results.nc'}", err=True)
    if (results["status"] == "failed").any():
        leave("Some cells failed, as said above. The same command will try only these again.", FAILED)


def _what_to_sweep(params: dict[str, Any]) -> dict[str, Any]:
    from dgse.data.source import check_options_apply

    sources, methods, k = list(params["datasets"]), params["methods"], params["k"]
    if preset := PRESETS.get(params["preset"]):
        if k and preset.k is None:
            raise click.UsageError(f"--k does not go with --preset {params['preset']}.")
        sources, methods, k = sources or list(preset.datasets), methods or preset.methods, k or preset.k
    if k and params["sizes"]:
        raise click.UsageError("--sizes is for ensembles and --k for feature selection; give one of them.")
    has_folds = click.get_current_context().get_parameter_source("folds") is ParameterSource.COMMANDLINE
    if has_folds and (params["test"] or params["split"]):
        raise click.UsageError("--test and --split fix the split, so --folds does not go with them.")
    sources, read_options = sources or list(DEMO_DATASETS), pop_read_options(params)
    check_options_apply(sources, read_options)
    same = ("scoring", "metric", "class_weight", "repeats", "group_copies", "data_dir", "batch", "dry_run")
    return {
        "datasets": sources,
        "methods": methods,
        "read_options": read_options,
        "cv": params["folds"],
        "random_state": params["seed"],
        **(
            {"k": k, "classifier": params["learner"]}
            if k
            else {"sizes": params["sizes"], "estimator": params["learner"]}
        ),
        **{name: params[name] for name in (*same, "test", "split", "order_by", "shuffle", "force")},
        "text_encoder": params["text_encoder"],
        "audit": preset is None,
    }


def _print_fits(results: "xr.Dataset") -> None:
    fits = results["n_fits"].to_pandas()
    for dataset, counts in fits.iterrows():
        click.echo(f"{dataset}: {', '.join(f'{method} {count}' for method, count in counts.items())}")
    cautions = {
        "AdaBoost": " Boosting may stop early.",
        "SubclassAuto": " subclass_auto adds fits where held-out rows show a gain.",
        "GridSearchCV": " Each tuned fit tries every candidate on three inner folds.",
    }
    said = "".join(text for name, text in cautions.items() if name in results.attrs["specification"])
    click.echo(f"{fits.to_numpy().sum()} fits in all.{said}")


def _print_beside_paper(results: "xr.Dataset", note: str) -> None:
    from dgse.sweep.presets import compare_with_paper

    table = compare_with_paper(results)[["dgse", "paper"]]
    if table.empty:
        return
    pair = "{0[dgse]:.2f} ({0[paper]:.2f})".format
    methods = table.index.unique("method_name")
    wide = table.apply(pair, axis=1).unstack("method_name", fill_value="")[methods].rename_axis(columns=None)
    if "k" not in results.dims:
        wide.loc["mean"] = table.groupby("method_name").mean(skipna=False).apply(pair, axis=1)
    click.echo(f"\nAccuracy (%), with the paper's in brackets\n\n{wide.reset_index().to_string(index=False)}")
    if note:
        click.echo(f"\n{note}")
