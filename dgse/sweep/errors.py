"""What can end a sweep, or one cell of it."""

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


class StoreError(OSError):
    """The results folder is in use, damaged, full or from a newer dgse. Nothing in it was destroyed.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import load_results
    >>> with TemporaryDirectory() as out:  # doctest: +ELLIPSIS
    ...     _ = Path(out, "store.sqlite").write_text("not a database")
    ...     load_results(out)
    Traceback (most recent call last):
    dgse.sweep.errors.StoreError: ... is damaged ... and was left as it is...
    """


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C during a sweep, raised once the sweep's tasks are cancelled.

    Attributes
    ----------
    results : xarray.Dataset
        The cells that had finished. In a notebook: ``sys.last_value.results``.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> try:
    ...     results = sweep_ensembles(["wine"], ["single"], cv=3, progress=False)
    ... except SweepInterrupted as interruption:
    ...     results = interruption.results
    >>> results.sizes["fold"]
    3
    """

    results: Any


class TaskFailed(Exception):
    """A learner raised. Only the text crosses the network, since not every exception can be pickled."""


class WorkerKilled(Exception):
    """Workers died while holding a task, which may or may not be to blame."""


def describe_error(error: BaseException) -> str:
    """One printable line, which a terminal, SQLite and netCDF can all hold."""
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    text = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH] + notes
    return "".join(character if character.isprintable() else "?" for character in text)
