"""URLs, and the credentials in them."""

import gzip
import pickle
import socket
import threading
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgse.data import read_table
from dgse.data.locations import without_secrets
from dgse.data.source import load_table

FRAME = pd.DataFrame({"a": [0.5, 1.5, 2.5], "y": ["u", "v", "u"]})


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        status = self.path[1:4]
        return self.send_error(int(status)) if status.isdecimal() else super().send_head()


@pytest.fixture
def server(tmp_path):
    pytest.importorskip("aiohttp")
    FRAME.to_csv(tmp_path / "pets.csv", index=False)
    (tmp_path / "ragged.csv").write_text("a,y\n1,u\n2,v\n3\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{http.server_port}"
        http.shutdown()


@pytest.mark.parametrize("name", ["pets.csv.gz", "pets.xlsx", "pets.parquet", "pets/"])
def test_every_format_from_a_url(tmp_path, name):
    url = f"memory://{tmp_path.name}/{name}"
    with fsspec.open(url + "part.0.parquet" * name.endswith("/"), "wb") as stream:
        if name.endswith(".gz"):
            stream.write(gzip.compress(FRAME.to_csv(index=False).encode()))
        else:
            (FRAME.to_excel if name.endswith(".xlsx") else FRAME.to_parquet)(stream, index=False)
    table = load_table(url)
    assert (table.name, table.X["a"].tolist(), table.y.tolist()) == ("pets", [0.5, 1.5, 2.5], ["u", "v", "u"])


def test_file_and_chained_urls(tmp_path):
    FRAME.to_csv(tmp_path / "all.zip", index=False, compression={"method": "zip", "archive_name": "pets.csv"})
    assert read_table(f"file://{tmp_path}/all.zip").name == "all"
    assert read_table(f"zip://pets.csv::file://{tmp_path}/all.zip").name == "pets"


def test_a_table_holds_no_credentials(server):
    table = read_table(f"http://me:hunter2@{server}/pets.csv?signature=opensesame")
    assert (table.name, len(table.y)) == ("pets", 3)
    assert b"hunter2" not in pickle.dumps(table)
    assert b"opensesame" not in pickle.dumps(table)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("absent.csv", FileNotFoundError),
        ("ragged.csv", ValueError),
        ("403.csv", PermissionError),
        ("503.csv", ConnectionError),
    ],
)
def test_an_error_holds_no_credentials(server, name, kind):
    url, options = (
        f"http://me:hunter2@{server}/{name}?signature=opensesame",
        {"headers": {"Key": "swordfish"}},
    )
    with pytest.raises(kind, match=f"http://{server}/{name}") as caught:
        read_table(url, storage_options=options)
    shown = "".join(traceback.format_exception(caught.value))
    assert not [secret for secret in ("hunter2", "opensesame", "swordfish") if secret in shown]


def test_a_refused_connection_may_pass():
    pytest.importorskip("aiohttp")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="Cannot read http://127"):
            read_table(f"http://127.0.0.1:{unheard.getsockname()[1]}/t.csv")


# With both ? and =, a password cannot be told from a query, and must be percent-encoded.
passwords = st.text("aZ9/+=:@#%", min_size=1) | st.text("aZ9/+?:@#%", min_size=1)


@given(passwords, st.sampled_from(["", "simplecache::", "zip://t.csv::"]))
def test_any_password_is_removed(password, chain):
    assert (
        without_secrets(f"{chain}s3://key:{password}@bucket/t.zip?token=a@b") == f"{chain}s3://bucket/t.zip"
    )


@pytest.mark.parametrize(
    "source", ["a@b?.csv", "C:/data/a@b.csv", "s3://bucket/a@b.csv", "http://host:80/a.csv"]
)
def test_what_is_no_secret_stays(source):
    assert without_secrets(source) == source


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz", "t.zip"])
def test_a_server_that_takes_no_range_requests(server, tmp_path, name):
    write = {"t.parquet": FRAME.to_parquet, "t.xlsx": FRAME.to_excel}.get(name, FRAME.to_csv)
    write(tmp_path / name, index=False)
    url = f"http://{server}/{name}"
    for source in (url, f"zip://t::{url}") if name == "t.zip" else (url,):
        table = read_table(source, storage_options=None if "::" in source else {"block_size": 64})
        assert (table.name, table.X["a"].tolist()) == ("t", [0.5, 1.5, 2.5])
