"""Text with thousands of values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from dgse.data import TableEncoder


def column(codes, form="p{}"):
    return pd.DataFrame({"v": [form.format(code) for code in codes]})


def accuracy(X, y):
    model = make_pipeline(TableEncoder(), ExtraTreesClassifier(10, random_state=0))
    return cross_val_score(model, X, y, cv=2).mean()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_agrees_with_scikit_learn(rng):
    X, y = column(rng.permutation(900) // 3), rng.choice(["a", "b", "c"], 900)
    new = column(range(320))
    theirs = TargetEncoder(smooth=2.0).fit(X, y)
    ours = TableEncoder().fit(X, y)
    np.testing.assert_allclose(ours.transform(new), theirs.transform(new) - theirs.target_mean_, atol=1e-12)
    assert ours.get_feature_names_out().tolist() == ["v:share of a", "v:share of b", "v:share of c"]


@pytest.mark.parametrize("n_classes", [2, 4, 50])
def test_postcodes_keep_their_signal(rng, n_classes):
    codes = rng.integers(400, size=4000)
    assert accuracy(column(codes), codes % n_classes) > 0.9


def test_names_that_never_repeat_go_by_their_words(rng):
    y = rng.integers(3, size=600)
    names = [
        f"{rng.choice(['Red', 'Big'])} {['chair', 'lamp', 'rug'][label]} no. {i}" for i, label in enumerate(y)
    ]
    assert accuracy(column(names, "{}"), y) > 0.95


def test_a_row_is_not_encoded_by_its_own_label(rng):
    X, y = column(rng.integers(400, size=1000)), rng.integers(2, size=1000)
    assert abs(np.corrcoef(TableEncoder().fit_transform(X, y)[:, -1], y)[0, 1]) < 0.1
    assert np.corrcoef(TableEncoder().fit(X, y).transform(X)[:, -1], y)[0, 1] > 0.5
    assert not TableEncoder().fit_transform(column(range(1000)), y).any()


def test_a_batch_is_encoded_as_its_rows_are(rng):
    X = column([f"{a} and {b}" for a, b in rng.integers(40, size=(600, 2))])
    encoding = TableEncoder().fit(X, rng.integers(3, size=600)).to_runtime()
    values = X.v.to_numpy(object)
    one_by_one = np.vstack([encoding.transform([values[row : row + 1]]) for row in range(600)])
    np.testing.assert_array_equal(encoding.transform([values]), one_by_one)


def test_a_row_is_not_encoded_by_its_own_group():
    subjects = np.arange(1000) // 5
    X, y = column(subjects), subjects % 2
    assert TableEncoder().fit_transform(X, y).any()
    assert not TableEncoder().fit_transform(X, y, groups=subjects).any()


def test_frequent_values_keep_an_indicator_and_names_are_unique():
    X = column([0] * 50 + list(range(1, 201))).assign(**{"v=p0": 1.0})
    encoder = TableEncoder().set_output(transform="pandas")
    encoded = encoder.fit_transform(X, np.arange(250) % 2)
    assert list(encoded) == ["v=p0", "v:share of 0", "v:share of 1", "v=p0.1"]
    assert encoder.input_positions().tolist() == [0, 0, 0, 1]
