"""A model's selection step: set it up, and say what it kept."""

import secrets
import warnings
from typing import Any

import numpy as np
import pandas as pd

from dgse.data.encoding import TableEncoder, has_text
from dgse.ensembles.weighting import for_classes, methods_to_weight
from dgse.model.model import Model
from dgse.selection import ColumnSelector, PAMSelector
from dgse.selection.named import make_selector
from dgse.selection.search import scoring_for


def selection_step(
    k: Any, selector: Any, whole_columns: bool | None, classifier: Any, class_weight: Any, seed: int | None
) -> Any:
    """The unfitted step for `fit_model`'s arguments, or None to keep every feature."""
    is_pam = isinstance(selector, str) and selector == "pam"
    if k is None:
        if not is_pam:
            raise ValueError("A selector needs a number of features: give k=N or k='auto'.")
        return None
    if is_pam and whole_columns is False and not isinstance(k, str):
        return PAMSelector(k=k)
    if isinstance(selector, str):
        selector = make_selector(selector, secrets.randbits(31) if seed is None else seed)
        if selector is None:
            return None
    if not isinstance(k, str):
        return ColumnSelector(selector, k)
    with warnings.catch_warnings(action="ignore"):  # the fit itself warns of a method without weights
        takes_weights = methods_to_weight({"": classifier}, class_weight)
    return ColumnSelector(
        selector,
        k,
        classifier=classifier,
        scoring=scoring_for(None, class_weight),
        weights=class_weight if takes_weights else None,
        random_state=seed,
    )


def adapt_to_table(step: Any, X: pd.DataFrame, y: np.ndarray, *, whole_columns: bool) -> None:
    """Tell the step which column each encoded feature will come from."""
    if not isinstance(step, ColumnSelector):
        return
    sources: Any = X.columns
    if has_text(X):
        encoder = TableEncoder().fit(X, y)
        sources = X.columns[encoder.input_positions()] if whole_columns else encoder.get_feature_names_out()
    step.sources, step.weights = sources.tolist(), for_classes(step.weights, np.unique(y))


def describe_selection(model: Model) -> str:
    """A heading and a line for each required column, with any that could stand in for it."""
    select, required = model.pipeline.named_steps.get("select"), model.required_features
    lines = [f"Kept {len(required):,} of {len(model.features):,} columns. Prediction needs only these:"]
    stand_ins = getattr(select, "stand_ins_", {})
    for name in required:
        others = ", ".join(f"{_shown(other)} ({r:.2f})" for other, r in stand_ins.get(name, {}).items())
        lines.append(f"  {_shown(name)}" + f"  (stand-ins: {others})" * bool(others))
    if select is not None and (scores := getattr(select, "scores_", None)):
        lines.append(
            f"Within the training rows, k = {select.k_:,} had {scores[select.k_]:.1%} "
            f"{select.scoring.replace('_', ' ')} and all features {scores[max(scores)]:.1%}. "
            "k was picked by these scores, so they are no test of the model."
        )
    return "\n".join(lines)


def _shown(name: str) -> str:
    """A name must not break its line or steer the terminal."""
    return name if name.isprintable() else repr(name)
