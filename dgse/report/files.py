"""A report's files in a results folder, which never take the place of a user's own."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from dgse.report.choice import choice_report
from dgse.report.formats import format_table
from dgse.report.page import write_page
from dgse.report.statistics.comparison import Comparison
from dgse.report.sweep import sweep_report
from dgse.report.words.choice import kept_columns
from dgse.report.words.verdict import Verdict
from dgse.support.files import replacing, unused_name
from dgse.sweep.folder import KEPT_COLUMNS_NAME, KEPT_HEADINGS, REPORT_NAME, is_list_of_columns, is_report

if TYPE_CHECKING:
    from dgse.model import Choice


def write_files(
    subject: xr.Dataset | Choice, folder: str | os.PathLike[str], metric: str = "accuracy"
) -> list[Path]:
    """Write report.html and, if columns were selected, kept-columns.csv, as the commands do.

    Parameters
    ----------
    subject : xarray.Dataset or Choice
        The grid of a sweep, or what `dgse.model.choose_model` returns.
    folder : str or path-like
        Files of those names in it are replaced.
    metric : str, default="accuracy"
        Any score of the grid. A choice has its own.

    Returns
    -------
    list of pathlib.Path

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from dgse.sweep import sweep_features
    >>> results = sweep_features(["iris"], 2, ["anova"], cv=3, progress=False)
    >>> with TemporaryDirectory() as folder:
    ...     [path.name for path in write_files(results, folder)]
    ['report.html', 'kept-columns.csv']
    """
    folder = Path(folder)
    if isinstance(subject, xr.Dataset):
        verdict = Verdict(Comparison(subject, metric))
        report = sweep_report(verdict)
        kept = [
            (column, dataset, advice.selection.method, advice.selection.k)
            for dataset, advice in verdict.recommendations.items()
            for column in advice.columns
        ]
    else:
        report, columns = choice_report(subject), kept_columns(subject)
        kept = [(column, subject.procedure.name, subject.method, len(columns)) for column in columns]
    write_page(report, folder / REPORT_NAME)
    if not kept:
        return [folder / REPORT_NAME]
    with replacing(folder / KEPT_COLUMNS_NAME) as draft:
        draft.write_bytes(format_table(pd.DataFrame(kept, columns=KEPT_HEADINGS), "csv").encode())
    return [folder / REPORT_NAME, folder / KEPT_COLUMNS_NAME]


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a path for a report if it holds a file that dgse did not write.

    Parameters
    ----------
    path : str or path-like
        Accepted if nothing is there, or an empty file, or a report of any release.

    Raises
    ------
    FileExistsError

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     check_replaceable(f"{folder}/report.html")
    """
    target = Path(path).expanduser()
    if target.is_dir() or _is_foreign(target, is_report):
        raise FileExistsError(f"{path} exists, and dgse did not write it. Move it, or choose another folder.")


def set_aside(folder: Path) -> dict[Path, Path]:
    """Give a free name to each file that `write_files` would replace and dgse did not write."""
    checks = {folder / REPORT_NAME: is_report, folder / KEPT_COLUMNS_NAME: is_list_of_columns}
    foreign = [path for path, is_ours in checks.items() if _is_foreign(path, is_ours)]
    return {path: path.rename(unused_name(path.with_stem(f"{path.stem}-kept"))) for path in foreign}


def _is_foreign(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not is_ours(path)
