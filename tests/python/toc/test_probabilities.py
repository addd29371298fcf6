"""`predict_proba` agrees with `predict` and with the confidence, for every kind of model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.toc.probabilities import spread_doubt
from toc_data import blobs

X, TRUTH = blobs((150, 100, 50), gap=4)
FEW = np.where((np.arange(len(X)) < 30) & (TRUTH > 0), TRUTH, -1)


@pytest.mark.parametrize(
    ("n_clusters", "y"),
    [(1, None), (2, None), (9, None), (3, TRUTH), (1, 0 * TRUTH), (3, FEW), (4, TRUTH - 1)],
)
def test_rows_sum_to_one_and_peak_at_the_prediction(n_clusters, y):
    model = ct.TOC(n_clusters).fit(X, y)
    new = np.r_[blobs(gap=4, seed=1)[0][:200], 1e3 * X[:3]]
    chances, table = model.predict_proba(new), model.annotate(new)
    assert chances.shape == (len(new), model.n_clusters_)
    assert chances.min() >= 0
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(model.clusters_[chances.argmax(axis=1)], model.predict(new))
    assert_array_equal(table["cluster"], model.predict(new))
    assert_allclose(chances.max(axis=1), table["confidence"].clip(1 / model.n_clusters_), atol=1e-5)


def test_doubt_follows_the_scores_until_another_cluster_would_lead(backend):
    confidence, scores = np.float32([0.8, 0.4, 0.1]), np.float32([[5, 3, 1]] * 3)
    arrays = map(backend.put, (np.zeros(3, np.int32), confidence, scores))
    wanted = [[0.8, 0.15, 0.05], [0.4, 0.4, 0.2], [1 / 3] * 3]
    assert_allclose(backend.get(spread_doubt(backend, *arrays)), wanted, atol=1e-5)
