"""Which of a row's columns speak for its answer: sampled Shapley values, against typical training values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dgse.runtime.arrays import row_runs

# Each order of the columns costs as many predictions as there are columns, and is also taken in reverse.
_PREDICTIONS_A_ROW, _FEWEST_ORDERS, _MOST_ORDERS = 1000, 5, 20
# A tree's probabilities of 0 and 1 must give finite odds.
_LEAST_PROBABILITY = 1e-6
_NEGLIGIBLE = 1e-9


class Explainer:
    """Explains rows like those of `columns`, by the columns at the positions `needed`.

    The same orders and typical rows serve every row, so that its explanation does not depend on its batch.
    """

    def __init__(
        self,
        probabilities: Callable[[list[np.ndarray]], np.ndarray],
        columns: list[np.ndarray],
        profiles: list[dict[str, Any] | None],
        needed: list[int],
    ) -> None:
        generator = np.random.default_rng(0)
        n_orders = int(np.clip(_PREDICTIONS_A_ROW // (2 * len(needed)), _FEWEST_ORDERS, _MOST_ORDERS))
        # When each column takes the row's own value, in each order.
        turns = np.zeros((2, n_orders, len(columns)), dtype=np.intp)
        turns[0][:, needed] = [generator.permutation(len(needed)) for _ in range(n_orders)]
        turns[1] = len(needed) - 1 - turns[0]
        self._probabilities, self._needed = probabilities, needed
        self._turns = turns.reshape(-1, len(columns))
        self._typical = [
            np.tile(generator.permutation(_typical_values(profile, column.dtype, n_orders)), 2)
            for profile, column in zip(profiles, columns, strict=True)
        ]

    def contributions(self, row: list[Any], answer: int, rival: int) -> np.ndarray:
        """What each column's value adds to the log odds of the class `answer` against `rival`."""
        n_orders, n_steps = len(self._turns), len(self._needed) + 1
        all_orders, all_steps = np.divmod(np.arange(n_orders * n_steps), n_steps)
        log_odds = np.empty(n_orders * n_steps)
        for run in row_runs(len(log_odds), len(row), 2**21):
            orders, steps = all_orders[run], all_steps[run]
            mixed = [typical[orders] for typical in self._typical]
            for position in self._needed:
                mixed[position][self._turns[orders, position] < steps] = row[position]
            chances = np.maximum(self._probabilities(mixed)[:, [answer, rival]], _LEAST_PROBABILITY)
            log_odds[run] = np.log(chances[:, 0] / chances[:, 1])
        gains, shares = np.diff(log_odds.reshape(n_orders, n_steps)), np.zeros(len(row))
        shares[self._needed] = np.take_along_axis(gains, self._turns[:, self._needed], axis=1).mean(axis=0)
        return shares


def strongest(names: list[str], contributions: np.ndarray, top: int) -> dict[str, float]:
    leaders = np.argsort(-contributions, kind="stable")[:top]
    return {names[i]: float(contributions[i]) for i in leaders if contributions[i] > _NEGLIGIBLE}


def _typical_values(profile: dict[str, Any] | None, dtype: np.dtype, count: int) -> np.ndarray:
    """Values in about their training proportions. A missing value stands for any that the profile lacks."""
    missing = np.full(count, {"O": None, "M": "NaT"}.get(dtype.kind, np.nan), dtype=dtype)
    if profile is None or not (profile.get("cuts") or profile.get("categories")):
        return missing
    blank, *shares = profile["shares"]
    if "cuts" in profile:
        values = np.array(profile["cuts"], dtype=float)
        values = values.astype(np.int64).astype("M8[s]") if dtype.kind == "M" else values
        shares = [(1 - blank) / len(values)] * len(values)
    else:
        values, shares = np.array(profile["categories"], dtype=object), shares[:-1]
    bounds = np.cumsum([blank, *shares])
    chosen = bounds.searchsorted((np.arange(count) + 0.5) / count * bounds[-1])
    return np.concatenate([missing[:1], values.astype(dtype)])[chosen]
