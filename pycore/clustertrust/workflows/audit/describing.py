"""The tables and scores that describe a model's clusters, whoever made them."""

import platform
from importlib.metadata import version

import numpy as np
import pandas as pd

from clustertrust._utils.labels import UNASSIGNED
from clustertrust._utils.matrix import Cells, check_matrix
from clustertrust._utils.seeds import stream
from clustertrust._version import __version__
from clustertrust.plot.numbers import histogram_table
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.cut_in_two import find_borders
from clustertrust.toc.model import Model
from clustertrust.toc.states import ESCAPE
from clustertrust.toc.tables import cell_table, cluster_index
from clustertrust.workflows.audit import scores, tables
from clustertrust.workflows.audit.differences import marker_ranges
from clustertrust.workflows.audit.merges import merge_table
from clustertrust.workflows.audit.result import Audit
from clustertrust.workflows.audit.samples import MIN_CONFIDENCE

PREVIEW_STREAM = 100  # apart from TOC's
LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")
GRAPH_SETTINGS = ("standardize", "n_neighbors", "n_landmarks")


def describe(
    model: Model, cells: Cells, assignments: Assignments, state: pd.DataFrame | None = None
) -> Audit:
    """The audit of `cells`, which are the model's own or new ones, with no samples or findings.

    Borders are those of the model's landmarks. A cluster with none of these cells has no scores.
    `state` holds the same cells' state markers, which get medians and nothing else.
    """
    names, seed, codes = model.partition.names, model.request.seed, assignments.labels
    points = as_clustered(model, cells.values)
    overlap, overlap_scores = scores.overlap_scores(points, codes, len(names), seed)
    # A single outlier would widen the box that the gap compares the cells with.
    inlier_codes = np.where(assignments.states == ESCAPE, UNASSIGNED, codes)
    columns = range(cells.values.shape[1]) if cells.markers is None else cells.markers
    markers = [str(name) for name in columns]
    medians = tables.median_table(cells.values, codes, len(names), markers)
    levels = pd.DataFrame(medians.to_numpy(), cluster_index(names), markers)
    ranges = marker_ranges(cells.values, model.request.settings.standardize)
    touching = find_borders(model.graph.landmarks, model.partition.labels, len(names))
    borders = tables.border_table(touching, levels, ranges)
    clusters = tables.cluster_table(assignments, names, model.lineages, overlap, borders)
    if state is not None:
        values, state_names = check_matrix(state).values, list(map(str, state))
        medians = medians.join(tables.median_table(values, codes, len(names), state_names))
    return Audit(
        cells=cell_table(assignments, names, cells.index),
        clusters=pd.concat([clusters, medians.set_axis(clusters.index)], axis=1),
        scores=scores.gap_scores(points, inlier_codes, seed) | overlap_scores,
        samples=None,
        populations=None,
        overlap=pd.DataFrame(overlap, clusters.index, clusters.index.rename("competitor")),
        borders=borders,
        merges=merge_table(borders, clusters["size"], levels, ranges),
        gap_curve=scores.gap_curve(points, len(names), seed),
        preview=tables.preview_table(points, assignments, names, stream(seed, PREVIEW_STREAM)),
        n_unlabelled=0,
        markers=markers,
        recipe=None if model.recipe is None else dict(model.recipe),
        settings={name: getattr(model.request.settings, name) for name in GRAPH_SETTINGS}
        | {"min_confidence": MIN_CONFIDENCE, "n_runs": 0, "device": model.device},
        seed=seed,
        validation=None if model.validation is None else model.validation.reset_index(),
        histograms=histogram_table(cells),
        versions={"clustertrust": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )


def as_clustered(model: Model, values: np.ndarray) -> np.ndarray:
    """`values`, standardised if the model's were."""
    if not model.request.settings.standardize:
        return values
    scaler = model.graph.index.scaler
    return (values - scaler.center.astype(values.dtype)) * scaler.factors.astype(values.dtype)
