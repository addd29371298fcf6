"""Gaussian log-likelihoods of clusters, with covariances shrunk so that small clusters have one."""

from itertools import pairwise

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.kmeans import group_means

MOST_AXES = 64


def linear_scores(
    backend: Backend, points: Array, rows: Array, labels: Array, n_clusters: int
) -> Array:
    """Points by clusters, under one covariance, as learnt from the `labels` of `rows` alone."""
    known = points[rows]
    means, sizes = group_means(
        backend, known, backend.xp.ones_like(known[:, 0]), labels, n_clusters
    )
    offsets = known - backend.put(means.astype(np.float32))[labels]
    covariance = backend.get(backend.product(offsets.T, offsets)) / len(rows)
    slopes = np.linalg.solve(_shrink(covariance), means.T)
    intercepts = np.where(sizes > 0, -0.5 * (means.T * slopes).sum(axis=0), -np.inf)
    slopes, intercepts = (backend.put(part.astype(np.float32)) for part in (slopes, intercepts))
    return backend.product(points, slopes) + intercepts


def quadratic_scores(
    backend: Backend, points: Array, weights: Array, labels: Array, rows: Array, clusters: Array
) -> Array:
    """log(cluster weight * density), for each pair of `rows` and ascending `clusters`."""
    xp = backend.xp
    n_clusters, n_axes = int(labels.max()) + 1, points.shape[1]
    means, totals = group_means(backend, points, weights, labels, n_clusters)
    centers, totals = backend.put(means.astype(np.float32)), totals.clip(min=1e-9)
    members = _slices(backend, labels, n_clusters)
    offsets = ((points - centers[labels]) * xp.sqrt(weights)[:, None])[
        xp.argsort(labels, stable=True)
    ]
    products = [backend.product(offsets[part].T, offsets[part]) for part in members]
    scatters = backend.get(xp.stack(products))
    sizes = np.array([part.stop - part.start for part in members])
    own = tuning.OWN_SHAPE * sizes / (sizes + 2 * n_axes)
    pooled = _shrink(scatters.sum(axis=0) / totals.sum())
    factors = np.linalg.cholesky(
        (own / totals)[:, None, None] * scatters + (1 - own)[:, None, None] * pooled
    )
    log_constants = np.log(totals) - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    whiteners = backend.put(np.linalg.inv(factors).astype(np.float32))
    gaps, pairs = points[rows] - centers[clusters], _slices(backend, clusters, n_clusters)
    gaps = xp.concatenate(
        [backend.product(gaps[part], one.T) for part, one in zip(pairs, whiteners, strict=True)]
    )
    sq_distances = backend.row_products(gaps, gaps)
    return backend.put(log_constants.astype(np.float32))[clusters] - sq_distances / 2


def on_main_axes(backend: Backend, points: Array, micro_clusters: np.ndarray) -> Array:
    """Wide points, reduced to the directions in which micro-clusters differ most."""
    if points.shape[1] <= MOST_AXES:
        return points
    ones = backend.xp.ones_like(points[:, 0])
    means, _ = group_means(
        backend, points, ones, backend.put(micro_clusters), int(micro_clusters.max()) + 1
    )
    axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False).Vh[:MOST_AXES]
    return backend.product(points, backend.put(axes.T.astype(np.float32)))


def _shrink(covariance: np.ndarray) -> np.ndarray:
    # Clusters of one point each have no spread, and then the nearest mean wins.
    variance = max(covariance.trace() / len(covariance), 1e-8)
    return (1 - tuning.SHRINKAGE) * covariance + tuning.SHRINKAGE * variance * np.eye(
        len(covariance)
    )


def _slices(backend: Backend, clusters: Array, n_clusters: int) -> list[slice]:
    """Where each cluster lies once `clusters` is sorted."""
    ends = backend.get(backend.xp.bincount(clusters, minlength=n_clusters)).cumsum().tolist()
    return [slice(*bounds) for bounds in pairwise([0, *ends])]
