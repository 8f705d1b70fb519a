"""scikit-learn's estimators in old files, as versions 1.6 to 1.9 pickled them.

None of its compiled code gets their arrays: they are only exported, and the parts are then checked.
"""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from dgse.learners.exporting import support_vectors
from dgse.learners.stored import StoredClassifier
from dgse.model.migrations.old import Migration, Old
from dgse.runtime.classifiers import BoostedTrees
from dgse.runtime.part import require
from dgse.runtime.storage import NotDataError
from dgse.runtime.trees import Trees


def _tree(old: Any) -> Old:
    """With the public attributes of scikit-learn's."""
    tree, nodes = Old(), old.nodes
    _require_a_tree(nodes["left_child"], nodes["right_child"], nodes["left_child"] >= 0)
    children = {"children_left": nodes["left_child"], "children_right": nodes["right_child"]}
    vars(tree).update(children, feature=nodes["feature"], threshold=nodes["threshold"], value=old.values)
    return tree


def _require_a_tree(left: np.ndarray, right: np.ndarray, is_split: np.ndarray) -> None:
    """If each node but the root has one parent, no walk from the root comes round again."""
    children = np.sort(np.r_[left[is_split], right[is_split]])
    require(np.array_equal(children, np.arange(1, len(left))), "a tree is broken")


def _machine(old: Any) -> object:
    if not hasattr(old, "support_vectors_"):
        return Old()
    old.n_support_, old.probA_, old.probB_ = old._n_support, old._probA, old._probB
    return StoredClassifier(support_vectors(old, old._gamma), old.classes_, old.n_features_in_)


def _boosting(old: Any) -> object:
    if not hasattr(old, "_predictors"):
        return Old()
    if old.is_categorical_ is not None:
        raise NotDataError("HistGradientBoostingClassifier")
    trees = [predictor.nodes for one_round in old._predictors for predictor in one_round]
    for tree in trees:
        _require_a_tree(tree["left"], tree["right"], tree["is_leaf"] == 0)
    nodes, sizes = np.concatenate(trees), np.array([len(tree) for tree in trees])
    roots, tree_of = sizes.cumsum() - sizes, np.arange(len(trees)).repeat(sizes)
    left, right = (np.where(nodes["is_leaf"], -1, roots[tree_of] + nodes[side]) for side in ("left", "right"))
    leaves, baseline = np.flatnonzero(nodes["is_leaf"]), old._baseline_prediction.ravel()
    rounds, outputs = np.divmod(tree_of[leaves], len(baseline))
    values = nodes["value"][leaves] + baseline[outputs] * (rounds == 0)
    n_classes = len(old.classes_)
    classes = outputs + n_classes - len(baseline)  # two classes have trees for the second alone
    splits = nodes["feature_idx"], nodes["num_threshold"], left, right
    part = BoostedTrees(Trees.from_children(roots, *splits, leaves, classes, values, n_classes))
    return StoredClassifier(part, old.classes_, old.n_features_in_)


_EXPORTED_AS_THEY_ARE = (
    DecisionTreeClassifier,
    DummyClassifier,
    ExtraTreeClassifier,
    ExtraTreesClassifier,
    GaussianNB,
    GridSearchCV,
    LogisticRegression,
    Pipeline,
    RandomForestClassifier,
    SelectKBest,
    StandardScaler,
)
MIGRATIONS: dict[str, Migration] = {
    **{kind.__name__: kind for kind in _EXPORTED_AS_THEY_ARE},
    **dict.fromkeys(["BallTree", "KDTree", "LabelEncoder", "TreePredictor", "_BinMapper", "newObj"], Old),
    "Tree": _tree,
    "SVC": _machine,
    "HistGradientBoostingClassifier": _boosting,
}
