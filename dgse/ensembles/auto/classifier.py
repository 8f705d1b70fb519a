"""The subclass ensemble to pick when in doubt."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.ensembles.auto.panel import PANEL, ExpertChoice, Panel, choose_panel
from dgse.ensembles.auto.plan import AutoPlan
from dgse.ensembles.auto.probe import first_stage
from dgse.ensembles.auto.split import InnerSplit
from dgse.ensembles.base import BaseEnsemble
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.plan import Common, Plan
from dgse.learners.blend.pair import PairBlendClassifier
from dgse.learners.experts.rows import Shape
from dgse.runtime.pairs import PairBlend
from dgse.runtime.pool import ExpertPool
from dgse.runtime.regions import FittedRegions, RegionMember
from dgse.runtime.text import TextFeatures


class SubclassAutoClassifier(BaseEnsemble):
    """A pool of experts, with a member for each pair of classes on which one does better. It needs no tuning.

    The pool has gradient boosting, extra trees, discriminant analysis, kernel machines and a neural network.
    An expert that adds little on the first held-out rows is dropped. The pairs of classes that the pool
    confuses get members only if held-out rows show a clear gain. Those rows keep the `groups` given to `fit`
    together. Features must be dense and finite, and need no scaling.

    Those experts learn from samples. From 60,000 rows on, members by region learn from every row, unless
    held-out rows show that they add nothing. Two trees each cut the table into up to 512 regions, and each
    region gets a small model of the classes that occur there. These take the place of the members by pair.
    However many rows there are, their arrays take at most 100 MB.

    Parameters
    ----------
    experts : list of str or dict, optional
        Some of ``expert_names``, or a dict of your own names to any classifiers or to those names. A
        classifier gets the features unscaled. By default, all of ``expert_names`` that suit the table.
    budget : float, optional
        CPU seconds for a fit, as `estimate_seconds` counts them. No clock is read, so the result does not
        depend on the machine. To keep within it the fit samples rows, and then leaves out the costliest
        experts. A generous budget gives a table of over 20,000 rows more rows, trees and iterations.
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
    n_jobs : int, optional
        Experts and members to train at once, through joblib. It does not change the result.
    random_state : int or RandomState, optional
        Seeds the held-out parts, the experts and the members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    expert_weights_ : dict of str to float
        What multiplies each expert's log probabilities; 0 if it was dropped.
    left_out_ : list of str
        What the budget cut, such as "the expert kernel".
    code_ : ndarray of shape (n_classes, n_members)
        A column for each member, by region or by pair. Its classes are numbered from 1, and the rest are 0.
    estimators_ : list
        The members. One for a pair has ``expert_weights_``, which say what its two classes rely on.
    pairs_ : ndarray of shape (n_pairs, 2)
        The labels of the pairs that have members, the most confused first. Often there are none.
    confusion_ : ndarray of shape (n_pairs,)
        Each pair's share of the pool's confusion on held-out rows.
    weights_ : ndarray of shape (n_pairs,)
        The accuracy of each pair's member on held-out rows of its two classes. Decoding does not use it.
    member_share_ : float
        How far predictions move from the pool's odds (0) to those of the pairs' members (1).

    Notes
    -----
    An expert gets a weighted sample, which favours rare classes, of a table that exceeds its rows (given in
    brackets). One that does not suit the table is skipped, unless none does. K is the number of classes.

    - trees, coarse_trees, oblique_trees (50,000): extra trees that are fully grown, do not split 12 rows or
      fewer, or may also cut along Fisher's discriminants and the principal components.
    - boosting (50,000), deep_boosting (500,000): LightGBM with early stopping and up to 64 or 500 leaves, for
      at most 40 classes. They need 12 rows a class, and 10,000 rows.
    - linear, quadratic (100,000): discriminant analysis with shrinkage, and a Student's t for each class.
    - kernel, smooth_kernel (6,000): ridge regression on a Laplace or Gaussian kernel with 400√K or 150√K
      centres, for at most 200 classes.
    - network (50,000): `TanhMLPClassifier` with 32 hidden units, for at most 200 classes.
    - ngrams, embeddings: linear models of a table's text columns, which `TableEncoder` supplies.
    - regions (every row): each member is extra trees, discriminant analysis, a network, a kernel machine or
      boosting, whichever a probe of a few regions favours for its cost. A member has at most 250,000 rows
      or 10 million values. Regions that hold thousands of classes each may exceed the 100 MB.

    A classifier of your own gets one thread and a seed, and is fitted up to five times. Only the ratios of
    sample weights matter; `class_weight` multiplies the calibrated probabilities. A class with one row or one
    group is learnt but not calibrated; if no group can be held out, the experts get equal weights.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> SubclassAutoClassifier(random_state=0).fit(X, y).predict(X[::50]).tolist()
    [0, 1, 2]
    >>> own = SubclassAutoClassifier(experts={"bayes": GaussianNB(), "trees": "trees"}, random_state=0)
    >>> list(own.fit(X, y).expert_weights_)
    ['bayes', 'trees']
    """

    expert_names = tuple(PANEL)

    def __init__(
        self,
        experts: ExpertChoice = None,
        *,
        budget: float | None = None,
        class_weight: str | dict[Any, float] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.experts = experts
        self.budget = budget
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def estimators_(self) -> list[PairBlend | RegionMember]:  # type: ignore[override]
        return [*self.to_runtime().members, *self._region_members()]

    @property
    def member_share_(self) -> float:
        return self.to_runtime().member_share

    @property
    def pairs_(self) -> np.ndarray:
        pool = self.to_runtime()
        return self.classes_[pool.learnt][pool.pairs]

    @property
    def code_(self) -> np.ndarray:
        pool = self.to_runtime()
        columns = [*pool.pairs, *(member.classes for member in self._region_members())]
        dtype = np.min_scalar_type(-1 - max(map(len, columns), default=0))
        code, learnt = np.zeros((len(pool.learnt), len(columns)), dtype), np.flatnonzero(pool.learnt)
        for index, classes in enumerate(columns):
            code[learnt[classes], index] = np.arange(1, len(classes) + 1)
        return code

    def estimate_seconds(
        self, n_rows: int, n_features: int, n_classes: int, n_whole_rows: int | None = None
    ) -> float:
        """Estimate the CPU time of a fit from the table's shape alone, on one core of a recent server.

        Parameters
        ----------
        n_rows, n_features, n_classes : int
        n_whole_rows : int, optional
            If those rows are a sample, the rows of the whole table, from which only regions learn.

        Returns
        -------
        float
            It is at most `budget`, unless even the cheapest expert on a small sample takes longer.
        """
        return self._panel(Shape(n_rows, n_features, n_classes), n_rows, n_whole_rows).seconds

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The pool's probabilities, revised by any members.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        pool = self.to_runtime()
        dense = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return pool.probabilities(X if isinstance(X, TextFeatures) else dense)  # type: ignore[arg-type]

    # The members only revise the pool, so the first few are no ensemble of their own.
    staged_predict = available_if(lambda _: False)(BaseEnsemble.staged_predict)
    staged_predict_proba = available_if(lambda _: False)(BaseEnsemble.staged_predict_proba)

    def to_runtime(self) -> ExpertPool:
        """What a model file stores. Internal to dgse."""
        check_is_fitted(self, "expert_weights_")
        return self._pool

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        split = InnerSplit.of(training, common.class_weights, np.random.default_rng(common.seed))
        panel = self._panel(split.shape, split.n_independent_rows, training.n_whole_rows)
        return first_stage(common, split, panel, training)

    def adopt(self, plan: Plan, members: list[Any], training: TrainingSet) -> None:
        assert isinstance(plan, AutoPlan)
        self._pool, self.expert_weights_, pairs = plan.finish(members, training)
        self.classes_ = training.classes
        self.left_out_ = plan.panel.left_out
        self.confusion_ = pairs.confusion
        self.weights_ = np.array([trial.accuracy for trial in pairs.trials])

    def _region_members(self) -> list[RegionMember]:
        regions = (expert for expert in self.to_runtime().experts if isinstance(expert, FittedRegions))
        return [member for expert in regions for member in expert.members]

    def _learner(self) -> PairBlendClassifier:
        return PairBlendClassifier()  # which takes the same input

    def _panel(self, shape: Shape, n_independent_rows: int, n_whole_rows: int | None) -> Panel:
        budget = self.budget
        if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) <= math.inf):
            raise ValueError(f"budget must be a positive number of seconds, or None; got {budget!r}.")
        return choose_panel(self.experts, shape, budget, n_independent_rows, n_whole_rows)
