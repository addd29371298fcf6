"""W: half the mean distance from a cell to the mean of its cluster."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks

Metric = str | Callable[[np.ndarray, np.ndarray], Any]

EUCLIDEAN, MANHATTAN, COSINE = range(3)
METRICS = {
    "euclidean": EUCLIDEAN,
    "l2": EUCLIDEAN,
    "minkowski": EUCLIDEAN,
    "manhattan": MANHATTAN,
    "l1": MANHATTAN,
    "cosine": COSINE,
}
VALUES_PER_BLOCK = 2**16


def dispersion(
    points: Any, codes: np.ndarray, metric: Metric = "euclidean", means: np.ndarray | None = None
) -> float:
    """W of the rows whose code is not negative. `points` need only have a shape and slices."""
    means = cluster_means(points, codes) if means is None else means
    if callable(metric):
        total = _sum_by_function(points[:], codes, means, metric)
    else:
        total = sum(
            _sum_distances(*block, means, METRICS[metric]) for block in _blocks(points, codes)
        )
    return float(total / (2 * np.count_nonzero(codes >= 0)))


def cluster_means(points: Any, codes: np.ndarray) -> np.ndarray:
    """Each cluster's mean, which is exact where its rows are equal."""
    sizes = np.bincount(codes[codes >= 0])
    first_rows = np.full((len(sizes), points.shape[1]), np.nan)
    offsets = np.zeros_like(first_rows)
    for block in _blocks(points, codes):
        _add_offsets(*block, first_rows, offsets)
    return first_rows + offsets / np.maximum(sizes, 1)[:, None]


def is_euclidean(metric: Metric) -> bool:
    """Whether `metric` is one of the names of the Euclidean distance."""
    return not callable(metric) and METRICS[metric] == EUCLIDEAN


def _blocks(points: Any, codes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for rows in chunks(len(codes), 1 + VALUES_PER_BLOCK // points.shape[1]):
        yield np.ascontiguousarray(points[rows], dtype=np.float64), codes[rows]


def _sum_by_function(
    points: np.ndarray,
    codes: np.ndarray,
    means: np.ndarray,
    metric: Callable[[np.ndarray, np.ndarray], Any],
) -> float:
    _unlabelled, *members = rows_by_group(np.maximum(codes + 1, 0), len(means) + 1)
    total = 0.0
    for rows, mean in zip(members, means, strict=True):
        distances = np.asarray(metric(points[rows].astype(np.float64), mean[None]), dtype=float)
        if distances.size != len(rows) or not ((distances >= 0) & (distances < np.inf)).all():
            raise ValueError(
                "distance_metric must take two matrices and return the finite, non-negative "
                f"distances between their rows. Given {len(rows):,} rows and 1 row, it returned "
                f"{np.array2string(distances.ravel(), threshold=6)}."
            )
        total += distances.sum()
    return total


@kernel
def _add_offsets(
    points: np.ndarray, codes: np.ndarray, first_rows: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(points)):
        code = codes[row]
        if code < 0:
            continue
        if np.isnan(first_rows[code, 0]):
            for column in range(points.shape[1]):
                first_rows[code, column] = points[row, column]
        for column in range(points.shape[1]):
            sums[code, column] += points[row, column] - first_rows[code, column]


@kernel(fastmath={"reassoc", "contract"})
def _sum_distances(points: np.ndarray, codes: np.ndarray, means: np.ndarray, metric: int) -> float:
    total = 0.0
    for row in range(len(points)):
        code = codes[row]
        if code < 0:
            continue
        if metric == MANHATTAN:
            for column in range(points.shape[1]):
                total += abs(points[row, column] - means[code, column])
            continue
        sq_distance = 0.0
        for column in range(points.shape[1]):
            sq_distance += (points[row, column] - means[code, column]) ** 2
        if metric == EUCLIDEAN:
            total += np.sqrt(sq_distance)
            continue
        own = other = 0.0
        for column in range(points.shape[1]):
            own += points[row, column] ** 2
            other += means[code, column] ** 2
        own, other = np.sqrt(own), np.sqrt(other)
        # The law of cosines keeps the small angles that 1 - cosine would round away.
        # A row of zeros has no direction, and is 1 from everything, as in scikit-learn.
        total += (
            max(sq_distance - (own - other) ** 2, 0) / (2 * own * other) if own * other else 1.0
        )
    return total
