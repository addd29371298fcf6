"""Weighted sums of rows: by group, and over each cell's neighbours."""

import numpy as np

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, map_threads

ROWS_PER_TASK = 4096


@kernel
def group_sums(
    values: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
) -> np.ndarray:
    sums = np.zeros((n_groups, values.shape[1]))
    for row in range(len(values)):
        total, weight = sums[groups[row]], np.float64(weights[row])
        for column in range(len(total)):
            total[column] += weight * values[row, column]
    return sums


def neighbor_sums(values: np.ndarray, neighbors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(neighbors), values.shape[1]), dtype=np.float32)
    map_threads(
        lambda rows: _add_neighbors(values, neighbors[rows], weights[rows], sums[rows]),
        chunks(len(neighbors), ROWS_PER_TASK),
    )
    return sums


@kernel(fastmath={"contract"})
def _add_neighbors(
    values: np.ndarray, neighbors: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(neighbors)):
        total = sums[row]
        for slot in range(neighbors.shape[1]):
            weight, other = weights[row, slot], values[neighbors[row, slot]]
            for column in range(len(total)):
                total[column] += weight * other[column]
