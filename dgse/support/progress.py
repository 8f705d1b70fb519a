"""Show progress: as a bar on a screen, and as lines in a log."""

import sys
from math import inf
from time import monotonic
from typing import Self

from tqdm.auto import tqdm

FIRST_LINE_SECONDS = 5
LINE_SECONDS = 15
# The first results say little about the pace: they include start-up, and quick units finish first.
LEAST_SHARE_TO_ESTIMATE = 0.02


class ProgressDisplay:
    """Counts units, and estimates the time left from what they were expected to cost.

    `cost` is that of all the units still to do, on any scale. Without it, each unit costs 1. No estimate
    goes beyond `deadline`, a value of `time.monotonic`.
    """

    def __init__(
        self,
        unit: str,
        total: int,
        done: int = 0,
        *,
        shown: bool = True,
        cost: float | None = None,
        deadline: float = inf,
    ) -> None:
        on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = tqdm(
            total=total,
            initial=done,
            unit=unit,
            miniters=0,
            mininterval=0.2,
            bar_format="{desc}{bar} {n_fmt}/{total_fmt} {unit}s in {elapsed}{postfix}",
            disable=not (shown and on_screen),
        )
        self._unit, self._total, self._done, self._name = unit, total, done, ""
        self._cost_left, self._cost_done = total - done if cost is None else cost, 0.0
        self._began = self._last_done = monotonic()
        self._deadline = deadline
        self._next_line = self._began + FIRST_LINE_SECONDS if shown and not on_screen else inf

    def update(self, more: int, done: int, name: str | None = None, *, cost: float | None = None) -> None:
        """`more` units were found to do, and `done` have been done, which were expected to `cost` this."""
        self._total, self._done = self._total + more, self._done + done
        if done:
            cost = done if cost is None else cost
            self._cost_left, self._cost_done = self._cost_left - cost, self._cost_done + cost
            self._last_done = monotonic()
        self._cost_left += more
        if name is not None:
            self._name = f"{name}: "
            self._bar.set_description(name, refresh=False)
        self._bar.total = self._total
        self._bar.set_postfix_str(self._time_left(), refresh=False)
        self._bar.update(done)
        if monotonic() >= self._next_line:
            self._print_line()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cost_left = 0
        self._bar.set_postfix_str("", refresh=False)
        self._bar.close()
        if self._next_line < inf and self._total:
            self._print_line()

    def _time_left(self) -> str:
        """Empty unless there is something to go by."""
        is_early = self._cost_done <= LEAST_SHARE_TO_ESTIMATE * (self._cost_done + self._cost_left)
        if is_early or self._cost_left <= 0 or self._done >= self._total:
            return ""
        # Time since the last result has gone into the units under way, so it does not slow the pace.
        end = self._last_done + (self._last_done - self._began) * self._cost_left / self._cost_done
        seconds = min(end, self._deadline) - monotonic()
        return f"about {_rounded(seconds)} to go" if seconds > 0 else ""

    def _print_line(self) -> None:
        spent = tqdm.format_interval(monotonic() - self._began)
        parts = f"{self._name}{self._done}/{self._total} {self._unit}s in {spent}", self._time_left()
        print(", ".join(filter(None, parts)), file=sys.stderr, flush=True)
        self._next_line = monotonic() + LINE_SECONDS


def _rounded(seconds: float) -> str:
    if seconds < 90:
        return f"{5 * max(1, round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
