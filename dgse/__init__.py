"""Subclass ensembles and PAM feature selection, trained and compared on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dgse.ensembles import (
        AdaBoostM1Classifier,
        BaggingEnsembleClassifier,
        RandomSubspaceClassifier,
        SubclassEnsembleClassifier,
        SubclassPlusClassifier,
    )
    from dgse.learners import TanhMLPClassifier
    from dgse.selection import PAMSelector

__version__ = "1.0.0"

__all__ = [
    "AdaBoostM1Classifier",
    "BaggingEnsembleClassifier",
    "PAMSelector",
    "RandomSubspaceClassifier",
    "SubclassEnsembleClassifier",
    "SubclassPlusClassifier",
    "TanhMLPClassifier",
]


def __getattr__(name: str) -> Any:
    # scikit-learn and numba take seconds to import, which `dgse --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'dgse' has no attribute {name!r}")
    package = {"PAMSelector": "selection", "TanhMLPClassifier": "learners"}.get(name, "ensembles")
    return getattr(import_module(f"dgse.{package}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
