import numpy as np
import pandas as pd
import pytest
from click import UsageError
from hypothesis import given
from hypothesis import strategies as st

from dgse.cli.table_options import pop_read_options
from dgse.data import Table, read_table
from dgse.data.audit import audit, subjects_of
from tests.data.audit.tables import (
    SEEDS,
    SHUFFLED,
    actions,
    assert_same_partition,
    audited,
    days,
    noise,
    quick,
    visits,
)

pytestmark = pytest.mark.filterwarnings("error")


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
    assert_same_partition(subjects_of(table.findings[-1], X.MouseID), subjects)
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
