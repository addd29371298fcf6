"""Type markers are clustered, and state markers are summarised."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import clustertrust as ct
from clustertrust.cli import main

TYPE, STATE = ["CD3", "CD4", "CD8", "CD19"], ["CD45RA", "CD14"]
PANEL = pd.DataFrame({"antigen": STATE + TYPE, "marker_class": ["state"] * 2 + ["type"] * 4})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    ct.datasets.simulate_fcs(folder, 1200, n_samples=2)
    return folder


@pytest.fixture(scope="module")
def cells(folder):
    return ct.read_fcs(folder, panel=PANEL)


@pytest.fixture(scope="module")
def model(cells):
    return ct.TOC(4).fit(cells)


def test_only_type_markers_are_clustered(cells, model):
    plain = pd.DataFrame(cells.drop(columns=STATE).to_dict("list"), dtype=np.float32)
    assert sorted(plain) == sorted(model.feature_names_in_) == sorted(TYPE)
    np.testing.assert_array_equal(model.labels_, ct.TOC(4).fit_predict(plain))
    assert sorted(ct.TOC(2).fit(cells[STATE]).feature_names_in_) == sorted(STATE)
    runs = ct.ensemble(lambda X: np.full(len(X), X.shape[1]), cells, subsample=0.95)
    assert np.nanmax(runs[0]) == len(TYPE)


def test_an_audit_gives_their_medians(cells, model, tmp_path):
    labels = np.where(np.arange(len(cells)) % 7, model.labels_, -1)
    report = ct.audit(cells, labels)
    assert sorted(report.state_markers) == sorted(STATE)
    assert list(report.medians) == report.markers + report.state_markers
    expected = cells[labels >= 0].groupby(labels[labels >= 0]).median()
    np.testing.assert_allclose(report.medians[cells.columns], expected, rtol=1e-6)
    page = report.to_html(tmp_path / "page.html").read_text()
    assert f"summarised, and not clustered: {', '.join(report.state_markers)}." in page
    assert "not in the panel sheet" in page


def test_they_can_be_plotted(cells, model):
    assert ct.plot.scatter(cells, model.annotate(), x="CD3", y="CD14").get_ylabel() == "CD14"
    pyplot.close("all")


def test_a_cohort_and_its_saved_model_summarise_them(folder, cells, model, tmp_path):
    PANEL.to_excel(tmp_path / "panel.xlsx", index=False)
    first, second = tmp_path / "first", tmp_path / "second"
    run = ["run", str(folder), "--no-copies", "-o"]
    assert main([*run, str(first), "-k", "4", "--panel", str(tmp_path / "panel.xlsx")]) == 0
    assert main([*run, str(second), "--model", str(first / "model.ct")]) == 0
    expected = cells.groupby(model.labels_).median().add_suffix("_median")
    for results in (first, second):
        clusters = pd.read_csv(results / "clusters.csv")
        np.testing.assert_allclose(clusters[expected.columns], expected, rtol=1e-6)
