import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.model_selection import GroupKFold, KFold

from dgse.data import Table, read_table
from dgse.data.audit import audit_table, copy_groups

N = 300
CLASS = np.arange(N) % 3
LABELS = np.array(["low", "mid", "high"])[CLASS]


def noise(n_rows=N, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 4)).round(2), columns=list("abcd"))


def found(X, y=LABELS, groups=None, splits=None):
    return {finding.kind: finding.message for finding in audit_table(Table("t", X, y, groups), splits)}


def folds(X):
    return KFold(3, shuffle=True, random_state=0).split(X)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits, load_breast_cancer])
def test_well_known_tables_raise_no_alarm(load):
    X, y = load(return_X_y=True)
    assert found(X, y) == found(X, y, splits=folds(X)) == {}


def test_copies_are_counted_as_a_comparison_of_all_rows_counts_them():
    rows = np.r_[:N, :40]
    X = noise().to_numpy()[rows]
    parted = sum((X[train] == X[row]).all(axis=1).any() for train, test in folds(X) for row in test)
    findings = found(X, LABELS[rows], splits=folds(X))
    assert findings["copies"].startswith(f"{parted} of 340 tested rows")
    assert "--group-copies (group_copies=True)" in findings["copies"]
    assert found(X, LABELS[rows])["copies"].startswith("80 of 340 rows")


def test_copies_are_no_leak_and_their_remedy_works():
    X, y = pd.concat([noise(90)] * 3), np.tile(LABELS[:90], 3)
    assert list(found(X, y)) == ["copies"]
    groups = copy_groups(Table("t", X, y))
    assert found(X, y, groups) == found(X, y, splits=GroupKFold(3).split(X, y, groups)) == {}


@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 5), (3, 2), (4, 5), (6, 4), (12, 2)])
def test_rows_that_are_equal_by_chance_are_no_copies(n_columns, n_values):
    X = np.random.default_rng(0).integers(n_values, size=(2000, n_columns))
    for y in np.arange(2000) % 3, X.sum(axis=1) > X.sum(axis=1).mean():
        assert "copies" not in found(X, y)


def test_a_doubled_table_of_few_values_has_copies():
    X = np.random.default_rng(0).integers(5, size=(N, 4))
    assert "copies" in found(np.tile(X, (2, 1)), np.tile(LABELS, 2))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0.0, -0.0, 1.0, np.nan]), st.sampled_from(["x", "y", None]), st.integers(0, 9)
        ),
        min_size=1,
        max_size=12,
    )
)
def test_copy_groups_join_just_the_rows_that_a_chain_of_copies_and_groups_links(rows):
    number, text, group = (np.array(column) for column in zip(*rows, strict=True))
    X = pd.DataFrame({"number": number, "text": text, "day": pd.to_datetime(number, unit="D")})
    number = np.nan_to_num(number, nan=7)
    equal = (number[:, None] == number) & (text[:, None] == text)
    for groups, linked in (None, equal), (group, equal | (group[:, None] == group)):
        merged = copy_groups(Table("t", X, np.zeros(len(X)), groups))
        np.testing.assert_array_equal(merged[:, None] == merged, np.linalg.matrix_power(linked, len(X)))


def test_values_in_swapped_columns_are_no_copies():
    assert len(set(copy_groups(Table("t", np.eye(50), np.arange(50) % 2)))) == 50


WITHIN = np.random.default_rng(1).uniform(size=N)
LEAKS = {
    "code": np.array([7, 2, 40])[CLASS],
    "text": np.char.upper(LABELS),
    "category": pd.Categorical(LABELS),
    "finer text": np.char.add(LABELS, (np.arange(N) % 10).astype(str)),
    "finer code": np.arange(N) % 30,
    "measurement": CLASS + WITHIN,
    "distinct amounts": 10_000 * CLASS + np.arange(N),
    "gaps": np.where(CLASS == 0, np.nan, CLASS + WITHIN),
    "date": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(CLASS + WITHIN, unit="D"),
    "duration": pd.to_timedelta(CLASS + WITHIN, unit="s"),
}


@pytest.mark.parametrize("exceptions", [0, 5])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_feature_that_gives_the_label_away_is_named(leak, exceptions):
    y = LABELS.copy()
    y[150 : 150 + exceptions] = LABELS[151 : 151 + exceptions]
    findings = found(noise().assign(tier=LEAKS[leak]), y)
    assert list(findings) == ["leak"]
    assert "--drop tier (drop='tier')" in findings["leak"]
    assert f"{1 - exceptions / N:.1%}" in findings["leak"]


def test_ids_are_no_leak():
    y = np.sort(LABELS)
    assert found(noise().assign(row=np.arange(N), name=[f"r{row}" for row in range(N)]), y) == {}


def test_a_subject_is_a_leak_unless_its_rows_stay_together():
    subjects = np.arange(N) % 60
    X = noise().assign(subject=subjects.astype(str))
    assert list(found(X)) == ["leak"]
    assert found(X, groups=subjects) == {}


def test_one_of_very_many_columns_may_fit_a_few_rows_by_chance():
    X = np.random.default_rng(0).integers(2, size=(10, 2000))
    y = np.arange(10) % 2
    assert (y == X.T).all(axis=1).any()
    assert found(X, y) == {}


def test_many_leaks_make_few_findings():
    X = pd.DataFrame(CLASS[:, None] + np.random.default_rng(0).uniform(size=(N, 20)))
    findings = audit_table(Table("t", X, LABELS))
    assert len(findings) == 4
    assert "and 9 more" in findings[-1].message


@pytest.mark.parametrize("code", [-999, 9999, -9999, 999.9, -99, -1, -9, -32768])
def test_a_sentinel_is_named_and_its_remedy_works(code, tmp_path):
    X = noise().assign(age=np.random.default_rng(0).integers(18, 90, N).astype(float), kind=LABELS)
    X[list("abcd")] += 10
    X.loc[:6, "age"] = code
    X.to_csv(tmp_path / "t.csv", index=False)
    (finding,) = audit_table(read_table(tmp_path / "t.csv"))
    assert finding.kind == "sentinel"
    assert f"'age' holds {code} in 7 cells" in finding.message
    assert f"missing='{code}'" in finding.message
    assert audit_table(read_table(tmp_path / "t.csv", missing=str(code))) == []


@pytest.mark.parametrize(
    "values", [range(100), range(990, 1000), [-1, 0, 1], range(-1, 20), range(-99, 0), [999]]
)
def test_the_end_of_a_scale_is_no_sentinel(values):
    assert found(noise().assign(x=np.random.default_rng(0).permutation(np.resize(values, N)))) == {}


def test_lopsided_classes_are_named():
    message = found(noise(), ["ok"] * 282 + ["warn"] * 10 + ["fault"] * 8)["imbalance"]
    assert "'ok' has 282 rows (94%) and 'fault' has 8" in message
    assert "--class-weight balanced" in message
    assert "--metric balanced_accuracy" in message
    assert found(noise(), ["ok"] * 200 + ["warn"] * 60 + ["fault"] * 40) == {}


def test_a_sparse_matrix_has_the_findings_of_its_dense_form():
    rows = np.r_[:N, :40]
    X = sparse.random(N, 400, density=0.01, random_state=0).toarray()
    X[:, 3], X[:9, 5] = CLASS, -999
    table = Table("t", X[rows], LABELS[rows])
    stand_in, matrix = Table("t", np.zeros((len(rows), 1)), table.y), sparse.csr_matrix(X[rows])
    assert audit_table(stand_in, features=matrix) == audit_table(table)
    assert [finding.kind for finding in audit_table(table)] == ["copies", "leak", "sentinel"]
    np.testing.assert_array_equal(copy_groups(stand_in, features=matrix), copy_groups(table))
