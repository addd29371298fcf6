"""Each cell's chance to be a landmark."""

import numpy as np
import pytest

from clustertrust._compute.cpu import CpuBackend
from clustertrust._utils import tuning
from clustertrust.graph import landmarks
from clustertrust.graph.scaling import uniform_scaler
from toc_data import blobs


def probabilities(values, n_landmarks):
    rows = np.arange(len(values))
    cells = CpuBackend(), uniform_scaler(values, rows), values, rows
    centers = landmarks.coarse_centers(*cells, n_landmarks, np.random.default_rng(0))
    return landmarks.sampling_probabilities(*cells, centers, n_landmarks)


def test_a_small_set_is_taken_whole():
    assert (probabilities(blobs()[0], 1000) == 1).all()


def test_a_rare_population_is_favoured_and_no_cell_is_ruled_out():
    values, truth = blobs((15_000, 5000, 20))
    chances = probabilities(values, 2000)
    assert chances[truth == 2].min() > 0.9
    assert chances.min() == pytest.approx(2000 / len(values))
    assert chances.sum() < 1.2 * 2000


def test_every_label_is_due_its_landmarks():
    codes = np.repeat([-1, 0, 1], [100, 5000, 10])
    chances = landmarks.label_probabilities(codes, np.arange(len(codes)))
    expected = [0, tuning.LANDMARKS_PER_LABEL, 10]
    assert np.bincount(codes + 1, chances) == pytest.approx(expected)
