import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dgse.support.files import (
    check_destination,
    finish_replacing,
    replacing,
    replacing_together,
    unused_name,
)

OLD = {"model": "old", "report": "old", "choice": "old", "notes": "mine"}
NEW = {"model": "new", "report": "new", "grid": "new", "notes": "mine"}
# Sends itself a signal before the nth change to a folder.
SIGNALLED = """
import os, sys
from pathlib import Path
from dgse.support.files import replacing_together

folder, number, left = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])

def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir") and (left := left - 1) == 0:
        os.kill(os.getpid(), number)

with replacing_together(folder, remove=["choice", "report"]) as drafts:
    for name in "model", "report", "grid":
        (drafts / name).write_text("new")
    sys.addaudithook(count)
"""


@pytest.fixture
def folder(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("old_mode", [0o600, 0o664, 0o444])
def test_a_rewritten_file_keeps_its_mode_and_its_draft_is_private(folder, old_mode):
    for name in "model", "report":
        (folder / name).chmod(old_mode)
    with replacing(folder / "model") as draft, replacing_together(folder) as drafts:
        draft.write_text("new")
        (drafts / "report").write_text("new")
        assert mode(draft.parent) == mode(drafts) == 0o700
    assert mode(folder / "model") == mode(folder / "report") == old_mode
    assert contents(folder) == OLD | {"model": "new", "report": "new"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_rewritten_file_keeps_its_owner_and_group(folder):
    os.chown(folder / "model", 1234, 5678)
    with replacing(folder / "model") as draft:
        draft.write_text("new")
    assert ((folder / "model").stat().st_uid, (folder / "model").stat().st_gid) == (1234, 5678)


def test_only_our_own_or_an_empty_file_is_replaced_without_force(folder):
    def is_ours(path):
        return path.read_text() == "old"

    (folder / "empty").touch()
    for name in "model", "empty", "absent":
        check_destination(folder / name, "--out", is_ours=is_ours)
    with pytest.raises(FileExistsError, match=r"notes exists.*--force"):
        check_destination(folder / "notes", "--out", is_ours=is_ours)
    check_destination(folder / "notes", "--out", is_ours=is_ours, force=True)
    with pytest.raises(ValueError, match="overwrite the input"):
        check_destination(folder / "notes", "--out", folder / "notes", is_ours=is_ours, force=True)
    with pytest.raises(IsADirectoryError):
        check_destination(folder, "--out", is_ours=is_ours, force=True)


def test_an_unused_name_skips_those_that_are_taken(folder):
    (folder / "model-1.dgse").symlink_to("nowhere")
    assert unused_name(folder / "model.dgse") == folder / "model-2.dgse"


def test_a_full_disk_leaves_the_old_files_and_names_the_folder(folder):
    def write():
        with replacing_together(folder, remove=["choice"]) as drafts:
            (drafts / "model").write_text("new")
            Path("/dev/full").write_text("new")

    with pytest.raises(OSError, match=folder.name) as raised:
        write()
    assert raised.value.errno == errno.ENOSPC
    assert contents(folder) == OLD
    assert len(list(folder.iterdir())) == len(OLD)


@pytest.mark.parametrize(
    ("number", "nth"),
    [(signal.SIGINT, 3), (signal.SIGTERM, 3), *((signal.SIGKILL, nth) for nth in (1, 2, 3, 5, 7))],
)
@pytest.mark.usefixtures("interruptible")
def test_a_signal_leaves_all_old_or_all_new(folder, number, nth):
    ended = subprocess.run([sys.executable, "-c", SIGNALLED, folder, str(int(number)), str(nth)], check=False)
    assert ended.returncode == -number
    if number == signal.SIGKILL:
        finish_replacing(folder)
    assert contents(folder) == (OLD if nth == 1 else NEW)
    with replacing_together(folder):
        pass
    assert not list(folder.glob(".*"))
