"""Gives a cell one of the user's names, and says whether it is like the cells that have it."""

from dataclasses import dataclass
from typing import ClassVar

from clustertrust._compute.backend import Array, Backend
from clustertrust.graph.placement import CellNeighbors
from clustertrust.toc.gates.network import Network, softmax
from clustertrust.toc.gates.ranges import Ranges

# Past this novelty, confidence falls as its square. On the design sets of benchmarks/gates.py,
# nearer cells were mostly right, and a lower limit spoilt the calibration.
HARMLESS_NOVELTY = 2
WORKING_VALUES = 200  # per cell, in the layers


@dataclass(frozen=True)
class Calls:
    """A row per cell. Codes are the classifier's outputs."""

    DEVICE_FIELDS: ClassVar = ("codes", "runner_up", "confidence", "is_novel")

    codes: Array  # int32
    runner_up: Array  # int32, and -1 where there is a single output
    confidence: Array  # float32
    is_novel: Array


@dataclass(frozen=True)
class Classifier:
    """Its outputs are the user's names and then, where it has one more, the ungated cells."""

    DEVICE_FIELDS: ClassVar = ("network", "ranges", "region_excess", "nearest_ungated")

    n_names: int
    network: Network
    ranges: Ranges
    region_excess: Array  # the mean excess around each landmark
    nearest_ungated: Array  # the ungated landmark nearest to each one; without any, itself
    cell_margin: float = 1  # the excess that few cells of a named population pass
    region_margin: float = 1  # the same, for the mean excess around a cell

    @property
    def n_outputs(self) -> int:
        return self.network.output_layer.shape[1]

    @property
    def has_ungated(self) -> bool:
        return self.n_outputs > self.n_names

    def call(
        self, backend: Backend, points: Array, cells: CellNeighbors, given: Array | None = None
    ) -> Calls:
        """The likeliest output for each point, unless a code is `given`, which is then kept."""
        xp = backend.xp
        logits = self.network.logits(backend, points)
        codes = logits.argmax(axis=1)
        if given is not None:
            codes = xp.where(given >= 0, given, codes)
        own = xp.arange(len(codes), device=codes.device), codes
        probability = softmax(backend, logits)[own]
        logits[own] = -float("inf")
        runner_up = logits.argmax(axis=1) - (self.n_outputs == 1) * 1

        of_cell, of_region = self.excesses(backend, points, cells, codes)
        novelty = xp.maximum(of_cell / self.cell_margin, of_region / self.region_margin)
        novelty = xp.maximum(novelty, cells.outlier_score)
        return Calls(
            backend.cast(codes, xp.int32),
            backend.cast(runner_up, xp.int32),
            probability * (HARMLESS_NOVELTY / novelty.clip(min=HARMLESS_NOVELTY)) ** 2,
            novelty > 1,
        )

    def excesses(
        self, backend: Backend, points: Array, cells: CellNeighbors, codes: Array
    ) -> tuple[Array, Array]:
        """How far beyond their ranges the cells lie, and the landmarks around them.

        The second has less noise, and shows a population that was in the fit without a name.
        """
        around = self.region_excess[backend.cast(cells.neighbors, backend.xp.int64)]
        return self.ranges.excess(backend, points, codes), around.mean(axis=1)
