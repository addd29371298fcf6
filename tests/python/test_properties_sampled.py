"""The properties of test_properties.py, on enough cells that each method samples or approximates.

A change that leads to other draws may move a result about as much as another seed does.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.graph.neighbors import LISTS_PER_POINT
from toc_data import blobs

VALUES, TRUTH = blobs((2500, 1500, 800, 200), n_markers=6, gap=6.0)
CODES, OTHER_CODES = ((TRUTH + (np.arange(len(TRUTH)) % 20 == start)) % 4 for start in (0, 1))
N_LANDMARKS = 2500


def by_cell(table):
    """Numbers that do not depend on what the clusters are called."""
    codes = pd.factorize(table["cluster"])[0]
    share = np.bincount(codes)[codes] / len(codes)
    return np.column_stack([share, table["state"].cat.codes > 0, table["confidence"]])


def toc(X, y, other, seed=0):
    return by_cell(ct.TOC(4, n_landmarks=N_LANDMARKS, random_state=seed).fit(X).annotate())


def audit(X, y, other, seed=0):
    return by_cell(ct.audit(X, y, n_landmarks=N_LANDMARKS, random_state=seed).cells)


def cake(X, y, other):
    return ct.cake(X, [y, other, y], approximation="sample")[0][:, None]


def overlap(X, y, **options):
    """Each cell gets the score of its label."""
    scores = ct.OverlapIndex(**options).fit(X, y).singleton_index
    return pd.Series(np.asarray(y)).map(scores).to_numpy()[:, None]


def overlap_by_mini_batches(X, y, other, seed=0):
    return overlap(X, y, random_state=seed)


def overlap_by_kmeans(X, y, other, seed=0):
    return overlap(X, y, model_type="KMeans", random_state=seed)


CALLS = [toc, audit, cake, overlap_by_mini_batches, overlap_by_kmeans]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call.__name__)


@cache
def plain_result(call):
    return call(VALUES, CODES, OTHER_CODES)


@cache
def sampling_error(call):
    """For each column of a result, the mean absolute difference that other draws make."""
    if call is cake:  # which takes no seed, and promises this
        return 0.01
    others = [call(VALUES, CODES, OTHER_CODES, seed) for seed in (1, 2, 3)]
    return 1.5 * np.abs(others - plain_result(call)).mean(axis=1).max(axis=0)


def assert_within_sampling_error(call, result, rows=slice(None)):
    error = np.abs(result - plain_result(call)[rows]).mean(axis=0)
    assert (error <= sampling_error(call)).all(), (error, sampling_error(call))


def test_toc_samples_landmarks_and_searches_only_some_lists():
    graph = ct.TOC(4, n_landmarks=N_LANDMARKS).fit(VALUES).model_.graph
    assert len(graph.rows) < 0.7 * len(VALUES)
    assert len(graph.index.lists.centers) > LISTS_PER_POINT


def test_cake_takes_a_sample():
    exact = ct.cake(VALUES, [CODES, OTHER_CODES, CODES])[0][:, None]
    assert 1e-6 < np.abs(plain_result(cake) - exact).mean() < 0.01


@pytest.mark.parametrize("model_type", ["KMeans", "MiniBatchKMeans"])
def test_the_prototypes_are_centres_and_not_cells(model_type):
    centers = ct.OverlapIndex(model_type=model_type).fit(VALUES, CODES).to_state()["weights"]
    assert len(centers) == 32
    assert np.isin(centers, VALUES).mean() < 0.1


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@each_call
def test_units_and_each_markers_zero_do_not_matter(call, unit):
    X = unit * (VALUES + np.random.default_rng(0).uniform(-1e4, 1e4, VALUES.shape[1]))
    assert_allclose(call(X, CODES, OTHER_CODES), plain_result(call), atol=1e-3)


@each_call
def test_containers_do_not_matter(call):
    X, y, other = pd.DataFrame(VALUES, dtype="Float64"), pd.Categorical(CODES), list(OTHER_CODES)
    assert_allclose(call(X, y, other), plain_result(call), atol=1e-3)


@each_call
def test_clusters_may_swap_names(call):
    names = np.array(["T", "B", "mono", "NK"])
    assert_within_sampling_error(call, call(VALUES, names[CODES], names[::-1][OTHER_CODES]))


@each_call
def test_results_follow_the_rows(call):
    rows = np.random.default_rng(0).permutation(len(VALUES))
    assert_within_sampling_error(call, call(VALUES[rows], CODES[rows], OTHER_CODES[rows]), rows)


@each_call
def test_marker_order_does_not_matter(call):
    assert_allclose(call(VALUES[:, ::-1], CODES, OTHER_CODES), plain_result(call), atol=1e-3)


@pytest.mark.parametrize("n_threads", ["1", "5"])
@each_call
def test_threads_change_no_bit_and_inputs_are_left_alone(call, n_threads, monkeypatch):
    expected, originals = plain_result(call), (VALUES, CODES, OTHER_CODES)
    monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
    inputs = [original.copy() for original in originals]
    assert_array_equal(call(*inputs), expected)
    np.testing.assert_equal(inputs, originals)
