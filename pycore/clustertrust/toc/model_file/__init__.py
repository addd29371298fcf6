"""A fitted TOC as a versioned zip of NumPy arrays and JSON. docs/model-format.md describes it."""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from clustertrust._utils import tuning
from clustertrust._utils.options import check_choice, check_count, check_number
from clustertrust._utils.seeds import MAX_SEED
from clustertrust._version import __version__
from clustertrust.graph.landmark_graph import LandmarkGraph
from clustertrust.graph.neighbors import InvertedLists
from clustertrust.graph.placement import (
    CellNeighbors,
    NeighborIndex,
)
from clustertrust.graph.scaling import FARTHEST, Scaler
from clustertrust.io.atomic import atomic_path, derived_mode
from clustertrust.io.fcs.sources import Sources
from clustertrust.preprocessing.alignment.record import without_batches
from clustertrust.preprocessing.recipe import Recipe, check_recipe
from clustertrust.preprocessing.space import check_space
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.hierarchy import Hierarchy
from clustertrust.toc.model import Model
from clustertrust.toc.model_file.gates import pack_gates, unpack_gates
from clustertrust.toc.model_file.layout import ALL_ARRAYS, ARRAYS, check_arrays, read_landmarks
from clustertrust.toc.model_file.migrations import from_format_1
from clustertrust.toc.model_file.names import pack_index, pack_labels, unpack_index
from clustertrust.toc.model_file.sharing import without_cells
from clustertrust.toc.partition import Partition
from clustertrust.toc.settings import STARTS, Request, check_settings

FORMAT = "clustertrust.TOC"
FORMAT_VERSION = 2

# What zipfile, NumPy, json and pandas raise on bytes that are not what they expect.
_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, RuntimeError, MemoryError, SyntaxError, TokenError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def write(path: str | os.PathLike[str], model: Model, cell_results: bool = True) -> None:
    target = Path(path).expanduser()
    with atomic_path(target, model.sources.mode) as temporary, temporary.open("wb") as file:
        np.savez(file, **pack(model, cell_results))
        file.flush()
        os.fsync(file.fileno())


def read(path: str | os.PathLike[str], first_number: int = 0) -> Model:
    source = Path(path).expanduser()
    with source.open("rb") as file:
        try:
            model = unpack(_read_arrays(file), first_number)
        except _NewerFormatError:
            raise
        except _DAMAGE as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is damaged or is not a clustertrust model: {reason}"
            ) from None
    # Its owner may have changed the file's permissions since it was written.
    return replace(model, sources=replace(model.sources, mode=derived_mode([source])))


def pack(model: Model, cell_results: bool = True) -> dict[str, Any]:
    """The members of the file."""
    request, graph, partition = model.request, model.graph, model.partition
    landmarks, index, cells = graph.landmarks, graph.index, graph.cells
    arrays = {
        "codes": request.codes,
        **vars(index.scaler),
        "landmark_rows": graph.rows,
        **{name: getattr(landmarks, name) for name in landmarks.DEVICE_FIELDS},
        "denoised": graph.denoised,
        "local_residual": index.local_residual,
        "list_centers": index.lists.centers,
        "list_members": index.lists.members,
        "list_ends": index.lists.ends,
        "cell_landmark": cells.landmark,
        "cell_neighbors": cells.neighbors,
        "cell_sq_distances": cells.sq_distances,
        "outlier_score": cells.outlier_score,
        "cluster_centers": partition.centers,
        **vars(partition.hierarchy),
        "landmark_labels": partition.labels,
        "support": partition.support,
        "top_two": partition.top_two,
        **vars(model.assignments),
    }
    optional = {}
    if model.gates is not None:
        optional["gates"], gate_arrays = pack_gates(model.gates)
        arrays |= gate_arrays
    recipe = model.recipe
    if not cell_results:
        recipe = recipe and recipe | {"alignment": without_batches(recipe["alignment"])}
        arrays = without_cells(arrays)
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "start": request.start,
        "settings": vars(request.settings),
        "seed": request.seed,
        "first_number": request.first_number,
        "device": model.device,
        "n_passes": model.n_passes,
        "typical_sq_distance": index.kernel.typical_sq_distance,
        "outlier_median": index.outlier_median,
        "outlier_threshold": index.outlier_threshold,
        "recipe": recipe,
        "sources": vars(model.sources if cell_results else Sources(mode=model.sources.mode)),
        "space": None if model.space is None else vars(model.space),
        "names": pack_labels(request.names, "names", arrays),
        "clusters": pack_labels(partition.names, "clusters", arrays),
        "rows": pack_index(model.rows if cell_results else None, "rows", arrays),
        "markers": pack_index(model.markers, "markers", arrays),
        **optional,
    }
    return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)} | arrays


def unpack(arrays: Mapping[str, np.ndarray], first_number: int = 0) -> Model:
    """The reverse of `pack`, checked. A format 1 model's clusters count from `first_number`."""
    header = json.loads(arrays["header"].tobytes())
    check_choice("format", header["format"], [FORMAT])
    if (format_version := check_count("format_version", header["format_version"])) > FORMAT_VERSION:
        raise _NewerFormatError(
            f"This model was saved by clustertrust {header['written_by']}, in a newer format than "
            f"{__version__} can read. Upgrade clustertrust."
        )
    if format_version == 1:
        header, arrays = from_format_1(header, arrays, first_number)
    keys = {"names": "names", "clusters": "clusters", "cells": "rows", "markers": "markers"}
    indexes: dict[str, Any] = {
        axis: unpack_index(header[key], key, arrays) for axis, key in keys.items()
    }
    sizes = {axis: len(index) for axis, index in indexes.items() if index is not None}
    has_gates = "gates" in header
    check_arrays(arrays, sizes, ALL_ARRAYS if has_gates else ARRAYS)
    for axis in ("names", "clusters"):
        if indexes[axis].has_duplicates or indexes[axis].hasnans:
            raise ValueError(f"its {axis} are repeated or missing")
    return Model(
        recipe=_recipe(header["recipe"], indexes["markers"]),
        graph=_graph(header, arrays),
        partition=Partition(
            indexes["clusters"].to_numpy(),
            arrays["cluster_centers"],
            Hierarchy(arrays["micro_clusters"], arrays["merges"]),
            *(arrays[name] for name in ("landmark_labels", "support", "top_two")),
        ),
        assignments=Assignments(*(arrays[name] for name in Assignments.DEVICE_FIELDS)),
        request=_request(header, arrays["codes"], indexes["names"].to_numpy()),
        rows=indexes["cells"],
        markers=indexes["markers"],
        n_passes=check_count("n_passes", header["n_passes"]),
        device=str(header["device"]),
        sources=Sources.from_dict(header["sources"]),
        space=None if header["space"] is None else check_space(header["space"]),
        gates=unpack_gates(header["gates"], arrays, sizes["names"]) if has_gates else None,
    )


class _NewerFormatError(ValueError):
    pass


def _read_arrays(file: BinaryIO) -> dict[str, np.ndarray]:
    size = os.fstat(file.fileno()).st_size
    with zipfile.ZipFile(file) as archive:
        # Nothing is compressed, so a small file cannot ask for much memory.
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("its members are larger than the file")
        arrays = {}
        for member in archive.infolist():
            with archive.open(member) as stream:
                array = np.lib.format.read_array(stream, allow_pickle=False)
                if stream.read(1):  # the checksum is verified only at the end of a member
                    raise ValueError(f"{member.filename} is longer than its array")
            arrays[member.filename.removesuffix(".npy")] = np.ascontiguousarray(array)
        return arrays


def _recipe(stored: Any, markers: pd.Index | None) -> Recipe | None:
    if stored is None:
        return None
    recipe = check_recipe(stored)
    clustered = [name for name in recipe["markers"] if name not in recipe["state_markers"]]
    if markers is None or clustered != markers.tolist():
        raise ValueError("its recipe is for other markers")
    return recipe


def _request(header: Mapping[str, Any], codes: np.ndarray, names: np.ndarray) -> Request:
    return Request(
        check_choice("start", header["start"], STARTS[2:] if len(names) else STARTS[:2]),
        codes,
        names,
        check_settings(header["settings"]),
        check_count("seed", header["seed"], low=0, high=MAX_SEED),
        check_choice("first_number", header["first_number"], (0, 1)),
    )


def _graph(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> LandmarkGraph:
    def take(*names: str) -> list[Any]:
        return [arrays[name] for name in names]

    landmarks = read_landmarks(header, arrays)
    cells = CellNeighbors(
        *take("cell_landmark", "cell_neighbors", "cell_sq_distances", "outlier_score")
    )
    median = check_number(
        "outlier_median", header["outlier_median"], low=tuning.LEAST_MEDIAN, high=FARTHEST
    )
    low, high = (median * limit for limit in tuning.THRESHOLD_LIMITS)
    index = NeighborIndex(
        Scaler(*take("center", "factors")),
        InvertedLists(*take("points", "list_centers", "list_members", "list_ends")),
        cells.neighbors.shape[1],
        landmarks.kernel,
        arrays["local_residual"],
        median,
        check_number("outlier_threshold", header["outlier_threshold"], low=low, high=high),
    )
    return LandmarkGraph(arrays["landmark_rows"], landmarks, arrays["denoised"], index, cells)
