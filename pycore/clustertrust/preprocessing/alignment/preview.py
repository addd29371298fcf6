"""Each batch's distribution of some markers, before and after alignment, for a picture."""

import numpy as np
import pandas as pd

from clustertrust.preprocessing.alignment.design import Design

N_MARKERS, N_BINS = 6, 48
STAGES = "before", "after"


def preview_table(before: pd.DataFrame, after: np.ndarray, design: Design) -> pd.DataFrame:
    """marker, stage, batch, value and share of the batch's cells, for the markers moved most."""
    stages = before.to_numpy(np.float64), after
    spread = stages[0].std(axis=0)
    moved = np.abs(after - stages[0]).mean(axis=0) / np.where(spread > 0, spread, 1)
    by_batch = design.rows_by_batch()
    parts = []
    for column in np.argsort(-moved, kind="stable")[:N_MARKERS]:
        limits = np.quantile([values[:, column] for values in stages], [0.002, 0.998])
        for stage, values in zip(STAGES, stages, strict=True):
            for batch, rows in by_batch.items():
                counts, edges = np.histogram(values[rows, column], N_BINS, tuple(limits))
                keys = {"marker": before.columns[column], "stage": stage, "batch": batch}
                centers = (edges[1:] + edges[:-1]) / 2
                shares = counts / max(len(rows), 1)
                parts.append(pd.DataFrame(keys | {"value": centers, "share": shares}))
    return pd.concat(parts, ignore_index=True)
