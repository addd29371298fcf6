"""The landmarks, their neighbours, and each cell's place among them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.messages import Message, Option
from clustertrust.graph import landmarks, screening
from clustertrust.graph.batches import map_cells
from clustertrust.graph.placement import (
    CellNeighbors,
    NeighborIndex,
    build_index,
    set_outlier_threshold,
)
from clustertrust.graph.scaling import robust_scaler, standard_scaler, uniform_scaler
from clustertrust.graph.trust_graph import (
    TrustGraph,
    build_trust_graph,
    find_local_outliers,
    neighborhood_size,
)


@dataclass(frozen=True)
class LandmarkGraph:
    """All of a model that holds for any clusters."""

    DEVICE_FIELDS: ClassVar = ("landmarks", "denoised", "index")

    rows: np.ndarray  # the cell that each landmark is
    landmarks: TrustGraph
    denoised: Array
    index: NeighborIndex
    cells: CellNeighbors  # always on the host, as there may be more than a device holds

    def landmark_codes(self, codes: np.ndarray) -> np.ndarray:
        """Each landmark's code, from those of the cells that it is, or -1 if all are negative."""
        found = np.full(len(self.rows), -1, dtype=np.int32)
        has_code = (codes >= 0) & (self.cells.landmark >= 0)
        found[self.cells.landmark[has_code]] = codes[has_code]
        return found


def build_landmark_graph(
    backend: Backend,
    values: np.ndarray,
    codes: np.ndarray | None,
    rng: np.random.Generator,
    *,
    n_clusters: int,
    standardize: bool,
    n_neighbors: int,
    n_landmarks: int,
    trust_target: float,
) -> LandmarkGraph:
    """A graph with landmarks enough for `n_clusters`, and some for each of the label `codes`."""
    rows, counts, first_copy = screening.distinct_rows(values)
    fewest = max(n_clusters, 2)
    if len(rows) < fewest:
        raise ValueError(
            Message(
                Option("X"), f" has {len(rows):,} distinct rows, too few for {fewest:,} clusters."
            )
        )
    scaler = (robust_scaler if standardize else uniform_scaler)(values, rows)
    k = neighborhood_size(len(rows), n_neighbors)
    is_outlier = screening.find_global_outliers(backend, scaler, values, rows, k)
    kept = screening.inliers(is_outlier, fewest)
    rows, counts = rows[kept], counts[kept]
    scaler = (standard_scaler if standardize else uniform_scaler)(values, rows)

    n_landmarks = max(n_landmarks, tuning.LANDMARKS_PER_CLUSTER * fewest)
    centers = landmarks.coarse_centers(backend, scaler, values, rows, n_landmarks, rng)
    chances = landmarks.sampling_probabilities(backend, scaler, values, rows, centers, n_landmarks)
    if codes is not None:
        chances = np.maximum(chances, landmarks.label_probabilities(codes, first_copy)[rows])
    drawn = rng.random(len(rows)) < chances
    chosen, weights = rows[drawn], (screening.duplicate_weights(counts) / chances)[drawn]

    points = scaler.transform(backend, values[chosen])
    k = neighborhood_size(len(chosen), n_neighbors)
    graph = build_trust_graph(backend, points, weights, centers, k, trust_target)
    kept = screening.inliers(find_local_outliers(backend, graph), fewest)
    if not kept.all():
        chosen, (graph, _) = chosen[kept], graph.subgraph(backend, kept)

    raw_index = build_index(backend, scaler, graph, centers)
    cells = map_cells(backend, lambda part: raw_index.query(backend, values[part]), *values.shape)
    index, cells = set_outlier_threshold(raw_index, cells, rows)
    return LandmarkGraph(chosen, graph, graph.denoise(backend), index, cells)
