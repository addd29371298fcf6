"""The landmarks' labels before they move, from whichever start the user chose."""

import numpy as np
from sklearn.cluster import KMeans

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.messages import warn
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.borders import redraw_borders
from clustertrust.toc.hierarchy import Hierarchy
from clustertrust.toc.label_propagation import propagate_labels, unlabelled_groups

KMEANS_STARTS = 20


def from_hierarchy(
    backend: Backend, graph: TrustGraph, hierarchy: Hierarchy, n_clusters: int
) -> Array:
    """A cut, with its borders redrawn, since micro-clusters straddle them."""
    labels = backend.put(hierarchy.cut(n_clusters))
    pinned = backend.put(np.zeros(len(graph), dtype=bool))
    return redraw_borders(
        backend, graph, graph.points, hierarchy.micro_clusters, labels, pinned, tuning.BORDER_ROUNDS
    )


def from_kmeans(backend: Backend, graph: TrustGraph, n_clusters: int, seed: int) -> Array:
    kmeans = KMeans(n_clusters, n_init=KMEANS_STARTS, random_state=seed)
    kmeans.fit(backend.get(graph.points).astype(float), sample_weight=backend.get(graph.weights))
    return backend.put(kmeans.labels_.astype(np.int64))


def from_given(
    backend: Backend,
    graph: TrustGraph,
    denoised: Array,
    hierarchy: Hierarchy,
    given: np.ndarray,
    n_given: int,
    n_clusters: int,
) -> tuple[Array, np.ndarray]:
    """The labels, in which further clusters follow the given codes, and which ones are sure."""
    check_some_given(given)
    labels, is_sure = propagate_labels(backend, graph, denoised, hierarchy.micro_clusters, given)
    labels = with_further_clusters(hierarchy, labels, given, n_given, n_clusters)
    # A lead over the other labels says nothing against a cluster that has none.
    return backend.put(labels), (given >= 0) if labels.max() >= n_given else is_sure


def check_some_given(given: np.ndarray) -> None:
    if given.max() < 0:
        raise ValueError("Only outliers are labelled, so there is nothing to spread to the rest.")


def with_further_clusters(
    hierarchy: Hierarchy, labels: np.ndarray, given: np.ndarray, n_given: int, n_clusters: int
) -> np.ndarray:
    """`labels`, with further codes for the largest parts of the hierarchy that have none given."""
    further = unlabelled_groups(hierarchy, given, n_clusters - n_given)
    if (n_found := n_given + further.max() + 1) < n_clusters:
        warn_of_too_few(n_found, n_clusters)
    return np.where(further >= 0, n_given + further, labels).astype(np.int64)


def warn_of_too_few(n_found: int, n_clusters: int) -> None:
    warn(f"y names cells almost everywhere, so there are {n_found} clusters and not {n_clusters}.")
