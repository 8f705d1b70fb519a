"""Selection by clustering, in three steps: measure the features, cluster them, keep one from each cluster.

The steps are apart so that callers can share them: the distances hold for any k, clustering and
representative, and the clusters for any labels.
"""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from dgse.selection.discriminant import CLUSTERS_PER_KEPT_FEATURE, most_discriminant
from dgse.selection.geometry import METRICS, FeatureGeometry, measure_geometry
from dgse.selection.parameters import ACCEPTED_INPUT, check_choice, check_count, finite_values
from dgse.selection.partition import Partition
from dgse.selection.relevance import Scatter, most_relevant

_REPRESENTATIVES = ("medoid", "relevance", "discriminant")


class BaseClusterSelector(SelectorMixin, BaseEstimator):
    """All of a clustering selector but the clustering, which is `_find_owners`."""

    k: int
    metric: str
    standardize: bool
    representative: str

    medoid_indices_: np.ndarray
    representative_indices_: np.ndarray
    labels_: np.ndarray
    inertia_: float

    @abstractmethod
    def _find_owners(self, geometry: FeatureGeometry, n_clusters: int) -> np.ndarray:
        """Each varying feature's medoid, as a row of the distances. There are exactly `n_clusters`."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Cluster the columns of `X` and choose the features to keep.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,), default=None
            Class labels. ``representative="medoid"`` ignores them.

        Returns
        -------
        self : object
            The fitted selector.
        """
        fit_measured(self, measure_features(self, X), X, y)
        return self

    def get_feature_groups(self, input_features: ArrayLike | None = None) -> dict[str, list[str]]:
        """Tell which features each kept feature stands for.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of all input features, as for `get_feature_names_out`.

        Returns
        -------
        groups : dict of str to list of str
            For each kept feature, in the order of the output columns, the features of its cluster,
            itself included.
        """
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return {
            names[kept]: names[self.labels_ == self.labels_[kept]].tolist()
            for kept in self.get_support(indices=True)
        }

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "representative_indices_")
        mask = np.zeros(len(self.labels_), dtype=bool)
        mask[self.representative_indices_] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = self.representative != "medoid"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def measurement_of(selector: Any) -> Hashable | None:
    """What the selector's distances depend on, if it has any to share. Equal keys give equal distances."""
    # A subclass with a `fit` of its own must have it called.
    shares = getattr(type(selector), "fit", None) is BaseClusterSelector.fit
    return (repr(selector.metric), repr(selector.standardize)) if shares else None


def measure_features(selector: BaseClusterSelector, X: Any) -> FeatureGeometry:
    """Validate `X` and measure it. Of the selector, only `metric` and `standardize` are read."""
    check_choice("metric", selector.metric, METRICS)
    check_choice("standardize", selector.standardize, (True, False))
    return measure_geometry(finite_values(selector, X), selector.metric, bool(selector.standardize))


def fit_measured(selector: Any, geometry: FeatureGeometry, X: Any, y: Any) -> Any:
    """Fit `selector` in place, given what `measure_features` returned for the same `X`."""
    return fit_partitioned(selector, partition_features(selector, geometry), X, y)


def partition_features(selector: BaseClusterSelector, geometry: FeatureGeometry) -> Partition:
    """Cluster the measured features into as many clusters as the selector chooses from."""
    k = check_count(selector.k, geometry.n_features)
    check_choice("representative", selector.representative, _REPRESENTATIVES)
    wanted = k * CLUSTERS_PER_KEPT_FEATURE if selector.representative == "discriminant" else k
    return Partition.of(geometry, selector._find_owners(geometry, min(wanted, len(geometry.varying))), k)


def fit_partitioned(selector: Any, partition: Partition, X: Any, y: Any) -> Any:
    """Fit `selector` in place, given what `partition_features` returned for it."""
    if selector.representative == "medoid":
        validate_data(selector, X, skip_check_array=True)
        kept = partition.medoids.copy()
    else:
        scatter = Scatter.of(*validate_data(selector, X, y, **ACCEPTED_INPUT))
        if selector.representative == "relevance":
            kept = most_relevant(scatter, partition.labels, partition.medoids)
        else:
            kept = most_discriminant(scatter, partition.labels, selector.k)
            partition = partition.around(kept)
            kept = kept[np.argsort(partition.labels[kept])]
    selector.medoid_indices_, selector.representative_indices_ = partition.medoids, kept
    selector.labels_, selector.inertia_ = partition.labels, partition.inertia
    return selector
