"""The inside of a `Model`: its fitted steps, and how typed rows become answers, decisions and reasons."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dgse.data.new_rows import RowReader, TypedBatch
from dgse.data.schema import Schema
from dgse.data.values.column import spell
from dgse.model.explaining import MOST_WORDS, Explainer
from dgse.runtime.chain import FittedPipeline
from dgse.runtime.decisions import Calibration, cost_matrix, least_cost
from dgse.runtime.embedding import TextEncoder
from dgse.runtime.encoding import CategoryEncoding, Encoding, TextEncoding
from dgse.runtime.storage import NotDataError

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


# The position of each row's class, and its probabilities.
Answers = tuple[np.ndarray, np.ndarray]


class Predictor:
    """What begins with an underscore is hidden from users, but serves all of this package."""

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
        self._encoding = encoding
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

    @property
    def text_encoder(self) -> TextEncoder | None:
        """The pretrained encoder that it needs, if any, with its ``name``, ``revision`` and ``sha256``."""
        columns = self._encoding.columns if self._encoding else []
        encoders = (column.text_encoder for column in columns if isinstance(column, TextEncoding))
        return next(filter(None, encoders), None)

    def _most_reasons(self) -> int:
        return sum(MOST_WORDS if name in self._schema.text else 1 for name in self.required_features)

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

    def _lazily(self, method: str, frame: Any, **options: Any) -> Any:
        """For a Dask DataFrame. One partition of a sorted table may look drifted, so none is refused."""
        from dgse.engine.partitions import map_frame

        call = self, method, {"allow_drift": True} | options
        return map_frame(
            frame, _answer_partition, call, _answer_partition(pd.DataFrame(columns=frame.columns), call)
        )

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


def find_text_encoder(models: Sequence[Predictor], name: str | PathLike[str]) -> None:
    """Tell the first model that has an encoder where it is, and any other that has the same."""
    if (needed := next((model.text_encoder for model in models if model.text_encoder), None)) is None:
        raise ValueError("A text encoder was given, but the model was trained without one.")
    found = needed.at(name)
    for columns in (model._encoding.columns for model in models if model._encoding):
        for place, one in enumerate(columns):
            if isinstance(one, TextEncoding) and one.text_encoder and one.text_encoder.sha256 == found.sha256:
                columns[place] = replace(one, text_encoder=found)


def _answer_partition(
    rows: pd.DataFrame, call: tuple[Predictor, str, dict[str, Any]]
) -> pd.Series | pd.DataFrame:
    model, method, options = call
    answers = getattr(model, method)(rows, **options)
    if answers.ndim == 2:
        return pd.DataFrame(answers, rows.index, model.classes)
    return pd.Series(answers, rows.index, object if answers.dtype.kind in "OU" else None, "prediction")


def _chosen(answers: Answers, costs: np.ndarray | None) -> np.ndarray:
    return answers[0] if costs is None else least_cost(answers[1], costs)


def _unused_features(
    features: list[str], encoding: Encoding | None, kept: np.ndarray | None
) -> tuple[str, ...]:
    if kept is None:
        return ()
    used = set((kept if encoding is None else encoding.input_positions()[kept]).tolist())
    return tuple(name for position, name in enumerate(features) if position not in used)
