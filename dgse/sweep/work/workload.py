"""What is shipped to the workers, once per dataset; tasks then name their part of it by position."""

import threading
from copy import copy
from typing import Any

from dgse.engine.context import Packed, TaskContext
from dgse.engine.errors import ClusterError
from dgse.ensembles.inputs import take
from dgse.sweep.spec.datasets import DatasetRequest
from dgse.sweep.spec.methods import Form
from dgse.sweep.spec.sweep import Sweep
from dgse.sweep.work.folds import Fold, size_of

# Cells come fold by fold, so a worker is on one fold or between two.
FOLDS_KEPT = 2


class Workload(TaskContext):
    def __init__(self, sweep: Sweep, index: int) -> None:
        super().__init__(sweep.methods, sweep.scores)
        self.data, self.forms, self.sizes = sweep.datasets[index], sweep.forms[index], sweep.sizes
        self.methods = [Packed(method, f"Method {method.name!r}") for method in sweep.methods]
        self.scores = Packed([score for score in sweep.scores if score.scorer], "scoring")
        weights = sweep.class_weights[index]
        self.class_weights = [weights if method.name in sweep.weighted else None for method in sweep.methods]
        self.whole_columns, self.auto_scoring = sweep.whole_columns, sweep.auto_scoring
        self.__setstate__({})

    def fold(self, index: int, method: int) -> Fold:
        """Each worker cuts its own folds from its copy of the data, so they never cross the network."""
        with self._lock:
            forms = self._folds[index] = self._folds.pop(index, {})
            if len(self._folds) > FOLDS_KEPT:
                del self._folds[next(iter(self._folds))]
            if (form := self.forms[method]) not in forms:
                forms[form] = self._cut(index, form)
            return forms[form]

    def _cut(self, index: int, form: Form) -> Fold:
        data, split = self.data, self.data.splits[index]
        X = data.X_as_given if form == "given" and data.X_as_given is not None else data.X
        train = split.train()
        groups = None if data.groups is None else data.groups[train]
        fold = Fold(take(X, train), data.classes[data.targets[train]], take(X, split.test), groups)
        if form in ("given", "typed"):
            return fold
        if data.has_text or data.has_missing:
            return fold.encoded(as_frames=form == "frame", whole_columns=self.whole_columns)
        return fold.as_floats()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.Lock()
        self._folds: dict[int, dict[Form, Fold]] = {}

    def __sizeof__(self) -> int:
        return size_of(self.data.X)


def read_features(workload: Workload, request: DatasetRequest) -> Workload:
    """The task that completes a workload whose table the workers read."""
    complete = copy(workload)
    try:
        complete.data = request.with_features(workload.data)
    except (OSError, ValueError) as error:
        raise ClusterError(f"A worker cannot read the table that the sweep began with: {error}") from None
    return complete
