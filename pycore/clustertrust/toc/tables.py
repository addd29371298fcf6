"""Assignments as tables, under the user's own labels and row names."""

import numpy as np
import pandas as pd

from clustertrust._utils.labels import decode_labels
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


def cluster_table(assignments: Assignments, clusters: np.ndarray) -> pd.DataFrame:
    """A row per cluster."""
    counts = state_counts(assignments, len(clusters))
    table = pd.DataFrame(percentages(counts), columns=PERCENT_COLUMNS)
    table.insert(0, "size", counts.sum(axis=1))
    confidence = pd.Series(assignments.confidence, dtype=np.float64)
    table["median_confidence"] = confidence.groupby(assignments.labels).median()
    return table.set_axis(cluster_index(clusters))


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
