"""Results grids with chosen scores, laid out as a sweep lays them out."""

import json
import warnings

import numpy as np
import xarray as xr
from scipy.cluster.hierarchy import linkage
from sklearn import metrics

METRICS = ["accuracy", "balanced_accuracy", "f1_macro", "log_loss"]


def make_grid(accuracy, *, datasets=None, methods=None, k=None, classes=("a", "b", "c"), n_rows=1000):
    """Build a grid from accuracies by dataset, method, [k,] and fold. Log loss is 1 - accuracy."""
    accuracy = np.array(accuracy, dtype=float)
    n_datasets, n_methods, n_folds = *accuracy.shape[:2], accuracy.shape[-1]
    cell = ("dataset", "method_name", *(["k"] if k else []), "fold")
    n_classes, n_test = len(classes), n_rows // max(n_folds, 2)
    confusion = 20 * np.eye(n_classes, dtype=int) + np.eye(n_classes, k=1, dtype=int)
    grid = xr.Dataset(
        {name: (cell, 1 - accuracy if name == "log_loss" else accuracy.copy()) for name in METRICS},
        {
            "dataset": datasets or [f"d{number}" for number in range(n_datasets)],
            "method_name": methods or [f"m{number}" for number in range(n_methods)],
            "fold": range(n_folds),
            "repeat": ("fold", [0] * n_folds),
        }
        | ({"k": k} if k else {}),
        {
            "kind": "features" if k else "ensembles",
            "specification": json.dumps({"methods": methods, "cv": n_folds}),
            "versions": json.dumps({"dgse": "1.0.0"}),
        },
    )

    def fill(name, dims, value, trailing=()):
        shape = [grid.sizes[dim] for dim in dims] + list(np.shape(value)[: len(trailing)])
        values = np.broadcast_to(np.array(value, dtype=object if isinstance(value, str) else None), shape)
        grid[name] = ((*dims, *trailing), values.copy())

    for name, value in {"n_members": 3.0, "fit_seconds": 0.25, "status": "done", "error": ""}.items():
        fill(name, cell, value)
    for name, value in {"n_rows": n_rows, "n_features": 20, "n_classes": n_classes}.items():
        fill(name, ["dataset"], value)
    fill("n_train", ["dataset", "fold"], n_rows - n_test)
    fill("n_test", ["dataset", "fold"], n_test)
    fill("class_label", ["dataset"], list(classes), ["true_class"])
    fill("confusion", cell[:-1], confusion, ["true_class", "predicted_class"])
    if k:
        fill("stability", cell[:-1], 0.5)
        fill("feature_name", ["dataset"], [f"x{number}" for number in range(20)], ["feature"])
        fill("selected", cell, np.arange(20) < 5, ["feature"])
        return grid
    growth = xr.DataArray([0.8, 0.95, 1], {"ensemble_size": [1, 2, 3]})
    for name in METRICS:
        grid[f"{name}_by_size"] = (grid[name] * growth).transpose(*cell[:2], "ensemble_size", "fold")
    fill(
        "code_matrix",
        cell[:2],
        np.tri(n_classes, n_classes - 1, dtype=int) + np.tri(n_classes, n_classes - 1, -1, dtype=int),
        ["true_class", "member"],
    )
    fill("class_linkage", cell[:2], linkage(np.arange(n_classes)[:, None] ** 2.0), ["merge", "linkage_field"])
    # The first method is a plain classifier.
    grid["code_matrix"][:, 0] = 0
    grid["class_linkage"][:, 0] = np.nan
    return grid


def noisy(means, n_folds=10, deviation=0.01, seed=0):
    """Scatter fold scores round the given means."""
    means = np.asarray(means)[..., None]
    return means + np.random.default_rng(seed).normal(0, deviation, (*means.shape[:-1], n_folds))


def with_status(grid, status, error="", **where):
    """Mark cells as not done, given by position along each dimension."""
    grid = grid.copy(deep=True)
    for name, values in grid.data_vars.items():
        if values.dtype == float and "fold" in values.dims:
            values[where] = np.nan
        elif name in ("status", "error"):
            values[where] = status if name == "status" else error
    return grid


def grid_of_predictions(y, predictions, n_folds=5):
    """Build one dataset's grid from each method's out-of-fold labels. Row i is tested in fold i % n_folds."""
    y, folds = np.asarray(y), [slice(fold, None, n_folds) for fold in range(n_folds)]
    classes = list(dict.fromkeys(y))
    grid = make_grid(
        np.zeros((1, len(predictions), n_folds)), methods=list(predictions), classes=classes, n_rows=len(y)
    )
    scorers = {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "f1_macro": lambda *pair: metrics.f1_score(*pair, average="macro"),
    }
    grid["n_test"][0] = [len(y[fold]) for fold in folds]
    grid["n_train"][:] = len(y) - grid["n_test"]
    for method, predicted in enumerate(map(np.asarray, predictions.values())):
        grid["confusion"][0, method] = metrics.confusion_matrix(y, predicted, labels=classes)
        for name, scorer in scorers.items():
            with warnings.catch_warnings(action="ignore"):  # a fold may lack a class
                grid[name][0, method] = [scorer(y[fold], predicted[fold]) for fold in folds]
            grid[f"{name}_by_size"][0, method] = np.outer([0.5, 0.75, 1], grid[name][0, method])
    return grid


def with_score(grid, name, values, **attributes):
    """Add a score as `scoring=` does."""
    attributes = {"greater_is_better": 1, "percent": 0} | attributes
    score = (
        grid["accuracy"].copy(data=np.broadcast_to(values, grid["accuracy"].shape)).assign_attrs(attributes)
    )
    by_size = score.broadcast_like(grid["accuracy_by_size"]).assign_attrs(attributes)
    return grid.assign({name: score, f"{name}_by_size": by_size})
