"""Which splits of the hierarchy make the lineages, and which make the clusters of "auto"."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clustertrust._compute.backend import Backend, transfer
from clustertrust._compute.groups import rows_by_group
from clustertrust._utils import tuning
from clustertrust._utils.messages import Message, Option, warn
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.toc.cut_in_two import density_between
from clustertrust.toc.hierarchy import Hierarchy
from clustertrust.toc.ties import without_ties


class Split(NamedTuple):
    """A merge undone."""

    share: float  # of all cells, in the smaller half
    is_sizeable: bool  # each half is more than a neighbourhood, so it need send no edges out
    crossing: float  # the edges that join the halves, over those of the smaller one
    density: float  # between the halves, from 0 for an empty valley to 1 for none

    @property
    def depth(self) -> float:
        """Positive where the split follows a valley."""
        return tuning.VALLEY - self.density

    @property
    def is_touching(self) -> bool:
        """Whether it parts two populations that shade into each other."""
        return self.depth > 0 and self.crossing > tuning.TOUCHING and self.is_sizeable

    @property
    def gain(self) -> float:
        """The depth, weighted by the cells that it concerns."""
        least = 0 if self.depth > 0 else tuning.LEAST_PENALTY
        return self.depth * max(self.share, least)


def choose_clusters(
    backend: Backend, graph: TrustGraph, hierarchy: Hierarchy, rng: np.random.Generator
) -> tuple[Hierarchy, int]:
    """The number of clusters for "auto", and the hierarchy reordered so that its cut gives them.

    Groups that lie well apart are the clusters. Where some shade into each other, as in most
    tissues, others will show no valley at all, and a lump cannot be mended afterwards. So the
    cut then goes further, and leaves whole only what is large and has no valley.
    """
    splits, limit = _first_splits(backend, graph, hierarchy, rng), _most_clusters(hierarchy)
    n_coarse = _best_count(splits[: limit - 1])
    if (further := _best_count(splits)) > limit:
        warn(
            Message(
                Option("n_clusters", "auto"),
                f" stopped at {n_coarse} clusters, as it looks no further than {limit} on these "
                f"cells, and there seem to be {further} or more. Ask for a number.",
            )
        )
    splits = splits[: max(min(tuning.FINE_CLUSTERS, limit), n_coarse) - 1]
    if n_coarse == 1:
        return hierarchy, 1
    if n_clear := _count_before_leap(splits[: n_coarse - 1], hierarchy.costs[::-1]):
        return hierarchy, n_clear
    if sum(split.is_touching for split in splits) < tuning.FEWEST_TOUCHING:
        return hierarchy, n_coarse
    is_made = np.array([split.depth > 0 or split.share < tuning.SMALL_SHARE for split in splits])
    is_made[: n_coarse - 1] = True
    return hierarchy.splitting_first(np.flatnonzero(is_made)), 1 + int(is_made.sum())


def count_lineages(
    backend: Backend, graph: TrustGraph, hierarchy: Hierarchy, rng: np.random.Generator
) -> int:
    """The cut at which splits through valleys most outweigh the other splits."""
    splits = _first_splits(backend, graph, hierarchy, rng)
    return 1 + int(_total_gains(splits[: _most_clusters(hierarchy) - 1]).argmax())


def _count_before_leap(splits: list[Split], costs: np.ndarray) -> int | None:
    """The groups that cost far more to merge than their parts did, if there are such.

    The last `splits` may be left out where they are shallow and gain little, as in a heavy tail.
    """
    for n_splits in range(len(splits), 0, -1):
        left_out = splits[n_splits:]
        is_deep = any(one.is_sizeable and one.density < tuning.VALLEY / 2 for one in left_out)
        if is_deep or sum(one.gain for one in left_out) > tuning.LEAST_PENALTY:
            break
        within = np.median(costs[n_splits:][: tuning.NEXT_SPLITS])
        if costs[n_splits - 1] > tuning.CLEAR_LEAP * within:
            return n_splits + 1
    return None


def _most_clusters(hierarchy: Hierarchy) -> int:
    return max(len(hierarchy) // tuning.MICRO_CLUSTERS_PER_CLUSTER, 1)


def _total_gains(splits: list[Split]) -> np.ndarray:
    return np.cumsum([0, *(split.gain for split in splits)])


def _best_count(splits: list[Split]) -> int:
    gains, fewest = _total_gains(splits), _fewest_count(splits)
    return fewest + int(gains[fewest - 1 :].argmax())


def _fewest_count(splits: list[Split]) -> int:
    """That parts all groups with nothing between them, however few of the cells they hold."""
    is_gap = [split.density == 0 and split.is_sizeable for split in splits]
    return 1 + int(np.flatnonzero([True, *is_gap])[-1])


def _first_splits(
    backend: Backend, graph: TrustGraph, hierarchy: Hierarchy, rng: np.random.Generator
) -> list[Split]:
    """Those of the fine cut, or as many as make twice the best count so far."""
    splits: list[Split] = []
    fine = min(tuning.FINE_CLUSTERS, _most_clusters(hierarchy))
    for split in _splits(backend, without_ties(backend, graph, rng), hierarchy):
        splits.append(split)
        if len(splits) >= max(fine, 2 * min(_best_count(splits), _most_clusters(hierarchy))) - 1:
            break
    return splits


def _splits(backend: Backend, graph: TrustGraph, hierarchy: Hierarchy) -> Iterator[Split]:
    """From the top of the hierarchy down."""
    edges = graph.edges_between(backend, hierarchy.micro_clusters)
    graph = transfer(graph, backend.get)
    members = rows_by_group(hierarchy.micro_clusters, len(hierarchy))
    for n_merges in reversed(range(len(hierarchy.merges))):
        groups = hierarchy.groups_after(n_merges)
        halves = [np.flatnonzero(groups == group) for group in hierarchy.merges[n_merges]]
        first, second = (np.concatenate([members[micro] for micro in half]) for half in halves)
        n_edges, size = edges[np.ix_(*halves)].sum(), min(len(first), len(second))
        crossing_cells = n_edges / graph.neighbors.shape[1]
        if size < 2 or crossing_cells >= tuning.MOST_CROSSING * size:
            density = 1.0
        elif crossing_cells < tuning.LEAST_CROSSING:
            density = 0.0
        else:
            density = density_between(graph, first, second, n_edges)
        share = min(graph.weights[first].sum(), graph.weights[second].sum()) / graph.weights.sum()
        yield Split(float(share), size > graph.neighbors.shape[1], crossing_cells / size, density)
