"""Ensembles, codes and scores as a user writes them, from public names alone."""

from dataclasses import replace
from itertools import count

import numpy as np

from dgse.ensembles import Member, ParallelEnsemble, SequentialEnsemble


class RandomSplits(ParallelEnsemble):
    def member(self, plan, index, training):
        generator = plan.generator(index)
        column = generator.permutation(training.n_classes) % 3 + 1
        return Member(column=column, features=generator.permutation(training.n_features)[:3])

    def vote_weight(self, member, training):
        return 1 - member.mistakes(training).mean()


class Arcing(SequentialEnsemble):
    def members(self, plan, training):
        mistakes = np.zeros(training.n_rows)
        for index in count():
            member = plan.fit(Member(row_weights=1 + mistakes**4, resample=True), index, training)
            mistakes += member.mistakes(training)
            yield replace(member, weight=1 + index)


class Disjoint(ParallelEnsemble):
    nested = False

    def member(self, plan, index, training):
        return Member(rows=np.arange(index, training.n_rows, self.n_estimators))


class LastWord(RandomSplits):
    """Ignores the vote, so a sweep must call its own `predict_proba`."""

    def predict_proba(self, X):
        return np.roll(super().predict_proba(X), len(self.estimators_), axis=1)


def chained_pairs(X, y, random_state):
    order = np.argsort([np.asarray(X)[y == label, 0].mean() for label in range(y.max() + 1)])
    return np.triu(np.ones((len(order), len(order) - 1), dtype=int))[np.argsort(order)] + 1


def least_support(code, support, weights):
    return np.where(code != 0, support, 1).min(axis=2) + 1e-9


def members_and_first_feature(estimator, X, y):
    """Needs the real ensemble and the real rows."""
    return len(estimator.estimators_) + float(np.mean(estimator.predict(np.asarray(X) * 0.5) == y))
