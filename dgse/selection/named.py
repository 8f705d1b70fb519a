"""The feature selectors that can be asked for by name."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_selection import SelectKBest, f_classif

from dgse.learners.tuning import configured, parse_request
from dgse.selection.clusterers import ClusterSelector, make_clusterer
from dgse.selection.mrmr import MRMRSelector
from dgse.selection.selector import PAMSelector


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


def _clustering(name: str, seed: int | None = None) -> ClusterSelector:
    make_clusterer(name)  # A missing package should be reported before any work starts.
    return ClusterSelector(clusterer=name, random_state=seed)


_SELECTORS: dict[str, Callable[[int], Any]] = {
    "pam": lambda _: PAMSelector(),
    "pam_relevance": lambda _: PAMSelector(representative="relevance"),
    "anova": lambda _: SelectKBest(anova_scores),
    "random": lambda seed: SelectKBest(partial(random_scores, seed=seed)),
    "all": lambda _: None,
    "pam_raw": lambda _: PAMSelector(standardize=False),
    "pam_correlation": lambda _: PAMSelector(metric="correlation"),
    "pam_discriminant": lambda _: PAMSelector(representative="discriminant"),
    "mrmr": lambda _: MRMRSelector(),
    "hierarchical": lambda _: _clustering("hierarchical"),
    "clarans": lambda seed: _clustering("clarans", seed),
    "dbscan": lambda _: _clustering("dbscan"),
}
SELECTOR_NAMES = tuple(_SELECTORS)
DEFAULT_SELECTORS = SELECTOR_NAMES[:5]


def make_selector(text: str, seed: int = 0) -> Any:
    """The unfitted selector for a name or ``name(key=value)``, or None for "all"."""
    request = parse_request(text)
    if request.name not in _SELECTORS:
        raise ValueError(f"Unknown feature method {request.name!r}. Choose from {', '.join(SELECTOR_NAMES)}.")
    if request.choices:
        raise ValueError(f"A selector cannot be tuned, as in {text!r}. Sweep it once with each value.")
    if "k" in request.settings:
        raise ValueError(f"Give the number of features with --k (k=), not in {text!r}.")
    selector = _SELECTORS[request.name](seed)
    if selector is None and request.settings:
        raise ValueError(f"The feature method 'all' has no parameters, got {text!r}.")
    return configured(selector, request)
