"""Which files a table's rows came from, so that its labels reach no other file of the same name.

A result table says so twice. `attrs["sources"]` survives a choice of columns, and the column
`file_id` survives a join, a concatenation, a CSV file and the way to R and back.
"""

import base64
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from clustertrust.io.atomic import ANY_MODE, derived_mode
from clustertrust.io.fcs.events import read_records
from clustertrust.io.fcs.header import FcsFile

ID_COLUMN = "file_id"
CHECKED_EVENTS = 256  # at each end of a file

_ID = re.compile(r"\d+-[0-9a-f]{4}-[0-9a-f]{8}")


@dataclass(frozen=True)
class Sources:
    """The files that cells were read from."""

    ids: dict[str, str] = field(default_factory=dict)  # the `file_id` of each sample
    mode: int = ANY_MODE  # the most permissions that a result may have
    flags: dict[str, str] = field(default_factory=dict)  # each event's kind by clean-up, packed

    @classmethod
    def of_files(cls, files: Sequence[FcsFile]) -> Self:
        ids = {file.sample: file_id(file) for file in files}
        return cls(ids, derived_mode(file.path for file in files))

    @classmethod
    def of_table(cls, table: Any) -> Self:
        """What a table of cells or results remembers, which may be nothing."""
        return cls.from_text(table.attrs.get("sources") if isinstance(table, pd.DataFrame) else "")

    @classmethod
    def from_text(cls, text: str | None) -> Self:
        return cls.from_dict(json.loads(text)) if text else cls()

    @classmethod
    def from_dict(cls, parts: Mapping[str, Any]) -> Self:
        if not all(map(_ID.fullmatch, parts["ids"].values())):
            raise ValueError("sources holds an impossible file id")
        return cls(dict(parts["ids"]), int(parts["mode"]) & ANY_MODE, dict(parts["flags"]))

    def with_flags(self, codes: Mapping[str, np.ndarray]) -> Self:
        """These sources, with the int8 place in KINDS of each event of some samples."""
        packed = {
            sample: base64.b64encode(zlib.compress(own.tobytes(), level=1)).decode()
            for sample, own in codes.items()
        }
        return replace(self, flags=packed)

    def flags_of(self, file: FcsFile) -> np.ndarray | None:
        """What `with_flags` was given for this file, if anything."""
        if file.sample not in self.flags:
            return None
        packed = base64.b64decode(self.flags[file.sample])
        return np.frombuffer(zlib.decompressobj().decompress(packed, file.n_events + 1), np.int8)

    @property
    def empty_samples(self) -> list[str]:
        return [sample for sample, each in self.ids.items() if count_in(each) == 0]

    def to_text(self) -> str:
        """Text, which pandas copies at no cost and R keeps as it is."""
        return json.dumps(vars(self))

    def mark(self, results: pd.DataFrame) -> pd.DataFrame:
        """Make a new table of results for these cells remember them, and return it."""
        if self.ids or self.mode != ANY_MODE:
            results.attrs["sources"] = self.to_text()
        index = results.index
        if self.ids and isinstance(index, pd.MultiIndex) and "sample" in index.names:
            level = index.names.index("sample")
            ids = pd.Categorical([*map(self.ids.get, index.levels[level]), None])
            results[ID_COLUMN] = pd.Categorical.from_codes(
                ids.codes[index.codes[level]], dtype=ids.dtype, validate=False
            )
        return results


def file_id(file: FcsFile) -> str:
    """The number of events, a checksum of $DATE and $BTIM, and one of the first and last events.

    A labelled copy has the id of its original. Another export of the same events differs in the
    last part only.
    """
    when = " ".join(file.keywords.get(name, "") for name in ("date", "btim")).strip()
    width = sum(channel.width for channel in file.channels[: count_measured(file)])
    n_checked = min(CHECKED_EVENTS, file.n_events)
    ends = [
        read_records(file, slice(start, start + n_checked))[:, :width]
        for start in (0, file.n_events - n_checked)
    ]
    checksums = zlib.crc32(when.encode()) >> 16, zlib.crc32(np.concatenate(ends).tobytes())
    return "{}-{:04x}-{:08x}".format(file.n_events, *checksums)


def count_in(recorded_id: str) -> int:
    """The number of events in the file of this id."""
    return int(recorded_id.partition("-")[0])


def count_measured(file: FcsFile) -> int:
    """How many channels come before those that `write_fcs` has added, if it has."""
    for column, channel in enumerate(file.channels):
        if f"p{column + 1}labels" in file.keywords and channel.detector.startswith("cluster"):
            return column
    return len(file.channels)


def recorded_ids(rows: pd.DataFrame, sample: str, sources: Sources) -> set[str]:
    """The ids that one sample's rows claim. A join may have given their column a suffix."""
    ids = {
        each
        for name, column in rows.items()
        if str(name).startswith(ID_COLUMN)
        for each in column.unique()
        if _ID.fullmatch(str(each))
    }
    return ids | ({sources.ids[sample]} if sample in sources.ids else set())
