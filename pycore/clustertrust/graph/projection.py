"""Cells on a plane, for pictures."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from clustertrust._compute.threads import chunks, map_threads, native_threads_off

CELLS_FOR_AXES = 60_000
VALUES_PER_CHUNK = 250_000


def principal_plane(values: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    """Every cell on the first two principal axes of a sample of those that are not outliers."""
    usual = np.flatnonzero(~is_outlier | is_outlier.all())
    sample = values[usual[:: 1 + len(usual) // CELLS_FOR_AXES]].astype(np.float64)
    center = sample.mean(axis=0)
    with native_threads_off():
        axes = randomized_svd(sample - center, 2, random_state=0, transpose=False)[2]
    parts = chunks(len(values), 1 + VALUES_PER_CHUNK // values.shape[1])
    places = np.concatenate(map_threads(lambda rows: (values[rows] - center) @ axes.T, parts))
    return np.pad(places, [(0, 0), (0, 2 - len(axes))])  # a single marker has no second axis
