"""A sweep, fully worked out and checked: its datasets, methods, scores and cells."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from dgse.codes.validation import MAX_MEMBERS
from dgse.ensembles.weighting import for_classes, methods_to_weight
from dgse.selection.counts import AUTO
from dgse.selection.search import scoring_for
from dgse.support.fingerprints import fingerprint
from dgse.support.versions import code_version, recorded_versions
from dgse.sweep.spec.cells import Cell
from dgse.sweep.spec.counting import longest_plan
from dgse.sweep.spec.datasets import Dataset, DatasetRequest, named_sources
from dgse.sweep.spec.holdout import Holdout
from dgse.sweep.spec.methods import (
    check_names,
    ensemble_methods,
    feature_methods,
    form_for,
    selects_whole_columns,
)
from dgse.sweep.spec.scores import make_scores, scorer_for_searches
from dgse.sweep.spec.sources import Source
from dgse.sweep.spec.splits import Splitting

MAX_CELLS = 1_000_000
MAX_GRID_BYTES = 1_000_000_000
MAX_UNUSABLE_KS = 1000
# scikit-learn's other settings can change a result.
DISPLAY_SETTINGS = ("display", "print_changed_only")


class Sweep:
    """Takes the sweep functions' arguments, and `load`, which reads a dataset here or on a worker."""

    def __init__(
        self,
        kind: str,
        options: dict[str, Any],
        load: Callable[[DatasetRequest], Dataset],
        *,
        on_a_cluster: bool,
    ) -> None:
        self.kind, self.metric, selects = kind, options["metric"], kind == "features"
        seed = _check_seed(options["random_state"])
        holdout = Holdout.of(options["test"], options["split"], options["order_by"])
        self.splitting = Splitting(
            options["cv"], options["repeats"], seed, group_copies=options["group_copies"], holdout=holdout
        )
        self.scores = make_scores(options["scoring"], self.metric)
        self.ks = _check_counts("k", options["k"]) if selects else None
        self.sizes = None if options.get("sizes") is None else _check_counts("sizes", options["sizes"])
        make, learner = (feature_methods, "classifier") if selects else (ensemble_methods, "estimator")
        self.methods = make(
            options["methods"], options[learner], seed, scorer_for_searches(self.scores, self.metric)
        )
        self.class_weight = options["class_weight"]
        self.auto_scoring = scoring_for(self.metric, self.class_weight)
        self.whole_columns = self.ks is not None and selects_whole_columns(
            options["whole_columns"], options["methods"], self.ks
        )
        self.weighted = methods_to_weight({m.name: m.classifier for m in self.methods}, self.class_weight)
        if isinstance(self.splitting.cv, int):
            self._check_room([], self.splitting.cv * self.splitting.repeats, len(self.sizes or ()))

        self.requests: list[DatasetRequest] = []
        self.datasets: list[Dataset] = []
        for name, source in named_sources(options["datasets"]):
            if self.datasets and options["test"] is not None:
                raise ValueError(
                    "A test table (--test, test=) goes with one dataset. For several, use --split."
                )
            if isinstance(source, str | os.PathLike):
                source = Source(source, options["data_dir"], dict(options["read_options"] or {}))
                source = source.placed(options["read_on"], on_a_cluster=on_a_cluster)
            self.requests.append(DatasetRequest(name, source, self.splitting, selects, self.whole_columns))
            self.datasets.append(load(self.requests[-1]))
        check_names("dataset", [data.name for data in self.datasets])
        self.forms = [[form_for(m, data, selects=selects) for m in self.methods] for data in self.datasets]
        labels = [label for data in self.datasets for label in data.classes.tolist()]
        self.class_weights = [for_classes(self.class_weight, data.classes, labels) for data in self.datasets]
        self._check_plans()
        settings = {key: value for key, value in sklearn.get_config().items() if key not in DISPLAY_SETTINGS}
        self._method_ids = [
            fingerprint(
                m.classifier, m.selector, settings, self.class_weight if m.name in self.weighted else None
            )
            for m in self.methods
        ]
        self._joins_indicators = [self.whole_columns and data.has_text for data in self.datasets]
        self._check_pipelines()
        self.cells = list(self._cells())
        for data in self.datasets:
            for finding in data.findings:
                warnings.warn(f"{data.name}: {finding.message}", stacklevel=2)

    def distinct_cells(self) -> list[Cell]:
        """The cells to compute: those with equal fingerprints, such as "all" at each k, share a result."""
        return list({cell.fingerprint: cell for cell in self.cells}.values())

    def manifest(self) -> dict[str, Any]:
        """What it takes to lay stored cells out as a grid. Its keys are part of the store's format."""
        cv, weights = self.splitting.cv, self.class_weight and _one_line(self.class_weight)
        unusual = {
            "metric": self.metric,
            "class_weight": weights,
            "group_copies": self.splitting.group_copies,
            "whole_columns": any(self._joins_indicators),
        }
        return {
            "kind": self.kind,
            "versions": recorded_versions(),
            "code": code_version(),
            "specification": {
                "datasets": [data.name for data in self.datasets],
                "methods": {m.name: _one_line(m.selector, m.classifier) for m in self.methods},
                "cv": cv if isinstance(cv, int) else _one_line(cv),
                "repeats": self.splitting.repeats,
                "random_state": self.splitting.seed,
                **({"sizes": self.sizes} if self.ks is None else {"k": self.ks}),
                **{name: value for name, value in unusual.items() if value},
            },
            "scores": {
                score.name: {"key": score.key, "attributes": score.attributes} for score in self.scores
            },
            "method_ids": self._method_ids,
            "datasets": [
                {
                    "id": fingerprint(data.fingerprint, [(s.test, s.explicit_train) for s in data.splits]),
                    "n_rows": len(data.targets),
                    "n_features": data.n_features,
                    "classes": [str(label) for label in data.classes],
                    "features": data.features,
                    "folds": [[split.repeat, split.n_train, len(split.test)] for split in data.splits],
                    "audit": [asdict(finding) for finding in data.findings],
                    **data.test_groups(),
                }
                for data in self.datasets
            ],
            "cells": [
                [cell.dataset, cell.method, cell.k, cell.fold, cell.fingerprint] for cell in self.cells
            ],
        }

    def _cells(self) -> Iterator[Cell]:
        # Fold by fold, so that a worker prepares each fold once for all methods.
        for index, data in enumerate(self.datasets):
            common = fingerprint(code_version(), self.kind, self.sizes, self.splitting.group_copies)
            common = fingerprint(common, "whole columns") if self._joins_indicators[index] else common
            ks = [None] if self.ks is None else [k for k in self.ks if k == AUTO or k <= len(data.features)]
            for fold, split in enumerate(data.splits):
                split_id = fingerprint(data.fingerprint, split.test, split.explicit_train)
                for position, method in enumerate(self.methods):
                    own = common, split_id, self._method_ids[position], self.forms[index][position]
                    for k in ks:
                        count = (k, self.auto_scoring) if k == AUTO else k
                        key = fingerprint(*own, None if method.selector is None else count)
                        yield Cell(index, position, fold, k, key, split_id[:16])

    def _check_plans(self) -> None:
        longest = longest_plan(self.methods, self.datasets)
        if self.ks is not None:
            _check_ks(self.ks, self.datasets)
        n_folds = max(len(data.splits) for data in self.datasets)
        self._check_room(self.datasets, n_folds, 0 if self.ks else len(self.sizes or range(longest)))

    def _check_pipelines(self) -> None:
        pipelines = [method.name for method in self.methods if isinstance(method.selector, Pipeline)]
        if pipelines and (AUTO in (self.ks or ()) or any(self._joins_indicators)):
            raise ValueError(
                f"{pipelines[0]} is a Pipeline, which can neither find its own k nor keep whole columns. "
                "Give the selector alone, or give numbers for k and whole_columns=False."
            )

    def _check_room(self, datasets: list[Dataset], n_folds: int, n_sizes: int) -> None:
        n_rows = max(1, len(datasets)) * len(self.methods) * (len(self.ks or [None]) if datasets else 1)
        if n_rows * n_folds > MAX_CELLS:
            raise ValueError(f"This sweep has more than the limit of {MAX_CELLS:,} cells. Split it in parts.")
        n_classes = max((len(data.classes) for data in datasets), default=0)
        width = max((len(data.features) for data in datasets), default=0)
        n_bytes = n_rows * (8 * n_classes**2 + n_folds * (8 * n_sizes * len(self.scores) + width))
        if n_bytes > MAX_GRID_BYTES:
            raise ValueError(
                f"The results would take at least {n_bytes / 1e9:,.1f} GB, and the limit is "
                f"{MAX_GRID_BYTES / 1e9:g} GB. Ask for fewer sizes, repeats, methods or values of k."
            )


def _check_ks(asked: list[Any], datasets: list[Dataset]) -> None:
    widest = max(len(data.features) for data in datasets)
    ks = sorted(1 if k == AUTO else k for k in asked)
    if ks[0] > widest:
        raise ValueError(f"There is nothing to compute: every k is above the {widest} features there are.")
    if sum(k > widest for k in ks) > MAX_UNUSABLE_KS:
        raise ValueError(f"k goes up to {ks[-1]:,}, but there are only {widest} features to choose from.")
    for data in datasets:
        if ks[-1] > (width := len(data.features)):
            warnings.warn(f"{data.name} has only {width} features, so any larger k is skipped.", stacklevel=2)


def _check_seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise ValueError(
            f"random_state must be None or an integer from 0 to 2**32 - 1, got {random_state!r}."
        )
    return int(random_state)


def _check_counts(name: str, counts: Any) -> list[Any]:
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
    return [*sorted({int(value) for value in numbers}), *[AUTO] * (len(numbers) < len(values))]


def _one_line(*steps: Any) -> str:
    # A function's address differs from run to run, and says nothing.
    texts = (
        re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(step).split())) for step in steps if step is not None
    )
    return " then ".join(text[:1000] for text in texts)
