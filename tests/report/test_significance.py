import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from dgse.report import corrected_t_tests, friedman_test, score_table, wilcoxon_tests, win_tie_loss
from dgse.scores.significance import corrected_t_test, datasets_needed, holm, signed_rank_test
from tests.report.grids import make_grid, noisy, with_status


def test_corrected_t_test_by_hand():
    # Differences 0.01 to 0.05: mean 0.03, variance 0.00025, and 200 test rows to 800 training rows.
    grid = make_grid([[[0.81, 0.82, 0.83, 0.84, 0.85], [0.8] * 5]])
    test = corrected_t_tests(grid).loc["d0", "m0", "m1"]
    assert test["difference"] == pytest.approx(0.03)
    assert (
        test["t"] == pytest.approx(0.03 / math.sqrt((1 / 5 + 1 / 4) * 0.00025)) == pytest.approx(math.sqrt(8))
    )
    # With 4 degrees of freedom, p = 1 - x (3 - x**2) / 2 where x**2 = t**2 / (4 + t**2).
    assert test["p_value"] == pytest.approx(1 - math.sqrt(2 / 3) * 7 / 6)
    assert test["outcome"] == "win"


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=30))
def test_corrected_t_is_scipys_paired_t_shrunk(steps):
    assume(len(set(steps)) > 1)
    differences, n_folds = np.array(steps) / 100, len(steps)
    expected = stats.ttest_1samp(differences, 0).statistic / math.sqrt(1 + n_folds / 9)
    _, low, high, t, p_value = corrected_t_test(differences, 900, 100)
    assert t == pytest.approx(expected, abs=1e-9)
    assert p_value == pytest.approx(2 * stats.t.sf(abs(expected), n_folds - 1))
    assert (low * high > 0) == (p_value < 0.05)


@pytest.mark.parametrize(("gap", "outcome"), [(0.02, "tie"), (0.6, "win")])
def test_a_constant_difference_counts_by_its_size(gap, outcome):
    grid = make_grid([[[0.3 + gap, 0.34 + gap], [0.3, 0.34]]], n_rows=100)
    assert corrected_t_tests(grid)["outcome"].item() == outcome


def test_signed_rank_by_hand():
    # Ranks 1 to 6, of which 2 is negative. Three of the 64 sign patterns sum to 2 or less.
    assert signed_rank_test(np.array([1.0, -2, 3, 4, 5, 6, 0])) == (19, 2, 2 * 3 / 64)


@settings(max_examples=15)
@given(st.lists(st.integers(-4, 4), min_size=2, max_size=7))
def test_signed_rank_with_ties_and_zeros_equals_scipys_enumeration(steps):
    assume(np.count_nonzero(steps) > 1)
    expected = stats.wilcoxon(steps, method=stats.PermutationMethod(n_resamples=np.inf))
    positive, negative, p_value = signed_rank_test(np.array(steps) / 10)
    assert (min(positive, negative), p_value) == pytest.approx((expected.statistic, expected.pvalue))


def test_holm_by_hand():
    adjusted = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, np.nan, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.9])).tolist() == [1, 1]


def test_tests_across_datasets_equal_scipys():
    accuracy = noisy(np.tile([0.8, 0.803, 0.81, 0.83], (14, 1)))
    grid, means = make_grid(accuracy), accuracy.mean(axis=2).T
    for (first, second), test in wilcoxon_tests(grid).iterrows():
        expected = stats.wilcoxon(means[int(first[1])], means[int(second[1])], method="exact")
        assert (test["statistic"], test["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert wilcoxon_tests(grid)["p_holm"].min() == pytest.approx(6 * 2 / 2**14)


@settings(max_examples=10)
@given(st.lists(st.lists(st.integers(5, 8), min_size=3, max_size=3), min_size=2, max_size=8))
def test_friedman_with_ties_equals_scipys(tenths):
    assume(any(len(set(row)) > 1 for row in tenths))
    means = np.array(tenths) / 10
    found, expected = friedman_test(make_grid(means[..., None])), stats.friedmanchisquare(*means.T)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue), abs=1e-6)
    assert found.mean_ranks.sort_index().tolist() == pytest.approx(
        stats.rankdata(-means, axis=1).mean(axis=0)
    )


def test_friedman_by_hand():
    # Rank sums 4, 9 and 11 over 4 datasets: 12 / (4 * 3 * 4) * (16 + 81 + 121) - 3 * 4 * 4 = 6.5.
    found = friedman_test(make_grid(np.array([[0.9, 0.8, 0.7]] * 3 + [[0.9, 0.7, 0.8]])[..., None]))
    assert found.mean_ranks.to_dict() == {"m0": 1, "m1": 2.25, "m2": 2.75}
    assert (found.statistic, found.p_value) == pytest.approx((6.5, math.exp(-6.5 / 2)))


@pytest.mark.parametrize(("n_methods", "needed"), [(2, 6), (3, 7), (7, 10)])
def test_datasets_needed_is_where_a_clean_sweep_becomes_significant(n_methods, needed):
    assert datasets_needed(n_methods) == needed
    grid = make_grid(noisy(np.tile(np.linspace(0.9, 0.3, n_methods), (needed, 1))))
    assert set(wilcoxon_tests(grid)["outcome"]) == {"win"}
    assert set(wilcoxon_tests(grid.isel(dataset=slice(1, None)))["outcome"]) == {"tie"}


def test_identical_methods_tie_everywhere():
    grid = make_grid(noisy(np.full((12, 1), 0.8)).repeat(3, axis=1))
    for tests in corrected_t_tests(grid), wilcoxon_tests(grid):
        assert set(tests["p_holm"]) == {1}
        assert set(tests["outcome"]) == {"tie"}
    assert friedman_test(grid).p_value == 1
    assert set(friedman_test(grid).mean_ranks) == {2}


def test_the_order_of_a_sum_breaks_no_tie():
    assert set(friedman_test(make_grid([[[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]])).mean_ranks) == {1.5}


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_win_tie_loss_both_ways_round(metric):
    grid = make_grid(noisy([[0.9, 0.7], [0.9, 0.7], [0.8, 0.8], [0.6, 0.8], [0.9, 0.5]]))
    records = win_tie_loss(with_status(grid, "failed", dataset=4, method_name=1, fold=0), metric=metric)
    assert records.loc["m0", "m1"].to_dict() == {"wins": 2, "ties": 1, "losses": 1, "untested": 1}
    assert records.loc["m1", "m0"].to_dict() == {"wins": 1, "ties": 1, "losses": 2, "untested": 1}


def test_a_third_method_tightens_the_verdict_but_not_a_pairs_record():
    grid = make_grid([[[0.81, 0.82, 0.83, 0.84, 0.85], [0.8] * 5, [0.7, 0.9, 0.7, 0.9, 0.8]]])
    test = corrected_t_tests(grid).loc["d0", "m0", "m1"]
    assert (test["p_holm"], test["outcome"]) == (pytest.approx(3 * test["p_value"]), "tie")
    assert win_tie_loss(grid).loc[("m0", "m1"), "wins"] == 1


@pytest.mark.parametrize("status", ["failed", "pending"])
def test_a_mean_never_hides_a_missing_fold(status):
    grid = with_status(make_grid([[[0.7, 0.8, 0.9]] * 2]), status, method_name=1, fold=0)
    whole, broken = score_table(grid).to_dict("records")
    assert whole == pytest.approx(
        {
            "mean": 0.8,
            "std": 0.1,
            "n_members": 3,
            "fit_seconds": 0.25,
            "n_folds": 3,
            "n_done": 3,
            "status": "done",
            "pooled": 0.8,
        }
    )
    assert np.isnan([broken[name] for name in ("mean", "std", "pooled", "n_members", "fit_seconds")]).all()
    assert (broken["n_done"], broken["status"]) == (2, status)


def test_folds_that_a_dataset_lacks_change_nothing():
    grid = make_grid(noisy([[0.8, 0.82]], n_folds=6))
    padded = with_status(grid, "skipped", fold=[4, 5])
    padded["n_test"][:, 4:] = padded["n_train"][:, 4:] = 0
    for table in score_table, corrected_t_tests:
        assert table(padded).equals(table(grid.isel(fold=slice(4))))


@pytest.mark.parametrize(
    ("where", "n_datasets", "n_methods"),
    [
        ({"dataset": 0, "method_name": 0}, 7, 3),
        ({"dataset": slice(1, None), "method_name": 0}, 8, 2),
        ({"method_name": 0}, 8, 2),
        ({}, 0, 0),
    ],
)
def test_ranks_leave_out_the_least(where, n_datasets, n_methods):
    found = friedman_test(with_status(make_grid(noisy(np.full((8, 3), 0.8))), "failed", **where))
    assert (len(found.datasets), len(found.mean_ranks)) == (n_datasets, n_methods)


def test_feature_sweeps_are_tested_on_their_average_over_k():
    accuracy = noisy([[[0.6, 0.95, 0.1], [0.85, 0.85, 0.9]]])
    grid = with_status(make_grid(accuracy, k=[2, 5, 50]), "skipped", k=2)
    averaged = make_grid(accuracy[:, :, :2].mean(axis=2))
    assert corrected_t_tests(grid)["t"].item() == pytest.approx(corrected_t_tests(averaged)["t"].item())
    assert corrected_t_tests(grid)["outcome"].item() == "loss"
    assert corrected_t_tests(grid.sel(k=5))["outcome"].item() == "win"


def test_equal_methods_rarely_get_a_winner():
    outcomes = corrected_t_tests(make_grid(noisy(np.full((100, 4), 0.8))))["outcome"]
    assert (outcomes != "tie").groupby("dataset").any().mean() <= 0.05
