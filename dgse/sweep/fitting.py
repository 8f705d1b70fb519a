"""Train one model, with an ensemble's members spread over a cluster."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dgse.data.ref import TableRef
from dgse.engine.context import TaskContext, task
from dgse.engine.errors import TaskFailed
from dgse.engine.runner import Job, run_job
from dgse.engine.session import Session
from dgse.ensembles.weighting import for_classes, methods_to_weight
from dgse.learners.copies import for_one_thread, fresh_copy
from dgse.learners.pipelines import last_step
from dgse.support.progress import ProgressDisplay
from dgse.sweep.scheduling.jobs import spread_members
from dgse.sweep.scheduling.pace import BatchSizer
from dgse.sweep.scheduling.regions import LargeTraining
from dgse.sweep.spec.methods import Method
from dgse.sweep.work.folds import Fold
from dgse.sweep.work.starting import Started, start_classifier, start_pipeline
from dgse.sweep.work.tasks import run_here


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
    if not methods_to_weight({type(last_step(estimator)).__name__: estimator}, class_weight):
        class_weight = None
    X = X if hasattr(X, "shape") else np.asarray(X)
    fold = Fold(X, np.asarray(y), None, None if groups is None else np.asarray(groups))
    with Session(client, workers, wait, progress=progress) as session:
        weights = for_classes(class_weight, np.unique(fold.y_train))
        return _finish_here(
            session, estimator, _spreadable(start_classifier(fresh_copy(estimator), fold, weights))
        )


def fit_pipeline(session: Session, table: TableRef, method: Method, k: int | str | None) -> Any:
    """The method's whole Pipeline, trained on all rows by the steps that train it on a sweep's fold."""
    if table.handle is None:
        large = LargeTraining(session, TaskContext(method), table) if table.whole else None
        return _finish_here(session, method, _spreadable(start_pipeline(table, method, k)), large)
    return _spread(
        session,
        method,
        lambda context: session.backend.submit(begin_fit, context, session.ship(table), method, k),
    )


@task
def begin_fit(_: TaskContext, table: TableRef, method: Method, k: int | str | None) -> Any:
    return _spreadable(start_pipeline(table, method, k))


def _spreadable(started: Started) -> Any:
    """The started model or, if it has no members to spread, the result of finishing it at once."""
    if started.plan is None or not started.can_spread:
        return run_here(None, started)
    common = replace(started.plan.common, learner=for_one_thread(started.plan.common.learner))
    return replace(started, plan=replace(started.plan, common=common))


def _finish_here(session: Session, code: Any, started: Any, large: LargeTraining | None = None) -> Any:
    if isinstance(started, Started):
        return _spread(session, code, lambda _: session.backend.ship(started), large)
    return started[0]


def _spread(
    session: Session, code: Any, begin: Callable[[Any], Any], large: LargeTraining | None = None
) -> Any:
    """`code` is what the model holds of the user's, and `begin` gives a future of the started model."""

    def job() -> Job:
        context = backend.ship(TaskContext(code))
        return (
            yield from spread_members(backend, context, begin(context), sizer, None, display.update, large)
        )

    backend, sizer = session.backend, BatchSizer(None)
    backend.backlog = sizer.threads_wanted
    with ProgressDisplay("member", 0, shown=session.progress) as display:
        try:
            return run_job(job, backend)[0]
        except TaskFailed as error:
            raise ValueError(f"The model could not be trained: {error}") from None
