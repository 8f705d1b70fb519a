"""What the verdict says beside which method is best."""

import json
import warnings

import numpy as np
import pytest
import xarray as xr
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from dgse import report
from dgse.scores.confusion import FROM_CONFUSION
from dgse.scores.metrics import METRICS
from tests.report.grids import grid_of_predictions, make_grid, noisy, with_score

pytestmark = pytest.mark.filterwarnings("error")

Y = np.repeat(["ok", "warn", "fault"], [240, 40, 20])


def joined(grids):
    named = [grid.assign_coords(dataset=[f"d{number}"]) for number, grid in enumerate(grids)]
    return xr.concat(named, "dataset", data_vars="all", coords="minimal", compat="override", join="outer")


@pytest.mark.parametrize("name", [*FROM_CONFUSION, "neg_log_loss"])
def test_the_baseline_is_scikit_learns_dummy(name):
    X = np.zeros((len(Y), 1))
    with warnings.catch_warnings(action="ignore"):  # precision is undefined for two classes
        expected = get_scorer(name)(DummyClassifier().fit(X, Y), X, Y)
    assert METRICS[name].baselines(np.array([240, 40, 20]))[0] == pytest.approx(expected)


def test_the_baseline_is_given_when_beaten_and_leads_when_not():
    good = report.verdict(grid_of_predictions(Y, {"good": Y}))
    assert "The baseline, always guessing the largest class (ok), scores 80.00% accuracy." in good
    lazy = report.verdict(grid_of_predictions(Y, {"lazy": ["ok"] * 300}))
    assert lazy.startswith("On d0, no method beats the baseline: always guessing the largest class (ok)")


def test_one_lucky_row_does_not_beat_the_baseline():
    text = report.verdict(grid_of_predictions(Y, {"lucky": ["ok"] * 299 + ["fault"]}))
    assert "no method beats the baseline by more than chance could" in text


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1_macro"])
def test_guessing_at_random_never_beats_the_baseline(metric):
    y, random = np.repeat(list("abc"), 100), np.random.default_rng(0)
    grid = grid_of_predictions(y, {f"m{number}": random.permutation(y) for number in range(3)})
    assert "no method beats the baseline" in report.verdict(grid, metric=metric)


def test_classes_never_predicted_are_named_in_the_grids_order():
    partly = np.where(Y == "fault", "ok", Y)
    text = report.verdict(grid_of_predictions(Y, {"good": Y, "partly": partly, "lazy": ["ok"] * 300}))
    assert "partly never predicts the class fault. lazy never predicts the classes warn and fault." in text


@pytest.mark.parametrize("n_datasets", [2, 7])
def test_verdicts_on_several_datasets_give_the_baseline_too(n_datasets):
    lazy = ["ok"] * 300
    grids = [grid_of_predictions(Y, {"a": Y, "b": lazy})] * (n_datasets - 1)
    text = report.verdict(joined([*grids, grid_of_predictions(Y, {"a": lazy, "b": lazy})]))
    assert "80.00% accuracy" in text
    assert "the classes warn and fault" in text
    assert ("- d1: no method beats" if n_datasets == 2 else "by more than chance could on d6") in text


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_a_lead_comes_with_its_interval(metric, order):
    # A mean of 0.03, a corrected error of 0.0106, and t = 2.776 with 4 degrees of freedom.
    grid = make_grid([[[0.81, 0.82, 0.83, 0.84, 0.85], [0.8] * 5]]).isel(method_name=order)
    expected = (
        "3.0 points (95% interval 0.1 to 5.9)"
        if metric == "accuracy"
        else "0.030 (95% interval 0.001 to 0.059)"
    )
    assert f"m0 leads m1 by {expected}" in report.verdict(grid, metric=metric)


def test_equal_scores_claim_no_lead():
    text = report.verdict(make_grid([[[0.8, 0.9, 0.7], [0.9, 0.7, 0.8]]]))
    assert "leads" not in text
    assert "The true difference could be as much as" in text


def test_a_users_score_keeps_its_direction_scale_and_name():
    costs = [[[9e-5, 9.1e-5, 8.9e-5], [2.1e-5, 1.9e-5, 2e-5]]]
    grid = with_score(make_grid(noisy([[0.9, 0.8]], 3)), "cost", costs, greater_is_better=0)
    text = " ".join(report.summary(grid, metric="cost").split())
    assert "cost (lower is better), mean ±" in text
    assert "m1 has the best mean cost (0.0000200) and is significantly better" in text
    assert "33.87% accuracy" in text  # what guessing would cost is unknown


def test_the_audit_is_repeated():
    audit = json.dumps([{"kind": "leak", "message": "'tier\x1b' gives the label away."}])
    grid = make_grid(noisy([[0.8, 0.9]] * 3)).assign(audit=("dataset", ["[]", audit, ""]))
    text = report.summary(grid)
    assert "The audit of d1 found:\n- 'tier\\x1b' gives the label away." in text
    assert text.count("audit") == 1
