"""The two PAM solvers, and the only import of scikit-learn-extra."""

import math
import warnings
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from dgse.selection import pam
from dgse.support.memory import require_memory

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
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it uses distutils
            from sklearn_extra.cluster import KMedoids
    except (ImportError, ValueError) as error:  # NumPy 2 rejects its binaries with a ValueError
        return None, f"{type(error).__name__}: {error}"
    return KMedoids, ""


def find_medoids(distances: np.ndarray, k: int, *, solver: str, init: str, random_state: Any) -> np.ndarray:
    """The positions, ascending, of k medoids that no single swap improves."""
    if k == len(distances):
        return np.arange(k)
    # Dask may or may not deliver read-only arrays, and numba would compile everything for each kind.
    distances = distances.view()
    distances.flags.writeable = False

    medoids = pam.build(distances, k)
    greedy_total = pam.assign(distances, medoids)[1]
    if k > 1 and greedy_total > 0:  # otherwise BUILD has found the optimum
        if init == "random":
            medoids = check_random_state(random_state).choice(len(distances), k, replace=False)
        elif init == "fasterpam":
            medoids = pam.swap(distances, medoids, eager=True)
        if solver == "sklearn-extra":
            medoids = _swap_with_sklearn_extra(distances, medoids, greedy_total)
        elif init != "fasterpam":
            medoids = pam.swap(distances, medoids, eager=False)
    return pam.first_copies(distances, medoids)


def _swap_with_sklearn_extra(distances: np.ndarray, start: np.ndarray, greedy_total: float) -> np.ndarray:
    n, k = len(distances), len(start)
    require_memory(9 * n * n + 24 * k * n, f"scikit-learn-extra on {n:,} features", "Use solver='compiled'.")
    # A constant added off the diagonal raises every solution's total equally, and solves two problems.
    # KMedoids finds its starting medoids by their rows' values, which now differ even for duplicate
    # features. And a power of two above the total rounds the distances to a grid on which its sums
    # are exact, so it cannot swap back and forth between tied medoids.
    shifted = np.add(distances, math.ldexp(1.0, math.frexp(greedy_total)[1]), dtype=np.float64)
    np.fill_diagonal(shifted, 0)
    kmedoids = import_kmedoids()[0]
    model = kmedoids(k, metric="precomputed", method="pam", init=shifted[start], max_iter=300 + 10 * k)
    medoids = model.fit(shifted).medoid_indices_
    before, after = (pam.assign(distances, chosen)[1] for chosen in (start, medoids))
    return medoids if after < before * (1 - pam.MIN_IMPROVEMENT) else start
