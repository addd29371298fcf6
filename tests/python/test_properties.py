"""What all public calls share. A new call joins by a line in `CALLS`.

Each method's own file tests one change at a time. Here the changes are drawn at random and
combined, and every call must also refuse bad input in the same words. The cells are few, so that
results are exact: test_properties_sampled.py has the paths that only more cells reach.
"""

import copy
import pickle
import random
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans

import clustertrust as ct
from toc_data import blobs

VALUES, TRUTH = blobs((90, 70, 50), n_markers=4, gap=6.0)
N_CELLS = len(TRUTH)
# Two clusterings with different mistakes, so that no score is a trivial 1.
CODES, OTHER_CODES = ((TRUTH + (np.arange(N_CELLS) % 20 == start)) % 3 for start in (0, 1))
CELLS = pd.DataFrame(VALUES, [f"cell {row}" for row in range(N_CELLS)], ["CD3", "CD4", "CD8", "B2"])
LABELS, OTHER = pd.Series(CODES, CELLS.index), pd.Series(OTHER_CODES, CELLS.index)
SEEDS = range(2)


class Answer(NamedTuple):
    """A result as numbers that do not depend on what the clusters are called."""

    by_cell: np.ndarray = np.empty(0)
    overall: tuple = ()


def sizes(labels):
    """For each cell, the size of its cluster."""
    codes = pd.factorize(np.asarray(labels))[0]
    return np.bincount(codes)[codes]


def verdicts(table, *overall):
    columns = sizes(table["cluster"]), table["state"].cat.codes, table["confidence"]
    return Answer(np.column_stack(columns), overall)


def toc(X, y, other):
    return verdicts(ct.TOC(3).fit(X).annotate())


def toc_cut(X, y, other):
    return verdicts(ct.TOC().fit(X).cut(2).annotate(X))


def toc_names(X, y, other):
    return verdicts(ct.TOC().fit(X, y).annotate())


def toc_init(X, y, other):
    return verdicts(ct.TOC(init=y).fit(X).annotate())


def audit(X, y, other):
    report = ct.audit(X, y, truth=other, samples=other, runs=[y, other])
    shares = report.samples["percent"].sort_values()
    return verdicts(report.cells, report.scores["ari"], report.cells["cake"].mean(), *shares)


def sil_samples(X, y, other):
    return Answer(ct.sil_samples(X, y, approximation=True))


def sil_samples_stats(X, y, other):
    return Answer(np.column_stack(ct.sil_samples_stats(X, [y, other])))


def cake(X, y, other):
    return Answer(ct.cake(X, [y, other, y], approximation="sample")[0])


def cake_with_consensus(X, y, other):
    scores, consensus, strength, *_ = ct.cake_with_consensus(X, [y, other, y])
    return Answer(np.column_stack([scores, sizes(consensus), strength]))


def kmeans_ensemble(X, y, other):
    return Answer(sizes(ct.kmeans_ensemble(X, 3, n_runs=2, n_init=3)[0][0]))


def ensemble(X, y, other):
    return Answer(sizes(ct.ensemble(KMeans(3, n_init=3), X, n_runs=2)[0]))


def gap(X, y, other):
    statistic = ct.SundarTibshiraniGapStatistic(return_params=True)
    value, params = statistic.compute_gap_statistic(X, y, B=50)
    return Answer(overall=(value, params["sim_sks"]))


def choose_k(X, y, other):
    choice = ct.choose_k(X, range(1, 6), B=3)
    return Answer(overall=(choice.k, choice.table["gap"].max()))


def overlap_index(X, y, other):
    model = ct.OverlapIndex(kmeans_k=1 + N_CELLS).fit(X, y)  # every cell is its own prototype
    return Answer(overall=(model.index, model.weighted_index))


def cluster_score(X, y, other):
    score = ct.ClusterScore(other, y)
    return Answer(overall=(score.mean_f1, *score.to_dict().values()))


def pairwise_stability(X, y, other):
    return Answer(ct.pairwise_stability([other, y, other]))


def consensus_labels(X, y, other):
    consensus, strength, _ = ct.consensus_labels([other, y, y])
    return Answer(np.column_stack([sizes(consensus), strength]))


def align_labels(X, y, other):
    return Answer(ct.align_labels(other, y) == np.ravel(other))


MATRIX_ONLY = [toc, toc_cut, kmeans_ensemble, ensemble, choose_k]
BOTH = [toc_names, toc_init, audit, gap, overlap_index]
BOTH += [sil_samples, sil_samples_stats, cake, cake_with_consensus]
LABELS_ONLY = [cluster_score, pairwise_stability, consensus_labels, align_labels]
CALLS = MATRIX_ONLY + BOTH + LABELS_ONLY
WITH_MATRIX, WITH_LABELS = MATRIX_ONLY + BOTH, BOTH + LABELS_ONLY
# Their reference sets are dealt out by cluster or laid along the data's axes, so they are redrawn.
MONTE_CARLO_ERROR = {gap: 0.02, choose_k: 0.1}


def each(calls):
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.__name__)


@cache
def plain_answer(call):
    return call(VALUES, CODES, OTHER_CODES)


def assert_as_before(call, answer, rows=slice(None), *, redrawn=False):
    expected = plain_answer(call)
    if len(expected.by_cell):
        assert_allclose(answer.by_cell, expected.by_cell[rows], atol=1e-3)
    tolerance = MONTE_CARLO_ERROR.get(call, 1e-3) if redrawn else 1e-3
    assert_allclose(answer.overall, expected.overall, atol=tolerance)


@pytest.mark.parametrize("seed", SEEDS)
@each(WITH_LABELS)
def test_clusters_may_swap_names(call, seed):
    rng = np.random.default_rng(seed)
    names = [np.array(["B", "NK", "T"]), np.array([7, 300, 2**40])][seed]
    # Rolled, so that no cluster keeps its place in sorted order.
    y, other = np.roll(names, 1 + seed)[CODES], rng.permutation(names)[OTHER_CODES]
    assert_as_before(call, call(VALUES, y, other), redrawn=True)


@pytest.mark.parametrize("seed", SEEDS)
@each(WITH_MATRIX)
def test_units_and_each_markers_zero_do_not_matter(call, seed):
    rng = np.random.default_rng(seed)
    unit = 10 ** (rng.uniform(3, 9) * (-1) ** seed)
    X = unit * (VALUES + rng.uniform(-1e4, 1e4, VALUES.shape[1]))
    assert_as_before(call, call(X, CODES, OTHER_CODES))


@pytest.mark.parametrize(
    ("X", "wrap"),
    [
        (CELLS.astype("Float64"), lambda labels: labels.astype("Int8")),
        (sparse.coo_array(VALUES), lambda labels: pd.Categorical(labels, [0, 9, 1, 2])),
        (VALUES.astype(">f8").repeat(2, axis=0)[::2], lambda labels: labels.to_numpy(float)),
        (VALUES.tolist(), pd.Series.to_frame),
    ],
    ids=["nullable", "sparse", "strided", "lists"],
)
@each(CALLS)
def test_containers_do_not_matter(call, X, wrap):
    assert_as_before(call, call(X, wrap(LABELS), wrap(OTHER)))


@each(CALLS)
def test_results_follow_the_rows(call):
    rows = np.random.default_rng(0).permutation(N_CELLS)
    answer = call(VALUES[rows], CODES[rows], OTHER_CODES[rows])
    if call in (toc, toc_cut, toc_names, toc_init, audit):
        # TOC draws by row, so some confidences move, as with a new seed. Clusters and states stay.
        confidence = plain_answer(call).by_cell[rows, 2]
        assert np.abs(answer.by_cell[:, 2] - confidence).mean() < 0.01
        answer.by_cell[:, 2] = confidence
    assert_as_before(call, answer, rows, redrawn=True)


@each(WITH_MATRIX)
def test_marker_order_does_not_matter(call):
    assert_as_before(call, call(CELLS.iloc[:, [2, 0, 3, 1]], LABELS, OTHER), redrawn=True)


@each(WITH_LABELS)
def test_a_series_is_aligned_by_its_index(call):
    assert_as_before(call, call(CELLS, LABELS.sample(frac=1, random_state=0), OTHER))


def global_random_state():
    return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002


@each(CALLS)
def test_threads_change_no_bit_and_global_random_state_is_left_alone(call, monkeypatch):
    expected = plain_answer(call)
    for n_threads in ("1", "5"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        before = global_random_state()
        answer = call(VALUES, CODES, OTHER_CODES)
        assert global_random_state() == before
        assert_array_equal(answer.by_cell, expected.by_cell)
        assert answer.overall == expected.overall


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@each(CALLS)
def test_inputs_are_never_changed(call, dtype):
    # Contiguous floats and int32 codes are what a call can use without a copy of its own.
    inputs = VALUES.astype(dtype), CODES.astype(np.int32), OTHER_CODES.astype(np.int32)
    originals = copy.deepcopy(inputs)
    call(*inputs)
    for given, original in zip(inputs, originals, strict=True):
        assert_array_equal(given, original)
        assert given.flags.writeable


def spoilt(value):
    cells = CELLS.astype("Float64" if value is pd.NA else float)
    cells.loc["cell 5", "CD8"] = value
    return cells


BAD_MATRICES = {
    "NaN": (spoilt(np.nan), "missing value .* row 'cell 5', column 'CD8'"),
    "NA": (spoilt(pd.NA), "missing value .* row 'cell 5', column 'CD8'"),
    "infinity": (spoilt(-np.inf), "infinity in row 'cell 5', column 'CD8'"),
    "sparse NaN": (sparse.csr_array(spoilt(np.nan).to_numpy()), "NaN.* row 5, column 2"),
    "text": (CELLS.assign(donor="A"), "not numeric: 'donor'"),
    "factor": (CELLS.assign(batch=pd.Categorical(CODES)), "not numeric: 'batch'"),
    "identical rows": (CELLS * 0 + 1, "rows of X are identical"),
    "no rows": (CELLS[:0], "too few cells"),
    "one dimension": (VALUES[:, 0], "2D array"),
    "too large": (np.broadcast_to(0.0, (2 * 10**9, 4)), "past the limit"),
}


@pytest.mark.parametrize("fault", BAD_MATRICES)
@each(WITH_MATRIX)
def test_bad_matrices_are_refused_alike(call, fault):
    X, message = BAD_MATRICES[fault]
    with pytest.raises(ValueError, match=message):
        call(X, LABELS, OTHER)


@each(WITH_MATRIX)
def test_a_time_column_draws_one_warning_that_names_it(call):
    with pytest.warns(UserWarning, match="column 'Time' holds") as caught:
        call(CELLS.assign(Time=np.arange(N_CELLS) * 10.0), LABELS, OTHER)
    assert [warning.filename for warning in caught] == [__file__]


BAD_LABELS = {
    "fractions": (LABELS + 0.5, "a measurement and not a label"),
    "too few": (CODES[1:], f"has {N_CELLS - 1} entries, but .* has {N_CELLS}"),
    "another index": (LABELS.reset_index(drop=True), "different indexes"),
}


@pytest.mark.parametrize("fault", BAD_LABELS)
@each(WITH_LABELS)
def test_bad_labels_are_refused_alike(call, fault):
    y, message = BAD_LABELS[fault]
    with pytest.raises(ValueError, match=message):
        call(CELLS, y, OTHER)


COUNTS = {
    "n_clusters": lambda n: ct.TOC(n).fit(VALUES).labels_,
    "n_runs": lambda n: ct.kmeans_ensemble(VALUES, 2, n_runs=n)[0],
    "B": lambda n: ct.SundarTibshiraniGapStatistic().compute_gap_statistic(VALUES, CODES, B=n),
    "k_range": lambda n: ct.choose_k(VALUES, [1, 2, n, 5, 6], B=2).table,
    "kmeans_k": lambda n: ct.OverlapIndex(kmeans_k=n).fit(VALUES, CODES).index,
    "random_state": lambda n: ct.audit(VALUES, CODES, random_state=n).scores["gap"],
    "n_samples": lambda n: ct.datasets.simulate_cytometry(30, n_samples=n)[0],
}


@pytest.mark.parametrize("option", COUNTS)
def test_counts_are_whole_numbers_of_any_type(option):
    assert_array_equal(COUNTS[option](3.0), COUNTS[option](np.int64(3)))
    for value in (2.5, True):
        with pytest.raises(ValueError, match=f"{option}.* whole number"):
            COUNTS[option](value)
