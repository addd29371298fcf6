"""Assignments as tables, under the user's own labels and row names."""

import numpy as np
import pandas as pd

from clustertrust._utils.labels import Labels, decode_labels
from clustertrust._utils.tables import count_table
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.states import STATES

PERCENT_COLUMNS = [f"{state.lower()}_percent" for state in STATES]


def cell_table(
    assignments: Assignments, clusters: np.ndarray, index: pd.Index | None
) -> pd.DataFrame:
    """A row per cell. Names and states are categorical, which keeps a large table small."""

    def column(codes: np.ndarray) -> np.ndarray | pd.Categorical:
        if clusters.dtype.kind in "if":
            return decode_labels(codes, clusters)
        return pd.Categorical.from_codes(codes.clip(-1), cluster_index(clusters).rename(None))

    columns = {
        "cluster": column(assignments.labels),
        "state": pd.Categorical.from_codes(assignments.states, STATES),
        "confidence": assignments.confidence.astype(np.float64),
        "runner_up": column(assignments.runner_up),
    }
    return pd.DataFrame(columns, index, copy=False)


def cluster_table(
    assignments: Assignments, clusters: np.ndarray, lineages: np.ndarray
) -> pd.DataFrame:
    """A row per cluster."""
    counts = state_counts(assignments, len(clusters))
    table = pd.DataFrame(percentages(counts), columns=PERCENT_COLUMNS)
    table.insert(0, "size", counts.sum(axis=1))
    confidence = pd.Series(assignments.confidence, dtype=np.float64)
    table["median_confidence"] = confidence.groupby(assignments.labels).median()
    table["lineage"] = lineages
    return table.set_axis(cluster_index(clusters))


def error_table(samples: Labels, labels: Labels, confidence: np.ndarray) -> pd.DataFrame:
    """A row per sample and cluster: its cells, and the share of them that is expected wrong."""
    n_samples, n_clusters = len(samples.classes), len(labels.classes)
    counted = (samples.codes >= 0) & (labels.codes >= 0)
    rows = (samples.codes.astype(np.int64) * n_clusters + labels.codes)[counted]
    sizes = np.bincount(rows, minlength=n_samples * n_clusters)
    doubt = np.bincount(rows, 1 - confidence[counted], len(sizes))
    return pd.DataFrame(
        {
            "sample": samples.classes.repeat(n_clusters),
            "cluster": np.tile(labels.classes, n_samples),
            "n_cells": sizes,
            "expected_error": doubt / np.where(sizes > 0, sizes, np.nan),
        }
    )


def cluster_index(clusters: np.ndarray) -> pd.Index:
    return pd.Index(clusters, name="cluster", tupleize_cols=False)


def state_counts(assignments: Assignments, n_clusters: int) -> np.ndarray:
    """Clusters by states."""
    return count_table(
        assignments.labels, assignments.states.astype(np.int32), n_clusters, len(STATES)
    )


def percentages(counts: np.ndarray) -> np.ndarray:
    """Each row's shares of its total, or zeros."""
    return 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
