"""The catalog, with a loopback stand-in for OpenML behind the real fetch_openml."""

import hashlib
import json
import socket
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dgse.data import load_dataset, openml, read_table
from dgse.data.audit import audit
from dgse.data.catalog import CATALOG_NAMES, is_catalog_name


class StandIn(urllib.request.BaseHandler):
    """Answers every HTTPS request from `port` on loopback, where `pages` are served."""

    def __init__(self):
        self.port, self.pages, self.requests, self.status = None, {}, [], 200

    def https_open(self, request):
        self.requests.append(request.selector)
        return self.parent.open(f"http://127.0.0.1:{self.port}{request.selector}")

    def publish(self, data_id, frame, *, nominal=("class",), targets=("class",), sparse=False):
        kinds = {
            name: "{" + ",".join(sorted(set(column.dropna().astype(str)))) + "}"
            if name in nominal
            else "numeric"
            for name, column in frame.items()
        }
        if sparse:
            cells = ([f"{i} {value}" for i, value in enumerate(row) if value] for row in frame.values)
            rows = "".join("{" + ",".join(row) + "}\n" for row in cells)
        else:
            rows = frame.to_csv(header=False, index=False, na_rep="?")
        header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        arff = f"@relation r\n{header}@data\n{rows}".encode()
        description = {
            "status": "active",
            "description": "",
            "default_target_attribute": ",".join(targets),
            "format": "Sparse_ARFF" if sparse else "ARFF",
            "url": f"https://openml.invalid/download/{data_id}",
            "md5_checksum": hashlib.md5(arff).hexdigest(),
        }
        features = [
            {
                "index": str(index),
                "name": name,
                "data_type": "nominal" if name in nominal else "numeric",
                "is_target": json.dumps(name in targets),
                "is_ignore": "false",
                "is_row_identifier": "false",
                "number_of_missing_values": str(column.isna().sum()),
            }
            for index, (name, column) in enumerate(frame.items())
        ]
        self.pages[f"/download/{data_id}"] = arff
        for path, answer in {
            "": {"data_set_description": description},
            "features/": {"data_features": {"feature": features}},
            "qualities/": {},
        }.items():
            self.pages[f"/api/v1/json/data/{path}{data_id}"] = json.dumps(answer).encode()


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    stand_in = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            # 412 is OpenML's "no such dataset".
            self.send_response(stand_in.status if self.path in stand_in.pages else 412)
            self.end_headers()
            self.wfile.write(stand_in.pages.get(self.path, b""))

        def log_message(self, *_):
            pass

    # With no HTTPS or proxy handler of its own, this opener cannot reach the real service.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(stand_in)
    for name in ("HTTPHandler", "HTTPErrorProcessor", "HTTPDefaultErrorHandler"):
        opener.add_handler(getattr(urllib.request, name)())
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.port = server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        urllib.request.install_opener(opener)
        yield stand_in
        urllib.request.install_opener(None)
        server.shutdown()


def test_names_are_told_from_paths():
    assert all(map(is_catalog_name, ["glass", "cleafs", "iris", "openml:61"]))
    assert not any(map(is_catalog_name, ["glass.csv", "./glass", "data/iris", ""]))
    with pytest.raises(ValueError, match=r"Unknown dataset 'glas'.*glass"):
        load_dataset("glas")


@pytest.mark.parametrize(
    ("name", "shape", "first_label"),
    [
        ("iris", (150, 4), "setosa"),
        ("wine", (178, 13), "1"),
        ("digits", (1797, 64), "0"),
        ("breast_cancer", (569, 30), "malignant"),
    ],
)
def test_bundled_datasets_need_no_network(service, tmp_path, name, shape, first_label):
    table = load_dataset(name, data_dir=tmp_path)
    assert (table.name, table.X.shape, table.y[0], service.requests) == (name, shape, first_label, [])


def test_bundled_wine_is_the_papers(shared_data):
    bundled, file = load_dataset("wine"), load_dataset("wine", data_dir=shared_data)
    assert_array_equal(bundled.y, file.y)
    np.testing.assert_allclose(bundled.X, file.X, rtol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", sorted({*CATALOG_NAMES} - {"cleafs", "har", "iris", "digits", "breast_cancer"})
)
def test_the_real_files_have_the_published_shapes(shared_data, name):
    table = load_dataset(name, data_dir=shared_data)
    assert not any("not comparable" in found.message for found in table.findings)
    assert (table.name, table.target) == (name, "class")


@pytest.mark.parametrize("file", ["wine.csv", "wine.csv.gz", "cleafs.csv", "glass.csv"])
def test_a_file_comes_first_and_a_wrong_shape_is_pointed_out(service, tmp_path, monkeypatch, file):
    pd.DataFrame({"a": [1.5, 2.5, 3.5], "class": ["x", "y", "x"]}).to_csv(tmp_path / file, index=False)
    monkeypatch.setenv("DGSE_DATA_DIR", str(tmp_path))
    table = load_dataset(file.split(".")[0])
    assert f"{file} has 3 rows, 1 features and 2 classes, but the published" in table.findings[0].message
    assert (list(table.y), service.requests) == (["x", "y", "x"], [])


def test_the_data_folder_must_exist(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        load_dataset("iris", data_dir=tmp_path / "absent")
    with pytest.raises(NotADirectoryError, match="not a folder"):
        load_dataset("iris", data_dir=__file__)
    monkeypatch.setenv("DGSE_DATA_DIR", str(tmp_path / "absent"))
    with pytest.raises(FileNotFoundError, match="DGSE_DATA_DIR"):
        load_dataset("iris")
    assert load_dataset("iris", data_dir=tmp_path).name == "iris"


def test_cleafs_has_no_public_copy(service):
    with pytest.raises(FileNotFoundError, match=r"no public copy.*cleafs\.csv"):
        load_dataset("cleafs")
    assert service.requests == []


def test_any_openml_id_loads_as_it_is_and_is_cached(service):
    frame = pd.DataFrame({"class": ["hid", "hId", "hid"], "size": [1.5, None, 3], "colour": ["r", "g", "r"]})
    service.publish(7, frame, nominal=["class", "colour"])
    load_dataset("openml:7")
    service.requests.clear()
    table = load_dataset("openml:7")
    assert service.requests == []
    assert (table.name, list(table.y), list(table.X.colour)) == ("openml:7", [*frame["class"]], [*"rgr"])
    assert_array_equal(table.X["size"], [1.5, np.nan, 3])


def test_a_sparse_openml_dataset_keeps_the_labels_its_rows_omit(service):
    service.publish(7, pd.DataFrame({"a": [0, 2, 0], "b": [3, 0, 4], "class": [0, 1, 1]}), sparse=True)
    table = load_dataset("openml:7")
    assert (table.X.to_dict("list"), list(table.y)) == ({"a": [0, 2, 0], "b": [3, 0, 4]}, ["0", "1", "1"])


@pytest.mark.parametrize(
    ("name", "labels", "targets", "message"),
    [
        ("openml:iris", [1, 2], ["class"], "not an OpenML id"),
        ("openml:8", [1, 2], ["class"], "8 not found"),
        ("openml:7", [1, 2], [], "0 target columns"),
        ("openml:7", [1, 2], ["b", "class"], "2 target columns"),
        ("openml:7", [1.5, 2], ["class"], "measurement"),
        ("openml:7", [1, None], ["class"], "missing values"),
    ],
)
def test_unusable_openml_datasets(service, name, labels, targets, message):
    service.publish(7, pd.DataFrame({"a": [1, 2], "b": [3, 4], "class": labels}), nominal=[], targets=targets)
    with pytest.raises(ValueError, match=message):
        load_dataset(name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["abalone", "cmc", "derm", "glass", "sat", "vowel", "vowel-990"])
def test_downloads_are_brought_to_the_papers_shape(service, shared_data, name):
    frame = pd.read_csv(shared_data / f"{name.replace('-990', '').replace('vowel', 'vowel-990')}.csv.gz")
    if name == "abalone":
        service.publish(1557, frame.assign(sex=np.array([*"-MFI"])[frame.sex]), nominal=["sex", "class"])
    elif name == "cmc":
        service.publish(23, frame, nominal=frame.columns[1:])
    elif name == "derm":
        raw = pd.read_csv(shared_data / "raw" / "dermatology.data", names=frame.columns, na_values="?")
        service.publish(35, raw, nominal=raw.columns.delete(33))
    elif name == "glass":
        service.publish(41, frame)
    elif name == "sat":
        service.publish(294, frame.astype(float), nominal=[])
    else:
        frame.insert(0, "speaker", [f"s{row // 66}" for row in range(990)])
        service.publish(307, frame, nominal=["speaker", "class"])
    downloaded, file = load_dataset(name), load_dataset(name, data_dir=shared_data)
    pd.testing.assert_frame_equal(downloaded.X, file.X.astype(float))
    assert_array_equal(downloaded.y, file.y)
    assert [found.message for found in downloaded.findings] == [found.message for found in file.findings]


def test_the_speakers_of_vowel_are_its_groups_unless_a_protocol_is_kept(shared_data):
    table = load_dataset("vowel-990", data_dir=shared_data)
    speakers = read_table(shared_data / "raw" / "vowel.arff").X["Speaker Number"]
    assert_array_equal(audit(table).groups, pd.factorize(speakers)[0])
    assert audit(table, act=False).groups is None
    assert audit(table.updated(may_group=False)).groups is None


def test_the_subjects_of_har_follow_from_its_order(shared_data, tmp_path):
    frame = pd.read_csv(shared_data / "har.csv.gz", usecols=[0, 561])
    subjects = pd.read_csv(shared_data / "har-subjects.csv.gz").subject
    frame.to_csv(tmp_path / "har.csv", index=False)
    assert_array_equal(load_dataset("har", data_dir=tmp_path).groups, pd.factorize(subjects)[0])

    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "har.csv", index=False)
    shuffled = load_dataset("har", data_dir=tmp_path)
    assert shuffled.groups is None
    assert "cannot be told apart" in shuffled.findings[-1].message

    frame.insert(0, "subject", subjects)
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "har.csv", index=False)
    assert len(set(audit(load_dataset("har", data_dir=tmp_path)).groups)) == 30


def test_mfeat_joins_its_six_views(service):
    for data_id in (12, 14, 16, 18, 40979, 22):
        service.publish(data_id, pd.DataFrame({"att1": data_id, "class": np.add([0, 0, 1], data_id)}))
    assert list(load_dataset("mfeat").X.iloc[0].items()) == [
        ("fac_1", 12),
        ("fou_1", 14),
        ("kar_1", 16),
        ("mor_1", 18),
        ("pix_1", 40979),
        ("zer_1", 22),
    ]


def test_mfeat_views_in_different_row_orders_are_not_joined(service):
    for data_id in (12, 14, 16, 18, 40979, 22):
        service.publish(
            data_id, pd.DataFrame({"att1": 1, "class": [0, 1, 0] if data_id == 18 else [0, 0, 1]})
        )
    with pytest.raises(ValueError, match="disagree"):
        load_dataset("mfeat")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "silent", "advice"),
    [
        ("glass", False, r"put glass\.csv or glass\.csv\.gz .* --data-dir"),
        ("glass", True, r"timed out.*put glass\.csv"),
        ("openml:7", False, "give the file's path"),
    ],
)
def test_offline_the_error_says_how_to_supply_files(service, monkeypatch, name, silent, advice):
    monkeypatch.setattr(time, "sleep", lambda _: None)  # scikit-learn pauses between attempts
    monkeypatch.setattr(openml, "_TIMEOUT_SECONDS", 0.05)
    with socket.socket() as dead_end:
        dead_end.bind(("127.0.0.1", 0))
        if silent:
            dead_end.listen()
        service.port = dead_end.getsockname()[1]
        with pytest.raises(ConnectionError, match=f"Could not download {name} from OpenML.*{advice}"):
            load_dataset(name)
    assert socket.getdefaulttimeout() is None


@pytest.fixture
def published(service, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    service.publish(7, pd.DataFrame({"a": [1, 2, 3], "class": ["x", "y", "x"]}))
    return service


@pytest.mark.parametrize(
    ("status", "may_pass"), [(500, True), (503, True), (429, True), (408, True), (403, False), (404, False)]
)
def test_only_a_refusal_that_may_pass_is_a_connection_error(published, status, may_pass):
    published.status = status
    with pytest.raises(OSError, match=f"Could not download openml:7.*{status}") as raised:
        load_dataset("openml:7")
    assert isinstance(raised.value, ConnectionError) == may_pass


@pytest.mark.parametrize("page", ["/download/7", "/api/v1/json/data/7", "/api/v1/json/data/features/7"])
def test_a_download_that_broke_off_works_when_tried_again(published, page):
    whole = published.pages[page]
    published.pages[page] = whole[:-4]
    with pytest.raises(ConnectionError, match="broke off"):
        load_dataset("openml:7")
    published.pages[page] = whole
    assert list(load_dataset("openml:7").y) == ["x", "y", "x"]


def test_a_cache_that_cannot_be_written_is_no_connection_error(published, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", f"{__file__}/cache")
    with pytest.raises(OSError, match=r"Could not download.*Not a directory") as raised:
        load_dataset("openml:7")
    assert not isinstance(raised.value, ConnectionError)
