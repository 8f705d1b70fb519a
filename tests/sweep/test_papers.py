"""The papers' results on the real datasets, which are not part of the repository."""

import pytest

from dgse.sweep import compare_with_paper, run_preset

pytestmark = [pytest.mark.papers, pytest.mark.filterwarnings("ignore:.*fewer rows than")]


def test_the_equidistant_ensemble_reaches_the_papers_accuracy(shared_data):
    table = compare_with_paper(
        run_preset("subclass-paper", methods=["subclass_equidistant"], data_dir=shared_data)
    )
    assert len(table) == 14
    assert table["paper"].mean() == pytest.approx(83.80, abs=0.005)
    assert table["dgse"].mean(skipna=False) >= 83.80
    assert table["difference"].min() >= -3.5


def test_pam_reaches_the_papers_accuracy(shared_data):
    grid = run_preset(
        "pam-paper", methods=["pam_raw", "pam_relevance"], k=[50, 100, 200], data_dir=shared_data
    )
    table = compare_with_paper(grid)
    assert len(table) == 6
    assert table["difference"].min(skipna=False) >= -1.5
    assert grid.accuracy.sel(dataset="mfeat", method_name="pam_relevance", k=50).mean(skipna=False) >= 0.965
