"""Delimited text, as people save it."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgse.data import read_table

pytestmark = pytest.mark.filterwarnings("ignore:.*are the same number")
CLEAN = """length,mass (g),fur,kind
1.5,1200.25,red,None
,950,dark blue,NA
-2.25,3000,grün,01
4,87.5,,1
"""
FEATURES = pd.DataFrame(
    {
        "length": [1.5, np.nan, -2.25, 4],
        "mass (g)": [1200.25, 950, 3000, 87.5],
        "fur": ["red", "dark blue", "grün", None],
    }
)
LABELS = ["None", "NA", "01", "1"]
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_is_clean(table):
    pd.testing.assert_frame_equal(table.X, FEATURES)
    assert table.y.tolist() == LABELS
    assert table.target == "kind"


def each_line(template):
    return "".join(template.format(line) + "\n" for line in CLEAN.splitlines())


SAME_TABLE = {
    "clean": CLEAN,
    "repeated header": CLEAN.replace("\n-2.25", f"\n\ufeff{HEADER}\n-2.25"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n\t\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and blank rows": CLEAN.replace(",", "\t").replace("\n", "\n\t\t\t\n\n"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("3000", "3.000"),
    "thousands spaces": EUROPEAN.replace("1200", "1\xa0200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("3000", '"3,000"'),
    "spaces around": CLEAN.replace(",", " , "),
    "all quoted": each_line('"{}"').replace(",", '","'),
    "aligned": 'length  "mass (g)"  fur kind\n 1.5 1200.25 red None \n\n?\t950 "dark blue" NA\n'
    "-2.25   3000 grün 01\n  \n4 87.5 ? 1\n\n",
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "export details": "Exported by,someone\nRows,4\n\n" + CLEAN,
    "group names": "size,,looks,\n" + CLEAN,
    "comments": "# made by a script, v2\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "empty columns beside": each_line(",{},,"),
    "separator after the data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "question marks": CLEAN.replace("\n,", "\n?,").replace(",,", ",?,"),
    "n/a": CLEAN.replace("\n,", "\nN/a,"),
    "exponents and true minus": CLEAN.replace("950", "9.5E+02").replace("-", "\u2212"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "no-break space": CLEAN.replace("dark ", "dark\xa0"),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_resaved_file_gives_the_clean_table(read, content):
    assert_is_clean(read(content))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma)])
def test_compressed(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    table = read(packed, f"dose-0.5.csv.{suffix}")
    assert_is_clean(table)
    assert table.name == "dose-0.5"
    with pytest.raises(ValueError, match="damaged"):
        read(packed[:-12], f"t.csv.{suffix}")


def test_zip_must_hold_one_file(read):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("t.csv", CLEAN)
    assert_is_clean(read(packed.getvalue(), "t.zip"))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("u.csv", CLEAN)
    with pytest.raises(ValueError, match="2 files"):
        read(packed.getvalue(), "t.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode(encoding))
    assert_is_clean(read(CLEAN.encode(encoding), encoding=encoding))


def test_description_says_what_was_inferred(read):
    assert read("Survey\n" + EUROPEAN).describe() == (
        "t: 4 rows, 3 features (1 categorical), 4 classes, target 'kind', 2 missing values "
        "(skipped 1 row above the table; decimal commas)"
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN + "1,2,red,\n", {}, "'kind'.* blank or missing in line 6"),
        (CLEAN + '\n1,2,"a\nb",1\n1,2,red,?\n', {}, "blank or missing in line 9"),
        (CLEAN, {"groups": "fur"}, "group is blank or missing in line 5"),
        (CLEAN + "1,2,red\n", {"target": "fur"}, "line 6 has 3 fields, but line 1 has 4"),
        (CLEAN + "1,2,5,red,NA\n", {}, "line 6 has 5 fields"),
        ("1,a\n1,2,a\n3,4,b\n5,6,a\n", {}, "line 2 has 3 fields, but line 1 has 2"),
        (CLEAN + '1,2,"red,NA\n', {}, "line 6 has an unclosed quote"),
        (CLEAN + '1,2,"red,NA\n1,2,"red,NA\n', {}, "line 6 has an unclosed quote"),
        (CLEAN.replace("950", "about 9"), {}, r"line 3, column 'mass \(g\)' holds 'about 9'.*--missing"),
        (CLEAN.replace("950", "inf"), {}, "infinite in line 3"),
        (f"{HEADER}\ncm,g,,\n{BODY}", {}, "line 2.*'cm'.*units"),
        (CLEAN.replace("950", "950 g"), {}, "'950 g' where a number"),
        ("a;b;y\n1.5;2,5;u\n2.5;3,5;v\n", {}, "decimal mark"),
        ("a,y\n1,u\n2,u\n", {}, "single class, 'u'"),
        ("a,y\n" + "".join(f"1,{i}.5\n" for i in range(30)), {}, "'y' looks continuous.*--target"),
        (CLEAN, {"target": "Kind"}, "no column 'Kind'.*Did you mean 'kind'"),
        (CLEAN, {"drop": [4]}, "no column 4.*0 to 3"),
        (CLEAN, {"drop": "kind"}, "'kind' is the target"),
        (CLEAN, {"drop": [0, 1, 2]}, "no feature"),
        ("a,a,y\n1,2,u\n3,4,v\n", {"drop": "a"}, "2 columns are called 'a'"),
        (CLEAN, {"encoding": "runic"}, "no text encoding"),
        (CLEAN, {"sep": "::"}, "sep must be"),
        (CLEAN, {"skip_rows": 9}, "no rows"),
        ("Exported,today,\nfur,size,y\nred,big,u\nblue,big,v\n", {}, "--skip-rows"),
        ("a:y\nb:u\nc:v\n", {}, "one column.*--sep"),
        ("a,y\n" + "1,u\n2,v\n" * 99 + "1\x005,u\n", {}, "NUL"),
        (HEADER, {}, "no rows"),
        ("", {}, "empty"),
    ],
)
def test_fault_is_named_with_its_place(read, content, options, message):
    with pytest.raises(ValueError, match=rf"t\.csv: .*{message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("1,u", "has 2 fields"),
        ("1,u,2,3", "has 4 fields"),
        ("1,u,2,3,4,5", "has 6 fields"),
        ("one,u,2", "holds 'one'"),
        ('1,"u,2\n1,"u,2', "unclosed quote"),
    ],
)
def test_fault_beyond_the_first_rows(read, last_line, message):
    with pytest.raises(ValueError, match=f"line 3002.*{message}"):
        read("a,y,b\n" + "1.5,u,2\n2.5,v,3\n" * 1500 + last_line + "\n", target="y")


def test_long_row_where_pandas_starts_a_chunk(read):
    row = "1," * 299
    for n_good in (2047, 2048, 2049):
        with pytest.raises(ValueError, match=f"line {n_good + 1} has 301"):
            read(f"{row}u\n" * n_good + f"{row}u,v\n{row}v\n")


def test_types_shown_only_beyond_the_first_rows(read):
    table = read("a;b;y\n" + "1;;u\n2;;v\n" * 600 + "2,5;None;u\n1;red;v\n1;red;v\n")
    assert table.X["a"].iloc[-3] == 2.5
    assert table.X["b"].iloc[-3:].tolist() == ["None", "red", "red"]


@pytest.mark.parametrize(
    ("content", "as_point", "as_comma"),
    [
        ("a;y\n1,234;u\n5;v\n", 1234, 1.234),
        ("a;y\n1.234;u\n5;v\n", 1.234, 1234),
        ('a,y\n"1,234",u\n5,v\n', 1234, 1.234),
    ],
)
def test_doubtful_decimal_mark_needs_the_option(read, content, as_point, as_comma):
    with pytest.raises(ValueError, match=r"line 2, column 'a'.*--decimal"):
        read(content)
    assert read(content, decimal=".").X["a"].tolist() == [as_point, 5]
    assert read(content, decimal=",").X["a"].tolist() == [as_comma, 5]


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("M,0.5,7\nF,0.25,9\nM,0.75,7\n", ["x0", "x1"], 3),
        ("1,5;2,5;u\n3,5;4,5;v\n1,5;0,5;u\n", ["x0", "x1"], 3),
        ("1,5 2,5 u\n3,5 4,5 v\n1,5 0,5 u\n", ["x0", "x1"], 3),
        ("?,?,u\n1,2,v\n3,4,u\n", ["x0", "x1"], 3),
        ("red,big,u\nred,small,v\nblue,big,u\n", ["x0", "x1"], 3),
        ("fur,size,y\nred,small,v\nblue,big,u\n", ["fur", "size"], 2),
        (",a,a,y\n0,1.5,2,u\n1,2.5,3,v\n", ["a", "a.1"], 2),
        ("400,410,420,y\n" + "0.5,0.1,0.3,u\n0.2,0.6,0.1,v\n" * 4, ["400", "410", "420"], 8),
        (",0,1,2\n0,0.5,0.1,3\n1,0.2,0.6,4\n", ["0", "1"], 2),
        ("2024-01-01,2024-01-02,y\n" + "0.5,0.1,u\n0.2,0.6,v\n", ["2024-01-01", "2024-01-02"], 2),
        ("0,1,y\n" + "0.5,0.1,u\n0.2,0.6,v\n", ["0", "1"], 2),
        ("0,1,2,class\n" + "0.5,0.1,7,1\n0.2,0.6,8,2\n", ["0", "1", "2"], 2),
    ],
)
def test_header_is_recognised(read, content, names, n_rows):
    table = read(content)
    assert (list(table.X), len(table.y)) == (names, n_rows)


@pytest.mark.parametrize("first", ["2019,1999,kind", "0,1,2"])
def test_doubtful_header_needs_the_option(read, first):
    content = first + "\n" + "0.5,0.1,3\n0.2,0.6,4\n" * 4
    with pytest.raises(ValueError, match=r"--header.*--no-header"):
        read(content)
    assert len(read(content, header=True).y) == 8
    assert len(read(content, header=False).y) == 9


def test_columns_by_name_or_position(read):
    table = read("a,0,b,y\n1,u,007,5\n2,v,7,6\n", target="0", groups="2", drop=-1)
    assert (list(table.X), table.y.tolist(), table.groups.tolist()) == (["a"], ["u", "v"], ["007", "7"])


def test_feature_types(read):
    rows = "TRUE,2,01,None,-999\nfalse,5more,1,mild,3\n" * 2
    table = read(
        "ok,doors,zip,pain,age,y\n" + rows.replace("9\n", "9,u\n").replace("3\n", "3,v\n"),
        categorical="zip",
        missing=["-999"],
    )
    assert table.X.iloc[1].tolist() == [0.0, "5more", "1", "mild", 3.0]
    assert table.X.iloc[0].tolist()[:4] == [1.0, "2", "01", "None"]
    assert table.X["age"].isna().tolist() == [True, False, True, False]


def test_categorical_target_is_taken_as_it_is(read):
    labels = ["?", *(f"{i}.5" for i in range(30))]
    assert read("a,y\n" + "".join(f"1,{label}\n" for label in labels), categorical="y").y.tolist() == labels


def test_absent_file_and_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.csv"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(IsADirectoryError):
        read_table(tmp_path)


labels = st.text("aA01.,;|\t \"'\n#%-", min_size=1, max_size=6).map(str.strip).filter(bool)
numbers = st.none() | st.floats(-1e9, 1e9, allow_subnormal=False)


@given(
    rows=st.lists(st.tuples(numbers, numbers, labels), max_size=8),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (",", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, dialect, quoting):
    rows = [(0.5, 0.25, "first"), (1.5, 2.5, "second"), *rows]
    sep, decimal = dialect
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream, delimiter=sep, quoting=quoting)
        writer.writerow(["a", "b", "y"])
        for *values, label in rows:
            writer.writerow([*("" if v is None else repr(v).replace(".", decimal) for v in values), label])
    table = read_table(path, categorical="y")
    assert table.y.tolist() == [row[2] for row in rows]
    np.testing.assert_allclose(table.X, np.array([row[:2] for row in rows], dtype=float), rtol=1e-11)
