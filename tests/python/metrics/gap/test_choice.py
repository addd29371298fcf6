import pickle
import shutil
import subprocess
from contextlib import nullcontext

import distributed
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import clustertrust as ct
from clustertrust.metrics.gap import rules
from reference_data import load_labelled

KS = range(1, 9)


def groups(k, n_cells=300, n_markers=5, seed=0):
    """Unit Gaussians, each 10 SD out along its own marker."""
    noise = np.random.default_rng(seed).normal(size=(n_cells, n_markers))
    return noise + 10 * np.eye(n_markers)[np.arange(n_cells) % k]


X = groups(3)


@pytest.mark.parametrize("seed", range(8))
def test_separated_groups_are_counted(seed):
    """Up to 10 groups along a random walk or scattered, the closest two 8 SD apart."""
    rng = np.random.default_rng(seed)
    k, n_markers = rng.integers(2, [11, 31])
    centers = rng.normal(size=(k, n_markers))
    centers = centers.cumsum(axis=0) if seed % 2 else centers
    values = np.repeat(8 * centers / pdist(centers).min(), rng.integers(40, 200, k), axis=0)
    values += rng.normal(size=values.shape)
    choice = ct.choose_k(values, max_cells=2000)
    assert (choice.k, choice.decided, choice.at_range_end) == (k, True, False)


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize("shape", [(200, 30), (1000, 2), (500, 1), (40, 100)])
def test_noise_is_one_cluster(draw, shape):
    assert ct.choose_k(getattr(np.random.default_rng(0), draw)(shape)).k == 1


@pytest.mark.parametrize("seed", range(4))
def test_uniform_noise_with_some_equal_ranges_is_one_cluster(seed):
    assert ct.choose_k(np.random.default_rng(seed).random((1500, 4)) * [3, 3, 2, 2], KS).k == 1


@pytest.mark.parametrize("n_markers", [3, 10])
def test_one_elongated_gaussian_is_one_cluster(n_markers):
    rng = np.random.default_rng(0)
    assert (
        ct.choose_k(rng.normal(size=(1000, n_markers)) @ rng.normal(size=(n_markers,) * 2)).k == 1
    )


@pytest.mark.parametrize("rule", rules.RULES)
@pytest.mark.parametrize(
    "clusterer",
    [
        None,
        AgglomerativeClustering(),
        GaussianMixture(),
        lambda X, k, seed: KMeans(k, n_init=2, random_state=seed).fit_predict(X).astype(str),
    ],
)
def test_every_rule_works_with_every_clusterer(clusterer, rule):
    assert ct.choose_k(X[:150], range(1, 6), clusterer, rule=rule, B=3).k == 3


def test_rules_pick_as_defined():
    ks, gaps = np.arange(1, 8), np.array([0.0, 0.5, 0.51, 0.8, 0.99, 1.0, 0.9])
    logs = np.outer([1, -1], [0.02, 0.02, 0.02, 0.02, 0.02, 0.01, 0.02])
    picks = {name: ks[rule(ks, gaps, logs)] for name, rule in rules.RULES.items()}
    assert picks == {"near_maximum": 5, "tibshirani": 2, "maximum": 6, "elbow": 2}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
@pytest.mark.parametrize("k", [1, 2, 4])
def test_the_classic_mode_chooses_as_clusgap_does(k, tmp_path):
    values = groups(k, 120)
    np.savetxt(tmp_path / "cells.txt", values)
    script = """
        set.seed(1)
        gap <- cluster::clusGap(read.table("cells.txt"), kmeans, K.max = 6, B = 20, nstart = 10)
        cat(cluster::maxSE(gap$Tab[, "gap"], gap$Tab[, "SE.sim"], "Tibs2001SEmax"))
    """
    (tmp_path / "gap.R").write_text(script)
    from_r = int(subprocess.check_output(["Rscript", "gap.R"], cwd=tmp_path))
    classic = ct.SundarTibshiraniGapStatistic(use_user_labels=False, return_params=True)
    ks = np.arange(1, 7)
    with threadpool_limits(1):
        fits = [KMeans(each, n_init=10, random_state=0).fit_predict(values) for each in ks]
    gaps, params = zip(
        *(classic.compute_gap_statistic(values, fit, B=20) for fit in fits), strict=True
    )
    logs = np.log([each["sim_Wks"] for each in params]).T
    assert ks[rules.tibshirani(ks, np.array(gaps), logs)] == from_r == k
    assert ct.choose_k(values, ks, rule="tibshirani").k == from_r


@pytest.mark.parametrize("rule", ["maximum", "elbow"])
def test_the_table_holds_the_gap_statistic(rule):
    choice = pickle.loads(pickle.dumps(ct.choose_k(X, [5, 3.0, 1, np.int64(2), 8, 3], rule=rule)))
    table = choice.table
    assert list(table) == ["k", "gap", "se", "log_w", "reference_log_w", "n_clusters"]
    assert table["k"].tolist() == table["n_clusters"].tolist() == [1, 2, 3, 5, 8]
    model = ct.SundarTibshiraniGapStatistic(use_user_labels=rule == "elbow", return_params=True)
    gap, params = model.compute_gap_statistic(X, np.arange(300) % 3)
    assert table["log_w"][2] == pytest.approx(np.log(params["Wk"]))
    assert table["gap"][2] == pytest.approx(gap, abs=2 * table["se"][2])
    assert (choice.k, choice.rule, choice.n_cells, choice.B, choice.seed) == (3, rule, 300, 20, 0)


@pytest.mark.parametrize(
    ("k_range", "rule", "k"),
    [
        (range(1, 4), "near_maximum", 3),
        (range(1, 3), "tibshirani", 2),
        (range(3, 9), "maximum", 3),
        (range(1, 5), "elbow", 3),
    ],
)
def test_an_answer_at_the_end_of_the_range_says_so(k_range, rule, k):
    with pytest.warns(UserWarning, match=f"k={k} is at the end of k_range"):
        choice = ct.choose_k(X, k_range, rule=rule)
    assert (choice.at_range_end, choice.decided) == (True, False)


@pytest.mark.parametrize(
    ("rule", "gaps", "decided"),
    [
        ("near_maximum", [0, 0.3, 0.6, 0.59, 0.58, 0.57], True),
        ("near_maximum", [0, 0.3, 0.6, 0.6, 0.6, 0.6], True),
        ("near_maximum", [0, 0.6, 0.61, 0.58, 0.55, 0.52], True),  # a rare group
        ("near_maximum", [0, 0.5, 0.59, 0.6, 0.601, 0.6], False),
        ("maximum", [0, 0, 0.001, 0, 0, 0], False),
        ("tibshirani", [0, 0.3, 0.29, 0.6, 0.59, 0.58], False),
        ("tibshirani", [0, -0.01, 0.3, 0.6, 0.59, 0.58], False),
        ("elbow", [0, 0.3, 0.6, 0.62, 0.64, 0.66], True),
        ("elbow", [0, 0.3, 0.45, 0.55, 0.62, 0.66], False),
    ],
)
def test_only_a_peak_or_the_end_of_a_steep_rise_decides(monkeypatch, rule, gaps, decided):
    logs = np.random.default_rng(0).normal(0, 0.001, (20, 6))
    curve = pd.DataFrame({"gap": gaps}), logs
    monkeypatch.setattr("clustertrust.metrics.gap.choice.gap_table", lambda *_, **__: curve)
    with nullcontext() if decided else pytest.warns(UserWarning, match="gap does not decide"):
        assert ct.choose_k(X, range(1, 7), rule=rule).decided == decided


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["FlowSOM_68983", "Bodenmiller_gated"])
def test_real_cells_are_undecided_well_inside_the_range_too(data_folder, name, seed):
    with pytest.warns(UserWarning, match="gap does not decide") as caught:
        assert not ct.choose_k(load_labelled(name, seed)[0][:1000]).decided
    assert len(caught) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 0.001,
        lambda X: X + 1e6,
        lambda X: X[::-1],
        lambda X: X.repeat(8, axis=0),
        lambda X: np.vstack([X, X[:1] + 30, X[1:3] * 10_000, X[3:4] * 1e30]),
        np.asfortranarray,
        pd.DataFrame,
        sparse.csr_array,
    ],
)
def test_units_order_copies_and_outliers_leave_the_curve_as_it_was(change):
    expected, found = (ct.choose_k(each, KS).table[["gap", "se"]] for each in (X, change(X)))
    pd.testing.assert_frame_equal(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: np.vstack([X, np.zeros((500, 5))]),
        lambda X: np.column_stack([X, np.ones(300)]),
        lambda X: X.astype(np.float32) + 1e4,
        lambda X: X[:, :2].round().astype(int),
        lambda X: X[np.arange(300) % 3],
    ],
)
def test_piles_constants_and_rounding_leave_k_as_it_was(change):
    assert ct.choose_k(change(X), KS).k == 3


def test_outliers_are_counted_but_a_rare_population_is_kept():
    values = groups(2, 2000)
    values[:20] += 100
    values[20:23] -= 100
    choice = ct.choose_k(values, KS)
    assert (choice.k, choice.n_cells, choice.n_outliers) == (3, 1997, 3)


def test_large_data_is_sampled_from_end_to_end():
    values = groups(4, 40_000)[np.argsort(np.arange(40_000) % 4)]
    choice = ct.choose_k(values, KS, max_cells=500)
    assert (choice.k, choice.n_cells) == (4, 500)


def test_a_clusterer_sees_the_markers_and_may_spoil_its_input():
    def careless(frame, n_clusters):
        labels = AgglomerativeClustering(n_clusters).fit_predict(frame[["CD3", "CD4"]])
        frame.iloc[:] = 0
        return pd.Series(labels).where(frame.index > 5, -1)

    frame = pd.DataFrame(X[:, :2], columns=["CD3", "CD4"])
    assert ct.choose_k(frame, range(1, 6), careless, B=3).k == 3


def test_threads_and_a_dask_cluster_give_equal_results(monkeypatch):

    def results():
        classic = ct.SundarTibshiraniGapStatistic(use_user_labels=False, n_init=1)
        tables = [
            ct.choose_k(X, range(1, 5), each, B=3, rule="maximum").table
            for each in (None, KMeans())
        ]
        return classic.compute_gap_statistic(X, np.arange(300) % 3, B=3), pd.concat(tables).to_dict(
            "list"
        )

    expected = results()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert results() == expected
    with (
        distributed.Client(processes=False, n_workers=2, dashboard_address="127.0.0.1:0") as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert results() == expected
        assert sum(worker.state.executed_count for worker in client.cluster.workers.values()) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rule": "max"}, "must be one of 'near_maximum'"),
        ({"k_range": 10}, "must list the numbers"),
        ({"k_range": [3, 3]}, "at least 2 different"),
        ({"k_range": [2, 3], "rule": "elbow"}, "at least 3 different"),
        ({"k_range": [0, 1]}, "Each k in k_range"),
        ({"k_range": range(1, 10**12)}, "from 1 to 1,000"),
        ({"B": 1}, "B must be"),
        ({"max_cells": 30}, "max_cells must be"),
        ({"clusterer": KMeans}, "is a class"),
        ({"clusterer": lambda X, k: [0, 1]}, "k=30 has 2 entries, but its input has 300"),
        ({"clusterer": lambda X, k: [-1] * len(X)}, "no two cells"),
        ({"X": X[:20]}, "20 cells, too few for 30 clusters"),
        ({"X": np.ones((50, 2))}, "identical"),
        ({"X": pd.DataFrame(X).assign(sample="a")}, "not numeric: 'sample'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ct.choose_k(**{"X": X} | arguments)
