from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from clustertrust._compute.cpu import CpuBackend


def make_problem(n_queries, n_references, n_columns, groups_per_run=(2, 7, 3)):
    """Random groups, in which a fifth of the points have no place."""
    rng = np.random.default_rng(0)
    bounds = np.cumsum([0, *groups_per_run])

    def groups(n):
        columns = [rng.permutation(np.resize(np.arange(*run), n)) for run in pairwise(bounds)]
        chosen = np.column_stack(columns).astype(np.int32)
        return np.where(rng.random(chosen.shape) < 0.2, np.int32(-1), chosen)

    return {
        "queries": rng.normal(size=(n_queries, n_columns)),
        "query_groups": groups(n_queries),
        "references": rng.normal(size=(n_references, n_columns)),
        "reference_groups": groups(n_references),
        "weights": rng.uniform(0.5, 2, n_references),
        "bounds": bounds,
    }


def slow_distance_sums(queries, query_groups, references, reference_groups, weights, bounds):
    distances = cdist(queries, references)
    members = [(reference_groups == group).any(axis=1) for group in range(bounds[-1])]
    means = np.column_stack([distances[:, m] @ weights[m] / weights[m].sum() for m in members])
    own, nearest = [], []
    for query, run in np.argwhere(query_groups >= 0):
        group = query_groups[query, run]
        others = [other for other in range(bounds[run], bounds[run + 1]) if other != group]
        own.append(means[query, group])
        nearest.append(means[query, others].min())
    return np.array([own, nearest])


def distance_sums(backend, problem):
    results = backend.distance_sums(*map(backend.put, problem.values()))
    return np.array([backend.get(result)[problem["query_groups"] >= 0] for result in results])


@pytest.mark.parametrize("shape", [(1, 50, 1), (65, 257, 3), (300, 2100, 39), (20, 60, 200)])
def test_matches_the_slow_reference(backend, shape):
    problem = make_problem(*shape)
    assert_allclose(distance_sums(backend, problem), slow_distance_sums(**problem), rtol=1e-9)


def test_references_sorted_by_group_give_the_same(backend):
    problem = make_problem(70, 600, 5)
    expected = slow_distance_sums(**problem)
    order = np.lexsort(problem["reference_groups"].T)
    for name in ("references", "reference_groups", "weights"):
        problem[name] = problem[name][order]
    assert_allclose(distance_sums(backend, problem), expected, rtol=1e-9)


def test_some_weights_may_be_negative(backend):
    problem = make_problem(40, 500, 4)
    problem["weights"][::7] *= -1
    assert_allclose(distance_sums(backend, problem), slow_distance_sums(**problem), rtol=1e-9)


@pytest.mark.parametrize("far", [1e4, 1e15])
def test_a_wild_reference_costs_other_groups_no_digits(backend, far):
    problem = make_problem(40, 500, 4)
    problem["references"][0] = far
    assert_allclose(distance_sums(backend, problem), slow_distance_sums(**problem), rtol=1e-9)


def test_equal_points_are_no_distance_apart(backend):
    points = np.random.default_rng(1).normal(size=(30, 39))
    groups = np.arange(30, dtype=np.int32)[:, None]
    arguments = points, groups, points, groups, np.ones(30), np.array([0, 30])
    own, _ = backend.distance_sums(*map(backend.put, arguments))
    assert_array_equal(backend.get(own), 0)


def test_the_thread_count_changes_no_bit(monkeypatch):
    problem = make_problem(700, 300, 5)
    results = []
    for n_threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        results.append(distance_sums(CpuBackend(), problem))
    assert_array_equal(*results)
