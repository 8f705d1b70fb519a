"""Train one method on all the rows of a table."""

import os
import sys
import warnings
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from dgse.data.checks import check_table
from dgse.data.encoding import TableEncoder
from dgse.data.table import Table
from dgse.data.unlabelled import Schema
from dgse.ensembles.learner import check_classifier, seeded_where_unset
from dgse.ensembles.named import make_method, takes_base_learner
from dgse.model.archive import current_versions
from dgse.model.drift import profile_of
from dgse.model.model import Model


class _NotGiven(str):
    """Tells a default from the same name given by the caller."""


_PAM_BY_DEFAULT = _NotGiven("pam")


def fit_model(
    table: Table | str | os.PathLike[str],
    method: Any = "subclass_equidistant",
    *,
    estimator: Any = None,
    k: int | str | None = None,
    selector: Any = _PAM_BY_DEFAULT,
    whole_columns: bool | None = None,
    class_weight: Any = None,
    random_state: int | None = 0,
    client: Any = None,
    workers: int | None = None,
    data_dir: Any = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    wait: float = 60,
    progress: bool = False,
) -> Model:
    """Train a method on all rows, behind imputation, one-hot encoding and, optionally, feature selection.

    Parameters
    ----------
    table : Table, str or path
        From `read_table` or `load_dataset`, or ``Table(name, X, y)``; or a path, URL or catalog name.
    method : str or classifier, default="subclass_equidistant"
        A method's name, as in a sweep, or any scikit-learn classifier. It is given floats, under
        the encoded columns' names.
    estimator : str or classifier, default=None
        The base learner of a named method. By default, the tanh perceptron.
    k : int or "auto", default=None
        Keep this many features. "auto" finds how many are enough, by cross-validating the method.
    selector : str or feature selector, default="pam"
        What chooses them: a name, as in a feature sweep, or a scikit-learn selector. "pam_discriminant",
        which uses the labels, usually does better than "pam".
    whole_columns : bool, optional
        Whether a text or date column is one feature, and not one for each number that it is encoded as.
        By default it is, unless `k` is a number and no `selector` is given, as in version 1.0.
    class_weight : "balanced" or dict, default=None
        Weights the classes. A warning says if the method cannot.
    random_state : int, default=0
        Seeds every step that has no seed of its own.
    client, workers, data_dir, read_options, read_on, wait, progress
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
    # Dask takes a second to import, which loading a model should not pay.
    from dgse.engine.connection import Connection
    from dgse.model.selection import selection_step
    from dgse.sweep.fitting import fit_here, fit_on_workers
    from dgse.sweep.spec.sources import Source

    if not isinstance(table, Table | Source | str | os.PathLike):
        raise TypeError(
            f"table must be a Table or a path, not {type(table).__name__}. Use read_table(path), "
            "load_dataset(name) or Table(name, X, y) from dgse.data."
        )
    classifier = _classifier(method, estimator)
    if selector is _PAM_BY_DEFAULT and whole_columns is None and not isinstance(k, str):
        whole_columns = False
    select = selection_step(k, selector, whole_columns, classifier, class_weight, random_state)
    # Only a user's own classifier has any use for the columns' names, and they cost time.
    is_built_in = isinstance(method, str) and isinstance(estimator, str | None)
    pipeline = _pipeline(select, classifier, "default" if is_built_in else "pandas")
    pipeline = seeded_where_unset(pipeline, random_state)
    with Connection(client, workers, wait) as connection:
        source: Any = table
        if not isinstance(table, Table | Source):
            source = Source(table, data_dir, dict(read_options or {}))
            source = source.placed(read_on, on_a_cluster=connection.given is not None)
        fit = fit_on_workers if getattr(source, "is_for_workers", False) else fit_here
        prepare = partial(_prepare, source, pipeline, whole_columns is not False)
        fitted, facts = fit(prepare, pipeline, class_weight, connection, progress=progress)
    if progress and not isinstance(table, Table | Source):
        print(facts["description"], file=sys.stderr)
    name = method if isinstance(method, str) else type(method).__name__
    return Model(fitted, facts["schema"], name, current_versions(), facts["profile"])


def _prepare(
    source: Any, pipeline: Pipeline, whole_columns: bool
) -> tuple[Pipeline, Any, Any, Any, dict[str, Any]]:
    """Runs wherever the table is read."""
    from dgse.model.selection import adapt_to_table

    table = source if isinstance(source, Table) else source.open()
    check_table(table)
    schema = Schema.of(table)
    facts = {"schema": schema, "description": table.describe(), "profile": profile_of(table)}
    X = table.X.set_axis(schema.features, axis=1)
    adapt_to_table(pipeline.named_steps.get("select"), X, table.y, whole_columns=whole_columns)
    return pipeline, X, table.y, table.groups, facts


def _pipeline(select: Any, classifier: Any, output: str) -> Pipeline:
    steps = [("encode", TableEncoder()), *([] if select is None else [("select", select)])]
    return Pipeline(
        [*((name, step.set_output(transform=output)) for name, step in steps), ("classify", classifier)]
    )


def _classifier(method: Any, estimator: Any) -> Any:
    if isinstance(method, str):
        classifier = make_method(method, estimator)
        if estimator is not None and not takes_base_learner(method):
            warnings.warn(f"--learner (estimator= in Python) is ignored by {method}.", stacklevel=3)
        return classifier
    check_classifier(method, "method")
    if estimator is not None:
        raise ValueError("estimator applies only to a named method; set it on the classifier itself.")
    return method
