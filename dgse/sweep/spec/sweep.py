"""A sweep, fully worked out and checked: its datasets, methods, scores and cells."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any

import sklearn
from sklearn.pipeline import Pipeline

from dgse.codes.validation import MAX_MEMBERS
from dgse.engine.session import Session
from dgse.selection.parameters import AUTO
from dgse.support.fingerprints import fingerprint
from dgse.support.versions import code_version, recorded_versions
from dgse.sweep.spec.counting import code_digest, code_functions, longest_plan
from dgse.sweep.spec.methods import Method, check_names, one_line
from dgse.sweep.spec.scores import Score
from dgse.sweep.spec.splits import Dataset

MAX_CELLS = 1_000_000
MAX_GRID_BYTES = 1_000_000_000
MAX_UNUSABLE_KS = 1000
# scikit-learn's other settings can change a result.
DISPLAY_SETTINGS = ("display", "print_changed_only")


@dataclass(frozen=True)
class Cell:
    """One method on one fold of one dataset; in a feature sweep, at one k. All but k are positions."""

    dataset: int
    method: int
    fold: int
    k: int | str | None
    fingerprint: str  # of all that its result depends on
    split_id: str  # equal where two cells were trained and tested on the same rows
    # Cells that differ from it only in their decoding, and are scored from its members.
    twins: tuple["Cell", ...] = field(default=(), compare=False)


@dataclass(eq=False, repr=False)
class Sweep:
    session: Session
    datasets: list[Dataset]
    methods: list[Method]
    scores: list[Score]
    settings: dict[str, Any]  # how it was asked for, which the grid's `specification` records
    sizes: list[int] | None = None
    ks: list[Any] | None = None  # None in an ensemble sweep
    cells: list[Cell] = field(init=False)

    def __post_init__(self) -> None:
        check_names("dataset", [data.table.name for data in self.datasets])
        self.methods = [method.for_one_thread() for method in self.methods]
        for index in range(len(self.datasets)):
            self.methods_for(index)  # refuses a weight for a class that no dataset has
        longest = longest_plan(self.methods, self.datasets)
        if self.ks is not None:
            self._check_ks(self.ks)
        self._check_room(0 if self.ks else len(self.sizes or range(longest)))
        self.cells = list(self._cells())

    @property
    def kind(self) -> str:
        return "ensembles" if self.ks is None else "features"

    def methods_for(self, dataset: int) -> list[Method]:
        labels = [label for data in self.datasets for label in data.classes.tolist()]
        return [method.for_table(self.datasets[dataset].table, labels) for method in self.methods]

    def distinct_cells(self) -> list[Cell]:
        """The cells to compute: those with equal fingerprints, such as "all" at each k, share a result."""
        return list({cell.fingerprint: cell for cell in self.cells}.values())

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """What it takes to lay stored cells out as a grid. Its keys are part of the store's format."""
        encoder = next(filter(None, (data.table.text_encoder for data in self.datasets)), None)
        return {
            "kind": self.kind,
            "versions": recorded_versions(),
            "code": code_version(),
            "specification": {
                "datasets": [data.table.name for data in self.datasets],
                "methods": {m.name: one_line(m.selector, m.classifier) for m in self.methods},
                **({"sizes": self.sizes} if self.ks is None else {"k": self.ks}),
                **{name: value for name, value in self.settings.items() if value is not None},
                **({"text_encoder": f"{encoder.name} ({encoder.sha256[:12]})"} if encoder else {}),
            },
            "scores": {
                score.name: {"key": score.key, "attributes": score.attributes} for score in self.scores
            },
            "method_ids": self._method_ids,
            "datasets": [self._describe(data) for data in self.datasets],
            "cells": [
                [cell.dataset, cell.method, cell.k, cell.fold, cell.fingerprint] for cell in self.cells
            ],
        }

    def _describe(self, data: Dataset) -> dict[str, Any]:
        table = data.table
        return {
            "id": fingerprint(table.fingerprint, [(s.test, s.explicit_train) for s in data.splits]),
            "n_rows": table.n_rows,
            "n_features": len(table.columns),
            "classes": [str(label) for label in table.classes],
            "features": [] if self.ks is None else table.columns,
            "folds": [[split.repeat, split.n_train, len(split.test)] for split in data.splits],
            "audit": [asdict(f) | {"columns": list(f.columns)} for f in (*table.findings, *data.findings)],
            "groups": None if (units := table.units) is None else units.tolist(),
        }

    @cached_property
    def _method_ids(self) -> list[str]:
        settings = {key: value for key, value in sklearn.get_config().items() if key not in DISPLAY_SETTINGS}
        return [
            fingerprint(m.classifier, m.selector, m.class_weight, settings, self._codes_of(m))
            for m in self.methods
        ]

    def _codes_of(self, method: Method) -> list[str]:
        """A function may read its code from a file, so only the matrix that it returns says what it is."""
        if not (functions := code_functions(method.classifier)):
            return []
        form = [method.form(data.table, selects=self.ks is not None) for data in self.datasets]
        return [
            self.session.call(code_digest, data.table, functions, own, data.splits[0])
            for data, own in zip(self.datasets, form, strict=True)
        ]

    def _cells(self) -> Iterator[Cell]:
        common = fingerprint(code_version(), self.kind, self.sizes)
        for index, data in enumerate(self.datasets):
            table = data.table
            ks = [None] if self.ks is None else [k for k in self.ks if k == AUTO or k <= len(table.columns)]
            forms = [method.form(table, selects=self.ks is not None) for method in self.methods]
            # Fold by fold, so that a worker prepares each fold once for all methods.
            for fold, split in enumerate(data.splits):
                split_id = fingerprint(table.fingerprint, split.test, split.explicit_train)
                for position, method in enumerate(self.methods):
                    own = common, split_id, self._method_ids[position], forms[position]
                    for k in ks:
                        count = (k, method.auto_scoring, method.seed) if k == AUTO else k
                        key = fingerprint(*own, None if method.selector is None else count)
                        yield Cell(index, position, fold, k, key, split_id[:16])

    def _check_ks(self, asked: list[Any]) -> None:
        tables = [data.table for data in self.datasets]
        widest, ks = max(len(t.columns) for t in tables), sorted(1 if k == AUTO else k for k in asked)
        if ks[0] > widest:
            raise ValueError(
                f"There is nothing to compute: every k is above the {widest} features there are."
            )
        if sum(k > widest for k in ks) > MAX_UNUSABLE_KS:
            raise ValueError(f"k goes up to {ks[-1]:,}, but there are only {widest} features to choose from.")
        for table in tables:
            if ks[-1] > (width := len(table.columns)):
                warnings.warn(
                    f"{table.name} has only {width} features, so any larger k is skipped.", stacklevel=2
                )
        pipelines = [method.name for method in self.methods if isinstance(method.selector, Pipeline)]
        if pipelines and (AUTO in asked or any(table.has_text or table.has_missing for table in tables)):
            raise ValueError(
                f"{pipelines[0]} is a Pipeline, which can neither find its own k nor keep whole the columns "
                "that have text, dates or missing values. Give the selector alone."
            )

    def _check_room(self, n_sizes: int) -> None:
        n_rows = len(self.datasets) * len(self.methods) * len(self.ks or [None])
        n_folds = max(len(data.splits) for data in self.datasets)
        n_classes = max(len(data.classes) for data in self.datasets)
        width = 0 if self.ks is None else max(len(data.table.columns) for data in self.datasets)
        check_room(
            n_rows * n_folds, n_sizes * len(self.scores), n_rows * (8 * n_classes**2 + n_folds * width)
        )


def check_room(n_cells: int, scores_per_cell: int, other_bytes: int = 0) -> None:
    if n_cells > MAX_CELLS:
        raise ValueError(f"This sweep has more than the limit of {MAX_CELLS:,} cells. Split it in parts.")
    if (n_bytes := 8 * n_cells * scores_per_cell + other_bytes) > MAX_GRID_BYTES:
        raise ValueError(
            f"The results would take at least {n_bytes / 1e9:,.1f} GB, and the limit is "
            f"{MAX_GRID_BYTES / 1e9:g} GB. Ask for fewer sizes, repeats, methods or values of k."
        )


def check_counts(name: str, counts: Any) -> list[Any]:
    """Ascending, and then "auto" if it is among the values of k."""
    is_many = isinstance(counts, Iterable) and not isinstance(counts, str)
    values = list(islice(counts, MAX_MEMBERS + 1)) if is_many else [counts]
    if not 1 <= len(values) <= MAX_MEMBERS:
        raise ValueError(f"{name} must hold from 1 to {MAX_MEMBERS:,} values.")
    numbers = [value for value in values if not (name == "k" and isinstance(value, str) and value == AUTO)]
    for value in numbers:
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
            or_auto = f" or {AUTO!r}" if name == "k" else ""
            raise ValueError(f"{name} must hold integers of at least 1{or_auto}, got {value!r}.")
        if name == "sizes" and int(value) > MAX_MEMBERS:
            raise ValueError(f"sizes holds {int(value):,}, which is more than the limit of {MAX_MEMBERS:,}.")
    return sorted({int(value) for value in numbers}) + ([AUTO] if len(numbers) < len(values) else [])
