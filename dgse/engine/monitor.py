"""Who is on a Dask cluster, and whether they can run this client's tasks."""

import logging
from importlib import import_module
from math import inf
from time import monotonic
from typing import Any

from distributed import Client

from dgse.engine.errors import ClusterError, describe_error
from dgse.support.versions import critical_versions

# However short the wait for workers, a busy scheduler gets this long to answer.
MIN_ANSWER_SECONDS = 30.0
# A shorter wait is not worth a message.
SILENT_SECONDS = 3.0
# How many parts of each version must agree. Pickles of NumPy and pandas last only within a major version.
AGREEMENT = {
    "dgse": ("dgse", 3),
    "sklearn": ("scikit-learn", 3),
    "numpy": ("NumPy", 1),
    "pandas": ("pandas", 1),
}

logger = logging.getLogger("dgse")


class WorkerMonitor:
    def __init__(self, client: Client, wait: float, run: str) -> None:
        self._client, self._wait, self._run = client, wait, run
        self.address = client.scheduler.address
        self.threads: dict[str, int] = {}  # of the workers that can take tasks
        self.differences: set[str] = set()  # in versions, that are allowed but may be the cause of a failure
        self._checked: set[str] = set()
        self._waiting_since, self._told = inf, ""
        self._check_versions(None)

    def take(self, *, is_idle: bool) -> bool:
        """Count the workers, and say whether all our tasks are stuck on paused ones while others could help.

        Raises ClusterError once none has been able to help for too long.
        """
        threads = self._client.nthreads(callback_timeout=max(self._wait, MIN_ANSWER_SECONDS))
        if newcomers := threads.keys() - self._checked:
            self._check_versions(sorted(newcomers))
        workers = self._client.scheduler_info(n_workers=-1)["workers"] if is_idle or self._told else {}
        paused = {name: facts for name, facts in workers.items() if facts["status"] == "paused"}
        self.threads = {
            name: n for name, n in threads.items() if name in self._checked and name not in paused
        }
        is_held_up = bool(paused) and self._is_held_up_by(paused)
        if is_held_up and not self.threads:
            self._wait_for(
                f"workers that Dask has paused for lack of memory ({', '.join(sorted(paused)[:3])})",
                f"Workers at {self.address} have been paused for lack of memory for {self._wait:g} s. Give "
                "them more (--memory-limit), or fewer threads each, or free what other work holds on them",
            )
        elif not threads:
            self._wait_for(
                f"a worker to join {self.address}",
                f"The scheduler at {self.address} has had no workers for {self._wait:g} s. Start one with "
                f"`dask worker {self.address}`",
            )
        else:
            self._waiting_since, self._told = inf, ""
        return is_held_up and bool(self.threads)

    def _is_held_up_by(self, paused: dict[str, Any]) -> bool:
        # A paused worker still ends the task that it is on, which may free its memory.
        busy = {name for name, facts in paused.items() if facts["metrics"]["task_counts"].get("executing")}
        holders = {name for name, keys in self._client.processing().items() if self._run in str(keys)}
        return not holders & (busy | self.threads.keys()) and bool(holders or not self.threads)

    def _wait_for(self, what: str, failure: str) -> None:
        self._waiting_since = min(self._waiting_since, monotonic())
        waited = monotonic() - self._waiting_since
        if waited >= min(SILENT_SECONDS, self._wait / 2) and self._told != what:
            logger.warning("Waiting up to %g s for %s.", self._wait, what)
            self._told = what
        if waited > self._wait:
            raise ClusterError(f"{failure}, or allow longer with --wait (wait= in Python).")

    def _check_versions(self, workers: list[str] | None) -> None:
        """Check these workers or, for None, the scheduler, which also unpickles the tasks."""

        def versions(modules: list[str]) -> dict[str, str]:
            # Local, so that it is sent whole and runs where dgse is missing.
            found = dict.fromkeys(modules, "not installed")
            for name in modules:
                try:
                    found[name] = import_module(name).__version__
                except ImportError:
                    continue
            return found

        # Python first, by Dask's own means: a function sent to another Python can crash it.
        reported: Any = self._client.get_versions()
        python = critical_versions()["Python"]
        reports = {self.address: reported["scheduler"]} if workers is None else reported["workers"]
        role = "scheduler" if workers is None else "worker"
        for address, report in reports.items():
            if (theirs := ".".join(report["host"]["python"].split(".")[:2])) != python:
                raise ClusterError(
                    f"The {role} at {address} runs Python {theirs}, but this client runs Python {python}. "
                    "Use the same Python everywhere: a task from another version can crash it."
                )
        ours, modules = versions(list(AGREEMENT)), list(AGREEMENT)
        if workers is None:
            answers = {self.address: self._client.run_on_scheduler(versions, modules)}
        else:
            answers = self._client.run(
                versions, modules, workers=[w for w in workers if w in reports], on_error="return"
            )
        for address, found in answers.items():
            if isinstance(found, OSError):  # it died meanwhile
                continue
            if isinstance(found, Exception):
                raise ClusterError(
                    f"The {role} at {address} cannot run dgse's tasks: {describe_error(found)}"
                )
            if any(found[m].split(".")[:n] != ours[m].split(".")[:n] for m, (_, n) in AGREEMENT.items()):
                raise ClusterError(
                    f"The {role} at {address} has {_listed(found)}, but this client has {_listed(ours)}. "
                    "Install the same versions everywhere."
                )
            if found != ours:
                self.differences.add(f"A {role} has {_listed(found)}, and this client {_listed(ours)}.")
            self._checked.add(address)


def _listed(versions: dict[str, str]) -> str:
    dgse, sklearn, numpy, pandas = (f"{name} {versions[module]}" for module, (name, _) in AGREEMENT.items())
    return f"{dgse} and {sklearn} on {numpy} and {pandas}"
