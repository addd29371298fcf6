"""The gap statistic of one clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustertrust._compute.threads import chunks
from clustertrust._utils.jobs import run_jobs
from clustertrust._utils.labels import encode_labels
from clustertrust._utils.matrix import check_matrix, warn_if_one_column_dominates
from clustertrust._utils.messages import Message, Option
from clustertrust._utils.options import check_choice, check_count, check_flag
from clustertrust._utils.seeds import RandomState, check_seed, stream
from clustertrust.metrics.gap.dispersion import METRICS, Metric, dispersion, is_euclidean
from clustertrust.metrics.gap.kmeans import best_kmeans
from clustertrust.metrics.gap.references import Box, ReferenceSet, bounding_box

MAX_REFERENCES = 100_000
VALUES_PER_JOB = 50_000_000  # hundredths of a second, far more than it takes to send a job


@dataclass
class SundarTibshiraniGapStatistic:
    """How much tighter any clustering is than the same clusters in uniform data.

    A positive gap alone is no evidence of clusters, since data seldom fills its box: compare it
    with ``gap_one_cluster``. With fixed labels it also rises with every split, so use
    `choose_k` for the number of clusters.

    Parameters
    ----------
    distance_metric : str or callable, default="euclidean"
        "euclidean" (also "l2", "minkowski"), "manhattan" ("l1"), "cosine", or a function of
        two matrices that returns the distances between their rows.
    pca_sampling : bool, default=True
        Align the box that holds the reference sets with the principal axes, not the markers.
    standardize_within_pca : bool, default=False
        Take those axes from the z-scored data. The box is still measured on the data as given.
    return_params : bool, default=False
        Return the details beside the gap.
    use_user_labels : bool, default=True
        Give the reference rows the cells' labels. With False, k-means clusters each reference
        set, as in Tibshirani, Walther and Hastie (2001).
    n_init : int, default=12
        The number of starts of that k-means.
    random_state : int, Generator or None, default=7142

    Notes
    -----
    Reference sets go through joblib, so ``with joblib.parallel_config(backend="dask")`` spreads
    them over a cluster, with the same results.
    """

    distance_metric: Metric = "euclidean"
    pca_sampling: bool = True
    standardize_within_pca: bool = False
    return_params: bool = False
    use_user_labels: bool = True
    n_init: int = 12
    random_state: RandomState = 7142

    def __post_init__(self) -> None:
        self._check_options()

    def compute_gap_statistic(
        self, X: Any, labels: Any, k: int | None = None, B: int = 50
    ) -> float | tuple[float, dict[str, Any]]:
        """The mean of log W over `B` reference sets, less the data's log W.

        W is half the mean distance from a cell to the mean of its cluster.

        Parameters
        ----------
        X : array-like of shape (n_cells, n_markers)
        labels : array-like of shape (n_cells,)
            Cells whose label is -1 or missing are left out.
        k : int, optional
            With ``use_user_labels=False``, the k of k-means: by default, that of `labels`.
        B : int, default=50

        Returns
        -------
        gap : float
            Infinite if every cluster consists of equal rows.
        params : dict
            Only with ``return_params=True``. "gap"; "Wk" and the reference sets' "sim_Wks";
            "sd_k", the standard deviation of their logarithms; "sim_sks", which is that times
            sqrt(1 + 1/B); "gap_one_cluster", the gap of the same cells left undivided;
            "n_cells" scored, "n_left_out", "n_clusters" and "seed".
        """
        self._check_options()
        B = check_count("B", B, high=MAX_REFERENCES)
        seed = check_seed(self.random_state)
        cells = check_matrix(X)
        codes = encode_labels(labels, like=cells).codes
        warn_if_one_column_dominates(cells)
        params = measure_gap(self, cells.values, codes, k, B, seed)
        return (params["gap"], params) if self.return_params else params["gap"]

    def _check_options(self) -> None:
        if not callable(self.distance_metric):
            check_choice("distance_metric", self.distance_metric, METRICS)
        for name in ("pca_sampling", "standardize_within_pca", "return_params", "use_user_labels"):
            check_flag(name, getattr(self, name))
        self.n_init = check_count("n_init", self.n_init)


def measure_gap(
    options: SundarTibshiraniGapStatistic,
    values: np.ndarray,
    codes: np.ndarray,
    k: int | None,
    B: int,
    seed: int,
) -> dict[str, Any]:
    """The "gap" of checked values and codes and, with `return_params`, the other details."""
    kept = codes >= 0
    sizes = np.bincount(codes[kept])
    n_cells = int(sizes.sum())
    if n_cells == len(sizes):
        raise ValueError("labels puts no two cells in one cluster, so there is no gap.")
    k = len(sizes) if k is None else check_count("k", k, high=n_cells - 1)
    box = bounding_box(
        values, kept, rotate=options.pca_sampling, standardize=options.standardize_within_pca
    )
    if not box.widths.any():
        raise ValueError(f"All {n_cells:,} labelled rows of X are identical: there is no gap.")

    observed = dispersion(values, codes, options.distance_metric)
    simulated = _simulate(options, box, sizes, None if options.use_user_labels else k, B, seed)
    gap = float(gap_between(simulated, observed))
    if not options.return_params:
        return {"gap": gap}
    undivided = dispersion(values, np.minimum(codes, 0), options.distance_metric)
    undivided_simulated = _simulate(options, box, np.array([n_cells]), None, B, seed)
    return {
        "Wk": observed,
        "sim_Wks": simulated,
        "sim_sks": float(standard_error(np.log(simulated))),
        "gap": gap,
        "sd_k": float(np.log(simulated).std()),
        "gap_one_cluster": float(gap_between(undivided_simulated, undivided)),
        "n_cells": n_cells,
        "n_left_out": len(values) - n_cells,
        "n_clusters": len(sizes),
        "seed": seed,
    }


def _simulate(
    options: SundarTibshiraniGapStatistic,
    box: Box,
    sizes: np.ndarray,
    k: int | None,
    B: int,
    seed: int,
) -> np.ndarray:
    """W of each reference set: in clusters of these `sizes`, or in `k` from k-means."""
    metric = options.distance_metric
    cost = sizes.sum() * len(box.middle) * (1 if is_euclidean(metric) else 20)
    per_job = 1 if k else 1 + VALUES_PER_JOB // cost
    jobs = [
        (box, sizes, metric, k, options.n_init, seed, range(B)[part]) for part in chunks(B, per_job)
    ]
    simulated = np.concatenate(
        run_jobs(_reference_dispersions, jobs, "Gap", use_threads=not callable(metric))
    )
    if not simulated.all():
        raise ValueError(
            Message(
                Option("distance_metric", metric),
                " puts every row of a reference set at distance 0 from its cluster's mean, so "
                "there is no gap.",
            )
        )
    return simulated


def gap_between(simulated: np.ndarray, observed: np.ndarray | float) -> np.ndarray:
    """The gap, from W of the reference sets (along the first axis) and of the data."""
    with np.errstate(divide="ignore"):
        return np.log(simulated).mean(axis=0) - np.log(observed)


def standard_error(logs: np.ndarray) -> np.ndarray:
    """How far one more reference set would lie from the mean of these (along the first axis)."""
    return logs.std(axis=0) * np.sqrt(1 + 1 / len(logs))


def _reference_dispersions(
    box: Box,
    sizes: np.ndarray,
    metric: Metric,
    k: int | None,
    n_init: int,
    seed: int,
    replicates: range,
) -> list[float]:
    # Reference rows are independent, so only the sizes of the cells' clusters matter.
    def measure(rng: np.random.Generator) -> float:
        reference = ReferenceSet.draw(box, int(sizes.sum()), rng)
        if k:
            points = reference[:]
            return dispersion(points, best_kmeans(points, k, n_init, rng), metric)
        return reference.dispersion(sizes, metric)

    return [measure(stream(seed, replicate)) for replicate in replicates]
