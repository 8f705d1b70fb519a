"""The feature selectors that can be asked for by name, and how to set any selector's count."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import Pipeline

from dgse.selection.selector import PAMSelector

COUNT_PARAMETERS = ("k", "n_features_to_select", "max_features")


def anova_scores(X: Any, y: np.ndarray) -> np.ndarray:
    """`f_classif`, without its warning about constant features, which score lowest."""
    spread = X.max(axis=0) - X.min(axis=0)
    varies = (spread.toarray() if sparse.issparse(spread) else spread).ravel() > 0
    scores = np.full(X.shape[1], -np.inf)
    if varies.any():
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[varies] = f_classif(X[:, varies], y)[0]
    return scores


def random_scores(X: Any, y: np.ndarray, seed: int) -> np.ndarray:
    """A fresh draw for each training set, so that a baseline is not one lucky or unlucky subset."""
    training_set = zlib.crc32(np.asarray(X.sum(axis=1), dtype=np.float32).tobytes())
    return np.random.default_rng([seed, training_set]).random(X.shape[1])


_SELECTORS: dict[str, Callable[[int], Any]] = {
    "pam": lambda _: PAMSelector(),
    "pam_relevance": lambda _: PAMSelector(representative="relevance"),
    "anova": lambda _: SelectKBest(anova_scores),
    "random": lambda seed: SelectKBest(partial(random_scores, seed=seed)),
    "all": lambda _: None,
    "pam_raw": lambda _: PAMSelector(standardize=False),
    "pam_correlation": lambda _: PAMSelector(metric="correlation"),
}
SELECTOR_NAMES = tuple(_SELECTORS)
DEFAULT_SELECTORS = SELECTOR_NAMES[:5]


def make_selector(name: str, seed: int = 0) -> Any:
    """The unfitted selector of that name, or None for "all"."""
    if name not in _SELECTORS:
        raise ValueError(f"Unknown feature method {name!r}. Choose from {', '.join(SELECTOR_NAMES)}.")
    return _SELECTORS[name](seed)


def with_count(selector: Any, k: int) -> Any:
    """A copy of the selector that keeps k features."""
    if isinstance(selector, Pipeline):
        name, last = selector.steps[-1]
        return clone(selector).set_params(**{name: with_count(last, k)})
    parameters = selector.get_params(deep=False)
    for name in COUNT_PARAMETERS:
        if name in parameters and hasattr(selector, "get_support"):
            # SelectFromModel keeps fewer than max_features unless its threshold is out of the way.
            threshold = {"threshold": -np.inf} if parameters.get("threshold", 0) is None else {}
            return clone(selector).set_params(**{name: k}, **threshold)
    raise ValueError(
        f"{type(selector).__name__} is not a feature selector with one of the parameters "
        f"{', '.join(COUNT_PARAMETERS)}."
    )
