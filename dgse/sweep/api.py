"""The sweep functions."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import xarray as xr

from dgse.sweep.connection import Execution
from dgse.sweep.execute import describe_failures, execute
from dgse.sweep.presets import PRESETS
from dgse.sweep.specification import Folding, Sweep

Folder = str | os.PathLike[str] | None


def sweep_ensembles(
    datasets: Any,
    methods: Any = None,
    *,
    estimator: Any = None,
    sizes: int | Iterable[int] | None = None,
    cv: Any = 10,
    repeats: int = 1,
    random_state: int | None = 0,
    client: Any = None,
    out: Folder = None,
    data_dir: Folder = None,
    batch: int | None = None,
    wait: float = 60,
    progress: bool = True,
) -> xr.Dataset:
    """Cross-validate each method on each dataset, with every member of every fold as its own task.

    Parameters
    ----------
    datasets : list or dict
        Catalog names, paths or `dgse.data.Table` objects; or a dict of name to one of those, ``(X, y)`` or
        ``(X, y, groups)``. Text columns and gaps are encoded and filled inside each training fold, unless
        the method has its own steps for them.
    methods : list of str or dict, optional
        Names, or a dict of name to any scikit-learn classifier or Pipeline. By default "single",
        "bagging", "rsm", "adaboost", "subclass_equidistant", "subclass_distance" and "subclass_mi". Also
        known: "ovo", "ova", "ecoc", "subclass_plus", "random_forest", "extra_trees" and "svm".
    estimator : classifier or str, optional
        The base learner of methods given by name: "mlp" (the default), "svm", "tree", "nb", "logistic",
        "knn", or any classifier.
    sizes : int or iterable of int, optional
        Ensemble sizes to score; by default each size up to a method's own. All come from one fit of the
        largest.
    cv : int, splitter or iterable of (train, test), default=10
        A number means shuffled stratified folds, which keep each group together if there are groups.
    repeats : int, default=1
        How many times to reshuffle and repeat a number of folds.
    random_state : int or None, default=0
        Seeds the folds, and every estimator that has no seed of its own.
    client : distributed.Client or str, optional
        A client or a scheduler's address. By default the current client, else threads in this process.
    out : str or path, optional
        A folder that keeps each cell as it finishes, and ``results.nc``. Cells found there are not
        computed again.
    data_dir : str or path, optional
        Where catalog datasets are looked for; by default ``DGSE_DATA_DIR``.
    batch : int, optional
        Members per submission to the cluster; by default as many as timing shows to be worthwhile.
    wait : float, default=60
        Seconds to wait for the scheduler to answer, and for any worker to be there.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    xarray.Dataset
        ``accuracy``, ``balanced_accuracy``, ``f1_macro``, ``log_loss``, ``n_members``, ``fit_seconds``,
        ``status`` and ``error`` by dataset, method_name and fold; ``accuracy_by_size`` and the like also by
        ensemble_size. A cell that fails is NaN, with a warning: average with ``skipna=False``.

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
    execution = Execution(client, batch, wait, progress)
    sweep = Sweep(
        "ensembles", datasets, methods, estimator, sizes, Folding(cv, repeats, random_state, data_dir)
    )
    return _run(sweep, execution, out)


def sweep_features(
    datasets: Any,
    k: int | Iterable[int],
    methods: Any = None,
    *,
    classifier: Any = None,
    cv: Any = 10,
    repeats: int = 1,
    random_state: int | None = 0,
    client: Any = None,
    out: Folder = None,
    data_dir: Folder = None,
    batch: int | None = None,
    wait: float = 60,
    progress: bool = True,
) -> xr.Dataset:
    """Cross-validate feature selectors at each k, selecting on each fold's training rows only.

    Parameters
    ----------
    datasets : list or dict
        As in `sweep_ensembles`.
    k : int or iterable of int
        Numbers of features to keep. One above a dataset's width is NaN for that dataset.
    methods : list of str or dict, optional
        Names, or a dict of name to a scikit-learn selector with a ``k``, ``n_features_to_select`` or
        ``max_features`` parameter. By default "pam", "pam_relevance", "anova", "random" and "all". Also
        known: "pam_raw" and "pam_correlation".
    classifier : classifier or str, optional
        What is trained on the kept features: any classifier, or the name of a base learner or of an
        ensemble method. By default Gaussian naive Bayes.
    cv, repeats, random_state, client, out, data_dir, batch, wait, progress
        As in `sweep_ensembles`.

    Returns
    -------
    xarray.Dataset
        The variables of `sweep_ensembles`, by dataset, method_name, k and fold. ``selected`` marks the
        features that each fold kept, ``feature_name`` names them, and ``stability`` is the mean Jaccard
        overlap between the folds' choices.

    Examples
    --------
    >>> results = sweep_features(["wine"], [3, 6], ["pam", "all"], cv=3, progress=False)
    >>> results.selected.sel(dataset="wine", method_name="pam", fold=0).sum("feature").values.tolist()
    [3, 6]
    """
    execution = Execution(client, batch, wait, progress)
    sweep = Sweep("features", datasets, methods, classifier, k, Folding(cv, repeats, random_state, data_dir))
    return _run(sweep, execution, out)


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


def _run(sweep: Sweep, execution: Execution, out: Folder) -> xr.Dataset:
    grid = execute(sweep, execution, out)
    if failures := describe_failures(grid):
        warnings.warn(failures, stacklevel=3)
    return grid
