"""Compare every pair of methods, within each dataset and across datasets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dgse.report.statistics.scores import DECIMALS, Scores, read_scores
from dgse.report.statistics.significance import (
    ALPHA,
    corrected_t_test,
    friedman_chi_square,
    holm,
    signed_rank_test,
)

if TYPE_CHECKING:
    import xarray as xr

PAIR = ["method_name", "rival"]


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


def t_tests_by_row(scores: Scores) -> list[pd.DataFrame]:
    """Test the pairs of each row. A pair with a missing fold is listed as untested."""
    columns = [*PAIR, "difference", "t", "p_value", "p_holm", "outcome"]
    tables = []
    for row, (values, applies) in enumerate(zip(scores.values, scores.applies, strict=True)):
        tests, advantage = [], []
        for first, second in combinations(range(len(scores.methods)), 2):
            differences = (values[first] - values[second])[applies[first] & applies[second]]
            t, p_value = corrected_t_test(differences, scores.n_train[row], scores.n_test[row])
            difference = differences.mean().round(DECIMALS) if len(differences) else np.nan
            found = (scores.methods[first], scores.methods[second], difference, t, p_value)
            tests.append(dict(zip(columns, found, strict=False)))
            advantage.append(scores.metric.sign * difference)
        tables.append(pd.DataFrame(_with_outcomes(tests, advantage), columns=columns))
    return tables


def _complete_block(means: pd.DataFrame) -> pd.DataFrame:
    """Find many datasets and methods without a gap, so one broken method does not end the comparison."""
    methods = means.count().sort_values(ascending=False, kind="stable").index
    blocks = [means.loc[:, means.columns.isin(methods[:n])].dropna() for n in range(len(methods), 0, -1)]
    return max(blocks, key=lambda block: (len(block) * (block.shape[1] - 1), block.size))


class Comparison:
    """The tests on one metric of a grid, each computed once."""

    def __init__(self, results: xr.Dataset, metric: str) -> None:
        self.results = results
        self.by_row = read_scores(results, metric)
        self.by_dataset = self.by_row.averaged_over_k()
        self.metric = self.by_row.metric
        self.methods = self.by_row.methods
        self.means = self.by_dataset.frame(self.by_dataset.means)

    @cached_property
    def dataset_tests(self) -> dict[str, pd.DataFrame]:
        return dict(zip(self.by_dataset.rows, t_tests_by_row(self.by_dataset), strict=True))

    @cached_property
    def row_tests(self) -> list[pd.DataFrame]:
        if self.by_row is self.by_dataset:
            return list(self.dataset_tests.values())
        return t_tests_by_row(self.by_row)

    @cached_property
    def block(self) -> pd.DataFrame:
        """The means that are compared across datasets."""
        return _complete_block(self.means)

    @cached_property
    def friedman(self) -> FriedmanResult:
        ranks = self.block.rank(axis="columns", ascending=self.metric.sign < 0)
        statistic, p_value = friedman_chi_square(ranks.to_numpy())
        mean_ranks = ranks.mean().dropna().sort_values(kind="stable").rename("mean_rank")
        return FriedmanResult(mean_ranks, statistic, p_value, tuple(ranks.index))

    @cached_property
    def wilcoxon(self) -> pd.DataFrame:
        columns = [*PAIR, "n_datasets", "difference", "statistic", "p_value", "p_holm", "outcome"]
        tests, advantage = [], []
        for first, second in combinations(self.block.columns if len(self.block) else [], 2):
            differences = self.block[first].to_numpy() - self.block[second].to_numpy()
            positive, negative, p_value = signed_rank_test(differences)
            found = (first, second, len(differences), differences.mean(), min(positive, negative), p_value)
            tests.append(dict(zip(columns, found, strict=False)))
            advantage.append(self.metric.sign * (positive - negative))
        return pd.DataFrame(_with_outcomes(tests, advantage), columns=columns)

    @cached_property
    def records(self) -> pd.DataFrame:
        """Wins, ties and losses of every method against every rival.

        Without Holm's correction, as is the custom: a pair's record does not depend on who else took part.
        """
        records, uncorrected = [], []
        for tests in self.dataset_tests.values():
            p_values, differences = tests[["p_value", "difference"]].to_numpy(dtype=float).T
            uncorrected.append(tests.assign(outcome=_outcomes(p_values, self.metric.sign * differences)))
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
    """What :func:`friedman_test` returns.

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
