import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_moons
from sklearn.neighbors import KNeighborsClassifier

from dgse.data import Table
from dgse.data.audit import audit, seen_rows
from dgse.sweep import sweep_ensembles
from tests.data.audit.tables import (
    SEEDS,
    N,
    actions,
    audited,
    days,
    quick,
)


def copies(seed, n_records, n_rows, n_columns):
    """Shuffled exact copies of random records, their classes, and each row's record."""
    rng = np.random.default_rng(seed)
    records = rng.permutation(n_rows) % n_records
    return rng.normal(size=(n_records, n_columns))[records], rng.integers(3, size=n_records)[records], records


def jittered(X, spread):
    return X + spread * np.random.default_rng(1).normal(size=X.shape)


def assert_kept_together(groups, records):
    """Records that happen to lie close may share a group."""
    assert (pd.Series(groups).groupby(records).nunique() == 1).mean() > 0.98
    assert len(set(groups)) > 0.7 * len(set(records))


@pytest.mark.parametrize(
    ("n_records", "n_rows", "n_columns", "spread"),
    [
        (90, 270, 1, 1e-6),
        (90, 270, 2, 0.001),
        (90, 270, 4, 1e-10),
        (90, 270, 4, 0.03),
        (500, 550, 4, 0.01),
        (40, 600, 10, 0.1),
        (200, 400, 100, 0.2),
        (3000, 6000, 12, 0.05),
    ],
)
def test_jittered_copies_stay_together(n_records, n_rows, n_columns, spread):
    X, y, records = copies(0, n_records, n_rows, n_columns)
    table = Table("t", jittered(X, spread), y)
    result = audit(table)
    assert actions(result) == [("duplicates", "grouped")]
    assert "but for small differences" in result.findings[0].message
    assert_kept_together(result.groups, records)


def changes():
    rng = np.random.default_rng(2)
    turns = np.arange(N)[:, None] % 3
    return {
        "rounded": lambda X: np.choose(turns, [X.round(1), X.round(2), X.round(3)]),
        "float32": lambda X: np.where(turns, X.astype(np.float32), X),
        "skewed, in proportion": lambda X: np.exp(jittered(2 * X, 0.01)),
        "in other units": lambda X: jittered(X, 0.01) * [1e-6, 1, 1e3, 1e12] + [0, 1e6, 0, 0],
        "whole": lambda X: (300 * X).round() + rng.integers(-1, 2, X.shape),
        "with blanks": lambda X: np.where(X > 1.3, np.nan, jittered(X, 0.01)),
        "with an id, a date and a batch": lambda X: pd.DataFrame(jittered(X, 0.01)).assign(
            id=range(N), when=days(N), batch=rng.choice(["x", "y"], N)
        ),
        "mostly categories": lambda X: np.c_[jittered(X[:, 0], 0.01), (X * 1000).round() % 4],
    }


@pytest.mark.parametrize("change", changes())
def test_copies_stay_together_in_any_form(change):
    X, y, records = copies(0, 100, N, 4)
    assert_kept_together(audited(changes()[change](X), y).groups, records)


def test_plain_copies_stay_together_though_the_classes_are_easy():
    X, y, records = copies(0, 100, N, 4)
    assert_kept_together(audited(jittered(X, 0.001) + 3 * y[:, None], y).groups, records)


@pytest.mark.filterwarnings("ignore:.*are duplicates")
def test_the_score_of_noise_is_chance_unless_the_user_overrules():
    X, y, _ = copies(0, 90, 270, 4)

    def accuracy(**options):
        tables, methods = [Table("t", jittered(X, 0.01), y)], {"near": KNeighborsClassifier(1)}
        return sweep_ensembles(tables, methods, cv=3, workers=0, progress=False, **options).accuracy.mean()

    assert accuracy() < 0.5
    assert accuracy(group_copies=False) > 0.85


def test_near_copies_of_training_rows_have_been_seen():
    X, y, records = copies(0, 250, N, 6)
    table = Table("t", jittered(X, 0.01), y)
    is_seen = seen_rows(table.take(slice(200)), table.take(slice(200, None)))
    is_copy = np.isin(records[200:], records[:200])
    assert is_seen[is_copy].all()
    assert is_seen[~is_copy].mean() < 0.05  # Some new rows lie as close by chance.


@quick
@given(SEEDS, st.sampled_from([1, 2, 5]))
def test_rows_that_are_close_by_chance_are_not_grouped(seed, n_columns):
    rng = np.random.default_rng(seed)
    X, cells = rng.normal(size=(600, n_columns)), rng.integers(216, size=600)
    for features, y in (
        (X, rng.integers(3, size=600)),
        (X, (8 * X[:, 0]).astype(int) % 2),
        (np.c_[X, cells % 6, cells // 6 % 6, cells // 36], rng.integers(3, size=216)[cells]),
        make_blobs(600, n_columns + 3, centers=120, cluster_std=0.1, random_state=seed),
        make_moons(600, noise=0.05, random_state=seed),
    ):
        assert audited(features, y).groups is None


def test_a_large_table_of_many_clusters_sorted_by_class_raises_no_alarm():
    X, clusters = make_blobs(30_000, 40, centers=600, center_box=(-5, 5), shuffle=False, random_state=0)
    assert actions(audited(X, clusters // 30)) == []
