"""Which channel of each file holds which marker, and why the others are left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import Message, Option, name_list, warn
from clustertrust.io.fcs.channel_names import uncompensated, without_metal, without_tags, words
from clustertrust.io.fcs.header import Channel, FcsFile
from clustertrust.io.fcs.panel_sheet import NONE, ROLES, STATE, TYPE, Row, match_rows, renamed
from clustertrust.io.fcs.roles import Role, find_roles, spectral_detectors

ABSENT = -1


@dataclass(frozen=True)
class Layout:
    """One file's channels, as a cohort sees them."""

    file: FcsFile  # with a panel sheet's markers as its stains
    rows: list[Row | None]  # of that sheet
    roles: list[Role]
    names: list[str]  # no two alike


@dataclass(frozen=True)
class Panel:
    """The markers to read, where each file keeps them, and why the others are left out."""

    markers: list[str]
    state_markers: list[str]  # those of `markers` that are not to be clustered
    columns: list[list[int]]  # by file, then by marker
    left_out: dict[str, list[str]]  # by reason


def lay_out(
    files: Sequence[FcsFile], probes: Sequence[np.ndarray], sheet: list[Row], *, raw: bool
) -> list[Layout]:
    """Give the channels of each file their names and roles."""
    rows = [match_rows(file, sheet) for file in files]
    _warn_of_swaps(files, rows, sheet)
    files = list(map(renamed, files, rows))
    roles = [
        list(map(_role_by_sheet, file.channels, find_roles(file, probe), own))
        for file, probe, own in zip(files, probes, rows, strict=True)
    ]
    # A marker keeps its plain name beside its height, unless both are columns of the table.
    is_copy = [[role.is_copy and not raw for role in own] for own in roles]
    return list(map(Layout, files, rows, roles, _column_names(files, is_copy)))


def check_sheet_fits(layouts: Sequence[Layout], sheet: list[Row]) -> None:
    """Refuse a sheet of another panel, and point out the markers that no file has."""
    found = {marker_key(row.marker) for layout in layouts for row in layout.rows if row}
    if not found:
        file = layouts[0].file
        raise ValueError(
            f"No row of the panel sheet names a channel of {file.path}. The sheet has "
            f"{name_list(row.channel for row in sheet)}, and the file has "
            f"{name_list(channel.detector for channel in file.channels)}."
        )
    used = [row for row in sheet if row.marker and row.marker_class in ("", TYPE, STATE)]
    if unmatched := [row.channel for row in used if marker_key(row.marker) not in found]:
        warn(f"The panel sheet names channels that no file has: {name_list(unmatched)}.")


def shared_panel(layouts: Sequence[Layout], *, raw: bool) -> Panel:
    """The markers that all files share, or every channel if `raw`."""
    names = [layout.names for layout in layouts] if raw else _joined_names(layouts)
    positions = [{marker_key(name): column for column, name in enumerate(own)} for own in names]
    spelling: dict[str, str] = {}
    uses: dict[str, list[str]] = defaultdict(list)
    for layout, own, position in zip(layouts, names, positions, strict=True):
        own_uses = _uses(layout)
        for key, column in position.items():
            spelling.setdefault(key, own[column])
            uses[key].append(own_uses[column])
    # What is a marker in any file is kept, since a dim sample proves nothing.
    use = {key: next((u for u in (STATE, TYPE) if u in own), own[0]) for key, own in uses.items()}
    dropped = {} if raw else {key: why for key, why in use.items() if why not in (TYPE, STATE)}
    gaps = defaultdict(list)
    for key, name in spelling.items():
        lacking = [
            layout.file.path.name
            for layout, own in zip(layouts, positions, strict=True)
            if key not in own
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
            Message(
                f"No marker is in every file, starting with {layouts[0].file.path}. Read one "
                "panel at a time, or name channels with ",
                Option("markers"),
                f". {detail}.",
            )
        )
    if gaps:
        fate = "are NaN where missing" if raw else "are left out"
        warn(f"Markers that some files lack {fate}: {gap_text}.")
    panel = Panel(
        [spelling[key] for key in kept],
        [spelling[key] for key in kept if use[key] == STATE],
        [[position.get(key, ABSENT) for key in kept] for position in positions],
        group_names((spelling[key], why) for key, why in dropped.items()),
    )
    if not raw:
        _warn_of_raw_detectors(layouts, panel)
    return panel


def named_panel(layouts: Sequence[Layout], markers: list[str], state: list[str]) -> Panel:
    """The given `markers`, which every file must have. Those in `state` are left out if not."""
    answers = list(map(_answers, layouts))
    missing = {
        marker: f"missing from {name_list(lacking, most=5)}"
        for marker in state
        if (
            lacking := [
                layout.file.path.name
                for layout, own in zip(layouts, answers, strict=True)
                if not _candidates(marker, own)
            ]
        )
    }
    if missing:
        warn(f"State markers that some files lack are left out: {name_list(missing)}.")
    markers = [marker for marker in markers if marker not in missing]
    columns = [_find(markers, layout, own) for layout, own in zip(layouts, answers, strict=True)]
    first = layouts[0]
    unused = [
        (name, "not asked for" if use in (TYPE, STATE) else use)
        for column, (name, use) in enumerate(zip(first.names, _uses(first), strict=True))
        if column not in columns[0] and name not in missing
    ]
    state = [marker for marker in state if marker not in missing]
    return Panel(markers, state, columns, group_names([*unused, *missing.items()]))


def other_state_markers(layout: Layout, markers: list[str]) -> list[str]:
    """The panel sheet's state markers in a file, except those that `markers` asks to cluster."""
    asked = _find(markers, layout, _answers(layout))
    return [
        layout.names[column]
        for column, use in enumerate(_uses(layout))
        if use == STATE and column not in asked
    ]


def group_names[Value](pairs: Iterable[tuple[str, Value]]) -> dict[Value, list[str]]:
    """The names that go with each value."""
    groups: dict[Value, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(value, []).append(name)
    return groups


def _role_by_sheet(channel: Channel, role: Role, row: Row | None) -> Role:
    if row is None or role is Role.UNCOMPENSATED:
        return role
    if role is Role.PULSE and marker_key(row.channel) != marker_key(channel.detector):
        return role
    if row.marker_class in (TYPE, STATE):
        return role if role.is_marker else Role.MARKER
    if not row.marker and not row.marker_class and channel.name == channel.detector:
        return Role.UNSTAINED if role.is_marker else role
    return ROLES.get(row.marker_class, role)


def _uses(layout: Layout) -> list[str]:
    """For each channel TYPE, STATE, or the reason to leave it out."""
    # A sheet that picks type markers is the whole panel. Any other one only adds to the files.
    is_whole = any(row and row.marker_class == TYPE for row in layout.rows)

    def use(role: Role, row: Row | None) -> str:
        if not role.is_marker:
            return str(role)
        if row is None:
            return "not in the panel sheet" if is_whole else TYPE
        if row.marker_class == NONE:
            return "neither type nor state in the panel sheet"
        return STATE if row.marker_class == STATE else TYPE

    return list(map(use, layout.roles, layout.rows))


def _column_names(files: Sequence[FcsFile], is_copy: list[list[bool]]) -> list[list[str]]:
    """Each file's channel names. One that any file uses twice gets its detector in them all."""
    shared: set[str] = set()
    for file, copies in zip(files, is_copy, strict=True):
        counts = Counter(
            marker_key(channel.name)
            for channel, copy in zip(file.channels, copies, strict=True)
            if not copy
        )
        shared.update(key for key, count in counts.items() if count > 1)
    all_names = []
    for file, copies in zip(files, is_copy, strict=True):
        names: dict[str, str] = {}
        for channel, copy in zip(file.channels, copies, strict=True):
            name = channel.name
            if (copy or marker_key(name) in shared) and name != channel.detector:
                name = f"{name} ({channel.detector})"
            stem, n_copies = name, 1
            while marker_key(name) in names:
                n_copies += 1
                name = f"{stem} #{n_copies}"
            names[marker_key(name)] = name
        all_names.append(list(names.values()))
    return all_names


def _antigen(channel: Channel) -> str:
    """The name without its metal or dye: CD3, for 170Er_CD3 and CD3 FITC."""
    is_stain = channel.name != channel.detector
    rest = without_tags(channel.name) if is_stain else without_metal(uncompensated(channel.name))
    return rest if words(rest).strip("0123456789 ") else channel.name


def _joined_names(layouts: Sequence[Layout]) -> list[list[str]]:
    """Each file's names, with just the antigen for one that the files tag in different ways."""
    antigens = [
        {
            column: _antigen(channel)
            for column, channel in enumerate(layout.file.channels)
            if not layout.roles[column].is_copy
        }
        for layout in layouts
    ]
    spellings = defaultdict(set)
    ambiguous: set[str] = set()
    for layout, own in zip(layouts, antigens, strict=True):
        counts = Counter(map(marker_key, own.values()))
        ambiguous.update(key for key, count in counts.items() if count > 1)
        for column, antigen in own.items():
            spellings[marker_key(antigen)].add(marker_key(layout.names[column]))
    joined = {key for key, names in spellings.items() if len(names) > 1} - ambiguous
    all_names = []
    for layout, own in zip(layouts, antigens, strict=True):
        names = list(layout.names)
        for column, antigen in own.items():
            if marker_key(antigen) in joined:
                # The uncompensated copy of Comp-FL1-A gives up the name FL1-A.
                names = [f"{name} (copy)" if name == antigen else name for name in names]
                names[column] = antigen
        all_names.append(names)
    return all_names


def _answers(layout: Layout) -> dict[str, list[int]]:
    """The columns that answer to each name, by the first kind of name that any channel has."""
    channels = layout.file.channels
    found: dict[str, list[int]] = {}
    for aliases in (
        layout.names,
        [f"{channel.name} ({channel.detector})" for channel in channels],
        [channel.name for channel in channels],
        [without_metal(channel.name) for channel in channels],
        [channel.detector for channel in channels],
        list(map(_antigen, channels)),
        [uncompensated(channel.detector) for channel in channels],
    ):
        keys = ((column, marker_key(alias)) for column, alias in enumerate(aliases))
        answering = defaultdict(list)
        for column, key in keys:
            answering[key].append(column)
        found = answering | found
    return {
        key: [column for column in columns if not layout.roles[column].is_copy] or columns
        for key, columns in found.items()
    }


def _candidates(marker: str, answers: dict[str, list[int]]) -> list[int]:
    """The channels of that name or, failing that, of that antigen on another metal."""
    names = [marker, without_metal(uncompensated(marker))]
    return next((answers[key] for key in map(marker_key, names) if key and key in answers), [])


def _find(markers: list[str], layout: Layout, answers: dict[str, list[int]]) -> list[int]:
    path, names = layout.file.path, layout.names
    if missing := [marker for marker in markers if not _candidates(marker, answers)]:
        raise ValueError(
            f"{path} lacks the markers {name_list(missing)}. It has {name_list(names, 100)}."
        )
    columns: dict[int, str] = {}
    for marker in markers:
        column, *others = _candidates(marker, answers)
        if others:
            choices = name_list(names[each] for each in (column, *others))
            raise ValueError(f"{path} has more than one {marker!r}: choose from {choices}.")
        if column in columns:
            raise ValueError(f"{columns[column]!r} and {marker!r} are one channel of {path}.")
        columns[column] = marker
    return list(columns)


def _warn_of_swaps(
    files: Sequence[FcsFile], rows: list[list[Row | None]], sheet: list[Row]
) -> None:
    """The sheet wins over a file's own stain, but a file of another layout would be misread."""
    markers = {marker_key(row.marker) for row in sheet}
    for file, own in zip(files, rows, strict=True):
        swaps = [
            f"{channel.detector} is {channel.stain!r} in the file and {row.marker!r} in the sheet"
            for channel, row in zip(file.channels, own, strict=True)
            if row and row.marker and channel.stain
            if marker_key(_antigen(channel)) in markers - {marker_key(row.marker)}
        ]
        if swaps:
            warn(f"The panel sheet overrules the stains of {file.path}: {'; '.join(swaps[:5])}.")
            return


def _warn_of_raw_detectors(layouts: Sequence[Layout], panel: Panel) -> None:
    raw = [
        layout.file.path.name
        for layout, columns in zip(layouts, panel.columns, strict=True)
        if 2 * len(set(spectral_detectors(layout.file)) & set(columns)) > len(columns)
    ]
    if raw:
        warn(
            f"The channels of {name_list(raw, most=5)} are spectral detectors that were never "
            "unmixed, so each holds the light of many dyes. Unmix the files in the instrument's "
            "software, and read those."
        )
