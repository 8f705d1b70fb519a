"""What a sweep scores is what a fit saves."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from dgse import SubclassEnsembleClassifier, codes
from dgse.data import Table
from dgse.ensembles.named import METHOD_NAMES
from dgse.model import fit_model
from dgse.sweep import load_predictions, sweep_ensembles, sweep_features

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUIET = {"workers": 0, "progress": False}
TRAIN, TEST = np.arange(60), np.arange(60, 90)


def messy_table(seed, kinds):
    """A weak signal, so that any difference in the training would change some answers."""
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.arange(90) % 3)
    X = pd.DataFrame({"size": generator.normal(y, 1.5), "noise": generator.normal(size=90)})
    if "blanks" in kinds:
        X["ticked"] = np.where(generator.random(90) < 0.2 + 0.3 * y, 1, np.nan)
        X.loc[TEST[::5], "size"] = np.nan
    if "text" in kinds:
        X["town"] = np.array(["Ayr", "Bath", "Cork", "Deal", None])[y + generator.integers(3, size=90)]
    if "dates" in kinds:
        X["day"] = pd.Timestamp("2024") + pd.to_timedelta(generator.integers(400, size=90), "D")
    return Table("messy", X, np.array(["ash", "elm", "fir"])[y])


def assert_same(stored, model, table):
    rows = table.X.iloc[TEST]
    assert stored["predicted"].tolist() == model.predict(rows).tolist()
    if not (probabilities := stored.filter(like="probability_")).isna().any(axis=None):
        np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=2e-3, atol=1e-6)


@settings(max_examples=3)
@given(st.integers(0, 999), st.sampled_from([("blanks", "text", "dates"), ("blanks",), ("text", "dates")]))
def test_every_method_fits_a_fold_as_the_sweep_did(tmp_path_factory, seed, kinds):
    table, out = messy_table(seed, kinds), tmp_path_factory.mktemp("sweep")
    sweep_ensembles([table], METHOD_NAMES, cv=[(TRAIN, TEST)], random_state=seed, out=out, **QUIET)
    for name in METHOD_NAMES:
        model = fit_model(table.take(TRAIN), name, random_state=seed, **QUIET)
        assert_same(load_predictions(out, "messy", name, probabilities=True), model, table)


@pytest.mark.parametrize("kinds", [(), ("blanks", "text", "dates")], ids=str)
@pytest.mark.parametrize("k", [2, "auto"])
def test_so_does_a_selection(kinds, k, tmp_path):
    table, options = messy_table(0, kinds), {"random_state": 3, "class_weight": "balanced", **QUIET}
    selectors = ["pam", "pam_discriminant", "mrmr"]
    sweep_features([table], k, selectors, classifier="logistic", cv=[(TRAIN, TEST)], out=tmp_path, **options)
    for name in selectors:
        model = fit_model(table.take(TRAIN), "logistic", k=k, selector=name, **options)
        assert_same(load_predictions(tmp_path, "messy", name, k=k, probabilities=True), model, table)


@pytest.mark.parametrize(
    ("kinds", "mine"),
    [
        (("blanks",), HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=3)),
        (("text",), make_pipeline(make_column_transformer((TfidfVectorizer(), "note")), LinearSVC())),
    ],
    ids=["takes NaN", "reads text"],
)
def test_so_does_a_method_that_reads_the_columns_itself(kinds, mine, tmp_path):
    table = messy_table(0, kinds)
    if "text" in kinds:
        table = Table("messy", table.X.assign(note="seen near " + table.X["town"].fillna("home")), table.y)
    sweep_ensembles([table], {"mine": mine}, cv=[(TRAIN, TEST)], out=tmp_path, **QUIET)
    model = fit_model(table.take(TRAIN), mine, **QUIET)
    assert model.pipeline["encode"] == "passthrough"
    assert_same(load_predictions(tmp_path, "messy", "mine", probabilities=True), model, table)


def test_a_pipelines_columns_are_not_shifted_by_an_id_that_is_left_out():
    table = messy_table(0, ())
    numbered = Table("t", table.X.assign(id=np.arange(90) + 1).iloc[:, ::-1], table.y)

    def picking(columns):
        pipeline = make_pipeline(make_column_transformer(("passthrough", columns)), GaussianNB())
        return VotingClassifier([("only", pipeline)], voting="soft")

    expected = GaussianNB().fit(table.X[["size"]], table.y).predict_proba(table.X[["size"]])
    np.testing.assert_allclose(
        fit_model(numbered, picking(["id", "size"])).predict_proba(numbered.X), expected
    )
    with pytest.raises(ValueError, match="by position, but the audit took 'id' out"):
        sweep_ensembles([numbered], [picking([1])], **QUIET)


def test_a_code_that_is_read_from_a_file_is_not_served_stale(tmp_path):
    path = str(tmp_path / "code.txt")
    method = {"mine": SubclassEnsembleClassifier(coding=lambda X, y, seed: np.loadtxt(path, dtype=int))}
    grids = []
    for code in codes.one_vs_all_code(3), codes.one_vs_all_code(3), codes.one_vs_one_code(3):
        np.savetxt(path, code, "%d")
        grids.append(sweep_ensembles(["iris"], method, cv=2, out=tmp_path, **QUIET))
        np.testing.assert_array_equal(grids[-1].code_matrix.squeeze(), code)
    assert grids[0].fit_seconds.equals(grids[1].fit_seconds)
