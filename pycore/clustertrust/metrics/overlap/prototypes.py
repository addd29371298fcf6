"""Fitted prototypes, and their dissimilarity to a row.

That is the squared distance in units of the radius or, for ARTMAP, the negated activation.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from clustertrust._compute.jit import kernel
from clustertrust._compute.threads import chunks, thread_count
from clustertrust._utils.seeds import stream
from clustertrust.metrics.overlap import artmap

ONLINE = ("Fuzzy", "Hypersphere")
GEOMETRIES = ("euclidean", "cosine", *ONLINE)

TIE = 1e-12  # distances this close, relative to their size, differ by rounding alone
CACHE_BYTES = 4 << 20
FEWEST_FAST_ROWS = 64


@dataclass(frozen=True)
class Prototypes:
    """Centres or ARTMAP weights, a row each, and the codes of the labels that own them."""

    geometry: str
    weights: np.ndarray
    owners: np.ndarray
    extents: np.ndarray  # radii, all 1 for k-means; see `artmap` for its own
    r_hat: float = 1.0  # Hypersphere's alone

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def is_online(self) -> bool:
        return self.geometry in ONLINE

    @property
    def n_features(self) -> int:
        return self.weights.shape[1] // (2 if self.is_online else 1)

    @property
    def tie(self) -> float:
        """ARTMAP ranks nested prototypes by terms as small as its alpha, so ties are exact."""
        return 0.0 if self.is_online else TIE

    @cached_property
    def identities(self) -> np.ndarray:
        """A number that is shared only by copies of one prototype of one label."""
        return fingerprints(np.column_stack([self.weights, self.extents])) + 1j * self.owners

    def take(self, ids: np.ndarray) -> "Prototypes":
        return replace(
            self, weights=self.weights[ids], owners=self.owners[ids], extents=self.extents[ids]
        )

    def distinct(self) -> "Prototypes":
        """Without the copies that ARTMAP makes when two labels have a row in common."""
        if not self.is_online:
            return self
        return self.take(np.sort(np.unique(self.identities, return_index=True)[1]))

    def dissimilarities(self, rows: Any) -> np.ndarray:
        """Prototypes by rows, exactly: differences lose nothing to cancellation."""
        if sparse.issparse(rows):
            parts = chunks(rows.shape[0], 1 + CACHE_BYTES // (8 * rows.shape[1]))
            return np.hstack([self.dissimilarities(rows[part].toarray()) for part in parts])
        if self.is_online:
            fuzzy = self.geometry == "Fuzzy"
            return -artmap.activations(rows, self.weights, self.extents, fuzzy, self.r_hat)
        sq_distances = cdist(self.weights, as_points(rows, self.geometry), "sqeuclidean")
        return sq_distances / self.extents[:, None] ** 2


class PrototypeDistances:
    """Fast dissimilarities from one matrix product, with a bound on their rounding error."""

    def __init__(self, prototypes: Prototypes, for_sparse: bool = False) -> None:
        self.prototypes = prototypes
        if prototypes.is_online:
            return
        weights, scales = prototypes.weights, prototypes.extents**-2.0
        self._origin = 0.0 if for_sparse else np.median(weights, axis=0)
        centers = weights - self._origin
        terms = np.vstack([-2 * centers.T, _squared_norms(centers), np.ones(len(centers))])
        self._terms = np.multiply(terms, scales, order="C")
        self._rounding = 16 * len(terms) * np.finfo(np.float64).eps
        self._largest_scale = scales.max()

    def estimate(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """Prototypes by rows, and each row's squared norm, for `error_bound`."""
        if self.prototypes.is_online:
            return self.prototypes.dissimilarities(rows), np.zeros(len(rows))
        if sparse.issparse(rows):
            rows = sparse.csr_array(rows, dtype=np.float64)
            norms = rows.multiply(rows).sum(axis=1)
            dissimilarities = (
                rows @ self._terms[:-2] + self._terms[-2] + norms[:, None] * self._terms[-1]
            )
            return dissimilarities.T.copy(), norms
        terms = np.ones((len(rows), len(self._terms)))
        points = as_points(rows, self.prototypes.geometry)
        terms[:, -1] = norms = _squared_norms(np.subtract(points, self._origin, out=terms[:, :-2]))
        return self._terms.T @ terms.T, norms

    def error_bound(self, dissimilarities: np.ndarray, norms: np.ndarray) -> np.ndarray:
        """How far an estimate may be from `dissimilarities` through rounding alone."""
        if self.prototypes.is_online:
            return np.zeros_like(dissimilarities)
        # By the triangle inequality, |centre| <= |row| + their distance.
        return (
            self._rounding * (self._largest_scale * norms + np.abs(dissimilarities))
            + 2 * TIE * dissimilarities
        )

    def closest(self, rows: Any) -> np.ndarray:
        """Each row's most active prototype."""
        dissimilarities, norms = self.estimate(rows)
        least = dissimilarities.min(axis=0)
        close = dissimilarities <= least + self.error_bound(least, norms)
        ids = close.argmax(axis=0)
        uncertain = np.flatnonzero(close.sum(axis=0) > 1)
        if len(uncertain):
            ids[uncertain] = self.prototypes.dissimilarities(rows[uncertain]).argmin(axis=0)
        return ids


@dataclass(frozen=True)
class MemoryLimits:
    """The caller's limits on a block of rows. They change no result."""

    rows: int | None
    megabytes: float

    def block_rows(self, prototypes: Prototypes, n_labels: int, values: Any) -> int:
        width = 1 + values.nnz // values.shape[0] if sparse.issparse(values) else values.shape[1]
        row_bytes = 8 * (len(prototypes) + n_labels + width)
        fast = max(FEWEST_FAST_ROWS, CACHE_BYTES // row_bytes)
        # Each thread holds a block, and at times two working copies of it.
        affordable = int(self.megabytes * 2**20 / (3 * row_bytes * thread_count()))
        return max(1, min(fast, affordable, self.rows or fast))


def as_points(rows: np.ndarray, geometry: str) -> np.ndarray:
    """Dense rows, at unit length under the cosine metric. A row of zeros stays where it is."""
    if geometry != "cosine":
        return rows
    rows = np.ascontiguousarray(rows, dtype=np.float64)
    lengths = np.sqrt(_squared_norms(rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]


def fingerprints(rows: Any) -> np.ndarray:
    """A random projection: equal for equal rows, and for no others short of rounding."""
    direction = 1 + stream(0).random(rows.shape[1])
    # BLAS may round equal rows differently.
    return rows @ direction if sparse.issparse(rows) else np.einsum("ij,j->i", rows, direction)


@kernel
def min_by_label(dissimilarities: np.ndarray, owners: np.ndarray, n_labels: int) -> np.ndarray:
    """Labels by rows: the dissimilarity to the label's closest prototype."""
    least = np.full((n_labels, dissimilarities.shape[1]), np.inf)
    for prototype in range(len(owners)):
        known, new = least[owners[prototype]], dissimilarities[prototype]
        for row in range(len(new)):
            known[row] = new[row] if new[row] < known[row] else known[row]
    return least


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
