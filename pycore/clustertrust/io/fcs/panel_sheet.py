"""A panel sheet, which names channels, joins synonyms and says what each marker is for."""

import re
from dataclasses import dataclass, replace

from clustertrust._utils.markers import marker_key
from clustertrust._utils.messages import name_list
from clustertrust.io.fcs.channel_names import (
    detector_key,
    isotope,
    pulse,
    without_metal,
    without_tags,
    words,
)
from clustertrust.io.fcs.header import Channel, FcsFile
from clustertrust.io.fcs.roles import Role
from clustertrust.io.sheets import Sheet, read_sheet, sheet_error
from clustertrust.preprocessing.recipe import PanelSheet

TYPE, STATE, NONE = "type", "state", "none"
# A class may also be a role, such as "viability", for a channel whose name does not show it.
ROLES = {str(role): role for role in Role if role is not Role.MARKER and not role.is_copy}

_COLUMNS = {
    "channel": [
        *("fcs_colname", "channel", "channels", "channel name", "detector", "parameter", "$PnN"),
        *("metal", "isotope", "fluorochrome", "fluorophore", "old name", "name"),
    ],
    "marker": [
        *("antigen", "marker", "markers", "marker name", "target", "antibody", "new name"),
        *("stain", "desc", "$PnS"),
    ],
    "class": ["marker_class", "class", "marker type", "role", "type"],
    "synonyms": ["synonyms", "synonym", "aliases", "alias"],
}
_CLASSES = {words(name): name for name in ("", TYPE, STATE, NONE, *ROLES)}
_CLASSES |= {"lineage": TYPE, "functional": STATE, "beads": "bead", "live dead": "viability"}


@dataclass(frozen=True)
class Row:
    """One name that the sheet knows, the marker that it stands for, and that marker's class."""

    channel: str
    marker: str
    marker_class: str


def read_panel_sheet(sheet: Sheet) -> PanelSheet:
    """The sheet as a recipe keeps it, with a row for each channel or synonym."""
    table = read_sheet(sheet, "panel", _COLUMNS, required=["marker"])
    if not table.columns.isin(["channel", "class", "synonyms"]).any():
        table["class"] = TYPE  # a plain list of the markers to use
    rows: dict[str, Row] = {}
    for _, line in table.iterrows():
        marker, given_class = line["marker"], line.get("class", "")
        if words(given_class) not in _CLASSES:
            raise sheet_error(
                sheet,
                "panel",
                f"{marker or line.get('channel')!r} has the class {given_class!r}. Use 'type', "
                f"'state' or 'none', or one of {name_list(ROLES)}",
            )
        synonyms = re.split(r"\s*[,;|]\s*", line.get("synonyms", ""))
        for name in filter(words, [line.get("channel") or marker, *synonyms]):
            row = Row(name, marker, _CLASSES[words(given_class)])
            earlier = rows.setdefault(marker_key(name), row)
            if replace(earlier, channel=name) != row:
                raise sheet_error(sheet, "panel", f"it has two rows for {name!r} that differ")
    return _by_column(list(rows.values()))


def join_sheets(new: PanelSheet, earlier: PanelSheet) -> PanelSheet:
    """The rows of both. Where they give the same channel, the new one counts."""
    taken = set(map(marker_key, new["channel"]))
    kept = [row for row in sheet_rows(earlier) if marker_key(row.channel) not in taken]
    return _by_column(sheet_rows(new) + kept)


def sheet_rows(sheet: PanelSheet) -> list[Row]:
    """A recipe's sheet, row by row."""
    return list(map(Row, sheet["channel"], sheet["marker"], sheet["marker_class"]))


def match_rows(file: FcsFile, rows: list[Row]) -> list[Row | None]:
    """Each channel's row: the first that gives its detector, else its stain, else its antigen."""
    if not rows:
        return [None] * len(file.channels)
    known: dict[object, Row] = {}
    for row in rows:
        known.setdefault(marker_key(row.channel), row)
    for row in rows:
        is_bare_metal = not words(without_metal(row.channel))
        known.setdefault(isotope(row.channel) if is_bare_metal else detector_key(row.channel), row)
    for row in rows:
        known.setdefault(marker_key(row.marker), row)
    return [
        next((known[key] for key in _keys(channel) if key and key in known), None)
        for channel in file.channels
    ]


def renamed(file: FcsFile, rows: list[Row | None]) -> FcsFile:
    """The file with the sheet's markers as its stains."""
    channels = tuple(
        replace(channel, stain=row.marker) if row and row.marker else channel
        for channel, row in zip(file.channels, rows, strict=True)
    )
    return replace(file, channels=channels)


def _by_column(rows: list[Row]) -> PanelSheet:
    return PanelSheet(
        channel=[row.channel for row in rows],
        marker=[row.marker for row in rows],
        marker_class=[row.marker_class for row in rows],
    )


def _keys(channel: Channel) -> list[object]:
    detector = channel.detector
    return [
        marker_key(detector),
        detector_key(detector),
        isotope(detector),
        marker_key(channel.stain),
        marker_key(without_tags(channel.name)),
        detector_key(pulse(detector)[0]),
    ]
