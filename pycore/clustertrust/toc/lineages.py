"""The broad groups that clusters belong to, whoever made the clusters."""

import numpy as np

from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.threads import native_threads_off
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.partition import Partition
from clustertrust.toc.select_k import count_lineages


def find_lineages(
    landmarks: TrustGraph, partition: Partition, rng: np.random.Generator
) -> np.ndarray:
    """Each cluster's lineage, coded from 0 by falling size. Everything is on the host.

    It is the group of the hierarchy's coarse cut that holds most of the cluster's cells.
    """
    hierarchy, n_clusters = partition.hierarchy, len(partition)
    with native_threads_off():
        n_groups = count_lineages(CpuBackend(), landmarks, hierarchy, rng)
    cells = np.zeros((n_clusters, n_groups))
    np.add.at(cells, (partition.labels, hierarchy.cut(n_groups)), landmarks.weights)
    sizes = cells.sum(axis=1)
    # A cluster of outliers alone has no landmarks, and is its own lineage.
    groups = np.where(sizes > 0, cells.argmax(axis=1), n_groups + np.arange(n_clusters))
    groups = np.unique(groups, return_inverse=True)[1]
    return np.argsort(-np.bincount(groups, sizes), kind="stable").argsort()[groups]
