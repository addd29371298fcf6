"""From FCS files to a table that is ready to cluster."""

import copy
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.threads import imap_threads
from clustertrust._utils.markers import STATE_MARKERS
from clustertrust._utils.matrix import MAX_CELLS, MAX_DENSE_VALUES
from clustertrust._utils.messages import Message, Option, Position
from clustertrust._utils.options import check_flag
from clustertrust._utils.progress import progress
from clustertrust.io.fcs import cleanup_record
from clustertrust.io.fcs.aligning import align_block, align_plan
from clustertrust.io.fcs.cleaning import Clean
from clustertrust.io.fcs.cleanup_record import count_kinds, describe_flagged, flagged_table
from clustertrust.io.fcs.events import (
    blocks,
    event_index,
    read_records,
    scaled_values,
    stored_values,
)
from clustertrust.io.fcs.header import FcsFile, check_files
from clustertrust.io.fcs.listing import Paths
from clustertrust.io.fcs.panel import ABSENT
from clustertrust.io.fcs.planning import Plan, Reading, plan_reading
from clustertrust.io.fcs.provenance import take_fingerprint
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.sample_sheet import read_metadata
from clustertrust.io.sheets import Sheet
from clustertrust.preprocessing.cleanup.gates import CELL
from clustertrust.preprocessing.recipe import Cofactor, Recipe


def read_fcs(
    paths: Paths,
    *,
    markers: Iterable[str] | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | Sheet | None = None,
    raw: bool = False,
    recipe: Mapping[str, Any] | None = None,
    verbose: bool = True,
    panel: Sheet | None = None,
    clean: Clean | None = None,
    dataset: int | None = None,
    offsets: str | None = None,
    metadata: Sheet | None = None,
) -> pd.DataFrame:
    """Read FCS files into one table that is ready to cluster.

    Each file gets its stored scaling, its own spillover compensation, the clean-up and then
    arcsinh. All files are checked before the first is read.

    Parameters
    ----------
    paths : path or list of paths
        Files, or folders whose .fcs and .lmd files are meant.
    markers : list of str, optional
        The markers to cluster, by stain or detector name, in any case. By default, those that all
        files share. Time, scatter, DNA, viability and other channels that hold no antigen are
        left out, and the recipe says why.
    panel : DataFrame or path, optional
        A sheet with a row per channel, and the columns `channel` (or CATALYST's `fcs_colname`),
        `marker` (`antigen`) and optionally `class` (`marker_class`) and `synonyms`. Channels of
        one marker are joined across files. The class is "type" for a marker to cluster, "state"
        for one to read and summarise only, "none", or a role such as "viability".
    transform : {"auto", "arcsinh", "none"}, optional
        The default, "auto", applies arcsinh unless a file's keywords and range of values show that
        it was transformed before it was saved.
    cofactor : float or dict, optional
        Values become arcsinh(value / cofactor). The default, also for markers that a dict omits,
        is 5 for mass cytometry. For flow cytometry it is estimated for each marker from these
        files, so read files that are to be compared in one call, or by one `recipe`.
    compensate : bool, "available", DataFrame or path, optional
        True, the default, undoes the spillover that each file records, unless that has been done.
        Files that would stay uncompensated beside compensated ones are an error. "available"
        applies every matrix that there is, with neither check. A spillover matrix, with channel
        names on its columns, takes the place of the files' own.
    clean : bool or dict, optional
        True, the default, leaves out the debris, doublets, dead cells and beads that `flag_events`
        finds. A dict switches single steps off or gives their thresholds, in the files' linear
        units, as in ``{"debris": 30_000, "doublet": False}``. The other steps are "dead" and
        "bead". `clustertrust.plot.cleanup` draws the gates.
    raw : bool
        Give every event and channel as stored, in float64.
    recipe : dict, optional
        A model's `recipe_`, to read new files as its own were read. It takes the place of the
        defaults of the options above.
    dataset : int, optional
        Which data set to read from files that hold several, counting from 1. The default is the
        first. In an LMD file, the second has the same events at full resolution.
    offsets : {"header", "text"}, optional
        Which to believe where a file's HEADER and TEXT disagree on where its events start, and
        both could be right.
    metadata : DataFrame or path, optional
        A sheet with a row per sample. If it has a column `batch`, the batches are aligned as by
        `align_batches`, with its columns `condition` and `control` if it has them. Where `recipe`
        has an alignment, new batches are aligned to the recipe's, and without a sheet all new
        files count as one batch.
    verbose : bool
        Print to standard error what was done and left out.

    Returns
    -------
    DataFrame
        float32 values, indexed by (sample, event). `attrs["recipe"]` is the recipe and
        `attrs["report"]` the printed text. By `attrs["fingerprint"]`, a model knows whether the
        recipe still describes the values. `attrs["state_markers"]` lists the columns that every
        call of this package leaves out of its distances.
    """
    check_flag("verbose", verbose)
    plan = plan_aligned_reading(
        check_files(paths, dataset=dataset, offsets=offsets),
        markers=markers,
        panel=panel,
        transform=transform,
        cofactor=cofactor,
        compensate=compensate,
        clean=clean,
        raw=raw,
        recipe=recipe,
        metadata=metadata,
    )
    files = [reading.file for reading in plan.readings]
    n_events = sum(file.n_events for file in files)
    if n_events > MAX_CELLS or n_events * len(plan.recipe["markers"]) > MAX_DENSE_VALUES:
        raise ValueError(
            f"The files hold {n_events:,} events, past one table's limit of {MAX_CELLS:,} rows and "
            f"{MAX_DENSE_VALUES:,} values. Read fewer at a time."
        )
    events = [_all_events(reading) for reading in plan.readings]
    cells, codes = _read(plan.readings, events, plan.files)
    is_cell = np.concatenate(list(codes.values())) == CELL
    cells.attrs |= {"report": plan.report, "fingerprint": take_fingerprint(cells, files, is_cell)}
    if plan.recipe["cleanup"]:
        flagged = flagged_table(plan, {sample: count_kinds(own) for sample, own in codes.items()})
        cells.attrs[cleanup_record.ATTRIBUTE] = cleanup_record.to_text(flagged, plan)
        cells.attrs["report"] += f"\n{describe_flagged(flagged)}"
    if verbose:
        print(cells.attrs["report"], file=sys.stderr)
    return cells


def plan_aligned_reading(
    files: Sequence[FcsFile], *, metadata: Sheet | None = None, **options: Any
) -> Plan:
    """Check every file, and fit any alignment of batches. The options are those of `read_fcs`."""
    sheet = None if metadata is None else read_metadata(metadata, [file.sample for file in files])
    if sheet is not None and options.get("raw"):
        raise ValueError(
            Message(Option("raw", True), " aligns no batches: leave out ", Option("metadata"), ".")
        )
    return align_plan(plan_reading(files, **options), sheet, read_file)


def read_file(reading: Reading, events: Iterable[int] | None = None) -> pd.DataFrame:
    """One file's part of the table, or only the cells among `events`, in the file's order."""
    if events is None:
        return _read([reading], [_all_events(reading)], [reading.file])[0]
    chosen = events if isinstance(events, np.ndarray) else np.fromiter(events, np.int64)
    if chosen.dtype.kind != "i" or (chosen[1:] <= chosen[:-1]).any():
        chosen = np.unique(chosen.astype(np.int64))
    if len(chosen) and not 0 <= chosen[0] <= chosen[-1] < reading.file.n_events:
        raise ValueError(
            Message(
                f"{reading.file.path} has only events ",
                Position(0),
                " to ",
                Position(reading.file.n_events - 1),
                ".",
            )
        )
    return _read([reading], [chosen], [reading.file])[0]


def table_attrs(
    recipe: Recipe, files: Sequence[FcsFile], codes: dict[str, np.ndarray] | None = None
) -> dict[str, Any]:
    """What a table that was read from `files` by `recipe` carries. `codes` are of all events."""
    sources = Sources.of_files(files)
    if codes is not None and recipe["cleanup"]:
        sources = sources.with_flags({file.sample: np.empty(0, np.int8) for file in files} | codes)
    state = {STATE_MARKERS: list(recipe["state_markers"])} if recipe["state_markers"] else {}
    return {"recipe": copy.deepcopy(recipe), "sources": sources.to_text()} | state


def _all_events(reading: Reading) -> np.ndarray:
    return np.arange(reading.file.n_events, dtype=np.min_scalar_type(-reading.file.n_events - 1))


def _read(
    readings: Sequence[Reading], events: Sequence[np.ndarray], files: Sequence[FcsFile]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The cells among `events`, and by sample what each of those events is.

    `files` also has those with no events, which stay among the index's samples.
    """
    recipe, samples = readings[0].recipe, [reading.file.sample for reading in readings]
    sizes = list(map(len, events))
    shape = (sum(sizes), len(recipe["markers"]))
    values = np.empty(shape, np.float64 if recipe["raw"] else np.float32)
    all_codes = np.full(len(values), CELL, np.int8)
    tasks, start = [], 0
    for reading, chosen in zip(readings, events, strict=True):
        runs = blocks(reading.file)
        for run in np.split(chosen, chosen.searchsorted([run.start for run in runs[1:]])):
            if len(run):
                tasks.append((reading, run, slice(start, start + len(run))))
                start += len(run)

    def fill(task: tuple[Reading, np.ndarray, slice]) -> slice:
        reading, run, rows = task
        return slice(rows.start, rows.start + _fill(reading, run, values[rows], all_codes[rows]))

    n_cells = 0
    for rows in progress(imap_threads(fill, tasks), "Reading", len(tasks)):
        if rows.start > n_cells:  # close the gap that flagged events have left
            values[n_cells : n_cells + rows.stop - rows.start] = values[rows]
        n_cells += rows.stop - rows.start

    codes = dict(zip(samples, np.split(all_codes, np.cumsum(sizes)[:-1]), strict=True))
    kept = {file.sample: np.empty(0, np.int8) for file in files}
    kept |= {name: own[codes[name] == CELL] for name, own in zip(samples, events, strict=True)}
    index = event_index(list(kept), list(kept.values()))
    cells = pd.DataFrame(values[:n_cells], index, recipe["markers"], copy=False)
    is_whole = sizes == [reading.file.n_events for reading in readings]
    cells.attrs = table_attrs(recipe, files, codes if is_whole else None)
    return cells, codes


# A NaN or infinity in a file is passed on, for the check of a matrix to name its row.
@np.errstate(all="ignore")
def _fill(reading: Reading, events: np.ndarray, out: np.ndarray, codes: np.ndarray) -> int:
    """Put the cells among `events` at the start of `out`, set `codes`, and count the cells."""
    records = read_records(reading.file, slice(int(events[0]), int(events[-1]) + 1))
    if len(events) < len(records):
        records = records[events - events[0]]
    stored = stored_values(reading.file, records)
    recipe = reading.recipe
    if recipe["raw"]:
        out[:] = stored.take(reading.columns, axis=1)
        out[:, np.equal(reading.columns, ABSENT)] = np.nan
        return len(out)
    columns = list(dict.fromkeys([*reading.columns, *reading.cleaning.columns.values()]))
    values = linear_values(reading, stored, columns)
    if reading.cleaning.gates:
        codes[:] = reading.cleaning.flag(values, columns)
        values = values[codes == CELL]
    values, out = values[:, : len(reading.columns)], out[: len(values)]
    if recipe["transform"] == "none" or reading.already_transformed:
        out[:] = values
    else:
        cofactors = np.array([recipe["cofactors"][name] for name in recipe["markers"]], np.float32)
        np.arcsinh(np.divide(values, cofactors, out=out), out=out)
    align_block(out, reading)
    return len(out)


@np.errstate(all="ignore")
def linear_values(reading: Reading, stored: np.ndarray, columns: list[int]) -> np.ndarray:
    """Some channels of `stored` events, scaled and compensated."""
    values = scaled_values(reading.file, stored, columns, np.float32)
    if compensation := reading.compensation:
        _, own, dyes = np.intersect1d(columns, compensation.columns, return_indices=True)
        # In float64, since a dim marker is the small difference of two bright channels.
        mixed = scaled_values(reading.file, stored, compensation.columns)
        values[:, own] = mixed @ compensation.inverse[:, dyes]
    return values
