"""Combine members' votes into class probabilities, one member at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# "hamming" and "likelihood" multiply the members' probabilities. "majority" decides as "hamming" does but
# averages them, which is what suits members that all answer the same question. "odds" adds up the odds
# against each class, and is for codes in which every column is a pair of classes.
# A function is a user's own decoder.
Rule = str | Callable[..., Any]
RULES = ("hamming", "likelihood", "majority", "odds")
_VOTING_RULES = ("hamming", "majority")

# One member that is sure and wrong must not veto a class.
MIN_PROBABILITY = 1e-6
# Sums that are equal but for rounding count as tied.
TIE_TOLERANCE = 1e-12
# A decoding function is given the rows in runs, so that its input stays within this many numbers.
MAX_SUPPORT_ENTRIES = 2**24


class Ballot(NamedTuple):
    """What one member says about some rows."""

    column: np.ndarray  # (n_classes,) the member's code column
    weight: float
    symbols: np.ndarray  # (n_symbols,) the column's distinct non-zero symbols, sorted
    votes: np.ndarray  # (n_rows,) positions in `symbols`
    probabilities: np.ndarray  # (n_symbols, n_rows)

    @classmethod
    def of(
        cls, column: np.ndarray, weight: float, learnt: np.ndarray, votes: np.ndarray, scores: np.ndarray
    ) -> "Ballot":
        """From a classifier's answer over the symbols that it `learnt`, which a resample may leave short."""
        symbols = symbols_of(column)
        places = symbols.searchsorted(learnt).astype(np.int32)
        probabilities = np.zeros((len(symbols), len(votes)), dtype=scores.dtype)
        probabilities[places] = scores.T
        return cls(column, weight, symbols, places[votes], probabilities)


def symbols_of(column: np.ndarray) -> np.ndarray:
    return np.array(sorted(set(column.tolist()) - {0}), dtype=column.dtype)  # quicker than numpy.unique


class Tally:
    """Running sums over ballots. After s ballots it decodes as the ensemble of the first s members."""

    def __init__(self, n_classes: int, n_rows: int, rule: Rule) -> None:
        self.rule = rule
        self.n_members = 0
        self._mismatches = np.zeros((n_classes, n_rows))
        self._support = np.zeros((n_classes, n_rows))
        self._columns_of_class = np.zeros(n_classes)
        self._pairs_separated = 0

    def add(self, ballot: Ballot) -> None:
        classes = np.flatnonzero(ballot.column)
        positions = np.searchsorted(ballot.symbols, ballot.column[classes])
        support = self._support_of(ballot)
        # Row by row and in place: indexing all the classes at once would copy their sums twice.
        for row, position in zip(classes.tolist(), positions.tolist(), strict=True):
            self._support[row] += support[position]
            if self.rule in _VOTING_RULES:
                self._mismatches[row] += ballot.weight * (ballot.votes != position)
        self._columns_of_class[classes] += 1
        self._pairs_separated += len(classes) ** 2 - int((np.bincount(positions) ** 2).sum())
        self.n_members += 1

    def distances(self) -> np.ndarray:
        """The paper's weighted Hamming distance to each codeword, of shape (n_classes, n_rows)."""
        return self._per_column(self._mismatches, unseen=np.inf)

    def probabilities(self) -> np.ndarray:
        """Probabilities of shape (n_rows, n_classes), whose argmax is the decoded class."""
        soft = self._soft_scores()
        contenders = soft
        if self.rule in _VOTING_RULES:
            distances = self.distances()
            contenders = np.where(distances <= distances.min(axis=0) + TIE_TOLERANCE, soft, -1)
        winners = (contenders >= contenders.max(axis=0) - TIE_TOLERANCE).argmax(axis=0)
        return _put_first(np.ascontiguousarray(soft.T), winners)

    def _support_of(self, ballot: Ballot) -> np.ndarray:
        if self.rule == "majority":
            return np.multiply(ballot.weight, ballot.probabilities, dtype=np.float64)
        floored = np.maximum(ballot.probabilities, MIN_PROBABILITY, dtype=np.float64)
        return 1 / floored - 1 if self.rule == "odds" else np.log(floored, out=floored)

    def _soft_scores(self) -> np.ndarray:
        if self.rule == "majority":
            scores = self._support
        elif self.rule == "odds":
            # 1 / p(i) = 1 + the sum over j of p(j) / p(i): Price, Knerr, Personnaz and Dreyfus's coupling.
            n_rivals = len(self._columns_of_class) - 1
            scores = 1 / (1 + n_rivals * self._per_column(self._support, unseen=np.inf))
        else:
            # Columns that separate the same two classes repeat one piece of evidence: count it once.
            n_classes = len(self._columns_of_class)
            columns_per_pair = self._pairs_separated / (n_classes * (n_classes - 1))
            sharpness = self._columns_of_class.mean() / columns_per_pair
            log_scores = self._per_column(self._support, unseen=-np.inf) * sharpness
            scores = np.exp(log_scores - log_scores.max(axis=0))
        # Python's sum adds in class order; NumPy's picks an order that depends on the number of rows.
        return scores / sum(scores)

    def _per_column(self, sums: np.ndarray, unseen: float) -> np.ndarray:
        means = sums / np.maximum(self._columns_of_class, 1)[:, None]
        means[self._columns_of_class == 0] = unseen
        return means


class FunctionTally(Tally):
    """Keeps the ballots, since a user's function may combine them in any way."""

    def __init__(self, n_classes: int, n_rows: int, decode: Callable[..., Any]) -> None:
        self.n_members = 0
        self._decode, self._shape = decode, (n_rows, n_classes)
        self._ballots: list[Ballot] = []

    def add(self, ballot: Ballot) -> None:
        self._ballots.append(ballot)
        self.n_members += 1

    def probabilities(self) -> np.ndarray:
        n_rows, n_classes = self._shape
        step = max(1, MAX_SUPPORT_ENTRIES // (n_classes * self.n_members))
        runs = [range(start, min(n_rows, start + step)) for start in range(0, n_rows, step)]
        scores = np.vstack([self._scores(rows) for rows in runs])
        scores[~scores.any(axis=1)] = 1
        return scores / scores.sum(axis=1, keepdims=True)

    def _scores(self, rows: range) -> np.ndarray:
        code = np.column_stack([ballot.column for ballot in self._ballots])
        support = np.zeros((len(rows), *code.shape))
        for index, ballot in enumerate(self._ballots):
            classes = np.flatnonzero(ballot.column)
            positions = np.searchsorted(ballot.symbols, ballot.column[classes])
            support[:, classes, index] = ballot.probabilities[positions, rows.start : rows.stop].T
        weights = np.array([ballot.weight for ballot in self._ballots])
        scores = np.asarray(self._decode(code, support, weights), dtype=np.float64)
        if scores.shape != support.shape[:2] or not (np.isfinite(scores) & (scores >= 0)).all():
            raise ValueError(
                "The decoding function must return a finite, non-negative score for each row and class, "
                f"of shape {support.shape[:2]}; it gave shape {scores.shape} with minimum {scores.min()}. "
                "To decode by a distance, return np.exp(-distance)."
            )
        return scores


def start_tally(n_classes: int, n_rows: int, rule: Rule) -> Tally:
    return FunctionTally(n_classes, n_rows, rule) if callable(rule) else Tally(n_classes, n_rows, rule)


def check_rule(decoding: Any, names: tuple[str, ...]) -> Rule:
    if not callable(decoding) and decoding not in names:
        raise ValueError(f"decoding must be a function, {' or '.join(map(repr, names))}; got {decoding!r}.")
    return decoding


def _put_first(probabilities: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Where the vote overrules the probabilities, level the winner with those above it, a hair ahead."""
    rows = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    if not len(rows):
        return probabilities
    disputed = probabilities[rows]
    winner = (np.arange(len(rows)), winners[rows])
    levelled = disputed >= disputed[winner][:, None]
    level = (disputed * levelled).sum(axis=1) / levelled.sum(axis=1)
    disputed = np.where(levelled, level[:, None], disputed)
    disputed[winner] *= 1 + 1e-6  # large enough to survive a cast to float32
    probabilities[rows] = disputed / disputed.sum(axis=1, keepdims=True)
    return probabilities
