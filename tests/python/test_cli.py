import os
import signal
import subprocess
import sys
import tempfile

import pandas as pd
import pytest

import clustertrust as ct
from clustertrust._utils.messages import Message, Option, Term
from clustertrust.cli import main
from fcs_files import counts, flowio_file

RESULTS = {"report.html", "flagged.csv", "clusters.csv", "samples.csv", "model.ct", "labelled"}
RESULTS |= {"counts.csv", "medians.csv", "findings.csv", "merges.csv"}

# The command, with a signal that arrives in the middle of the second copy.
STOPPED_RUN = """
import os, sys
from clustertrust.cli import main
from clustertrust.io.fcs import writing

def append_and_stop(file, channels, stream):
    stream.write(b"FCS3.1")
    if file.sample == "b":
        os.kill(os.getpid(), int(sys.argv[1]))

writing.append_channels = append_and_stop
sys.exit(main(["run", "in", "-o", "out"]))
"""

# The command as its console script starts it, with a signal as the first library loads.
STOPPED_START = """
import os, sys

def stop(event, details):
    if event == "import" and details[0] == "numpy":
        os.kill(os.getpid(), int(sys.argv[1]))

sys.addaudithook(stop)
from clustertrust.cli import main
sys.exit(main(["run", "in", "-o", "out", "-k", "2", "--no-copies"]))
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        flowio_file(tmp_path / "in" / f"{name}.fcs", ["CD3", "CD4", "CD8"], counts(3, 300, seed))
    return tmp_path / "in"


def run_script(script, number, handler="SIG_DFL"):
    """Whoever started the tests may have left the signal ignored."""
    reset = f"import signal; signal.signal({number.value}, signal.{handler})"
    return subprocess.run(
        [sys.executable, "-c", reset * (number.name != "SIGKILL") + script, str(number.value)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )


def visible(folder):
    return {path.name for path in folder.iterdir() if not path.name.startswith(".")}


def test_the_demo_needs_no_arguments_and_leaves_this_folder_alone(tmp_path, monkeypatch, capsys):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    assert main(["demo"]) == 0
    (folder,) = (tmp_path / "temporary").iterdir()
    printed = capsys.readouterr()
    assert "TOC: 20,000 cells, 23 markers" in printed.out
    assert str(folder.resolve()) in printed.out
    assert "warning" not in printed.err
    assert visible(folder) == RESULTS | {"simulated"}
    assert visible(tmp_path) == {"in", "temporary"}


@pytest.mark.parametrize("name", ["report.html", "simulated/simulated_1.fcs"])
def test_the_demo_overwrites_nothing(tmp_path, inputs, name):
    (tmp_path / "simulated").mkdir()
    (tmp_path / name).write_bytes(mine := (inputs / "a.fcs").read_bytes())
    assert main(["demo", "-o", "."]) == 1
    assert (tmp_path / name).read_bytes() == mine


def test_options_reach_the_model_and_a_saved_model_gives_the_same_copies(tmp_path, inputs, capsys):
    (inputs / "b.fcs").rename(inputs / "=2+2 é.FCS")
    options = "-k 3 --markers cd8,CD3 --cofactor CD3=50 --no-compensate --standardize --seed 7"
    assert main(f"run in -o out --sample-size 400 --device cpu {options}".split()) == 0
    assert "a sample of 400 cells" in capsys.readouterr().out
    model = ct.load("out/model.ct")
    assert (model.n_clusters_, model.seed_, model.standardize) == (3, 7, True)
    assert (model.recipe_["cofactors"]["CD3"], model.recipe_["estimated"]) == (50, ["cd8"])
    assert not model.recipe_["compensation"]
    assert set(pd.read_csv("out/samples.csv")["sample"]) == {"'=2+2 é", "a"}

    assert main(["run", "in/a.fcs", "-o", "again", "--model", "out/model.ct"]) == 0
    assert visible(tmp_path / "again") == visible(tmp_path / "out") == RESULTS
    first, second = (tmp_path / name / "labelled" / "a.fcs" for name in ("out", "again"))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "required: COMMAND"),
        ("run in", 2, "required: -o"),
        ("run in -o out -k two", 2, "give a whole number"),
        ("run in --output=", 2, "it is empty"),
        ("run in -o out --cofactor CD3=", 2, "NAME=NUMBER"),
        ("run sample_size -o out", 1, "sample_size."),
        ("run . -o out", 1, "holds no .fcs"),
        ("run in notes.txt -o out", 1, "notes.txt: it is not an FCS file"),
        ("run in -o notes.txt", 1, "not a folder"),
        ("run in -o out -k 5000", 1, "-k must be"),
        ("run in -o out --markers CD99", 1, "lacks the markers 'CD99'"),
        ("run in -o out --model absent.ct", 1, "No such file or directory: absent.ct"),
        ("run in -o out --model notes.txt", 1, "not a clustertrust model"),
        ("run in -o out --model notes.txt -k 3", 1, "leave out -k"),
        ("run in -o out --device gpu", 1, "--device must be"),
        ("run in -o out --markers compensate=False", 1, "'compensate=False'"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(tmp_path, capsys, arguments, status, message):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(arguments.split()))
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert line.startswith("clustertrust: error: ")
    assert message in line
    assert (stop.value.code, printed.out) == (status, "")
    assert visible(tmp_path) == {"in", "notes.txt"}


@pytest.mark.filterwarnings("default:Markers that some files lack")
def test_a_warning_is_one_line(inputs, capsys):
    flowio_file(inputs / "c.fcs", ["CD3", "CD4"])
    assert main(["run", "in", "-o", "out", "-k", "1", "--no-copies"]) == 0
    warning = (
        "clustertrust: warning: Markers that some files lack are left out: 'CD8' from 'c.fcs'."
    )
    assert warning in capsys.readouterr().err.splitlines()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_an_interrupted_run_leaves_no_half_written_file(tmp_path, name):
    number = signal.Signals[name]
    stopped = run_script(STOPPED_RUN, number)
    if name == "SIGKILL":  # nothing can clean up, but all of it is in a hidden folder
        assert (stopped.returncode, visible(tmp_path / "out")) == (-number, set())
    else:
        assert stopped.returncode == 128 + number
        assert stopped.stderr.splitlines()[-1].startswith("clustertrust: stopped")
        assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_during_start_up_gives_one_line():
    stopped = run_script(STOPPED_START, signal.SIGINT, "default_int_handler")
    assert stopped.stderr == "clustertrust: stopped: no half-written file was left.\n"
    assert stopped.returncode == 130


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    assert run_script(STOPPED_START, signal.SIGHUP, "SIG_IGN").returncode == 0
    assert (tmp_path / "out" / "model.ct").exists()


def test_options_in_a_message_are_spelled_as_flags(monkeypatch, capsys):
    def refuse(*_, **__):
        options = [
            Option("X"),
            *(Option("compensate", False), Option("standardize", True), Option("sample_size")),
            *(Option("random_state", 3), Option("transform", "a b"), Option("n_neighbors", 5)),
        ]
        raise ValueError(Message(*(Message(one, " ") for one in options), Term("a", shell="b")))

    monkeypatch.setattr(ct, "run_cohort", refuse)
    assert main(["run", "in", "-o", "out"]) == 1
    wanted = (
        "the cohort --no-compensate --standardize --sample-size --seed 3 --transform 'a b' "
        "n_neighbors=5 b"
    )
    assert capsys.readouterr().err == f"clustertrust: error: {wanted}\n"


def test_a_real_file(data_folder):
    path = data_folder / "fcs" / "partec_cyflow_cube_3.0_mixedint.fcs"
    assert main(["run", str(path), "-o", "out", "-k", "4"]) == 0
    copy = ct.read_fcs("out/labelled", raw=True, verbose=False)
    assert copy["cluster"].tolist() == ct.load("out/model.ct").predict(path).tolist()
