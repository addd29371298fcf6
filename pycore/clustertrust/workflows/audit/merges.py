"""Which clusters to merge: those that look cut in two, as long as no marker parts any of them."""

import numpy as np
import pandas as pd

from clustertrust.workflows.audit.differences import CLEAR_DIFFERENCE, widest_difference


def merge_table(
    borders: pd.DataFrame, sizes: pd.Series, medians: pd.DataFrame, ranges: np.ndarray
) -> pd.DataFrame:
    """`Audit.merges`. The most alike go first, and a continuum is not chained from end to end."""
    cut = borders[borders["cut_in_two"]].sort_values("difference", kind="stable")
    clusters, levels = sizes.index, medians.to_numpy()
    into, order = np.arange(len(clusters)), []
    for pair in zip(*(clusters.get_indexer(cut[end]) for end in ("cluster", "other")), strict=True):
        kept, gone = sorted(into[[*pair]], key=lambda code: (-sizes.iloc[code], code))
        if kept == gone:
            continue
        joined = levels[(into == kept) | (into == gone)]
        if widest_difference(joined.min(axis=0), joined.max(axis=0), ranges)[1] < CLEAR_DIFFERENCE:
            into[into == gone] = kept
            order.append(gone)
    merged = np.array(order, dtype=int)
    markers, differences = widest_difference(levels[merged], levels[into[merged]], ranges)
    return pd.DataFrame(
        {
            "cluster": clusters[merged],
            "into": clusters[into[merged]],
            "marker": medians.columns[markers],
            "difference": differences,
        }
    )
