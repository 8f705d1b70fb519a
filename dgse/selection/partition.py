"""A division of the features into clusters, each around a medoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dgse.selection.geometry import FeatureGeometry


@dataclass(frozen=True, eq=False)
class Partition:
    """Clusters of a table's columns.

    Attributes
    ----------
    medoids : ndarray of shape (n_clusters,)
        Each cluster's central column, ascending.
    labels : ndarray of shape (n_features,)
        Each column's cluster, or -1 if it is in none.
    inertia : float
        The sum of the distances from the clustered columns to their medoids.
    geometry : FeatureGeometry
        The distances that were clustered.
    """

    medoids: np.ndarray
    labels: np.ndarray
    inertia: float
    geometry: FeatureGeometry

    @classmethod
    def of(cls, geometry: FeatureGeometry, owners: np.ndarray, at_least: int) -> Self:
        """From each varying column's medoid. Constant columns make up any shortfall of clusters."""
        varying, centres = geometry.varying, np.unique(owners)
        constants = np.delete(np.arange(geometry.n_features), varying)
        medoids = np.union1d(varying[centres], constants[: max(0, at_least - len(centres))])
        labels = np.full(geometry.n_features, -1)
        labels[varying] = np.searchsorted(medoids, varying[owners])
        labels[medoids] = np.arange(len(medoids))
        deviation = geometry.distances[owners, np.arange(len(owners))].sum(dtype=np.float64)
        return cls(medoids, labels, float(deviation) * geometry.unit, geometry)

    def around(self, kept: np.ndarray) -> Self:
        """One cluster for each kept column. Those that share one split it, and other clusters go."""
        distances, varying = self.geometry.distances, self.geometry.varying
        labels = self.labels[varying]
        medoid_of = np.full(len(self.labels), -1)
        medoid_of[kept] = kept
        picks = np.flatnonzero(np.isin(varying, kept))
        for cluster in np.unique(labels[picks]):
            members, rivals = np.flatnonzero(labels == cluster), picks[labels[picks] == cluster]
            if len(rivals) == 1:
                medoid_of[varying[members]] = self.medoids[cluster]
                continue
            nearest = distances[np.ix_(rivals, members)].argmin(axis=0)
            nearest[np.searchsorted(members, rivals)] = np.arange(len(rivals))
            for part in (members[nearest == rival] for rival in range(len(rivals))):
                medoid_of[varying[part]] = varying[medoid(distances, part)]
        medoids = np.unique(medoid_of[kept])
        labels = np.where(medoid_of < 0, -1, np.searchsorted(medoids, medoid_of))
        return type(self)(medoids, labels, self.inertia, self.geometry)


def medoid(distances: np.ndarray, members: np.ndarray) -> int:
    """The member nearest to all the others; of equals, the first."""
    totals = [distances[member, members].sum(dtype=np.float64) for member in members]
    return int(members[np.argmin(totals)])
