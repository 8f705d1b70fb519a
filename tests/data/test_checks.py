import re

import numpy as np
import pandas as pd
import pytest

from dgse.data import Table, read_table
from dgse.data.audit import audit

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
N = 300
X, Y = pd.DataFrame({"x": rng.normal(size=N)}), np.arange(N) % 3


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (X, [*"ab" * 149, "a", None], "blank or missing in row 299"),
        (X, [*"ab" * 149, " ", "a"], "blank or missing in row 298"),
        (X, np.where(Y, Y, np.nan), "row 0 .* and in 99 more"),
        (X, np.ones(N), "single class"),
        (X, X["x"], "continuous"),
        (X, rng.integers(10_000, size=N), "continuous"),
        (X, [f"n{i}" for i in range(N)], "like an id"),
        (X.assign(z=np.inf), Y, "'z' is infinite"),
        (X[[]], Y, "no feature"),
        (X[:0], Y[:0], "no rows"),
        (X, Y[1:], "one value per row"),
    ],
)
def test_refusals(X, y, message):
    with pytest.raises(ValueError, match=f"^t: .*{message}"):
        audit(Table("t", X, y))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("when", ["31 janvier 2024", "1 février 2024"] * 150, "dates.*--categorical when"),
        ("stars", ["1", "2", "3", "4", "unrated"] * 60, "numbers beside 'unrated'.*--missing unrated"),
    ],
)
def test_a_doubt_is_found_once(name, values, message, tmp_path):
    frame = X.assign(**{name: values}, y=Y)
    frame.to_csv(tmp_path / "t.csv", index=False)
    for table in Table.from_frame(frame), read_table(tmp_path / "t.csv"):
        (finding,) = audit(audit(table).take(slice(200))).findings
        assert re.search(message, finding.message)


def test_a_table_is_made_of_one_frame():
    frame = pd.DataFrame({"kind": Y, "x": X.x, "site": np.arange(N) % 7, "note": "-"})
    table = Table.from_frame(frame, target="kind", groups="site", drop="note")
    assert (table.target, list(table.X), table.groups.tolist()) == ("kind", ["x"], frame.site.tolist())
    assert Table("t", X, frame.kind).target == "kind"
    for options in {"target": "sort"}, {"drop": "sort"}, {"keep": "sort"}, {"target": "kind", "drop": "kind"}:
        with pytest.raises(ValueError, match=r"'sort'|'kind' is the target"):
            Table.from_frame(frame, **options)


def test_columns_are_selected_by_name():
    table = Table("t", X.assign(u=1, v=2), Y)
    assert list(table.select(["v", "x"]).X) == ["x", "v"]
    with pytest.raises(ValueError, match="no feature 'w'"):
        table.select(["w"])
