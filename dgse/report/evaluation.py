"""The report of `dgse evaluate`, which a choice's report includes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dgse.report import shared
from dgse.report.blocks import Block, Curve, Paragraph, Report, Section, TableBlock, TableCell
from dgse.report.words.phrases import listing, p_text, sentences, with_interval
from dgse.scores.evaluation import Evaluation
from dgse.scores.metrics import METRICS
from dgse.support.messages import counted

SHARES_ANSWERED = (0.8, 0.5, 0.3)
OUTCOMES = {"win": "is significantly better than", "loss": "is significantly worse than"}


def evaluation_report(found: Evaluation) -> Report:
    groups = f" in {counted(found.n_groups, 'group')}" if found.n_groups else ""
    first = next(found.scores.dropna(subset=["score", "low", "high"]).itertuples())
    metric = METRICS[first.Index]
    score = f"{metric.capitalised} is {with_interval(metric, first.score, first.low, first.high)}."
    blocks: list[Block] = [
        Paragraph(
            sentences(score, _left_out(found), _sampled(found)),
            "answer",
            f"Scored on {counted(found.n_rows, 'row')}{groups}.",
        ),
        Section("Against the older model", _against(found)),
        Section(
            "Where it is right and wrong",
            [scores_table(found), shared.class_table(found.by_class)],
            mistake_blocks(found),
        ),
        abstaining(found),
        Section("Drift", [_drift(found)]),
    ]
    return Report("Evaluation of a model", blocks)


def scores_table(found: Evaluation) -> TableBlock:
    rows: list[list[TableCell | str]] = []
    for row in found.scores.itertuples():
        metric = METRICS[row.Index]
        baseline = shared.estimate(metric, row.baseline)
        score = shared.estimate(metric, row.score, row.low, row.high)
        rows.append([metric.heading, score, baseline, "yes" if row.beats_baseline else "no"])
    return TableBlock(["Metric", "Score", "Baseline", "Beats it"], rows, "Scores, with 95% intervals")


def mistake_blocks(found: Evaluation) -> Iterator[Block]:
    bins, n_rows = found.calibration.to_numpy(dtype=float), found.n_rows
    if found.n_groups is not None:
        # A group's rows are alike, so they count for as many independent rows as accuracy's interval implies.
        share, low, high = found.scores.loc["accuracy", ["score", "low", "high"]]
        n_rows = int(np.clip(share * (1 - share) * (2 * 1.96 / (high - low)) ** 2, found.n_groups, n_rows))
    return shared.mistake_blocks(found.confusion, bins, n_rows)


def abstaining(found: Evaluation) -> Section:
    """The trade between the rows that are answered and the share of the answers that are right."""
    title = "Answering only when sure"
    if found.answered is None or len(found.answered) < 2:
        return Section(title)
    points = found.answered.rename(columns={"answered": "x", "precision": "y"}).sort_values(
        "x", ignore_index=True
    )
    curve = Curve(
        "Precision against rows answered",
        "The model answers the rows of which it is surest. The band is the 95% interval.",
        points,
        "Rows answered (%)",
        "Precision (%)",
    )
    # A step is named only if it gains on the one before, and on answering every row by more than chance.
    steps: list[str] = []
    best = overall = points["y"].iloc[-1]
    percent = METRICS["accuracy"].rounded
    for share in SHARES_ANSWERED:
        answered, precision, low = points.loc[(points["x"] - share).abs().idxmin(), ["x", "y", "low"]]
        if low > overall and round(precision, 3) > round(best, 3):
            # No mistake among some rows is no promise of none.
            at = f"at {percent(precision)}%" if precision < 1 else f"at over {percent(low)}%"
            first = f"{answered:.0%} of rows can be answered {at} precision"
            steps.append(f"{answered:.0%} {at}" if steps else first)
            best = precision
    if not steps:
        return Section(
            title, details=[Paragraph("On these rows, abstaining gains no more than chance could."), curve]
        )
    text = f"If the model abstains where it is unsure, {listing(steps)}. See dgse predict --precision."
    return Section(title, [Paragraph(text)], [curve])


def _left_out(found: Evaluation) -> str:
    if not found.n_seen:
        return ""
    # A model of few columns cannot tell a training row from a new one with the same values in them.
    model = "the model" if found.against is None else "one of the models"
    groups = "" if found.n_groups is None else ", or by their groups"
    return (
        f"This leaves out {counted(found.n_seen, 'row')} that {model} was trained on, going by the columns "
        f"that it uses{groups}."
    )


def _sampled(found: Evaluation) -> str:
    if found.n_sampled is None:
        return ""
    return f"The intervals, and any AUC or calibration error, are those of a random {found.n_sampled:,} rows."


def _against(found: Evaluation) -> Iterator[Block]:
    if found.against is None:
        return
    compared, rows = found.against.assign(new=found.scores["score"]), list[list[TableCell | str]]()
    for row in compared.itertuples():
        metric = METRICS[row.Index]
        difference = shared.estimate(metric, row.difference, row.low, row.high)
        scores = shared.estimate(metric, row.new), shared.estimate(metric, row.old)
        rows.append([metric.heading, *scores, difference, p_text(row.p_value)])
    first = next(compared.itertuples())
    metric, standing = METRICS[first.Index], OUTCOMES.get(first.outcome, "does not differ significantly from")
    yield Paragraph(f"On the same rows, the new model {standing} the old one in {metric.title}.")
    yield TableBlock(["Metric", "New", "Old", "Difference", "p"], rows, "New less old, with 95% intervals")


def _drift(found: Evaluation) -> Paragraph:
    if found.drift is None:
        return Paragraph("Drift was not checked: this model keeps no summary of its training columns.")
    if not found.drift:
        return Paragraph("No column differs clearly from training.")
    items = [f"{name}: {how}" for name, how in found.drift.items()]
    return Paragraph("Columns that have drifted since training:", "warning", items=items)
