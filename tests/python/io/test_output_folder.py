import json

import pytest

from clustertrust.io.output_folder import RECORD, staged_results

NAMES = ["labelled/a.fcs", "model.ct", "report.html"]


def publish(folder, names, text, inputs=("a.fcs",), error=None):
    for name in inputs:
        (folder.parent / name).touch()
    with staged_results(folder, names, [folder.parent / name for name in inputs]) as staging:
        for name in names:
            (staging / name).write_bytes(text)
        if error:
            raise error


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_rerun_replaces_its_own_results_and_nothing_else(out):
    publish(out, ["labelled/a.fcs", "report"], b"first")
    (out / "labelled" / "notes").write_bytes(b"mine")
    before = contents(out)
    with pytest.raises(KeyboardInterrupt):
        publish(out, ["report"], b"second", error=KeyboardInterrupt)
    with pytest.raises(FileExistsError, match=r"files that this run leaves out, such as .*a\.fcs"):
        publish(out, ["report"], b"second", inputs=["b.fcs"])
    with pytest.raises(FileExistsError, match=r"did not write.*'labelled/notes'"):
        publish(out, ["labelled/notes"], b"second")
    assert contents(out) == before

    (out / ".clustertrust-partial-of-a-killed-run").mkdir()
    publish(out, ["labelled/a.fcs", "report"], b"second", inputs=["a.fcs", "b.fcs"])
    assert contents(out) == dict.fromkeys(before, b"second") | {"labelled/notes": b"mine"}
    assert not list(out.glob(".*partial*"))
    (out / "report").write_bytes(b"edited by hand")
    with pytest.raises(FileExistsError, match="changed since: 'report'"):
        publish(out, ["report"], b"third", inputs=["a.fcs", "b.fcs"])


@pytest.mark.parametrize("record", [b"", b"[]", b"{}", b"\xff", b'{"inputs": 1, "results": 2}'])
def test_a_damaged_record_vouches_for_nothing(out, record):
    publish(out, ["report"], b"first")
    (out / RECORD).write_bytes(record)
    with pytest.raises(FileExistsError):
        publish(out, ["report"], b"second")


def test_files_that_a_rerun_does_not_replace_are_set_aside(out):
    for text, earlier in [(b"first", "earlier"), (b"second", "earlier_2")]:
        publish(out, NAMES, text)
        with pytest.warns(UserWarning, match=rf"labelled/a\.fcs.*{earlier}\."):
            publish(out, NAMES[1:], b"last")
    assert not (out / "labelled").exists()
    kept = {"earlier/labelled/a.fcs": b"first", "earlier_2/labelled/a.fcs": b"second"}
    assert contents(out) == kept | dict.fromkeys(NAMES[1:], b"last")


def test_results_are_as_private_as_their_inputs_and_the_files_they_replace(out):
    source = out.parent / "a.fcs"
    publish(out, NAMES, b"first")
    (out / "model.ct").chmod(0o600)
    publish(out, NAMES, b"second")
    assert (out / "model.ct").stat().st_mode & 0o777 == 0o600
    assert (out / "report.html").stat().st_mode == source.stat().st_mode
    source.chmod(0o600)
    with staged_results(out, NAMES, [source]) as staging:
        assert staging.stat().st_mode & 0o077 == 0
        for name in NAMES:
            (staging / name).touch()
    assert {path.stat().st_mode & 0o777 for path in out.rglob("*") if path.is_file()} == {0o600}


def test_a_folder_of_the_first_release_is_replaced(out):
    (out / "labelled").mkdir(parents=True)
    stamps = {}
    for name in NAMES:
        stamps[name] = [(out / name).write_text("old"), (out / name).stat().st_mtime_ns]
    record = {"inputs": [str(out.resolve().parent / "a.fcs")], "results": stamps}
    (out / ".clustertrust-results.json").write_text(json.dumps(record))
    names = ["labelled/cluster_key.csv", *NAMES]
    publish(out, names, b"new")
    assert contents(out) == dict.fromkeys(names, b"new")
