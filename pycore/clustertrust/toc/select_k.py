"""The number of clusters for "auto": the cut of the hierarchy that the dips in density favour.

The constants were tuned on the labelled sets of benchmarks/toc_accuracy.py.
"""

import numpy as np

from clustertrust._compute.backend import Backend, transfer
from clustertrust._compute.groups import rows_by_group
from clustertrust._utils.kmeans import short_kmeans
from clustertrust._utils.messages import Message, Option, warn
from clustertrust.graph.landmarks import LANDMARKS_PER_CENTER
from clustertrust.graph.trust_graph import TrustGraph, build_trust_graph
from clustertrust.toc.cut_in_two import density_between
from clustertrust.toc.hierarchy import MICRO_CLUSTERS_PER_CLUSTER, Hierarchy

VALLEY = 0.57  # the density below which a split counts as true
LEAST_PENALTY = 0.01  # of the cells: the least that a false split costs, however small it is
LEAST_CROSSING = 0.4  # of one cell's edges: groups that share fewer are apart, whatever their shape
MOST_CROSSING = 0.25  # of the smaller group's edges: past this, a dip is an artefact of the cut
NEAR_LIMIT = 0.75  # of the most clusters on offer: an answer above this may be cut short
QUANTIZATION_SAMPLE = 2000
FEWEST_LEVELS = 10  # a marker with fewer values may well code for groups


def select_k(
    backend: Backend, graph: TrustGraph, hierarchy: Hierarchy, rng: np.random.Generator
) -> int:
    """The number of clusters at which splits through valleys most outweigh the other splits."""
    graph = _dequantize(backend, graph, rng)
    edges = graph.edges_between(backend, hierarchy.micro_clusters)
    graph = transfer(graph, backend.get)
    members = rows_by_group(hierarchy.micro_clusters, len(hierarchy))

    def gain(n_clusters: int) -> float:
        """Of the split that makes this many clusters."""
        n_merges = len(hierarchy) - n_clusters
        groups = hierarchy.groups_after(n_merges)
        halves = [np.flatnonzero(groups == group) for group in hierarchy.merges[n_merges]]
        first, second = (np.concatenate([members[micro] for micro in half]) for half in halves)
        density = _density(graph, first, second, edges[np.ix_(*halves)].sum())
        share = min(graph.weights[first].sum(), graph.weights[second].sum()) / graph.weights.sum()
        return (VALLEY - density) * (share if density < VALLEY else max(share, LEAST_PENALTY))

    limit = max(len(hierarchy) // MICRO_CLUSTERS_PER_CLUSTER, 1)
    gains = [0.0, *map(gain, range(2, limit + 1))]
    best = int(np.cumsum(gains).argmax()) + 1
    if best > NEAR_LIMIT * limit:
        # Finer cuts have too few micro-clusters each to be offered, but show if more would gain.
        gains += map(gain, range(limit + 1, min(2 * limit, len(hierarchy)) + 1))
        if (further := int(np.cumsum(gains).argmax()) + 1) > limit:
            warn(
                Message(
                    Option("n_clusters", "auto"),
                    f" stopped at {best} clusters, as it looks no further than {limit} on these "
                    f"cells, and there seem to be {further} or more. Ask for a number.",
                )
            )
    return best


def _density(graph: TrustGraph, first: np.ndarray, second: np.ndarray, n_edges: int) -> float:
    crossing_cells, smaller = n_edges / graph.neighbors.shape[1], min(len(first), len(second))
    if crossing_cells > MOST_CROSSING * smaller or smaller < 2:
        return 1
    return 0 if crossing_cells < LEAST_CROSSING else density_between(graph, first, second, n_edges)


def _dequantize(backend: Backend, graph: TrustGraph, rng: np.random.Generator) -> TrustGraph:
    """The gap between two levels of a coarse detector is no valley, so fill it with jitter."""
    sample = backend.get(graph.points[:: 1 + len(graph) // QUANTIZATION_SAMPLE])
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    n_gaps = np.count_nonzero(gaps, axis=0)
    medians = np.sort(gaps, axis=0)[-1 - n_gaps // 2, np.arange(len(n_gaps))]
    steps = np.where(n_gaps >= FEWEST_LEVELS, medians, 0)
    if steps.max() ** 2 < 4 * graph.kernel.typical_sq_distance:
        return graph
    jitter = steps * rng.uniform(-0.5, 0.5, graph.points.shape)
    points = graph.points + backend.put(jitter.astype(np.float32))
    centers, _ = short_kmeans(backend, points, 1 + len(graph) // LANDMARKS_PER_CENTER, 2, rng)
    k, target = graph.neighbors.shape[1], graph.kernel.target
    return build_trust_graph(backend, points, backend.get(graph.weights), centers, k, target)
