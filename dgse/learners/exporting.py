"""From a fitted classifier to the part that a model file stores, through its public attributes alone."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from dgse.learners.text import TextJoiner, standardising
from dgse.runtime.chain import Chain, Selection, Standardising, TextJoining
from dgse.runtime.classifiers import AveragedTrees, Constant, Logistic, NaiveBayes
from dgse.runtime.part import Classifier
from dgse.runtime.storage import NotDataError
from dgse.runtime.support_vectors import KERNELS, SupportVectors
from dgse.runtime.trees import Trees


def to_runtime(classifier: Any) -> Classifier:
    """Raise NotDataError unless its class is dgse's or exactly one of those below."""
    if type(classifier) in _EXPORTERS:
        return _EXPORTERS[type(classifier)](classifier)
    if _package_of(classifier) == "dgse" and hasattr(classifier, "to_runtime"):
        return classifier.to_runtime()
    raise NotDataError(type(classifier).__name__)


def step_to_runtime(step: Any) -> Selection | Standardising | TextJoining:
    if type(step) is StandardScaler:
        return standardising(step)
    if type(step) is TextJoiner:
        return step.joining_
    if isinstance(step, SelectorMixin) and _package_of(step) in ("dgse", "sklearn"):
        return Selection(step.get_support(indices=True))
    raise NotDataError(type(step).__name__)


@dataclass(frozen=True, eq=False)
class Foreign(Classifier):
    """Any fitted classifier, in the place of a part. A model that holds one is pickled."""

    classifier: Any

    def check(self, n_inputs: int) -> int:
        return len(self.classifier.classes_)

    def probabilities(self, X: Any) -> np.ndarray:
        return self.answer(X)[1]

    def answer(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        classes = np.asarray(self.classifier.classes_)
        # A learner may overwrite its input, and CatBoost predicts a column.
        labels, order = np.ravel(self.classifier.predict(deepcopy(X))), classes.argsort()
        winners = order[np.searchsorted(classes, labels, sorter=order)]
        return winners, _soft_scores(self.classifier, X, winners)


def _soft_scores(learner: Any, X: Any, votes: np.ndarray) -> np.ndarray:
    """Probabilities over `learner.classes_`, or the nearest thing to them that the learner offers."""
    certain = np.eye(len(learner.classes_))[votes]
    if hasattr(learner, "predict_proba"):
        scores = np.asarray(learner.predict_proba(X))
    elif hasattr(learner, "decision_function"):
        margins = np.asarray(learner.decision_function(X))
        scores = softmax(np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins, axis=1)
    else:
        return certain
    if scores.shape != certain.shape:  # an SVC may give one margin per pair of classes
        return certain
    # Naive Bayes gives NaN on features that never vary.
    return np.where(np.isfinite(scores).all(axis=1, keepdims=True), scores, certain)


def support_vectors(machine: Any, gamma: float) -> SupportVectors:
    """Of an `SVC`, which does not say what number its `gamma` stood for."""
    if machine.kernel not in KERNELS or machine.decision_function_shape != "ovr":
        raise NotDataError("SVC")
    # For two classes scikit-learn turns LIBSVM's signs round.
    sign, has_platt = -1 if len(machine.classes_) == 2 else 1, machine.probability is True
    return SupportVectors(
        machine.kernel,
        float(gamma),
        float(machine.coef0),
        int(machine.degree),
        machine.support_vectors_,
        machine.n_support_,
        sign * machine.dual_coef_.T,
        sign * machine.intercept_,
        bool(machine.break_ties),
        np.stack([machine.probA_, machine.probB_]) if has_platt else None,
    )


def _package_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def _pipeline(pipeline: Pipeline) -> Classifier:
    part = to_runtime(pipeline[-1])
    for _, step in reversed(pipeline.steps[:-1]):
        if step not in (None, "passthrough"):
            part = Chain(step_to_runtime(step), part)
    return part


def _dummy(dummy: DummyClassifier) -> Constant:
    if dummy.strategy in ("stratified", "uniform"):  # they draw at random
        raise NotDataError("DummyClassifier")
    return Constant(dummy.predict_proba(np.zeros((1, 1)))[0])


def _logistic(regression: LogisticRegression) -> Logistic:
    weights, intercepts = regression.coef_.T.astype(float), regression.intercept_.astype(float)
    kind = getattr(regression, "multi_class", None)  # until scikit-learn 1.8
    if len(intercepts) > 1:
        return Logistic(weights, intercepts, one_vs_rest=kind == "ovr" or regression.solver == "liblinear")
    signs = np.array([-1.0 if kind == "multinomial" else 0.0, 1.0])
    return Logistic(weights * signs, intercepts * signs, one_vs_rest=False)


def _naive_bayes(bayes: GaussianNB) -> Classifier:
    if not (varies := (bayes.var_ > 0).all(axis=1)).all():  # it then predicts the first class that has NaN
        return Constant(np.eye(len(varies))[varies.argmin()])
    return NaiveBayes(bayes.class_prior_, bayes.theta_, bayes.var_)


def _trees(classifier: Any) -> AveragedTrees:
    trees = [member.tree_ for member in getattr(classifier, "estimators_", [classifier])]
    roots = np.cumsum([0, *(len(tree.threshold) for tree in trees[:-1])])
    arrays = []
    for root, tree in zip(roots, trees, strict=True):
        is_leaf, shares = tree.children_left < 0, tree.value[:, 0]
        leaves, classes = np.nonzero(is_leaf[:, None] & (shares > 0))
        children = (np.where(is_leaf, -1, root + side) for side in (tree.children_left, tree.children_right))
        arrays.append(
            (tree.feature, tree.threshold, *children, root + leaves, classes, shares[leaves, classes])
        )
    features, exact, left, right, leaves, classes, shares = map(np.concatenate, zip(*arrays, strict=True))
    # Rounded down, so that every float32 stays on its side.
    cuts = exact.astype(np.float32)
    cuts = np.where(cuts <= exact, cuts, np.nextafter(cuts, np.float32(-np.inf)))
    n_classes = len(classifier.classes_)
    return AveragedTrees(
        Trees.from_children(roots, features, cuts, left, right, leaves, classes, shares, n_classes)
    )


_EXPORTERS: dict[type, Callable[[Any], Classifier]] = {
    Pipeline: _pipeline,
    GridSearchCV: lambda search: to_runtime(search.best_estimator_),
    DummyClassifier: _dummy,
    LogisticRegression: _logistic,
    GaussianNB: _naive_bayes,
    DecisionTreeClassifier: _trees,
    ExtraTreeClassifier: _trees,
    RandomForestClassifier: _trees,
    ExtraTreesClassifier: _trees,
}
