"""`choose_model`: check its arguments, and open the table, the cluster and the folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from dgse.data.holdout import Holdout
from dgse.engine.embedding import embed_texts
from dgse.engine.session import Session
from dgse.model.archive import is_model_file
from dgse.model.budget import TimeLimit
from dgse.model.choosing.choice import Choice, read_choice, save_choice
from dgse.model.choosing.shortlist import make_candidates
from dgse.model.choosing.steps import ChoiceOptions, choose
from dgse.model.fitting import table_source
from dgse.scores.metrics import find_metric
from dgse.support.files import check_destination, local_path
from dgse.sweep.folder import CHOICE_NAME, MODEL_NAME, ResultsFolder, is_choice, open_folder
from dgse.sweep.spec.methods import check_seed
from dgse.sweep.spec.scores import make_scores, scorer_for_searches


def choose_model(
    table: Any,
    target: str | int | None = None,
    *,
    methods: Any = None,
    metric: str | None = None,
    costs: Any = None,
    time_limit: Any = None,
    text_encoder: str | os.PathLike[str] | None = None,
    test: Any = None,
    split: str | int | None = None,
    order_by: str | int | None = None,
    k: int | str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    group_copies: bool | None = None,
    shuffle: bool = False,
    random_state: int = 0,
    out: str | os.PathLike[str] | None = None,
    extra_files: Callable[[Choice, Path], object] | None = None,
    force: bool = False,
    client: Any = None,
    workers: int | None = None,
    data_dir: Any = None,
    read_options: dict[str, Any] | None = None,
    read_on: str | None = None,
    wait: float = 60,
    progress: bool = True,
) -> Choice:
    """Audit a table, compare methods on it, train the best, and say how good it should be.

    docs/choose.md gives the shortlist, the rule, and how the estimate is corrected for the choice.

    Parameters
    ----------
    table : Table, DataFrame, str or path
        From `read_table` or ``Table(name, X, y, groups)``; a frame that holds the labels too; or a path, URL
        or catalog name. A Dask DataFrame, or a folder or glob of files, may be larger than memory.
    target : str or int, optional
        The class column of a frame or a file. By default the last.
    methods : list or dict, optional
        In place of the shortlist: names as in a sweep, scikit-learn classifiers or Pipelines, or a dict of
        name to those. Of near equals, the first is recommended.
    metric : str, default="accuracy"
        The score to choose by, such as "balanced_accuracy", "f1_macro", "log_loss" or "roc_auc_ovr".
    costs : path, DataFrame or dict, optional
        In place of `metric`, what each mistake costs, by true and predicted class. Methods are compared by
        expected cost, and the model gives the answer that is expected to cost least.
    time_limit : float, timedelta or str, optional
        For the whole call: seconds, or text such as "90s", "10m" or "1h". The choice's `notes` say what it
        left out. Without one, the plan stays within about a quarter of an hour on two cores.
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
        A folder for ``model.dgse``, ``choice.json``, ``results.nc`` and the store that a second call resumes
        from. They are replaced together, and an earlier table's model is kept under another name.
    extra_files : callable, optional
        Called with the choice and a folder, to write more files that are replaced in the same step.
        `dgse.report.write_files` writes the report so.
    force : bool, default=False
        Use `out` even if it has files of those names that dgse did not write.
    text_encoder, group_copies, shuffle, client, workers, data_dir, read_options, read_on, wait, progress
        As in `dgse.sweep.sweep_ensembles`.

    Returns
    -------
    Choice

    Notes
    -----
    `metric` is one of accuracy, balanced_accuracy, matthews_corrcoef, quadratic_kappa, log_loss,
    neg_log_loss, neg_brier_score, roc_auc, roc_auc_ovr and roc_auc_ovr_weighted; or f1, precision, recall or
    jaccard with _macro or _weighted.

    With more than two classes, the shortlist leaves out boosting where classes times features exceeds 5,000,
    and subclass_equidistant above 50 classes. A method stops in the race if it is about 2.5 standard errors
    behind and not closing. Under 1,000 rows or groups the folds are not stratified, unless the classes are
    equal by design or the score weighs them equally: stratified folds reward learning class sizes that are
    partly luck.

    Importance shuffles each column among at most 1,500 held-out rows; of over 40 columns, only the 40 that
    extra trees use most. ``k="auto"`` tries up to 8 numbers of columns, and keeps the fewest within one
    standard error, or half a point, of the best.

    Examples
    --------
    >>> from dgse.model import choose_model
    >>> choice = choose_model("iris", methods=["logistic", "nb"], progress=False)
    >>> choice.beats_baseline, choice.estimate.low < 0.96 < choice.estimate.high
    (True, True)
    >>> choice.model.predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
    ['setosa']
    """
    limit, seed = TimeLimit.of(time_limit), check_seed(random_state)
    _check_integers(k=None if k == "auto" else k, folds=folds, repeats=repeats)
    if costs is not None and metric is not None:
        raise ValueError("Give --metric or --costs (metric=, costs=), not both.")
    by = None if costs is not None else find_metric(metric or "accuracy")
    tuned_by = "log_loss" if by is None else by.name
    candidates = make_candidates(methods, seed, scorer_for_searches(make_scores(None, tuned_by), tuned_by))
    k = k if k is None or k == "auto" else int(k)
    options = ChoiceOptions(candidates, methods is None, by, costs, k, folds, repeats, limit, seed)
    holdout = Holdout.of(test, split, order_by)
    if holdout is not None and holdout.order_by is not None and (repeats or 1) > 1:
        raise ValueError("--order-by fixes the folds, so it does not go with --repeats.")
    path = None if out is None else local_path(out, "The results folder")
    if path is not None:
        check_destination(path / MODEL_NAME, "--out", is_ours=is_model_file, force=force)
        check_destination(path / CHOICE_NAME, "--out", is_ours=is_choice, force=force)
    source = table_source(table, target, read_options, data_dir, holdout, group_copies, shuffle)
    with Session(client, workers, wait, read_on, progress) as session:
        whole = session.open(source)
        goal = options.goal(whole)
        whole.warn(whole.findings)
        (whole,) = embed_texts(session, [whole], text_encoder, limit.left() if limit else None)
        with open_folder(path, force=force) as folder:
            choice, sweeps = choose(session, folder, whole, options, goal)

            def write(drafts: Path) -> None:
                choice.model.save(drafts / MODEL_NAME)
                folder.store.note_written((drafts / MODEL_NAME).read_bytes())
                save_choice(choice, drafts / CHOICE_NAME)
                if extra_files is not None:
                    extra_files(choice, drafts)

            manifests = [sweep.manifest for sweep in sweeps]
            is_rerun = _holds_model_of(folder, whole.fingerprint)
            folder.publish(choice.results, manifests, keep_model=not is_rerun, write_more=write)
    return choice


def _holds_model_of(folder: ResultsFolder, fingerprint: str) -> bool:
    """Whether the folder's model is one that was chosen there, for this same table."""
    with suppress(OSError, ValueError):
        if folder.path is not None and folder.store.has_written((folder.path / MODEL_NAME).read_bytes()):
            return bool(read_choice(folder.path / CHOICE_NAME)["procedure"].fingerprint == fingerprint)
    return False


def _check_integers(**counts: Any) -> None:
    for name, count in counts.items():
        least = 2 if name == "folds" else 1
        if count is not None and (
            isinstance(count, bool) or not isinstance(count, Integral) or int(count) < least
        ):
            or_auto = " or 'auto'" if name == "k" else ""
            raise ValueError(f"{name} must be an integer of at least {least}{or_auto}, got {count!r}.")
