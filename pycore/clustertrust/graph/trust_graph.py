"""The nearest-neighbour graph of the landmarks, with the edge weights that TOC calls trust."""

from dataclasses import dataclass
from math import log
from typing import ClassVar, Self

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust.graph.neighbors import nearest_neighbors

LEAST_SQ_DISTANCE = 1e-12  # float32 cannot tell points apart below this


@dataclass(frozen=True)
class TrustKernel:
    """Gaussian weights for rows of squared distances, nearest first."""

    typical_sq_distance: float  # the median, to a nearest neighbour
    target: float  # the trust at that distance

    @property
    def sigma(self) -> float:
        return (self.typical_sq_distance / (-2 * log(self.target))) ** 0.5

    def fixed(self, backend: Backend, sq_distances: Array) -> Array:
        """Trust as published, with one width everywhere."""
        return backend.xp.exp(sq_distances * (log(self.target) / self.typical_sq_distance))

    def adaptive(self, backend: Backend, sq_distances: Array) -> Array:
        """Trust, widened in sparse regions so that a nearest neighbour has at least `target`."""
        nearest = backend.xp.clip(sq_distances[:, :1], self.typical_sq_distance, None)
        return backend.xp.exp(sq_distances * (log(self.target) / nearest))

    def normalized(self, backend: Backend, sq_distances: Array) -> Array:
        """Weights that sum to 1, and are wide enough to average over the whole neighbourhood."""
        xp = backend.xp
        weights = xp.exp(sq_distances / -xp.clip(sq_distances[:, -1:], 2 * self.sigma**2, None))
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class TrustGraph:
    """A row per landmark."""

    DEVICE_FIELDS: ClassVar = ("points", "weights", "neighbors", "sq_distances")

    points: Array
    weights: Array  # the cells that each landmark stands for
    neighbors: Array
    sq_distances: Array
    kernel: TrustKernel

    def __len__(self) -> int:
        return len(self.points)

    def smooth(self, backend: Backend, values: Array, n_steps: int, rate: float = 1) -> Array:
        """Move each row of `values`, step by step, part of the way to its neighbours' mean."""
        shares = rate * self.kernel.normalized(backend, self.sq_distances)
        for _ in range(n_steps):
            pulled = backend.neighbor_sums(values, self.neighbors, shares)
            values = pulled if rate == 1 else pulled + (1 - rate) * values
        return values

    def denoise(self, backend: Backend) -> Array:
        """The points drawn toward their neighbours, which removes noise and keeps populations."""
        return self.smooth(backend, self.points, tuning.DENOISING_STEPS, tuning.DENOISING_RATE)

    def edges_between(self, backend: Backend, groups: np.ndarray) -> np.ndarray:
        """How many edges, in either direction, join each pair of groups of landmarks."""
        n_groups, ends = int(groups.max()) + 1, backend.put(groups)
        pairs = (ends[:, None] * n_groups + ends[self.neighbors]).reshape(-1)
        counts = backend.get(backend.xp.bincount(pairs, minlength=n_groups**2))
        return counts.reshape(n_groups, -1) + counts.reshape(n_groups, -1).T

    def subgraph(self, backend: Backend, kept: np.ndarray) -> tuple[Self, Array]:
        """The graph of the `kept` landmarks, and the nearest of them to each of the old ones."""
        rows, others = backend.put(np.flatnonzero(kept)), backend.put(np.flatnonzero(~kept))
        points = self.points[rows]
        nearest_kept = backend.put(kept.cumsum() - 1)
        nearest_kept[others] = backend.nearest(self.points[others], points, 1)[0][:, 0]
        edges = nearest_kept[self.neighbors[rows]], self.sq_distances[rows]
        return type(self)(points, self.weights[rows], *edges, self.kernel), nearest_kept


def neighborhood_size(n_cells: int, n_neighbors: int) -> int:
    """The neighbours that each of `n_cells` gets."""
    return min(n_neighbors, max(n_cells // tuning.FEWEST_NEIGHBORHOODS, 2), n_cells - 1)


def build_trust_graph(
    backend: Backend, points: Array, weights: np.ndarray, centers: Array, k: int, target: float
) -> TrustGraph:
    """The graph of distinct `points`, searched in inverted lists around `centers`."""
    neighbors, sq_distances = nearest_neighbors(backend, points, centers, k)
    typical = max(float(np.median(backend.get(sq_distances[:, 0]))), LEAST_SQ_DISTANCE)
    on_device = backend.put(weights.astype(np.float32))
    return TrustGraph(points, on_device, neighbors, sq_distances, TrustKernel(typical, target))


def find_local_outliers(backend: Backend, graph: TrustGraph) -> np.ndarray:
    """Which landmarks, alone or in a small clump, lie unusually far from their k-th neighbour."""
    last = max(graph.neighbors.shape[1] - 2, 0)  # a landmark is one of its own neighbourhood
    own = backend.get(graph.sq_distances[:, last])
    around = np.maximum(own[backend.get(graph.neighbors[:, last])], np.median(own))
    return own > tuning.LOCAL_OUTLIER_RATIO**2 * around
