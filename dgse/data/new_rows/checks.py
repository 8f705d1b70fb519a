"""Hold new rows against the training table: refuse a column that is lost or on another scale."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from dgse.data.new_rows.matching import Needs
from dgse.data.values.column import Column
from dgse.data.values.numerals import by_meaning, meaning
from dgse.runtime.encoding import CategoryEncoding
from dgse.support.messages import listed, option

LEAST_ROWS = 10  # Fewer say nothing about a column.
_BY_CHANCE = 1e-4
_MOST_NEW_VALUES = 1000


@dataclass
class Vocabulary:
    """The values that a model learnt for a text column."""

    encoding: CategoryEncoding

    def find(self, cell: str | None) -> str | None:
        """A cell's learnt spelling, which pandas loses when it reads 01 as 1, or None as a missing value."""
        learnt = self.encoding.learnt(cell or "")
        return self._meanings.get(meaning(cell or "")) if learnt is None else learnt

    @cached_property
    def _meanings(self) -> dict[Decimal | str, str]:
        return by_meaning(self.encoding.known)


class Screening:
    """Counts over all the batches of one input, so that the verdict does not depend on their size."""

    def __init__(self, needs: Needs, vocabularies: Mapping[str, Vocabulary]) -> None:
        self._needs, self._vocabularies = needs, vocabularies
        self._n_rows = 0
        self._n_numbers = np.zeros(len(needs.numbers), dtype=int)
        self._n_far = np.zeros(len(needs.numbers), dtype=int)
        self._filled: defaultdict[str, int] = defaultdict(int)
        self._new: dict[str, set[str]] = {}
        self._have_learnt: set[str] = set()

    def add_numbers(self, numbers: np.ndarray) -> None:
        low, high, least = self._needs.bounds
        is_far = (numbers < low) | (numbers > high) | ((np.abs(numbers) < least) & (numbers != 0))
        self._n_rows += numbers.shape[1]
        self._n_numbers += (~np.isnan(numbers)).sum(axis=1)
        self._n_far += is_far.sum(axis=1)

    def add_dates(self, name: str, dates: np.ndarray) -> None:
        self._filled[name] += len(dates) - np.count_nonzero(np.isnat(dates))

    def add_text(self, column: Column) -> np.ndarray:
        """Also give the column's values, in their learnt spelling."""
        name, cells = column.name, [*column.categories, None]
        if vocabulary := self._vocabularies.get(name):
            for code, cell in enumerate(cells):
                if (learnt := vocabulary.find(cell)) is not None:
                    cells[code] = learnt or None
                    if cell and learnt:
                        self._have_learnt.add(name)
                elif cell and len(new := self._new.setdefault(name, set())) < _MOST_NEW_VALUES:
                    new.add(cell)
        self._filled[name] += np.count_nonzero(np.array([cell is not None for cell in cells])[column.codes])
        return np.array(cells, dtype=object)[column.codes]

    def absorb(self, other: "Screening") -> None:
        """Add what was counted in another partition."""
        self._n_rows += other._n_rows
        self._n_numbers += other._n_numbers
        self._n_far += other._n_far
        self._have_learnt |= other._have_learnt
        for name, count in other._filled.items():
            self._filled[name] += count
        for name, new in other._new.items():
            self._new[name] = set(sorted(new.union(self._new.get(name, ())))[:_MOST_NEW_VALUES])

    def __getstate__(self) -> dict[str, object]:
        """Only its counts come back from a worker."""
        return vars(self) | {"_needs": None, "_vocabularies": None}

    def conclude(self, *, allow_drift: bool) -> None:
        """Raise ValueError for a column that would spoil most predictions, and warn of lesser doubts."""
        blank = self._blank_columns() if self._n_rows > 1 else []
        if self._n_rows >= LEAST_ROWS and not allow_drift and (faults := self._faults(blank)):
            others = f" There are {len(faults):,} such columns." if len(faults) > 3 else ""
            raise ValueError(
                f"{'; '.join(faults[:3])}.{others} Correct the rows, or insist with "
                f"{option('allow_drift', True)}."
            )
        if blank:
            warn(f"No row has a value for {listed(blank)}; predicting without.")
        for name, new in self._new.items():
            if not self._vocabularies[name].encoding.is_open:
                shown = listed(sorted(new), 5)
                warn(f"Column {name!r} holds categories that the model did not learn: {shown}.")

    def _blank_columns(self) -> list[str]:
        numbers = [self._needs.numbers[row] for row in (self._n_numbers == 0).nonzero()[0]]
        return [*numbers, *(name for name, count in self._filled.items() if not count)]

    def _faults(self, blank: list[str]) -> list[str]:
        schema, filled, far = self._needs.schema, self._n_numbers, self._n_far
        n_runs = self._n_rows / LEAST_ROWS  # Missing values come in runs, such as the rows of one kind.
        faults = [
            f"column {name!r} is blank in all {self._n_rows:,} rows, against {share:.0%} in training"
            for name in blank
            if (share := schema.missing_shares.get(name, 1)) <= 0.9 and share**n_runs < _BY_CHANCE
        ]
        for row in ((far >= LEAST_ROWS) & (2 * far > filled)).nonzero()[0]:
            faults.append(
                f"column {self._needs.numbers[row]!r} lies far outside its training range in {far[row]:,} of "
                f"{filled[row]:,} rows, as if it had another unit or were another column"
            )
        for name, new in self._new.items():
            encoding = self._vocabularies[name].encoding
            # A few new values may be next month's. As many new ones as old ones are a new coding.
            is_recoded = len(new) >= max(2, 0.75 * len(encoding.known)) and name not in self._have_learnt
            is_judged = name in schema.missing_shares and self._filled[name] >= LEAST_ROWS
            if is_recoded and is_judged and not encoding.is_open:
                faults.append(
                    f"column {name!r} holds {listed(sorted(new), 3)}, and none of its training categories "
                    f"({listed(encoding.known, 3)})"
                )
        return faults


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
