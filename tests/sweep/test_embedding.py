import pytest
import xarray as xr

from dgse.runtime import embedding
from dgse.sweep import sweep_ensembles
from tests.model.texts import requests

pytest.importorskip("onnxruntime")


def test_workers_embed_a_table_that_only_they_read(cluster, tmp_path, monkeypatch):
    requests(60).drop(columns="word").to_csv(tmp_path / "t.csv", index=False)

    def losses(cache, **options):
        monkeypatch.setenv("DGSE_CACHE_DIR", str(tmp_path / cache))
        options |= {"text_encoder": "Xenova/all-MiniLM-L6-v2", "scoring": "neg_log_loss", "progress": False}
        return sweep_ensembles([tmp_path / "t.csv", "iris"], ["logistic"], cv=2, **options)["neg_log_loss"]

    here = losses("one")
    monkeypatch.setattr(embedding._Network, "embed", None)
    xr.testing.assert_equal(losses("other", client=cluster, read_on="workers"), here)
