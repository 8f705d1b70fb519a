"""The sweep functions."""

import os
from collections.abc import Iterable
from typing import Any

import xarray as xr

from dgse.sweep.presets import PRESETS
from dgse.sweep.run import run_sweep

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
    cv: Any = 10,
    repeats: int = 1,
    group_copies: bool = False,
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    out: Folder = None,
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
        Catalog names, paths, URLs or `dgse.data.Table` objects; or a dict of name to one of those,
        ``(X, y)`` or ``(X, y, groups)``. Text columns and gaps are encoded and filled inside each training
        fold, unless the method has its own steps for them.
    methods : list of str or dict, optional
        Names, or a dict of name to any scikit-learn classifier or Pipeline. By default "single",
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
    cv : int, splitter or iterable of (train, test), default=10
        A number means shuffled stratified folds, which keep each group together if there are groups.
    repeats : int, default=1
        How many times to reshuffle and repeat a number of folds.
    group_copies : bool, default=False
        Whether to keep rows with equal features in one fold.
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

    Examples
    --------
    >>> results = sweep_ensembles(["iris"], ["single", "subclass_equidistant"], cv=3, progress=False)
    >>> dict(results.accuracy.sizes)
    {'dataset': 1, 'method_name': 2, 'fold': 3}
    >>> bool(results.accuracy.sel(method_name="subclass_equidistant").mean(skipna=False) > 0.9)
    True
    """
    return run_sweep("ensembles", locals())


def sweep_features(
    datasets: Any,
    k: int | str | Iterable[int | str],
    methods: Any = None,
    *,
    classifier: Any = None,
    whole_columns: bool | None = None,
    scoring: Any = None,
    metric: str | None = None,
    class_weight: Any = None,
    cv: Any = 10,
    repeats: int = 1,
    group_copies: bool = False,
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    out: Folder = None,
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
        Numbers of features to keep. One above a dataset's width is NaN for that dataset. With "auto", each
        fold finds from its training rows how many are enough, as `ColumnSelector` does.
    methods : list of str or dict, optional
        Names, or a dict of name to a scikit-learn selector with a ``k``, ``n_features_to_select`` or
        ``max_features`` parameter. By default "pam", "pam_relevance", "anova", "random" and "all". Also
        known: "pam_discriminant", "mrmr", "pam_raw", "pam_correlation", "hierarchical", "clarans" and
        "dbscan". A name can take parameters, as in "dbscan(representative=discriminant)".
    classifier : classifier or str, optional
        What is trained on the kept features: any classifier, or the name of a base learner or of an
        ensemble method. By default Gaussian naive Bayes.
    whole_columns : bool, optional
        Whether a text or date column is one feature, and not one for each number that it is encoded as.
        By default it is, unless the sweep has only what version 1.0 had: numbers for `k`, and its selectors.
    scoring, metric, class_weight, cv, repeats, group_copies, random_state, client, workers, out
        As in `sweep_ensembles`.
    test, split, order_by, data_dir, read_options, read_on, batch, wait, progress, dry_run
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
    return run_sweep("features", locals())


def run_preset(name: str, **options: Any) -> xr.Dataset:
    """Run one of the papers' experiments. `compare_with_paper` sets the result beside theirs.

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
    defaults: dict[str, Any] = {"datasets": preset.datasets, "methods": preset.methods}
    given = {key: value for key, value in options.items() if value is not None or key == "random_state"}
    if preset.kind == "features":
        defaults["k"] = preset.k
        return sweep_features(**(defaults | given))
    return sweep_ensembles(**(defaults | given))
