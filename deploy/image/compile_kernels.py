"""Fill NUMBA_CACHE_DIR with dgse's kernels, for every CPU level that the image ships.

Most kernels are compiled for the types of their first call, so a few small fits find those. The
other levels are compiled from the same types without being run, as the builder's CPU may not run them.
"""

import importlib
import itertools
import multiprocessing
import os
import pkgutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from shipped_kernels import LEVELS, cpu_flags, settings_for

Signatures = dict[tuple[str, str], list]


def exercise() -> None:
    """Reach every kernel, with the types that sweeps and models give it."""
    import numpy as np
    from sklearn.datasets import load_wine

    from dgse import PAMSelector
    from dgse.data import Table
    from dgse.learners.mlp.layers import warm_up
    from dgse.model import fit_model

    warm_up()
    X, y = load_wine(return_X_y=True)
    many_rows = np.tile(X, (200, 1))  # NumPy alone answers a small batch.
    for name in "subclass_plus", "subclass_auto", "random_forest":
        model = fit_model(Table("wine", X, y), name, workers=0, progress=False)
        model.predict_proba(many_rows)
    # Distances are in single precision for the widest tables.
    wide = np.random.default_rng(0).normal(size=(8, 4001))
    for table, metric, standardize in itertools.product((X, wide), ("euclidean", "manhattan"), (True, False)):
        PAMSelector(3, metric=metric, standardize=standardize, solver="compiled").fit(table)


def kernels() -> dict[tuple[str, str], Any]:
    """What numba keeps on disk, by module and name. The perceptron's trainer loads with `warm_up`."""
    from numba.extending import is_jitted

    import dgse

    found = {}
    for package in "codes", "runtime", "learners", "ensembles", "selection":
        path = os.path.join(dgse.__path__[0], package)
        for module in pkgutil.walk_packages([path], f"dgse.{package}."):
            for name, value in vars(importlib.import_module(module.name)).items():
                if is_jitted(value) and value.stats.cache_path and value.__module__ == module.name:
                    found[module.name, name] = value
    return found


def find_signatures() -> Signatures:
    exercise()
    return {place: kernel.signatures for place, kernel in kernels().items()}


def compile_signatures(signatures: Signatures) -> None:
    from dgse.learners.mlp.layers import warm_up

    warm_up()
    for place, kernel in kernels().items():
        for signature in set(signatures[place]) - set(kernel.signatures):
            kernel.compile(signature)


def in_new_process(settings: dict[str, str], function: Callable, *arguments: Any) -> Any:
    """numba reads its target once, when it is imported."""
    os.environ.update(settings)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    own = settings_for(cpu_flags())
    signatures = in_new_process(own, find_signatures)
    for settings in map(settings_for, LEVELS.values()):
        if settings != own:
            in_new_process(settings, compile_signatures, signatures)
    print(f"Compiled dgse's kernels for {' and '.join(LEVELS)}.")


if __name__ == "__main__":
    main()
