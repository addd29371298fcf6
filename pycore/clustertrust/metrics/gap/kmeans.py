"""k-means for the hundreds of fits that a gap needs, each on one core and run to convergence."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from clustertrust._compute.cpu import simd
from clustertrust._compute.jit import kernel

WIDTH = 64  # rows measured at once
EXTRA_CENTERS = 30
# A fit ends when a step removes less than this share of the sum of squares.
FINE_TOLERANCE = 2e-5
PATH_TOLERANCE = 1e-3  # each k starts from the fit before, so the steps add up
MAX_STEPS = 300


class _Points(NamedTuple):
    rows: np.ndarray  # float32, centred and within [-1, 1]
    packed: np.ndarray  # the same, WIDTH rows at a time and marker by marker


def best_kmeans(values: np.ndarray, k: int, n_starts: int, rng: np.random.Generator) -> np.ndarray:
    """The codes of the tightest of `n_starts` fits."""
    points = _pack(values)
    fits = (_lloyd(*points, _seed(points, k, rng), FINE_TOLERANCE) for _ in range(n_starts))
    return min(fits, key=lambda fit: fit[2])[0]


def kmeans_path(
    values: np.ndarray, ks: Sequence[int], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The codes for each of the falling `ks`.

    It starts with too many centres and merges the cheapest pair (Ward's rule). Fresh starts at
    each k would often leave two centres in one group and none in another.
    """
    points = _pack(values)
    centers = _seed(points, min(ks[0] + EXTRA_CENTERS, len(values)), rng)
    _, sizes, _ = _lloyd(*points, centers, 10 * PATH_TOLERANCE)
    for k in ks:
        while len(centers) > k:
            centers, sizes = _merge_cheapest(centers, sizes)
        codes, sizes, _ = _lloyd(*points, centers, PATH_TOLERANCE)
        yield codes


def _pack(values: np.ndarray) -> _Points:
    centered = values - values.mean(axis=0)
    rows = (centered / np.abs(centered).max()).astype(np.float32, order="C")
    padded = np.pad(rows, ((0, -len(rows) % WIDTH), (0, 0)))
    return _Points(rows, padded.reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1).ravel())


def _seed(points: _Points, k: int, rng: np.random.Generator) -> np.ndarray:
    return points.rows[_kmeans_plusplus(*points, rng.random(k))]


def _merge_cheapest(centers: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    joint_sizes = np.maximum(sizes[:, None] + sizes, 1)
    costs = cdist(centers, centers, "sqeuclidean") * (sizes[:, None] * sizes / joint_sizes)
    np.fill_diagonal(costs, np.inf)
    kept, lost = divmod(costs.argmin(), len(costs))
    centers[kept] += (centers[lost] - centers[kept]) * (sizes[lost] / joint_sizes[kept, lost])
    sizes[kept] += sizes[lost]
    centers[lost], sizes[lost] = centers[-1], sizes[-1]
    return centers[:-1], sizes[:-1]


@kernel
def _kmeans_plusplus(rows: np.ndarray, packed: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: draw each row in proportion to its squared distance from those before."""
    chosen = np.empty(len(draws), dtype=np.int64)
    weights = np.ones(len(rows), dtype=np.float32)
    for pick in range(len(draws)):
        left = 0.0
        for row in range(len(rows)):
            left += weights[row]
        row, left = 0, left * draws[pick]
        while row < len(rows) - 1 and left >= weights[row]:
            row, left = row + 1, left - weights[row]
        chosen[pick] = row
        _, sq_distances = _nearest_centers(packed, rows[row : row + 1])
        for row in range(len(rows)):
            weights[row] = min(weights[row], sq_distances[row]) if pick else sq_distances[row]
    return chosen


@kernel
def _lloyd(
    rows: np.ndarray, packed: np.ndarray, centers: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Move `centers` in place by Lloyd's algorithm. Return codes, sizes and the sum of squares."""
    codes = np.full(len(rows), -1, dtype=np.int32)
    sums, sizes = np.zeros(centers.shape), np.zeros(len(centers))
    before = np.inf
    for _ in range(MAX_STEPS):
        nearest, sq_distances = _nearest_centers(packed, centers)
        inertia = 0.0
        for row in range(len(rows)):
            inertia += sq_distances[row]
            old, new = codes[row], nearest[row]
            if new == old:
                continue
            codes[row] = new
            for code, sign in ((new, 1.0), (old, -1.0)):
                if code >= 0:
                    sizes[code] += sign
                    for column in range(rows.shape[1]):
                        sums[code, column] += sign * rows[row, column]
        for code in range(len(centers)):
            for column in range(rows.shape[1] if sizes[code] else 0):
                centers[code, column] = sums[code, column] / sizes[code]
        if before - inertia <= tolerance * inertia:
            break
        before = inertia
    return codes, sizes, inertia


@kernel
def _nearest_centers(packed: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Vectorised over rows. The neighbour search does so over centres, and these are too few.
    n_markers = centers.shape[1]
    sq_distances = np.empty(len(packed) // n_markers, dtype=np.float32)
    nearest = np.empty(len(sq_distances), dtype=np.int32)
    to_centers = np.empty(len(centers) * WIDTH, dtype=np.float32)
    for start in range(0, len(sq_distances), WIDTH):
        least = simd.fill(np.inf, WIDTH)
        for code in range(len(centers)):
            total = simd.fill(0, WIDTH)
            for marker in range(n_markers):
                block = simd.load(packed, start * n_markers + marker * WIDTH, WIDTH)
                center = simd.fill(centers[code, marker], WIDTH)
                total = simd.add_squared_difference(total, block, center)
            simd.store(to_centers, code * WIDTH, total)
            least = simd.minimum(least, total)
        simd.store(sq_distances, start, least)
        for code in range(len(centers)):
            matches = simd.less_equal(simd.load(to_centers, code * WIDTH, WIDTH), least)
            while matches:
                nearest[start + simd.lowest_bit(matches)] = code
                matches &= matches - 1
    return nearest, sq_distances
