"""Say in plain words what was chosen, how good it is, and how that is known."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from dgse.model.choosing.rule import NEAR, NEAR_WITH_FEWER_COLUMNS
from dgse.model.choosing.shortlist import BASELINE
from dgse.report.words.phrases import counted, listing, printable
from dgse.scores.metrics import METRICS, Metric

if TYPE_CHECKING:
    from dgse.model import Choice

COLUMNS_NAMED = 5
LEAST_SHARE_NAMED = 0.05  # of the greatest loss


def metric_named(name: str) -> Metric:
    return METRICS[name]


def shown(metric: Metric, value: float) -> str:
    return metric.rounded(value) + "%" * metric.is_percent


def with_interval(metric: Metric, score: float, low: float, high: float) -> str:
    return f"{shown(metric, score)} (95% interval: {metric.rounded(low)} to {shown(metric, high)})"


def recommended_name(choice: Choice) -> str:
    return choice.methods.index[choice.methods["is_recommended"]][0]


def headline(choice: Choice) -> str:
    metric = metric_named(choice.metric)
    if not choice.beats_baseline:
        if _is_tested(choice) and choice.method != BASELINE:
            return f"On the test rows, {choice.method} does not beat the baseline by more than chance."
        return "Nothing beats the baseline by more than chance."
    expected = with_interval(metric, *choice.estimate)
    return f"Recommended: {choice.method}. On new rows, its {metric.title} should be about {expected}."


def verdict(choice: Choice) -> list[str]:
    """The sentences under the headline."""
    metric, procedure = metric_named(choice.metric), choice.procedure
    baseline = (
        f"The baseline, which knows only the sizes of the classes, scores {shown(metric, choice.baseline)}."
    )
    expected = with_interval(metric, *choice.estimate)
    if choice.method == BASELINE:
        sentences = [
            f"The recommended model is therefore {BASELINE}: {procedure.what_it_is}.",
            f"Its {metric.title} should be about {expected}.",
            *([baseline] if shown(metric, choice.baseline) != shown(metric, choice.estimate.score) else []),
            f"The columns say too little about the class, or there are too few {_units(choice)} to learn it.",
        ]
    elif choice.beats_baseline:
        sentences = [baseline, f"{choice.method} is {procedure.what_it_is}."]
    else:
        sentences = [
            f"The best bet is {choice.method}, {procedure.what_it_is}, but do not rely on it.",
            f"Its {metric.title} should be about {expected}.",
            baseline,
        ]
    return [*sentences, *_columns_kept(choice), *_classes_missed(choice), trained_on(choice)]


def trained_on(choice: Choice) -> str:
    procedure = choice.procedure
    rows = counted(procedure.n_trained, "row")
    if procedure.holdout in ("test", "split"):
        return f"The saved model was trained on the {rows} of training data, and never saw the test rows."
    latest = ", the latest included" * (procedure.holdout == "order_by")
    return f"The saved model was trained on all {rows}{latest}."


def why_chosen(choice: Choice) -> str:
    metric, best, name = metric_named(choice.metric), choice.methods.index[0], recommended_name(choice)
    if best == name:
        return f"{name} has the best {metric.title} in cross-validation, and nothing simpler is as good."
    if choice.method == BASELINE:
        return f"{best} scores highest, but its lead, corrected for the choice, is too small to trust."
    gap = metric.number(abs(choice.methods["difference"].iloc[0])) + " points" * metric.is_percent
    return f"{name} is within {gap} of the best, {best}, and is simpler."


def the_rule(choice: Choice) -> str:
    metric = metric_named(choice.metric)
    near, fewer = (
        f"{metric.scale * each:g}{' points' * metric.is_percent}" for each in (NEAR, NEAR_WITH_FEWER_COLUMNS)
    )
    rule = (
        f"The rule: take the simplest method that is within {near}, and one standard error, of the best. "
        "Take the baseline unless that method leads it by a standard error."
    )
    return rule + f" Keep the fewest columns that are within {fewer} of the best." * (
        choice.procedure.k == "auto"
    )


def how_estimated(choice: Choice) -> str:
    metric, procedure, by = (
        metric_named(choice.metric),
        choice.procedure,
        printable(choice.procedure.held_out_by),
    )
    folds = counted(procedure.folds, "fold") + f", {procedure.repeats} times over," * (procedure.repeats > 1)
    if procedure.holdout == "order_by":
        folds = f"{counted(procedure.folds, 'period')} of “{by}”, each tested on the rows before it,"
    groups = f" in {counted(procedure.n_groups, 'group')}" if procedure.n_groups else ""
    compared = f"Methods were compared on {folds} of {counted(procedure.n_rows, 'row')}{groups}."
    if _is_tested(choice):
        rows = counted(choice.evaluation.n_rows, "row")
        which = {
            "test": f"the {rows} of {by if procedure.held_out_by else 'the test table'}",
            "split": f"the {rows} that “{by}” marks for testing",
            "order_by": f"the latest {rows}, for a model trained on earlier ones",
        }[str(procedure.holdout)]
        return (
            f"{compared} The estimate is the score on {which}. They took no part in the choice. "
            f"Cross-validation had suggested {with_interval(metric, *choice.cross_validated)}."
        )
    if choice.method == BASELINE:
        return compared
    size = metric.number(procedure.optimism)
    correction = (
        f"here by {size}{' points' * metric.is_percent}" if float(size) else "which here changes nothing"
    )
    return (
        f"{compared} A winner's own score is optimistic, so the estimate is corrected for the choice, "
        f"{correction}. It holds for new {_units(choice)} that come about as these did."
    )


def columns_that_matter(choice: Choice) -> str:
    if choice.importance.empty:
        return ""
    loss, low = choice.importance["loss"], choice.importance["low"]
    if (clear := loss[(low > 0) & (loss >= LEAST_SHARE_NAMED * loss.max())]).empty:
        return "No column clearly matters by itself: shuffling one costs no more than chance could."
    return f"The model leans most on {listing(clear.index[:COLUMNS_NAMED])}."


def predict_command(choice: Choice) -> str:
    path = "model.dgse" if choice.model_path is None else str(choice.model_path)
    path = "./" * path.startswith(("-", "~")) + path
    return shlex.join(["dgse", "predict", path, "new-rows.csv", "--out", "predictions.csv"])


def _is_tested(choice: Choice) -> bool:
    return choice.procedure.holdout in ("test", "split", "order_by")


def _units(choice: Choice) -> str:
    return "groups" if choice.procedure.n_groups else "rows"


def _columns_kept(choice: Choice) -> list[str]:
    if choice.procedure.k is None or choice.method == BASELINE:
        return []
    needed, n_columns = choice.model.required_features, len(choice.model.features)
    if len(needed) == n_columns:
        return [
            "It needs every column"
            + ", as fewer did worse" * (choice.procedure.k == "auto" and n_columns > 1)
            + "."
        ]
    return [f"It needs only {len(needed):,} of the {n_columns:,} columns: {listing(needed, 12)}."]


def _classes_missed(choice: Choice) -> list[str]:
    classes = choice.evaluation.by_class
    missed = classes.index[(classes["rows"] > 0) & (classes["recall"] == 0)]
    if not len(missed) or choice.method == BASELINE:
        return []
    advice = " If every class matters, choose by balanced_accuracy." * (choice.metric == "accuracy")
    return [f"It found none of the held-out rows of {listing(f'“{name}”' for name in missed)}.{advice}"]
