"""Assignments from a classifier for the named clusters, and from the graph for further ones."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustertrust._compute.backend import Array, Backend, transfer
from clustertrust.graph.batches import map_cells
from clustertrust.graph.placement import CellNeighbors
from clustertrust.toc.assignments import WORKING_VALUES, Assignments, Predictor, vote
from clustertrust.toc.gates.classifier import WORKING_VALUES as CLASSIFIER_VALUES
from clustertrust.toc.gates.classifier import Calls, Classifier
from clustertrust.toc.gates.network import softmax
from clustertrust.toc.gates.ungated import ungated_name
from clustertrust.toc.states import ESCAPE


@dataclass(frozen=True)
class GatedPredictor(Predictor):
    """The predictor of a model that was fitted with names."""

    DEVICE_FIELDS: ClassVar = (*Predictor.DEVICE_FIELDS, "classifier")
    EXTRA_VALUES: ClassVar = CLASSIFIER_VALUES

    classifier: Classifier

    @property
    def has_ungated_cluster(self) -> bool:
        """Whether ungated cells were found, and the user asked for no clusters among them."""
        names, n_names = self.partition.names, self.classifier.n_names
        return self.classifier.has_ungated and names[n_names] == ungated_name(names[:n_names])

    @property
    def has_further_clusters(self) -> bool:
        return len(self.partition) > self.classifier.n_names + self.has_ungated_cluster

    def assign_called(
        self, backend: Backend, cells: CellNeighbors, calls: Calls, given: np.ndarray
    ) -> Assignments:
        """`assign`, for cells that the classifier has seen."""

        def run(rows: slice) -> Assignments:
            def put(column: np.ndarray) -> Array:
                return backend.put(column[rows])

            return self._combine(backend, transfer(cells, put), transfer(calls, put), put(given))

        return map_cells(backend, run, len(given), WORKING_VALUES)

    def _label_new(self, backend: Backend, values: np.ndarray) -> Array:
        if self.has_further_clusters:
            return super()._label_new(backend, values)
        points = self.index.scaler.transform(backend, values)  # no neighbour search is needed
        return self.classifier.network.logits(backend, points).argmax(axis=1)

    def _assign_new(
        self, backend: Backend, values: np.ndarray, cells: CellNeighbors
    ) -> Assignments:
        points = self.index.scaler.transform(backend, values)
        return self._combine(backend, cells, self.classifier.call(backend, points, cells), None)

    def _scores(
        self, backend: Backend, values: np.ndarray, cells: CellNeighbors, runner_up: Array
    ) -> Array:
        logits = self.classifier.network.logits(
            backend, self.index.scaler.transform(backend, values)
        )
        chances, n_names = softmax(backend, logits), self.classifier.n_names
        if not self.has_further_clusters:
            return chances
        scores = super()._scores(backend, values, cells, runner_up)
        scores[:, :n_names] = chances[:, :n_names]
        return scores

    def _combine(
        self, backend: Backend, cells: CellNeighbors, calls: Calls, given: Array | None
    ) -> Assignments:
        xp, n_names = backend.xp, self.classifier.n_names
        labels, runner_up = calls.codes, calls.runner_up
        if self.has_further_clusters:
            labels, runner_up = self._with_further_clusters(backend, cells, calls, given)
        by_graph = self._assign(backend, cells, labels)
        is_called = labels < n_names + self.has_ungated_cluster
        # An ungated cell belongs to no population that the model knows.
        escapes = is_called & (calls.is_novel | (labels == n_names))
        return Assignments(
            by_graph.labels,
            backend.cast(xp.where(escapes, ESCAPE, by_graph.states), xp.int8),
            xp.where(is_called, calls.confidence, by_graph.confidence),
            xp.where(is_called & (runner_up >= 0), runner_up, by_graph.runner_up),
        )

    def _with_further_clusters(
        self, backend: Backend, cells: CellNeighbors, calls: Calls, given: Array | None
    ) -> tuple[Array, Array]:
        """Labels and runners-up. Where there are ungated cells, only they join further clusters."""
        xp, n_names = backend.xp, self.classifier.n_names
        if not self.classifier.has_ungated:
            voted = self._assign(backend, cells, given).labels
            return xp.where(voted >= n_names, voted, calls.codes), calls.runner_up
        nearest = self.classifier.nearest_ungated[backend.cast(cells.neighbors, xp.int64)]
        shares = self.index.kernel.normalized(backend, cells.sq_distances)
        voted = vote(backend, self.partition.labels[nearest], shares)
        own = self.partition.labels[self.classifier.nearest_ungated[cells.landmark]]
        voted = backend.cast(xp.where(cells.landmark >= 0, own, voted).clip(min=n_names), xp.int32)
        labels, runner_up = (
            xp.where(codes == n_names, voted, codes) for codes in (calls.codes, calls.runner_up)
        )
        return labels, runner_up
