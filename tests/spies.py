"""Real learners that also report on, hold up or break their own training. Workers import them from here."""

import json
import os
import signal
import time
from pathlib import Path

import numba
import numpy as np
from distributed import get_worker
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from dgse.sweep.scheduling.pace import SPLIT_SECONDS
from tests.clusters import wait_until


def record(log, **facts):
    with open(log, "a") as file:
        file.write(json.dumps({"pid": os.getpid(), **facts}) + "\n")


def records(log):
    lines = Path(log).read_text().splitlines(keepends=True) if Path(log).exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


class Spy(ClassifierMixin, BaseEstimator):
    """Naive Bayes. On data `on_width` columns wide it does its `trick`, until the file `until` exists."""

    def __init__(self, log=None, trick=None, on_width=None, until=None):
        self.log, self.trick, self.on_width, self.until = log, trick, on_width, until

    def fit(self, X, y, sample_weight=None):
        if self.log:
            facts = {"width": X.shape[1], "rows": X.shape[0]}
            if self.trick == "threads":
                facts["threads"] = [
                    numba.get_num_threads(),
                    *(pool["num_threads"] for pool in threadpool_info()),
                ]
            elif self.trick == "dawdle":
                facts["task"] = get_worker().get_current_task()
            record(self.log, **facts)
        if self.on_width in (None, X.shape[1]) and not (self.until and Path(self.until).exists()):
            if self.trick == "wait":
                wait_until(Path(self.until).exists, "the gate to open")
            elif self.trick == "dawdle":
                time.sleep(SPLIT_SECONDS / 4)  # four of these fill the longest submission
            elif self.trick == "raise":
                raise RuntimeError("this learner is broken")
            elif self.trick == "die":
                os.kill(os.getpid(), signal.SIGKILL)
        self.model_ = GaussianNB().fit(X, y, sample_weight)
        self.classes_, self.y_, self.weights_ = self.model_.classes_, np.asarray(y), sample_weight
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class OddRowsSpy(Spy):
    """Does its trick only on an odd number of rows, so that a test can choose the fold."""

    def fit(self, X, y):
        self.model_ = Spy(trick=self.trick if len(X) % 2 else None).fit(X, y)
        self.classes_ = self.model_.classes_
        return self


class Sleeper(GaussianNB):
    """Holds a worker's thread, without needing a core, until the file `until` exists."""

    def __init__(self, seconds=0.5, until=None):
        super().__init__()
        self.seconds, self.until = seconds, until

    def fit(self, X, y):
        if not Path(self.until).exists():
            time.sleep(self.seconds)
        return super().fit(X, y)


class LoggedTransformer(TransformerMixin, BaseEstimator):
    def __init__(self, log=None):
        self.log = log

    def fit(self, X, y=None):
        record(self.log, rows=len(X))
        self.mean_ = np.mean(X, axis=0)
        return self

    def transform(self, X):
        return X - self.mean_


class Traveller(str):
    """A label that records each process in which it is unpickled, and with it the dataset."""

    def __reduce__(self):
        return _arrive, (str(self),)

    def __deepcopy__(self, memo):
        return self


def _arrive(log):
    record(log)
    return Traveller(log)
