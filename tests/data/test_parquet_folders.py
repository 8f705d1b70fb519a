"""Parquet as Spark, Hive and pandas write it."""

from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dgse.data import read_table

FRAME = pd.DataFrame({"a": [0.5, 1.5], "y": ["u", "v"]})


def put(path, frame=FRAME):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path, index=False)


def test_parquet_folder_with_partitions(tmp_path):
    frame = pd.DataFrame({"a": [0.5, 1.5, 2.5], "site": [1, 2, 2], "y": ["u", "v", "u"]})
    frame.to_parquet(tmp_path / "t", partition_cols=["site"])
    (tmp_path / "t" / "_SUCCESS").touch()
    table = read_table(tmp_path / "t", target="y", groups="site")
    assert (table.X.to_dict("list"), table.groups.tolist()) == ({"a": [0.5, 1.5, 2.5]}, ["1", "2", "2"])


def test_parquet_parts_may_differ_in_types_but_not_in_columns(tmp_path):
    pd.DataFrame({"a": [1], "b": [None], "y": ["u"]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": [1.5], "b": ["red"], "y": ["v"]}).to_parquet(tmp_path / "2.parquet")
    assert read_table(tmp_path).X.iloc[1].tolist() == [1.5, "red"]
    pd.DataFrame({"a": [1], "b": ["red"], "c": [1], "y": ["v"]}).to_parquet(tmp_path / "3.parquet")
    with pytest.raises(ValueError, match=r"'3\.parquet' and the first differ in the columns 'c'"):
        read_table(tmp_path)


def test_parquet_keeps_a_declared_class_order(tmp_path):
    y = pd.Categorical(["hi", "lo"], ["lo", "hi"], ordered=True)
    pd.DataFrame({"a": [1, 2], "y": y}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").classes.tolist() == ["lo", "hi"]


def test_partition_values_are_typed_like_any_column(tmp_path):
    put(tmp_path / "_at=2024-01-31 10%3A30%3A00/kg=1.5/zip=01/000000_0")
    put(tmp_path / "_at=2024-02-01 00%3A00%3A00/kg=__HIVE_DEFAULT_PARTITION__/zip=10/000000_0")
    X = read_table(tmp_path, target="y").X
    assert X.iloc[0].to_dict() == {"a": 0.5, "_at": datetime(2024, 1, 31, 10, 30), "kg": 1.5, "zip": "01"}
    assert X["kg"].isna().tolist() == [False, False, True, True]


def test_what_spark_leaves_beside_its_parts_is_no_data(tmp_path):
    put(tmp_path / "part-0.snappy.parquet")
    put(tmp_path / "part-1.snappy.parquet", pd.DataFrame({"a": [], "y": []}))
    put(tmp_path / "_temporary/0/part-2.snappy.parquet")
    (tmp_path / ".part-0.snappy.parquet.crc").write_bytes(b"crc")
    (tmp_path / "old_$folder$").touch()
    assert read_table(tmp_path).y.tolist() == ["u", "v"]


def test_hives_strings_and_timestamps(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(1500, 1, 1)], "y": [b"u", "\xe9".encode()]})
    pq.write_table(table, tmp_path / "000000_0", use_deprecated_int96_timestamps=True, store_schema=False)
    read = read_table(tmp_path / "000000_0")
    assert (read.X["until"].dt.year.tolist(), read.y.tolist()) == ([9999, 1500], ["u", "\xe9"])


def test_a_named_range_index_is_a_column(tmp_path):
    FRAME.set_axis(pd.RangeIndex(5, 9, 2, name="n")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").X["n"].tolist() == [5, 7]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
@pytest.mark.parametrize("inside", ["", "data", "data/day=1"])
def test_a_folder_with_a_transaction_log_is_refused(tmp_path, log, kind, inside):
    put(tmp_path / "data/day=1/part.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(ValueError, match=kind):
        read_table(tmp_path / inside)
