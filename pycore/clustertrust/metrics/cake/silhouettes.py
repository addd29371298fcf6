"""Silhouettes of many runs, with each distance computed once for all of them."""

from typing import Any

import numpy as np

from clustertrust._compute.backend import Backend
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, thread_count
from clustertrust._utils.devices import run_on_device
from clustertrust._utils.labels import MISSING
from clustertrust._utils.matrix import (
    Cells,
    check_geometry,
    check_matrix,
)
from clustertrust._utils.messages import LongWorkWarning, Message, Option, Position, entry_of, warn
from clustertrust._utils.options import check_choice
from clustertrust._utils.progress import progress
from clustertrust.metrics.cake.references import (
    CELLS_PER_CHUNK,
    GroupedCells,
    References,
    check_centers,
    cluster_centers,
    every_cell,
    group_cells,
    growing_samples,
)
from clustertrust.metrics.cake.runs import Runs, check_run, check_runs, find_patterns

APPROXIMATIONS = (False, True, "sample")

CHECKED_CELLS = 512
MAX_CHECKED_ERROR = 0.007  # below the promised 0.01, since the check is itself a sample

LONG_SECONDS = 60
CORES_PER_GPU = 50  # a cautious guess, for the notice of a long call only


def sil_samples(
    X: Any,
    labels: Any,
    approximation: bool | str = False,
    centers: Any = None,
    *,
    device: str = "auto",
) -> np.ndarray:
    """The silhouette of each cell: how much nearer it is to its own cluster than to the next.

    Parameters
    ----------
    X : array-like of shape (n_cells, n_markers)
        Distances are Euclidean.
    labels : array-like of shape (n_cells,)
        A clustering with at least two clusters.
    approximation : {False, True, "sample"}, default=False
        False is exact, and takes time in proportion to the square of the number of cells.
        "sample" estimates that value in linear time, to a mean absolute error of 0.01. True
        measures to the cluster centres, which is fastest but gives other, higher values.
    centers : array-like of shape (n_clusters, n_markers), optional
        With ``approximation=True``, the centres in the order of the sorted labels. By default
        they are the clusters' means.
    device : str, default="auto"
        "auto", "cpu", "cuda" or "cuda:N".

    Returns
    -------
    ndarray of shape (n_cells,)
        From -1 to 1. Noise (-1) and a cell alone in its cluster score 0, and a cell with a
        missing label NaN. Silhouettes favour round clusters, so a well separated but long or
        curved one scores low.
    """
    approximation = check_choice("approximation", approximation, APPROXIMATIONS)
    cells = check_matrix(X)
    run = check_run(labels, "labels", cells)
    given = None
    if approximation is True and centers is not None:
        given = [check_centers(centers, "centers", run.classes, cells)]
    check_geometry(cells)
    return _summarize(cells, find_patterns([run]), approximation, given, device)[0]


def sil_samples_stats(
    X: Any,
    labels_list: Any,
    approximation: bool | str = False,
    centers_list: Any = None,
    *,
    device: str = "auto",
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the spread of each cell's silhouette over the runs that saw it.

    Parameters
    ----------
    X, approximation, device
        As for `sil_samples`.
    labels_list : list of array-like, dict, DataFrame or matrix
        The runs, as for `pairwise_stability`. A table is read the way that fits `X`.
    centers_list : list of array-like, optional
        With ``approximation=True``, the `centers` of each run.

    Returns
    -------
    mean_silhouette, std_silhouette : ndarray of shape (n_cells,)
        The standard deviation divides by the number of runs, not by one fewer.
    """
    cells = check_matrix(X)
    runs = check_runs(labels_list, cells, min_runs=1)
    check_geometry(cells)
    return silhouette_stats(cells, runs, approximation, centers_list, device)


def silhouette_stats(
    cells: Cells, runs: Runs, approximation: bool | str, centers_list: Any, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """`sil_samples_stats` of checked cells and runs."""
    approximation = check_choice("approximation", approximation, APPROXIMATIONS)
    centers = None
    if approximation is True and centers_list is not None:
        if len(centers_list) != len(runs):
            raise ValueError(
                f"centers_list has {len(centers_list)} entries, but there are {len(runs)} runs."
            )
        centers = [
            check_centers(given, entry_of("centers_list", Position(run)), runs.classes[run], cells)
            for run, given in enumerate(centers_list)
        ]
    return _summarize(cells, runs, approximation, centers, device)


def _summarize(
    cells: Cells,
    runs: Runs,
    approximation: bool | str,
    centers: list[np.ndarray] | None,
    device: str,
) -> tuple[np.ndarray, np.ndarray]:
    grouped = group_cells(cells, runs)
    cpu_seconds = _cpu_seconds(grouped, approximation)

    def job(backend: Backend) -> tuple[np.ndarray, np.ndarray]:
        if approximation is True:
            references = cluster_centers(grouped, centers)
        elif approximation == "sample":
            references = _sufficient_sample(backend, grouped)
        else:
            _warn_if_long(cpu_seconds, backend.name, len(grouped))
            references = every_cell(grouped)
        references = _put(backend, references)
        mean, std = np.empty((2, len(grouped)))
        for rows in progress(chunks(len(grouped), CELLS_PER_CHUNK), "Silhouettes"):
            scores = _silhouettes(backend, grouped, rows, references, approximation is True)
            _mean_and_std(scores, mean[rows], std[rows])
        return mean, std

    return run_on_device(job, device, cpu_seconds)


def _sufficient_sample(backend: Backend, grouped: GroupedCells) -> References:
    """Grow the sample until it gives nearly the exact silhouettes of some random cells."""
    in_a_cluster = (grouped.pattern_groups.max(axis=1) >= 0)[grouped.runs.pattern_of_cell]
    candidates = grouped.order[in_a_cluster[grouped.order]]
    if len(candidates) <= 4 * CHECKED_CELLS:
        return every_cell(grouped)
    checked_rows = np.random.default_rng(0).choice(candidates, CHECKED_CELLS, replace=False)
    exact = _silhouettes(backend, grouped, checked_rows, _put(backend, every_cell(grouped)))
    for sample in growing_samples(grouped):
        errors = np.abs(_silhouettes(backend, grouped, checked_rows, _put(backend, sample)) - exact)
        if np.nanmean(errors) <= MAX_CHECKED_ERROR:
            return sample
    return every_cell(grouped)


def _put(backend: Backend, references: References) -> References:
    return References(*map(backend.put, references))


def _silhouettes(
    backend: Backend,
    grouped: GroupedCells,
    rows: slice | np.ndarray,
    references: References,
    to_centers: bool = False,
) -> np.ndarray:
    """The silhouettes of some cells, a column per run."""
    groups = grouped.groups(rows)
    means = backend.distance_sums(
        backend.put(grouped.points(rows)), backend.put(groups), *references
    )
    return _scores(*map(backend.get, means), groups, grouped.sizes, to_centers)


def _cpu_seconds(grouped: GroupedCells, approximation: bool | str) -> float:
    n_references: float = len(grouped)
    if approximation is True:
        n_references = len(grouped.sizes)
    elif approximation == "sample":
        n_references = min(
            len(grouped), 100 * np.diff(grouped.bounds).max() + 2 * len(grouped.sizes)
        )
    # Beside its distance, a reference takes time for each run in which its group changes.
    changes = np.count_nonzero(grouped.pattern_groups[1:] != grouped.pattern_groups[:-1])
    nanoseconds = 1.8 + 0.06 * len(grouped.origin) + 0.4 * changes / len(grouped)
    return float(len(grouped) * n_references * nanoseconds / 1e9)


def _warn_if_long(cpu_seconds: float, device: str, n_cells: int) -> None:
    seconds = cpu_seconds / (thread_count() if device == "cpu" else CORES_PER_GPU)
    if seconds > LONG_SECONDS:
        warn(
            Message(
                f"Exact silhouettes of {n_cells:,} cells will take about {seconds / 60:,.1f} "
                "minutes. ",
                Option("approximation", "sample"),
                " estimates them in linear time, with a mean error under 0.01.",
            ),
            LongWorkWarning,
        )


@kernel
def _scores(
    own: np.ndarray, nearest: np.ndarray, groups: np.ndarray, sizes: np.ndarray, to_centers: bool
) -> np.ndarray:
    scores = np.zeros(groups.shape)
    for cell in range(groups.shape[0]):
        for run in range(groups.shape[1]):
            group = groups[cell, run]
            if group == MISSING:
                scores[cell, run] = np.nan
            elif group >= 0 and sizes[group] > 1:
                a, b = max(own[cell, run], 0.0), max(nearest[cell, run], 0.0)
                if not to_centers:  # the mean took in the cell's distance to itself
                    a *= sizes[group] / (sizes[group] - 1)
                if a != b:
                    scores[cell, run] = (b - a) / max(a, b)
    return scores


@kernel
def _mean_and_std(scores: np.ndarray, mean: np.ndarray, std: np.ndarray) -> None:
    for cell in range(len(scores)):
        seen, total, sum_of_squares = 0, 0.0, 0.0
        for score in scores[cell]:
            if not np.isnan(score):
                seen, total = seen + 1, total + score
        mean[cell] = total / seen
        for score in scores[cell]:
            if not np.isnan(score):
                sum_of_squares += (score - mean[cell]) ** 2
        std[cell] = np.sqrt(sum_of_squares / seen)
