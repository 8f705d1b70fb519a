import fcntl
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_wine

from deploy.tests.chart import DEPLOY, make_certificate, render
from deploy.tests.local_pods import LocalRelease
from dgse.sweep import load_results

TARGET = 'the "kind": $(HOME) #1'
OWN_DATA = {
    "data.existingClaim": "tables",
    "sweep.datasets": ["--my wine.csv"],
    "sweep.target": TARGET,
    "sweep.drop": ["alcohol"],
    "sweep.extraConfig.sep": ";",
    "sweep.methods": ["single", "bagging"],
    "sweep.folds": 3,
}
STRANGER = ["CERT=/tmp/stranger/tls.crt", "KEY=/tmp/stranger/tls.key"]
CONNECT = "import distributed; distributed.Client(timeout=10).wait_for_workers(2, timeout=60)"
KEEPS_COPIES = "import distributed; assert not distributed.Client(timeout=10).amm.running()"


def start_cluster(release):
    servers = [release.start("Deployment", role) for role in ("scheduler", "worker", "worker")]
    for server in servers:
        server.wait_until_healthy()
    return servers


def results_claim(release):
    return release.volume("PersistentVolumeClaim", "trial-dgse-results")


def finished_results(release, job):
    assert job.exit_status() == 0, job.log
    folder = results_claim(release) / "sweep"
    assert {"results.nc", "report.html"} <= {path.name for path in folder.iterdir()}
    results = load_results(folder)
    assert (results.status == "done").all()
    assert (results.accuracy.mean("fold") > 0.7).all()
    return results


def test_the_demo_the_helm_test_and_jupyterlab_use_the_cluster(network, kernel_cache):
    release = LocalRelease(network, render({"jupyter.enabled": True, "sweep.folds": 2}), kernel_cache)
    # Kubernetes starts pods in any order, so the Job goes first.
    job = release.start("Job", "sweep")
    scheduler, *_ = start_cluster(release)
    finished_results(release, job)
    assert "Receive client connection" in scheduler.log
    assert scheduler.execute("python", "-c", KEEPS_COPIES) == 0, scheduler.log

    helm_test = release.start("Pod", "test")
    assert helm_test.exit_status() == 0, helm_test.log

    jupyter = release.start("Deployment", "jupyter")
    jupyter.wait_until_healthy()
    token = (release.volume("Secret", "trial-dgse-jupyter") / "token").read_text()
    notebook = next((DEPLOY.parent / "notebooks").glob("*.ipynb")).name
    assert jupyter.http_status("http", f"/api/contents/notebooks/{notebook}") == 403
    assert jupyter.http_status("http", f"/api/contents/notebooks/{notebook}?token={token}") == 200
    assert token not in jupyter.log
    assert jupyter.execute("python", "-c", CONNECT) == 0, jupyter.log


def test_a_sweep_of_own_data_over_tls_resumes_after_an_upgrade(network, kernel_cache):
    values = OWN_DATA | {"tls.existingSecret": "certificates"}
    release = LocalRelease(network, render(values), kernel_cache)
    secret = network.folder / "Secret" / "certificates"
    shutil.copy(make_certificate(secret)[0], secret / "ca.crt")
    wine = load_wine(as_frame=True).frame.rename(columns={"target": TARGET})
    table = release.volume("PersistentVolumeClaim", "tables") / "--my wine.csv"
    wine[wine.columns[::-1]].to_csv(table, sep=";", index=False)

    scheduler, *workers = start_cluster(release)
    first = finished_results(release, release.start("Job", "sweep"))
    assert first.accuracy.sizes == {"dataset": 1, "method_name": 2, "fold": 3}
    assert (first.n_features.item(), first.n_classes.item()) == (12, 3)
    assert all("Start worker at: tls://" in " ".join(worker.log.split()) for worker in workers)

    assert scheduler.execute("python", "-c", CONNECT) == 0, scheduler.log
    # A client that trusts the scheduler, but whose certificate the scheduler does not trust.
    make_certificate(scheduler.volumes["tmp"] / "stranger")
    stranger = [f"DASK_DISTRIBUTED__COMM__TLS__CLIENT__{name}" for name in STRANGER]
    assert scheduler.execute("env", *stranger, "python", "-c", CONNECT) == 1
    assert "CERTIFICATE_VERIFY_FAILED" in scheduler.log

    release.upgrade(render(values | {"sweep.methods": ["single", "bagging", "ovo"]}))
    with open(results_claim(release) / ".sweep.lock") as old_pod:
        fcntl.flock(old_pod, fcntl.LOCK_EX)
        job = release.start("Job", "sweep")
        with pytest.raises(subprocess.TimeoutExpired):
            job.process.wait(2)
        assert job.log == ""
    second = finished_results(release, job)
    assert second.sizes["method_name"] == 3
    # Equal timings show that these cells were not computed again.
    np.testing.assert_array_equal(second.fit_seconds.sel(method_name=first.method_name), first.fit_seconds)


@pytest.mark.parametrize(
    ("values", "status", "message"),
    [({"sweep.methods": ["baging"]}, 2, "baging"), ({"sweep.wait": 1}, 1, "trial-dgse-scheduler")],
)
def test_only_bad_input_gets_the_status_that_stops_retries(network, kernel_cache, values, status, message):
    job = LocalRelease(network, render(values), kernel_cache).start("Job", "sweep")
    assert job.exit_status() == status, job.log
    assert message in job.log
