"""The bytes of a copy: the original's events and keywords, with three more channels."""

import json
import math
from collections.abc import Mapping
from itertools import count
from typing import Any, BinaryIO

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._version import __version__
from clustertrust.io.fcs.events import blocks, read_records, stored_values
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.keywords import join_keywords, plain_name
from clustertrust.io.fcs.label_channels import COLUMNS, STATE_NUMBERS
from clustertrust.io.fcs.segments import HEADER_BYTES

MAX_HEADER_OFFSET = 99_999_999
CONFIDENCE_GAIN = 10_000  # in a file of whole numbers
_MAX_RANGE = 10**18
_NO_CHECKSUM = b"00000000"


def append_channels(
    file: FcsFile, channels: np.ndarray, numbers: Mapping[Any, int], stream: BinaryIO
) -> None:
    """Write `file` to `stream` with `channels` added, in the type and byte order of its own."""
    data_type = file.keywords["datatype"].upper()
    width = {"F": 4, "D": 8}.get(data_type) or max(2, *(each.width for each in file.channels))
    # Powers of two, which readers turn into bit masks. The highest value stands for -1.
    ranges = [1 << (max(numbers.values(), default=0) + 1).bit_length(), 4, 1]
    gains = [1, 1, 1]
    if data_type == "I":
        ranges[2], gains[2] = 1 << CONFIDENCE_GAIN.bit_length(), CONFIDENCE_GAIN
    keywords = _added_keywords(file, numbers, width, ranges, gains)
    n_bytes = file.n_events * (file.event_bytes + len(COLUMNS) * width)
    # The events go first, since the keywords need their ranges: leave room for any range.
    widest = _text(file, keywords, np.full(len(file.channels), _MAX_RANGE), _MAX_RANGE, _MAX_RANGE)
    first = HEADER_BYTES + len(widest)
    last = first + n_bytes - 1

    stream.seek(first)
    peaks = np.zeros(len(file.channels))
    for run in blocks(file):
        records, added = read_records(file, run), channels[run]
        if data_type == "I":
            added = np.rint(added * gains).astype(np.int32) & (np.array(ranges, np.int32) - 1)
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


def _added_keywords(
    file: FcsFile, numbers: Mapping[Any, int], width: int, ranges: list[int], gains: list[int]
) -> dict[str, Any]:
    n_channels = len(file.channels)
    keywords: dict[str, Any] = {
        "$PAR": n_channels + len(COLUMNS),
        "$MODE": "L",
        "$BYTEORD": "1,2,3,4" if file.byte_order == "<" else "4,3,2,1",
        "$ORIGINALITY": "Appended",
        "CLUSTERTRUST": __version__,
    }
    for name in ("NEXTDATA", "BEGINSTEXT", "ENDSTEXT", "BEGINANALYSIS", "ENDANALYSIS"):
        keywords[f"${name}"] = 0
    for number in range(1, n_channels + 1):
        if f"p{number}e" not in file.keywords:  # optional in FCS 2.0, and required since
            keywords[f"$P{number}E"] = "0,0"
    for number, name, limit, gain in zip(count(n_channels + 1), _new_names(file), ranges, gains):
        fields = {"N": name, "S": name, "B": 8 * width, "E": "0,0", "R": limit, "G": gain}
        keywords |= {f"$P{number}{letter}": value for letter, value in fields.items()}
    for number, legend in enumerate((numbers, STATE_NUMBERS), n_channels + 1):
        names = {value: str(label) for label, value in legend.items()}
        keywords[f"P{number}LABELS"] = json.dumps(names, ensure_ascii=False)
    return keywords


def _new_names(file: FcsFile) -> list[str]:
    """cluster, state and confidence, or cluster_2 and so on in a copy of a copy."""
    taken = {marker_key(name) for each in file.channels for name in (each.name, each.detector)}
    names, round_number = list(COLUMNS), 1
    while taken.intersection(map(marker_key, names)):
        round_number += 1
        names = [f"{name}_{round_number}" for name in COLUMNS]
    return names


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
