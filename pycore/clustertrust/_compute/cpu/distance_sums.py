"""Sums of distances by group, for many groupings of the same points at once."""

import numpy as np

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, map_threads

QUERIES_PER_TASK = 256
QUERY_BLOCK = 64  # a block's sums for a thousand groups stay in the second-level cache
REFERENCE_BLOCK = 256


def distance_sums(
    queries: np.ndarray,
    query_groups: np.ndarray,
    references: np.ndarray,
    reference_groups: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's weighted mean distance to its own group and to the nearest other, per run.

    `queries` and `references` are float64 rows, centred near zero. Their groups are int32, a
    row per point and a column per run. Run r owns the group numbers from `bounds[r]` up to
    `bounds[r + 1]`, whose `weights` each add up to more than 0; a negative number is no group.
    Both results have the shape of `query_groups`, and mean nothing where that is negative.

    The work is least when references that share their groups lie next to each other.
    """
    margin = rounding_margin(queries.shape[1])
    query_norms = margin * np.einsum("ij,ij->i", queries, queries)
    norms = margin * np.einsum("ij,ij->i", references, references)
    if (order := _outliers_last(norms)) is not None:
        references, reference_groups = references[order], reference_groups[order]
        norms, weights = norms[order], weights[order]
    changes = _group_changes(reference_groups)
    totals = sum_by_group(weights.reshape(-1, 1), reference_groups, bounds[-1]).ravel()
    own, nearest = np.zeros(query_groups.shape), np.zeros(query_groups.shape)

    def fill(task: slice) -> None:
        for start in range(task.start, task.stop, QUERY_BLOCK):
            rows = slice(start, start + QUERY_BLOCK)
            columns = np.multiply(queries[rows].T, -2, order="C")
            sums = np.zeros((len(totals), columns.shape[1]))
            _add_distances(columns, query_norms[rows], references, norms, weights, changes, sums)
            _own_and_nearest(sums, totals, bounds, query_groups[rows], own[rows], nearest[rows])

    map_threads(fill, chunks(len(queries), QUERIES_PER_TASK))
    return own, nearest


def rounding_margin(n_columns: int) -> float:
    """A factor just below 1 for squared norms, so that equal points come out exactly 0 apart."""
    return 1 - (2 + n_columns**0.5) * 2.0**-52


@kernel
def sum_by_group(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The sum of the rows in each group, with groups as in `distance_sums`."""
    sums = np.zeros((n_groups, values.shape[1]))
    for row in range(len(values)):
        for group in groups[row]:
            if group >= 0:
                for column in range(values.shape[1]):
                    sums[group, column] += values[row, column]
    return sums


def _outliers_last(norms: np.ndarray) -> np.ndarray | None:
    """An order with far outliers last, or None if there are none.

    Their distances would cost the running total the digits that later groups need.
    """
    typical = np.median(norms[norms > 0]) if norms.any() else 1.0
    magnitudes = np.log10(np.maximum(norms / typical, 1)) // 8
    return magnitudes.argsort(kind="stable") if magnitudes.any() else None


@kernel
def _group_changes(groups: np.ndarray) -> np.ndarray:
    """Rows of (reference, its group, the next reference's group), wherever those two differ."""
    n_points, n_runs = groups.shape
    changes = np.empty((groups.size, 3), dtype=np.int32)  # pages that stay unused cost no memory
    count = 0
    for point in range(n_points):
        for run in range(n_runs):
            following = groups[point + 1, run] if point + 1 < n_points else -1
            if following != groups[point, run]:
                changes[count, 0], changes[count, 1] = point, groups[point, run]
                changes[count, 2] = following
                count += 1
    return changes[:count]


@kernel(fastmath={"nnan", "nsz"})
def _add_distances(
    columns: np.ndarray,
    query_norms: np.ndarray,
    references: np.ndarray,
    norms: np.ndarray,
    weights: np.ndarray,
    changes: np.ndarray,
    sums: np.ndarray,
) -> None:
    # Prefix sums, shared by all runs: consecutive references of one group add the running total
    # at their end less that at their start. So a run takes time only where its group changes.
    n_queries = len(query_norms)
    running = np.zeros(n_queries)
    change = 0
    for first in range(0, len(references), REFERENCE_BLOCK):
        products = np.dot(references[first : first + REFERENCE_BLOCK], columns)
        for row in range(len(products)):
            norm, weight = norms[first + row], weights[first + row]
            for query in range(n_queries):
                sq_distance = products[row, query] + query_norms[query] + norm
                running[query] += weight * np.sqrt(sq_distance if sq_distance > 0 else 0.0)
            while change < len(changes) and changes[change, 0] == first + row:
                left, entered = changes[change, 1], changes[change, 2]
                if left >= 0:
                    for query in range(n_queries):
                        sums[left, query] += running[query]
                if entered >= 0:
                    for query in range(n_queries):
                        sums[entered, query] -= running[query]
                change += 1


@kernel
def _own_and_nearest(
    sums: np.ndarray,
    totals: np.ndarray,
    bounds: np.ndarray,
    groups: np.ndarray,
    own: np.ndarray,
    nearest: np.ndarray,
) -> None:
    n_queries = len(groups)
    least = np.empty(n_queries)
    for run in range(len(bounds) - 1):
        for query in range(n_queries):
            least[query] = np.inf
            group = groups[query, run]
            if group >= 0:
                own[query, run] = sums[group, query] / totals[group]
                sums[group, query] = np.inf
        for group in range(bounds[run], bounds[run + 1]):
            scale = 1 / totals[group]
            for query in range(n_queries):
                least[query] = min(least[query], sums[group, query] * scale)
        for query in range(n_queries):
            nearest[query, run] = least[query]
