import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info

from dgse.engine.threads import ThreadBackend
from dgse.support.threads import one_thread, stop_if_abandoned
from tests.clusters import PATIENCE, wait_until


def limits():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def test_limits_hold_and_are_restored_when_the_first_task_in_is_not_the_last_out():
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        before = second.submit(limits).result()
        for early, late in (first, second), (second, first):
            early_task, late_task = ExitStack(), ExitStack()
            early.submit(early_task.enter_context, one_thread()).result()
            late.submit(late_task.enter_context, one_thread()).result()
            early.submit(early_task.close).result()
            during = late.submit(limits).result()
            late.submit(late_task.close).result()
            assert set(during.values()) == {1}
            assert second.submit(limits).result() == before


def test_closing_the_threads_stops_a_task_at_its_next_step():
    begun = threading.Event()

    def endless():
        begun.set()
        wait_until(stop_if_abandoned, "the backend to close")

    with ThreadBackend(1) as backend:
        running, queued = backend.submit(endless), backend.submit(abs, -1)
        begun.wait(PATIENCE)
    assert isinstance(running.exception(PATIENCE), CancelledError)
    assert not queued.done()


LOADED_LATE = """
from contextlib import nullcontext
import numpy
from threadpoolctl import threadpool_info
from dgse.engine.threads import ThreadBackend
from dgse.support.threads import one_thread, stop_if_abandoned
from tests.clusters import PATIENCE, wait_until

def limits():
    return [pool["num_threads"] for pool in threadpool_info()]

early = limits()
with one_thread():
    pass
with {earlier_task}:
    import scipy.linalg, sklearn.ensemble
    assert len(limits()) > len(early) > 0
    with one_thread():
        assert set(limits()) == {{1}}, limits()
assert min(limits()) == min(early), limits()
"""


@pytest.mark.parametrize("earlier_task", ["nullcontext()", "one_thread()"])
def test_a_library_loaded_after_the_first_task_is_limited_too(earlier_task, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    script = LOADED_LATE.format(earlier_task=earlier_task)
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
