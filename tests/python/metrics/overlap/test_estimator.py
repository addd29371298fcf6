"""The offline Overlap Index: the definition, the peer, invariances and bad input."""

import pickle
from collections.abc import Mapping

import numpy as np
import overlapindex
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import NotFittedError

import reference_data
from clustertrust import OverlapIndex

OFFLINE = ["MiniBatchKMeans", "KMeans", "BallCover"]
single_prototypes = pytest.mark.filterwarnings("ignore:Labels with a single prototype")


def blobs(n=600, d=4, k=4, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    return 1.5 * rng.normal(size=(k, d))[y] + rng.normal(size=(n, d)), y


def peer(**options):
    return overlapindex.OverlapIndex(**options)


def by_definition(model, X, y):
    state = model.to_state()
    gaps = ((X[:, None] - state["weights"]) ** 2).sum(axis=2) / state["extents"] ** 2
    ids = {label: sorted(own) for label, own in model.rev_map.items()}
    scores = {}
    for a, b in model.pairwise_index:
        second = np.sort(gaps[y == a][:, ids[a]])[:, 1]
        scores[a, b] = 1 - (gaps[y == a][:, ids[b]].min(axis=1) < second).mean()
    return scores


@pytest.mark.parametrize("model_type", OFFLINE)
def test_scores_follow_the_definition(model_type):
    X, y = blobs()
    model = OverlapIndex(model_type=model_type, ballcover_radius=1.5).fit(X, y)
    expected = by_definition(model, X, y)
    assert dict(model.pairwise_index) == expected
    worst = {a: min(score for pair, score in expected.items() if pair[0] == a) for a in range(4)}
    assert model.singleton_index == worst
    assert model.index == model.score() == pytest.approx(np.mean(list(worst.values())))
    assert model.weighted_index == pytest.approx(np.mean([worst[a] for a in y]))
    assert list(model.singleton_index) == list(model.classes_) == list(pd.unique(y))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kmeans_k": {0: 2, 1: 3, 2: 20, 3: 5}, "exclude_classes": [1, "absent"]},
        {"kmeans_kwargs": {"random_state": 7, "batch_size": 32, "init": "k-means++"}},
        {"model_type": "KMeans", "exclude_classes": 2},
        {"model_type": "BallCover"},
        {"model_type": "BallCover", "ballcover_k": 6, "ballcover_radius": "auto"},
        {"model_type": "BallCover", "ballcover_kwargs": {"max_balls": 9}},
        {"model_type": "BallCover", "ballcover_kwargs": {"high_dim_threshold": 4}},
        {
            "model_type": "BallCover",
            "ballcover_k": {0: 4, 1: 5, 2: 7, 3: 12},
            "ballcover_radius": "auto",
            "ballcover_kwargs": {"cover_fraction": 0.8},
        },
        {
            "model_type": "BallCover",
            "ballcover_radius": {0: 1.0, 1: 1.2, 2: 2.0, 3: 1.5},
            "ballcover_kwargs": {"cover_fraction": 0.8},
        },
    ],
    ids=str,
)
def test_equal_to_the_peer(options):
    X, y = blobs()
    ours = OverlapIndex(**options).fit(X, y)
    theirs = peer(**{"kmeans_kwargs": {"random_state": 0}} | options).fit(X, y)
    assert ours.rev_map == theirs.rev_map
    assert ours.cluster_cardinality == theirs.cluster_cardinality
    for pair, score in ours.pairwise_index.items():
        assert score == pytest.approx(theirs.pairwise_index[pair], abs=1e-12)
        assert ours.pairwise_cardinality[pair] == theirs.pairwise_cardinality[pair]
    assert ours.index == pytest.approx(theirs.index, abs=1e-12)
    assert ours.weighted_index == pytest.approx(theirs.weighted_index, abs=1e-12)
    new = X[::-1][:400] + 0.1, y[::-1][:400]
    np.testing.assert_array_equal(ours.predict(new[0]), theirs.predict(new[0]))
    assert ours.score_fixed(*new) == pytest.approx(theirs.score_fixed(*new), abs=1e-12)
    assert ours.cluster_cardinality == theirs.cluster_cardinality


@pytest.mark.parametrize("model_type", OFFLINE)
def test_cross_fit_equals_the_peer_and_fits_nothing(model_type):
    X, y = blobs()
    ours, theirs = OverlapIndex(model_type=model_type), peer(model_type=model_type)
    expected = theirs.cross_fit_score(X, y, n_splits=3, random_state=4)
    assert ours.cross_fit_score(X, y, 3, 4) == pytest.approx(expected, abs=1e-12)
    np.testing.assert_allclose(ours.cross_fit_scores_, theirs.cross_fit_scores_, atol=1e-12)
    assert not hasattr(ours, "index")


def test_prototypes_are_those_of_scikit_learn():
    X, y = blobs(40_000, k=2)
    options = {"batch_size": 256, "max_no_improvement": 5, "n_init": 1, "init": "random"}
    expected = MiniBatchKMeans(8, random_state=3, **options).fit(X[y == y[0]]).cluster_centers_
    weights = OverlapIndex(random_state=3).fit(X, y).to_state()["weights"]
    np.testing.assert_allclose(weights[:8], expected, atol=1e-12)


def test_manual_gates_equal_the_peer(data_folder):
    X, y = reference_data.load_labelled("FlowSOM_68983")
    ours = OverlapIndex().fit(X, y)
    gated = y.notna()
    theirs = peer(kmeans_kwargs={"random_state": 0}).fit(X[gated].to_numpy(), y[gated].to_numpy())
    assert ours.singleton_index == pytest.approx(dict(theirs.singleton_index), abs=1e-12)
    assert ours.n_missing_ == y.isna().sum() > 0


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize("model_type", ["MiniBatchKMeans", "KMeans"])
@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame,
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        sparse.csc_matrix,
        sparse.coo_array,
        np.float32,
        lambda X: X * 0.001,
        lambda X: X * 1000,
        lambda X: X + 1e6,
    ],
)
def test_container_and_units_do_not_matter(model_type, convert):
    X, y = blobs()
    expected = OverlapIndex(model_type=model_type).fit(X, y)
    model = OverlapIndex(model_type=model_type).fit(convert(X), y)
    assert model.pairwise_index == expected.pairwise_index
    np.testing.assert_array_equal(model.predict(convert(X)), expected.predict(X))


def test_threads_and_chunks_do_not_matter(monkeypatch):
    X, y = blobs()
    expected = OverlapIndex().fit(X, y).pairwise_index
    for threads, options in [
        ("1", {"offline_chunk_size": 7}),
        ("3", {"offline_chunk_size": None, "offline_memory_budget_mb": 0.001}),
    ]:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        assert OverlapIndex(**options).fit(X, y).pairwise_index == expected


@pytest.mark.parametrize(
    "convert",
    [
        lambda y: [f"type {a}" for a in y],
        lambda y: pd.Categorical(y, categories=[9, 3, 2, 1, 0]),
        lambda y: pd.array(10 * y, dtype="Int64"),
        lambda y: y[:, None],
        lambda y: y - 1,
    ],
)
def test_kind_of_label_does_not_matter(convert):
    X, y = blobs()
    model = OverlapIndex().fit(X, convert(y))
    assert list(model.singleton_index) == list(pd.unique(np.ravel(convert(y))))
    assert list(model.pairwise_index.values()) == list(
        OverlapIndex().fit(X, y).pairwise_index.values()
    )


def test_missing_labels_are_left_out_and_counted():
    X, y = blobs()
    known = np.arange(len(y)) % 3 > 0
    model = OverlapIndex().fit(X, np.where(known, y, np.nan))
    assert model.n_missing_ == 200
    assert model.pairwise_index == OverlapIndex().fit(X[known], y[known]).pairwise_index


def test_rows_and_markers_are_matched_by_name():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = OverlapIndex().fit(frame, pd.Series(y)[::-1])
    assert model.score_fixed(frame[list("dcba")].assign(e=1), y) == OverlapIndex().score(X, y)
    with pytest.raises(ValueError, match=r"lacks markers.*'d'"):
        model.predict(frame[list("abc")])


def test_far_classes_and_wild_rows_cost_no_precision():
    X, y = blobs()
    X[y >= 2] += 1e9
    X[:3] += 1e4
    for given in X, sparse.csr_array(X):
        model = OverlapIndex().fit(X, y)
        model.score_fixed(given, y)
        assert dict(model.pairwise_index) == by_definition(model, X, y)
    steps = np.array([0, 1, 2, 3, 10, 11, 12, 13.0])[:, None] + 1e5
    assert OverlapIndex(model_type="KMeans", kmeans_k=2).score(steps, [0] * 4 + [1] * 4) == 1


@pytest.mark.parametrize("scale", [1, 0.1, 1 / 3, 1000])
def test_equality_is_no_event(scale):
    model = OverlapIndex().fit(scale * np.array([[1], [2], [3], [4]]), list("aabb"))
    assert model.index == 1


@single_prototypes
@pytest.mark.parametrize("model_type", [*OFFLINE, "Fuzzy", "Hypersphere"])
def test_labels_on_one_pile_overlap_wholly(model_type):
    X = np.vstack([np.full((40, 2), 0.1), np.random.default_rng(0).uniform(0.8, 1, (20, 2))])
    model = OverlapIndex(model_type=model_type).fit(X, list("ab" * 20 + "c" * 20))
    assert model.singleton_index == {"a": 0, "b": 0, "c": 1}


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_pile_does_not_hide_among_other_rows(seed):
    X, y = blobs(2000, k=2, seed=seed)
    X[100:] = 0.3
    assert OverlapIndex(random_state=seed).score(X, y) < 0.06


@pytest.mark.parametrize("model_type", OFFLINE)
def test_a_single_prototype_is_the_bar(model_type):
    model = OverlapIndex(model_type=model_type, kmeans_k=1)
    with pytest.warns(RuntimeWarning, match="single prototype.*'a', 'b'"):
        model.fit([[0], [0.1], [0.9], [1]], list("aabb"))
    assert model.index == 1
    assert model.under_prototyped_labels_ == ("a", "b")
    with pytest.warns(RuntimeWarning, match="single prototype"):
        model.score_fixed([[0.3], [0.7], [1]], list("aab"))
    assert model.singleton_index == {"a": 0.5, "b": 1}


@pytest.mark.parametrize("n", [30, 300, 3000])
def test_a_few_wild_rows_leave_separated_classes_separated(n):
    X, y = blobs(n, d=10, k=2)
    X[y == 1] += 20
    X[:5] += 1e4 * np.random.default_rng(1).normal(size=(5, 10))
    assert OverlapIndex().score(X, y) >= 1 - 6 / n


def test_seeded_by_default_and_repeatable_when_not():
    X, y = blobs()
    assert OverlapIndex().score(X, y) == OverlapIndex().score(X, y)
    assert OverlapIndex().score(X, y) != OverlapIndex(random_state=1).score(X, y)
    fresh = OverlapIndex(random_state=None).fit(X, y)
    assert OverlapIndex(random_state=fresh.seed_).score(X, y) == fresh.index


def test_ball_cover_breaks_ties_by_row_or_by_seed():
    X, y = [[0], [1], [5], [6]], list("aabb")

    def centers(**options):
        model = OverlapIndex(model_type="BallCover", ballcover_kwargs=options).fit(X, y)
        return tuple(model.to_state()["weights"].ravel())

    assert centers() == (0, 1, 5, 6)
    assert {centers(random_state=seed)[0] for seed in range(8)} == {0, 1}


def test_pairs_are_a_mapping_and_tables():
    X, y = blobs()
    X[y == 3] += 15
    model = OverlapIndex().fit(X, np.array(list("abcd"))[y])
    pairs = model.pairwise_index
    assert isinstance(pairs, Mapping)
    assert len(pairs) == len(dict(pairs)) == 12
    assert not any(key in pairs for key in [("a", "a"), ("a", "z"), "ab"])
    table = model.pair_table().set_index(["label", "competitor"])
    assert table["score"].to_dict() == dict(pairs)
    assert (table["score"] == 1 - table["n_overlapping"] / table["n_cells"]).all()
    summary = model.summary()
    assert summary["score"].to_dict() == model.singleton_index
    assert summary.loc["a", "worst_competitor"] == table.loc["a", "score"].idxmin()
    assert summary.loc["d"].tolist() == [(y == 3).sum(), 8, 1, None]


def test_chance_level_is_what_random_labels_score():
    rng = np.random.default_rng(0)
    X, y = rng.random((400, 2)), rng.integers(2, size=400)
    levels = []
    for k in 8, 400:
        model = OverlapIndex(kmeans_k=k, model_type="KMeans").fit(X, y)
        index = model.index
        levels.append(model.chance_level(X, X[:, 0] > 0.5, n_permutations=3))
        assert levels[-1] == pytest.approx(index, abs=0.1)
        assert model.index == index
        assert len(set(model.chance_scores_)) > 1
    assert levels[0] < 0.2
    # With every row a prototype, a row is clean when its nearest neighbour shares its label.
    assert levels[1] == pytest.approx(0.5, abs=0.05)


def test_copies_and_refits():
    X, y = blobs()
    model = OverlapIndex(kmeans_k=dict.fromkeys(np.unique(y), 3.0), exclude_classes={1}).fit(X, y)
    for copy in (
        pickle.loads(pickle.dumps(model)),
        OverlapIndex.from_state(model.to_state()),
        clone(model).fit(X[:99], y[:99]).partial_fit(X, y),
    ):
        assert copy.index == model.index == copy.score_fixed(X, y) == copy.add_batch(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_type": "kmeans"}, "one of 'MiniBatchKMeans'"),
        ({"kmeans_k": 2.5}, "kmeans_k"),
        ({"kmeans_k": True}, "kmeans_k"),
        ({"kmeans_k": {0: 3}}, "no entry for"),
        ({"kmeans_kwargs": {"n_int": 1}}, "'n_init'"),
        ({"model_type": "BallCover", "ballcover_radius": "auto"}, "both"),
        ({"model_type": "BallCover", "ballcover_radius": 0}, "ballcover_radius"),
        ({"model_type": "BallCover", "ballcover_kwargs": {"metric": "l1"}}, "'cosine'"),
        ({"model_type": "Hypersphere", "r_hat": np.inf}, "r_hat.*finite"),
        ({"model_type": "Fuzzy"}, r"within \[0, 1\], but column"),
        ({"multilabel_pair_mode": "top_m"}, "top_m"),
        ({"offline_chunk_size": 0}, "offline_chunk_size"),
        ({"exclude_classes": range(4)}, "every label"),
    ],
    ids=str,
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        OverlapIndex(**options).fit(*blobs())


def test_bad_input_is_refused_and_loses_nothing():
    X, y = blobs()
    model = OverlapIndex().fit(X, y)
    index = model.index
    for call, arguments, message in [
        (model.fit, (X, y * 0), "two labels"),
        (model.fit, (X, [None] * 600), "has none"),
        (model.fit, (X[:0], y[:0]), "too few cells"),
        (model.fit, (X * 1e200, y), "Rescale"),
        (model.fit, (X * 1e-200, y), "Rescale"),
        (model.fit, (X * 0, y), "identical"),
        (model.fit, (X * np.nan, y), "row 0, column 0"),
        (model.fit, (X, y[1:]), "599.*600"),
        (model.fit, (X, y / 2), "measurement"),
        (model.fit, (np.tile(X, (10, 1)), np.arange(6000)), "past the limit"),
        (model.score, (X,), "both X and y"),
        (model.score_fixed, (X, y % 3), "only one of the two: 3"),
        (model.predict, (X[:, :2],), "2 columns"),
        (model.cross_fit_score, (X, y, 200), "fewer rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    with pytest.raises(NotImplementedError):
        model.add_sample(X[0], 0)
    with pytest.raises(TypeError, match="dense"):
        OverlapIndex(model_type="BallCover").fit(sparse.csr_array(X), y)
    with pytest.warns(UserWarning, match="column 1 holds"):
        OverlapIndex().fit(X * [1, 1e4, 1, 1], y)
    assert model.index == index


def test_nothing_is_known_before_fitting():
    for read in lambda m: m.index, OverlapIndex.score, lambda m: m.predict([[0]]):
        with pytest.raises(NotFittedError):
            read(OverlapIndex())
