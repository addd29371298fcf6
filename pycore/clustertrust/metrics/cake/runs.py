"""The runs of an ensemble, checked and reduced to their distinct patterns of labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.frames import foreign_frame
from clustertrust._utils.labels import MISSING, Labels, encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.messages import Message, Position, Value, entry_of

MAX_RUNS = 1_000
MAX_CLUSTERS = 5_000  # matching two runs takes a table of clusters by clusters


@dataclass(frozen=True)
class Runs:
    """Cells with the same label in every run share a pattern, and are counted as one."""

    patterns: np.ndarray  # runs x patterns: int32 label codes, sorted by run 0, then run 1, ...
    counts: np.ndarray  # cells per pattern
    pattern_of_cell: np.ndarray
    classes: list[np.ndarray]  # per run
    unassigned: list[int | str]  # per run, as it spells -1
    index: pd.Index | None

    def __len__(self) -> int:
        return len(self.patterns)


def check_runs(
    runs: Any, cells: Cells | None = None, name: str = "labels_list", min_runs: int = 2
) -> Runs:
    """Check a list, dict, DataFrame or matrix of runs, lined up with `cells` if given."""
    named = _name_runs(runs, cells, name)
    if not min_runs <= len(named) <= MAX_RUNS:
        raise ValueError(
            f"{name} must hold from {min_runs} to {MAX_RUNS:,} runs, one label vector each, but "
            f"holds {len(named):,}."
        )
    like: Cells | Labels | None = cells
    like_name, encoded = "X", []
    for key, labels in named:
        run_name = entry_of(name, Position(key) if isinstance(key, int) else Value(key))
        run = check_run(labels, run_name, like, like_name)
        if like is None or (like.index is None and run.index is not None):
            like, like_name = run, run_name
        encoded.append(run)
    return find_patterns(encoded)


def check_run(
    labels: Any, name: str, like: Cells | Labels | None, like_name: str = "X", min_clusters: int = 2
) -> Labels:
    """Encode one clustering, and refuse a number of clusters that cannot be scored."""
    run = encode_labels(labels, name, like=like, like_name=like_name)
    n_clusters = len(run.classes)
    if n_clusters < min_clusters:
        raise ValueError(
            name + f" has {'only one cluster' if n_clusters else 'no cluster'}, apart from noise "
            "(-1) and missing labels. Drop this run, or cluster more finely."
        )
    if n_clusters > MAX_CLUSTERS:
        raise ValueError(
            name + f" has {n_clusters:,} clusters, past the limit of {MAX_CLUSTERS:,}. Check that "
            "it holds cluster labels and not cell names."
        )
    return run


def find_patterns(runs: list[Labels]) -> Runs:
    """Gather the cells that every run labels alike."""
    # Labels are the digits of one number per cell, which is ranked whenever it might overflow.
    keys, n_keys = np.zeros(len(runs[0]), dtype=np.int64), 1
    for run in runs:
        base = len(run.classes) - MISSING
        if n_keys * base >= 2**63:
            keys, distinct = pd.factorize(keys, sort=True)
            n_keys = len(distinct)
        keys *= base
        keys += run.codes - MISSING
        n_keys *= base
    pattern_of_cell, distinct = pd.factorize(keys, sort=True)
    example = np.empty(len(distinct), dtype=np.intp)
    example[pattern_of_cell] = np.arange(len(keys))
    return Runs(
        patterns=np.array([run.codes[example] for run in runs]),
        counts=np.bincount(pattern_of_cell),
        pattern_of_cell=pattern_of_cell,
        classes=[run.classes for run in runs],
        unassigned=[run.unassigned for run in runs],
        index=runs[-1].index,
    )


def _name_runs(runs: Any, cells: Cells | None, name: str) -> list[tuple[Any, Any]]:
    if isinstance(runs, Mapping):
        return list(runs.items())
    if (foreign := foreign_frame(runs, name)) is not None:
        return [(key, run.array) for key, run in _name_runs(foreign, cells, name)]
    if isinstance(runs, pd.DataFrame):
        rows_are_runs = cells is not None and len(runs) != len(cells) == runs.shape[1]
        return list((runs.T if rows_are_runs else runs).items())
    is_matrix = isinstance(runs, np.ndarray) and runs.ndim == 2
    if is_matrix:
        if cells is not None and len(runs) == len(cells) != runs.shape[1]:
            runs = runs.T
    else:
        runs = list(runs) if isinstance(runs, Iterable) else [runs]
        if runs and not pd.api.types.is_list_like(runs[0]):
            raise ValueError(
                Message(
                    f"{name} must be a list of runs, each with one label per cell, but its first "
                    "entry is ",
                    Value(runs[0]),
                    ".",
                )
            )
    # A short list of shorter vectors is a small example, not a transposed table.
    if cells is None and len(runs) > (0 if is_matrix else 20) and len(runs) > len(runs[0]):
        raise ValueError(
            f"{name} would be {len(runs):,} runs of {len(runs[0]):,} cells, which looks "
            "transposed. Give it a row per run, or pass a data frame with a column per run."
        )
    return list(enumerate(runs))
