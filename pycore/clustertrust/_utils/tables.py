"""Count tables of two labellings, and the best one-to-one matching of their groups."""

import heapq

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from clustertrust._compute.jit import kernel

MAX_DENSE_ENTRIES = 1_000_000


@kernel
def count_table(
    rows: np.ndarray,
    columns: np.ndarray,
    n_rows: int,
    n_columns: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """How many cells have each pair of codes. A cell with a negative code is not counted.

    Whole `weights` say how many cells each entry stands for.
    """
    table = np.zeros((n_rows, n_columns), dtype=np.int64)
    for cell in range(len(rows)):
        if rows[cell] >= 0 and columns[cell] >= 0:
            table[rows[cell], columns[cell]] += 1 if weights is None else weights[cell]
    return table


def sparse_count_table(
    rows: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int
) -> sparse.csr_array:
    """`count_table` for any number of groups."""
    if n_rows * n_columns <= MAX_DENSE_ENTRIES:
        return sparse.csr_array(count_table(rows, columns, n_rows, n_columns))
    counted = (rows >= 0) & (columns >= 0)
    ones = np.ones(np.count_nonzero(counted), dtype=np.int64)
    return sparse.csr_array((ones, (rows[counted], columns[counted])), shape=(n_rows, n_columns))


def best_matching(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns that, paired one to one, have the greatest sum."""
    return linear_sum_assignment(table, maximize=True)


def best_sparse_matching(table: sparse.csr_array) -> np.ndarray:
    """Positions in `table.data` of the one-to-one pairs of greatest sum, in row order.

    A row may stay unpaired. SciPy's sparse solver is quadratic in the number of groups: for two
    partitions of 930,000 real cells into 46,000 metacells it took 7 to 10 s, and this 0.06 s.
    """
    n_rows, n_columns = table.shape
    if n_rows * n_columns <= MAX_DENSE_ENTRIES:
        entries = table.tocoo()
        partner = np.full(n_rows, -1)
        rows, columns = best_matching(table.toarray())
        partner[rows] = columns
        return np.flatnonzero(partner[entries.row] == entries.col)
    starts, columns = table.indptr.astype(np.int64), table.indices.astype(np.int64)
    # Rows with most to gain go first, since later ones then seldom displace them.
    order = np.argsort(-table.max(axis=1).toarray().ravel(), kind="stable")
    chosen = _augment_rows(starts, columns, table.data.astype(np.float64), n_columns, order)
    return chosen[chosen >= 0]


@kernel
def _augment_rows(
    starts: np.ndarray, columns: np.ndarray, gains: np.ndarray, n_columns: int, order: np.ndarray
) -> np.ndarray:
    """The Hungarian method: each new row takes the shortest augmenting path, by Dijkstra.

    `price` holds the dual variables, and a path's `loss` is its reduced cost.
    """
    chosen = np.full(len(starts) - 1, -1)  # each row's entry
    owner = np.full(n_columns, -1)
    price = np.zeros(n_columns)
    loss = np.full(n_columns, np.inf)  # of the shortest path so far to the column
    from_row, from_entry = owner.copy(), owner.copy()
    settled_for = owner.copy()
    for new_row in order:
        # A path ends at a row that takes a free column, or at one that stays unpaired.
        end_loss, end_row, end_entry = 0.0, new_row, -1
        row, row_loss = new_row, 0.0
        heap, reached = [(np.inf, 0, -1)], []
        while True:
            if row_loss < end_loss:
                end_loss, end_row, end_entry = row_loss, row, -1
            for entry in range(starts[row], starts[row + 1]):
                column = columns[entry]
                path_loss = row_loss + price[column] - gains[entry]
                if path_loss >= min(end_loss, loss[column]) or settled_for[column] == new_row:
                    continue
                if owner[column] < 0:
                    end_loss, end_row, end_entry = path_loss, row, entry
                else:
                    loss[column], from_row[column], from_entry[column] = path_loss, row, entry
                    reached.append(column)
                    heapq.heappush(heap, (path_loss, len(reached), column))  # ties: oldest first
            path_loss, _, column = heapq.heappop(heap)
            while column >= 0 and settled_for[column] == new_row:
                path_loss, _, column = heapq.heappop(heap)
            if path_loss >= end_loss:
                break
            settled_for[column] = new_row
            row = owner[column]
            row_loss = path_loss + gains[chosen[row]] - price[column]
        for column in reached:
            price[column] += max(end_loss - loss[column], 0.0)
            loss[column] = np.inf
        row, entry = end_row, end_entry
        while True:
            given_up, chosen[row] = chosen[row], entry
            if entry >= 0:
                owner[columns[entry]] = row
            if row == new_row:
                break
            row, entry = from_row[columns[given_up]], from_entry[columns[given_up]]
    return chosen
