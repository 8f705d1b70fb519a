"""The experts and pair members of old files."""

from typing import Any

import numpy as np

from dgse.ensembles import SubclassAutoClassifier
from dgse.learners.blend.pair import PairBlendClassifier
from dgse.learners.stored import StoredClassifier
from dgse.model.migrations.old import Migration, Old
from dgse.runtime.experts import (
    LEAST_SQUARED_DISTANCE,
    FittedClassifier,
    FittedKernel,
    FittedLinear,
    FittedQuadratic,
    FittedTrees,
    KernelSum,
    TailScaling,
)
from dgse.runtime.pairs import PairBlend, PairFold
from dgse.runtime.part import require
from dgse.runtime.pool import ExpertPool
from dgse.runtime.trees import Trees

_LOG_ODDS_PER_MARGIN = 2.5


def _root_of_each_node(old: Any) -> np.ndarray:
    """Links counted from their own tree's root."""
    return old.roots[np.searchsorted(old.roots, np.arange(len(old.nodes)), side="right") - 1]


def _two_class_trees(old: Any) -> Trees:
    """A leaf had no child, and its value was its share of the second class. Thresholds were float64."""
    values, is_leaf = old.nodes["value"], old.nodes["child"] == 0
    left = np.where(is_leaf, -1, _root_of_each_node(old) + old.nodes["child"])
    leaves = np.flatnonzero(is_leaf)
    nodes = old.roots, old.nodes["feature"].astype(np.int64), values, left, left + 1
    return Trees.from_children(*nodes, leaves, np.ones_like(leaves), values[leaves], 2)


def _trees(old: Any) -> Trees:
    """A leaf's feature was its class, inverted, and its link led to a node for its next class."""
    values, features = old.nodes["value"], old.nodes["feature"]
    links = np.where(old.nodes["link"], _root_of_each_node(old) + old.nodes["link"], -1)
    left = np.where(features < 0, -1, links)
    is_first = features < 0
    is_first[links[is_first & (links >= 0)]] = False
    leaves, entries = [np.flatnonzero(is_first)], [np.flatnonzero(is_first)]
    while (has_more := links[entries[-1]] >= 0).any():
        require((links[entries[-1]] > entries[-1])[has_more].all(), "a leaf of a tree leads backwards")
        leaves.append(leaves[-1][has_more])
        entries.append(links[entries[-1][has_more]])
    listed = np.concatenate(entries)
    nodes = old.roots, features, values, left, left + 1
    return Trees.from_children(
        *nodes, np.concatenate(leaves), ~features[listed], values[listed], old.n_classes
    )


def _forest(old: Any) -> FittedTrees:
    return FittedTrees.of(old.trees, old.directions if old.directions.size else None, is_boosted=False)


def _svm(old: Any) -> KernelSum:
    # Its kernel added nothing to the squared distance.
    coefficients = _LOG_ODDS_PER_MARGIN * np.exp(LEAST_SQUARED_DISTANCE) * old.coefficients[:, None]
    intercepts = np.array([_LOG_ODDS_PER_MARGIN * old.intercept])
    return KernelSum(old.stretch, old.support * old.stretch, coefficients, intercepts, is_gaussian=True)


def _kernel_expert(old: Any, *, is_gaussian: bool = False) -> FittedKernel:
    centres = old.centres * old.stretch
    return FittedKernel(KernelSum(old.stretch, centres, old.coefficients, old.shares, is_gaussian))


def _quadratic_expert(old: Any) -> FittedQuadratic:
    white, axes = old.white, np.hstack(old.axes).T.astype(np.float64)
    counts = np.array([own.shape[1] for own in old.axes])
    return FittedQuadratic(
        white.features, white.matrix, white.means, axes, counts, old.off_axis_variances, old.intercepts
    )


def _pair_blend(old: Any, scaling: Any, folds: list[PairFold], svm: KernelSum) -> PairBlend:
    return PairBlend(scaling, folds, svm, np.array(list(old.expert_weights_.values())), float(old.intercept_))


def _member_of_plus(old: Any) -> PairBlendClassifier | StoredClassifier:
    if not hasattr(old, "classes_"):
        return PairBlendClassifier(random_state=old.random_state)
    blend = _pair_blend(old, old._scaling, old._trios, old._svm)
    return StoredClassifier(blend, old.classes_, old.n_features_in_)


def _member_of_auto(old: Any) -> PairBlend:
    fold = PairFold(old.experts.forest, None, old.experts.focused_svm)
    return _pair_blend(old, None, [fold], old.experts.svm)


def _auto(old: Any) -> SubclassAutoClassifier | StoredClassifier:
    if not hasattr(old, "classes_"):
        return SubclassAutoClassifier(
            class_weight=old.class_weight, n_jobs=old.n_jobs, random_state=old.random_state
        )
    pool = ExpertPool(
        scaling=old._tail_scaling,
        experts=old._generalist.experts,
        input_forms=["scaled"] * len(old._generalist.experts),
        weights=old._generalist.weights.astype(np.float64),
        intercepts=old._generalist.intercepts,
        pairs=old._pairs,
        members=old.estimators_,
        member_share=old.member_share_,
        learnt=np.isin(np.arange(len(old.classes_)), old._learnt),
    )
    return StoredClassifier(pool, old.classes_, old.n_features_in_)


MIGRATIONS: dict[str, Migration] = {
    "Forest": _two_class_trees,
    "KernelMachine": _svm,
    "_Trio": lambda old: PairFold(old.forest, old.network.to_runtime().classifier, old.focused_svm),
    "PairBlendClassifier": _member_of_plus,
    "PairSpecialist": _member_of_auto,
    "TailScaling": lambda old: TailScaling(old.median, old.width, old.mean, 1 / old.spread),
    "TreeSum": _trees,
    **dict.fromkeys(["TreeExpert", "ObliqueTreeExpert", "CoarseTreeExpert"], _forest),
    "BoostingExpert": lambda old: FittedTrees.of(old.trees, None, is_boosted=True),
    "LinearExpert": lambda old: FittedLinear(old.features, old.coefficients, old.intercepts),
    "QuadraticExpert": _quadratic_expert,
    "KernelExpert": _kernel_expert,
    "SmoothKernelExpert": lambda old: _kernel_expert(old, is_gaussian=True),
    "NetworkExpert": lambda old: FittedClassifier(old.network.to_runtime()),
    **dict.fromkeys(["Generalist", "PairExperts", "Whitening"], Old),
    "SubclassAutoClassifier": _auto,
}
