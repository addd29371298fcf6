"""The primitives in numba. `_compute.backend` says what each one does."""

from collections.abc import Callable

import numpy as np

from clustertrust._compute.cpu.affine import affine
from clustertrust._compute.cpu.distance_sums import distance_sums
from clustertrust._compute.cpu.move import move
from clustertrust._compute.cpu.nearest import nearest, nearest_in_lists
from clustertrust._compute.cpu.sums import group_sums, neighbor_sums
from clustertrust._compute.threads import chunks, map_threads, thread_count

CHUNK_BYTES = 64 << 20


class CpuBackend:
    name = "cpu"
    xp = np

    affine = staticmethod(affine)
    cast = staticmethod(np.asarray)
    distance_sums = staticmethod(distance_sums)
    group_sums = staticmethod(group_sums)
    move = staticmethod(move)
    nearest = staticmethod(nearest)
    nearest_in_lists = staticmethod(nearest_in_lists)
    neighbor_sums = staticmethod(neighbor_sums)
    product = staticmethod(np.matmul)

    def put(self, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array)

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def copy(self, array: np.ndarray) -> np.ndarray:
        return array.copy()

    def row_products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", left, right)

    def map_chunks[Result](
        self, function: Callable[[slice], Result], length: int, bytes_per_row: int
    ) -> list[Result]:
        n_chunks = 1 + length * bytes_per_row // CHUNK_BYTES
        if n_chunks > 1:  # a single chunk leaves the threads to the primitives inside it
            n_chunks += -n_chunks % thread_count()
        return map_threads(function, chunks(length, 1 + length // n_chunks))
