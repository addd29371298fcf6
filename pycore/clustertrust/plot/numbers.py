"""What the pictures show, as plain tables, for any plotting library."""

import numpy as np
import pandas as pd

from clustertrust._utils.matrix import Cells
from clustertrust._utils.seeds import stream
from clustertrust.plot.tables import sample_matrix
from clustertrust.preprocessing.cleanup.gates import WHAT
from clustertrust.toc.states import STATES
from clustertrust.toc.tables import PERCENT_COLUMNS

LEAST_RANGE = 0.25  # of the widest marker's
TAIL = 0.001
HISTOGRAM_CELLS, HISTOGRAM_BINS, MOST_HISTOGRAMS = 30_000, 60, 100
PIXELS = 400  # a side
FRAME_MARGIN = 0.25  # of the range of the other cells, in which outliers keep their true place


def scaled_medians(medians: pd.DataFrame, *, same_units: bool) -> pd.DataFrame:
    """Each marker from 0 in its lowest cluster to 1 in its highest, unless it hardly varies."""
    values = medians.to_numpy(dtype=np.float64)
    values = values - np.nanmin(values, axis=0)
    ranges = np.nanmax(values, axis=0)
    if same_units:  # or the noise of a marker that no cluster has would look like expression
        ranges = np.maximum(ranges, LEAST_RANGE * ranges.max())
    return pd.DataFrame(values / np.where(ranges > 0, ranges, 1), medians.index, medians.columns)


def state_shares(clusters: pd.DataFrame) -> pd.DataFrame:
    """Clusters by states, in percent."""
    shares = clusters[PERCENT_COLUMNS]
    return shares.set_axis(pd.Index(STATES, name="state"), axis=1)


def by_group(samples: pd.DataFrame, sheet: pd.DataFrame | None) -> pd.DataFrame:
    """`Audit.samples`, sorted and named by the sheet's condition, or else by its first column."""
    if sheet is None or sheet.columns.difference(["file"]).empty:
        return samples
    column = "condition" if "condition" in sheet else sheet.columns.drop("file", errors="ignore")[0]
    groups = sheet[column].reindex(samples["sample"]).set_axis(samples.index)
    names = [
        str(sample) if pd.isna(group) else f"{sample} ({group})"
        for sample, group in zip(samples["sample"], groups, strict=True)
    ]
    return samples.assign(sample=names).loc[groups.sort_values(kind="stable").index]


def abundance_matrix(samples: pd.DataFrame, confident: bool = False) -> pd.DataFrame:
    """Samples by clusters, in percent of each sample's cells or of its confident ones."""
    return sample_matrix(samples, "percent_confident" if confident else "percent")


def within_frame(values: np.ndarray, is_outlier: np.ndarray) -> np.ndarray:
    """`values`, with far outliers moved in, since one of them would squash all other cells."""
    usual = values[~is_outlier]
    if not len(usual) or (margin := FRAME_MARGIN * np.ptp(usual)) == 0:
        return values
    return values.clip(usual.min() - margin, usual.max() + margin)


def within_quantiles(values: np.ndarray) -> np.ndarray:
    """`values`, with the most extreme moved in. Raw events have no state to tell outliers by."""
    return values.clip(*np.nanquantile(values, [TAIL, 1 - TAIL]))


def step_title(events: pd.DataFrame) -> str:
    """What one step of the clean-up did, from its rows of the preview."""
    what, share = WHAT[events["step"].iloc[0]].capitalize(), events["flagged"].mean()
    has_gate = share > 0 or events["threshold"].notna().any()
    return f"{what}: {share:.1%}" if has_gate else f"{what}: no clear sign"


def histogram_table(cells: Cells) -> pd.DataFrame:
    """A row per "marker" and bin: its middle "value", and its "height" beside the highest bin."""
    sample = cells.values[:: 1 + len(cells) // HISTOGRAM_CELLS, :MOST_HISTOGRAMS]
    names = range(sample.shape[1]) if cells.markers is None else cells.markers[:MOST_HISTOGRAMS]
    tables = []
    for name, column in zip(names, sample.T.astype(np.float64), strict=True):
        low, high = np.quantile(column, [TAIL, 1 - TAIL]).tolist()
        counts, edges = np.histogram(column, HISTOGRAM_BINS, (low, high))
        # The zeros of mass cytometry would otherwise flatten the rest.
        top = max(np.partition(counts, -2)[-2], 1)
        bins = {"value": (edges[:-1] + edges[1:]) / 2, "height": np.minimum(counts / top, 1)}
        tables.append(pd.DataFrame({"marker": str(name)} | bins))
    return pd.concat(tables, ignore_index=True)


def visible_rows(x: np.ndarray, y: np.ndarray, pixels: int = PIXELS) -> np.ndarray:
    """One cell, drawn at random, for each pixel that has any. They come in random order."""
    places = np.zeros(len(x), dtype=np.int64)
    for given in (x, y):
        values = np.asarray(given, dtype=np.float64)
        steps = (values - values.min()) / (np.ptp(values) or 1) * (pixels - 1)
        places = places * pixels + np.rint(steps).astype(np.int64)
    # Files are often sorted by sample or class, and the last one must not hide the others.
    order = stream(0).permutation(len(x))
    on_top = np.full(pixels**2, -1)
    np.maximum.at(on_top, places[order], np.arange(len(x)))
    return order[np.sort(on_top[on_top >= 0])]
