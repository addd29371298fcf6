"""Each cell's cluster, state, confidence and runner-up, which follow from graph and partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from clustertrust._compute.backend import Array, Backend, DeviceRecord, transfer
from clustertrust._utils.devices import run_on_device
from clustertrust.graph.batches import map_cells
from clustertrust.graph.placement import CellNeighbors, NeighborIndex
from clustertrust.toc.confidence import outlier_discount
from clustertrust.toc.partition import Partition
from clustertrust.toc.probabilities import spread_doubt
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
class _Rows:
    DEVICE_FIELDS: ClassVar = ("values",)

    values: Array


@dataclass(frozen=True)
class Predictor:
    """The parts of a model that assign cells. It holds nothing of the fitted cells' own results."""

    DEVICE_FIELDS: ClassVar[tuple[str, ...]] = ("index", "partition")
    EXTRA_VALUES: ClassVar[int] = 0  # per cell, beside its markers

    index: NeighborIndex
    partition: Partition
    merge_threshold: float

    @property
    def has_ungated_cluster(self) -> bool:
        """Whether the last cluster holds what lies outside the user's gates."""
        return False

    def predict(self, values: np.ndarray, device: str) -> Assignments:
        """Place new cells and assign them. This predictor and the result are on the host."""

        def step(moved: Self, backend: Backend, part: np.ndarray) -> Assignments:
            return moved._assign_new(backend, part, moved.index.query(backend, part))

        return self._map(step, values, device)

    def labels(self, values: np.ndarray, device: str) -> np.ndarray:
        """The labels of `predict`."""

        def step(moved: Self, backend: Backend, part: np.ndarray) -> _Rows:
            return _Rows(moved._label_new(backend, part))

        return self._map(step, values, device).values

    def probabilities(self, values: np.ndarray, device: str) -> np.ndarray:
        """New cells by clusters. A row sums to 1, and is greatest at the label of `predict`."""

        def step(moved: Self, backend: Backend, part: np.ndarray) -> _Rows:
            cells = moved.index.query(backend, part)
            assigned = moved._assign_new(backend, part, cells)
            scores = moved._scores(backend, part, cells, assigned.runner_up)
            return _Rows(spread_doubt(backend, assigned.labels, assigned.confidence, scores))

        return self._map(step, values, device, 3 * len(self.partition)).values

    def assign(
        self, backend: Backend, cells: CellNeighbors, given: np.ndarray | None
    ) -> Assignments:
        """Assign placed cells, from host to host. A `given` label is kept unless it is negative."""

        def run(rows: slice) -> Assignments:
            part = transfer(cells, lambda column: backend.put(column[rows]))
            return self._assign(backend, part, None if given is None else backend.put(given[rows]))

        return map_cells(backend, run, len(cells.landmark), WORKING_VALUES)

    def _map[Record: DeviceRecord](
        self,
        step: Callable[[Self, Backend, np.ndarray], Record],
        values: np.ndarray,
        device: str,
        extra_values: int = 0,
    ) -> Record:
        """`step` for each chunk of cells, with this predictor on the device."""
        width = values.shape[1] + self.EXTRA_VALUES + extra_values

        def job(backend: Backend) -> Record:
            moved = transfer(self, backend.put)
            return map_cells(
                backend, lambda rows: step(moved, backend, values[rows]), len(values), width
            )

        return run_on_device(job, device, placing_seconds(*values.shape))

    def _label_new(self, backend: Backend, values: np.ndarray) -> Array:
        return self._assign_new(backend, values, self.index.query(backend, values)).labels

    def _assign_new(
        self, backend: Backend, values: np.ndarray, cells: CellNeighbors
    ) -> Assignments:
        return self._assign(backend, cells, None)

    def _scores(
        self, backend: Backend, values: np.ndarray, cells: CellNeighbors, runner_up: Array
    ) -> Array:
        """Each cluster's claim on a cell: the neighbours' vote, and one more for the runner-up."""
        xp, one_hot = backend.xp, backend.put(np.eye(len(self.partition), dtype=np.float32))
        around = self.partition.labels[backend.cast(cells.neighbors, xp.int64)]
        shares = self.index.kernel.normalized(backend, cells.sq_distances)
        return backend.neighbor_sums(one_hot, around, shares) + one_hot[runner_up]

    def _assign(self, backend: Backend, cells: CellNeighbors, given: Array | None) -> Assignments:
        xp, partition, kernel = backend.xp, self.partition, self.index.kernel
        neighbors = backend.cast(cells.neighbors, xp.int64)
        around = partition.labels[neighbors]
        shares = kernel.normalized(backend, cells.sq_distances)
        labels = vote(backend, around, shares)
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


def vote(backend: Backend, around: Array, shares: Array) -> Array:
    """The label with the greatest total share in each row."""
    xp = backend.xp
    labels = backend.copy(around[:, 0])
    rows = xp.where((around != labels[:, None]).any(axis=1))[0]
    around, shares = around[rows], shares[rows]
    totals = ((around[:, :, None] == around[:, None, :]) * shares[:, None, :]).sum(axis=2)
    labels[rows] = around[xp.arange(len(rows), device=rows.device), totals.argmax(axis=1)]
    return labels
