"""Parquet files and folders of them, through pyarrow."""

import re
from typing import Any

import pandas as pd

from dgse.data.formats.base import Cells, OpenTable, Request
from dgse.data.formats.limits import check_size
from dgse.data.labels import declared_order
from dgse.data.locations import Location
from dgse.data.not_data import index_note
from dgse.support.messages import listed


def open_parquet(location: Location, request: Request) -> OpenTable:
    """Read all the rows. A categorical column is text, and a named index becomes a column."""
    try:
        import pyarrow
        import pyarrow.dataset
    except ImportError as error:
        raise ValueError(f"reading Parquet needs pyarrow ({error}): pip install 'dgse[parquet]'.") from None
    try:
        frame = _read(pyarrow, location)
    except pyarrow.ArrowException as error:
        raise ValueError(f"the file is damaged, or is not Parquet ({error}).") from None
    unnamed = [f"__index_level_{i}__" if name is None else None for i, name in enumerate(frame.index.names)]
    has_index = any(unnamed) and not isinstance(frame.index, pd.RangeIndex)
    if request.keep_index or request.known_names.intersection(unnamed):
        frame.index.names = [new or old for new, old in zip(unnamed, frame.index.names, strict=True)]
        has_index = False
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    names = [str(name) for name in frame.columns]
    frame.columns = range(len(names))
    categories = {i: column for i, column in frame.items() if isinstance(column.dtype, pd.CategoricalDtype)}
    return OpenTable(
        names=names,
        load=lambda _: Cells(frame, lambda row: f"row {row + 1}", has_types=True),
        declared_text=frozenset(categories),
        declared_orders={i: declared_order(column) for i, column in categories.items()},
        notes=(index_note([]),) * has_index,
    )


def _read(pyarrow: Any, location: Location) -> pd.DataFrame:
    options = {"filesystem": None if location.is_local else location.fs, "format": "parquet"}
    partitions = pyarrow.dataset.HivePartitioning.discover(infer_dictionary=True)
    dataset = pyarrow.dataset.dataset(location.path, **options)
    if len(dataset.files) > 1 or location.fs.isdir(location.path):
        # Dask numbers its parts without padding, so that part.10 would come before part.2.
        files = sorted(dataset.files, key=_by_number)
        options |= {"partitioning": partitions, "partition_base_dir": location.path}
        dataset = pyarrow.dataset.dataset(files, **options)
        # pyarrow would go by the first part alone, and drop the columns that only others have.
        schemas = [part.physical_schema for part in dataset.get_fragments()]
        for file, schema in zip(files, schemas, strict=True):
            if odd := set(schema.names) ^ set(schemas[0].names):
                part = file.rpartition("/")[2]
                raise ValueError(
                    f"the part {part!r} and the first differ in the columns {listed(sorted(odd))}."
                )
        schema = pyarrow.unify_schemas([dataset.schema, *schemas], promote_options="permissive")
        dataset = pyarrow.dataset.dataset(files, schema=schema, **options)
    check_size(dataset.count_rows(), len(dataset.schema))
    # Nullable types keep long integer ids exact in a column with gaps.
    nullable = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    return dataset.to_table().to_pandas(types_mapper=nullable.get, split_blocks=True, self_destruct=True)


def _by_number(path: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path))]
