"""A trained method together with the columns that it expects."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.new_rows import RowReader, TypedBatch
from dgse.data.schema import Schema
from dgse.data.values.column import spell
from dgse.model.archive import ModelContents, is_model_file, read_archive, write_archive
from dgse.model.as_estimator import FittedClassifierMixin
from dgse.model.drift import DriftMonitor
from dgse.model.explaining import Explainer
from dgse.runtime.chain import FittedPipeline
from dgse.runtime.decisions import Calibration, cost_matrix, least_cost
from dgse.runtime.encoding import CategoryEncoding, Encoding
from dgse.runtime.storage import NotDataError
from dgse.support.files import check_destination, finish_replacing, local_path

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from dgse.data.table import Table

# The position of each row's class, and its probabilities.
Answers = tuple[np.ndarray, np.ndarray]


class Model(FittedClassifierMixin):
    """A trained method with its preprocessing and column schema.

    Get one from `choose_model`, `fit_model` or `load_model`; the constructor is not public. Threads may share
    it, and scikit-learn's scorers and inspection tools take it as a fitted classifier.

    Attributes
    ----------
    method : str
        The method's name, or the class name of the classifier given.
    versions : dict of str to str
        The versions of dgse, Python and the libraries that trained it.
    calibration : object or None
        What held-out rows showed of its probabilities, if `choose_model` made it.
    costs : numpy.ndarray of shape (n_classes, n_classes) or None
        By true and predicted class: the costs that it was chosen under, which `predict` then goes by.

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris, "single", estimator="nb")
    >>> model.classes.tolist()
    ['setosa', 'versicolor', 'virginica']
    >>> model.predict_proba(iris.X.iloc[0].to_dict()).round(2)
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
        self._profile = profile  # of the training columns
        self._fitted: FittedPipeline | None = None  # None if a step has no part
        encoding: Encoding | None
        if isinstance(pipeline, FittedPipeline):
            self._fitted, encoding = pipeline, pipeline.encoding
            kept = None if pipeline.selection is None else pipeline.selection.features
        else:
            from dgse.model.pipelines import encoding_of, export_pipeline

            self.pipeline, encoding = pipeline, encoding_of(pipeline)
            with suppress(NotDataError):
                self._fitted = export_pipeline(pipeline)
            kept = pipeline["select"].get_support(indices=True) if "select" in pipeline.named_steps else None
        self._schema = replace(schema, unused=_unused_features(schema.features, encoding, kept))
        columns = zip(schema.features, encoding.columns, strict=True) if encoding else ()
        categories = {name: column for name, column in columns if isinstance(column, CategoryEncoding)}
        self._reader = RowReader(self._schema, categories)

    @cached_property
    def pipeline(self) -> "Pipeline":
        """The fitted steps: ``"encode"``, then ``"select"`` if `k` was given, then ``"classify"``.

        Once a built-in method has been saved and loaded, the last two can only transform and predict.
        """
        from dgse.model.pipelines import rebuild_pipeline

        assert self._fitted is not None
        return rebuild_pipeline(self._fitted)

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        return np.asarray(self.pipeline.classes_) if self._fitted is None else self._fitted.classes

    @property
    def features(self) -> list[str]:
        """The names of the training table's feature columns."""
        return list(self._schema.features)

    @property
    def required_features(self) -> list[str]:
        """The `features` that prediction needs: those that selection kept. The others may be absent."""
        return self._schema.needed

    def predict(
        self, X: Any, precision: float | None = None, costs: Any = None, **options: Any
    ) -> np.ndarray:
        """Predict the label of each row.

        Parameters
        ----------
        X : DataFrame, dict, list of dicts, Series, array-like, path or URL
            A dict or a Series is one row. The columns of those, of a pandas, polars or Arrow table and of a
            file are matched by name, in any order, and others are ignored. An array holds the
            `required_features`, or all the `features`, in order. All get the training types.
        precision : float, optional
            Answer only where sure enough for this share of the answers to be right, and give None elsewhere.
            It needs a model from `choose_model`.
        costs : path, DataFrame, dict or array, optional
            What each answer costs, by true and predicted class. The answer of least expected cost is given.
        **options
            `read_table`'s `missing`, `decimal`, `day_first` and `year_first`. For a file, also its `sep`,
            `header`, `skip_rows`, `encoding`, `sheet` and `storage_options`. `allow_drift=True` accepts a
            column that is wholly blank or grossly shifted.

        Returns
        -------
        numpy.ndarray of shape (n_samples,)
        """
        decide = self._deciding(precision, costs)
        return np.concatenate([decide(self._run(batch)) for batch in self._reader.read(X, **options)])

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Give each row's probability of each of the `classes`.

        A classifier without probabilities, such as the support vector machine, gives the softmax of
        its decision function instead.

        Parameters
        ----------
        X, **options
            As for `predict`.

        Returns
        -------
        numpy.ndarray of shape (n_samples, n_classes)
        """
        return np.concatenate([self._run(batch)[1] for batch in self._reader.read(X, **options)])

    def predict_set(self, X: Any, coverage: float = 0.9, **options: Any) -> list[list[Any]]:
        """Give each row a conformal set of labels. It needs a model from `choose_model`.

        Parameters
        ----------
        X, **options
            As for `predict`.
        coverage : float, default=0.9
            The share of rows whose set should hold their true class.

        Returns
        -------
        list of lists of labels
            The likeliest first. A row that fits no class has an empty list.
        """
        list_classes = self._listing(coverage)
        return [row for batch in self._reader.read(X, **options) for row in list_classes(self._run(batch))]

    def explain(self, X: Any, top: int = 3, **options: Any) -> list[dict[str, float]]:
        """Give the columns that most favour each row's answer over the runner-up.

        Parameters
        ----------
        X, **options
            As for `predict`. A row costs about 1,000 predictions, or 10 for each column if that is more.
        top : int, default=3
            The most columns to give for a row.

        Returns
        -------
        list of dicts of str to float
            For each row, the strongest first: what a column's value adds to the log odds of the answer
            against the runner-up, compared with typical training values.

        Examples
        --------
        >>> from dgse.data import load_dataset
        >>> from dgse.model import fit_model
        >>> iris = load_dataset("iris")
        >>> (reasons,) = fit_model(iris, "nb").explain(iris.X.iloc[100], top=2)
        >>> sorted(reasons)
        ['petal length (cm)', 'petal width (cm)']
        """
        if not isinstance(top, Integral) or top < 1:
            raise ValueError(f"top must be a whole number, at least 1; got {top!r}.")
        batches = self._reader.read(X, **options)
        return [row for batch in batches for row in self._reasons(batch, self._run(batch), top, self.costs)]

    def drift(self, X: Any, **options: Any) -> dict[str, str]:
        """Describe the columns whose distribution has moved since training, as ``dgse predict`` does.

        Parameters
        ----------
        X, **options
            As for `predict`. No labels are needed.

        Returns
        -------
        dict of str to str
            How each such column has moved, the furthest first.

        Examples
        --------
        >>> from dgse.data import load_dataset
        >>> from dgse.model import fit_model
        >>> iris = load_dataset("iris")
        >>> list(fit_model(iris, "nb").drift(iris.X + [0, 2, 0, 0]))
        ['sepal width (cm)']
        """
        if self._profile is None:
            raise ValueError("This model keeps no summary of its training columns. Fit it again.")
        monitor = DriftMonitor(self._profile, self.required_features)
        options["allow_drift"] = True
        for batch in self._reader.read(X, **options):
            monitor.add(dict(zip(self.features, batch.columns, strict=True)))
        return monitor.drift()

    def read(self, data: Any, **options: Any) -> "Table":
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
        from dgse.data.labelled import read_like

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
        contents = ModelContents(*described, self._fitted, self._profile, self.calibration, self.costs)
        write_archive(local_path(path, "path"), contents, lambda: self.pipeline)

    def __repr__(self) -> str:
        kept = f"{len(self.required_features)} of " if self._schema.unused else ""
        return f"<Model {self.method}: {kept}{len(self.features)} features, {len(self.classes)} classes>"

    # The rest is for this package and the command line.

    def _run(self, rows: TypedBatch | pd.DataFrame) -> Answers:
        """Rows that have the training types, and all the `features`."""
        if not (rows.n_rows if isinstance(rows, TypedBatch) else len(rows)):
            return np.empty(0, dtype=np.intp), np.empty((0, len(self.classes)))
        if self._fitted is None:
            from dgse.learners.exporting import Foreign

            frame = rows.frame() if isinstance(rows, TypedBatch) else rows
            return Foreign(self.pipeline[-1]).answer(self.pipeline[:-1].transform(frame))
        if isinstance(rows, TypedBatch):
            return self._fitted.answer(rows.columns)
        from dgse.data.encoding import runtime_columns

        return self._fitted.answer(runtime_columns(rows, self._fitted.encoding))

    def _features_of(self, X: Any, options: dict[str, Any]) -> pd.DataFrame:
        batches = list(self._reader.read(X, allow_drift=True, **options))
        columns = [np.concatenate(parts) for parts in zip(*(batch.columns for batch in batches), strict=True)]
        return replace(batches[0], columns=columns).frame()

    def _answer(self, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The classifier's own labels, whatever the costs, and the probabilities."""
        winners, probabilities = self._run(features)
        return self.classes[winners], probabilities

    def _cost_matrix(self, costs: Any) -> np.ndarray | None:
        return self.costs if costs is None else cost_matrix(costs, [spell(label) for label in self.classes])

    def _deciding(self, precision: float | None, costs: Any) -> Callable[[Answers], np.ndarray]:
        """What gives the labels. What cannot be had is refused here, before any row is read."""
        matrix = self._cost_matrix(costs)
        threshold = None if precision is None else self._calibrated("A precision").threshold(precision)

        def decide(answers: Answers) -> np.ndarray:
            chosen = _chosen(answers, matrix)
            labels = self.classes[chosen]
            if threshold is not None:
                labels = labels.astype(object)
                labels[answers[1][np.arange(len(chosen)), chosen] < threshold] = None
            return labels

        return decide

    def _listing(self, coverage: float) -> Callable[[Answers], Iterator[list[Any]]]:
        calibration, labels = self._calibrated("A coverage"), self.classes.astype(object)
        calibration.sets(np.empty((0, len(labels))), coverage)  # refuses what cannot be had

        def list_classes(answers: Answers) -> Iterator[list[Any]]:
            ranked = labels[np.argsort(-answers[1], kind="stable")]
            sizes = calibration.sets(answers[1], coverage).sum(axis=1)
            return (row[:size].tolist() for row, size in zip(ranked, sizes, strict=True))

        return list_classes

    def _calibrated(self, what: str) -> Calibration:
        if self.calibration is None:
            raise ValueError(
                f"{what} rests on predictions for held-out rows, and this model has none. Make it with "
                "`dgse choose` (choose_model in Python), which keeps them; --methods (methods=) can name "
                "the one method that you want."
            )
        return self.calibration

    def _reasons(
        self, batch: TypedBatch, answers: Answers, top: int, costs: np.ndarray | None
    ) -> Iterator[dict[str, float]]:
        explainer = Explainer(lambda rows: self._run(rows)[1], batch, self._profile)
        for row, answer in enumerate(_chosen(answers, costs)):
            rival = int(np.where(np.arange(len(self.classes)) == answer, -1, answers[1][row]).argmax())
            yield explainer.reasons(row, answer, rival, top)


def _chosen(answers: Answers, costs: np.ndarray | None) -> np.ndarray:
    return answers[0] if costs is None else least_cost(answers[1], costs)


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
