"""What can end a sweep, or one cell of it."""

from typing import Any


class ClusterError(RuntimeError):
    """The cluster cannot be reached, has no workers, runs other versions, or was lost.

    Attributes
    ----------
    results : xarray.Dataset or None
        The cells that had finished, if a sweep had begun.
    """

    results: Any = None


class StoreError(OSError):
    """The results folder is in use, damaged, full or from a newer dgse. Nothing in it was destroyed."""


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep, raised once the sweep's tasks are cancelled.

    Attributes
    ----------
    results : xarray.Dataset
        The cells that had finished. In a notebook: ``sys.last_value.results``.
    """

    results: Any


class TaskFailed(Exception):
    """A learner raised. Only the text crosses the network, since not every exception can be pickled."""


class WorkerKilled(Exception):
    """Workers died while holding a task, which may or may not be to blame."""
