"""The cells on which k is chosen. Duplicates and outliers would each pass for clusters."""

import numpy as np

from clustertrust._compute.cpu import CpuBackend
from clustertrust._utils.seeds import stream
from clustertrust.graph.scaling import uniform_scaler
from clustertrust.graph.screening import distinct_rows, duplicate_weights, find_global_outliers

MAX_OUTLIER_GROUP = 10  # a remote group of more is a population


def fair_sample(
    values: np.ndarray, max_cells: int, max_k: int, seed: int
) -> tuple[np.ndarray, int]:
    """At most `max_cells` float64 rows in random order, and how many outliers were left out."""
    rng = stream(seed, 0)
    if len(values) > max_cells:
        values = values[np.sort(rng.choice(len(values), max_cells, replace=False))]
    values = values[np.lexsort(values.T[::-1])].astype(np.float64)  # so row order cannot matter
    rows, counts, _ = distinct_rows(values)
    n_neighbors = min(1 + int(np.clip(len(rows) // 100, 1, MAX_OUTLIER_GROUP)), len(rows))
    scaler = uniform_scaler(values, rows)
    is_outlier = find_global_outliers(CpuBackend(), scaler, values, rows, n_neighbors)
    if np.count_nonzero(~is_outlier) <= max_k:  # so few that the duplicates are the clusters
        return rng.permutation(values), 0
    copies = np.ceil(duplicate_weights(counts[~is_outlier])).astype(np.int64)
    return rng.permutation(values[rows[~is_outlier].repeat(copies)]), int(counts[is_outlier].sum())
