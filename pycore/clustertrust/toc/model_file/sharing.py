"""A model's arrays without its fitted cells, for a file that others may have."""

from collections.abc import Mapping

import numpy as np

from clustertrust.toc.model_file.layout import ALL_ARRAYS


def without_cells(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`arrays` with no row for any cell, and with the landmarks sorted by their values.

    In the cells' order, the landmarks of each sample would lie together.
    """
    order = np.lexsort(arrays["points"].T)
    new_place = order.argsort()
    kept = dict(arrays)
    for name in ALL_ARRAYS.keys() & arrays.keys():
        entry = ALL_ARRAYS[name]
        rows = entry.shape.partition(" ")[0]
        if rows in ("cells", "given"):
            kept[name] = kept[name][:0]
        elif rows == "landmarks":
            kept[name] = kept[name][order]
        if entry.below == "landmarks":
            kept[name] = new_place[kept[name]].astype(entry.dtype)
        elif entry.below == "cells":
            kept[name] = np.full_like(kept[name], -1)
    lists = np.split(kept["list_members"], kept["list_ends"][:-1])
    return kept | {"list_members": np.concatenate([*map(np.sort, lists)])}
