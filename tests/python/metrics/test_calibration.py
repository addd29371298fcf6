import numpy as np
import pytest

from clustertrust.metrics.calibration import calibration_error, calibration_table, is_dominant


def test_a_cell_is_right_when_its_class_is_the_commonest_in_its_cluster():
    truth, clusters = np.array([0, 0, 1, 0, 2, 2, 0]), np.array([0, 0, 0, 1, 1, 1, 3])
    assert is_dominant(truth, clusters).tolist() == [True, True, False, False, True, True, True]


def test_table_and_error_of_a_small_case():
    table = calibration_table(np.array([0, 0.92, 0.96, 1]), np.array([False, True, False, True]))
    assert table.to_numpy() == pytest.approx(
        np.array([[0, 0.1, 1, 0, 0], [0.9, 1, 3, 0.96, 2 / 3]])
    )
    assert calibration_error(table) == pytest.approx(3 / 4 * (0.96 - 2 / 3))
