"""What is shipped to the workers, once per dataset; tasks then name their part of it by position."""

import threading
from copy import copy
from dataclasses import replace
from typing import Any

from dgse.data.ref import TableRef
from dgse.engine.context import Packed, TaskContext
from dgse.sweep.spec.methods import Form
from dgse.sweep.spec.sweep import Sweep
from dgse.sweep.work.folds import Fold

# Cells come fold by fold, so a worker is on one fold or between two. A large table's go one by one.
FOLDS_KEPT = 2


class Workload(TaskContext):
    def __init__(self, sweep: Sweep, index: int) -> None:
        super().__init__(sweep.methods, sweep.scores)
        self.data, self.sizes = sweep.datasets[index], sweep.sizes
        self.forms = [method.form(self.data.table, selects=sweep.ks is not None) for method in sweep.methods]
        self.methods = [Packed(method, f"Method {method.name!r}") for method in sweep.methods_for(index)]
        self.scores = Packed([score for score in sweep.scores if score.scorer], "scoring")
        self.__setstate__({})

    def fold(self, index: int, method: int) -> Fold:
        """Each worker cuts its own folds from its copy of the data, so they never cross the network."""
        with self._lock:
            forms = self._folds[index] = self._folds.pop(index, {})
            if len(self._folds) > (1 if self.data.table.whole else FOLDS_KEPT):
                del self._folds[next(iter(self._folds))]
            if (form := self.forms[method]) not in forms:
                forms[form] = Fold.cut(self.data.table, self.data.splits[index], form)
            return forms[form]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock = threading.Lock()
        self._folds: dict[int, dict[Form, Fold]] = {}

    def __sizeof__(self) -> int:
        return self.data.table.__sizeof__()


def add_features(workload: Workload, table: TableRef) -> Workload:
    """The task that completes a workload whose table the workers hold."""
    complete = copy(workload)
    complete.data = replace(workload.data, table=table)
    return complete
