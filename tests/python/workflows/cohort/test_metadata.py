import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.cli import main

SHEET = "File;Sample;Batch;dose\n" + "".join(
    f"{name}.fcs;S{number};day{number // 2};0,{number}\n" for number, name in enumerate("abcd")
)


def write(path, values):
    import flowio

    with path.open("wb") as file:
        flowio.create_fcs(file, values.ravel().tolist(), ["CD3", "CD4", "CD8"])


@pytest.fixture
def inputs(tmp_path):
    """Two populations, with CD8 higher on the second day."""
    rng = np.random.default_rng(0)
    for number, name in enumerate("abcd"):
        values = rng.normal(1, 0.25, (400, 3)) + 6 * np.eye(3)[np.arange(400) % 2]
        write(tmp_path / f"{name}.fcs", values + np.array([0, 0, 2]) * (number // 2))
    (tmp_path / "sheet.csv").write_text(SHEET)
    return tmp_path


def test_a_sheet_reaches_the_results_of_the_command(inputs):
    (inputs / "sheet.csv").write_text(SHEET.replace("Batch", "day"))
    out = inputs / "out"
    main(["run", str(inputs), "-o", str(out), "-k", "4", "--metadata", str(inputs / "sheet.csv")])
    samples = pd.read_csv(out / "samples.csv").drop_duplicates("sample").set_index("sample")
    assert samples.loc["S3", ["file", "day", "dose"]].tolist() == ["d", "day1", 0.3]
    assert pd.read_csv(out / "counts.csv").columns[1:].tolist() == ["S0", "S1", "S2", "S3"]
    findings = pd.read_csv(out / "findings.csv")
    assert findings["kind"].tolist() == ["batch", "batch"]
    assert findings["text"].str.contains("S2, S3").all()


def test_a_missing_sample_stops_the_run_before_it_writes(inputs):
    (inputs / "sheet.csv").write_text(SHEET.replace("c.fcs", "e.fcs"))
    with pytest.raises(ValueError, match="no row for 'c'"):
        ct.run_cohort(inputs, inputs / "out", metadata=inputs / "sheet.csv")
    assert not (inputs / "out").exists()


def test_files_that_fit_a_saved_model_badly_drift(inputs):
    model = ct.run_cohort([inputs / "a.fcs"], model=ct.TOC(2), verbose=False).model
    with pytest.warns(UserWarning, match="fit the model far worse"):
        report = ct.run_cohort(inputs, model=model, verbose=False).report
    drift = report.findings.query("kind == 'drift'")["text"]
    assert drift.str.split().str[1].tolist() == ["c", "d"]
