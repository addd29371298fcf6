"""A cohort's model, shared and applied to other files."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import clustertrust as ct
from clustertrust.cli import main


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward_seven")
    ct.datasets.simulate_fcs(folder / "files", 1500, n_samples=3)
    return folder, ct.run_cohort(folder / "files", folder / "results", verbose=False)


def test_shared_model_labels_a_cohort_alike(study, tmp_path, capsys):
    folder, cohort = study
    whole, shared = str(folder / "results" / "model.ct"), tmp_path / "shared.ct"
    assert main(["share", whole, "-o", whole]) == 1
    assert ct.load(whole).model_.has_cells
    assert main(["share", whole, "-o", str(shared)]) == 0
    assert main(["run", str(folder / "files"), "--model", str(shared), "-o", str(tmp_path)]) == 0
    assert "model.ct holds real cells and sample names" in capsys.readouterr().out
    for path in (shared, tmp_path / "model.ct"):
        assert b"simulated_" not in path.read_bytes()
        assert b"ward_seven" not in path.read_bytes()
    again = ct.run_cohort(folder / "files", model=shared, verbose=False)
    assert_frame_equal(again.samples, cohort.samples)


def test_only_the_file_on_another_scale_is_reported(study, tmp_path):
    ct.datasets.simulate_fcs(tmp_path, 1500, n_samples=3)
    path = tmp_path / "simulated_2.fcs"
    content = bytearray(path.read_bytes())
    start, end = int(content[26:34]), int(content[34:42]) + 1  # of DATA, by the header
    content[start:end] = (100 * np.frombuffer(content[start:end], "<f4")).tobytes()
    path.write_bytes(content)
    with pytest.warns(UserWarning, match="The cells of 'simulated_2' fit the model far worse"):
        ct.run_cohort(tmp_path, model=study[1].model, verbose=False)
