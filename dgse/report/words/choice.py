"""Say in plain words what was chosen, how good it is, and how that is known."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dgse.model.choosing.rule import NEAR, NEAR_WITH_FEWER_COLUMNS
from dgse.model.choosing.shortlist import BASELINE
from dgse.report.words.features import named
from dgse.report.words.phrases import listing, score_text, sentences, with_interval
from dgse.scores.metrics import METRICS
from dgse.support.messages import counted

if TYPE_CHECKING:
    from dgse.model import Choice


def is_tested(choice: Choice) -> bool:
    return choice.procedure.holdout in ("test", "split", "order_by", "sample")


def kept_columns(choice: Choice) -> list[str]:
    """The model's columns, if it was asked to select some and did."""
    procedure = choice.procedure
    is_fewer = procedure.k is not None and len(procedure.required_features) < len(procedure.features)
    return list(procedure.required_features) if is_fewer else []


def finalists(choice: Choice) -> pd.DataFrame:
    """The real methods that were cross-validated, the best first."""
    return choice.methods[choice.methods["stopped_at"].isna()].drop(BASELINE, errors="ignore")


def headline(choice: Choice) -> str:
    if choice.beats_baseline:
        return f"Recommended: {choice.method}. On new rows, {_expected(choice)}"
    if is_tested(choice):
        return f"On the test rows, {choice.method} does not beat the baseline by more than chance."
    return "Nothing beats the baseline by more than chance."


def verdict(choice: Choice) -> str:
    """What stands under the headline."""
    procedure, score = choice.procedure, score_text(METRICS[choice.metric], choice.baseline)
    baseline = f"The baseline, which knows only the sizes of the classes, scores {score}."
    if choice.beats_baseline:
        opening = f"{baseline} {choice.method} is {procedure.what_it_is}."
    else:
        opening = (
            f"The best method, {choice.method}, was saved, but its lead is unproven. It is "
            f"{procedure.what_it_is}. On new rows, {_expected(choice)} {baseline} Either the columns say "
            f"little about the class, or there are too few {_units(choice)} to show it."
        )
    return sentences(opening, _costs(choice), _columns(choice), _classes_missed(choice), _trained_on(choice))


def why_chosen(choice: Choice) -> str:
    metric, methods, k = METRICS[choice.metric], finalists(choice), choice.procedure.k
    best, name = methods.index[0], methods.index[methods["is_recommended"]][0]
    gap = metric.number(abs(methods["difference"].iloc[0])) + (" points" if metric.is_percent else "")
    if isinstance(k, int):
        return sentences(
            f"It keeps {counted(k, 'column')} because k = {k} was asked for.",
            f"With all columns, {best} is better by {gap}." if methods["difference"].iloc[0] else "",
        )
    if len(methods) == 1:
        return f"{name} is the only method that was cross-validated."
    if best == name:
        return f"{name} has the best {metric.title} of the methods in cross-validation."
    if choice.procedure.is_extrapolated:
        return (
            f"{name} is {gap} behind {best} on the sample. It is recommended all the same, since it takes on "
            "stronger experts as the rows grow, and the table is far larger than the sample."
        )
    if kept_columns(choice):
        return f"{name} is {gap} behind the best, {best}, which is within the rule for keeping fewer columns."
    if choice.procedure.is_shortlist and choice.method.startswith("subclass_auto"):
        return (
            f"{name} is {gap} behind the best, {best}. That is within noise, and on most tables "
            f"{choice.method} does better."
        )
    return f"{name} is {gap} behind the best, {best}, which is within the rule for a simpler method."


def the_rule(choice: Choice) -> str:
    metric = METRICS[choice.metric]
    unit = " points" if metric.is_percent else ""
    near, fewer = (f"{metric.scale * each:g}{unit}" for each in (NEAR, NEAR_WITH_FEWER_COLUMNS))
    if choice.metric == "expected_cost":
        near, fewer = (f"{each:.1%} of a mistake's cost" for each in (NEAR, NEAR_WITH_FEWER_COLUMNS))
    return sentences(
        f"The rule: take the simplest method that is within {near}, and one standard error, of the best.",
        "To displace subclass_auto, a method's 95% interval must rule out its being worse by more than that."
        if choice.procedure.is_shortlist
        else "",
        f"Then keep the fewest columns that are within {fewer}, or one standard error, of the best."
        if choice.procedure.k == "auto"
        else "",
    )


def time_limit(choice: Choice) -> str:
    if (seconds := choice.procedure.time_limit) is None:
        return ""
    return f"The folds and samples were planned for a time limit of {seconds:,g} seconds."


def how_estimated(choice: Choice) -> str:
    metric, procedure, by = METRICS[choice.metric], choice.procedure, choice.procedure.held_out_by
    rows = counted(procedure.n_rows, "row")
    if procedure.n_groups:
        rows += f" in {counted(procedure.n_groups, 'group')}"
    if procedure.holdout == "order_by":
        compared = (
            f"Methods were compared on {rows} in the order of “{by}”: each of "
            f"{counted(procedure.folds, 'period')} was predicted by a model trained on the rows before it."
        )
    else:
        repeated = f", repeated {procedure.repeats} times," if procedure.repeats > 1 else ""
        compared = f"Methods were compared by {procedure.folds}-fold cross-validation{repeated} on {rows}."
    if is_tested(choice):
        tested = counted(choice.evaluation.n_rows, "row")
        which = {
            "test": f"the {tested} of {by or 'the test table'}",
            "split": f"the {tested} that “{by}” marks for testing",
            "sample": f"{tested} that were set aside at random",
            "order_by": f"the latest {tested}, for a model trained on earlier ones",
        }[str(procedure.holdout)]
        return (
            f"{compared} The estimate is the score on {which}. They took no part in the choice. "
            f"Cross-validation had suggested {with_interval(metric, *choice.cross_validated)}."
        )
    size = metric.number(procedure.optimism)
    correction = f"here by {size}{' points' if metric.is_percent else ''}"
    return (
        f"{compared} A winner's own score is optimistic, so the estimate is corrected for the choice, "
        f"{correction if float(size) else 'which here changes nothing'}. "
        f"It assumes that new {_units(choice)} come from the same distribution."
    )


def _expected(choice: Choice) -> str:
    metric = METRICS[choice.metric]
    return f"its {metric.title} should be about {with_interval(metric, *choice.estimate)}."


def _units(choice: Choice) -> str:
    return "groups" if choice.procedure.n_groups else "rows"


def _costs(choice: Choice) -> str:
    if choice.metric != "expected_cost":
        return ""
    return "Expected cost is the mean cost per row, and the model gives the answer that minimises it."


def _columns(choice: Choice) -> str:
    n_columns = len(choice.procedure.features)
    if kept := kept_columns(choice):
        return f"The model uses {len(kept):,} of the {n_columns:,} columns: {named(kept)}."
    if choice.procedure.k == "auto" and n_columns > 1:
        return "The model uses every column, as no selection was shown to do as well."
    return ""


def _classes_missed(choice: Choice) -> str:
    classes = choice.evaluation.by_class
    if (missed := classes.index[(classes["rows"] > 0) & (classes["recall"] == 0)]).empty:
        return ""
    return sentences(
        f"The model found none of the held-out rows of {listing(f'“{name}”' for name in missed)}.",
        "If every class matters, choose by balanced_accuracy." if choice.metric == "accuracy" else "",
    )


def _trained_on(choice: Choice) -> str:
    rows, holdout = counted(choice.procedure.n_trained, "row"), choice.procedure.holdout
    if holdout in ("test", "split", "sample"):
        return f"The saved model was trained on the {rows} of training data, and never saw the test rows."
    latest = ", the latest included" if holdout == "order_by" else ""
    return f"The saved model was trained on all {rows}{latest}."
