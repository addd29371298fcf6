"""The DATA segment as arrays, a block of events at a time.

FlowIO reads only whole files, masks integers byte by byte in Python and cannot unpack 24 bits,
so NumPy views the bytes that the keywords describe.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from clustertrust._compute.threads import chunks
from clustertrust.io.fcs.header import Channel, FcsFile

BLOCK_BYTES = 1 << 20


def blocks(file: FcsFile) -> list[slice]:
    """Runs of events that fit a core's cache."""
    return chunks(file.n_events, BLOCK_BYTES // file.event_bytes)


def read_records(file: FcsFile, events: slice) -> np.ndarray:
    """The bytes of a run of events, one row each."""
    records = np.empty((events.stop - events.start, file.event_bytes), np.uint8)
    with file.path.open("rb") as stream:
        stream.seek(file.data_start + events.start * file.event_bytes)
        if stream.readinto(records.data) != records.size:
            raise ValueError(f"Cannot read {file.path}: it was truncated after it was checked.")
    return records


def stored_values(file: FcsFile, records: np.ndarray) -> np.ndarray:
    """Every channel's numbers as stored. For a file of floats this is a view of `records`."""
    parts, start = [], 0
    for (kind, width), group in groupby(file.channels, lambda each: (each.kind, each.width)):
        channels = list(group)
        part = records[:, start : start + width * len(channels)]
        start += part.shape[1]
        if width == 3:
            high_bytes = np.arange(0, part.shape[1], 3) + (3 if file.byte_order == "<" else 0)
            part, width = np.insert(part, high_bytes, 0, axis=1), 4
        part = np.ascontiguousarray(part).view(f"{file.byte_order}{kind}{width}")
        if kind == "u":
            part = part & np.array(list(map(_bit_mask, channels)), f"u{width}")
        parts.append(part)
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def scaled_values(
    file: FcsFile, stored: np.ndarray, columns: Sequence[int], dtype: type = np.float64
) -> np.ndarray:
    """A new array of some channels on their linear scale, with amplifiers and gains undone."""
    values: np.ndarray = stored.take(columns, axis=1).astype(dtype, copy=False)
    channels = [file.channels[column] for column in columns]
    for position, channel in enumerate(channels):
        if channel.fault:
            raise ValueError(f"Cannot read {file.path}: {channel.fault}.")
        if channel.decades:
            rate = math.log(10) * channel.decades / channel.limit
            values[:, position] = np.exp(rate * values[:, position].astype(np.float64))
    if any(channel.unit != 1 for channel in channels):
        values *= np.array([channel.unit for channel in channels], dtype)
    return values


def event_index(samples: Sequence[str], events: Sequence[np.ndarray]) -> pd.MultiIndex:
    """The (sample, event) index of these events of each sample."""
    numbers = np.concatenate(events)
    owners = np.arange(len(samples), dtype=np.int32).repeat(list(map(len, events)))
    return pd.MultiIndex(
        levels=[samples, pd.RangeIndex(numbers.max(initial=-1) + 1)],
        codes=[owners, numbers],
        names=["sample", "event"],
        verify_integrity=False,
    )


def _bit_mask(channel: Channel) -> int:
    """Instruments may use the bits above $PnR for flags."""
    return (1 << min((math.ceil(channel.limit) - 1).bit_length(), 8 * channel.width)) - 1
