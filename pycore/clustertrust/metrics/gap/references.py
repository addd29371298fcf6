"""Reference sets: as many rows as the data has, uniform in a box around it.

Each value is a hash of its row number and its column's keys. So any part of a set can be made
again at will, far faster than a generator could draw it, and no set is held in memory.
"""

from dataclasses import dataclass, replace

import numpy as np

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, imap_threads, map_threads
from clustertrust.metrics.gap.dispersion import (
    VALUES_PER_BLOCK,
    Metric,
    cluster_means,
    dispersion,
    is_euclidean,
)

ROWS_PER_PASS = 1024
HASH_RANGE = 2.0**32


@dataclass(frozen=True)
class Box:
    """A box in the space of the markers."""

    middle: np.ndarray
    widths: np.ndarray
    axes: np.ndarray | None  # a row per edge; None where the edges follow the markers

    def place(self, along: np.ndarray) -> np.ndarray:
        """Marker values of the points that lie this far from the middle along each edge."""
        return (along if self.axes is None else along @ self.axes) + self.middle


def bounding_box(
    values: np.ndarray, kept: np.ndarray, *, rotate: bool = True, standardize: bool = False
) -> Box:
    """The least box around the `kept` rows, along their principal axes if `rotate`."""
    n_kept, n_markers = np.count_nonzero(kept), values.shape[1]
    blocks = chunks(len(values), max(VALUES_PER_BLOCK // n_markers, n_markers))
    blocks = [rows for rows in blocks if kept[rows].any()]
    origin = values[kept.argmax()].astype(np.float64)  # keeps a constant column exactly 0

    def read(rows: slice) -> np.ndarray:
        return (values[rows] if kept[rows].all() else values[rows][kept[rows]]) - origin

    def products(rows: slice) -> np.ndarray:
        block = read(rows)
        return np.vstack([block.T @ block, np.ones(len(block)) @ block])

    def extremes(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        along = read(rows).T if axes is None else axes @ read(rows).T
        return along.min(axis=1), along.max(axis=1)

    axes = None
    if rotate and n_kept < n_markers:
        axes = _axes_of_rows(values[kept] - origin, standardize)
    elif rotate:
        moments = np.asarray(sum(imap_threads(products, blocks))) / n_kept
        axes = _axes_of_covariance(moments[:-1] - np.outer(moments[-1], moments[-1]), standardize)
    ends = np.array(map_threads(extremes, blocks))
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    at_origin = Box(origin, high - low, axes)
    return replace(at_origin, middle=at_origin.place((low + high) / 2))


def _axes_of_covariance(covariance: np.ndarray, standardize: bool) -> np.ndarray:
    if standardize:
        spread = np.sqrt(np.diag(covariance))
        spread[spread == 0] = 1
        covariance = covariance / np.outer(spread, spread)
    return _fix_signs(np.linalg.eigh(covariance).eigenvectors.T[::-1])


def _axes_of_rows(rows: np.ndarray, standardize: bool) -> np.ndarray:
    """For wide data, whose covariance would be far larger than itself."""
    rows = rows - rows.mean(axis=0)
    if standardize:
        spread = rows.std(axis=0)
        rows /= np.where(spread == 0, 1, spread)
    return _fix_signs(np.linalg.svd(rows, full_matrices=False).Vh[:-1])  # centring costs a rank


def _fix_signs(axes: np.ndarray) -> np.ndarray:
    """Rounding decides an eigenvector's sign, and would so change the sets with the units."""
    return axes * np.copysign(1, axes @ np.log(np.arange(axes.shape[1]) + np.pi))[:, None]


@dataclass(frozen=True)
class ReferenceSet:
    """Uniform rows in a box, which are made when a slice of them is asked for."""

    box: Box
    n_rows: int
    keys: np.ndarray

    @classmethod
    def draw(cls, box: Box, n_rows: int, rng: np.random.Generator) -> "ReferenceSet":
        return cls(box, n_rows, rng.integers(2**32, size=(2, len(box.widths)), dtype=np.uint32))

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.box.middle)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.n_rows)
        return self.box.place(_draw(self.keys, self.box.widths / HASH_RANGE, start, stop))

    def dispersion(self, sizes: np.ndarray, metric: Metric = "euclidean") -> float:
        """W of consecutive clusters of these sizes."""
        widths = self.box.widths
        if is_euclidean(metric):  # which rotation leaves alone, so the rows need not be made
            unit = widths.max()  # float32 then holds data in any units
            steps = (widths / unit / HASH_RANGE).astype(np.float32)
            return unit * _sum_distances(self.keys, steps, sizes) / (2 * sizes.sum())
        codes = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
        unrotated = replace(self, box=Box(np.zeros_like(widths), widths, None))
        return dispersion(self, codes, metric, self.box.place(cluster_means(unrotated, codes)))


@kernel(inline="always")
def _hash(row: int, first_key: np.uint32, second_key: np.uint32) -> np.int32:
    """Rounds of xor-shift and multiply, all in 32 bits so that they vectorise."""
    bits = np.uint32(np.uint32(row) + first_key)
    bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x7FEB352D))
    bits = np.uint32(bits ^ second_key)
    return np.int32((bits ^ (bits >> np.uint32(15))) * np.uint32(0x846CA68B))


@kernel
def _draw(keys: np.ndarray, steps: np.ndarray, start: int, stop: int) -> np.ndarray:
    points = np.empty((stop - start, len(steps)))
    for row in range(stop - start):
        for column in range(len(steps)):
            points[row, column] = (
                _hash(start + row, keys[0, column], keys[1, column]) * steps[column]
            )
    return points


@kernel(fastmath={"reassoc", "contract"})
def _sum_distances(keys: np.ndarray, steps: np.ndarray, sizes: np.ndarray) -> float:
    sq_distances = np.zeros(ROWS_PER_PASS, dtype=np.float32)
    means = np.empty(len(steps), dtype=np.float32)
    total, stop = 0.0, 0
    for size in sizes:
        start, stop = stop, stop + size
        for column in range(len(steps)):
            first_key, second_key, column_sum = keys[0, column], keys[1, column], np.float64(0)
            for first in range(start, stop, ROWS_PER_PASS):
                part = np.float32(0)
                for row in range(min(ROWS_PER_PASS, stop - first)):
                    part += np.float32(_hash(first + row, first_key, second_key))
                column_sum += part
            means[column] = column_sum / size
        for first in range(start, stop, ROWS_PER_PASS):
            n_rows = min(ROWS_PER_PASS, stop - first)
            for column in range(len(steps)):
                first_key, second_key = keys[0, column], keys[1, column]
                mean, step = means[column], steps[column]
                for row in range(n_rows):
                    offset = (np.float32(_hash(first + row, first_key, second_key)) - mean) * step
                    sq_distances[row] += offset * offset
            for row in range(n_rows):
                total += np.sqrt(sq_distances[row])
                sq_distances[row] = 0
    return total
