import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from clustertrust._utils import tables


@pytest.fixture(params=[1_000_000, 0], ids=["small", "large"])
def either_method(request, monkeypatch):
    monkeypatch.setattr(tables, "MAX_DENSE_ENTRIES", request.param)


@pytest.mark.usefixtures("either_method")
def test_cells_are_counted_unless_a_code_is_negative():
    rows, columns = np.array([0, 0, 1, -1, 1, 0]), np.array([2, 2, 0, 1, -2, 1])
    table = tables.sparse_count_table(rows, columns, 3, 3)
    assert table.toarray().tolist() == [[0, 1, 2], [1, 0, 0], [0, 0, 0]]
    assert (table.dtype, table.nnz) == (np.int64, 3)


def test_weights_count_as_repeated_cells():
    codes, weights = np.array([0, 1, 1]), np.array([2**40, 2, 3])
    assert tables.count_table(codes, codes, 2, 2, weights).tolist() == [[2**40, 0], [0, 5]]


def test_the_best_matching_is_not_the_greedy_one():
    _, columns = tables.best_matching(np.array([[5, 4], [4, 0]]))
    assert columns.tolist() == [1, 0]


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("n_values", [1, 3, 1000])
def test_sparse_matching_is_one_to_one_and_as_good_as_the_dense(n_values):
    rng = np.random.default_rng(n_values)
    for _ in range(100):
        shape = rng.integers(1, 25, size=2)
        gains = rng.integers(1, n_values + 1, size=shape) / 7 * (rng.random(shape) < rng.random())
        table = sparse.csr_array(gains)
        chosen, entries = tables.best_sparse_matching(table), table.tocoo()
        assert len(set(entries.row[chosen])) == len(set(entries.col[chosen])) == len(chosen)
        assert table.data[chosen].sum() == pytest.approx(gains[linear_sum_assignment(-gains)].sum())
