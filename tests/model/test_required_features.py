"""A model that selected its features needs no others."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dgse.data import load_dataset
from dgse.model import fit_model, load_model

FORMAT_1 = Path(__file__).parent / "format_1"
WINE = load_dataset("wine")


@pytest.fixture(scope="module")
def model():
    return fit_model(WINE, "single", estimator="nb", k=3)


@pytest.mark.filterwarnings("error")
def test_the_required_features_alone_give_the_same_answer(model, tmp_path):
    model.save(tmp_path / "wine.dgse")
    loaded, expected = load_model(tmp_path / "wine.dgse"), model.pipeline.predict_proba(WINE.X)
    assert loaded.required_features == model.pipeline[:-1].get_feature_names_out().tolist()
    assert loaded.features == WINE.X.columns.tolist()
    few = WINE.X[loaded.required_features]
    few.iloc[:, ::-1].to_csv(tmp_path / "few.csv", index=False)
    spoilt = few.reindex(columns=WINE.X.columns, fill_value="not measured")
    for X in (few, few.to_numpy(), WINE.X.to_numpy(), spoilt, tmp_path / "few.csv"):
        np.testing.assert_allclose(loaded.predict_proba(X), expected)


def test_each_required_feature_is_required(model):
    for name in model.required_features:
        with pytest.raises(ValueError, match=f"missing column '{name}'"):
            model.predict(WINE.X.drop(columns=name))


def test_without_selection_all_are_required():
    assert fit_model(WINE, "single", estimator="nb").required_features == WINE.X.columns.tolist()


@pytest.mark.filterwarnings("error")
def test_a_model_of_the_first_release_needs_only_what_it_kept():
    model = load_model(FORMAT_1 / "subclass_distance.dgse")
    assert model.required_features == ["petal_length", "plot"]
    expected = pd.read_csv(FORMAT_1 / "probabilities.csv", index_col="method").loc["subclass_distance"]
    few = pd.read_csv(FORMAT_1 / "rows.csv", usecols=model.required_features)
    np.testing.assert_allclose(model.predict_proba(few), expected, atol=1e-4)
