"""The learners that take a text column's n-grams and embeddings, and not just its few dense scores."""

import threading
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from dgse.learners.copies import fresh_copy
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.rows import LabelledRows, Shape
from dgse.runtime.chain import Standardising, TextJoining
from dgse.runtime.classifiers import Logistic
from dgse.runtime.experts import FittedClassifier, FittedExpert
from dgse.runtime.pool import FittedText
from dgse.runtime.text import WIDE_FORMS, Blocks, Features, SparseRows, TextFeatures, wide_form

LINEAR = (LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier)
# At its default C, logistic regression underfits vectors of unit length, which suit the other linear models.
_LOGISTIC_GAIN = 6.0
# About what turns a support vector machine's margins into log probabilities.
_MARGIN_SCALE = 4.0
_TRIAL_ROWS = 20_000
# LIBLINEAR shuffles by one generator for the whole process, so fits on two threads would disturb each other.
_LIBLINEAR = threading.Lock()


def to_scipy(X: Blocks) -> sparse.csr_array:
    matrices = [
        sparse.csr_array(
            (block.data, block.indices, block.indptr.astype(np.int32)), (len(block.indptr) - 1, block.width)
        )[block.rows.astype(np.int32)]
        if isinstance(block, SparseRows)
        else sparse.csr_array(block.astype(np.float32))
        for block in X.blocks
    ]
    return matrices[0] if len(matrices) == 1 else sparse.hstack(matrices, format="csr")


@dataclass(frozen=True, kw_only=True)
class NgramExpert(Expert):
    """A linear support vector machine on the n-grams of all text columns."""

    input_form = "ngrams"
    max_rows: int = 200_000

    def suits(self, shape: Shape) -> bool:
        return self._values_in_a_row(shape) > 0

    def cost(self, shape: Shape) -> float:
        n_values = min(shape.n_rows, self.max_rows) * self._values_in_a_row(shape)
        return 1e-2 + 2.5e-8 * n_values * shape.n_classes

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        rows = rows.at_most(self.max_rows, generator)
        assert isinstance(rows.X, Blocks)
        X = to_scipy(rows.X)
        length = float(np.sqrt(np.square(X.data).sum() / len(rows))) or 1.0
        X.data /= length
        machine = LinearSVC(dual=True, tol=0.3, random_state=int(generator.integers(2**31 - 1)))
        with _LIBLINEAR:
            machine.fit(X, rows.targets, rows.weights)
        weights, intercepts = machine.coef_.T * (_MARGIN_SCALE / length), machine.intercept_ * _MARGIN_SCALE
        if rows.n_classes == 2:
            weights, intercepts = weights * [-0.5, 0.5], intercepts * [-0.5, 0.5]
        regression = Logistic(np.ascontiguousarray(weights, dtype=np.float32), intercepts, one_vs_rest=False)
        return FittedText(FittedClassifier(regression), len(weights))

    def for_trial(self) -> Self:
        return replace(self, max_rows=min(self.max_rows, _TRIAL_ROWS))

    def _values_in_a_row(self, shape: Shape) -> float:
        return shape.n_ngrams


@dataclass(frozen=True, kw_only=True)
class EmbeddingExpert(NgramExpert):
    """The same on what a pretrained encoder makes of the texts."""

    input_form = "embeddings"
    max_rows: int = 50_000

    def _values_in_a_row(self, shape: Shape) -> float:
        return shape.n_embedded


class TextJoiner(BaseEstimator):
    """Gives a linear model one sparse matrix: the dense features, and then the texts' wide forms."""

    def __init__(self, scaler: StandardScaler, gain: float) -> None:
        self.scaler = scaler
        self.gain = gain

    def fit(self, X: Features, y: Any = None) -> Self:
        scaling = standardising(fresh_copy(self.scaler).fit(np.asarray(X)))
        self.joining_ = TextJoining(scaling, self.gain, wide_form(X, *WIDE_FORMS).shape[1])
        return self

    def transform(self, X: Features) -> sparse.csr_array:
        return to_scipy(self.joining_.apply(X))


class TextKeepingSelector(SelectorMixin):
    """A selector that passes on the n-grams of the text columns that it keeps."""

    def transform(self, X: Any) -> Any:
        """Reduce `X` to the selected features."""
        return X[:, self.get_support(indices=True)] if isinstance(X, TextFeatures) else super().transform(X)


def standardising(scaler: StandardScaler) -> Standardising:
    ones = np.ones(scaler.n_features_in_)
    return Standardising(
        scaler.mean_ if scaler.with_mean else 0 * ones, scaler.scale_ if scaler.with_std else ones
    )


def with_ngrams(classifier: Any) -> Any:
    """A linear classifier, perhaps scaled or tuned, behind a `TextJoiner`; and any other as it is."""
    if isinstance(classifier, LINEAR):
        unscaled = StandardScaler(with_mean=False, with_std=False)
        return with_ngrams(Pipeline([("join", unscaled), ("classify", classifier)]))
    if type(classifier) is GridSearchCV and type(steps := classifier.estimator) is Pipeline:
        tuned = {
            name.partition("__")[0] for setting in ParameterGrid(classifier.param_grid) for name in setting
        }
        if tuned == {steps.steps[-1][0]} and (joined := with_ngrams(steps)) is not steps:
            return fresh_copy(classifier).set_params(estimator=joined)
    if type(classifier) is not Pipeline or len(classifier) != 2:
        return classifier
    (first, scaler), (last, linear) = classifier.steps
    if type(scaler) is not StandardScaler or not isinstance(linear, LINEAR):
        return classifier
    is_logistic = isinstance(linear, LogisticRegression)
    if is_logistic and linear.solver == "lbfgs":
        # It finds the same weights without keeping 25 copies of them.
        linear = fresh_copy(linear).set_params(solver="newton-cg")
    return Pipeline([(first, TextJoiner(scaler, _LOGISTIC_GAIN if is_logistic else 1.0)), (last, linear)])
