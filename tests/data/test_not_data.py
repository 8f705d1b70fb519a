"""Row indexes, and rows that are not data."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from dgse.data import Table, read_table

pytestmark = pytest.mark.filterwarnings("error")
FRAME = pd.DataFrame({"a": np.arange(12) / 4, "y": ["u", "v"] * 6}, index=np.arange(12) * 7 % 12)
WRITERS = {
    "pandas.csv": FRAME.to_csv,
    "pandas.xlsx": FRAME.to_excel,
    "pandas.parquet": FRAME.to_parquet,
    "names.csv": FRAME.rename(index="row {}".format).to_csv,
    "levels.csv": FRAME.set_index([FRAME.index, FRAME.index // 2]).to_csv,
    "reset.csv": lambda path: FRAME.reset_index().to_csv(path, index=False),
    "twice.csv": FRAME.rename_axis("Unnamed: 0").reset_index().to_csv,
    "r.csv": lambda path: FRAME.to_csv(path, index_label=False),
    "r.txt": lambda path: FRAME.to_csv(path, index_label=False, sep=" ", quoting=2),
    "r.tsv": lambda path: FRAME.rename(index="s{}".format).to_csv(path, index_label=False, sep="\t"),
    "dask.parquet": dd.from_pandas(FRAME.reset_index(drop=True), npartitions=12).to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_saved_row_index_is_left_out_unless_kept(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name)
    assert table.X.to_dict("list") == {"a": FRAME["a"].tolist()}
    assert "left out the row index" in table.describe()
    kept = read_table(tmp_path / name, keep_index=True)
    assert list(kept.X)[-1] == "a" != next(iter(kept.X))
    assert list(read_table(tmp_path / name, drop=list(kept.X)[:-1]).X) == ["a"]


def test_a_row_index_can_be_named_for_any_role(read):
    content = FRAME.to_csv()
    assert list(read(content, drop=0).X) == list(read(content, drop="Unnamed: 0").X) == ["a"]
    assert read(content, groups="x0").groups[:2].tolist() == ["0", "7"]


@pytest.mark.parametrize(
    "content", [",a,y\n0.5,1,u\n0.7,2,v\n", ",a,y\nm,1,u\nm,2,v\n", "index,a,y\n3,1,u\n3,2,v\n"]
)
def test_a_feature_is_not_taken_for_an_index(read, content):
    assert read(content).X.shape == (2, 2)


@pytest.mark.parametrize("frame", [FRAME, FRAME.assign(a=["p", "q", "r"] * 4)], ids=["numbers", "text"])
def test_repeated_headers_are_skipped(read, tmp_path, frame):
    table = read(frame.to_csv() * 3)
    assert table.X["a"].tolist() == frame["a"].tolist() * 3
    assert "skipped 2 repeats of the header" in table.describe()
    joined = pd.read_csv(tmp_path / "t.csv")
    assert Table("t", joined.drop(columns="y"), joined["y"]).X["a"].tolist() == table.X["a"].tolist()


def test_lines_keep_their_numbers_after_skipped_rows(read):
    with pytest.raises(ValueError, match="line 6, column 'a' holds 'x'"):
        read("a,y\n1.5,u\na,y\n2.5,\n3.5,v\nx,u\n", skip_unlabelled=True)


def test_rows_that_happen_to_equal_the_header_are_kept(read):
    assert len(read("a,b\na,b\na,c\nc,b\n", header=True).y) == 3


def test_a_row_of_totals_is_skipped(read):
    table = read("kind,a\nu,1\nv,2\nTotal,3\n", target="kind")
    assert (table.y.tolist(), "row of totals" in table.describe()) == (["u", "v"], True)
    for last in ("3,,Total", "3,Sum:,"):
        assert read(f"a,b,kind\n1,p,u\n2,q,v\n{last}\n").y.tolist() == ["u", "v"]
    assert read("a,kind\n1,good\n2,poor\n3,average\n").y.tolist() == ["good", "poor", "average"]
    assert len(read("kind,a\ntotal,1\npartial,2\ntotal,3\n", target="kind").y) == 3


@pytest.mark.parametrize("types", ["d\tc\td\ts", "discrete\tcontinuous\t1 2\tstring"])
def test_orange_declares_types_and_roles(read, types):
    table = read(f"kind\tmass\tlegs\tname\n{types}\nclass\t\t\tmeta\nu\t1.5\t1\tAl\nv\t?\t2\tBo\n", "t.tab")
    assert (table.target, table.y.tolist(), list(table.X)) == ("kind", ["u", "v"], ["mass", "legs"])
    assert table.X["legs"].tolist() == ["1", "2"]
    assert "left out 'name'" in table.describe()


@pytest.mark.parametrize("types", ["d\td", "discrete\tdiscrete", "p q\tu v"])
@pytest.mark.parametrize("roles", ["\t", "\tclass"])
def test_orange_with_text_alone(read, types, roles):
    assert read(f"a\ty\n{types}\n{roles}\n" + "p\tu\nq\tv\n" * 6, "t.tab").classes.tolist() == ["u", "v"]


def test_letters_are_not_taken_for_orange_types(read):
    assert len(read("a\ty\n" + "d\tc\nc\tw\ns\td\n" * 5).y) == 15


@pytest.mark.parametrize("content", ['"a","y"\n1,"u"\n2,NA\n3,"v"\n', "a,y\n1,5\n2,NA\n3,6\n"])
def test_missing_labels_from_r(read, content):
    assert "'NA' counts as a class" in read(content).findings[0].message
    assert read(content, skip_unlabelled=True).X["a"].tolist() == [1, 3]


@pytest.mark.parametrize("content", ['"a","y"\n1,"EU"\n2,"NA"\n', "a,y\n1,EU\n2,NA\n"])
def test_na_can_be_a_class(read, content):
    assert read(content, skip_unlabelled=True).y.tolist() == ["EU", "NA"]


def test_rows_without_a_label_can_be_skipped(read):
    content = "a,g,y\n1,p,u\n2,p,\n3,q,?\n4,r,v\n"
    with pytest.raises(ValueError, match=r"line 3 and in 1 more.*--skip-unlabelled"):
        read(content)
    table = read(content, groups="g", skip_unlabelled=True)
    assert (table.X["a"].tolist(), table.groups.tolist()) == ([1, 4], ["p", "r"])
    assert "skipped 2 rows without a label" in table.describe()
    table = Table("t", np.eye(3), [1, np.nan, 2], skip_unlabelled=True)
    assert (table.X.shape, table.y.tolist()) == ((2, 3), [1, 2])


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["1", "01", "2"], "'01', '1' are the same number"), (["a"] * 4 + ["A"], "nearly the same")],
)
def test_labels_that_differ_only_in_form(read, labels, message):
    assert message in read("a,y\n" + "".join(f"0.5,{label}\n" for label in labels)).findings[0].message


def test_labels_that_programs_spell_differently_are_one_class(read):
    content = "a,y\n" + "".join(
        f"0.5,{y}\n" for y in ["1.0", "1", "+1", "2.0", "TRUE", "True", "1.1", "1.10"]
    )
    assert read(content).y.tolist() == ["1", "1", "1", "2.0", "TRUE", "TRUE", "1.1", "1.10"]
    assert "read '+1', '1.0' as '1'" in read(content, categorical="a", header=True).describe()
    assert len(read(content, categorical="y").classes) == 8


def test_a_word_is_one_class_in_any_case_unless_the_case_has_a_meaning(read):
    apart = ["hid", "hId", "AABB", "AaBb", "aabb", "Co", "CO"]
    table = read("a,y\n" + "".join(f"0.5,{y}\n" for y in ["OAK", "oak", "oak", "Oak.", *apart]))
    assert table.y.tolist() == ["oak"] * 4 + apart
