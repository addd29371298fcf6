"""Type markers are clustered, and state markers are summarised."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import clustertrust as ct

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
    runs = ct.ensemble(lambda X: np.full(len(X), X.shape[1]), cells, n_runs=2, subsample=0.9)
    assert runs[0].max() == len(TYPE)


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
