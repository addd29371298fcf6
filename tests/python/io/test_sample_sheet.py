import pandas as pd
import pytest

from clustertrust.io.sample_sheet import read_metadata


def sheet(tmp_path, text):
    (path := tmp_path / "samples.csv").write_text(text)
    return path


def test_files_get_their_rows_and_short_names(tmp_path):
    text = "File Name,Sample_ID,Batch,dose,donor\nb.FCS,B,1,0.5,07\nc,C,2,,08\nD:\\x\\A.fcs,,2,5,09"
    table = read_metadata(sheet(tmp_path, text), ["a", "b"])
    assert table.to_dict("index") == {
        "a": {"short_name": "a", "batch": "2", "dose": 5, "donor": "09"},
        "b": {"short_name": "B", "batch": "1", "dose": 0.5, "donor": "07"},
    }


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    path = sheet(tmp_path, "file,day\nstudy/one/a.fcs,1\nstudy/two/a.fcs,2")
    assert read_metadata(path, ["two_a", "one_a"])["day"].tolist() == [2, 1]


def test_any_column_or_the_index_may_name_the_samples():
    groups = pd.Categorical(["ward", "ICU"], ["ward", "ICU"])
    frame = pd.DataFrame({"patient": [1, 2], "Condition": groups})
    for given in (frame, frame.set_index("patient")):
        table = read_metadata(given, ["02", "01"])
        assert table["condition"].tolist() == ["ICU", "ward"]
        assert table["condition"].cat.categories.tolist() == ["ward", "ICU"]


def test_a_comma_is_a_decimal_one_only_where_it_cannot_part_thousands(tmp_path):
    table = read_metadata(sheet(tmp_path, "sample;dose;n\na;0,005;1,000\nb;2;2,500"), ["a", "b"])
    assert table["dose"].tolist() == [0.005, 2]
    assert table["n"].tolist() == ["1,000", "2,500"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,batch\na,1", "no row for 'b'"),
        ("sample,batch\nx,1", "no row for 'a', 'b'. Its first row is 'x', '1'"),
        ("file,batch\na,1\nb,1\nb.fcs,2", "lists 'b' twice"),
        ("file,sample\na,x\nb,x", "lists the sample 'x' twice"),
        ("file,condition\na,ward\nb,Ward", "'ward', 'Ward' differ only in capitals"),
        ("file,age,age\na,1,2\nb,1,2", "two columns headed 'age'"),
    ],
)
def test_an_error_names_the_sample(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_metadata(sheet(tmp_path, text), ["a", "b"])
