"""Micro-clusters of denoised landmarks, and the order in which they merge."""

from dataclasses import dataclass

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils.kmeans import group_means, short_kmeans
from clustertrust.graph.trust_graph import TrustGraph

LANDMARKS_PER_MICRO_CLUSTER = 20
MICRO_CLUSTERS = (60, 300)  # the fewest and the most, unless many clusters are asked for
MICRO_CLUSTERS_PER_CLUSTER = 3
BORDER_CELLS = 12  # a border shorter than this many cells' edges is too noisy to count in full
NOISE_SHARE = 0.2  # of the usual variance of a marker
GAP_EDGES = 10  # groups that share fewer edges than this hardly touch at all


@dataclass(frozen=True)
class Hierarchy:
    """On the host. A merge (a, b) puts group a into group b, which keeps its number."""

    micro_clusters: np.ndarray  # of each landmark
    merges: np.ndarray

    def __len__(self) -> int:
        return len(self.merges) + 1

    def groups_after(self, n_merges: int) -> np.ndarray:
        """Each micro-cluster's group."""
        groups = np.arange(len(self))
        for absorbed, into in self.merges[:n_merges][::-1].tolist():
            groups[absorbed] = groups[into]
        return groups

    def cut(self, n_clusters: int) -> np.ndarray:
        """Each landmark's cluster."""
        groups = self.groups_after(len(self) - n_clusters)
        return np.unique(groups, return_inverse=True)[1][self.micro_clusters]


def build_hierarchy(
    backend: Backend, graph: TrustGraph, denoised: Array, n_clusters: int, rng: np.random.Generator
) -> Hierarchy:
    """A hierarchy that can be cut into `n_clusters`, which must not exceed the landmarks."""
    usual = int(np.clip(len(graph) // LANDMARKS_PER_MICRO_CLUSTER, *MICRO_CLUSTERS))
    n_micro = max(usual, MICRO_CLUSTERS_PER_CLUSTER * n_clusters)
    micro_clusters = backend.get(short_kmeans(backend, denoised, n_micro, 5, rng)[1])
    micro_clusters = np.unique(micro_clusters, return_inverse=True)[1]
    if (
        micro_clusters.max() < n_clusters - 1
    ):  # denoising made the few landmarks of a tiny set coincide
        micro_clusters = np.arange(len(graph))
    return Hierarchy(
        micro_clusters, _merge_order(_Groups(backend, graph, denoised, micro_clusters))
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
        self.variances, _ = group_means(backend, offsets * offsets, graph.weights, groups, n_groups)
        self.sizes = np.bincount(micro_clusters).astype(float)
        self.edges = graph.edges_between(backend, micro_clusters)
        self.short_border = BORDER_CELLS * graph.neighbors.shape[1]
        # A group of a few landmarks understates its own spread, and so does a silent marker.
        usual = np.average(self.variances, axis=0, weights=self.weights).sum()
        self.prior = usual + graph.kernel.typical_sq_distance
        self.noise = NOISE_SHARE * (usual or self.prior) / graph.points.shape[1]
        self.spreads = self.variances.sum(axis=1) + self.prior / self.sizes

    def costs(self, group: int, others: np.ndarray) -> np.ndarray:
        """The cost of merging `group` with each of the `others`: the product of four terms.

        - distance: sum(gap ** 4) ** (3/8), for each marker's gap between the denoised means
        - contrast: sqrt(max(gap ** 2 / variance) * the two groups' total variances)
        - isolation: (n / (edges + short_border)) ** 1.5 * (1 + GAP_EDGES / (edges + 1)), for the
          smaller group's n landmarks and the edges that join the two
        - the cube root of the cells that each of those landmarks stands for

        The exponents were tuned on the labelled sets of benchmarks/toc_accuracy.py.
        """
        gaps = np.square(self.centers[others] - self.centers[group])
        # Fourth powers: one marker that differs much says more than many that differ a little.
        distance = np.einsum("ij,ij->i", gaps, gaps) ** 0.375
        clearest = (gaps / (self.variances[others] + (self.variances[group] + self.noise))).max(1)
        is_smaller = self.weights[others] < self.weights[group]
        smaller = np.where(is_smaller, self.sizes[others], self.sizes[group])
        # Debris is sampled far more densely than the rest, and would pass for a large population.
        cells_each = np.minimum(self.weights[others], self.weights[group]) / smaller
        edges = self.edges[group, others]
        isolation = (smaller / (edges + self.short_border)) ** 1.5 * (1 + GAP_EDGES / (edges + 1))
        contrast = np.sqrt(clearest * self.spreads[others] * self.spreads[group])
        return distance * contrast * isolation * np.cbrt(cells_each)

    def merge(self, absorbed: int, into: int) -> None:
        share = self.weights[absorbed] / (self.weights[absorbed] + self.weights[into])
        gap = self.means[absorbed] - self.means[into]
        widening = self.variances[absorbed] - self.variances[into] + (1 - share) * gap * gap
        self.variances[into] += share * widening
        self.means[into] += share * gap
        self.centers[into] += share * (self.centers[absorbed] - self.centers[into])
        self.weights[into] += self.weights[absorbed]
        self.sizes[into] += self.sizes[absorbed]
        self.spreads[into] = self.variances[into].sum() + self.prior / self.sizes[into]
        self.edges[into] += self.edges[absorbed]
        self.edges[:, into] = self.edges[into]


def _merge_order(groups: _Groups) -> np.ndarray:
    n_groups = len(groups.weights)
    costs = np.full((n_groups, n_groups), np.inf)
    for group in range(1, n_groups):
        costs[group, :group] = costs[:group, group] = groups.costs(group, np.arange(group))
    partners, alive = costs.argmin(axis=1), np.arange(n_groups)
    merges = np.empty((n_groups - 1, 2), dtype=np.int64)
    for step in range(n_groups - 1):
        absorbed = alive[costs[alive, partners[alive]].argmin()]
        into = partners[absorbed]
        merges[step] = absorbed, into
        groups.merge(absorbed, into)
        alive = alive[alive != absorbed]
        costs[into, alive] = costs[alive, into] = groups.costs(into, alive)
        costs[:, absorbed] = costs[into, into] = np.inf
        # Other rows may now have a cheaper partner in `into`, but its own row knows that.
        stale = alive[(partners[alive] == absorbed) | (partners[alive] == into) | (alive == into)]
        partners[stale] = costs[stale].argmin(axis=1)
    return merges
