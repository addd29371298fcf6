"""The approximate neighbour search, against the exact one."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from clustertrust._utils.kmeans import short_kmeans
from clustertrust.graph.neighbors import lists_from_graph, nearest_neighbors
from toc_data import blobs


def test_inverted_lists_find_nearly_all_neighbours(backend):
    cloud = blobs((2000, 1500, 500), n_markers=10)[0].astype(np.float32)
    on_device = backend.put(cloud)
    centers, _ = short_kmeans(backend, on_device, 40, 2, np.random.default_rng(0))
    neighbors, _ = nearest_neighbors(backend, on_device, centers, 10)
    index = lists_from_graph(backend, on_device, centers, neighbors)
    exact = cdist(cloud[:500], cloud).argsort(axis=1)
    found = backend.get(neighbors)[:500]
    assert (found[:, :, None] == exact[:, None, 1:11]).any(axis=2).mean() > 0.98
    assert_array_equal(backend.get(index.search(backend, on_device, 1)[0])[:, 0], np.arange(4000))
