"""Each report as text and as a page."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from dgse.report.blocks import Report
from dgse.report.choice import choice_report
from dgse.report.evaluation import evaluation_report
from dgse.report.page import write_page
from dgse.report.statistics.comparison import Comparison
from dgse.report.sweep import sweep_report
from dgse.report.text import render_text
from dgse.report.words.phrases import printable, sentences
from dgse.report.words.verdict import Verdict

if TYPE_CHECKING:
    import xarray as xr

    from dgse.model import Choice, Evaluation


def report_of(subject: xr.Dataset | Choice, metric: str) -> Report:
    from dgse.model import Choice

    if isinstance(subject, Choice):
        return choice_report(subject)
    return sweep_report(Verdict(Comparison(subject, metric)))


def summary(results: xr.Dataset, *, metric: str = "accuracy") -> str:
    """Return the verdict and the table of scores, as plain text.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it. It may be incomplete.
    metric : str, default="accuracy"
        Any score of the grid.

    Returns
    -------
    str
        A table too wide for the terminal is continued below itself.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> print(summary(results))  # doctest: +ELLIPSIS
    On wine, ...
    Accuracy (%), pooled ± standard deviation over 3 folds
    ...
    """
    return render_text(report_of(results, metric).blocks)


def verdict(results: xr.Dataset, *, metric: str = "accuracy") -> str:
    """Say in plain words which method is better, or why the results cannot tell.

    Parameters
    ----------
    results, metric
        As for `summary`.

    Returns
    -------
    str
        One paragraph a line.

    Examples
    --------
    >>> from dgse.sweep import sweep_ensembles
    >>> results = sweep_ensembles("wine", ["single", "subclass_distance"], cv=3, progress=False)
    >>> "One dataset is too few" in verdict(results)
    True
    """
    found = Verdict(Comparison(results, metric))
    return "\n".join(
        printable(line)
        for each in [*found.paragraphs(), *found.audit()]
        for line in [sentences(each.headline, each.text), *(f"- {item}" for item in each.items)]
    )


def write_report(results: xr.Dataset, path: str | os.PathLike[str], *, metric: str = "accuracy") -> None:
    """Write the verdict, tables and plots as one HTML file that needs no network and no JavaScript.

    Parameters
    ----------
    results : xarray.Dataset
        The grid of a sweep, or a slice of it. It may be incomplete.
    path : str or path-like
        Replaced in one step, so a failure leaves an earlier report intact.
    metric : str, default="accuracy"
        Any score of the grid.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import sweep_ensembles
    >>> with TemporaryDirectory() as folder:
    ...     write_report(sweep_ensembles("wine", ["nb"], cv=3, progress=False), f"{folder}/report.html")
    """
    write_page(report_of(results, metric), path)


def choice_summary(choice: Choice) -> str:
    """Give the text that ``dgse choose`` prints.

    Parameters
    ----------
    choice : Choice
        From `dgse.model.choose_model`.

    Returns
    -------
    str

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> print(choice_summary(choose_model("wine")))  # doctest: +SKIP
    """
    return render_text(choice_report(choice).blocks)


def write_choice(choice: Choice, path: str | os.PathLike[str]) -> None:
    """Write the report of ``dgse choose``: one HTML file that needs no network and runs no script.

    Parameters
    ----------
    choice : Choice
        From `dgse.model.choose_model`.
    path : str or path-like
        An existing file is replaced, once the new one is complete.

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> write_choice(choose_model("wine", out="wine"), "wine/report.html")  # doctest: +SKIP
    """
    write_page(choice_report(choice), path)


def evaluation_summary(evaluation: Evaluation) -> str:
    """Give the text that ``dgse evaluate`` prints.

    Parameters
    ----------
    evaluation : Evaluation
        From `dgse.model.evaluate_model`.

    Returns
    -------
    str

    Examples
    --------
    >>> from dgse.data import load_dataset
    >>> from dgse.model import evaluate_model, fit_model
    >>> iris = load_dataset("iris")
    >>> model = fit_model(iris.take(slice(0, None, 2)), "nb")
    >>> evaluation_summary(evaluate_model(model, iris.take(slice(1, None, 2)))).splitlines()[0]
    'Scored on 75 rows.'
    """
    return render_text(evaluation_report(evaluation).blocks)


def write_evaluation(evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    """Write an evaluation as one HTML file, with its confusion matrix and calibration.

    Parameters
    ----------
    evaluation : Evaluation
        From `dgse.model.evaluate_model`.
    path : str or path-like
        An existing file is replaced, once the new one is complete.

    Examples
    --------
    >>> from dgse.model import evaluate_model
    >>> write_evaluation(evaluate_model("model.dgse", "later.csv"), "later.html")  # doctest: +SKIP
    """
    write_page(evaluation_report(evaluation), path)
