"""Many clusterings of the same cells, for CAKE to score."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from clustertrust._utils.clusterers import (
    check_clusterer,
    is_thread_safe,
    run_clusterer,
    takes_seed,
)
from clustertrust._utils.jobs import run_jobs
from clustertrust._utils.labels import MISSING, decode_labels, encode_labels
from clustertrust._utils.markers import without_state
from clustertrust._utils.matrix import (
    Cells,
    check_geometry,
    check_matrix,
)
from clustertrust._utils.messages import Message, Option, Position, warn
from clustertrust._utils.options import check_choice, check_count, check_flag, check_number
from clustertrust._utils.seeds import RandomState, check_seed, draw_seed, stream
from clustertrust.metrics.cake.runs import MAX_RUNS


def ensemble(
    estimator: Any,
    X: Any,
    n_runs: int = 20,
    *,
    subsample: float = 1.0,
    random_state: RandomState = 0,
) -> list[np.ndarray]:
    """Cluster the same cells many times, each time with another seed and, if asked, subsample.

    Parameters
    ----------
    estimator : estimator or callable
        Anything with ``fit_predict``, or a function of ``X`` that returns labels. A parameter
        named ``random_state`` or ``seed`` gets each run's seed. The estimator is left unfitted.
        `TOC` searches for neighbours once, for all runs.
    X : array-like of shape (n_cells, n_markers)
    n_runs : int, default=20
    subsample : float, default=1.0
        The share of the cells in each run. A deterministic clusterer needs less than 1, such as
        0.8, or its runs are all alike. Every cell is in the same number of runs, give or take 1.
    random_state : int, Generator or None, default=0

    Returns
    -------
    list of ndarray of shape (n_cells,)
        The labels of each run. A cell that a run left out is NaN there, or None among names.

    Notes
    -----
    Runs go through joblib, so ``with joblib.parallel_config(...)`` can spread them over processes
    or a cluster, with the same results. Those of `TOC` stay with their graph, in this process.
    """
    check_clusterer(estimator, "estimator")
    n_runs = check_count("n_runs", n_runs, low=2, high=MAX_RUNS)
    subsample = check_number("subsample", subsample, high=1, allow_low=False)
    seed = check_seed(random_state)
    cells = check_matrix(X, keep_sparse=True)
    if not hasattr(estimator, "labels_of_runs"):  # TOC has checks of its own
        check_geometry(cells)
    return run_ensemble(estimator, X, cells, n_runs, subsample, seed)


def run_ensemble(
    estimator: Any, X: Any, cells: Cells, n_runs: int, subsample: float, seed: int
) -> list[np.ndarray]:
    """`ensemble` with checked options. `cells` is `X`, checked."""
    data = _with_names(X, cells)
    subsets = _subsets(len(cells), n_runs, subsample, stream(seed, 0))
    runs = list(zip(_run_seeds(seed, n_runs), subsets, strict=True))
    if hasattr(estimator, "labels_of_runs"):
        results = estimator.labels_of_runs(data, runs)
    else:
        jobs = [(estimator, data, *run) for run in runs]
        results = run_jobs(_cluster_rows, jobs, "Clustering", use_threads=is_thread_safe(estimator))
    labels_list = [
        _spread(labels, Message("The result of run ", Position(run)), rows, cells)
        for run, (labels, rows) in enumerate(zip(results, subsets, strict=True))
    ]
    if not takes_seed(estimator) and all(
        pd.Index(labels).equals(pd.Index(labels_list[0])) for labels in labels_list
    ):
        warn(
            Message(
                f"estimator takes no seed and gave the same labels {n_runs} times, so every cell "
                "will look stable. Pass ",
                Option("subsample", 0.8),
                " to vary the runs.",
            )
        )
    return labels_list


def kmeans_ensemble(
    X: Any,
    n_clusters: int,
    n_runs: int = 50,
    random_state: RandomState = 1,
    init: Any = "random",
    n_init: int | str = 1,
    max_iter: int = 300,
    tol: float = 1e-4,
    algorithm: str = "lloyd",
    return_models: bool = False,
    **kmeans_kwargs: Any,
) -> tuple[Any, ...]:
    """Run scikit-learn's k-means from many seeds.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_cells, n_markers)
    n_clusters : int
    n_runs : int, default=50
    random_state : int, Generator or None, default=1
        The source of the runs' seeds.
    init, n_init, max_iter, tol, algorithm
        As for `sklearn.cluster.KMeans`. One random start per run keeps the runs varied.
    return_models : bool, default=False
    **kmeans_kwargs
        `verbose` or `copy_x`, the other parameters of KMeans. `X` is copied all the same.

    Returns
    -------
    labels_list : list of ndarray of shape (n_cells,)
    centers_list : list of ndarray of shape (n_clusters, n_markers)
    ensemble_summary : DataFrame
        "Run", "Seed", "Inertia" and "Iterations".
    models : list of KMeans
        Only with ``return_models=True``.

    Notes
    -----
    Runs go through joblib, as those of `ensemble` do.
    """
    for name in kmeans_kwargs:
        check_choice("A further option for KMeans", name, ("verbose", "copy_x"))
    options = kmeans_kwargs | {
        "copy_x": True,  # otherwise each run would centre the X that the others are reading
        "n_clusters": check_count("n_clusters", n_clusters),
        "init": check_choice("init", init, ("random", "k-means++"))
        if isinstance(init, str)
        else init,
        "n_init": n_init if n_init == "auto" else check_count("n_init", n_init),
        "max_iter": check_count("max_iter", max_iter),
        "tol": check_number("tol", tol),
        "algorithm": check_choice("algorithm", algorithm, ("lloyd", "elkan")),
    }
    n_runs = check_count("n_runs", n_runs, high=MAX_RUNS)
    return_models = check_flag("return_models", return_models)
    seeds = _run_seeds(check_seed(random_state), n_runs)
    cells = check_matrix(X, keep_sparse=True)
    if len(cells) < n_clusters:
        raise ValueError(
            Message(
                f"X has {len(cells):,} cells, fewer than ", Option("n_clusters", n_clusters), "."
            )
        )
    check_geometry(cells)
    data = _with_names(X, cells) if return_models else cells.values
    jobs = [(KMeans(**options, random_state=seed), data) for seed in seeds]
    models = run_jobs(KMeans.fit, jobs, "Clustering", use_threads=not callable(init))
    summary = pd.DataFrame(
        {
            "Run": np.arange(n_runs),
            "Seed": seeds,
            "Inertia": [model.inertia_ for model in models],
            "Iterations": [model.n_iter_ for model in models],
        }
    )
    labels = [model.labels_ for model in models]
    centers = [model.cluster_centers_ for model in models]
    return (labels, centers, summary, models) if return_models else (labels, centers, summary)


def _run_seeds(seed: int, n_runs: int) -> list[int]:
    rng = np.random.default_rng(seed)
    return [draw_seed(rng) for _ in range(n_runs)]


def _with_names(X: Any, cells: Cells) -> Any:
    """What a clusterer gets: pandas for any data frame, and otherwise the checked values."""
    if isinstance(X, pd.DataFrame):
        return without_state(X)
    if cells.markers is None:
        return cells.values
    return pd.DataFrame(cells.values, cells.index, cells.markers, copy=False)


def _subsets(
    n_cells: int, n_runs: int, share: float, rng: np.random.Generator
) -> list[np.ndarray | None]:
    """Each run's rows, or None for all of them."""
    size = int(np.ceil(share * n_cells - 1e-6))
    if size == n_cells:
        return [None] * n_runs
    if size * n_runs < 2 * n_cells:
        raise ValueError(
            Message(
                "With ",
                Option("subsample", share),
                " and ",
                Option("n_runs", n_runs),
                ", some cells would be in fewer than two runs and get no score. Raise either.",
            )
        )
    subsets: list[np.ndarray | None] = []
    times_used = np.zeros(n_cells)
    for _ in range(n_runs):
        rows = np.sort(np.argpartition(times_used + rng.random(n_cells), size)[:size])
        times_used[rows] += 1
        subsets.append(rows)
    return subsets


def _cluster_rows(estimator: Any, X: Any, seed: int, rows: np.ndarray | None) -> Any:
    if rows is None:
        return run_clusterer(estimator, X.copy(), seed)  # a clusterer may write to its input
    return run_clusterer(estimator, X.take(rows) if isinstance(X, pd.DataFrame) else X[rows], seed)


def _spread(labels: Any, name: str, rows: np.ndarray | None, cells: Cells) -> np.ndarray:
    """One label per cell, from a run's labels for its `rows`."""
    rows = np.arange(len(cells)) if rows is None else rows
    given = Cells(rows, None if cells.index is None else cells.index[rows], None)
    run = encode_labels(labels, name, like=given, like_name="its input")
    codes = np.full(len(cells), MISSING, dtype=np.int32)
    codes[rows] = run.codes
    return decode_labels(codes, run.classes, run.unassigned)
