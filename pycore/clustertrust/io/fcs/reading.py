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
from clustertrust._utils.options import check_flag
from clustertrust._utils.progress import progress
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
from clustertrust.io.fcs.planning import Reading, plan_reading
from clustertrust.io.fcs.provenance import take_fingerprint
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.sheets import Sheet
from clustertrust.preprocessing.recipe import Cofactor, Recipe


def read_fcs(
    paths: Paths,
    *,
    markers: Iterable[str] | None = None,
    panel: Sheet | None = None,
    transform: str | None = None,
    cofactor: Cofactor | None = None,
    compensate: bool | Sheet | None = None,
    raw: bool = False,
    recipe: Mapping[str, Any] | None = None,
    dataset: int | None = None,
    offsets: str | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Read FCS files into one table that is ready to cluster.

    Each file gets its stored scaling, its own spillover compensation and then arcsinh. All files
    are checked before the first is read.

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
        is 5 for mass and 150 for flow cytometry.
    compensate : bool, "available", DataFrame or path, optional
        True, the default, undoes the spillover that each file records, unless that has been done.
        Files that would stay uncompensated beside compensated ones are an error. "available"
        applies every matrix that there is, with neither check. A spillover matrix, with channel
        names on its columns, takes the place of the files' own.
    raw : bool
        Give every channel as stored, in float64.
    recipe : dict, optional
        A model's `recipe_`, to read new files as its own were read. It takes the place of the
        defaults of the options above.
    dataset : int, optional
        Which data set to read from files that hold several, counting from 1. The default is the
        first. In an LMD file, the second has the same events at full resolution.
    offsets : {"header", "text"}, optional
        Which to believe where a file's HEADER and TEXT disagree on where its events start, and
        both could be right.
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
    plan = plan_reading(
        check_files(paths, dataset=dataset, offsets=offsets),
        markers=markers,
        panel=panel,
        transform=transform,
        cofactor=cofactor,
        compensate=compensate,
        raw=raw,
        recipe=recipe,
    )
    files = [reading.file for reading in plan.readings]
    n_events = sum(file.n_events for file in files)
    if n_events > MAX_CELLS or n_events * len(plan.recipe["markers"]) > MAX_DENSE_VALUES:
        raise ValueError(
            f"The files hold {n_events:,} events, past one table's limit of {MAX_CELLS:,} rows and "
            f"{MAX_DENSE_VALUES:,} values. Read fewer at a time."
        )
    cells = _read(plan.readings, [_all_events(reading) for reading in plan.readings], plan.files)
    cells.attrs |= {"report": plan.report, "fingerprint": take_fingerprint(cells, files)}
    if verbose:
        print(plan.report, file=sys.stderr)
    return cells


def read_file(reading: Reading, events: Iterable[int] | None = None) -> pd.DataFrame:
    """One file's part of the table, or only the rows of `events`, in the file's order."""
    if events is None:
        return _read([reading], [_all_events(reading)], [reading.file])
    chosen = events if isinstance(events, np.ndarray) else np.fromiter(events, np.int64)
    if chosen.dtype.kind != "i" or (chosen[1:] <= chosen[:-1]).any():
        chosen = np.unique(chosen.astype(np.int64))
    if len(chosen) and not 0 <= chosen[0] <= chosen[-1] < reading.file.n_events:
        raise ValueError(f"{reading.file.path} has only events 0 to {reading.file.n_events - 1}.")
    return _read([reading], [chosen], [reading.file])


def table_attrs(recipe: Recipe, files: Sequence[FcsFile]) -> dict[str, Any]:
    """What a table that was read from `files` by `recipe` carries."""
    state = {STATE_MARKERS: list(recipe["state_markers"])} if recipe["state_markers"] else {}
    return {"recipe": copy.deepcopy(recipe), "sources": Sources.of_files(files).to_text()} | state


def _all_events(reading: Reading) -> np.ndarray:
    return np.arange(reading.file.n_events, dtype=np.min_scalar_type(-reading.file.n_events - 1))


def _read(
    readings: Sequence[Reading], events: Sequence[np.ndarray], files: Sequence[FcsFile]
) -> pd.DataFrame:
    """`files` also has those with no events, which stay among the index's samples."""
    recipe = readings[0].recipe
    by_sample = {file.sample: np.empty(0, np.int8) for file in files}
    by_sample |= zip((reading.file.sample for reading in readings), events, strict=True)
    index = event_index(list(by_sample), list(by_sample.values()))
    shape = (len(index), len(recipe["markers"]))
    values = np.empty(shape, np.float64 if recipe["raw"] else np.float32)
    tasks, filled = [], 0
    for reading, chosen in zip(readings, events, strict=True):
        runs = blocks(reading.file)
        for run in np.split(chosen, chosen.searchsorted([run.start for run in runs[1:]])):
            if len(run):
                tasks.append((reading, run, values[filled : filled + len(run)]))
                filled += len(run)
    for _ in progress(imap_threads(lambda task: _fill(*task), tasks), "Reading", len(tasks)):
        pass
    cells = pd.DataFrame(values, index, recipe["markers"], copy=False)
    cells.attrs = table_attrs(recipe, files)
    return cells


# A NaN or infinity in a file is passed on, for the check of a matrix to name its row.
@np.errstate(all="ignore")
def _fill(reading: Reading, events: np.ndarray, out: np.ndarray) -> None:
    records = read_records(reading.file, slice(int(events[0]), int(events[-1]) + 1))
    if len(events) < len(records):
        records = records[events - events[0]]
    stored = stored_values(reading.file, records)
    recipe = reading.recipe
    if recipe["raw"]:
        out[:] = stored.take(reading.columns, axis=1)
        out[:, np.equal(reading.columns, ABSENT)] = np.nan
    elif recipe["transform"] == "none" or reading.already_transformed:
        out[:] = _linear_values(reading, stored)
    else:
        cofactors = np.array([recipe["cofactors"][name] for name in recipe["markers"]], np.float32)
        np.arcsinh(np.divide(_linear_values(reading, stored), cofactors, out=out), out=out)


def _linear_values(reading: Reading, stored: np.ndarray) -> np.ndarray:
    values = scaled_values(reading.file, stored, reading.columns, np.float32)
    if compensation := reading.compensation:
        _, markers, dyes = np.intersect1d(
            reading.columns, compensation.columns, return_indices=True
        )
        # In float64, since a dim marker is the small difference of two bright channels.
        mixed = scaled_values(reading.file, stored, compensation.columns)
        values[:, markers] = mixed @ compensation.inverse[:, dyes]
    return values
