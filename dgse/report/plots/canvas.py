"""What all plots share: axes, colours, labels that stay text, and finding what to plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

import numpy as np

from dgse.report import blocks
from dgse.report.statistics import grid
from dgse.report.statistics.classes import confusion_counts
from dgse.report.statistics.scores import is_at_own_size
from dgse.report.words.phrases import printable
from dgse.sweep.store.migrations import upgraded

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours for colour-blind readers, with a wine red for their faint yellow.
COLOURS = ("#555555", "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#882255")
# Marker -> the character that the page's legend shows for it.
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "<": "◀", ">": "▶"}
BLUE, ORANGE = COLOURS[4], COLOURS[5]
LONGEST_LABEL = 32
MOST_CLASS_TICKS = 110
MOST_FULL_SIZE_TICKS = 40
# Journals refuse matplotlib's default Type 3 fonts. In an SVG text stays text, for which a browser has
# fonts of every script, and the salt makes the output repeatable.
FILE_STYLE = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "dgse", "font.size": 9}


def method_style(position: int) -> dict[str, Any]:
    return {"color": COLOURS[position % len(COLOURS)], "marker": list(MARKERS)[position % len(MARKERS)]}


def label(name: object) -> str:
    """A user's name in full, which matplotlib will not read as mathematics."""
    return printable(name).replace("$", r"\$")


def short_labels(names: Iterable[object]) -> list[str]:
    """Shorten long names, and keep of each the part in which it differs from the one most like it."""
    texts = [printable(name) for name in names]
    ordered, short = sorted(set(texts)), {}
    for position, text in enumerate(ordered):
        neighbours = ordered[max(0, position - 1) : position] + ordered[position + 1 : position + 2]
        n_shared = max((len(commonprefix([text, other])) for other in neighbours), default=0)  # noqa: RUF071
        half = LONGEST_LABEL // 2
        if len(text) <= LONGEST_LABEL:
            short[text] = text
        elif half <= n_shared <= len(text) - half:
            short[text] = f"{text[: half - 2]}…{text[n_shared - half // 2 : n_shared + half // 2]}…"
        else:
            short[text] = f"{text[:half]}…{text[1 - half :]}"
    counts = Counter(short.values())
    return [label(short[text] if counts[short[text]] == 1 else text) for text in texts]


def class_axis_length(n_classes: int) -> float:
    """The inches that an axis takes for the names that class_ticks gives it."""
    return min(11, max(2.4, min(0.4 * n_classes, 6.5), 0.1 * n_classes))


def class_ticks(names: Sequence[object]) -> dict[str, Any]:
    """The arguments of set_xticks or set_yticks. Every class is named, up to MOST_CLASS_TICKS."""
    places = range(0, len(names), -(-len(names) // MOST_CLASS_TICKS))
    size = "medium" if len(names) <= MOST_FULL_SIZE_TICKS else 7
    return {"ticks": places, "labels": short_labels(names)[:: places.step], "size": size}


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


def add_key(ax: Axes, key: Mapping[str, int]) -> None:
    """A legend of the methods, each in the style of its position."""
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **method_style(position)) for position in key.values()]
    # Set afterwards, because matplotlib drops a label that starts with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for entry, text in zip(legend.get_texts(), short_labels(key), strict=True):
        entry.set_text(text)


def draw_figure(block: blocks.Figure | blocks.Curve) -> Figure:
    """Draw without pyplot or a display. The labels lie outside the figure, so save it with a tight box."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=block.size if isinstance(block, blocks.Figure) else (3.6, 2.6))
    ax = figure.add_axes((0, 0, 1, 1))
    if isinstance(block, blocks.Figure):
        block.draw(ax)
    else:
        draw_curve(ax, block)
    return figure


def draw_curve(ax: Axes, curve: blocks.Curve) -> None:
    x, y, low, high = (100 * curve.points[["x", "y", "low", "high"]]).to_numpy().T
    if curve.has_diagonal:
        ax.plot([0, 100], [0, 100], ":", color="0.4", label="Perfectly calibrated")
        ax.vlines(x, low, high, color=BLUE, linewidth=1, alpha=0.5)
    else:
        ax.fill_between(x, low, high, color=BLUE, linewidth=0, alpha=0.15)
    ax.plot(x, y, "o" if curve.has_diagonal else "-", color=BLUE, markersize=5)
    ax.set(xlim=(0, 102), ylim=(curve.floor, 102), xlabel=curve.x_label, ylabel=curve.y_label)
    ax.spines[["top", "right"]].set_visible(False)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.3)


def find_entry(
    results: xr.Dataset, dataset: str | None, method: str | None, k: int | str | None = None
) -> tuple[xr.Dataset, str]:
    """Return the grid's slice there, and a title."""
    results = upgraded(results)
    dataset = grid.choose(results, "dataset", dataset, "dataset")
    method = grid.choose(results, "method_name", method, "method")
    title = f"{label(method)} on {label(dataset)}"
    if grid.is_feature_sweep(results):
        k = grid.choose(results, "k", k, "k")
        title += f", k = {k}"
    elif k is not None:
        raise ValueError("An ensemble sweep has no k.")
    return grid.at(results, dataset=dataset, method_name=method, k=k), title


def find_predictions(
    results: xr.Dataset, dataset: str | None, method: str | None, k: int | str | None
) -> tuple[xr.Dataset, str]:
    """As find_entry, for a plot of out-of-fold predictions. The title says which ones they are."""
    entry, title = find_entry(results, dataset, method, k)
    if not (grid.read_status(entry) == "done").any():
        raise ValueError(f"There is no finished fold of {title}.")
    return entry, title + coverage_note(entry)


def coverage_note(entry: xr.Dataset) -> str:
    """Say where the sums over folds, which no slice changes, are not of the folds or size in hand."""
    status = grid.read_status(entry)
    n_done, n_folds = (status == "done").sum(), (status != "skipped").sum()
    n_tested = np.nansum(grid.read_by_row(entry, "n_test", "fold")[status == "done"])
    notes = []
    if confusion_counts(entry).to_numpy().sum() > n_tested:
        notes.append("all the sweep's folds")
    elif n_done < n_folds:
        notes.append(f"{n_done} of {n_folds} folds")
    if not is_at_own_size(entry).all():
        notes.append("at its full size")
    return f" ({', '.join(notes)})" if notes else ""
