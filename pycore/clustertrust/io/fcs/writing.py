"""Labelled copies of FCS files, for FlowJo and its like."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.threads import imap_threads
from clustertrust._utils.messages import Message, Option, name_list
from clustertrust._utils.options import check_flag
from clustertrust._utils.progress import progress
from clustertrust.io.atomic import atomic_path, derived_mode
from clustertrust.io.fcs.appending import append_channels
from clustertrust.io.fcs.header import FcsFile, check_files
from clustertrust.io.fcs.key import KEY, is_key, write_key
from clustertrust.io.fcs.label_channels import (
    AddedChannel,
    check_table,
    flag_channel,
    label_channels,
    number_clusters,
)
from clustertrust.io.fcs.listing import PathLike, Paths
from clustertrust.io.fcs.same_events import check_same_events, find_data_set
from clustertrust.io.fcs.sources import Sources, recorded_ids


def write_fcs(
    paths: Paths,
    table: pd.DataFrame,
    folder: PathLike,
    *,
    overwrite: bool = False,
    dataset: int | None = None,
    offsets: str | None = None,
) -> list[Path]:
    """Write copies of FCS files with `cluster`, `state` and `confidence` channels added.

    The original values and keywords are kept. Everything is checked before the first copy is
    written, each copy appears whole or not at all, and an input is never overwritten.

    Parameters
    ----------
    paths : path or list of paths
        The originals, as they were given to `read_fcs`. Those with no row in `table` are skipped.
    table : DataFrame
        Columns `cluster`, `state` and `confidence`, indexed by (sample, event), as from
        `model.annotate(cells)`. Clusters keep their numbers, also as text, and names are numbered
        from 1. The states MERGE, ORBIT and ESCAPE are 1, 2 and 3. An event with no row gets
        cluster -1, state 0 and confidence 0. A table that was made from other files of the same
        names is refused. If it comes from cleaned cells, a channel `flag` says what each event
        is: 0 a cell, 1 debris, 2 a doublet, 3 dead and 4 a bead.
    folder : path
        Where the copies go, as `<sample>.fcs`, with `cluster_key.csv`, which says what their
        numbers stand for. It is made if need be.
    overwrite : bool
        Replace files of the same name in `folder`.
    dataset, offsets
        As for `read_fcs`. By default, the data set is the one that `table` was made from.

    Returns
    -------
    list of Path
        The copies.
    """
    check_table(table)
    files = check_files(paths, dataset=dataset, offsets=offsets)
    rows = _rows_by_sample(table)
    unknown = sorted(rows.keys() - {file.sample for file in files})
    if unknown:
        raise ValueError(
            f"table has samples that match no file: {name_list(unknown)}. The files give "
            f"{name_list(file.sample for file in files)}."
        )
    sources, numbers = Sources.of_table(table), number_clusters(table["cluster"])
    # A file with no events can have no rows. It is copied when all the others are.
    if all(file.sample in rows for file in files if file.n_events):
        rows = {file.sample: rows.get(file.sample, slice(0)) for file in files}
    labelled = [file for file in files if file.sample in rows]
    if not all(file.sample in sources.flags for file in labelled):  # copies must share a panel
        sources = sources.with_flags({})
    targets = copy_paths(labelled, folder, overwrite=overwrite, other_inputs=files)
    jobs = [_check(file, table.iloc[rows[file.sample]], numbers, sources) for file in labelled]
    written = imap_threads(lambda job: _write(*job, targets[job[0].sample]), jobs)
    copies = list(progress(written, "Writing", len(jobs)))
    write_key(copies[0].parent)
    return copies


def copy_paths(
    files: Sequence[FcsFile],
    folder: PathLike,
    *,
    overwrite: bool = False,
    other_inputs: Sequence[FcsFile] = (),
) -> dict[str, Path]:
    """Where each sample's copy goes, or an error if anything would be lost. Writes nothing."""
    check_flag("overwrite", overwrite)
    folder = Path(folder).expanduser().resolve()
    targets = {file.sample: folder / f"{file.sample}.fcs" for file in files}
    if not folder.exists():
        return targets
    if not folder.is_dir():
        raise NotADirectoryError(f"Cannot write copies into {folder}: it is a file.")
    for file in (*files, *other_inputs):
        # Either of an input and its target may be a link to the other.
        homes = (file.path.parent, file.path.resolve().parent)
        if any(map(folder.samefile, homes)) or _is_input(folder / f"{file.sample}.fcs", file):
            raise ValueError(
                f"{folder} holds the input {file.path.name}, and inputs are never overwritten. "
                "Write the copies to another folder."
            )
    existing = [target.name for target in targets.values() if target.exists()]
    if (folder / KEY).exists() and not is_key(folder / KEY):
        existing.append(KEY)
    if existing and not overwrite:
        raise FileExistsError(
            Message(
                f"{folder} already holds {name_list(existing, most=5)}. Choose another folder, or "
                "pass ",
                Option("overwrite", True),
                ".",
            )
        )
    return targets


def write_copy(
    file: FcsFile, table: pd.DataFrame, target: Path, numbers: Mapping[Any, int]
) -> Path:
    """Write one file's copy from its rows of the table. `numbers` come from `number_clusters`."""
    check_table(table)
    return _write(*_check(file, table, numbers, Sources.of_table(table)), target)


def _check(
    file: FcsFile, rows: pd.DataFrame, numbers: Mapping[Any, int], sources: Sources
) -> tuple[FcsFile, list[AddedChannel]]:
    """The data set that `rows` belong to, and the channels to add to it."""
    ids = recorded_ids(rows, file.sample, sources)
    file = find_data_set(file, ids)
    channels = label_channels(file, rows, numbers)
    check_same_events(file, ids, channels[0])
    if (codes := sources.flags_of(file)) is not None:
        channels.append(flag_channel(codes))
    return file, channels


def _write(file: FcsFile, channels: Sequence[AddedChannel], target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    if _is_input(target, file):
        raise ValueError(f"{target} is an input, and inputs are never overwritten.")
    with (
        atomic_path(target, derived_mode([file.path])) as temporary,
        temporary.open("wb") as stream,
    ):
        append_channels(file, channels, stream)
    return target


def _is_input(target: Path, file: FcsFile) -> bool:
    return target.exists() and target.samefile(file.path)


def _rows_by_sample(table: pd.DataFrame) -> dict[str, slice | np.ndarray]:
    """Slices where a sample's rows are together, as they usually are, so that none is copied."""
    samples, codes = table.index.levels[0], table.index.codes[0]
    if not len(table) or codes.min() < 0:
        raise ValueError("table must have one or more rows, each with a sample.")
    groups = rows_by_group(codes, len(samples))
    return {
        str(sample): slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        for sample, rows in zip(samples, groups, strict=True)
        if len(rows)
    }
