"""The CAKE score, which joins stable assignment with steady geometric support."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import Cells, check_geometry, check_matrix
from clustertrust._utils.options import check_choice
from clustertrust.metrics.cake.agreement import (
    CONSENSUS_METHODS,
    Agreement,
    compare_runs,
    find_consensus,
)
from clustertrust.metrics.cake.runs import Runs, check_runs
from clustertrust.metrics.cake.silhouettes import silhouette_stats

CAKE_METHODS = ("product", "harmonic_mean")
GEOM_NORMS = ("clip", "affine")


def cake(
    X: Any,
    labels_list: Any,
    method: str = "product",
    approximation: bool | str = False,
    centers_list: Any = None,
    geom_norm: str = "clip",
    *,
    device: str = "auto",
) -> tuple[np.ndarray, np.ndarray, np.ndarray, pd.DataFrame]:
    """Score how firmly each cell belongs to its cluster, over an ensemble of clusterings.

    A cell scores high when the runs put it in matching clusters and its silhouette is high in
    all of them. The score ranks cells. It is not the probability that a cell is labelled right.

    Parameters
    ----------
    X, labels_list, approximation, centers_list, device
        As for `sil_samples_stats`, with at least two runs.
    method : {"product", "harmonic_mean"}, default="product"
        How the two stabilities are joined.
    geom_norm : {"clip", "affine"}, default="clip"
        With g the mean silhouette less its standard deviation, geometric stability is g, or
        (g + 1) / 2, held to [0, 1]. "clip" ties all the doubtful cells at 0.

    Returns
    -------
    cake_scores : ndarray of shape (n_cells,)
        From 0 to 1; NaN for a cell that fewer than two runs saw.
    assignment_stability : ndarray of shape (n_cells,)
        As from `pairwise_stability`.
    geometric_stability : ndarray of shape (n_cells,)
    summary : DataFrame
        "Mean Silhouette", "STD Silhouette", "Geometric Stability", "Assignment Stability" and
        "CAKE", with the row index of `X`, or else of the runs.

    References
    ----------
    Semoglou and Pavlopoulos (2026). CAKE: Confidence in Assignments via K-partition Ensembles.
    Machine Learning with Applications 24, 100915.
    """
    method = check_choice("method", method, CAKE_METHODS)
    summary, _, _ = _score(X, labels_list, method, approximation, centers_list, geom_norm, device)
    scores, assignment, geometric = _score_columns(summary)
    return scores, assignment, geometric, summary


def cake_with_consensus(
    X: Any,
    labels_list: Any,
    cake_method: str = "product",
    consensus_method: str = "medoid",
    approximation: bool | str = False,
    centers_list: Any = None,
    geom_norm: str = "clip",
    *,
    device: str = "auto",
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, pd.DataFrame, int]:
    """`cake` and `consensus_labels` in one call.

    Parameters
    ----------
    X, labels_list, approximation, centers_list, geom_norm, device
        As for `cake`.
    cake_method : {"product", "harmonic_mean"}, default="product"
        The `method` of `cake`.
    consensus_method : {"medoid", "best_ref"}, default="medoid"
        The `method` of `consensus_labels`.

    Returns
    -------
    cake_scores, consensus, consensus_strength, assignment_stability, geometric_stability
        Arrays of shape (n_cells,), as from those two functions.
    summary : DataFrame
        "Consensus Label" and "Consensus Strength", then the columns that `cake` gives.
    reference_index : int
        The position of the run whose labels the consensus uses, from 0.
    """
    cake_method = check_choice("cake_method", cake_method, CAKE_METHODS)
    consensus_method = check_choice("consensus_method", consensus_method, CONSENSUS_METHODS)
    summary, runs, agreement = _score(
        X, labels_list, cake_method, approximation, centers_list, geom_norm, device
    )
    consensus, strength, reference = find_consensus(runs, consensus_method, agreement)
    summary.insert(0, "Consensus Label", consensus)
    summary.insert(1, "Consensus Strength", strength)
    scores, assignment, geometric = _score_columns(summary)
    return scores, consensus, strength, assignment, geometric, summary, reference


def _score(
    X: Any,
    labels_list: Any,
    method: str,
    approximation: bool | str,
    centers_list: Any,
    geom_norm: str,
    device: str,
) -> tuple[pd.DataFrame, Runs, Agreement]:
    geom_norm = check_choice("geom_norm", geom_norm, GEOM_NORMS)
    cells = check_matrix(X)
    runs = check_runs(labels_list, cells)
    check_geometry(cells)
    options = {"method": method, "centers_list": centers_list, "geom_norm": geom_norm}
    summary, agreement = score_runs(cells, runs, approximation, device, **options)
    return summary, runs, agreement


def score_runs(
    cells: Cells,
    runs: Runs,
    approximation: bool | str,
    device: str,
    *,
    method: str = "product",
    centers_list: Any = None,
    geom_norm: str = "clip",
) -> tuple[pd.DataFrame, Agreement]:
    """The summary of `cake`, for checked cells and runs."""
    mean, std = silhouette_stats(cells, runs, approximation, centers_list, device)
    agreement = compare_runs(runs)
    geometric = (mean - std if geom_norm == "clip" else (mean - std + 1) / 2).clip(0, 1)
    scores = agreement.stability * geometric
    if method == "harmonic_mean":
        np.divide(2 * scores, agreement.stability + geometric, out=scores, where=scores > 0)
    columns = {
        "Mean Silhouette": mean,
        "STD Silhouette": std,
        "Geometric Stability": geometric,
        "Assignment Stability": agreement.stability,
        "CAKE": scores,
    }
    return pd.DataFrame(columns, index=runs.index), agreement


def _score_columns(summary: pd.DataFrame) -> list[np.ndarray]:
    names = ["CAKE", "Assignment Stability", "Geometric Stability"]
    return [summary[name].to_numpy(copy=True) for name in names]
