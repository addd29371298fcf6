"""k-means for the hundreds of fits that a gap needs, each on one core and run until it settles."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from clustertrust._compute.cpu import simd
from clustertrust._compute.jit import kernel

WIDTH = 64  # rows measured at once
SPARE_CENTERS = 30
# A fit ends when a step removes less than this share of the sum of squares.
FINE_TOLERANCE = 2e-5
PATH_TOLERANCE = 1e-3  # each k starts from the fit before, so the steps add up
MAX_STEPS = 300


class _Points(NamedTuple):
    rows: np.ndarray  # float32, centred and within [-1, 1]
    panels: np.ndarray  # the same, WIDTH rows at a time and marker by marker


def best_kmeans(values: np.ndarray, k: int, n_starts: int, rng: np.random.Generator) -> np.ndarray:
    """The codes of the tightest of `n_starts` fits."""
    points = _pack(values)
    fits = (_settle(*points, _seed(points, k, rng), FINE_TOLERANCE) for _ in range(n_starts))
    return min(fits, key=lambda fit: fit[2])[0]


def kmeans_path(
    values: np.ndarray, ks: Sequence[int], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The codes for each of the falling `ks`.

    It starts with too many centres and merges the cheapest pair (Ward's rule). Fresh starts at
    each k would often leave two centres in one group and none in another.
    """
    points = _pack(values)
    centers = _seed(points, min(ks[0] + SPARE_CENTERS, len(values)), rng)
    _, sizes, _ = _settle(*points, centers, 10 * PATH_TOLERANCE)
    for k in ks:
        while len(centers) > k:
            centers, sizes = _merge_cheapest(centers, sizes)
        codes, sizes, _ = _settle(*points, centers, PATH_TOLERANCE)
        yield codes


def _pack(values: np.ndarray) -> _Points:
    centered = values - values.mean(axis=0)
    rows = (centered / np.abs(centered).max()).astype(np.float32, order="C")
    padded = np.pad(rows, ((0, -len(rows) % WIDTH), (0, 0)))
    return _Points(rows, padded.reshape(-1, WIDTH, rows.shape[1]).transpose(0, 2, 1).ravel())


def _seed(points: _Points, k: int, rng: np.random.Generator) -> np.ndarray:
    return points.rows[_spread_rows(*points, rng.random(k))]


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
def _spread_rows(rows: np.ndarray, panels: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: a row's chance is its squared distance from the rows chosen before."""
    chosen = np.empty(len(draws), dtype=np.int64)
    chances = np.ones(len(rows), dtype=np.float32)
    for pick in range(len(draws)):
        left = 0.0
        for row in range(len(rows)):
            left += chances[row]
        row, left = 0, left * draws[pick]
        while row < len(rows) - 1 and left >= chances[row]:
            row, left = row + 1, left - chances[row]
        chosen[pick] = row
        _, squares = _nearest_centers(panels, rows[row : row + 1])
        for row in range(len(rows)):
            chances[row] = min(chances[row], squares[row]) if pick else squares[row]
    return chosen


@kernel
def _settle(
    rows: np.ndarray, panels: np.ndarray, centers: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Move `centers` in place by Lloyd's steps. Return codes, sizes and the sum of squares."""
    codes = np.full(len(rows), -1, dtype=np.int32)
    sums, sizes = np.zeros(centers.shape), np.zeros(len(centers))
    before = np.inf
    for _ in range(MAX_STEPS):
        nearest, squares = _nearest_centers(panels, centers)
        inertia = 0.0
        for row in range(len(rows)):
            inertia += squares[row]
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
def _nearest_centers(panels: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # A lane per row: the neighbour search has one per centre, and would leave most of them idle.
    n_markers = centers.shape[1]
    squares = np.empty(len(panels) // n_markers, dtype=np.float32)
    nearest = np.empty(len(squares), dtype=np.int32)
    to_centers = np.empty(len(centers) * WIDTH, dtype=np.float32)
    for start in range(0, len(squares), WIDTH):
        least = simd.fill(np.inf, WIDTH)
        for code in range(len(centers)):
            total = simd.fill(0, WIDTH)
            for marker in range(n_markers):
                panel = simd.load(panels, start * n_markers + marker * WIDTH, WIDTH)
                center = simd.fill(centers[code, marker], WIDTH)
                total = simd.add_squared_gap(total, panel, center)
            simd.store(to_centers, code * WIDTH, total)
            least = simd.smaller(least, total)
        simd.store(squares, start, least)
        for code in range(len(centers)):
            hits = simd.at_most(simd.load(to_centers, code * WIDTH, WIDTH), least)
            while hits:
                nearest[start + simd.lowest_bit(hits)] = code
                hits &= hits - 1
    return nearest, squares
