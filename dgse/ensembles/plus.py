"""The recommended configuration of the subclass ensemble."""

from typing import Any

from dgse.ensembles.subclass import SubclassEnsembleClassifier


class SubclassPlusClassifier(SubclassEnsembleClassifier):
    """A subclass ensemble with fixed settings."""

    estimator = None
    coding = "equidistant"
    block_sizes = None
    n_estimators = None
    decoding = "likelihood"

    def __init__(self, *, n_jobs: int | None = None, random_state: Any = None) -> None:
        self.n_jobs = n_jobs
        self.random_state = random_state
