"""Combine members' votes into class probabilities, one member at a time."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# "hamming" and "likelihood" multiply the members' probabilities. "majority" decides as "hamming" does but
# averages them, which is what suits members that all answer the same question. "odds" adds up the odds
# against each class, and is for codes in which every column is a pair of classes.
# The other names are those of LOSS_DECODINGS, and a function is a user's own decoder.
Rule = str | Callable[..., Any]
_VOTING_RULES = ("hamming", "majority")

# One member that is sure and wrong must not veto a class.
MIN_PROBABILITY = 1e-6
# Sums that are equal but for rounding count as tied.
TIE_TOLERANCE = 1e-12
# Margins come from probabilities, so rounding would decide any that is larger or smaller than these.
MAX_ODDS, MIN_MARGIN = 1e12, 1e-6
# A decoding function is given the rows in runs, so that its input stays within this many numbers.
MAX_SUPPORT_ENTRIES = 2**24
_UNSET = (inspect.Parameter.empty, None)


@dataclass(frozen=True)
class LossDecoding:
    """A decoding that picks the class whose margins have the least total loss.

    It is a decoding function like any other. But it keeps running sums, so it is quick on long codes. Its
    probabilities are the softmax of the negated totals, which ranks the classes and is not calibrated.

    Parameters
    ----------
    loss : callable
        Takes an array of margins and returns their losses. A class that a member leaves out has margin 0.
    weighted : bool, default=False
        Weight each loss by the member's accuracy on that class, as a share of the class's total.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from dgse import SubclassEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> linear = LossDecoding(np.negative, weighted=True)
    >>> SubclassEnsembleClassifier(decoding=linear, random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    """

    loss: Callable[[np.ndarray], np.ndarray]
    weighted: bool = False

    def __call__(
        self, code: Any, support: Any, weights: Any, margins: np.ndarray, class_accuracy: np.ndarray
    ) -> np.ndarray:
        shares = class_accuracy if self.weighted else np.ones(margins.shape[1:])
        return self.scores(
            (self.loss(margins) * shares).sum(axis=2), shares.sum(axis=1), np.any(code, axis=1)
        )

    def scores(self, totals: np.ndarray, shares: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        """Scores by row and class from the summed losses, and each class's summed weights. Internal."""
        if not np.isfinite(totals).all():
            raise ValueError("The loss of a LossDecoding must be finite for every margin.")
        if self.weighted and shares.any():
            # No member gets such a class right even on its training rows.
            totals, is_known = totals / np.where(shares > 0, shares, 1), shares > 0
        totals = np.where(is_known, totals, np.inf)
        return np.exp(totals.min(axis=1, keepdims=True) - totals)


def _wrong_votes(margins: np.ndarray) -> np.ndarray:
    return (1 - np.sign(margins)) / 2


def _squared_vote_error(margins: np.ndarray) -> np.ndarray:
    return (1 - np.sign(margins)) ** 2


def _exponential_loss(margins: np.ndarray) -> np.ndarray:
    return np.exp(-margins)


# Escalera, Pujol and Radeva's HD, ED, ELB and ELW.
LOSS_DECODINGS = {
    "plain_hamming": LossDecoding(_wrong_votes),
    "euclidean": LossDecoding(_squared_vote_error),
    "loss_based": LossDecoding(_exponential_loss),
    "loss_weighted": LossDecoding(_exponential_loss, weighted=True),
}
DECODINGS = ("hamming", "likelihood", *LOSS_DECODINGS)
RULES = (*DECODINGS, "majority", "odds")


class Ballot(NamedTuple):
    """What one member says about some rows."""

    column: np.ndarray  # (n_classes,) the member's code column
    weight: float
    symbols: np.ndarray  # (n_symbols,) the column's distinct non-zero symbols, sorted
    votes: np.ndarray  # (n_rows,) positions in `symbols`
    probabilities: np.ndarray  # (n_symbols, n_rows)
    class_accuracy: np.ndarray | None = None  # (n_classes,) on its training rows, if that was measured

    @classmethod
    def of(cls, member: Any, learnt: np.ndarray, votes: np.ndarray, scores: np.ndarray) -> "Ballot":
        """From a classifier's answer over the symbols that it `learnt`, which a resample may leave short."""
        symbols = symbols_of(member.column)
        places = symbols.searchsorted(learnt).astype(np.int32)
        probabilities = np.zeros((len(symbols), len(votes)), dtype=scores.dtype)
        probabilities[places] = scores.T
        return cls(member.column, member.weight, symbols, places[votes], probabilities, member.class_accuracy)

    def support(self, rows: slice = slice(None)) -> np.ndarray:
        return self._by_class(self.probabilities[:, rows])

    def margins(self, rows: slice = slice(None)) -> np.ndarray:
        """The log odds of each class's symbol against the likeliest other one."""
        logs = np.log(np.maximum(self.probabilities[:, rows], 1 / MAX_ODDS, dtype=np.float64))
        second, first = np.sort(logs, axis=0)[-2:]
        margins = logs - np.where(logs == first, second, first)
        return self._by_class(np.where(np.abs(margins) < MIN_MARGIN, 0, margins))

    def _by_class(self, by_symbol: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_classes), with 0 for the classes that the member leaves out."""
        values, classes = np.zeros((by_symbol.shape[1], len(self.column))), np.flatnonzero(self.column)
        values[:, classes] = by_symbol[self.symbols.searchsorted(self.column[classes])].T
        return values


def symbols_of(column: np.ndarray) -> np.ndarray:
    return np.array(sorted(set(column.tolist()) - {0}), dtype=column.dtype)  # quicker than numpy.unique


class Tally:
    """Running sums over ballots. After s ballots it decodes as the ensemble of the first s members."""

    def __init__(self, n_classes: int, n_rows: int, rule: Rule) -> None:
        self.rule = rule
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


class LossTally(Tally):
    def __init__(self, n_classes: int, n_rows: int, decoding: LossDecoding) -> None:
        self._decoding, self._totals = decoding, np.zeros((n_rows, n_classes))
        self._shares, self._is_known = np.zeros(n_classes), np.zeros(n_classes, dtype=bool)

    def add(self, ballot: Ballot) -> None:
        shares = _accuracy_of(ballot) if self._decoding.weighted else 1
        self._totals += self._decoding.loss(ballot.margins()) * shares
        self._shares += shares
        self._is_known |= ballot.column != 0

    def probabilities(self) -> np.ndarray:
        scores = self._decoding.scores(self._totals, self._shares, self._is_known)
        return scores / scores.sum(axis=1, keepdims=True)


class FunctionTally(Tally):
    """Keeps the ballots, since a user's function may combine them in any way."""

    def __init__(self, n_classes: int, n_rows: int, decode: Callable[..., Any]) -> None:
        self._decode, self._shape = decode, (n_rows, n_classes)
        self._ballots: list[Ballot] = []

    def add(self, ballot: Ballot) -> None:
        self._ballots.append(ballot)

    def probabilities(self) -> np.ndarray:
        n_rows, n_classes = self._shape
        step = max(1, MAX_SUPPORT_ENTRIES // (n_classes * len(self._ballots)))
        scores = np.vstack([self._scores(slice(start, start + step)) for start in range(0, n_rows, step)])
        scores[~scores.any(axis=1)] = 1
        return scores / scores.sum(axis=1, keepdims=True)

    def _scores(self, rows: slice) -> np.ndarray:
        def stacked(of_ballot: Callable[[Ballot], Any]) -> np.ndarray:
            return np.stack([of_ballot(ballot) for ballot in self._ballots], axis=-1)

        extras = {"margins": lambda ballot: ballot.margins(rows), "class_accuracy": _accuracy_of}
        code, weights = stacked(lambda ballot: ballot.column), stacked(lambda ballot: ballot.weight)
        support = stacked(lambda ballot: ballot.support(rows))
        asked = {name: stacked(extras[name]) for name in _extras_of(self._decode)}
        scores = np.asarray(self._decode(code, support, weights, **asked), dtype=np.float64)
        if scores.shape != support.shape[:2] or not (np.isfinite(scores) & (scores >= 0)).all():
            raise ValueError(
                "The decoding function must return a finite, non-negative score for each row and class, "
                f"of shape {support.shape[:2]}; it gave shape {scores.shape} with minimum {scores.min()}. "
                "To decode by a distance, return scipy.special.softmax(-distance, axis=1)."
            )
        return scores


def start_tally(n_classes: int, n_rows: int, rule: Rule) -> Tally:
    if isinstance(rule := _resolved(rule), LossDecoding):
        return LossTally(n_classes, n_rows, rule)
    return FunctionTally(n_classes, n_rows, rule) if callable(rule) else Tally(n_classes, n_rows, rule)


def check_rule(decoding: Any, names: tuple[str, ...]) -> Rule:
    if callable(decoding):
        _extras_of(decoding)
    elif decoding not in names:
        raise ValueError(f"decoding must be a function or one of {', '.join(names)}; got {decoding!r}.")
    return decoding


def needs_class_accuracy(rule: Rule) -> bool:
    if isinstance(rule := _resolved(rule), LossDecoding):
        return rule.weighted
    return callable(rule) and "class_accuracy" in _extras_of(rule)


def _resolved(rule: Rule) -> Rule:
    return LOSS_DECODINGS.get(rule, rule) if isinstance(rule, str) else rule


def _extras_of(decode: Callable[..., Any]) -> list[str]:
    """What a decoding function asks for, by name, beyond the three arguments that each is given."""
    try:
        signature = inspect.signature(decode)
    except ValueError:  # a compiled function may not say
        return []
    names, parameters = list(signature.parameters), signature.parameters
    named = [name for name in names[3:] if name in ("margins", "class_accuracy")]
    extras = [name for name in named if any(parameters[name].default is unset for unset in _UNSET)]
    with suppress(TypeError):
        signature.bind("code", "support", "weights", **dict.fromkeys(extras))
        if "class_accuracy" not in names[:3]:  # there it would silently get something else
            return extras
    raise ValueError(
        "A decoding function takes (code, support, weights), and then margins, class_accuracy or both if it "
        f"wants them. This one takes ({', '.join(names)})."
    )


def _accuracy_of(ballot: Ballot) -> np.ndarray:
    if ballot.class_accuracy is None:
        raise ValueError("This decoding needs the members' accuracy by class: fit the ensemble with it.")
    return ballot.class_accuracy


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
