"""The published behaviour of the two phases and the three states."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.datasets import load_digits
from sklearn.neighbors import NearestNeighbors

import clustertrust as ct
from clustertrust.graph.trust_graph import TrustGraph, TrustKernel
from clustertrust.toc.dynamics import run_phases
from clustertrust.toc.settings import check_settings
from toc_data import ari, blobs

PUBLISHED = {
    "init": "kmeans",
    "assignment": "centroid",
    "phase1_steps": 300,
    "phase2_steps": 150,
    "n_refinement": 5,
}


def orbit(backend, start, anchors, trust, n_steps):
    """Where an ORBIT cell ends among MERGE cells that trust nobody. The unit of length is 1."""
    points = np.vstack([start, anchors]).astype(np.float32)
    neighbors = np.tile(np.arange(1, len(points)), (len(points), 1))
    trusts = np.zeros(neighbors.shape, dtype=np.float32)
    trusts[0] = trust
    graph = TrustGraph(backend.put(points), None, backend.put(neighbors), None, TrustKernel(9, 0.8))
    settings = replace(check_settings(ct.TOC().get_params()), phase2_steps=n_steps)
    merged = backend.put(np.arange(len(points)) > 0)
    return backend.get(run_phases(backend, graph, backend.put(trusts), merged, settings))[0]


def test_orbit_cell_reaches_the_weighted_geometric_median(backend):
    rng = np.random.default_rng(0)
    anchors, trust = rng.normal(0, 3, (25, 5)), rng.uniform(0.1, 1, 25)
    median = minimize(lambda x: trust @ np.linalg.norm(anchors - x, axis=1), np.zeros(5)).x
    assert_allclose(orbit(backend, np.full(5, 4), anchors, trust, 150), median, atol=1e-3)


def test_one_neighbour_gives_a_two_cycle(backend):
    first, second, third = (orbit(backend, [1, 0], [[0, 0]], 1, n) for n in (50, 51, 52))
    assert_allclose(third, first, atol=1e-5)
    assert first[0] * second[0] < 0
    assert np.linalg.norm(second - first) / 2 == pytest.approx(0.12, abs=1e-5)


def test_continuum_has_more_orbit_than_separate_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5))
    X[:2000, 0] += rng.uniform(0, 20, 2000)
    X[2000:, 1] += np.repeat([15, -15], 500)
    model = ct.TOC(5).fit(X)
    on_continuum, separate = np.unique(model.labels_[:2000]), np.unique(model.labels_[2000:])
    assert (len(on_continuum), len(separate)) == (3, 2)
    assert model.orbit_percent_[on_continuum].min() > model.orbit_percent_[separate].max() + 2


def test_moved_positions_decide_the_assignment():
    X, _ = blobs(gap=4)
    still = ct.TOC(4, phase1_steps=0, phase2_steps=0).fit_predict(X)
    for steps in ({"phase1_steps": 0}, {"phase2_steps": 0}):
        assert 0.7 < ari(still, ct.TOC(4, **steps).fit_predict(X)) < 1


@pytest.mark.parametrize("data", ["blobs", "digits"])
def test_published_settings_agree_with_toc_cluster(data):
    import toc

    if data == "blobs":
        X, n_clusters = blobs((200, 150, 100), gap=4)[0], 3
    else:
        X, digits = load_digits(return_X_y=True)
        X, n_clusters = X[digits < 5][:500], 5
    X = X * 3 / np.median(NearestNeighbors(n_neighbors=1).fit(X).kneighbors()[0])
    ours = ct.TOC(n_clusters, **PUBLISHED).fit_predict(X)
    theirs = toc.TOC(n_clusters, _auto_standardize=False, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X)
    assert ari(ours, theirs.labels_) >= 0.99
