"""A part answers as the scikit-learn estimator that it came from, also once it has been stored."""

import json
import sys

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from dgse.ensembles.named import make_method
from dgse.learners.boosting import BoostedTreesClassifier, read_trees
from dgse.learners.exporting import to_runtime
from dgse.learners.named import FewRowsKNeighborsClassifier
from dgse.runtime import neighbours, network
from dgse.runtime.classifiers import BoostedTrees
from dgse.runtime.storage import NotDataError, flatten, rebuild


def table(n_classes):
    X, y = make_classification(200, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=0)
    X = np.c_[X, np.exp(4 * X[:, 0]), np.ones(200)]
    return X[:120], 10 * y[:120], X[120:]


def stored(classifier):
    content, arrays = flatten(to_runtime(classifier))
    part = rebuild(json.loads(json.dumps(content)), arrays)
    assert part.check(classifier.n_features_in_) == len(classifier.classes_)
    return part


def scores_of(classifier, X):
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(X)
    margins = classifier.decision_function(X)
    return softmax(np.c_[-margins, margins] / 2 if margins.ndim == 1 else margins, axis=1)


@pytest.mark.filterwarnings("ignore:.*prob.* deprecated:FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "method",
    [
        *("mlp", "svm", "tree", "nb", "logistic", "largest_class", "mlp(scaling=minmax)"),
        *("random_forest(n_estimators=4, min_samples_leaf=3)", "extra_trees(n_estimators=4)"),
        *("svm(kernel=linear)", "svm(kernel=poly, coef0=1, gamma=auto)", "svm(kernel=sigmoid, gamma=0.1)"),
        *("svm(break_ties=true, with_mean=false)", "svm(probability=true)", "logistic(C=tune(0.01, 1))"),
        *("subclass_equidistant", "ecoc(decoding=likelihood)", "rsm(n_estimators=3)", "ovo(learner=svm)"),
        *("ova(learner=knn)", "rsm(learner=nb, n_estimators=3)", "adaboost(learner=tree(max_depth=3))"),
        "bagging(learner=gradient_boosting(max_iter=3), n_estimators=2)",
    ],
)
def test_a_stored_part_answers_as_its_estimator(method, n_classes):
    X, y, new = table(n_classes)
    classifier = make_method(method).fit(X, y)
    winners, probabilities = stored(classifier).answer(new)
    np.testing.assert_array_equal(classifier.classes_[winners], classifier.predict(new))
    np.testing.assert_allclose(probabilities, scores_of(classifier, new), atol=1e-9)


def test_members_that_missed_a_class_are_stored():
    X, y = np.arange(8.0)[:, None], [0, 0, 0, 0, 0, 0, 1, 2]
    ensemble = make_method("bagging(n_estimators=40, random_state=0)").fit(X, y)
    assert {len(member.classes_) for member in ensemble.estimators_} == {1, 2, 3}
    np.testing.assert_allclose(stored(ensemble).probabilities(X), ensemble.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_numpy_runs_a_network_as_the_kernel_does(n_classes, monkeypatch):
    X, y, new = table(n_classes)
    classifier = make_method("mlp(random_state=0)").fit(X, y)
    expected = classifier.predict_proba(new)
    monkeypatch.delitem(sys.modules, network.load_kernel().__name__)
    np.testing.assert_allclose(stored(classifier).probabilities(new), expected, atol=5e-6)
    assert network.kernel_for(len(new)) is None


@pytest.mark.parametrize("by_tree", [False, True])
@pytest.mark.parametrize("settings", [{}, {"weights": "distance", "p": 1}, {"p": 3}, {"metric": "chebyshev"}])
def test_neighbours_are_scikit_learns(settings, by_tree, monkeypatch):
    monkeypatch.setattr(neighbours, "_PAIRS_WORTH_A_TREE", 0 if by_tree else np.inf)
    X, y, new = table(5)
    X, new = X[:, :4], np.r_[new, X[:5]][:, :4]
    expected = KNeighborsClassifier(**settings).fit(X, y).predict_proba(new)
    found = stored(FewRowsKNeighborsClassifier(**settings).fit(X, y)).probabilities(new)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("by_tree", [False, True])
def test_of_equally_near_rows_the_earlier_count(by_tree, monkeypatch):
    monkeypatch.setattr(neighbours, "_PAIRS_WORTH_A_TREE", 0 if by_tree else np.inf)
    draw = np.random.default_rng(0)
    X, y = draw.integers(3, size=(300, 4)) + 1e4, draw.integers(3, size=300)
    nearest = ((X[:, None] - X) ** 2).sum(axis=2).argsort(kind="stable")[:, :5]
    found = FewRowsKNeighborsClassifier().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(found, np.eye(3)[y[nearest]].mean(axis=1))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_copied_trees_predict_as_lightgbm(n_classes):
    from lightgbm import LGBMClassifier

    X, y, new = table(n_classes)
    peer = LGBMClassifier(n_estimators=5, min_child_samples=5, n_jobs=1, verbose=-1).fit(X, y)
    part = BoostedTrees(read_trees(peer.booster_.model_to_string(), n_classes))
    np.testing.assert_allclose(
        part.probabilities(new),
        peer.booster_.predict(new) if n_classes > 2 else peer.predict_proba(new),
        atol=1e-12,
    )


def test_gradient_boosting_learns_as_well_as_scikit_learns():
    X, y = load_digits(n_class=4, return_X_y=True)
    ours, peer = (
        kind(max_iter=10).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for kind in (BoostedTreesClassifier, HistGradientBoostingClassifier)
    )
    assert ours > peer - 0.02


def test_gradient_boosting_stops_early_on_rows_of_other_groups():
    draw = np.random.default_rng(0)
    groups = np.arange(60).repeat(10)
    X, y = draw.normal(size=(60, 3))[groups], draw.integers(2, size=60)[groups]
    learner = BoostedTreesClassifier(early_stopping=True, validation_fraction=0.3, random_state=0)
    assert learner.fit(X, y, groups=groups).n_iter_ < 20 < learner.fit(X, y).n_iter_


class Contrary(LogisticRegression):
    def predict(self, X):
        return super().predict(-X)


@pytest.mark.parametrize(
    "classifier",
    [Contrary(), SVC(), make_method("knn(metric=cosine)"), make_method("ovo", Contrary())],
    ids=["subclass", "unknown gamma", "other metric", "member"],
)
def test_what_has_no_part_is_not_exported_as_something_else(classifier):
    X, y, _ = table(2)
    with pytest.raises(NotDataError):
        to_runtime(classifier.fit(X[:, :4], y))
