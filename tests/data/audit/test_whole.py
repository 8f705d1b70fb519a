import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from dgse.data import Table
from dgse.data.audit import audit
from tests.data.audit.tables import (
    CLASS,
    LABELS,
    SEEDS,
    N,
    actions,
    assert_same_partition,
    audited,
    days,
    noise,
    quick,
    visits,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits, load_breast_cancer])
def test_well_known_tables_raise_no_alarm(load):
    table = Table("t", *load(return_X_y=True))
    result = audit(table)
    assert (result.findings, result.groups) == ((), None)
    assert result.X is table.X


@quick
@given(SEEDS, st.sampled_from([30, 120, 600]))
def test_honest_columns_are_left_alone(seed, n):
    rng = np.random.default_rng(seed)
    town, age = rng.integers(30, size=n), rng.integers(18, 80, n)
    y = np.where(rng.random(n) < 0.7, town % 3, rng.integers(3, size=n))
    X = noise(n, seed).assign(
        town=[f"t{i}" for i in town],
        store_id=rng.integers(12, size=n),
        date=days(n),
        strong=20 * y + rng.integers(15, size=n),
        income=rng.choice(10**7, n, replace=False),
        subject=rng.choice(["art", "law", "maths", "music", "physics", "sport"], n),
        patient_age=age,
        acid=rng.integers(9, size=n),
        **{"age of the patient": age, "visits per user": rng.integers(9, size=n)},
    )
    table = audited(X, y)
    assert {action for _, action in actions(table)} <= {None}
    assert list(table.X) == list(X)


def test_a_whole_measurement_that_decides_the_class_is_no_subject():
    age = np.random.default_rng(0).integers(18, 80, 600)
    X = pd.DataFrame(
        {
            "age": age,
            "months": 12 * age + np.arange(600) % 11,
            "born": days(1)[0] - pd.to_timedelta(365 * age, "D"),
        }
    )
    table = audited(X, age // 30)
    assert (list(table.X), table.order_by) == (list(X), None)


def test_imbalanced_classes_are_named():
    (finding,) = audited(noise(), ["ok"] * 282 + ["warn"] * 10 + ["fault"] * 8).findings
    assert "'ok' has 282 rows (94%) and 'fault' has 8" in finding.message
    assert "--metric balanced_accuracy" in finding.message
    assert actions(audited(noise(), ["ok"] * 200 + ["warn"] * 60 + ["fault"] * 40)) == []


def test_several_faults_are_all_mended_or_all_only_told():
    X, y, subjects = visits()
    X = X.assign(row=range(len(y)), patient=subjects, dose=np.where(np.arange(len(y)) % 9, 5.0, -999))
    table = audited(X, y)
    assert actions(table) == [("missing code", "blanked"), ("id", "left out"), ("subjects", "grouped")]
    assert audit(table) is table

    given = Table("t", X.assign(tier=y), y)
    told = audit(given, act=False)
    assert actions(told) == [("missing code", None), ("id", None), ("subjects", None), ("leak", None)]
    assert told.X is given.X
    assert told.groups is None


def odd_column(rng, y):
    n = len(y)
    values = [np.arange(n), np.arange(n) // 4, y, np.zeros(n, int), rng.integers(n, size=n)][rng.integers(5)]
    column = pd.Series(values)
    column = [
        column,
        column / 7,
        column > 1,
        column.astype("Int64"),
        column.replace(0, -999),
        column.map("s{}".format),
        column.map(lambda value: f"{value // 3}_{value}").astype("category"),
        pd.to_datetime(column, unit="D", utc=True),
        pd.to_timedelta(column, unit="s"),
    ][rng.integers(9)]
    return column.mask(rng.random(n) < rng.choice([0, 0, 0.2, 1]))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(SEEDS, st.sampled_from([2, 12, 60]))
def test_any_table_is_audited_whole_or_refused_with_a_remedy(seed, n_rows):
    rng = np.random.default_rng(seed)
    y = np.r_[0, 1, rng.integers(3, size=n_rows).repeat(rng.choice([1, 8]))][:n_rows]
    names = rng.permutation(np.array(["id", "patient", "date", "day", "x", 7], dtype=object))[:4].tolist()
    frame = (
        pd.DataFrame({name: odd_column(rng, y) for name in names}).assign(y=y).sample(frac=1, random_state=0)
    )
    table = Table.from_frame(frame, drop=names[: rng.integers(2)])
    told = audit(table, act=False)
    assert told.X is table.X
    try:
        result = audit(table)
    except ValueError as error:
        refusal = str(error)
    else:
        refusal = None
        assert result.X.index.equals(frame.index)
        assert result.groups is None or len(set(result.groups)) > 1
        assert [found.kind for found in result.findings] == [found.kind for found in told.findings]
        assert set(table.X) - set(result.X) <= {
            name for name in names for found in result.findings if str(name) in found.columns
        }
    assert refusal is None or " --" in refusal


def test_of_a_sparse_matrix_only_the_duplicates_are_acted_on():
    rows = np.r_[:N, :40]
    X = sparse.random(N, 400, density=0.01, random_state=0).toarray()
    X[:, 3], X[:9, 5] = CLASS, -999
    table = audit(Table("t", np.zeros((len(rows), 1)), LABELS[rows]), features=sparse.csr_matrix(X[rows]))
    assert actions(table) == [("missing code", None), ("duplicates", "grouped"), ("separates", None)]
    is_rich = np.count_nonzero(np.delete(X, [3, 5], axis=1)[rows], axis=1) > 1
    assert_same_partition(table.groups[is_rich], rows[is_rich])
