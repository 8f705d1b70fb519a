"""ARFF, KEEL, LIBSVM, Parquet and xlsx, and real files of each kind."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from sklearn.datasets import load_svmlight_file

from dgse.data import read_table

ARFF = """% a comment
@RELATION my pets
@attribute 'body mass' integer
@attribute code {01, 1}
@attribute kind {None, 'a b'}
@data
1.5, 01, None
% another
?,1,'a b'
{0 3}
"""


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


@pytest.mark.filterwarnings("ignore:.*looks like an id")
@pytest.mark.parametrize(
    ("name", "options", "shape", "n_classes", "n_text", "n_missing"),
    [
        ("ecoli.data", {"drop": [0]}, (336, 7), 8, 0, 0),
        ("yeast.data", {"drop": [0]}, (1484, 8), 10, 0, 0),
        ("glass.data", {"drop": [0]}, (214, 9), 6, 0, 0),
        ("dermatology.data", {}, (366, 34), 6, 0, 8),
        ("abalone.data", {}, (4177, 8), 28, 1, 0),
        ("wine.data", {"target": 0}, (178, 13), 3, 0, 0),
        ("winequality-red.csv", {}, (1599, 11), 6, 0, 0),
        ("vowel.arff", {}, (990, 13), 11, 3, 0),
        ("eucalyptus.arff", {}, (736, 19), 5, 5, 448),
        ("mnist_784_train_minimal.arff", {}, (567, 784), 10, 0, 0),
        ("automobile.dat", {}, (159, 25), 6, 10, 0),
        ("glass.scale", {}, (214, 9), 6, 0, 0),
    ],
)
def test_published_files(shared_data, name, options, shape, n_classes, n_text, n_missing):
    table = read_table(shared_data / "raw" / name, **options)
    assert table.X.shape == shape
    assert len(set(table.y)) == n_classes
    assert table.X.select_dtypes(exclude="number").shape[1] == n_text
    assert table.X.isna().to_numpy().sum() == n_missing


@pytest.mark.parametrize("name", ["ecoli", "yeast", "glass"])
def test_published_files_with_id_columns(shared_data, name):
    table = read_table(shared_data / "raw" / f"{name}.data")
    prepared = pd.read_csv(shared_data / f"{name}.csv.gz", dtype={"class": str})
    np.testing.assert_array_equal(table.X.iloc[:, 1:], prepared.iloc[:, :-1])
    assert table.y.tolist() == prepared["class"].tolist()


def test_wine_is_refused_with_a_measurement_as_target(shared_data):
    with pytest.raises(ValueError, match="looks continuous"):
        read_table(shared_data / "raw" / "wine.data")


def test_arff_dense_and_sparse_rows(write):
    table = read_table(write("t.txt", ARFF))
    expected = pd.DataFrame({"body mass": [1.5, np.nan, 3], "code": ["01", "1", "01"]})
    pd.testing.assert_frame_equal(table.X, expected)
    assert table.y.tolist() == ["None", "a b", "None"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1", "line 11 is ragged"),
        ("1,2,None", "line 11 .* not declare"),
        ("x,1,None", "line 11 holds text"),
        ("1,1,?", "missing in line 11"),
    ],
)
def test_arff_faults(write, row, message):
    with pytest.raises(ValueError, match=message):
        read_table(write("t.arff", ARFF + row))


def test_keel_names_its_target(write):
    header = "@relation t\n@attribute y integer[1,2]\n@attribute a real [0.0, 9.0]\n@attribute b{u,v}\n"
    table = read_table(write("t.dat", header + "@inputs a, b\n@outputs y\n@data\n1, 0.5, u\n2, <null>, v\n"))
    pd.testing.assert_frame_equal(table.X, pd.DataFrame({"a": [0.5, np.nan], "b": ["u", "v"]}))
    assert table.y.tolist() == ["1", "2"]


@pytest.mark.parametrize("first_index", [0, 1])
def test_libsvm_agrees_with_scikit_learn_and_keeps_the_first_spelling(write, first_index):
    path = write("t", f"# note\n+1 {first_index}:0.5 3:2 \n-1\n\n1.0 2:1e3 # why\n")
    table = read_table(path)
    np.testing.assert_array_equal(table.X, load_svmlight_file(path)[0].toarray())
    assert table.y.tolist() == ["+1", "-1", "+1"]
    assert table.X.columns[-1] == "x3"


@pytest.mark.parametrize(
    ("row", "message"), [("1 1:x", "line 3 is not"), ("1 2:1 1:1", "line 3"), ("1 999999999:1", "too many")]
)
def test_libsvm_faults(write, row, message):
    with pytest.raises(ValueError, match=message):
        read_table(write("t.svm", f"1 1:2\n2 2:3\n{row}\n"))


def test_parquet_keeps_declared_types(tmp_path):
    frame = pd.DataFrame(
        {"n": pd.array([1, None]), "zip": ["01", "1"], "fur": pd.Categorical(["red", None]), "y": [1, 2]},
        index=pd.Index([2**60 + 1, 5], name="subject"),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", groups="subject")
    pd.testing.assert_frame_equal(
        table.X, pd.DataFrame({"n": [1, np.nan], "zip": ["01", "1"], "fur": ["red", None]})
    )
    assert (table.y.tolist(), table.groups.tolist()) == (["1", "2"], [str(2**60 + 1), "5"])


def test_parquet_with_lists(tmp_path):
    pd.DataFrame({"a": [1, 2], "tags": [[1], [2, 3]], "y": ["u", "v"]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="--drop tags"):
        read_table(tmp_path / "t.parquet")
    assert list(read_table(tmp_path / "t.parquet", drop="tags").X) == ["a"]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_file_that_is_not_what_its_name_says(write, name):
    with pytest.raises(ValueError, match="damaged"):
        read_table(write(name, "a,y\n1,u\n2,v\n"))


def test_workbook_as_people_fill_it(workbook):
    day = datetime.datetime(2024, 1, 2)
    rows = [["Survey"], [], [None, "a ", "ok", "day", "y"], [None, 1.5, True, day, "01"], []]
    rows += [[None, "2,5", False, "2024-01-02", 1], [None, "?", None, day, "None"]]
    table = read_table(workbook(notes=[["Read me"], ["by", "someone"]], data=rows))
    expected = pd.DataFrame(
        {"a": [1.5, 2.5, np.nan], "ok": [1, 0, np.nan], "day": np.array([day] * 3, "M8[us]")}
    )
    pd.testing.assert_frame_equal(table.X, expected)
    assert table.y.tolist() == ["01", "1", "None"]
    assert "sheet 'data'" in table.describe()


def test_workbook_with_two_tables(workbook):
    rows = [["a", "y"], [1, "u"], [2, "v"]]
    path = workbook(train=rows, test=[*rows, [3, "w"]])
    with pytest.raises(ValueError, match=r"'train', 'test'.*--sheet"):
        read_table(path)
    assert len(read_table(path, sheet="test").y) == len(read_table(path, sheet=1).y) == 3
    with pytest.raises(ValueError, match="no sheet 'other'"):
        read_table(path, sheet="other")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["=A2+A3", "u"], "cell A4 holds a formula"),
        (["#DIV/0!", "u"], "row 4, column 'a'"),
        ([3], "missing in row 4"),
    ],
)
def test_workbook_faults(workbook, row, message):
    with pytest.raises(ValueError, match=message):
        read_table(workbook(data=[["a", "y"], [1.5, "u"], [2, "v"], row]))


WEKA = "@relation r\n@attribute a numeric\n@attribute b {x,'y %z'}\n@attribute c {q,p}\n"
WEKA += "@data\n1,x,p\n2,'y %z',q\n"


@pytest.mark.parametrize(
    "content",
    [
        WEKA.replace(",", "\t"),
        WEKA.replace(",", " "),
        WEKA.replace(",", " , ").replace("@attribute ", "@ATTRIBUTE\t"),
        WEKA.replace("\n", " % it's a {remark}, really\n"),
        WEKA.replace("\n", "%remark\n"),
        WEKA.replace("'", '"').replace("p\n", "p,\n"),
        WEKA.replace("1,x,p", "{0\t1 , 2 p} % sparse"),
    ],
)
def test_all_of_wekas_syntax(write, content):
    table = read_table(write("t.arff", content))
    assert table.X.to_dict("list") == {"a": [1, 2], "b": ["x", "y %z"]}
    assert (table.y.tolist(), table.classes.tolist()) == (["p", "q"], ["q", "p"])


def test_arff_percent_signs_without_quotes(write):
    table = read_table(
        write("t.arff", "@relation r\n@attribute a real\n@attribute y {5%,10%}\n@data\n1,5%\n2,10%\n")
    )
    assert table.y.tolist() == ["5%", "10%"]


@pytest.mark.parametrize("row", ["1,x,p,{0.5}", "1 x p {2}", "{0 1}, {3}"])
def test_arff_instance_weights_are_refused_by_name(write, row):
    with pytest.raises(ValueError, match="line 8 gives an instance weight"):
        read_table(write("t.arff", WEKA + row))


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("date", "2024-02-01T00:00:00"),
        ('DATE "dd/MM/yyyy HH:mm"', "'01/02/2024 00:00'"),
        ("date yyyyMMdd", "20240201"),
    ],
)
def test_arff_dates_follow_their_declared_format(write, kind, cell):
    content = f"@relation r\n@attribute t {kind}\n@attribute y {{u,v}}\n@data\n{cell},u\n?,v\n"
    assert read_table(write("t.arff", content)).X["t"].tolist() == [datetime.datetime(2024, 2, 1), pd.NaT]


@pytest.mark.parametrize("saved", [0, ""])
def test_formulas_that_xlsxwriter_never_computed(tmp_path, saved):
    for name, values in {"lazy.xlsx": [saved, saved], "given.xlsx": [0, 2]}.items():
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["a", "twice", "y"])
            for row, value in enumerate(values, 1):
                sheet.write_row(row, 0, [row - 1, None, "uv"[row - 1]])
                sheet.write_formula(row, 1, f"=2*A{row + 1}", None, value)
    with pytest.raises(ValueError, match="B2 holds a formula that was never computed"):
        read_table(tmp_path / "lazy.xlsx")
    assert read_table(tmp_path / "given.xlsx").X["twice"].tolist() == [0, 2]


def test_merged_cells_and_escaped_characters(tmp_path):
    frame = pd.DataFrame({"site": [*"nnss"], "plot": [*"abab"], "y": ["u", "u\r\n", "v", "v"]})
    frame.set_index(["site", "plot"]).to_excel(tmp_path / "t.xlsx", engine="xlsxwriter")
    table = read_table(tmp_path / "t.xlsx")
    assert (table.X["site"].tolist(), table.y.tolist()) == ([*"nnss"], [*"uuvv"])


def test_a_strict_workbook_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        kind = "http://purl.oclc.org/ooxml/officeDocument/relationships/officeDocument"
        archive.writestr("_rels/.rels", f'<Relationships><Relationship Type="{kind}"/></Relationships>')
    with pytest.raises(ValueError, match="Strict Open XML"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("t.dta", b"r\2\1\0\xff", "a Stata file"),
        ("t.dta.gz", gzip.compress(b"r\2\1\0\xff", mtime=0), "a Stata file"),
        ("t.csv", b"<stata_dta>\xff", "a Stata file"),
        ("t", b"$FL2@(#) SPSS\xff", "an SPSS file"),
        ("T.SAS7BDAT", b"\0\xc2", "a SAS file"),
    ],
)
def test_other_programs_files_are_named(read, name, content, kind):
    with pytest.raises(ValueError, match=f"this is {kind}"):
        read(content, name)


@pytest.mark.parametrize("labels", [("sky", "path"), ("1", "2")])
def test_a_header_that_names_all_but_the_leading_label(read, labels):
    table = read("A,B\n\n" + "".join(f"{labels[i % 2]},{i},{i}.5\n" for i in range(10)))
    assert (list(table.X), table.y.tolist()) == (["A", "B"], [*labels] * 5)
    with pytest.raises(ValueError, match="line 2 has 3 fields"):
        read("A,B\n" + "".join(f"{i % 3},{i}.5,{labels[i % 2]}\n" for i in range(10)))
