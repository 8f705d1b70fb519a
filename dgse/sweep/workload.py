"""What is shipped to the workers, once per dataset; tasks then name their part of it by position."""

import pickle
import threading
from dataclasses import dataclass
from typing import Any

import cloudpickle

from dgse.ensembles.inputs import take
from dgse.sweep.datasets import SplitData
from dgse.sweep.folds import Fold, size_of
from dgse.sweep.methods import Method
from dgse.sweep.versions import critical_versions

# Cells come fold by fold, so a worker is on one fold or between two.
FOLDS_KEPT = 2


@dataclass(frozen=True)
class PackedMethod:
    """Pickled apart from the data, so that a learner a worker cannot import fails only its own cells."""

    pickled: bytes

    @classmethod
    def of(cls, method: Method) -> "PackedMethod":
        try:
            return cls(cloudpickle.dumps(method))
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(f"Method {method.name!r} cannot be pickled for the workers: {error}") from None

    def unpack(self) -> Method:
        return pickle.loads(self.pickled)


class Workload:
    def __init__(
        self, data: SplitData, methods: list[PackedMethod], encoded: list[bool], sizes: list[int] | None
    ) -> None:
        self.data, self.methods, self.encoded, self.sizes = data, methods, encoded, sizes
        self.versions = critical_versions()
        self._start_cache()

    def fold(self, index: int, method: int) -> Fold:
        """Each worker cuts its own folds from its copy of the data, so they never cross the network."""
        with self._lock:
            forms = self._folds.pop(index, None) or {False: self._cut(index)}
            self._folds[index] = forms
            if len(self._folds) > FOLDS_KEPT:
                del self._folds[next(iter(self._folds))]
            if self.encoded[method] not in forms:
                is_plain = not (self.data.has_text or self.data.has_missing)
                forms[True] = forms[False].as_floats() if is_plain else forms[False].encoded()
            return forms[self.encoded[method]]

    def _cut(self, index: int) -> Fold:
        data, split = self.data, self.data.splits[index]
        train = split.train()
        return Fold(take(data.X, train), data.classes[data.targets[train]], take(data.X, split.test))

    def _start_cache(self) -> None:
        self._lock = threading.Lock()
        self._folds: dict[int, dict[bool, Fold]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_cache()

    def __sizeof__(self) -> int:
        return size_of(self.data.X)
