"""Each cell's cluster, state, confidence and runner-up, which follow from graph and partition."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustertrust._compute.backend import Array, Backend, transfer
from clustertrust._utils.devices import run_on_device
from clustertrust.graph.batches import map_cells
from clustertrust.graph.placement import CellNeighbors, NeighborIndex
from clustertrust.toc.confidence import outlier_discount
from clustertrust.toc.partition import Partition
from clustertrust.toc.states import ESCAPE, MERGE, ORBIT, is_core

SECONDS_PER_VALUE = 5e-8  # to place a cell, per marker, on one core
WORKING_VALUES = 300  # per cell, to assign one that has been placed


@dataclass(frozen=True)
class Assignments:
    """A row per cell."""

    DEVICE_FIELDS: ClassVar = ("labels", "states", "confidence", "runner_up")

    labels: Array  # int32
    states: Array  # int8
    confidence: Array  # float32
    runner_up: Array  # int32, and -1 where there is no other cluster


@dataclass(frozen=True)
class Predictor:
    """The parts of a model that assign cells. It holds nothing of the fitted cells' own results."""

    DEVICE_FIELDS: ClassVar = ("index", "partition")

    index: NeighborIndex
    partition: Partition
    merge_threshold: float

    def predict(self, values: np.ndarray, device: str) -> Assignments:
        """Place new cells and assign them. This predictor and the result are on the host."""

        def job(backend: Backend) -> Assignments:
            moved = transfer(self, backend.put)

            def run(rows: slice) -> Assignments:  # both steps, so that nothing leaves the device
                return moved._assign(backend, moved.index.query(backend, values[rows]), None)

            return map_cells(backend, run, *values.shape)

        return run_on_device(job, device, placing_seconds(*values.shape))

    def assign(
        self, backend: Backend, cells: CellNeighbors, given: np.ndarray | None
    ) -> Assignments:
        """Assign placed cells, from host to host. A `given` label is kept unless it is negative."""

        def run(rows: slice) -> Assignments:
            part = transfer(cells, lambda column: backend.put(column[rows]))
            return self._assign(backend, part, None if given is None else backend.put(given[rows]))

        return map_cells(backend, run, len(cells.landmark), WORKING_VALUES)

    def _assign(self, backend: Backend, cells: CellNeighbors, given: Array | None) -> Assignments:
        xp, partition, kernel = backend.xp, self.partition, self.index.kernel
        neighbors = backend.cast(cells.neighbors, xp.int64)
        around = partition.labels[neighbors]
        shares = kernel.normalized(backend, cells.sq_distances)
        labels = _vote(backend, around, shares)
        labels = xp.where(cells.landmark >= 0, partition.labels[cells.landmark], labels)
        if given is not None:
            labels = xp.where(given >= 0, given, labels)
        trust = kernel.adaptive(backend, cells.sq_distances)
        core = is_core(backend, trust, around == labels[:, None], self.merge_threshold)
        states = xp.where(cells.outlier_score > 1, ESCAPE, xp.where(core, MERGE, ORBIT))
        support = backend.row_products(partition.support[neighbors, labels[:, None]], shares)
        best, second = partition.top_two[neighbors[:, 0]].T
        return Assignments(
            backend.cast(labels, xp.int32),
            backend.cast(states, xp.int8),
            xp.clip(support * outlier_discount(cells.outlier_score), 0, 1),
            backend.cast(xp.where(best == labels, second, best), xp.int32),
        )


def placing_seconds(n_cells: int, n_markers: int) -> float:
    """About how long one core takes to place cells, for the choice of a device."""
    return SECONDS_PER_VALUE * n_cells * (n_markers + 20)


def _vote(backend: Backend, around: Array, shares: Array) -> Array:
    """The label with the greatest total share in each row."""
    xp = backend.xp
    labels = backend.copy(around[:, 0])
    rows = xp.where((around != labels[:, None]).any(axis=1))[0]
    around, shares = around[rows], shares[rows]
    totals = ((around[:, :, None] == around[:, None, :]) * shares[:, None, :]).sum(axis=2)
    labels[rows] = around[xp.arange(len(rows), device=rows.device), totals.argmax(axis=1)]
    return labels
