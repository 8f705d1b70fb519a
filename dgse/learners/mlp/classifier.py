"""The paper's base learner: a perceptron with one hidden layer of tanh units."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.learners.mlp.layers import predict_scaled, train_scaled, warm_up
from dgse.learners.mlp.scaling import SCALINGS, fit_scaling
from dgse.learners.weights import check_weights, weight_of_each_class
from dgse.runtime.arrays import row_runs
from dgse.runtime.chain import Chain
from dgse.runtime.network import Network, Scaling

__all__ = ["TanhMLPClassifier", "check_mlp_parameters", "fit_scaled", "predict_scaled", "warm_up"]

_FLOATS = (np.float64, np.float32)


class TanhMLPClassifier(ClassifierMixin, BaseEstimator):
    """A small, fast neural network: one hidden layer of tanh units, trained by L-BFGS.

    It minimises the same loss as scikit-learn's ``MLPClassifier(activation="tanh", solver="lbfgs")``, in
    compiled float32 code on one thread. Each feature's training range is first mapped to [-1, 1], so no
    scaler is needed in front.

    Parameters
    ----------
    hidden_units : int, default=10
        Width of the hidden layer.
    alpha : float, default=0.1
        Strength of the L2 penalty. As in ``MLPClassifier``, it is divided by the number of rows, or by
        the sum of their weights.
    max_iter : int, default=100
        Most L-BFGS iterations. Stopping here is normal, and gives no warning.
    tol : float, default=1e-4
        Training stops earlier once no component of the gradient is larger than this.
    scaling : {"robust", "minmax"}, default="robust"
        ``"robust"`` scales a feature by rank if outliers or a heavy tail would flatten it, and limits new
        values to the training range. ``"minmax"`` is linear throughout, as in the paper.
    class_weight : "balanced" or dict, default=None
        Multiplies the weight of each row by that of its class. ``"balanced"`` is inversely proportional to
        the class's number of rows. A dict maps labels to weights; a class that it leaves out has weight 1.
    random_state : int, RandomState or None, default=None
        Seeds the initial weights. An integer makes fits repeat bit for bit.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    coefs_ : list of two ndarrays
        Weights of shapes (n_features, hidden_units) and (hidden_units, n_outputs), for scaled features.
        Two classes share one logistic output; more have one softmax output each.
    intercepts_ : list of two ndarrays
        Of shapes (hidden_units,) and (n_outputs,).
    scaling_ : object
        Each feature's ``centre`` and ``half_range``, and the positions of any that are ``ranked``.
    loss_ : float
        The final training loss, penalty included.
    n_iter_ : int
        Iterations run.
    n_features_in_ : int
        Number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were all strings.

    Notes
    -----
    Robust scaling ranks a feature, linearly between 17 quantiles, if its range is over 15 times as wide as
    the narrowest interval that holds 40% of its values. A value that occurs n times counts as √n, so that
    -999 is an outlier even where it fills most of a column. Quantiles come from at most 2,048 rows,
    unweighted.

    A weight of w counts as w copies of a row, so weights that sum to 1 make the penalty much stronger than
    weights that average 1. NaN, infinity and sparse matrices are refused. A fit makes two float32 copies of
    the table and releases the GIL. A CPU without fused multiply-add rounds differently.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from dgse import TanhMLPClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = TanhMLPClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        hidden_units: int = 10,
        *,
        alpha: float = 0.1,
        max_iter: int = 100,
        tol: float = 1e-4,
        scaling: str = "robust",
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.hidden_units = hidden_units
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.scaling = scaling
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> TanhMLPClassifier:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense, finite numbers.
        y : array-like of shape (n_samples,)
            Labels of at least two classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A row of weight ``w`` counts as ``w`` copies of it.

        Returns
        -------
        self : TanhMLPClassifier
        """
        check_mlp_parameters(self)
        if _is_clean_table(X) and _are_clean_labels(y, len(X)):
            table, labels = X, y
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            table, labels = validate_data(self, X, y, dtype=_FLOATS)
            check_classification_targets(labels)
        classes, targets = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"Training needs at least two classes, but y has one class: {classes[0]}.")
        weights = None if sample_weight is None else check_weights(sample_weight, len(table))
        if self.class_weight is not None:
            by_class = weight_of_each_class(self.class_weight, classes, targets)[targets]
            weights = check_weights(by_class if weights is None else by_class * weights, len(table))
        seed = self.random_state
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            seed = check_random_state(seed).randint(2**31 - 1)

        self.classes_ = classes
        self.scaling_ = fit_scaling(table if weights is None else table[weights > 0], self.scaling)
        train_scaled(self, self.scaling_.apply(table), None, None, targets, weights, int(seed))
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``.
        """
        table = X if _is_clean_table(X) and self._expects_unnamed(X.shape[1]) else self._validate(X)
        probabilities = np.empty((len(table), len(self.classes_)))
        for run in row_runs(*table.shape):
            probabilities[run] = predict_scaled(self, self.scaling_.apply(table[run]))
        return probabilities

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_runtime(self) -> Chain:
        """What a model file stores: the scaling, then the network. Internal to dgse."""
        (hidden, output), intercepts = self.coefs_, self.intercepts_
        return Chain(self.scaling_, Network(hidden, intercepts[0], output, intercepts[1]))

    def _expects_unnamed(self, n_features: int) -> bool:
        is_fitted = hasattr(self, "coefs_")
        return is_fitted and self.n_features_in_ == n_features and not hasattr(self, "feature_names_in_")

    def _validate(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "coefs_")
        return validate_data(self, X, dtype=_FLOATS, reset=False)


def check_mlp_parameters(template: TanhMLPClassifier) -> None:
    """Raise ValueError if a hyperparameter is out of range."""
    for name in "hidden_units", "max_iter":
        value = getattr(template, name)
        if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) < 2**31:
            raise ValueError(f"{name} must be a whole number from 1 to 2**31 - 1, not {value!r}.")
    for name in "alpha", "tol":
        value = getattr(template, name)
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise ValueError(f"{name} must be a finite number, 0 or more, not {value!r}.")
    if not (isinstance(template.scaling, str) and template.scaling in SCALINGS):
        raise ValueError(f"scaling must be 'robust' or 'minmax', not {template.scaling!r}.")


def fit_scaled(
    template: TanhMLPClassifier,
    scaling: Scaling,
    scaled: np.ndarray,
    *,
    rows: np.ndarray | None,
    features: np.ndarray | None,
    targets: np.ndarray,
    classes: np.ndarray,
    sample_weight: np.ndarray | None,
    seed: int,
) -> TanhMLPClassifier:
    """Fit a copy of a checked ``template`` on part of ``scaled = scaling.apply(X)``, with no validation.

    ``rows`` and ``features`` index ``scaled``; None takes all. ``targets`` (positions in ``classes``) and
    ``sample_weight`` have an entry for each chosen row. The result predicts from raw ``X[:, features]``.
    """
    model = TanhMLPClassifier(
        template.hidden_units,
        alpha=template.alpha,
        max_iter=template.max_iter,
        tol=template.tol,
        scaling=template.scaling,
        random_state=seed,
    )
    model.classes_ = classes
    model.scaling_ = scaling if features is None else scaling.select(features)
    model.n_features_in_ = len(model.scaling_.centre)
    train_scaled(model, scaled, rows, features, targets, sample_weight, seed)
    return model


def _is_clean_table(X: Any) -> TypeGuard[np.ndarray]:
    """Whether scikit-learn's validation, which costs more than a small fit, would return ``X`` as it is."""
    is_table = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS
    return is_table and bool(np.isfinite(X).all())


def _are_clean_labels(y: Any, n_rows: int) -> TypeGuard[np.ndarray]:
    return type(y) is np.ndarray and y.shape == (n_rows,) and y.dtype.kind in "biuU"
