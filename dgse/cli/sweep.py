"""The `dgse sweep` command, which is also `python -m dgse.sweep`."""

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from dgse.cli.messages import FAILED, leave, plain_messages
from dgse.cli.options import Names, Numbers, read_config
from dgse.cli.table_options import pop_read_options, table_options
from dgse.sweep.presets import PRESETS
from dgse.sweep.spawning import preload_workers

if TYPE_CHECKING:
    import xarray as xr

    from dgse.sweep.specification import Sweep

DEMO_DATASETS = ("iris", "wine")
POSITIVE = click.IntRange(min=1)


@click.command("sweep", context_settings={"show_default": True})
@click.argument("datasets", metavar="[DATA]...", nargs=-1)
@click.option(
    "--methods",
    type=Names(),
    help="Ensembles: single, bagging, rsm, adaboost, subclass_equidistant, subclass_distance, subclass_mi "
    "(the default seven), ovo, ova, ecoc, subclass_plus, random_forest, extra_trees, svm. With --k: pam, "
    "pam_relevance, anova, random, all (the default five), pam_raw, pam_correlation.",
)
@click.option(
    "--learner",
    metavar="NAME",
    help="Base learner: mlp (the default), svm, tree, nb, logistic or knn. With --k, the classifier: one of "
    "those (by default nb) or an ensemble method.",
)
@click.option("--sizes", type=Numbers(), help="Ensemble sizes to score, such as 1-50 or 5-50:5.")
@click.option("--k", type=Numbers(), help="Compare feature selectors that keep this many, such as 50,100.")
@click.option("--folds", type=click.IntRange(min=2), metavar="N", default=10, help="Stratified folds.")
@click.option("--repeats", type=POSITIVE, metavar="N", default=1, help="Times to reshuffle the folds.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Random seed.")
@table_options
@click.option("--data-dir", metavar="DIR", help="Folder of catalog datasets.  [default: DGSE_DATA_DIR]")
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), help="Run a paper's experiment beside its figures."
)
@click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=read_config,
    help="TOML file of these options, with `datasets` for DATA. Flags override it.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--workers",
    type=click.IntRange(0, 1024),
    metavar="N",
    help="Run on N local processes, or with 0 on threads.  [default: one process per core]",
)
@click.option("--batch", type=POSITIVE, metavar="N", help="Members per submission.  [default: by timing]")
@click.option(
    "--wait",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    default=60,
    help="How long to wait for the scheduler, and for any worker.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="dgse-results",
    help="Folder for results.nc, report.html and the store that a rerun resumes from.",
)
@click.option("--dry-run", is_flag=True, help="Check the input and count the fits; train nothing.")
@plain_messages()
def command(**params: Any) -> None:
    """Cross-validate methods on datasets, and print which is best.

    Each DATA is a table's path or a catalog name. With none, a demo runs on the bundled iris and wine.
    """
    atexit.register(gc.freeze)  # Collecting the imported libraries would add a second to the exit.
    _choose_cluster(params)
    if params["workers"] and not params["dry_run"]:
        preload_workers()
    sweep = _specify(params)
    if params["dry_run"]:
        _print_fits(sweep)
        return

    from dgse.report import summary, write_report
    from dgse.sweep.connection import Execution
    from dgse.sweep.execute import describe_failures, execute

    execution = Execution(
        params["scheduler"], params["batch"], params["wait"], local_workers=params["workers"]
    )
    out = params["out"].expanduser()
    results = execute(sweep, execution, out)
    click.echo(summary(results))
    if params["preset"]:
        _print_beside_paper(results, PRESETS[params["preset"]].note)
    write_report(results, out / "report.html")
    click.echo(f"\nWrote {out / 'report.html'} and {out / 'results.nc'}", err=True)
    if failures := describe_failures(results):
        leave(f"{failures}\nThe same command will try only these again.", FAILED)


def _choose_cluster(params: dict[str, Any]) -> None:
    if params["scheduler"] is not None and params["workers"] is not None:
        source = click.get_current_context().get_parameter_source
        from_file = [name for name in ("scheduler", "workers") if source(name) is ParameterSource.DEFAULT_MAP]
        if len(from_file) != 1:
            raise click.UsageError("Give --scheduler or --workers, not both.")
        params[from_file[0]] = None
    if params["scheduler"] is None and params["workers"] is None:
        from joblib import cpu_count

        params["workers"] = cpu_count()


def _specify(params: dict[str, Any]) -> "Sweep":
    from dgse.data.source import check_options_apply, open_table
    from dgse.sweep.specification import Folding, Sweep

    sources, methods, k = list(params["datasets"]), params["methods"], params["k"]
    if preset := PRESETS.get(params["preset"]):
        if k and preset.k is None:
            raise click.UsageError(f"--k does not go with --preset {params['preset']}.")
        sources, methods, k = sources or list(preset.datasets), methods or preset.methods, k or preset.k
    if k and params["sizes"]:
        raise click.UsageError("--sizes is for ensembles and --k for feature selection; give one of them.")
    sources = sources or list(DEMO_DATASETS)
    read_options = pop_read_options(params)
    check_options_apply(sources, read_options)

    def read(source: str) -> Any:
        table = open_table(source, data_dir=params["data_dir"], **read_options)
        click.echo(table.describe(), err=True)
        return table

    # Read lazily, so that a mistyped method does not wait for a large table.
    tables = map(read, sources)
    folding = Folding(params["folds"], params["repeats"], params["seed"])
    return Sweep(
        "features" if k else "ensembles", tables, methods, params["learner"], k or params["sizes"], folding
    )


def _print_fits(sweep: "Sweep") -> None:
    from dgse.sweep.counting import count_fits

    fits = count_fits(sweep)
    for dataset in dict.fromkeys(dataset for dataset, _ in fits):
        counts = ", ".join(f"{method} {count}" for (name, method), count in fits.items() if name == dataset)
        click.echo(f"{dataset}: {counts}")
    early_stop = " (fewer if boosting stops early)" if any(method == "adaboost" for _, method in fits) else ""
    click.echo(f"{fits.total()} fits in all{early_stop}.")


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
