"""How many cells each sample has in each cluster."""

from typing import Any

import numpy as np
import pandas as pd

from clustertrust._utils.labels import Labels, encode_labels
from clustertrust._utils.matrix import Cells
from clustertrust._utils.tables import count_table
from clustertrust.io.fcs.sources import Sources

MIN_CONFIDENCE = 0.5
MAX_ROWS = 10_000_000


def sample_table(
    cells: pd.DataFrame, clusters: Any, min_confidence: float = MIN_CONFIDENCE
) -> pd.DataFrame:
    """`Audit.samples` for a table from `TOC.annotate` whose index has a level "sample".

    Each of `clusters` gets a row in each sample, so the tables of single files can be joined.
    """
    names = pd.Index(clusters, tupleize_cols=False)
    codes = names.get_indexer(cells["cluster"]).astype(np.int32)
    samples = encode_labels(_sample_level(cells.index), "samples", minus_one_is_class=True)
    is_confident = cells["confidence"].to_numpy() >= min_confidence
    return count_by_sample(samples, Labels(codes, names.to_numpy(), None), is_confident)


def check_samples(samples: Any, cells: Cells, n_clusters: int) -> Labels | None:
    """The user's samples, or else those in the index that `read_fcs` made."""
    if samples is None:
        if cells.index is None or "sample" not in cells.index.names:
            return None
        samples = _sample_level(cells.index)
    encoded = encode_labels(samples, "samples", like=cells, minus_one_is_class=True)
    if not len(encoded.classes):
        raise ValueError("samples is missing for every cell. Leave it out, or name the samples.")
    if len(encoded.classes) * n_clusters > MAX_ROWS:
        raise ValueError(
            f"{len(encoded.classes):,} samples of {n_clusters:,} clusters are past the limit of "
            f"{MAX_ROWS:,} counts. Check that samples holds sample names and not cell names."
        )
    return encoded


def count_by_sample(samples: Labels, labels: Labels, is_confident: np.ndarray) -> pd.DataFrame:
    """A row per sample and cluster. A sample with no cell to count has NaN shares."""
    shape = len(samples.classes), len(labels.classes)
    table = pd.DataFrame(
        {"sample": samples.classes.repeat(shape[1]), "cluster": np.tile(labels.classes, shape[0])}
    )
    for count, share, codes in (
        ("n_cells", "percent", labels.codes),
        ("n_confident", "percent_confident", np.where(is_confident, labels.codes, -1)),
    ):
        counts = count_table(samples.codes, codes, *shape)
        totals = counts.sum(axis=1, keepdims=True)
        table[count] = counts.ravel()
        table[share] = (100 * counts / np.where(totals > 0, totals, np.nan)).ravel()
    return table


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


def _sample_level(index: pd.Index) -> Any:
    if not isinstance(index, pd.MultiIndex):
        return index.get_level_values("sample")
    level = index.names.index("sample")  # by its codes, as a name for each cell would be slow
    return pd.Categorical.from_codes(index.codes[level], pd.Index(list(index.levels[level])))
