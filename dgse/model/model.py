"""A trained method together with the columns that it expects."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.encoding import runtime_columns
from dgse.data.schema import Schema
from dgse.data.table import Table
from dgse.data.unlabelled import read_like, read_unlabelled, select_features
from dgse.data.values.column import spell
from dgse.model.archive import Contents, is_model_file, read_archive, write_archive
from dgse.model.new_rows import as_learnt
from dgse.model.predictions import tabulate
from dgse.runtime.decisions import Calibration
from dgse.runtime.encoding import Encoding
from dgse.runtime.pipeline import FittedPipeline
from dgse.runtime.storage import NotDataError
from dgse.support.files import check_destination, finish_replacing, local_path

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


class Model:
    """A trained method with its preprocessing and column schema.

    Get one from `fit_model` or `load_model`; the constructor is not public.

    Attributes
    ----------
    pipeline : sklearn.pipeline.Pipeline
        The fitted steps: ``"encode"``, then ``"select"`` if `k` was given, then ``"classify"``.
        The select step is a `ColumnSelector`, or a `PAMSelector` if only a number `k` was given.
    method : str
        The method's name, or the class name of the classifier given.
    versions : dict of str to str
        The versions of dgse, Python and the libraries that trained it.

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris, "single", estimator="nb")
    >>> model.classes.tolist()
    ['setosa', 'versicolor', 'virginica']
    >>> model.predict_proba(iris.X[:1]).round(2)
    array([[1., 0., 0.]])
    """

    def __init__(
        self,
        pipeline: "Pipeline | FittedPipeline",
        schema: Schema,
        method: str,
        versions: dict[str, str],
        profile: dict[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.versions = versions
        self.calibration: Calibration | None = None
        self.costs: np.ndarray | None = None
        self._profile = profile  # of the training columns; a model of format 1 has none
        self._fitted: FittedPipeline | None = None  # None if a step is the user's own
        self._encoding: Encoding | None
        if isinstance(pipeline, FittedPipeline):
            self._fitted, self._encoding = pipeline, pipeline.encoding
            kept = None if pipeline.selection is None else pipeline.selection.features
        else:
            from dgse.model.pipelines import encoding_of, export_pipeline

            self.pipeline, self._encoding = pipeline, encoding_of(pipeline)
            with suppress(NotDataError):
                self._fitted = export_pipeline(pipeline)
            kept = pipeline["select"].get_support(indices=True) if "select" in pipeline.named_steps else None
        self._schema = replace(schema, unused=_unused_features(schema.features, self._encoding, kept))

    @cached_property
    def pipeline(self) -> "Pipeline":
        from dgse.model.pipelines import rebuild_pipeline

        assert self._fitted is not None
        return rebuild_pipeline(self._fitted)

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return self.pipeline.classes_ if self._fitted is None else self._fitted.classes

    @property
    def features(self) -> list[str]:
        """The names of the training table's feature columns."""
        return list(self._schema.features)

    @property
    def required_features(self) -> list[str]:
        """The `features` that prediction needs: those that selection kept. The others may be absent."""
        return self._schema.needed

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Predict the label of each row.

        Parameters
        ----------
        X : DataFrame, array-like, path or URL
            The columns of a pandas, polars or Arrow table or a file are matched by name, in any order,
            and others are ignored. An array holds the `required_features`, or all the `features`, in
            order. All get the training types.
        **options
            `read_table`'s `missing`, `decimal`, `day_first` and `year_first`. For a file, also its `sep`,
            `header`, `skip_rows`, `encoding`, `sheet` and `storage_options`.

        Returns
        -------
        numpy.ndarray of shape (n_samples,)
        """
        return self._answer(self._features_of(X, options))[0]

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Give each row's probability of each of the `classes`.

        A classifier without probabilities, such as the support vector machine, gives the softmax of
        its decision function instead.

        Parameters
        ----------
        X : DataFrame, array-like or path
            As for `predict`.
        **options
            As for `predict`.

        Returns
        -------
        numpy.ndarray of shape (n_samples, n_classes)
        """
        return self._answer(self._features_of(X, options))[1]

    def read(self, data: Any, **options: Any) -> Table:
        """Read labelled rows, such as a test set, with the training table's columns and types.

        Parameters
        ----------
        data : DataFrame, path or URL
            The `required_features` and the labels. A single class is enough.
        **options
            As for `predict`, and `read_table`'s `target`, `groups` and `skip_unlabelled`. The target and
            the groups are by default the columns that had those roles in training.

        Returns
        -------
        Table
            Its labels can be compared with predictions: a label 1.0 becomes the model's class "1". If some
            label is new to a model whose classes are not strings, all are strings.

        Examples
        --------
        >>> from dgse.data import load_dataset
        >>> from dgse.model import fit_model
        >>> iris = load_dataset("iris")
        >>> model = fit_model(iris, "single", estimator="nb")
        >>> test = model.read(iris.X[:9].assign(kind="setosa"), target="kind")
        >>> float((model.predict(test.X) == test.y).mean())
        1.0
        """
        spellings = [spell(label) for label in self.classes]
        table = read_like(
            data, replace(self._schema, class_order=self._schema.class_order or spellings), **options
        )
        positions = pd.Index(spellings).get_indexer(table.y)
        return replace(table, y=self.classes[positions]) if (positions >= 0).all() else table

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the model to a file. An earlier model is replaced only once the new one is complete.

        Parameters
        ----------
        path : str or path-like
        force : bool, default=False
            Replace a file that is not a model. Otherwise that raises FileExistsError.
        """
        check_destination(path, "path", is_ours=is_model_file, force=force)
        described = self._schema, self.method, self.versions, [str(label) for label in self.classes]
        contents = Contents(*described, self._fitted, self._profile, self.calibration, self.costs)
        write_archive(local_path(path, "path"), contents, lambda: self.pipeline)

    def __repr__(self) -> str:
        kept = f"{len(self.required_features)} of " if self._schema.unused else ""
        return f"<Model {self.method}: {kept}{len(self.features)} features, {len(self.classes)} classes>"

    def _features_of(self, X: Any, options: dict[str, Any]) -> pd.DataFrame:
        if isinstance(X, str | PathLike):
            features = read_unlabelled(X, self._schema, **options).X
        else:
            features = select_features(X, self._schema, **options)
        return (
            features if self._encoding is None else as_learnt(features, self.pipeline["encode"], self._schema)
        )

    def _answer(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        if self._fitted is None:
            from dgse.learners.exporting import Foreign

            encoded = self.pipeline[:-1].transform(features)
            winners, probabilities = Foreign(self.pipeline[-1]).answer(encoded)
        else:
            winners, probabilities = self._fitted.answer(runtime_columns(features, self._fitted.encoding))
        return self.classes[winners], probabilities


def _unused_features(
    features: list[str], encoding: Encoding | None, kept: np.ndarray | None
) -> tuple[str, ...]:
    if kept is None:
        return ()
    used = set((kept if encoding is None else encoding.input_positions()[kept]).tolist())
    return tuple(name for position, name in enumerate(features) if position not in used)


def load_model(path: str | PathLike[str], trust: bool = False) -> Model:
    """Load a model written by `Model.save` or ``dgse fit``.

    Parameters
    ----------
    path : str or path-like
    trust : bool, default=False
        Allow a file that holds pickled objects, as a model with your own classes does. Loading it can run
        any code. A model of built-in methods is data, and never needs this.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, has a newer format than this release reads, or needs `trust`.

    Examples
    --------
    >>> import tempfile
    >>> from dgse.data import load_dataset
    >>> from dgse.model import fit_model, load_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fit_model(load_dataset("iris"), "single", estimator="nb").save(f"{folder}/iris.dgse")
    ...     load_model(f"{folder}/iris.dgse")
    <Model single: 4 features, 3 classes>
    """
    path = Path(path).expanduser()
    finish_replacing(path.parent)
    contents, pipeline = read_archive(path, trust=trust)
    steps = contents.fitted if pipeline is None else pipeline
    model = Model(steps, contents.schema, contents.method, contents.versions, contents.profile)
    model.calibration, model.costs = contents.calibration, contents.costs
    return model


def predict_file(
    model: Model,
    path: str | PathLike[str],
    ids: tuple[str, ...],
    options: dict[str, Any],
    top: int | None = None,
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Tabulate a file's ids, predictions and probabilities; also return the reader's notes."""
    rows = read_unlabelled(path, model._schema, ids=ids, **options)
    labels, probabilities = model._answer(as_learnt(rows.X, model.pipeline["encode"], model._schema))
    columns = tabulate(labels, probabilities, model.classes, top)
    id_columns = {f"id_{name}" if name in columns else name: values for name, values in rows.ids.items()}
    return pd.DataFrame(id_columns | columns), rows.notes
