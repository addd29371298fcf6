"""Cells without a name: outside the gates where a sample was gated whole, and otherwise unknown."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import clustertrust as ct
from toc_data import ari, blobs

X, TRUTH = blobs((200, 150, 100, 50))
NEW, NEW_TRUTH = blobs((200, 150, 100, 50), seed=1)
GIVEN = np.array(["T", "B", None, None])
FOUND = np.array(["T", "B", "ungated", "ungated"])


@pytest.fixture(scope="module")
def model():
    return ct.TOC().fit(X, GIVEN[TRUTH])


def test_what_whole_gates_leave_out_stays_out(model):
    assert_array_equal(model.labels_, FOUND[TRUTH])
    table = model.annotate(NEW)
    assert_array_equal(table["cluster"], FOUND[NEW_TRUTH])
    assert (table["state"][NEW_TRUTH > 1] == "ESCAPE").all()
    assert model.validation_.index.tolist() == ["B", "T", "ungated"]


def test_beside_numbers_the_ungated_are_unassigned():
    y = np.where(TRUTH < 2, TRUTH, -1)
    assert_array_equal(ct.TOC().fit_predict(X, y), y)


def test_ungated_as_a_name_is_an_ordinary_population():
    model = ct.TOC().fit(X, np.array(["T", "B", "Ungated", None])[TRUTH])
    assert model.clusters_.tolist() == ["B", "T", "Ungated"]
    assert np.mean(model.states_[TRUTH == 2] == "ESCAPE") < 0.1


def test_a_sample_without_names_is_labelled_like_the_gated_one():
    y, samples = np.r_[GIVEN[TRUTH], [None] * len(NEW)], np.repeat(["a", "b"], len(X))
    labels = ct.TOC().fit_predict(np.r_[X, NEW], y, samples=samples)
    assert_array_equal(labels, FOUND[np.r_[TRUTH, NEW_TRUTH]])


@pytest.mark.parametrize("share", [0.1, 0.7])
def test_names_that_are_missing_by_chance_are_filled_in(share):
    y = np.where(np.random.default_rng(0).random(len(X)) < share, -1, TRUTH)
    assert_array_equal(ct.TOC().fit_predict(X, y), TRUTH)


def test_one_whole_gate_beside_a_few_names_leaves_nothing_ungated():
    is_named = (TRUTH == 0) | (pd.Series(TRUTH).groupby(TRUTH).cumcount() < 5)
    assert_array_equal(ct.TOC().fit_predict(X, np.where(is_named, TRUTH, -1)), TRUTH)


def test_further_clusters_share_out_the_ungated_cells(model, tmp_path):
    model.save(tmp_path / "model.ct")
    loaded = ct.load(tmp_path / "model.ct")
    finer = loaded.cut(4)
    assert finer.clusters_.tolist() == ["B", "T", "new_1", "new_2"]
    assert ari(NEW_TRUTH, finer.predict(NEW)) == 1
    assert finer.n_escape_ < 0.1 * len(X)
    assert_frame_equal(finer.annotate(), ct.TOC(4).fit(X, GIVEN[TRUTH]).annotate())
    assert_frame_equal(finer.cut(loaded.n_clusters).annotate(), model.annotate())
    assert model.cut(3).clusters_.tolist() == ["B", "T", "new_1"]


def test_real_ungated_cells_leave_the_monocytes_their_share(data_folder):
    table = pd.read_parquet(data_folder / "labelled" / "MultiCenter_CyTOF.parquet")
    table = table.sample(12_000, random_state=0)
    cells, gates = table.drop(columns=["label", "sample"]), table["label"]
    labels = ct.TOC().fit(cells[:2000], gates[:2000]).predict(cells[2000:])
    for gate in gates.dropna().unique():
        assert np.mean(labels == gate) == pytest.approx(gates[2000:].isin([gate]).mean(), abs=0.02)
