"""A spillover matrix that the user gives, as flowCore, FlowJo, CATALYST or FlowKit saves it."""

import math
from collections import Counter

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import name_list
from clustertrust.io.sheets import Sheet, read_table, sheet_error
from clustertrust.preprocessing.recipe import Spillover


def read_spillover_sheet(sheet: Sheet) -> Spillover:
    """A row for each dye and a column for each detector, in fractions or in percent."""
    header, *rows = read_table(sheet, "compensate", _count_names)
    try:
        return _spillover(header, rows)
    except ValueError as error:
        raise sheet_error(sheet, "compensate", str(error)) from None


def _spillover(header: list[str], rows: list[list[str]]) -> Spillover:
    rows = [row for row in rows if 2 * sum(map(bool, row)) > len(row)]  # a note is no dye
    columns = [[row[at] for row in rows] for at in range(len(header))]
    # The others hold the rows' names or numbers, or remarks.
    numeric = [at for at, cells in enumerate(columns) if header[at] and any(map(_is_number, cells))]
    names = [_detector(header[at]) for at in numeric]
    keys = list(map(marker_key, names))
    if len(names) < 2 or not all(map(_is_name, names)) or len(set(keys)) < len(keys):
        raise ValueError(f"its columns must each name another channel, not {name_list(header)}")
    dyes = _dyes(columns, names)
    dye_keys = list(map(marker_key, dyes))
    values = np.array([[_number(row[at]) for at in numeric] for row in rows])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        found = rows[row][numeric[column]]
        raise ValueError(f"row {dyes[row]!r} has {found!r} under {names[column]!r}, not a number")
    places = list(map(keys.index, dye_keys))
    diagonal = values[np.arange(len(dyes)), places]
    unit = 100 if np.median(diagonal) > 10 else 1
    for row in np.flatnonzero(~np.isclose(diagonal, unit, rtol=1e-3))[:1]:
        raise ValueError(
            f"{dyes[row]!r} has {diagonal[row]:g} in its own detector, where a spillover matrix "
            "has 1 or 100%. Give the spillover, and not its inverse"
        )
    matrix = np.eye(len(names))  # a detector without a row has no dye of its own
    matrix[places] = values / unit
    return Spillover(channels=names, values=matrix.ravel().tolist())


def _dyes(columns: list[list[str]], names: list[str]) -> list[str]:
    """The channel of each row. Rows without names come in the order of the columns."""
    keys = set(map(marker_key, names))
    texts = [cells for cells in columns if any(cells) and not any(map(_is_number, cells))]
    if not texts and len(columns[0]) != len(names):
        raise ValueError(f"it has {len(columns[0])} unnamed rows for {len(names)} channels")
    dyes = max(
        [list(map(_detector, cells)) for cells in texts] or [names],
        key=lambda cells: len(keys.intersection(map(marker_key, cells))),
    )
    counts = Counter(map(marker_key, dyes))
    if odd := [dye for dye in dyes if marker_key(dye) not in keys or counts[marker_key(dye)] > 1]:
        raise ValueError(f"its rows {name_list(odd)} do not each match one of its columns")
    return dyes


def _count_names(row: list[str]) -> int:
    return sum(map(_is_name, row)) if all(_is_name(cell) or not cell for cell in row) else 0


def _is_name(text: str) -> bool:
    return any(map(str.isalpha, text)) and not _is_number(text)


def _is_number(text: str) -> bool:
    return not math.isnan(_number(text))


def _detector(heading: str) -> str:
    """FlowJo writes "FITC-A :: CD3", and FlowKit starts its header with "#"."""
    return heading.partition("::")[0].strip("# ")


def _number(text: str) -> float:
    """No spillover reaches a thousand, so a comma is a decimal mark."""
    digits = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    try:
        return float(digits.removesuffix("%")) / (100 if digits.endswith("%") else 1)
    except ValueError:
        return math.nan
