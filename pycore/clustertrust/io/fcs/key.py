"""The table beside labelled copies that says what their numbers stand for."""

import json
from collections import defaultdict
from pathlib import Path

import pandas as pd

from clustertrust.io.atomic import derived_mode
from clustertrust.io.fcs.header import read_header
from clustertrust.io.fcs.listing import PathLike
from clustertrust.io.fcs.sources import count_measured
from clustertrust.io.spreadsheets import write_csv

KEY = "cluster_key.csv"
COLUMNS = ["channel", "number", "name", "files"]


def write_key(folder: PathLike) -> Path:
    """Write the key of all copies in `folder`, from their own keywords, whenever they were made.

    Its column "files" is "all", or else names the copies that a row holds for.
    """
    folder = Path(folder).expanduser()
    legends = {path: rows for path in sorted(folder.glob("*.fcs")) if (rows := _legend(path))}
    holders = defaultdict(list)
    for path, rows in legends.items():
        for row in rows:
            holders[row].append(path.name)
    table = [
        (*row, "all" if len(names) == len(legends) else "; ".join(names))
        for row, names in sorted(holders.items())
    ]
    write_csv(pd.DataFrame(table, columns=COLUMNS), folder / KEY, derived_mode(legends))
    return folder / KEY


def is_key(path: Path) -> bool:
    """Whether `write_key` wrote this file, which may then be written anew."""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.readline(100).strip().replace('"', "").split(",") == COLUMNS


def _legend(path: Path) -> list[tuple[str, int, str]]:
    """Each added channel's numbers and names. Other files in the folder have none."""
    try:
        file = read_header(path, path.stem)
        return [
            (channel.name, int(number), name)
            for column, channel in list(enumerate(file.channels))[count_measured(file) :]
            for number, name in json.loads(file.keywords.get(f"p{column + 1}labels", "{}")).items()
        ]
    except (ValueError, OSError):
        return []
