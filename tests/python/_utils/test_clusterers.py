import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from clustertrust._utils.clusterers import (
    check_clusterer,
    is_thread_safe,
    run_clusterer,
    takes_seed,
)

X = np.random.default_rng(0).random((60, 3))


class Plain:
    """An estimator that owes nothing to scikit-learn."""

    def __init__(self):
        self.k, self.seed = 2, None

    def fit(self, X):
        self.labels_ = np.random.default_rng(self.seed).integers(self.k, size=len(X))


@pytest.mark.parametrize(
    "clusterer",
    [
        KMeans(),
        GaussianMixture(),
        SpectralClustering(),
        make_pipeline(PCA(2), GaussianMixture()),
        Plain(),
        lambda X, k, seed: np.random.default_rng(seed).integers(k, size=len(X)),
    ],
)
def test_a_clusterer_gets_the_k_and_the_seed_and_is_left_as_it_was(clusterer):
    check_clusterer(clusterer, needs_k=True)
    before = repr(vars(clusterer))
    first, again, other = (run_clusterer(clusterer, X, seed, 5).tolist() for seed in (1, 1, 2))
    assert len(set(first)) == 5
    assert first == again != other
    assert repr(vars(clusterer)) == before


@pytest.mark.parametrize(
    ("clusterer", "message"),
    [
        (KMeans, r"Pass an instance, such as KMeans\(\)"),
        ("kmeans", "must be an estimator"),
        (DBSCAN(), "no parameter named n_clusters"),
        (make_pipeline(PCA(2), DBSCAN()), "no parameter named n_clusters"),
        (lambda X, k, resolution: None, "missing a required argument: 'resolution'"),
    ],
)
def test_what_cannot_be_run_is_refused(clusterer, message):
    with pytest.raises(ValueError, match=message):
        check_clusterer(clusterer, needs_k=True)


def test_a_seed_is_found_at_any_depth():
    assert takes_seed(make_pipeline(PCA(2), DBSCAN()))
    assert not takes_seed(DBSCAN())


def test_only_scikit_learn_code_is_trusted_in_threads():
    assert is_thread_safe(make_pipeline(PCA(2), KMeans()))
    others = [Plain(), lambda X: X, make_pipeline(FunctionTransformer(lambda X: X), KMeans())]
    assert not any(map(is_thread_safe, others))
