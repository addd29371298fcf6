"""Micro-clusters of denoised landmarks, and the order in which they merge."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.kmeans import group_means, short_kmeans
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.valleys import find_valleys


@dataclass(frozen=True)
class Hierarchy:
    """On the host. A merge (a, b) puts group a into group b, which keeps its number."""

    micro_clusters: np.ndarray  # of each landmark
    merges: np.ndarray
    costs: np.ndarray = field(default_factory=lambda: np.empty(0))  # known only during a fit

    def __len__(self) -> int:
        return len(self.merges) + 1

    def groups_after(self, n_merges: int) -> np.ndarray:
        """Each micro-cluster's group."""
        return self._groups(self.merges[:n_merges])

    def cut(self, n_clusters: int) -> np.ndarray:
        """Each landmark's cluster."""
        groups = self.groups_after(len(self) - n_clusters)
        return np.unique(groups, return_inverse=True)[1][self.micro_clusters]

    def splitting_first(self, splits: np.ndarray) -> Self:
        """The hierarchy whose first splits are these, which count from 0 at the top.

        A split takes the absorbed group, which is the smaller, out of whatever holds the other.
        """
        is_late = np.isin(np.arange(len(self.merges))[::-1], splits)
        early, late = self.merges[~is_late], self.merges[is_late]
        return type(self)(self.micro_clusters, np.concatenate([early, self._groups(early)[late]]))

    def _groups(self, merges: np.ndarray) -> np.ndarray:
        groups = np.arange(len(self))
        for absorbed, into in merges[::-1].tolist():
            groups[absorbed] = groups[into]
        return groups


def build_hierarchy(
    backend: Backend, graph: TrustGraph, denoised: Array, n_clusters: int, rng: np.random.Generator
) -> Hierarchy:
    """A hierarchy that can be cut into `n_clusters`, which must not exceed the landmarks."""
    usual = int(np.clip(len(graph) // tuning.LANDMARKS_PER_MICRO_CLUSTER, *tuning.MICRO_CLUSTERS))
    n_micro = max(usual, tuning.MICRO_CLUSTERS_PER_CLUSTER * n_clusters)
    micro_clusters = backend.get(short_kmeans(backend, denoised, n_micro, 5, rng)[1])
    micro_clusters = np.unique(micro_clusters, return_inverse=True)[1]
    if micro_clusters.max() < n_clusters - 1:  # denoising made a tiny set's landmarks coincide
        micro_clusters = np.arange(len(graph))
    return Hierarchy(
        micro_clusters, *_merge_order(_Groups(backend, graph, denoised, micro_clusters))
    )


class _Groups:
    """What the cost of a merge needs to know of each group."""

    def __init__(
        self, backend: Backend, graph: TrustGraph, denoised: Array, micro_clusters: np.ndarray
    ) -> None:
        n_groups, groups = int(micro_clusters.max()) + 1, backend.put(micro_clusters)
        self.centers, self.weights = group_means(backend, denoised, graph.weights, groups, n_groups)
        self.means, _ = group_means(backend, graph.points, graph.weights, groups, n_groups)
        offsets = graph.points - backend.put(self.means.astype(np.float32))[groups]
        variances, _ = group_means(backend, offsets * offsets, graph.weights, groups, n_groups)
        self.variances = variances.sum(axis=1)
        on_host = backend.get(denoised)
        levels = backend.put(find_valleys(backend, graph, on_host).levels(on_host))
        self.levels, _ = group_means(backend, levels, graph.weights, groups, n_groups)
        self.sizes = np.bincount(micro_clusters).astype(float)
        self.edges = graph.edges_between(backend, micro_clusters)
        self.short_border = tuning.BORDER_CELLS * graph.neighbors.shape[1]
        self.prior = graph.kernel.typical_sq_distance

    def costs(self, group: int, others: np.ndarray) -> np.ndarray:
        """The cost of merging `group` with each of the `others`. docs/toc.md has the formula."""
        # One marker that differs much says more than many that differ a little.
        gap = np.abs(self.centers[others] - self.centers[group]).max(axis=1)
        valley = np.abs(self.levels[others] - self.levels[group]).max(axis=1).clip(max=1)
        # A group of a few landmarks understates its own spread.
        spreads = np.sqrt(self.variances + self.prior / self.sizes)
        is_smaller = self.weights[others] < self.weights[group]
        smaller = np.where(is_smaller, self.sizes[others], self.sizes[group])
        edges = self.edges[group, others]
        isolation = smaller / (edges + self.short_border)
        cells_each = np.minimum(self.weights[others], self.weights[group]) / smaller
        return (
            gap**2
            * (spreads[others] * spreads[group])
            * isolation**tuning.ISOLATION_POWER
            * (1 + tuning.GAP_EDGES / (edges + 1))
            * cells_each**tuning.WEIGHT_POWER
            * np.exp(tuning.VALLEY_WEIGHT * valley)
        )

    def merge(self, absorbed: int, into: int) -> None:
        share = self.weights[absorbed] / (self.weights[absorbed] + self.weights[into])
        gap = self.means[absorbed] - self.means[into]
        widening = self.variances[absorbed] - self.variances[into] + (1 - share) * gap @ gap
        self.variances[into] += share * widening
        for values in (self.means, self.centers, self.levels):
            values[into] += share * (values[absorbed] - values[into])
        self.weights[into] += self.weights[absorbed]
        self.sizes[into] += self.sizes[absorbed]
        self.edges[into] += self.edges[absorbed]
        self.edges[:, into] = self.edges[into]


def _merge_order(groups: _Groups) -> tuple[np.ndarray, np.ndarray]:
    """The merges, cheapest first, and their costs."""
    n_groups = len(groups.weights)
    costs = np.full((n_groups, n_groups), np.inf)
    for group in range(1, n_groups):
        costs[group, :group] = costs[:group, group] = groups.costs(group, np.arange(group))
    partners, alive = costs.argmin(axis=1), np.arange(n_groups)
    merges, paid = np.empty((n_groups - 1, 2), dtype=np.int64), np.empty(n_groups - 1)
    for step in range(n_groups - 1):
        absorbed = alive[costs[alive, partners[alive]].argmin()]
        into = partners[absorbed]
        if groups.weights[absorbed] > groups.weights[into]:
            absorbed, into = into, absorbed
        merges[step], paid[step] = (absorbed, into), costs[absorbed, into]
        groups.merge(absorbed, into)
        alive = alive[alive != absorbed]
        costs[into, alive] = costs[alive, into] = groups.costs(into, alive)
        costs[:, absorbed] = costs[into, into] = np.inf
        # Other rows may now have a cheaper partner in `into`, but its own row knows that.
        stale = alive[(partners[alive] == absorbed) | (partners[alive] == into) | (alive == into)]
        partners[stale] = costs[stale].argmin(axis=1)
    return merges, paid
