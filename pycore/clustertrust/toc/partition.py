"""Each landmark's cluster, and how strongly every cluster claims it."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils.kmeans import group_means
from clustertrust.graph.landmark_graph import LandmarkGraph
from clustertrust.toc.confidence import LEAST_WALK, landmark_support, walk_chances
from clustertrust.toc.hierarchy import Hierarchy


@dataclass(frozen=True)
class Partition:
    """Clusters are coded from 0, and `names` says what the user calls each code."""

    DEVICE_FIELDS: ClassVar = ("labels", "support", "top_two")

    names: np.ndarray
    centers: np.ndarray  # clusters by markers, in the data's units; NaN without landmarks
    hierarchy: Hierarchy
    labels: Array  # each landmark's cluster
    support: Array  # landmarks by clusters, from 0 to 1
    top_two: Array  # each landmark's best cluster, and its second best or -1

    def __len__(self) -> int:
        return len(self.names)

    def reordered(self, order: np.ndarray) -> Self:
        """On the host, with cluster `order[i]` as cluster i, under the name that i had."""
        new = recoding(order)
        return replace(
            self,
            centers=self.centers[order],
            labels=new[self.labels],
            support=self.support.take(order, axis=1),
            top_two=new[self.top_two],
        )


def recoding(order: np.ndarray) -> np.ndarray:
    """The new code of each old one. -1, for no cluster, picks the last entry and stays -1."""
    return np.append(order.argsort(), -1)


def build_partition(
    backend: Backend, graph: LandmarkGraph, hierarchy: Hierarchy, labels: Array, names: np.ndarray
) -> Partition:
    """The partition in which the landmarks have these `labels`."""
    xp, landmarks, n_clusters = backend.xp, graph.landmarks, len(names)
    walks = walk_chances(backend, landmarks, labels, n_clusters)
    support = landmark_support(backend, landmarks, graph.denoised, labels, walks)
    means, totals = group_means(backend, graph.denoised, landmarks.weights, labels, n_clusters)
    present = np.flatnonzero(totals)
    nearness = xp.zeros_like(walks)
    nearness[:, backend.put(present)] = _nearness(backend, graph, means[present])
    means, _ = group_means(backend, landmarks.points, landmarks.weights, labels, n_clusters)
    centers = graph.index.scaler.inverse_transform(np.where(totals[:, None] > 0, means, np.nan))
    top_two = _top_two(backend, (walks + LEAST_WALK) * nearness)
    return Partition(names, centers, hierarchy, labels, support, top_two)


def _top_two(backend: Backend, scores: Array) -> Array:
    """The columns of each row's two highest positive scores. `scores` is overwritten."""
    xp = backend.xp
    best = scores.argmax(axis=1)
    scores[xp.arange(len(scores), device=best.device), best] = 0
    second = xp.where(xp.amax(scores, axis=1) > 0, scores.argmax(axis=1), -1)
    return xp.stack([best, second], axis=1)


def _nearness(backend: Backend, graph: LandmarkGraph, means: np.ndarray) -> Array:
    """b / (a + b), for squared distances a to a cluster's mean and b to the nearest other."""
    xp = backend.xp
    if len(means) == 1:
        return xp.ones_like(graph.denoised[:, :1])
    points, centers = backend.cast(graph.denoised, xp.float64), backend.put(means)
    sq_distances = backend.row_products(points, points)[:, None] - 2 * points @ centers.T
    sq_distances += (centers * centers).sum(axis=1)
    least = 1e-6 * graph.landmarks.kernel.typical_sq_distance
    sq_distances = backend.cast(xp.clip(sq_distances, least, None), xp.float32)
    nearest = xp.arange(len(points), device=points.device), sq_distances.argmin(axis=1)
    own = sq_distances[nearest]
    nearness = own[:, None] / (own[:, None] + sq_distances)
    sq_distances[nearest] = np.inf
    nearness[nearest] = 1 / (1 + own / xp.amin(sq_distances, axis=1))
    return nearness
