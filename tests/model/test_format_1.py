"""These files were written by release 1.0. Never regenerate them: add a folder for a new format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dgse.model import load_model

FOLDER = Path(__file__).parent / "format_1"
EXPECTED = pd.read_csv(FOLDER / "probabilities.csv", index_col="method")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", EXPECTED.index.unique())
def test_a_stored_model_predicts_as_it_did(method):
    model, expected = load_model(FOLDER / f"{method}.dgse"), EXPECTED.loc[method]
    assert (model.method, model.versions["dgse"]) == (method, "1.0.0")
    assert model.classes.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(model.predict_proba(FOLDER / "rows.csv"), expected, atol=1e-4)
    assert model.predict(FOLDER / "rows.csv").tolist() == expected.idxmax(axis=1).tolist()
