"""A few thousand events of each file, read once for all the choices that rest on values."""

from collections.abc import Sequence

import numpy as np

from clustertrust._compute.threads import chunks
from clustertrust._utils.progress import progress
from clustertrust.io.fcs.events import read_records, scaled_values, stored_values
from clustertrust.io.fcs.header import FcsFile

N_RUNS = 8  # spread over the acquisition, since reading single events would be slow
EVENTS_PER_RUN = 1024
MIN_EVENTS_PER_RUN = 128
MAX_EVENTS = 2_000_000  # of a cohort, past which the runs get shorter to bound memory


def take_probes(files: Sequence[FcsFile]) -> list[np.ndarray]:
    """For each file, float32 linear values of all channels. Unknown and infinite ones are 0."""
    length = min(max(MAX_EVENTS // (N_RUNS * len(files)), MIN_EVENTS_PER_RUN), EVENTS_PER_RUN)
    return [_probe(file, length) for file in progress(files, "Checking values")]


@np.errstate(all="ignore")
def _probe(file: FcsFile, length: int) -> np.ndarray:
    if not file.n_events:
        return np.empty((0, len(file.channels)), np.float32)
    runs = chunks(file.n_events, length)
    records = [read_records(file, run) for run in runs[:: -(-len(runs) // N_RUNS)]]
    stored = stored_values(file, np.concatenate(records))
    values = np.zeros(stored.shape, np.float32)
    scaled = [column for column, channel in enumerate(file.channels) if not channel.fault]
    values[:, scaled] = scaled_values(file, stored, scaled, np.float32)
    values[~np.isfinite(values)] = 0
    return values
