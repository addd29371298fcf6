"""Silhouettes and the CAKE score."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_samples

import clustertrust as ct
import reference_data
from clustertrust.metrics.cake import silhouettes

every_form = pytest.mark.parametrize("approximation", [False, True, "sample"])


@pytest.fixture(scope="module")
def X():
    """Whole numbers, so that every type holds the same values. Enough rows to be sampled."""
    return np.round(
        10 * make_blobs(2500, n_features=4, centers=5, cluster_std=2, random_state=0)[0]
    )


@pytest.fixture(scope="module")
def runs(X):
    """Runs of 3, 5 and 8 clusters, with noise, missing labels and a lone cell."""
    rng = np.random.default_rng(0)
    runs = np.array([ct.kmeans_ensemble(X, k, 1)[0][0] for k in (3, 5, 8)], dtype=float)
    runs[1, rng.random(len(X)) < 0.1] = -1
    runs[2, rng.random(len(X)) < 0.3] = np.nan
    runs[0, 0] = 99
    return list(runs)


def slow_silhouettes(X, labels, to_centers):
    scores, kept = np.where(np.isnan(labels), np.nan, 0), labels >= 0
    X, (_, codes) = X[kept], np.unique(labels[kept], return_inverse=True)
    if not to_centers:
        scores[kept] = silhouette_samples(cdist(X, X), codes, metric="precomputed")
        return scores
    distances = cdist(X, pd.DataFrame(X).groupby(codes).mean())
    is_own = codes[:, None] == np.arange(codes.max() + 1)
    a, b = distances[is_own], np.where(is_own, np.inf, distances).min(axis=1)
    scores[kept] = (b - a) / np.maximum(a, b) * (np.bincount(codes)[codes] > 1)
    return scores


@pytest.mark.parametrize("approximation", [False, True])
def test_silhouettes_of_ragged_runs(X, runs, approximation):
    expected = [slow_silhouettes(X, run, approximation) for run in runs]
    assert_allclose([ct.sil_samples(X, run, approximation) for run in runs], expected, atol=1e-9)
    mean, std = ct.sil_samples_stats(X, runs, approximation)
    assert_allclose(mean, np.nanmean(expected, axis=0), atol=1e-9)
    assert_allclose(std, np.nanstd(expected, axis=0), atol=1e-9)


@pytest.mark.parametrize("approximation", [False, True])
@pytest.mark.parametrize("shape", [(3, 1), (40, 1), (6, 50)])
def test_small_and_wide_data(shape, approximation):
    X, labels = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    expected = slow_silhouettes(X, labels, approximation)
    assert_allclose(ct.sil_samples(X, labels, approximation), expected, atol=1e-9)


@every_form
def test_piles_of_equal_cells(approximation):
    X = np.repeat(np.random.default_rng(0).normal(size=(2, 9)), 1500, axis=0)
    scores = ct.sil_samples(X, np.repeat([0, 1, 2], [1500, 750, 750]), approximation)
    assert_allclose(scores, np.repeat([1, 0], 1500), atol=1e-6)


@pytest.mark.parametrize("far", [30, 1e4])
def test_wild_events_cost_no_accuracy(X, runs, far):
    X = X.copy()
    X[1:4] += far * X.std()
    expected = slow_silhouettes(X, runs[1], to_centers=False)
    assert_allclose(ct.sil_samples(X, runs[1]), expected, atol=1e-9)
    assert np.abs(ct.sil_samples(X, runs[1], "sample") - expected).mean() <= 0.01


def hard_to_sample(name, request):
    rng = np.random.default_rng(0)
    if name == "heavy tails":
        return rng.standard_t(2, size=(6000, 5))
    if name == "flat":
        return rng.uniform(size=(6000, 2))
    if name == "ties":
        return rng.poisson(0.5, size=(6000, 6))
    request.getfixturevalue("data_folder")
    return reference_data.load_labelled(name)[0][:6000]


@pytest.mark.parametrize(
    "name", ["heavy tails", "flat", "ties", "Samusik_01_10k", "FlowSOM_68983", "Worm_neuron"]
)
def test_the_sample_is_within_its_error(name, request):
    X = hard_to_sample(name, request)
    runs = ct.kmeans_ensemble(X, 8, 3, max_iter=10)[0]
    for function, labels in [(ct.sil_samples, runs[0]), (ct.sil_samples_stats, runs)]:
        errors = np.abs(np.subtract(function(X, labels, "sample"), function(X, labels)))
        assert 1e-6 < errors.mean() <= 0.01  # with no error, nothing was sampled


def test_the_sample_serves_rare_clusters_too():
    X, labels = make_blobs([8000, 3000, 100, 5], n_features=6, cluster_std=3, random_state=0)
    errors = np.abs(ct.sil_samples(X, labels, "sample") - ct.sil_samples(X, labels))
    assert pd.Series(errors).groupby(labels).mean().max() <= 0.01


def test_a_long_exact_call_says_so_at_its_start(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X = np.random.default_rng(0).normal(size=(600_000, 2))
    with pytest.raises(UserWarning, match=r"minutes\. approximation='sample'"):
        ct.sil_samples(X, X[:, 0] > 0, device="cpu")


@every_form
def test_torch_gives_the_same(X, runs, approximation, monkeypatch):
    from clustertrust._compute.cuda import TorchBackend

    expected = ct.cake(X, runs, approximation=approximation, device="cpu")[3]
    monkeypatch.setattr(silhouettes, "run_on_device", lambda job, *_: job(TorchBackend("cpu")))
    assert_allclose(ct.cake(X, runs, approximation=approximation)[3], expected, atol=1e-9)


@pytest.mark.parametrize("geom_norm", ["clip", "affine"])
def test_the_score_joins_its_parts(X, runs, geom_norm):
    mean, std = ct.sil_samples_stats(X, runs)
    s = ct.pairwise_stability(runs)
    g = np.clip(mean - std if geom_norm == "clip" else (mean - std + 1) / 2, 0, 1)
    assert_allclose(ct.cake(X, runs, geom_norm=geom_norm)[:3], [s * g, s, g])
    harmonic = ct.cake(X, runs, "harmonic_mean", geom_norm=geom_norm)[0]
    assert_allclose(harmonic, 2 * s * g / np.maximum(s + g, 1e-300))


@every_form
def test_a_cell_in_fewer_than_two_runs_has_no_score(X, runs, approximation):
    runs = np.array(runs)
    runs[:, 1], runs[1:, 2] = np.nan, np.nan
    scores = ct.cake(X, runs, "harmonic_mean", approximation)[0]
    assert_array_equal(np.flatnonzero(np.isnan(scores)), [1, 2])


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


SAME_CELLS = {
    "frame": pd.DataFrame,
    "lists": np.ndarray.tolist,
    "integer": lambda X: X.astype(int),
    "float32 + 1e4": lambda X: X.astype(np.float32) + 1e4,
    "Fortran": np.asfortranarray,
    "read-only": read_only,
    "sparse": sparse.csr_array,
    "x 0.001": lambda X: X * 0.001,
    "x 1000": lambda X: X * 1000,
    "+ 1e6": lambda X: X + 1e6,
    "constant column": lambda X: np.column_stack([X, np.full(len(X), 7)]),
}


@every_form
@pytest.mark.parametrize("change", SAME_CELLS)
def test_container_and_units_do_not_matter(X, runs, change, approximation):
    changed = ct.cake(SAME_CELLS[change](X), runs, approximation=approximation)[3]
    assert_allclose(changed, ct.cake(X, runs, approximation=approximation)[3], atol=1e-7)


@every_form
def test_row_order_does_not_matter(X, runs, approximation):
    backwards = ct.cake(X[::-1], np.array(runs)[:, ::-1], approximation=approximation)[0]
    errors = np.abs(backwards[::-1] - ct.cake(X, runs, approximation=approximation)[0])
    assert errors.mean() <= (0.01 if approximation == "sample" else 1e-12)


@every_form
def test_the_thread_count_changes_no_bit(X, runs, approximation, monkeypatch):
    summaries = []
    for n_threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        summaries.append(ct.cake_with_consensus(X, runs, approximation=approximation)[5])
    assert_array_equal(*summaries)


def test_a_table_of_runs_is_read_the_way_that_fits(X, runs):
    expected = ct.cake(X, runs)[0]
    for table in (np.array(runs), np.transpose(runs), pd.DataFrame(runs), pd.DataFrame(runs).T):
        assert_array_equal(ct.cake(X, table)[0], expected)


def test_the_summary_keeps_the_index_and_the_labels(X, runs):
    index = pd.MultiIndex.from_product([["a", "b"], range(1250)], names=["sample", "event"])
    named = pd.DataFrame(np.transpose(runs), index).map(lambda x: f"c{x:.0f}" if x >= 0 else x)
    summary = ct.cake_with_consensus(pd.DataFrame(X, index), named[::-1])[5]
    pd.testing.assert_index_equal(summary.index, index)
    assert_allclose(summary["CAKE"], ct.cake(X, runs)[0], atol=1e-12)
    assert summary["Consensus Label"].tolist() == ct.consensus_labels(named)[0].tolist()
    pd.testing.assert_index_equal(ct.cake(X, named)[3].index, index)


def test_centres_are_matched_by_label_and_marker(X, runs):
    cells, labels = pd.DataFrame(X, columns=list("abcd")), runs[2] + 1
    centers = cells.groupby(labels).mean()
    expected = ct.sil_samples(cells, labels, True)
    for given in (centers.to_numpy(), centers.iloc[::-1, ::-1]):
        assert_allclose(ct.sil_samples(cells, labels, True, given), expected, atol=1e-9)


@pytest.mark.parametrize("function", [ct.cake, ct.cake_with_consensus, ct.sil_samples_stats])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": pd.DataFrame({"CD4": [1, 2, np.nan]}, list("abc"))}, "row 'c', column 'CD4'"),
        ({"X": pd.DataFrame({"CD4": [1, 2, 3], "gate": list("abc")})}, "'gate'"),
        ({"X": np.ones((3, 2))}, "identical"),
        ({"X": np.ones((1, 2))}, "needs 2 or more"),
        ({"X": np.eye(4)}, "3 entries, but X has 4"),
        ({"labels_list": [[0, 1, 1], [2, 2, 2]]}, r"labels_list\[1\] has only one cluster"),
        ({"approximation": "sampled"}, "False, True, 'sample'"),
        ({"device": "gpu"}, "device"),
        ({"approximation": True, "centers_list": [np.eye(3)]}, "1 entries, but there are 2 runs"),
        ({"approximation": True, "centers_list": [np.eye(2)] * 2}, "2 columns, but X has 3"),
        ({"approximation": True, "centers_list": [np.eye(1, 3)] * 2}, "1 rows.* 2 clusters"),
    ],
)
def test_bad_input_is_refused(function, change, message):
    with pytest.raises(ValueError, match=message):
        function(**{"X": np.eye(3), "labels_list": [[0, 1, 1], [0, 0, 1]]} | change)


@pytest.mark.parametrize(
    ("function", "option"),
    [
        (ct.cake, "method"),
        (ct.cake, "geom_norm"),
        (ct.cake_with_consensus, "cake_method"),
        (ct.cake_with_consensus, "consensus_method"),
    ],
)
def test_a_misspelt_option_is_refused_first(function, option):
    with pytest.raises(ValueError, match=f"{option} must be one of"):
        function(None, None, **{option: "afine"})


def test_a_time_column_is_named(X, runs):
    with pytest.warns(UserWarning, match="'Time'"):
        ct.cake(pd.DataFrame(X).assign(Time=10.0 * np.arange(len(X))), runs)
