"""The chance that a cell belongs to the population that dominates its cluster.

For each landmark and cluster, it is the chance that random walks reach the cluster, times a
logistic function of three terms that are free of the data's units. In noisy data the margin to
the next cluster counts too. A cell takes the mean of its nearest landmarks, less a discount if it
is unlike them.
"""

from typing import NamedTuple

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._compute.groups import rows_by_group
from clustertrust._utils.kmeans import group_means
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.borders import indicators
from clustertrust.toc.valleys import find_valleys


class Terms(NamedTuple):
    """Each has a value for every landmark and cluster."""

    distance: Array  # the root of the greatest gap, in any marker, from the cluster's median
    valley: Array  # from 0 to 1: how deep a dip in one marker's histogram lies between the two
    peak: Array  # how close the landmark is to a peak of density, times 1 - valley


# Fitted to manual gates by `python benchmarks/confidence.py --only constants`.
INTERCEPT = 2.72
WEIGHTS = Terms(distance=-0.39, valley=-2.66, peak=0.52)

# Round values. On the labelled sets, other choices near them changed little.
N_WALKS = 10  # fewer would doubt every border, though most lie within one population
LEAST_WALK = 0.01  # below this chance a cluster is out of reach, which saves most of the work
HALVING_OUTLIER_SCORE = 1.5
LEAST_SPREAD = 1e-3
RANGE_SDS = 4  # a marker's range, the unit of distance and spread, in standard deviations
LEAST_SD = 0.45  # of the widest marker's, added in quadrature, so that silent markers count little
MEDIAN_SAMPLE = 501

# These and the cube were chosen on the sets of benchmarks/confidence.py, where the share of noise
# is up to 0.19 in cytometry, and from 0.33 to 0.46 in scRNA-seq.
NOISE_SCALE = 0.45
MOST_MARGIN_POWER = 0.35  # a higher one ranks little better, and doubts whole populations


def walk_chances(backend: Backend, landmarks: TrustGraph, labels: Array, n_clusters: int) -> Array:
    """Landmarks by clusters: the chance that a random walk of two steps ends in the cluster."""
    return landmarks.smooth(backend, indicators(backend, labels, n_clusters), n_steps=2)


def landmark_margins(
    backend: Backend, landmarks: TrustGraph, denoised: Array, labels: Array, n_clusters: int
) -> Array:
    """Landmarks by clusters: 1 at the cluster's mean, and 0.5 halfway to the nearest other's."""
    xp, weights = backend.xp, landmarks.weights
    means, totals = group_means(backend, denoised, weights, labels, n_clusters)
    present = np.flatnonzero(totals)
    margins = xp.zeros((len(labels), n_clusters), dtype=xp.float32, device=labels.device)
    margins[:, backend.put(present)] = _margins(backend, landmarks, denoised, means[present])
    return margins


def landmark_terms(
    backend: Backend, landmarks: TrustGraph, denoised: Array, labels: Array, walks: Array
) -> Terms:
    """The terms for landmarks with these `labels` and `walk_chances`."""
    xp, on_host, weights = backend.xp, backend.get(denoised), backend.get(landmarks.weights)
    valleys = find_valleys(backend, landmarks, on_host)
    sds = valleys.sds
    ranges = backend.put(RANGE_SDS * np.hypot(sds, LEAST_SD * sds.max()))
    medians = _cluster_medians(on_host, weights, backend.get(labels), walks.shape[1])
    levels = (backend.put(valleys.levels(values)) for values in (on_host, medians))
    rows, clusters = xp.where(walks > LEAST_WALK)

    def greatest_gap(of_landmarks: Array, of_clusters: Array) -> Array:
        def run(pairs: slice) -> Array:
            gaps = of_landmarks[rows[pairs]] - of_clusters[clusters[pairs]]
            return xp.amax(xp.abs(gaps), axis=1)

        greatest = xp.zeros_like(walks)  # out of reach, a term does not matter
        greatest[rows, clusters] = xp.concatenate(backend.map_chunks(run, len(rows), 16 * len(sds)))
        return greatest

    distance = greatest_gap(landmarks.points / ranges, backend.put(medians) / ranges)
    valley = greatest_gap(*levels).clip(max=1)
    peak = -xp.log(_local_spread(backend, landmarks, denoised / ranges))
    return Terms(xp.sqrt(distance), valley, peak[:, None] * (1 - valley))


def landmark_support(
    backend: Backend,
    landmarks: TrustGraph,
    denoised: Array,
    labels: Array,
    walks: Array,
    margins: Array,
) -> Array:
    """Landmarks by clusters: the confidence of a cell that lies there and is in that cluster."""
    terms = landmark_terms(backend, landmarks, denoised, labels, walks)
    log_odds = INTERCEPT + sum(weight * term for weight, term in zip(WEIGHTS, terms, strict=True))
    logistic = (1 + backend.xp.tanh(log_odds / 2)) / 2
    return reach(walks) * margin_discount(backend, landmarks, denoised, margins) * logistic


def reach(walks: Array) -> Array:
    """The chance that any of `N_WALKS` random walks ends in the cluster."""
    return (1 - (1 - walks.clip(max=1)) ** N_WALKS) * (walks > LEAST_WALK)


def margin_discount(
    backend: Backend, landmarks: TrustGraph, denoised: Array, margins: Array
) -> Array:
    """Noise fills the valleys between populations, and then only the margin shows a border."""
    power = (noise_share(backend, landmarks, denoised) / NOISE_SCALE) ** 3
    return margins ** min(power, MOST_MARGIN_POWER)


def noise_share(backend: Backend, landmarks: TrustGraph, denoised: Array) -> float:
    """How far denoising moves the landmarks, in squares, as a share of their variance."""
    points, weights = landmarks.points, landmarks.weights
    mean = backend.product((weights / weights.sum())[None, :], points)
    noise, variance = (
        float((weights * backend.row_products(gaps, gaps)).sum())
        for gaps in (points - denoised, points - mean)
    )
    return noise / variance if variance else 0


def outlier_discount(outlier_score: Array) -> Array:
    """Gates leave outliers out, so no fit could learn that they belong to no population."""
    ratio = (outlier_score / HALVING_OUTLIER_SCORE).clip(max=1e6)  # whose cube fits in float32
    return 1 / (1 + ratio**3)


def _cluster_medians(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, n_clusters: int
) -> np.ndarray:
    """Weighted medians, from a systematic sample of each cluster. An empty cluster has zeros."""
    medians = np.zeros((n_clusters, points.shape[1]), dtype=points.dtype)
    steps = (np.arange(MEDIAN_SAMPLE) + 0.5) / MEDIAN_SAMPLE
    for cluster, rows in enumerate(rows_by_group(labels, n_clusters)):
        if len(rows):
            ends = weights[rows].cumsum(dtype=np.float64)
            sample = points[rows[ends.searchsorted(steps * ends[-1])]]
            medians[cluster] = np.sort(sample, axis=0)[MEDIAN_SAMPLE // 2]
    return medians


def _local_spread(backend: Backend, landmarks: TrustGraph, denoised: Array) -> Array:
    """The standard deviation of each landmark's neighbours, in the marker where it is greatest.

    Denoising gathers the cells of a density peak, and pulls those between two peaks apart.
    """
    means, squares = (landmarks.smooth(backend, power, 1) for power in (denoised, denoised**2))
    return (backend.xp.amax(squares - means**2, axis=1).clip(min=0) + LEAST_SPREAD**2) ** 0.5


def _margins(backend: Backend, landmarks: TrustGraph, denoised: Array, means: np.ndarray) -> Array:
    """b / (a + b), for squared distances a to a cluster's mean and b to the nearest other."""
    xp = backend.xp
    if len(means) == 1:
        return xp.ones_like(denoised[:, :1])
    points, centers = backend.cast(denoised, xp.float64), backend.put(means)
    sq_distances = backend.row_products(points, points)[:, None] - 2 * points @ centers.T
    sq_distances += (centers * centers).sum(axis=1)
    least = 1e-6 * landmarks.kernel.typical_sq_distance
    sq_distances = backend.cast(xp.clip(sq_distances, least, None), xp.float32)
    nearest = xp.arange(len(points), device=points.device), sq_distances.argmin(axis=1)
    own = sq_distances[nearest]
    margins = own[:, None] / (own[:, None] + sq_distances)
    sq_distances[nearest] = np.inf
    margins[nearest] = 1 / (1 + own / xp.amin(sq_distances, axis=1))
    return margins
