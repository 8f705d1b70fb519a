"""Bring together what many partitions have for each bucket, through Dask's peer-to-peer shuffle."""

import pickle
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

_PIECE = pd.ArrowDtype(pa.large_binary())


def shuffle(
    partitions: list[Delayed], n_buckets: int, function: Callable[..., Any], *args: Any
) -> list[Delayed]:
    """For each bucket, ``function(*args, bucket, pieces)``. Each partition is a dict of bucket to piece.

    The pieces wait on the workers' disks, and arrive in no particular order.
    """
    frames = [dask.delayed(_as_frame)(partition) for partition in partitions]
    table = dd.from_delayed(frames, meta=_as_frame({}), verify_meta=False)
    divisions = [*range(n_buckets), n_buckets - 1] if n_buckets > 1 else [0, 1]
    buckets = table.set_index("bucket", divisions=divisions, shuffle_method="p2p").to_delayed()
    return [dask.delayed(_apply)(function, *args, bucket, frame) for bucket, frame in enumerate(buckets)]


def _as_frame(pieces: dict[int, Any]) -> pd.DataFrame:
    # One cell for each piece, since the shuffle's cost grows with the columns of every shard.
    packed = [pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in pieces.values()]
    return pd.DataFrame({"bucket": pd.array(list(pieces), "int64"), "piece": pd.array(packed, _PIECE)})


def _apply(function: Callable[..., Any], *args: Any) -> Any:
    *args_, frame = args
    return function(*args_, [pickle.loads(piece) for piece in frame["piece"]])
