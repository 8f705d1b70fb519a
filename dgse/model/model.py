"""A trained method together with the columns that it expects."""

from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.frames import is_dask_frame
from dgse.data.values.column import spell
from dgse.model.archive import ModelContents, is_model_file, read_archive, write_archive
from dgse.model.as_estimator import FittedClassifierMixin
from dgse.model.drift import DriftMonitor
from dgse.model.predictor import Predictor, find_text_encoder
from dgse.support.files import check_destination, finish_replacing, local_path

if TYPE_CHECKING:
    from dgse.data.table import Table


class Model(Predictor, FittedClassifierMixin):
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
            For a Dask DataFrame, a lazy Dask Series with its index.

        Notes
        -----
        Columns are matched by name, or else by a name that differs only in case or spacing; so are
        categories. Without a header they are matched by position: the features alone, or the training file's
        columns with or without the target. A key that only some dicts have is missing in the others, unless
        they seem to misspell it. An unseen category sets no indicator, with a warning unless training had
        rare values too.

        A plain number is taken to be in the training unit, and a time without an offset to have training's.
        Text in a numeric or date column, another unit, a 12 that can only mean 12%, an offset where training
        had none, and dates that show the other order of day and month are errors that name the line. In
        LIBSVM, labels are optional, indices beyond the model's are ignored, and counting from another first
        index is an error.
        """
        decide = self._deciding(precision, costs)
        if is_dask_frame(X):
            return self._lazily("predict", X, precision=precision, costs=self._cost_matrix(costs), **options)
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
            For a Dask DataFrame, a lazy one with its index and a column for each class.
        """
        if is_dask_frame(X):
            return self._lazily("predict_proba", X, **options)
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
        """Give the columns and words that most favour each row's answer over the runner-up.

        Parameters
        ----------
        X, **options
            As for `predict`.
        top : int, default=3
            The most reasons to give for a row.

        Returns
        -------
        list of dicts of str to float
            For each row, the strongest first: what a column's value adds to the log odds of the answer
            against the runner-up, compared with typical training values. A text column gives its words
            instead, as ``"column: word"``, compared with a blank text.

        Notes
        -----
        A weight is a Shapley value, sampled over 10 to 100 orders of the columns against each column's
        quantiles or commonest categories. A row costs about 1,000 predictions, or 10 for each column if that
        is more. Columns that do not favour the answer are left out, so a row may have fewer than `top`.

        Of a text, the 12 words that alone most favour the answer are weighed, each with all its occurrences.
        In a script without spaces, a word is a run of up to six characters.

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

        Notes
        -----
        For each column a model keeps the share of missing values, and the shares beyond five cuts or in its
        ten commonest categories. A column has drifted if one of those has moved by over 20 points, and by
        more than chance would move any column once in a hundred times.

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
        write_archive(local_path(path, "path"), contents, self.text_encoder, lambda: self.pipeline)

    def __repr__(self) -> str:
        kept = f"{len(self.required_features)} of " if self._schema.unused else ""
        return f"<Model {self.method}: {kept}{len(self.features)} features, {len(self.classes)} classes>"


def load_model(
    path: str | PathLike[str], trust: bool = False, *, text_encoder: str | PathLike[str] | None = None
) -> Model:
    """Load a model written by `Model.save` or ``dgse fit``.

    Parameters
    ----------
    path : str or path-like
    trust : bool, default=False
        Allow a file that holds pickled objects, as a model with your own classes does. Loading it can run
        any code. A model of built-in methods is data, and never needs this.
    text_encoder : str or path-like, optional
        For a model with a pretrained text encoder that this machine lacks: a folder that holds the encoder,
        or its name on the Hugging Face hub, which downloads it. Without this, nothing is downloaded.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, has a newer format than this release reads, or needs `trust`;
        or if `text_encoder` is not the one that the model was trained with.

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
    if text_encoder is not None:
        find_text_encoder([model], text_encoder)
    return model
