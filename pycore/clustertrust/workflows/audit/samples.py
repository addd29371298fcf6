"""How many cells each sample has in each cluster, and how far that may be off."""

from math import prod
from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.labels import Labels
from clustertrust._utils.samples import check_samples
from clustertrust._utils.tables import count_table
from clustertrust.io.fcs.sources import Sources
from clustertrust.toc.tables import error_table

MIN_CONFIDENCE = 0.5
# A range takes a cell's chance of being right as its confidence to this power. That about doubles
# the errors, as confidence may be off by as much in a new study.
CAUTION = 2


def sample_table(
    cells: pd.DataFrame, clusters: Any, min_confidence: float = MIN_CONFIDENCE
) -> pd.DataFrame:
    """`Audit.samples` for a table from `TOC.annotate` whose index has a level "sample".

    Each of `clusters` gets a row in each sample, so the tables of single files can be joined.
    """
    names = pd.Index(clusters, tupleize_cols=False)
    codes = names.get_indexer(cells["cluster"]).astype(np.int32)
    labels = Labels(codes, names.to_numpy(), cells.index)
    samples: Any = check_samples(None, labels)
    return count_by_sample(samples, labels, cells, min_confidence)


def count_by_sample(
    samples: Labels, labels: Labels, cells: pd.DataFrame, min_confidence: float
) -> pd.DataFrame:
    """A row per sample and cluster. A sample with no cell to count has NaN shares.

    At the low end of its range a cluster loses each cell by the doubt in it. At the high end it
    loses none, and gains as much of each cell whose runner-up it is.
    """
    shape = len(samples.classes), len(labels.classes)
    confidence = cells["confidence"].to_numpy()
    runner_up = pd.Index(labels.classes, tupleize_cols=False).get_indexer(cells["runner_up"])

    def count(chosen: Any) -> np.ndarray:
        return count_table(samples.codes, np.where(chosen, labels.codes, -1), *shape)

    def doubt(codes: np.ndarray) -> np.ndarray:
        rows = (samples.codes >= 0) & (codes >= 0)
        places = np.ravel_multi_index((samples.codes[rows], codes[rows]), shape)
        return np.bincount(places, 1 - confidence[rows] ** CAUTION, prod(shape)).reshape(shape)

    def percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        totals = whole.sum(axis=1, keepdims=True)
        return 100 * part / np.where(totals > 0, totals, np.nan)

    n_cells, n_confident = count(True), count(confidence >= min_confidence)
    columns = {
        "percent": percent(n_cells, n_cells),
        "n_confident": n_confident,
        "percent_confident": percent(n_confident, n_confident),
        "percent_low": percent(n_cells - doubt(labels.codes), n_cells),
        "percent_high": percent(n_cells + doubt(runner_up), n_cells),
        "n_escape": count(cells["state"] == "ESCAPE"),
    }
    table = error_table(samples, labels, confidence)
    errors = table.pop("expected_error")
    columns = {name: column.ravel() for name, column in columns.items()}
    return table.assign(**columns, expected_error=errors)


def add_empty_samples(table: pd.DataFrame, sources: Sources) -> pd.DataFrame:
    """A table of `count_by_sample`, with rows for the files that had no events, in their places."""
    if not sources.empty_samples:
        return table
    one = table[table["sample"] == table["sample"].iloc[0]]
    numbers = one.drop(columns=["sample", "cluster"])
    nothing = {name: 0 if column.dtype.kind == "i" else np.nan for name, column in numbers.items()}
    rows = [one.assign(sample=sample, **nothing) for sample in sources.empty_samples]
    places = {sample: place for place, sample in enumerate(sources.ids)}
    return pd.concat([table, *rows]).sort_values(
        "sample", key=lambda samples: samples.map(places), kind="stable", ignore_index=True
    )
