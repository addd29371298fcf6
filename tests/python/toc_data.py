"""Small simulated sets with known clusters."""

import numpy as np
from sklearn.metrics import adjusted_rand_score as ari

__all__ = ["ari", "blobs"]


def blobs(sizes=(400, 300, 200, 100), n_markers=8, gap=10.0, seed=0):
    """Shuffled unit Gaussians, each `gap` from the others, and their numbers."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centers = gap / np.sqrt(2) * np.eye(len(sizes), n_markers)
    return centers[truth] + rng.normal(size=(len(truth), n_markers)), truth
