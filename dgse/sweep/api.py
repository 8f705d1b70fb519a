"""The sweep functions."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import xarray as xr

from dgse.data.holdout import Holdout
from dgse.data.source import TableSource
from dgse.data.table import Table
from dgse.engine.embedding import embed_texts
from dgse.engine.session import Session
from dgse.support.files import local_path
from dgse.sweep.presets import PRESETS
from dgse.sweep.run import count_without_training, run_sweep
from dgse.sweep.scheduling.regions import learns_by_partition
from dgse.sweep.spec.methods import Method, check_seed, make_methods, make_selections, one_line
from dgse.sweep.spec.scores import Score, make_scores, scorer_for_searches
from dgse.sweep.spec.splits import Splitting, split_table
from dgse.sweep.spec.sweep import Sweep, check_counts, check_room

Folder = str | os.PathLike[str] | None


def sweep_ensembles(
    datasets: Any,
    methods: Any = None,
    *,
    estimator: Any = None,
    sizes: int | Iterable[int] | None = None,
    scoring: Any = None,
    metric: str | None = None,
    class_weight: Any = None,
    text_encoder: str | os.PathLike[str] | None = None,
    cv: Any = 10,
    repeats: int = 1,
    group_copies: bool | None = None,
    shuffle: bool = False,
    audit: bool = True,
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    out: Folder = None,
    force: bool = False,
    data_dir: Folder = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    batch: int | None = None,
    wait: float = 60,
    progress: bool = True,
    dry_run: bool = False,
) -> xr.Dataset:
    """Cross-validate each method on each dataset, spreading folds and members over tasks.

    Parameters
    ----------
    datasets : list or dict
        Catalog names, paths, URLs, `dgse.data.Table` objects or frames that hold their labels; or a dict of
        name to one of those, ``(X, y)`` or ``(X, y, groups)``. Text and missing values are encoded inside
        each training fold, unless the method has its own steps for them.
    methods : list or dict, optional
        Names, scikit-learn classifiers or Pipelines, or a dict of name to those. By default "single",
        "bagging", "rsm", "adaboost", "subclass_equidistant", "subclass_distance" and "subclass_mi";
        docs/sweeps.md lists the others. A name may have parameters, as in ``"logistic(C=tune(0.1, 1))"``.
    estimator : classifier or str, optional
        The base learner of methods given by name: "mlp" (the default), "svm", "tree", "nb", "logistic",
        "knn", "gradient_boosting", or any classifier.
    sizes : int or iterable of int, optional
        Ensemble sizes to score; by default each size up to a method's own. All come from one fit of the
        largest.
    scoring : str, list of str or dict, optional
        More scores: scikit-learn scorer names, or a dict of name to scorer. Each adds the variables NAME and
        NAME_by_size.
    metric : str, optional
        The score that reports lead with, and that ``tune(...)`` chooses by. By default accuracy.
    class_weight : "balanced" or dict, optional
        Given to every method that can take it. A warning names those that cannot.
    text_encoder : str or path, optional
        A pretrained model that also embeds the text columns: a name on the Hugging Face hub, such as
        "Xenova/all-MiniLM-L6-v2", or a folder. It needs the extra ``dgse[text]``; see docs/text.md.
    cv : int, splitter or iterable of (train, test), default=10
        A number means shuffled stratified folds, which keep each group together if there are groups.
    repeats : int, default=1
        How many times to reshuffle and repeat a number of folds.
    group_copies : bool, optional
        Whether to keep rows with equal features in one fold. By default they are, if there are more of them
        than chance would give and `cv` is a number.
    shuffle : bool, default=False
        Shuffle the rows into folds even if the audit finds that they must be tested forward in time.
    audit : bool, default=True
        False leaves every table as it is, as the papers' presets do. The findings are still given.
    test : path, URL, DataFrame, Table or (X, y), optional
        In place of folds, train on the one dataset and test on this table. Its rows follow the dataset's.
    split : str or int, optional
        In place of folds, a column that marks each row "train" or "test", or numbers its fold.
    order_by : str or int, optional
        A column of dates or numbers. It cuts the rows into ``cv + 1`` periods, and each but the first is
        tested on the earlier rows. Neither this nor `split` is a feature.
    random_state : int or None, default=0
        Seeds the folds, and every estimator that has no seed of its own.
    client : Client, cluster, str or path, optional
        A Dask client or cluster, or a scheduler's address or file. By default the current client, else
        threads in this process.
    workers : int, optional
        In place of `client`, start this many local processes; 0 uses threads.
    out : str or path, optional
        A folder that keeps each cell as it finishes, and ``results.nc``. Cells found there are not
        computed again.
    force : bool, default=False
        Use `out` even if it has a ``results.nc`` that dgse did not write, which is then renamed.
    data_dir : str or path, optional
        Where catalog datasets are looked for; by default ``DGSE_DATA_DIR``.
    read_options : dict, optional
        Arguments of `dgse.data.read_table`, for the datasets that are paths or URLs.
    read_on : {"client", "workers"}, optional
        Who reads those. With "workers", the default for a URL on a cluster, this process never holds the
        features.
    batch : int, optional
        Members per submission to the cluster; by default as many as timing shows to be worthwhile.
    wait : float, default=60
        Seconds to wait for the scheduler to answer, and for any worker to be able to work.
    progress : bool, default=True
        Whether to say what was read, and how far the sweep has come.
    dry_run : bool, default=False
        Check everything, but train and write nothing. The grid is then all pending, and has ``n_fits``.

    Returns
    -------
    xarray.Dataset
        ``accuracy``, ``status`` and more by dataset, method_name and fold, as docs/results.md lists. A cell
        that fails is NaN, with a warning: average with ``skipna=False``.

    Raises
    ------
    ValueError
        For bad input, before anything is trained.
    ClusterError, StoreError, SweepInterrupted
        If the cluster or `out` cannot be used, or on Ctrl-C. Finished cells stay in `out`.

    Notes
    -----
    A method of your own gets the columns unencoded if it provides for them: a Pipeline with a
    ``ColumnTransformer``, an encoder, a ``FunctionTransformer`` or a transformer of your own; CatBoost with
    ``cat_features``; or, on a table of numbers, one that imputes or accepts NaN. A ``ColumnTransformer`` that
    picks by position is refused if the audit took a column out.

    `split` tests the rows marked "test", or else "valid". Yes and no work if the column's name has "test" or
    "train" in it. Other values name folds, and fold -1 is never tested. With `order_by`, rows of one moment
    stay together and a tested group's earlier rows are not trained on; if that leaves under a quarter, the
    sweep is refused. So is a split that is empty, trains on one class, overlaps its test rows or divides a
    group that you gave.

    Examples
    --------
    >>> results = sweep_ensembles(["iris"], ["single", "subclass_equidistant"], cv=3, progress=False)
    >>> dict(results.accuracy.sizes)
    {'dataset': 1, 'method_name': 2, 'fold': 3}
    >>> bool(results.accuracy.sel(method_name="subclass_equidistant").mean(skipna=False) > 0.9)
    True
    """
    seed, scores = check_seed(random_state), make_scores(scoring, metric)
    counts = None if sizes is None else check_counts("sizes", sizes)
    scorer = scorer_for_searches(scores, metric)
    made = make_methods(methods, seed, estimator=estimator, class_weight=class_weight, scorer=scorer)
    holdout = Holdout.of(test, split, order_by)
    source = TableSource(
        None, None, data_dir, dict(read_options or {}), holdout, group_copies, shuffle, audit
    )
    splitting = Splitting.of(cv, repeats, seed, has_holdout=holdout is not None)
    with Session(client, workers, wait, read_on, progress) as session:
        sources, encoder = _sources(datasets, source), None if dry_run else text_encoder
        sweep = _plan(session, sources, splitting, made, scores, metric, encoder, sizes=counts)
        return _run(sweep, out, batch, force=force, dry_run=dry_run)


def sweep_features(
    datasets: Any,
    k: int | str | Iterable[int | str],
    methods: Any = None,
    *,
    classifier: Any = None,
    scoring: Any = None,
    metric: str | None = None,
    class_weight: Any = None,
    text_encoder: str | os.PathLike[str] | None = None,
    cv: Any = 10,
    repeats: int = 1,
    group_copies: bool | None = None,
    shuffle: bool = False,
    audit: bool = True,
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    out: Folder = None,
    force: bool = False,
    data_dir: Folder = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    batch: int | None = None,
    wait: float = 60,
    progress: bool = True,
    dry_run: bool = False,
) -> xr.Dataset:
    """Cross-validate feature selectors at each k, selecting on each fold's training rows only.

    Parameters
    ----------
    datasets : list or dict
        As in `sweep_ensembles`.
    k : int, "auto" or an iterable of those
        Numbers of input columns to keep. One above a dataset's width is NaN for that dataset. With "auto",
        each fold finds from its training rows how many are enough, as `ColumnSelector` does.
    methods : list of str or dict, optional
        Names, or a dict of name to a scikit-learn selector with a ``k``, ``n_features_to_select`` or
        ``max_features`` parameter. By default "pam", "pam_relevance", "anova", "random" and "all". Also
        known: "pam_discriminant", "mrmr", "pam_raw", "pam_correlation", "hierarchical", "clarans" and
        "dbscan". A name can take parameters, as in "dbscan(representative=discriminant)".
    classifier : classifier or str, optional
        What is trained on the kept features: any classifier, or the name of a base learner or of an
        ensemble method. By default Gaussian naive Bayes.
    scoring, metric, class_weight, text_encoder, cv, repeats, group_copies, shuffle, audit, random_state
        As in `sweep_ensembles`.
    test, split, order_by, client, workers, out, force, data_dir, read_options, read_on, batch, wait
        As in `sweep_ensembles`.
    progress, dry_run
        As in `sweep_ensembles`.

    Returns
    -------
    xarray.Dataset
        The variables of `sweep_ensembles`, by dataset, method_name, k and fold. ``selected`` marks the
        features that each fold kept, ``feature_name`` names them, and ``stability`` is the mean Jaccard
        overlap between the folds' choices. `dgse.report.kept_features` lists them.

    Examples
    --------
    >>> results = sweep_features(["wine"], [3, 6], ["pam", "all"], cv=3, progress=False)
    >>> results.selected.sel(dataset="wine", method_name="pam", fold=0).sum("feature").values.tolist()
    [3, 6]
    """
    seed, scores, ks = check_seed(random_state), make_scores(scoring, metric), check_counts("k", k)
    scorer = scorer_for_searches(scores, metric)
    made = make_selections(methods, classifier, seed, class_weight=class_weight, scorer=scorer, metric=metric)
    holdout = Holdout.of(test, split, order_by)
    source = TableSource(
        None, None, data_dir, dict(read_options or {}), holdout, group_copies, shuffle, audit
    )
    splitting = Splitting.of(cv, repeats, seed, has_holdout=holdout is not None)
    with Session(client, workers, wait, read_on, progress) as session:
        sources, encoder = _sources(datasets, source), None if dry_run else text_encoder
        sweep = _plan(session, sources, splitting, made, scores, metric, encoder, ks=ks)
        return _run(sweep, out, batch, force=force, dry_run=dry_run)


def run_preset(name: str, **options: Any) -> xr.Dataset:
    """Run one of the papers' experiments. `compare_with_paper` sets the result beside theirs.

    It keeps the paper's protocol: the audit tells what it finds, but changes neither tables nor folds.

    Parameters
    ----------
    name : {"subclass-paper", "pam-paper"}
    **options
        Any argument of `sweep_ensembles` or `sweep_features` respectively, such as ``data_dir``, or
        ``datasets`` to run only some.

    Returns
    -------
    xarray.Dataset

    Examples
    --------
    >>> run_preset("subclass-paper", datasets=["wine"], cv=2, progress=False).sizes["method_name"]
    7
    """
    if name not in PRESETS:
        raise ValueError(f"Unknown preset {name!r}. Choose from {', '.join(PRESETS)}.")
    preset = PRESETS[name]
    defaults: dict[str, Any] = {"datasets": preset.datasets, "methods": preset.methods, "audit": False}
    given = {key: value for key, value in options.items() if value is not None or key == "random_state"}
    if preset.kind == "features":
        defaults["k"] = preset.k
        return sweep_features(**(defaults | given))
    return sweep_ensembles(**(defaults | given))


def _sources(datasets: Any, common: TableSource) -> Iterator[TableSource]:
    if isinstance(datasets, str | os.PathLike | Table) or hasattr(datasets, "columns"):
        datasets = [datasets]
    entries = datasets.items() if isinstance(datasets, Mapping) else ((None, data) for data in datasets)
    for position, (name, data) in enumerate(entries):
        is_pair = name is not None and isinstance(data, tuple | list) and len(data) in (2, 3)
        if not (is_pair or isinstance(data, str | os.PathLike | Table) or hasattr(data, "columns")):
            raise ValueError(
                "datasets must be a list of names, paths, Tables or frames, or a dict of name to (X, y) or "
                f"(X, y, groups); got an entry of type {type(data).__name__}."
            )
        if position and common.holdout is not None and common.holdout.test is not None:
            raise ValueError("A test table (--test, test=) goes with one dataset. For several, use --split.")
        yield replace(common, data=data, name=None if name is None else str(name))


def _plan(
    session: Session,
    sources: Iterable[TableSource],
    splitting: Splitting,
    methods: list[Method],
    scores: list[Score],
    metric: str | None,
    text_encoder: str | os.PathLike[str] | None,
    *,
    sizes: list[int] | None = None,
    ks: list[Any] | None = None,
) -> Sweep:
    if not splitting.is_users:  # before any table is read
        check_room(len(methods) * splitting.cv * splitting.repeats, len(sizes or ()) * len(scores))
    datasets = []
    # A splitter of the user's numbers the rows of the whole table.
    needs_every_row = splitting.is_users or not all(map(learns_by_partition, methods))
    for source in sources:
        if splitting.is_users:  # which is used as it is
            source = replace(source, group_copies=bool(source.group_copies), shuffle=True)
        table = session.open(source, whole=needs_every_row)
        if table.whole and not table.whole.can_hold_back:
            table = table.sample(table.n_rows, splitting.seed)
        datasets.append(split_table(session, table, splitting))
    tables = embed_texts(session, [data.table for data in datasets], text_encoder)
    datasets = [replace(data, table=table) for data, table in zip(datasets, tables, strict=True)]
    weights = next((method.class_weight for method in methods if method.class_weight), None)
    settings = splitting.describe([data.table for data in datasets])
    settings |= {"metric": metric, "class_weight": weights and one_line(weights)}
    sweep = Sweep(session, datasets, methods, scores, settings, sizes, ks)
    for data in datasets:
        data.table.warn([*data.table.findings, *data.findings])
    return sweep


def _run(sweep: Sweep, out: Folder, batch: int | None, *, force: bool, dry_run: bool) -> xr.Dataset:
    if batch is not None and not (isinstance(batch, Integral) and batch >= 1):
        raise ValueError(f"batch must be None or an integer of at least 1, got {batch!r}.")
    folder = None if out is None else local_path(out, "The results folder")
    return count_without_training(sweep) if dry_run else run_sweep(sweep, folder, batch, force=force)
