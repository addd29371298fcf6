"""Whether a file was transformed before it was saved, judged by the range of its values."""

from collections.abc import Sequence

import numpy as np

from clustertrust._compute.threads import chunks
from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.events import read_records, scaled_values, stored_values
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.roles import role

TRANSFORMED_LIMIT = 20  # arcsinh and logicle values stay below this
_MOST_MARKERS = 0.75
_PROBES = 8
_EVENTS_PER_PROBE = 1024


def looks_transformed(file: FcsFile, columns: Sequence[int], *, must_be_sure: bool) -> bool:
    """Whether the markers in `columns` are on a transformed scale.

    A dim marker of an untransformed file stays low too, so the whole panel has a say. Analysts
    often transform only the channels that they use, so the others need not all agree.
    """
    if all(channel.kind == "u" for channel in file.channels):
        return False
    runs = chunks(file.n_events, _EVENTS_PER_PROBE)
    records = [read_records(file, run) for run in runs[:: -(-len(runs) // _PROBES)]]
    with np.errstate(all="ignore"):
        stored = stored_values(file, np.concatenate(records))
        values = scaled_values(file, stored, range(len(file.channels)), np.float32)
    values[~np.isfinite(values)] = 0
    low = np.abs(values).max(axis=0) < TRANSFORMED_LIMIT
    # Whole numbers are counts, or the zeros of an unused channel, and never a transform's result.
    fractional = (values != np.rint(values)).any(axis=0)
    panel = [column for column, channel in enumerate(file.channels) if not role(channel)] or columns
    voters = [column for column in panel if fractional[column] or not low[column]]
    if not voters or low[voters].mean() < _MOST_MARKERS:
        return False
    high = [file.channels[column].name for column in columns if not low[column]]
    if high and must_be_sure:
        raise ValueError(
            f"Cannot tell whether {file.path} is already transformed: most of its markers stay "
            f"below {TRANSFORMED_LIMIT}, but not {name_list(high)}. Leave those out with markers=, "
            "or pass transform='arcsinh' or transform='none'."
        )
    return True
