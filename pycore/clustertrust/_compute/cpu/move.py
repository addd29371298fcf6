"""Steps of points toward their neighbours."""

import numpy as np

from clustertrust._compute.cpu import simd
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, map_threads

WIDTH = 16
ROWS_PER_TASK = 4096
MIN_SQ_DISTANCE = 1e-30  # avoids 0 / 0 where two points coincide


def move(
    points: np.ndarray,
    rows: np.ndarray,
    neighbors: np.ndarray,
    rates: np.ndarray,
    limits: np.ndarray,
    n_steps: int,
) -> np.ndarray:
    n_markers = points.shape[1]
    buffers = [np.pad(points, [(0, 0), (0, -n_markers % WIDTH)]) for _ in range(2)]

    def step(part: slice) -> None:
        _step(*buffers, rows[part], neighbors[part], rates[part], limits[part])

    for _ in range(n_steps):
        map_threads(step, chunks(len(rows), ROWS_PER_TASK))
        buffers.reverse()
    return np.ascontiguousarray(buffers[0][:, :n_markers])


@kernel
def _step(
    before: np.ndarray,
    after: np.ndarray,
    rows: np.ndarray,
    neighbors: np.ndarray,
    rates: np.ndarray,
    limits: np.ndarray,
) -> None:
    length, k = before.shape[1], neighbors.shape[1]
    fractions = np.empty(k, dtype=np.float32)
    for row in range(len(rows)):
        own = rows[row] * length
        for slot in range(k):
            other, sq_distances = neighbors[row, slot] * length, simd.fill(0, WIDTH)
            for start in range(0, length, WIDTH):
                there = simd.load(before, other + start, WIDTH)
                here = simd.load(before, own + start, WIDTH)
                sq_distances = simd.add_squared_difference(sq_distances, there, here)
            fractions[slot] = simd.reduce_sum(sq_distances)
        for slot in range(k):
            longest = limits[row, slot] / np.sqrt(fractions[slot] + np.float32(MIN_SQ_DISTANCE))
            fractions[slot] = min(rates[row, slot], longest)
        for start in range(0, length, WIDTH):
            here = moved = simd.load(before, own + start, WIDTH)
            for slot in range(k):
                there = simd.load(before, neighbors[row, slot] * length + start, WIDTH)
                difference = simd.subtract(there, here)
                moved = simd.add_product(moved, difference, simd.fill(fractions[slot], WIDTH))
            simd.store(after, own + start, moved)
