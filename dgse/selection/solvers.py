"""The two PAM solvers, and the only import of scikit-learn-extra."""

import math
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from dgse.selection import pam

SOLVERS = ("auto", "sklearn-extra", "compiled")
INITS = ("fasterpam", "build", "random")

# One pass of KMedoids costs k times the squared width, and holds the GIL.
_WIDEST_FOR_SKLEARN_EXTRA = 2000


def choose_solver(solver: str, n_features: int) -> str:
    """Resolve "auto", and refuse a solver that cannot run here."""
    if solver == "auto":
        usable = n_features <= _WIDEST_FOR_SKLEARN_EXTRA and import_kmedoids()[0] is not None
        return "sklearn-extra" if usable else "compiled"
    if solver == "sklearn-extra" and import_kmedoids()[0] is None:
        raise ValueError(
            f"solver='sklearn-extra' needs scikit-learn-extra, which cannot be imported here "
            f"({import_kmedoids()[1]}). Its last release works only on Python 3.11 or older, with NumPy "
            "below 2 and scikit-learn below 1.10. solver='compiled' selects the same features."
        )
    return solver


@cache
def import_kmedoids() -> tuple[Any, str]:
    """scikit-learn-extra's KMedoids class, or None and the reason."""
    try:
        from sklearn_extra.cluster import KMedoids
    except (ImportError, ValueError) as error:  # NumPy 2 rejects its binaries with a ValueError
        return None, f"{type(error).__name__}: {error}"
    return KMedoids, ""


def find_medoids(distances: np.ndarray, k: int, *, solver: str, init: str, random_state: Any) -> np.ndarray:
    """The positions, ascending, of k medoids that no single swap improves."""
    if k == len(distances):
        return np.arange(k)
    if k == 1:  # BUILD's first medoid is the optimum
        return pam.build(distances, 1)

    if init == "random":
        medoids = check_random_state(random_state).choice(len(distances), k, replace=False).astype(np.int64)
    else:
        medoids = pam.build(distances, k)
    if init == "fasterpam":
        medoids = pam.swap(distances, medoids, True)
    if solver == "sklearn-extra":
        medoids = _swap_with_sklearn_extra(distances, medoids)
    elif init != "fasterpam":
        medoids = pam.swap(distances, medoids, False)
    return np.sort(medoids)


def _swap_with_sklearn_extra(distances: np.ndarray, start: np.ndarray) -> np.ndarray:
    before = pam.assign(distances, start)[1]
    if before == 0:
        return start
    # KMedoids finds its starting medoids by their rows' values, so duplicate features need distinct
    # rows. A constant added off the diagonal does that and raises every solution's total equally.
    smallest = distances.min(where=distances > 0, initial=np.inf)
    shifted = np.add(distances, math.ldexp(1.0, math.frexp(smallest)[1] - 1), dtype=np.float64)
    np.fill_diagonal(shifted, 0)
    k = len(start)
    model = import_kmedoids()[0](
        k, metric="precomputed", method="pam", init=shifted[start], max_iter=300 + 10 * k
    )
    medoids = model.fit(shifted).medoid_indices_.astype(np.int64)
    return medoids if pam.assign(distances, medoids)[1] < before * (1 - pam.MIN_IMPROVEMENT) else start
