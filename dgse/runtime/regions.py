"""Members by region: a tree sends each row to a small model that knows only the classes found there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dgse.runtime.arrays import require_array, require_indices, row_runs, softmax
from dgse.runtime.experts import FittedExpert, TailScaling, log_with_doubt
from dgse.runtime.part import Part, require
from dgse.runtime.trees import Trees


@dataclass(frozen=True, eq=False)
class RegionInputs(Part):
    """What routers and members see: some features, then the differences of some pairs, all scaled.

    Where those are many, they see only the `kept` ones, and then the principal `components` of all.
    """

    features: np.ndarray
    pairs: np.ndarray
    scaling: TailScaling
    kept: np.ndarray | None = None
    components: np.ndarray | None = None  # as columns, in `fixed_point`

    @property
    def width(self) -> int:
        if self.kept is None or self.components is None:
            return len(self.scaling.centre)
        return len(self.kept) + self.components.shape[1]

    def check(self, n_inputs: int) -> int:
        require_indices(self.features, "the regions' features", (None,), n_inputs)
        require_indices(self.pairs, "the regions' pairs of features", (None, 2), n_inputs)
        n_scaled = self.scaling.check(len(self.features) + len(self.pairs))
        if self.kept is not None and self.components is not None:
            require_indices(self.kept, "the regions' kept features", (None,), n_scaled)
            require_array(self.components, "the regions' components", (n_scaled, None))
        require(self.width, "the regions have no features")
        return self.width

    def apply(self, X: np.ndarray) -> np.ndarray:
        """A new C-ordered float32 array."""
        inputs = np.empty((len(X), self.width), np.float32)
        for run in row_runs(len(X), len(self.scaling.centre)):
            scaled = self.scaling.apply(np.hstack([X[run, self.features], differences(X[run], self.pairs)]))
            if self.kept is not None and self.components is not None:
                scaled = np.hstack([scaled[:, self.kept], fixed_point(scaled) @ self.components])
            inputs[run] = scaled
        return inputs


def fixed_point(values: np.ndarray) -> np.ndarray:
    """Rounded so that sums of their products are exact. BLAS then gives a row the same sums in any batch."""
    return np.rint(values.astype(np.float64) * 2**16) / 2**16


def differences(X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Halved, so that they stay finite."""
    return X[:, pairs[:, 0]].astype(np.float64) / 2 - X[:, pairs[:, 1]].astype(np.float64) / 2


def locate(routers: Trees, inputs: np.ndarray) -> np.ndarray:
    """Each row's region in each layer. A router's leaves give the layer's column a region's number."""
    return routers.totals(inputs).astype(np.intp)


def rows_by_region(regions: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each region that occurs in one layer's column, with its rows."""
    order = regions.argsort(kind="stable")
    found, starts = np.unique(regions[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)


@dataclass(frozen=True, eq=False)
class RegionMember(Part):
    """A model of the classes that occur in one region. With fewer than two, it needs no expert."""

    classes: np.ndarray
    expert: FittedExpert | None

    def check(self, n_inputs: int) -> int:
        n_classes = min(len(self.classes), 1) if self.expert is None else self.expert.check(n_inputs)
        require(n_classes == len(self.classes), "a region's member does not match its classes")
        return n_classes

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Of its own classes."""
        if self.expert is None:
            return np.ones((len(inputs), len(self.classes)))
        return softmax(self.expert.scores(inputs))


@dataclass(frozen=True, eq=False)
class FittedRegions(FittedExpert):
    """The mean of one member from each layer. A class that their regions lack is unlikely, not impossible."""

    inputs: RegionInputs
    routers: Trees
    members: list[RegionMember]
    n_classes: int

    def check(self, n_inputs: int) -> int:
        n_inputs, routers = self.inputs.check(n_inputs), self.routers
        require(routers.check(n_inputs) == len(routers.roots), "the routers do not match their layers")
        require(np.isin(routers.leaf_values, range(len(self.members))).all(), "a region has no member")
        for member in self.members:
            require_indices(member.classes, "a region's classes", (None,), self.n_classes)
            member.check(n_inputs)
        return self.n_classes

    def scores(self, X: np.ndarray) -> np.ndarray:
        inputs, totals = self.inputs.apply(X), np.zeros((len(X), self.n_classes))
        for layer in locate(self.routers, inputs).T.clip(0, len(self.members) - 1):
            for index, rows in rows_by_region(layer):
                member = self.members[index]
                totals[rows[:, None], member.classes] += member.probabilities(inputs[rows])
        return log_with_doubt(totals / len(self.routers.roots))
