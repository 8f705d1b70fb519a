"""Ensembles that share one member recipe, one fit and one vote, and the parts to write another from."""

from dgse.ensembles.adaboost import AdaBoostM1Classifier
from dgse.ensembles.auto.classifier import SubclassAutoClassifier
from dgse.ensembles.bagging import BaggingEnsembleClassifier
from dgse.ensembles.custom import ParallelEnsemble, SequentialEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, Member
from dgse.ensembles.plan import Plan
from dgse.ensembles.plus import SubclassPlusClassifier
from dgse.ensembles.subclass import SubclassEnsembleClassifier
from dgse.ensembles.subspace import RandomSubspaceClassifier

__all__ = [
    "AdaBoostM1Classifier",
    "BaggingEnsembleClassifier",
    "FittedMember",
    "Member",
    "ParallelEnsemble",
    "Plan",
    "RandomSubspaceClassifier",
    "SequentialEnsemble",
    "SubclassAutoClassifier",
    "SubclassEnsembleClassifier",
    "SubclassPlusClassifier",
    "TrainingSet",
]
