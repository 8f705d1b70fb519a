"""`choose_model`: check its arguments, and open the table, the cluster and the folder."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dgse.data import Table
from dgse.engine.connection import Connection
from dgse.model.archive import is_model_file
from dgse.model.choosing.choice import Choice
from dgse.model.choosing.steps import Request, choose
from dgse.model.choosing.workshop import Workshop
from dgse.scores.metrics import find_metric
from dgse.support.files import check_destination, local_path
from dgse.sweep.spec.holdout import Holdout
from dgse.sweep.spec.sources import Source

MODEL_NAME = "model.dgse"


def choose_model(
    table: Table | str | os.PathLike[str],
    *,
    metric: str = "accuracy",
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    k: int | str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    group_copies: bool = False,
    random_state: int = 0,
    out: str | os.PathLike[str] | None = None,
    client: Any = None,
    workers: int | None = None,
    data_dir: Any = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    wait: float = 60,
    progress: bool = True,
) -> Choice:
    """Audit a table, compare a shortlist of methods on it, train the best, and say how good it should be.

    docs/choose.md gives the shortlist, the rule, and how the estimate is corrected for the choice.

    Parameters
    ----------
    table : Table, str or path
        From `read_table` or ``Table(name, X, y, groups)``; or a path, URL or catalog name.
    metric : str, default="accuracy"
        The score to choose by, such as "balanced_accuracy", "f1_macro", "log_loss" or "roc_auc_ovr".
    test : path, URL, DataFrame, Table or (X, y), optional
        Rows to score the model on. They take no part in choosing or training it.
    split : str or int, optional
        A column that marks such rows "test" and the others "train", or that numbers the folds.
    order_by : str or int, optional
        A column of dates or numbers. Methods are trained on earlier rows and tested on later ones, and the
        latest fifth is kept for the estimate. The model is then trained on all rows.
    k : int or "auto", optional
        Keep this many input columns, or the fewest that do nearly as well as any number.
    folds, repeats : int, optional
        By default as many as the table's size affords: from 3 folds, to 10 folds repeated 3 times.
    random_state : int, default=0
        Seeds the folds, the methods and the bootstrap.
    out : str or path, optional
        A folder for ``model.dgse``, ``results.nc``, and the store that a second call resumes from.
        `dgse.report.write_choice` writes the page.
    group_copies, client, workers, data_dir, read_options, read_on, wait, progress
        As in `dgse.sweep.sweep_ensembles`.

    Returns
    -------
    Choice

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> choice = choose_model("iris", folds=3, progress=False)
    >>> choice.beats_baseline, choice.estimate.low < 0.96 < choice.estimate.high
    (True, True)
    >>> choice.model.predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
    ['setosa']
    """
    if not isinstance(table, Table | str | os.PathLike):
        raise TypeError(
            f"table must be a Table or a path, not {type(table).__name__}. Use read_table(path) or "
            "Table(name, X, y) from dgse.data."
        )
    _check_counts(k=None if k == "auto" else k, folds=folds, repeats=repeats)
    if not (isinstance(random_state, Integral) and 0 <= random_state < 2**32):
        raise ValueError(f"random_state must be an integer from 0 to 2**32 - 1, got {random_state!r}.")
    scoring, holdout = find_metric(metric), Holdout.of(test, split, order_by)
    model_path = None if out is None else _model_path(out)
    with Connection(client, workers, wait) as connection, _each_warning_once():
        folder = model_path.parent if model_path else Path(connection.enter_context(TemporaryDirectory()))
        source: Any = table
        if not isinstance(table, Table):
            source = Source(table, data_dir, dict(read_options or {}))
            source = source.placed(read_on, on_a_cluster=connection.given is not None)
        # The report repeats these, also for a caller who has silenced warnings.
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            shop = Workshop.open(connection, source, holdout, group_copies, int(random_state))
        doubts = dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning)
        request = Request(scoring, k, folds, repeats, group_copies, folder, model_path, progress)
        return choose(shop, request, list(doubts))


def _check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        least = 2 if name == "folds" else 1
        if count is not None and (
            isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least
        ):
            or_auto = " or 'auto'" * (name == "k")
            raise ValueError(f"{name} must be an integer of at least {least}{or_auto}, got {count!r}.")


def _model_path(out: str | os.PathLike[str]) -> Path:
    path = local_path(out, "The results folder") / MODEL_NAME
    check_destination(path, "out")
    if os.path.lexists(path) and not is_model_file(path):
        raise FileExistsError(f"{path} exists, and dgse did not write it. Move it, or choose another folder.")
    return path


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """Every sweep and fit checks the table again."""
    heard: set[str] = set()
    with warnings.catch_warnings():
        show = warnings.showwarning

        def show_once(message: Any, *others: Any, **named: Any) -> None:
            if str(message) not in heard:
                heard.add(str(message))
                show(message, *others, **named)

        warnings.showwarning = show_once
        yield
