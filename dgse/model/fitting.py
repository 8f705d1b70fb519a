"""Train one method on all the rows of a table."""

import os
import warnings
from time import monotonic
from typing import Any, NamedTuple

from dgse.data.frames import as_named_frame, is_dask_frame
from dgse.data.holdout import Holdout
from dgse.data.ref import TableRef
from dgse.data.schema import Schema
from dgse.data.source import TableSource, check_options_apply
from dgse.data.table import Table
from dgse.engine.embedding import embed_texts
from dgse.engine.session import Session
from dgse.learners.pipelines import last_step
from dgse.model.archive import current_versions
from dgse.model.budget import LEAST_ROWS, Allowance, CostModel, TimeLimit, most_rows, speed_up
from dgse.model.drift import profile_of
from dgse.model.model import Model
from dgse.support.messages import listed
from dgse.sweep.fitting import fit_pipeline
from dgse.sweep.scheduling.regions import learns_by_partition
from dgse.sweep.spec.methods import Method, check_seed, make_methods
from dgse.sweep.spec.sweep import check_counts

DEFAULT_SELECTOR = "pam_discriminant"
# The shares of a time limit that two timed trial fits may take, and the share of the rest to plan for.
TRIAL_SHARES, PLANNED_SHARE = (0.01, 0.06), 0.7
# Rows times classes. A smaller fit is over before worker processes would have started.
SMALL_FIT = 30_000


class Fitted(NamedTuple):
    model: Model
    n_rows: int
    notes: list[str]  # on whatever it left out


def fit_model(
    table: Any,
    method: Any = None,
    *,
    target: str | int | None = None,
    estimator: Any = None,
    k: int | str | None = None,
    selector: Any = None,
    class_weight: Any = None,
    time_limit: Any = None,
    text_encoder: str | os.PathLike[str] | None = None,
    group_copies: bool | None = None,
    shuffle: bool = False,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    data_dir: str | os.PathLike[str] | None = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    wait: float = 60,
    progress: bool = False,
) -> Model:
    """Audit a table and train a method on all its rows, just as a sweep trains it on a fold.

    Parameters
    ----------
    table : Table, DataFrame, str or path
        From `read_table` or `load_dataset`, or ``Table(name, X, y)``; a frame that holds the labels too;
        or a path, URL or catalog name. With "subclass_auto", a Dask DataFrame or a folder or glob of files
        may be larger than memory.
    method : str or classifier, optional
        A method's name, as in a sweep, or any scikit-learn classifier or Pipeline. By default
        "subclass_auto" or, given an `estimator`, "subclass_equidistant".
    target : str or int, optional
        The class column of a frame or a file. By default the last.
    estimator : str or classifier, optional
        The base learner of a named method. By default, the tanh perceptron.
    k : int or "auto", optional
        Keep this many input columns. "auto" finds how many are enough, by cross-validating the method.
    selector : str or feature selector, default="pam_discriminant"
        What chooses them: a name, as in a feature sweep, or a scikit-learn selector.
    class_weight : "balanced" or dict, optional
        Weights the classes. A warning says if the method cannot.
    time_limit : float, timedelta or str, optional
        Seconds, or text such as "90s", "10m" or "1h". A method that would take longer is trained on fewer
        rows, and a warning says so. On a large table, "subclass_auto" makes use of a generous limit.
    random_state : int, default=0
        Seeds every step that has no seed of its own.
    text_encoder, group_copies, shuffle, client, workers, data_dir, read_options, read_on, wait, progress
        As in `dgse.sweep.sweep_ensembles`. A dgse ensemble's members are spread over the cluster; any other
        classifier is trained where the table was read.

    Returns
    -------
    Model

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris, "ovo", estimator="logistic", k=3)
    >>> model.predict(iris.X.iloc[[0, -10], ::-1]).tolist()
    ['setosa', 'virginica']
    >>> fit_model(iris, "single", estimator="nb", k=2, selector="mrmr").required_features
    ['petal length (cm)', 'petal width (cm)']
    """
    limit = TimeLimit.of(time_limit)
    if method is None:
        method = "subclass_auto" if estimator is None else "subclass_equidistant"
    if estimator is not None and not isinstance(method, str):
        raise ValueError("estimator applies only to a named method; set it on the classifier itself.")
    methods, seed = (
        [method] if isinstance(method, str) else {type(method).__name__: method},
        check_seed(random_state),
    )
    (made,) = make_methods(methods, seed, estimator=estimator, class_weight=class_weight)
    if k is not None:
        (k,) = check_counts("k", [k])
        made = made.selecting(DEFAULT_SELECTOR if selector is None else selector)
    elif selector is not None:
        raise ValueError("A selector needs a number of features: give --k N or --k auto (k= in Python).")
    source = table_source(table, target, read_options, data_dir, None, group_copies, shuffle)
    with Session(client, workers, wait, read_on, progress) as session:
        rows = session.open(source, whole=not learns_by_partition(made))
        rows.warn(rows.findings)
        if rows.n_all_rows * len(rows.classes) < SMALL_FIT and rows.handle is None:
            session.do_without_processes()
        (rows,) = embed_texts(session, [rows], text_encoder, limit.left() if limit else None)
        allowance = None if limit is None else _allowance_within(limit, session, rows, made, k)
        fitted = fit_method(session, rows, made, k, allowance)
    for note in fitted.notes:
        warnings.warn(note, stacklevel=2)
    return fitted.model


def table_source(
    table: Any,
    target: str | int | None,
    read_options: dict[str, Any] | None,
    data_dir: str | os.PathLike[str] | None,
    holdout: Holdout | None,
    group_copies: bool | None,
    shuffle: bool,
) -> TableSource:
    options: dict[str, Any] = dict(read_options or {}) | ({} if target is None else {"target": target})
    if isinstance(table, str | os.PathLike):
        check_options_apply([table], options)
    elif isinstance(table, Table):
        if target == table.target:
            options.pop("target", None)
        if options:
            raise ValueError(f"The options {listed(options)} do not apply to a Table, which is already read.")
    elif not is_dask_frame(table) and (table := as_named_frame(given := table)) is None:
        raise TypeError(
            f"table must be a Table, a DataFrame or a path, not {type(given).__name__}. For arrays, use "
            "Table(name, X, y) from dgse.data."
        )
    return TableSource(table, None, data_dir, options, holdout, group_copies, shuffle)


def fit_method(
    session: Session, table: TableRef, method: Method, k: int | str | None, allowance: Allowance | None = None
) -> Fitted:
    method, notes = method.for_table(table), []
    if table.whole is not None and not learns_by_partition(method):
        notes.append(
            f"{method.name} needs its rows in memory, so it was trained on a sample of {table.n_rows:,} of "
            f"the {table.n_all_rows:,}."
        )
        table = table.sample(table.n_rows, method.seed)
    rows, left_out = table, []
    if allowance is not None:
        method = allowance.apply(method)
        rows = table if allowance.n_rows >= table.n_all_rows else table.sample(allowance.n_rows, method.seed)
    pipeline = fit_pipeline(session, rows, method, k)
    select = pipeline.named_steps.get("select")
    schema, profile = session.call(
        _describe, table, table.columns if select is None else select.kept_columns_
    )
    if rows is not table:
        left_out.append(f"all but {rows.n_rows:,} of the {table.n_all_rows:,} rows")
    if allowance is not None:
        left_out += getattr(last_step(pipeline), "left_out_", [])
    if left_out:
        cuts = ", and ".join(left_out)
        notes.append(f"For lack of time, {method.name} left out {cuts}. --time-limit can allow more.")
    model = Model(pipeline, schema, method.name, current_versions(), profile)
    return Fitted(model, rows.n_all_rows, notes)


def _describe(table: TableRef, required: list[str]) -> tuple[Schema, Any]:
    return Schema.of(table.held.table), profile_of(table.held.table, required, table.n_all_rows)


def _allowance_within(
    limit: TimeLimit, session: Session, table: TableRef, method: Method, k: int | str | None
) -> Allowance:
    """Time the method on growing samples, since no formula knows this machine or a user's own classifier."""
    costs, n_threads = CostModel(table, is_timed=True), session.backend.n_threads()
    speed = speed_up(method, n_threads)
    for share, most in zip(TRIAL_SHARES, (table.n_rows // 16, table.n_rows // 4), strict=True):
        n_rows = most_rows(lambda n: costs.seconds(method, n), most, share * limit.seconds * speed)
        if n_rows >= LEAST_ROWS:
            began = monotonic()
            with session.quiet():
                fit_pipeline(session, table.sample(n_rows, method.seed), method.for_table(table), k)
            costs.record(method, n_rows, (monotonic() - began) * speed)
    return costs.allowance(method, table, PLANNED_SHARE * limit.left() * speed_up(method, n_threads, table))
