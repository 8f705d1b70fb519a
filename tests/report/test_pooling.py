import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB

from dgse import BaggingEnsembleClassifier, report
from dgse.report.statistics.comparison import Comparison
from dgse.report.statistics.intervals import score_intervals
from dgse.report.statistics.scores import find_metric, read_curves
from dgse.scores.confusion import FROM_CONFUSION, ClassTotals, wilson_interval
from dgse.scores.significance import signed_rank_interval
from dgse.sweep import load_predictions, load_results, sweep_ensembles
from tests.report.grids import grid_of_predictions, make_grid, noisy, with_score

# Two rare classes, each of one row, in the first of five folds.
Y = np.array(["rare", *"abab", "odd", *"ab" * 47])
MISSES_RARE = np.where(np.isin(Y, ["rare", "odd"]), "a", Y)
MISSES_COMMON = np.where((Y == "b") & (np.arange(100) > 55), "a", Y)
LOPSIDED = grid_of_predictions(Y, {"misses_rare": MISSES_RARE, "misses_common": MISSES_COMMON})


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=30))
def test_scores_from_a_padded_confusion_matrix_equal_scikit_learns(pairs):
    y, predicted = np.transpose(pairs)
    totals = ClassTotals.of(metrics.confusion_matrix(y, predicted, labels=range(6)))
    for name, formula in FROM_CONFUSION.items():
        score, _, average = name.partition("_")
        if average in ("macro", "weighted"):
            expected = getattr(metrics, f"{score}_score")(y, predicted, average=average)
        else:
            expected = (getattr(metrics, f"{name}_score", None) or getattr(metrics, name))(y, predicted)
        assert formula(totals) == pytest.approx(expected), name


def test_the_pooled_score_leads_and_ranks_where_the_folds_mean_disagrees():
    table = report.score_table(LOPSIDED, metric="balanced_accuracy").loc["d0"]
    expected = [metrics.balanced_accuracy_score(Y, each) for each in (MISSES_RARE, MISSES_COMMON)]
    assert table["pooled"].tolist() == pytest.approx(expected)
    assert (table["mean"].idxmax(), table["pooled"].idxmax()) == ("misses_rare", "misses_common")
    assert report.friedman_test(LOPSIDED, metric="balanced_accuracy").mean_ranks.index[0] == "misses_common"
    assert "50.00 ±" in report.summary(LOPSIDED, metric="balanced_accuracy")


def test_a_lead_that_rests_on_two_rows_is_not_significant():
    test = report.corrected_t_tests(LOPSIDED, metric="balanced_accuracy").iloc[0]
    assert test["low"] < test["pooled_difference"] < 0 < test["high"]
    assert test["outcome"] == "tie"


def test_a_scikit_learn_scorer_is_pooled_but_a_users_namesake_is_not():
    values = LOPSIDED["balanced_accuracy"].values
    standard = with_score(LOPSIDED, "recall_macro", values, percent=1, scorer="recall_macro")
    assert report.score_table(standard, metric="recall_macro")["pooled"].iloc[0] == 0.5
    own = with_score(LOPSIDED, "recall_macro", values, percent=1)
    assert report.score_table(own, metric="recall_macro")["pooled"].isna().all()
    assert "Some folds of d0 lack some classes" in report.verdict(own, metric="recall_macro")


def test_uneven_folds_are_weighted_by_their_rows():
    grid = make_grid([[[1.0, 0.5]]])
    grid["n_test"][0] = [100, 900]
    assert report.score_table(grid)[["mean", "pooled"]].to_numpy().tolist() == [[0.75, 0.55]]


@pytest.mark.parametrize("where", [{"fold": [1, 2]}, {"ensemble_size": 1}])
def test_a_slice_that_cannot_be_pooled_says_so(where):
    grid = LOPSIDED.sel(where)
    assert report.score_table(grid, metric="f1_macro")["pooled"].isna().all()
    assert "Here it is the mean over folds" in report.verdict(grid, metric="f1_macro")


@pytest.mark.parametrize(("right", "n_rows"), [(0, 10), (37, 50), (200, 200)])
def test_wilsons_interval_equals_scipys(right, n_rows):
    expected = stats.binomtest(right, n_rows).proportion_ci(method="wilson")
    assert wilson_interval(right / n_rows, n_rows) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("n_folds", [1, 10])
def test_folds_that_agree_leave_the_interval_as_wide_as_the_rows_make_it(n_folds):
    y = np.repeat(["a", "b"], 100)
    grid = grid_of_predictions(y, {"m": np.repeat(["a", "b"], [150, 50])}, n_folds)
    expected = stats.binomtest(150, 200).proportion_ci(method="wilson")
    assert score_intervals(Comparison(grid, "accuracy"), "d0").loc["m"].tolist() == pytest.approx(
        [0.75, *expected]
    )


def test_an_interval_of_log_loss_is_the_corrected_t_interval():
    accuracy = noisy([[0.7]])
    interval = score_intervals(Comparison(make_grid(accuracy), "log_loss"), "d0").iloc[0]
    losses = 1 - accuracy.ravel()
    expected = stats.t.interval(0.95, 9, losses.mean(), losses.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9))
    assert (interval["low"], interval["high"]) == pytest.approx(expected)


@pytest.mark.parametrize("count", [6, 9, 14])
def test_the_interval_across_datasets_ends_where_wilcoxons_test_turns(count):
    differences = np.random.default_rng(count).normal(size=count)
    _, low, high = signed_rank_interval(differences)
    shifts = [low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9]
    rejected = [stats.wilcoxon(differences - shift, method="exact").pvalue < 0.05 for shift in shifts]
    assert rejected == [True, False, False, True]


def mean_recall(truth, predicted):
    return np.mean([np.mean(predicted[truth == label] == label) for label in np.unique(truth)])


RARE = np.repeat([10, 9, 8, 7, 6], [40, 30, 20, 2, 2])
FEATURES = np.random.default_rng(0).normal(size=(len(RARE), 3)) + np.where(RARE > 7, RARE, 10)[:, None]
NAMES = {
    "by_name": "balanced_accuracy",
    "wrapped": metrics.make_scorer(metrics.balanced_accuracy_score),
    "mine": metrics.make_scorer(mean_recall),
    "function": lambda model, X, y: mean_recall(y, model.predict(X)),
}


def sweep_rare(methods, scoring, **options):
    with warnings.catch_warnings(action="ignore"):  # of the small classes
        return sweep_ensembles(
            {"t": (FEATURES, RARE)},
            methods,
            estimator="nb",
            scoring=scoring,
            cv=4,
            workers=0,
            progress=False,
            **options,
        )


@pytest.fixture(
    scope="module", params=[["by_name", "wrapped", "mine"], ["function"]], ids=["votes", "models"]
)
def renamed(request, tmp_path_factory):
    out, scoring = tmp_path_factory.mktemp("renamed"), {name: NAMES[name] for name in request.param}
    grid = sweep_rare(["tree", "bagging"], scoring, sizes=[1, 3, 25], out=out)
    assert load_results(out).identical(grid)
    return load_results(out / "results.nc"), list(scoring)


def test_a_score_is_the_same_under_any_name_and_at_every_size(renamed):
    grid, names = renamed
    totals = ClassTotals.of(grid.confusion.values[0])
    three = sweep_rare({"three": BaggingEnsembleClassifier(GaussianNB(), 3, random_state=0)}, None)
    at_three = FROM_CONFUSION["balanced_accuracy"](ClassTotals.of(three.confusion.values)).item()
    for name in ["balanced_accuracy", *names]:
        table, curves = report.score_table(grid, metric=name), read_curves(grid, "t", find_metric(grid, name))
        np.testing.assert_allclose(table["pooled"], (totals.correct / totals.actual).mean(axis=1))
        assert (table["mean"] > table["pooled"] + 0.05).all()
        assert curves.attrs["pooled"]
        assert [curves.loc[1, "tree"], curves.loc[25, "bagging"]] == pytest.approx(table["pooled"].tolist())
        assert curves.loc[3, "bagging"] == pytest.approx(at_three)
        assert report.score_table(grid.sel(ensemble_size=3), metric=name)["pooled"].iloc[1] == pytest.approx(
            at_three
        )


def test_a_score_has_the_same_interval_under_any_name(renamed):
    grid, names = renamed
    expected = report.corrected_t_tests(grid, metric="balanced_accuracy").iloc[0]
    for name in names:
        found, tolerance = (
            report.corrected_t_tests(grid, metric=name).iloc[0],
            0.3 * (name in ("mine", "function")),
        )
        assert Comparison(grid, name).on_rows == {"t": True}
        assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=tolerance + 1e-9)


def test_scorers_of_probabilities_are_pooled_but_not_those_of_the_model(tmp_path):
    scoring = {
        "auc": "roc_auc_ovo",  # which no fold has, since each lacks a class
        "spread": lambda model, X, y: model.var_.mean(),
        "first": lambda model, X, y: np.mean(model.predict(X) == y) * np.asarray(X)[0, 0],
    }
    grid = sweep_rare(["nb"], scoring, out=tmp_path)
    rows = load_predictions(tmp_path, "t", "nb", probabilities=True)
    chances = rows[[f"probability_{label}" for label in range(6, 11)]]
    expected = metrics.roc_auc_score(rows["true"].astype(int), chances, multi_class="ovo")
    assert report.score_table(grid, metric="auc")["pooled"].item() == pytest.approx(expected)
    for name in ("spread", "first"):
        assert report.score_table(grid, metric=name)[["mean", "pooled"]].isna().values.tolist() == [
            [False, True]
        ]


def test_a_slice_of_the_folds_is_pooled_from_its_own_predictions(tmp_path):
    grid = sweep_rare(["nb"], None, out=tmp_path).sel(fold=[1, 3])
    rows = load_predictions(tmp_path, "t", "nb", probabilities=True).query("fold in (1, 3)")
    expected = metrics.f1_score(rows["true"], rows["predicted"], average="macro")
    assert report.score_table(grid, metric="f1_macro")["pooled"].item() == pytest.approx(expected)
