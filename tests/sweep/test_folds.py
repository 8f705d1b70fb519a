import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgse.data import Table, TableEncoder
from dgse.data.source import TableSource
from dgse.support.folds import assign_folds
from dgse.sweep import sweep_ensembles
from dgse.sweep.spec.splits import Split
from dgse.sweep.work.folds import Fold


@pytest.mark.parametrize("names", [list("abcde"), [4, 3, 2, 1, 0]])
def test_plain_numbers_skip_the_encoder_to_the_same_effect(names):
    columns = [
        np.float32([0.1, 2, 3]),
        [1, 2, 3],
        [True, False, True],
        pd.array([4, 5, 6], dtype="Int64"),
        np.array([7, 8.5, 9], dtype=object),
    ]
    X = pd.DataFrame(dict(zip(names, columns, strict=True)))
    table = TableSource((X, ["p", "q", "p"]), "t", audit=False).open()
    fold, encoder = Fold.cut(table, Split(np.array([2]), 2, None), "array"), TableEncoder().fit(X[:2])
    assert fold.encoder is None
    np.testing.assert_array_equal(fold.X_train, encoder.transform(X[:2]), strict=True)
    np.testing.assert_array_equal(fold.X_test, encoder.transform(X[2:]), strict=True)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=1),
    st.integers(2, 6),
    st.integers(0, 9),
)
def test_every_group_stays_whole_and_no_fold_is_needlessly_empty(rows, n_folds, seed):
    labels, groups = np.array(rows).T
    folds = assign_folds(labels, groups, n_folds, seed)
    assert (pd.Series(folds).groupby(groups).nunique() == 1).all()
    assert len(set(folds)) == min(n_folds, len(set(groups)))


@pytest.mark.parametrize("n_groups", [None, 60, 5000])
def test_every_class_is_spread_evenly(n_groups):
    generator = np.random.default_rng(0)
    groups = generator.integers(n_groups or 9000, size=9000)
    labels = np.select([groups % 6 == 0, groups % 2 == 0], [0, 1], 2)
    counts = pd.crosstab(labels, assign_folds(labels, n_groups and groups, 5, 0)).to_numpy()
    np.testing.assert_allclose(counts / counts.sum(axis=1, keepdims=True), 0.2, atol=0.03)


def test_repeats_are_different_folds_even_if_no_two_groups_are_as_large():
    groups = np.repeat(np.arange(20), np.arange(20, 120, 5))
    X = np.random.default_rng(0).normal(size=(len(groups), 2))
    grid = sweep_ensembles(
        {"t": (X, groups % 2, groups)}, ["nb"], cv=5, repeats=5, dry_run=False, progress=False
    )
    assert len(np.unique(grid.split_id)) >= 23


def test_test_rows_of_the_training_groups_are_not_scored():
    def visits(first, seed):
        a = np.random.default_rng(seed).normal(size=100)
        return pd.DataFrame({"a": a, "ward": first + np.arange(100) % 20, "kind": np.sin(9 * a) > 0})

    training = Table.from_frame(visits(0, seed=0), "kind", "ward")
    with pytest.warns(UserWarning, match="Left out 25 of the 100 test rows.*their groups"):
        sweep_ensembles([training], ["nb"], test=visits(15, seed=1))
    with pytest.raises(ValueError, match=r"none is left to score on.*--no-groups"):
        sweep_ensembles([training], ["nb"], test=visits(0, seed=1))
