"""Every check and timing of the CUDA path. Times run from a NumPy array to NumPy results.

python benchmarks/gpu.py [--only PART ...]
"""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import clustertrust as ct
import toc_peers
from measuring import report, run_parts, seconds
from reference_data import (
    CYTOMETRY,
    SCRNA_SEQ,
    SIMULATED_CLUSTERS,
    load_labelled,
    simulate_like_samusik,
)

MILLION = 1_000_000
PEER_PATIENCE = 90  # seconds, which keeps the whole script under five minutes


def fit(X: np.ndarray) -> ct.TOC:
    return ct.TOC(SIMULATED_CLUSTERS, device="cuda").fit(X)


def time_first_fit(n_cells: int) -> float:
    return seconds(partial(fit, simulate_like_samusik(n_cells)[0]))


def time_peer(n_cells: int) -> float:
    X, _ = simulate_like_samusik(n_cells)
    toc_peers.toc_cluster(X[:300], SIMULATED_CLUSTERS, 0)
    return seconds(partial(toc_peers.toc_cluster, X, SIMULATED_CLUSTERS, 0))


def in_new_process(job: Callable[[int], float], n_cells: int, patience: float | None) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply_async(job, (n_cells,)).get(patience)


def within(measure: str, job: Callable[[], object], target: float) -> None:
    taken = seconds(job, repeats=3)
    report(measure, f"{taken:.2f} s", f"<= {target} s", taken <= target)


def checks() -> None:
    tests = Path(__file__).parents[1] / "tests" / "python"
    files = [tests / "_compute", tests / "graph", tests / "_utils" / "test_devices.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda or real", *files]
    subprocess.run(command, check=True)


def speed() -> None:
    cold = in_new_process(time_first_fit, MILLION, None)
    print(f"Cold fit, 1,000,000 x 39, importing torch included: {cold:.1f} s")
    X, truth = simulate_like_samusik(MILLION)
    within("fit, 1,000,000 x 39", partial(fit, X), 1)
    within("annotate, 10,000,000 x 39", partial(fit(X).annotate, np.tile(X, (10, 1))), 2)
    rng, n_cells = np.random.default_rng(0), MILLION // 5
    noise = rng.integers(SIMULATED_CLUSTERS, size=(50, n_cells))
    runs = list(np.where(rng.random(noise.shape) < 0.1, noise, truth[:n_cells]))
    within(
        "Exact cake, 200,000 x 39, 50 runs", partial(ct.cake, X[:n_cells], runs, device="cuda"), 2
    )


def original() -> None:
    ours = seconds(partial(fit, simulate_like_samusik(MILLION // 10)[0]), repeats=3)
    try:
        theirs = in_new_process(time_peer, MILLION // 10, PEER_PATIENCE)
    except multiprocessing.TimeoutError:
        print(f"fit, 100,000 x 39: {ours:.2f} s. toc-cluster was stopped after {PEER_PATIENCE} s.")
        return
    value = f"{ours:.2f} s, toc-cluster {theirs:.1f} s: {theirs / ours:.0f}x"
    report("fit, 100,000 x 39", value, ">= 50x", theirs >= 50 * ours)


def accuracy() -> None:
    means = {}
    for device in ("cpu", "cuda"):
        scores = []
        for name, n_clusters in (CYTOMETRY | SCRNA_SEQ).items():
            X, gates = load_labelled(name)
            for seed in range(3):
                labels = ct.TOC(n_clusters, device=device, random_state=seed).fit_predict(X)
                scores.append(ct.ClusterScore(gates, labels))
        means[device] = np.mean([(score.ari, score.mean_f1) for score in scores], axis=0)
    for measure, cpu, cuda in zip(("ARI", "F1"), *means.values(), strict=True):
        value = f"{cuda:.3f}, on the CPU {cpu:.3f}"
        report(f"Mean {measure}", value, "within 0.01", abs(cuda - cpu) <= 0.01)


if __name__ == "__main__":
    import torch

    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    run_parts([checks, speed, original, accuracy], __doc__)
