"""Subclass ensembles and PAM feature selection, trained and compared on Dask."""

from typing import TYPE_CHECKING

from dgse.support.lazy import lazy_exports

if TYPE_CHECKING:
    from dgse.ensembles import (
        AdaBoostM1Classifier,
        BaggingEnsembleClassifier,
        RandomSubspaceClassifier,
        SubclassAutoClassifier,
        SubclassEnsembleClassifier,
        SubclassPlusClassifier,
    )
    from dgse.learners import TanhMLPClassifier
    from dgse.selection import ClusterSelector, ColumnSelector, MRMRSelector, PAMSelector

__version__ = "2.0.0"

__all__ = [
    "AdaBoostM1Classifier",
    "BaggingEnsembleClassifier",
    "ClusterSelector",
    "ColumnSelector",
    "MRMRSelector",
    "PAMSelector",
    "RandomSubspaceClassifier",
    "SubclassAutoClassifier",
    "SubclassEnsembleClassifier",
    "SubclassPlusClassifier",
    "TanhMLPClassifier",
]

# scikit-learn and numba take seconds to import, which `dgse --help` should not pay.
__getattr__ = lazy_exports(
    __name__,
    {name: "selection" if name.endswith("Selector") else "ensembles" for name in __all__}
    | {"TanhMLPClassifier": "learners"},
)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
