"""From named cells to a classifier that has been tried on held-out ones."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from clustertrust._compute.backend import Backend, transfer
from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.threads import imap_threads
from clustertrust._utils.kmeans import group_means
from clustertrust._utils.progress import progress
from clustertrust._utils.seeds import draw_seed, stream
from clustertrust.graph.batches import map_cells
from clustertrust.graph.landmark_graph import LandmarkGraph
from clustertrust.toc.gates.classifier import WORKING_VALUES, Calls, Classifier
from clustertrust.toc.gates.network import Network
from clustertrust.toc.gates.ranges import find_ranges
from clustertrust.toc.gates.training import train_network
from clustertrust.toc.gates.ungated import find_ungated
from clustertrust.toc.gates.validation import (
    Validation,
    assign_folds,
    fit_margin,
    fit_temperature,
)
from clustertrust.toc.label_propagation import propagate_labels
from clustertrust.toc.settings import GATES_STREAM, Request

MOST_EXAMPLES = 100_000
MOST_VALUES = 20_000_000
SURE_EXAMPLES = 2000  # a population of fewer cells is used whole, if there is room for all such
# The cells that all unnamed landmarks together count as. Chosen with 10 and 50 cells a name, on
# the design sets of benchmarks/gates.py. Beside ten times as many named cells they add nothing.
UNNAMED_WEIGHT = 1000
FEWEST_FOR_DRIFT = 30  # cells of a population in a sample; the mean of fewer is mostly noise
MOST_OUTLIER_SCORE = 10
MOST_REGION_EXCESS = 3  # so that one wild landmark does not mark its neighbours

_host = CpuBackend()


@dataclass(frozen=True)
class Gates:
    """All that a fit learns from names. It holds for any further clusters."""

    classifier: Classifier
    validation: Validation
    calls: Calls  # of the fitted cells


class _Examples(NamedTuple):
    rows: np.ndarray
    points: np.ndarray
    codes: np.ndarray
    samples: np.ndarray
    weights: np.ndarray  # the named cells that each stands for

    def take(self, chosen: np.ndarray) -> Self:
        return type(self)(*(column[chosen] for column in self))


def learn_gates(
    backend: Backend,
    graph: LandmarkGraph,
    micro_clusters: np.ndarray,
    values: np.ndarray,
    samples: np.ndarray,
    request: Request,
) -> Gates:
    """Learn the names of `request` from a `graph` on the host, and call its cells on the device."""
    rng, scaler, n_names = (
        stream(request.seed, GATES_STREAM),
        graph.index.scaler,
        len(request.names),
    )
    is_ungated = find_ungated(values, scaler, request.codes, request.names, samples, rng)
    codes = np.where(is_ungated, n_names, request.codes)
    classifier, validation = _learn_and_validate(
        graph, micro_clusters, values, codes, n_names, samples, rng
    )
    moved = transfer(classifier, backend.put)

    def call(rows: slice) -> Calls:
        cells = transfer(graph.cells, lambda column: backend.put(column[rows]))
        points = scaler.transform(backend, values[rows])
        return moved.call(backend, points, cells, backend.put(codes[rows]))

    calls = map_cells(backend, call, len(values), values.shape[1] + WORKING_VALUES)
    return Gates(classifier, validation, calls)


def _learn_and_validate(
    graph: LandmarkGraph,
    micro_clusters: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    n_names: int,
    samples: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Classifier, Validation]:
    """Learn the `codes` that are not negative, once for each fold and once whole."""
    n_outputs = int(codes.max()) + 1
    examples = _draw_examples(graph, values, codes, samples, rng)
    folds, is_by_sample = assign_folds(examples.codes, examples.samples, n_outputs, rng)
    unnamed = np.flatnonzero(graph.landmark_codes(codes) < 0)
    unnamed = unnamed[_by_value(graph.landmarks.points[unnamed])]
    learn = partial(_learn, graph, micro_clusters, unnamed, n_names, n_outputs)
    held_out = [np.zeros(len(folds), bool), *(folds == n for n in np.unique(folds[folds >= 0]))]
    jobs = [(examples.take(~out), stream(draw_seed(rng))) for out in held_out]
    learnt = imap_threads(lambda job: learn(*job), jobs)
    whole, *partial_ones = progress(learnt, "Learning the gates", len(jobs))

    logits = np.zeros((len(folds), n_outputs), dtype=np.float32)
    excesses = np.zeros((2, len(folds)), dtype=np.float32)
    for classifier, out in zip(partial_ones, held_out[1:], strict=True):
        points, rows = examples.points[out], examples.rows[out]
        logits[out] = classifier.network.logits(_host, points)
        cells = transfer(graph.cells, lambda column, rows=rows: column[rows])  # type: ignore[misc]
        excesses[:, out] = classifier.excesses(_host, points, cells, logits[out].argmax(axis=1))
    tested, logits, excesses = (
        examples.take(folds >= 0),
        logits[folds >= 0],
        excesses[:, folds >= 0],
    )

    confusion = np.zeros((n_outputs, n_outputs))
    np.add.at(confusion, (tested.codes, logits.argmax(axis=1)), tested.weights)
    is_right = logits.argmax(axis=1) == tested.codes  # a wrong call may well lie out of range
    margins = [fit_margin(excess[is_right], tested.weights[is_right]) for excess in excesses]
    temperature = fit_temperature(logits, tested.codes, tested.weights)
    return replace(
        whole,
        network=replace(whole.network, output_layer=whole.network.output_layer / temperature),
        cell_margin=margins[0],
        region_margin=margins[1],
        nearest_ungated=_nearest_ungated(graph, graph.landmark_codes(codes) == n_names),
    ), Validation(confusion, is_by_sample)


def _draw_examples(
    graph: LandmarkGraph,
    values: np.ndarray,
    codes: np.ndarray,
    samples: np.ndarray,
    rng: np.random.Generator,
) -> _Examples:
    """The named cells, or a sample of them that keeps the rare populations."""
    rows = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[rows])
    most = min(MOST_EXAMPLES, MOST_VALUES // values.shape[1])
    sure = min(SURE_EXAMPLES, max(most / len(sizes), 20))
    chances = np.maximum(most / len(rows), sure / sizes[codes[rows]]).clip(max=1)
    drawn = rng.random(len(rows)) < chances
    rows, weights = rows[drawn], (1 / chances[drawn]).astype(np.float32)
    points = graph.index.scaler.transform(_host, values[rows])
    examples = _Examples(rows, points, codes[rows].astype(np.int64), samples[rows], weights)
    return examples.take(_by_value(points))


def _by_value(points: np.ndarray) -> np.ndarray:
    """An order of the rows in which the user's order of rows and markers has no say."""
    return points.sum(axis=1, dtype=np.float64).argsort(kind="stable")


def _learn(
    graph: LandmarkGraph,
    micro_clusters: np.ndarray,
    unnamed: np.ndarray,
    n_names: int,
    n_outputs: int,
    examples: _Examples,
    rng: np.random.Generator,
) -> Classifier:
    landmarks = graph.landmarks
    # Far outliers would set the markers' scales.
    is_usual = graph.cells.outlier_score[examples.rows] < MOST_OUTLIER_SCORE
    has_usual = np.bincount(examples.codes, is_usual) > 0
    examples = examples.take(is_usual | ~has_usual[examples.codes])
    rows, points, codes, _, weights = examples
    weights, drift = weights / weights.mean(), _drift(examples)
    network = train_network(points, codes, weights, n_outputs, drift, rng)
    if len(unnamed) and len(rows) < 10 * UNNAMED_WEIGHT:
        agreed, guesses = _agreed_names(graph, micro_clusters, unnamed, examples, network)
        if len(agreed):
            shares = landmarks.weights[agreed] / landmarks.weights[agreed].sum()
            network = train_network(
                np.concatenate([points, landmarks.points[agreed]]),
                np.concatenate([codes, guesses]),
                np.concatenate([weights, min(UNNAMED_WEIGHT, len(agreed)) * shares]),
                n_outputs,
                drift,
                rng,
            )

    called = network.logits(_host, landmarks.points).argmax(axis=1)
    is_right = network.logits(_host, points).argmax(axis=1) == codes
    kept = is_right | (np.bincount(codes, is_right) == 0)[codes]  # a wrong label widens no range
    ranges = find_ranges(points[kept], codes[kept], n_outputs, _spreads(graph, called))
    excess = ranges.excess(_host, landmarks.points, called).clip(max=MOST_REGION_EXCESS)
    region_excess = landmarks.smooth(_host, excess[:, None], n_steps=1)[:, 0]
    return Classifier(n_names, network, ranges, region_excess, np.arange(len(landmarks)))


def _drift(examples: _Examples) -> np.ndarray:
    """Each marker's standard deviation between the means of one population in several samples."""
    groups = pd.DataFrame(examples.points).groupby([examples.codes, examples.samples])
    means = groups.mean()[groups.size() >= FEWEST_FOR_DRIFT]
    gaps = means - means.groupby(level=0).transform("mean")
    return np.sqrt(np.square(gaps.to_numpy()).sum(axis=0) / max(len(gaps), 1))


def _agreed_names(
    graph: LandmarkGraph,
    micro_clusters: np.ndarray,
    unnamed: np.ndarray,
    examples: _Examples,
    network: Network,
) -> tuple[np.ndarray, np.ndarray]:
    """The `unnamed` landmarks to which graph and network give the same code, and those codes."""
    codes = np.full(len(graph.cells.landmark), -1, dtype=np.int32)
    codes[examples.rows] = examples.codes
    given = graph.landmark_codes(codes)
    if given.max() < 0:
        return unnamed[:0], unnamed[:0]
    spread, _ = propagate_labels(_host, graph.landmarks, graph.denoised, micro_clusters, given)
    called = network.logits(_host, graph.landmarks.points[unnamed]).argmax(axis=1)
    agrees = called == spread[unnamed]
    return unnamed[agrees], called[agrees]


def _spreads(graph: LandmarkGraph, codes: np.ndarray) -> np.ndarray:
    """Each marker's usual standard deviation among the landmarks that share a code."""
    points, weights = graph.landmarks.points, graph.landmarks.weights
    means, totals = group_means(_host, points, weights, codes, int(codes.max()) + 1)
    squares = np.square(points - means.astype(np.float32)[codes])
    variances, _ = group_means(_host, squares, weights, codes, len(means))
    least = 1e-6 * graph.landmarks.kernel.typical_sq_distance
    return np.sqrt(variances[totals > 0].mean(axis=0) + least)


def _nearest_ungated(graph: LandmarkGraph, is_ungated: np.ndarray) -> np.ndarray:
    if not is_ungated.any():
        return np.arange(len(is_ungated))
    return np.flatnonzero(is_ungated)[graph.landmarks.subgraph(_host, is_ungated)[1]]
