import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.io.fcs import events
from clustertrust.io.fcs.listing import list_files
from clustertrust.workflows import fcs
from fcs_files import (
    assert_transforms,
    byte_file,
    counts,
    flowio_file,
    open_with_flowio,
    spillover_text,
)

PANEL = ["CD3", "CD4", "CD8"]
SPILL = np.array([[1, 0.3, 0.05], [0.1, 1, 0.2], [0, 0.4, 1]])
SPILL_TEXT = spillover_text(["FL1-A", "FL2-A", "FL3-A"], SPILL)


def test_real_files_hold_the_expected_values(data_folder):
    expected = json.loads((data_folder / "fcs" / "expected.json").read_text())
    assert {path.name for path in list_files(data_folder / "fcs").values()} == set(expected)
    for name, facts in expected.items():
        stored = ct.read_fcs(data_folder / "fcs" / name, raw=True)
        assert stored.shape == (facts["events"], facts["channels"])
        assert_allclose(stored.mean()[:3], facts["means"], rtol=1e-12)


@pytest.mark.filterwarnings("ignore:.*never unmixed")
def test_real_files_match_a_slow_reference(data_folder):
    for file in fcs.check_files(data_folder / "fcs"):
        if "int24" in file.sample:
            linear = 10 ** (4 * ct.read_fcs(file.path, raw=True).iloc[:, 3:] / 1024)
            assert_transforms(ct.read_fcs(file.path, clean=False), linear, rtol=1e-5)
            continue
        other = open_with_flowio(file.path)
        assert_array_equal(ct.read_fcs(file.path, raw=True), other.as_array(preprocess=False))
        linear = pd.DataFrame(other.as_array(), columns=other.pnn_labels)
        if text := other.text.get("spillover", other.text.get("spill")):
            size, *fields = text.split(",")
            names, matrix = fields[: int(size)], np.array(fields[int(size) :], float)
            linear[names] = np.linalg.solve(matrix.reshape(len(names), -1).T, linear[names].T).T
        stains = zip(other.pns_labels, other.pnn_labels, strict=True)
        linear.columns = [stain.strip() or detector for stain, detector in stains]
        cells = ct.read_fcs(file.path)
        kept = linear[cells.columns].iloc[cells.index.get_level_values("event")]
        assert_transforms(cells, kept, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "n_markers"),
    [("cytof_bodenmiller_3.0_float", 24), ("flowsom_68983_3.0_float", 10)],
)
def test_real_panels_keep_only_markers(data_folder, name, n_markers):
    cells = ct.read_fcs(data_folder / "fcs" / f"{name}.fcs")
    assert cells.shape[1] == n_markers
    assert {"CD3", "CD4", "CD45"} <= set(cells)
    assert not {"Time", "Cell_length", "DNA-1", "BC1", "FSC-A", "l/d"} & set(cells)


def test_a_folder_becomes_one_table(tmp_path, capsys):
    folder = tmp_path / "études 2"
    first, second = counts(3, 50), counts(3, 70, seed=1)
    flowio_file(folder / "a é.FCS", ["CD3", "CD4", "HLA-DR"], first)
    flowio_file(folder / "b.fcs", ["hla_dr", "CD3", "cd4"], second[:, [2, 0, 1]])
    for stray in ("notes.txt", "._b.fcs"):
        (folder / stray).write_text("not a file of events")
    (folder / "old.fcs").mkdir()
    cells = ct.read_fcs(str(folder))
    assert list(cells) == ["CD3", "CD4", "HLA-DR"]
    assert cells.index.names == ["sample", "event"]
    assert list(cells.index) == [("a é", n) for n in range(50)] + [("b", n) for n in range(70)]
    assert cells.to_numpy().dtype == np.float32
    assert_transforms(cells, np.vstack([first, second]))
    assert capsys.readouterr().err == cells.attrs["report"] + "\n"
    assert f"{cells.attrs['recipe']['cofactors']['CD4']:g} for 'CD4'" in cells.attrs["report"]
    ct.read_fcs(folder, verbose=False)
    assert capsys.readouterr() == ("", "")


def test_files_of_one_name_stay_apart(tmp_path):
    paths = [flowio_file(tmp_path / day / "a.fcs", PANEL) for day in ("day2", "day1")]
    assert list(ct.read_fcs(paths).index.unique("sample")) == ["day2_a", "day1_a"]
    with pytest.raises(ValueError, match="given twice"):
        ct.read_fcs([paths[0], tmp_path / "day2"])


def test_channels_that_are_no_markers_are_left_out_unless_named(tmp_path):
    others = ["Time", "FSC-A", "SS Lin", "Event_length", "Residual", "191Ir_DNA1", "Ir193Di"]
    others += ["140Ce_EQ Beads", "Live/Dead", "Zombie NIR", "195Pt", "7-AAD", "BC3", "131Xe"]
    markers = ["DNAM-1", "TIM-3", "PI3K", "BCL2", "LDLR", "SSEA-4", "194Pt_CD8", "Livin", "CD4"]
    detectors = [f"D{n}" for n in range(len(others + markers) - 1)] + ["DAPI-A"]
    path = flowio_file(tmp_path / "a.fcs", others + markers, detectors=detectors)
    cells = ct.read_fcs(path)
    assert list(cells) == markers
    assert all(repr(name) in cells.attrs["report"] for name in others)
    chosen = ct.read_fcs(path, markers=["fsc-a", "CD8", "DAPI-A"])
    assert list(chosen) == ["fsc-a", "CD8", "DAPI-A"]
    assert_array_equal(chosen.iloc[:, 1:], cells[["194Pt_CD8", "CD4"]])


def test_cofactors(tmp_path):
    mass = flowio_file(tmp_path / "m.fcs", PANEL, detectors=["Er170Di", "Nd145Di", "Nd146Di"])
    assert_allclose(ct.read_fcs(mass), np.arcsinh(counts(3) / 5), rtol=1e-6)
    assert_allclose(ct.read_fcs(mass, cofactor=9), np.arcsinh(counts(3) / 9), rtol=1e-6)
    some = ct.read_fcs(mass, cofactor={"cd4": 70})
    assert_allclose(some, np.arcsinh(counts(3) / [5, 70, 5]), rtol=1e-6)
    flowio_file(tmp_path / "flow.fcs", PANEL)
    with pytest.raises(ValueError, match=r"m\.fcs is from a mass cytometer"):
        ct.read_fcs(tmp_path)


def test_two_channels_of_one_name_are_kept_apart(tmp_path):
    twice = flowio_file(tmp_path / "a.fcs", ["CD4", "cd4", "CD8"])
    assert list(ct.read_fcs(twice)) == ["CD4 (FL1-A)", "cd4 (FL2-A)", "CD8"]
    assert_array_equal(ct.read_fcs(twice, raw=True), counts(3))
    with pytest.raises(ValueError, match=r"a\.fcs has more than one 'CD4'"):
        ct.read_fcs(twice, markers=["CD4"])
    same = flowio_file(tmp_path / "b.fcs", ["", ""], detectors=["FL1", "FL1"])
    assert list(ct.read_fcs(same)) == ["FL1", "FL1 #2"]


def test_a_missing_marker_is_reported_with_its_file(tmp_path):
    flowio_file(tmp_path / "a.fcs", PANEL)
    flowio_file(tmp_path / "b.fcs", ["CD3", "CD8"])
    with pytest.warns(UserWarning, match=r"left out: 'CD4' from 'b\.fcs'"):
        assert list(ct.read_fcs(tmp_path)) == ["CD3", "CD8"]
    with pytest.warns(UserWarning, match="NaN"):
        assert ct.read_fcs(tmp_path, raw=True).isna().sum().tolist() == [0, 200, 0]
    with pytest.raises(ValueError, match=r"b\.fcs lacks the markers 'CD4'"):
        ct.read_fcs(tmp_path, markers=PANEL)
    flowio_file(tmp_path / "c.fcs", ["CD19"])
    with pytest.raises(ValueError, match=r"No marker is in every file.*c\.fcs"):
        ct.read_fcs(tmp_path)


def test_each_file_uses_its_own_spillover_matched_by_name(tmp_path):
    true, order = counts(3), [2, 0, 1]
    shuffled = spillover_text(["FL3-A", "fl1-a", "FL2-A"], SPILL.T[np.ix_(order, order)])
    flowio_file(tmp_path / "a.fcs", PANEL, true @ SPILL, spillover=SPILL_TEXT)
    flowio_file(tmp_path / "b.fcs", PANEL, true @ SPILL.T, spill=shuffled)
    flowio_file(tmp_path / "c.fcs", PANEL, true @ SPILL, spill=spillover_text([1, 2, 3], SPILL))
    exported = [f"Comp-FL{n}-A" for n in (1, 2, 3)]
    flowio_file(tmp_path / "d.fcs", PANEL, true, exported, spill=SPILL_TEXT)
    expected = np.tile(true, (4, 1))
    assert_transforms(ct.read_fcs(tmp_path), expected, atol=1e-5)
    assert_transforms(ct.read_fcs(tmp_path, markers=["CD8", "CD3"]), expected[:, [2, 0]], atol=1e-5)
    assert_allclose(ct.read_fcs(tmp_path / "a.fcs", transform="none"), true, atol=1e-2)
    mixed = ct.read_fcs(tmp_path / "a.fcs", transform="none", compensate=False)
    assert_allclose(mixed, true @ SPILL, rtol=1e-6)


@pytest.mark.parametrize(
    "text", ["2,FL1-A,FL2-A,1,1,1,1", "2,FL1-A,FL9-A,1,0.1,0,1", "999999999,FL1-A,1", "none"]
)
def test_an_unusable_spillover_matrix_is_an_error_with_a_remedy(tmp_path, text):
    path = flowio_file(tmp_path / "a.fcs", PANEL, spillover=text)
    with pytest.raises(ValueError, match=r"a\.fcs.*compensate=False"):
        ct.read_fcs(path)
    assert ct.read_fcs(path, compensate=False).shape == (200, 3)


def test_transformed_files_are_not_transformed_or_compensated_again(tmp_path):
    done = np.arcsinh(counts(3) / 150)
    values = np.column_stack([done, counts(1)])
    path = flowio_file(tmp_path / "done.fcs", [*PANEL, "FSC-A"], values, spillover=SPILL_TEXT)
    cells = ct.read_fcs(path)
    assert_array_equal(cells, done)
    assert "already transformed" in cells.attrs["report"]
    assert_array_equal(ct.read_fcs(path, transform="none"), done)
    forced = ct.read_fcs(path, transform="arcsinh", compensate=False)
    assert_transforms(forced, done)
    flowio_file(tmp_path / "linear.fcs", PANEL)
    with pytest.warns(UserWarning, match=r"'done\.fcs' were taken as already transformed"):
        assert_allclose(ct.read_fcs(tmp_path, cofactor=150), np.vstack([done, done]), rtol=1e-6)


def test_dim_markers_and_small_counts_are_still_transformed(tmp_path):
    dim = counts(3) * np.float32([1, 1, 1e-4])
    path = flowio_file(tmp_path / "dim.fcs", PANEL, dim)
    assert_transforms(ct.read_fcs(path, markers="CD8"), dim[:, 2:])
    whole = np.arange(30).reshape(10, 3) % 7
    path = flowio_file(tmp_path / "whole.fcs", PANEL, whole)
    assert_transforms(ct.read_fcs(path), whole)


def test_a_partly_transformed_file_needs_its_markers_named(tmp_path):
    values = np.column_stack([np.arcsinh(counts(5) / 5), counts(1)])
    path = flowio_file(tmp_path / "a.fcs", [*PANEL, "CD14", "CD19", "CD99"], values)
    with pytest.raises(ValueError, match=r"Cannot tell whether .*a\.fcs.*'CD99'"):
        ct.read_fcs(path)
    assert_array_equal(ct.read_fcs(path, markers=PANEL), values[:, :3])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"markers": ["CD8", "FL1-A"], "cofactor": {"CD8": 33}, "compensate": False},
        {"transform": "none"},
        {"transform": "arcsinh"},
        {"raw": True},
    ],
)
def test_a_recipe_gives_new_files_the_same_treatment(tmp_path, options):
    old = ct.read_fcs(flowio_file(tmp_path / "a.fcs", PANEL, spillover=SPILL_TEXT), **options)
    recipe = json.loads(json.dumps(old.attrs["recipe"]))
    path = flowio_file(
        tmp_path / "new" / "a.fcs",
        ["cd8", "CD19", "CD3", "CD4"],
        counts(3)[:, [2, 1, 0, 1]],
        ["FL3-A", "FL4-A", "FL1-A", "FL2-A"],
        spillover=SPILL_TEXT,
        cyt="CyTOF",
    )
    new = ct.read_fcs(path, recipe=recipe)
    pd.testing.assert_frame_equal(new, old, check_exact=True)
    assert new.attrs["recipe"] == recipe


def test_a_recipe_never_mixes_scales_in_silence(tmp_path):
    linear = flowio_file(tmp_path / "linear.fcs", PANEL)
    done = flowio_file(tmp_path / "done.fcs", PANEL, np.arcsinh(counts(3) / 150))
    of_linear, of_done = ct.read_fcs(linear), ct.read_fcs(done)
    with pytest.warns(UserWarning, match="already transformed"):
        assert_array_equal(ct.read_fcs(done, recipe=of_linear.attrs["recipe"]), of_done)
    with pytest.raises(ValueError, match=r"linear\.fcs is not"):
        ct.read_fcs(linear, recipe=of_done.attrs["recipe"])
    overruled = ct.read_fcs(linear, recipe=of_done.attrs["recipe"], transform="arcsinh")
    assert_array_equal(overruled, of_linear)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": "asinh"}, "'auto', 'arcsinh', 'none'"),
        ({"cofactor": 0}, "above 0"),
        ({"cofactor": {"CD5": 3}}, "'CD5'"),
        ({"cofactor": {"CD3": np.nan}}, "cofactor of 'CD3'"),
        ({"cofactor": 5, "transform": "none"}, "no use"),
        ({"markers": []}, "one or more names"),
        ({"markers": ["CD3", "FL1-A"]}, "one channel"),
        ({"compensate": 1}, "compensate must be"),
        ({"raw": True, "cofactor": 5}, "as stored"),
        ({"recipe": {"markers": PANEL}}, "recipe must be"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        ct.read_fcs(flowio_file(tmp_path / "a.fcs", PANEL), **options)


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("bits", [(16, 16), (24, 24), (8, 32), (24, 16), (64, 8)])
@pytest.mark.parametrize("end_error", [-1, 0, 1])
def test_whole_numbers_of_any_width(tmp_path, order, bits, end_error):
    rows = [(0, 1), (200, 2 ** bits[1] - 1), (2 ** min(bits[0], 50) - 2, 17)]
    data = b"".join(
        value.to_bytes(width // 8, order)
        for row in rows
        for value, width in zip(row, bits, strict=True)
    )
    changes = {"$BYTEORD": "1,2,3,4" if order == "little" else "4,3,2,1"}
    path = byte_file(tmp_path / "a.fcs", data, bits, changes, end_error=end_error)
    assert_array_equal(ct.read_fcs(path, raw=True), rows)


def test_stored_scaling(tmp_path):
    data = np.array([512, 100 + 0x8000, 30], "<u2").tobytes()
    changes = {"$P1E": "4,0", "$P1R": 1024, "$P2R": 1000, "$P2G": 8}
    changes |= {"$P3N": "Time", "$P3G": 0.01, "$TIMESTEP": 0.5}
    path = byte_file(tmp_path / "a.fcs", data, (16, 16, 16), changes)
    linear = ct.read_fcs(path, markers=["FL1", "FL2", "Time"], transform="none")
    assert_allclose(linear, [[100, 12.5, 15]], rtol=1e-6)


def test_keywords_after_an_empty_value_or_in_the_supplement_count(tmp_path):
    changes = {"$SRC": "", "$SPILLOVER": "2,FL1,FL2,1,0.5,0,1"}
    data = np.array([100, 80], "<u2").tobytes()
    path = byte_file(tmp_path / "a.fcs", data, (16, 16), changes, supplement=b"/$P2S/CD16//32/")
    assert ct.read_fcs(path, transform="none").iloc[0].to_dict() == {"FL1": 100, "CD16/32": 30}


def test_values_that_are_not_finite_stay_in_their_place(tmp_path):
    values = counts(3)
    values[5, 1], values[6, 0] = np.nan, np.inf
    cells = ct.read_fcs(flowio_file(tmp_path / "a.fcs", PANEL, values))
    assert_transforms(cells, values)


def test_the_steps_give_the_same_table_file_by_file(tmp_path, monkeypatch):
    monkeypatch.setattr(events, "BLOCK_BYTES", 500)
    for seed in range(3):
        flowio_file(tmp_path / f"{seed}.fcs", PANEL, counts(3, seed=seed), spillover=SPILL_TEXT)
    whole = ct.read_fcs(tmp_path)
    assert_transforms(whole.loc["0"], counts(3) @ np.linalg.inv(SPILL), atol=1e-6)
    plan = fcs.plan_reading(fcs.check_files(tmp_path))
    jobs = pickle.loads(pickle.dumps([joblib.delayed(fcs.read_file)(r) for r in plan.readings]))
    pd.testing.assert_frame_equal(pd.concat(joblib.Parallel()(jobs)), whole, check_exact=True)
    some = fcs.read_file(plan.readings[1], [199, 3, 0, 90, 91])
    pd.testing.assert_frame_equal(some, whole.iloc[[200, 203, 290, 291, 399]])
    with pytest.raises(ValueError, match="only events 0 to 199"):
        fcs.read_file(plan.readings[1], [200])


@pytest.mark.parametrize("n_events", [1, 127, 128, 129, 32_768])
def test_events_are_numbered_at_any_size(tmp_path, n_events):
    cells = ct.read_fcs(byte_file(tmp_path / "a.fcs", bytes(n_events), (8,)))
    assert_array_equal(cells.index.get_level_values("event"), np.arange(n_events))
