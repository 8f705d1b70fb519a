import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from dgse.data import Table
from dgse.model import evaluate_model, fit_model, load_model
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


def test_the_training_rows_are_recognised(model):
    with pytest.warns(UserWarning, match="seem to be the model's training rows"):
        evaluate_model(model, orders(0)[::-1])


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
