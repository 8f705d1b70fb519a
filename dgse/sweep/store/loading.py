"""Open a results folder."""

import os

import numpy as np
import pandas as pd
import xarray as xr

from dgse.scores.held_out import HeldOut
from dgse.support.files import finish_replacing, local_path
from dgse.sweep.errors import StoreError
from dgse.sweep.store.database import STORE_NAME, open_for_reading
from dgse.sweep.store.grid import build_grid
from dgse.sweep.store.merging import merge
from dgse.sweep.store.netcdf import RESULTS_NAME, read_netcdf


def load_results(out: str | os.PathLike[str], merged: bool = False) -> xr.Dataset:
    """Open the results of a sweep that is finished, stopped or still running.

    Parameters
    ----------
    out : str or path
        The sweep's folder, or a ``results.nc`` file by itself.
    merged : bool, default=False
        Whether to put every sweep that the folder has held into one grid. Where an earlier sweep used a
        name for something else, such as other folds or parameters, that name ends in " (sweep N)".

    Returns
    -------
    xarray.Dataset
        By default the grid of the folder's latest sweep. Cells not yet computed are NaN, with
        ``status`` "pending".

    Raises
    ------
    StoreError
        If there are no results there, or they are damaged or from a newer dgse.

    Notes
    -----
    A *cell* is ``dataset, method_name, fold``, and in a feature sweep also ``k``. Beside the scores, a grid
    has:

    - By cell: ``status``, ``error``, ``n_members``, ``fit_seconds`` (summed over members), ``chosen_params``
      (JSON), and ``split_id``, which is equal where cells share their training and test rows.
    - By cell without its fold: ``pooled_score`` and ``resampled_score`` by ``score_name``; ``confusion`` by
      ``true_class, predicted_class``; and ``calibration``, each ``confidence_bin``'s rows, summed confidence
      and right answers.
    - By dataset: ``class_label``, ``audit`` (the findings, as JSON), ``n_rows``, ``n_features``,
      ``n_classes`` and, by fold, ``n_train`` and ``n_test``.
    - By ``test_row``, up to 50 million predictions: ``row_number``, ``row_fold``, ``row_truth`` and
      ``row_group``, and each method's ``row_prediction``, ``row_confidence`` and ``row_loss``. Classes are
      positions in ``class_label``, and -1 is padding.
    - Of ensembles: each score's ``NAME_by_size`` and ``pooled_score_by_size`` by ``ensemble_size``, and the
      first fold's ``code_matrix`` (up to 200 members) and ``class_linkage`` (in SciPy's format).
    - Of selectors: ``selected`` by ``feature``, with ``feature_name``; ``n_selected``; ``stand_ins`` (JSON);
      ``stability``, the mean Jaccard overlap of the folds' choices; and the first fold's ``feature_cluster``
      (the position of the cluster's kept feature, or -1) and ``cluster_correlation``.

    A score has the attributes ``greater_is_better`` and ``percent``; the grid has ``kind``,
    ``format_version``, ``specification`` and ``versions``. Repeats lengthen ``fold``, which has a ``repeat``
    coordinate. netCDF cannot mix numbers with "auto", so the file then holds ``k`` as text, which this
    function restores.

    Examples
    --------
    >>> import tempfile
    >>> from dgse.sweep import sweep_ensembles
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = sweep_ensembles(["iris"], ["single"], cv=3, out=out, progress=False)
    ...     load_results(out).accuracy.shape
    (1, 1, 3)
    """
    path = local_path(out, "out")
    finish_replacing(path)
    if (path / STORE_NAME).exists():
        with open_for_reading(path) as store:
            return build_grid(store, merge(store.manifests(-1 if merged else 1)))
    if (path / RESULTS_NAME).exists():
        return read_netcdf(path / RESULTS_NAME)
    if path.is_file():
        return read_netcdf(path)
    raise StoreError(f"There are no sweep results in {path}: found neither {STORE_NAME} nor {RESULTS_NAME}.")


def load_predictions(
    out: str | os.PathLike[str],
    dataset: str,
    method: str,
    *,
    k: int | str | None = None,
    probabilities: bool = False,
) -> pd.DataFrame:
    """Read one method's out-of-fold predictions from a sweep's store.

    Parameters
    ----------
    out : str or path
        The sweep's folder.
    dataset, method : str
        Their names in the grid, or in the merged grid.
    k : int or "auto", optional
        The number of features; needed for a feature sweep.
    probabilities : bool, default=False
        Whether to add the columns ``true`` and ``probability_<label>``. They are exact to 0.1% of their
        value, and NaN for a classifier that has none. With over 100 classes, a row keeps 50 of them: the
        true class and the likeliest others. The rest share what is left equally.

    Returns
    -------
    pandas.DataFrame
        A line per test row of each finished fold: ``fold``, ``row`` (its position in the dataset) and
        ``predicted`` (the label, as text).

    Notes
    -----
    Probabilities are stored to 0.1% of their value. With over 100 classes a row keeps 50, the true class and
    the likeliest others, and the rest share what is left equally.

    Examples
    --------
    >>> import tempfile
    >>> from dgse.sweep import sweep_ensembles
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = sweep_ensembles(["iris"], ["single"], cv=3, out=out, progress=False)
    ...     load_predictions(out, "iris", "single").shape
    (150, 3)
    """
    with open_for_reading(local_path(out, "out")) as store:
        (manifest,) = store.manifests(1)
        latest = manifest["specification"]
        if dataset not in latest["datasets"] or method not in latest["methods"]:
            manifest = merge(store.manifests())
        specification = manifest["specification"]
        choices = [specification["datasets"], list(specification["methods"]), specification.get("k", [None])]
        for role, value, known in zip(("dataset", "method", "k"), (dataset, method, k), choices, strict=True):
            if value not in known:
                raise ValueError(f"The sweep has no {role} {value!r}. Choose from {known}.")
        wanted = [choices[0].index(dataset), choices[1].index(method), k]
        labels = np.array(manifest["datasets"][wanted[0]]["classes"], dtype=object)
        cells = {cell[3]: cell[4:] for cell in manifest["cells"] if cell[:3] == wanted}
        found = {fold: store.first_predictions(cells[fold], list(labels)) for fold in sorted(cells)}
    parts = {fold: part for fold, part in found.items() if part}
    none = np.empty(0, dtype=np.intp)
    no_rows = HeldOut(list(labels), none, none, none, np.empty((0, len(labels))))
    rows = HeldOut.joined([*parts.values(), no_rows])
    folds = np.array(list(parts), dtype=int)[rows.folds]
    table = pd.DataFrame({"fold": folds, "row": rows.rows, "predicted": labels[rows.predicted]})
    if not probabilities:
        return table
    if (rows.truth < 0).any():
        raise ValueError(
            "dgse 1.0 stored these cells, without probabilities. Run the sweep again to get them."
        )
    table["true"] = labels[rows.truth]
    return table.join(pd.DataFrame(rows.probabilities, columns=labels).add_prefix("probability_"))
