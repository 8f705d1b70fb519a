"""Which of a row's columns speak for its answer: sampled Shapley values, against typical training values."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dgse.data.new_rows import TypedBatch
from dgse.runtime.arrays import row_runs

# Each order of the columns costs as many predictions as there are columns, and is also taken in reverse.
_PREDICTIONS_A_ROW, _FEWEST_ORDERS, _MOST_ORDERS = 1000, 5, 50
# A tree's probabilities of 0 and 1 must give finite odds.
_LEAST_PROBABILITY = 1e-6
_NEGLIGIBLE = 1e-9


class Explainer:
    """Explains the rows of a batch.

    The same orders and typical values serve every row, so that its reasons do not depend on its batch.
    """

    def __init__(
        self,
        probabilities: Callable[[TypedBatch], np.ndarray],
        batch: TypedBatch,
        profile: dict[str, Any] | None,
    ) -> None:
        self._probabilities, self._batch, self._names = probabilities, batch, batch.schema.needed
        places = {name: place for place, name in enumerate(batch.schema.features)}
        self._places = [places[name] for name in self._names]
        generator, n_columns = np.random.default_rng(0), len(self._names)
        n_orders = int(np.clip(_PREDICTIONS_A_ROW // (2 * n_columns), _FEWEST_ORDERS, _MOST_ORDERS))
        # When each needed column takes the row's own value, in each order.
        turns = np.array([generator.permutation(n_columns) for _ in range(n_orders)])
        self._turns = np.concatenate([turns, n_columns - 1 - turns])
        profiles = {} if profile is None else profile["columns"]
        self._typical = [
            np.tile(generator.permutation(_typical_values(profiles.get(name), column.dtype, n_orders)), 2)
            for name, column in zip(places, batch.columns, strict=True)
        ]

    def reasons(self, row: int, answer: int, rival: int, top: int) -> dict[str, float]:
        """The columns whose values add most to the log odds of the class `answer` against `rival`."""
        n_orders, n_steps = len(self._turns), len(self._names) + 1
        all_orders, all_steps = np.divmod(np.arange(n_orders * n_steps), n_steps)
        log_odds = np.empty(n_orders * n_steps)
        for run in row_runs(len(log_odds), len(self._typical), 2**21):
            orders, steps = all_orders[run], all_steps[run]
            mixed = [typical[orders] for typical in self._typical]
            for turns, place in zip(self._turns.T, self._places, strict=True):
                mixed[place][turns[orders] < steps] = self._batch.columns[place][row]
            chances = self._probabilities(replace(self._batch, columns=mixed))[:, [answer, rival]]
            log_odds[run] = np.log(np.maximum(chances, _LEAST_PROBABILITY)) @ [1, -1]
        gains = np.diff(log_odds.reshape(n_orders, n_steps))
        weights = np.take_along_axis(gains, self._turns, axis=1).mean(axis=0)
        leaders = np.argsort(-weights, kind="stable")[:top]
        return {self._names[i]: float(weights[i]) for i in leaders if weights[i] > _NEGLIGIBLE}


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
