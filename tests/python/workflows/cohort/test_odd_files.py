"""Files with no events or several data sets, from reading to the results."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.cli import main
from fcs_files import byte_file, counts, float_file, joined_data_sets, lmd_file

NO_EVENTS = r"No events.*'b\.fcs'"


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("ac"):
        float_file(tmp_path / "in" / f"{name}.fcs", counts(3, 200, seed))
    float_file(tmp_path / "in" / "b.fcs", counts(2, 0))  # which lacks a marker, to no effect
    return tmp_path / "in"


def check_results(samples, copies):
    assert samples["sample"].tolist() == [*"aabbcc"]
    assert samples.groupby("sample")["n_cells"].sum().tolist() == [200, 0, 200]
    assert samples["percent"].isna().tolist() == (samples["sample"] == "b").tolist()
    with pytest.warns(UserWarning, match=NO_EVENTS):
        assert ct.read_fcs(copies, raw=True).shape == (400, 7)


def test_a_file_with_no_events_is_a_sample_with_no_cells(inputs, tmp_path):
    with pytest.warns(UserWarning, match=NO_EVENTS):
        cells = ct.read_fcs(inputs)
    assert cells.shape == (400, 3)
    assert cells.index.levels[0].tolist() == [*"abc"]
    model = ct.TOC(2).fit(cells)
    copies = ct.write_fcs(inputs, model.annotate(), tmp_path / "out")
    check_results(ct.audit(cells, model.labels_).samples, copies)
    with pytest.raises(ValueError, match=r"no events in 'b\.fcs'"):
        ct.read_fcs(inputs / "b.fcs")


def test_a_cohort_with_such_a_file(inputs, tmp_path):
    with pytest.warns(UserWarning, match=NO_EVENTS):
        ct.run_cohort(inputs, tmp_path / "out", model=ct.TOC(2))
    check_results(pd.read_csv(tmp_path / "out" / "samples.csv"), tmp_path / "out" / "labelled")
    assert "There are no events in &#39;b&#39;" in (tmp_path / "out" / "report.html").read_text()


def test_other_data_sets_are_named_and_can_be_chosen(tmp_path):
    parts = [counts(3, 100), counts(3, 300)]
    path = joined_data_sets(tmp_path / "a.fcs", parts)
    with pytest.warns(UserWarning, match="100 events, and data set 2 has 300.*dataset=2"):
        assert len(ct.read_fcs(path)) == 100
    assert len(ct.read_fcs(path, dataset=1)) == 100
    out, again = tmp_path / "out", tmp_path / "again"
    assert main(["run", str(path), "-o", str(out), "-k", "2", "--dataset", "2"]) == 0
    assert main(["run", str(path), "-o", str(again), "--model", str(out / "model.ct")]) == 0
    for folder in (out, again):
        assert_array_equal(ct.read_fcs(folder / "labelled", raw=True).iloc[:, :3], parts[1])


def test_the_second_half_of_an_lmd_file_is_mentioned_with_no_warning(tmp_path):
    values = counts(2)
    path = lmd_file(tmp_path / "a.lmd", values)
    assert "Data set 2 holds the same events" in ct.read_fcs(path).attrs["report"]
    second = ct.read_fcs(path, dataset=2, transform="none")
    assert list(second) == ["CD3", "CD4"]
    assert_allclose(second, values, rtol=1e-3)


def test_offsets_are_chosen_on_the_command_line(tmp_path, capsys):
    values = counts(3)
    changes = {"$BEGINDATA": 4092, "$ENDDATA": 4091 + values.nbytes}
    command = ["run", str(float_file(tmp_path / "a.fcs", values, changes)), "-o", str(tmp_path)]
    assert main(command) == 1
    assert "--offsets header" in capsys.readouterr().err
    assert main([*command, "-k", "2", "--offsets", "header"]) == 0
    assert "those in HEADER were used" in capsys.readouterr().err
    assert_array_equal(ct.read_fcs(tmp_path / "labelled", raw=True).iloc[:, :3], values)


def test_an_impossible_scale_matters_only_in_a_channel_that_is_used(tmp_path):
    path = byte_file(tmp_path / "a.fcs", bytes(range(40)), (16, 16), {"$P1N": "FSC", "$P1E": "NA"})
    assert list(ct.read_fcs(path)) == ["FL2"]
    with pytest.raises(ValueError, match=r"\$P1E describe no possible scale"):
        ct.read_fcs(path, markers="FSC")
