"""What `choose_model` returns."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dgse.model.model import Model
from dgse.scores.bootstrap import Interval
from dgse.scores.evaluation import Evaluation

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Procedure:
    """How a choice was made, for its report."""

    name: str
    description: str  # of the table
    what_it_is: str  # the recommended method, in plain words
    recipe: str
    optimism: float
    baseline: float  # in cross-validation
    n_rows: int  # that the methods were compared on
    n_groups: int | None
    folds: int
    repeats: int
    holdout: str | None  # "test", "split", "folds" or "order_by"
    held_out_by: Any  # the column, or the test table's name
    n_trained: int
    k: int | str | None


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """A recommended model and the evidence for it. Get one from `choose_model`.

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
        Whether the lead of `estimate` over it is more than chance.
    methods : pandas.DataFrame
        Each candidate's uncorrected ``score``, ``low`` and ``high``; its ``difference`` from the recommended
        one on the same rows, with ``difference_low`` and ``difference_high``; and ``is_recommended``.
    evaluation : Evaluation
        Scores by class, confusion and calibration: of the test rows, else of the out-of-fold predictions.
    importance : pandas.DataFrame
        By input column: the ``loss`` of score when it is shuffled in held-out rows, ``low`` and ``high``.
    pair_columns : pandas.DataFrame
        For the most confused classes, ``first`` and ``second``: each ``column`` that tells them apart, its
        ``separation`` (the area under its ROC curve), its usual values ``in_first`` and ``in_second``,
        and ``is_clear``, which is false if the separation could be chance.
    findings : list of str
        What the audit found, and any other warning about the data.
    notes : list of str
        Methods that were left out or failed.
    results : xarray.Dataset
        The sweep's grid.
    model_path : pathlib.Path or None
    procedure : object
        What the report says of how the choice was made. Its contents are internal.

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> choice = choose_model("iris", progress=False)  # doctest: +SKIP
    >>> choice.model.save("iris.dgse")  # doctest: +SKIP
    """

    model: Model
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
    findings: list[str]
    notes: list[str]
    results: xr.Dataset
    model_path: Path | None
    procedure: Procedure

    def __repr__(self) -> str:
        score, low, high = self.estimate
        return f"<Choice {self.method}: {self.metric} {score:.3f} ({low:.3f} to {high:.3f})>"
