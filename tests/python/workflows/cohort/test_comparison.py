"""A cohort's counts and medians by sample, and its comparison."""

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.workflows.cohort import files as cohort_files

PANEL = pd.DataFrame(
    {"antigen": ["CD45RA", "CD3", "CD4", "CD19"], "marker_class": ["state"] + ["type"] * 3}
)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    ct.datasets.simulate_fcs(folder, 3000, n_samples=6)
    return folder


@pytest.mark.parametrize("values_at_once", [500, 10**6])
def test_counts_and_medians_are_those_of_all_cells(inputs, tmp_path, monkeypatch, values_at_once):
    monkeypatch.setattr(cohort_files, "VALUES_AT_ONCE", values_at_once)
    cohort = ct.run_cohort(
        inputs, tmp_path, model=ct.TOC(5), sample_size=600, panel=PANEL, copies=False
    )
    cells = ct.read_fcs(inputs, recipe=cohort.model.recipe_)
    groups = cells.groupby(["sample", cohort.model.annotate(cells)["cluster"]])
    medians = pd.read_csv(tmp_path / "medians.csv", index_col=["sample", "cluster"])
    expected = groups.median().add_suffix("_median")
    assert "CD45RA_median" in expected
    assert medians["n_cells"].to_dict() == groups.size().to_dict()
    np.testing.assert_allclose(medians[expected.columns], expected, rtol=1e-6)
    counts = pd.read_csv(tmp_path / "counts.csv", index_col="cluster")
    assert counts.to_dict() == groups.size().unstack("sample", fill_value=0).to_dict()
