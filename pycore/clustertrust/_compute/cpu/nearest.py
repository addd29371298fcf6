"""Nearest references of each query, among all of them or among those of its inverted list.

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
# Four running sums of this many floats must fit in the processor's vector registers.
BLOCK = 32 if get_host_cpu_features().get("avx512f") else 16
OPERATIONS_PER_TASK = 60_000_000  # about a millisecond
FEWEST_QUERIES_PER_TASK = 256  # with fewer, packing the candidates takes too much of the time


def nearest(queries: np.ndarray, references: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    return _search_groups(
        queries, references, k, [np.arange(len(queries))], [np.arange(len(references))]
    )


def nearest_in_lists(
    queries: np.ndarray,
    list_ids: np.ndarray,
    references: np.ndarray,
    candidates: list[np.ndarray],
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    return _search_groups(
        queries, references, k, rows_by_group(list_ids, len(candidates)), candidates
    )


def _search_groups(
    queries: np.ndarray,
    references: np.ndarray,
    k: int,
    groups: list[np.ndarray],
    candidates: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    found = np.empty((len(queries), k), dtype=np.int64)
    sq_distances = np.empty((len(queries), k), dtype=np.float32)
    tasks = []
    for rows, subset in zip(groups, candidates, strict=True):
        if len(subset) < k:  # the kernel would leave slots unfilled
            raise ValueError(f"Cannot find {k} neighbours among {len(subset)} points.")
        cost = (len(subset) + 100 * k) * (queries.shape[1] + 4)
        size = max(FEWEST_QUERIES_PER_TASK, OPERATIONS_PER_TASK // cost)
        tasks += [(rows[part], subset) for part in chunks(len(rows), size)]
    map_threads(lambda task: _search(queries, references, *task, found, sq_distances), tasks)
    return found, sq_distances


@kernel
def _search(
    queries: np.ndarray,
    references: np.ndarray,
    rows: np.ndarray,
    subset: np.ndarray,
    found: np.ndarray,
    sq_distances: np.ndarray,
) -> None:
    n_markers, k = queries.shape[1], found.shape[1]
    padded = (len(subset) + WIDTH - 1) // WIDTH * WIDTH
    packed = _pack(references, subset, padded)
    distances = np.empty(4 * padded, dtype=np.float32)
    minima_array = np.empty(WIDTH, dtype=np.float32)
    last = len(rows) - 1
    # Four queries at once, so that each load of a block of candidates feeds four sums.
    for first in range(0, len(rows), 4):
        a, b = rows[first], rows[min(first + 1, last)]
        c, d = rows[min(first + 2, last)], rows[min(first + 3, last)]
        for start in range(0, padded, BLOCK):
            to_a = to_b = to_c = to_d = simd.fill(0, BLOCK)
            for marker in range(n_markers):
                block = simd.load(packed, start * n_markers + marker * BLOCK, BLOCK)
                to_a = simd.add_squared_difference(
                    to_a, block, simd.fill(queries[a, marker], BLOCK)
                )
                to_b = simd.add_squared_difference(
                    to_b, block, simd.fill(queries[b, marker], BLOCK)
                )
                to_c = simd.add_squared_difference(
                    to_c, block, simd.fill(queries[c, marker], BLOCK)
                )
                to_d = simd.add_squared_difference(
                    to_d, block, simd.fill(queries[d, marker], BLOCK)
                )
            simd.store(distances, start, to_a)
            simd.store(distances, padded + start, to_b)
            simd.store(distances, 2 * padded + start, to_c)
            simd.store(distances, 3 * padded + start, to_d)
        for query in range(first, min(first + 4, len(rows))):
            row, offset, filled = rows[query], (query - first) * padded, 0
            bound = _bound_on_kth(distances, offset, padded, k, minima_array)
            for start in range(0, padded, WIDTH):
                matches = simd.less_equal(
                    simd.load(distances, offset + start, WIDTH), simd.fill(bound, WIDTH)
                )
                while matches:
                    position = start + simd.lowest_bit(matches)
                    matches &= matches - 1
                    sq_distance = distances[offset + position]
                    if filled == k and sq_distance >= sq_distances[row, k - 1]:
                        continue
                    slot = min(filled, k - 1)
                    while slot > 0 and sq_distance < sq_distances[row, slot - 1]:
                        sq_distances[row, slot] = sq_distances[row, slot - 1]
                        found[row, slot] = found[row, slot - 1]
                        slot -= 1
                    sq_distances[row, slot], found[row, slot] = sq_distance, subset[position]
                    filled = min(filled + 1, k)
                if filled == k:
                    bound = sq_distances[row, k - 1]


@kernel
def _pack(references: np.ndarray, subset: np.ndarray, padded: int) -> np.ndarray:
    """Candidates in blocks of BLOCK, marker by marker. The padding is infinitely far away."""
    n_markers = references.shape[1]
    packed = np.empty(padded * n_markers, dtype=np.float32)
    for position in range(padded):
        start = position // BLOCK * BLOCK * n_markers + position % BLOCK
        for marker in range(n_markers):
            value = references[subset[position], marker] if position < len(subset) else np.inf
            packed[start + marker * BLOCK] = value
    return packed


@kernel(inline="always")
def _bound_on_kth(
    distances: np.ndarray, offset: int, length: int, k: int, minima_array: np.ndarray
) -> np.float32:
    """An upper bound on the k-th smallest distance: the k-th of WIDTH interleaved minima."""
    minima = simd.fill(np.inf, WIDTH)
    for start in range(offset, offset + length, WIDTH):
        minima = simd.minimum(minima, simd.load(distances, start, WIDTH))
    simd.store(minima_array, 0, minima)
    bound = np.float32(np.inf)
    for slot in range(WIDTH):
        enough = simd.count_bits(simd.less_equal(minima, simd.fill(minima_array[slot], WIDTH))) >= k
        bound = min(bound, minima_array[slot] if enough else bound)
    return bound
