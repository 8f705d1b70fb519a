"""Choose or train a method on a whole table, save it, score it, and predict new rows."""

from typing import TYPE_CHECKING

from dgse.support.lazy import lazy_exports

if TYPE_CHECKING:
    from dgse.model.choosing.api import choose_model
    from dgse.model.choosing.choice import Choice, load_choice
    from dgse.model.evaluating import evaluate_model
    from dgse.model.fitting import fit_model
    from dgse.model.model import Model, load_model
    from dgse.scores.evaluation import Evaluation

__all__ = [
    "Choice",
    "Evaluation",
    "Model",
    "choose_model",
    "evaluate_model",
    "fit_model",
    "load_choice",
    "load_model",
]

# Loading a model should not wait for Dask, nor a report for scikit-learn.
__getattr__ = lazy_exports(
    __name__,
    {
        "Choice": "choosing.choice",
        "Evaluation": "evaluating",
        "Model": "model",
        "choose_model": "choosing.api",
        "evaluate_model": "evaluating",
        "fit_model": "fitting",
        "load_choice": "choosing.choice",
        "load_model": "model",
    },
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
