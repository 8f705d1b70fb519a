import numpy as np
import pandas as pd
import pytest

from tests.data.audit.tables import (
    SHUFFLED,
    N,
    actions,
    audited,
    noise,
)

pytestmark = pytest.mark.filterwarnings("error")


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
