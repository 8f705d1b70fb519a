"""What all plots share: axes, colours, and labels that stay text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dgse.report.words.phrases import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from dgse.scores.metrics import Metric

# Okabe and Ito's colours for colour-blind readers, with a wine red for their faint yellow.
COLOURS = ("#555555", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#882255")
# Marker -> the character that the page's legend shows for it.
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "<": "◀", ">": "▶"}
BLUE, ORANGE = COLOURS[4], COLOURS[5]
LONGEST_LABEL = 32
MOST_CLASS_TICKS = 110
MOST_FULL_SIZE_TICKS = 40


def method_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "marker": list(MARKERS)[position % len(MARKERS)]}


def label(name: object) -> str:
    """Shorten a user's name, and keep matplotlib from reading it as mathematics."""
    text = printable(name)
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL // 2]}…{text[1 - LONGEST_LABEL // 2 :]}"
    return text.replace("$", r"\$")


def score_label(metric: Metric) -> str:
    return metric.heading.replace("$", r"\$")


def class_axis_length(n_classes: int) -> float:
    """The inches that an axis takes for the names that class_ticks gives it."""
    return min(11, max(2.4, min(0.4 * n_classes, 6.5), 0.1 * n_classes))


def class_ticks(names: Sequence[object]) -> dict[str, Any]:
    """The arguments of set_xticks or set_yticks. Every class is named, up to MOST_CLASS_TICKS."""
    places = range(0, len(names), -(-len(names) // MOST_CLASS_TICKS))
    size = "medium" if len(names) <= MOST_FULL_SIZE_TICKS else 7
    return {"ticks": places, "labels": [label(names[place]) for place in places], "size": size}


def rows_height(n_rows: int) -> float:
    """The inches for a plot with a name on each row."""
    return 0.5 + 0.24 * n_rows


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Set up a plot that has a named row at each of 0, 1, 2 and so on, from the top."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(1, len(names)) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.grid(axis="x", alpha=0.3)
    ax.set_axisbelow(True)


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderaxespad=0, borderpad=0.2)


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
