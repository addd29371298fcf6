"""Every implementation of the compute primitives, against slow obvious references."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist


def points(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)).astype(np.float32)


def call(backend, primitive, *arguments):
    def put(value):
        if isinstance(value, list):
            return [*map(put, value)]
        return backend.put(value) if isinstance(value, np.ndarray) else value

    result = getattr(backend, primitive)(*map(put, arguments))
    return [*map(backend.get, result)] if isinstance(result, tuple) else backend.get(result)


def move_problem(n_columns, n_points=70, k=5):
    rng = np.random.default_rng(0)
    rows = np.sort(rng.choice(n_points, 41, replace=False))
    neighbors = rng.integers(n_points, size=(len(rows), k))
    neighbors[0, 0] = rows[0]  # no distance, and so no direction
    rates, limits = rng.uniform(0, 0.1, (2, len(rows), k)).astype(np.float32)
    rates[::3] = np.inf
    return points(n_points, n_columns), rows, neighbors, rates, limits


def slow_move(start, rows, neighbors, rates, limits, n_steps):
    positions = start.astype(float)
    for _ in range(n_steps):
        before = positions.copy()
        for (place, slot), other in np.ndenumerate(neighbors):
            gap = before[other] - before[rows[place]]
            if (distance := np.linalg.norm(gap)) > 0:
                length = min(rates[place, slot] * distance, limits[place, slot])
                positions[rows[place]] += length * gap / distance
    return positions


@pytest.mark.parametrize(
    ("n_queries", "n_references", "n_columns", "k"),
    [(1, 1, 1, 1), (7, 33, 3, 33), (203, 500, 39, 26), (50, 300, 200, 40), (600, 31, 2, 1)],
)
def test_nearest_matches_all_distances(backend, n_queries, n_references, n_columns, k):
    queries, references = points(n_queries, n_columns), points(n_references, n_columns, seed=1)
    found, sq_distances = call(backend, "nearest", queries, references, k)
    distances = cdist(queries, references, "sqeuclidean")
    assert_array_equal(found, distances.argsort(axis=1)[:, :k])
    assert_allclose(sq_distances, np.sort(distances, axis=1)[:, :k], rtol=1e-5)


def test_nearest_keeps_close_points_apart_far_from_the_origin(backend):
    cloud = points(100, 5) + np.float32(1e4)
    found, sq_distances = call(backend, "nearest", cloud, cloud, 2)
    assert_array_equal(found[:, 0], np.arange(100))
    assert_array_equal(sq_distances[:, 0], 0)
    assert_allclose(
        sq_distances[:, 1], np.sort(cdist(cloud, cloud, "sqeuclidean"))[:, 1], rtol=1e-5
    )


def test_nearest_with_ties_gives_distinct_rows_at_the_right_distances(backend):
    lattice = np.random.default_rng(0).integers(3, size=(300, 3)).astype(np.float32)
    found, sq_distances = call(backend, "nearest", lattice, lattice, 20)
    assert_array_equal(sq_distances, np.sort(cdist(lattice, lattice, "sqeuclidean"))[:, :20])
    assert (np.diff(np.sort(found)) > 0).all()


def test_nearest_in_lists_looks_at_the_candidates_only(backend):
    rng = np.random.default_rng(0)
    queries, references = points(90, 6), points(200, 6, seed=1)
    candidates = [np.sort(rng.choice(200, size, replace=False)) for size in (4, 70, 9, 200)]
    lists = rng.choice([0, 1, 3], len(queries))
    found, _ = call(backend, "nearest_in_lists", queries, lists, references, candidates, 4)
    for query, number, rows in zip(queries, lists, found, strict=True):
        among = candidates[number]
        assert_array_equal(rows, among[cdist([query], references[among])[0].argsort()[:4]])


def test_group_sums_are_double_precision(backend):
    rng = np.random.default_rng(0)
    values, weights = points(9000, 3) + np.float32(1e4), rng.random(9000, dtype=np.float32)
    groups = rng.choice([0, 1, 3], 9000)
    expected = [weights[groups == g].astype(float) @ values[groups == g] for g in range(5)]
    assert_allclose(call(backend, "group_sums", values, weights, groups, 5), expected, rtol=1e-12)


@pytest.mark.parametrize("n_rows", [0, 5000])
def test_neighbour_sums(backend, n_rows):
    values, weights = points(40, 7), points(n_rows, 4)
    neighbors = np.random.default_rng(0).integers(40, size=(n_rows, 4))
    expected = np.einsum("ij,ijk->ik", weights, values[neighbors])
    assert_allclose(call(backend, "neighbor_sums", values, neighbors, weights), expected, atol=1e-5)


@pytest.mark.parametrize(("n_columns", "n_steps"), [(1, 1), (16, 0), (17, 4), (39, 3)])
def test_move(backend, n_columns, n_steps):
    problem = move_problem(n_columns)
    moved = call(backend, "move", *problem, n_steps)
    assert_allclose(moved, slow_move(*problem, n_steps), atol=1e-5)
    assert_array_equal(problem[0], move_problem(n_columns)[0])


def test_put_takes_any_memory_layout(backend):
    values = points(12_000, 3)
    packed = np.zeros(len(values), dtype=[("flag", "u1"), ("values", "f4", 3)])
    packed["values"] = values
    for view in (np.asfortranarray(values)[5:], values[::-1], values[:, ::2], packed["values"]):
        back = backend.get(backend.put(view))
        assert_array_equal(back, view)
        assert back.flags.c_contiguous


def test_products(backend):
    left, right = points(30, 7), points(30, 7, seed=1)
    expected = left.astype(float) @ right.T
    assert_allclose(call(backend, "product", left, right.T), expected, atol=1e-5)
    assert_allclose(call(backend, "row_products", left, right), expected.diagonal(), atol=1e-5)


def test_map_chunks_covers_every_row_once(backend):
    parts = backend.map_chunks(lambda rows: np.arange(1001)[rows], 1001, 1 << 20)
    assert len(parts) > 1
    assert_array_equal(np.concatenate(parts), np.arange(1001))


def test_triton_kernel_in_the_interpreter_matches_numba():
    # Triton reads the variable as it defines a kernel, so this takes a process of its own.
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, __file__], env=environment, check=True, timeout=300)


@pytest.mark.parametrize(
    ("capability", "n_columns", "k"), [(90, 39, 25), (90, 1, 1), (80, 32, 1000), (80, 4096, 25)]
)
def test_triton_kernel_compiles_for_real_gpus(monkeypatch, capability, n_columns, k):
    """The interpreter accepts code that the compiler does not."""
    import torch
    import triton
    from triton.backends.compiler import GPUTarget

    from clustertrust._compute.cuda import fused_step

    driver = SimpleNamespace(
        get_current_device=lambda: capability,  # Triton keeps one target for each device
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    monkeypatch.setattr(type(triton.runtime.driver), "active", driver)
    kernel, compiled = fused_step._step, []

    def compile_only(*arguments, **options):
        compiled.append(kernel.warmup(*arguments, grid=(1,), **options))

    monkeypatch.setattr(fused_step, "_step", defaultdict(lambda: compile_only))
    before, *edges = map(torch.tensor, move_problem(n_columns, k=k))
    fused_step.fused_step(before, before.clone(), *edges)
    assert compiled[0].asm["cubin"]
    assert not re.search(r"\batom\.|\.f64", compiled[0].asm["ptx"])


@pytest.mark.parametrize("backend", ["cuda"], indirect=True)
def test_a_gpu_with_triton_takes_the_fused_step(backend):
    from clustertrust._compute.cuda.fused_step import fused_step
    from clustertrust._compute.cuda.move import best_step

    assert best_step(backend.put(points(1, 1)).device) is fused_step


def compare_triton_with_numba():
    import torch

    from clustertrust._compute.cpu import CpuBackend
    from clustertrust._compute.cuda import TorchBackend
    from clustertrust._compute.cuda.fused_step import fused_step
    from clustertrust._compute.cuda.move import best_step

    assert best_step(torch.device("cpu")) is fused_step
    for n_columns in (1, 16, 39, 300):
        problem = *move_problem(n_columns), 3
        fused = call(TorchBackend("cpu"), "move", *problem)
        assert_allclose(fused, call(CpuBackend(), "move", *problem), atol=1e-5)


if __name__ == "__main__":
    compare_triton_with_numba()


@pytest.mark.parametrize(
    ("n_rows", "n_inputs", "n_outputs"), [(1, 1, 1), (7, 5, 33), (64, 103, 96)]
)
def test_affine_matches_the_product_whatever_the_other_rows(backend, n_rows, n_inputs, n_outputs):
    values, weights = points(n_rows, n_inputs), points(n_inputs + 1, n_outputs, seed=1)
    outputs = call(backend, "affine", values, weights)
    assert_allclose(outputs, values.astype(float) @ weights[:-1] + weights[-1], atol=1e-4)
    assert_array_equal(call(backend, "affine", values[-1:], weights), outputs[-1:])
