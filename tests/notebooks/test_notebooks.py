from pathlib import Path

import nbformat
import pandas as pd
import pytest
from distributed import LocalCluster
from nbclient import NotebookClient

from dgse.model import load_model

FOLDER = Path(__file__).parents[2] / "notebooks"
CLUSTER, PAM, PAPERS, CHOOSE = (next(FOLDER.glob(f"{number}-*.ipynb")) for number in range(1, 5))

LISTENS_ON_LOOPBACK = """
import psutil

processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
sockets = [socket for process in processes for socket in process.net_connections()]
hosts = {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"}
assert hosts == {"127.0.0.1"}, hosts
"""


@pytest.fixture(autouse=True)
def no_ambient_scheduler(monkeypatch):
    monkeypatch.delenv("DASK_SCHEDULER_ADDRESS", raising=False)


def run(notebook, folder):
    """Execute a notebook, and return what it printed and how many pictures it drew."""
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert "Incomplete" not in printed
    return printed, sum("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stored_without_outputs(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.notebooks
def test_sweep_on_a_local_cluster(tmp_path):
    notebook = nbformat.read(CLUSTER, 4)
    notebook.cells.insert(-1, nbformat.v4.new_code_cell(LISTENS_ON_LOOPBACK))
    printed, n_pictures = run(notebook, tmp_path)
    assert "too few datasets (2)" in printed
    assert n_pictures == 2


@pytest.mark.notebooks
def test_sweep_on_a_scheduler_given_by_address(tmp_path, monkeypatch):
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", cluster.scheduler_address)
        run(nbformat.read(CLUSTER, 4), tmp_path)
        assert cluster.workers[0].state.executed_count > 0


@pytest.mark.notebooks
def test_pam_sweep(tmp_path):
    printed, n_pictures = run(nbformat.read(PAM, 4), tmp_path)
    assert "of the 30 columns of cancer" in printed
    assert n_pictures == 2
    assert printed.endswith("\n".join(load_model(tmp_path / "cancer.dgse").required_features) + "\n")


@pytest.mark.notebooks
def test_papers(tmp_path, monkeypatch, shared_data):
    # With every file at hand, nothing is downloaded.
    assert all((shared_data / f"{name}.csv.gz").is_file() for name in ["wine", "glass", "ecoli", "mfeat"])
    monkeypatch.setenv("DGSE_DATA_DIR", str(shared_data.resolve()))
    printed, n_pictures = run(nbformat.read(PAPERS, 4), tmp_path)
    assert "too few datasets (3)" in printed
    assert n_pictures == 6


@pytest.mark.notebooks
def test_choosing(tmp_path):
    printed, _ = run(nbformat.read(CHOOSE, 4), tmp_path)
    assert printed.startswith("Recommended: ")
    assert "{'proline': '100% are below" in printed


@pytest.mark.notebooks
def test_comparing_a_new_code(tmp_path, monkeypatch, shared_data):
    monkeypatch.setenv("DGSE_DATA_DIR", str(shared_data.resolve()))
    printed, n_pictures = run(nbformat.read(FOLDER / "6-compare-a-new-code.ipynb", 4), tmp_path)
    assert r"Dataset & Neighbours & OvA & OvO & Dense & Sparse & DECOC & Subclass \\" in printed
    assert n_pictures == 3
    for name in ["tables/decodings.tex", "figures/gain.pdf", "figures/accuracy_glass_scores.svg"]:
        assert (tmp_path / "comparison" / name).is_file()


@pytest.mark.notebooks
def test_routing_requests(tmp_path):
    printed, _ = run(nbformat.read(FOLDER / "5-route-requests.ipynb", 4), tmp_path)
    routed = pd.read_csv(tmp_path / "routed.csv")
    answered = routed.dropna(subset="routed_to")
    assert 0.7 < len(answered) / len(routed) < 1
    assert (answered["routed_to"] == answered["truth"]).mean() > 0.9
    assert "{'message: " in printed
