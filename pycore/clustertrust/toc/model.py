"""A fitted model's four parts, and the one operation that gives its graph a new partition."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice

import numpy as np
import pandas as pd

from clustertrust._compute.backend import Array, Backend, transfer
from clustertrust._utils.messages import Message, Option
from clustertrust._utils.seeds import stream
from clustertrust.graph.landmark_graph import LandmarkGraph
from clustertrust.io.fcs.sources import Sources
from clustertrust.preprocessing.recipe import Recipe
from clustertrust.preprocessing.space import Space
from clustertrust.toc.assignments import Assignments, Predictor
from clustertrust.toc.gates.learning import Gates
from clustertrust.toc.gates.predictor import GatedPredictor
from clustertrust.toc.hierarchy import Hierarchy
from clustertrust.toc.lineages import find_lineages
from clustertrust.toc.partition import Partition, build_partition, recoding
from clustertrust.toc.settings import LINEAGE_STREAM, Request


@dataclass(frozen=True)
class Model:
    """All that a fitted model is. It lies on the host, whichever device made it."""

    recipe: Recipe | None
    graph: LandmarkGraph
    partition: Partition
    assignments: Assignments

    request: Request
    rows: pd.Index | None
    markers: pd.Index | None
    n_passes: int
    device: str
    space: Space | None = None  # set by whoever took the cells out of a container
    gates: Gates | None = None  # after a fit with names, except in a model of format 1
    sources: Sources = field(default_factory=Sources)

    @property
    def has_cells(self) -> bool:
        """False once it has been saved for sharing: its arrays for cells then have no rows."""
        return len(self.assignments.labels) > 0

    def require_cells(self, purpose: str, error: type[Exception] = ValueError) -> None:
        if not self.has_cells:
            raise error(
                Message(
                    "This model was saved with ",
                    Option("cell_results", False),
                    f", so it lacks the fitted cells, which {purpose} needs. It can label new "
                    "cells. For the rest, use the whole model.",
                )
            )

    @property
    def validation(self) -> pd.DataFrame | None:
        return None if self.gates is None else self.gates.validation.table(self.request.names)

    @cached_property
    def lineages(self) -> np.ndarray:
        """Each cluster's. They are found at first use, as a fit does not need them."""
        rng = stream(self.request.seed, LINEAGE_STREAM)
        return self.request.first_number + find_lineages(self.graph.landmarks, self.partition, rng)

    @property
    def predictor(self) -> Predictor:
        parts = self.graph.index, self.partition, self.request.settings.merge_threshold
        if self.gates is None:
            return Predictor(*parts)
        return GatedPredictor(*parts, self.gates.classifier)


def repartition(
    backend: Backend,
    graph: LandmarkGraph,
    hierarchy: Hierarchy,
    labels: Array,
    request: Request,
    gates: Gates | None = None,
    names: np.ndarray | None = None,
) -> tuple[Partition, Assignments]:
    """Give the landmarks of `graph`, which is on the device, new `labels`, and assign its cells.

    The clusters that `request` names come first. The others are numbered by falling size.
    """
    n_named = len(request.names)
    if names is None:
        n_clusters = max(int(labels.max()) + 1, n_named)  # a name may have only outliers
        names = cluster_names(request.names, n_clusters, request.first_number)
    partition = build_partition(backend, graph, hierarchy, labels, names)
    parts = graph.index, partition, request.settings.merge_threshold
    if gates is None:
        given = request.codes if request.start == "names" else None
        assignments = Predictor(*parts).assign(backend, graph.cells, given)
    else:
        predictor = GatedPredictor(*parts, transfer(gates.classifier, backend.put))
        assignments = predictor.assign_called(backend, graph.cells, gates.calls, request.codes)

    sizes = np.bincount(assignments.labels, minlength=len(names))
    order = np.r_[np.arange(n_named), n_named + np.argsort(-sizes[n_named:], kind="stable")]
    new = recoding(order).astype(np.int32)
    return transfer(partition, backend.get).reordered(order), replace(
        assignments, labels=new[assignments.labels], runner_up=new[assignments.runner_up]
    )


def cluster_names(names: np.ndarray, n_clusters: int, first_number: int) -> np.ndarray:
    """The user's `names`, then labels of the same kind that differ from all of them."""
    n_further = n_clusters - len(names)
    if n_further == 0:
        return names
    if not len(names):
        return first_number + np.arange(n_clusters)
    if names.dtype.kind in "iuf" and (first := int(names.max(initial=0)) + 1) < 2**53:
        return np.append(names, first + np.arange(n_further))
    taken = {str(name).casefold() for name in names}
    unused = (name for number in count(1) if (name := f"new_{number}") not in taken)
    return np.append(names.astype(object), np.fromiter(islice(unused, n_further), object))
