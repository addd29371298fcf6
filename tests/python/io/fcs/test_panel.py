import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import clustertrust as ct
from clustertrust.workflows import fcs
from fcs_files import counts, flowio_file


def sheet(header, *rows):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


def read(paths, **options):
    return ct.read_fcs(paths, transform="none", **options)


@pytest.fixture
def two_panels(tmp_path):
    """The same values, with CD3 on two metals and one antigen under two names."""
    stains = ["142Nd_CD19", "146Nd_BDCA2", "170Er_CD3"]
    flowio_file(tmp_path / "a.fcs", stains, counts(3), ["Nd142Di", "Nd146Di", "Er170Di"])
    stains = ["154Sm_CD3", "147Sm_CD303", "142Nd_CD19"]
    flowio_file(tmp_path / "b.fcs", stains, counts(3)[:, ::-1], ["Sm154Di", "Sm147Di", "Nd142Di"])
    return tmp_path


def test_one_antigen_on_two_metals_is_one_marker(two_panels):
    with pytest.warns(UserWarning, match="'146Nd_BDCA2' from 'b.fcs'"):
        cells = read(two_panels)
    assert list(cells) == ["142Nd_CD19", "CD3"]
    assert_array_equal(cells.loc["a"], cells.loc["b"])
    recipe = read(two_panels / "a.fcs", markers=["170Er_CD3"]).attrs["recipe"]
    assert_array_equal(read(two_panels / "b.fcs", recipe=recipe), counts(3)[:, 2:])


def test_one_antigen_with_two_dyes_or_marks_is_one_marker(tmp_path):
    flowio_file(tmp_path / "a.fcs", ["CD3 FITC", "CD4", ""], detectors=["FL1-A", "FL2-A", "PE-A"])
    flowio_file(tmp_path / "b.fcs", ["BV421 - CD3", "CD4", ""], None, ["a", "b", "Comp-PE-A"])
    assert list(read(tmp_path, compensate="available")) == ["CD3", "CD4", "PE-A"]


@pytest.mark.parametrize(
    "panel",
    [
        sheet("channel,marker", "BDCA2,CD303"),
        sheet("Marker,Synonyms", "CD303,BDCA-2; CLEC4C"),
        sheet("metal,target", "146Nd,CD303", "147Sm,CD303"),
        sheet("fcs_colname,antigen", "Nd146Di,CD303", "Sm147Di,CD303"),
    ],
)
def test_a_sheet_joins_synonyms_and_a_recipe_remembers_them(two_panels, panel):
    cells = read(two_panels, panel=panel)
    assert list(cells) == ["142Nd_CD19", "CD303", "CD3"]
    assert_array_equal(cells, np.vstack([counts(3)] * 2))
    recipe = json.loads(json.dumps(cells.attrs["recipe"]))
    assert_array_equal(ct.read_fcs(two_panels / "a.fcs", recipe=recipe), counts(3))


def test_a_new_sheet_adds_synonyms_to_a_recipe(two_panels):
    recipe = read(two_panels / "b.fcs").attrs["recipe"]
    with pytest.raises(ValueError, match="lacks the markers '147Sm_CD303'"):
        read(two_panels / "a.fcs", recipe=recipe)
    cells = read(two_panels / "a.fcs", recipe=recipe, panel=sheet("name,marker", "BDCA2,CD303"))
    assert_array_equal(cells, counts(3)[:, ::-1])


def test_classes_and_roles(tmp_path):
    stains = ["", "", "", "", "CD8", "DAPI", "", "CD45"]
    path = flowio_file(tmp_path / "a.fcs", stains)
    panel = sheet(
        "fcs_colname,antigen,marker_class",
        *("FL1-A,CD3,Type", "FL2,pS6,state", "FL3-A,CD14,none", "FL4-A,Blue,viability"),
        *("FL5-A,NA,type", "FL6-A,DAPI,type", "FL7-A,NA,"),
    )
    cells = read(path, panel=panel)
    assert list(cells) == ["CD3", "pS6", "CD8", "DAPI"]
    assert cells.attrs["state_markers"] == cells.attrs["recipe"]["state_markers"] == ["pS6"]
    assert cells.attrs["recipe"]["left_out"] == {
        "neither type nor state in the panel sheet": ["CD14"],
        "viability": ["Blue"],
        "unstained": ["FL7-A"],
        "not in the panel sheet": ["CD45"],
    }
    gate = read(path, panel=panel, clean={"dead": 1e9}).attrs["recipe"]["cleanup"]["dead"]
    assert gate["score"] == {"Blue": 1}
    assert read(path, panel=panel, markers=["CD14"]).attrs["recipe"]["markers"] == ["CD14", "pS6"]
    assert "state_markers" not in read(path, panel=panel, markers=["CD3", "pS6"]).attrs


def test_a_sheet_of_detectors_finds_their_compensated_areas(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", [""] * 4, None, ["PE-A", "PE-H", "Comp-PE-A", "APC-A"])
    cells = read(path, panel=sheet("channel,marker,class", "PE-A,CD3,type", "APC,CD4,type"))
    assert list(cells) == ["CD3", "CD4"]
    assert_array_equal(cells, counts(4)[:, 2:])


def test_a_sheet_that_does_not_fit_is_pointed_out(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", ["CD3", "CD4"])
    with pytest.raises(ValueError, match=r"No row of the panel sheet.*'PE-A'.*'FL1-A'"):
        read(path, panel=sheet("channel,marker", "PE-A,CD8"))
    with pytest.warns(UserWarning, match="no file has: 'PE-A'"):
        read(path, panel=sheet("channel,marker", "FL1-A,CD3", "PE-A,CD8"))
    with pytest.warns(UserWarning, match="FL1-A is 'CD3' in the file and 'CD4' in the sheet"):
        swapped = read(path, panel=sheet("channel,marker", "FL1-A,CD4", "FL2-A,CD3"))
    assert list(swapped) == ["CD4", "CD3"]
    with pytest.raises(ValueError, match="'CD3' has the class 'typ'"):
        read(path, panel=sheet("marker,class", "CD3,typ"))
    with pytest.raises(ValueError, match="two rows for 'fl1-a' that differ"):
        read(path, panel=sheet("channel,marker", "FL1-A,CD3", "fl1-a,CD4"))


def test_real_sheets(data_folder):
    folder = data_folder / "cohorts" / "Hammill_activation"
    plan = fcs.plan_reading(
        fcs.check_files(folder),
        panel=folder / "Activation-Experiment-Markers.csv",
        compensate=folder / "Compensation-Spillover-Matrix.csv",
    )
    assert plan.recipe["markers"] == ["CD8", "Va2", "CD69", "CD44", "CD4", "CD11c"]
    assert plan.recipe["left_out"]["DNA"] == ["Hoechst-405", "Hoechst-430"]
    matrix = pd.read_csv(folder / "Compensation-Spillover-Matrix.csv", index_col=0)
    assert_array_equal(plan.readings[0].compensation.matrix, matrix)
