"""Recognise a model's training rows without keeping them: a Bloom filter of their features' hashes."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from math import ceil, exp, log, sqrt
from typing import Self

import numpy as np
import pandas as pd

from dgse.runtime.part import require

MOST_BITS = 2**25
LEAST_FALSE_MATCHES, MOST_FALSE_MATCHES = 1e-6, 0.01
# Features that this many independent rows share identify none of them, and one more teaches a model little.
COMMON = 5
FALSE_ALARMS = 0.01
ROWS_COUNTED = 50_000  # to learn how often two values of a column are equal
_COMMON_SALT = np.uint64(1)


@dataclass(frozen=True)
class SeenRows:
    """Its fields are JSON's values, and part of the model file's format."""

    bits: str  # in base 64
    n_hashes: int
    n_rows: int  # a group's duplicates count once
    share_rare: float  # of the training rows, whose features are not common
    share_by_chance: float  # of new rows, which will have the features of a rare one all the same

    @classmethod
    def of(cls, cells: Iterable[np.ndarray], groups: np.ndarray | None) -> Self | None:
        """`cells` are each column's `cell_hashes`. None if new rows would match nearly as often as these."""
        hashes, chance_of_a_pair = np.zeros(1, np.uint64), 1.0
        for column in cells:
            hashes = _mixed(hashes + column)
            counts = pd.Series(column[:: 1 + len(column) // ROWS_COUNTED]).value_counts().to_numpy(float)
            chance_of_a_pair *= (counts * (counts - 1)).sum() / counts.sum() ** 2
        if groups is not None:
            hashes = hashes[~pd.DataFrame({"row": hashes, "group": groups}).duplicated().to_numpy()]
        (distinct, counts), n_rows = np.unique(hashes, return_counts=True), len(hashes)
        # Good and Turing's estimate: a new row matches as each of these would, had it been left out.
        by_chance = counts[(counts > 1) & (counts <= COMMON)].sum() / n_rows
        by_chance = max(by_chance, min(n_rows * chance_of_a_pair, 1 / n_rows))
        share_rare = counts[counts < COMMON].sum() / n_rows
        if share_rare < by_chance + 0.05:
            return None
        # Where possible rows are few enough to try them all, most of those that match are then false.
        aim = min(max(4 * by_chance, LEAST_FALSE_MATCHES), MOST_FALSE_MATCHES)
        n_bits = min(MOST_BITS, 8 * ceil(max(len(distinct), 64) * -log(aim) / log(2) ** 2 / 8))
        n_hashes = max(1, round(min(n_bits / len(distinct) * log(2), -log(aim, 2))))
        bits = np.zeros(n_bits, dtype=bool)
        for positions in _positions(distinct + _COMMON_SALT * (counts >= COMMON), n_hashes, n_bits):
            bits[positions] = True
        packed = base64.b64encode(np.packbits(bits).tobytes()).decode()
        return cls(packed, n_hashes, n_rows, float(share_rare), float(by_chance))

    def check(self) -> None:
        shares = 0 <= self.share_by_chance < self.share_rare <= 1
        sizes = isinstance(self.n_hashes, int) and 0 < self.n_hashes <= 64 and self.n_rows > 0
        has_bits = len(base64.b64decode(self.bits)) > 0
        require(shares and sizes and has_bits, "its record of seen rows is wrong")

    def among(self, cells: Iterable[np.ndarray]) -> np.ndarray:
        """Which rows to leave out as seen. None, if no more match than chance explains.

        Leaving out chance matches would score the model on unusual rows alone.
        """
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8)).view(bool)
        hashes, chance, false = _row_hashes(cells), self.share_by_chance, bits.mean() ** self.n_hashes
        is_rare_match = self._holds(bits, hashes)
        # The share by chance is itself estimated, from the training rows that are equal.
        doubt = 2 * sqrt(2 * chance * (1 - chance) / self.n_rows) if chance * self.n_rows > 2 else 0
        matching, expected = is_rare_match.mean(), false + (1 - false) * (chance + doubt)
        if _chance_of_as_many(matching, expected, len(hashes)) > FALSE_ALARMS:
            return np.zeros(len(hashes), dtype=bool)
        share_seen = ((matching - false) / (1 - false) - chance) / (self.share_rare - chance)
        if share_seen <= chance / 2:  # more harm in leaving out the chance matches than in keeping these
            return np.zeros(len(hashes), dtype=bool)
        # Seen rows with common features cannot be told from new ones, so as large a share of them goes.
        is_drawn = np.random.default_rng(0).random(len(hashes)) < share_seen
        return is_rare_match | (is_drawn & self._holds(bits, hashes + _COMMON_SALT) & (self.share_rare < 1))

    def _holds(self, bits: np.ndarray, hashes: np.ndarray) -> np.ndarray:
        found = np.ones(len(hashes), dtype=bool)
        for positions in _positions(hashes, self.n_hashes, len(bits)):
            found &= bits[positions]
        return found


def cell_hashes(values: np.ndarray) -> np.ndarray:
    """For floats, or for text with None where it is missing. The same in every release and on any machine."""
    if values.dtype.kind == "f":
        # Zero and NaN each have more than one pattern of bits.
        return _mixed(np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64).view(np.uint64))
    codes, texts = pd.factorize(values)
    sums = [zlib.crc32(text.encode(errors="replace")) for text in texts]
    return _mixed(np.array([*sums, 2**32], dtype=np.uint64)[codes])


def digest(cells: Iterable[np.ndarray]) -> str:
    """Of a whole table, in any order of its rows."""
    return f"{_row_hashes(cells).sum():016x}"


def _row_hashes(cells: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(lambda hashes, column: _mixed(hashes + column), cells, np.zeros(1, np.uint64))


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's step."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _positions(hashes: np.ndarray, n_hashes: int, n_bits: int) -> Iterator[np.ndarray]:
    for _ in range(n_hashes):
        hashes = _mixed(hashes)
        yield (hashes % np.uint64(n_bits)).astype(np.intp)


def _chance_of_as_many(share: float, expected: float, n_rows: int) -> float:
    """Chernoff's bound on the chance that at least this share of the rows match."""
    if share <= expected:
        return 1
    others = (1 - share) * log((1 - share) / (1 - expected)) if share < 1 else 0
    return exp(-n_rows * (share * log(share / max(expected, 1e-300)) + others))
