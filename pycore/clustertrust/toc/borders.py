"""Borders between clusters, redrawn by the clusters' shapes and the neighbours' vote."""

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.discriminants import on_main_axes, quadratic_scores


def redraw_borders(
    backend: Backend,
    graph: TrustGraph,
    points: Array,
    micro_clusters: np.ndarray,
    labels: Array,
    pinned: Array,
    n_rounds: int,
) -> Array:
    """Give each landmark on a border, unless it is `pinned`, the cluster that suits its point."""
    xp = backend.xp
    n_clusters, points = int(labels.max()) + 1, on_main_axes(backend, points, micro_clusters)
    for _ in range(n_rounds):
        rows = xp.where((labels[graph.neighbors] != labels[:, None]).any(axis=1) & ~pinned)[0]
        members = indicators(backend, labels, n_clusters)
        shares = graph.kernel.normalized(backend, graph.sq_distances[rows])
        votes = backend.neighbor_sums(members, graph.neighbors[rows], shares)
        # Only a neighbour's label is on offer, so clusters of any shape stay whole.
        clusters, places = xp.where(votes.T > 0)
        fits = quadratic_scores(backend, points, graph.weights, labels, rows[places], clusters)
        scores = xp.full_like(votes, -np.inf)
        scores[places, clusters] = fits + xp.log(votes[places, clusters])
        redrawn = backend.copy(labels)
        redrawn[rows] = scores.argmax(axis=1)
        labels = keep_clusters(backend, redrawn, labels)
    return labels


def indicators(backend: Backend, labels: Array, n_clusters: int) -> Array:
    """A row per label, with 1 in its cluster's column."""
    return backend.put(np.eye(n_clusters, dtype=np.float32))[labels]


def keep_clusters(backend: Backend, labels: Array, before: Array) -> Array:
    """`labels`, except that a cluster that they would empty keeps the members it had `before`."""
    n_clusters = int(before.max()) + 1
    while (lost := (backend.xp.bincount(labels, minlength=n_clusters) == 0)[before]).any():
        labels = backend.xp.where(lost, before, labels)
    return labels
