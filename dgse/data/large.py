"""Open a large table in three passes: count its labels, draw a sample, and hold every row against that."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.audit.features import alone_if_missing, first_rows, merge_groups, sizes
from dgse.data.audit.likeness import class_agreement
from dgse.data.columns import column_names
from dgse.data.findings import Finding
from dgse.data.formats.base import Cells, Request
from dgse.data.formats.parquet import declared_categories
from dgse.data.leak_keys import LeakKeys, can_trace, hash_rows
from dgse.data.locations import reading
from dgse.data.new_rows import RowReader
from dgse.data.partitions import PartitionMap, Partitions, with_plain_strings
from dgse.data.read import ReadOptions
from dgse.data.ref import Contents, TableRef
from dgse.data.sampling import draw_sample, written_labels
from dgse.data.schema import Schema
from dgse.data.source import TableSource
from dgse.data.table import Table, column_position
from dgse.data.values.typer import FeatureTyper
from dgse.data.whole import PartitionTyper, WholeTable, summarise
from dgse.support.fingerprints import fingerprint
from dgse.support.messages import option

# An id that recurs in this share of the sample's rows, with this agreement in class, names subjects.
_RECURRING, _AGREEING = 0.005, 0.2
_UNTRACEABLE = Finding.doubt(
    "sample",
    "a test row's near duplicates cannot be found beyond the sample, so any model that is tested on this "
    "table's rows is trained on the sample alone. To test one of every row, give the column that names each "
    f"record as {option('groups', 'COLUMN')}.",
)


def open_large(source: TableSource, partitions: Partitions, each: PartitionMap) -> TableRef:
    """Give the table of a sample, typed and audited as any other, with the `whole` that it stands for."""
    draw = _draw_from_frame if partitions.location is None else _draw_from_files
    table, sample, starts, names, target, groups = draw(source, partitions, each)
    positions, n_sampled = table.X.index.to_numpy(), len(table.X)
    ref = source.audited(source.contents_of(table))
    table = ref.held.table
    leak_keys = LeakKeys.find(table, sample, names, groups, ref.holdout)
    typer = _typer(ref, sample, positions, starts, names, target, leak_keys.time, source.read_options)
    as_written = set(range(len(names))).difference(map(typer.found.get, typer.reader.needs.numbers))
    partitions = partitions.reading(as_written)
    summaries = each(partitions, summarise, typer, leak_keys, len(ref.columns), positions)
    keys = np.hstack([*(summary.keys for summary in summaries), _test_keys(table, n_sampled, leak_keys)])
    if source.group_copies is None:
        keys = leak_keys.unless_by_chance(keys, table, ref.targets)
    elif not source.group_copies:
        keys[: 1 + len(leak_keys.alike_in)] = 0
    places = [summary.places for summary in summaries if summary.places is not None]
    class_sizes = np.sum([summary.class_sizes for summary in summaries], axis=0)
    whole = WholeTable(
        classes=ref.classes,
        class_sizes=np.pad(class_sizes, (0, len(ref.classes) - len(class_sizes))),
        fingerprint=fingerprint(
            ref.fingerprint, sum(summary.ordered_digest for summary in summaries) % 2**64
        ),
        partitions=partitions,
        typer=typer,
        n_features=len(ref.columns),
        digests=[summary.digest for summary in summaries],
        leak_keys=leak_keys,
        positions=np.pad(positions, (0, ref.n_rows - n_sampled), constant_values=-1),
        keys=keys,
        places=np.concatenate(places) if places else None,
        can_hold_back=can_trace(keys[:, :n_sampled], None if ref.groups is None else ref.groups[:n_sampled]),
    )
    counts = f": {whole.n_rows} rows, typed and audited on a sample of {n_sampled} rows"
    description = ref.description.replace(f": {n_sampled} rows, ", f"{counts} with ", 1)
    findings = ref.findings if whole.can_hold_back else (*ref.findings, _UNTRACEABLE)
    ref = replace(ref, description=description, findings=findings, fingerprint=whole.fingerprint, whole=whole)
    return _with_recurring_ids(ref, whole) if source.audit else ref


Drawn = tuple[Table, Cells, np.ndarray, list[str], int, str | None]


def _draw_from_files(source: TableSource, partitions: Partitions, each: PartitionMap) -> Drawn:
    options, location = ReadOptions.of(**source.file_options), partitions.location
    assert location is not None
    names = column_names(partitions.header)
    with reading(source.data, options.storage_options):
        roles = options.roles(partitions.header)
    sample, starts = draw_sample(partitions, roles.target, roles.as_written, each)
    declared = declared_categories(sample.frame)
    opened = replace(
        partitions.header,
        load=lambda _: sample,
        declared_text=partitions.header.declared_text.union(declared),
        declared_orders=declared,
    )
    with reading(source.data, options.storage_options):
        table = options.table(opened, location)
    return table, sample, starts, names, roles.target, None if roles.groups is None else names[roles.groups]


def _draw_from_frame(source: TableSource, partitions: Partitions, each: PartitionMap) -> Drawn:
    columns, names = source.data.columns, partitions.header.names
    options = source.frame_options(columns)
    target, groups = column_position(columns, options["target"], "the target"), options.get("groups")
    groups = None if groups is None or groups is False else names[column_position(columns, groups, "groups")]
    sample, starts = draw_sample(partitions, target, set(), each)
    frame = with_plain_strings(sample.frame).set_axis(columns, axis=1).set_axis(sample.positions)
    return Table.from_frame(frame, **options), sample, starts, names, target, groups


def _typer(
    ref: TableRef,
    sample: Cells,
    positions: np.ndarray,
    starts: np.ndarray,
    names: list[str],
    target: int,
    time: tuple[str, ...],
    options: dict[str, Any],
) -> PartitionTyper:
    """The sample has rows of every label, so it shows which class each is, if any."""
    table = ref.held.table.take(slice(len(positions)))
    assert sample.positions is not None
    sample = sample.without(~np.isin(sample.positions, positions))
    codes, labels = written_labels(sample, target)
    targets = {
        labels[code]: int(ref.targets[row])
        for code, row in zip(*np.unique(codes, return_index=True), strict=True)
    }
    stated = {name: options[name] for name in ("decimal", "day_first", "year_first") if name in options}
    request = Request.of(missing=table.conventions.missing, **stated)
    if others := {names.index(name): name for name in time if name not in ref.columns}:
        typer = FeatureTyper(sample, request)
        X = pd.concat([table.X, typer.convert(others).set_axis(table.X.index)], axis=1)
        table = table.updated(X=X, conventions=table.conventions.adding(typer.conventions()))
    reader, places = RowReader(Schema.of(table)), {name: position for position, name in enumerate(names)}
    found = {name: places[name] for name in reader.needs.names}
    return PartitionTyper(ref.name, starts, target, targets, reader, found, request)


def _test_keys(table: Table, n_sampled: int, leak_keys: LeakKeys) -> np.ndarray:
    """Of a test table's rows, which follow the sample's. They have only features and groups."""
    test = table.take(slice(n_sampled, None))
    keys = leak_keys.of_features(test.X, hash_rows(test.X))
    for column in leak_keys.naming:
        has_groups = test.groups is not None and column.name == table.groups_column
        keys.append(column.keys_of(pd.Series(test.groups)) if has_groups else np.zeros_like(keys[0]))
    return np.array(keys)


def _with_recurring_ids(ref: TableRef, whole: WholeTable) -> TableRef:
    """Too few of a small subject's rows meet in the sample for the audit to see. Keep them together."""
    groups, findings = ref.groups, list(ref.findings)
    for column, keys in zip(
        whole.leak_keys.naming, whole.keys[1 + len(whole.leak_keys.alike_in) :], strict=True
    ):
        values = alone_if_missing(pd.arrays.IntegerArray(keys, keys == 0))
        joined = merge_groups(values, groups)
        is_parted = sizes(joined) > (1 if groups is None else sizes(groups))
        if is_parted.mean() < _RECURRING or np.bincount(joined).max() > len(joined) / 2:
            continue
        if class_agreement(values, ref.targets).kappa >= _AGREEING:
            message = (
                f"Column {column.name!r} names subjects, which have several rows in the whole table, so each "
                f"one's rows stay in one fold. To undo that, give {option('groups', False)}."
            )
            groups, findings = joined, [*findings, Finding("subjects", (column.name,), "grouped", message)]
    if groups is None or groups is ref.groups:
        return ref
    names = ref.held.table.groups
    table = ref.held.table.updated(
        groups=groups if names is None else names[first_rows(groups)][groups], findings=tuple(findings)
    )
    return replace(ref, groups=groups, findings=table.findings, contents=Contents(table))
