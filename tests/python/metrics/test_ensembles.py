import os

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import clustertrust as ct


@pytest.fixture(scope="module")
def X():
    return make_blobs(300, centers=[[0, 0], [5, 0], [0, 5]], random_state=0)[0]


def random_split(X, seed):
    return X @ np.random.default_rng(seed).normal(size=X.shape[1]) > 0


@pytest.mark.parametrize(
    "clusterer",
    [KMeans(6), GaussianMixture(6), make_pipeline(StandardScaler(), KMeans(6)), random_split],
)
def test_seeds_vary_the_runs_and_repeat(X, clusterer):
    runs = ct.ensemble(clusterer, X, 4)
    assert len(np.unique(runs, axis=0)) == 4
    assert_array_equal(ct.ensemble(clusterer, X, 4), runs)
    assert not np.array_equal(ct.ensemble(clusterer, X, 4, random_state=1), runs)


def test_estimator_input_and_global_state_are_left_alone(X):
    def scribble(X, seed):
        labels = random_split(X, seed)
        X[:] = 0
        return labels

    model, given = KMeans(3), X.copy()
    state = np.random.get_state()  # noqa: NPY002
    ct.ensemble(model, given, 2, random_state=None)
    ct.ensemble(scribble, given, 2)
    ct.kmeans_ensemble(given, 3, 4, copy_x=False)
    assert vars(model) == vars(KMeans(3))
    assert_array_equal(given, X)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


@pytest.mark.parametrize("model", [AgglomerativeClustering(3), DBSCAN(0.6)])
def test_subsamples_give_a_deterministic_clusterer_an_ensemble(X, model):
    runs = np.array(ct.ensemble(model, X, 10, subsample=0.7))
    seen = np.isfinite(runs)
    assert set(seen.sum(axis=1)) == {210}
    assert set(seen.sum(axis=0)) == {7}
    assert_array_equal(runs[3, seen[3]], model.fit_predict(X[seen[3]]))
    scores, stability, *_ = ct.cake(X, runs)
    assert np.isfinite(scores).all()
    assert stability.min() < 0.6 < np.median(stability)


def test_runs_that_cannot_differ_are_pointed_out(X):
    with pytest.warns(UserWarning, match="subsample=0.8"):
        ct.ensemble(AgglomerativeClustering(3), X, 3)


def test_a_function_gets_the_frame_and_keeps_its_names(X):
    def gate(cells):
        return (cells["CD4"] > 2).map({True: "T", False: "other"})[::-1]

    cells = pd.DataFrame(X, [f"cell {row}" for row in range(300)], ["CD4", "CD8"])
    for run in ct.ensemble(gate, cells, 4, subsample=0.5):
        seen = pd.notna(run)
        assert seen.sum() == 150
        assert run[seen].tolist() == np.where(X[seen, 0] > 2, "T", "other").tolist()


def test_an_estimator_that_shares_work_is_asked_once(X):
    class Sharing(KMeans):
        def labels_of_runs(self, X, runs):
            calls.append(runs)
            return [KMeans(5, random_state=seed).fit_predict(X[rows]) for seed, rows in runs]

    calls = []
    runs = ct.ensemble(Sharing(), X, 3, subsample=0.8)
    assert len(calls) == 1
    assert_array_equal(runs, ct.ensemble(KMeans(5), X, 3, subsample=0.8))


@pytest.mark.parametrize("container", [pd.DataFrame, np.ndarray.tolist, sparse.csr_array])
def test_the_container_does_not_matter(X, container):
    assert_array_equal(ct.kmeans_ensemble(container(X), 3, 3)[0], ct.kmeans_ensemble(X, 3, 3)[0])
    runs = [ct.ensemble(KMeans(3), data, 3, subsample=0.8) for data in (X, container(X))]
    assert_array_equal(*runs)


def both_ensembles(X):
    labels, centers, _ = ct.kmeans_ensemble(X, 6, 4)
    return labels, centers, ct.ensemble(KMeans(6), X, 4, subsample=0.8)


def test_the_thread_count_changes_no_bit(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2000, 3)).astype(np.float32)
    results = []
    for n_threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        results.append(both_ensembles(X))
    np.testing.assert_equal(*results)


def test_a_joblib_backend_runs_the_jobs_with_the_same_results(X):
    with joblib.parallel_config(backend="loky", n_jobs=2):
        results = both_ensembles(X)
        processes = ct.ensemble(lambda X, seed: np.full(len(X), os.getpid()), X, 2)
    np.testing.assert_equal(results, both_ensembles(X))
    assert os.getpid() not in np.ravel(processes)


def test_returned_models_know_the_markers(X):
    cells = pd.DataFrame(X, columns=["CD4", "CD8"])
    labels, _, _, models = ct.kmeans_ensemble(cells, 3.0, np.int64(2), return_models=True)
    assert_array_equal([model.predict(cells) for model in models], labels)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimator": KMeans}, "instance"),
        ({"estimator": "kmeans"}, "estimator must be"),
        ({"estimator": lambda X: [0, 1]}, "run 0 has 2 entries, but its input has 300"),
        ({"n_runs": 1}, "n_runs"),
        ({"n_runs": 2.5}, "n_runs"),
        ({"subsample": 80}, "subsample"),
        ({"subsample": 0.05}, "fewer than two runs"),
        ({"X": [[0, 1], [np.inf, 2]]}, "row 1, column 0"),
        ({"X": np.ones((9, 2))}, "identical"),
    ],
)
def test_ensemble_refuses_bad_input(X, change, message):
    with pytest.raises(ValueError, match=message):
        ct.ensemble(**{"estimator": KMeans(3), "X": X} | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_clusters": True}, "n_clusters"),
        ({"n_clusters": 301}, "300 cells, fewer than n_clusters=301"),
        ({"init": "kmeans++"}, "'random', 'k-means"),
        ({"max_iters": 5}, "'copy_x', not 'max_iters'"),
        ({"algorithm": "loyd"}, "'lloyd', 'elkan'"),
        ({"X": pd.DataFrame({"CD4": [1, 2, 3], "gate": list("abc")})}, "'gate'"),
        ({"X": np.ones((9, 2))}, "identical"),
    ],
)
def test_kmeans_ensemble_refuses_bad_input(X, change, message):
    with pytest.raises(ValueError, match=message):
        ct.kmeans_ensemble(**{"X": X, "n_clusters": 3} | change)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csr_matrix])
def test_identical_rows_are_refused_in_any_container(container):
    with pytest.raises(ValueError, match="rows of X are identical"):
        ct.kmeans_ensemble(container(np.tile([0.0, 2.0], (30, 1))), 3)
