import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import clustertrust as ct
from clustertrust.metrics.calibration import calibration_error, calibration_table, is_dominant
from clustertrust.toc.confidence import _cluster_medians
from clustertrust.toc.valleys import _bins, _valley_levels
from toc_data import blobs


@pytest.mark.parametrize("sizes", [(1500, 1000, 500, 60), (20, 20, 20), (2000,)])
@pytest.mark.parametrize("n_markers", [8, 40])
def test_clear_groups_are_near_certain_whatever_their_size(sizes, n_markers):
    X, truth = blobs(sizes, n_markers)
    confidence = pd.Series(ct.TOC(len(sizes)).fit(X).confidence_)
    assert confidence.groupby(truth).median().min() > 0.95


def test_cutting_a_population_further_casts_little_doubt_on_its_cells():
    model = ct.TOC(4).fit(blobs((2000, 1500, 1000, 500))[0])
    assert model.cut(20).confidence_.mean() == pytest.approx(model.confidence_.mean(), abs=0.05)


def test_the_smaller_population_of_a_lump_is_doubted():
    X, truth = blobs((1200, 400, 800))
    confidence = ct.audit(X, truth == 2).cells["confidence"].groupby(truth).median()
    assert confidence[1] < 0.5
    assert confidence[[0, 2]].min() > 0.95


def test_random_labels_are_doubted():
    X, _ = blobs((500, 500, 500, 500))
    labels = np.random.default_rng(0).integers(4, size=len(X))
    assert ct.audit(X, labels).cells["confidence"].mean() < 0.5


def test_confidence_falls_to_nothing_away_from_the_cells():
    X, _ = blobs()
    steps = np.array([0, 6, 12, 100])[:, None] * np.eye(8)[-1]
    confidence = ct.TOC(4).fit(X).annotate(X[0] + steps)["confidence"].to_numpy()
    assert (np.diff(confidence) < 0).all()
    assert confidence[2] < 0.1


def test_medians_weigh_landmarks_by_their_cells():
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(3000, 3)), rng.integers(2, size=3000)
    weights = np.where(points[:, 0] > 0, 5, 1)
    medians = _cluster_medians(points, weights, labels, 3)
    for cluster in range(2):
        cells = points[labels == cluster].repeat(weights[labels == cluster], axis=0)
        assert_allclose(medians[cluster], np.median(cells, axis=0), atol=0.15)
    assert not medians[2].any()


def test_levels_climb_by_one_across_each_empty_valley_and_not_across_a_peak():
    rng = np.random.default_rng(0)
    three_peaks = rng.choice([-2, 0, 2], 20_000) + rng.normal(0, 0.1, 20_000)
    bins = _bins(np.column_stack([three_peaks, rng.normal(size=20_000)]))
    levels = _valley_levels(bins, np.ones(len(bins)))[_bins(np.array([[-2, -2], [0, 0], [2, 2]]))]
    assert_allclose(levels, [[0, 0], [1, 0], [2, 0]], atol=0.1)


@pytest.mark.parametrize("n_clusters", [24, 40])
def test_it_reads_as_a_probability_on_real_gates(data_folder, n_clusters):
    cells = pd.read_parquet(data_folder / "labelled" / "Samusik_01_10k.parquet")
    gates = pd.factorize(cells.pop("label"))[0]
    model, gated = ct.TOC(n_clusters).fit(cells), gates >= 0
    is_right = is_dominant(gates[gated], model.labels_[gated])
    assert calibration_error(calibration_table(model.confidence_[gated], is_right)) < 0.06


def test_it_ranks_errors_in_principal_components_which_have_few_valleys(data_folder):
    cells = pd.read_parquet(data_folder / "labelled" / "Worm_neuron.parquet")
    types = pd.factorize(cells.pop("label"))[0]
    model, known = ct.TOC(10).fit(cells), types >= 0
    is_right = is_dominant(types[known], model.labels_[known])
    assert roc_auc_score(is_right, model.confidence_[known]) > 0.72
