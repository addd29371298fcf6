"""A small network that tells named populations apart, and its inputs.

Gates are sharp cuts in single markers, which a network is slow to find by itself. So beside the
markers it is given a steep ramp at each threshold of a decision tree.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from clustertrust._compute.backend import Array, Backend
from clustertrust._compute.cpu import CpuBackend
from clustertrust._utils.kmeans import group_means
from clustertrust._utils.seeds import draw_seed

# Chosen on the design sets of benchmarks/gates.py.
MOST_RAMPS = 64
CELLS_PER_RAMP = 50
RAMP_WIDTH = 0.15  # from its middle to either end, in standard deviations
CELLS_ON_RAMP = 20  # at the least
MARKER_SLOPE = 1.5  # per standard deviation, for the marker that tells the names apart best

MOST_MARKERS = 256
MARKER_LIMIT = 10  # in ramp heights, so that a wild value cannot swamp the other markers
CELLS_FOR_TREE = 20_000
LEAST_SPREAD = 1e-12


@dataclass(frozen=True)
class Inputs:
    """Input i is `(point[markers[i]] - offsets[i]) * slopes[i]`, cut off at `limits[i]` from 0."""

    DEVICE_FIELDS: ClassVar = ("markers", "offsets", "slopes", "limits")

    markers: Array
    offsets: Array
    slopes: Array
    limits: Array

    def of(self, backend: Backend, points: Array) -> Array:
        xp = backend.xp
        inputs = points[:, self.markers]
        inputs -= self.offsets
        inputs *= self.slopes
        return xp.maximum(xp.minimum(inputs, self.limits, out=inputs), -self.limits, out=inputs)


@dataclass(frozen=True)
class Network:
    """Two hidden layers of rectified linear units. A layer's last row holds its biases."""

    DEVICE_FIELDS: ClassVar = ("inputs", "first_layer", "second_layer", "output_layer")

    inputs: Inputs
    first_layer: Array
    second_layer: Array
    output_layer: Array

    def logits(self, backend: Backend, points: Array) -> Array:
        """Cells by populations."""
        values = self.inputs.of(backend, points)
        for layer in (self.first_layer, self.second_layer):
            values = backend.affine(values, layer)
            backend.xp.clip(values, 0, None, out=values)
        return backend.affine(values, self.output_layer)


def softmax(backend: Backend, logits: Array) -> Array:
    """Each row as probabilities."""
    xp = backend.xp
    odds = xp.exp(logits - xp.amax(logits, axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def choose_inputs(
    points: np.ndarray, codes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> Inputs:
    """The markers, each scaled by how well it tells the `codes` apart, and then the ramps."""
    backend, n_codes = CpuBackend(), int(codes.max()) + 1
    means, totals = group_means(backend, points, weights, codes, n_codes)
    squares = np.square(points - means.astype(np.float32)[codes])
    variances, _ = group_means(backend, squares, weights, codes, n_codes)
    center = np.average(means, axis=0, weights=totals)
    variance = np.average(variances + np.square(means - center), axis=0, weights=totals)
    spreads = np.sqrt(variance).clip(LEAST_SPREAD)

    votes = np.sqrt(totals)  # so that a rare population's marker counts too
    between = votes @ np.square(means - np.average(means, axis=0, weights=votes))
    explained = np.sqrt(between / (between + votes @ variances + LEAST_SPREAD**2))
    markers = np.argsort(-explained, kind="stable")[:MOST_MARKERS]
    slopes = MARKER_SLOPE * explained / (explained.max() or 1) / spreads

    rows = rng.permutation(len(points))[:CELLS_FOR_TREE]
    n_ramps = min(MOST_RAMPS, 1 + int(weights.sum()) // CELLS_PER_RAMP)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=n_ramps + 1,
        min_samples_leaf=5,
        random_state=draw_seed(rng),
    )
    nodes = tree.fit(points[np.ix_(rows, markers)], codes[rows], weights[rows]).tree_
    is_split = nodes.feature >= 0
    cut, thresholds = markers[nodes.feature[is_split]], nodes.threshold[is_split]
    # In a gap between populations the threshold is a guess, so there the ramp spans the gap.
    distances = np.sort(np.abs(points[np.ix_(rows, cut)] - thresholds.astype(np.float32)), axis=0)
    widths = np.maximum(RAMP_WIDTH * spreads[cut], distances[:CELLS_ON_RAMP][-1])
    return Inputs(
        np.r_[markers, cut],
        np.r_[center[markers], thresholds].astype(np.float32),
        np.r_[slopes[markers], 1 / widths].astype(np.float32),
        np.r_[np.full(len(markers), MARKER_LIMIT), np.ones(len(cut))].astype(np.float32),
    )
