"""The arrays of a model file, and the check that they fit together.

The kernels trust their indices, so nothing reaches them that has not passed this check.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from clustertrust._utils.options import check_number
from clustertrust.graph.trust_graph import TrustGraph, TrustKernel
from clustertrust.toc.settings import check_settings


class Entry(NamedTuple):
    dtype: str
    shape: str  # the names of its sizes
    below: str = ""  # for indices: the size that they point into
    least: int = 0


ARRAYS = {
    # The request
    "codes": Entry("int32", "given", "names", least=-2),
    # The graph
    "center": Entry("float64", "markers"),
    "factors": Entry("float64", "markers"),
    "landmark_rows": Entry("int64", "landmarks", "cells"),
    "points": Entry("float32", "landmarks markers"),
    "denoised": Entry("float32", "landmarks markers"),
    "weights": Entry("float32", "landmarks"),
    "neighbors": Entry("int64", "landmarks neighbors", "landmarks"),
    "sq_distances": Entry("float32", "landmarks neighbors"),
    "local_residual": Entry("float32", "landmarks"),
    "list_centers": Entry("float32", "lists markers"),
    "list_members": Entry("int64", "members", "landmarks"),
    "list_ends": Entry("int64", "lists"),
    "cell_landmark": Entry("int32", "cells", "landmarks", least=-1),
    "cell_neighbors": Entry("int32", "cells cell_neighbors", "landmarks"),
    "cell_sq_distances": Entry("float32", "cells cell_neighbors"),
    "outlier_score": Entry("float32", "cells"),
    # The partition
    "cluster_centers": Entry("float64", "clusters markers"),
    "micro_clusters": Entry("int64", "landmarks", "micro_clusters"),
    "merges": Entry("int64", "merges two", "micro_clusters"),
    "landmark_labels": Entry("int64", "landmarks", "clusters"),
    "support": Entry("float32", "landmarks clusters"),
    "top_two": Entry("int64", "landmarks two", "clusters", least=-1),
    # The assignments
    "labels": Entry("int32", "cells", "clusters"),
    "states": Entry("int8", "cells", "states"),
    "confidence": Entry("float32", "cells"),
    "runner_up": Entry("int32", "cells", "clusters", least=-1),
}
POSITIVE = ("factors", "weights", "local_residual")
MAY_HOLD_NAN = "cluster_centers"  # of a cluster that has only outliers


def read_landmarks(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TrustGraph:
    """The landmarks' graph, from arrays that have been checked."""
    typical = check_number("typical_sq_distance", header["typical_sq_distance"], allow_low=False)
    kernel = TrustKernel(typical, check_settings(header["settings"]).trust_target)
    return TrustGraph(**{name: arrays[name] for name in TrustGraph.DEVICE_FIELDS}, kernel=kernel)


def check_arrays(
    arrays: Mapping[str, np.ndarray], known_sizes: dict[str, int], names: Iterable[str] = ARRAYS
) -> None:
    """Raise a ValueError that names the first array which is not as it must be."""
    entries = {name: ARRAYS[name] for name in names}
    sizes = {"two": 2, "states": 3} | known_sizes
    for name, entry in entries.items():
        array, axes = arrays[name], entry.shape.split()
        shape = tuple(map(sizes.setdefault, axes, array.shape))
        if array.dtype != entry.dtype or array.ndim != len(axes) or array.shape != shape:
            raise ValueError(f"{name} has the wrong type or shape")
    if any(size == 0 for axis, size in sizes.items() if axis not in ("given", "names", "merges")):
        raise ValueError("it holds an empty array")
    sizes["micro_clusters"] = sizes.get("merges", 0) + 1
    if sizes["given"] != (sizes["cells"] if sizes["names"] else 0):
        raise ValueError("codes has the wrong length")
    if sizes["names"] > sizes["clusters"]:
        raise ValueError("it has more names than clusters")
    for name, entry in entries.items():
        if arrays[name].size and name != MAY_HOLD_NAN:
            low, high = arrays[name].min(), arrays[name].max()
            is_sound = np.isfinite([low, high]).all() and (low > 0 or name not in POSITIVE)
            if not is_sound or (
                entry.below and not entry.least <= low <= high < sizes[entry.below]
            ):
                raise ValueError(f"{name} holds an impossible value")
    ends = arrays["list_ends"]
    if ends[-1] != sizes["members"] or np.diff(ends, prepend=0).min() <= sizes["cell_neighbors"]:
        raise ValueError("list_ends holds an impossible value")
