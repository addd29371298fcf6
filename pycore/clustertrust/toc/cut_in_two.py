"""Whether two clusters look like one population cut in two: they touch, with no dip between."""

from dataclasses import dataclass

import numpy as np

from clustertrust._compute.groups import rows_by_group
from clustertrust._utils.tables import count_table
from clustertrust.graph.trust_graph import TrustGraph

LEAST_DENSITY = 2 / 3  # two equal Gaussians fall below this from about 3 SD apart
FEWEST_LANDMARKS = 10  # in each cluster, for a density to mean anything
LEAST_BANDWIDTH = 0.1  # of the way between the means, or the zeros of one marker would be a peak
BINS_PER_BANDWIDTH = 4
FARTHEST_BIN = 64  # 6 bandwidths or more beyond either mean
STEPS = 20  # between the means
LEAST_PEAK = 1 / 3  # of the higher one: a few cells on the rim of a population are not half of it


@dataclass(frozen=True)
class Borders:
    """A row per pair of clusters that touch, with `first` below `second`."""

    first: np.ndarray
    second: np.ndarray
    contact: np.ndarray  # the greater of the two shares of neighbours that lie in the other
    density: np.ndarray  # from 0 for an empty valley to 1 for none

    @property
    def is_cut(self) -> np.ndarray:
        return self.density >= LEAST_DENSITY


def find_borders(graph: TrustGraph, labels: np.ndarray, n_clusters: int) -> Borders:
    """The borders between the landmarks' `labels`, on the host."""
    k = graph.neighbors.shape[1]
    sizes = np.bincount(labels, minlength=n_clusters)
    ends = labels.repeat(k), labels[graph.neighbors].ravel()
    edges = count_table(*ends, n_clusters, n_clusters)
    shares = edges / (k * np.maximum(sizes, 1)[:, None])
    is_large = sizes >= FEWEST_LANDMARKS
    crossing = (edges + edges.T) * np.outer(is_large, is_large)
    first, second = np.nonzero(np.triu(crossing >= k, 1))
    members = rows_by_group(labels, n_clusters)
    density = [
        density_between(graph, members[a], members[b], crossing[a, b])
        for a, b in zip(first, second, strict=True)
    ]
    return Borders(first, second, np.maximum(shares, shares.T)[first, second], np.array(density))


def density_between(
    graph: TrustGraph, first: np.ndarray, second: np.ndarray, n_edges: int
) -> float:
    """The density between two groups of landmarks that `n_edges` join, relative to their peaks.

    It is measured along the line through their means.
    """
    rows = np.concatenate([first, second])
    positions, weights = np.empty(len(rows)), graph.weights[rows].astype(np.float64)
    halves = slice(len(first)), slice(len(first), None)
    points = graph.points[rows].astype(np.float64)
    means = [np.average(points[half], axis=0, weights=weights[half]) for half in halves]
    for half, mean, sign in zip(halves, means, (1, -1), strict=True):
        # Each cell is left out of its own mean, or many markers would part any two groups.
        offsets, others = points[half] - mean, weights[half].sum() - weights[half]
        own_effect = np.einsum("ij,ij->i", offsets, offsets) * weights[half] / others
        positions[half] = points[half] @ (means[1] - means[0]) + sign * own_effect
    start, end = (np.average(positions[half], weights=weights[half]) for half in halves)
    positions = (positions - start) / (abs(end - start) or 1)
    spread = np.sqrt(np.mean([positions[half].var() for half in halves]))
    bandwidth = max(spread * min(len(first), len(second)) ** -0.2, LEAST_BANDWIDTH)
    # Where a flat cut would leave groups of the same sizes.
    flat_cut = np.partition(positions, len(first))[len(first)]
    depth = _relative_density(positions, weights, bandwidth, flat_cut) if end > start else 1.0
    # A curved valley does not show along a line, but fewer edges cross it than cross a flat cut.
    side = np.zeros(len(graph), dtype=np.int8)
    side[rows] = np.where(positions < flat_cut, -1, 1)
    n_flat_edges = np.count_nonzero(side[graph.neighbors[rows]] == -side[rows, None])
    return depth * n_edges / max(int(n_flat_edges), n_edges)


def _relative_density(
    positions: np.ndarray, weights: np.ndarray, bandwidth: float, cut: float
) -> float:
    """The lowest density from position 0 to 1, against the lower peak on either side of it."""
    line = np.linspace(0, 1, STEPS + 1)
    # Cells are first gathered in bins, as a kernel for each one would be slow.
    bins = np.rint(positions / bandwidth * BINS_PER_BANDWIDTH).clip(-FARTHEST_BIN, FARTHEST_BIN)
    histogram = np.bincount(bins.astype(int) + FARTHEST_BIN, weights, 2 * FARTHEST_BIN + 1)
    gaps = (
        line[:, None] / bandwidth - np.arange(-FARTHEST_BIN, FARTHEST_BIN + 1) / BINS_PER_BANDWIDTH
    )
    density = np.exp(-0.5 * gaps**2) @ histogram + np.finfo(np.float32).tiny
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    at_cut = np.interp(cut, line, density)
    return min((density / peaks).min(), at_cut / (LEAST_PEAK * density.max()))
