"""Each marker's median in each sample's part of each cluster."""

import numpy as np
import pandas as pd

from clustertrust._utils.labels import Labels
from clustertrust.workflows.audit.tables import median_table


def sample_medians(
    values: list[np.ndarray], markers: list[str], samples: Labels, labels: Labels
) -> pd.DataFrame:
    """`Audit.sample_medians`. The matrices in `values` lie side by side, and need not be joined."""
    n_clusters = len(labels.classes)
    is_known = (samples.codes >= 0) & (labels.codes >= 0)
    places = np.where(is_known, samples.codes.astype(np.int64) * n_clusters + labels.codes, -1)
    sizes = np.bincount(places[is_known])
    found = np.flatnonzero(sizes)
    codes = np.where(is_known, found.searchsorted(places), len(found))  # the last group is not used
    names = np.split(np.array(markers, object), np.cumsum([part.shape[1] for part in values]))
    keys = {
        "sample": samples.classes[found // n_clusters],
        "cluster": labels.classes[found % n_clusters],
        "n_cells": sizes[found],
    }
    medians = [
        median_table(part, codes, len(found) + 1, list(own)).iloc[:-1]
        for part, own in zip(values, names, strict=False)
    ]
    return pd.concat([pd.DataFrame(keys), *medians], axis=1)
