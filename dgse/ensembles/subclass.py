"""The Generic Subclass Ensemble."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dgse.codes import code_imbalance, shortest_valid_prefix
from dgse.codes.decoding import DECODINGS, Rule, check_rule
from dgse.codes.validation import check_code_size
from dgse.ensembles.base import BaseEnsemble, check_n_estimators
from dgse.ensembles.coding import build_code
from dgse.ensembles.inputs import TrainingSet
from dgse.ensembles.member import FittedMember, Member
from dgse.ensembles.plan import Common, Plan

# From about 55 classes on, the default code is longer than this.
LONG_CODE = 2_000


@dataclass(frozen=True, kw_only=True)
class SubclassPlan(Plan):
    code: np.ndarray  # at its own length; longer ensembles repeat it

    def member(self, index: int) -> Member:
        return Member(column=self.code[:, index % self.code.shape[1]])

    def fit_member(self, index: int, training: TrainingSet) -> FittedMember:
        fitted = self.fit(self.member(index), index, training)
        accuracy, by_class = self.accuracies(fitted, training)
        return replace(fitted, weight=accuracy, class_accuracy=by_class)

    def code_of(self, columns: list[np.ndarray]) -> np.ndarray:
        return np.column_stack(columns)


class SubclassEnsembleClassifier(BaseEnsemble):
    """Generic Subclass Ensemble: each column of a code matrix trains one member on some of the classes.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        The base learner; by default `TanhMLPClassifier`. A ``class_weight`` dict on it is keyed by your
        labels, and is applied as row weights.
    coding : str, callable or array-like of shape (n_classes, n_members), default="equidistant"
        "equidistant", "exhaustive", "distance", "mutual_information", "ovo", "ova", "random",
        "sparse_random" or "decoc" (see `dgse.codes`), or your own integer matrix, with rows in the order of
        ``classes_``. A 0 leaves a class out of a column; classes that share any other symbol form one
        meta-class.
        A function ``(X, y, random_state)`` returns such a matrix from the training rows; `y` holds
        positions in ``classes_``, and `random_state` is an integer.
    block_sizes : sequence of int, optional
        Classes per column of the equidistant and exhaustive codes. Larger blocks give shorter codes.
    n_estimators : int, optional
        Number of members; by default the code's own length. More repeat the code with fresh seeds. Fewer
        take its first columns, which must still tell every pair of classes apart.
    decoding : str or callable, default="hamming"
        "hamming" picks the codeword with the least weighted mismatch per column it takes part in; ties go
        to the members' probabilities, then to class order. "likelihood" uses the probabilities alone.
        "plain_hamming", "euclidean", "loss_based" and "loss_weighted" are the ECOC decodings of Escalera,
        Pujol and Radeva, the last two with the exponential loss; their ties go to class order.
        A function ``(code, support, weights)`` returns non-negative scores of shape (n_samples,
        n_classes), which are scaled to probabilities. ``support[row, class, member]`` is the probability
        that the member gives to the class's symbol, and 0 where the code leaves the class out. With
        further parameters named ``margins`` and ``class_accuracy``, it also gets that symbol's log odds
        against the likeliest other, and each member's training accuracy by class and member.
        The decoding can be changed after `fit`.
    class_weight : "balanced" or dict, optional
        Weights the rows of each class: inversely to its size, or by a dict of label to weight.
    n_jobs : int, optional
        Members to train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the members, the random codes and the mutual information's sample.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    code_matrix_ : ndarray of shape (n_classes, n_members)
    estimators_ : list of classifiers
        Each predicts the symbols of its column.
    weights_ : ndarray of shape (n_members,)
        Each member's accuracy on its own training rows.
    imbalance_ : int
        The most columns that any pair of classes shares, less the fewest: 0 for an equidistant code.
    linkage_ : ndarray of shape (n_classes - 1, 4) or None
        The class dendrogram behind a hierarchical code, in SciPy's format.

    Notes
    -----
    Members are trained on code symbols, not on your labels. An encoder inside the learner sees only its
    member's classes, so let it ignore unknown categories, or put it in front of the ensemble. A learner
    without ``predict_proba`` gives the softmax of its ``decision_function``, or else 1 for its vote. A
    learner that does not take ``sample_weight`` is refused if rows are weighted.

    The equidistant code has all pairs in round-robin order, the smallest balanced layer of triples and, up to
    6 classes, all quadruples. A layer of larger blocks is exact up to 70 subsets, and otherwise a
    near-balanced cover. The hierarchical codes use average linkage on standardised rows. Their mutual
    information is Torkkola's quadratic one, on up to 100 rows a class and with equal priors, since rare
    classes would otherwise merge first.

    References
    ----------
    Bagheri, Gao and Escalera, "Generic Subclass Ensemble: A Novel Approach to Ensemble Classification".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ensemble = SubclassEnsembleClassifier(random_state=0).fit(X, y)
    >>> ensemble.code_matrix_.tolist()
    [[0, 1, 1, 1], [1, 0, 2, 2], [2, 2, 0, 3]]
    >>> ensemble.predict(X[::50]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        coding: str | ArrayLike | Callable[..., ArrayLike] = "equidistant",
        block_sizes: Sequence[int] | None = None,
        n_estimators: int | None = None,
        decoding: str | Callable[..., ArrayLike] = "hamming",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.coding = coding
        self.block_sizes = block_sizes
        self.n_estimators = n_estimators
        self.decoding = decoding
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def plan(self, common: Common, training: TrainingSet) -> Plan:
        rule = self._rule()
        code, linkage = build_code(self.coding, self.block_sizes, training, common.seed)
        shortest = shortest_valid_prefix(code)
        size = code.shape[1] if self.n_estimators is None else check_n_estimators(self.n_estimators)
        if size < shortest:
            raise ValueError(
                f"n_estimators={size} is too few: this code needs a minimum of {shortest} members to tell "
                f"every pair of the {len(code)} classes apart."
            )
        check_code_size(len(code), size)
        if LONG_CODE < size <= code.shape[1]:
            warnings.warn(
                f"This code trains {size:,} members for {len(code)} classes, which is slow and makes a large "
                "model. The method subclass_auto (SubclassAutoClassifier) trains only those that it needs.",
                stacklevel=2,
            )
        return SubclassPlan(
            common=common, size=size, rule=rule, shortest=shortest, code=code, linkage=linkage
        )

    def adopt(self, plan: Plan, members: list[Any], training: TrainingSet) -> None:
        super().adopt(plan, members, training)
        self.imbalance_ = code_imbalance(self.code_matrix_)
        self.linkage_ = plan.linkage

    def _rule(self) -> Rule:
        return check_rule(self.decoding, DECODINGS)
