"""The ways to a model: cluster cells, cut a model anew, or take somebody else's labels."""

from dataclasses import replace

import numpy as np

from clustertrust._compute.backend import Array, Backend, transfer
from clustertrust._utils.devices import run_on_device
from clustertrust._utils.labels import MISSING, Labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.messages import warn
from clustertrust._utils.progress import progress
from clustertrust._utils.seeds import stream
from clustertrust.graph.landmark_graph import LandmarkGraph, build_landmark_graph
from clustertrust.graph.trust_graph import TrustGraph
from clustertrust.preprocessing.recipe import Recipe
from clustertrust.toc import initialization
from clustertrust.toc.assignments import Assignments, placing_seconds
from clustertrust.toc.dynamics import refine
from clustertrust.toc.gates.learning import Gates, learn_gates
from clustertrust.toc.gates.ungated import with_ungated_name
from clustertrust.toc.hierarchy import Hierarchy, build_hierarchy
from clustertrust.toc.model import Model, cluster_names, repartition
from clustertrust.toc.partition import Partition
from clustertrust.toc.select_k import choose_clusters
from clustertrust.toc.settings import HIERARCHY_STREAM, LANDMARK_STREAM, Request

LANDMARK_WORK = 12  # a landmark takes as long as placing this many cells


def fit(
    cells: Cells,
    recipe: Recipe | None,
    request: Request,
    n_clusters: int | None,
    device: str,
    samples: Labels | None = None,
) -> Model:
    """Cluster the cells. With no `n_clusters`, the hierarchy suggests one."""

    def job(backend: Backend) -> Model:
        graph = _build_graph(backend, cells.values, request, n_clusters)
        on_host, gates = transfer(graph, backend.get), None
        if request.start == "names":
            initialization.check_some_given(_given_to_landmarks(graph, request))
            rng, n_names = stream(request.seed, HIERARCHY_STREAM), len(request.names)
            hierarchy = build_hierarchy(backend, graph.landmarks, graph.denoised, n_names, rng)
            groups = np.zeros(len(cells), np.int32) if samples is None else samples.codes - MISSING
            gates = learn_gates(
                backend, on_host, hierarchy.micro_clusters, cells.values, groups, request
            )
        partition, assignments, n_passes = _cluster(backend, graph, request, n_clusters, gates)
        parts = recipe, on_host, partition, assignments, request, cells.index, cells.markers
        return Model(*parts, n_passes, backend.name, gates=gates)

    return run_on_device(job, device, _fitting_seconds(cells.values.shape, request))


def cut(model: Model, n_clusters: int | None, device: str) -> Model:
    """Another number of clusters, with no new search."""

    def job(backend: Backend) -> Model:
        graph = transfer(model.graph, backend.put)
        partition, assignments, n_passes = _cluster(
            backend, graph, model.request, n_clusters, model.gates
        )
        return replace(
            model,
            partition=partition,
            assignments=assignments,
            n_passes=n_passes,
            device=backend.name,
        )

    shape = model.graph.landmarks.points.shape
    return run_on_device(job, device, _fitting_seconds(shape, model.request))


def from_labels(cells: Cells, recipe: Recipe | None, request: Request, device: str) -> Model:
    """The model whose clusters are `request.codes`, which label every cell."""

    def job(backend: Backend) -> Model:
        graph = _build_graph(backend, cells.values, request, None)
        labels = backend.put(request.codes[graph.rows].astype(np.int64))
        rng = stream(request.seed, HIERARCHY_STREAM)
        hierarchy = build_hierarchy(backend, graph.landmarks, graph.denoised, 1, rng)
        partition, assignments = repartition(backend, graph, hierarchy, labels, request)
        parts = recipe, transfer(graph, backend.get), partition, assignments
        return Model(*parts, request, cells.index, cells.markers, 0, backend.name)

    return run_on_device(job, device, _fitting_seconds(cells.values.shape, request))


def fit_runs(
    values: np.ndarray,
    request: Request,
    n_clusters: int | None,
    runs: list[tuple[int, np.ndarray | None]],
    device: str,
) -> list[np.ndarray]:
    """The labels of each run, which is a seed and its rows, from one neighbour search."""

    def job(backend: Backend) -> list[np.ndarray]:
        graph = _build_graph(backend, values, request, n_clusters)
        given = _given_to_landmarks(graph, request)

        def run(seed: int, rows: np.ndarray | None) -> np.ndarray:
            kept = np.isin(graph.rows, graph.rows if rows is None else rows)
            if kept.sum() < (n_clusters or 1):
                raise ValueError(f"A run has too few distinct cells for {n_clusters} clusters.")
            landmarks, nearest_kept = graph.landmarks.subgraph(backend, kept)
            reseeded = replace(request, seed=seed)
            labels, hierarchy, _ = _label_landmarks(
                backend, landmarks, landmarks.denoise(backend), given[kept], reseeded, n_clusters
            )
            micro_clusters = hierarchy.micro_clusters[backend.get(nearest_kept)]
            hierarchy = replace(hierarchy, micro_clusters=micro_clusters)
            partition, assigned = repartition(
                backend, graph, hierarchy, labels[nearest_kept], request
            )
            return partition.names[assigned.labels if rows is None else assigned.labels[rows]]

        return [run(*seed_and_rows) for seed_and_rows in progress(runs, "Clustering")]

    return run_on_device(job, device, len(runs) * _fitting_seconds(values.shape, request) / 3)


def _build_graph(
    backend: Backend, values: np.ndarray, request: Request, n_clusters: int | None
) -> LandmarkGraph:
    settings = request.settings
    return build_landmark_graph(
        backend,
        values,
        request.codes if len(request.names) else None,
        stream(request.seed, LANDMARK_STREAM),
        n_clusters=n_clusters or 1,
        standardize=settings.standardize,
        n_neighbors=settings.n_neighbors,
        n_landmarks=settings.n_landmarks,
        trust_target=settings.trust_target,
    )


def _cluster(
    backend: Backend,
    graph: LandmarkGraph,
    request: Request,
    n_clusters: int | None,
    gates: Gates | None,
) -> tuple[Partition, Assignments, int]:
    given, names = _given_to_landmarks(graph, request), None
    if gates is None:
        labels, hierarchy, n_passes = _label_landmarks(
            backend, graph.landmarks, graph.denoised, given, request, n_clusters
        )
    else:
        n_clusters = n_clusters or len(request.names)
        labels, hierarchy, n_passes = _label_by_gates(backend, graph, gates, request, n_clusters)
        n_found = max(int(labels.max()) + 1, gates.classifier.n_outputs)
        names = cluster_names(request.names, n_found, request.first_number)
        if n_found > n_clusters:
            names = with_ungated_name(request.names)
    partition, assignments = repartition(backend, graph, hierarchy, labels, request, gates, names)
    sizes = np.bincount(assignments.labels, minlength=len(partition))
    if n_empty := np.count_nonzero(sizes[len(request.names) :] == 0):
        warn(
            f"{n_empty} of the {len(partition)} clusters have no cells, as some rows of X differ "
            "too little, beside the spread of the rest, to be told apart. Ask for fewer clusters."
        )
    return partition, assignments, n_passes


def _label_landmarks(
    backend: Backend,
    graph: TrustGraph,
    denoised: Array,
    given: np.ndarray,
    request: Request,
    n_clusters: int | None,
) -> tuple[Array, Hierarchy, int]:
    """The landmarks' labels, their hierarchy, and the passes that refining the labels took."""
    rng = stream(request.seed, HIERARCHY_STREAM)
    hierarchy = build_hierarchy(backend, graph, denoised, n_clusters or 1, rng)
    if n_clusters is None:
        hierarchy, n_clusters = choose_clusters(backend, graph, hierarchy, rng)
    is_sure = np.zeros(len(graph), dtype=bool)
    if request.start == "graph":
        labels = initialization.from_hierarchy(backend, graph, hierarchy, n_clusters)
    elif request.start == "kmeans":
        labels = initialization.from_kmeans(backend, graph, n_clusters, request.seed)
    else:
        labels, is_sure = initialization.from_given(
            backend, graph, denoised, hierarchy, given, len(request.names), n_clusters
        )
    pinned = backend.put(is_sure & (request.start == "names"))
    micro_clusters = hierarchy.micro_clusters
    labels, n_passes = refine(backend, graph, micro_clusters, labels, pinned, request.settings)
    return labels, hierarchy, n_passes


def _label_by_gates(
    backend: Backend, graph: LandmarkGraph, gates: Gates, request: Request, n_clusters: int
) -> tuple[Array, Hierarchy, int]:
    """`_label_landmarks`, where the classifier draws the borders between the names."""
    landmarks, n_names = graph.landmarks, len(request.names)
    rng = stream(request.seed, HIERARCHY_STREAM)
    hierarchy = build_hierarchy(backend, landmarks, graph.denoised, n_clusters, rng)
    given = graph.landmark_codes(request.codes)
    labels, n_passes = (
        np.where(given >= 0, given, gates.calls.codes[graph.rows]).astype(np.int64),
        1,
    )
    if n_clusters > n_names and not gates.classifier.has_ungated:
        first = initialization.with_further_clusters(hierarchy, labels, given, n_names, n_clusters)
        first, pinned = backend.put(first), backend.put(given >= 0)
        refined, n_passes = refine(
            backend, landmarks, hierarchy.micro_clusters, first, pinned, request.settings
        )
        refined = backend.get(refined)
        labels = np.where(refined >= n_names, refined, labels)
    elif n_clusters > gates.classifier.n_outputs:
        is_ungated = labels == n_names
        n_further = min(n_clusters - n_names, int(is_ungated.sum()) or 1)
        if n_names + n_further < n_clusters:
            initialization.warn_of_too_few(n_names + n_further, n_clusters)
        if n_further > 1:
            ungated, _ = landmarks.subgraph(backend, is_ungated)
            unguided = replace(request, start="graph")
            further, _, n_passes = _label_landmarks(
                backend, ungated, ungated.denoise(backend), given[is_ungated], unguided, n_further
            )
            labels[is_ungated] += backend.get(further)
    return backend.put(labels), hierarchy, n_passes


def _given_to_landmarks(graph: LandmarkGraph, request: Request) -> np.ndarray:
    """The code of the label that the user gave each landmark, or -1."""
    if not len(request.names):
        return np.full(len(graph.rows), -1, dtype=np.int32)
    return graph.landmark_codes(request.codes)


def _fitting_seconds(shape: tuple[int, ...], request: Request) -> float:
    n_cells, n_markers = shape
    n_landmarks = min(n_cells, request.settings.n_landmarks)
    return placing_seconds(n_cells + LANDMARK_WORK * n_landmarks, n_markers)
