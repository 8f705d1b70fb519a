"""Carry a perceptron's weights to and from the compiled kernels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from dgse.learners.mlp.kernel import entry
from dgse.runtime.network import load_kernel
from dgse.runtime.simd.forward import blank_layers, positions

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
    rows, features = positions(rows, scaled.shape[0]), positions(features, scaled.shape[1])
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
    (first, second), (first_view, second_view) = blank_layers(len(features), n_hidden, n_classes)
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
    load_kernel()  # so that a process that trains networks predicts in one way throughout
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
    return load_kernel().probabilities(model.coefs_, model.intercepts_, scaled, rows, features)


def warm_up() -> None:
    """Compile the kernels or load them from the cache, so that the first fit's time is its own."""
    for kernel in entry.widen, entry.summarise, entry.train:
        kernel.load()
    load_kernel()
