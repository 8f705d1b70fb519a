"""Apply the rule to the cross-validated methods, and lay out how the others compare with its pick."""

from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pandas as pd

from dgse.model.budget import has_budget
from dgse.model.choosing.comparison import GROWTH, MethodComparison, Round
from dgse.model.choosing.rule import Pick, pick
from dgse.model.choosing.shortlist import BASELINE, ladder
from dgse.model.fitting import DEFAULT_SELECTOR
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.held_out import HeldOut
from dgse.sweep.spec.methods import Method

COLUMNS = ["score", "low", "high", "difference", "difference_low", "difference_high", "stopped_at"]


@dataclass(frozen=True)
class Winner:
    method: Method  # with a selector, if it keeps `k` columns
    k: int | None
    pick: Pick
    answers: HeldOut
    selections: Round | None
    is_extrapolated: bool


def find_winner(
    comparison: MethodComparison,
    methods: list[Method],
    folds: Round,
    k: int | str | None,
    *,
    is_shortlist: bool,
) -> Winner:
    """The best method and then, if `k` is given, its best number of columns."""
    metric, rivals = comparison.metric, [method for method in methods if method.name in folds.answers]
    # subclass_auto takes on other experts as the rows grow, so a small sample understates it.
    growing = [method for method in rivals if has_budget(method)]
    is_small_sample = GROWTH * folds.data.table.n_rows <= comparison.n_all_rows
    is_extrapolated = is_small_sample and 0 < len(growing) < len(rivals)
    rivals = growing if is_extrapolated else rivals
    answers = [folds.answers[method.name] for method in rivals]
    # On most tables it is the best of the shortlist, which a lead within noise should not outweigh.
    defaults = [position for position, method in enumerate(rivals) if is_shortlist and has_budget(method)]
    found = pick(answers, folds.bootstrap, metric, defaults=defaults)
    leader = rivals[found.method]
    ks = [k] if isinstance(k, int) else ladder(len(comparison.table.columns)) if k else []
    if ks and leader.form(comparison.table, selects=False) == "raw":
        comparison.notes.append(f"{leader.name} picks its own columns, so none could be selected for it.")
        ks = []
    selecting = leader.selecting(DEFAULT_SELECTOR, metric.name)
    selections = comparison.select_columns(selecting, ks, folds) if ks else None
    if selections is None and isinstance(k, int):
        raise ValueError(f"{leader.name} could not be scored on {k} columns. {comparison.notes[-1]}")
    if selections is not None:
        tried = list(selections.answers.values())
        found = pick(
            answers, folds.bootstrap, metric, tried, must_select=isinstance(k, int), defaults=defaults
        )
        if found.selection is not None:
            kept = list(selections.answers)[found.selection]
            return Winner(selecting, kept, found, tried[found.selection], selections, is_extrapolated)
    return Winner(leader, None, found, answers[found.method], selections, is_extrapolated)


def method_table(comparison: MethodComparison, folds: Round, winner: Winner) -> pd.DataFrame:
    """The cross-validated methods from the best, and then those that stopped early, from the last to stop."""
    metric, name = comparison.metric, winner.method.name
    scored = {BASELINE: winner.answers.baseline(), **folds.answers}
    if winner.selections is not None:
        scored |= {f"{name}, k = {k}": answers for k, answers in winner.selections.answers.items()}

    def line(bootstrap: Bootstrap, answers: HeldOut, best: HeldOut, stopped_at: float) -> tuple[float, ...]:
        gap = (0, 0, 0) if answers is best else bootstrap.compare(metric, answers, best)[:3]
        return *bootstrap.estimate(metric, answers), *gap, stopped_at

    lines = {other: line(folds.bootstrap, answers, winner.answers, nan) for other, answers in scored.items()}
    for other, last in comparison.stopped.items():
        lines[other] = line(
            last.bootstrap, last.answers[other], last.answers[name], last.data.splits[0].n_train
        )
    table = pd.DataFrame(list(lines.values()), pd.Index(list(lines), name="method"), COLUMNS, dtype=float)
    table["is_recommended"] = [scored.get(other) is winner.answers for other in lines]
    return table.iloc[np.lexsort((-metric.sign * table["score"], -table["stopped_at"].fillna(inf)))]
