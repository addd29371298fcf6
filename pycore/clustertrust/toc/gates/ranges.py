"""The range of each marker in each named population.

A network gives every cell some name. A cell of a population that nobody named mostly lies beyond
that name's range in some marker, and clearly so where a gate cut the range off.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustertrust._compute.backend import Array, Backend
from clustertrust._compute.groups import rows_by_group

# Chosen on the design sets of benchmarks/gates.py.
EDGE = 0.001  # the quantile, so that a few stray cells do not widen a large population
TAIL = 0.1
LEAST_TAIL = 0.05  # in standard deviations within a population
SMALL_SAMPLE_TAIL = 3  # as many more, over the root of the population's cells


@dataclass(frozen=True)
class Ranges:
    """Populations by markers. A tail reaches from an edge to the nearer tenth of the cells."""

    DEVICE_FIELDS: ClassVar = ("lows", "highs", "low_tails", "high_tails")

    lows: Array
    highs: Array
    low_tails: Array
    high_tails: Array

    def excess(self, backend: Backend, points: Array, codes: Array) -> Array:
        """How many tails' lengths each point lies beyond its code's range. Negative inside it."""
        xp = backend.xp
        below = (self.lows[codes] - points) / self.low_tails[codes]
        above = (points - self.highs[codes]) / self.high_tails[codes]
        return xp.amax(xp.maximum(below, above, out=below), axis=1)


def find_ranges(points: np.ndarray, codes: np.ndarray, n_codes: int, spreads: np.ndarray) -> Ranges:
    """`spreads` are the markers' usual standard deviations within a population."""
    edges = np.zeros((4, n_codes, points.shape[1]), dtype=np.float32)
    for code, rows in enumerate(rows_by_group(codes, n_codes)):
        if len(rows):
            edges[:, code] = np.quantile(points[rows], [EDGE, TAIL, 1 - TAIL, 1 - EDGE], axis=0)
    sizes = np.bincount(codes, minlength=n_codes).clip(1)[:, None]
    least = (spreads * (LEAST_TAIL + SMALL_SAMPLE_TAIL / np.sqrt(sizes))).astype(np.float32)
    lows, low_tenths, high_tenths, highs = edges
    return Ranges(lows, highs, low_tenths - lows + least, highs - high_tenths + least)
