"""The valleys in each marker's histogram, which is where analysts draw their gates."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from clustertrust._compute.backend import Array, Backend
from clustertrust.graph.trust_graph import TrustGraph

HISTOGRAM_SDS = 4  # to either side of the mean
BINS_PER_SD = 16
N_BINS = 2 * HISTOGRAM_SDS * BINS_PER_SD
LEAST_PEAK = 0.002  # of the cells, added to a bin's height so that a thin tail has no valleys


@dataclass(frozen=True)
class Valleys:
    """On the host. Two values' levels differ by the depth of the valleys between them."""

    means: np.ndarray
    sds: np.ndarray  # above 0
    bin_levels: np.ndarray

    def levels(self, points: np.ndarray) -> np.ndarray:
        return self.bin_levels[_bins((points - self.means) / self.sds)]


def find_valleys(backend: Backend, landmarks: TrustGraph, denoised: np.ndarray) -> Valleys:
    """From the histograms of the `denoised` landmarks, which are on the host."""
    means, sds = _moments(backend, landmarks.points, landmarks.weights)
    bins = _bins((denoised - means) / sds)
    return Valleys(means, sds, _valley_levels(bins, backend.get(landmarks.weights)))


def _moments(backend: Backend, points: Array, weights: Array) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's mean and its standard deviation, which is above 0."""
    shares = (weights / weights.sum())[None, :]
    means = backend.product(shares, points)
    sds = backend.get(backend.product(shares, (points - means) ** 2))[0] ** 0.5
    return backend.get(means)[0], sds.clip(min=1e-6 * sds.max() + 1e-20)


def _bins(z_scores: np.ndarray) -> np.ndarray:
    """Each value's bin, numbered on through the histograms of all markers."""
    bins = ((z_scores + HISTOGRAM_SDS) * BINS_PER_SD).clip(0, N_BINS - 1).astype(np.intp)
    return bins + N_BINS * np.arange(z_scores.shape[1])


def _valley_levels(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A level for each bin, which is flat over a marker's peaks and climbs across its valleys.

    Gates are drawn in valleys, so cells on different levels are likely to be in different gates.
    Each valley's climb is its depth, relative to the lower of its peaks.
    """
    n_landmarks, n_markers = bins.shape
    shares = (weights / weights.sum()).repeat(n_markers)
    counts = np.bincount(bins.ravel(), shares, N_BINS * n_markers)
    bandwidth = BINS_PER_SD * n_landmarks**-0.2  # Scott's rule
    density = gaussian_filter1d(counts.reshape(n_markers, -1), bandwidth, mode="constant")
    left, right = (np.maximum.accumulate(side, axis=1) for side in (density, density[:, ::-1]))
    peaks = np.minimum(left, right[:, ::-1])
    depths = ((peaks - density) / (peaks + LEAST_PEAK)).ravel()
    valleys = np.cumsum(depths == 0)
    deepest = np.maximum.reduceat(depths, np.flatnonzero(depths == 0))[valleys - 1]
    steps = deepest * depths**2 / (np.bincount(valleys, depths**2)[valleys] + 1e-12)
    return steps.reshape(n_markers, -1).cumsum(axis=1).ravel().astype(np.float32)
