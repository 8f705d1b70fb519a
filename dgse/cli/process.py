"""Run a command as a process that Ctrl-C or SIGTERM ends within seconds, whatever it is doing."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import click

from dgse.engine.threads import has_running_tasks

# Python acts on a signal only between native calls, and one call may be a whole fit.
SECONDS_TO_NOTICE = 2.0
SECONDS_TO_CLEAN_UP = 10.0


def run(command: click.Command, prog_name: str) -> NoReturn:
    """Take over this process's signals and its exit. Tests and other programs call the command itself."""
    stopper = _Stopper()
    status: object = 0
    try:
        command.main(prog_name=prog_name)
    except SystemExit as ending:
        status = ending.code or 0
    except KeyboardInterrupt:
        click.echo("Interrupted.", err=True)
    if stopper.caught:
        status = 128 + stopper.caught
    if isinstance(status, int) and has_running_tasks():
        _exit_at_once(status)
    if status:
        _end_children()  # The one that workers are forked from would first finish its imports.
    gc.freeze()  # Collecting the imported libraries would add a second to the exit.
    raise SystemExit(status)


class _Stopper:
    """Raises KeyboardInterrupt at the first signal, and ends the process if that does not."""

    def __init__(self) -> None:
        self.caught = 0
        # A shell starts background jobs with Ctrl-C ignored.
        numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
        self._previous = {number: signal.signal(number, self._interrupt) for number in numbers}
        self._signals, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno())
        threading.Thread(target=self._watch, daemon=True).start()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restore)

    def _interrupt(self, number: int, _: object) -> None:
        if not self.caught:  # Another would break off the cleaning up.
            self.caught = number
            raise KeyboardInterrupt

    def _watch(self) -> None:
        while (number := self._signals.recv(1)[0]) not in self._previous:
            pass
        time.sleep(SECONDS_TO_NOTICE)
        if self.caught:
            time.sleep(SECONDS_TO_CLEAN_UP)
        with suppress(OSError):
            os.write(2, b"Interrupted.\n")
        _exit_at_once(128 + number)

    def _restore(self) -> None:
        """A signal to a learner's forked child is not meant for the command."""
        signal.set_wakeup_fd(-1)
        for number, handler in self._previous.items():
            signal.signal(number, handler)


def _exit_at_once(status: int) -> NoReturn:
    """No file is harmed: each is replaced in one step, and the store has transactions."""
    try:
        _end_children()
        if threading.current_thread() is threading.main_thread():  # Another might wait for its lock.
            sys.stdout.flush()
    finally:
        os._exit(status)


def _end_children() -> None:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()
