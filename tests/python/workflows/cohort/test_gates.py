import pandas as pd
import pytest

import clustertrust as ct
from clustertrust.cli import main
from fcs_files import counts, float_file
from workspaces import gate, write_workspace

pytest.importorskip("flowkit")

TREE = [gate("T, naive", {"FL1": (200, 1e9)}), gate("B", {"FL1": (-1, 200), "FL2": (200, 1e9)})]


@pytest.fixture
def files(tmp_path):
    return [float_file(tmp_path / f"{seed}.fcs", counts(3, 1500, seed)) for seed in range(3)]


@pytest.fixture
def workspace(files, tmp_path):
    return write_workspace(tmp_path / "study.wsp", dict.fromkeys(files[1:], TREE))


def test_gates_are_learned_from_some_files_and_label_all(files, workspace, tmp_path):
    cohort = ct.run_cohort(files, tmp_path / "out", gates=workspace, sample_size=2400)
    fitted = cohort.model.annotate()["cluster"]
    assert fitted.groupby("sample").size().to_dict() == {"1": 1200, "2": 1200}
    assert fitted.tolist() == ct.read_gates(workspace, files)[fitted.index].tolist()
    assert "learned the gates that 2 of the files have" in cohort.report.note

    truth = ct.read_gates(write_workspace(tmp_path / "all.wsp", {files[0]: TREE}), files[0])
    key = pd.read_csv(tmp_path / "out" / "labelled" / "cluster_key.csv")
    names = key[key["channel"] == "cluster"].set_index("number")["name"]
    numbers = ct.read_fcs(tmp_path / "out" / "labelled" / "0.fcs", raw=True)["cluster"]
    assert (numbers.map(names) == truth).mean() > 0.85


def test_the_command_takes_the_gates_to_learn(workspace, tmp_path):
    options = ["--gates", str(workspace), "--populations", "T, naive", "--no-copies"]
    assert main(["run", str(tmp_path), "-o", str(tmp_path / "out"), *options]) == 0
    clusters = pd.read_csv(tmp_path / "out" / "clusters.csv")
    assert clusters["cluster"].tolist() == ["T, naive", "ungated"]


def test_options_that_do_not_go_together(files, workspace):
    with pytest.raises(ValueError, match="no use without gates"):
        ct.run_cohort(files, populations=["B"])
    with pytest.raises(ValueError, match="leave out gates"):
        ct.run_cohort(files, gates=workspace, model=ct.TOC(2).fit(ct.read_fcs(files[0])))
