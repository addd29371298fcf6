"""W at every k, for the data and for its reference sets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrust._utils.clusterers import is_thread_safe, run_clusterer
from clustertrust._utils.jobs import run_jobs
from clustertrust._utils.labels import encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.seeds import draw_seed, stream
from clustertrust.metrics.gap.dispersion import dispersion
from clustertrust.metrics.gap.kmeans import kmeans_path
from clustertrust.metrics.gap.references import Box, ReferenceSet, bounding_box

# Data fills its box at this share of the variance of uniform data. A Gaussian has under half.
FULL_BOX = 0.75


class Curve(NamedTuple):
    observed: np.ndarray  # the data's W at each k
    simulated: np.ndarray  # a row per reference set
    n_clusters: np.ndarray  # how many the clusterer made of the data


class _Task(NamedTuple):
    clusterer: Any  # None for k-means
    ks: list[int]
    markers: pd.Index | None


def gap_curve(
    cells: Cells, ks: list[int], clusterer: Any, B: int, seed: int, *, fixed_labels: bool
) -> Curve:
    """Cluster the cells at the rising `ks`, and the reference sets too unless `fixed_labels`."""
    task = _Task(clusterer, ks, cells.markers)
    # The data goes first and alone, so that a faulty clusterer fails before the long work.
    [(observed, sizes)] = run_jobs(
        _measure, [(task, cells.values, stream(seed, 1))], "Clustering", use_threads=False
    )
    box = _null_box(cells.values)
    references = [
        ReferenceSet.draw(box, len(cells), stream(seed, 2, number)) for number in range(B)
    ]
    if fixed_labels:
        jobs: list[tuple[Any, ...]] = [(reference, sizes) for reference in references]
        simulated = run_jobs(_measure_with_sizes, jobs, "Reference sets")
    else:
        jobs = [(task, rows, stream(seed, 3, number)) for number, rows in enumerate(references)]
        use_threads = clusterer is None or is_thread_safe(clusterer)
        results = run_jobs(_measure, jobs, "Reference sets", use_threads=use_threads)
        simulated = [dispersions for dispersions, _ in results]
    return Curve(np.array(observed), np.array(simulated), np.array([len(each) for each in sizes]))


def _null_box(values: np.ndarray) -> Box:
    """The box along the principal axes, unless the data fills a smaller one along the markers.

    Where variances are alike the axes are arbitrary, and a box askew to uniform noise has
    another shape than the noise, which would pass for structure.
    """
    every_row = np.ones(len(values), dtype=bool)
    rotated, plain = (bounding_box(values, every_row, rotate=rotate) for rotate in (True, False))
    widths = plain.widths[plain.widths > 0]
    is_full = np.mean(12 * values.var(axis=0)[plain.widths > 0] / widths**2) > FULL_BOX
    if not is_full or len(widths) > len(rotated.widths):
        return rotated
    with np.errstate(divide="ignore"):
        is_smaller = np.log(rotated.widths[: len(widths)] / widths).sum() > 0
    return plain if is_smaller else rotated


def _measure(
    task: _Task, rows: np.ndarray | ReferenceSet, rng: np.random.Generator
) -> tuple[list[float], list[np.ndarray]]:
    """W and the clusters' sizes at each k."""
    points = rows[:]
    if task.clusterer is None:
        path = kmeans_path(points, task.ks[::-1], rng)
    else:
        path = _clusterer_path(task, points, draw_seed(rng))
    dispersions, sizes = [], []
    for codes in path:
        counts = np.bincount(codes[codes >= 0])
        dispersions.append(dispersion(points, codes))
        sizes.append(counts[counts > 0])
    return dispersions[::-1], sizes[::-1]


def _measure_with_sizes(reference: ReferenceSet, sizes: list[np.ndarray]) -> list[float]:
    return [reference.dispersion(each) for each in sizes]


def _clusterer_path(task: _Task, points: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    for k in reversed(task.ks):
        if k == 1:  # which many clusterers refuse
            yield np.zeros(len(points), dtype=np.int32)
            continue
        copy = points.copy()  # a clusterer may write to its input
        X = copy if task.markers is None else pd.DataFrame(copy, columns=task.markers)
        name = f"The clusterer's result for k={k}"
        labels = encode_labels(
            run_clusterer(task.clusterer, X, seed, k),
            name,
            like=Cells(points, None if task.markers is None else pd.RangeIndex(len(X)), None),
            like_name="its input",
        )
        if np.count_nonzero(labels.codes >= 0) == len(labels.classes):
            raise ValueError(f"{name} puts no two cells in one cluster, so there is no gap.")
        yield labels.codes
