"""Ensembles that share one member recipe, one fit and one vote. Import them from `dgse`."""

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.plus import SubclassPlusClassifier
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.ensembles.subspace import RandomSubspaceClassifier

__all__ = [
    "AdaBoostM1Classifier",
    "BaggingEnsembleClassifier",
    "RandomSubspaceClassifier",
    "SubclassEnsembleClassifier",
    "SubclassPlusClassifier",
]
