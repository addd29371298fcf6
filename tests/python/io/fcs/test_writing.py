import json
import pickle
import re

import flowio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clustertrust as ct
from clustertrust.io.fcs.sources import Sources
from clustertrust.workflows import fcs
from fcs_files import annotation, byte_file, counts, flowio_file, open_with_flowio

NEW = ["cluster", "state", "confidence"]
LAYOUT = re.compile(r"(begin|end)(data|stext|analysis)|par|nextdata|byteord|p\d+r")


@pytest.fixture
def inputs(tmp_path):
    for seed, name in enumerate("ab"):
        flowio_file(tmp_path / "in" / f"{name}.fcs", ["CD3", "CD4"], counts(2, 30, seed))
    return tmp_path / "in"


@pytest.fixture
def table(inputs):
    return annotation(ct.read_fcs(inputs).index)


def as_numbers(table):
    return table[NEW].assign(state=table["state"].map({"MERGE": 1, "ORBIT": 2, "ESCAPE": 3}))


def read_labels(paths):
    return ct.read_fcs(paths, markers=NEW, transform="none", clean=False)


@pytest.mark.filterwarnings("ignore:.*never unmixed")
def test_copies_of_real_files_keep_their_values_and_keywords(data_folder, tmp_path):
    for file in fcs.check_files(data_folder / "fcs"):
        stored = ct.read_fcs(file.path, raw=True)
        table = Sources.of_table(stored).mark(annotation(stored.index))
        (copy,) = ct.write_fcs(file.path, table, tmp_path)
        assert_array_equal(ct.read_fcs(copy, raw=True).iloc[:, :-3], stored)
        pd.testing.assert_frame_equal(ct.read_fcs(copy), ct.read_fcs(file.path))
        assert_allclose(read_labels(copy), as_numbers(table), atol=1e-4)
        if "int24" in file.sample:
            continue
        old, new = open_with_flowio(file.path), flowio.FlowData(copy)
        assert_array_equal(new.as_array()[:, :-3], old.as_array())
        assert_allclose(new.as_array()[:, -3:], as_numbers(table), atol=1e-4)
        kept = {name: value for name, value in old.text.items() if not LAYOUT.fullmatch(name)}
        assert kept.items() <= new.text.items()


def test_rows_are_matched_by_index_and_may_be_missing(inputs, table, tmp_path):
    some = table.sample(40, random_state=0)
    copies = ct.write_fcs(inputs, some, tmp_path / "new" / "out")
    assert [copy.name for copy in copies] == ["a.fcs", "b.fcs"]
    unlabelled = {"cluster": -1, "state": 0, "confidence": 0}
    expected = as_numbers(some).reindex(table.index).fillna(unlabelled)
    assert_allclose(read_labels(copies), expected, rtol=1e-6)
    assert ct.write_fcs(inputs, table.loc[["b"]], tmp_path / "one") == [tmp_path / "one" / "b.fcs"]


def test_names_get_one_numbering_and_stay_text(inputs, table, tmp_path):
    names = ["B", "T/NK", "x//$PAR/9/", "\u03b3\u03b4 T"]
    table["cluster"] = [names[3]] * 29 + [None] + names[:3] * 10
    copies = ct.write_fcs(inputs, table, tmp_path / "out")
    assert read_labels(copies)["cluster"].tolist() == [4] * 29 + [-1] + [1, 2, 3] * 10
    for file in fcs.check_files(copies):
        assert list(json.loads(file.spelt_keywords["P3LABELS"]).values()) == names
        assert flowio.FlowData(file.path).channel_count == 5
        assert 2 * file.delimiter.encode() not in file.path.read_bytes()[: file.data_start]


def test_cluster_numbers():
    assert fcs.number_clusters([30, 10, -1, None]) == {10: 10, 30: 30}
    assert fcs.number_clusters([2**40, 2**40 + 1]) == {2**40: 1, 2**40 + 1: 2}
    assert fcs.number_clusters(pd.Categorical(["B"], ["T", "B"])) == {"T": 1, "B": 2}
    assert fcs.number_clusters(["0", "2", "10"]) == {"0": 0, "2": 2, "10": 10}
    assert fcs.number_clusters(["7", "07"]) == {"07": 1, "7": 2}
    assert fcs.number_clusters(["7", "B"]) == {"7": 1, "B": 2}


@pytest.mark.parametrize("bits", [(8, 8), (16, 16), (24, 24), (16, 32)])
@pytest.mark.parametrize("order", ["1,2", "4,3,2,1"])
def test_files_of_whole_numbers_keep_their_type(tmp_path, bits, order):
    data = np.random.default_rng(0).bytes(3 * sum(bits) // 8)
    path = byte_file(tmp_path / "a.fcs", data, bits, {"$BYTEORD": order, "$P1E": "4,1"})
    stored = ct.read_fcs(path, raw=True)
    table = pd.DataFrame({"cluster": [0, 511, -1], "state": "ORBIT", "confidence": [0, 0.25, 1]})
    copy = ct.write_fcs(path, table.set_index(stored.index), tmp_path / "out")
    assert_array_equal(ct.read_fcs(copy, raw=True).iloc[:, :2], stored)
    assert_allclose(read_labels(copy), [[0, 2, 0], [511, 2, 0.25], [1023, 2, 1]], rtol=1e-6)


def test_doubles_and_odd_keywords_survive(tmp_path):
    values = np.array([[1 / 3, 5e6 + 0.1], [np.nan, np.inf]], ">f8")
    changes = {"$DATATYPE": "D", "$BYTEORD": "4,3,2,1", "$P1R": 1024, "$P2R": 262144}
    changes |= {"BD$Price": "$5 é", "$SRC": "", "Folder": "C://data//"}
    path = byte_file(tmp_path / "a.fcs", values.tobytes(), (64, 64), changes, supplement=b"/x/y/")
    copy = ct.write_fcs(path, annotation(ct.read_fcs(path).index), tmp_path / "out")
    assert_array_equal(ct.read_fcs(copy, raw=True).iloc[:, :2], values)
    expected = {"BD$Price": "$5 é", "$SRC": "", "Folder": "C:/data/", "x": "y"}
    expected |= {"$P1R": "1024", "$P2R": "5000001"}
    assert expected.items() <= fcs.check_files(copy)[0].spelt_keywords.items()


def test_a_copy_over_100_megabytes_has_its_offsets_in_text_only(tmp_path):
    n_events = 600_000
    values = np.zeros((n_events, 40), "<f4")
    values[:, 0] = np.arange(n_events)
    changes = {"$DATATYPE": "F", "$P1R": 262144}
    path = byte_file(tmp_path / "a.fcs", values.tobytes(), [32] * 40, changes)
    table = annotation(ct.read_fcs(path, markers="FL1").index)
    table["cluster"] = np.arange(n_events) // 50_000
    (copy,) = ct.write_fcs(path, table, tmp_path / "out")
    other = flowio.FlowData(copy)
    assert (other.header["data_start"], other.header["data_stop"]) == (0, 0)
    assert int(other.text["enddata"]) > 100_000_000
    assert other.pnr_values[0] == n_events - 1
    events = np.frombuffer(other.events, np.float32).reshape(n_events, 43)
    assert np.array_equal(events[:, :40], values)
    assert_array_equal(events[:, 40], table["cluster"])
    assert_array_equal(read_labels(copy), events[:, 40:])
    path.unlink()
    copy.unlink()


def test_relabelling_a_copy_puts_the_new_result_in_cluster(inputs, table, tmp_path):
    tables = [annotation(table.index, seed) for seed in range(3)]
    for number, each in enumerate(tables):
        inputs = ct.write_fcs(inputs, each, tmp_path / str(number))
    stored = ct.read_fcs(inputs, raw=True)
    for suffix, each in zip(["_old", "_old2", ""], tables, strict=True):
        assert_allclose(stored[[name + suffix for name in NEW]], as_numbers(each), rtol=1e-6)
    assert list(ct.read_fcs(inputs)) == ["CD3", "CD4"]


def test_added_channels_lie_inside_their_axes(inputs, table, tmp_path):
    (copy,) = ct.write_fcs(inputs, table[:20], tmp_path / "out")
    keywords = flowio.FlowData(copy).text
    for number, (_, values) in enumerate(read_labels(copy).items(), 3):
        scale, low, high = keywords[f"p{number}d"].split(",")
        assert scale == "Linear"
        assert values.min() - 1 <= float(low) < values.min()
        assert values.max() < float(high) <= values.max() + 1
        assert values.max() <= int(keywords[f"p{number}r"]) - 1


def test_the_key_covers_every_copy_in_the_folder(inputs, table, tmp_path):
    out = tmp_path / "out"
    ct.write_fcs(inputs, table.loc[["a"]].assign(cluster=["=B", "NK/T"] * 15), out)
    ct.write_fcs(inputs, table.loc[["b"]].assign(cluster=["=B", "T"] * 15), out)
    assert pd.read_csv(out / "cluster_key.csv").to_numpy().tolist() == [
        ["cluster", 1, "'=B", "all"],
        ["cluster", 2, "NK/T", "a.fcs"],
        ["cluster", 2, "T", "b.fcs"],
        ["state", 1, "MERGE", "all"],
        ["state", 2, "ORBIT", "all"],
        ["state", 3, "ESCAPE", "all"],
    ]
    (tmp_path / "cluster_key.csv").write_text("precious")
    with pytest.raises(FileExistsError, match="cluster_key"):
        ct.write_fcs(inputs, table, tmp_path)


def test_an_input_is_never_overwritten(inputs, table, tmp_path):
    before = {path: path.read_bytes() for path in inputs.iterdir()}
    (tmp_path / "alias").symlink_to(inputs)
    links = tmp_path / "links"
    links.mkdir()
    for path in before:
        (links / path.name).symlink_to(path)
    same = [inputs, tmp_path / "alias", inputs / "absent" / "..", links]
    for source, folder in [(links, inputs), *((inputs, folder) for folder in same)]:
        with pytest.raises(ValueError, match="never overwritten"):
            ct.write_fcs(source, table, folder, overwrite=True)
    file = fcs.check_files(inputs)[0]
    with pytest.raises(ValueError, match="never overwritten"):
        fcs.write_copy(file, table.loc[["a"]], file.path, fcs.number_clusters(range(7)))
    assert {path: path.read_bytes() for path in inputs.iterdir()} == before


def test_other_files_are_replaced_only_on_request(inputs, table, tmp_path):
    (tmp_path / "b.fcs").write_text("precious")
    with pytest.raises(FileExistsError, match=r"'b\.fcs'"):
        ct.write_fcs(inputs, table, tmp_path)
    assert not (tmp_path / "a.fcs").exists()
    assert len(ct.read_fcs(ct.write_fcs(inputs, table, tmp_path, overwrite=True))) == 60


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.reset_index(), "indexed by"),
        (lambda table: table.iloc[:0], "one or more rows"),
        (lambda table: table.drop(columns="state"), "'state'"),
        (lambda table: table.rename({"b": "c"}), "match no file: 'c'"),
        (lambda table: table.rename({29: 30}), "events 0 to 29"),
        (lambda table: pd.concat([table, table.tail(1)]), r"more than one row.*b\.fcs"),
        (lambda table: table.assign(state=["MERGE"] * 59 + ["core"]), "not 'core'"),
        (lambda table: table.assign(confidence=50), "between 0 and 1"),
        (lambda table: table.assign(confidence="high"), "numeric"),
        (lambda table: table.assign(cluster=0.5), "not a label"),
    ],
)
def test_a_bad_table_is_refused_before_any_output(inputs, table, tmp_path, spoil, message):
    with pytest.raises(ValueError, match=message):
        ct.write_fcs(inputs, spoil(table), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failure_midway_leaves_no_file(inputs, table, tmp_path):
    file = fcs.check_files(inputs)[0]
    file.path.write_bytes(file.path.read_bytes()[:-4])
    target = tmp_path / "out" / "a.fcs"
    with pytest.raises(ValueError, match="truncated"):
        fcs.write_copy(file, table.loc[["a"]], target, fcs.number_clusters(range(7)))
    assert not list(target.parent.iterdir())


def test_the_steps_write_the_same_bytes_file_by_file(inputs, table, tmp_path):
    files, numbers = fcs.check_files(inputs), fcs.number_clusters(table["cluster"])
    targets = fcs.copy_paths(files, tmp_path / "steps")
    for file, whole in zip(files, ct.write_fcs(inputs, table, tmp_path / "whole"), strict=True):
        job = (fcs.write_copy, file, table.loc[[file.sample]], targets[file.sample], numbers)
        function, *arguments = pickle.loads(pickle.dumps(job))
        assert function(*arguments).read_bytes() == whole.read_bytes()
    with pytest.raises(ValueError, match="samples other than 'a'"):
        fcs.write_copy(files[0], table.loc[["b"]], targets["a"], numbers)
