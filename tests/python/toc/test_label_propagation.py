"""TOC guided by a few names, or started from somebody else's clustering."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct
from toc_data import ari, blobs

NAMES = np.array(["T", "B", "NK", "new_1"], dtype=object)


def few(labels, truth, missing=None, per_group=5):
    keep = pd.Series(truth).groupby(truth).cumcount() < per_group
    return np.where(keep, labels, missing)


@pytest.mark.parametrize("n_landmarks", [25_000, 200])
def test_few_names_spread(n_landmarks):
    X, truth = blobs()
    model = ct.TOC(n_landmarks=n_landmarks).fit(X, few(NAMES[truth], truth))
    assert_array_equal(model.labels_, NAMES[truth])
    new, new_truth = blobs(seed=1)
    assert_array_equal(model.predict(new), NAMES[new_truth])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda y: np.nan_to_num(y, nan=-1).astype(int),
        lambda y: y,
        lambda y: y[:, None],
        lambda y: pd.array(y, dtype="Int64"),
        lambda y: pd.Categorical(y, categories=[40, 30, 20, 10, 99]),
        lambda y: [None if np.isnan(label) else int(label) for label in y],
    ],
)
def test_kinds_of_label_come_back_as_given(wrap):
    X, truth = blobs()
    y = few(10.0 * (truth + 1), truth, np.nan)
    assert_array_equal(ct.TOC().fit_predict(X, wrap(y)), 10 * (truth + 1))


def test_series_is_aligned_by_index():
    X, truth = blobs()
    y = pd.Series(few(NAMES[truth], truth))
    assert_array_equal(ct.TOC().fit_predict(pd.DataFrame(X), y[::-1]), NAMES[truth])


@pytest.mark.parametrize("n_landmarks", [25_000, 200])
def test_given_labels_are_kept_and_a_wrong_one_gets_low_confidence(n_landmarks):
    X, truth = blobs()
    y = NAMES[truth]
    y[0] = NAMES[(truth[0] + 1) % 4]
    model = ct.TOC(n_landmarks=n_landmarks).fit(X, y)
    assert_array_equal(model.labels_, y)
    assert model.confidence_[0] < 0.01
    assert model.runner_up_[0] == NAMES[truth[0]]


def test_never_fewer_clusters_than_names():
    X, truth = blobs()
    model = ct.TOC(2).fit(X, few(NAMES[truth], truth))
    assert model.n_clusters_ == model.cut(3).n_clusters_ == 4


@pytest.mark.parametrize("names", [["new_1", "NEW_2"], [7, 0], [True, False], [(1, 2), "a"]])
def test_further_clusters_cannot_collide_with_names(names):
    X, truth = blobs()
    y = few(np.fromiter([*names, None, None], object)[truth], truth)
    model = ct.TOC(4).fit(X, y)
    assert ari(truth, pd.factorize(model.labels_)[0]) == 1
    assert all(label == names[0] for label in model.labels_[truth == 0])
    assert len({str(label).casefold() for label in model.clusters_}) == 4


def test_y_without_a_name_is_no_y():
    X, _ = blobs()
    assert_array_equal(ct.TOC(4).fit_predict(X, [None] * len(X)), ct.TOC(4).fit_predict(X))


def test_names_everywhere_leave_no_room_for_more_clusters():
    X, truth = blobs()
    with pytest.warns(UserWarning, match="4 clusters and not 6"):
        assert ct.TOC(6).fit(X, truth).n_clusters_ == 4


def test_init_mends_another_clustering():
    X, truth = blobs()
    rough = NAMES[truth]
    rough[:60] = NAMES[(truth[:60] + 1) % 4]
    rough[60:100] = None
    assert np.mean(ct.TOC(init=rough).fit_predict(X) == NAMES[truth]) > 0.995


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, np.full(1000, 0.5), "measurement and not a label"),
        ({}, "gate", "one label per cell, but is 'gate'"),
        ({}, [1, 2], "2 entries, but X has 1,000"),
        ({"init": "kmeans"}, np.arange(1000) % 2, "leave init at its default"),
        ({"init": np.full(1000, -1)}, None, "labels no cell"),
        ({"init": np.arange(1000) % 2, "n_clusters": 3}, None, "2 clusters, so it cannot"),
    ],
)
def test_bad_labels_are_refused(options, y, message):
    with pytest.raises(ValueError, match=message):
        ct.TOC(**options).fit(blobs()[0], y)
