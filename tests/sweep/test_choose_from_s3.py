"""Choosing on a real cluster, from tables in a real object store that the client never reads."""

import zipfile

import pandas as pd
import pytest

from dgse.data import load_dataset
from dgse.data.source import TableSource
from dgse.model import choose_model
from dgse.report import choice_summary, write_choice
from tests.clusters import Processes
from tests.object_store import KEY, SECRET, start_s3


@pytest.mark.slow
def test_the_choice_equals_the_clients_and_keeps_no_credentials(cluster, tmp_path, monkeypatch):
    wine, out = load_dataset("wine"), tmp_path / "out"
    frame = wine.X.iloc[:, -4:].assign(kind=wine.y)
    with Processes(tmp_path) as processes:
        storage = {"storage_options": start_s3(processes)}
        frame[::2].to_csv("s3://tables/train.csv", index=False, **storage)
        frame[1::2].to_csv("s3://tables/test.csv", index=False, **storage)
        options = {"test": "s3://tables/test.csv", "k": 2, "folds": 2, "read_options": storage}
        options["methods"] = ["logistic"]
        here = choose_model("s3://tables/train.csv", workers=0, **options)
        monkeypatch.setattr(TableSource, "open", None)
        there = choose_model("s3://tables/train.csv", client=cluster, out=out, **options)
    assert there.estimate == here.estimate
    pd.testing.assert_frame_equal(there.importance, here.importance)
    write_choice(there, out / "report.html")
    with zipfile.ZipFile(out / "model.dgse") as archive:
        kept = [archive.read(name) for name in archive.namelist()]
    kept += [(out / "report.html").read_bytes(), f"{choice_summary(there)}{there.results.attrs}".encode()]
    assert not any(secret.encode() in content for secret in (KEY, SECRET) for content in kept)
