"""Train one method on all the rows of a table."""

from typing import Any

from sklearn.pipeline import Pipeline

from dgse.data.checks import check_table
from dgse.data.encoding import TableEncoder
from dgse.data.table import Table
from dgse.data.unlabelled import Schema
from dgse.ensembles.learner import check_classifier, seeded_where_unset
from dgse.ensembles.named import make_method
from dgse.model.archive import current_versions
from dgse.model.model import Model


def fit_model(
    table: Table,
    method: Any = "subclass_equidistant",
    *,
    estimator: Any = None,
    k: int | None = None,
    random_state: int | None = 0,
    client: Any = None,
    wait: float = 60,
) -> Model:
    """Train a method on all rows, behind imputation, one-hot encoding and, optionally, PAM selection.

    Parameters
    ----------
    table : Table
        From `read_table` or `load_dataset`, or ``Table(name, X, y)``.
    method : str or classifier, default="subclass_equidistant"
        A method's name, as in a sweep, or any scikit-learn classifier. It is given a float array.
    estimator : str or classifier, default=None
        The base learner of a named method. By default, the tanh perceptron.
    k : int, default=None
        Keep this many of the encoded features, chosen by `PAMSelector`.
    random_state : int, default=0
        Seeds every step that has no seed of its own.
    client : distributed.Client or str, default=None
        The cluster, or its scheduler's address, over which an ensemble's members are spread.
        None takes the current client if there is one, else trains in this process. AdaBoost and
        classifiers that are not dgse ensembles always train in this process.
    wait : float, default=60
        Seconds to wait for the scheduler and a worker.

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
    """
    # Dask takes a second to import, which loading a model should not pay.
    from dgse.sweep import fit_on_cluster

    if not isinstance(table, Table):
        raise TypeError(
            f"table must be a Table, not {type(table).__name__}. Use read_table(path), load_dataset(name) "
            "or Table(name, X, y) from dgse.data."
        )
    check_table(table)
    schema = Schema.of(table)
    steps = [("encode", TableEncoder()), ("classify", _classifier(method, estimator))]
    if k is not None:
        from dgse.selection import PAMSelector

        steps.insert(1, ("select", PAMSelector(k=k)))
    pipeline = seeded_where_unset(Pipeline(steps), random_state)
    X = table.X.set_axis(schema.features, axis=1)
    fitted = fit_on_cluster(pipeline, X, table.y, client=client, wait=wait)
    return Model(
        fitted, schema, method if isinstance(method, str) else type(method).__name__, current_versions()
    )


def _classifier(method: Any, estimator: Any) -> Any:
    if isinstance(method, str):
        return make_method(method, estimator)
    check_classifier(method, "method")
    if estimator is not None:
        raise ValueError("estimator applies only to a named method; set it on the classifier itself.")
    return method
