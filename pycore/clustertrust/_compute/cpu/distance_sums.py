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
    if (order := _wild_ones_last(norms)) is not None:
        references, reference_groups = references[order], reference_groups[order]
        norms, weights = norms[order], weights[order]
    moves = _moves(reference_groups)
    totals = sum_by_group(weights.reshape(-1, 1), reference_groups, bounds[-1]).ravel()
    own, nearest = np.zeros(query_groups.shape), np.zeros(query_groups.shape)

    def fill(task: slice) -> None:
        for start in range(task.start, task.stop, QUERY_BLOCK):
            rows = slice(start, start + QUERY_BLOCK)
            columns = np.multiply(queries[rows].T, -2, order="C")
            sums = np.zeros((len(totals), columns.shape[1]))
            _add_distances(columns, query_norms[rows], references, norms, weights, moves, sums)
            _own_and_nearest(sums, totals, bounds, query_groups[rows], own[rows], nearest[rows])

    map_threads(fill, chunks(len(queries), QUERIES_PER_TASK))
    return own, nearest


def rounding_margin(n_columns: int) -> float:
    """A factor for squared norms that outweighs rounding, so that equal points are 0 apart."""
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


def _wild_ones_last(norms: np.ndarray) -> np.ndarray | None:
    """An order, if one is needed, in which no vast distance swamps the sums that follow it."""
    typical = np.median(norms[norms > 0]) if norms.any() else 1.0
    tiers = np.log10(np.maximum(norms / typical, 1)) // 8
    return tiers.argsort(kind="stable") if tiers.any() else None


@kernel
def _moves(groups: np.ndarray) -> np.ndarray:
    """Rows of (reference, its group, the next reference's group), wherever those two differ."""
    n_points, n_runs = groups.shape
    moves = np.empty((groups.size, 3), dtype=np.int32)  # pages that stay unused cost no memory
    count = 0
    for point in range(n_points):
        for run in range(n_runs):
            following = groups[point + 1, run] if point + 1 < n_points else -1
            if following != groups[point, run]:
                moves[count, 0], moves[count, 1] = point, groups[point, run]
                moves[count, 2] = following
                count += 1
    return moves[:count]


@kernel(fastmath={"nnan", "nsz"})
def _add_distances(
    columns: np.ndarray,
    query_norms: np.ndarray,
    references: np.ndarray,
    norms: np.ndarray,
    weights: np.ndarray,
    moves: np.ndarray,
    sums: np.ndarray,
) -> None:
    # One running total serves every run: a stretch of references in one group adds the total
    # at its end less the total at its start. So a run costs only where its group changes.
    n_queries = len(query_norms)
    running = np.zeros(n_queries)
    move = 0
    for first in range(0, len(references), REFERENCE_BLOCK):
        products = np.dot(references[first : first + REFERENCE_BLOCK], columns)
        for row in range(len(products)):
            norm, weight = norms[first + row], weights[first + row]
            for query in range(n_queries):
                square = products[row, query] + query_norms[query] + norm
                running[query] += weight * np.sqrt(square if square > 0 else 0.0)
            while move < len(moves) and moves[move, 0] == first + row:
                left, entered = moves[move, 1], moves[move, 2]
                if left >= 0:
                    for query in range(n_queries):
                        sums[left, query] += running[query]
                if entered >= 0:
                    for query in range(n_queries):
                        sums[entered, query] -= running[query]
                move += 1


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
