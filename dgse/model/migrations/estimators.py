"""The ensembles, the perceptron, the named learners and the selectors of old files."""

from functools import partial
from typing import Any

import numpy as np

from dgse import ensembles, selection
from dgse.ensembles.plan import identity_column
from dgse.learners.mlp.classifier import TanhMLPClassifier
from dgse.learners.named import FewRowsKNeighborsClassifier
from dgse.learners.tuning import InnerFolds
from dgse.model.migrations.old import Migration, Old, with_state
from dgse.runtime.network import FARTHEST, Scaling

FUNCTIONS = ("anova_scores", "random_scores")
_ENSEMBLES = (
    ensembles.AdaBoostM1Classifier,
    ensembles.BaggingEnsembleClassifier,
    ensembles.RandomSubspaceClassifier,
    ensembles.SubclassEnsembleClassifier,
    ensembles.SubclassPlusClassifier,
)
_SELECTORS = (
    selection.ClusterSelector,
    selection.ColumnSelector,
    selection.MRMRSelector,
    selection.PAMSelector,
)


def _neighbours(old: Any) -> FewRowsKNeighborsClassifier:
    learnt = {"rows_": old._fit_X, "targets_": old._y} if hasattr(old, "_fit_X") else {}
    return with_state(FewRowsKNeighborsClassifier, old, **learnt)


def _ensemble_of_format_1(kind: type, old: Any) -> Any:
    """It had a code and features only where its method varies them."""
    absent: dict[str, Any] = {"class_weight": None}
    if members := getattr(old, "estimators_", None):
        absent["code_matrix_"] = np.tile(identity_column(len(old.classes_))[:, None], len(members))
        absent["estimators_features_"] = [None] * len(members)
    return with_state(kind, old, **absent | vars(old))


MIGRATIONS: dict[str, Migration] = {
    **{kind.__name__: kind for kind in (*_ENSEMBLES, *_SELECTORS, TanhMLPClassifier, Scaling, InnerFolds)},
    **dict.fromkeys(FUNCTIONS, Old),
    "FewRowsKNeighborsClassifier": _neighbours,
}
FROM_FORMAT_1: dict[str, Migration] = {
    **{kind.__name__: partial(_ensemble_of_format_1, kind) for kind in _ENSEMBLES},
    "TanhMLPClassifier": lambda old: with_state(TanhMLPClassifier, old, scaling="minmax", class_weight=None),
    "Scaling": lambda old: Scaling(old.centre, old.half_range, FARTHEST),
}
