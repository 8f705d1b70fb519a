"""Cross-validate many methods on many datasets, on Dask, into one xarray grid."""

from typing import TYPE_CHECKING

from dgse.engine.errors import ClusterError
from dgse.support.lazy import lazy_exports
from dgse.sweep.errors import StoreError, SweepInterrupted

if TYPE_CHECKING:
    from dgse.sweep.api import run_preset, sweep_ensembles, sweep_features
    from dgse.sweep.fitting import fit_on_cluster
    from dgse.sweep.presets import compare_with_paper
    from dgse.sweep.store.loading import load_predictions, load_results

__all__ = [
    "ClusterError",
    "StoreError",
    "SweepInterrupted",
    "compare_with_paper",
    "fit_on_cluster",
    "load_predictions",
    "load_results",
    "run_preset",
    "sweep_ensembles",
    "sweep_features",
]

# Workers import this package for its task functions, and need neither xarray nor the store.
__getattr__ = lazy_exports(
    __name__,
    {
        "compare_with_paper": "presets",
        "fit_on_cluster": "fitting",
        "load_predictions": "store.loading",
        "load_results": "store.loading",
        "run_preset": "api",
        "sweep_ensembles": "api",
        "sweep_features": "api",
    },
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
