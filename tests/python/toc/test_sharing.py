"""A model saved without its cells' results labels new cells, and tells nothing of the samples."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import clustertrust as ct
from clustertrust.toc.estimator import CELL_ATTRIBUTES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward_seven")
    ct.datasets.simulate_fcs(folder, n_samples=2, n_cells=3000)
    for number, path in enumerate(sorted(folder.iterdir())):
        path.rename(folder / f"patient_{number}.fcs")
    return folder


@pytest.fixture(scope="module")
def cells(folder):
    return ct.read_fcs(folder, verbose=False)


@pytest.fixture(scope="module", params=["graph", "y", "init"])
def model(request, cells):
    names = np.where(cells["CD3"] > cells["CD3"].median(), "T", "other")
    if request.param == "graph":
        return ct.TOC(6, n_landmarks=4500).fit(cells)
    if request.param == "y":
        return ct.TOC(n_landmarks=500).fit(cells, names)
    return ct.TOC(init=names, n_landmarks=500).fit(cells)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "shared.ct", cell_results=False)
    return tmp_path / "shared.ct"


def test_new_cells_get_the_same_results(model, path, cells, folder):
    shared = ct.load(path)
    assert_frame_equal(shared.annotate(folder), model.annotate(folder))
    assert_array_equal(shared.predict(cells + 0.05), model.predict(cells + 0.05))
    assert_array_equal(shared.cluster_centers_, model.cluster_centers_)


def test_no_name_and_no_row_per_cell_is_stored(path, cells):
    for secret in ("patient", "ward_seven"):
        for encoding in ("utf-8", "utf-32-le"):
            assert secret.encode(encoding) not in path.read_bytes()
    with np.load(path) as members:
        assert all(len(cells) not in members[name].shape for name in members)
        assert (members["landmark_rows"] == -1).all()
        assert (np.diff(members["points"][:, -1]) >= 0).all()


def test_what_needs_the_cells_says_so(path):
    shared = ct.load(path)
    for call in (shared.annotate, shared.cluster_table, shared.summary, lambda: shared.cut(2)):
        with pytest.raises(ValueError, match="saved with cell_results=False"):
            call()
    for name in CELL_ATTRIBUTES:
        with pytest.raises(AttributeError, match=f"cell_results=False.* {name} needs"):
            getattr(shared, name)


def test_it_can_be_saved_again(path, cells):
    before = ct.load(path)
    before.save(path)
    assert_frame_equal(ct.load(path).annotate(cells), before.annotate(cells))
