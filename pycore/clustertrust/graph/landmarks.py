"""The cells that the graph is built on: all of a small set, or a sample that favours rare ones.

The sample is stratified by a coarse k-means, whose centres also serve the neighbour search.
"""

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.kmeans import short_kmeans
from clustertrust.graph.scaling import Scaler

EXACT_SEARCH_UP_TO = 4000
MOST_CENTERS = 1000
PILOT_CELLS_PER_CENTER = 40


def coarse_centers(
    backend: Backend,
    scaler: Scaler,
    values: np.ndarray,
    rows: np.ndarray,
    n_landmarks: int,
    rng: np.random.Generator,
) -> Array:
    """k-means centres of a pilot sample. A small set gets one, which makes the search exact."""
    if len(rows) <= min(n_landmarks, EXACT_SEARCH_UP_TO):
        return scaler.transform(backend, values[rows[:1]])
    n_centers = min(1 + min(len(rows), n_landmarks) // tuning.LANDMARKS_PER_CENTER, MOST_CENTERS)
    pilot = rng.choice(rows, min(len(rows), n_centers * PILOT_CELLS_PER_CENTER), replace=False)
    return short_kmeans(backend, scaler.transform(backend, values[pilot]), n_centers, 2, rng)[0]


def sampling_probabilities(
    backend: Backend,
    scaler: Scaler,
    values: np.ndarray,
    rows: np.ndarray,
    centers: Array,
    n_landmarks: int,
) -> np.ndarray:
    """Each row's chance to be a landmark."""
    if len(rows) <= n_landmarks:
        return np.ones(len(rows))

    def nearest_center(part: slice) -> list[np.ndarray]:
        found = backend.nearest(scaler.transform(backend, values[part]), centers, 1)
        return [backend.get(column)[:, 0] for column in found]

    parts = backend.map_chunks(nearest_center, len(values), 64 * values.shape[1])
    strata, sq_distances = (np.concatenate(column)[rows] for column in zip(*parts, strict=True))
    due = tuning.SMALL_STRATUM_SHARE * n_landmarks / len(centers)
    chances = np.maximum(n_landmarks / len(rows), due / np.bincount(strata)[strata])
    # A population too rare to have a centre of its own is among the cells farthest from theirs.
    n_sure = tuning.WORST_FIT_SHARE * n_landmarks
    n_worst = 1 + int(tuning.WORST_FIT_SHARE * len(rows))
    worst = np.argpartition(sq_distances, -n_worst)[-n_worst:]
    worst = worst[np.argsort(-sq_distances[worst], kind="stable")]
    chances[worst] = np.maximum(chances[worst], n_sure / np.arange(1, n_worst + 1))
    return np.minimum(chances, 1)


def label_probabilities(codes: np.ndarray, first_copy: np.ndarray) -> np.ndarray:
    """The chance that each row needs if every label, however rare, is to have landmarks."""
    labelled = np.flatnonzero(codes >= 0)
    chances = np.zeros(len(codes))
    due = np.minimum(tuning.LANDMARKS_PER_LABEL / np.bincount(codes[labelled])[codes[labelled]], 1)
    np.maximum.at(chances, first_copy[labelled], due)
    return chances
