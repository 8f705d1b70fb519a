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
from dgse.support.redaction import redact
from dgse.sweep.store.rows import pack_array, pack_predictions, pack_probabilities
from dgse.sweep.work.members import CODE_COLUMNS_KEPT, Decoded, Progress, twin_rules
from dgse.sweep.work.outcome import Outcome, Summary
from dgse.sweep.work.scoring import Answers, FoldScorer, Point
from dgse.sweep.work.starting import Started

Scored = tuple[FoldScorer, Answers, Decoded, Summary]
# A cell whose size curve would need more than this, for the sake of a scorer, keeps none of it.
MOST_ANSWER_BYTES = 200_000_000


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
        training = started.training(workload)
        if isinstance(plan, StagedPlan) and (following := plan.next_stage(progress.members, training)):
            spent = started.fit_seconds + progress.fit_seconds + perf_counter() - began
            return replace(
                started, plan=following, fit_seconds=spent, members_before=started.members_before + plan.size
            )
        model = _ensemble_of(workload, started, started.model, progress.members, plan.size)
    if started.cell is None:
        return model, started.facts
    fit_seconds = started.fit_seconds + progress.fit_seconds + perf_counter() - began
    facts = started.facts | {"fit_seconds": fit_seconds, "split_id": started.cell.split_id}
    if model is None:
        scored = [_score_tally(workload, started, progress, decoded) for decoded in progress.decoded]
    else:
        models = [model, *(_with_ensemble(model, decoding=rule) for rule in twin_rules(workload, started))]
        scored = [_score_model(workload, started, progress, each) for each in models]
    own, *twins = (_outcome(workload, started, progress, each, facts) for each in scored)
    seconds = started.fit_seconds + progress.seconds + perf_counter() - began
    return replace(own, seconds=seconds, twins=tuple(twins))


def _outcome(workload: Any, started: Started, progress: Progress, scored: Scored, facts: Summary) -> Outcome:
    assert started.cell
    scorer, answers, decoded, model_facts = scored
    plan, facts = started.plan, model_facts | facts | {"score_errors": decoded.score_errors}
    own, size = scorer.scores(answers, decoded.score_errors), max(1, facts["n_members"])
    curve = dict(zip(started.sizes, decoded.curve, strict=True))
    if not (plan and plan.has_size_curve) and size in (workload.sizes or [size]):
        curve = {size: own}
    values = scorer.values([own, *curve.values()])
    facts |= {
        "scores": {key: scores[0] for key, scores in values.items()},
        "sizes": list(curve),
        "curves": {key: scores[1:] for key, scores in values.items()},
    }
    test_rows = workload.data.splits[started.cell.fold].test
    return Outcome(
        facts | _summary(started, progress, scorer, answers),
        pack_predictions(test_rows, answers.predicted, scorer.truth),
        pack_probabilities(answers.probabilities, scorer.known, scorer.truth),
        pack_array(np.column_stack([list(curve), [point.totals for point in curve.values()]])),
        _answers_by_size(curve),
        seconds=0.0,
        members_trained=max(1, started.members_before + progress.n_members),
    )


def _answers_by_size(curve: dict[int, Point]) -> list[tuple[int, bytes, bytes | None]]:
    kept = [(size, point.predicted, point.probabilities) for size, point in curve.items() if point.predicted]
    n_bytes = sum(len(predicted) + len(probabilities or b"") for _, predicted, probabilities in kept)
    return kept if n_bytes <= MOST_ANSWER_BYTES else []


def _with_ensemble(model: Any, **settings: Any) -> Any:
    """A copy of the model whose ensemble has these settings, and shares all else."""
    ensemble = copy(last_step(model))
    vars(ensemble).update(settings)
    return with_last_step(model, ensemble)


def _ensemble_of(workload: Any, started: Started, model: Any, members: list[Any], size: int) -> Any:
    assert started.plan
    fold, plan = started.fold(workload), started.plan
    if size == plan.size:
        model = _with_ensemble(model)
    else:
        model, plan = _with_ensemble(model, n_estimators=size), replace(plan, size=size)
    validate_data(last_step(model), fold.X_train, fold.y_train, skip_check_array=True)
    last_step(model).adopt(plan, members[:size], started.training(workload))
    return model


def _score_tally(workload: Any, started: Started, progress: Progress, decoded: Decoded) -> Scored:
    assert started.plan
    scorer = started.scorer(workload, started.training(workload).classes)
    last = scorer.answers_from(decoded.tally.probabilities())
    if n_missing := len(started.sizes) - len(decoded.curve):
        # Boosting stopped early. All larger sizes are then the ensemble that it stopped at.
        decoded.curve += [scorer.scores(last, decoded.score_errors)] * n_missing
    answers = last if decoded.at_own_size is None else scorer.answers_from(decoded.at_own_size)
    return scorer, answers, decoded, {"n_members": min(progress.n_members, started.plan.size)}


def _score_model(workload: Any, started: Started, progress: Progress, model: Any) -> Scored:
    classifier, decoded = last_step(model), Decoded()
    scorer = started.scorer(workload, classifier.classes_ if hasattr(model, "predict_proba") else [])
    for size in started.sizes:
        smaller = _ensemble_of(workload, started, model, progress.members, size)
        decoded.curve.append(scorer.scores(scorer.answers_of(smaller), decoded.score_errors))
    if isinstance(classifier, AdaptedClassifier):
        classifier = last_step(classifier.estimator_)
    code = getattr(classifier, "code_matrix_", getattr(classifier, "code_", None))
    if started.plan is not None and code is not None:
        progress.columns = list(code.T[:CODE_COLUMNS_KEPT])
    facts: Summary = {"n_members": len(getattr(classifier, "estimators_", [classifier]))}
    if hasattr(classifier, "best_params_"):
        chosen = json.dumps(classifier.best_params_, default=_plain, ensure_ascii=False)
        facts["chosen_params"] = redact(chosen, classifier, classifier.best_params_)
    return scorer, scorer.answers_of(model), decoded, facts


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


def _summary(started: Started, progress: Progress, scorer: FoldScorer, answers: Answers) -> Summary:
    n_classes = len(scorer.classes)
    pairs, counts = np.unique(scorer.truth.astype(int) * n_classes + answers.predicted, return_counts=True)
    summary: Summary = {"confusion": [part.tolist() for part in (*np.divmod(pairs, n_classes), counts)]}
    if answers.probabilities is not None:
        summary["calibration"] = scorer.calibration(answers).tolist()
    if started.plan and progress.columns and (columns := started.plan.code_of(progress.columns)) is not None:
        code = np.zeros((n_classes, columns.shape[1]), dtype=columns.dtype)
        code[scorer.known] = columns
        summary["code"] = code.tolist()
        if started.plan.linkage is not None and len(scorer.known) == len(code):
            # Its leaves are in the learner's order of the classes, and the grid has its own.
            nodes, linkage = np.r_[scorer.known, len(code) : 2 * len(code)], started.plan.linkage.copy()
            linkage[:, :2] = nodes[linkage[:, :2].astype(int)]
            summary["linkage"] = linkage.tolist()
    return summary
