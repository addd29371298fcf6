"""The Overlap Index on rows that carry several labels."""

import numpy as np
import overlapindex
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from clustertrust import OverlapIndex

TOP_2 = {"multilabel_pair_mode": "top_m", "top_m": 2}


def gated(n=500, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    distances = cdist(X, rng.normal(size=(6, 5))) + 0.3 * rng.normal(size=(n, 6))
    return X, (distances <= distances.min(axis=1, keepdims=True) + 0.5).astype(int)


def as_lists(Y):
    return [np.flatnonzero(row).tolist() for row in Y]


@pytest.mark.parametrize("options", [{}, TOP_2, {"model_type": "KMeans"} | TOP_2], ids=str)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_equal_to_the_peer(options, container):
    X, Y = map(container, gated())
    ours = OverlapIndex(**options).fit(X, Y)
    peer = overlapindex.OverlapIndex
    theirs = peer(kmeans_kwargs={"random_state": 0}, **options).fit(X, Y)
    assert ours.rev_map == theirs.rev_map
    assert ours.cluster_cardinality == theirs.cluster_cardinality
    for label, selected in theirs.competitors_.items():
        assert ours.competitors_[label].tolist() == selected.tolist()
    for pair, score in ours.pairwise_index.items():
        assert score == pytest.approx(theirs.pairwise_index[pair], abs=1e-12)
        assert ours.pairwise_cardinality[pair] == theirs.pairwise_cardinality[pair]
    assert ours.index == pytest.approx(theirs.index, abs=1e-12)
    assert ours.weighted_index == pytest.approx(theirs.weighted_index, abs=1e-12)


@pytest.mark.parametrize("shift", [0, 1e7])
def test_ball_cover_with_shared_centres_follows_the_definition(shift):
    X, Y = gated()
    X += shift
    model = OverlapIndex(model_type="BallCover", ballcover_radius=1.0, **TOP_2).fit(X, Y)
    weights = model.to_state()["weights"]
    centers = {label: weights[sorted(ids)] for label, ids in model.rev_map.items()}
    for a, selected in model.competitors_.items():
        others = [b for b in centers if b != a]
        others.sort(key=lambda b, a=a: cdist(centers[a], centers[b]).min())
        assert selected.tolist() == others[:2]
        for b in selected:
            rows = X[Y[:, a] > Y[:, b]]
            events = cdist(rows, centers[b]).min(axis=1) < np.sort(cdist(rows, centers[a]))[:, 1]
            assert model.pairwise_index[a, b] == 1 - events.mean()


@pytest.mark.parametrize(
    "convert",
    [
        sparse.csc_array,
        lambda Y: Y.astype(bool),
        lambda Y: np.hstack([Y, 0 * Y]).astype(float),
        lambda Y: pd.DataFrame(Y)[::-1],
        as_lists,
        lambda Y: pd.Series(map(set, as_lists(Y)))[::-1],
        lambda Y: [(*row, *row, None) if len(row) > 1 else row[0] for row in as_lists(Y)],
    ],
)
def test_format_of_targets_does_not_matter(convert):
    X, Y = gated()
    model = OverlapIndex(offline_chunk_size=17).fit(pd.DataFrame(X), convert(Y))
    assert list(model.pairwise_index.items()) == list(
        OverlapIndex().fit(X, Y).pairwise_index.items()
    )


def test_four_rows_give_meaningful_scores():
    labels = [{"cat", "pet"}, {"dog", "pet"}, {"cat"}, {"wildlife"}]
    model = OverlapIndex(kmeans_k=2, kmeans_kwargs={"random_state": 0})
    with pytest.warns(RuntimeWarning, match="single prototype.*'dog', 'wildlife'"):
        model.fit([[0, 0], [1, 0], [0, 0.2], [5, 5]], labels)
    assert model.singleton_index == {"cat": 1, "pet": 1, "dog": 1, "wildlife": 1}
    assert model.cluster_cardinality == {"cat": 2, "pet": 2, "dog": 1, "wildlife": 1}
    assert model.pairwise_cardinality["cat", "dog"] == 2
    assert model.pairwise_cardinality["cat", "pet"] == 1
    assert model.unevaluable_pairs_ == (("dog", "pet"),)
    assert np.isnan(model.pairwise_index["dog", "pet"])


def test_a_label_inside_its_only_competitor_is_nan():
    X, _ = gated(60)
    labels = [{"T", "CD4"}] * 30 + [{"T"}] * 30
    with pytest.warns(RuntimeWarning, match="NaN.*'CD4'"):
        model = OverlapIndex().fit(X, labels)
    assert model.unevaluable_labels_ == ("CD4",)
    assert np.isnan(model.singleton_index["CD4"])
    assert model.index == model.weighted_index == model.singleton_index["T"]
    with pytest.raises(ValueError, match="No label can be scored"):
        OverlapIndex(exclude_classes="T").fit(X, labels)


def test_skipped_pairs_have_no_score():
    X, Y = gated()
    model = OverlapIndex(**TOP_2).fit(X, Y)
    every = OverlapIndex(multilabel_pair_mode="top_m", top_m=99).fit(X, Y).pairwise_index
    assert every == OverlapIndex().fit(X, Y).pairwise_index
    assert len(model.pairwise_index) == len(model.pair_table()) == 12
    assert model.pairwise_index.items() < every.items()
    assert sum(pair in model.pairwise_index for pair in every) == 12


def test_one_label_per_row_is_single_label():
    X, Y = gated()
    y = Y.argmax(axis=1)
    model = OverlapIndex(**TOP_2).fit(X, np.eye(6)[y])
    assert model.competitors_ == {}
    assert model.pairwise_index == OverlapIndex().fit(X, y).pairwise_index


def test_rows_without_labels_are_left_out_and_counted():
    X, Y = gated()
    Y[:50] = 0
    gates = pd.DataFrame(Y, columns=list("abcdef"))
    expected = OverlapIndex().fit(X[50:], Y[50:])
    for y in Y, as_lists(Y), gates:
        model = OverlapIndex().fit(X, y)
        assert (model.n_missing_, model.index) == (50, expected.index)
    assert set(model.classes_) == set("abcdef")
    assert model.chance_level(X, Y, 2) == expected.chance_level(X[50:], Y[50:], 2) < model.index


def test_bad_targets():
    X, Y = gated()
    for bad in 2 * Y, sparse.csr_array(2 * Y), np.where(Y, np.nan, 0), Y.astype(str):
        with pytest.raises(ValueError, match="only 0 and 1"):
            OverlapIndex().fit(X, bad)
    for short in Y[1:], as_lists(Y[1:]):
        with pytest.raises(ValueError, match=r"499.*500"):
            OverlapIndex().fit(X, short)
    with pytest.raises(ValueError, match="one label per row"):
        OverlapIndex().cross_fit_score(X, Y)
    with pytest.warns(UserWarning, match="nested list"):
        OverlapIndex().fit(X, Y[:, :2].tolist())


@pytest.mark.parametrize("fill_value", [False, True])
def test_sparse_table_of_labels_equals_the_dense_one(fill_value):
    rng = np.random.default_rng(0)
    tags = pd.DataFrame(rng.random((300, 3)) < 0.4, columns=["a", "b", "c"])
    cells = pd.DataFrame(3 * tags.to_numpy() + rng.normal(size=(300, 3)))
    stored = tags.astype(pd.SparseDtype(bool, fill_value))[::-1]
    pd.testing.assert_frame_equal(*(OverlapIndex().fit(cells, y).summary() for y in (tags, stored)))
