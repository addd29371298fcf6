"""How well confidence agrees with the share of cells that are right."""

import numpy as np
import pandas as pd

from clustertrust._utils.tables import sparse_count_table

N_BINS = 10


def is_dominant(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Whether each cell's class is the commonest in its cluster. Both are codes from 0."""
    counts = sparse_count_table(clusters, truth, int(clusters.max()) + 1, int(truth.max()) + 1)
    return counts.argmax(axis=1)[clusters] == truth


def calibration_table(confidence: np.ndarray, is_right: np.ndarray) -> pd.DataFrame:
    """A row for each tenth of the range of confidence that has cells."""
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(np.intp)
    sizes = np.bincount(bins)
    used = np.flatnonzero(sizes)
    return pd.DataFrame(
        {
            "low": used / N_BINS,
            "high": (used + 1) / N_BINS,
            "n_cells": sizes[used],
            "mean_confidence": np.bincount(bins, confidence)[used] / sizes[used],
            "share_right": np.bincount(bins, is_right)[used] / sizes[used],
        }
    )


def calibration_error(table: pd.DataFrame) -> float:
    """The gap between confidence and the share that is right, averaged over the cells."""
    gaps = (table["mean_confidence"] - table["share_right"]).abs()
    return float(np.average(gaps, weights=table["n_cells"]))
