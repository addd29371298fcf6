import sys

import numpy as np
import pandas as pd
import pytest

import clustertrust as ct
from fcs_files import counts, float_file
from workspaces import gate, write_workspace

pytest.importorskip("flowkit")

HIGH, LOW = (200, 1e9), (-1, 200)
VALUES = counts(3, 400)
FL1, FL2, FL3 = (VALUES >= 200).T
TREE = [
    gate("T", {"FL1": HIGH}, gate("CD4", {"FL2": HIGH}), gate("CD8", {"FL2": LOW, "FL3": HIGH})),
    gate("B/plasma", {"FL1": LOW, "FL2": HIGH}),
]
EXPECTED = np.select([FL1 & FL2, FL1 & FL3, FL2], ["CD4", "CD8", "B/plasma"], "ungated").tolist()


@pytest.fixture
def a(tmp_path):
    return float_file(tmp_path / "a 1.fcs", VALUES, {"$P1R": "NA"})


def read(path, gates, **options):
    workspace = write_workspace(path.with_name("study.wsp"), {path: gates})
    return ct.read_gates(workspace, path.parent, **options)


def test_leaves_are_the_populations_and_other_files_are_missing(a, tmp_path):
    b, _ = (float_file(tmp_path / f"{name}.fcs", counts(3, 50)) for name in "bc")
    gates = ct.read_gates(write_workspace(tmp_path / "study.wsp", {a: TREE, b: []}), tmp_path)
    assert gates.index.equals(ct.read_fcs(tmp_path, raw=True, verbose=False).index)
    assert gates.cat.categories.tolist() == ["CD4", "CD8", "B/plasma", "ungated"]
    assert gates["a 1"].tolist() == EXPECTED
    assert gates[["b", "c"]].isna().all()


def test_a_long_file_is_gated_in_parts(a, monkeypatch):
    monkeypatch.setattr("clustertrust.io.flowjo.workspace.VALUES_AT_ONCE", 3 * 150)
    assert read(a, TREE).tolist() == EXPECTED


def test_named_gates_may_be_nested(a):
    gates = read(a, TREE, populations=["CD4", "T"])
    assert gates.tolist() == np.select([FL1 & FL2, FL1], ["CD4", "T"], "ungated").tolist()
    with pytest.raises(ValueError, match=r"no gate called 'NK'.*'T', 'CD4', 'CD8', 'B/plasma'"):
        read(a, TREE, populations="NK")


def test_a_boolean_gate_may_rest_on_gates_that_are_not_asked_for(a):
    both = (
        '<AndNode name="both" owningGroup=""><Dependents>'
        '<Dependent name="one"/><Dependent name="two"/></Dependents></AndNode>'
    )
    tree = [gate("one", {"FL1": HIGH}), gate("two", {"FL2": HIGH}), both]
    assert (read(a, tree, populations="both") == "both").tolist() == (FL1 & FL2).tolist()


def test_repeated_names_get_their_parents(a):
    child = gate("IFNg+", {"FL2": HIGH})
    tree = [gate("CD4", {"FL1": HIGH}, child), gate("CD8", {"FL1": LOW}, child)]
    expected = np.select([FL1 & FL2, FL2], ["CD4/IFNg+", "CD8/IFNg+"], "ungated")
    assert read(a, tree).tolist() == expected.tolist()
    assert (read(a, tree, populations="CD8/IFNg+") != "ungated").tolist() == (FL2 & ~FL1).tolist()
    with pytest.raises(ValueError, match=r"several gates.*'CD4/IFNg\+', 'CD8/IFNg\+'"):
        read(a, tree, populations="IFNg+")


def test_an_event_in_two_gates_goes_to_the_smaller(a):
    is_rare = VALUES[:, 1] >= 1000
    tree = [gate("rare", {"FL2": (1000, 1e9)}), gate("common", {"FL1": HIGH})]
    with pytest.warns(UserWarning, match=f"{(is_rare & FL1).sum()} in 'rare' and 'common'"):
        gates = read(a, tree)
    assert gates.tolist() == np.select([is_rare, FL1], ["rare", "common"], "ungated").tolist()


def test_events_are_not_called_ungated_where_a_gate_was_never_drawn(a, tmp_path):
    b, c = (float_file(tmp_path / f"{name}.fcs", VALUES) for name in "bc")
    trial = [TREE[1], gate("trial", {"FL1": HIGH}, kind="UnknownGate")]
    workspace = write_workspace(tmp_path / "study.wsp", {a: TREE, b: TREE, c: trial})
    with pytest.warns(UserWarning, match="commonest tree.*'trial'|gates were drawn on 'c'") as seen:
        gates = ct.read_gates(workspace, tmp_path)
    assert len(seen) == 2
    assert gates["b"].tolist() == EXPECTED
    assert gates["c"].notna().tolist() == (FL2 & ~FL1).tolist()
    with pytest.raises(ValueError, match=r"FlowKit cannot apply .*c\.fcs"):
        ct.read_gates(workspace, c, populations="trial")


@pytest.mark.parametrize("keywords", [{"$FIL": "x.fcs"}, {"$DATE": "1-JAN-20", "$BTIM": "10:00"}])
def test_renamed_files_are_found_by_their_keywords(tmp_path, keywords):
    old = float_file(tmp_path / "old.fcs", VALUES, keywords)
    workspace = write_workspace(tmp_path / "study.wsp", {old: TREE})
    assert ct.read_gates(workspace, old.rename(tmp_path / "new.fcs")).tolist() == EXPECTED


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    trees = {}
    for plate, limits in [("one", HIGH), ("two", LOW)]:
        (tmp_path / plate).mkdir()
        trees[float_file(tmp_path / plate / "A1.fcs", VALUES)] = [gate("T", {"FL1": limits})]
    gates = ct.read_gates(write_workspace(tmp_path / "study.wsp", trees), list(trees))
    assert (gates == "T").tolist() == [*FL1, *~FL1]


def test_a_workspace_for_other_files_is_refused(a, tmp_path):
    tree = [gate("T", {"FL1": HIGH}, count=FL1.sum())]
    workspace = write_workspace(tmp_path / "study.wsp", {a: tree})
    with pytest.raises(ValueError, match=r"none of these files.*'a 1\.fcs'.*'b\.fcs'"):
        ct.read_gates(workspace, float_file(tmp_path / "b.fcs", VALUES))
    with pytest.raises(ValueError, match=r"another file.*400 events, and this one has 300"):
        ct.read_gates(workspace, float_file(a, VALUES[:300]))
    with pytest.raises(ValueError, match=f"FlowJo counted {FL1.sum()}.*another file"):
        ct.read_gates(workspace, float_file(a, 3 * VALUES))


def test_a_stale_count_of_the_same_acquisition_is_a_warning(tmp_path):
    path = float_file(tmp_path / "a.fcs", VALUES, {"$DATE": "1-JAN-20", "$BTIM": "10:00"})
    with pytest.warns(UserWarning, match="FlowJo counted 3. Recalculate"):
        assert (read(path, [gate("T", {"FL1": HIGH}, count=3)]) == "T").sum() == FL1.sum()


def test_what_is_no_workspace(a, monkeypatch):
    with pytest.raises(ValueError, match="not a FlowJo 10 workspace"):
        ct.read_gates(a, a)
    with pytest.raises(ValueError, match="no gates on any sample"):
        read(a, [])
    monkeypatch.setitem(sys.modules, "flowkit", None)
    with pytest.raises(ImportError, match=r"clustertrust\[flowjo\]"):
        read(a, TREE)


def test_a_real_workspace_gives_the_counts_of_flowjo(data_folder):
    folder = data_folder / "cohorts" / "Aurora_SDY3080"
    found = (ct.read_gates(folder / "CytoML.wsp", folder) == "Vd2").groupby("sample").sum()
    assert found.tolist() == pd.read_csv(folder / "gate_counts.csv")["flowjo_count"].tolist()
