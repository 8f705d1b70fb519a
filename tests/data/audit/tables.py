"""Small tables for the audit, and ways to look at what it did."""

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st

from dgse.data import Table
from dgse.data.audit import audit

N = 300
CLASS = np.arange(N) % 3
LABELS = np.array(["low", "mid", "high"])[CLASS]
SHUFFLED = np.random.default_rng(0).permutation(N)
SEEDS = st.integers(0, 10**6)
quick = settings(max_examples=12, deadline=None, derandomize=True)


def noise(n_rows=N, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 4)).round(2), columns=list("abcd"))


def audited(X, y=LABELS, groups=None, **options):
    return audit(Table("t", X, y, groups, **options))


def actions(table):
    return [(finding.kind, finding.action) for finding in table.findings]


def assert_same_partition(groups, expected):
    np.testing.assert_array_equal(pd.factorize(groups)[0], pd.factorize(np.asarray(expected))[0])


def visits(seed=0, n_subjects=40, n_visits=6, *, is_sorted=False, spread=0.1):
    """Shuffled visits: features that are alike within a subject, its class, and the subject."""
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(n_subjects * n_visits) // n_visits
    classes = np.arange(n_subjects) * 3 // n_subjects
    X = noise(n_subjects, seed).to_numpy()[subjects] + spread * noise(len(subjects), seed + 1)
    return X, (classes if is_sorted else rng.permutation(classes))[subjects], subjects


def days(n_rows):
    return pd.date_range("2023-01-01", periods=n_rows)


def lasting(seed=0, n_runs=30, length=15):
    return np.random.default_rng(seed).integers(3, size=n_runs).repeat(length)
