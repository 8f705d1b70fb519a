from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from threadpoolctl import threadpool_info

from dgse.support.threads import one_thread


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
