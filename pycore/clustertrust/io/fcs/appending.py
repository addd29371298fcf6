"""The bytes of a copy: the original's events and keywords, with more channels."""

import json
import math
from collections.abc import Sequence
from itertools import chain, count
from typing import Any, BinaryIO

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._version import __version__
from clustertrust.io.fcs.events import blocks, read_records, stored_values
from clustertrust.io.fcs.header import COPIED_DATA_SET, FcsFile
from clustertrust.io.fcs.keywords import join_keywords, plain_name
from clustertrust.io.fcs.label_channels import AddedChannel
from clustertrust.io.fcs.segments import HEADER_BYTES
from clustertrust.io.fcs.sources import count_measured

MAX_HEADER_OFFSET = 99_999_999
FRACTION_GAIN = 10_000  # in a file of whole numbers
OLD = "_old"
_MAX_RANGE = 10**18
_NO_CHECKSUM = b"00000000"


def append_channels(file: FcsFile, channels: Sequence[AddedChannel], stream: BinaryIO) -> None:
    """Write `file` to `stream` with `channels` added, in the type and byte order of its own."""
    data_type = file.keywords["datatype"].upper()
    width = {"F": 4, "D": 8}.get(data_type) or max(2, *(each.width for each in file.channels))
    scales = [_scale(channel, data_type) for channel in channels]
    ranges, gains = (np.array([scale[letter] for scale in scales], np.int32) for letter in "RG")
    keywords = _file_keywords(file, len(channels)) | _renamed_channels(file, channels)
    for number, (channel, scale) in enumerate(
        zip(channels, scales, strict=True), len(file.channels) + 1
    ):
        keywords |= _channel_keywords(number, channel, scale | {"B": 8 * width})
    values = np.empty((len(channels), file.n_events))
    for channel, row in zip(channels, values, strict=True):
        channel.fill(row)
    n_bytes = file.n_events * (file.event_bytes + len(channels) * width)
    # The events go first, since the keywords need their ranges: leave room for any range.
    widest = _text(file, keywords, np.full(len(file.channels), _MAX_RANGE), _MAX_RANGE, _MAX_RANGE)
    first = HEADER_BYTES + len(widest)
    last = first + n_bytes - 1

    stream.seek(first)
    peaks = np.zeros(len(file.channels))
    for run in blocks(file):
        records = read_records(file, run)
        added: np.ndarray = values[:, run].T
        if data_type == "I":
            added = np.rint(added * gains).astype(np.int32) & (ranges - 1)
        else:
            with np.errstate(invalid="ignore"):
                peaks = np.fmax(peaks, _finite_peaks(stored_values(file, records)))
        kind = "u" if data_type == "I" else "f"
        stream.write(_side_by_side(records, _as_bytes(added, file.byte_order, kind, width)).data)
    stream.write(_NO_CHECKSUM)

    text = _text(file, keywords, peaks, first, last)
    data_span = (first, last) if last <= MAX_HEADER_OFFSET else (0, 0)
    offsets = (HEADER_BYTES, HEADER_BYTES + len(text) - 1, *data_span, 0, 0)
    version = "3.2" if file.version == "3.2" else "3.1"
    header = f"FCS{version}    " + "".join(f"{offset:8}" for offset in offsets)
    stream.seek(0)
    stream.write((header.encode() + text).ljust(first))


def _side_by_side(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`np.hstack` of rows of bytes, which is faster with each row as one item."""
    joined = np.empty(len(left), f"V{left.shape[1]},V{right.shape[1]}")
    for field, rows in zip(("f0", "f1"), (left, right), strict=True):
        joined[field] = rows.view(joined.dtype[field])[:, 0]
    return joined.view(np.uint8)


def _finite_peaks(values: np.ndarray) -> np.ndarray:
    peaks = values.max(axis=0)
    if np.isfinite(peaks).all():
        return peaks
    return values.max(axis=0, where=np.isfinite(values), initial=0)


def _as_bytes(values: np.ndarray, byte_order: str, kind: str, width: int) -> np.ndarray:
    if width == 3:
        wide = _as_bytes(values, byte_order, kind, 4)
        return np.delete(wide, np.s_[3 if byte_order == "<" else 0 :: 4], axis=1)
    return np.ascontiguousarray(values, f"{byte_order}{kind}{width}").view(np.uint8)


def _scale(channel: AddedChannel, data_type: str) -> dict[str, Any]:
    """$PnR, $PnG and $PnD. The axis leaves a margin, since viewers pile up events on its ends."""
    if channel.legend is None:
        gain = FRACTION_GAIN if data_type == "I" else 1
        # Readers take $PnR - 1 for the highest value.
        return {"R": 1 << gain.bit_length(), "G": gain, "D": "Linear,-0.05,1.05"}
    highest = max([0, channel.default, *channel.legend])
    # A power of two, which readers turn into a bit mask. As a whole number, -1 has all those bits.
    limit = 1 << (highest + 1).bit_length()
    low, high = min(channel.default, 0) - 1, highest + 1
    if data_type == "I" and channel.default < 0:
        low, high = -1, limit
    return {"R": limit, "G": 1, "D": f"Linear,{low},{high}"}


def _channel_keywords(
    number: int, channel: AddedChannel, storage: dict[str, Any]
) -> dict[str, Any]:
    fields = {"N": channel.name, "S": channel.name, "E": "0,0"} | storage
    keywords = {f"$P{number}{letter}": value for letter, value in fields.items()}
    keywords[f"P{number}DISPLAY"] = "LIN"  # BD's keyword, by which FlowJo chooses an axis
    if channel.legend is not None:
        keywords[f"P{number}LABELS"] = json.dumps(channel.legend, ensure_ascii=False)
    return keywords


def _file_keywords(file: FcsFile, n_added: int) -> dict[str, Any]:
    keywords: dict[str, Any] = {
        "$PAR": len(file.channels) + n_added,
        "$MODE": "L",
        "$BYTEORD": "1,2,3,4" if file.byte_order == "<" else "4,3,2,1",
        "$ORIGINALITY": "Appended",
        "CLUSTERTRUST": __version__,
    }
    if file.dataset is not None and len(file.dataset_sizes) > 1:
        keywords[COPIED_DATA_SET] = file.dataset
    for name in ("NEXTDATA", "BEGINSTEXT", "ENDSTEXT", "BEGINANALYSIS", "ENDANALYSIS"):
        keywords[f"${name}"] = 0
    for number in range(1, len(file.channels) + 1):
        if f"p{number}e" not in file.keywords:  # optional in FCS 2.0, and required since
            keywords[f"$P{number}E"] = "0,0"
    return keywords


def _renamed_channels(file: FcsFile, added: Sequence[AddedChannel]) -> dict[str, str]:
    """An earlier result makes way for the new one: its cluster becomes cluster_old, and so on."""
    new = {marker_key(channel.name) for channel in added}
    names = [{marker_key(each.name), marker_key(each.detector)} for each in file.channels]
    n_measured = count_measured(file)
    earlier = {
        column + 1: channel.name
        for column, channel in enumerate(file.channels)
        if names[column] & new or (column >= n_measured and OLD not in channel.name)
    }
    taken = set().union(*names)
    suffix = next(
        suffix
        for suffix in chain([OLD], (f"{OLD}{number}" for number in count(2)))
        if taken.isdisjoint(marker_key(name + suffix) for name in earlier.values())
    )
    return {f"$P{n}{letter}": name + suffix for n, name in earlier.items() for letter in "NS"}


def _text(file: FcsFile, added: dict[str, Any], peaks: np.ndarray, first: int, last: int) -> bytes:
    changed = {"$BEGINDATA": first, "$ENDDATA": last} | added
    for number, (channel, peak) in enumerate(zip(file.channels, peaks, strict=True), 1):
        # Some readers clip at $PnR. For whole numbers and logarithms it also sets the value.
        if peak > channel.limit and channel.kind == "f" and not channel.decades:
            changed[f"$P{number}R"] = min(math.ceil(peak), _MAX_RANGE)
    replaced = set(map(plain_name, changed))
    kept = {
        name: value
        for name, value in file.spelt_keywords.items()
        if plain_name(name) not in replaced
    }
    keywords = {name: str(value) for name, value in changed.items()} | kept
    return join_keywords(keywords, file.delimiter)
