"""The offline backends, which fit each label's prototypes on its rows alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, MiniBatchKMeans

from clustertrust._compute.shared_context import restore_warning_filters
from clustertrust._compute.threads import imap_threads
from clustertrust._utils.messages import name_list
from clustertrust._utils.progress import progress
from clustertrust._utils.seeds import stream
from clustertrust.metrics.overlap.prototypes import TIE, Prototypes, as_points, fingerprints
from clustertrust.metrics.overlap.targets import Targets

KMEANS: dict[str, tuple[Any, dict[str, Any]]] = {
    "MiniBatchKMeans": (
        MiniBatchKMeans,
        {
            "batch_size": 256,
            "max_no_improvement": 5,
            "compute_labels": False,
            "n_init": 1,
            "init": "random",
        },
    ),
    "KMeans": (KMeans, {"n_init": "auto"}),
}
SMALLEST_AUTO_RADIUS = 2.0**-11.5


class _BatchSampler(np.random.RandomState):
    """Draws just as its parent does, but sums the same weights only once.

    Otherwise each mini-batch of 256 rows costs a pass over all the label's rows.
    """

    _weights = None

    def choice(self, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
        if p is None or not replace or np.ndim(a) > 0:
            return super().choice(a, size, replace, p)
        if p is not self._weights:
            totals = p.cumsum()
            self._weights, self._shares = p, totals / totals[-1]
        return self._shares.searchsorted(self.random_sample(size), side="right")


@dataclass(frozen=True)
class KMeansBackend:
    model_type: str
    k: Any  # a count, or one per label
    options: dict[str, Any]
    seed: int

    def geometry(self, n_features: int) -> str:
        return "euclidean"

    def per_label(self, labels: list[Any]) -> list[tuple[Any, ...]]:
        return [(k,) for k in _for_each(labels, "kmeans_k", self.k)]

    def reseeded(self, seed: int) -> "KMeansBackend":
        return replace(self, seed=seed)

    def fit_label(self, rows: Any, k: int) -> tuple[np.ndarray, float]:
        """At most k centres, no two of them the same."""
        if sparse.issparse(rows):
            # Built anew, since scikit-learn takes 32-bit indices only.
            rows = sparse.csr_matrix((rows.data, rows.indices, rows.indptr), rows.shape, np.float64)
            rows.sum_duplicates()
            origin, centered = np.zeros(rows.shape[1]), rows
        else:
            # Mini-batch k-means computes |x|² - 2x·y + |y|², which cancels far from the origin.
            origin = rows[:: 1 + len(rows) // 100].mean(axis=0, dtype=np.float64)
            centered = np.subtract(rows, origin, order="C")
        if (ids := _distinct_rows(centered, at_most=k)) is not None:
            return rows[ids].toarray() if sparse.issparse(rows) else rows[ids], 1.0
        estimator, defaults = KMEANS[self.model_type]
        options = {**defaults, **self.options, "random_state": _BatchSampler(self.seed)}
        if np.ndim(options.get("init", "")) == 2:
            options["init"] = options["init"] - origin
        return _without_copies(estimator(k, **options).fit(centered).cluster_centers_) + origin, 1.0


@dataclass(frozen=True)
class BallCoverBackend:
    k: Any  # a count or "auto", or one per label
    radius: Any
    metric: str
    high_dim_threshold: int
    cover_fraction: float
    max_balls: int | None
    seed: int | None

    def geometry(self, n_features: int) -> str:
        if self.metric != "auto":
            return self.metric
        return "cosine" if n_features >= self.high_dim_threshold else "euclidean"

    def per_label(self, labels: list[Any]) -> list[tuple[Any, ...]]:
        counts = _for_each(labels, "ballcover_k", self.k)
        radii = _for_each(labels, "ballcover_radius", self.radius)
        sizes = list(zip(counts, radii, strict=True))
        if ("auto", "auto") in sizes:
            raise ValueError("ballcover_k and ballcover_radius cannot both be 'auto'. Set one.")
        return sizes

    def reseeded(self, seed: int) -> "BallCoverBackend":
        return self  # only the caller's own seed makes ties random

    def fit_label(self, rows: np.ndarray, k: Any, radius: Any) -> tuple[np.ndarray, float]:
        """Centres by farthest-point traversal, and their radius."""
        rows = np.ascontiguousarray(as_points(rows, self.geometry(rows.shape[1])), np.float64)
        rng = None if self.seed is None else stream(self.seed)
        n_to_cover = math.ceil(self.cover_fraction * len(rows))
        most = (self.max_balls or len(rows)) if k == "auto" else k
        ids = [_largest(-_sq_distances(rows.mean(axis=0), rows), rng)]
        sq_distances = _sq_distances(rows[ids[0]], rows)
        while len(ids) < most:
            if k == "auto" and np.count_nonzero(sq_distances <= radius**2) >= n_to_cover:
                break
            farthest = _largest(sq_distances, rng)
            if sq_distances[farthest] <= 1e-30 * (rows[farthest] @ rows[farthest]):
                break  # only duplicates of the centres are left
            ids.append(farthest)
            np.minimum(sq_distances, _sq_distances(rows[farthest], rows), out=sq_distances)
        if radius == "auto":
            radius = max(math.sqrt(np.sort(sq_distances)[n_to_cover - 1]), SMALLEST_AUTO_RADIUS)
        return rows[ids], radius


OfflineBackend = KMeansBackend | BallCoverBackend


@restore_warning_filters
def fit_offline(backend: OfflineBackend, values: Any, targets: Targets) -> Prototypes:
    """Every label's prototypes, numbered in the order of the labels."""
    jobs = list(zip(targets.rows_by_label, backend.per_label(targets.labels), strict=True))
    fits = imap_threads(lambda job: backend.fit_label(values[job[0]], *job[1]), jobs)
    centers, radii = zip(*progress(fits, "Fitting prototypes", len(jobs)), strict=True)
    owners = np.arange(len(jobs)).repeat([len(own) for own in centers])
    weights = np.concatenate(centers, dtype=np.float64)
    return Prototypes(backend.geometry(values.shape[1]), weights, owners, np.array(radii)[owners])


def _for_each(labels: list[Any], name: str, setting: Any) -> list[Any]:
    if not isinstance(setting, Mapping):
        return [setting] * len(labels)
    if absent := [label for label in labels if label not in setting]:
        raise ValueError(f"{name} has no entry for the labels {name_list(absent)}.")
    return [setting[label] for label in labels]


def _distinct_rows(rows: Any, at_most: int) -> np.ndarray | None:
    """Where each distinct row first occurs, or None if there are too many."""
    for part in rows[: 4 * at_most], rows:  # the first few nearly always settle it
        ids = np.unique(fingerprints(part), return_index=True)[1]
        if len(ids) > at_most:
            return None
    return np.sort(ids)


def _without_copies(centers: np.ndarray) -> np.ndarray:
    """Many equal rows can attract several centres, which then differ by rounding at most."""
    same = cdist(centers, centers) <= TIE * np.linalg.norm(centers, axis=1).max()
    return centers[~np.tril(same, -1).any(axis=1)]


def _sq_distances(point: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return cdist(point[None], rows, "sqeuclidean")[0]


def _largest(values: np.ndarray, rng: np.random.Generator | None) -> int:
    top = values.max()
    tied = values >= top - TIE * abs(top)
    return int(tied.argmax() if rng is None else rng.choice(np.flatnonzero(tied)))
