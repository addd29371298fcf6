from pathlib import PureWindowsPath

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from clustertrust.io.fcs.events import read_records, scaled_values, stored_values
from clustertrust.io.fcs.header import check_files
from clustertrust.io.fcs.keywords import join_keywords, split_keywords
from clustertrust.io.fcs.listing import sample_names
from fcs_files import byte_file, counts, float_file, joined_data_sets, lmd_file

VALUES = counts(2, 40)


def linear(path, **options):
    (file,) = check_files(path, **options)
    stored = stored_values(file, read_records(file, slice(0, file.n_events)))
    return scaled_values(file, stored, range(len(file.channels)))


def test_floats_are_linear_unless_they_are_still_channel_numbers(tmp_path):
    values = np.column_stack([VALUES[:, 0], np.arange(40) * 25])
    changes = {"$P1E": "4,0.1", "$P1R": 1024, "$P2E": "4,1", "$P2R": 1024}
    read = linear(float_file(tmp_path / "a.fcs", values, changes))
    assert_allclose(read, np.column_stack([values[:, 0], 10 ** (values[:, 1] / 256)]))


@pytest.mark.parametrize("junk", ["NA", "unknown", "inf", "", None])
@pytest.mark.parametrize("keyword", ["$P1R", "$P2R", "$P2E", "$P2G", "$P2N", "$TIMESTEP"])
def test_junk_in_a_keyword_that_floats_do_not_need(tmp_path, keyword, junk):
    path = float_file(tmp_path / "a.fcs", VALUES, {"$P1N": "Time", keyword: junk})
    assert_array_equal(linear(path), VALUES)


@pytest.mark.parametrize("keyword", ["$NEXTDATA", "$BEGINDATA", "$BEGINSTEXT", "$ENDANALYSIS"])
@pytest.mark.parametrize("junk", ["NA", 100, 10**15])
def test_junk_in_an_offset_that_is_not_needed(tmp_path, keyword, junk):
    assert_array_equal(linear(float_file(tmp_path / "a.fcs", VALUES, {keyword: junk})), VALUES)


def test_whole_numbers_with_no_range_keep_all_bits(tmp_path):
    path = byte_file(tmp_path / "a.fcs", b"\xff\xff", [16], {"$P1R": "NA"})
    assert linear(path) == 65535


@pytest.mark.parametrize("before", [b"$P1R", b"$TOT", b"$PAR", b"$BYTEORD", b"$P2N"])
def test_an_empty_value_hides_no_keyword(tmp_path, before):
    path = float_file(tmp_path / "a.fcs", VALUES, {"PAD": "x"})
    whole = path.read_bytes().replace(b"PAD/x/", b"").replace(before, b"$SRC//" + before)
    path.write_bytes(whole)
    assert_array_equal(linear(path), VALUES)
    assert check_files(path)[0].channels[1].detector == "FL2"


@pytest.mark.parametrize("delimiter", "/|\\\f*^]")
@pytest.mark.parametrize("stain", ["CD4~CD8", "~CD4", "CD4~", "a~~b", "$5 CD3$", "$P2N"])
def test_a_stain_is_read_as_written(delimiter, stain):
    stain = stain.replace("~", delimiter)
    words = ["", "$P1S", stain.replace(delimiter, 2 * delimiter), "$P2N", "FL2", ""]
    keywords = split_keywords(delimiter.join(words).encode())
    assert keywords == {"$P1S": stain, "$P2N": "FL2"}
    text = join_keywords(keywords, delimiter)
    assert split_keywords(text) == keywords
    assert 2 * text[:1] not in text


def test_a_delimiter_left_single_in_a_stain(tmp_path):
    text = b"/$P1S/Live/Dead/$P2S/CD3/OWN/x/$P2B/32/"
    assert split_keywords(text) == {"$P1S": "Live/Dead", "$P2S": "CD3", "OWN": "x", "$P2B": "32"}


def shifted(path, shift, padding):
    """The events start where HEADER says, and TEXT is off by `shift`."""
    changes = {"$BEGINDATA": 4096 + shift, "$ENDDATA": 4095 + shift + VALUES.nbytes}
    path.write_bytes(float_file(path, VALUES, changes).read_bytes() + bytes(padding))
    return path


@pytest.mark.parametrize(("shift", "padding"), [(8, 0), (-4000, 0), (46, 46), (1, 100), (-3, 0)])
def test_offsets_that_disagree_when_one_reading_fits(tmp_path, shift, padding):
    assert_array_equal(linear(shifted(tmp_path / "a.fcs", shift, padding)), VALUES)


def test_a_wrong_header_yields_to_the_text(tmp_path):
    path = float_file(tmp_path / "a.fcs", VALUES)
    path.write_bytes(path.read_bytes().replace(b"    4096    4415", b"    4094    4413"))
    assert_array_equal(linear(path), VALUES)
    assert check_files(path)[0].offsets == "text"


def test_offsets_that_both_fit_need_a_choice(tmp_path):
    path = shifted(tmp_path / "a.fcs", 4, 100)
    with pytest.raises(ValueError, match=r"a\.fcs: .*4,096.*4,100.*offsets='header'"):
        check_files(path)
    assert_array_equal(linear(path, offsets="header"), VALUES)
    assert_array_equal(linear(path, offsets="text")[:, 0], VALUES[:, 1])


def test_any_data_set_can_be_chosen(tmp_path):
    parts = [counts(2, size, size) for size in (10, 30, 20)]
    path = joined_data_sets(tmp_path / "a.fcs", parts)
    assert check_files(path)[0].dataset_sizes == (10, 30, 20)
    assert_array_equal(linear(path), parts[0])
    for number, values in enumerate(parts, 1):
        assert_array_equal(linear(path, dataset=number), values)
    with pytest.raises(ValueError, match=r"a\.fcs: it has 3 data sets, too few for dataset=4"):
        check_files(path, dataset=4)
    with pytest.raises(ValueError, match="dataset"):
        check_files(path, dataset=0)


def test_the_second_half_of_an_lmd_file_gets_the_stains_and_spillover_of_the_first(tmp_path):
    (file,) = check_files(lmd_file(tmp_path / "a.lmd", VALUES), dataset=2)
    assert file.repeats_events
    assert [channel.name for channel in file.channels] == ["CD3", "CD4"]
    assert file.keywords["spillover"] == "2,FL1-A,FL2-A,1,0.25,0,1"
    assert file.keywords["date"] == "11-Nov-09"


def test_a_real_lmd_file_compensates_to_its_first_data_set(data_folder):
    path = data_folder / "fcs" / "beckman_fc500_2.0_int.lmd"
    matrix = check_files(path, dataset=2)[0].keywords["spillover"].split(",")[6:]
    full = linear(path, dataset=2)[:, 2:7] @ np.linalg.inv(np.reshape(matrix, (5, 5)).astype(float))
    assert_allclose(full[:, :3].clip(0) / 1024, linear(path)[:, 4:7], atol=1.01)


def test_files_on_two_drives_get_names():
    paths = [r"C:\data\a.fcs", r"D:\data\a.fcs", r"\\server\share\a.fcs"]
    files = list(map(PureWindowsPath, paths))
    assert sample_names(files) == ["C_data_a", "D_data_a", "server_share_a"]
    assert sample_names([files[0], files[1].with_stem("b")]) == ["a", "b"]
