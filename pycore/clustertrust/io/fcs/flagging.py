"""`flag_events`: which events of FCS files are cells, and what the others are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.threads import map_threads
from clustertrust.io.fcs.cleaning import Clean
from clustertrust.io.fcs.events import blocks, event_index, read_records, stored_values
from clustertrust.io.fcs.header import check_files
from clustertrust.io.fcs.listing import Paths
from clustertrust.io.fcs.planning import Reading, plan_reading
from clustertrust.io.fcs.reading import linear_values
from clustertrust.io.sheets import Sheet
from clustertrust.preprocessing.cleanup.gates import CELL, KINDS


def flag_events(
    paths: Paths,
    *,
    panel: Sheet | None = None,
    compensate: bool | Sheet | None = None,
    clean: Clean | None = None,
    recipe: Mapping[str, Any] | None = None,
    dataset: int | None = None,
    offsets: str | None = None,
) -> pd.Series:
    """Say of each event whether it is a "cell", "debris", a "doublet", "dead" or a "bead".

    The cells are those that `read_fcs` gives with the same options. The gates use scatter, pulse
    shape, DNA, viability and bead channels, whichever a file has. Where the evidence is not clear,
    an event counts as a cell.

    Parameters
    ----------
    paths, panel, compensate, clean, recipe, dataset, offsets
        As for `read_fcs`. If the files do not name their viability dye, a panel sheet must.

    Returns
    -------
    Series
        Categorical, with every event, indexed by (sample, event).
    """
    files = check_files(paths, dataset=dataset, offsets=offsets)
    plan = plan_reading(files, panel=panel, compensate=compensate, clean=clean, recipe=recipe)
    codes = np.concatenate([flag_file(reading) for reading in plan.readings])
    events = [np.arange(file.n_events) for file in plan.files]
    index = event_index([file.sample for file in plan.files], events)
    return pd.Series(pd.Categorical.from_codes(codes, KINDS), index, name="kind")


def flag_file(reading: Reading) -> np.ndarray:
    """Each event's place in KINDS."""
    if not reading.cleaning.gates:
        return np.full(reading.file.n_events, CELL, np.int8)
    columns = list(reading.cleaning.columns.values())

    def flag(run: slice) -> np.ndarray:
        stored = stored_values(reading.file, read_records(reading.file, run))
        return reading.cleaning.flag(linear_values(reading, stored, columns), columns)

    return np.concatenate(map_threads(flag, blocks(reading.file)))
