import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dgse.cli.main import cli
from dgse.data import Table
from dgse.model import choose_model, fit_model
from dgse.runtime.chain import FittedPipeline

QUICK = "--method single --learner tree"
# The label follows the zip code alone, whose 01 and 1 differ.
TRAIN = "n,kg,zip,y\n" + "".join(
    f"{i},{i % 2}.5,{zip},{y}\n"
    for i, (zip, y) in enumerate([("01", "-1"), ("1", "None"), ("SW", "=1+1"), ("N", "01")] * 2)
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, status=0):
    result = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr


def fit(content=TRAIN, options="--drop n --drop kg"):
    Path("train").write_text(content)
    return run(f"fit train --model m {QUICK} {options}")


def predict(content, options="", status=0):
    Path("new").write_text(content)
    messages = run(f"predict m new --out out.csv {options}", status)
    if status:
        assert not Path("out.csv").exists()
        return messages
    with open("out.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def labels(rows):
    return [row["prediction"] for row in rows]


def test_text_column_of_digits_stays_text():
    assert "8 rows, 1 feature (1 categorical), 4 classes, target 'y'" in fit()
    assert labels(predict("zip\n01\n1\n")) == ["-1", "None"]
    assert labels(predict("y;zip\n;1\n")) == ["None"]


def test_single_column_keeps_its_spaces_and_commas():
    fit("fur,y\n" + "dark red,u\npale red,v\n" * 2, "")
    assert labels(predict("fur\npale red\ndark red\n")) == ["v", "u"]
    fit("kg,y\n1.25,u\n1.75,v\n", "")
    assert labels(predict("kg\n1,7\n1,2\n")) == ["v", "u"]


def test_output_is_inert_in_a_spreadsheet():
    fit()
    rows = predict("@id,zip\n007,SW\n-2+3,N\n+5,01\n,1\n", "--id @id")
    assert labels(rows) == ["'=1+1", "01", "-1", "None"]
    assert [row["'@id"] for row in rows] == ["007", "'-2+3", "+5", ""]
    assert list(rows[0])[2:] == ["probability_-1", "probability_01", "probability_=1+1", "probability_None"]
    assert rows[0]["probability_=1+1"] == "1.0"


def test_blank_columns_and_new_categories_are_predicted_with_a_warning():
    fit(options="--drop n")
    Path("new").write_text("zip,kg\nZZ,\n?,NA\n01,\n")
    messages = run("predict m new --out out.csv")
    assert messages.count("No row has a value for 'kg'") == messages.count("did not learn: 'ZZ'") == 1
    assert len(Path("out.csv").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("n,zip\n1,N\n", "", "missing column 'kg'"),
        ("kg,zip\nheavy,N\n1,N\n", "", "line 2, column 'kg' holds 'heavy'"),
        ("kg,zip\ninf,N\n", "", "infinite in line 2"),
        ("kg,zip,kg\n1,N,2\n", "", "several columns are called 'kg'"),
        ("kg,zip\n1,N\n", "--id name", "no column 'name'"),
        ("0.5,N\n1.5,N\n", "", "--no-header"),
    ],
)
def test_unusable_new_file(content, options, message):
    fit(options="--drop n")
    assert message in predict(content, options, status=2)


@pytest.mark.parametrize("row", ["9,red", "70,9,red", "b,70,9,red", ",70,9,red"])
def test_headerless_row_with_or_without_target_and_dropped_columns(row):
    fit("a,1,1,red\nb,2,9,red\na,3,2,blue\nb,4,8,blue\n", "--target 0 --drop 1")
    assert labels(predict(row)) == ["b"]


def test_headerless_file_of_another_width():
    fit("1,1,a\n9,1,b\n2,1,a\n", "")
    assert "no header and 4 columns" in predict("1,2,3,4\n", status=2)


@pytest.mark.parametrize("content", ["0 1:9\n0 2:1\n", "1:9 7:1\n2:1\n"])
def test_libsvm_with_fewer_or_more_indices(content):
    fit("+1 1:9 3:1\n-1 3:1\n+1 1:8 3:1\n", "")
    assert labels(predict(content)) == ["+1", "-1"]


def test_training_file_settles_gap_marks_and_casts_doubt_on_points():
    fit("a;b;y\n1,5;0;u\n1;0;u\n2000;0;v\n9999;0;u\n", "--missing 9999")
    assert "--decimal" in predict("a;b\n1.900;0\n", status=2)
    assert labels(predict("a;b\n1.900;0\n9999;0\n", "--decimal ,")) == ["v", "u"]


def test_inputs_are_never_overwritten():
    fit()
    Path("link").symlink_to("train")
    Path("iris.csv").write_text("a,y\n1,u\n2,v\n")
    model = Path("m").read_bytes()
    for command in (
        "fit train --model link",
        "predict m train --out ./train",
        "predict m train --out m --force",
    ):
        assert "would overwrite" in run(command, status=2)
    assert "iris.csv" in run("fit iris --data-dir . --model iris.csv", status=2)
    assert (Path("train").read_text(), Path("m").read_bytes()) == (TRAIN, model)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit iris --model m --method best", "Unknown method 'best'"),
        ("fit iris --model m --k 9", "k must be"),
        ("fit iris --model m --target 0", "--target"),
        ("fit absent.csv --model m", "absent.csv"),
        ("predict absent new --out out.csv", "absent"),
    ],
)
def test_mistakes(command, message):
    assert message in run(command, status=2)
    assert not list(Path().iterdir())


def test_top_classes_are_the_likeliest_in_order():
    Path("train").write_text("a,y\n" + "".join(f"{i // 3 + i % 3}.5,{'=uvw'[i // 3]}1\n" for i in range(12)))
    run("fit train --model m --method single --learner nb")
    every, top = predict("a\n0.1\n2.4\n"), predict("a\n0.1\n2.4\n", "--top 2")
    assert list(top[0]) == ["prediction", "class_1", "class_1_probability", "class_2", "class_2_probability"]
    for row, short in zip(every, top, strict=True):
        ranked = sorted(list(row.items())[1:], key=lambda item: -float(item[1]))
        assert [short["class_1_probability"], short["class_2_probability"]] == [p for _, p in ranked[:2]]
        assert short["class_2"].lstrip("'") == ranked[1][0].removeprefix("probability_")
        assert short["class_1"] == short["prediction"] == row["prediction"]
    assert top[0]["class_1"] == "'=1"
    assert len(predict("a\n1\n", "--top 9")[0]) == 1 + 2 * 4


def test_reading_options_reach_the_table_and_the_model():
    content = ",day,y\n0,01/02/2024,u\n1,01/03/2024,\n2,01/04/2024,v\n"
    assert "2 rows, 2 features" in fit(content, "--day-first --skip-unlabelled --keep-index")
    fit(content, "--month-first --skip-unlabelled")
    assert labels(predict("day\n01/04/2024\n2024-01-02\n")) == ["v", "u"]


def test_only_predictions_are_replaced_without_force():
    fit()
    Path("new").write_text("zip\nN\n")
    assert "--force" in run("predict m new --out train", status=2)
    assert Path("train").read_text() == TRAIN
    run("predict m new --out train --force")
    run("predict m new --out train --top 1")
    assert Path("train").read_text() == "prediction,class_1,class_1_probability\n01,01,1.0\n"


def test_standard_output_gets_the_table_alone():
    fit()
    Path("new").write_text("zip\nN\n")
    result = CliRunner().invoke(cli, ["predict", "m", "new", "--out", "-", "--top", "1"])
    assert result.stdout == "prediction,class_1,class_1_probability\n01,01,1.0\n"
    assert not Path("-").exists()


def blobs(n_rows, seed):
    draw = np.random.default_rng(seed)
    kinds = draw.integers(3, size=n_rows)
    rows = pd.DataFrame(draw.normal(size=(n_rows, 3)) + 2 * np.eye(3)[kinds], columns=list("abc")).round(3)
    return rows, 10 * kinds


def test_the_flags_decide_as_the_model_does():
    model, new = choose_model(Table("blobs", *blobs(600, 0)), methods=["nb"]).model, blobs(30, 1)[0]
    model.save("m")
    Path("costs.csv").write_text(",0,10,20\n0,0,1,1\n10,1,0,1\n20,9,9,0\n")
    rows = predict(new.to_csv(index=False), "--precision 0.95 --coverage 0.95 --explain 2")
    assert labels(rows) == [
        "" if label is None else str(label) for label in model.predict(new, precision=0.95)
    ]
    assert "" in labels(rows)
    sets = model.predict_set(new, coverage=0.95)
    assert [row["prediction_set"] for row in rows] == ["|".join(map(str, found)) for found in sets]
    assert [row["reason_1"] for row in rows] == [next(iter(found), "") for found in model.explain(new)]
    cautious = labels(predict(new.to_csv(index=False), "--costs costs.csv"))
    assert (
        cautious
        == list(map(str, model.predict(new, costs="costs.csv")))
        != list(map(str, model.predict(new)))
    )


def test_drift_is_reported_and_a_lost_column_refused():
    fit_model(Table("blobs", *blobs(600, 0)), "nb").save("m")
    new = blobs(200, 1)[0]
    assert "--allow-drift" in predict(new.assign(b=None).to_csv(index=False), status=2)
    assert len(predict(new.assign(b=None).to_csv(index=False), "--allow-drift")) == 200
    for shift in 0, 2:
        new.assign(b=new["b"] + shift).to_csv("new", index=False)
        assert ("drifted since training: in 'b'" in run("predict m new --out out.csv")) == bool(shift)


def test_a_long_file_is_answered_in_batches_and_in_order(monkeypatch):
    model, new = fit_model(Table("blobs", *blobs(60, 0)), "nb"), blobs(40_000, 1)[0]
    model.save("m")
    new.to_parquet("new.parquet")
    expected, sizes, answer = model.predict(new), [], FittedPipeline.answer
    monkeypatch.setattr(
        FittedPipeline, "answer", lambda self, columns: sizes.append(len(columns[0])) or answer(self, columns)
    )
    run("predict m new.parquet --out out.parquet")
    assert max(sizes) < sum(sizes) == len(new)
    np.testing.assert_array_equal(pd.read_parquet("out.parquet")["prediction"], expected)
