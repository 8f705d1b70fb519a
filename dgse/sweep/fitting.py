"""Train one model, with an ensemble's members spread over a cluster."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dgse.engine.connection import Connection
from dgse.engine.context import TaskContext, task
from dgse.engine.errors import TaskFailed
from dgse.engine.runner import Backend, Job, Step, run_job
from dgse.ensembles.weighting import for_classes, methods_to_weight
from dgse.learners.copies import for_one_thread, fresh_copy
from dgse.learners.pipelines import last_step
from dgse.support.progress import ProgressDisplay
from dgse.sweep.scheduling.jobs import repeat_here, spread_members
from dgse.sweep.scheduling.pace import BatchSizer
from dgse.sweep.work.folds import Fold
from dgse.sweep.work.starting import Started, start_model
from dgse.sweep.work.tasks import overheard, run_here

# Gives an unfitted estimator, X, y, groups, and facts about the table that the caller wants back.
Preparation = Callable[[], tuple[Any, Any, Any, Any, dict[str, Any]]]


def fit_on_cluster(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    class_weight: Any = None,
    client: Any = None,
    workers: int | None = None,
    wait: float = 60,
    progress: bool = False,
) -> Any:
    """Fit a copy of an ensemble, with its members spread over tasks. The result equals that of ``fit``.

    A Pipeline's transformers are fitted in this process. So are sequential ensembles, and classifiers that
    are not dgse ensembles, which have no independent members.

    Parameters
    ----------
    estimator : classifier or Pipeline
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    groups : array-like of shape (n_samples,), optional
        Rows to keep together wherever some are held out.
    class_weight, client, workers, wait, progress
        As in `sweep_ensembles`.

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
    with Connection(client, workers, wait) as connection:
        return fit_here(
            lambda: (estimator, X, y, groups, {}), estimator, class_weight, connection, progress=progress
        )[0]


def fit_here(
    prepare: Preparation, method: Any, class_weight: Any, connection: Connection, *, progress: bool
) -> Any:
    """Return the fitted model and the facts. `method` is what the model holds of the user's code."""

    def begin(backend: Backend, _: Any) -> Job:
        yield from ()
        return backend.ship(started)

    started = _start(prepare, class_weight)
    return _finish(connection, method, begin, progress) if isinstance(started, Started) else started


def fit_on_workers(
    prepare: Preparation, method: Any, class_weight: Any, connection: Connection, *, progress: bool
) -> Any:
    """The same, for a table that only the workers see."""

    def begin(backend: Backend, context: Any) -> Job:
        heard = backend.submit(begin_fit, context, prepare, class_weight)
        repeat_here(*(yield Step(backend.follow(_complaints, heard), wait=True)))
        return backend.follow(_result, heard)

    return _finish(connection, method, begin, progress)


@task
def begin_fit(_: TaskContext, prepare: Preparation, class_weight: Any) -> tuple[Any, list[str]]:
    return overheard(_start, prepare, class_weight)


def _start(prepare: Preparation, class_weight: Any) -> Any:
    """Return the started model or, if it has no members to spread, the fitted one with its facts."""
    estimator, X, y, groups, facts = prepare()
    if not methods_to_weight({type(last_step(estimator)).__name__: estimator}, class_weight):
        class_weight = None
    X = X if hasattr(X, "shape") else np.asarray(X)
    fold = Fold(X, np.asarray(y), None, None if groups is None else np.asarray(groups))
    weights = class_weight and for_classes(class_weight, np.unique(fold.y_train))
    started = replace(start_model(fresh_copy(estimator), fold, weights), facts=facts)
    if started.plan is None or not started.can_spread:
        return run_here(None, started)
    common = replace(started.plan.common, learner=for_one_thread(started.plan.common.learner))
    return replace(started, plan=replace(started.plan, common=common))


def _finish(connection: Connection, method: Any, begin: Callable[[Backend, Any], Job], progress: bool) -> Any:
    def job() -> Job:
        context = backend.ship(TaskContext(method))
        started = yield from begin(backend, context)
        return (yield from spread_members(backend, context, started, pace, report=display.update))

    backend, pace = connection.backend, BatchSizer(None)
    backend.backlog = pace.threads_wanted
    with ProgressDisplay("member", 0, shown=progress) as display:
        try:
            return run_job(job, backend)
        except TaskFailed as error:
            raise ValueError(f"A member could not be trained: {error}") from None


def _complaints(heard: tuple[Any, list[str]]) -> tuple[Any, list[str]]:
    return heard[0] if isinstance(heard[0], Exception) else None, heard[1]


def _result(heard: tuple[Any, list[str]]) -> Any:
    return heard[0]
