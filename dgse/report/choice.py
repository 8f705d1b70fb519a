"""The report of `dgse choose`: what was chosen, how good it is, and how that is known."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from dgse.model.choosing.shortlist import BASELINE
from dgse.report import evaluation, shared
from dgse.report.blocks import Bar, Block, Paragraph, Report, Section, TableBlock, TableCell
from dgse.report.words import choice as words
from dgse.report.words.features import MOST_COLUMNS_IN_PROSE
from dgse.report.words.phrases import listing, sentences
from dgse.scores.metrics import METRICS, Metric
from dgse.support.messages import counted

if TYPE_CHECKING:
    from dgse.model import Choice

COLUMNS_NAMED = 5
COLUMNS_IN_VIEW = 12
LEAST_SHARE_NAMED = 0.05  # of the greatest loss


def choice_report(choice: Choice) -> Report:
    metric, procedure = METRICS[choice.metric], choice.procedure
    blocks: list[Block] = [
        Paragraph(
            words.verdict(choice), "answer" if choice.beats_baseline else "warning", words.headline(choice)
        ),
        Section("The data", _findings(choice), _no_findings(choice)),
        Section("Why this method", _methods(choice, metric), [Paragraph(words.the_rule(choice), "note")]),
        Section("Where it is right and wrong", details=_predictions(choice)),
        evaluation.abstaining(choice.evaluation),
        Section("Which columns matter", _leaning(choice), _importance(choice, metric)),
        Section("What tells the confused classes apart", details=_pairs(choice.pair_columns)),
        Section("The columns to keep", details=_kept(choice)),
        shared.how_it_was_run(choice.results.attrs),
        Section("To predict", _to_predict(choice)),
    ]
    return Report(procedure.description, blocks)


def _findings(choice: Choice) -> Iterator[Block]:
    if acted := [finding.message for finding in choice.audit if finding.action]:
        yield Paragraph("What the audit of the data found, and what dgse did about it:", items=acted)
    if told := [finding.message for finding in choice.audit if not finding.action]:
        yield Paragraph("Check these before you rely on the result:", "warning", items=told)


def _no_findings(choice: Choice) -> Iterator[Block]:
    if not choice.findings:
        yield Paragraph(
            "The audit found nothing amiss. It looks for duplicate rows, ids, columns that give the class "
            "away, codes for missing values, order in time and imbalanced classes."
        )


def _methods(choice: Choice, metric: Metric) -> Iterator[Block]:
    def difference(row: pd.Series) -> TableCell:
        if row["is_recommended"]:
            return TableCell("recommended")
        return shared.estimate(metric, *row[["difference", "difference_low", "difference_high"]])

    def line(name: str, row: pd.Series) -> list[TableCell | str]:
        return [name, shared.estimate(metric, *row[["score", "low", "high"]]), difference(row)]

    finalists, heading = words.finalists(choice), shared.in_points("Difference", metric)
    table = shared.methods_table(
        finalists[["score", "low", "high"]],
        metric,
        choice.procedure.baseline,
        {heading: [difference(row) for _, row in finalists.iterrows()]},
        "Cross-validated scores, with 95% intervals",
        "Not corrected for the choice. A difference is from the recommended method, on the same rows.",
    )
    # The baseline has no bar, since it would squash the others.
    yield replace(table, footer=[line(BASELINE, choice.methods.loc[BASELINE])])
    if not (stopped := choice.methods[choice.methods["stopped_at"].notna()]).empty:
        yield TableBlock(
            [*table.headings, "Trained on"],
            [[*line(name, row), f"{row['stopped_at']:,.0f} rows"] for name, row in stopped.iterrows()],
            "Stopped early, as clearly behind on a sample",
            "These figures are of a method's last sample, and do not compare with those above.",
        )
    yield Paragraph(sentences(words.why_chosen(choice), words.time_limit(choice)), items=choice.notes)
    yield Paragraph(words.how_estimated(choice))


def _predictions(choice: Choice) -> Iterator[Block]:
    found, repeats = choice.evaluation, choice.procedure.repeats
    if words.is_tested(choice):
        note = f"On {counted(found.n_rows, 'test row')}."
    else:
        note = sentences(
            f"On {counted(found.n_rows, 'row')}, each predicted by a model that was trained without it.",
            f"Each is predicted {repeats} times, once for each repeat of the folds." if repeats > 1 else "",
            "These scores are not corrected for the choice.",
        )
    yield Paragraph(note, "note")
    yield evaluation.scores_table(found)
    yield from shared.class_blocks(found.by_class)
    yield from evaluation.mistake_blocks(found)


def _leaning(choice: Choice) -> Iterator[Block]:
    if choice.importance.empty:
        return
    loss, low = choice.importance["loss"], choice.importance["low"]
    if (clear := loss[(low > 0) & (loss >= LEAST_SHARE_NAMED * loss.max())]).empty:
        yield Paragraph("No column clearly matters by itself: shuffling one costs no more than chance could.")
    else:
        yield Paragraph(f"The model leans most on {listing(clear.index[:COLUMNS_NAMED])}.")


def _importance(choice: Choice, metric: Metric) -> Iterator[Block]:
    if (losses := choice.importance[["loss", "low", "high"]]).empty:
        return
    rows = list(zip(losses.index, shared.estimates(metric, losses, reference=0), strict=True))
    note = sentences(
        "Each column was shuffled in turn among held-out rows. One that others can stand in for costs "
        "little, however much it says about the class. The lines are 95% intervals, and zero is dashed.",
        f"Only the {len(rows)} columns that a quick forest uses most were tried."
        if len(rows) < len(choice.procedure.required_features)
        else "",
    )
    headings = ["Column", shared.in_points(f"Worsening of {metric.title}", metric)]
    table = TableBlock(headings, rows[:COLUMNS_IN_VIEW], "Permutation importance", note)
    yield table
    if others := rows[COLUMNS_IN_VIEW:]:
        rest = replace(table, rows=others, title="", note="")
        yield shared.folded(counted(len(others), "more column"), rest)


def _pairs(pair_columns: pd.DataFrame) -> Iterator[Block]:
    if pair_columns.empty:
        return
    is_word = pair_columns["word"].notna()
    what = "words" if is_word.all() else "columns and words" if is_word.any() else "columns"
    yield Paragraph(
        sentences(
            f"These {what} best separate the training rows of a pair, each by itself. Separation is the area "
            "under the ROC curve: 50% is no better than a coin.",
            "" if is_word.all() else "A range is that of a class's middle half.",
            "Beside a word stands the share of a class's rows that have it." if is_word.any() else "",
        ),
        "note",
    )
    for (first, second), lines in pair_columns.groupby(["first", "second"], sort=False):
        rows = [
            [
                line.column if pd.isna(line.word) else f"{line.column}: “{line.word}”",
                line.in_first,
                line.in_second,
                TableCell(f"{line.separation:.0%}", bar=Bar(lead := 2 * line.separation - 1, 0, lead, 1)),
            ]
            for line in lines.itertuples()
        ]
        headings = [
            "Column or word" if is_word.any() else "Column",
            f"In {first}",
            f"In {second}",
            "Separation",
        ]
        doubt = "With so few rows or so little difference, these could be chance."
        note = "" if lines["is_clear"].any() else doubt
        yield TableBlock(headings, rows, f"“{first}” or “{second}”?", note, prose=headings[1:3])


def _kept(choice: Choice) -> Iterator[Block]:
    """The opening names them, unless they are many."""
    if len(columns := words.kept_columns(choice)) > MOST_COLUMNS_IN_PROSE:
        yield Paragraph(listing(columns, len(columns)) + ".")


def _to_predict(choice: Choice) -> Iterator[Block]:
    path = "model.dgse" if choice.model_path is None else str(choice.model_path)
    command = ["dgse", "predict", f"./{path}" if path.startswith(("-", "~")) else path, "new-rows.csv"]
    n_columns = len(choice.procedure.required_features)
    columns = "one column" if n_columns == 1 else f"{n_columns:,} columns in any order"
    saving = 'Save the model with choice.model.save("model.dgse").' if choice.model_path is None else ""
    yield Paragraph(sentences(saving, f"To predict new rows, which need the model's {columns}:"))
    yield Paragraph(shlex.join([*command, "--out", "predictions.csv"]), "command")
