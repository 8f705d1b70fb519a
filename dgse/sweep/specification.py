"""A sweep, fully worked out and checked: its datasets, methods and cells."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any, Literal

import numpy as np

from dgse.codes.validation import MAX_MEMBERS
from dgse.data import TableEncoder
from dgse.sweep.datasets import SplitData, split_datasets
from dgse.sweep.fingerprint import fingerprint
from dgse.sweep.folds import feature_names
from dgse.sweep.methods import Method, ensemble_methods, feature_methods, needs_encoding
from dgse.sweep.splits import check_splitting
from dgse.sweep.versions import code_version, recorded_versions

MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Cell:
    """One method on one fold of one dataset; in a feature sweep, at one k. All but k are positions."""

    dataset: int
    method: int
    fold: int
    k: int | None
    fingerprint: str


@dataclass(frozen=True)
class Folding:
    """How datasets are found and split."""

    cv: Any = 10
    repeats: int = 1
    random_state: Any = 0
    data_dir: Any = None


class Sweep:
    def __init__(
        self,
        kind: Literal["ensembles", "features"],
        datasets: Any,
        methods: Any,
        learner: Any,
        counts: Any,
        folding: Folding,
    ) -> None:
        """`counts` is the ensemble sizes or the values of k; `learner` the base learner or classifier."""
        self.kind = kind
        self.seed = _check_seed(folding.random_state)
        self.repeats = folding.repeats
        self.cv = check_splitting(folding.cv, folding.repeats)
        self.sizes: list[int] | None = None
        self.ks: list[int] | None = None
        if kind == "features":
            self.ks = _check_counts("k", counts, limit=None)
            self.methods: list[Method] = feature_methods(methods, learner, self.seed)
        else:
            self.sizes = None if counts is None else _check_counts("sizes", counts, limit=MAX_MEMBERS)
            self.methods = ensemble_methods(methods, learner, self.seed)
        self.datasets: list[SplitData] = split_datasets(
            datasets, cv=self.cv, repeats=self.repeats, seed=self.seed, data_dir=folding.data_dir
        )
        self.encoded = [
            [needs_encoding(method, data, selects=kind == "features") for method in self.methods]
            for data in self.datasets
        ]
        self.cells = list(islice(self._cells(), MAX_CELLS + 1))
        if len(self.cells) > MAX_CELLS:
            raise ValueError(f"This sweep has more than the limit of {MAX_CELLS:,} cells. Split it in parts.")

    @cached_property
    def features(self) -> list[list[str]]:
        """For a feature sweep, the names of the columns that each dataset's selectors choose from."""
        return [
            TableEncoder().fit(data.X).get_feature_names_out().tolist()
            if data.has_text or data.has_missing
            else feature_names(data.X)
            for data in self.datasets
        ]

    def distinct_cells(self) -> list[Cell]:
        """The cells to compute: those with equal fingerprints, such as "all" at each k, share a result."""
        return list({cell.fingerprint: cell for cell in self.cells}.values())

    def manifest(self) -> dict[str, Any]:
        """What it takes to lay stored cells out as a grid. Its keys are part of the store's format."""
        return {
            "kind": self.kind,
            "versions": recorded_versions(),
            "specification": {
                "datasets": [data.name for data in self.datasets],
                "methods": {method.name: _describe(method) for method in self.methods},
                "cv": self.cv if isinstance(self.cv, int) else _one_line(self.cv),
                "repeats": int(self.repeats),
                "random_state": self.seed,
                **({"sizes": self.sizes} if self.ks is None else {"k": self.ks}),
            },
            "datasets": [
                {
                    "n_rows": data.X.shape[0],
                    "n_features": data.X.shape[1],
                    "classes": [str(label) for label in data.classes],
                    "features": [] if self.ks is None else self.features[index],
                    "folds": [[split.repeat, split.n_train, len(split.test)] for split in data.splits],
                }
                for index, data in enumerate(self.datasets)
            ],
            "cells": [
                [cell.dataset, cell.method, cell.k, cell.fold, cell.fingerprint] for cell in self.cells
            ],
        }

    def _cells(self) -> Iterator[Cell]:
        # Fold by fold, so that a worker prepares each fold once for all methods.
        method_prints = [fingerprint(method.classifier, method.selector) for method in self.methods]
        for index, data in enumerate(self.datasets):
            data_print = fingerprint(
                code_version(), self.kind, self.sizes, data.X, data.classes, data.targets
            )
            ks = self._possible_ks(index)
            for fold, split in enumerate(data.splits):
                fold_print = fingerprint(data_print, split.test, split.explicit_train)
                for position, method in enumerate(self.methods):
                    for k in ks:
                        effective_k = None if method.selector is None else k
                        settings = (method_prints[position], self.encoded[index][position], effective_k)
                        yield Cell(index, position, fold, k, fingerprint(fold_print, *settings))

    def _possible_ks(self, dataset: int) -> list[Any]:
        if self.ks is None:
            return [None]
        width = len(self.features[dataset])
        if self.ks[-1] > width:
            name = self.datasets[dataset].name
            warnings.warn(f"{name} has only {width} features, so any larger k is skipped.", stacklevel=2)
        return [k for k in self.ks if k <= width]


def _check_seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise ValueError(
            f"random_state must be None or an integer from 0 to 2**32 - 1, got {random_state!r}."
        )
    return int(random_state)


def _check_counts(name: str, counts: Any, limit: int | None) -> list[int]:
    values = list(islice(counts, MAX_MEMBERS + 1)) if isinstance(counts, Iterable) else [counts]
    if not 1 <= len(values) <= MAX_MEMBERS:
        raise ValueError(f"{name} must hold from 1 to {MAX_MEMBERS:,} values.")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
            raise ValueError(f"{name} must hold integers of at least 1, got {value!r}.")
        if limit is not None and int(value) > limit:
            raise ValueError(f"{name} holds {int(value):,}, which is more than the limit of {limit:,}.")
    return sorted({int(value) for value in values})


def _describe(method: Method) -> str:
    return " then ".join(_one_line(step) for step in (method.selector, method.classifier) if step is not None)


def _one_line(value: Any) -> str:
    # A function's address differs from run to run, and says nothing.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))[:1000]
