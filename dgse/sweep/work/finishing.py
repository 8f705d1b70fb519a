"""The last step of a cell or of a model's fit: put the model together, and score it."""

import json
from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from dgse.ensembles.inputs import take
from dgse.ensembles.plan import StagedPlan
from dgse.ensembles.weighting import fit_weighted
from dgse.learners.adapting import AdaptedClassifier
from dgse.learners.pipelines import last_step, with_last_step
from dgse.sweep.store.rows import pack_predictions, pack_probabilities
from dgse.sweep.work.members import CODE_COLUMNS_KEPT, Progress
from dgse.sweep.work.outcome import Outcome, Summary
from dgse.sweep.work.scoring import Answers, FoldScorer
from dgse.sweep.work.starting import Started


def finish(workload: Any, started: Started, progress: Progress) -> Any:
    """A cell's Outcome, a fit's model with its facts, or the next stage of either."""
    began, plan, fold = perf_counter(), started.plan, started.fold(workload)
    model = None
    if plan is None:
        classifier = last_step(started.model)
        classifier = fit_weighted(
            classifier, take(fold.X_train), fold.y_train, started.class_weight, fold.groups
        )
        model = with_last_step(started.model, classifier)
    elif started.keeps_members:
        training = fold.for_members(plan.common.learner)[0]
        if isinstance(plan, StagedPlan) and (following := plan.next_stage(progress.members, training)):
            spent = started.fit_seconds + progress.fit_seconds + perf_counter() - began
            return replace(
                started, plan=following, fit_seconds=spent, members_before=started.members_before + plan.size
            )
        model = _ensemble_of(workload, started, progress.members, plan.size)
    if started.cell is None:
        return model, started.facts
    fit_seconds = started.fit_seconds + progress.fit_seconds + perf_counter() - began
    scorer, answers, summary = (_score_tally if model is None else _score_model)(
        workload, started, progress, model
    )
    summary |= started.facts | {"fit_seconds": fit_seconds, "split_id": started.cell.split_id}
    test_rows = workload.data.splits[started.cell.fold].test
    return Outcome(
        summary,
        pack_predictions(test_rows, answers.predicted, scorer.truth),
        pack_probabilities(answers.probabilities, scorer.known, scorer.truth),
        started.fit_seconds + progress.seconds + perf_counter() - began,
        max(1, started.members_before + progress.n_members),
    )


def _ensemble_of(workload: Any, started: Started, members: list[Any], size: int) -> Any:
    assert started.plan
    ensemble, fold, plan = copy(last_step(started.model)), started.fold(workload), started.plan
    if size != plan.size:
        plan, ensemble.n_estimators = replace(plan, size=size), size
    validate_data(ensemble, fold.X_train, fold.y_train, skip_check_array=True)
    ensemble.adopt(plan, members[:size], fold.for_members(plan.common.learner)[0])
    return with_last_step(started.model, ensemble)


def _score_tally(
    workload: Any, started: Started, progress: Progress, _: None
) -> tuple[FoldScorer, Answers, Summary]:
    assert started.plan
    scorer = started.scorer(
        workload, started.fold(workload).for_members(started.plan.common.learner)[0].classes
    )
    last = scorer.answers_from(progress.tally.probabilities())
    if n_missing := len(started.sizes) - len(progress.curve):
        # Boosting stopped early. All larger sizes are then the ensemble that it stopped at.
        progress.curve += [scorer.scores(last, progress.score_errors)] * n_missing
    answers = last if progress.at_own_size is None else scorer.answers_from(progress.at_own_size)
    return (
        scorer,
        answers,
        _summary(workload, started, progress, scorer, answers, min(progress.n_members, started.plan.size)),
    )


def _score_model(
    workload: Any, started: Started, progress: Progress, model: Any
) -> tuple[FoldScorer, Answers, Summary]:
    classifier = last_step(model)
    scorer = started.scorer(workload, classifier.classes_ if hasattr(model, "predict_proba") else [])
    for size in started.sizes:
        smaller = _ensemble_of(workload, started, progress.members, size)
        progress.curve.append(scorer.scores(scorer.answers_of(smaller), progress.score_errors))
    if isinstance(classifier, AdaptedClassifier):
        classifier = last_step(classifier.estimator_)
    if started.plan is not None and hasattr(classifier, "code_matrix_"):
        progress.columns = list(classifier.code_matrix_.T[:CODE_COLUMNS_KEPT])
    answers, n_members = scorer.answers_of(model), len(getattr(classifier, "estimators_", [classifier]))
    summary = _summary(workload, started, progress, scorer, answers, n_members)
    if hasattr(classifier, "best_params_"):
        summary["chosen_params"] = json.dumps(classifier.best_params_, default=_plain, ensure_ascii=False)
    return scorer, answers, summary


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


def _summary(
    workload: Any, started: Started, progress: Progress, scorer: FoldScorer, answers: Answers, n_members: int
) -> Summary:
    scores, sizes, curve = scorer.scores(answers, progress.score_errors), started.sizes, progress.curve
    if not (started.plan and started.plan.has_size_curve) and n_members in (workload.sizes or [n_members]):
        sizes, curve = [n_members], [scores]
    pairs, counts = np.unique(
        scorer.truth.astype(np.int64) * len(scorer.classes) + answers.predicted, return_counts=True
    )
    summary = {
        "scores": scores,
        "score_errors": progress.score_errors,
        "sizes": sizes,
        "curves": {key: [point[key] for point in curve] for key in scores},
        "n_members": n_members,
        "confusion": [part.tolist() for part in (*np.divmod(pairs, len(scorer.classes)), counts)],
    }
    if answers.probabilities is not None:
        summary["calibration"] = scorer.calibration(answers).tolist()
    if started.plan and progress.columns and (columns := started.plan.code_of(progress.columns)) is not None:
        code = np.zeros((len(scorer.classes), columns.shape[1]), dtype=columns.dtype)
        code[scorer.known] = columns
        summary["code"] = code.tolist()
        if started.plan.linkage is not None and len(scorer.known) == len(code):
            # Its leaves are in the learner's order of the classes, and the grid has its own.
            nodes, linkage = np.r_[scorer.known, len(code) : 2 * len(code)], started.plan.linkage.copy()
            linkage[:, :2] = nodes[linkage[:, :2].astype(int)]
            summary["linkage"] = linkage.tolist()
    return summary
