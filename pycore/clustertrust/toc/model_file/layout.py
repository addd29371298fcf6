"""The arrays of a model file, and the check that they fit together.

The kernels trust their indices, so nothing reaches them that has not passed this check.
"""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from clustertrust._utils.matrix import MAX_CELLS, MAX_MARKERS
from clustertrust._utils.options import check_number
from clustertrust.graph.scaling import FARTHEST, Scaler
from clustertrust.graph.trust_graph import LEAST_SQ_DISTANCE, TrustGraph, TrustKernel
from clustertrust.toc.gates.network import MARKER_LIMIT
from clustertrust.toc.settings import check_settings


class Entry(NamedTuple):
    dtype: str
    shape: str  # the names of its sizes
    below: str = ""  # for indices: the size that they point into
    least: float = 0
    most: float = sys.float_info.max  # for numbers that are not indices


# The widest ranges that a fit can give, in which the kernels' float32 sums stay finite.
COORDINATE: dict[str, Any] = {"least": -2 * FARTHEST, "most": 2 * FARTHEST}
MOST_SQ_DISTANCE = MAX_MARKERS * (2 * FARTHEST) ** 2
LEAST_RESIDUAL = LEAST_SQ_DISTANCE / (2 * MAX_MARKERS)

ARRAYS = {
    # The request
    "codes": Entry("int32", "given", "names", least=-2),
    # The graph
    "center": Entry("float64", "markers", least=-sys.float_info.max),
    "factors": Entry("float64", "markers", least=math.ulp(0)),
    "landmark_rows": Entry("int64", "landmarks", "cells", least=-1),
    "points": Entry("float32", "landmarks markers", **COORDINATE),
    "denoised": Entry("float32", "landmarks markers", **COORDINATE),
    "weights": Entry("float32", "landmarks", least=1, most=MAX_CELLS**2),
    "neighbors": Entry("int64", "landmarks neighbors", "landmarks"),
    "sq_distances": Entry("float32", "landmarks neighbors", most=MOST_SQ_DISTANCE),
    "local_residual": Entry("float32", "landmarks", least=LEAST_RESIDUAL, most=MOST_SQ_DISTANCE),
    "list_centers": Entry("float32", "lists markers", **COORDINATE),
    "list_members": Entry("int64", "members", "landmarks"),
    "list_ends": Entry("int64", "lists"),
    "cell_landmark": Entry("int32", "cells", "landmarks", least=-1),
    "cell_neighbors": Entry("int32", "cells cell_neighbors", "landmarks"),
    "cell_sq_distances": Entry("float32", "cells cell_neighbors", most=MOST_SQ_DISTANCE),
    "outlier_score": Entry("float32", "cells", most=MOST_SQ_DISTANCE),
    # The partition
    "cluster_centers": Entry("float64", "clusters markers", least=-sys.float_info.max),
    "micro_clusters": Entry("int64", "landmarks", "micro_clusters"),
    "merges": Entry("int64", "merges two", "micro_clusters"),
    "landmark_labels": Entry("int64", "landmarks", "clusters"),
    "support": Entry("float32", "landmarks clusters", most=1),
    "top_two": Entry("int64", "landmarks two", "clusters", least=-1),
    # The assignments
    "labels": Entry("int32", "cells", "clusters"),
    "states": Entry("int8", "cells", "states"),
    "confidence": Entry("float32", "cells", most=1),
    "runner_up": Entry("int32", "cells", "clusters", least=-1),
}
MOST_EXCESS = 1e18
WEIGHT: dict[str, Any] = {"least": -1e4, "most": 1e4}
TAIL: dict[str, Any] = {"least": 1e-11, "most": 20 * FARTHEST}
GATE_ARRAYS = {
    "input_markers": Entry("int64", "inputs", "markers"),
    "input_offsets": Entry("float32", "inputs", **COORDINATE),
    "input_slopes": Entry("float32", "inputs", most=1e13),
    "input_limits": Entry("float32", "inputs", most=MARKER_LIMIT),
    "first_layer": Entry("float32", "first_rows first_units", **WEIGHT),
    "second_layer": Entry("float32", "second_rows second_units", **WEIGHT),
    "output_layer": Entry("float32", "output_rows outputs", **WEIGHT),
    "range_lows": Entry("float32", "outputs markers", **COORDINATE),
    "range_highs": Entry("float32", "outputs markers", **COORDINATE),
    "range_low_tails": Entry("float32", "outputs markers", **TAIL),
    "range_high_tails": Entry("float32", "outputs markers", **TAIL),
    "region_excess": Entry("float32", "landmarks", least=-MOST_EXCESS, most=MOST_EXCESS),
    "nearest_ungated": Entry("int64", "landmarks", "landmarks"),
    "confusion": Entry("float64", "outputs outputs", most=MAX_CELLS**2),
    "is_by_sample": Entry("bool", "outputs"),
    "call_codes": Entry("int32", "cells", "outputs"),
    "call_runner_up": Entry("int32", "cells", "outputs", least=-1),
    "call_confidence": Entry("float32", "cells", most=1),
    "call_is_novel": Entry("bool", "cells"),
}
ALL_ARRAYS = ARRAYS | GATE_ARRAYS
MAY_BE_EMPTY = ("cells", "given", "names", "merges")
MAY_HOLD_NAN = "cluster_centers"  # of a cluster that has only outliers


def read_landmarks(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TrustGraph:
    """The landmarks' graph, from arrays that have been checked."""
    name = "typical_sq_distance"
    typical = check_number(name, header[name], low=LEAST_SQ_DISTANCE, high=MOST_SQ_DISTANCE)
    kernel = TrustKernel(typical, check_settings(header["settings"]).trust_target)
    return TrustGraph(**{name: arrays[name] for name in TrustGraph.DEVICE_FIELDS}, kernel=kernel)


def check_arrays(
    arrays: Mapping[str, np.ndarray], known_sizes: dict[str, int], names: Iterable[str] = ARRAYS
) -> None:
    """Raise a ValueError that names the first array which is not as it must be."""
    entries = {name: ALL_ARRAYS[name] for name in names}
    sizes = {"two": 2, "states": 3} | known_sizes
    for name, entry in entries.items():
        array, axes = arrays[name], entry.shape.split()
        shape = tuple(map(sizes.setdefault, axes, array.shape))
        if array.dtype != entry.dtype or array.ndim != len(axes) or array.shape != shape:
            raise ValueError(f"{name} has the wrong type or shape")
    if any(size == 0 for axis, size in sizes.items() if axis not in MAY_BE_EMPTY):
        raise ValueError("it holds an empty array")
    sizes["micro_clusters"] = sizes.get("merges", 0) + 1
    if sizes["given"] != (sizes["cells"] if sizes["names"] else 0):
        raise ValueError("codes has the wrong length")
    if sizes["names"] > sizes["clusters"]:
        raise ValueError("it has more names than clusters")
    for name, entry in entries.items():
        if not _is_in_range(name, arrays[name], entry, sizes):
            raise ValueError(f"{name} holds an impossible value")
    for name, is_sound in _RULES.items():
        if name in entries and not is_sound(arrays, sizes):
            raise ValueError(f"{name} holds an impossible value")


def _is_in_range(name: str, array: np.ndarray, entry: Entry, sizes: Mapping[str, int]) -> bool:
    if name == MAY_HOLD_NAN:
        array = array[~np.isnan(array).all(axis=1)]
    most = sizes[entry.below] - 1 if entry.below else entry.most
    return not array.size or entry.least <= array.min().item() <= array.max().item() <= most


def _lists_are_long_enough(arrays: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> bool:
    ends = arrays["list_ends"]
    shortest = min(np.diff(ends, prepend=0).min(), sizes["landmarks"])
    return bool(ends[-1] == sizes["members"] and shortest > sizes["cell_neighbors"])


def _merges_form_a_tree(arrays: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> bool:
    """Each group is absorbed once at most, and into one that is still there."""
    absorbed, into = arrays["merges"].T
    steps = np.arange(len(absorbed))
    absorbed_at = np.full(sizes["micro_clusters"], len(steps))
    absorbed_at[absorbed] = steps
    return bool((absorbed_at[absorbed] == steps).all() and (absorbed_at[into] > steps).all())


@np.errstate(over="ignore")
def _units_are_finite(arrays: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> bool:
    extremes = np.stack([arrays["points"].min(axis=0), arrays["points"].max(axis=0)])
    values = Scaler(arrays["center"], arrays["factors"]).inverse_transform(extremes)
    return bool(np.isfinite(values).all())


def _layers_fit(arrays: Mapping[str, np.ndarray], sizes: Mapping[str, int]) -> bool:
    """Each takes what the one before gives, and the last gives the names and maybe the ungated."""
    rows = [sizes[axis] - 1 for axis in ("first_rows", "second_rows", "output_rows")]
    is_chain = rows == [sizes[axis] for axis in ("inputs", "first_units", "second_units")]
    return is_chain and 0 < sizes["names"] <= sizes["outputs"] <= min(
        sizes["names"] + 1, sizes["clusters"]
    )


# What must hold of an array, beyond the range of each value.
_RULES: dict[str, Callable[[Mapping[str, np.ndarray], Mapping[str, int]], bool]] = {
    "factors": _units_are_finite,
    "landmark_rows": lambda arrays, sizes: not sizes["cells"] or arrays["landmark_rows"].min() >= 0,
    "list_ends": _lists_are_long_enough,
    "micro_clusters": lambda arrays, sizes: (
        len(np.unique(arrays["micro_clusters"])) == sizes["micro_clusters"]
    ),
    "merges": _merges_form_a_tree,
    "output_layer": _layers_fit,
}
