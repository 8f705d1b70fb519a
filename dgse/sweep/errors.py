"""What can end a sweep."""

from typing import Any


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
