"""Recognise a model's training rows and groups without keeping them, by Bloom filters of their hashes."""

import base64
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import reduce
from itertools import chain
from math import ceil, exp, log, sqrt
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from dgse.data.values.column import spell
from dgse.data.values.dates import as_naive_utc
from dgse.runtime.part import require

if TYPE_CHECKING:
    from dgse.data.table import Table
    from dgse.model.predictor import Predictor

MOST_BITS = 2**25
LEAST_FALSE_MATCHES, MOST_FALSE_MATCHES = 1e-6, 0.01
# Features that this many independent rows share identify none of them, and one more teaches a model little.
COMMON = 5
FALSE_ALARMS = 0.01
MOST_UNKNOWN = 0.01  # The share of training rows that a score can bear.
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
        bits, n_hashes = _bloom_filter(distinct + _COMMON_SALT * (counts >= COMMON), aim)
        return cls(bits, n_hashes, n_rows, float(share_rare), float(by_chance))

    def check(self) -> None:
        shares = 0 <= self.share_by_chance < self.share_rare <= 1
        is_whole = shares and self.n_rows > 0 and _is_filter(self.bits, self.n_hashes)
        require(is_whole, "its record of seen rows is wrong")

    def share_seen(self, n_matching: int, n_rows: int) -> float:
        """How much of a table was trained on. 0, if no more rows match than chance explains.

        Leaving out chance matches would score the model on unusual rows alone.
        """
        chance, false = self.share_by_chance, _unpacked(self.bits).mean() ** self.n_hashes
        # The share by chance is itself estimated, from the training rows that are equal.
        doubt = 2 * sqrt(2 * chance * (1 - chance) / self.n_rows) if chance * self.n_rows > 2 else 0
        matching, expected = n_matching / n_rows, false + (1 - false) * (chance + doubt)
        if _chance_of_as_many(matching, expected, n_rows) > FALSE_ALARMS:
            return 0
        share = ((matching - false) / (1 - false) - chance) / (self.share_rare - chance)
        return (
            share if share > chance / 2 else 0
        )  # more harm in leaving out chance matches than in keeping these


@dataclass(frozen=True)
class TrainingRecord:
    """Tells the rows that must be left out of a score, from a model's profile."""

    profile: dict[str, Any]
    needed: list[str]

    @classmethod
    def of(cls, model: "Predictor") -> Self:
        return cls(model._profile or {}, model.required_features)

    def among(self, X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
        """Mark the training rows in a table that is all at hand."""
        if self._rows is not None:
            share = self.share_seen(self.n_matching(X), len(X))
            return self.seen(X, share, np.random.default_rng(0).random(len(X)))
        # Otherwise only the whole table can be known: by its digest, or else by every column's exact shares.
        if len(X) != self.profile.get("n_rows"):
            return np.zeros(len(X), dtype=bool)
        marks = self.profile["columns"]
        if self._has_all_columns:
            return np.full(len(X), self.profile.get("digest") == _digest(X, y, marks))
        are_alike = (
            np.allclose(shares_of(X[n], marks[n]), marks[n]["shares"], atol=1e-4) for n in self.needed
        )
        return np.full(len(X), all(are_alike))

    def n_matching(self, X: pd.DataFrame) -> int:
        if (rows := self._rows) is None:
            return 0
        return int(_holds(rows.bits, rows.n_hashes, self._hashes(X)).sum())

    def share_seen(self, n_matching: int, n_rows: int) -> float:
        share = 0 if self._rows is None else self._rows.share_seen(n_matching, n_rows)
        # Of a large table only the sample is recorded, and each of its rows stands for many that are not.
        n_sampled = self.profile.get("n_rows", 1)
        if (unknown := share * (self.profile.get("n_all_rows", n_sampled) / n_sampled - 1)) > MOST_UNKNOWN:
            raise ValueError(
                f"The model was trained on about {min(1, share + unknown):.0%} of these rows. It learnt from "
                "too many to know each again, so they cannot be left out. Give rows that were not in "
                "training."
            )
        return share

    def seen(self, X: pd.DataFrame, share: float, draws: np.ndarray) -> np.ndarray:
        """Mark the training rows in part of a table, given their share of it all and a draw for each."""
        if (rows := self._rows) is None or not share:
            return np.zeros(len(X), dtype=bool)
        # Seen rows with common features cannot be told from new ones, so as large a share of them goes.
        hashes, is_drawn = self._hashes(X), (draws < share) & (rows.share_rare < 1)
        is_common = _holds(rows.bits, rows.n_hashes, hashes + _COMMON_SALT)
        return _holds(rows.bits, rows.n_hashes, hashes) | (is_drawn & is_common)

    def of_known_groups(self, table: "Table") -> np.ndarray:
        """Mark the rows of groups that were trained on, unless this table is grouped by another column."""
        known = self.profile.get("groups")
        if not known or table.groups is None or len({known["column"], table.groups_column} - {None}) > 1:
            return np.zeros(len(table.y), dtype=bool)
        return _holds(known["bits"], known["n_hashes"], _group_hashes(table.groups))

    @property
    def _has_all_columns(self) -> bool:
        return "seen" in self.profile and self.profile["columns"].keys() <= set(self.needed)

    @property
    def _rows(self) -> SeenRows | None:
        return SeenRows(**self.profile["seen"]) if self._has_all_columns and self.profile["seen"] else None

    def _hashes(self, X: pd.DataFrame) -> np.ndarray:
        return _row_hashes(_cell_hashes(X, self.profile["columns"]))


def record_of(
    table: "Table", X: pd.DataFrame, marks: dict[str, Any], n_all_rows: int | None
) -> dict[str, Any]:
    """The entries of a profile that `TrainingRecord` reads."""
    seen = SeenRows.of(_cell_hashes(X, marks), table.groups)
    record: dict[str, Any] = (
        {"seen": asdict(seen)} if seen else {"seen": None, "digest": _digest(X, table.y, marks)}
    )
    if n_all_rows is not None and n_all_rows > len(X):
        record["n_all_rows"] = n_all_rows
    # The audit only numbers the groups that it makes of duplicates, and no other table has those numbers.
    were_made = table.groups_column is None and any(found.action == "grouped" for found in table.findings)
    if table.groups is not None and not were_made:
        bits, n_hashes = _bloom_filter(np.unique(_group_hashes(table.groups)), LEAST_FALSE_MATCHES)
        record["groups"] = {"column": table.groups_column, "bits": bits, "n_hashes": n_hashes}
    return record


def check_record(profile: dict[str, Any]) -> None:
    if profile.get("seen"):
        SeenRows(**profile["seen"]).check()
    if groups := profile.get("groups"):
        is_named = isinstance(groups["column"], str | None)
        require(is_named and _is_filter(groups["bits"], groups["n_hashes"]), "its record of groups is wrong")
    require(profile.get("n_all_rows", 1) >= 1, "its record of seen rows is wrong")


def _bloom_filter(hashes: np.ndarray, false_matches: float) -> tuple[str, int]:
    """Its bits in base 64, and how many of them each entry sets."""
    n_bits = min(MOST_BITS, 8 * ceil(max(len(hashes), 64) * -log(false_matches) / log(2) ** 2 / 8))
    n_hashes = max(1, round(min(n_bits / len(hashes) * log(2), -log(false_matches, 2))))
    bits = np.zeros(n_bits, dtype=bool)
    for positions in _positions(hashes, n_hashes, n_bits):
        bits[positions] = True
    return base64.b64encode(np.packbits(bits).tobytes()).decode(), n_hashes


def _is_filter(bits: str, n_hashes: int) -> bool:
    return isinstance(n_hashes, int) and 0 < n_hashes <= 64 and len(base64.b64decode(bits)) > 0


def _unpacked(bits: str) -> np.ndarray:
    return np.unpackbits(np.frombuffer(base64.b64decode(bits), np.uint8)).view(bool)


def _holds(packed: str, n_hashes: int, hashes: np.ndarray) -> np.ndarray:
    bits, found = _unpacked(packed), np.ones(len(hashes), dtype=bool)
    for positions in _positions(hashes, n_hashes, len(bits)):
        found &= bits[positions]
    return found


def _group_hashes(groups: np.ndarray) -> np.ndarray:
    return cell_hashes(texts_of(pd.Series(groups)))


def texts_of(column: pd.Series) -> np.ndarray:
    codes, uniques = pd.factorize(column)
    return np.array([*(spell(value) for value in uniques), None], dtype=object)[codes]


def numbers_of(column: pd.Series) -> np.ndarray:
    """Dates and durations in seconds."""
    if column.dtype.kind not in "mM":
        return column.to_numpy(dtype=float, na_value=np.nan)
    times = as_naive_utc(column) if column.dtype.kind == "M" else column.to_numpy()
    return np.where(np.isnat(times), np.nan, times.astype(f"{column.dtype.kind}8[s]").astype(float))


def _digest(X: pd.DataFrame, y: np.ndarray, marks: dict[str, Any]) -> str:
    """In any order of the rows. With the labels, since a repeated experiment has the same features."""
    cells = chain(_cell_hashes(X, marks), [cell_hashes(texts_of(pd.Series(y)))])
    return f"{_row_hashes(cells).sum():016x}"


def _cell_hashes(X: pd.DataFrame, marks: dict[str, Any]) -> Iterator[np.ndarray]:
    for name in sorted(marks):
        if "categories" in marks[name]:
            yield cell_hashes(texts_of(X[name]))
            continue
        values = numbers_of(X[name])
        # A number that went through a text file may have lost its last digits. A whole one has not.
        with np.errstate(over="ignore"):
            yield cell_hashes(np.where(values == np.rint(values), values, values.astype(np.float32)))


def shares_of(column: pd.Series, marks: dict[str, Any]) -> np.ndarray:
    if "cuts" in marks:
        values, cuts = numbers_of(column)[:, None], marks["cuts"]
        counts = [*(values < cuts).sum(axis=0), *(values > cuts).sum(axis=0)]
    else:
        counts = (
            pd.Series(texts_of(column)).value_counts().reindex(marks["categories"], fill_value=0).tolist()
        )
        counts.append(column.count() - sum(counts))
    return np.array([column.isna().sum(), *counts]) / len(column)


def cell_hashes(values: np.ndarray) -> np.ndarray:
    """For floats, or for text with None where it is missing. The same in every release and on any machine."""
    if values.dtype.kind == "f":
        # Zero and NaN each have more than one pattern of bits.
        return _mixed(np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float64).view(np.uint64))
    codes, texts = pd.factorize(values)
    sums = [zlib.crc32(text.encode(errors="replace")) for text in texts]
    return _mixed(np.array([*sums, 2**32], dtype=np.uint64)[codes])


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
