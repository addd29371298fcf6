"""Nearest references of each query, among all of them or among its tile's candidates.

Distances are sums of squared differences, so they lose nothing to cancellation, and a query's
result never depends on the other queries. Ties go to the earlier candidate.
"""

import numpy as np
from llvmlite.binding import get_host_cpu_features

from clustertrust._compute.cpu import simd
from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, map_threads

WIDTH = 32
# Four running sums of this many lanes must fit in the processor's vector registers.
PANEL = 32 if get_host_cpu_features().get("avx512f") else 16
OPERATIONS_PER_TASK = 60_000_000  # about a millisecond
FEWEST_QUERIES_PER_TASK = 256  # enough to repay packing the candidates


def nearest(queries: np.ndarray, references: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    return _search_groups(
        queries, references, k, [np.arange(len(queries))], [np.arange(len(references))]
    )


def nearest_in_lists(
    queries: np.ndarray,
    tiles: np.ndarray,
    references: np.ndarray,
    candidates: list[np.ndarray],
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    return _search_groups(queries, references, k, rows_by_group(tiles, len(candidates)), candidates)


def _search_groups(
    queries: np.ndarray,
    references: np.ndarray,
    k: int,
    groups: list[np.ndarray],
    candidates: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    found = np.empty((len(queries), k), dtype=np.int64)
    squares = np.empty((len(queries), k), dtype=np.float32)
    tasks = []
    for rows, among in zip(groups, candidates, strict=True):
        if len(among) < k:  # the kernel would leave slots unfilled
            raise ValueError(f"Cannot find {k} neighbours among {len(among)} points.")
        cost = (len(among) + 100 * k) * (queries.shape[1] + 4)
        size = max(FEWEST_QUERIES_PER_TASK, OPERATIONS_PER_TASK // cost)
        tasks += [(rows[part], among) for part in chunks(len(rows), size)]
    map_threads(lambda task: _search(queries, references, *task, found, squares), tasks)
    return found, squares


@kernel
def _search(
    queries: np.ndarray,
    references: np.ndarray,
    rows: np.ndarray,
    among: np.ndarray,
    found: np.ndarray,
    squares: np.ndarray,
) -> None:
    n_markers, k = queries.shape[1], found.shape[1]
    padded = (len(among) + WIDTH - 1) // WIDTH * WIDTH
    panels = _pack(references, among, padded)
    distances = np.empty(4 * padded, dtype=np.float32)
    lane_minima = np.empty(WIDTH, dtype=np.float32)
    last = len(rows) - 1
    # Four queries at once, so that each load of a panel feeds four sums.
    for first in range(0, len(rows), 4):
        a, b = rows[first], rows[min(first + 1, last)]
        c, d = rows[min(first + 2, last)], rows[min(first + 3, last)]
        for start in range(0, padded, PANEL):
            to_a = to_b = to_c = to_d = simd.fill(0, PANEL)
            for marker in range(n_markers):
                panel = simd.load(panels, start * n_markers + marker * PANEL, PANEL)
                to_a = simd.add_squared_gap(to_a, panel, simd.fill(queries[a, marker], PANEL))
                to_b = simd.add_squared_gap(to_b, panel, simd.fill(queries[b, marker], PANEL))
                to_c = simd.add_squared_gap(to_c, panel, simd.fill(queries[c, marker], PANEL))
                to_d = simd.add_squared_gap(to_d, panel, simd.fill(queries[d, marker], PANEL))
            simd.store(distances, start, to_a)
            simd.store(distances, padded + start, to_b)
            simd.store(distances, 2 * padded + start, to_c)
            simd.store(distances, 3 * padded + start, to_d)
        for query in range(first, min(first + 4, len(rows))):
            row, offset, filled = rows[query], (query - first) * padded, 0
            bound = _bound_on_kth(distances, offset, padded, k, lane_minima)
            for start in range(0, padded, WIDTH):
                hits = simd.at_most(
                    simd.load(distances, offset + start, WIDTH), simd.fill(bound, WIDTH)
                )
                while hits:
                    position = start + simd.lowest_bit(hits)
                    hits &= hits - 1
                    square = distances[offset + position]
                    if filled == k and square >= squares[row, k - 1]:
                        continue
                    slot = min(filled, k - 1)
                    while slot > 0 and square < squares[row, slot - 1]:
                        squares[row, slot] = squares[row, slot - 1]
                        found[row, slot] = found[row, slot - 1]
                        slot -= 1
                    squares[row, slot], found[row, slot] = square, among[position]
                    filled = min(filled + 1, k)
                if filled == k:
                    bound = squares[row, k - 1]


@kernel
def _pack(references: np.ndarray, among: np.ndarray, padded: int) -> np.ndarray:
    """Candidates in blocks of PANEL, marker by marker. The padding is infinitely far away."""
    n_markers = references.shape[1]
    panels = np.empty(padded * n_markers, dtype=np.float32)
    for position in range(padded):
        start = position // PANEL * PANEL * n_markers + position % PANEL
        for marker in range(n_markers):
            value = references[among[position], marker] if position < len(among) else np.inf
            panels[start + marker * PANEL] = value
    return panels


@kernel(inline="always")
def _bound_on_kth(
    distances: np.ndarray, offset: int, length: int, k: int, lane_minima: np.ndarray
) -> np.float32:
    """The k-th smallest of the lanes' minima: few distances pass it, and the k nearest do."""
    minima = simd.fill(np.inf, WIDTH)
    for start in range(offset, offset + length, WIDTH):
        minima = simd.smaller(minima, simd.load(distances, start, WIDTH))
    simd.store(lane_minima, 0, minima)
    bound = np.float32(np.inf)
    for lane in range(WIDTH):
        enough = simd.count_bits(simd.at_most(minima, simd.fill(lane_minima[lane], WIDTH))) >= k
        bound = min(bound, lane_minima[lane] if enough else bound)
    return bound
