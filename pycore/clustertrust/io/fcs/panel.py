"""Which channel of each file holds which marker."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import name_list, warn
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.roles import role

ABSENT = -1

_METAL_PREFIX = re.compile(r"^(\d{2,3}[A-Z][a-z]?|[A-Z][a-z]?\d{2,3}(Di)?)[_ -]")


@dataclass(frozen=True)
class Panel:
    """The markers to read, where each file keeps them, and why the others are left out."""

    markers: list[str]
    columns: list[list[int]]  # by file, then by marker
    dropped: dict[str, str]


def choose_panel(files: Sequence[FcsFile], markers: list[str] | None, *, raw: bool) -> Panel:
    """The given `markers`, or else those that all files share, or every channel if `raw`."""
    names = _column_names(files)
    positions = [{marker_key(name): column for column, name in enumerate(own)} for own in names]
    spelling: dict[str, str] = {}
    roles: dict[str, str | None] = {}
    for file, own, position in zip(files, names, positions, strict=True):
        for key, column in position.items():
            if key not in spelling:
                spelling[key], roles[key] = own[column], role(file.channels[column])
    if markers is not None:
        columns = [_find(markers, file, own) for file, own in zip(files, names, strict=True)]
        unused = [key for key, column in positions[0].items() if column not in columns[0]]
        return Panel(markers, columns, {spelling[key]: "not asked for" for key in unused})
    dropped = {} if raw else {key: purpose for key, purpose in roles.items() if purpose}
    gaps = defaultdict(list)
    for key, name in spelling.items():
        lacking = [
            file.path.name for file, own in zip(files, positions, strict=True) if key not in own
        ]
        if lacking and key not in dropped:
            gaps[name_list(lacking, most=5)].append(name)
            if not raw:
                dropped[key] = f"missing from {name_list(lacking, most=5)}"
    kept = [key for key in spelling if key not in dropped]
    gap_text = "; ".join(
        f"{name_list(absent, most=10)} from {lacking}" for lacking, absent in [*gaps.items()][:5]
    )
    if not kept:
        detail = f"Missing: {gap_text}" if gaps else f"Channels: {name_list(spelling.values())}"
        raise ValueError(
            f"No marker is in every file, starting with {files[0].path}. Read one panel at a "
            f"time, or name channels with markers=. {detail}."
        )
    if gaps:
        fate = "are NaN where missing" if raw else "are left out"
        warn(f"Markers that some files lack {fate}: {gap_text}.")
    return Panel(
        [spelling[key] for key in kept],
        [[position.get(key, ABSENT) for key in kept] for position in positions],
        {spelling[key]: reason for key, reason in dropped.items()},
    )


def _column_names(files: Sequence[FcsFile]) -> list[list[str]]:
    """Each file's channel names. One that any file uses twice gets its detector in them all."""
    shared: set[str] = set()
    for file in files:
        counts = Counter(marker_key(channel.name) for channel in file.channels)
        shared.update(key for key, count in counts.items() if count > 1)
    all_names = []
    for file in files:
        names: dict[str, str] = {}
        for channel in file.channels:
            name = channel.name
            if marker_key(name) in shared and name != channel.detector:
                name = f"{name} ({channel.detector})"
            stem, copies = name, 1
            while marker_key(name) in names:
                copies += 1
                name = f"{stem} #{copies}"
            names[marker_key(name)] = name
        all_names.append(list(names.values()))
    return all_names


def _find(markers: list[str], file: FcsFile, names: list[str]) -> list[int]:
    """Each marker's column, by the first kind of name that any channel answers to."""
    found: dict[str, list[int]] = {}
    for aliases in (
        names,
        [f"{channel.name} ({channel.detector})" for channel in file.channels],
        [channel.name for channel in file.channels],
        [_METAL_PREFIX.sub("", channel.name) for channel in file.channels],
        [channel.detector for channel in file.channels],
    ):
        answering = defaultdict(list)
        for column, alias in enumerate(aliases):
            answering[marker_key(alias)].append(column)
        found = answering | found
    missing = [marker for marker in markers if marker_key(marker) not in found]
    if missing:
        raise ValueError(
            f"{file.path} lacks the markers {name_list(missing)}. It has {name_list(names, 100)}."
        )
    columns: dict[int, str] = {}
    for marker in markers:
        column, *others = found[marker_key(marker)]
        if others:
            choices = name_list(names[each] for each in (column, *others))
            raise ValueError(f"{file.path} has more than one {marker!r}: choose from {choices}.")
        if column in columns:
            raise ValueError(f"{columns[column]!r} and {marker!r} are one channel of {file.path}.")
        columns[column] = marker
    return list(columns)
