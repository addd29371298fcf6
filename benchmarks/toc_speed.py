"""TOC's time and memory on the CPU, beside FlowSOM and toc-cluster.

python benchmarks/toc_speed.py [--only PART ...]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import clustertrust as ct
import toc_peers
from measuring import peak_gigabytes, report, run_parts, seconds
from reference_data import (
    CYTOMETRY,
    SCRNA_SEQ,
    SIMULATED_CLUSTERS,
    load_labelled,
    simulate_like_samusik,
)

IMPORT_AND_FIT = """
import time
import sklearn.cluster, numpy
X = numpy.random.default_rng(0).normal(size=(10_000, 39))
start = time.perf_counter()
import clustertrust as ct
imported = time.perf_counter()
ct.TOC(22, device="cpu").fit(X)
print(imported - start, time.perf_counter() - imported)
"""


def fit(X: np.ndarray, n_clusters: int = SIMULATED_CLUSTERS) -> None:
    ct.TOC(n_clusters, device="cpu").fit(X)


def fit_simulated(n_cells: int) -> None:
    fit(simulate_like_samusik(n_cells)[0])


def race(name: str, X: np.ndarray, n_clusters: int, peer_name: str, target: float) -> None:
    peer = {"FlowSOM": toc_peers.flowsom, "toc-cluster": toc_peers.toc_cluster}[peer_name]
    peer(X[:300], n_clusters, 0)
    theirs = seconds(partial(peer, X, n_clusters, 0), repeats=5 if len(X) < 1000 else 1)
    ours = seconds(partial(fit, X, n_clusters), repeats=5)
    value = f"{ours:.3f} s, {peer_name} {theirs:.3f} s: {theirs / ours:.1f}x"
    report(name, value, f">= {target}x", theirs / ours >= target)


def simulated() -> None:
    for n_cells, peer, target in (
        (3000, "toc-cluster", 200),
        (100_000, "FlowSOM", 4),
        (1_000_000, "FlowSOM", 15),
    ):
        X, _ = simulate_like_samusik(n_cells)
        race(f"fit, {n_cells:,} x 39", X, SIMULATED_CLUSTERS, peer, target)
    peak = peak_gigabytes(fit_simulated, 1_000_000)
    report("Peak memory, 1,000,000 x 39", f"{peak:.2f} GB", "< 1 GB", peak < 1)


def labelled() -> None:
    for name, n_clusters in (CYTOMETRY | SCRNA_SEQ).items():
        race(f"fit, {name}", load_labelled(name)[0].to_numpy(), n_clusters, "FlowSOM", 1)


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": cache}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, "-c", IMPORT_AND_FIT]
        runs = [subprocess.check_output(command, env=environment).split() for _ in range(4)]
    times = np.array(runs, dtype=float)
    for measure, value, target in (
        ("Import, beyond scikit-learn's clustering", times[1:, 0].min(), 0.3),
        ("A new process fits 10,000 x 39", times[1:, 1].min(), 1),
        ("The very first fit, compiling included", times[0, 1], 10),
    ):
        report(measure, f"{value:.2f} s", f"<= {target} s", value <= target)


if __name__ == "__main__":
    run_parts([simulated, labelled, start_up], __doc__)
