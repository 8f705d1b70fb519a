"""Start local workers without each one paying for its imports."""

import multiprocessing
import multiprocessing.forkserver
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Elsewhere, system libraries do not survive a fork.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
# A terminal sends Ctrl-C to the workers too, and each would print a traceback. The client stops them.
# Forked workers ignore it from the start; spawned ones once they have run this.
IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


def preload_workers() -> None:
    """Have the process that workers are forked from do its imports now, while this one does its own."""
    if START_METHOD == "forkserver":
        multiprocessing.set_forkserver_preload(["distributed", "dgse.sweep.tasks", "dgse.sweep.before_fork"])
        with _ctrl_c_ignored():
            multiprocessing.forkserver.ensure_running()


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """A process started in here inherits the setting, and so do its children."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
