"""CAKE beside the cake-ensemble package."""

import inspect

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_digits, make_blobs

import clustertrust as ct
import reference_data

FUNCTIONS = [
    "align_labels",
    "cake",
    "cake_with_consensus",
    "consensus_labels",
    "kmeans_ensemble",
    "pairwise_stability",
    "sil_samples",
    "sil_samples_stats",
]


@pytest.fixture(scope="module")
def peer():
    import cake_ensemble

    return cake_ensemble


@pytest.fixture(scope="module", params=["blobs", "digits", "Samusik_01_10k", "Zheng_sorted_PBMC"])
def ensemble(request):
    if request.param == "blobs":
        X = make_blobs(600, n_features=5, centers=7, cluster_std=4, random_state=0)[0]
    elif request.param == "digits":
        X = load_digits().data[:800]
    else:
        request.getfixturevalue("data_folder")
        X = reference_data.load_labelled(request.param)[0].to_numpy()[:1000]
    labels, centers, _ = ct.kmeans_ensemble(X, 5, n_runs=6)
    return X, labels, centers


def test_quick_start_table():
    X, _ = make_blobs(n_samples=300, centers=3, n_features=2, cluster_std=1.0, random_state=42)
    labels, centers, _ = ct.kmeans_ensemble(X, n_clusters=3, n_runs=50, random_state=1)
    *_, summary = ct.cake(
        X, labels, method="product", approximation=True, centers_list=centers, geom_norm="clip"
    )
    expected = {
        "Mean Silhouette": [0.871807, 0.886966, 0.806492, 0.842851, 0.771558],
        "STD Silhouette": [0.176727, 0.169302, 0.023170, 0.069890, 0.196408],
        "Geometric Stability": [0.695080, 0.717664, 0.783321, 0.772961, 0.575151],
        "Assignment Stability": [0.865306, 0.800000, 0.832653, 0.817143, 0.800000],
        "CAKE": [0.601457, 0.574131, 0.652235, 0.631619, 0.460120],
    }
    assert list(summary.head().round(6).to_dict("list").items()) == list(expected.items())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_same_parameters_and_defaults(peer, name):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(getattr(ct, name)) == positional(getattr(peer, name))


def test_stability_and_alignment_are_equal(peer, ensemble):
    _, labels, _ = ensemble
    assert_array_equal(ct.pairwise_stability(labels), peer.pairwise_stability(labels))
    assert_array_equal(ct.align_labels(*labels[:2]), peer.align_labels(*labels[:2]))


@pytest.mark.parametrize("method", ["medoid", "best_ref"])
def test_consensus_is_equal(peer, ensemble, method):
    _, labels, _ = ensemble
    results = ct.consensus_labels(labels, method), peer.consensus_labels(labels, method)
    for ours, theirs in zip(*results, strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("form", ["exact", "means", "given centres"])
def test_silhouettes_are_close(peer, ensemble, form):
    X, labels, centers = ensemble
    moved = [center + 0.1 if form == "given centres" else None for center in centers]
    one = X, labels[0], form != "exact", moved[0]
    assert_allclose(ct.sil_samples(*one), peer.sil_samples(*one), rtol=0, atol=1e-5)
    many = X, labels, form != "exact", moved if form == "given centres" else None
    assert_allclose(ct.sil_samples_stats(*many), peer.sil_samples_stats(*many), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cake", {}),
        ("cake", {"method": "harmonic_mean", "approximation": True}),
        ("cake_with_consensus", {"geom_norm": "affine"}),
        ("cake_with_consensus", {"cake_method": "harmonic_mean", "consensus_method": "best_ref"}),
    ],
)
def test_every_returned_value_is_close(peer, ensemble, name, options):
    X, labels, _ = ensemble
    results = [getattr(package, name)(X, labels, **options) for package in (ct, peer)]
    for ours, theirs in zip(*results, strict=True):
        assert type(ours) is type(theirs)
        assert list(getattr(ours, "columns", [])) == list(getattr(theirs, "columns", []))
        assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"init": "k-means++", "n_init": 2, "algorithm": "elkan"}])
def test_kmeans_ensemble_is_equal(peer, options):
    X = make_blobs(500, n_features=4, centers=6, cluster_std=3, random_state=0)[0]
    ours, theirs = (
        package.kmeans_ensemble(X, 5, 4, 7, return_models=True, **options) for package in (ct, peer)
    )
    assert_array_equal(ours[0], theirs[0])
    assert_allclose(ours[1], theirs[1])
    assert_frame_equal(ours[2], theirs[2])
    assert [model.get_params() for model in ours[3]] == [model.get_params() for model in theirs[3]]
