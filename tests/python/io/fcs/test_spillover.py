import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import clustertrust as ct
from clustertrust.io.fcs.probe import take_probes
from clustertrust.io.fcs.spillover_sheet import read_spillover_sheet
from clustertrust.workflows import fcs
from fcs_files import flowio_file, spillover_text

PANEL = ["CD3", "CD4", "CD8"]
DETECTORS = ["FL1-A", "FL2-A", "FL3-A"]
SPILL = np.array([[1, 0.3, 0.05], [0.1, 1, 0.2], [0, 0.4, 1]])
TEXT = spillover_text(DETECTORS, SPILL)
MATRIX = pd.DataFrame(SPILL, DETECTORS, DETECTORS)
_rng = np.random.default_rng(0)
# Each cell is bright in one dye.
DYES = _rng.normal(0, 60, (900, 3)) + np.eye(3).repeat(300, 0) * _rng.lognormal(9, 0.4, (900, 1))


def read(paths, **options):
    return ct.read_fcs(paths, transform="none", **options)


def assert_compensated(cells):
    assert_allclose(cells, np.tile(DYES, (len(cells) // len(DYES), 1)), atol=0.02)


@pytest.fixture
def own(tmp_path):
    return flowio_file(tmp_path / "own.fcs", PANEL, DYES @ SPILL, spill=TEXT)


@pytest.fixture(params=[{}, {"spill": spillover_text(DETECTORS, np.eye(3))}], ids=["no", "eye"])
def bare(request, tmp_path):
    return flowio_file(tmp_path / "bare.fcs", PANEL, DYES @ SPILL, **request.param)


def test_a_file_without_its_matrix_is_named(own, bare):
    with pytest.raises(ValueError, match=r"no spillover matrix in 'bare\.fcs'.*'own\.fcs'"):
        read([own, bare])
    assert_compensated(read([own, bare], compensate=MATRIX))
    mixed = read([own, bare], compensate="available")
    assert_allclose(mixed, np.vstack([DYES, DYES @ SPILL]), atol=0.02)
    assert read([own, bare], compensate=False).attrs["recipe"]["compensated"] == "none"


def test_a_model_is_never_given_files_that_are_compensated_otherwise(own, bare):
    model = ct.TOC(3).fit(read(own))
    with pytest.raises(ValueError, match=r"no spillover matrix in 'bare\.fcs'"):
        model.predict(bare)
    with pytest.raises(ValueError, match="no spillover matrix"):
        model.predict(read(bare))
    given = read(bare, recipe=model.recipe_, compensate=MATRIX)
    np.testing.assert_array_equal(model.predict(given), model.labels_)
    with pytest.raises(ValueError, match=r"'own\.fcs' would be compensated"):
        read(own, recipe=read(bare).attrs["recipe"])


def test_a_recipe_keeps_a_given_matrix(tmp_path, bare):
    recipe = read(bare, compensate=MATRIX).attrs["recipe"]
    other = spillover_text(DETECTORS, SPILL.T)
    new = flowio_file(tmp_path / "new.fcs", PANEL, DYES @ SPILL, spill=other)
    assert_compensated(ct.read_fcs(new, recipe=recipe))


@pytest.mark.parametrize("mark", ["Comp-{}", "FJComp-{}", "<{}>"])
def test_exported_channels_are_not_compensated_again(tmp_path, own, mark):
    done = flowio_file(tmp_path / "x.fcs", PANEL, DYES, [*map(mark.format, DETECTORS)], spill=TEXT)
    assert_compensated(read([own, done]))
    assert_compensated(read([own, done], compensate=MATRIX))
    with pytest.warns(UserWarning, match=r"'x\.fcs' came compensated and 'own\.fcs' did not"):
        read([own, done], compensate=False)


def test_compensated_values_with_the_old_matrix_are_noticed(tmp_path, own):
    done = flowio_file(tmp_path / "done.fcs", PANEL, DYES, spill=TEXT)
    with pytest.warns(UserWarning, match=r"'done\.fcs' lack the spillover"):
        assert_compensated(read([own, done]))
    assert_allclose(read(done, compensate="available"), DYES @ np.linalg.inv(SPILL), atol=0.02)


def test_a_matrix_that_overcompensates_by_half_is_still_applied(tmp_path):
    strong = 1.5 * SPILL - 0.5 * np.eye(3)
    text = spillover_text(DETECTORS, strong)
    cells = read(flowio_file(tmp_path / "a.fcs", PANEL, DYES @ SPILL, spill=text))
    assert_allclose(cells, DYES @ SPILL @ np.linalg.inv(strong), atol=0.02)


def test_real_files_are_told_from_their_compensated_values(data_folder):
    cohorts = [data_folder / "cohorts" / name for name in ("Hammill_activation", "OMIP021_raw")]
    for paths in (*cohorts, data_folder / "fcs" / "flowsom_68983_3.0_float.fcs"):
        files = fcs.check_files(paths)
        for reading, probe in zip(
            fcs.plan_reading(files).readings, take_probes(files), strict=True
        ):
            assert not reading.compensation.is_done_in(probe)
            reading.compensation.apply(probe)
            assert reading.compensation.is_done_in(probe)


@pytest.mark.parametrize(
    "text",
    [
        '"","FL1-A","FL2-A"\n"FL1-A",1,0.25\n"FL2-A",0.1,1\n',
        "FL1-A,FL2-A\n1,0.25\n0.1,1\n",
        "# FL1-A,FL2-A\n1,0.25\n0.1,1\n",
        "FL1-A\tFL2-A\nFL1-A\t1\t0.25\nFL2-A\t0.1\t1\n",
        ",FL1-A :: CD3,FL2-A :: CD4\nFL1-A :: CD3,1,0.25\nFL2-A :: CD4,0.1,1\n",
        "Spillover, 3 May\n\ndye;FL1-A;FL2-A\nfl2-a;10;100\nFL1-A;100,0;25\n",
        ",FL1-A,FL2-A\nFL1-A,100%,25%\nFL2-A,10%,100%\n",
        "FL1-A,FL2-A,Remarks,Dye\n1,0.25,checked,FL1-A\n0.1,1,,FL2-A\n",
        ",FL1-A,FL2-A\n1,1,2.5e-1\n2,0.1,1\n",
    ],
)
def test_spillover_sheets_as_programs_and_people_save_them(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    expected = {"channels": ["FL1-A", "FL2-A"], "values": [1, 0.25, 0.1, 1]}
    assert read_spillover_sheet(tmp_path / "m.csv") == expected


def test_a_given_matrix_may_name_stains_and_lack_rows(tmp_path):
    spill = np.vstack([SPILL[:2], [0, 0, 1]])
    path = flowio_file(tmp_path / "a.fcs", PANEL, DYES @ spill)
    assert_compensated(read(path, compensate=pd.DataFrame(SPILL, PANEL, PANEL).iloc[[1, 0]]))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (SPILL, "columns name their channels"),
        (pd.DataFrame(SPILL), "must each name another channel"),
        (pd.DataFrame(np.linalg.inv(SPILL), DETECTORS, DETECTORS), "not its inverse"),
        (MATRIX.replace(0.2, np.nan), "row 'FL2-A' has '' under 'FL3-A'"),
        (MATRIX.rename(index={"FL1-A": "PE"}), "rows 'PE' do not each match"),
        (MATRIX[:2].reset_index(drop=True), "2 unnamed rows for 3 channels"),
        (pd.DataFrame(SPILL, columns=["FL1-A", "FL2-A", "PE"]), r"own\.fcs: the names 'PE'"),
    ],
)
def test_an_unusable_matrix_gets_its_cause(own, matrix, message):
    with pytest.raises(ValueError, match=message):
        read(own, compensate=matrix)
