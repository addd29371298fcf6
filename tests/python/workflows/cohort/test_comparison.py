"""A cohort's counts and medians by sample, and its comparison."""

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.cli import main
from clustertrust.workflows.cohort import files as cohort_files

SHEET = pd.DataFrame(
    {
        "file": [f"simulated_{n}.fcs" for n in range(1, 7)],
        "sample": list("uvwxyz"),
        "donor": [1, 1, 2, 2, 3, 3],
    }
)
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


def test_the_command_writes_the_comparison_and_shows_it_as_text(inputs, tmp_path, capsys):
    sheet = SHEET.assign(condition=["=before", "<b>after"] * 3)
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    options = ["--metadata", str(tmp_path / "sheet.csv"), "--compare", "condition"]
    options += ["--paired-by", "donor", "--reference", "=before", "-k", "5", "--no-copies"]
    assert main(["run", str(inputs), "-o", str(tmp_path / "out"), *options]) == 0
    assert "Tests of abundance" in capsys.readouterr().out
    cohort = ct.run_cohort(inputs, model=tmp_path / "out" / "model.ct", metadata=sheet)
    expected = ct.compare(cohort, "condition", "donor", reference="=before")
    for name in ("abundance", "markers"):
        written = pd.read_csv(tmp_path / "out" / f"compared_{name}.csv")
        np.testing.assert_allclose(written["fdr"], getattr(expected, name)["fdr"])
    assert list(pd.read_csv(tmp_path / "out" / "counts.csv")) == ["cluster", *sheet["sample"]]
    page = (tmp_path / "out" / "report.html").read_text()
    assert 'id="comparison-picture"' in page
    assert "<td>&lt;b&gt;after vs =before</td>" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "condition"}, "compare has no use without metadata"),
        ({"metadata": SHEET, "paired_by": "donor"}, "paired_by has no use without compare"),
        ({"metadata": SHEET, "compare": "arm"}, "compare must be one of 'donor'"),
        ({"metadata": SHEET.assign(arm=list("abbbbb")), "compare": "arm"}, "Too few samples"),
    ],
)
def test_the_design_is_checked_before_the_cells_are_read(inputs, monkeypatch, options, message):
    monkeypatch.delattr(cohort_files, "_screen_file")
    with pytest.raises(ValueError, match=message):
        ct.run_cohort(inputs, **options)
