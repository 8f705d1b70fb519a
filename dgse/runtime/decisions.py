"""From probabilities to decisions: when to answer, which classes to list, and what costs least."""

import csv
import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from dgse.runtime.arrays import require_array
from dgse.runtime.part import Part, require
from dgse.support.messages import listed

MOST_COST_BYTES = 50_000_000


@dataclass(frozen=True, eq=False)
class Calibration(Part):
    """What held-out predictions show of a model's probabilities. `scores.decisions.calibrate` makes one."""

    n_units: int  # the independent rows or groups behind it
    # For answers of at least each confidence, from the highest down: their share of all rows, the share of
    # them that was right, and the share that can be promised.
    confidences: np.ndarray
    answered: np.ndarray
    precisions: np.ndarray
    promised: np.ndarray
    # The classes of at least each probability, from the highest down, hold the true one this often.
    chances: np.ndarray
    coverages: np.ndarray

    def check(self, n_inputs: int) -> int:
        for first, *others in (
            (self.confidences, self.answered, self.precisions, self.promised),
            (self.chances, self.coverages),
        ):
            for each in (first, *others):
                require_array(each, "its calibration", (np.size(first),))
                require(len(each), "its calibration is empty")
                require(((each >= 0) & (each <= 1)).all(), "its calibration has a share outside 0 to 1")
            require((np.diff(first) <= 0).all(), "its calibration is out of order")
        return n_inputs

    def threshold(self, precision: float) -> float:
        """The least confidence at which to answer, for this share of the answers to be right."""
        _check_share("precision", precision)
        (enough,) = np.nonzero(self.promised >= precision)
        if not len(enough):
            best = len(self.promised) - 1 - self.promised[::-1].argmax()
            raise ValueError(
                f"The held-out rows ({self.n_units:,} independent ones) cannot show a precision of "
                f"{precision:g}. The most that can be had is {_down(self.promised[best])}, by answering "
                f"{self.answered[best]:.0%} of the rows. Ask for that, or choose the model on more rows."
            )
        return float(self.confidences[enough[-1]])

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """By row and class: whether it is in the row's set. A row that fits no class has an empty one."""
        _check_share("coverage", coverage)
        (enough,) = np.nonzero(self.coverages >= coverage - 1e-12)
        if not len(enough):
            raise ValueError(
                f"The held-out rows ({self.n_units:,} independent ones) are too few for a coverage of "
                f"{coverage:g}. The most that can be had is {_down(self.coverages[-1])}. Ask for that, or "
                "choose the model on more rows."
            )
        return probabilities >= self.chances[enough[0]]

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the held-out rows that were answered, ascending, and the precision at each."""
        return self.answered, self.precisions


def _check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a share above 0 and below 1, such as 0.9; got {value!r}.")


def _down(share: float) -> str:
    """Rounded down, so that asking for it works."""
    return f"{floor(share * 10_000) / 10_000:g}"


def least_cost(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The position of each row's answer of least expected cost. `costs` is by true and predicted class."""
    return (probabilities @ costs).argmin(axis=1)


def cost_matrix(costs: Any, classes: Sequence[str]) -> np.ndarray:
    """Read what each answer costs, by true class (rows) and predicted class.

    `costs` is a CSV file or a DataFrame laid out so, with the labels in its first column or index; a dict of
    true class to a dict by predicted class; a dict by pairs of those; or an array in the order of `classes`.
    A dict may leave out the mistakes that cost 1. A right answer that is left out costs nothing.
    """
    source = str(costs) if isinstance(costs, str | os.PathLike) else "costs"
    try:
        matrix = 1 - np.eye(len(classes)) if isinstance(costs, Mapping) else None
        return _filled(_cost_entries(costs, classes), classes, matrix)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _cost_entries(costs: Any, classes: Sequence[str]) -> list[tuple[Any, Any, Any]]:
    if isinstance(costs, Mapping):
        if all(isinstance(key, tuple) and len(key) == 2 for key in costs):
            return [(*pair, cost) for pair, cost in costs.items()]
        if all(isinstance(row, Mapping) for row in costs.values()):
            return [(true, said, cost) for true, row in costs.items() for said, cost in row.items()]
        raise ValueError("a dict must be {true: {predicted: cost}} or {(true, predicted): cost}.")
    if isinstance(costs, str | os.PathLike):
        header, *lines = _read_lines(Path(costs).expanduser())
        rows, columns, cells = [line[0] for line in lines], header[1:], [line[1:] for line in lines]
    elif hasattr(costs, "columns") and hasattr(costs, "index"):
        rows, columns, cells = list(costs.index), list(costs.columns), costs.to_numpy(object).tolist()
        if len(columns) == len(rows) + 1:  # as read from the file without `index_col`
            rows, columns, cells = [line[0] for line in cells], columns[1:], [line[1:] for line in cells]
    elif (array := np.asarray(costs, dtype=object)).shape == (len(classes),) * 2:
        rows, columns, cells = list(classes), list(classes), array.tolist()
    else:
        raise ValueError(f"give a CSV file, a DataFrame, a dict, or {len(classes)} rows of as many numbers.")
    for true, line in zip(rows, cells, strict=True):
        if len(line) != len(columns):
            raise ValueError(f"the row of {true!r} has {len(line)} costs, for {len(columns)} columns.")
    return [
        (true, said, cost)
        for true, line in zip(rows, cells, strict=True)
        for said, cost in zip(columns, line, strict=True)
    ]


def _read_lines(path: Path) -> list[list[str]]:
    if path.stat().st_size > MOST_COST_BYTES:
        raise ValueError(f"a table of costs may take at most {MOST_COST_BYTES // 10**6} MB.")
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            text = file.read()
        header = next(csv.reader(io.StringIO(text.lstrip())), [])
        sep = "," if len(header) > 1 else ";" if ";" in "".join(header) else "\t"
        lines = [line for line in csv.reader(io.StringIO(text), delimiter=sep) if "".join(line).strip()]
    except (UnicodeDecodeError, csv.Error):
        lines = []
    if len(lines) < 2 or len(lines[0]) < 2:
        raise ValueError(
            "a table of costs must be a CSV file in UTF-8, with the true classes in its first column "
            "and the predicted ones in its header."
        )
    if sep == ";":  # A spreadsheet that parts cells so writes decimal commas.
        lines[1:] = [[label, *(cell.replace(",", ".") for cell in cells)] for label, *cells in lines[1:]]
    return lines


def _filled(
    entries: list[tuple[Any, Any, Any]], classes: Sequence[str], default: np.ndarray | None
) -> np.ndarray:
    # A label that is a number may be written as 1 or as 1.0.
    by_number = {_number(label): position for position, label in enumerate(classes)}
    by_text = {label: position for position, label in enumerate(classes)}

    def position_of(label: Any) -> int:
        found = by_text.get(str(label), by_text.get(str(label).strip()))
        if found is None and isfinite(_number(label)) and len(by_number) == len(classes):
            found = by_number.get(_number(label))
        if found is None:
            raise ValueError(f"{label!r} is not one of the classes, which are {listed(classes)}.")
        return found

    matrix = np.where(np.eye(len(classes)), 0, np.nan) if default is None else default
    is_given = np.zeros(matrix.shape, dtype=bool)
    for true, said, cost in entries:
        place = position_of(true), position_of(said)
        if is_given[place]:
            raise ValueError(f"the cost of taking {true!r} for {said!r} is given twice.")
        if place[0] == place[1] and str(cost).strip() in ("", "nan", "None"):
            continue
        if not isfinite(_number(cost)):
            raise ValueError(f"the cost of taking {true!r} for {said!r} is {cost!r}, which is not a number.")
        matrix[place], is_given[place] = _number(cost), True
    for true, said in np.argwhere(np.isnan(matrix))[:1]:
        raise ValueError(f"there is no cost for taking {classes[true]!r} for {classes[said]!r}.")
    for true, said in np.argwhere(matrix < matrix.diagonal()[:, None])[:1]:
        raise ValueError(
            f"taking {classes[true]!r} for {classes[said]!r} costs less than the right answer. If these are "
            "gains, change their signs."
        )
    if (matrix == matrix.diagonal()[:, None]).all():
        raise ValueError("no mistake costs more than the right answer, so there is nothing to decide.")
    return matrix


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")
