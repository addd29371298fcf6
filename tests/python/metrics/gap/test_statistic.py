import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sundar_gap_stat
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

import clustertrust as ct
from clustertrust.metrics.gap import statistic
from clustertrust.metrics.gap.dispersion import dispersion
from clustertrust.metrics.gap.kmeans import best_kmeans, kmeans_path
from clustertrust.metrics.gap.references import Box, ReferenceSet, bounding_box

X, LABELS = make_blobs(300, 4, centers=3, random_state=0)
X = (X - X.mean(axis=0)) * [1, 2, 1, 0.5]  # the peer finds the right axes only for centred data
METRICS = ["euclidean", "manhattan", "cosine", partial(cdist, metric="chebyshev")]
VARIANTS = [
    {},
    {"pca_sampling": False},
    {"standardize_within_pca": True},
    {"use_user_labels": False, "n_init": 2},
]


@pytest.fixture(autouse=True, scope="module")
def _one_native_thread():
    with threadpool_limits(1):  # scikit-learn's small fits crawl when its threads lack free cores
        yield


def details(X=X, labels=LABELS, package=ct, B=20, k=None, **options):
    model = package.SundarTibshiraniGapStatistic(return_params=True, **options)
    gap, params = model.compute_gap_statistic(X, labels, k, B)
    assert gap == params["gap"]
    return params


@pytest.mark.parametrize(
    ("metric", "options"),
    [(metric, options) for metric in METRICS for options in VARIANTS]
    + [(alias, {}) for alias in ("l1", "l2", "minkowski")],
)
def test_w_equals_the_peers_and_the_gap_is_within_monte_carlo_error(metric, options):
    ours, peer = (
        details(package=package, B=40, distance_metric=metric, **options)
        for package in (ct, sundar_gap_stat)
    )
    assert set(peer) <= set(ours)
    assert ours["Wk"] == pytest.approx(peer["Wk"], rel=1e-12)
    assert ours["gap"] == pytest.approx(peer["gap"], abs=4 * peer["sd_k"] * np.sqrt(2 / 40))
    assert 0.5 < ours["sd_k"] / peer["sd_k"] < 2


def test_returned_values_follow_their_definitions():
    params = details(B=np.int64(600))
    logs = np.log(params["sim_Wks"])
    assert logs.shape == (600,)
    assert params["gap"] == pytest.approx(logs.mean() - np.log(params["Wk"]))
    assert params["sd_k"] == pytest.approx(logs.std())
    assert params["sim_sks"] == pytest.approx(logs.std() * np.sqrt(1 + 1 / 600))
    assert params["gap_one_cluster"] == details(labels=[7] * 300, B=600)["gap"]
    model = pickle.loads(pickle.dumps(ct.SundarTibshiraniGapStatistic()))
    assert model.compute_gap_statistic(X=X, labels=LABELS, B=600) == params["gap"]


def test_shuffled_labels_score_as_one_cluster_does():
    params = details(labels=np.random.default_rng(0).permutation(LABELS))
    assert params["gap"] == pytest.approx(params["gap_one_cluster"], abs=0.02)
    assert details()["gap"] > params["gap_one_cluster"] + 1


def test_k_sets_the_k_means_of_the_reference_sets():
    gaps = [details(use_user_labels=False, n_init=1, k=k)["gap"] for k in (2, None, 3, 9)]
    assert gaps[0] > gaps[1] == gaps[2] > gaps[3]


def test_reference_values_are_uniform_and_independent():
    box, rng = Box(np.full(20, 0.5), np.ones(20), None), np.random.default_rng(0)
    values = np.hstack([ReferenceSet.draw(box, 20_000, rng)[:] for _ in range(3)])
    assert stats.kstest(values.ravel(), "uniform").pvalue > 0.001
    with_next_row = np.hstack([values[:-1], values[1:]])
    correlations = np.corrcoef(with_next_row, rowvar=False)[np.triu_indices(120, 1)]
    assert stats.kstest(correlations * np.sqrt(20_000), "norm").pvalue > 0.001


def test_w_of_a_reference_set_equals_that_of_the_rows_themselves():
    sizes = np.array([1, 7, 1024, 2500, 30_000])
    reference = ReferenceSet.draw(
        bounding_box(X, LABELS >= 0), sizes.sum(), np.random.default_rng(0)
    )
    codes, rows = np.arange(5, dtype=np.int32).repeat(sizes), reference[:]
    means = pd.DataFrame(rows).groupby(codes).transform("mean")
    expected = np.linalg.norm(rows - means, axis=1).mean() / 2
    assert dispersion(reference, codes) == pytest.approx(expected, rel=1e-12)
    assert reference.dispersion(sizes) == pytest.approx(expected, rel=1e-6)
    expected = np.abs(rows - means).sum(axis=1).mean() / 2
    assert reference.dispersion(sizes, "l1") == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("shape", [(40_000, 5), (12, 50), (30, 1)])
def test_the_box_is_the_least_along_the_principal_axes(shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])) + 100
    kept = np.arange(len(values)) >= len(values) // 2
    box = bounding_box(values, kept)
    left, scales, _ = np.linalg.svd(values[kept] - values[kept].mean(axis=0), full_matrices=False)
    assert box.widths == pytest.approx(np.ptp(left * scales, axis=0)[: len(box.widths)])
    along = (values[kept] - box.middle) @ box.axes.T
    assert along.max(axis=0) == pytest.approx(box.widths / 2)


def test_k_means_is_as_tight_as_scikit_learns():
    rng = np.random.default_rng(0)
    values = rng.random((1000, 3))
    expected = dispersion(values, KMeans(7, n_init=10, random_state=0).fit_predict(values))
    assert dispersion(values, best_kmeans(values, 7, 10, rng)) == pytest.approx(expected, rel=0.005)
    path = list(kmeans_path(values, range(12, 0, -1), rng))
    assert [len(set(codes)) for codes in path] == list(range(12, 0, -1))
    assert dispersion(values, path[-7]) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("options", [*VARIANTS, {"distance_metric": "l1"}])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-30,
        lambda X: X * 1000,
        lambda X: X + 1e6,
        lambda X: X.astype(np.float32) + 1e4,
        np.asfortranarray,
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.csr_array,
    ],
)
def test_units_and_containers_do_not_matter(change, options):
    expected = details(B=3, **options)["gap"]
    assert details(change(X), B=3, **options)["gap"] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("options", VARIANTS[:3])
def test_row_order_label_names_and_a_constant_column_do_not_matter(options):
    expected = details(**options)
    assert details(X[::-1], LABELS[::-1], **options)["gap"] == pytest.approx(expected["gap"])
    named = pd.Series(np.array(list("abc"))[LABELS]).sample(frac=1, random_state=0)
    assert details(pd.DataFrame(X), named, **options)["gap"] == pytest.approx(expected["gap"])
    padded = details(np.column_stack([X, np.full(300, 0.1)]), **options)
    assert padded["gap"] == pytest.approx(expected["gap"], abs=expected["sd_k"])


@pytest.mark.parametrize("metric", METRICS)
def test_noise_and_missing_labels_are_left_out_and_counted(metric):
    with_strays = np.vstack([np.full((2, 4), 1e4), X])
    params = details(with_strays, [-1, None, *LABELS], distance_metric=metric)
    assert (params["n_cells"], params["n_left_out"], params["n_clusters"]) == (300, 2, 3)
    assert params["gap"] == pytest.approx(details(distance_metric=metric)["gap"])


def test_clusters_of_equal_rows_have_an_infinite_gap():
    assert details(X[LABELS] + 0.1, LABELS)["gap"] == np.inf


def test_a_row_of_zeros_is_at_cosine_distance_one():
    rows = np.array([[0.0, 0], [1, 1], [2, 2], [3, 3]])
    assert dispersion(rows, np.zeros(4, dtype=np.int32), "cosine") == pytest.approx(1 / 8)


def test_the_seed_alone_decides_the_result(monkeypatch):
    unseeded = details(random_state=None)
    assert unseeded["gap"] != details()["gap"]
    monkeypatch.setattr(statistic, "VALUES_PER_JOB", 1)
    for n_threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        assert details(random_state=unseeded["seed"])["gap"] == unseeded["gap"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"distance_metric": "euclid"}, "must be one of 'euclidean'"),
        ({"distance_metric": lambda rows, mean: rows**2}, "must take two matrices"),
        ({"distance_metric": lambda rows, mean: 0 * cdist(rows, mean)}, "at distance 0"),
        ({"pca_sampling": "yes"}, "pca_sampling must be True or False"),
        ({"n_init": 0}, "n_init must be"),
        ({"B": 2.5}, "B must be"),
        ({"B": 10**9}, "B must be"),
        ({"k": 300}, "k must be"),
        ({"labels": LABELS[1:]}, "299 entries, but X has 300"),
        ({"labels": [-1] * 300}, "no two cells"),
        ({"labels": range(300)}, "no two cells"),
        ({"X": np.full((300, 2), 0.1)}, "identical"),
        ({"X": np.where(X[5, 2] == X, np.nan, X)}, "row 5, column 2"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        details(**arguments)


def test_a_time_column_draws_a_warning():
    with pytest.warns(UserWarning, match="'Time' holds"):
        details(pd.DataFrame(X).assign(Time=np.arange(300) * 10))
