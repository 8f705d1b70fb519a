"""Predictions are written in the format that their file's name says."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from dgse.model.predictions import check_format, is_predictions_file, tabulate, with_ids, writing_predictions

CLASSES = np.array(["+ve", "=1+1", "01", 'a,"b"\nc'], dtype=object)
PROBABILITIES = np.eye(4) * 0.6 + 0.1
AS_TEXT = {"dtype": {"prediction": str, "id_prediction": str}}
READERS = {
    **dict.fromkeys(["p.csv", "P.CSV.gz", "p.csv.zip", "p.txt.xz", "p"], partial(pd.read_csv, **AS_TEXT)),
    "p.tsv.bz2": partial(pd.read_csv, sep="\t", **AS_TEXT),
    "p.jsonl": partial(pd.read_json, lines=True, dtype=False, precise_float=True),
    "p.json": partial(pd.read_json, dtype=False, precise_float=True),
    "p.xlsx": partial(pd.read_excel, **AS_TEXT),
    "p.parquet": pd.read_parquet,
}


def write_in_batches(path, top=None):
    ids = np.array([None, "007", "8", "9"], dtype=object)
    with writing_predictions(path) as write:
        for rows in (slice(0, 1), slice(1, 4)):
            write(
                with_ids(
                    tabulate(CLASSES[rows], PROBABILITIES[rows], CLASSES, top), {"prediction": ids[rows]}
                )
            )


@pytest.mark.filterwarnings("ignore:A spreadsheet would run")
@pytest.mark.parametrize("name", READERS)
def test_pandas_reads_back_what_was_written(tmp_path, name):
    write_in_batches(tmp_path / name)
    table = READERS[name](tmp_path / name)
    keeps_text = name.endswith((".json", ".jsonl", ".xlsx", ".parquet"))
    assert table["prediction"].tolist() == [*(CLASSES if keeps_text else ["'+ve", "'=1+1", *CLASSES[2:]])]
    assert table["id_prediction"].fillna("").tolist() == ["", "007", "8", "9"]
    np.testing.assert_allclose(table.iloc[:, 2:], PROBABILITIES)
    assert is_predictions_file(tmp_path / name)


def test_standard_output(capsys):
    with pytest.warns(UserWarning, match=r"'=1\+1' as a formula.*\.xlsx"):
        write_in_batches("-", top=1)
    assert capsys.readouterr().out.splitlines()[:3] == [
        "id_prediction,prediction,class_1,class_1_probability",
        ",+ve,+ve,0.7",
        "007,'=1+1,'=1+1,0.7",
    ]


@pytest.mark.parametrize(("name", "expected"), [("p.csv", "a|b"), ("p.parquet", ["a", "b"])])
def test_sets_and_abstentions_after_a_batch_without_any(tmp_path, name, expected):
    with writing_predictions(tmp_path / name) as write:
        for label, labels in [(None, []), ("a", ["a", "b"])]:
            write({"prediction": np.array([label]), "prediction_set": pd.Series([labels]).to_numpy()})
    table = READERS[name](tmp_path / name)
    assert table["prediction"].isna().tolist() == [True, False]
    np.testing.assert_array_equal(table["prediction_set"][1], expected)


@pytest.mark.parametrize("name", ["p.parquet", "p.jsonl", "p.csv", "p.xlsx"])
def test_numeric_labels_stay_numbers_after_a_batch_of_abstentions(tmp_path, name):
    with writing_predictions(tmp_path / name) as write:
        for label in None, 7:
            write(tabulate(np.array([label], dtype=object), np.array([[0.4, 0.6]]), np.array([3, 7]), 1))
    read = {"p.csv": pd.read_csv, "p.xlsx": pd.read_excel}.get(name, READERS[name])
    assert read(tmp_path / name)["prediction"].fillna(-1).tolist() == [-1, 7]


@pytest.mark.parametrize("name", ["p.xml", "p.xls", "p.parquet.gz", "p.dta"])
def test_an_unknown_format_is_refused(name):
    with pytest.raises(ValueError, match="End the name in"):
        check_format(name)


@pytest.mark.parametrize("name", ["p.csv.gz", "p.xlsx", "p.parquet"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def fail_midway():
        with writing_predictions(tmp_path / name) as write:
            write({"prediction": np.array([1])})
            raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]
    assert not is_predictions_file(tmp_path / name)


@pytest.mark.parametrize("header", ["a,y", "a,prediction", "prediction,probability_a,checked by"])
def test_a_users_file_is_not_taken_for_predictions(tmp_path, header):
    (tmp_path / "t.csv").write_text(header + "\n")
    assert not is_predictions_file(tmp_path / "t.csv")
