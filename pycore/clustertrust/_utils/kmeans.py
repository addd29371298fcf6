"""A short k-means, for cutting cells into many small groups on any device."""

import numpy as np

from clustertrust._compute.backend import Array, Backend


def group_means(
    backend: Backend, points: Array, weights: Array, groups: Array, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's weighted mean (0 where it is empty) and its weight, on the host."""
    ones = backend.xp.ones_like(weights)[:, None]
    totals = backend.get(backend.group_sums(ones, weights, groups, n_groups))
    sums = backend.get(backend.group_sums(points, weights, groups, n_groups))
    return sums / np.where(totals > 0, totals, 1), totals[:, 0]


def short_kmeans(
    backend: Backend, points: Array, n_centers: int, n_steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """At most `n_centers` centres, and the nearest one to each point."""
    centers = points[backend.put(_kmeans_plusplus(backend, points, n_centers, rng))]
    ones = backend.xp.ones_like(points[:, 0])
    for _ in range(n_steps):
        groups = backend.nearest(points, centers, 1)[0][:, 0]
        means, sizes = group_means(backend, points, ones, groups, len(centers))
        centers = backend.put(means[sizes > 0].astype(np.float32))
    return centers, backend.nearest(points, centers, 1)[0][:, 0]


def _kmeans_plusplus(
    backend: Backend, points: Array, n_seeds: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows drawn as in k-means++, but in growing batches, so that few passes are needed."""
    seeds = batch = rng.integers(len(points), size=1)
    sq_distances = np.full(len(points), np.inf, dtype=np.float32)
    while len(seeds) < n_seeds:
        to_batch = backend.nearest(points, points[backend.put(batch)], 1)[1]
        sq_distances = np.minimum(sq_distances, backend.get(to_batch)[:, 0])
        size = min(1 + len(seeds) // 2, n_seeds - len(seeds), int(np.count_nonzero(sq_distances)))
        if size == 0:
            break
        # Weighted sampling without replacement, by the largest weight / Exp(1). Unlike a search
        # of cumulative sums, it seldom picks other rows when the distances are rounded.
        keys = sq_distances / rng.standard_exponential(len(points))
        batch = np.sort(np.argpartition(keys, -size)[-size:])
        seeds = np.concatenate([seeds, batch])
    return seeds
