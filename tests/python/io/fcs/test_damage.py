import tracemalloc

import numpy as np
import pytest

import clustertrust as ct
from clustertrust.workflows import fcs
from fcs_files import annotation, byte_file, counts, flowio_file

HUGE = 10**15


def test_paths_that_hold_no_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        ct.read_fcs(tmp_path / "absent.fcs")
    with pytest.raises(FileNotFoundError, match=r"holds no \.fcs"):
        ct.read_fcs(tmp_path)
    for paths in ([], "", None, [3]):
        with pytest.raises(ValueError, match="paths must be"):
            ct.read_fcs(paths)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"CD3,CD4\n1,2\n", "not an FCS file"), (b"FCS3.0" + bytes(99), "damaged")],
)
def test_a_bad_file_stops_everything_before_any_output(tmp_path, content, reason):
    table = annotation(ct.read_fcs(flowio_file(tmp_path / "a.fcs", ["CD3"])).index)
    (tmp_path / "b.fcs").write_bytes(content)
    with pytest.raises(ValueError, match=rf"b\.fcs: .*{reason}"):
        ct.read_fcs(tmp_path)
    with pytest.raises(ValueError, match=rf"b\.fcs: .*{reason}"):
        ct.write_fcs(tmp_path, table, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_cut_anywhere_is_refused(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", ["CD3", "CD4"], counts(2, 10))
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 7), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"a\.fcs: .*(truncated|empty|damaged)"):
            ct.read_fcs(path)


def test_a_file_cut_after_its_check_is_refused(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", ["CD3"])
    plan = fcs.plan_reading(fcs.check_files(path))
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ValueError, match="truncated"):
        fcs.read_file(plan.readings[0])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"$TOT": 9}, r"\$TOT gives 9 events"),
        ({"$TOT": 11}, r"\$TOT gives 11 events"),
        ({"$TOT": HUGE}, r"\$TOT gives"),
        ({"$TOT": HUGE, "$ENDDATA": 4095 + 4 * HUGE}, "truncated"),
        ({"$TOT": 0}, r"\$TOT gives 0 events"),
        ({"$TOT": "many"}, "damaged"),
        ({"$TOT": None}, r"lacks the keyword \$TOT"),
        ({"$PAR": HUGE}, r"\$PAR gives"),
        ({"$PAR": 3}, r"lacks the keyword \$P3B"),
        ({"$P1B": 12}, "12 bits"),
        ({"$P1R": 0, "$P1E": "4,1"}, "no possible scale"),
        ({"$P1E": "400,1"}, "no possible scale"),
        ({"$DATATYPE": "A"}, "not supported"),
        ({"$DATATYPE": "F"}, "type F cannot have"),
        ({"$BYTEORD": "3,4,1,2"}, "not supported"),
        ({"$MODE": "U"}, "histograms"),
        ({"$BEGINDATA": 4092, "$ENDDATA": 4131}, "contradict"),
    ],
)
def test_altered_keywords_are_refused_in_little_memory(tmp_path, changes, reason):
    path = byte_file(tmp_path / "a.fcs", bytes(40), (16, 16), changes)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=rf"a\.fcs: .*{reason}"):
            ct.read_fcs(path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_any_altered_header_is_read_and_copied_or_refused_by_name(tmp_path):
    spillover = "2,FL1-A,FL2-A,1,0.1,0.2,1"
    path = flowio_file(tmp_path / "a.fcs", ["CD3", "CD4"], counts(2, 20), spillover=spillover)
    whole, rng, refusals = path.read_bytes(), np.random.default_rng(0), []
    letters = [*b"0123456789-,/ e$\x00\xff"]
    for _ in range(400):
        altered = np.frombuffer(whole, np.uint8).copy()
        altered[rng.choice([*range(58), *range(256, len(whole) - 160)], 2)] = rng.choice(letters, 2)
        path.write_bytes(altered.tobytes())
        try:
            cells = ct.read_fcs(path, verbose=False)
        except ValueError as error:
            refusals.append(str(error))
            continue
        assert len(cells) == 20
        copies = ct.write_fcs(path, annotation(cells.index), tmp_path / "out", overwrite=True)
        np.testing.assert_array_equal(ct.read_fcs(copies, verbose=False), cells)
    assert 100 < len(refusals) < 400
    assert all("a.fcs" in message for message in refusals)
