import warnings
from dataclasses import replace

import fsspec
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dgse.data import Table
from dgse.model import choose_model, evaluate_model
from dgse.model.choosing import shortlist
from dgse.model.choosing.columns import telling_columns
from dgse.report import choice_summary, write_choice
from dgse.scores.metrics import METRICS

BASELINE, LOGISTIC, *_ = ALL_METHODS = shortlist.METHODS


@pytest.fixture(autouse=True)
def quick_methods(monkeypatch):
    """tests/cli/test_choose.py runs the whole shortlist."""
    tree = replace(LOGISTIC, method="tree", recipe="tree")
    monkeypatch.setattr(shortlist, "METHODS", (BASELINE, LOGISTIC, tree))


def rows(seed, n_rows=240, n_noise=2, signal=2):
    generator = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    frame = pd.DataFrame(generator.normal(size=(n_rows, n_noise))).add_prefix("noise")
    frame["size"] = generator.normal(signal * (y == 1) * 1.5)
    frame["age"] = generator.normal(signal * (y == 2) * 1.5)
    return frame.assign(kind=np.array(["ant", "bee", "fly"])[y])


def table(frame):
    return Table("insects", frame.drop(columns="kind"), frame["kind"], target="kind")


def choose(data, **options):
    return choose_model(data, **{"folds": 3, "workers": 0, "progress": False} | options)


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "log_loss", "roc_auc_ovr"])
def test_on_noise_nothing_beats_the_baseline(metric, tmp_path):
    choice = choose(table(rows(0, signal=0)), metric=metric)
    assert not choice.beats_baseline
    assert choice_summary(choice).startswith("Nothing beats the baseline")
    if metric == "accuracy":
        write_choice(choice, tmp_path / "report.html")
        assert "Nothing beats the baseline" in (tmp_path / "report.html").read_text(encoding="utf-8")
        assert choice.method == "largest_class"


def test_test_rows_influence_neither_the_choice_nor_the_model():
    train, test = rows(0), rows(1, 90)
    scrambled = test.assign(kind=np.roll(test["kind"], 1))
    marked = pd.concat([scrambled.assign(part="test"), train.assign(part="train")])
    alone, *others = (
        choose(table(train)),
        choose(table(train), test=test),
        choose(table(marked), split="part"),
    )
    for other in others:
        pd.testing.assert_frame_equal(other.methods, alone.methods)
        np.testing.assert_array_equal(other.model.predict_proba(test), alone.model.predict_proba(test))
        assert "never saw the test rows" in " ".join(choice_summary(other).split())
    assert others[0].estimate == tuple(evaluate_model(alone.model, test).scores.iloc[0, :3])
    assert others[1].estimate.score == pytest.approx(np.mean(alone.model.predict(test) == scrambled["kind"]))
    assert [other.beats_baseline for other in others] == [True, False]


def test_the_latest_rows_show_a_change_that_shuffled_folds_would_hide():
    frame = rows(0, 300).assign(day=pd.date_range("2024", periods=300))
    frame.loc[240:, "kind"] = np.roll(frame.loc[240:, "kind"], 1)
    choice = choose(table(frame.sample(frac=1, random_state=0)), order_by="day")
    assert choice.cross_validated.score > 0.8
    assert choice.estimate.high < 0.4
    assert choice.evaluation.n_rows == 60
    assert "day" not in choice.model.features
    assert "all 300 rows, the latest included" in " ".join(choice_summary(choice).split())


def test_a_column_may_number_the_folds():
    choice = choose(table(rows(0).assign(fold=np.arange(240) // 60)), split="fold", folds=None)
    assert choice.results.n_test.values.tolist() == [[60] * 4]


@pytest.mark.parametrize("k", ["auto", 2])
def test_selection_keeps_the_columns_that_matter(k, tmp_path):
    choice = choose(table(rows(0, n_noise=20)), k=k, out=tmp_path)
    assert choice.model.required_features == ["size", "age"]
    assert (choice.importance["low"] > 0).all()


def test_a_wide_table_has_only_its_likeliest_columns_shuffled():
    found = choose(table(rows(0, n_noise=45))).importance
    assert len(found) == 40
    assert set(found.index[:2]) == {"size", "age"}


def test_a_second_call_trains_no_fold_again(tmp_path):
    first, second = (choose(table(rows(0)), out=tmp_path) for _ in range(2))
    assert first.results.fit_seconds.equals(second.results.fit_seconds)
    assert first.estimate == second.estimate


def test_a_method_that_fails_is_left_out_and_named(monkeypatch):
    broken = replace(LOGISTIC, method="broken", recipe="logistic(C=-1)")
    monkeypatch.setattr(shortlist, "METHODS", (BASELINE, broken, LOGISTIC))
    with pytest.warns(UserWarning, match="cells failed"):
        choice = choose(table(rows(0)))
    assert choice.method == "logistic"
    assert choice.notes[0].startswith("broken failed, and was left out")


@pytest.mark.parametrize("holdout", ["test", "order_by"])
def test_workers_reading_a_url_give_the_same_and_keep_no_secret(holdout, tmp_path, capsys):
    urls = [f"memory://user:sesame@{tmp_path.name}/{name}.csv" for name in ("train", "test")]
    for seed, url in enumerate(urls):
        with fsspec.open(url, "w") as file:
            rows(seed).to_csv(file, index=False)
    options = {"test": urls[1]} if holdout == "test" else {"order_by": "noise0"}
    here = choose(urls[0], read_on="client", **options)
    there = choose(urls[0], read_on="workers", out=tmp_path, progress=True, **options)
    assert here.estimate == there.estimate
    for name in ("methods", "importance", "pair_columns"):
        pd.testing.assert_frame_equal(getattr(here, name), getattr(there, name))
    write_choice(there, tmp_path / "report.html")
    said = [choice_summary(there), capsys.readouterr().err, str(there.results.attrs), str(vars(there.model))]
    assert "sesame" not in "".join([*said, (tmp_path / "report.html").read_text(encoding="utf-8")])


def test_the_columns_that_tell_a_pair_apart():
    frame = rows(0, n_noise=30)
    frame["wings"] = np.where(frame["kind"] == "ant", "no", "yes")
    found = telling_columns(table(frame), list(frame.columns.drop("kind")), ("bee", "ant"))
    pair = frame[frame["kind"] != "fly"]
    assert [line[2:4] for line in found] == [
        ("wings", 1),
        ("size", pytest.approx(roc_auc_score(pair["kind"] == "bee", pair["size"]))),
    ]


def test_the_work_is_sized_to_the_table(monkeypatch):
    monkeypatch.setattr(shortlist, "METHODS", ALL_METHODS)

    def plan(n_rows, n_features, sizes, metric="accuracy", most_folds=99):
        size = shortlist.Size(n_rows, n_features, len(sizes))
        candidates, notes = shortlist.shortlist(size, np.array(sizes), METRICS[metric])
        return len(candidates), len(notes), shortlist.design(candidates, size, most_folds, None, None)

    assert plan(100, 4, [50, 50], "f1_macro")[:2] == (6, 0)
    assert plan(100, 4, [90, 10], "f1_macro")[0] == 11
    assert plan(100, 4, [90, 10])[2] == (10, 3)
    assert plan(100, 4, [90, 10], most_folds=4)[2] == (4, 3)
    assert plan(9000, 600, [300] * 30) == (5, 1, (3, 1))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize(
    "awkward",
    [
        Table("six rows", np.arange(6.0)[:, None], list("aaabbb")),
        Table("a class of one", np.arange(40.0)[:, None] % 7, ["a", "b"] * 19 + ["a", "c"]),
        Table("two groups", np.arange(40.0)[:, None] % 2, [True, False] * 20, np.arange(40) // 20),
        Table("constant", np.ones((30, 2)), np.arange(30.0) % 2),
        Table("float labels", rows(0, 60, signal=1).drop(columns="kind"), np.arange(60.0) % 3),
    ],
    ids=lambda table: table.name,
)
def test_awkward_tables_get_a_model_and_an_interval(awkward, metric):
    choice = choose(
        awkward, metric=metric, folds=None, repeats=1, k="auto" if "float" in awkward.name else None
    )
    assert 0 <= choice.estimate.low <= choice.estimate.score <= choice.estimate.high <= 1
    assert choice.estimate.high - choice.estimate.low > 0.1
    assert set(choice.model.predict(awkward.X)) <= set(awkward.y)
    assert not choice.notes
    assert "nan" not in choice_summary(choice)
    if "float" in awkward.name:
        assert set(choice.pair_columns["first"]) <= {"0", "1", "2"}
        assert choice.pair_columns["is_clear"].any()


def test_a_doubt_about_the_table_is_given_once_and_kept_for_the_report():
    numbered = table(rows(0).assign(record_id=np.arange(1000, 1240)))
    with pytest.warns(UserWarning, match="looks like an id") as caught:
        choose(numbered)
    assert len(caught) == 1
    with warnings.catch_warnings(action="ignore"):
        assert choose(numbered).findings[0].startswith("column 'record_id' looks like an id")
