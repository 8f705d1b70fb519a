"""Start local workers without each one paying for its imports."""

import multiprocessing
import multiprocessing.forkserver
import sys

# Elsewhere, system libraries do not survive a fork.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


def preload_workers() -> None:
    """Have the process that workers are forked from do its imports now, while this one does its own."""
    if START_METHOD == "forkserver":
        multiprocessing.set_forkserver_preload(["distributed", "dgse.sweep.tasks"])
        multiprocessing.forkserver.ensure_running()
