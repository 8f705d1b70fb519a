"""Who is on a Dask cluster, and whether they can run this client's tasks."""

import logging
import uuid
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, invalidate_caches, util
from math import inf
from time import monotonic
from typing import Any

from dask.typing import Key
from distributed import Client, Scheduler
from distributed.scheduler import TaskState

from dgse.engine.errors import ClusterError, describe_error
from dgse.support.messages import listed
from dgse.support.modules import Needs
from dgse.support.versions import critical_versions

# However short the wait for workers, a busy scheduler gets this long to answer.
MIN_ANSWER_SECONDS = 30.0
# A shorter wait is not worth a message.
SILENT_SECONDS = 3.0
# A worker whose heartbeat is this far behind another's is not asked anything: it might never answer.
LATE_SECONDS = 10.0
# How many parts of each version must agree. Pickles of NumPy and pandas last only within a major version.
AGREEMENT = {
    "dgse": ("dgse", 3),
    "sklearn": ("scikit-learn", 3),
    "numpy": ("NumPy", 1),
    "pandas": ("pandas", 1),
}
# Every task's pickle names some of these.
ALWAYS_THERE = {"cloudpickle", "dask", "distributed"}

logger = logging.getLogger("dgse")


class WorkerMonitor:
    """Watches the workers on behalf of one run, whose tasks have `run` in their keys."""

    def __init__(self, client: Client, wait: float, run: str) -> None:
        self._client, self._wait, self._run = client, wait, run
        self.address = client.scheduler.address
        self.graphs: set[Key] = set()  # the run's other results, whose keys Dask chose
        self.threads: dict[str, int] = {}  # of the workers that can take tasks
        self.differences: set[str] = set()  # in versions, that are allowed but may be the cause of a failure
        self._checked: set[str] = set()
        self._packages: set[str] = set()  # that the run's own code needs
        self._has_had_workers = False
        self._waiting_since, self._told = inf, ""
        self._patience = max(wait, LATE_SECONDS)  # with a worker that has stopped answering
        self._check_python("scheduler", {self.address: client.sync(client.scheduler.versions)})
        self._check_libraries("scheduler", {self.address: client.run_on_scheduler(_version_reader())})

    def check(self, *, is_idle: bool) -> bool:
        """Count the workers, and say whether all our tasks are stuck on paused ones while others could help.

        Raises ClusterError once none has been able to help for too long.
        """
        threads = self._client.nthreads(callback_timeout=max(self._wait, MIN_ANSWER_SECONDS))
        newcomers = threads.keys() - self._checked
        looks_closely = is_idle or self._told or newcomers
        workers = self._client.scheduler_info(n_workers=-1)["workers"] if looks_closely else {}
        latest = max((facts["last_seen"] for facts in workers.values()), default=0)
        silence = {name: latest - facts["last_seen"] for name, facts in workers.items()}
        self._admit([name for name in newcomers if silence.get(name, inf) < LATE_SECONDS])
        paused = {name: facts for name, facts in workers.items() if facts["status"] == "paused"}
        usable = {name: n for name, n in threads.items() if name in self._checked and name not in paused}
        if self._has_had_workers and usable.keys() - self.threads.keys():
            self._client.run_on_scheduler(_wake_tasks, self._run)
        self.threads, self._has_had_workers = usable, self._has_had_workers or bool(usable)
        self._evict_frozen(workers, silence)
        is_held_up = bool(paused) and self._is_held_up_by(paused)
        if self.threads or (paused and not is_held_up):
            self._waiting_since, self._told = inf, ""
        else:
            self._wait_for_workers(sorted(paused), any_joined=bool(threads))
        return is_held_up and bool(self.threads)

    def require(self, needs: Needs) -> None:
        """Refuse a run whose workers lack a package, before it has given them any work."""
        packages = needs.packages - self._packages - ALWAYS_THERE
        self._packages |= packages
        missing = self._check_packages(list(self.threads), packages | needs.later.keys())
        for package in sorted(missing):
            warnings.warn(f"{needs.later[package]} imports {package!r}, which a worker lacks.", stacklevel=2)

    def _check_packages(self, workers: list[str], packages: set[str]) -> set[str]:
        """Return the missing ones, if none of them is required."""
        answers = self._ask(workers, _missing_of, sorted(packages)) if packages else {}
        missing = {address: found for address, found in answers.items() if isinstance(found, set)}
        for address, found in missing.items():
            if lacking := sorted(found & self._packages):
                raise ClusterError(
                    f"The worker at {address} lacks {listed(lacking)}, which this run needs. Install the "
                    "same packages on every worker."
                )
        return set().union(*missing.values())

    def _ask(self, workers: list[str], function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """Each worker's answer or error; or nothing, if one does not answer in time."""
        timeout = min(self._wait, LATE_SECONDS)
        with suppress(TimeoutError):
            if workers:
                return self._client.run(
                    function, *args, workers=workers, on_error="return", callback_timeout=timeout
                )
        return {}

    def _wait_for_workers(self, paused: list[str], *, any_joined: bool) -> None:
        if paused:
            self._wait_for(
                f"workers that Dask has paused for lack of memory ({', '.join(paused[:3])})",
                f"Workers at {self.address} have been paused for lack of memory for {self._wait:g} s. Give "
                "them more (--memory-limit), or fewer threads each, or free what other work holds on them",
            )
        elif not any_joined:
            self._wait_for(
                f"a worker to join {self.address}",
                f"The scheduler at {self.address} has had no workers for {self._wait:g} s. Start one with "
                f"`dask worker {self.address}`",
            )
        else:
            self._wait_for(
                f"a worker at {self.address} to answer",
                f"No worker at {self.address} has answered for {self._wait:g} s. Restart them",
                at_least=MIN_ANSWER_SECONDS,
            )

    def _is_held_up_by(self, paused: dict[str, Any]) -> bool:
        # A paused worker still ends the task that it is on, which may free its memory.
        busy = {name for name, facts in paused.items() if facts["metrics"]["task_counts"].get("executing")}
        holders = self._client.run_on_scheduler(_workers_running, self._run, self.graphs)
        return not holders & (busy | self.threads.keys()) and bool(holders or not self.threads)

    def _evict_frozen(self, workers: dict[str, Any], silence: dict[str, float]) -> None:
        """Dask itself would leave a silent worker its tasks and results for five minutes."""
        frozen = [name for name in workers if silence[name] > self._patience]
        has_free_thread = any(
            facts["metrics"]["task_counts"].get("executing", 0) < self.threads.get(name, 0)
            for name, facts in workers.items()
            if name not in frozen
        )
        if not (frozen and has_free_thread):
            return
        if evicted := self._client.run_on_scheduler(_evict_if_holding, frozen, self._run, self.graphs):
            for name in evicted:
                logger.warning(
                    "The worker at %s has not answered for %g s. Its work goes to the others.",
                    name,
                    self._patience,
                )
                self.threads.pop(name, None)
            self._patience *= 4  # A learner that holds the GIL looks the same, and must be able to finish.

    def _wait_for(self, what: str, failure: str, at_least: float = 0) -> None:
        self._waiting_since = min(self._waiting_since, monotonic())
        waited = monotonic() - self._waiting_since
        if waited >= min(SILENT_SECONDS, self._wait / 2) and self._told != what:
            logger.warning("Waiting up to %g s for %s.", self._wait, what)
            self._told = what
        if waited > max(self._wait, at_least):
            raise ClusterError(f"{failure}, or allow longer with --wait (wait= in Python).")

    def _admit(self, workers: list[str]) -> None:
        """Check the versions of new workers. One that does not answer in time is asked again later."""
        if not workers:
            return
        self._check_python("worker", self._client.run_on_scheduler(_as_registered, workers))
        self._check_libraries("worker", self._ask(workers, _version_reader()))
        self._check_packages([name for name in workers if name in self._checked], self._packages)

    def _check_python(self, role: str, reports: dict[str, Any]) -> None:
        """This goes first, and by Dask's own reports: a function sent to another Python can crash it."""
        python = critical_versions()["Python"]
        for address, report in reports.items():
            if (theirs := ".".join(report["host"]["python"].split(".")[:2])) != python:
                raise ClusterError(
                    f"The {role} at {address} runs Python {theirs}, but this client runs Python {python}. "
                    "Use the same Python everywhere: a task from another version can crash it."
                )

    def _check_libraries(self, role: str, answers: dict[str, Any]) -> None:
        ours = _version_reader()()
        for address, found in answers.items():
            if isinstance(found, OSError | KeyError):  # it died meanwhile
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


def _version_reader() -> Callable[[], dict[str, str]]:
    """A local function is sent whole, and so also runs where dgse is missing."""
    modules = list(AGREEMENT)

    def versions() -> dict[str, str]:
        found = dict.fromkeys(modules, "not installed")
        for name in modules:
            with suppress(ImportError):
                found[name] = import_module(name).__version__
        return found

    return versions


def _missing_of(packages: list[str]) -> set[str]:
    invalidate_caches()  # It may have been installed since the worker last looked.
    return {package for package in packages if util.find_spec(package) is None}


# These run on the scheduler.


def _as_registered(workers: list[str], dask_scheduler: Scheduler) -> dict[str, Any]:
    """`Client.get_versions` asks every worker, and waits for a frozen one."""
    return {name: dask_scheduler.workers[name].versions for name in workers if name in dask_scheduler.workers}


def _wake_tasks(run: str, dask_scheduler: Scheduler) -> None:
    """A task that preferred a worker, and then found none at all, would wait for that one for ever."""
    keys = [task.key for task in dask_scheduler.unrunnable if task.loose_restrictions]
    stuck = [key for key in keys if run in str(key)]
    dask_scheduler.transitions(dict.fromkeys(stuck, "processing"), f"dgse-wake-{uuid.uuid4().hex}")


def _tasks_of(run: str, graphs: set[Key], scheduler: Scheduler) -> set[TaskState]:
    found: set[TaskState] = set()
    new = {task for key, task in scheduler.tasks.items() if key in graphs or run in str(key)}
    while new:
        found |= new
        new = {needed for task in new for needed in task.dependencies} - found
    return found


def _workers_running(run: str, graphs: set[Key], dask_scheduler: Scheduler) -> set[str]:
    tasks = _tasks_of(run, graphs, dask_scheduler)
    return {task.processing_on.address for task in tasks if task.processing_on}


async def _evict_if_holding(
    workers: list[str], run: str, graphs: set[Key], dask_scheduler: Scheduler
) -> list[str]:
    """Remove those of these workers that have a task of this run, or the only copy of a result."""
    evicted, tasks = [], _tasks_of(run, graphs, dask_scheduler)
    for worker in filter(None, map(dask_scheduler.workers.get, workers)):
        held = [*worker.processing, *(task for task in worker.has_what if len(task.who_has or ()) == 1)]
        if not tasks.isdisjoint(held):
            evicted.append(worker.address)
    if evicted:  # As at the end of their time to live: a nanny restarts its worker.
        await dask_scheduler.restart_workers(
            evicted,
            timeout=LATE_SECONDS,
            wait_for_workers=False,
            on_error="return",
            stimulus_id=f"dgse-evict-{uuid.uuid4().hex}",
        )
    return evicted
