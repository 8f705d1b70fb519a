"""Which methods to try on a table, and on how many folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dgse.scores.metrics import Metric

BASELINE = "largest_class"
# Folds and repeats, from the most thorough. The first that fits in the budget is used.
DESIGNS = ((10, 3), (10, 2), (10, 1), (5, 1), (4, 1), (3, 1))
BUDGET_SECONDS = 70
# Boosting grows a tree for every class over every feature. Past this it is slow, and seldom the best.
MOST_BOOSTED = 5000
UNEQUAL = 1.5
LADDER_STEPS = 8
MOST_KEPT = 512


@dataclass(frozen=True)
class Size:
    rows: float
    features: int
    classes: int


@dataclass(frozen=True)
class Candidate:
    method: str
    recipe: str  # as `dgse fit --method` takes it
    description: str
    # The CPU seconds of one fit, as roughly measured. Results never depend on a timing.
    cost: Callable[[Size], float]
    k: int | None = None

    @property
    def name(self) -> str:
        return self.method if self.k is None else f"{self.method}, k = {self.k}"

    def balanced(self) -> "Candidate":
        name, _, settings = self.recipe.removesuffix(")").partition("(")
        recipe = f"{name}({settings}{', ' * bool(settings)}class_weight=balanced)"
        description = f"{self.description}, with every class weighted equally"
        return replace(self, method=f"{self.method}_balanced", recipe=recipe, description=description)


# From the simplest and cheapest, which is the order of preference among near equals.
METHODS = (
    Candidate(BASELINE, BASELINE, "always answering the commonest class", lambda size: 0.02),
    Candidate(
        "logistic",
        "logistic",
        "a linear model",
        lambda size: 0.05 + 2e-6 * size.rows * (10 + size.features * size.classes / 200),
    ),
    Candidate(
        "random_forest",
        "random_forest",
        "a forest of decision trees",
        lambda size: 0.25 + 6e-5 * size.rows * size.features**0.5,
    ),
    Candidate(
        "gradient_boosting",
        # Without the penalty it diverges on rare classes, and early stopping needs two rows of each.
        "gradient_boosting(l2_regularization=1, max_bins=127, early_stopping=false)",
        "boosted decision trees",
        lambda size: (
            size.classes
            * (0.05 + (10 + size.features) * (3e-4 * min(size.rows, 1500) ** 0.5 + 1e-6 * size.rows) / 3)
        ),
    ),
    Candidate(
        "subclass_equidistant",
        "subclass_equidistant",
        "small neural networks that each tell some subsets of the classes apart",
        lambda size: 0.05 + 1e-6 * size.rows * size.classes * (10 + size.features),
    ),
    Candidate(
        "subclass_auto",
        "subclass_auto",
        "a blend of several kinds of model, with a specialist for each pair of classes that it confuses",
        lambda size: 0.5 + 1e-3 * size.rows * (size.classes * (1 + size.features / 50)) ** 0.5,
    ),
)


def shortlist(size: Size, class_sizes: np.ndarray, metric: Metric) -> tuple[list[Candidate], list[str]]:
    """The candidates in order of preference, and a note on any that was left out."""
    candidates, notes = [METHODS[0]], []
    is_balanced_too = metric.rewards_balancing and class_sizes.max() > UNEQUAL * class_sizes.min()
    for candidate in METHODS[1:]:
        if (
            candidate.method == "gradient_boosting"
            and size.classes > 2
            and size.classes * size.features > MOST_BOOSTED
        ):
            notes.append(
                f"gradient_boosting was not tried: with {size.classes:,} classes and {size.features:,} "
                "features it would take far longer than the rest."
            )
        else:
            candidates += [candidate, candidate.balanced()] if is_balanced_too else [candidate]
    return candidates, notes


def ladder(n_columns: int) -> list[int]:
    """The numbers of columns that k="auto" tries."""
    most = min(MOST_KEPT, int(0.8 * n_columns))
    return np.unique(np.geomspace(1, most, LADDER_STEPS).round().astype(int)).tolist() if most else []


def sweep_seconds(candidates: list[Candidate], size: Size, folds: int, repeats: int) -> float:
    fold = replace(size, rows=size.rows * (1 - 1 / folds))
    return folds * repeats * sum(candidate.cost(fold) for candidate in candidates)


def design(
    candidates: list[Candidate], size: Size, most_folds: int, folds: int | None, repeats: int | None
) -> tuple[int, int]:
    """The folds and repeats: those given, or else as many as the table's size affords."""
    designs = [
        (folds or max(2, min(own, most_folds)), repeats or (1 if folds else times)) for own, times in DESIGNS
    ]
    affordable = (each for each in designs if sweep_seconds(candidates, size, *each) <= BUDGET_SECONDS)
    return next(affordable, designs[-1])
