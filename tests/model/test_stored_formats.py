"""Releases of dgse wrote these files, on Python 3.11. Never regenerate them: add to them."""

import zipfile
from pathlib import Path
from pickletools import genops

import numpy as np
import pandas as pd
import pytest

from dgse.model import load_model

HERE = Path(__file__).parent
STORED = sorted(HERE.glob("format_*/**/*.dgse"))


def assert_predicts_as_it_did(model, path):
    expected = pd.read_csv(path.with_name("probabilities.csv"), index_col=0).loc[path.stem]
    assert list(map(str, model.classes)) == expected.columns.tolist()
    np.testing.assert_allclose(model.predict_proba(path.with_name("rows.csv")), expected, atol=1e-4)
    if path.stem != "svm":  # whose vote may differ from its probabilities
        assert list(map(str, model.predict(path.with_name("rows.csv")))) == expected.idxmax(axis=1).tolist()


@pytest.mark.filterwarnings("error", "ignore:Column .* did not learn")
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_predicts_as_it_did_and_is_saved_again_as_data(path, tmp_path):
    assert_predicts_as_it_did(model := load_model(path), path)
    model.save(tmp_path / "m")
    assert_predicts_as_it_did(load_model(tmp_path / "m"), path)


def with_steps(path, folder, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(folder / "m", "w") as new:
        new.writestr("model.json", old.read("model.json"))
        new.writestr("steps.pickle", change(old.read("steps.pickle")))
    return folder / "m"


@pytest.mark.parametrize("name", ["format_1/rsm", "format_2/selected", "format_2/subclass_auto"])
def test_an_unlisted_name_is_called_only_with_trust(name, tmp_path):
    path, sign = HERE / f"{name}.dgse", tmp_path / "called"
    changed = with_steps(path, tmp_path, lambda steps: b"cos\nmkdir\n(V%b\ntR0" % bytes(sign) + steps)
    with pytest.raises(ValueError, match=r"'os\.mkdir'.*--trust"):
        load_model(changed)
    assert not sign.exists()
    assert_predicts_as_it_did(load_model(changed, trust=True), path)
    assert sign.exists()


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("builtins", "getattr"),
        ("cloudpickle.cloudpickle", "_make_function"),
        ("numpy", "load"),
        ("dgse.model.model", "load_model"),
        ("dgse.learners.mlp", "TanhMLPClassifier.fit"),
        ("sklearn.preprocessing", "FunctionTransformer"),
    ],
)
def test_a_listed_package_lends_no_other_name(module, name, tmp_path):
    naming = f"c{module}\n{name}\n0".encode()
    with pytest.raises(ValueError, match=f"{name}.*--trust"):
        load_model(with_steps(HERE / "format_1/single.dgse", tmp_path, lambda steps: naming + steps))


def test_an_old_tree_that_leads_out_of_range_is_refused(tmp_path):
    root = np.array([1], "<i8").tobytes()  # a tree's nodes start with the left child of its root

    def mislead(steps):
        found = next(
            arg for _, arg, _ in genops(steps) if isinstance(arg, bytes) and len(arg) > 64 and arg[:8] == root
        )
        return steps.replace(found, np.array([10**6], "<i8").tobytes() + found[8:])

    with pytest.raises(ValueError, match=r"damaged.*a tree is broken"):
        load_model(with_steps(HERE / "format_2/learners/trees.dgse", tmp_path, mislead))
