"""The report of a sweep, of ensembles or of feature selection."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from dgse.report import score_tables, shared
from dgse.report.blocks import Block, Figure, Paragraph, Report, Section, TableBlock, TableCell
from dgse.report.frames import chosen_params, setting_text
from dgse.report.plots import canvas, codes, comparisons, curves
from dgse.report.statistics import classes, grid
from dgse.report.statistics.comparison import Comparison, Entry
from dgse.report.statistics.features import read_clusters
from dgse.report.statistics.intervals import score_intervals
from dgse.report.statistics.scores import Scores, read_curves
from dgse.report.words.features import Recommendation
from dgse.report.words.phrases import p_text, sentence_case
from dgse.report.words.verdict import Verdict
from dgse.scores.metrics import Metric
from dgse.support.messages import counted

# Past these, the page would take long to write and to open.
MOST_DATASETS_IN_DETAIL = 30
MOST_FAILURES = 200
LONGEST_ERROR = 600
MOST_OPEN_DATASETS = 3


def sweep_report(verdict: Verdict) -> Report:
    comparison = verdict.comparison
    kind = "Feature selection" if grid.is_feature_sweep(comparison.results) else "Classifier comparison"
    sizes = f"{counted(len(comparison.methods), 'method')} on {counted(len(verdict.datasets), 'dataset')}"
    detailed, others = verdict.datasets[:MOST_DATASETS_IN_DETAIL], score_tables.other_scores(comparison)
    datasets: list[Block] = [_dataset_section(verdict, name, others) for name in detailed]
    if len(detailed) < len(verdict.datasets):
        datasets.append(Paragraph("For the other datasets, report on a slice of the grid.", "note"))
    cost = Section("Cost of each method", details=score_tables.cost_tables(comparison), is_closed=True)
    blocks: list[Block] = [
        *verdict.paragraphs(),
        Section(
            "Scores",
            [*score_tables.main_table(comparison, others), *verdict.audit()],
            _curves(comparison, detailed),
        ),
        Section("Stability", details=score_tables.stability_table(comparison)),
        Section("Failures", _failures(comparison)),
        Section("Across datasets", details=_across_datasets(verdict)),
        Section("Each dataset", details=datasets) if len(datasets) > 1 else datasets[0],
        Section("Chosen parameters", _searches(comparison.results)),
        Section("Cost and settings", details=[cost, shared.how_it_was_run(comparison.results.attrs)]),
    ]
    return Report(f"{kind}: {sizes}", blocks)


def _curves(comparison: Comparison, datasets: list[str]) -> Iterator[Block]:
    results, metric = comparison.results, comparison.metric
    along_k = grid.is_feature_sweep(results)
    if not along_k and f"{metric.name}_by_size" not in results:
        return
    key = {method: position for position, method in enumerate(comparison.methods)}
    title = f"{metric.capitalised} against {'k' if along_k else 'ensemble size'}"
    for name in datasets:
        found = read_curves(results, name, metric)
        if found.count().max() > 1:
            note = "A dotted line is " + ("all columns." if along_k else "a method with only one size.")
            if not found.attrs["pooled"]:
                note += " These are means over folds, which can be higher than pooled scores."
            size = (5, 2.8) if len(datasets) == 1 else (2.9, 2)
            yield Figure(
                f"{name}: {title}", note, partial(curves.draw_curves, curves=found, metric=metric), size, key
            )


def _failures(comparison: Comparison) -> Iterator[Block]:
    scores = comparison.by_row
    errors, datasets = grid.read_by_row(comparison.results, "error", "fold"), scores.rows.get_level_values(0)
    failed = Counter(
        (scores.methods[method], datasets[row], " ".join(errors[row, method, fold].split())[:LONGEST_ERROR])
        for row, method, fold in np.argwhere(scores.status == "failed")
    )
    items = [
        f"{method} failed on {counted(n_folds, 'fold')} of {dataset}: {error}"
        for (method, dataset, error), n_folds in failed.items()
    ]
    if len(items) > MOST_FAILURES:
        items[MOST_FAILURES:] = [f"The grid's variable `error` has the other {len(items) - MOST_FAILURES:,}."]
    if items:
        yield Paragraph("", items=items, n_printed=3)


def _across_datasets(verdict: Verdict) -> Iterator[Block]:
    comparison = verdict.comparison
    if min(comparison.block.shape) < 2:
        return
    note = "A black bar joins methods that do not differ significantly (Wilcoxon's test, Holm, 5%)."
    if not verdict.is_general:
        note += " With so few datasets, no difference can be significant."
    size = 3.6, 0.8 * comparisons.ranks_height(comparison)
    yield Figure(
        "Critical-difference diagram", note, partial(comparisons.draw_ranks, comparison=comparison), size
    )
    method = comparisons.gain_subject(comparison)
    yield Figure(
        f"Gain of {method} over each rival",
        f"Above zero, {method} has the better score. Datasets run from most classes to fewest.",
        partial(comparisons.draw_gain, comparison=comparison, method=method),
        (0.8 * comparisons.gain_width(comparison), 2.5),
        {rival: position for position, rival in enumerate(comparison.methods) if rival != method},
    )
    tests = _tests(comparison.wilcoxon, comparison.metric, "typical_difference")
    yield shared.folded("Wilcoxon's test for every pair", tests)
    records = {
        pair: f"{record['wins']} / {record['ties']} / {record['losses']}"
        for pair, record in comparison.records.to_dict("index").items()
    }
    rows = [
        [name, *(records.get((name, rival), "") for rival in comparison.methods)]
        for name in comparison.methods
    ]
    note = (
        "Datasets on which the row's method is significantly better than the column's, not significantly "
        "different, and significantly worse. Each pair is tested without Holm's correction, so this is less "
        "strict than the verdict. A pair with a missing fold is not counted."
    )
    table = TableBlock(["Method", *comparison.methods], rows, note=note)
    yield shared.folded("Wins / ties / losses", table)


def _tests(tests: pd.DataFrame, metric: Metric, difference: str) -> TableBlock:
    gaps = tests[difference].astype(float).fillna(tests["difference"].astype(float))
    rows = [
        [
            *(test.method_name, test.rival, shared.estimate(metric, gap, test.low, test.high)),
            *(p_text(test.p_value), p_text(test.p_holm), test.outcome),
        ]
        for test, gap in zip(tests.itertuples(), gaps, strict=True)
    ]
    headings = ["Method", "Rival", shared.in_points("Difference", metric), "p", "p, Holm", "Outcome"]
    note = "The method's score less the rival's, with its 95% interval. The outcome is by Holm's p."
    return TableBlock(headings, rows, note=note, n_names=2)


def _dataset_section(verdict: Verdict, name: str, others: list[Scores]) -> Section:
    nouns = {"n_rows": ["row"], "n_features": ["feature"], "n_classes": ["class", "classes"]}
    results = grid.at(verdict.comparison.results[list(nouns)], dataset=name)
    sizes = ", ".join(counted(int(grid.read(results, size)), *noun) for size, noun in nouns.items())
    is_closed = len(verdict.datasets) > MOST_OPEN_DATASETS
    return Section(f"{name}: {sizes}", (), _dataset(verdict, name, others), is_closed, name)


def _dataset(verdict: Verdict, name: str, others: list[Scores]) -> Iterator[Block]:
    comparison = verdict.comparison
    if verdict.is_general:
        yield Paragraph(f"On {name}, {verdict.on_dataset(name)}")
    if not (entries := comparison.best_entries(name)):
        return
    if name in verdict.recommendations:
        yield from _columns(comparison, name, verdict.recommendations[name])
    yield shared.methods_table(
        score_intervals(comparison, name),
        comparison.metric,
        comparisons.baseline_of(comparison, name),
        score_tables.score_columns(others, entries),
        "Every score, from the best method down",
        "With 95% intervals. Methods share their rows, so two can overlap and yet differ significantly.",
    )
    if not (tests := comparison.dataset_tests[name]).empty:
        over_k = ", on the average over k" if comparison.averages_over_k else ""
        table = _tests(tests, comparison.metric, "pooled_difference")
        yield shared.folded(f"{sentence_case(comparison.test_name)} for every pair{over_k}", table)
    if comparison.class_totals.actual[entries[0].place].any():
        yield _predictions(comparison, entries[0])
    yield Section("Code", details=_code(comparison.results, entries))


def _columns(comparison: Comparison, name: str, advice: Recommendation) -> Iterator[Block]:
    pick, kept = advice.selection, advice.kept
    stand_ins = [
        ", ".join(f"{other} ({value:.2f})" for other, value in each.items()) for each in kept["stand_ins"]
    ]
    headings = ["Column", "Folds", "Stand-ins (correlation)"][: 3 if any(stand_ins) else 2]
    rows = [
        [row.feature, f"{row.folds} of {row.n_folds}", others]
        for row, others in zip(kept.itertuples(), stand_ins, strict=True)
    ]
    title = f"The {counted(advice.count, 'column')} that {pick.method} kept most often at k = {pick.k}"
    note = "Each fold selects from its own rows. A stand-in is a dropped column that correlates with it."
    yield TableBlock(headings, rows[: advice.count], title, note, prose=headings[2:])
    if others := rows[advice.count :]:
        table = TableBlock(headings, others, prose=headings[2:])
        yield shared.folded(f"{counted(len(others), 'other column')} that some folds kept", table)
    if clusters := read_clusters(comparison.results, name, metric=comparison.metric.name):
        yield Figure(
            f"Clusters of {clusters.method} at k = {clusters.k}",
            "In the first fold. Each dot is a column that was dropped; the further right, the better it "
            "could stand in for the kept one.",
            partial(curves.draw_clusters, clusters=clusters),
            (2.8, curves.clusters_height(clusters) - 0.9),
        )


def _predictions(comparison: Comparison, best: Entry) -> Section:
    entry = best.slice(comparison.results)
    counts, n_rows = classes.confusion_counts(entry), int(grid.read(entry, "n_rows"))
    blocks = shared.class_blocks(classes.class_scores(counts))
    blocks += shared.mistake_blocks(counts, classes.calibration_bins(entry), n_rows)
    if counts.to_numpy().sum() > n_rows:
        blocks.insert(0, Paragraph("Counts are summed over the repeats.", "note"))
    return Section(f"Out-of-fold predictions of {best.name}{canvas.coverage_note(entry)}", details=blocks)


def _code(results: xr.Dataset, entries: list[Entry]) -> Iterator[Block]:
    """The code and the class tree of the best methods that have them."""
    if grid.is_feature_sweep(results):
        return
    for entry in entries:
        if not (code := classes.code_matrix(entry.slice(results))).empty:
            yield _code_matrix(entry.method, code)
            break
    for entry in entries:
        linkage, leaves = classes.class_tree(entry.slice(results))
        if len(linkage):
            draw = partial(codes.draw_dendrogram, linkage=linkage, leaves=leaves)
            note = "In the first fold. Similar classes join first."
            yield Figure(f"Class tree of {entry.method}", note, draw, (3.2, codes.tree_height(len(leaves))))
            break


def _code_matrix(method: str, code: pd.DataFrame) -> TableBlock | Figure:
    title, n_members = f"Code of {method}", code.shape[1]
    note = (
        f"In the first fold{', its first 200 members' if n_members >= 200 else ''}. A column is a member. "
        "Classes of one colour are one class to it, and it leaves out the blank ones."
    )
    figure = Figure(title, note, partial(codes.draw_code_matrix, code=code), codes.code_size(code))
    if max(code.shape) > shared.MOST_CLASSES_AS_TABLE:
        return figure
    rows: list[list[TableCell | str]] = [[name] for name in code.index]
    for (row, member), colour in np.ndenumerate(codes.symbol_colours(code)):
        rows[row].append(
            TableCell(str(code.iat[row, member]), colour=codes.SYMBOL_COLOURS[colour - 1]) if colour else ""
        )
    return TableBlock(
        ["Class", *map(str, range(1, n_members + 1))], rows, title, note, is_matrix=True, figure=figure
    )


def _searches(results: xr.Dataset) -> Iterator[Block]:
    """The commonest choice of each search comes first, so that the terminal shows those."""
    chosen, items = chosen_params(results), []
    places = chosen.groupby(list(chosen.columns[:-3]), sort=False).cumcount()
    for row in chosen.iloc[np.argsort(places, kind="stable")].itertuples():
        method = f"{row.method_name} at k = {row.k}" if "k" in chosen else row.method_name
        setting = setting_text(row.chosen_params)
        items.append(
            f"On {row.dataset}, {method} chose {setting} in {row.folds} of {counted(row.n_folds, 'fold')}."
        )
    if items:
        yield Paragraph("", items=items, n_printed=8)
