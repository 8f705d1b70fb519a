"""The scores of a sweep: those that every sweep has, and the caller's own."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isfunction
from typing import Any

from sklearn.metrics import cohen_kappa_score, get_scorer, get_scorer_names, make_scorer

from dgse.scores.metrics import METRICS, Metric, find_metric
from dgse.scores.scorers import standard_name
from dgse.support.fingerprints import fingerprint
from dgse.support.modules import is_reference, load_object, takes_arguments
from dgse.sweep.store.layout import BUILT_IN_SCORES, RESERVED_NAMES, score_attributes

# A scikit-learn scorer shows its function in its repr. These functions give a share of the rows.
SHARES = re.compile(r"make_scorer\((\w*accuracy|f1|fbeta|precision|recall|jaccard)_score\b(?!.*=False)")


@dataclass(frozen=True)
class Score:
    name: str
    key: str  # its name in the store, where two scorers of one name must not meet
    metric: Metric
    scorer: Any = None  # None for those that every sweep has
    is_by_metric: bool = False  # scikit-learn lacks it, and `scorer` is only the nearest, for searches

    @property
    def attributes(self) -> dict[str, Any]:
        formula = {"scorer": self.metric.formula} if self.scorer and self.metric.formula else {}
        unit = {"unit": self.metric.unit} if self.is_by_metric else {}
        return score_attributes(self.metric) | formula | unit

    @property
    def needs_model(self) -> bool:
        """scikit-learn's scorers look only at predictions; any other function may look at anything."""
        return self.scorer is not None and not type(self.scorer).__module__.startswith("sklearn.")


def make_scores(scoring: Any, metric: str | None) -> list[Score]:
    if not isinstance(scoring, Mapping):
        names = [scoring] if isinstance(scoring, str) or callable(scoring) else list(scoring or ())
        if not all(isinstance(name, str) for name in names):
            raise ValueError("scoring must be scikit-learn scorer names, or a dict of name to scorer.")
        labelled = [name.rpartition("=") for name in names]
        scoring = {label.strip() or name.strip(): name.strip() for label, _, name in labelled}
    wanted = {**({} if metric is None else {metric: metric}), **scoring}
    own = [
        _score(name, scorer)
        for name, scorer in wanted.items()
        if name not in BUILT_IN_SCORES or scorer != name
    ]
    return [Score(name, name, METRICS[name]) for name in BUILT_IN_SCORES] + own


def scorer_for_searches(scores: list[Score], metric: str | None) -> Any:
    if metric in ("log_loss", "calibration_error"):
        return "neg_log_loss"
    return next((score.scorer or score.name for score in scores if score.name == metric), None)


def _score(name: Any, scorer: Any) -> Score:
    if (
        not isinstance(name, str)
        or not re.fullmatch(r"\w([^/\n]{0,99}[^/\s])?", name)
        or not name.isprintable()
    ):
        raise ValueError(
            f"A score's name must be short text that starts with a letter and has no '/': {name!r}."
        )
    if RESERVED_NAMES.fullmatch(name):
        raise ValueError(f"The grid already uses the name {name!r}. Give that score another.")
    if is_reference(scorer):
        scorer = load_object(scorer)
    if isinstance(scorer, str) and scorer in METRICS and scorer not in get_scorer_names():
        scorer = METRICS[scorer] if scorer in BUILT_IN_SCORES else find_metric(scorer)
    if isinstance(scorer, Metric):
        is_kappa = scorer.formula == "quadratic_kappa"
        nearest = (
            make_scorer(cohen_kappa_score, weights="quadratic") if is_kappa else get_scorer("neg_log_loss")
        )
        return Score(name, f"{name}@{fingerprint(scorer.score)[:16]}", scorer, nearest, is_by_metric=True)
    formula = scorer if isinstance(scorer, str) else ""
    if formula:
        if formula not in get_scorer_names():
            close = difflib.get_close_matches(formula, {*METRICS, *get_scorer_names()}, n=3)
            hint = (
                f"Did you mean {' or '.join(close)}?" if close else "See sklearn.metrics.get_scorer_names()."
            )
            raise ValueError(f"Unknown score {formula!r}. {hint}")
        scorer = get_scorer(formula)
    elif not takes_arguments(scorer, 3) or (
        isfunction(scorer) and scorer.__module__.startswith("sklearn.metrics")
    ):
        raise ValueError(
            f"scoring[{name!r}] must be a scorer(estimator, X, y). Wrap a metric in make_scorer."
        )
    metric = METRICS.get(formula or standard_name(scorer)) or Metric(
        name,
        name,
        formula=formula,
        reads="labels" if "response_method='predict'" in repr(scorer) else "probabilities",
        is_percent=bool(SHARES.match(repr(scorer))),
    )
    return Score(name, f"{name}@{fingerprint(scorer)[:16]}", metric, scorer)
