import numpy as np
import pandas as pd
import pytest
from click import UsageError
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

from dgse.cli.table_options import pop_read_options
from dgse.data import Table, read_table
from dgse.data.audit import audit, seen_rows

pytestmark = pytest.mark.filterwarnings("error")
N = 300
CLASS = np.arange(N) % 3
LABELS = np.array(["low", "mid", "high"])[CLASS]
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


# Honest tables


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


@pytest.mark.parametrize(
    "form",
    ["my parcel {} is late", "Refund please ({})", "请问我的订单{}在哪里", "https://example.org/offer/{}"],
)
def test_free_text_is_no_id(form):
    assert actions(audited(noise().assign(note=[form.format(row) for row in range(N)]))) == []


# Duplicates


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


def test_a_repeated_message_is_a_duplicate_but_a_template_is_a_category():
    for n_texts, is_grouped in (100, True), (20, False):
        texts = np.arange(N) % n_texts
        X = pd.DataFrame({"message": [f"where is my parcel number {text}?" for text in texts]})
        assert (audited(X, texts % 3).groups is not None) == is_grouped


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


# Ids

SHUFFLED = np.random.default_rng(0).permutation(N)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(N)),
        ("n", SHUFFLED + 1000.0),
        ("n", 100 * np.arange(N)),
        ("n", np.random.default_rng(0).integers(1, 9, N).cumsum()),
        ("n", 10**6 + np.random.default_rng(0).integers(1, 900, N).cumsum()),
        ("n", np.where(SHUFFLED < 5, np.nan, np.arange(N))),
        ("n", [f"s{i}" for i in range(N)]),
        ("n", [f"Sample {i}" for i in range(N)]),
        ("contact", [f"first.last{i}@example.org" for i in range(N)]),
        ("customer name", [f"Ann {chr(65 + i % 26)}{chr(97 + i // 26)}" for i in range(N)]),
        ("sampleID", np.random.default_rng(0).choice(10**9, N)),
    ],
)
def test_an_id_is_left_out_unless_it_is_kept(name, values):
    X, y = noise().assign(**{name: values}), np.sort(LABELS)
    table = audited(X, y)
    assert (list(table.X), actions(table), table.groups) == (list("abcd"), [("id", "left out")], None)
    assert table.input_columns == (*"abcd", name)
    assert list(audited(X, y, keep=name).X) == list(X)


def test_a_table_of_ids_alone_is_refused():
    with pytest.raises(ValueError, match=r"no feature is left.*--keep id"):
        audited(pd.DataFrame({"id": range(N)}))


# Subjects

FORMS = {"text": lambda subjects: [f"S{i}" for i in subjects], "numbers": lambda subjects: subjects + 300}


@pytest.mark.parametrize("name", ["patient_id", "mouse", "Subject No.", "PatientID", "id", "device"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_column_named_as_subjects_becomes_the_groups(name, form, is_sorted):
    X, y, subjects = visits(is_sorted=is_sorted)
    table = audited(X.assign(**{name: FORMS[form](subjects)}), y)
    assert (list(table.X), actions(table)) == (list("abcd"), [("subjects", "grouped")])
    assert_same_partition(table.groups, subjects)


@quick
@given(SEEDS, st.sampled_from(list(FORMS)), st.booleans(), st.sampled_from([(40, 6), (72, 15), (100, 2)]))
def test_under_another_name_only_the_user_can_know(seed, form, is_sorted, shape):
    X, y, subjects = visits(seed, *shape, is_sorted=is_sorted)
    frame = X.assign(
        age=np.random.default_rng(seed).integers(20, 90, 100)[subjects], tag=FORMS[form](subjects), y=y
    )
    with pytest.raises(ValueError, match=r"'tag' seems to name subjects.*--groups tag.*--keep tag"):
        audit(Table.from_frame(frame))
    for options in {"groups": "tag"}, {"drop": "tag"}:
        table = audit(Table.from_frame(frame, **options))
        assert list(table.X) == [*"abcd", "age"]
        assert_same_partition(table.groups, subjects)
    for options in {"keep": ["tag", "age"]}, {"drop": "tag", "groups": False}:
        assert audit(Table.from_frame(frame, **options)).groups is None


@pytest.mark.parametrize("form", ["birth date", "few numbers", "numbers with changes of class"])
def test_subjects_in_other_forms_stop_the_run_too(form):
    X, y, subjects = visits(0, 8, 30) if form == "few numbers" else visits()
    if "changes" in form:
        y = np.where(np.random.default_rng(0).random(len(y)) < 0.2, 0, y)
    born = days(1)[0] - pd.to_timedelta(301 * subjects, "D")
    with pytest.raises(ValueError, match="--groups born"):
        audited(X.assign(born=born if form == "birth date" else subjects), y)


def test_a_subject_whose_class_sometimes_changes_is_told_by_its_features():
    X, y, subjects = visits()
    y = np.where(np.arange(len(y)) % 8, y, (y + 1) % 3)
    with pytest.raises(ValueError, match="--groups tag"):
        audited(X.assign(tag=FORMS["text"](subjects)), y)


def test_people_are_groups_whatever_their_classes():
    speakers = SHUFFLED % 8
    assert_same_partition(audited(noise().assign(speaker=speakers)).groups, speakers)


def test_a_row_without_a_subject_is_a_group_of_its_own():
    X, y, subjects = visits()
    table = audited(X.assign(patient=np.where(subjects < 2, np.nan, subjects)), y)
    assert len(set(table.groups)) == 38 + 12


@pytest.mark.parametrize("role", [{}, {"drop": "MouseID"}, {"groups": "MouseID"}])
@pytest.mark.parametrize("form", ["{}_{}", "m{}-rep{}", "r{1}-{0}"])
def test_an_id_may_name_a_subject_and_its_measurement(tmp_path, role, form):
    X, y, subjects = visits(0, 72, 15)
    turns = pd.Series(subjects).groupby(subjects).cumcount()
    X.insert(
        0,
        "MouseID",
        [form.format(300 + mouse, 1 + turn) for mouse, turn in zip(subjects, turns, strict=True)],
    )
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    table = audit(read_table(tmp_path / "t.csv", **role))
    assert list(table.X) == list("abcd")
    assert_same_partition(table.groups, subjects)


def test_a_dropped_subject_of_a_file_still_groups(tmp_path):
    X, y, subjects = visits()
    X.assign(mouse=subjects, y=y).to_csv(tmp_path / "t.csv", index=False)
    options = pop_read_options({"drop": ("mouse",)})
    assert_same_partition(audit(read_table(tmp_path / "t.csv", **options)).groups, subjects)
    options = pop_read_options({"drop": ("mouse",), "no_groups": True})
    assert audit(read_table(tmp_path / "t.csv", **options)).groups is None
    with pytest.raises(UsageError, match="not both"):
        pop_read_options({"groups": "mouse", "no_groups": True})


def test_a_dropped_subject_that_cannot_be_typed_still_groups():
    X, y, subjects = visits()
    frame = X.assign(tag=["207a" if subject == 7 else str(200 + subject) for subject in subjects], y=y)
    assert_same_partition(audit(Table.from_frame(frame, drop="tag")).groups, subjects)


def test_nested_subjects_are_grouped_by_the_outer_ones():
    X, y, sessions = visits(0, 60, 4, is_sorted=True)
    table = audited(X.assign(session_id=sessions, user=sessions // 2), y)
    assert list(table.X) == list("abcd")
    assert table.groups.tolist() == [str(user) for user in sessions // 2]


# Time


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("when", days(450)),
        ("when", days(450).tz_localize("UTC")),
        ("when", days(90).repeat(5)),
        ("timestamp", 1_700_000_000 + 60 * np.arange(450)),
        ("zeit", 1_700_000_000_000 + 60_000 * np.arange(450)),
        ("tag", days(450).strftime("%Y%m%d").astype(int)),
        ("sale_week", np.arange(450) // 3),
        ("elapsed", np.arange(450) ** 1.1),
    ],
)
def test_a_class_that_lasts_is_tested_forward(name, times):
    frame = noise(450).assign(**{name: times}, y=lasting()).sample(frac=1, random_state=0)
    table = audit(Table.from_frame(frame))
    assert (table.order_by, actions(table)) == (name, [("time", "ordered")])
    assert audit(Table.from_frame(frame), shuffle=True).order_by is None
    assert audit(Table.from_frame(frame, keep=name)).order_by is None


@pytest.mark.parametrize("n_slips", [0, 40])
def test_a_duration_that_decides_the_class_is_no_time(n_slips):
    minutes = np.random.default_rng(0).uniform(0, 90, N)
    y = np.r_[CLASS[:n_slips], minutes[n_slips:] // 30].astype(int)
    assert audited(noise().assign(time=minutes), y).order_by is None


def test_a_rare_class_at_one_end_of_a_duration_is_no_time():
    rng = np.random.default_rng(0)
    minutes = rng.normal(size=3000)
    y = rng.random(3000) < np.where(minutes > 1.3, 0.6, 0.08)
    assert audited(noise(3000).assign(day_minutes=minutes), y).order_by is None


def test_a_date_may_be_spread_over_columns():
    when = days(450)
    X = noise(450).assign(Year=when.year, Month=when.month, Day=when.day).sample(frac=1, random_state=0)
    table = audited(X, lasting()[X.index])
    assert list(table.X) == [*X, table.order_by]
    np.testing.assert_array_equal(table.X[table.order_by].rank() - 1, X.index)


def test_a_season_that_returns_every_year_needs_no_order():
    years, months = np.divmod(np.arange(450) // 5, 12)
    assert audited(noise(450).assign(year=2015 + years, month=1 + months), months // 4).order_by is None


def test_short_runs_are_found_in_a_long_table():
    y = lasting(0, 2000, 10)
    assert (
        audited(noise(len(y)).assign(when=pd.to_datetime(np.arange(len(y)), unit="m")), y).order_by == "when"
    )


def test_a_dropped_date_counts_if_the_features_drift_with_it(tmp_path):
    for X, expected in (noise(450).cumsum(), "when"), (noise(450), None):
        X.assign(when=days(450), y=lasting()).to_csv(tmp_path / "t.csv", index=False)
        table = audit(read_table(tmp_path / "t.csv", drop="when"))
        assert (table.order_by, "when" in table.X) == (expected, bool(expected))


def test_a_class_that_later_rows_predict_as_well_needs_no_order():
    when, y = days(450), lasting()
    assert audited(noise(450).assign(when=when), when.day_of_week // 4).order_by is None
    assert audited(noise(450).assign(when=when, a=noise(450).a + 5 * y), y).order_by is None


def test_an_order_is_found_when_the_groups_span_all_periods():
    assert audited(noise(450).assign(when=days(450)), lasting(), np.arange(450) % 10).order_by == "when"


def test_a_needed_date_with_blanks_stops_the_run():
    with pytest.raises(ValueError, match=r"rows that lack it \(3\).*--shuffle"):
        audited(noise(450).assign(when=days(450).where(np.arange(450) > 2)), lasting())


# Single columns

WITHIN = np.random.default_rng(1).uniform(size=N)
LABEL_AGAIN = {
    "code": np.array([7, 2, 40])[CLASS],
    "text": np.char.upper(LABELS),
    "category": pd.Categorical(LABELS),
    "with blanks": np.array([None, "x", "y"])[CLASS],
    "two for each": np.arange(N) % 6,
}
SEPARATING = {
    "measurement": CLASS + WITHIN,
    "distinct amounts": 10_000 * CLASS + np.arange(N),
    "missing values": np.where(CLASS == 0, np.nan, CLASS + WITHIN),
    "duration": pd.to_timedelta(CLASS + WITHIN, unit="s"),
}


def slipped(n_slips):
    y = LABELS.copy()
    y[150 : 150 + n_slips] = LABELS[151 : 151 + n_slips]
    return y


@pytest.mark.parametrize("n_slips", [0, 5])
@pytest.mark.parametrize("form", LABEL_AGAIN)
def test_the_label_under_another_name_stops_the_run(form, n_slips):
    X, y = noise().assign(tier=LABEL_AGAIN[form]), slipped(n_slips)
    with pytest.raises(ValueError, match=f"{1 - n_slips / N:.1%}.*--drop tier.*--keep tier"):
        audited(X, y)
    assert (
        actions(audited(X, y, keep="tier"))
        == actions(audit(Table.from_frame(X.assign(y=y), drop="tier")))
        == []
    )


@pytest.mark.parametrize("values", [pd.Series(LABELS), pd.Series(10.0 * CLASS)])
def test_so_does_a_copy_that_is_not_always_filled_in(values):
    with pytest.raises(ValueError, match=r"100.0% of the rows that have one.*--drop tier"):
        audited(noise().assign(tier=values.where(SHUFFLED > N / 3)))


def test_so_does_the_label_one_hot_but_not_a_trait_of_some_classes():
    X = noise().join(pd.get_dummies(LABELS, dtype=int))
    with pytest.raises(ValueError, match=r"'high', 'low', 'mid' seem to be the label.*--drop high"):
        audited(X)
    assert actions(audited(X, keep="high")) == actions(audited(X.drop(columns="high"))) == []


@pytest.mark.parametrize("n_values", [9, 30])
def test_a_finer_label_stops_it_too(n_values):
    with pytest.raises(ValueError, match=r"(?=.*--groups tier).*--drop tier"):
        audited(noise().assign(tier=[f"c{row % n_values}" for row in range(N)]))


@pytest.mark.parametrize("n_slips", [0, 5])
@pytest.mark.parametrize("form", SEPARATING)
def test_a_measurement_that_separates_well_is_used(form, n_slips):
    table = audited(noise().assign(tier=SEPARATING[form]), slipped(n_slips))
    assert (actions(table), "tier" in table.X) == ([("separates", None)], True)
    assert f"{1 - n_slips / N:.1%}" in table.findings[0].message


def test_a_trait_of_a_few_groups_may_fit_their_classes_by_chance():
    groups = np.arange(N) % 4
    assert "leak" not in dict(actions(audited(noise().assign(sex=groups % 2), groups % 2, groups)))


def test_one_of_very_many_columns_may_fit_a_few_rows_by_chance():
    X, y = np.random.default_rng(0).integers(2, size=(10, 500)), np.arange(10) % 2
    X[:, 7] = y
    assert actions(audited(X, y)) == []


def test_many_separating_columns_make_few_findings():
    findings = audited(CLASS[:, None] + np.random.default_rng(0).uniform(size=(N, 20))).findings
    assert len(findings) == 4
    assert "and 9 more" in findings[-1].message


# Codes for missing values


@pytest.mark.parametrize("code", [-999, 9999, -9999, 999.9, -99, -1, -9, -32768, -777, -999.25])
def test_a_code_is_missing_in_its_own_column_only(code):
    X = noise().assign(
        age=np.random.default_rng(0).integers(18, 90, N).astype(float), level=code + SHUFFLED % 50 - 25
    )
    X.loc[:6, "age"] = code
    table = audited(X)
    assert actions(table) == [("missing code", "blanked")]
    assert f"'age' holds {code} in 7 cells" in table.findings[0].message
    assert table.conventions.missing_codes == {"age": (code,)}
    pd.testing.assert_frame_equal(table.X, X.assign(age=X.age.mask(X.age == code)))
    pd.testing.assert_frame_equal(audited(X, keep="age").X, X)


@pytest.mark.parametrize(
    "values",
    [
        range(100),
        range(990, 1000),
        [-1, 0, 1],
        range(-1, 20),
        range(-99, 0),
        [999],
        [9.99, 19.99, 99.99],
        [49, 199, 999],
    ],
)
def test_the_end_of_a_scale_is_no_code(values):
    assert actions(audited(noise().assign(x=np.resize(values, N)[SHUFFLED]))) == []


# The whole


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
