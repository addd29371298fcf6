"""Jitter for tied values, whose piles and gaps would pass for populations and valleys."""

import numpy as np

from clustertrust._compute.backend import Backend
from clustertrust._utils import tuning
from clustertrust._utils.kmeans import short_kmeans
from clustertrust.graph.trust_graph import TrustGraph, build_trust_graph


def without_ties(backend: Backend, graph: TrustGraph, rng: np.random.Generator) -> TrustGraph:
    """The graph of the same landmarks, as if they had been neither rounded nor clipped."""
    points = backend.get(graph.points)
    spread = np.column_stack([spread_ties(np.ascontiguousarray(x), rng) for x in points.T])
    moved = np.square(spread - points).sum(axis=1).mean()
    if moved < tuning.LEAST_JITTER * graph.kernel.typical_sq_distance:
        return graph
    points, n_centers = backend.put(spread), 1 + len(graph) // tuning.LANDMARKS_PER_CENTER
    centers, _ = short_kmeans(backend, points, n_centers, 2, rng)
    k, target = graph.neighbors.shape[1], graph.kernel.target
    return build_trust_graph(backend, points, backend.get(graph.weights), centers, k, target)


def spread_ties(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One marker's values, each of them drawn from the range that could have given it."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < tuning.FEWEST_LEVELS:
        return values
    spread, gaps = values.copy(), np.diff(levels)
    if np.median(counts) > 1 or len(levels) < np.sqrt(len(values)):
        # Rounded: halfway to the next level, unless that gap is far wider than the other one.
        below, above = np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]]
        level = levels.searchsorted(values)
        low, high = np.minimum(below, 2 * above)[level], np.minimum(above, 2 * below)[level]
        spread += rng.uniform(-low / 2, high / 2)
    elif (n_clipped := counts[0]) > 1:
        # Clipped: a half-normal tail, which starts at the density of the values just above it.
        n_above = 1 + min(n_clipped, len(values) - n_clipped) // 4
        width = levels[1 + counts[1:].cumsum().searchsorted(n_above)] - levels[0]
        scale = min(np.sqrt(2 / np.pi) * width * n_clipped / n_above, values.std())
        spread[values == levels[0]] -= scale * np.abs(rng.standard_normal(n_clipped))
    return spread
