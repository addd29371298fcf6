"""Any cell's place among the landmarks: its nearest ones, and its outlier score."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust.graph.neighbors import InvertedLists, lists_from_graph
from clustertrust.graph.scaling import Scaler
from clustertrust.graph.trust_graph import TrustGraph, TrustKernel

CELL_NEIGHBORS = 6  # as in the published method's states
SAME_POINT = 1e-6  # of a typical squared distance: all that rounding can add


@dataclass(frozen=True)
class CellNeighbors:
    """A row per cell. They do not depend on the clusters, so a new partition needs no search."""

    DEVICE_FIELDS: ClassVar = ("landmark", "neighbors", "sq_distances", "outlier_score")

    landmark: Array  # int32: the landmark that the cell is, or -1
    neighbors: Array  # int32: its nearest other landmarks
    sq_distances: Array
    outlier_score: Array  # 0 up to the median cell's, and above 1 for an outlier


@dataclass(frozen=True)
class NeighborIndex:
    """Places cells among the landmarks.

    A cell's raw outlier score is its distance from the mean of its neighbours, over the distance
    that is usual around the nearest of them.
    """

    DEVICE_FIELDS: ClassVar = ("lists", "local_residual")

    scaler: Scaler
    lists: InvertedLists
    n_neighbors: int
    kernel: TrustKernel
    local_residual: Array  # the usual squared distance, around each landmark
    outlier_median: float = 0
    outlier_threshold: float = 1

    def query(self, backend: Backend, values: np.ndarray) -> CellNeighbors:
        xp = backend.xp
        points = self.scaler.transform(backend, values)
        found, sq_distances = self.lists.search(backend, points, self.n_neighbors + 1)
        is_landmark = sq_distances[:, :1] <= SAME_POINT * self.kernel.typical_sq_distance
        neighbors = xp.where(is_landmark, found[:, 1:], found[:, :-1])
        residuals = _residuals(backend, points, self.lists.points, neighbors)
        return CellNeighbors(
            backend.cast(xp.where(is_landmark[:, 0], found[:, 0], -1), xp.int32),
            backend.cast(neighbors, xp.int32),
            xp.where(is_landmark, sq_distances[:, 1:], sq_distances[:, :-1]),
            self.rescale(xp.sqrt(residuals / self.local_residual[neighbors[:, 0]])),
        )

    def rescale(self, raw_scores: Array) -> Array:
        span = self.outlier_threshold - self.outlier_median
        return ((raw_scores - self.outlier_median) * (1 / span)).clip(min=0)


def build_index(
    backend: Backend, scaler: Scaler, graph: TrustGraph, centers: Array
) -> NeighborIndex:
    """An index that gives raw outlier scores. `set_outlier_threshold` comes next."""
    k = min(CELL_NEIGHBORS, graph.neighbors.shape[1], len(graph) - 1)
    neighbors = backend.copy(graph.neighbors[:, :k])
    residuals = _residuals(backend, graph.points, graph.points, neighbors)
    # On a lattice most cells are exactly the mean of their neighbours.
    least = graph.kernel.typical_sq_distance / (k * graph.points.shape[1])
    usual = max(float(np.median(backend.get(residuals))), least)
    local = (
        graph.smooth(backend, residuals[:, None], n_steps=6)[:, 0] + tuning.SHARED_RESIDUAL * usual
    )
    lists = lists_from_graph(backend, graph.points, centers, graph.neighbors)
    return NeighborIndex(scaler, lists, k, graph.kernel, local)


def set_outlier_threshold(
    index: NeighborIndex, cells: CellNeighbors, rows: np.ndarray
) -> tuple[NeighborIndex, CellNeighbors]:
    """Scale the raw outlier scores, on the host, to what is usual among `rows` of the cells."""
    median, high = np.quantile(cells.outlier_score[rows], [0.5, tuning.THRESHOLD_QUANTILE]).tolist()
    median = max(median, tuning.LEAST_MEDIAN)
    threshold = median * float(np.clip(high / median, *tuning.THRESHOLD_LIMITS))
    index = replace(index, outlier_median=median, outlier_threshold=threshold)
    return index, replace(cells, outlier_score=index.rescale(cells.outlier_score))


def _residuals(backend: Backend, points: Array, landmarks: Array, neighbors: Array) -> Array:
    """The squared 4-norm of the way from the neighbours' mean, in which one odd marker shows."""
    xp = backend.xp
    equal = xp.full_like(neighbors, 1 / neighbors.shape[1], dtype=xp.float32)
    gaps = backend.neighbor_sums(landmarks, neighbors, equal)
    gaps -= points
    gaps *= gaps
    return xp.sqrt(backend.row_products(gaps, gaps))
