import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgse.data import Table
from dgse.data.audit import audit, seen_rows
from tests.data.audit.tables import (
    CLASS,
    LABELS,
    SEEDS,
    SHUFFLED,
    N,
    actions,
    assert_same_partition,
    audited,
    days,
    noise,
    quick,
)

pytestmark = pytest.mark.filterwarnings("error")


@quick
@given(SEEDS, st.booleans(), st.booleans())
def test_duplicates_stay_together_even_behind_an_id(seed, has_id, id_repeats):
    rows = np.random.default_rng(seed).permutation(np.r_[:N, :40, :20])
    X = noise(seed=seed).iloc[rows]
    table = audited(X.assign(n=rows if id_repeats else np.arange(len(rows))) if has_id else X, LABELS[rows])
    assert actions(table) == [("id", "left out")] * has_id + [("duplicates", "grouped")]
    assert table.findings[-1].message.startswith("100 of 360 rows")
    assert_same_partition(table.groups, rows)


@pytest.mark.parametrize(
    "stamps",
    [days(N), np.repeat(["north", "south", "west"], N // 3), np.arange(N) // 100, 1.7e9 + np.arange(N)],
)
def test_duplicates_stay_together_though_a_date_or_a_category_differs(stamps):
    rows = np.arange(N) % 100
    table = audited(noise().iloc[rows].assign(loaded=stamps), LABELS[rows])
    assert actions(table) == [("duplicates", "grouped")]
    assert "in their measurements" in table.findings[0].message
    assert_same_partition(table.groups, rows)


def test_the_measurements_of_a_category_do_not_make_duplicates():
    town = np.arange(N) % 15
    y = np.where(np.random.default_rng(0).random(N) < 0.6, town % 3, CLASS[SHUFFLED])
    assert audited(noise().iloc[town].assign(when=days(N)[SHUFFLED]), y).groups is None


def test_grouping_duplicates_can_be_declined():
    table = audit(Table("t", pd.concat([noise(90)] * 3), np.tile(LABELS[:90], 3)), group_copies=False)
    assert (table.groups, actions(table)) == (None, [("duplicates", None)])


@pytest.mark.parametrize(
    ("n_columns", "n_values"), [(1, 5), (3, 2), (4, 5), (6, 4), (12, 2), (2, 40), (3, 10)]
)
@pytest.mark.parametrize("as_indicators", [False, True])
def test_rows_that_are_equal_by_chance_are_not_grouped(n_columns, n_values, as_indicators):
    X = np.random.default_rng(0).integers(n_values, size=(2000, n_columns))
    features = np.eye(n_values)[X].reshape(2000, -1) if as_indicators else X
    for y in np.arange(2000) % 3, X.sum(axis=1) > X.sum(axis=1).mean():
        assert audit(Table("t", features, y, keep=[f"x{i}" for i in range(features.shape[1])])).groups is None


def test_columns_that_another_fixes_do_not_make_equal_rows_unlikely():
    rng = np.random.default_rng(0)
    shop, day, product = rng.integers([12, 7, 20], size=(1000, 3)).T
    X = pd.DataFrame(
        {"shop": shop, "day": day, "product": product, "price": 1.5 * product, "town": shop // 3}
    )
    assert audited(X, rng.random(1000) < 0.9).groups is None


def test_a_doubled_table_of_few_values_has_duplicates():
    X = np.random.default_rng(0).integers(5, size=(N, 4))
    assert actions(audited(np.tile(X, (2, 1)), np.tile(LABELS, 2))) == [("duplicates", "grouped")]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0.0, -0.0, 1.0, np.nan]), st.sampled_from(["x", "y", None]), st.integers(0, 9)
        ),
        min_size=2,
        max_size=9,
    ),
    st.booleans(),
)
def test_forced_groups_join_just_the_rows_that_a_chain_of_duplicates_and_groups_links(rows, act):
    number, text, group = (np.array(column) for column in zip(*rows, strict=True))
    X = pd.DataFrame({"number": number, "text": text, "day": pd.to_datetime(number, unit="D")})
    number = np.nan_to_num(number, nan=7)
    equal = (number[:, None] == number) & (text[:, None] == text)
    for groups, linked in (None, equal), (group, equal | (group[:, None] == group)):
        merged = audit(Table("t", X, np.arange(len(X)) % 2, groups), group_copies=True, act=act).groups
        np.testing.assert_array_equal(merged[:, None] == merged, np.linalg.matrix_power(linked, len(X)))
        assert groups is None or set(merged) <= set(groups)


def test_values_in_swapped_columns_are_no_duplicates():
    assert len(set(audit(Table("t", np.eye(50), np.arange(50) % 2), group_copies=True).groups)) == 50


def test_duplicates_that_link_all_groups_stop_the_run():
    rows = np.r_[:N, :N]
    with pytest.raises(ValueError, match=r"link most of the groups.*--no-group-copies"):
        audited(noise().iloc[rows], LABELS[rows], np.random.default_rng(0).integers(10, size=2 * N))


@pytest.mark.parametrize("is_audited", [False, True])
def test_seen_rows_are_found_ids_aside(is_audited):
    table = Table("t", noise().assign(id=range(N)), LABELS)
    train, test = table.take(slice(200)), table.take(slice(150, None))
    test = test.updated(X=test.X.assign(id=test.X.id + 1000))
    np.testing.assert_array_equal(seen_rows(audit(train) if is_audited else train, test), np.arange(150) < 50)


def test_rows_that_are_equal_by_chance_have_not_been_seen():
    X = np.random.default_rng(0).integers(4, size=(N, 3))
    table = Table("t", X, X.sum(axis=1) > 4)
    assert not seen_rows(table.take(slice(200)), table.take(slice(200, None))).any()


@quick
@given(SEEDS, st.booleans())
def test_seen_rows_are_found_among_few_possible_rows(seed, is_factorial):
    rng = np.random.default_rng(seed)
    cells = rng.permutation(4**5)[:800] if is_factorial else rng.integers(4**5, size=800)
    table = Table("t", np.column_stack(np.unravel_index(cells, [4] * 5)), rng.integers(3, size=800))
    train, new = table.take(slice(400)), table.take(slice(400, None))
    assert not seen_rows(train, new).any()
    np.testing.assert_array_equal(seen_rows(train, table), np.isin(cells, cells[:400]))
