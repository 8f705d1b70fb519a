"""Compare every pair of methods, within each dataset and across datasets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report.statistics.grid import at, selected_size
from dgse.report.statistics.rows import Resamples, is_at_own_size
from dgse.report.statistics.scores import Scores, mean_where, read_class_totals, read_pooled, read_scores
from dgse.report.words.phrases import ALL_FEATURES
from dgse.scores.confusion import ClassTotals
from dgse.scores.significance import (
    ALPHA,
    DECIMALS,
    Difference,
    corrected_t_test,
    friedman_chi_square,
    holm,
    signed_rank_interval,
    signed_rank_test,
)
from dgse.sweep.store.migrations import upgraded

PAIR = ["method_name", "rival"]
# Given a row of the scores and two methods: their difference on the predictions, if the grid has them.
OnRows = Callable[[int, int, int], Difference | None]


def _outcomes(p_values: np.ndarray, advantage: np.ndarray) -> np.ndarray:
    return np.select(
        [np.isnan(p_values), p_values >= ALPHA, advantage > 0], ["untested", "tie", "win"], "loss"
    )


def _with_outcomes(tests: list[dict], advantage: list[float]) -> list[dict]:
    """Correct one family of tests together, and say how each ends for its first method."""
    adjusted = holm(np.array([test["p_value"] for test in tests], dtype=float))
    outcomes = _outcomes(adjusted, np.array(advantage))
    return [
        test | {"p_holm": p_holm, "outcome": str(outcome)}
        for test, p_holm, outcome in zip(tests, adjusted, outcomes, strict=True)
    ]


def outcomes_for(method: str, tests: pd.DataFrame) -> dict[str, str]:
    """Map each rival to the method's outcome, whichever way round the pair is listed."""
    outcomes = {}
    for first, second, outcome in zip(tests["method_name"], tests["rival"], tests["outcome"], strict=True):
        if first == method:
            outcomes[second] = outcome
        elif second == method:
            outcomes[first] = {"win": "loss", "loss": "win"}.get(outcome, outcome)
    return outcomes


def interval_for(method: str, rival: str, tests: pd.DataFrame, sign: int) -> tuple[float, float]:
    """Return the interval of a method's lead over a rival, in which positive is better."""
    pairs = list(zip(tests["method_name"].tolist(), tests["rival"].tolist(), strict=True))
    pair, direction = ((method, rival), sign) if (method, rival) in pairs else ((rival, method), -sign)
    low, high = sorted(direction * tests[end].iat[pairs.index(pair)] for end in ("low", "high"))
    return low, high


def best_methods(scores: pd.Series, sign: int) -> list:
    """Name the methods that share the best score; none if all scores are missing."""
    return list(scores.index[sign * scores == (sign * scores).max()])


def _test(scores: Scores, on_rows: OnRows, row: int, first: int, second: int) -> dict:
    paired = scores.paired[row, first, second]
    differences = (scores.values[row, first] - scores.values[row, second])[paired]
    pooled = (
        None
        if scores.pooled is None
        else round(scores.pooled[row, first] - scores.pooled[row, second], DECIMALS)
    )
    n_train, n_test = (
        float(mean_where(sizes[row, first], paired)) for sizes in (scores.n_train, scores.n_test)
    )
    test = on_rows(row, first, second) if paired.any() else None
    test = test or corrected_t_test(differences, n_train, n_test, pooled).within(scores.metric.limits)
    return {
        "method_name": scores.methods[first],
        "rival": scores.methods[second],
        "difference": differences.mean().round(DECIMALS) if paired.any() else np.nan,
        "pooled_difference": np.nan if pooled is None else pooled,
        **test._asdict(),
    }


def _tests_by_row(scores: Scores, on_rows: OnRows) -> list[pd.DataFrame]:
    """Test the pairs of each row. A pair with a missing fold, or with different folds, is untested."""
    columns = [*PAIR, "difference", "t", "p_value", "p_holm", "outcome", "pooled_difference", "low", "high"]
    tables = []
    for row in range(len(scores.rows)):
        tests = [_test(scores, on_rows, row, *pair) for pair in combinations(range(len(scores.methods)), 2)]
        advantage = [scores.metric.sign * test["t"] for test in tests]
        tables.append(pd.DataFrame(_with_outcomes(tests, advantage), columns=columns))
    return tables


def _complete_block(scores: pd.DataFrame) -> pd.DataFrame:
    """Find many datasets and methods without a gap, so one broken method does not end the comparison."""
    methods = scores.count().sort_values(ascending=False, kind="stable").index
    groups = [scores.columns.isin(methods[:n]) for n in range(len(methods), 0, -1)]
    # Merged sweeps can each have had methods of their own.
    groups += [present for present in np.unique(scores.notna(), axis=0) if present.any()]
    blocks = [scores.loc[:, group].dropna() for group in groups]
    return max(blocks, key=lambda block: (len(block) * (block.shape[1] - 1), block.size))


@dataclass(frozen=True)
class Entry:
    """One method on one dataset, at one k if there are any. `place` is its row and column in the scores."""

    dataset: str
    method: str
    k: int | str | None
    place: tuple[int, int]

    @property
    def name(self) -> str:
        return (
            self.method if self.k is None or self.method == ALL_FEATURES else f"{self.method}, k = {self.k}"
        )

    def slice(self, results: xr.Dataset) -> xr.Dataset:
        return at(results, dataset=self.dataset, method_name=self.method, k=self.k)


class Comparison:
    """The tests on one metric of a grid, each computed once."""

    def __init__(self, results: xr.Dataset, metric: str) -> None:
        self.results = results = upgraded(results)
        self.by_row = read_scores(results, metric)
        self.by_dataset = self.by_row.averaged_over_k()
        self.metric = self.by_row.metric
        self.methods = self.by_row.methods
        self.overall = self.by_dataset.frame(self.by_dataset.overall)
        self.size = selected_size(results)

    @property
    def averages_over_k(self) -> bool:
        return len(self.by_row.rows) > len(self.by_dataset.rows)

    @cached_property
    def class_totals(self) -> ClassTotals:
        return read_class_totals(self.results)

    @cached_property
    def resamples(self) -> Resamples:
        stored = read_pooled(self.results, "resampled_score", self.metric, "resample")
        overall = (
            np.full(self.by_row.means.shape, np.nan) if self.by_row.pooled is None else self.by_row.overall
        )
        return Resamples(self.results, self.metric, overall, stored)

    @cached_property
    def is_at_own_size(self) -> np.ndarray:
        return is_at_own_size(self.results)

    def rows_of(self, dataset: str) -> np.ndarray:
        return np.flatnonzero(self.by_row.rows.get_level_values("dataset") == dataset)

    def best_entries(self, dataset: str) -> list[Entry]:
        """Each method that has a score on the dataset, at its best k, from the best down."""
        rows, entries = self.rows_of(dataset), []
        merits = self.metric.sign * self.by_row.overall
        for column, method in enumerate(self.methods):
            if not np.isnan(merits[rows, column]).all():
                row = rows[np.nanargmax(merits[rows, column])]
                k = self.by_row.rows[row][1] if self.by_row.rows.nlevels > 1 else None
                entries.append(Entry(dataset, method, k, (row, column)))
        return sorted(entries, key=lambda entry: -merits[entry.place])

    @cached_property
    def dataset_tests(self) -> dict[str, pd.DataFrame]:
        return dict(zip(self.by_dataset.rows, _tests_by_row(self.by_dataset, self._test_over_k), strict=True))

    @cached_property
    def row_tests(self) -> list[pd.DataFrame]:
        if self.by_row is self.by_dataset:
            return list(self.dataset_tests.values())
        return _tests_by_row(
            self.by_row, lambda row, *pair: self.resamples.difference(np.array([row]), *pair)
        )

    def _test_over_k(self, dataset: int, first: int, second: int) -> Difference | None:
        rows = self.rows_of(self.by_dataset.rows[dataset])
        return self.resamples.difference(rows[self.by_row.shared_k[dataset]], first, second)

    @cached_property
    def on_rows(self) -> dict[str, bool]:
        """By dataset: whether its methods are compared on their predictions, and not on their fold scores."""
        return {
            dataset: any(self.resamples.at(entry.place) for entry in self.best_entries(dataset))
            for dataset in self.by_dataset.rows
        }

    @property
    def test_name(self) -> str:
        used = {self.on_rows[name] for name in self.on_rows if self.best_entries(name)} or {False}
        return " or ".join("paired bootstrap" if on_rows else "corrected t-test" for on_rows in sorted(used))

    @cached_property
    def block(self) -> pd.DataFrame:
        """The scores that are compared across datasets."""
        return _complete_block(self.overall)

    @cached_property
    def friedman(self) -> FriedmanResult:
        ranks = self.block.rank(axis="columns", ascending=self.metric.sign < 0)
        statistic, p_value = friedman_chi_square(ranks.to_numpy())
        mean_ranks = ranks.mean().dropna().sort_values(kind="stable").rename("mean_rank")
        return FriedmanResult(mean_ranks, statistic, p_value, tuple(ranks.index))

    @cached_property
    def wilcoxon(self) -> pd.DataFrame:
        columns = [*PAIR, "n_datasets", "difference", "statistic", "p_value", "p_holm", "outcome"]
        estimates = ["typical_difference", "low", "high"]
        tests, advantage = [], []
        for first, second in combinations(self.block.columns if len(self.block) else [], 2):
            differences = self.block[first].to_numpy() - self.block[second].to_numpy()
            positive, negative, p_value = signed_rank_test(differences)
            found = (first, second, len(differences), differences.mean(), min(positive, negative), p_value)
            interval = zip(estimates, signed_rank_interval(differences), strict=True)
            tests.append(dict(zip(columns, found, strict=False)) | dict(interval))
            advantage.append(self.metric.sign * (positive - negative))
        return pd.DataFrame(_with_outcomes(tests, advantage), columns=columns + estimates)

    @cached_property
    def records(self) -> pd.DataFrame:
        """Wins, ties and losses of every method against every rival.

        Without Holm's correction, as is the custom: a pair's record does not depend on who else took part.
        """
        records, uncorrected = [], []
        for tests in self.dataset_tests.values():
            p_values, t = tests[["p_value", "t"]].to_numpy(dtype=float).T
            uncorrected.append(tests.assign(outcome=_outcomes(p_values, self.metric.sign * t)))
        for method in self.methods:
            outcomes = [outcomes_for(method, tests) for tests in uncorrected]
            for rival in self.methods:
                if rival != method:
                    against = [outcome[rival] for outcome in outcomes]
                    records.append((method, rival, *map(against.count, ["win", "tie", "loss", "untested"])))
        return pd.DataFrame(records, columns=[*PAIR, "wins", "ties", "losses", "untested"]).set_index(PAIR)

    @property
    def t_tests(self) -> pd.DataFrame:
        tables = {name: tests.set_index(PAIR) for name, tests in self.dataset_tests.items()}
        return pd.concat(tables, names=["dataset"])


@dataclass(frozen=True)
class FriedmanResult:
    """What `friedman_test` returns.

    Attributes
    ----------
    mean_ranks : pandas.Series
        Each method's mean rank, best first. The best possible rank is 1.
    statistic, p_value : float
        Friedman's chi-square, corrected for ties. NaN with fewer than two datasets or methods.
    datasets : tuple of str
        The datasets that were ranked.

    Examples
    --------
    >>> from dgse.report import friedman_test
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles(["iris", "wine"], ["single", "ovo"], cv=3, progress=False)
    >>> sorted(friedman_test(results).mean_ranks.index)
    ['ovo', 'single']
    """

    mean_ranks: pd.Series
    statistic: float
    p_value: float
    datasets: tuple[str, ...]
