"""Say what the results lack, and what limits the conclusions drawn from them."""

from __future__ import annotations

from collections import Counter

import numpy as np

from dgse.report.statistics import grid
from dgse.report.statistics.comparison import Comparison
from dgse.report.words.phrases import listing, method_listing, printable
from dgse.scores.confusion import FROM_CONFUSION
from dgse.scores.significance import DECIMALS
from dgse.support.messages import counted

USUAL_FOLDS = 10


def gaps(comparison: Comparison) -> list[str]:
    """What a reader must know before the verdict."""
    checks = _unfinished, _unscored, _not_run, _different_k, _different_folds, _not_pooled, _other_sizes
    return [sentence for check in checks if (sentence := check(comparison))]


def _unfinished(comparison: Comparison) -> str | None:
    scores = comparison.by_row
    counts = Counter(scores.status[scores.applies].tolist())
    problems = [
        f"{counts[status]:,} {words}"
        for status, words in [("failed", "failed"), ("pending", "still pending")]
        if counts[status]
    ]
    if not problems:
        return None
    return (
        f"Incomplete: of {counted(counts.total(), 'fold result')}, {' and '.join(problems)}. "
        "A method gets no score, rank or test on a dataset until all its folds there are done."
    )


def _unscored(comparison: Comparison) -> str | None:
    scores = comparison.by_row
    unscored = (
        (scores.status == "done") & np.isnan(scores.values) & np.isnan(scores.overall)[..., None]
    ).any(axis=(0, 2))
    if not unscored.any():
        return None
    methods = method_listing(np.array(scores.methods)[unscored])
    at_size = f" at ensemble size {comparison.size}" if comparison.size else ""
    reason = comparison.results[scores.metric.name].attrs.get("error")
    why = f" The scorer failed with: {printable(' '.join(reason.split()))[:300]}" if reason else ""
    return f"Some finished folds of {methods} have no {scores.metric.title}{at_size} (shown as n/a).{why}"


def _not_run(comparison: Comparison) -> str | None:
    scores = comparison.by_row
    unused = comparison.overall.index[~scores.by_k(scores.applies).any(axis=(1, 2, 3))]
    if not len(unused) or not grid.is_feature_sweep(comparison.results):
        return None
    return f"Skipped {listing(unused)}: every k is above the number of features."


def _different_k(comparison: Comparison) -> str | None:
    scores = comparison.by_row
    is_left_out = scores.by_k(scores.applies).any(axis=(2, 3)) & ~scores.shared_k
    if not is_left_out.any():
        return None
    return (
        f"On {listing(comparison.overall.index[is_left_out.any(axis=1)])} the methods were run at different "
        "k. The verdict compares them only at the k that they all have."
    )


def _different_folds(comparison: Comparison) -> str | None:
    scores = comparison.by_dataset
    rival_was_run = scores.applies.any(-1)[:, None, :, None]
    datasets = scores.rows[(scores.applies[:, :, None] & rival_was_run & ~scores.paired).any(axis=(1, 2, 3))]
    if datasets.empty:
        return None
    return (
        f"On {listing(datasets)} the methods were not all run on the same folds. "
        "A pair is tested only on folds that it shares."
    )


def _not_pooled(comparison: Comparison) -> str | None:
    scores, metric = comparison.by_row, comparison.metric
    if scores.pooled is not None or np.isnan(scores.means).all():
        return None
    if metric.formula in FROM_CONFUSION or metric.formula == "calibration_error":
        bias = (
            "on small folds" if metric.formula == "calibration_error" else "where a fold lacks some classes"
        )
        return (
            f"{metric.capitalised} cannot be pooled from what these results hold. "
            f"Here it is the mean over folds, which can be too high {bias}."
        )
    # A class with fewer test rows than there are folds must be missing from some.
    actual, n_folds = comparison.class_totals.actual, scores.applies.sum(-1, keepdims=True)
    has_rare_class = (((actual > 0) & (actual < n_folds)).any(-1) & ~np.isnan(scores.means)).any(-1)
    if not has_rare_class.any():
        return None
    return (
        f"Some folds of {listing(scores.rows[has_rare_class].unique('dataset'))} lack some classes. "
        f"{metric.capitalised} is a mean over folds, so it gives those classes little weight."
    )


def _other_sizes(comparison: Comparison) -> str | None:
    results = comparison.results
    if comparison.size or "ensemble_size" not in results.dims:
        return None
    sizes, swept = grid.labels(results, "ensemble_size"), grid.specification(results).get("sizes")
    largest = int(np.nan_to_num(results["n_members"].values).max())
    if set(sizes) >= set(swept or range(1, largest + 1)):
        return None
    return (
        "The table and verdict are at each method's own size, which the curves may not reach. "
        "Select one ensemble_size to compare the methods at that size."
    )


def identical_methods(comparison: Comparison) -> list[str]:
    scores = comparison.by_row
    groups: dict[tuple[bytes, bytes], list[str]] = {}
    for position, method in enumerate(scores.methods):
        applies = scores.applies[:, position]
        values = scores.values[:, position][applies]
        if len(values) and not np.isnan(values).any():
            groups.setdefault((applies.tobytes(), values.round(DECIMALS).tobytes()), []).append(method)
    return [
        f"{method_listing(names)} tie: they score the same on every fold."
        for names in groups.values()
        if names[1:]
    ]


def compared_on_rows(comparison: Comparison) -> list[str]:
    if not any(comparison.on_rows.values()) or comparison.t_tests["p_value"].isna().all():
        return []
    return [
        "Within a dataset, methods are compared row by row. That judges these trained models: other "
        "training rows could rank the methods differently."
    ]


def few_folds(comparison: Comparison) -> list[str]:
    n_folds = int(comparison.by_row.applies.sum(-1).max())
    if not 1 < n_folds < USUAL_FOLDS or all(comparison.on_rows.values()):
        return []
    return [
        f"With {n_folds} folds only large gaps are significant. More folds or repeats can show smaller ones."
    ]


def uncorrected_intervals(comparison: Comparison, across_datasets: bool) -> list[str]:
    """Explain an interval that excludes zero beside a difference that is not significant."""
    tests = comparison.wilcoxon if across_datasets else comparison.t_tests
    if not ((tests["outcome"] == "tie") & (tests["low"] * tests["high"] > 0)).any():
        return []
    return ["An interval is for one pair alone. Significance allows for all the pairs, and so is stricter."]


def optimistic_k(comparison: Comparison) -> list[str]:
    if not comparison.averages_over_k or comparison.overall.isna().all(axis=None):
        return []
    return [
        "A k that is picked on the folds that score it has an optimistic score: confirm it on new data. "
        "Methods are therefore compared on their average over k."
    ]
