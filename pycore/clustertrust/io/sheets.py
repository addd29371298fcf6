"""The one way in for a sheet: a data frame, or a CSV or Excel file as people save it."""

import csv
import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from clustertrust._utils.messages import Message, Option, name_list

MAX_BYTES = 50_000_000
DELIMITERS = ",;\t|"
EXCEL_SUFFIXES = (".xlsx", ".xlsm")

type Sheet = pd.DataFrame | str | os.PathLike[str]
type Rows = list[list[str]]

_MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"}
_INVISIBLE = re.compile("[\0\u200b-\u200d\u2060\ufeff]")


def read_sheet(
    sheet: Sheet, option: str, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> pd.DataFrame:
    """A sheet's cells as text, with "" for a missing value.

    `columns` gives the headings that each known column may have, the most telling first. Those
    columns get their key as their name, and the others keep their heading. `option` is the
    argument that the sheet was given as.
    """

    def known_columns(row: list[str]) -> dict[int, str]:
        headings, found = list(map(_heading_key, row)), {}
        for name, synonyms in columns.items():
            present = [key for key in map(_heading_key, synonyms) if key in headings]
            if present:
                found[headings.index(present[0])] = name
        return found

    header, *rows = read_table(sheet, option, lambda row: len(known_columns(row)))
    known = known_columns(header)
    for name in required:
        if name not in known.values():
            raise sheet_error(
                sheet,
                option,
                f"it has no {name} column. Head one with any of {name_list(columns[name])}. "
                f"Its headings are {name_list(filter(None, header))}",
            )
    for position in known:
        if list(map(_heading_key, header)).count(_heading_key(header[position])) > 1:
            raise sheet_error(sheet, option, f"it has two columns headed {header[position]!r}")
    names = [known.get(position, heading) for position, heading in enumerate(header)]
    return pd.DataFrame(rows, columns=names, dtype=object)


def read_table(sheet: Sheet, option: str, header_score: Callable[[list[str]], int]) -> Rows:
    """The header and the rows below it, of one length, without empty rows and columns.

    The header is the first row with the highest score, under any delimiter or in any worksheet.
    """
    try:
        return _find_table([_texts(rows) for rows in _readings(sheet)], header_score)
    except UnicodeError:
        reason = "it is not UTF-8 text. Save it as CSV UTF-8 or .xlsx"
    except (ValueError, csv.Error) as error:
        reason = str(error)
    raise sheet_error(sheet, option, reason)


def sheet_error(sheet: Sheet, option: str, reason: str) -> ValueError:
    """An error that names the sheet and the option that it was given as."""
    name = str(sheet) if isinstance(sheet, str | os.PathLike) else "the table"
    return ValueError(Message(f"Cannot use {name} as ", Option(option), f": {reason}."))


def _readings(sheet: Any) -> list[list[Sequence[Any]]]:
    """Each way to see the sheet as rows of cells."""
    if not isinstance(sheet, str | os.PathLike):
        return [_frame_rows(sheet)]
    path = Path(sheet).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it has over {MAX_BYTES:,} bytes")
    if path.suffix.lower() in EXCEL_SUFFIXES:
        return _worksheets(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path.suffix} files are not read. Save it as .xlsx or CSV UTF-8")
    text = path.read_text(encoding="utf-8-sig")
    return [
        list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
        for delimiter in DELIMITERS
    ]


def _frame_rows(frame: Any) -> list[Sequence[Any]]:
    if not isinstance(frame, pd.DataFrame):
        import narwhals

        other = narwhals.from_native(frame, eager_only=True, pass_through=True)
        if not isinstance(other, narwhals.DataFrame):
            raise ValueError(
                "a sheet is a data frame with named columns, or the path of a CSV or Excel "
                f"file, and not {type(frame).__name__}"
            )
        return [other.columns, *other.rows()]
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    if frame.index.name is None and frame.index.dtype.kind in "iu":
        return list(rows)
    return [[name, *row] for name, row in zip([frame.index.name, *frame.index], rows, strict=True)]


def _worksheets(path: Path) -> list[list[Sequence[Any]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise ValueError("it is damaged, has a password, or is no Excel workbook") from None
    return [list(page.values) for page in book.worksheets if page.sheet_state == "visible"]


def _find_table(readings: list[Rows], header_score: Callable[[list[str]], int]) -> Rows:
    if not any(readings):
        raise ValueError("it is empty")
    rows, start = max(
        ((rows, start) for rows in readings for start in range(len(rows))),
        key=lambda at: (header_score(at[0][at[1]]), -at[1], len(at[0][at[1]])),
    )
    header = rows[start]
    body = [row for row in rows[start + 1 :] if row != header]  # two sheets may be pasted together
    if not body:
        raise ValueError(f"it has no rows below {name_list(filter(None, header))}")
    overlong = [row for row in body if any(row[len(header) :])]
    if len(overlong) == len(body) > 1:  # R's write.table gives the row names no heading
        header = ["", *header]
    for row in overlong:
        if any(row[len(header) :]):
            raise ValueError(
                f"the row {name_list(row)} has more cells than the header. Put quotes around text "
                "that holds the separator"
            )
    columns = zip_longest(header, *body, fillvalue="")
    return [list(row) for row in zip(*filter(any, columns), strict=True)]


def _texts(rows: Sequence[Sequence[Any]]) -> Rows:
    return [cells for row in rows if any(cells := list(map(_text, row)))]


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = "" if cell is None else unicodedata.normalize("NFC", str(cell))
    text = " ".join(_INVISIBLE.sub("", text).split())
    # A leading apostrophe is how a spreadsheet, and `write_csv`, keep a cell as text.
    return "" if text in _MISSING else text.removeprefix("'")


def _heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())
