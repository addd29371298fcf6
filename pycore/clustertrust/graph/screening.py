"""Duplicate rows and global outliers, set aside before any random draw so that they change none."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrust._compute.backend import Backend
from clustertrust._compute.threads import chunks, map_threads
from clustertrust._utils.seeds import stream
from clustertrust.graph.scaling import Scaler

VALUES_PER_TASK = 250_000
MOST_CANDIDATES = 2000  # outliers whose neighbours are looked for


class DistinctRows(NamedTuple):
    rows: np.ndarray  # the first of each set of equal rows
    counts: np.ndarray  # how many rows equal each of them
    first_copy: np.ndarray  # for every row, the first that equals it


def distinct_rows(values: np.ndarray) -> DistinctRows:
    """Found by a 64-bit hash, in linear time."""
    words_per_row = values.shape[1] * values.itemsize // 4
    multipliers = stream(0).integers(2**64, size=words_per_row, dtype=np.uint64) | 1

    def hash_rows(rows: slice) -> np.ndarray:
        words = np.add(values[rows], 0.0, order="C").view(np.uint32)  # the sum turns -0 into 0
        return np.einsum("ij,j->i", words, multipliers)

    tasks = chunks(len(values), 1 + VALUES_PER_TASK // values.shape[1])
    codes, _ = pd.factorize(np.concatenate(map_threads(hash_rows, tasks)))
    rows = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return DistinctRows(rows, np.bincount(codes), rows[codes])


def duplicate_weights(counts: np.ndarray) -> np.ndarray:
    """Ties in coarse data count as density, but one pile of empty events does not."""
    return np.minimum(counts, np.quantile(counts, 0.99, method="lower")) / counts.min()


def find_global_outliers(
    backend: Backend, scaler: Scaler, values: np.ndarray, rows: np.ndarray, n_neighbors: int
) -> np.ndarray:
    """Which `rows` lie far outside the bulk, with fewer than `n_neighbors` near them.

    Far is twice the radius that holds 90% of the rows. Near is half the row's own radius.
    """

    def sq_norms(part: slice) -> np.ndarray:
        points = scaler.transform(backend, values[part])
        return backend.get(backend.row_products(points, points))

    sq_radii = np.concatenate(backend.map_chunks(sq_norms, len(values), 64 * values.shape[1]))[rows]
    n_outer = min(len(rows), 4 * MOST_CANDIDATES)
    outer = np.argpartition(sq_radii, -n_outer)[-n_outer:]
    outer = outer[np.argsort(-sq_radii[outer])]
    far = outer[sq_radii[outer] > 4 * np.quantile(sq_radii, 0.9, method="lower")][:MOST_CANDIDATES]
    is_outlier = np.zeros(len(rows), dtype=bool)
    if len(far):
        points = scaler.transform(backend, values[rows[outer]])
        to_last = backend.nearest(points[: len(far)], points, n_neighbors)[1][:, -1]
        is_outlier[far] = backend.get(to_last) > sq_radii[far] / 4
    return is_outlier


def inliers(is_outlier: np.ndarray, fewest: int) -> np.ndarray:
    """Which to keep: all but the outliers, unless fewer than `fewest` would be left."""
    return ~is_outlier if np.count_nonzero(~is_outlier) >= fewest else np.ones_like(is_outlier)
