"""What `choose_model` returns, and its file."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dgse.data.findings import Finding
from dgse.scores.bootstrap import Interval
from dgse.scores.evaluation import Evaluation
from dgse.support.files import finish_replacing, local_path
from dgse.sweep.folder import CHOICE_NAME, MODEL_NAME
from dgse.sweep.store.netcdf import RESULTS_NAME, read_netcdf

if TYPE_CHECKING:
    import xarray as xr

    from dgse.model.model import Model

FORMAT = 1
_NOT_STORED = ("results", "model_path", "_model")


@dataclass(frozen=True)
class Procedure:
    """How a choice was made, for its report."""

    name: str
    description: str  # of the table
    fingerprint: str  # of the table
    features: list[str]
    required_features: list[str]
    what_it_is: str  # the recommended method, in plain words
    optimism: float
    baseline: float  # in cross-validation
    n_rows: int  # that the methods were compared on
    n_groups: int | None
    folds: int
    repeats: int
    # "test", "split", "folds", "order_by", or "sample" for rows of a large table that dgse set aside
    holdout: str | None
    held_out_by: str | None  # the column, or the test table's name
    n_trained: int
    k: int | str | None  # as asked for
    time_limit: float | None
    is_shortlist: bool
    is_extrapolated: bool  # recommended for how it grows with the rows, and not by its score on a sample
    failed: list[str]


@dataclass(eq=False, repr=False)
class Choice:
    """A recommended model and the evidence for it. Get one from `choose_model` or `load_choice`.

    `dgse.report.write_choice` writes it as a page, and `dgse.report.choice_summary` as text.
    Scores are fractions, and intervals are 95% intervals that keep each group's rows together.

    Attributes
    ----------
    model : Model
    method : str
    metric : str
    estimate : tuple of (score, low, high)
        The score to expect on new rows: that of the test rows if there are any, else `cross_validated`.
    cross_validated : tuple of (score, low, high)
        The cross-validated score, corrected for the method's having been chosen by it.
    baseline : float
        The score of knowing only the sizes of the classes, on the same rows as `estimate`.
    beats_baseline : bool
        Whether the lead of `estimate` over it is more than chance. The model is saved either way.
    methods : pandas.DataFrame
        Each candidate's uncorrected ``score``, ``low`` and ``high``; its ``difference`` from the recommended
        one on the same rows, with ``difference_low`` and ``difference_high``; and ``is_recommended``. For one
        that lost the race, ``stopped_at`` is the size of its last sample, and its figures are of that round.
    evaluation : Evaluation
        Scores by class, confusion and calibration: of the test rows, else of the out-of-fold predictions.
    importance : pandas.DataFrame
        By input column: the ``loss`` of score when it is shuffled in held-out rows, ``low`` and ``high``.
    pair_columns : pandas.DataFrame
        For the most confused classes, ``first`` and ``second``: each ``column`` that tells them apart, its
        ``separation`` (the area under its ROC curve), its usual values ``in_first`` and ``in_second``,
        and ``is_clear``, which is false if the separation could be chance. For a text column, ``word`` is a
        word or phrase, and the usual values are the shares of rows that have it.
    audit : list of Finding
        What the audit found and did, and any doubt about the folds or the test rows.
    findings : list of str
        Their messages.
    notes : list of str
        What was left out or failed.
    results : xarray.Dataset
        The grid of the methods that were cross-validated.
    model_path : pathlib.Path or None
    procedure : object
        What the report says of how the choice was made. Its contents are internal.

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> choice = choose_model("iris", methods=["nb", "logistic"], progress=False)
    >>> sorted(choice.methods.index)
    ['largest_class', 'logistic', 'nb']
    """

    method: str
    metric: str
    estimate: Interval
    cross_validated: Interval
    baseline: float
    beats_baseline: bool
    methods: pd.DataFrame
    evaluation: Evaluation
    importance: pd.DataFrame
    pair_columns: pd.DataFrame
    audit: list[Finding]
    notes: list[str]
    procedure: Procedure
    results: xr.Dataset
    model_path: Path | None
    _model: Model | None = field(default=None)

    @property
    def model(self) -> Model:
        # Not until it is asked for: a report needs no model, and one with the user's own classes needs trust.
        if self._model is None:
            from dgse.model.model import load_model

            assert self.model_path is not None
            self._model = load_model(self.model_path)
        return self._model

    @property
    def findings(self) -> list[str]:
        return [finding.message for finding in self.audit]

    def __repr__(self) -> str:
        score, low, high = self.estimate
        return f"<Choice {self.method}: {self.metric} {score:.3f} ({low:.3f} to {high:.3f})>"


def load_choice(folder: str | os.PathLike[str]) -> Choice:
    """Open the choice that `choose_model` or ``dgse choose`` left in a folder.

    Parameters
    ----------
    folder : str or path

    Returns
    -------
    Choice

    Raises
    ------
    FileNotFoundError
        If the folder holds no choice.
    ValueError
        If its choice is damaged, or from a newer dgse.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.model import choose_model, load_choice
    >>> with TemporaryDirectory() as out:
    ...     _ = choose_model("iris", methods=["nb"], out=out, progress=False)
    ...     load_choice(out).method
    'nb'
    """
    path = local_path(folder, "The results folder")
    finish_replacing(path)
    stored = read_choice(path / CHOICE_NAME)
    return Choice(**stored, results=read_netcdf(path / RESULTS_NAME), model_path=path / MODEL_NAME)


def save_choice(choice: Choice, path: Path) -> None:
    stored = {
        part.name: getattr(choice, part.name) for part in fields(choice) if part.name not in _NOT_STORED
    }
    text = json.dumps({"dgse_choice": FORMAT, **stored}, default=_encoded, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")


def read_choice(path: Path) -> dict[str, Any]:
    """The fields of a Choice that its file holds."""
    try:
        stored = json.loads(path.read_bytes(), object_hook=_decoded)
        if (version := stored.pop("dgse_choice")) <= FORMAT:
            return stored | {name: Interval(*stored[name]) for name in ("estimate", "cross_validated")}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{path} is damaged, or is not the record of a dgse choice.") from None
    raise ValueError(f"{path} has format {version}, from a newer dgse. Upgrade dgse.")


def _encoded(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return {"dgse_type": "DataFrame", "fields": value.to_dict("tight")}
    if is_dataclass(value):
        return {"dgse_type": type(value).__name__, "fields": vars(value)}
    return value.tolist()


def _decoded(value: dict[str, Any]) -> Any:
    if value.keys() != {"dgse_type", "fields"}:
        return value
    if value["dgse_type"] == "DataFrame":
        return pd.DataFrame.from_dict(value["fields"], "tight")
    kinds: dict[str, type] = {kind.__name__: kind for kind in (Evaluation, Finding, Procedure)}
    return kinds[value["dgse_type"]](**value["fields"])
