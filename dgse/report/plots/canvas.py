"""What all plots share: axes, colours, and labels that stay text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dgse.report.words.phrases import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# Okabe and Ito's colours for colour-blind readers, with a wine red for their faint yellow.
COLOURS = ("#555555", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#882255")
# Marker -> the character that the page's legend shows for it.
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "<": "◀", ">": "▶"}
LONGEST_LABEL = 32


def method_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "marker": list(MARKERS)[position % len(MARKERS)]}


def label(name: object) -> str:
    """Shorten a user's name, and keep matplotlib from reading it as mathematics."""
    text = printable(name)
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL // 2]}…{text[1 - LONGEST_LABEL // 2 :]}"
    return text.replace("$", r"\$")


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    return ax


def add_legend(ax: Axes, handles: Sequence[Artist], texts: Sequence[str]) -> None:
    # Set afterwards, because matplotlib drops a label that starts with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set_text(text)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)
