"""Train one ensemble with its members spread over a cluster."""

from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from sklearn.base import clone

from dgse.ensembles.base import plan_members, prepare_training, train_members
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember
from dgse.ensembles.plan import Plan
from dgse.sweep.connection import Execution, open_backend
from dgse.sweep.errors import TaskFailed
from dgse.sweep.folds import size_of
from dgse.sweep.guard import task
from dgse.sweep.jobs import batches, trains_in_parallel
from dgse.sweep.pace import Pace
from dgse.sweep.runner import Backend, Shared, Step, Steps, run_jobs
from dgse.sweep.tasks import split_pipeline
from dgse.sweep.versions import critical_versions


def fit_on_cluster(estimator: Any, X: Any, y: Any, *, client: Any = None, wait: float = 60) -> Any:
    """Fit a copy of an ensemble, each member as a task. The result equals that of ``fit``.

    A Pipeline's transformers are fitted in this process. So are AdaBoost and classifiers that are not
    dgse ensembles, which have no independent members.

    Parameters
    ----------
    estimator : classifier or Pipeline
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    client : distributed.Client or str, optional
        A client or a scheduler's address. By default the current client, else threads in this process.
    wait : float, default=60
        Seconds to wait for the scheduler to answer, and for any worker to be there.

    Returns
    -------
    classifier or Pipeline
        The fitted copy.

    Raises
    ------
    ValueError
        If a member cannot be trained.
    ClusterError
        If the cluster cannot be used.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dgse import SubclassEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> len(fit_on_cluster(SubclassEnsembleClassifier(), X, y).estimators_)
    4
    """
    execution, model = Execution(client, wait=wait), clone(estimator)
    if not trains_in_parallel(model):
        return model.fit(X, y)
    fronts, ensemble = split_pipeline(model)
    for front in fronts:
        X = front.fit_transform(X, y)
    _keep_fitted_steps(model, fronts)
    training = prepare_training(ensemble, X, y)
    plan = plan_members(ensemble, training)
    job = FitJob(Shared.of_value(Assignment(plan, training)), plan.size)
    with open_backend(execution) as backend:
        [[(_, result)]] = run_jobs([job], backend)
    if isinstance(result, TaskFailed):
        raise ValueError(f"A member could not be trained: {result}")
    ensemble.adopt(plan, [job.members[index] for index in range(plan.size)], training)
    return model


def _keep_fitted_steps(pipeline: Any, fronts: list[Any]) -> None:
    # A Pipeline with `memory` fits clones of its steps, which only the slice then holds.
    for front in fronts:
        while len(pipeline) == 1:
            pipeline = pipeline[-1]
        pipeline.steps[:-1] = front.steps
        pipeline = pipeline[-1]


@dataclass(frozen=True)
class Assignment:
    plan: Plan
    training: TrainingSet
    versions: dict[str, str] = field(default_factory=critical_versions)

    def __sizeof__(self) -> int:
        return size_of(self.training.inputs.X)


class Batch(NamedTuple):
    members: list[FittedMember]
    seconds: float


@task
def train_batch(assignment: Assignment, indices: range) -> Batch:
    started = perf_counter()
    return Batch(train_members(assignment.plan, assignment.training, indices), perf_counter() - started)


class FitJob:
    def __init__(self, assignment: Shared, n_members: int) -> None:
        self.members: dict[int, FittedMember] = {}
        self._assignment, self._n_members, self._pace = assignment, n_members, Pace(None)

    def steps(self, backend: Backend) -> Steps:
        assignment = self._assignment.future(backend)
        for indices in batches(self._n_members, self._pace, backend):
            yield Step(
                backend.submit(train_batch, assignment, indices), on_result=partial(self._keep, indices)
            )

    def _keep(self, indices: range, batch: Batch) -> None:
        self.members.update(zip(indices, batch.members, strict=True))
        self._pace.time_members(batch.seconds / len(indices))
