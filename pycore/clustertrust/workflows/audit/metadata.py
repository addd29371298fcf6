"""A sample sheet's columns and short names, in every table that has samples."""

from dataclasses import replace

import pandas as pd

from clustertrust._utils.labels import Labels
from clustertrust._utils.messages import Message, Option
from clustertrust.io.sample_sheet import SHORT_NAME, read_metadata
from clustertrust.io.sheets import Sheet
from clustertrust.workflows.audit.result import Audit


def check_metadata(
    metadata: Sheet | None, samples: Labels | None, empty_samples: list[str]
) -> pd.DataFrame | None:
    """The sheet's rows for the cells' samples, and for the files that had no cells."""
    if metadata is None:
        return None
    if samples is None:
        raise ValueError(
            Message(Option("metadata"), " needs each cell's sample. Pass ", Option("samples"), ".")
        )
    return read_metadata(metadata, dict.fromkeys([*samples.classes, *empty_samples]))


def add_metadata(report: Audit, sheet: pd.DataFrame | None) -> Audit:
    """`report` with a sheet from `read_metadata`. Only `cells` keeps the samples' own names."""
    if sheet is None:
        return report
    names, columns = sheet[SHORT_NAME], sheet.drop(columns=SHORT_NAME)
    if (names.astype(str) != sheet.index.astype(str)).any():
        columns = columns.drop(columns="file", errors="ignore")
        columns.insert(0, "file", sheet.index)

    def with_sheet(table: pd.DataFrame) -> pd.DataFrame:
        rows = columns.reindex(table["sample"]).set_axis(table.index)
        rows = rows.rename(columns=lambda name: f"{name}_sheet" if name in table else name)
        return table.assign(sample=names.reindex(table["sample"]).to_numpy()).join(rows)

    tables = {
        name: with_sheet(table)
        for name, table in vars(report).items()
        if isinstance(table, pd.DataFrame) and "sample" in table
    }
    return replace(report, metadata=columns.set_axis(pd.Index(names, name="sample")), **tables)
