import openpyxl
import pandas as pd
import polars
import pytest

from clustertrust.io.sheets import read_sheet

COLUMNS = {"channel": ["fcs_colname", "channel"], "marker": ["antigen", "marker"]}
CLEAN = {"channel": ["FL1-A", "FL2-A"], "marker": ["Vα2", ""], "Lot": ["007", "12"]}  # noqa: RUF001
ROWS = [["channel", "marker", "Lot"], *map(list, zip(*CLEAN.values(), strict=True))]


def read(sheet):
    return read_sheet(sheet, "panel", COLUMNS, ["marker"]).to_dict("list")


def text(delimiter=",", rows=ROWS):
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        *map(text, [",", ";", "\t", " , "]),
        "\ufeff" + text().replace("\n", "\r\n"),
        "sep=;\n" + text(";"),
        "Marker\nPanel of 3 May, lab B\n\n" + text(";"),
        ",,,\n" + text(rows=[["", *row, ""] for row in ROWS]).replace("\n", "\n,,,\n"),
        text().replace("channel,marker", "FCS colname,ANTIGEN\N{NO-BREAK SPACE}"),
        text().replace(",,", ",NA,").replace("007", "'007"),
    ],
)
def test_a_csv_file_as_people_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert read(tmp_path / "a.csv") == CLEAN


def test_an_excel_file_with_notes_before_its_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    page = book.create_sheet()
    for row in [["Panel"], [], *ROWS[:2], ["FL2-A", None, 12.0]]:
        page.append([None, *row])
    book.save(tmp_path / "a.XLSX")
    assert read(str(tmp_path / "a.XLSX")) == CLEAN


def test_data_frames():
    frame = pd.DataFrame(CLEAN).replace("", None)
    for sheet in (frame, frame.set_index("channel"), polars.DataFrame(CLEAN)):
        assert read(sheet) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"\n,,\n", "it is empty|no rows"),
        ("a.csv", b"channel,marker\n", "no rows below"),
        ("a.csv", b"channel,dye\nFL1,PE\n", "no marker column.*'antigen'.*'channel', 'dye'"),
        ("a.csv", b"marker,Marker\nCD3,CD4\n", "two columns headed 'marker'"),
        ("a.csv", "marker\nVé\n".encode("cp1252"), "not UTF-8"),
        ("a.csv", text().encode("utf-16"), "not UTF-8"),
        ("a.csv", b"channel,marker\nFL1,HLA-A,B,C\n", "more cells than"),
        ("a.xlsx", b"channel,marker\n", "no Excel workbook"),
        ("a.xls", b"", "Save it as .xlsx"),
    ],
)
def test_an_unusable_file_gets_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=rf"{name} as panel: .*({cause})"):
        read(tmp_path / name)


def test_what_is_no_sheet():
    with pytest.raises(ValueError, match=r"a sheet is a data frame.*not list"):
        read(["CD3"])
