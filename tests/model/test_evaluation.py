import json
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from dgse.cli.evaluate import command
from dgse.data import Table
from dgse.model import evaluate_model, fit_model, load_model
from dgse.model.drift import DriftMonitor, check_profile, profile_of
from dgse.model.seen import TrainingRecord
from dgse.report import evaluation_summary
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS
from dgse.scores.scorers import KnownAnswers

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_equal_scikit_learns_in_any_resample(n_classes):
    generator = np.random.default_rng(0)
    truth = generator.integers(n_classes, size=80)
    votes = generator.integers(1, 4, (80, n_classes)) + np.eye(n_classes)[truth]  # with many ties
    chances = votes / votes.sum(axis=1, keepdims=True)
    held_out = HeldOut(list("abcd")[:n_classes], np.arange(80), truth, chances.argmax(1), chances)
    bootstrap = Bootstrap(held_out.rows, 0, 2)
    counts = bootstrap.drawn(lambda held, add: add(held.rows, 80), held_out).astype(int)
    for name in (METRICS.keys() & metrics.get_scorer_names()) - {"roc_auc" if n_classes > 2 else ""}:
        ours = [
            bootstrap.whole(METRICS[name].score, held_out),
            *bootstrap.drawn(METRICS[name].score, held_out),
        ]
        for score, rows in zip(
            ours, [held_out.rows, *(np.repeat(held_out.rows, c) for c in counts)], strict=True
        ):
            model = KnownAnswers(np.arange(n_classes), held_out.predicted[rows], chances[rows])
            assert score == pytest.approx(metrics.get_scorer(name)(model, rows, truth[rows])), name


def accuracy_interval(hits, units):
    held_out = HeldOut(["a", "b"], np.arange(len(hits)), 0 * hits, 1 - hits, np.eye(2)[1 - hits])
    bootstrap, metric = Bootstrap(units, 0), METRICS["accuracy"]
    return bootstrap.interval(metric, held_out, hits.mean(), bootstrap.drawn(metric.score, held_out))


@given(st.integers(60, 3000), st.floats(0, 1))
def test_independent_rows_get_wilsons_interval(n_rows, share):
    hits = (np.arange(n_rows) < share * n_rows).astype(int)
    _, low, high = accuracy_interval(hits, np.arange(n_rows))
    wilson = stats.binomtest(hits.sum(), n_rows).proportion_ci(method="wilson")
    assert low <= wilson.low + 1e-9
    assert high >= wilson.high - 1e-9
    assert high - low < 1.2 * (wilson.high - wilson.low)


@pytest.mark.parametrize("n_right", [30, 40])
def test_copying_each_row_within_its_group_does_not_narrow_the_interval(n_right):
    hits = (np.arange(40) < n_right).astype(int)
    copied = accuracy_interval(hits.repeat(25), np.arange(40).repeat(25))
    assert copied == pytest.approx(accuracy_interval(hits, np.arange(40)), abs=0.01)


def orders(seed, n_rows=400):
    generator = np.random.default_rng(seed)
    kind = generator.integers(3, size=n_rows)
    return pd.DataFrame(
        {
            "weight": kind + generator.normal(0, 0.5, n_rows),
            "count": generator.poisson(0.3, n_rows),
            "colour": generator.choice(["red", "green", "01"], n_rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(365, size=n_rows), "D"),
            "kind": kind,
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path, rows = tmp_path_factory.mktemp("model") / "orders.dgse", orders(0)
    fit_model(Table("orders", rows.drop(columns="kind"), rows["kind"], target="kind"), "logistic").save(path)
    return load_model(path)


@pytest.mark.filterwarnings("error")
def test_rows_like_the_training_rows_are_scored_without_a_warning(model, tmp_path):
    rows = orders(1)
    rows.to_csv(tmp_path / "new.csv", index=False)
    found, predicted = evaluate_model(model, tmp_path / "new.csv"), model.predict(rows)
    assert found.drift == {}
    assert found.scores.loc["accuracy", "score"] == pytest.approx(np.mean(predicted == rows["kind"]))
    assert found.scores["beats_baseline"].all()
    precision, recall, _, support = metrics.precision_recall_fscore_support(
        rows["kind"], predicted, average=None
    )
    np.testing.assert_allclose(
        found.by_class[["precision", "recall", "rows"]].T, [precision, recall, support]
    )
    pd.testing.assert_frame_equal(found.scores, evaluate_model(model, rows).scores)
    for seed in range(2, 12):
        assert evaluate_model(model, orders(seed, n_rows=4 * seed)).drift == {}


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("weight", lambda values: values + 1.5, "are above"),
        ("weight", lambda values: values.mask(values.index % 2 == 0), "50% are blank, against 0%"),
        ("count", lambda values: values + 1, "100% are above 0"),
        ("colour", lambda values: values.replace("green", "red"), "are '"),
        ("day", lambda values: values + pd.Timedelta(days=400), "100% are after 2024-"),
    ],
)
def test_a_drifted_column_is_named(model, column, change, words):
    rows = orders(1)
    with pytest.warns(UserWarning, match=f"1 column has drifted since training: in '{column}'"):
        found = evaluate_model(model, rows.assign(**{column: change(rows[column])}))
    assert list(found.drift) == [column]
    assert words in found.drift[column]


def fitted(rows, method="nb", **options):
    table = Table("t", rows.drop(columns="kind"), rows["kind"], target="kind")
    return fit_model(table, method, workers=0, **options)


def test_the_training_rows_alone_are_refused(model):
    with pytest.raises(ValueError, match="trained on all 399 of these rows"):
        evaluate_model(model, orders(0)[:0:-1])


@pytest.mark.parametrize("n_seen", [1, 150])
def test_training_rows_are_left_out_of_a_file(model, n_seen, tmp_path):
    new = orders(1)
    pd.concat([new, orders(0)[:n_seen]]).to_csv(tmp_path / "both.csv", index=False)
    found = evaluate_model(model, tmp_path / "both.csv")
    assert (found.n_rows, found.n_seen) == (400, n_seen)
    pd.testing.assert_frame_equal(found.scores, evaluate_model(model, new).scores)


def discrete(seed, n_rows, n_levels, n_columns):
    values = np.random.default_rng(seed).integers(n_levels, size=(n_rows, n_columns + 1))
    return pd.DataFrame(values[:, 1:] * 1.0).add_prefix("x").assign(kind=values[:, 0] % 2)


def seen_among(train, test):
    profile = profile_of(Table("t", train.drop(columns="kind"), train["kind"]))
    return TrainingRecord(profile, list(profile["columns"])).among(test, test["kind"])


@pytest.mark.parametrize(("n_levels", "n_columns"), [(2, 3), (4, 4), (3, 6), (10, 4)])
def test_new_rows_that_equal_training_rows_by_chance_are_kept(n_levels, n_columns):
    tables = [[discrete(2 * seed + n, 300, n_levels, n_columns) for n in range(2)] for seed in range(10)]
    assert not any(seen_among(*pair).any() for pair in tables)


def test_a_table_of_few_distinct_rows_is_known_whole_but_not_when_run_again():
    train = discrete(0, 300, 2, 3)
    assert seen_among(train, train[::-1]).all()
    assert not seen_among(train, train.assign(kind=discrete(1, 300, 2, 3)["kind"])).any()


def test_training_rows_are_left_out_after_a_selection():
    model, rows = fitted(orders(0), k=1, selector="anova"), pd.concat([orders(0)[:50], orders(1)])
    assert evaluate_model(model, rows[["weight", "kind"]]).n_seen == 50


def test_training_rows_are_found_among_rows_that_also_recur_by_chance():
    train, new = (discrete(seed, 300, 3, 6) for seed in range(2))
    is_seen = seen_among(train, pd.concat([train, new]))
    assert is_seen[:300].mean() > 0.98
    assert is_seen[300:].mean() < 0.4


def test_a_common_row_keeps_its_share_when_training_rows_are_left_out():
    train, new = (orders(seed, 1000)[["weight", "kind"]] for seed in range(2))
    train.loc[:299, "weight"] = new.loc[:299, "weight"] = 0
    both = pd.concat([train, new])
    assert np.mean(both["weight"][~seen_among(train, both)] == 0) == pytest.approx(0.3, abs=0.04)


def test_the_record_of_seen_rows_is_bounded_and_raises_no_false_alarm_when_full(monkeypatch):
    monkeypatch.setattr("dgse.model.seen.MOST_BITS", 2**13)
    train, new = (orders(seed, 4000) for seed in range(2))
    assert len(profile_of(Table("t", train[["weight"]], train["kind"]))["seen"]["bits"]) < 1400
    assert not seen_among(train, new).any()
    assert seen_among(train, pd.concat([train[:1000], new]))[:1000].all()


@given(st.integers(0, 99), st.integers(5, 200), st.sampled_from([1, 3]))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_profile_holds_no_value_of_a_single_row(seed, n_rows, n_copies):
    generator, rows = np.random.default_rng(seed), np.arange(n_rows).repeat(n_copies)
    X = orders(seed, n_rows).assign(
        income=generator.lognormal(10, 2, n_rows).round(2),
        rank=generator.permutation(n_rows),
        mail=[f"person{number}@example.org" for number in range(n_rows)],
    )
    profile = profile_of(Table("t", X.iloc[rows].drop(columns="kind"), X["kind"].to_numpy()[rows], rows))
    check_profile(json.loads(json.dumps(profile)), list(profile["columns"]))
    for name, marks in profile["columns"].items():
        values = (X[name] - pd.Timestamp(0)).dt.total_seconds() if name == "day" else X[name]
        assert not set(marks.get("cuts", marks.get("categories"))) & set(values.drop_duplicates(keep=False))
    assert len(profile["columns"]["income"]["cuts"]) == 5 or n_rows < 30


@pytest.mark.parametrize(
    "damage",
    [
        lambda profile: profile.pop("n_units"),
        lambda profile: profile["columns"].pop("weight"),
        lambda profile: profile["columns"]["weight"]["shares"].pop(),
        lambda profile: profile["columns"]["colour"].update(categories=[1, 2, 3]),
        lambda profile: profile["seen"].update(n_hashes=10**9),
        lambda profile: profile["seen"].update(bits=""),
    ],
)
def test_a_damaged_profile_is_refused(model, damage):
    damage(profile := deepcopy(model._profile))
    with pytest.raises(ValueError, match="its "):
        check_profile(profile, model.required_features)


def test_a_profile_without_a_record_of_rows_knows_the_whole_training_table(model):
    profile = {key: value for key, value in model._profile.items() if key != "seen"}
    assert TrainingRecord(profile, model.required_features).among(orders(0)[::-1], None).all()
    assert not TrainingRecord(profile, model.required_features).among(orders(1), None).any()


def test_drift_in_chunks_is_that_of_all_the_rows(model):
    rows = orders(1).eval("weight = weight + 1")
    whole, chunked = (DriftMonitor(model._profile, model.required_features) for _ in range(2))
    whole.add(rows)
    for start in range(0, 500, 70):
        chunked.add({name: column.to_numpy()[start : start + 70] for name, column in rows.items()})
    assert chunked.drift() == whole.drift()
    assert chunked.message().startswith("1 column has drifted since training: in 'weight'")


def test_two_models_are_compared_on_the_rows_that_neither_saw(model, tmp_path):
    old_rows, new = orders(2).drop(columns="weight"), orders(1)
    (old := fitted(old_rows)).save(tmp_path / "old.dgse")
    model.save(tmp_path / "new.dgse")
    pd.concat([orders(0)[:30], new]).to_csv(tmp_path / "rows.csv", index=False)
    found = evaluate_model(model, tmp_path / "rows.csv", against=tmp_path / "old.dgse")
    accuracy = found.against.loc["accuracy"]
    hits = [(each.predict(new) == new["kind"]).astype(float) for each in (model, old)]
    assert (found.n_seen, accuracy["outcome"], found.against.loc["log_loss", "outcome"]) == (30, "win", "win")
    assert (accuracy["old"], accuracy["difference"]) == pytest.approx(
        (hits[1].mean(), hits[0].mean() - hits[1].mean())
    )
    assert (accuracy["low"], accuracy["high"]) == pytest.approx(
        stats.ttest_rel(*hits).confidence_interval(), abs=0.01
    )
    assert (evaluate_model(model, new, against=model).against["outcome"] == "tie").all()
    with pytest.raises(ValueError, match=r"model to compare against.*weight"):
        evaluate_model(old, old_rows, against=model)
    files = [str(tmp_path / name) for name in ("new.dgse", "rows.csv", "old.dgse")]
    printed = CliRunner().invoke(command, [*files[:2], "--against", files[2], "--trust"])
    assert printed.output.strip() == evaluation_summary(found).strip()


def test_costs_decide_the_answers_and_lead_the_scores(model):
    rows, costs = orders(1), np.array([[0, 1, 1], [1, 0, 1], [9, 9, 0]])
    found = evaluate_model(model, rows, costs={(2, 0): 9, (2, 1): 9})
    decided = (model.predict_proba(rows) @ costs).argmin(axis=1)
    assert found.scores.index[0] == "expected_cost"
    assert found.scores["score"].iloc[0] == pytest.approx(costs[rows["kind"], decided].mean())
    assert found.scores["baseline"].iloc[0] == pytest.approx(np.mean(rows["kind"] != 2))
    np.testing.assert_array_equal(found.confusion, metrics.confusion_matrix(rows["kind"], decided))


def test_quadratic_kappa_equals_scikit_learns(model):
    rows = orders(1)
    expected = metrics.cohen_kappa_score(rows["kind"], model.predict(rows), weights="quadratic")
    found = evaluate_model(model, rows, metric="quadratic_kappa").scores.iloc[0]
    assert (found["score"], found["baseline"]) == pytest.approx((expected, 0))


def test_a_new_class_counts_as_wrong(model):
    rows = orders(1)
    rows.loc[:99, "kind"] = 7
    with pytest.warns(UserWarning, match=r"never learnt '7', so it is wrong on those rows \(100\)"):
        found = evaluate_model(model, rows)
    assert found.scores.loc["accuracy", "score"] == pytest.approx(
        np.mean(model.predict(rows) == rows["kind"])
    )
    assert found.by_class.loc["7", "recall"] == 0


@pytest.mark.parametrize("rows", [orders(1, 1), orders(1).query("kind == 2")], ids=["one row", "one class"])
def test_the_smallest_test_sets_have_honest_intervals(model, rows):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found = evaluate_model(model, rows, metric="roc_auc_ovr")
    assert found.scores.loc["accuracy", "low"] < 0.9
    assert not found.scores["beats_baseline"].any()
    assert "nan" not in evaluation_summary(found)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_model_of_the_first_release_is_scored_without_drift():
    model, rows = load_model(FORMAT_1 / "single.dgse"), FORMAT_1 / "rows.csv"
    labelled = pd.read_csv(rows).assign(answer=model.predict(rows))
    found = evaluate_model(model, labelled, target="answer")
    assert found.scores.loc["accuracy", "score"] == 1
    assert found.drift is None
    assert "Drift was not checked" in evaluation_summary(found)


def test_an_unknown_metric_is_refused(model):
    with pytest.raises(ValueError, match="Did you mean f1_macro"):
        evaluate_model(model, orders(1), metric="f1macro")


def test_a_rare_class_of_few_groups_keeps_a_macro_score_uncertain():
    truth, units = np.repeat([0, 1], 200), np.r_[:200, np.repeat([200, 201], 100)]
    predicted = np.where(np.arange(400) < 10, 1, truth)
    held_out = HeldOut(["a", "b"], np.arange(400), truth, predicted, np.eye(2)[predicted])
    bootstrap, metric = Bootstrap(units, 0), METRICS["balanced_accuracy"]
    assert bootstrap.interval(metric, held_out, 0.975, bootstrap.drawn(metric.score, held_out)).low < 0.75
