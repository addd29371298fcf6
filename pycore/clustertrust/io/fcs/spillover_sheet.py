"""A spillover matrix that the user gives, as flowCore, FlowJo, CATALYST or FlowKit saves it."""

import math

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
    has_row_names = not header[0] or all(_is_name(row[0]) for row in rows)
    if has_row_names and not header[-1]:  # R's write.table leaves out the corner
        header = ["", *header[:-1]]
    names = list(map(_detector, header[has_row_names:]))
    keys = list(map(marker_key, names))
    if len(names) < 2 or not all(map(_is_name, names)) or len(set(keys)) < len(keys):
        raise ValueError(f"its columns must each name another channel, not {name_list(names)}")
    is_named = has_row_names and any(_is_name(row[0]) for row in rows)
    if not is_named and len(rows) != len(names):
        raise ValueError(f"it has {len(rows)} unnamed rows for {len(names)} channels")
    dyes = [_detector(row[0]) for row in rows] if is_named else names
    dye_keys = list(map(marker_key, dyes))
    if odd := [
        d for d, k in zip(dyes, dye_keys, strict=True) if k not in keys or dye_keys.count(k) > 1
    ]:
        raise ValueError(f"its rows {name_list(odd)} do not each match one of its columns")
    values = np.array([list(map(_number, row[has_row_names:])) for row in rows])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        found = rows[row][column + has_row_names]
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


def _count_names(row: list[str]) -> int:
    return sum(map(_is_name, row)) if all(_is_name(cell) or not cell for cell in row) else 0


def _is_name(text: str) -> bool:
    return any(map(str.isalpha, text)) and math.isnan(_number(text))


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
