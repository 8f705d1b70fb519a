import json
import time
import warnings

import fsspec
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from dgse import SubclassAutoClassifier
from dgse.data import Table
from dgse.data.source import TableSource
from dgse.model import choose_model, evaluate_model, fit_model, load_choice, load_model
from dgse.model.budget import CostModel, TimeLimit
from dgse.model.choosing import comparison, schedule, steps
from dgse.model.choosing.columns import telling_columns
from dgse.model.choosing.shortlist import make_candidates, suit_shortlist
from dgse.report import choice_summary, write_choice, write_files
from dgse.scores.metrics import METRICS
from dgse.sweep import load_results, sweep_ensembles


def rows(seed, n_rows=240, n_noise=2, signal=2):
    generator = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    frame = pd.DataFrame(generator.normal(size=(n_rows, n_noise))).add_prefix("noise")
    frame["size"] = generator.normal(signal * (y == 1) * 1.5)
    frame["age"] = generator.normal(signal * (y == 2) * 1.5)
    return frame.assign(kind=np.array(["ant", "bee", "fly"])[y])


def table(frame):
    return Table("insects", frame.drop(columns="kind"), frame["kind"])


def choose(data, **options):
    """tests/cli/test_choose.py runs the whole shortlist."""
    return choose_model(
        data, **{"methods": ["nb", "tree"], "folds": 3, "workers": 0, "progress": False} | options
    )


def summary(choice):
    return " ".join(choice_summary(choice).split())


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "log_loss", "roc_auc_ovr"])
def test_on_noise_a_real_method_is_saved_and_nothing_beats_the_baseline(metric):
    choice = choose(rows(0, signal=0), metric=metric)
    assert not choice.beats_baseline
    assert choice.method in ("nb", "tree")
    assert "baseline" in summary(choice)[:400]


def test_a_frame_needs_only_the_name_of_its_labels():
    frame = rows(0)
    named, given = choose(frame.iloc[:, ::-1], target="kind"), choose(table(frame.iloc[:, ::-1]))
    assert named.estimate == given.estimate
    for choice in named, given:
        assert evaluate_model(choice.model, rows(1)).scores.loc["accuracy", "score"] > 0.8


def test_test_rows_influence_neither_the_choice_nor_the_model():
    train, test = rows(0), rows(1, 90)
    scrambled = test.assign(kind=np.roll(test["kind"], 1))
    marked = pd.concat([scrambled.assign(part="test"), train.assign(part="train")], ignore_index=True)
    alone, *others = (
        choose(table(train)),
        choose(table(train), test=test),
        choose(table(marked), split="part"),
    )
    for other in others:
        pd.testing.assert_frame_equal(other.methods, alone.methods)
        np.testing.assert_array_equal(other.model.predict_proba(test), alone.model.predict_proba(test))
        assert other.model.predict_set(test) == alone.model.predict_set(test)
    assert others[0].estimate == tuple(evaluate_model(alone.model, test).scores.iloc[0, :3])
    assert others[1].estimate.score == pytest.approx(np.mean(alone.model.predict(test) == scrambled["kind"]))
    assert [other.beats_baseline for other in others] == [True, False]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_new_class_among_the_test_rows_leaves_the_models_labels_as_they_were():
    train, test = (rows(seed).assign(kind=np.arange(240) % 3) for seed in (0, 1))
    choice = choose(train, test=test.assign(kind=test["kind"].where(test.index > 5, 7)))
    assert choice.model.classes.tolist() == [0, 1, 2]
    assert choice.evaluation.by_class.loc["7", "recall"] == 0


def test_the_latest_rows_show_a_change_that_shuffled_folds_would_hide():
    frame = rows(0, 300).assign(day=pd.date_range("2024", periods=300))
    frame.loc[240:, "kind"] = np.roll(frame.loc[240:, "kind"], 1)
    choice = choose(table(frame.sample(frac=1, random_state=0)), order_by="day")
    assert choice.cross_validated.score > 0.8
    assert choice.estimate.high < 0.4
    assert (choice.evaluation.n_rows, choice.procedure.n_trained) == (60, 300)
    assert "day" not in choice.model.features


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_long_runs_of_one_class_are_little_evidence():
    frame = rows(0, 450, signal=0).assign(kind=np.tile(["ant", "bee", "fly"], 2).repeat(75))
    choice = choose(frame.assign(day=pd.date_range("2024", periods=450)), order_by="day", folds=None)
    assert not choice.beats_baseline
    assert choice.results.n_train.min() > 75  # the first period has one class, and trains nothing
    with pytest.raises(ValueError, match=r"earlier rows are all of one class.*--shuffle"):
        choose(frame.assign(kind=frame.index > 400, day=frame.index * 1.5), order_by="day")


def test_a_column_may_number_the_folds():
    choice = choose(table(rows(0).assign(fold=np.arange(240) // 60)), split="fold", folds=None)
    assert choice.results.n_test.values.tolist() == [[60] * 4]


@pytest.mark.parametrize("k", ["auto", 2])
def test_selection_keeps_the_columns_that_matter(k):
    choice = choose(rows(0, n_noise=20), k=k)
    assert choice.model.required_features == ["size", "age"]
    assert (choice.importance["low"] > 0).all()


def test_a_wide_table_has_only_its_likeliest_columns_shuffled():
    found = choose(rows(0, n_noise=45)).importance
    assert len(found) == 40
    assert set(found.index[:2]) == {"size", "age"}


def test_costs_choose_the_method_and_the_models_answers():
    frame, new = rows(0, signal=1), rows(1, 600, signal=1)
    choice = choose(frame, costs={("fly", "ant"): 20, ("fly", "bee"): 20})
    said = choice.model.predict(new)
    cost = np.mean((said != new["kind"]) * np.where(new["kind"] == "fly", 20, 1))
    assert (choice.metric, choice.method) == ("expected_cost", "nb")
    assert choice.estimate.low < cost < choice.estimate.high
    assert np.mean(said[new["kind"] == "fly"] == "fly") > 0.95


def test_methods_may_be_the_users_own(tmp_path):
    mine = make_pipeline(StandardScaler(), LinearSVC())
    choice = choose(rows(0), methods=[mine, DummyClassifier(), "tree"], out=tmp_path)
    assert choice.method == "LinearSVC"
    assert set(choice.methods.index) == {"LinearSVC", "DummyClassifier", "tree", "largest_class"}
    assert summary(load_choice(tmp_path)) == summary(choice)
    assert "no probabilities" in choose(rows(0), methods=[mine, "nb"], metric="log_loss").notes[0]


def test_a_method_that_fails_is_left_out_and_named():
    choice = choose(rows(0), methods=["broken=logistic(C=-1)", "logistic"])
    assert (choice.method, choice.procedure.failed) == ("logistic", ["broken"])
    assert choice.notes[0].startswith("broken failed, and was left out")


def test_a_clear_loser_stops_early_and_a_slow_learner_does_not():
    """On the first sample, too small to learn a chequerboard from, the hint puts naive Bayes ahead."""
    generator = np.random.default_rng(0)
    X = generator.random((6000, 2))
    y = (X * 14).astype(int).sum(axis=1) % 2
    hint = (y ^ (generator.random(6000) < 0.35)) * 1e-4 + generator.normal(0, 1e-5, 6000)
    methods = {"guess": DummyClassifier(), "nb": "nb", "near": "knn(n_neighbors=1, with_std=false)"}
    choice = choose(Table("board", np.c_[X, hint], y), methods=methods)
    assert choice.method == "near"
    assert choice.methods["stopped_at"].dropna().to_dict() == {"guess": 1200, "nb": 1200}
    assert "guess" not in choice.results.method_name


def test_a_large_table_is_compared_on_a_sample_and_scored_on_rows_set_aside(monkeypatch):
    monkeypatch.setattr(steps, "LARGE_TABLE", 5000)
    monkeypatch.setattr(comparison, "MOST_COMPARED", 900)
    choice, new = choose(rows(0, 6000, signal=1), methods=["nb"]), rows(1, 20_000, signal=1)
    assert (choice.procedure.n_rows, choice.procedure.n_trained, choice.evaluation.n_rows) == (900, 5400, 600)
    assert choice.estimate.low < np.mean(choice.model.predict(new) == new["kind"]) < choice.estimate.high


def test_a_small_sample_does_not_rule_out_the_method_that_grows_with_the_rows(monkeypatch):
    monkeypatch.setattr(comparison, "MOST_COMPARED", 60)
    methods = {"nb": "nb", "auto": SubclassAutoClassifier(experts=["coarse_trees"])}
    choice = choose(rows(0, signal=1), methods=methods, test=rows(1, signal=1))
    assert (choice.method, choice.methods.index[0]) == ("auto", "nb")
    assert "as the rows grow" in summary(choice)


class Slow(GaussianNB):
    def __init__(self, seconds_per_row=0.0):
        super().__init__()
        self.seconds_per_row = seconds_per_row

    def fit(self, X, y):
        time.sleep(self.seconds_per_row * len(y))
        return super().fit(X, y)


def test_a_method_that_outlasts_the_time_limit_is_left_out_and_a_rerun_decides_alike(tmp_path):
    options = {"methods": {"nb": "nb", "slow": Slow(0.05)}, "time_limit": 5, "out": tmp_path}
    first = choose(rows(0), **options)
    assert "Time ran out before slow could be scored." in first.notes
    second = choose(rows(0), **options)
    assert (second.method, second.estimate, second.notes) == ("nb", first.estimate, first.notes)


def test_a_fit_that_would_outlast_its_limit_takes_a_sample_and_says_so():
    with pytest.warns(UserWarning, match="left out all but [0-9,]+ of the 30,000 rows"):
        model = fit_model(rows(0, 30_000), Slow(0.001), time_limit="3s", workers=0)
    assert model.pipeline["classify"].class_count_.sum() < 3000


@pytest.mark.parametrize(
    ("given", "seconds"), [("90s", 90), ("10m", 600), (" 1.5H", 5400), ("45", 45), (2, 2)]
)
def test_time_limits(given, seconds):
    assert TimeLimit.of(given).seconds == seconds


@pytest.mark.parametrize("given", ["soon", "10 days", "-1s", 0, True, float("nan")])
def test_what_is_no_time_limit_is_refused(given):
    with pytest.raises(ValueError, match="such as 90s"):
        TimeLimit.of(given)


def test_the_folder_holds_the_whole_choice_and_a_second_call_trains_no_fold_again(tmp_path):
    first, second = (choose(rows(0), k="auto", out=tmp_path) for _ in range(2))
    assert first.results.fit_seconds.equals(second.results.fit_seconds)
    loaded = load_choice(tmp_path)
    assert first.estimate == second.estimate == loaded.estimate
    for name in ("methods", "importance", "pair_columns"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(first, name))
    assert loaded.model.required_features == first.model.required_features
    assert load_results(tmp_path).accuracy.equals(first.results.accuracy)
    assert [path.name for path in tmp_path.glob("*.dgse")] == ["model.dgse"]


def files_in(folder):
    return {
        path.name: path.read_bytes()
        for path in folder.glob("[!.]*")
        if path.suffix not in (".sqlite", ".lock")
    }


def test_an_interrupted_choice_leaves_the_folder_as_it_was(tmp_path):
    def interrupt(choice, drafts):
        raise KeyboardInterrupt

    choose(
        rows(0), out=tmp_path, extra_files=lambda choice, drafts: write_choice(choice, drafts / "report.html")
    )
    before, grid = files_in(tmp_path), load_results(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        choose(rows(1), out=tmp_path, extra_files=interrupt)
    assert files_in(tmp_path) == before
    assert load_results(tmp_path).identical(grid)


@pytest.mark.filterwarnings("ignore:.*does not replace")
def test_a_users_files_of_the_same_names_are_not_lost(tmp_path):
    for name in "choice.json", "kept-columns.csv", "model.dgse":
        (tmp_path / name).write_text("mine")
    sweep_ensembles(["iris"], ["nb"], cv=2, out=tmp_path, progress=False)
    assert list(files_in(tmp_path).values()).count(b"mine") == 3
    with pytest.raises(FileExistsError, match="--force"):
        choose(rows(0), out=tmp_path)
    choose(rows(0), k=2, out=tmp_path, force=True, extra_files=write_files)
    assert (tmp_path / "kept-columns-1.csv").read_text() == "mine"


def test_two_choices_cannot_share_a_folder(tmp_path):
    with pytest.raises(OSError, match="already writing"):
        choose(rows(0), out=tmp_path, extra_files=lambda *_: choose(rows(1), out=tmp_path))


@pytest.mark.filterwarnings("ignore:.*earlier sweep")
def test_an_earlier_model_is_kept_when_another_table_or_a_sweep_takes_its_folder(tmp_path):
    write_choice(choose(rows(0), out=tmp_path), tmp_path / "report.html")
    with pytest.warns(UserWarning, match=r"model\.dgse is now model-1\.dgse"):
        choose(rows(0).assign(kind=np.arange(240) % 3), out=tmp_path)
    assert not (tmp_path / "report.html").exists()
    with pytest.warns(UserWarning, match=r"model\.dgse is now model-2\.dgse"):
        sweep_ensembles(["iris"], ["nb"], cv=2, out=tmp_path, progress=False)
    assert set(files_in(tmp_path)) == {"model-1.dgse", "report-1.html", "model-2.dgse", "results.nc"}
    assert [load_model(tmp_path / f"model-{n}.dgse").classes[0] for n in (1, 2)] == ["ant", 0]


@pytest.mark.parametrize(
    ("content", "message"), [("[1]", "damaged"), (json.dumps({"dgse_choice": 99}), "newer")]
)
def test_a_record_that_cannot_be_read_is_refused(content, message, tmp_path):
    (tmp_path / "choice.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        load_choice(tmp_path)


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
    said = [choice_summary(there), capsys.readouterr().err, str(there.results.attrs), str(vars(there.model))]
    assert "sesame" not in "".join([*said, (tmp_path / "choice.json").read_text(encoding="utf-8")])


def test_the_columns_that_tell_a_pair_apart():
    frame = rows(0, n_noise=30)
    is_ant = frame["kind"] == "ant"
    frame["wings"], frame["year"] = np.where(is_ant, "no", "yes"), 2020 + is_ant * (frame.index % 4 > 0)
    ref = TableSource(table(frame), audit=False).open()
    found, pair = telling_columns(ref, ref.columns, ("bee", "ant")), frame[frame["kind"] != "fly"]
    assert [line[2:4] for line in found[:2]] == [
        ("wings", 1),
        ("size", pytest.approx(roc_auc_score(pair["kind"] == "bee", pair["size"]))),
    ]
    assert found[2][4:6] == ("2020", "2021")


def test_the_work_is_sized_to_the_table():
    def planned(n_rows, n_features, sizes, metric="accuracy", most_folds=99):
        y = np.repeat(np.arange(len(sizes)), sizes)
        ref = TableSource((np.zeros((len(y), n_features)), y), "t", audit=False).open()
        methods, notes = suit_shortlist(make_candidates(None, 0, None), ref, METRICS[metric])
        timing = schedule.Schedule(CostModel(ref, is_timed=False), None, lambda: 2, None, "")
        design = timing.design(methods, n_rows, most_folds, None, None)
        assert timing.cost(methods, design) <= schedule.FOLDS.default_seconds
        return len(methods), len(notes), design

    assert planned(100, 4, [50, 50], "f1_macro")[:2] == (5, 0)
    assert planned(100, 4, [90, 10], "f1_macro")[0] == 10
    assert planned(100, 4, [90, 10], most_folds=4)[2].folds == 4
    assert planned(9000, 600, [3] * 30)[:2] == (4, 1)
    assert planned(9000, 4, [3] * 600)[:2] == (4, 1)
    assert planned(10**8, 40, [9] * 10)[2].n_rows < 10**6


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc_ovr"])
@pytest.mark.parametrize(
    "awkward",
    [
        Table("six rows", np.arange(6.0)[:, None], list("aaabbb")),
        Table("a class of one", np.arange(40.0)[:, None] % 7, ["a", "b"] * 19 + ["a", "c"]),
        Table("two groups", np.arange(40.0)[:, None] % 3, [True, False] * 20, np.arange(40) // 20),
        Table("constant", np.ones((30, 2)), np.arange(30.0) % 2),
        Table("float labels", rows(0, 60, signal=1).drop(columns="kind"), np.arange(60.0) % 3),
    ],
    ids=lambda table: table.name,
)
def test_awkward_tables_get_a_model_and_an_interval(awkward, metric):
    k = "auto" if "float" in awkward.name else None
    choice = choose(awkward, methods=["logistic", "tree"], metric=metric, folds=None, repeats=1, k=k)
    assert 0 <= choice.estimate.low <= choice.estimate.score <= choice.estimate.high <= 1
    assert choice.estimate.high - choice.estimate.low > 0.1
    assert set(choice.model.predict(awkward.X)) <= set(awkward.y)
    assert not choice.notes
    assert "nan" not in choice_summary(choice)
    if "float" in awkward.name:
        assert set(choice.pair_columns["first"]) <= {"0", "1", "2"}
        assert choice.pair_columns["is_clear"].any()


def test_a_finding_is_given_once_and_kept_for_the_report():
    numbered = table(rows(0).assign(record_id=np.arange(1000, 1240)))
    with pytest.warns(UserWarning, match="'record_id'") as caught:
        choose(numbered)
    assert len(caught) == 1
    with warnings.catch_warnings(action="ignore"):
        choice = choose(numbered)
    assert [(found.columns, found.action) for found in choice.audit] == [(("record_id",), "left out")]
    assert "record_id" not in choice.model.required_features
