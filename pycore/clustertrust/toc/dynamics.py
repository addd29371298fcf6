"""The two phases of movement, and the assignment that the moved positions decide."""

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._utils.kmeans import group_means
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.borders import keep_clusters, redraw_borders
from clustertrust.toc.settings import Settings
from clustertrust.toc.states import LEAST_TRUST, is_core

UNITS_TO_NEAREST = 3  # step lengths are in thirds of the median distance to a nearest neighbour


def refine(
    backend: Backend,
    graph: TrustGraph,
    micro_clusters: np.ndarray,
    labels: Array,
    pinned: Array,
    settings: Settings,
) -> tuple[Array, int]:
    """The labels after each pass of moving and assigning, and the number of passes."""
    trust = graph.kernel.adaptive(backend, graph.sq_distances)
    pulling_trust = graph.kernel.fixed(backend, graph.sq_distances)
    n_passes, changed = 0, 1.0
    while n_passes <= settings.n_refinement and changed >= settings.refine_tol:
        agrees = labels[graph.neighbors] == labels[:, None]
        core = is_core(backend, trust, agrees, settings.merge_threshold)
        moved = run_phases(backend, graph, pulling_trust, core, settings)
        if settings.assignment == "local":
            assigned = redraw_borders(
                backend, graph, moved, micro_clusters, labels, pinned, n_rounds=1
            )
        else:
            assigned = _nearest_center(backend, moved, graph.weights, labels, core, pinned)
        changed = int((assigned != labels).sum()) / len(graph)
        labels, n_passes = assigned, n_passes + 1
    return labels, n_passes


def run_phases(
    backend: Backend, graph: TrustGraph, trust: Array, core: Array, settings: Settings
) -> Array:
    """MERGE landmarks draw together; then the others settle among their neighbours."""
    xp = backend.xp
    unit = graph.kernel.typical_sq_distance**0.5 / UNITS_TO_NEAREST
    pulls = settings.pi * trust * (trust >= LEAST_TRUST)
    rows = xp.where(core)[0]
    rates = settings.alpha_adaptive * pulls[rows]
    limits = xp.full_like(rates, settings.max_step * unit)
    points = backend.move(
        graph.points, rows, graph.neighbors[rows], rates, limits, settings.phase1_steps
    )
    rows = xp.where(~core)[0]
    limits = (settings.alpha_fixed * unit) * pulls[rows]
    rates = xp.full_like(limits, np.inf)
    return backend.move(points, rows, graph.neighbors[rows], rates, limits, settings.phase2_steps)


def _nearest_center(
    backend: Backend, moved: Array, weights: Array, labels: Array, core: Array, pinned: Array
) -> Array:
    """As published: a centre is the mean of a cluster's MERGE cells, or else of all its cells."""
    n_clusters = int(labels.max()) + 1
    cores, core_weights = group_means(backend, moved, weights * core, labels, n_clusters)
    means, all_weights = group_means(backend, moved, weights, labels, n_clusters)
    present = np.flatnonzero(all_weights)
    centers = np.where(core_weights[:, None] > 0, cores, means)[present].astype(np.float32)
    nearest = backend.put(present)[backend.nearest(moved, backend.put(centers), 1)[0][:, 0]]
    return keep_clusters(backend, backend.xp.where(pinned, labels, nearest), labels)
