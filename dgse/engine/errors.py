"""What can end a task, or all of them."""

from traceback import walk_tb
from typing import Any

from dgse.support.redaction import redact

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


class ResultLost(Exception):
    """The worker that held a result is gone. The future will finish again."""


def describe_error(error: BaseException, *holders: object) -> str:
    """One printable line, which a terminal, SQLite and netCDF can all hold.

    It shows no secret of the `holders`, nor of any estimator that the error passed through.
    """
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    in_use = [value for frame in frames for value in list(frame.f_locals.values())]
    holders += tuple(value for value in in_use if hasattr(type(value), "get_params"))
    message = redact(f"{type(error).__name__}: {error}"[: 20 * MAX_ERROR_LENGTH], *holders)
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    text = " ".join(message.split())[:MAX_ERROR_LENGTH] + (notes and redact(notes, *holders))
    return "".join(character if character.isprintable() else "?" for character in text)
