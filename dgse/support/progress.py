"""Show progress: as a bar on a screen, and as lines in a log."""

import sys
from math import inf
from time import monotonic
from typing import Any, Self

from tqdm.auto import tqdm

FIRST_LINE_SECONDS = 5
LINE_SECONDS = 15


class ProgressDisplay:
    def __init__(self, unit: str, total: int, done: int = 0, *, shown: bool = True) -> None:
        on_screen = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = tqdm(
            total=total,
            initial=done,
            unit=unit,
            miniters=1,
            mininterval=0.2,
            disable=not (shown and on_screen),
        )
        self._unit, self._total, self._done, self._done_before, self._name = unit, total, done, done, ""
        self._began = monotonic()
        self._next_line = self._began + FIRST_LINE_SECONDS if shown and not on_screen else inf

    def update(self, more: int, done: int, name: str | None = None) -> None:
        """`more` units were found to do, and `done` have been done."""
        self._total, self._done = self._total + more, self._done + done
        self._bar.total = self._total
        if name is not None:
            self._name = f"{name}: "
            self._bar.set_description(name, refresh=False)
        self._bar.update(done)
        if monotonic() >= self._next_line:
            self._print_line()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._bar.close()
        if self._next_line < inf and self._total:
            self._print_line()

    def _print_line(self) -> None:
        spent, fresh = monotonic() - self._began, self._done - self._done_before
        line = f"{self._name}{self._done}/{self._total} {self._unit}s in {tqdm.format_interval(spent)}"
        if fresh and self._done < self._total:
            line += f", about {tqdm.format_interval(spent * (self._total - self._done) / fresh)} to go"
        print(line, file=sys.stderr, flush=True)
        self._next_line = monotonic() + LINE_SECONDS
