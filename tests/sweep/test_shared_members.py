"""Methods that differ only in their decoding are trained once, and score as if each were swept alone."""

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dgse import SubclassEnsembleClassifier
from dgse.cli.main import cli
from dgse.ensembles import plan
from dgse.sweep import load_results, sweep_ensembles
from tests import outsiders
from tests.spies import Spy, records

BLOBS = {"blobs": make_blobs(80, 5, centers=4, cluster_std=6, random_state=0)}
DECODINGS = {"hamming": "hamming", "weighted": "loss_weighted", "own": outsiders.least_support}


@pytest.mark.parametrize(
    ("batch", "scoring"), [(None, None), (2, None), (None, {"plain": lambda model, X, y: model.score(X, y)})]
)
def test_members_are_trained_once_for_all_decodings(tmp_path, client, batch, scoring):
    def ensemble(decoding, coding="ovo"):
        learner = Spy(str(tmp_path / "fits"))
        return make_pipeline(
            StandardScaler(), SubclassEnsembleClassifier(learner, coding=coding, decoding=decoding)
        )

    methods = {name: ensemble(each) for name, each in DECODINGS.items()} | {"ova": ensemble("hamming", "ova")}
    options = {"cv": 2, "scoring": scoring, "sizes": [4, 6, 7]}
    together = sweep_ensembles(BLOBS, methods, client=client, batch=batch, **options)
    assert len(records(tmp_path / "fits")) == 2 * (7 + 7)
    assert len({float(loss) for loss in together.log_loss.mean("fold").squeeze()}) == 4
    for name in DECODINGS:
        alone = sweep_ensembles(BLOBS, {name: methods[name]}, **options)
        alone = alone[["log_loss_by_size", "confusion", *(scoring or ())]]
        xr.testing.assert_equal(together[list(alone)].sel(method_name=[name]), alone)


def test_the_command_line_trains_them_once(tmp_path, monkeypatch):
    fits, fit_member = [], plan.fit_member
    monkeypatch.setattr(plan, "fit_member", lambda *given: fits.append(1) or fit_member(*given))
    methods = "ovo,ovo(decoding=euclidean),lw=ovo(decoding=loss_weighted)"
    arguments = ["sweep", "iris", "--methods", methods, "--folds", "2", "--workers", "0"]
    result = CliRunner().invoke(cli, [*arguments, "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert len(fits) == 2 * 3
    assert (load_results(tmp_path).accuracy > 0.8).all()


def test_a_faulty_decoding_fails_alone():
    decodings = {"faulty": lambda code, support, weights: -support.sum(axis=2), "sound": "euclidean"}
    methods = {name: SubclassEnsembleClassifier(Spy(), decoding=each) for name, each in decodings.items()}
    with pytest.warns(UserWarning, match="2 of 4 cells failed"):
        results = sweep_ensembles(BLOBS, methods, cv=2)
    assert np.isfinite(results.accuracy.sel(method_name="sound")).all()
