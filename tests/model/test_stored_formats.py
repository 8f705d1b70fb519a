"""Releases 1.0 and 1.1 wrote these files. Never regenerate them: add a folder for a new format."""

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


@pytest.mark.parametrize("name", ["subclass_auto", "weighted", "selected", "adaboost"])
def test_a_model_of_format_two_reads_dates_amounts_and_text_as_it_did(name):
    folder = FOLDER.with_name("format_2")
    expected = pd.read_csv(folder / "probabilities.csv", index_col="model").loc[name]
    np.testing.assert_allclose(
        load_model(folder / f"{name}.dgse").predict_proba(folder / "rows.csv"), expected, atol=1e-4
    )
