"""Simulated data whose number of groups is known."""

import numpy as np
from scipy.spatial.distance import pdist

LAYOUTS = ("uniform", "normal", "chain", "lattice")


def random_shape(rng: np.random.Generator) -> tuple[int, int]:
    """200 to 20,000 cells, even on a log scale, and 2 to 30 dimensions."""
    return int(200 * 100 ** rng.random()), int(rng.integers(2, 31))


def separated_groups(seed: int) -> tuple[np.ndarray, int]:
    """2 to 10 Gaussian groups, the closest two 8 SD apart, with sizes differing up to 5-fold."""
    rng = np.random.default_rng(seed)
    n_cells, n_dimensions = random_shape(rng)
    k = int(rng.integers(2, 11))
    centers = _centers(LAYOUTS[seed % len(LAYOUTS)], k, n_dimensions, rng)
    centers *= 8 / pdist(centers).min()
    shares = rng.uniform(1, 5, k)
    groups = np.repeat(np.arange(k), np.ceil(n_cells * shares / shares.sum()).astype(int))
    return centers[groups] + rng.normal(size=(len(groups), n_dimensions)), k


def _centers(layout: str, k: int, n_dimensions: int, rng: np.random.Generator) -> np.ndarray:
    if layout == "uniform":
        return rng.random((k, n_dimensions))
    steps = rng.normal(size=(k, n_dimensions))
    if layout == "normal":
        return steps
    if layout == "chain":  # a random walk, like stages of development
        return steps.cumsum(axis=0)
    # Corners of a grid, like populations that are negative, dim or bright for a few markers.
    n_used = min(n_dimensions, 4)
    corners = np.unravel_index(rng.choice(4**n_used, k, replace=False), (4,) * n_used)
    return np.pad(np.transpose(corners), ((0, 0), (0, n_dimensions - n_used))).astype(float)
