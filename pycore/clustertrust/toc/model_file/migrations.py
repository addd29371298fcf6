"""Earlier formats, brought to the present one before anything else reads them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clustertrust._compute.cpu import CpuBackend
from clustertrust._compute.threads import native_threads_off
from clustertrust._utils.options import check_count
from clustertrust._utils.seeds import MAX_SEED, stream
from clustertrust.io.fcs.sources import Sources
from clustertrust.toc.confidence import landmark_margins, landmark_support, walk_chances
from clustertrust.toc.hierarchy import build_hierarchy
from clustertrust.toc.model import cluster_names
from clustertrust.toc.model_file.layout import ARRAYS, check_arrays, read_landmarks
from clustertrust.toc.model_file.names import pack_labels, unpack_index
from clustertrust.toc.settings import HIERARCHY_STREAM

_NAMES_IN_FORMAT_1 = {
    "centre": "center",
    "mass": "weights",
    "neighbours": "neighbors",
    "squares": "sq_distances",
    "scatter": "local_residual",
    "tile_centres": "list_centers",
    "tile_candidates": "list_members",
    "tile_ends": "list_ends",
    "favourites": "top_two",
    "cluster_centres": "cluster_centers",
    "link_itself": "cell_landmark",
    "link_neighbours": "cell_neighbors",
    "link_squares": "cell_sq_distances",
    "strangeness": "outlier_score",
    "typical_square": "typical_sq_distance",
    "outlier_fence": "outlier_threshold",
}
_HIERARCHY = ("micro_clusters", "merges")


def from_format_1(
    old_header: Mapping[str, Any], old_arrays: Mapping[str, np.ndarray], first_number: int
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Format 1 has other names, and lacks the hierarchy and the numbers of the clusters.

    Its support was no probability, so new cells get today's. The fitted cells keep their results.
    """
    header = {_NAMES_IN_FORMAT_1.get(key, key): value for key, value in old_header.items()}
    arrays = {_NAMES_IN_FORMAT_1.get(key, key): array for key, array in old_arrays.items()}
    names: Any = unpack_index(header["names"], "names", arrays)
    check_arrays(arrays, {"names": len(names)}, [key for key in ARRAYS if key not in _HIERARCHY])
    n_clusters = len(arrays["cluster_centers"])

    rng = stream(check_count("seed", header["seed"], low=0, high=MAX_SEED), HIERARCHY_STREAM)
    backend, landmarks = CpuBackend(), read_landmarks(header, arrays)
    denoised, labels = arrays["denoised"], arrays["landmark_labels"]
    with native_threads_off():
        hierarchy = build_hierarchy(backend, landmarks, denoised, n_clusters, rng)
        walks = walk_chances(backend, landmarks, labels, n_clusters)
        margins = landmark_margins(backend, landmarks, denoised, labels, n_clusters)
        arrays["support"] = landmark_support(backend, landmarks, denoised, labels, walks, margins)
    arrays |= {"micro_clusters": hierarchy.micro_clusters, "merges": hierarchy.merges}
    clusters = cluster_names(names.to_numpy(), n_clusters, first_number)
    header |= {"first_number": first_number, "clusters": pack_labels(clusters, "clusters", arrays)}
    return header | {"space": None, "sources": vars(Sources())}, arrays
