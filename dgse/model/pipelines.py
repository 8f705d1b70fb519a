"""Between a scikit-learn pipeline and the part that stands for it."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from dgse.data.encoding import TableEncoder
from dgse.learners.exporting import step_to_runtime, to_runtime
from dgse.learners.stored import StoredClassifier, StoredSelector
from dgse.runtime.chain import FittedPipeline, Selection
from dgse.runtime.encoding import Encoding
from dgse.runtime.storage import NotDataError


def encoding_of(pipeline: Pipeline) -> Encoding | None:
    """None if the classifier takes the raw columns."""
    encoder = pipeline["encode"]
    return encoder.to_runtime() if type(encoder) is TableEncoder else None


def export_pipeline(pipeline: Pipeline) -> FittedPipeline:
    """Raise NotDataError if a step has no part."""
    if (encoding := encoding_of(pipeline)) is None:
        raise NotDataError(type(pipeline[-1]).__name__)
    selection = step_to_runtime(pipeline["select"]) if "select" in pipeline.named_steps else None
    assert isinstance(selection, Selection | None)
    return FittedPipeline(encoding, selection, to_runtime(pipeline[-1]), pipeline[-1].classes_)


def rebuild_pipeline(fitted: FittedPipeline) -> Pipeline:
    steps: list[tuple[str, Any]] = [("encode", TableEncoder.from_runtime(fitted.encoding))]
    support = np.ones(len(fitted.encoding.input_positions()), dtype=bool)
    if fitted.selection is not None:
        support = np.isin(np.arange(len(support)), fitted.selection.features)
        steps.append(("select", StoredSelector(support)))
    classifier = StoredClassifier(fitted.classifier, fitted.classes, int(support.sum()))
    return Pipeline([*steps, ("classify", classifier)])
