import fcntl
import re
import secrets
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_wine

from deploy.tests.chart import DEPLOY, make_certificate, render
from deploy.tests.local_pods import LocalRelease
from deploy.tests.network import wait_for
from dgse.model import load_model
from dgse.sweep import load_results

TARGET = 'the "kind": $(HOME) #1'
MODULE = (
    "from sklearn.naive_bayes import GaussianNB\n\nclass Bayes(GaussianNB):\n    pass  # $(HOME) {{ é }}\n"
)
OWN_DATA = {
    "data.existingClaim": "tables",
    "sweep.datasets": ["--my wine.csv"],
    "sweep.target": TARGET,
    "sweep.drop": ["alcohol"],
    "sweep.extraConfig.sep": ";",
    "sweep.methods": ["mine:Bayes", "tuned=logistic(C=tune(0.1,1))"],
    "sweep.modules.mine": MODULE,
    "sweep.classWeight": {"0": 2, "1": 1, "2": 1.5},
    "sweep.scoring": ["roc_auc_ovr"],
    "sweep.folds": 3,
    "sweep.readOn": "workers",
}
# Nothing listens at the proxy's address, which is the pod's own.
FAILING_DOWNLOAD = {
    "sweep.datasets": ["glass"],
    "data.existingClaim": "tables",
    "extraEnv": [{"name": "https_proxy", "value": "http://127.0.0.1:9"}],
}
STRANGER = ["CERT=/tmp/stranger/tls.crt", "KEY=/tmp/stranger/tls.key"]
CONNECT = "import distributed; distributed.Client(timeout=10).wait_for_workers(2, timeout=60)"
KEEPS_COPIES = "import distributed; assert not distributed.Client(timeout=10).amm.running()"


def start_cluster(release, workers=2):
    servers = [release.start("Deployment", role) for role in ["scheduler"] + ["worker"] * workers]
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
    assert "Scheduler at: tls://" in " ".join(scheduler.log.split())
    # `kubectl logs` shows only whole lines, and a bar redraws itself without ending one.
    assert re.search(r"(?m)\b(\d+)/\1 cells in [\d:]+$", job.log)
    assert "\r" not in job.log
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
    assert (first.roc_auc_ovr > 0.7).all()
    assert (first.n_features.item(), first.n_classes.item()) == (12, 3)
    assert all("Start worker at: tls://" in " ".join(worker.log.split()) for worker in workers)
    assert all(any(worker.volumes["scratch"].glob("*/worker-*")) for worker in workers)

    assert scheduler.execute("python", "-c", CONNECT) == 0, scheduler.log
    # A client that trusts the scheduler, but whose certificate the scheduler does not trust.
    make_certificate(scheduler.volumes["tmp"] / "stranger")
    stranger = [f"DASK_DISTRIBUTED__COMM__TLS__CLIENT__{name}" for name in STRANGER]
    assert scheduler.execute("env", *stranger, "python", "-c", CONNECT) == 1
    assert "CERTIFICATE_VERIFY_FAILED" in scheduler.log

    changes = {"sweep.methods": [*values["sweep.methods"], "bagging"], "sweep.readOn": "client"}
    release.upgrade(render(values | changes))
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


def serve_bucket(network, folder):
    """Serve each folder inside `folder` as an S3 bucket. Return the variables that give access."""
    key, secret, address = "reader", secrets.token_hex(), f"{network.hub.address}:9000"
    flags = [f"--addr={address}", f"--auth-key={key},{secret}", "--config=", f"--cache-dir={folder}.cache"]
    network.start(network.hub, "s3", ["rclone", "serve", "s3", folder, *flags])
    wait_for(lambda: "Starting s3 server" in network.log("s3"))
    return {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def test_the_job_chooses_a_model_for_a_table_in_object_storage(network, kernel_cache):
    wine = load_wine(as_frame=True).frame
    bucket = network.folder / "buckets" / "lab"
    bucket.mkdir(parents=True)
    wine.to_csv(bucket / "wine.csv", index=False)
    access = serve_bucket(network, bucket.parent)
    values = {
        "data.existingSecret": "bucket",
        "sweep.command": "choose",
        "sweep.datasets": ["s3://lab/wine.csv"],
        "sweep.folds": 2,
        "sweep.repeats": 1,
        "tls.enabled": False,
    }
    release = LocalRelease(network, render(values), kernel_cache)
    for name, value in access.items():
        (release.volume("Secret", "bucket") / name).write_text(value)

    servers = start_cluster(release, workers=1)
    job = release.start("Job", "sweep")
    assert job.exit_status() == 0, job.log
    folder = results_claim(release) / "sweep"
    assert (load_model(folder / "model.dgse").predict(wine) == wine.target.astype(str)).mean() > 0.9
    assert (folder / "report.html").is_file()
    stored = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    logs = [pod.log.encode() for pod in (job, *servers)]
    assert not any(access["AWS_SECRET_ACCESS_KEY"].encode() in text for text in stored + logs)


@pytest.mark.parametrize(
    ("values", "status", "message"),
    [
        ({"sweep.methods": ["baging"]}, 2, "baging"),
        ({"sweep.wait": 1}, 1, "trial-dgse-scheduler"),
        (FAILING_DOWNLOAD, 1, "Could not download glass"),
    ],
)
def test_only_bad_input_gets_the_status_that_stops_retries(network, kernel_cache, values, status, message):
    job = LocalRelease(network, render(values), kernel_cache).start("Job", "sweep")
    assert job.exit_status() == status, job.log
    assert message in job.log
