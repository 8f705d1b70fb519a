"""Selection in `fit_model` and ``dgse fit``."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.feature_selection import RFE
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from dgse import ColumnSelector
from dgse.cli.main import cli
from dgse.data import Table, load_dataset
from dgse.model import fit_model, load_model
from dgse.selection.named import SELECTOR_NAMES


@pytest.mark.parametrize(
    "selector", [*(name for name in SELECTOR_NAMES if name != "all"), RFE(DecisionTreeClassifier())], ids=str
)
@pytest.mark.filterwarnings("error")
def test_any_selector_keeps_k_whole_columns(survey, selector, tmp_path):
    fit_model(survey, GaussianNB(), k=3, selector=selector).save(tmp_path / "model.dgse")
    model = load_model(tmp_path / "model.dgse")
    assert len(model.required_features) == 3
    expected = model.pipeline.predict_proba(survey.X)
    np.testing.assert_array_equal(model.predict_proba(survey.X[model.required_features]), expected)


def test_k_counts_whole_columns_which_the_labels_choose(survey):
    model = fit_model(survey, "single", estimator="nb", k=2)
    assert model.required_features == ["colour", "size"]
    assert model.pipeline["classify"].n_features_in_ > 2


def test_auto_scores_each_k_with_the_models_own_method():
    wine, tree = load_dataset("wine"), DecisionTreeClassifier(max_depth=2, random_state=0)
    select = fit_model(wine, tree, k="auto", selector="pam_discriminant").pipeline["select"]
    assert select.scores_ == ColumnSelector(classifier=tree).fit(wine.X, wine.y).scores_


@pytest.mark.filterwarnings("error", "ignore:rare")
def test_auto_with_class_weights_keeps_the_column_of_a_rare_class():
    y = np.repeat(range(3), [1500, 1495, 5])
    X = np.random.default_rng(0).normal(size=(3000, 6))
    X[:, :2] += 20 * np.array([[1, 0], [0, 0], [0, 1]])[y]
    table, options = Table("rare", X, y), {"k": "auto", "selector": "pam_discriminant"}
    assert len(fit_model(table, GaussianNB(), **options).required_features) == 1
    weighted = fit_model(table, GaussianNB(), class_weight="balanced", **options)
    assert len(weighted.required_features) == 2
    np.testing.assert_allclose(weighted.pipeline["classify"].class_prior_, 1 / 3)


def test_auto_keeps_groups_apart():
    rng, groups = np.random.default_rng(0), np.repeat(range(60), 4)
    table = Table("copies", rng.normal(size=(60, 8))[groups], groups % 2, groups)
    assert fit_model(table, DecisionTreeClassifier(), k="auto").pipeline["select"].scores_[8] < 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selector": "mrmr"}, "needs a number of features"),
        ({"k": "best"}, "k must hold"),
        ({"k": 7, "selector": "mrmr"}, "from 1 to n_features = 6"),
        ({"k": 2, "selector": "mmr"}, "Unknown feature method"),
        ({"k": 2, "selector": GaussianNB()}, "feature selector"),
    ],
)
def test_bad_input_names_the_cause(survey, options, message):
    with pytest.raises(ValueError, match=message):
        fit_model(survey, "single", estimator="nb", **options)


def test_the_command_prints_what_it_kept_and_predict_needs_no_more(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey.X.assign(kind=survey.y).to_csv("survey.csv", index=False)
    survey.X[["size", "colour"]].to_csv("new.csv", index=False)
    fit = "fit survey.csv --method logistic --model m.dgse --selector pam_discriminant --k"
    fitted = CliRunner().invoke(cli, f"{fit} 2")
    assert fitted.stdout.splitlines() == [
        "Kept 2 of 6 columns. Prediction needs only these:",
        "  colour  (stand-ins: shade (1.00))",
        "  size",
    ]
    assert CliRunner().invoke(cli, "predict m.dgse new.csv --out said.csv").exit_code == 0
    assert (pd.read_csv("said.csv")["prediction"] == survey.y).mean() > 0.8
    assert "Within the training rows" in CliRunner().invoke(cli, f"{fit} auto").stdout
    for arguments, message in [(f"{fit} 0", "nor 'auto'"), (fit.removesuffix(" --k"), "give --k N")]:
        refused = CliRunner().invoke(cli, arguments)
        assert (refused.exit_code, message in refused.stderr) == (2, True)
