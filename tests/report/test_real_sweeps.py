"""Reports on what a sweep really stores, against scikit-learn's own out-of-fold predictions."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from dgse import report
from dgse.sweep import sweep_ensembles

CLASSES = ["low", "mid", "high"]
X, y = make_classification(103, 5, n_informative=3, n_classes=3, weights=[0.6, 0.3], random_state=0)
PROBABILITIES = cross_val_predict(
    GaussianNB(), X, y, cv=StratifiedKFold(4, shuffle=True, random_state=0), method="predict_proba"
)
PREDICTED = PROBABILITIES.argmax(axis=1)


def mistakes(true, predicted):
    return np.sum(true != predicted)


def broken(true, predicted):
    raise ValueError("no such class")


@pytest.fixture(scope="module")
def results():
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2]}, cv=2)
    scoring = {name: name for name in ("precision_macro", "matthews_corrcoef")} | {
        "mistakes": metrics.make_scorer(mistakes, greater_is_better=False),
        "broken": metrics.make_scorer(broken),
    }
    labels = pd.Categorical.from_codes(y, CLASSES, ordered=True)
    with pytest.warns(UserWarning, match="no such class"):
        return sweep_ensembles(
            {"d": (X, labels)}, {"bayes": GaussianNB(), "tree": search}, cv=4, scoring=scoring, progress=False
        )


def calibration_error():
    confidence = PROBABILITIES.max(axis=1)
    gaps = pd.Series(confidence - (y == PREDICTED)).groupby(
        pd.cut(confidence, np.linspace(0, 1, 11), labels=False)
    )
    return gaps.sum().abs().sum() / len(y)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("accuracy", metrics.accuracy_score(y, PREDICTED)),
        ("f1_macro", metrics.f1_score(y, PREDICTED, average="macro")),
        ("precision_macro", metrics.precision_score(y, PREDICTED, average="macro")),
        ("matthews_corrcoef", metrics.matthews_corrcoef(y, PREDICTED)),
        ("log_loss", metrics.log_loss(y, PROBABILITIES)),
        ("calibration_error", calibration_error()),
    ],
)
def test_pooled_scores(results, metric, expected):
    pooled = report.score_table(results, metric=metric).loc[("d", "bayes"), "pooled"]
    assert pooled == pytest.approx(expected, rel=1e-4)


def test_a_users_loss_ranks_as_its_scorer_says(results):
    ranks = report.friedman_test(results, metric="mistakes").mean_ranks
    assert ranks.equals(report.friedman_test(results).mean_ranks)
    assert "\nmistakes (higher is better)" in report.summary(results, metric="mistakes")


def test_a_scorer_that_failed_gives_its_reason(results):
    assert "no such class" in report.verdict(results, metric="broken")


def test_the_summary_gives_calibration_error_beside_log_loss_and_the_chosen_setting(results):
    lines = [" ".join(line.split()) for line in report.summary(results).splitlines()]
    position = next(number for number, line in enumerate(lines) if line.startswith("log loss"))
    assert lines[position + 1].startswith(f"calibration error (%) {100 * calibration_error():.2f}")
    assert "- On d, tree chose max_depth=2 in 4 of 4 folds." in lines


def test_the_page_keeps_the_declared_order_of_classes(results, tmp_path):
    report.write_report(results, tmp_path / "report.html", metric="precision_macro")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert sorted(CLASSES, key=lambda name: page.index(f">{name}</th>")) == CLASSES
    assert 'aria-label="Calibration"' in page
