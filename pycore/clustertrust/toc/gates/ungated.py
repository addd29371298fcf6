"""Whether cells without a name were left out of the gates, or were never looked at.

Where a sample was gated whole, named cells have named neighbours, and the others lie apart from
them. Where a few cells were named, or some names are missing by chance, the two kinds are mixed.
"""

from typing import Any

import numpy as np
import pandas as pd

from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.groups import rows_by_group
from clustertrust.graph.scaling import Scaler

UNGATED = "ungated"

N_NEIGHBORS = 5
MOST_CELLS = 30_000  # of a sample, to search among
QUERIES_PER_NAME = 100
FEWEST_UNNAMED = 20  # fewer can lie together by chance
# On seven labelled sets, whole gates gave at least 0.85 and 0.55, and half of the names 0.52 at
# most. The contrast was 0.39 or more for ungated cells, and about 0 for names lost by chance.
LEAST_NAMED_SHARE = 0.75
LEAST_SHARE_OF_MEDIAN_NAME = 0.35
LEAST_CONTRAST = 0.2


def ungated_name(names: np.ndarray) -> Any:
    """What the cluster of ungated cells is called, beside the user's `names`."""
    return -1 if names.dtype.kind in "if" else UNGATED


def with_ungated_name(names: np.ndarray) -> np.ndarray:
    name = ungated_name(names)
    return np.append(names.astype(object) if name == UNGATED else names, name)


def find_ungated(
    values: np.ndarray,
    scaler: Scaler,
    codes: np.ndarray,
    names: np.ndarray,
    samples: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Which cells have no name, in a sample that was gated whole."""
    is_ungated = np.zeros(len(codes), dtype=bool)
    if any(str(name).casefold() == UNGATED for name in names):
        return is_ungated  # the user has said which they are
    around_named, around_unnamed = [], []
    for rows in rows_by_group(samples, int(samples.max()) + 1):
        is_named = codes[rows] >= 0
        if is_named.all() or np.count_nonzero(is_named) <= N_NEIGHBORS:
            continue
        drawn = rng.permutation(rows)[:MOST_CELLS]
        table = _named_shares(scaler.transform(CpuBackend(), values[drawn]), codes[drawn].clip(-1))
        named, unnamed = table[table.index >= 0], table[table.index < 0]
        if named.empty or named["share"].median() < LEAST_SHARE_OF_MEDIAN_NAME:
            continue
        share = np.average(named["share"], weights=named["size"])
        if share >= LEAST_NAMED_SHARE:
            is_ungated[rows] = ~is_named
            around_named += [share] * int(unnamed["size"].sum() > 0)
            around_unnamed += unnamed.to_numpy().tolist()
    if not around_unnamed:
        return np.zeros_like(is_ungated)
    shares, sizes = np.array(around_unnamed).T
    contrast = np.average(np.array(around_named) - shares, weights=sizes)
    return is_ungated & (sizes.sum() >= FEWEST_UNNAMED and contrast >= LEAST_CONTRAST)


def _named_shares(points: np.ndarray, codes: np.ndarray) -> pd.DataFrame:
    """For each code, the mean share of its cells' neighbours that have a name, and its size."""
    groups = pd.Series(codes).groupby(codes)
    queries = np.flatnonzero(groups.cumcount() < QUERIES_PER_NAME)
    neighbors = CpuBackend().nearest(points[queries], points, N_NEIGHBORS + 1)[0][:, 1:]
    shares = pd.Series((codes[neighbors] >= 0).mean(axis=1)).groupby(codes[queries]).mean()
    return pd.DataFrame({"share": shares, "size": groups.size()})
