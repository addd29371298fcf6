"""What a cell's distances are measured to: every cell, the cluster centres, or a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustertrust._compute.cpu.distance_sums import sum_by_group
from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, imap_threads
from clustertrust._utils.matrix import Cells, check_matrix
from clustertrust._utils.messages import Message, message_of
from clustertrust.metrics.cake.runs import Runs

CELLS_PER_CHUNK = 32_768
FIRST_SAMPLE_PER_CLUSTER = 32


class References(NamedTuple):
    """The last four arguments of `distance_sums`."""

    points: Any
    groups: Any
    weights: Any
    bounds: Any


@dataclass(frozen=True)
class GroupedCells:
    """The cells as `distance_sums` takes them: centred, with the clusters of all runs numbered
    in one sequence of groups."""

    values: np.ndarray
    origin: np.ndarray
    runs: Runs
    bounds: np.ndarray  # run r owns the groups from bounds[r] up to bounds[r + 1]
    pattern_groups: np.ndarray  # patterns x runs; UNASSIGNED and MISSING stay
    sizes: np.ndarray  # cells per group

    def __len__(self) -> int:
        return len(self.values)

    def center(self, values: np.ndarray) -> np.ndarray:
        """Centred float64 rows, with a last column of zeros for `_surrogates` to use."""
        points = np.zeros((len(values), len(self.origin) + 1))
        np.subtract(values, self.origin, out=points[:, :-1])
        return points

    def points(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.center(self.values[rows])

    def groups(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.pattern_groups[self.runs.pattern_of_cell[rows]]

    def references(self, rows: np.ndarray, weights: np.ndarray) -> References:
        return References(self.points(rows), self.groups(rows), weights, self.bounds)

    @cached_property
    def radii(self) -> np.ndarray:
        """Each cell's distance from the origin."""
        pieces = chunks(len(self), CELLS_PER_CHUNK)
        return np.concatenate([np.linalg.norm(self.points(rows), axis=1) for rows in pieces])

    @cached_property
    def order(self) -> np.ndarray:
        """The cells by pattern, then by radius, so that consecutive cells form strata."""
        by_radius = self.radii.argsort()
        return by_radius[self.runs.pattern_of_cell[by_radius].argsort(kind="stable")]


def group_cells(cells: Cells, runs: Runs) -> GroupedCells:
    """Prepare checked cells and runs for `distance_sums`."""
    # Centring keeps the digits of shifted data, and a median does so despite outliers.
    origin = np.median(cells.values[:: 1 + len(cells) // 500].astype(np.float64), axis=0)
    bounds = np.cumsum([0, *map(len, runs.classes)])
    groups = runs.patterns.T.copy()
    np.add(groups, bounds[:-1].astype(np.int32), out=groups, where=groups >= 0)
    sizes = _group_weights(groups, runs.counts.astype(np.float64), bounds)
    return GroupedCells(cells.values, origin, runs, bounds, groups, sizes)


def every_cell(grouped: GroupedCells) -> References:
    """The references of the exact silhouette."""
    return grouped.references(grouped.runs.pattern_of_cell.argsort(), np.ones(len(grouped)))


def cluster_centers(grouped: GroupedCells, given: list[np.ndarray] | None) -> References:
    """One reference per group: its `given` centre, or else its mean."""
    if given is None:
        centers = _group_means(
            grouped, np.arange(len(grouped)), np.ones(len(grouped)), grouped.sizes
        )
    else:
        centers = grouped.center(np.concatenate(given))
    return _one_per_group(centers, np.ones(len(centers)), grouped.bounds)


def growing_samples(grouped: GroupedCells) -> Iterator[References]:
    """Stratified samples, each twice the last, with a control variate.

    A group's centre and spread nearly give a cell's mean distance to it. Adding that estimate for
    the whole group, less the same estimate for its sample, removes most of the sampling error.
    """
    whole = _surrogates(grouped, np.arange(len(grouped)), np.ones(len(grouped)), grouped.sizes)
    per_cluster = FIRST_SAMPLE_PER_CLUSTER
    while per_cluster < grouped.sizes.max():
        rows, weights = _stratified_sample(grouped, per_cluster)
        totals = _group_weights(grouped.groups(rows), weights, grouped.bounds)
        if totals.all():
            parts = [
                grouped.references(rows, weights),
                _one_per_group(whole, totals, grouped.bounds),
                _one_per_group(
                    _surrogates(grouped, rows, weights, totals), -totals, grouped.bounds
                ),
            ]
            points, groups, weights, _ = map(np.concatenate, zip(*parts, strict=True))
            yield References(points, groups, weights, grouped.bounds)
        per_cluster *= 2


def check_centers(centers: Any, name: str, classes: np.ndarray, cells: Cells) -> np.ndarray:
    """One run's centres, a row for each of its `classes`."""
    try:
        checked = check_matrix(centers, min_cells=1, markers=cells.markers)
    except ValueError as error:
        raise ValueError(
            Message(name, " is not a matrix of centres. Read as X: ", message_of(error))
        ) from None
    n_centers, n_markers = checked.values.shape
    if n_markers != cells.values.shape[1]:
        raise ValueError(name + f" has {n_markers} columns, but X has {cells.values.shape[1]}.")
    # Rows go by name, else by number, which k-means may skip, else in sorted order.
    for names in (checked.index, pd.RangeIndex(n_centers)):
        if names is not None and names.is_unique:
            rows = names.get_indexer(pd.Index(classes, tupleize_cols=False))
            if (rows >= 0).all():
                return checked.values[rows]
    if n_centers != len(classes):
        raise ValueError(name + f" has {n_centers} rows, but its run has {len(classes)} clusters.")
    return checked.values


def _stratified_sample(grouped: GroupedCells, per_cluster: int) -> tuple[np.ndarray, np.ndarray]:
    """About `per_cluster` cells or more of every cluster, weighted to stand for all of it."""
    smallest = np.full(len(grouped.pattern_groups), np.inf)
    for groups in grouped.pattern_groups.T:
        np.minimum(smallest, grouped.sizes[groups], out=smallest, where=groups >= 0)
    # Importance sampling: far cells are likelier picks, as one can outweigh all of its cluster.
    typical_radius = np.median(grouped.radii[grouped.radii > 0]) if grouped.radii.any() else 1
    boost = np.maximum(grouped.radii / (2 * typical_radius), 1)
    probabilities = np.minimum(per_cluster * boost / smallest[grouped.runs.pattern_of_cell], 1)
    # Systematic sampling, which gives each stratum its expected number of cells.
    picks = np.diff(np.round(probabilities[grouped.order].cumsum()), prepend=0) > 0
    rows = grouped.order[picks]
    return rows, 1 / probabilities[rows]


def _group_means(
    grouped: GroupedCells, rows: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    def add_up(part: slice) -> np.ndarray:
        terms = grouped.points(rows[part]) * weights[part, None]
        return sum_by_group(terms, grouped.groups(rows[part]), len(totals))

    return sum(imap_threads(add_up, chunks(len(rows), CELLS_PER_CHUNK))) / totals[:, None]


def _surrogates(
    grouped: GroupedCells, rows: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """A point per group, about as far from any cell as the group's members are on average.

    It is the centre, with the members' mean distance from it as an extra coordinate.
    The root mean square would fit too, but one outlier can multiply it.
    """
    centers = _group_means(grouped, rows, weights, totals)

    def add_up(part: slice) -> np.ndarray:
        points, groups = grouped.points(rows[part]), grouped.groups(rows[part])
        return _sum_distances_to_centers(points, groups, weights[part], centers)

    centers[:, -1] = sum(imap_threads(add_up, chunks(len(rows), CELLS_PER_CHUNK))) / totals
    return centers


def _one_per_group(points: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> References:
    n_runs, numbers = len(bounds) - 1, np.arange(len(points))
    groups = np.full((len(points), n_runs), -1, dtype=np.int32)
    groups[numbers, np.repeat(np.arange(n_runs), np.diff(bounds))] = numbers
    return References(points, groups, weights, bounds)


def _group_weights(groups: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return sum_by_group(weights.reshape(-1, 1), groups, bounds[-1])[:, 0]


@kernel(fastmath={"reassoc"})
def _sum_distances_to_centers(
    points: np.ndarray, groups: np.ndarray, weights: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    sums = np.zeros(len(centers))
    for row in range(len(points)):
        for group in groups[row]:
            if group >= 0:
                sq_distance = 0.0
                for column in range(points.shape[1]):
                    sq_distance += (points[row, column] - centers[group, column]) ** 2
                sums[group] += weights[row] * np.sqrt(sq_distance)
    return sums
