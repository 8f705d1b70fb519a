"""Members by region. Each needs only its own region's rows, so together they can learn from any number."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dgse.learners.experts.boosting import BoostingExpert
from dgse.learners.experts.expert import Expert
from dgse.learners.experts.gaussian import LinearExpert
from dgse.learners.experts.routing import MOST_INPUTS, choose_inputs, grow_routers
from dgse.learners.experts.rows import LabelledRows, Shape, around_one
from dgse.learners.experts.smooth import KernelExpert, NetworkExpert
from dgse.learners.experts.trees import grow_extra_trees, growing_cost
from dgse.runtime.experts import FittedExpert, FittedTrees
from dgse.runtime.regions import FittedRegions, RegionInputs, RegionMember, locate
from dgse.runtime.storage import flatten
from dgse.runtime.trees import Trees

# On shorter tables the other experts see nearly every row.
FEWEST_ROWS_FOR_REGIONS = 60_000
N_LAYERS = 2
ROWS_IN_A_REGION, MOST_REGIONS = 6_000, 512  # in each layer
# The bounds on the arrays of all members together, and on one member's rows and input values.
MOST_BYTES = 100_000_000
MOST_MEMBER_ROWS, MOST_MEMBER_VALUES = 250_000, 10_000_000
ROWS_FOR_INPUTS, ROWS_FOR_ROUTERS, PROBED_ROWS = 30_000, 50_000, 40_000
_ROWS_IN_ALL_TREES, _FEWEST_TREES, _MOST_TREES = 6_000_000, 5, 30


@dataclass(frozen=True, kw_only=True)
class RegionTrees(Expert):
    """A few extra trees, whose leaves are as small as `most_bytes` allows."""

    max_rows: int = MOST_MEMBER_ROWS
    n_trees: int = _FEWEST_TREES
    most_bytes: int = MOST_BYTES

    def cost(self, shape: Shape) -> float:
        return growing_cost(shape, self.n_trees + 1)

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        largest_leaf = 1
        # One tree finds the size of leaf cheaply, with a margin for the others.
        for n_trees, most_bytes in (1, 0.9 * self.most_bytes / self.n_trees), (self.n_trees, self.most_bytes):
            while True:
                trees, _ = grow_extra_trees(rows, n_trees, generator, largest_leaf)
                fitted = FittedTrees.of(trees, None, is_boosted=False)
                excess = n_bytes(fitted) / most_bytes
                if excess <= 1 or largest_leaf >= len(rows):
                    break
                largest_leaf = math.ceil(1.2 * largest_leaf * excess**1.25)
        return fitted


@dataclass(frozen=True, kw_only=True)
class RegionBoosting(BoostingExpert):
    """A few long steps, since a region has no rows to spare for finding when to stop."""

    rounds: int = 20
    most_bins: int = 63

    def cost(self, shape: Shape) -> float:
        return 2 * super().cost(shape)  # small trees cost more for each row

    def _most_rounds(self, shape: Shape) -> int:
        return self.rounds


def n_bytes(expert: FittedExpert) -> int:
    return sum(array.nbytes for array in flatten(expert)[1].values())


@dataclass(frozen=True, eq=False)
class Regions:
    """How a table is cut, and how each region's member is trained. It holds no rows, and pickles small."""

    columns: RegionInputs
    routers: Trees
    learner: Expert
    most_bytes: int  # of a member
    kept_share: np.ndarray  # for each member, the share of its region's rows that it should be given
    learnt: np.ndarray  # marks the classes that take part
    seed: int

    def __len__(self) -> int:
        return len(self.kept_share)

    def inputs(self, X: ArrayLike) -> np.ndarray:
        """Rows as members take them, in float32."""
        return self.columns.apply(np.asarray(X, dtype=np.float64))

    def locate(self, inputs: np.ndarray) -> np.ndarray:
        """Each row's member in each layer."""
        return locate(self.routers, inputs)

    def route(self, X: ArrayLike) -> np.ndarray:
        """The same, for rows as the classifier takes them."""
        return self.locate(self.inputs(X))

    def fit_rows(
        self, index: int, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> RegionMember:
        """Train a member on its region's rows, if there are any. Their weights must be positive."""
        generator, rows = np.random.default_rng([self.seed, index]), np.flatnonzero(self.learnt[targets])
        found, own_targets = np.unique(targets[rows], return_inverse=True)
        classes = (self.learnt.cumsum() - 1)[found].astype(np.int32)
        if len(classes) < 2:
            return RegionMember(classes, None)
        weights = np.ones(len(rows)) if weights is None else around_one(weights[rows])
        own = LabelledRows(inputs[rows], own_targets, weights).at_most(_most_rows(inputs.shape[1]), generator)
        learner = self.learner
        if not isinstance(learner, RegionTrees):
            if learner.suits(own.shape) and n_bytes(fitted := learner.fit(own, generator)) <= self.most_bytes:
                return RegionMember(classes, fitted)
            learner = RegionTrees()
        return RegionMember(classes, replace(learner, most_bytes=self.most_bytes).fit(own, generator))

    def assemble(self, members: list[RegionMember]) -> FittedRegions:
        return FittedRegions(self.columns, self.routers, members, int(self.learnt.sum()))


def _most_rows(n_inputs: int) -> int:
    return min(MOST_MEMBER_ROWS, MOST_MEMBER_VALUES // n_inputs)


@dataclass(frozen=True, kw_only=True)
class RegionExpert(Expert):
    """Members by region. `fit` trains them all on a sample, as a trial; a `RegionPlan` does on every row."""

    input_form = "raw"
    max_rows: int = 100_000  # in a trial
    n_rows: int = FEWEST_ROWS_FOR_REGIONS  # that the final members learn from; a panel sets it
    is_beyond_sample: bool = False
    # A probe settles these two.
    columns: RegionInputs | None = None
    learner: Expert | None = None

    def suits(self, shape: Shape) -> bool:
        return shape.n_classes > 1 and (self.is_beyond_sample or self.n_rows >= FEWEST_ROWS_FOR_REGIONS)

    def cost(self, shape: Shape) -> float:
        member = shape._replace(n_rows=ROWS_IN_A_REGION, n_features=min(shape.n_features, MOST_INPUTS))
        per_row = (self.learner or self.trees).cost(member) / ROWS_IN_A_REGION + 4e-8 * member.n_features
        return N_LAYERS * per_row * min(shape.n_rows, MOST_REGIONS * _most_rows(member.n_features))

    def with_effort(self, effort: float) -> Self:
        if effort > 1:
            return self  # they have every row already, and bytes bound the rest
        return replace(super().with_effort(effort), n_rows=math.ceil(self.n_rows * effort))

    @property
    def trees(self) -> RegionTrees:
        """The learner unless held-out rows favour another."""
        n_trees = np.clip(_ROWS_IN_ALL_TREES / self.n_rows, _FEWEST_TREES, _MOST_TREES)
        return RegionTrees(n_trees=int(n_trees))

    def candidates(self) -> list[Expert]:
        """The learners that a probe may try. Where bytes are short, fewer trees can be deeper."""
        smooth = LinearExpert(), NetworkExpert(hidden_units=16, iterations=50), KernelExpert(centres=600)
        return [self.trees, RegionTrees(n_trees=3), *smooth, RegionBoosting()]

    def cut(
        self,
        sample: LabelledRows,
        n_rows: int,
        learnt: np.ndarray,
        generator: np.random.Generator,
        n_layers: int = N_LAYERS,
    ) -> Regions:
        """The regions of a table of `n_rows`, from a uniform sample of it."""
        columns = self.columns or choose_inputs(sample.at_most(ROWS_FOR_INPUTS, generator), generator)
        n_used = min(n_rows, self.n_rows)
        inputs = columns.apply(sample.X)
        routers = grow_routers(inputs, sample.targets, n_layers, _n_regions(n_used), generator)
        sizes = np.bincount(locate(routers, inputs).ravel()) * (n_rows / len(sample))
        kept_share = np.minimum(n_used / n_rows, _most_rows(inputs.shape[1]) / sizes)
        most_bytes = MOST_BYTES // (N_LAYERS * _n_regions(self.n_rows))
        seed = int(generator.integers(2**31 - 1))
        return Regions(columns, routers, self.learner or self.trees, most_bytes, kept_share, learnt, seed)

    def fit(
        self, rows: LabelledRows, generator: np.random.Generator, held_out: LabelledRows | None = None
    ) -> FittedExpert:
        regions = self.cut(rows, len(rows), np.ones(rows.n_classes, dtype=bool), generator)
        inputs = regions.inputs(rows.X)
        routes = regions.locate(inputs)
        own_rows = ((routes == index).any(axis=1) for index in range(len(regions)))
        return regions.assemble(
            [
                regions.fit_rows(index, inputs[own], rows.targets[own], rows.weights[own])
                for index, own in enumerate(own_rows)
            ]
        )


def _n_regions(n_rows: int) -> int:
    return min(max(1, round(n_rows / ROWS_IN_A_REGION)), MOST_REGIONS)
