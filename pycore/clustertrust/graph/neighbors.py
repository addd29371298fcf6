"""Approximate nearest neighbours by inverted lists.

Each of a few centres has a list of the points around it. A query is compared only with the list
of its nearest centre.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from clustertrust._compute.backend import Array, Backend

LISTS_PER_POINT = 16  # a point is in the lists of this many nearest centres


@dataclass(frozen=True)
class InvertedLists:
    DEVICE_FIELDS: ClassVar = ("points", "centers", "members", "ends")

    points: Array
    centers: Array
    members: Array  # rows of `points`, list after list
    ends: Array  # where each list stops in `members`

    def search(self, backend: Backend, queries: Array, k: int) -> tuple[Array, Array]:
        """The rows of k near points, nearest first, and their squared distances."""
        if len(self.centers) == 1:
            return backend.nearest(queries, self.points, k)
        chosen = backend.nearest(queries, self.centers, 1)[0][:, 0]
        bounds = pairwise([0, *backend.get(self.ends).tolist()])
        lists = [self.members[start:end] for start, end in bounds]
        return backend.nearest_in_lists(queries, chosen, self.points, lists, k)


def nearest_neighbors(
    backend: Backend, points: Array, centers: Array, k: int
) -> tuple[Array, Array]:
    """Each distinct point's k nearest others, and their squared distances.

    With a single centre the search is exact.
    """
    homes, _ = backend.nearest(points, centers, min(LISTS_PER_POINT, len(centers)))
    rows = backend.xp.arange(len(points), device=points.device)[:, None]
    lists = _build_lists(backend, points, centers, homes, rows, k + 1)
    found, sq_distances = lists.search(backend, points, k + 1)
    return backend.copy(found[:, 1:]), backend.copy(sq_distances[:, 1:])  # the first is itself


def lists_from_graph(
    backend: Backend, points: Array, centers: Array, neighbors: Array
) -> InvertedLists:
    """Short lists, for queries of a few neighbours: a centre's points and their `neighbors`."""
    homes, _ = backend.nearest(points, centers, 1)
    rows = backend.xp.arange(len(points), device=points.device)[:, None]
    near = backend.xp.concatenate([rows, neighbors], axis=1)
    return _build_lists(backend, points, centers, homes, near, min(near.shape[1], len(points)))


def _build_lists(
    backend: Backend, points: Array, centers: Array, homes: Array, rows: Array, fewest: int
) -> InvertedLists:
    """`rows` go into the lists `homes`. Each list also gets the `fewest` nearest its centre."""
    xp = backend.xp
    is_member = xp.zeros((len(centers), len(points)), dtype=xp.bool, device=points.device)
    is_member[homes, rows] = True
    every_list = xp.arange(len(centers), device=points.device)[:, None]
    is_member[every_list, backend.nearest(centers, points, fewest)[0]] = True
    positions = xp.where(is_member.reshape(-1))[0]
    sizes = xp.bincount(positions // len(points))
    return InvertedLists(points, centers, positions % len(points), xp.cumsum(sizes, 0))
