import pickle

import extclustval
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

import reference_data
from clustertrust import ClusterScore
from clustertrust.metrics.scores import cluster_score, information

SKLEARN = {
    "ari": metrics.adjusted_rand_score,
    "ri": metrics.rand_score,
    "nmi": metrics.normalized_mutual_info_score,
    "ami": metrics.adjusted_mutual_info_score,
    "homogeneity": metrics.homogeneity_score,
    "completeness": metrics.completeness_score,
    "v_measure": metrics.v_measure_score,
    "fmi": metrics.fowlkes_mallows_score,
}
DEGENERATE = [
    ([0], [0]),
    ([0, 1], [0, 1]),
    ([0, 0, 0], [0, 0, 0]),
    ([0, 1, 2], [2, 1, 0]),
    ([0, 0, 0], [0, 1, 2]),
    ([0, 1, 2], [0, 0, 0]),
    ([0, 0, 1, 1], [0, 0, 0, 0]),
    ([0, 0, 1, 1], [0, 1, 0, 1]),
    ([0, 0, 1, 1], [0, 1, 2, 3]),
]


def noisy_labels(seed, n_cells=500, n_classes=6, n_clusters=8):
    rng = np.random.default_rng(seed)
    truth = rng.choice(n_classes, n_cells, p=rng.dirichlet(np.ones(n_classes)))
    wrong = rng.random(n_cells) < rng.random()
    return truth, np.where(wrong, rng.integers(n_clusters, size=n_cells), truth % n_clusters)


def every_score(truth, found):
    score = ClusterScore(truth, found)
    return score.to_dict() | {"mean_f1": score.mean_f1}


@pytest.mark.parametrize(
    ("truth", "found"),
    DEGENERATE
    + [noisy_labels(seed, 10 * 3**seed, 2 + seed, 11 - seed) for seed in range(9)]
    + [noisy_labels(0, 400, 150, 200)],
)
def test_scores_equal_the_peer_and_scikit_learn(truth, found):
    ours, peer = ClusterScore(truth, found).to_dict(), extclustval.ClusterScore(truth, found)
    assert list(ours) == list(peer.to_dict())
    assert ours == pytest.approx(peer.to_dict(), abs=1e-10)
    assert {type(value) for value in ours.values()} == {float}
    for name, function in SKLEARN.items():
        assert ours[name] == pytest.approx(function(truth, found), abs=1e-10)


def test_real_gates_score_as_the_peer_scores_the_gated_cells(data_folder):
    markers, gates = reference_data.load_labelled("Samusik_01_10k")
    found = markers.to_numpy().argmax(axis=1)
    peer = extclustval.ClusterScore(gates.dropna().to_numpy(), found[gates.notna()])
    assert ClusterScore(gates, found).to_dict() == pytest.approx(peer.to_dict(), abs=1e-10)


@pytest.mark.parametrize(("n_classes", "n_clusters"), [(6, 9), (9, 4), (1500, 1400)])
def test_matched_scores_follow_their_definitions(n_classes, n_clusters):
    truth, found = noisy_labels(1, 9000, n_classes, n_clusters)
    table = metrics.cluster.contingency_matrix(truth, found)
    f1 = 2 * table / (table.sum(axis=1)[:, None] + table.sum(axis=0))
    score = ClusterScore(truth, found)
    assert score.mean_f1 == pytest.approx(f1[linear_sum_assignment(-f1)].sum() / len(f1))
    assert score.acc == table[linear_sum_assignment(-table)].sum() / 9000
    assert score.per_class()["f1"].mean() == pytest.approx(score.mean_f1)
    np.testing.assert_array_equal(score.table(), table)


def test_tables_carry_the_labels():
    score = ClusterScore(["T", "T", "T", "B", "B", "NK", None], [10, 10, 20, 20, 20, 10, 30])
    assert score.per_class().to_dict("index") == {
        "B": {"n_cells": 2, "cluster": 20, "precision": 2 / 3, "recall": 1, "f1": 0.8},
        "NK": {"n_cells": 1, "cluster": None, "precision": 0, "recall": 0, "f1": 0},
        "T": {"n_cells": 3, "cluster": 10, "precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3},
    }
    assert score.table().to_dict() == {10: {"B": 0, "NK": 1, "T": 2}, 20: {"B": 2, "NK": 0, "T": 1}}
    overlaps = [["B", 20, 2], ["NK", 10, 1], ["T", 10, 2], ["T", 20, 1]]
    assert score.overlaps().to_numpy().tolist() == overlaps
    assert "6 cells (1 left out), 3 classes, 2 clusters" in repr(score)


def test_cells_without_truth_are_left_out_and_counted():
    truth, found = noisy_labels(2)
    score = ClusterScore(np.where(np.arange(500) < 150, np.nan, truth), found)
    assert (score.n_cells, score.n_missing) == (350, 150)
    assert score.to_dict() == ClusterScore(truth[150:], found[150:]).to_dict()


@pytest.mark.parametrize("names", [[0, 1], ["a", "b"], [False, True], [(0, 1), (1, 0)]])
def test_cells_without_a_cluster_are_one_group(names):
    truth = [0, 0, -1, -1, 0, -1]
    score = ClusterScore(truth, [names[0], names[0], names[1], names[1], -1, None])
    assert (score.n_cells, score.n_unassigned) == (6, 2)
    assert list(score.table().columns) == [*names, -1]
    assert score.to_dict() == ClusterScore(truth, [0, 0, 1, 1, 2, 2]).to_dict()


def test_no_cell_needs_a_cluster():
    assert ClusterScore([0, 0, 1], [-1, -1, -1]).table().to_dict() == {-1: {0: 2, 1: 1}}


@pytest.mark.parametrize(
    "dress",
    [
        lambda labels: [f"type {9 - label}" for label in labels],
        lambda labels: pd.Categorical(labels, categories=range(20, -1, -1)),
        lambda labels: pd.array(labels * 10, dtype="Int64"),
        lambda labels: labels[:, None].astype(np.float32),
        lambda labels: labels[::-1],
        lambda labels: pd.Series(labels).sample(frac=1, random_state=int(labels.sum())),
    ],
)
def test_names_containers_and_row_order_do_not_matter(dress):
    truth, found = noisy_labels(3)
    assert every_score(dress(truth), dress(found)) == pytest.approx(every_score(truth, found))


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        ([0, 1, 1], [0, 1], "y_pred has 2 entries, but y_true has 3"),
        ([], [], "no labelled cell"),
        ([None, np.nan], [0, 1], "no labelled cell"),
        ([0, 1], [0.5, 1], "y_pred holds 0.5"),
        (pd.Series([0, 1]), pd.Series([0, 1], index=[1, 2]), "different indexes"),
    ],
)
def test_bad_labels_are_refused(truth, found, message):
    with pytest.raises(ValueError, match=message):
        ClusterScore(truth, found)


def test_scores_are_cached_and_survive_pickling(monkeypatch):
    score = ClusterScore(*noisy_labels(4))
    before = score.to_dict()
    monkeypatch.delattr(information, "expected_mutual_information")
    assert pickle.loads(pickle.dumps(score)).to_dict() == before


def test_counts_of_a_hundred_million_cells_do_not_overflow(monkeypatch):
    count = cluster_score.sparse_count_table
    monkeypatch.setattr(cluster_score, "sparse_count_table", lambda *args: count(*args) * 10**7)
    truth, found = [0] * 5 + [1] * 5, [0, 0, 0, 0, 1, 1, 1, 1, 1, 0]
    score = ClusterScore(truth, found)
    assert score.n_cells == 10**8
    nmi = metrics.normalized_mutual_info_score(truth, found)
    limits = dict.fromkeys(cluster_score.METRICS, 0.68) | {"ari": 0.36}
    limits |= dict.fromkeys(["nmi", "ami", "homogeneity", "completeness", "v_measure"], nmi)
    limits |= dict.fromkeys(["purity", "inverse_purity", "clustering_accuracy", "acc"], 0.8)
    assert score.to_dict() == pytest.approx(limits, abs=1e-7)


def test_a_hundred_thousand_clusters_need_no_dense_table():
    truth = np.arange(300_000) // 3
    score = ClusterScore(truth, np.roll(truth, 1))  # each class keeps two cells of three
    assert (score.acc, score.mean_f1) == pytest.approx((2 / 3, 2 / 3))
    assert score.to_dict()["pairwise_f1"] == pytest.approx(1 / 3)
    assert len(score.overlaps()) == 200_000
    with pytest.raises(ValueError, match="Use overlaps"):
        score.table()
