"""The default ensemble on spoilt tables."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale

from dgse import SubclassEnsembleClassifier, TanhMLPClassifier
from dgse.sweep import sweep_ensembles


def accuracy(X, y, seed):
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    return cross_val_score(SubclassEnsembleClassifier(random_state=seed), X, y, cv=folds).mean()


@pytest.mark.parametrize("seed", range(5))
def test_wine_with_a_code_for_missing(seed):
    X, y = load_wine(return_X_y=True)
    X[np.random.default_rng(seed).random(X.shape) < 0.01] = -999
    assert accuracy(X, y, seed) > 0.92


@pytest.mark.parametrize("sigma", [1, 2, 3])
def test_wine_with_log_normal_columns(sigma):
    X, y = load_wine(return_X_y=True)
    assert accuracy(np.exp(sigma * scale(X)), y, seed=0) > 0.92


def test_iris_with_one_wild_training_row():
    X, y = load_iris(return_X_y=True)
    dirty = np.r_[X[:-1], np.full((1, 4), -5000)]
    assert SubclassEnsembleClassifier(random_state=0).fit(dirty, y).score(X, y) > 0.93


def test_each_ensemble_of_a_sweep_scales_as_its_learner_asks():
    X, y = load_iris(return_X_y=True)
    X[:2] = [[8123.4], [7654.3]]  # wild, but no code for missing, which the audit would blank
    folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    methods = {
        name: SubclassEnsembleClassifier(TanhMLPClassifier(scaling=name), random_state=0)
        for name in ("minmax", "robust")
    }
    swept = sweep_ensembles({"d": (X, y)}, methods, cv=folds, progress=False).accuracy.values[0]
    np.testing.assert_allclose(swept, [cross_val_score(model, X, y, cv=folds) for model in methods.values()])
    assert swept[0].mean() < 0.8 < swept[1].mean()
