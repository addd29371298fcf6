"""Each landmark's cluster, and how strongly every cluster claims it."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils.kmeans import group_means
from clustertrust.graph.landmark_graph import LandmarkGraph
from clustertrust.toc.confidence import LEAST_WALK, landmark_margins, landmark_support, walk_chances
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
    landmarks, n_clusters = graph.landmarks, len(names)
    walks = walk_chances(backend, landmarks, labels, n_clusters)
    margins = landmark_margins(backend, landmarks, graph.denoised, labels, n_clusters)
    support = landmark_support(backend, landmarks, graph.denoised, labels, walks, margins)
    means, totals = group_means(backend, landmarks.points, landmarks.weights, labels, n_clusters)
    centers = graph.index.scaler.inverse_transform(np.where(totals[:, None] > 0, means, np.nan))
    top_two = _top_two(backend, (walks + LEAST_WALK) * margins)
    return Partition(names, centers, hierarchy, labels, support, top_two)


def _top_two(backend: Backend, scores: Array) -> Array:
    """The columns of each row's two highest positive scores. `scores` is overwritten."""
    xp = backend.xp
    best = scores.argmax(axis=1)
    scores[xp.arange(len(scores), device=best.device), best] = 0
    second = xp.where(xp.amax(scores, axis=1) > 0, scores.argmax(axis=1), -1)
    return xp.stack([best, second], axis=1)
