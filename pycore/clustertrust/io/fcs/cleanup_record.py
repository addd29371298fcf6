"""What clean-up did to the files that a table was read from, for its pictures and its page."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clustertrust.io.fcs.planning import Plan
from clustertrust.preprocessing.cleanup.gates import KINDS, WHAT
from clustertrust.preprocessing.cleanup.preview import GatePreview

ATTRIBUTE = "cleanup"  # in `attrs`, as text, which pandas copies at no cost and R keeps as it is
COUNT_COLUMNS = ["n_cells", *(f"n_{kind}" for kind in KINDS[1:])]


def count_kinds(codes: np.ndarray) -> np.ndarray:
    """How many events are of each of KINDS."""
    return np.array([np.count_nonzero(codes == code) for code in range(len(KINDS))])


def flagged_table(plan: Plan, counts: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row per sample: its events, how many are of each kind, and a note on gates of its own."""
    samples = [file.sample for file in plan.files]
    rows = [counts.get(sample, np.zeros(len(KINDS), np.int64)) for sample in samples]
    notes = {reading.file.sample: reading.cleaning.note for reading in plan.readings}
    table = pd.DataFrame(np.array(rows), columns=COUNT_COLUMNS)
    table.insert(0, "n_events", table.sum(axis=1))
    table.insert(0, "sample", samples)
    return table.assign(note=[notes.get(sample, "") for sample in samples])


def describe_flagged(flagged: pd.DataFrame) -> str:
    """The totals of a `flagged_table`, as a sentence."""
    n_events, n_cells = flagged["n_events"].sum(), flagged["n_cells"].sum()
    shares = [
        f"{WHAT[kind]} ({count / n_events:.1%})"
        for kind in KINDS[1:]
        if (count := flagged[f"n_{kind}"].sum())
    ]
    if not shares:
        return "Clean-up flagged no event."
    return f"Clean-up kept {n_cells:,} of {n_events:,} events, without {', '.join(shares)}."


def preview_table(panels: list[GatePreview]) -> pd.DataFrame | None:
    """A row per step and event."""
    return pd.concat(map(pd.DataFrame, panels), ignore_index=True) if panels else None


def to_text(flagged: pd.DataFrame, plan: Plan) -> str:
    return json.dumps({"flagged": flagged.to_dict("list"), "panels": plan.cleanup_preview})


def recorded_cleanup(cells: Any) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """The `flagged_table` and the `preview_table` of cells from `read_fcs`, if it cleaned them."""
    text = cells.attrs.get(ATTRIBUTE) if isinstance(cells, pd.DataFrame) else None
    if not text:
        return None, None
    record = json.loads(text)
    return pd.DataFrame(record["flagged"]), preview_table(record["panels"])
