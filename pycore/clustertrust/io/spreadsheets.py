"""CSV files in which names stay text when a spreadsheet opens them."""

import csv
import re
from pathlib import Path
from typing import Any

import pandas as pd

from clustertrust.io.atomic import ANY_MODE, atomic_path

# Quotes do not stop a spreadsheet from converting any of these. A leading apostrophe does.
_NOT_READ_AS_TEXT = re.compile(
    r"""
    (?!(?:0|[1-9]\d{0,10})\Z)                                        # 17 is shown as it is
    (?: [\t\r\n\0'] | \s*[-+=@\uff0d\uff0b\uff1d\uff20]              # a formula, also in full width
    | \s*[.$(]?\d[\d\s.,:/%)-]*(e[-+]?\d+)?\s*$                      # 007, 1-2, or the well 1E5
    | (\d+[-/ ]?)?(jan|feb|mar|march|apr|april|may|june?|july?|aug|sept?|oct|nov|dec)
      (?(2)[-/ ]?\d*|[-/ ]?\d+)$                                     # OCT4, 3-May
    | (true|false)$ )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def write_csv(table: pd.DataFrame, path: Path, mode: int = ANY_MODE) -> None:
    """Write a table without its index, whole or not at all. `mode` limits its permissions."""
    table = table.rename(columns=as_text)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    with atomic_path(path, mode) as temporary:
        table.to_csv(
            temporary,
            index=False,
            quoting=csv.QUOTE_NONNUMERIC,
            encoding="utf-8-sig",  # without the mark, Excel garbles accents
            errors="backslashreplace",
        )


def as_text(value: Any) -> Any:
    """`value`, behind an apostrophe if it is text that a spreadsheet would run or convert."""
    return f"'{value}" if isinstance(value, str) and _NOT_READ_AS_TEXT.match(value) else value
