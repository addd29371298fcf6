"""The audit's tables, under the user's own labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from clustertrust._compute.groups import rows_by_group
from clustertrust._compute.threads import map_threads
from clustertrust._utils.labels import MISSING, UNASSIGNED, Labels, decode_labels
from clustertrust._utils.tables import count_table
from clustertrust.graph.projection import principal_plane
from clustertrust.plot.tables import MEDIAN_SUFFIX
from clustertrust.toc import tables as toc_tables
from clustertrust.toc.assignments import Assignments
from clustertrust.toc.cut_in_two import Borders
from clustertrust.toc.states import ESCAPE
from clustertrust.workflows.audit.differences import CLEAR_DIFFERENCE, widest_difference

PREVIEW_CELLS = 30_000
PREVIEW_CELLS_PER_CLUSTER = 20  # at least, so that a rare cluster is on the page
APART = 0.98  # an Overlap Index that a cluster's few outliers alone can bring about
MOST_NAMED = 5  # in one verdict


def cell_table(assignments: Assignments, labels: Labels) -> pd.DataFrame:
    """A row for every cell, from assignments on the labelled ones."""

    def spread(column: np.ndarray, missing: float) -> np.ndarray:
        whole = np.full(len(labels), missing, dtype=column.dtype)
        whole[labels.codes >= 0] = column
        return whole

    every = replace(
        assignments,
        labels=labels.codes,
        states=spread(assignments.states, -1),
        confidence=spread(assignments.confidence, np.nan),
        runner_up=spread(assignments.runner_up, MISSING),
    )
    table = toc_tables.cell_table(every, labels.classes, labels.index)
    if (labels.codes == UNASSIGNED).any():  # a categorical of names would turn -1 into missing
        table["cluster"] = decode_labels(labels.codes, labels.classes, labels.unassigned)
    return table


def cluster_table(
    assignments: Assignments,
    names: np.ndarray,
    lineages: np.ndarray,
    overlap: np.ndarray,
    borders: pd.DataFrame,
) -> pd.DataFrame:
    """A row per cluster, without the marker medians."""
    table = toc_tables.cluster_table(assignments, names, lineages)
    table["overlap_index"] = np.fmin.reduce(overlap, axis=1)
    # The rival is the worst overlap. Where there is next to none, the cells' runners-up vote.
    votes = count_table(assignments.labels, assignments.runner_up, len(names), len(names))
    rivals = np.lexsort((-votes, overlap.clip(max=APART)))[:, 0]
    table["rival"] = decode_labels(np.where(table["overlap_index"].isna(), MISSING, rivals), names)
    table["verdict"] = _verdicts(table.index, borders)
    return table


def median_table(
    values: np.ndarray, codes: np.ndarray, n_clusters: int, markers: list[str]
) -> pd.DataFrame:
    """Each cluster's marker medians."""

    def medians(rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.full(len(markers), np.nan)
        by_marker = np.ascontiguousarray(values[rows].T)
        by_marker.sort()  # quicker than a partition, which heavy ties slow down
        return by_marker[:, [(len(rows) - 1) // 2, len(rows) // 2]].mean(axis=1, dtype=np.float64)

    members = rows_by_group(codes, n_clusters)
    columns = [marker + MEDIAN_SUFFIX for marker in markers]
    return pd.DataFrame(np.array(map_threads(medians, members)), columns=columns)


def border_table(borders: Borders, medians: pd.DataFrame, ranges: np.ndarray) -> pd.DataFrame:
    """A row per pair that touches, the closest contact first. `medians` is clusters by markers."""
    levels = medians.to_numpy()
    markers, differences = widest_difference(levels[borders.first], levels[borders.second], ranges)
    table = pd.DataFrame(
        {
            "cluster": medians.index[borders.first],
            "other": medians.index[borders.second],
            "contact": borders.contact,
            "density": borders.density,
            "cut_in_two": borders.is_cut & (differences < CLEAR_DIFFERENCE),
            "marker": medians.columns[markers],
            "difference": differences,
        }
    )
    return table.sort_values("contact", ascending=False, kind="stable", ignore_index=True)


def preview_table(
    values: np.ndarray, assignments: Assignments, names: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A sample of the cells, on their first two principal axes."""
    due = np.maximum(
        PREVIEW_CELLS / len(values),
        PREVIEW_CELLS_PER_CLUSTER / np.bincount(assignments.labels).clip(1),
    )
    rows = np.flatnonzero(rng.random(len(values)) < due[assignments.labels])
    sample = Assignments(*(column[rows] for column in vars(assignments).values()))
    places = principal_plane(values[rows], sample.states == ESCAPE)
    table = toc_tables.cell_table(sample, names, None).drop(columns="runner_up")
    return pd.DataFrame(places, columns=["PC1", "PC2"]).join(table)


def _verdicts(clusters: pd.Index, borders: pd.DataFrame) -> list[str]:
    cut = borders[borders["cut_in_two"]]
    firsts, seconds = (clusters.get_indexer(cut[end]) for end in ("cluster", "other"))

    def verdict(code: int) -> str:
        others = clusters[(firsts + seconds - code)[(firsts == code) | (seconds == code)]]
        rest = f" and {len(others) - MOST_NAMED} more" if len(others) > MOST_NAMED else ""
        named = ", ".join(map(str, others[:MOST_NAMED]))
        return f"Looks like one population with {named}{rest}" if len(others) else ""

    return [verdict(code) for code in range(len(clusters))]
