"""What can end a task, or all of them."""

from typing import Any

MAX_ERROR_LENGTH = 500


class ClusterError(RuntimeError):
    """The cluster cannot be reached, has no workers, runs other versions, or was lost.

    Attributes
    ----------
    results : xarray.Dataset or None
        The cells that had finished, if a sweep had begun.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> try:  # doctest: +SKIP
    ...     results = sweep_ensembles(["wine"], client="tcp://127.0.0.1:8786")
    ... except ClusterError as error:
    ...     results = error.results
    """

    results: Any = None


class TaskFailed(Exception):
    """A learner raised. Only the text crosses the network, since not every exception can be pickled."""


class WorkerKilled(Exception):
    """Workers died while holding a task, which may or may not be to blame."""


def describe_error(error: BaseException) -> str:
    """One printable line, which a terminal, SQLite and netCDF can all hold."""
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    text = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH] + notes
    return "".join(character if character.isprintable() else "?" for character in text)
