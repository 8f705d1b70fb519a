"""Files that would exhaust memory are refused first."""

import bz2
import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

from dgse.data import read_table
from dgse.support import memory


@pytest.mark.parametrize(
    ("piece", "message"),
    [
        (b"1", "line 2 is longer than the limit"),
        (b"1,u\n", "expands over 100 times"),
        (b"1," * 500 + b"u\n", "expands"),
    ],
    ids=["endless line", "short rows", "long rows"],
)
def test_a_small_file_that_expands_without_end(read, piece, message):
    member = gzip.compress(piece * (10**6 // len(piece)))
    with pytest.raises(ValueError, match=message):
        read(gzip.compress(b"a,y\n") + member * 5000, "t.csv.gz")


def test_a_repetitive_table_of_ordinary_size_is_read(read):
    assert len(read(bz2.compress(b"a,y\n" + b"1,u\n2,v\n" * 10_000), "t.csv.bz2").y) == 20_000


@pytest.mark.parametrize("sep", ",; ")
def test_too_many_columns(read, sep):
    with pytest.raises(ValueError, match="300,001 columns are too many"):
        read((f"1{sep}" * 300_000 + "u\n") * 2)


def test_more_cells_than_memory_holds(read, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    attributes = "".join(f"@attribute a{i} real\n" for i in range(2000))
    with pytest.raises(ValueError, match=r"2,000 columns needs about .* GB of memory"):
        read(f"@relation r\n{attributes}@data\n" + "{0 1}\n" * 5000, "t.arff")
    with pytest.raises(ValueError, match="GB of memory"):
        read("a,y\n" + "1,u\n2,v\n" * 10**6)
    pd.DataFrame({"a": False, "y": False}, index=range(2 * 10**6)).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="GB of memory"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("index", [20_000, 100_000])
def test_libsvm_with_a_stray_index(read, index):
    with pytest.raises(ValueError, match=f"indices up to {index:,} are too many, with 3 in use"):
        read("1 1:1\n2 2:1\n" * 20 + f"1 {index}:1\n", "t.svm")


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [["a", "y"], *[[1.5, "u"], [2.5, "v"]] * 20]:
        sheet.append(row)
    return sheet


@pytest.mark.parametrize("cell", ["XFD1", "XFD7", "ALL5000"])
def test_workbook_with_a_stray_cell(tmp_path, sheet, cell):
    sheet[cell] = "x"
    sheet.parent.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=f"cell {cell} has a value far beside the table"):
        read_table(tmp_path / "t.xlsx")


def test_workbook_with_a_far_cell_that_is_only_formatted(tmp_path, sheet):
    sheet["XFD7"].number_format = "0.00"
    sheet.parent.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").X.shape == (40, 1)


def test_workbook_that_expands_without_end(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(101 * 10**6))
    with pytest.raises(ValueError, match="expands over 100 times"):
        read_table(tmp_path / "t.xlsx")
