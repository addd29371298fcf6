"""A sample sheet: a row per sample, with its batch, its condition and whatever else is known."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from clustertrust._utils.messages import name_list
from clustertrust.io.sheets import Sheet, read_sheet, sheet_error
from clustertrust.io.suffixes import SUFFIXES

SHORT_NAME = "short_name"

_COLUMNS = {
    "file": ["file", "file name", "fcs file", "fcs file name", "fcs", "path", "$FIL"],
    "sample": ["short name", "sample", "sample id", "sample name", "name"],
    "batch": ["batch", "batch id"],
    "condition": ["condition"],
}
# A leading zero marks a code, such as donor 007.
_NUMBER = r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}(,\d{3})*"


def read_metadata(sheet: Sheet, samples: Iterable[Any]) -> pd.DataFrame:
    """The sheet's row for each of `samples`, in their order and indexed by them.

    The column that names the most samples is the key, and rows for other samples are left out.
    "short_name" is the sheet's "sample" where its key is another column, and else the sample
    itself. "batch" is text. Other columns are numbers if all their values are.
    """
    index = pd.Index(list(samples), name="sample", tupleize_cols=False)
    table = read_sheet(sheet, "metadata", _COLUMNS, required=[])
    headings = table.columns[table.columns != ""]
    if headings.has_duplicates:
        reason = f"it has two columns headed {headings[headings.duplicated()][0]!r}"
        raise sheet_error(sheet, "metadata", reason)
    key, rows = _find_rows(sheet, table, index)
    table = table.iloc[rows].set_axis(index)
    short_names = index.to_series()
    if "sample" in table and key != "sample":
        short_names = table["sample"].where(table["sample"] != "", index.map(str))
        if len(repeated := short_names[short_names.duplicated()].unique()):
            reason = f"it lists the sample {name_list(repeated)} twice. Give each a name of its own"
            raise sheet_error(sheet, "metadata", reason)
    for name in headings.intersection(["batch", "condition"]):
        groups = table[name].drop_duplicates()
        if len(alike := groups[groups.str.casefold().duplicated(keep=False)]):
            reason = f"its {name} values {name_list(alike)} differ only in capitals"
            raise sheet_error(sheet, "metadata", f"{reason}. Spell them alike, or rename one")
    columns = {
        name: _typed(table[name], _levels(sheet, name))
        for name in headings.drop([key, "sample", SHORT_NAME], errors="ignore")
    }
    return pd.DataFrame({SHORT_NAME: short_names.infer_objects()} | columns, index)


def _find_rows(sheet: Sheet, table: pd.DataFrame, samples: pd.Index) -> tuple[str, list[int]]:
    """The key column, and each sample's row."""
    matches = [
        (name, _matches(column.tolist(), samples))
        for name, column in sorted(table.items(), key=lambda item: item[0] != "file")
    ]
    key, rows = max(matches, key=lambda match: (sum(map(bool, match[1])), match[0] in _COLUMNS))
    if missing := [sample for sample, own in zip(samples, rows, strict=True) if not own]:
        reason = f"it has no row for {name_list(missing, most=10)}"
        if len(missing) == len(samples):
            reason += f". Its first row is {name_list(table.iloc[0], most=5)}"
        raise sheet_error(sheet, "metadata", reason)
    if twice := [sample for sample, own in zip(samples, rows, strict=True) if len(own) > 1]:
        raise sheet_error(sheet, "metadata", f"it lists {name_list(twice, most=10)} twice")
    firsts = pd.Index([own[0] for own in rows])
    if firsts.has_duplicates:
        alike = name_list(samples[firsts.duplicated(keep=False)], most=10)
        raise sheet_error(sheet, "metadata", f"it has one row for the samples {alike}")
    return str(key), firsts.tolist()


def _matches(column: list[str], samples: pd.Index) -> list[list[int]]:
    """Each sample's rows, by the strictest spelling under which it has any."""
    found: list[list[int]] = [[] for _ in samples]
    spellings: list[Callable[[str], set[str]]] = [lambda name: {_stem(name)}, _loose_names]
    for spell, spell_sample in zip(spellings, (_stem, _loose), strict=True):
        rows: dict[str, list[int]] = {}
        for row, cell in enumerate(column):
            for name in spell(cell) if cell else ():
                rows.setdefault(name, []).append(row)
        found = [
            own or rows.get(spell_sample(str(sample)), [])
            for own, sample in zip(found, samples, strict=True)
        ]
    return found


def _stem(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def _loose(name: str) -> str:
    """Without what a spreadsheet changes: capitals, and the zeros around a whole number."""
    return re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", _stem(name).casefold())


def _loose_names(path: str) -> set[str]:
    """What a file may be called as a sample: its name, after any of its folders."""
    parts = re.split(r"[/\\]", path)
    return {_loose(path), *(_loose("_".join(parts[first:])) for first in range(len(parts)))}


def _levels(sheet: Sheet, name: str) -> list[str]:
    """The order of a data frame's categories, whose first is the reference of a comparison."""
    for heading, column in sheet.items() if isinstance(sheet, pd.DataFrame) else ():
        if str(heading).casefold() == name.casefold() and column.dtype == "category":
            return list(column.cat.categories.map(str))
    return []


def _typed(column: pd.Series, levels: list[str]) -> pd.Series:
    text = column.where(column != "").astype("string")
    known = text.dropna()
    if levels and known.isin(levels).all():
        return column.where(column != "").astype(pd.CategoricalDtype(levels))
    if not known.str.fullmatch(_MAYBE_THOUSANDS).all():
        text = text.str.replace(",", ".")  # the decimal comma
    if column.name != "batch" and text.dropna().str.fullmatch(_NUMBER).all():
        return pd.to_numeric(text.astype(object).where(text.notna(), None))
    return column.where(column != "").infer_objects()
