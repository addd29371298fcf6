"""A cohort's passes over its files: to find the cells, to draw a sample, and to label them all.

Each file is a joblib job that holds only some of its events at a time, and is safe to repeat.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustertrust._compute.backend import concatenate
from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.threads import chunks, map_threads
from clustertrust._utils.jobs import run_jobs
from clustertrust._utils.labels import Labels
from clustertrust._utils.matrix import check_matrix
from clustertrust._utils.messages import Message, Option, message_of, name_list, warn
from clustertrust._utils.seeds import stream
from clustertrust.io.fcs.cleanup_record import count_kinds
from clustertrust.io.fcs.events import blocks, event_index, read_records, stored_values
from clustertrust.io.fcs.flagging import flag_file
from clustertrust.io.fcs.header import FcsFile
from clustertrust.io.fcs.label_channels import COLUMNS, number_clusters
from clustertrust.io.fcs.planning import Plan, Reading
from clustertrust.io.fcs.reading import read_file, table_attrs
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.fcs.writing import write_copy
from clustertrust.preprocessing.cleanup.gates import CELL
from clustertrust.preprocessing.recipe import Recipe
from clustertrust.toc.assignments import Assignments, Predictor
from clustertrust.toc.misfit import SAMPLE_CELLS, describe_misfit, misfit_warning
from clustertrust.toc.tables import cell_table, state_counts
from clustertrust.workflows.audit.medians import sample_medians
from clustertrust.workflows.audit.samples import add_empty_samples, sample_table

SAMPLE_STREAM = 200  # apart from TOC's and the audit's
VALUES_AT_ONCE = 20_000_000


def even_shares(sizes: np.ndarray, total: int) -> np.ndarray:
    """Split `total` evenly. What a small file cannot give falls to the larger ones."""
    shares = np.zeros(len(sizes), np.int64)
    for n_done, position in enumerate(np.argsort(sizes, kind="stable")):
        shares[position] = min(sizes[position], total // (len(sizes) - n_done))
        total -= shares[position]
    return shares


class Screening(NamedTuple):
    """What the first pass learnt of one file."""

    counts: np.ndarray  # of each kind of event
    cell_bits: np.ndarray  # packed, so that those of a whole cohort fit in memory

    def cells(self) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self.cell_bits))


def screen_files(plan: Plan) -> dict[str, Screening]:
    """By sample. A value that is not finite stops the run here, before any long work."""
    jobs = [(reading,) for reading in plan.readings]
    screenings = run_jobs(_screen_file, jobs, "Checking events", use_threads=False)
    return {one.file.sample: own for one, own in zip(plan.readings, screenings, strict=True)}


def draw_sample(
    plan: Plan, screenings: Mapping[str, Screening], size: int, seed: int
) -> pd.DataFrame:
    """`size` cells, or all if there are fewer, as `read_fcs` would give them."""
    files = [reading.file for reading in plan.readings]
    screened = [screenings[file.sample] for file in files]
    shares = even_shares(np.array([own.counts[CELL] for own in screened]), size)
    events = [
        np.sort(stream(seed, SAMPLE_STREAM, number).choice(own.cells(), share, replace=False))
        for number, (own, share) in enumerate(zip(screened, shares, strict=True))
    ]
    jobs = [(reading, own, True) for reading, own in zip(plan.readings, events, strict=True)]
    values = np.concatenate(run_jobs(_read_finite, jobs, "Sampling", use_threads=False))
    index = event_index([file.sample for file in files], events)
    cells = pd.DataFrame(values, index, plan.recipe["markers"], copy=False)
    cells.attrs = table_attrs(plan.recipe, plan.files)
    return cells


def label_files(
    predictor: Predictor, device: str, plan: Plan, targets: Mapping[str, Path]
) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame, dict[str, str]]:
    """Counts by cluster and state, `Audit.samples` and `Audit.sample_medians`.

    Last comes what is amiss with the files that fit badly. A sample with a target is copied there.
    """
    labeller = _Labeller(predictor, device)
    jobs = [(reading, targets.get(reading.file.sample)) for reading in plan.readings]
    # One file at a time, on all cores, so that memory does not grow with their number.
    counted = run_jobs(labeller.label_file, jobs, "Labelling", use_threads=False)
    counts, tables, medians, misfits = zip(*counted, strict=True)
    # Here, since a warning in a worker of a cluster would reach nobody.
    if poor := {job[0].file.sample: one for job, one in zip(jobs, misfits, strict=True) if one}:
        first, misfit = next(iter(poor.items()))
        example = misfit if len(poor) == 1 else f"in {first!r}, {misfit}"
        warn(misfit_warning(name_list(poor), example))
    for file in plan.files:
        if not file.n_events and file.sample in targets:
            no_rows = pd.DataFrame(0, event_index([file.sample], [np.arange(0)]), list(COLUMNS))
            numbers = number_clusters(predictor.partition.names)
            no_rows = _marked(no_rows, plan.recipe, file, np.empty(0, np.int8))
            write_copy(file, no_rows, targets[file.sample], numbers)
    samples = add_empty_samples(pd.concat(tables, ignore_index=True), Sources.of_files(plan.files))
    return np.sum(counts, axis=0), samples, pd.concat(medians, ignore_index=True), poor


@dataclass(frozen=True)
class _Labeller:
    predictor: Predictor
    device: str

    def label_file(
        self, reading: Reading, target: Path | None
    ) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame, str | None]:
        file, names = reading.file, self.predictor.partition.names
        codes = flag_file(reading)
        events = np.flatnonzero(codes == CELL)
        runs = chunks(len(events), VALUES_AT_ONCE // len(reading.columns))
        assignments = concatenate([self._assign(reading, events[run]) for run in runs])
        table = cell_table(assignments, names, event_index([file.sample], [events]))
        if target is not None:
            if not target.parent.is_dir():
                raise FileNotFoundError(f"The folder {target.parent} is gone, or is not shared.")
            write_copy(
                file, _marked(table, reading.recipe, file, codes), target, number_clusters(names)
            )
        counts = state_counts(assignments, len(names))
        some = _read_finite(reading, events[:: 1 + len(events) // SAMPLE_CELLS])
        medians = _file_medians(reading, events, assignments.labels, names)
        misfit = describe_misfit(self.predictor.index, some)
        return counts, sample_table(table, names), medians, misfit

    def _assign(self, reading: Reading, events: np.ndarray) -> Assignments:
        values = _read_finite(reading, events)
        return self.predictor.predict(values, self.device)


def _file_medians(
    reading: Reading, events: np.ndarray, codes: np.ndarray, names: np.ndarray
) -> pd.DataFrame:
    """A median needs all of a cluster's cells, so they are read again, a few clusters at a time."""
    sizes = np.bincount(codes.clip(0), minlength=1)
    turns = (sizes.cumsum() * len(reading.columns) // VALUES_AT_ONCE)[codes.clip(0)]
    sample, tables = np.array([reading.file.sample], object), []
    for rows in rows_by_group(turns, turns.max(initial=0) + 1):
        values = _read_finite(reading, events[rows], with_state=True)
        samples = Labels(np.zeros(len(rows), np.int32), sample, None)
        clusters = Labels(codes[rows], names, None)
        tables.append(sample_medians([values], reading.recipe["markers"], samples, clusters))
    return pd.concat(tables)


def _screen_file(reading: Reading) -> Screening:
    codes = flag_file(reading)

    def check(run: slice) -> None:
        if not np.isfinite(stored_values(reading.file, read_records(reading.file, run))).all():
            _read_finite(reading, np.arange(run.start, run.stop), with_state=True)

    map_threads(check, blocks(reading.file))
    return Screening(count_kinds(codes), np.packbits(codes == CELL))


def _marked(table: pd.DataFrame, recipe: Recipe, file: FcsFile, codes: np.ndarray) -> pd.DataFrame:
    """One file's results, with what `write_copy` needs to know of that file."""
    sources = Sources.of_files([file])
    return (sources.with_flags({file.sample: codes}) if recipe["cleanup"] else sources).mark(table)


def _read_finite(reading: Reading, events: np.ndarray, with_state: bool = False) -> np.ndarray:
    cells = read_file(reading, events)
    try:
        return check_matrix(
            cells, min_cells=0, markers=cells.columns if with_state else None
        ).values
    except ValueError as error:
        parts = [str(reading.file.path) if p == Option("X") else p for p in message_of(error).parts]
        raise ValueError(Message(*parts)) from None
