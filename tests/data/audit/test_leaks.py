import numpy as np
import pandas as pd
import pytest

from dgse.data import Table
from dgse.data.audit import audit
from tests.data.audit.tables import CLASS, LABELS, SHUFFLED, N, actions, audited, noise

pytestmark = pytest.mark.filterwarnings("error")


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
