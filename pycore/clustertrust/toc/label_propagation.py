"""Labels for all landmarks, from the few or many that the user has labelled."""

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils import tuning
from clustertrust._utils.tables import count_table
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.discriminants import linear_scores, on_main_axes
from clustertrust.toc.hierarchy import Hierarchy


def propagate_labels(
    backend: Backend,
    graph: TrustGraph,
    denoised: Array,
    micro_clusters: np.ndarray,
    given: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A label for every landmark, and whether it is sure. `given` is negative for none."""
    labelled, n_given = np.flatnonzero(given >= 0), int(given.max()) + 1
    if len(labelled) == len(given):
        return given, given >= 0
    absorbed = _absorption_probabilities(backend, graph, micro_clusters, given)
    scores = backend.put(
        (tuning.GRAPH_WEIGHT * np.log(absorbed + 1e-6)).astype(np.float32)[micro_clusters]
    )
    # Where labels share a region the graph cannot choose. Raw points keep the rare
    # populations apart, and denoised ones the common.
    rows, known = backend.put(labelled), backend.put(given[labelled])
    for points, weight in ((graph.points, 1), (denoised, 0.5)):
        points = on_main_axes(backend, points, micro_clusters)
        scores = scores + weight * linear_scores(backend, points, rows, known, n_given)
    n_close = (scores > backend.xp.amax(scores, axis=1, keepdims=True) - tuning.SURE_LOG_ODDS).sum(
        axis=1
    )
    best, is_sure = backend.get(scores.argmax(axis=1)), backend.get(n_close == 1)
    return np.where(given >= 0, given, best), is_sure | (given >= 0)


def unlabelled_groups(hierarchy: Hierarchy, given: np.ndarray, n_groups: int) -> np.ndarray:
    """Each landmark's place among the last `n_groups` to merge with a labelled one, or else -1."""
    is_labelled = np.zeros(len(hierarchy), dtype=bool)
    is_labelled[hierarchy.micro_clusters[given >= 0]] = True
    n_unlabelled, n_merges = np.count_nonzero(~is_labelled), 0
    for absorbed, into in hierarchy.merges.tolist():
        n_unlabelled -= not (is_labelled[absorbed] and is_labelled[into])
        if n_unlabelled < n_groups:
            break
        is_labelled[into] |= is_labelled[absorbed]
        n_merges += 1
    groups = hierarchy.groups_after(n_merges)
    places = np.full(len(hierarchy), -1)
    places[~is_labelled[groups]] = np.unique(groups[~is_labelled[groups]], return_inverse=True)[1]
    return places[hierarchy.micro_clusters]


def _absorption_probabilities(
    backend: Backend, graph: TrustGraph, micro_clusters: np.ndarray, given: np.ndarray
) -> np.ndarray:
    """The chance that a walk from each micro-cluster meets each label before any other."""
    n_micro, n_given = int(micro_clusters.max()) + 1, int(given.max()) + 1
    edges = graph.edges_between(backend, micro_clusters)
    to_labels = (
        tuning.EDGES_TO_A_LABEL * count_table(micro_clusters, given, n_micro, n_given)
        + 1e-3 / n_given
    )
    return np.linalg.solve(
        np.diag(edges.sum(axis=1) + to_labels.sum(axis=1)) - edges, to_labels
    ).clip(0)
