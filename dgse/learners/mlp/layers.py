"""Carry a perceptron's weights to and from the compiled kernels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from dgse.learners.mlp.kernel import entry
from dgse.learners.mlp.kernel.products import PANEL

if TYPE_CHECKING:
    from dgse.learners.mlp.classifier import TanhMLPClassifier

# Per unit of row weight. It already flattens the network, and more could overflow float32.
_STRONGEST_PENALTY = 1e6


def train_scaled(
    model: TanhMLPClassifier,
    scaled: np.ndarray,
    rows: np.ndarray | None,
    features: np.ndarray | None,
    targets: np.ndarray,
    weights: np.ndarray | None,
    seed: int,
) -> None:
    """Give a model that has its ``classes_`` the weights learnt from part of a scaled table."""
    rows, features = _positions(rows, scaled.shape[0]), _positions(features, scaled.shape[1])
    if len(targets) != len(rows):
        raise ValueError(f"There are {len(targets)} targets for {len(rows)} rows.")
    penalty = float(model.alpha)
    if weights is None:
        weights = np.ones(len(rows))
    else:
        counted = weights > 0
        rows, targets, weights = rows[counted], targets[counted], weights[counted].astype(np.float64)
        # Only the ratio of weights to penalty matters; this brings both within float32's range.
        heaviest = float(weights.max())
        weights, penalty = weights / heaviest, penalty / heaviest

    n_hidden, n_classes = int(model.hidden_units), len(model.classes_)
    generator = np.random.default_rng(seed)
    first, first_view = _blank_layer(len(features), n_hidden)
    second, second_view = _blank_output_layer(n_hidden, n_classes)
    for view in first_view, second_view:
        bound = math.sqrt(6 / (view.shape[0] - 1 + view.shape[1]))  # Glorot and Bengio's
        view[:] = generator.uniform(-bound, bound, view.shape)

    model.loss_, model.n_iter_ = entry.train.load()(
        *(first, second, n_hidden, n_classes),
        *(np.ascontiguousarray(scaled), rows, features),
        targets.astype(np.uintp),
        weights,
        min(penalty, _STRONGEST_PENALTY * weights.sum()),
        int(model.max_iter),
        float(model.tol),
    )
    model.coefs_ = [first_view[1:].copy(), second_view[1:].copy()]
    model.intercepts_ = [first_view[0].copy(), second_view[0].copy()]


def predict_scaled(
    model: TanhMLPClassifier,
    scaled: np.ndarray,
    *,
    rows: np.ndarray | None = None,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """Class probabilities for part of a table that has been scaled as the model's training table was."""
    rows, features = _positions(rows, scaled.shape[0]), _positions(features, scaled.shape[1])
    (n_features, n_hidden), n_classes = model.coefs_[0].shape, len(model.classes_)
    if len(features) != n_features:
        raise ValueError(f"The network has {n_features} inputs, but {len(features)} features were chosen.")
    first, first_view = _blank_layer(n_features, n_hidden)
    second, second_view = _blank_output_layer(n_hidden, n_classes)
    first_view[0], second_view[0] = model.intercepts_
    first_view[1:], second_view[1:] = model.coefs_
    probabilities = np.empty((len(rows), n_classes))
    entry.predict.load()(
        first, second, n_hidden, n_classes, np.ascontiguousarray(scaled), rows, features, probabilities
    )
    return probabilities


def warm_up() -> None:
    """Compile the kernels or load them from the cache, so that the first fit's time is its own."""
    for kernel in entry.widen, entry.summarise, entry.scale, entry.rank, entry.train, entry.predict:
        kernel.load()


def _positions(chosen: np.ndarray | None, length: int) -> np.ndarray:
    """Indices that are certain to be in range, as the kernels do not check them."""
    everything = np.arange(length, dtype=np.uintp)
    return everything if chosen is None else everything[chosen]


def _blank_layer(n_inputs: int, n_units: int) -> tuple[np.ndarray, np.ndarray]:
    """A layer padded for the kernels, and the view of it that holds the intercepts and then the weights."""
    height = 1 + n_inputs
    layer = np.zeros((height + height % 2, n_units + -n_units % PANEL), dtype=np.float32)
    return layer, layer[:height, :n_units]


def _blank_output_layer(n_hidden: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    layer, view = _blank_layer(n_hidden, n_classes)
    return layer, view[:, 1:] if n_classes == 2 else view
