"""Bring together what a table's partitions have for each bucket, through Dask's peer-to-peer shuffle."""

import pickle
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

from dgse.data.formats.base import Cells
from dgse.engine.partitions import PartitionRunner

Split = Callable[..., dict[int, Any]]


def shuffle(
    table: PartitionRunner, split: Split, combine: Callable[..., Any], n_buckets: int, *shared: Any
) -> list[Delayed]:
    """Give ``combine(bucket, pieces, *shared)`` for each bucket.

    ``split(cells, index, *shared)`` cuts a partition into a dict of bucket to piece. The pieces wait on the
    workers' disks, and arrive in no particular order.
    """
    frame = dd.from_delayed(table.delayed(_split, split, *shared), meta=_packed({}), verify_meta=False)
    divisions = [*range(n_buckets), n_buckets - 1] if n_buckets > 1 else [0, 1]
    buckets = frame.set_index("bucket", divisions=divisions, shuffle_method="p2p").to_delayed()
    return [dask.delayed(_combine)(bucket, rows, combine, *shared) for bucket, rows in enumerate(buckets)]


def _split(cells: Cells, index: int, split: Split, *shared: Any) -> pd.DataFrame:
    pieces = _packed(split(cells, index, *shared))
    pa.default_memory_pool().release_unused()  # Dask would count it against the worker's limit.
    return pieces


def _packed(pieces: dict[int, Any]) -> pd.DataFrame:
    """One cell for each piece, since the shuffle's cost grows with the columns of every shard."""
    buckets = list(pieces)
    packed = [pickle.dumps(pieces.pop(bucket), pickle.HIGHEST_PROTOCOL) for bucket in buckets]
    as_bytes = pd.ArrowDtype(pa.large_binary())
    return pd.DataFrame({"bucket": pd.array(buckets, "int64"), "piece": pd.array(packed, as_bytes)})


def _combine(bucket: int, rows: pd.DataFrame, combine: Callable[..., Any], *shared: Any) -> Any:
    return combine(bucket, [pickle.loads(piece) for piece in rows["piece"]], *shared)
