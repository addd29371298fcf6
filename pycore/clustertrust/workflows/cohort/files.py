"""A cohort's two passes over its files: one draws a sample, and one labels every cell.

Each file is a joblib job that holds only some of its events at a time, and is safe to repeat.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from clustertrust._compute.backend import concatenate
from clustertrust._compute.threads import chunks, map_threads
from clustertrust._utils.jobs import run_jobs
from clustertrust._utils.matrix import check_matrix
from clustertrust._utils.messages import Message, Option, message_of
from clustertrust._utils.seeds import stream
from clustertrust.io.fcs.events import blocks, event_index, read_records, stored_values
from clustertrust.io.fcs.label_channels import COLUMNS, number_clusters
from clustertrust.io.fcs.planning import Plan, Reading
from clustertrust.io.fcs.reading import read_file, table_attrs
from clustertrust.io.fcs.sources import Sources
from clustertrust.io.fcs.writing import write_copy
from clustertrust.toc.assignments import Assignments, Predictor
from clustertrust.toc.tables import cell_table, state_counts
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


def draw_sample(plan: Plan, size: int, seed: int) -> pd.DataFrame:
    """`size` cells, or all if there are fewer, as `read_fcs` would give them."""
    files = [reading.file for reading in plan.readings]
    shares = even_shares(np.array([file.n_events for file in files]), size)
    events = [
        np.sort(stream(seed, SAMPLE_STREAM, number).choice(file.n_events, share, replace=False))
        for number, (file, share) in enumerate(zip(files, shares, strict=True))
    ]
    jobs = list(zip(plan.readings, events, strict=True))
    values = np.concatenate(run_jobs(_sample_file, jobs, "Sampling", use_threads=False))
    index = event_index([file.sample for file in files], events)
    cells = pd.DataFrame(values, index, plan.recipe["markers"], copy=False)
    cells.attrs = table_attrs(plan.recipe, plan.files)
    return cells


def label_files(
    predictor: Predictor, device: str, plan: Plan, targets: Mapping[str, Path]
) -> tuple[np.ndarray, pd.DataFrame]:
    """Counts by cluster and state, and `Audit.samples`. A sample with a target is copied there."""
    labeller = _Labeller(predictor, device)
    jobs = [(reading, targets.get(reading.file.sample)) for reading in plan.readings]
    # One file at a time, on all cores, so that memory does not grow with their number.
    counted = run_jobs(labeller.label_file, jobs, "Labelling", use_threads=False)
    counts, tables = zip(*counted, strict=True)
    for file in plan.files:
        if not file.n_events and file.sample in targets:
            no_rows = pd.DataFrame(0, event_index([file.sample], [np.arange(0)]), list(COLUMNS))
            numbers = number_clusters(predictor.partition.names)
            write_copy(file, no_rows, targets[file.sample], numbers)
    samples = pd.concat(tables, ignore_index=True)
    return np.sum(counts, axis=0), add_empty_samples(samples, Sources.of_files(plan.files))


@dataclass(frozen=True)
class _Labeller:
    predictor: Predictor
    device: str

    def label_file(self, reading: Reading, target: Path | None) -> tuple[np.ndarray, pd.DataFrame]:
        file, names = reading.file, self.predictor.partition.names
        runs = chunks(file.n_events, VALUES_AT_ONCE // len(reading.columns))
        assignments = concatenate([self._assign(reading, run) for run in runs])
        index = event_index([file.sample], [np.arange(file.n_events)])
        table = cell_table(assignments, names, index)
        if target is not None:
            if not target.parent.is_dir():
                raise FileNotFoundError(f"The folder {target.parent} is gone, or is not shared.")
            write_copy(file, Sources.of_files([file]).mark(table), target, number_clusters(names))
        counts = state_counts(assignments, len(names))
        return counts, sample_table(table, names)

    def _assign(self, reading: Reading, run: slice) -> Assignments:
        values = _read_finite(reading, np.arange(run.start, run.stop))
        return self.predictor.predict(values, self.device)


def _sample_file(reading: Reading, events: np.ndarray) -> np.ndarray:
    # A NaN outside the sample would otherwise stop the run only when its file's turn came.
    def check(run: slice) -> None:
        if not np.isfinite(stored_values(reading.file, read_records(reading.file, run))).all():
            _read_finite(reading, np.arange(run.start, run.stop))

    map_threads(check, blocks(reading.file))
    return _read_finite(reading, events)


def _read_finite(reading: Reading, events: np.ndarray) -> np.ndarray:
    cells = read_file(reading, events)
    try:
        return check_matrix(cells, min_cells=1).values
    except ValueError as error:
        parts = [str(reading.file.path) if p == Option("X") else p for p in message_of(error).parts]
        raise ValueError(Message(*parts)) from None
