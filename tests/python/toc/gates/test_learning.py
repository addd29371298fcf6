"""`TOC.fit(X, y)` on simulated cells whose gates are cuts in single markers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import clustertrust as ct
from clustertrust.toc import fitting
from toc_data import blobs


def gated(n_cells, seed):
    """One cloud, with no dip in density where the gates cut it."""
    X = np.random.default_rng(seed).normal(size=(n_cells, 6))
    return X, np.select([X[:, 0] > 0.7, X[:, 0] > -0.3, X[:, 1] > 0], ["hi", "mid", "B"], "low")


def is_doubted(table):
    return (table["state"] == "ESCAPE") | (table["confidence"] < 0.5)


@pytest.fixture(scope="module")
def model():
    return ct.TOC().fit(*gated(2000, 0))


def test_borders_are_as_sharp_as_the_gates(model):
    X, truth = gated(3000, 1)
    assert np.mean(model.predict(X) == truth) > 0.99
    assert_array_equal(model.annotate(X)["cluster"], model.predict(X))
    assert is_doubted(model.annotate(X)).mean() < 0.06


def test_confidence_and_validation_foretell_the_error_on_overlapping_populations():
    (X, y), (new, truth) = (blobs((3600, 1800, 600), gap=2.5, seed=seed) for seed in (0, 1))
    model = ct.TOC().fit(X, y)
    table = model.annotate(new)
    is_right = table["cluster"] == truth
    assert 0.8 < is_right.mean() < 0.9
    assert table["confidence"].mean() == pytest.approx(is_right.mean(), abs=0.03)
    assert_allclose(model.validation_["recall"], is_right.groupby(truth).mean(), atol=0.08)
    precision = is_right.groupby(table["cluster"]).mean()
    assert_allclose(model.validation_["precision"], precision, atol=0.08)
    assert model.validation_["n_cells"].tolist() == [3600, 1800, 600]
    assert set(model.validation_["held_out"]) == {"cells"}


def test_whole_samples_are_held_out():
    X, y = blobs((200, 200))
    samples = np.arange(len(X)) % 2
    X[:, 7] += 10 * samples
    y = np.where(samples, y, 1 - y)  # each sample can be learnt, but not from the other
    assert ct.TOC().fit(X, y).validation_["recall"].min() > 0.95
    by_argument = ct.TOC().fit(X, y, samples=samples).validation_
    assert by_argument["recall"].max() < 0.1
    assert set(by_argument["held_out"]) == {"samples"}
    index = pd.MultiIndex.from_arrays([samples, range(len(X))], names=["sample", "event"])
    assert_frame_equal(ct.TOC().fit(pd.DataFrame(X, index), y).validation_, by_argument)


def test_a_file_for_each_gate_is_validated_by_cells():
    X, y = blobs((100, 100, 1))
    table = ct.TOC().fit(X, y, samples=y).validation_
    assert table["held_out"].tolist() == ["cells", "cells", "none"]
    assert_array_equal(table["recall"], [1, 1, np.nan])


def test_a_gate_that_was_left_out_is_doubted_though_it_touches_the_others():
    (X, y), (new, truth) = gated(2000, 0), gated(2000, 1)
    doubted = is_doubted(ct.TOC().fit(X[y != "mid"], y[y != "mid"]).annotate(new))
    assert doubted[truth == "mid"].mean() > 0.8
    assert doubted[truth != "mid"].mean() < 0.06


def test_a_population_that_was_fitted_without_a_name_is_doubted():
    X, truth = blobs()
    is_named = (pd.Series(truth).groupby(truth).cumcount() < 10) & (truth != 1)
    doubted = is_doubted(ct.TOC().fit(X, np.where(is_named, truth, -1)).annotate())
    assert doubted[truth == 1].mean() > 0.95
    assert doubted[truth != 1].mean() < 0.06


def test_one_cell_for_each_name_is_enough():
    X, truth = blobs((100, 100, 100))
    model = ct.TOC().fit(X, np.where(pd.Series(truth).duplicated(), -1, truth))
    assert_array_equal(model.labels_, truth)
    assert is_doubted(model.annotate()).mean() < 0.1


def test_threads_and_other_rows_change_nothing(model, monkeypatch):
    X, _ = gated(301, 1)
    wanted = model.predict_proba(X)
    assert_array_equal(model.predict_proba(X[7:8]), wanted[7:8])
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert_array_equal(ct.TOC().fit(*gated(2000, 0)).predict_proba(X), wanted)


def test_units_do_not_matter(model):
    (X, y), (new, _) = gated(2000, 0), gated(1000, 1)
    labels = ct.TOC().fit(1000 * X + 1e6, y).predict(1000 * new + 1e6)
    assert np.mean(labels == model.predict(new)) > 0.995


def test_wild_events_and_a_constant_marker_do_no_harm():
    (X, y), (new, truth) = gated(2000, 0), gated(1000, 1)
    X[:3, :2], X[:, 5], new[:, 5] = 1e4, 7, 7
    model = ct.TOC().fit(X, y)
    assert np.mean(model.predict(new) == truth) > 0.99
    assert model.confidence_[:3].max() < 0.01


@pytest.mark.parametrize("cell_results", [True, False])
def test_saved_model_gives_the_same(model, tmp_path, cell_results):
    model.save(tmp_path / "model.ct", cell_results=cell_results)
    loaded, (X, _) = ct.load(tmp_path / "model.ct"), gated(500, 1)
    assert_frame_equal(loaded.annotate(X), model.annotate(X))
    assert_frame_equal(loaded.validation_, model.validation_)


def test_only_a_fit_with_names_trains_a_network(monkeypatch):
    monkeypatch.delattr(fitting, "learn_gates")
    X, y = blobs()
    assert len(ct.audit(X, y).clusters) == 4
    assert ct.TOC(init=y).fit(X).validation_ is None


def test_samples_of_another_length_are_refused():
    with pytest.raises(ValueError, match="2 entries"):
        ct.TOC().fit(*blobs(), samples=["a", "b"])


def test_expected_error_is_the_mean_doubt_in_each_sample_and_cluster(model):
    X, _ = gated(400, 1)
    cells = model.annotate(X).assign(sample=np.where(X[:, 0] > 0.8, "b", "a"))
    table = model.expected_error(X, cells["sample"]).set_index(["sample", "cluster"])
    groups = cells.groupby(["sample", "cluster"], observed=False)["confidence"]
    assert_array_equal(table["n_cells"], groups.size())
    assert_allclose(table["expected_error"], 1 - groups.mean(), atol=1e-6)
    assert table["expected_error"].isna().sum() == 3
    assert model.expected_error()["sample"].tolist() == ["all"] * 4
