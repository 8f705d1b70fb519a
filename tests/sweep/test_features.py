from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from dgse import PAMSelector, SubclassEnsembleClassifier
from dgse.sweep import load_results, sweep_features

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SELECTORS = {
    "pam": lambda k: PAMSelector(k=k, random_state=0),
    "pam_raw": lambda k: PAMSelector(k=k, standardize=False, random_state=0),
    "pam_correlation": lambda k: PAMSelector(k=k, metric="correlation", random_state=0),
    "pam_relevance": lambda k: PAMSelector(k=k, representative="relevance", random_state=0),
    "anova": lambda k: SelectKBest(k=k),
}


@pytest.mark.parametrize("classifier", [GaussianNB(), SubclassEnsembleClassifier(random_state=0)])
def test_equals_a_pipeline_that_selects_inside_each_fold(wine, client, classifier):
    grid = sweep_features(wine, [2, 5], list(SELECTORS), classifier=classifier, cv=3, client=client).squeeze()
    for name, build in SELECTORS.items():
        for k in (2, 5):
            pipeline, result = make_pipeline(build(k), classifier), grid.sel(method_name=name, k=k)
            expected = cross_validate(pipeline, *wine["wine"], cv=FOLDS, return_estimator=True)
            masks = [model[0].get_support() for model in expected["estimator"]]
            np.testing.assert_array_equal(result.accuracy, expected["test_score"])
            np.testing.assert_array_equal(result.selected, masks)
            overlaps = [(a & b).sum() / (a | b).sum() for a, b in combinations(masks, 2)]
            assert result.stability == pytest.approx(np.mean(overlaps))


def test_distances_are_measured_once_per_fold_and_metric(wine, cluster):
    with get_task_stream(cluster) as stream:
        sweep_features(wine, [2, 3, 4], ["pam", "pam_relevance", "pam_raw", "all"], cv=2, client=cluster)
    tasks = Counter(task["key"].split("-")[0] for task in stream.data)
    assert tasks["dgse_measure_fold"] == 2 * 2
    assert tasks["dgse_run_cells"] == 2 * (3 * 3 + 1)


def test_k_above_a_datasets_width_is_nan_for_that_dataset_only(iris, wine, tmp_path):
    with pytest.warns(UserWarning, match="iris has only 4 features"):
        grid = sweep_features(iris | wine, [4, 5], cv=2, out=tmp_path)
    assert grid.method_name.values.tolist() == ["pam", "pam_relevance", "anova", "random", "all"]
    too_wide = (grid.dataset == "iris") & (grid.k == 5)
    assert (grid.accuracy.isnull() == too_wide).all()
    assert ((grid.status == "skipped") == too_wide).all()
    assert (grid.error == "").all()
    assert load_results(tmp_path / "results.nc").identical(grid)


def test_the_random_baseline_draws_anew_in_each_fold(wine):
    grid = sweep_features(wine, 4, ["random"], cv=5).squeeze()
    assert (grid.selected.sum("feature") == 4).all()
    assert grid.stability < 0.5


@pytest.mark.parametrize("is_text", [True, False])
def test_users_selectors_name_the_columns_that_they_keep(is_text):
    y, generator = np.arange(60) % 2, np.random.default_rng(0)
    kind = np.where(y, "odd", "even") if is_text else generator.normal(9 * y)
    frame = pd.DataFrame({"noise": generator.normal(size=60), "flat": 1.0, "kind": kind})
    methods = {"anova": "anova", "rfe": RFE(DecisionTreeClassifier())}
    if not is_text:
        methods["scaled"] = make_pipeline(StandardScaler(), PAMSelector(representative="relevance"))
    grid = sweep_features({"mixed": (frame, y)}, 1, methods, classifier="tree", cv=2, audit=False).squeeze()
    assert grid.feature_name.values[grid.selected.any(["method_name", "fold"])].tolist() == ["kind"]
    assert (grid.accuracy == 1).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"k": 0}, "at least 1"),
        ({"k": [2.5]}, "integers"),
        ({"k": 2, "methods": ["bagging"]}, "Unknown feature method"),
        ({"k": 2, "methods": {"m": StandardScaler()}}, "not a feature selector"),
        ({"k": 2, "classifier": "bayes"}, "Unknown classifier"),
    ],
)
def test_bad_input_names_the_cause(wine, options, reason):
    with pytest.raises(ValueError, match=reason):
        sweep_features(wine, **options)
