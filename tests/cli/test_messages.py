"""Faults of the machine get a message that names them."""

import ctypes
import sys
from pathlib import Path

import pytest

from dgse.cli.messages import plain_messages
from dgse.support.files import replacing
from dgse.support.lazy import import_lightgbm


def test_a_full_disk(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"), plain_messages(), replacing(tmp_path / "model.dgse"):
        Path("/dev/full").write_text("model")
    assert f"Cannot write {tmp_path / 'model.dgse'}: the disk is full" in capsys.readouterr().err


def test_a_missing_openmp_library(monkeypatch, capsys):
    def load(_):
        raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(ctypes.cdll, "LoadLibrary", load)
    for name in [name for name in sys.modules if name.partition(".")[0] == "lightgbm"]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(SystemExit, match="2"), plain_messages():
        import_lightgbm()
    assert "apt-get install libgomp1" in capsys.readouterr().err
